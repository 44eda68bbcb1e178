//! When processes start, and what they are spared.

use plumb_core::{Events, Map, ProviderHost, Value};
use plumb_cty::{SchemaKind, SchemaSource};
use plumb_registry::{CliConfig, Installer};
use plumb_terraform::Terraform;

use crate::harness::{Bench, map, urn};

#[tokio::test]
async fn a_process_lasts_from_preview_to_update_only_if_its_configuration_does() {
    let Some(mut bench) = Bench::native("lab").await else { return };
    let token = |value: Value| Map::from([("api_token", value)]);
    assert_eq!(bench.calls(), ["configure"]);
    for (settings, restarts) in [
        (Map::new(), false),
        (token("a".into()), true),
        (token("a".into()), false),
        (token(Value::UNKNOWN), true),
        (token(Value::UNKNOWN), true),
    ] {
        bench.reconfigure(settings.clone()).await.unwrap();
        assert_eq!(!bench.calls().is_empty(), restarts, "{settings:?}");
    }
}

#[tokio::test]
async fn an_update_does_not_plan_again_what_its_preview_found_unchanged() {
    let Some(mut bench) = Bench::native("lab").await else { return };
    let inputs = map(r#"{"name": "a"}"#);
    let server = bench.create("lab:resource:lab_server", &inputs).await;
    bench.diff(&server, &inputs, &[]).await;
    bench.reconfigure(Map::new()).await.unwrap();
    bench.calls();
    assert_eq!(bench.diff(&server, &inputs, &[]).await, [""; 0]);
    assert_eq!(bench.calls(), [""; 0]);
    assert_eq!(bench.diff(&server, &inputs.with("serial", 1), &[]).await, ["Add serial"]);
}

#[tokio::test]
async fn a_damaged_schema_cache_is_fetched_again() {
    let Some(bench) = Bench::native("null").await else { return };
    let (root, cache) = (bench.folder.path(), bench.folder.path().join("cache"));
    let file = std::fs::read_dir(cache.join("schemas")).unwrap().next().unwrap().unwrap().path();
    let whole = std::fs::read(&file).unwrap();
    std::fs::write(&file, &whole[..whole.len() / 2]).unwrap();

    let config = std::fs::read_to_string(plumb_testkit::terraform_cli_config().unwrap()).unwrap();
    let installer =
        Installer::new(root, cache.clone(), CliConfig::parse(&config).unwrap(), Events::discarded());
    let host = Terraform::with_installer(root, Events::discarded(), installer, cache);
    let schemas = host.schemas(&bench.spec).await.unwrap().unwrap();
    assert!(schemas.schema(SchemaKind::Resource, "null_resource").unwrap().is_some());
    assert_eq!(std::fs::read(file).unwrap().len(), whole.len());
}

#[tokio::test]
async fn nothing_answers_after_the_host_has_shut_down() {
    let Some(bench) = Bench::native("null").await else { return };
    bench.host.shut_down().await;
    let failure =
        bench.plan_with(&urn("null:resource:null_resource"), None, &Map::new(), &[]).await.err().unwrap();
    assert!(failure.message.contains("exit status: 0"), "{failure}");
}
