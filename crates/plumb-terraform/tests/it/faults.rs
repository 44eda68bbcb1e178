//! Bad input, and providers that misbehave.

use plumb_core::{Applied, Failure, Map, Object, ProviderHost};

use crate::harness::{Bench, map, urn};

const SERVER: &str = "lab:resource:lab_server";

fn with_fault(fault: &str) -> Map {
    map(r#"{"name": "a"}"#).with("fault", fault)
}

fn failed(applied: Applied) -> (Failure, Object) {
    match applied {
        Applied::Failed { failure, object: Some(object) } => (failure, object),
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_panic_shows_its_cause_and_leaves_the_outcome_in_doubt() {
    let Some(bench) = Bench::native("lab").await else { return };
    let (_, applied) = bench.try_create(SERVER, &with_fault("panic")).await;
    let Applied::InDoubt(failure) = applied else { panic!("{applied:?}") };
    assert!(
        failure.message.starts_with("the provider `lab` crashed:\npanic: the rack is on fire"),
        "{failure}"
    );
}

#[tokio::test]
async fn a_failed_creation_still_gives_its_object() {
    let Some(bench) = Bench::bridged("lab").await else { return };
    let (failure, object) =
        failed(bench.try_create("lab:index/server:Server", &with_fault("partial")).await.1);
    assert_eq!(failure.message, "`disks`: Not attached: The server exists.");
    assert_eq!(object.id.as_deref(), Some("id-a"));
}

#[tokio::test]
async fn a_provider_that_departs_from_its_plan_is_blamed_and_its_object_kept() {
    let Some(bench) = Bench::native("lab").await else { return };
    let (failure, object) = failed(bench.try_create(SERVER, &with_fault("lie")).await.1);
    assert_eq!(
        failure.message,
        "the provider departed from its plan at `serial`: it is not the value that was planned"
    );
    assert_eq!(object.outputs.get("serial"), Some(&7.into()));
}

#[tokio::test]
async fn a_cancelled_creation_returns_what_it_made() {
    let Some(bench) = Bench::native("lab").await else { return };
    let cancel = async {
        bench.wait_for("create").await;
        bench.provider.cancel().await;
    };
    let inputs = with_fault("hang");
    let ((_, applied), ()) = tokio::join!(bench.try_create(SERVER, &inputs), cancel);
    assert_eq!(failed(applied).1.id.as_deref(), Some("id-a"));
}

#[tokio::test]
async fn bad_inputs_are_named_as_the_program_spells_them() {
    let Some(bench) = Bench::bridged("random").await else { return };
    let urn = urn("random:index/string:String");
    let refusal = async |inputs| bench.plan_with(&urn, None, &map(inputs), &[]).await.err().unwrap();
    assert!(refusal(r#"{"length": 0}"#).await.message.starts_with("`length`: Invalid Attribute Value"));
    assert_eq!(refusal("{}").await.message, "`length`: this property is required");
    assert_eq!(
        refusal(r#"{"length": 1, "result": "a"}"#).await.message,
        "`result`: only the provider can set this property"
    );
    assert!(refusal(r#"{"length": 1, "keepers": {"a": []}}"#).await.message.starts_with("`keepers.a`: "));
    assert_eq!(refusal(r#"{"lenght": 1}"#).await.hint.unwrap(), "did you mean `length`?");
}

#[tokio::test]
async fn a_warning_is_not_a_failure() {
    let Some(bench) = Bench::native("random").await else { return };
    let made = bench.create("random:resource:random_string", &map(r#"{"length": 4, "number": true}"#)).await;
    let warning = bench.diagnostics.lock()[0].clone();
    assert!(warning.message.starts_with("`number`: Attribute Deprecated"), "{}", warning.message);
    assert_eq!(warning.urn, Some(made.urn));
}

#[tokio::test]
async fn a_program_that_is_no_provider_is_refused() {
    let Some(bench) = Bench::native("null").await else { return };
    plumb_testkit::write_files(
        bench.folder.path(),
        &[("terraform-provider-echo", "#!/bin/sh\necho hello\n")],
    );
    plumb_os::set_mode(&bench.folder.path().join("terraform-provider-echo"), 0o755).unwrap();
    let spec = bench.host.parameterize(&["./terraform-provider-echo".into()]).await.unwrap();
    let failure = bench.host.schema(&spec).await.unwrap_err();
    assert!(failure.message.ends_with("is not a Terraform plugin's handshake: hello"), "{failure}");
}
