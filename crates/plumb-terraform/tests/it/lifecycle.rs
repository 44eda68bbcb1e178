//! Objects under Terraform's own names.

use plumb_core::{Import, Map, Subject, Value};
use plumb_cty::SchemaSource;
use plumb_tfstate::object;

use crate::harness::{Bench, map, resource, urn};

const SERVER: &str = "lab:resource:lab_server";

#[tokio::test]
async fn a_file_is_made_noticed_to_be_gone_and_replaced() {
    let Some(bench) = Bench::native("local").await else { return };
    let inputs = map(r#"{"filename": "a.txt", "content": "one"}"#);
    let file = bench.create("local:resource:local_file", &inputs).await;
    let path = bench.folder.path().join("a.txt");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "one");
    assert_eq!(bench.diff(&file, &inputs, &[]).await, [""; 0]);

    let changes = bench.diff(&file, &inputs.with("content", "two"), &[]).await;
    assert_eq!(
        changes.iter().filter(|change| change.ends_with('!')).collect::<Vec<_>>(),
        ["Update content!"]
    );

    assert!(bench.read(file.ty(), Subject::Stored(&file)).await.is_some());
    bench.delete(&file).await;
    assert!(!path.exists());
    assert!(bench.read(file.ty(), Subject::Stored(&file)).await.is_none());
}

#[tokio::test]
async fn computed_values_in_a_set_make_no_endless_diff() {
    let Some(bench) = Bench::native("lab").await else { return };
    let inputs = map(
        r#"{"name": "a", "serial": 9223372036854775807, "disk": [{"size_gb": 2}, {"size_gb": 1}], "extra": [1, "x"]}"#,
    );
    let server = bench.create(SERVER, &inputs).await;
    assert_eq!(server.outputs.get("serial"), Some(&i64::MAX.into()));
    assert_eq!(bench.diff(&server, &inputs, &[]).await, [""; 0]);
    assert_eq!(bench.diff(&server, &inputs.with("serial", i64::MAX - 1), &[]).await, ["Update serial"]);
}

#[tokio::test]
async fn null_is_not_empty() {
    let Some(bench) = Bench::native("lab").await else { return };
    let server = bench.create(SERVER, &map(r#"{"name": "a"}"#)).await;
    assert_eq!(bench.diff(&server, &map(r#"{"name": "a", "tags": {}}"#), &[]).await, ["Add tags"]);
}

#[tokio::test]
async fn ignored_places_keep_their_old_values() {
    let Some(bench) = Bench::native("lab").await else { return };
    let server = bench.create(SERVER, &map(r#"{"name": "a", "tags": {"gone": "1", "same": "1"}}"#)).await;
    let wanted = map(r#"{"name": "b", "tags": {"new": "1", "same": "2"}}"#);
    let diff = |ignored| bench.diff(&server, &wanted, ignored);
    assert_eq!(diff(&[]).await, ["Update name!", "Delete tags.gone", "Update tags.same", "Add tags.new"]);
    assert_eq!(diff(&["name", "tags.gone", "tags.new"]).await, ["Update tags.same"]);
    assert_eq!(diff(&["*"]).await, [""; 0]);
}

#[tokio::test]
async fn a_write_only_value_reaches_the_provider_and_nothing_else() {
    let Some(bench) = Bench::native("lab").await else { return };
    let inputs = map(r#"{"name": "a", "password": "hush"}"#);
    let server = bench.create(SERVER, &inputs).await;
    assert!(!format!("{:?}{:?}", server.inputs.reveal_all(), server.outputs.reveal_all()).contains("hush"));
    assert_eq!(bench.diff(&server, &inputs, &[]).await, [""; 0]);
    bench.delete(&server).await;
    let calls = bench.calls();
    assert!(
        calls.contains(&"create password=hush".into()) && calls.contains(&"delete receipt=42".into()),
        "{calls:?}"
    );
}

#[tokio::test]
async fn a_change_of_sensitivity_alone_calls_no_provider() {
    let Some(bench) = Bench::native("lab").await else { return };
    let server = bench.create(SERVER, &map(r#"{"name": "a"}"#)).await;
    let secret = Map::from([("name", Value::from("a").into_secret())]);
    assert_eq!(bench.diff(&server, &secret, &[]).await, ["Update name"]);
    let updated = bench.update(&server, &secret).await;
    assert!(!bench.calls().contains(&"update".into()));
    let exported = object::export(&updated).unwrap();
    assert_eq!(
        exported.get("sensitive_attributes").unwrap().to_string(),
        r#"[[{"type":"get_attr","value":"name"}]]"#
    );
}

#[tokio::test]
async fn an_adopted_object_is_unsealed_with_the_schemas_secrets() {
    let Some(bench) = Bench::native("random").await else { return };
    let (token, inputs) = ("random:resource:random_password", map(r#"{"length": 12}"#));
    let made = bench.create(token, &inputs).await;
    let mut instance = object::export(&made).unwrap();
    instance.remove("sensitive_attributes");
    let attributes = instance.get("attributes").unwrap().as_map().unwrap().clone().with("since_dropped", 1);
    let adopted = object::adopt(
        "registry.terraform.io/hashicorp/random",
        "random_password",
        &instance.with("attributes", attributes),
    );

    let upgraded =
        bench.provider.upgrade(&made.urn, &resource(token, adopted.unwrap())).await.unwrap().unwrap();
    assert!(upgraded.outputs.get("result").unwrap().is_secret());
    assert_eq!(upgraded.outputs, made.outputs);
    assert_eq!(bench.provider.upgrade(&made.urn, &made).await.unwrap(), None);
}

#[tokio::test]
async fn older_schemas_and_other_types_are_upgraded_and_newer_ones_refused() {
    let Some(bench) = Bench::native("lab").await else { return };
    let upgrade = async |type_name, version: i32| {
        let instance =
            map(r#"{"attributes": {"naming": [{"host_name": "old"}]}}"#).with("schema_version", version);
        let stored = resource(SERVER, object::adopt("example.com/lab/lab", type_name, &instance).unwrap());
        bench.provider.upgrade(&urn(SERVER), &stored).await.map(|object| object.unwrap().outputs)
    };
    assert_eq!(upgrade("lab_server", 0).await.unwrap().get_str("name"), Some("old"));
    assert_eq!(upgrade("lab_machine", 3).await.unwrap().get_str("name"), Some("old"));
    assert!(bench.calls().contains(&"move from lab_machine".into()));
    assert!(upgrade("lab_server", 2).await.unwrap_err().message.contains("stored by a newer provider"));
}

#[tokio::test]
async fn an_object_is_imported_by_id_or_by_identity() {
    let Some(bench) = Bench::native("lab").await else { return };
    let by_id = Import { id: "a".into(), ..Import::default() };
    let by_identity = Import { identity: map(r#"{"name": "a"}"#).into(), ..Import::default() };
    for import in [by_id, by_identity] {
        let found = bench.read(SERVER, Subject::Import(&import)).await.unwrap();
        assert_eq!((found.id.as_deref(), &found.inputs), (Some("id-a"), &Some(map(r#"{"name": "a"}"#))));
        assert_eq!(
            object::export(&resource(SERVER, found)).unwrap().get("identity"),
            Some(&map(r#"{"name": "a"}"#).into())
        );
    }
}

#[tokio::test]
async fn an_ephemeral_resource_is_renewed_until_it_is_closed() {
    let Some(bench) = Bench::native("lab").await else { return };
    let lease = bench.provider.open(&urn("lab:ephemeral:lab_ticket"), &Map::new()).await.unwrap();
    assert!(matches!(lease.values().get("code"), Some(Value::Ephemeral(_))));
    bench.wait_for("renew").await;
    lease.close().await.unwrap();
    assert_eq!(bench.calls(), [r#"close "renewed""#]);
}

#[tokio::test]
async fn functions_are_called_and_their_errors_name_the_argument() {
    let Some(bench) = Bench::native("time").await else { return };
    let schemas = bench.host.schemas(&bench.spec).await.unwrap().unwrap();
    let parsed = schemas.call_function("rfc3339_parse", vec!["2020-02-03T00:00:00Z".into()]).await.unwrap();
    assert_eq!(parsed.get("month_name").unwrap().as_str(), Some("February"));
    let failure = schemas.call_function("rfc3339_parse", vec!["soon".into()]).await.unwrap_err();
    assert!(failure.message.contains("`timestamp`"), "{failure}");
}
