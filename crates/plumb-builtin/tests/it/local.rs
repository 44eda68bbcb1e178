use plumb_core::{Applied, Map, Operation, Subject, Value};

use crate::{Bench, inputs};

#[tokio::test]
async fn a_file_is_written_watched_and_removed() {
    let bench = Bench::new("plumb:index:File").await;
    let file = bench.apply(None, &inputs(r#"{"path": "./a b/é.txt", "content": "one"}"#)).await.unwrap();
    assert_eq!((file.id.as_deref(), bench.text("a b/é.txt").as_deref()), (Some("a b/é.txt"), Some("one")));

    std::fs::write(bench.folder.path().join("a b/é.txt"), "edited").unwrap();
    let drifted = bench.read(Subject::Stored(&file)).await.unwrap().unwrap();
    assert_eq!(drifted.inputs.unwrap().get_str("content"), Some("edited"));

    bench.delete(&file).await;
    assert_eq!(bench.read(Subject::Stored(&file)).await.unwrap(), None);
}

#[tokio::test]
async fn someone_elses_file_is_not_overwritten_unasked() {
    let bench = Bench::new("plumb:index:File").await;
    std::fs::write(bench.folder.path().join("notes"), "mine").unwrap();
    let wanted = inputs(r#"{"path": "notes", "content": "ours"}"#);
    assert!(bench.apply(None, &wanted).await.unwrap_err().message.contains("already exists"));
    assert_eq!(bench.text("notes").unwrap(), "mine");
    bench.apply(None, &wanted.with("overwrite", true)).await.unwrap();
    assert_eq!(bench.text("notes").unwrap(), "ours");
}

#[tokio::test]
async fn a_secret_file_is_private_and_so_is_its_hash() {
    let bench = Bench::new("plumb:index:File").await;
    let wanted = Map::from([("path", "key".into()), ("content", Value::from("hush").into_secret())]);
    assert!(bench.apply(None, &wanted).await.unwrap().outputs.get("sha256").unwrap().is_secret());
    let listing = plumb_os::shell_command("ls -l key").current_dir(&bench.folder).output().unwrap();
    assert!(listing.stdout.starts_with(b"-rw-------"));
}

#[tokio::test]
async fn a_command_runs_again_only_when_it_matters() {
    let bench = Bench::new("plumb:index:Command").await;
    let first = inputs(r#"{"create": "echo $N >> log; cat", "stdin": "fed\n", "environment": {"N": "1"}}"#);
    let command = bench.apply(None, &first).await.unwrap();
    assert_eq!(command.outputs.get_str("stdout"), Some("fed"));

    let second = first.with("delete", "echo gone >> log");
    let command = bench.apply(Some(&command), &second).await.unwrap();
    let third = second.with("environment", Map::from([("N", "2")]));
    let command = bench.apply(Some(&command), &third).await.unwrap();
    let triggered = third.with("triggers", vec![Value::from(1)]);
    assert!(bench.plan(Some(&command), &triggered).await.unwrap().diff.replaces());
    bench.delete(&command).await;
    assert_eq!(bench.text("log").unwrap(), "1\n2\ngone\n");
}

#[tokio::test]
async fn a_secret_reaches_neither_the_process_list_nor_an_error() {
    let bench = Bench::new("plumb:index:Command").await;
    let secret = Value::from("hush").into_secret();
    let refusal = bench.apply(None, &Map::from([("create", secret.clone())])).await.unwrap_err();
    assert!(refusal.hint.unwrap().contains("environment"));

    let failing = Map::from([("create", "tr a-z A-Z; exit 3")]);
    let open = bench.apply(None, &failing.clone().with("stdin", "hush")).await.unwrap_err();
    let hidden = bench.apply(None, &failing.with("stdin", secret)).await.unwrap_err();
    assert!(open.message.contains("HUSH") && !hidden.message.contains("HUSH"), "{open}\n{hidden}");
}

#[tokio::test]
async fn a_command_that_outlasts_its_timeout_fails() {
    let bench = Bench::new("plumb:index:Command").await;
    let planned = bench.plan(None, &inputs(r#"{"create": "sleep 600"}"#)).await.unwrap();
    let applied =
        bench.provider.apply(Operation::Create { urn: &bench.urn, planned: &planned, timeout: 0.05 }).await;
    assert!(matches!(applied, Applied::Failed { failure, .. } if failure.message.contains("did not end")));
}

#[tokio::test]
async fn a_random_secret_is_drawn_once_from_its_alphabet() {
    let bench = Bench::new("plumb:index:RandomSecret").await;
    let wanted = inputs(r#"{"alphabet": "äb"}"#);
    let drawn = bench.apply(None, &wanted).await.unwrap();
    let Some(Value::Secret(value)) = drawn.outputs.get("value") else { panic!("not secret") };
    assert_eq!(value.as_str().unwrap().chars().filter(|c| "äb".contains(*c)).count(), 32);
    assert!(!bench.plan(Some(&drawn), &wanted).await.unwrap().diff.differs);

    let slip = bench.apply(None, &inputs(r#"{"lenght": 3}"#)).await.unwrap_err();
    assert_eq!(slip.hint.unwrap(), "did you mean `length`?");
}
