//! Runs that want the same stack.

use std::process::{Child, Command};

use plumb_store::{Bytes, Environment};
use plumb_testkit::Server;

use super::{Team, in_sequence};

const RIVALS: usize = 20;

#[test]
fn rivals_on_disk_never_write_together() {
    never_write_together(None);
}

#[test]
fn rivals_on_s3_never_write_together() {
    let Some(server) = Server::s3() else { return };
    never_write_together(Some(server));
}

#[test]
fn rivals_on_postgres_never_write_together() {
    let Some(server) = Server::postgres() else { return };
    never_write_together(Some(server));
}

fn never_write_together(server: Option<Server>) {
    let mut team = Team::new(server, &in_sequence(&["echo in >> log; sleep 0.1; echo out >> log"]));
    of_many_at_once_each_runs_alone_or_is_refused(&team);
    a_suspended_holder_writes_nothing_after_its_successor(&mut team);
}

fn of_many_at_once_each_runs_alone_or_is_refused(team: &Team) {
    let line = "up --yes --skip-preview --replace urn:pulumi:dev::demo::plumb:index:Command::step0";
    team.sandbox.ok("up --yes --skip-preview");
    let runs: Vec<Child> = (0..RIVALS).map(|_| team.start(line)).collect();
    let mut updates = 1;
    for ended in runs.into_iter().map(|run| run.wait_with_output().unwrap()) {
        let stderr = String::from_utf8_lossy(&ended.stderr);
        assert!(ended.status.success() || stderr.contains("the stack is currently locked by"), "{stderr}");
        updates += usize::from(ended.status.success());
    }
    assert!(updates > 1, "all of them gave way");
    assert_eq!(team.log(), ["in", "out"].repeat(updates));
    assert_eq!(team.sandbox.json("stack history --json")[0]["version"], updates);
}

fn a_suspended_holder_writes_nothing_after_its_successor(team: &mut Team) {
    let waits = "echo waiting >> log; until [ -e go ]; do sleep 0.02; done";
    team.sandbox.write(&[("Pulumi.yaml", &in_sequence(&["true", waits, "echo last >> log"])), ("log", "")]);
    team.sandbox.set("PLUMB_LOCK_LEASE", "1");
    let mut holder = team.start("up --yes --skip-preview");
    team.sandbox.unset("PLUMB_LOCK_LEASE");
    team.wait_for_log("waiting");
    signal(&holder, "-STOP");
    team.sandbox.write(&[("go", "")]);
    std::thread::sleep(std::time::Duration::from_millis(2200));
    let successor = team.sandbox.run("up --yes --skip-preview");
    let settled = contents(team);
    signal(&holder, "-CONT");
    assert_eq!(holder.wait().unwrap().code(), Some(1));

    assert!(successor.code == Some(0) && successor.stderr.contains("its lease has run out"), "{successor}");
    assert!(contents(team) == settled, "the store changed");
    assert_eq!(team.log(), ["waiting", "waiting", "last"]);
}

fn signal(process: &Child, signal: &str) {
    plumb_testkit::run(Command::new("kill").args([signal, &process.id().to_string()])).unwrap();
}

/// Every object of the backend.
fn contents(team: &Team) -> Vec<(String, Bytes)> {
    let (url, variables) = match &team.server {
        Some(server) => (server.url.clone(), server.variables.clone()),
        None => (format!("file://{}", team.sandbox.root().join("backend").display()), Vec::new()),
    };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = plumb_store::open(&url, &Environment::of(variables)).await.unwrap();
        let mut contents = Vec::new();
        for entry in store.list(".pulumi/").await.unwrap() {
            let bytes = store.get(&entry.key).await.unwrap().unwrap().bytes;
            contents.push((entry.key, bytes));
        }
        contents
    })
}
