//! Stacks with a known state, made by importing it.

use serde_json::{Value, json};

use crate::harness::Sandbox;

pub const PROJECT: (&str, &str) = ("Pulumi.yaml", "name: web\nruntime: yaml\n");

pub fn urn(ty: &str, name: &str) -> String {
    format!("urn:pulumi:dev::web::{ty}::{name}")
}

pub fn thing(name: &str) -> String {
    urn("lab:index:Thing", name)
}

/// An export in which `app` depends on `db`, which has a secret, and `logs` is protected.
pub fn export() -> Value {
    let secret = json!({"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "plaintext": "\"hush-db\""});
    let (root, provider) = (urn("pulumi:pulumi:Stack", "web-dev"), urn("pulumi:providers:lab", "default"));
    let entry = |name: &str, extra: Value| {
        let mut entry = json!({
            "urn": thing(name), "custom": true, "id": format!("{name}-1"), "type": "lab:index:Thing",
            "parent": root, "provider": format!("{provider}::p-1"),
        });
        entry.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        entry
    };
    let outputs =
        json!({"password": secret, "url": "it's $(here)", "zones": ["a", {"key": secret}], "1;b": 2});
    json!({"version": 3, "deployment": {"manifest": {"time": "2024-01-01T00:00:00Z"}, "resources": [
        {"urn": root, "custom": false, "type": "pulumi:pulumi:Stack", "outputs": outputs},
        {"urn": provider, "custom": true, "id": "p-1", "type": "pulumi:providers:lab"},
        entry("db", json!({"inputs": {"size": 1}, "outputs": {"password": secret, "size": 1}})),
        entry("app", json!({"dependencies": [thing("db")]})),
        entry("logs", json!({"protect": true})),
    ]}})
}

/// The project `web`, whose stack `dev` holds [`export`].
pub fn deployed() -> Sandbox {
    let sandbox = Sandbox::with_stack(&[PROJECT]);
    import(&sandbox, "", &export());
    sandbox
}

pub fn import(sandbox: &Sandbox, flags: &str, export: &Value) {
    sandbox.finish(&mut sandbox.command(&format!("stack import {flags}")), &export.to_string()).success();
}

/// The names in a stack's state, each with those of its dependencies.
pub fn outline(sandbox: &Sandbox, stack: &str) -> String {
    let export = sandbox.json(&format!("stack export --stack {stack}"));
    let name = |urn: &Value| urn.as_str().unwrap().rsplit("::").next().unwrap().to_owned();
    let entries = export["deployment"]["resources"].as_array().into_iter().flatten().map(|entry| {
        let needs =
            entry["dependencies"].as_array().into_iter().flatten().map(|urn| format!("<{}", name(urn)));
        name(&entry["urn"]) + &needs.collect::<String>()
    });
    entries.collect::<Vec<_>>().join(" ")
}
