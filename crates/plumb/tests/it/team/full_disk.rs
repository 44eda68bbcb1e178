use std::process::Command;

use super::{Team, in_sequence};
use crate::harness::{Outcome, binary};

/// Runs `up` with the backend on a file system of 256 KiB, which only this run can see.
fn up_on_a_small_disk(team: &Team) -> Outcome {
    let script = r#"
        set -e
        cp -R ../backend ../before
        mount -t tmpfs -o size=256k none ../backend
        cp -R ../before/. ../backend
        "$0" up --yes --skip-preview || status=$?
        rm ../backend/filler
        cp -R ../backend ../after
        exit $status"#;
    let mut command = team.sandbox.program("unshare");
    let outcome = team.sandbox.finish(command.args(["-rm", "sh", "-c", script]).arg(binary()), "");
    let root = team.sandbox.root();
    std::fs::remove_dir_all(root.join("backend")).unwrap();
    std::fs::rename(root.join("after"), root.join("backend")).unwrap();
    outcome
}

#[test]
fn a_disk_that_fills_during_an_update_loses_nothing() {
    if let Err(error) = plumb_testkit::run(Command::new("unshare").args(["-rm", "true"])) {
        return plumb_testkit::skip(&format!("no private mounts here: {error}")).unwrap_or_default();
    }
    let fills = "echo filled >> log; head -c 300000 /dev/zero > ../backend/filler || true";
    let team = Team::new(None, &in_sequence(&["echo first >> log", fills, "echo last >> log"]));
    let outcome = up_on_a_small_disk(&team);
    assert!(outcome.code == Some(1) && outcome.stderr.contains("No space left"), "{outcome}");
    assert_eq!(team.log(), ["first", "filled"], "nothing starts once the store has failed");
    let stored = &team.sandbox.json("stack export")["deployment"];
    assert!(stored["pending_operations"][0]["resource"]["urn"].as_str().unwrap().ends_with("::step1"));

    let push =
        outcome.stderr.split('`').find_map(|quoted| quoted.strip_prefix("plumb stack import ")).unwrap();
    team.sandbox.ok(&format!("stack import {push}"));
    team.sandbox.ok("up --yes --skip-preview");
    assert_eq!(team.log(), ["first", "filled", "last"]);
}
