use std::sync::Arc;

use plumb_builtin::Builtins;
use plumb_core::{Events, Map, PackageSpec, Resource, Value};
use plumb_cty::SchemaSource;
use plumb_tfstate::object;

use crate::{Bench, OneStack, inputs};

const SOURCE: &str = "terraform.io/builtin/terraform";
const STATE: &str = r#"{"version": 4, "outputs": {
    "zones": {"value": ["a"], "type": ["set", "string"]},
    "token": {"value": "hush", "type": "string", "sensitive": true}}}"#;

fn package() -> PackageSpec {
    PackageSpec { terraform_source: Some(SOURCE.into()), ..PackageSpec::named("terraform") }
}

async fn data() -> Bench {
    Bench::of_package(package(), "terraform:resource:terraform_data").await
}

async fn remote_state() -> Bench {
    Bench::of_package(package(), "terraform:data:terraform_remote_state").await
}

#[tokio::test]
async fn a_new_input_updates_and_a_new_trigger_replaces() {
    let bench = data().await;
    let first = bench.apply(None, &inputs(r#"{"input": "a"}"#)).await.unwrap();
    assert!(!bench.plan(Some(&first), &inputs(r#"{"input": "a"}"#)).await.unwrap().diff.differs);

    let second = bench.apply(Some(&first), &inputs(r#"{"input": 9007199254740993}"#)).await.unwrap();
    assert_eq!(second.id, first.id);
    assert_eq!(
        second.outputs.get("output").unwrap().to_string(),
        r#"{"type":"number","value":9007199254740993}"#
    );

    let planned =
        bench.plan(Some(&second), &second.inputs.clone().with("triggers_replace", 1)).await.unwrap();
    assert!(planned.diff.replaces() && planned.outputs.get("id").unwrap().is_unknown());
}

#[tokio::test]
async fn the_copy_of_a_secret_is_secret_but_exports_as_terraform_would() {
    let stored =
        data().await.apply(None, &Map::from([("input", Value::from("hush").into_secret())])).await.unwrap();
    assert!(!format!("{stored:?}").contains("hush"));
    let paths = object::export(&stored).unwrap().get("sensitive_attributes").unwrap().to_string();
    assert_eq!(paths, r#"[[{"type":"get_attr","value":"input"}]]"#);
}

#[tokio::test]
async fn a_null_resource_moves_in_with_no_change() {
    let bench = data().await;
    let instance = inputs(r#"{"attributes": {"id": "7", "triggers": {"a": "b"}}}"#);
    let adopted = object::adopt("example.com/hashicorp/null", "null_resource", &instance).unwrap();
    let stored = Resource { provider_data: adopted.data, ..Resource::new(bench.urn.clone()) };
    let moved = bench.provider.upgrade(&bench.urn, &stored).await.unwrap().unwrap();
    let stored = Resource { id: moved.id, outputs: moved.outputs, provider_data: moved.data, ..stored };
    let planned = bench.plan(Some(&stored), &inputs(r#"{"triggers_replace": {"a": "b"}}"#)).await.unwrap();
    assert_eq!((planned.diff.differs, stored.id.as_deref()), (false, Some("7")));
}

#[tokio::test]
async fn a_remote_state_keeps_types_and_secrets_and_takes_defaults() {
    let bench = remote_state().await;
    std::fs::write(bench.folder.path().join("base.tfstate"), STATE).unwrap();
    let query = inputs(
        r#"{"backend": "local", "config": {"path": "base.tfstate"}, "defaults": {"zones": 0, "n": 1}}"#,
    );
    let outputs = bench.provider.query(&bench.urn, &query).await.unwrap().outputs;
    assert_eq!(
        outputs.get("outputs").unwrap().to_string(),
        r#"{"type":["object",{"n":"number","token":"string","zones":["set","string"]}],"value":{"n":1,"token":"[secret]","zones":["a"]}}"#
    );
}

#[tokio::test]
async fn a_remote_state_comes_over_http_with_its_credentials() {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let config = Map::from([
        ("address", &*format!("http://{}/state", server.server_addr())),
        ("username", "a"),
        ("password", "b"),
    ]);
    let serving = std::thread::spawn(move || {
        let request = server.recv().unwrap();
        let authorised = request.headers().iter().any(|header| header.value == "Basic YTpi");
        request.respond(tiny_http::Response::from_string(STATE)).unwrap();
        authorised
    });
    let bench = remote_state().await;
    let read =
        bench.provider.query(&bench.urn, &Map::from([("backend", "http")]).with("config", config)).await;
    assert!(format!("{:?}", read.unwrap().outputs).contains("zones") && serving.join().unwrap());
}

#[tokio::test]
async fn a_backend_setting_that_would_be_ignored_is_refused() {
    let bench = remote_state().await;
    let query = inputs(r#"{"backend": "local", "config": {"pth": "x"}}"#);
    assert!(bench.provider.query(&bench.urn, &query).await.unwrap_err().message.contains("`pth`"));
}

#[tokio::test]
async fn variables_survive_encoding_and_decoding() {
    let host = Builtins::new(".", Events::discarded(), Arc::new(OneStack));
    let functions = host.schemas(&package()).await.unwrap().unwrap();
    let text = "a    = \"$${x}\\n\"\nlong = [1, null]\nm = {\n  \"b c\" = true\n}\n";
    let decoded =
        functions.call_function("decode_tfvars", vec![plumb_cty::Value::string(text)]).await.unwrap();
    let encoded = functions.call_function("encode_tfvars", vec![decoded]).await.unwrap();
    assert_eq!(encoded.as_str(), Some(text));
}
