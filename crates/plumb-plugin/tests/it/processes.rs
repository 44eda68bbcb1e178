use std::time::Duration;

use plumb_plugin::Process;
use tokio::process::Command;

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

#[tokio::test]
async fn a_plugin_that_dies_early_is_named_and_quoted() {
    let started = Process::spawn_server("the provider `x`", shell("echo no licence >&2; exit 3"), |_, _| {});
    assert_eq!(
        started.await.err().unwrap().message,
        "the provider `x` ended before its handshake (exit status: 3); its last output was:\nno licence"
    );
}

#[tokio::test]
async fn a_silent_plugin_is_given_up_on() {
    let limit = Duration::from_millis(50);
    let started = Process::spawn_server_within(limit, "the provider `x`", shell("sleep 60"), |_, _| {});
    assert!(started.await.err().unwrap().message.contains("did not answer its handshake"));
}

#[tokio::test]
async fn a_grandchild_ends_with_its_plugin() {
    let script = shell("sleep 60 & echo $!; wait");
    let (process, grandchild) = Process::spawn_server("x", script, |_, _| {}).await.unwrap();
    drop(process);
    // A zombie that nobody has reaped yet counts as ended.
    let gone = format!("while ps -o stat= -p {grandchild} | grep -qv Z; do sleep 0.05; done");
    let ended = tokio::time::timeout(Duration::from_secs(20), shell(&gone).status()).await;
    assert!(ended.unwrap().unwrap().success());
}
