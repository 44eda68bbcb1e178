//! Objects under the names of Pulumi's bridge.

use plumb_core::{Applied, Import, Map, Object, Operation, ProviderHost, Subject, Value};
use plumb_schema::Package;

use crate::harness::{Bench, map, resource, urn};

const SERVER: &str = "lab:index/server:Server";

#[tokio::test]
async fn a_list_of_blocks_takes_a_plural_name() {
    let Some(bench) = Bench::bridged("tls").await else { return };
    let key = bench.create("tls:index/privateKey:PrivateKey", &map(r#"{"algorithm": "ED25519"}"#)).await;
    let pem = key.outputs.get("privateKeyPem").unwrap().clone();
    assert!(pem.is_secret());
    let inputs = map(r#"{"subject": {"commonName": "a"}, "dnsNames": ["a"]}"#).with("privateKeyPem", pem);
    let package = Package::parse(bench.host.schema(&bench.spec).await.unwrap()).unwrap();
    let described = package.resources.get("tls:index/certRequest:CertRequest").unwrap().unwrap();
    // The framework declares no limit on the block, so here it is a list.
    assert!(
        described.inputs.named("subjects").is_some()
            && described.inputs.named("privateKeyPem").unwrap().secret
    );
    let failure =
        bench.plan_with(&urn("tls:index/certRequest:CertRequest"), None, &inputs, &[]).await.err().unwrap();
    assert_eq!(failure.hint.unwrap(), "did you mean `subjects`?");
}

#[tokio::test]
async fn an_object_lives_under_camel_case_names_and_keeps_its_made_up_name() {
    let Some(bench) = Bench::bridged("lab").await else { return };
    let inputs = map(
        r#"{"disks": [{"sizeGb": 1}], "tags": {"cost_center": "x"}, "serial": "9007199254740993", "extra": {"a_b": [1]}}"#,
    );
    let server = bench.create(SERVER, &inputs).await;
    let name = server.outputs.get_str("name").unwrap();
    assert!(name.starts_with("main-") && name.len() == 12, "{name}");
    let shown = |key| server.outputs.get(key).unwrap().to_string();
    assert_eq!(shown("disks"), r#"[{"deviceId":"sda","sizeGb":1}]"#);
    assert_eq!(
        [shown("tags"), shown("serial"), shown("extra")],
        [r#"{"cost_center":"x"}"#, "9007199254740993", r#"{"a_b":[1]}"#]
    );
    assert_eq!(
        server.outputs.get_str("__meta"),
        Some(r#"{"private_state":"eyJyZWNlaXB0IjoiTkRJPSJ9","schema_version":"1"}"#)
    );

    assert_eq!(bench.provider.upgrade(&server.urn, &server).await.unwrap(), None);
    assert_eq!(bench.diff(&server, &inputs, &[]).await, [""; 0]);
    let resized = inputs.with("disks", Value::list([map(r#"{"sizeGb": 2}"#).into()]));
    assert_eq!(bench.diff(&server, &resized, &[]).await, ["Update disks"]);
    assert_eq!(bench.diff(&server, &resized, &["disks"]).await, [""; 0]);
    bench.delete(&server).await;
    assert!(bench.calls().contains(&"delete receipt=42".into()));
}

#[tokio::test]
async fn state_that_the_bridge_wrote_opens_with_or_without_its_delta() {
    let Some(bench) = Bench::bridged("lab").await else { return };
    let stored = |outputs| {
        resource(SERVER, Object { id: Some("id-old".into()), outputs: map(outputs), ..Object::default() })
    };
    let inputs = map(r#"{"name": "old"}"#);
    let plain = stored(r#"{"name": "old", "__meta": "{\"schema_version\":\"1\"}"}"#);
    assert_eq!(bench.diff(&plain, &inputs, &[]).await, [""; 0]);

    // The block `naming` has since gone from the schema, so only the delta says that it was a list.
    let reshaped = stored(
        r#"{"naming": {"hostName": "old"},
            "__pulumi_raw_state_delta": {"obj": {"ps": {"naming": {"plu": {"i": {"obj": {}}}}}}}}"#,
    );
    let upgraded = bench.provider.upgrade(&reshaped.urn, &reshaped).await.unwrap().unwrap();
    assert_eq!(upgraded.outputs.get_str("name"), Some("old"));
}

#[tokio::test]
async fn an_import_gives_inputs_that_plan_no_change() {
    let Some(bench) = Bench::bridged("random").await else { return };
    let token = "random:index/integer:Integer";
    let found = bench
        .read(token, Subject::Import(&Import { id: "5,1,9".into(), ..Import::default() }))
        .await
        .unwrap();
    let inputs = found.inputs.clone().unwrap();
    assert_eq!(inputs, map(r#"{"min": 1, "max": 9}"#));
    assert_eq!(bench.diff(&resource(token, found), &inputs, &[]).await, [""; 0]);
}

#[tokio::test]
async fn data_sources_and_functions_are_both_invoked() {
    let Some(bench) = Bench::bridged("local").await else { return };
    plumb_testkit::write_files(bench.folder.path(), &[("key.txt", "hush")]);
    let invoke = async |token, arguments| bench.provider.invoke(token, &arguments, false).await.unwrap();
    let file =
        invoke("local:index/getSensitiveFile:getSensitiveFile", map(r#"{"filename": "key.txt"}"#)).await;
    assert_eq!(file.values.get("content"), Some(&Value::from("hush").into_secret()));
    assert_eq!(
        invoke("local:index/direxists:direxists", map(r#"{"path": "."}"#)).await.values,
        map(r#"{"result": true}"#)
    );
    assert!(invoke("local:index/getFile:getFile", Map::from([("filename", Value::UNKNOWN)])).await.unknown);
}

#[tokio::test]
async fn settings_come_as_strings_and_an_unknown_one_holds_back_the_provider() {
    let Some(mut bench) = Bench::bridged("lab").await else { return };
    let settings = map(r#"{"zones": "[\"a\"]", "apiToken": "hush", "version": "0.0.0"}"#);
    let checked = bench.provider.plan_config(&urn("pulumi:providers:lab"), None, &settings).await.unwrap();
    assert_eq!(format!("{:?}", checked.inputs), r#"{"apiToken":"[secret]","version":"0.0.0","zones":["a"]}"#);

    bench.calls();
    bench.reconfigure(Map::from([("apiToken", Value::UNKNOWN)])).await.unwrap();
    let planned = bench.plan_with(&urn(SERVER), None, &Map::new(), &[]).await.unwrap();
    assert!(planned.outputs.values().all(Value::is_unknown));
    assert_eq!(bench.calls(), [""; 0]);
}

#[tokio::test]
async fn a_package_can_be_renamed_and_narrowed() {
    let Some(bench) = Bench::native("random").await else { return };
    let arguments =
        ["hashicorp/random", "~> 3.0", "--provider-name", "dice", "--include", "random_pet,random_id"];
    let spec = bench.host.parameterize(&arguments.map(String::from)).await.unwrap();
    let package = Package::parse(bench.host.schema(&spec).await.unwrap()).unwrap();
    assert_eq!(package.resources.tokens().collect::<Vec<_>>(), ["dice:index/id:Id", "dice:index/pet:Pet"]);
    assert_eq!((package.version.as_deref(), package.spec), (Some("3.9.0"), spec));
}

#[tokio::test]
async fn a_custom_timeout_reaches_a_type_that_has_its_own_and_is_not_stored() {
    let Some(bench) = Bench::bridged("lab").await else { return };
    let old = &bench.create(SERVER, &map(r#"{"name": "a"}"#)).await;
    let inputs = map(r#"{"name": "a", "serial": 1}"#);
    let planned = &bench.plan_with(&old.urn, Some(old), &inputs, &[]).await.unwrap();
    let update = Operation::Update { urn: &old.urn, old, planned, ignore_changes: &[], timeout: 90.0 };
    let Applied::Done(Some(updated)) = bench.provider.apply(update).await else { panic!("it failed") };
    assert_eq!(updated.outputs.get("timeouts"), Some(&Value::Null));

    bench.provider.apply(Operation::Delete { old, timeout: 1.5 }).await;
    let told: Vec<_> = bench.calls().into_iter().filter(|call| call.contains("within")).collect();
    assert_eq!(told, ["update within 90s", "delete within 1.5s"]);
}

#[tokio::test]
async fn a_custom_timeout_ends_a_call_to_any_other_type_and_leaves_it_in_doubt() {
    let Some(bench) = Bench::bridged("lab").await else { return };
    let urn = &urn(SERVER);
    let planned = &bench.plan_with(urn, None, &map(r#"{"fault": "hang"}"#), &[]).await.unwrap();
    let applied = bench.provider.apply(Operation::Create { urn, planned, timeout: 0.1 }).await;
    let Applied::InDoubt(failure) = applied else { panic!("{applied:?}") };
    assert_eq!(failure.message, "the provider did not answer within 0.1 seconds");
    bench.create(SERVER, &Map::new()).await;
}
