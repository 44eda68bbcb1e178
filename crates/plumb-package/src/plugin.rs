use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::PackageSpec;
use serde_json::{Value, json};

/// How an SDK names its plugin, in `package.json` and in `pulumi-plugin.json` alike.
pub fn description(spec: &PackageSpec) -> Value {
    let parameterization = spec.parameter.as_ref().map(|parameter| {
        json!({"name": parameter.name, "version": parameter.version, "value": BASE64_STANDARD.encode(&parameter.value)})
    });
    let fields = [
        ("resource", json!(true)),
        ("name", json!(spec.name)),
        ("version", json!(spec.version)),
        ("server", json!(spec.download_url)),
        ("parameterization", json!(parameterization)),
    ];
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}
