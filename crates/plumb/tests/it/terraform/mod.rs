//! Terraform configurations, on real providers, and beside `tofu` where it is the judge.

mod adoption;
mod errors;
mod lifecycle;
mod providers;
mod targets;
mod variables;
mod workspaces;

use itertools::Itertools;

use crate::harness::{Outcome, Sandbox};

/// A folder whose providers come from a local mirror, with no stack.
fn folder(files: &[(&str, &str)]) -> Option<Sandbox> {
    let mut sandbox = Sandbox::new(files);
    sandbox.set("TF_CLI_CONFIG_FILE", plumb_testkit::terraform_cli_config()?);
    sandbox.set("PLUMB_CACHE_DIR", plumb_testkit::cache_folder().join("plumb"));
    Some(sandbox)
}

pub fn stack(files: &[(&str, &str)]) -> Option<Sandbox> {
    folder(files).inspect(|sandbox| drop(sandbox.ok("stack init dev")))
}

/// What a preview would do, as `op address` in order of address.
#[track_caller]
fn plan(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let preview = sandbox.json(&format!("preview --json {flags}"));
    let steps = preview["steps"].as_array().into_iter().flatten();
    let steps = steps.filter_map(|step| Some((step["address"].as_str()?, step["op"].as_str()?)));
    let shown = steps.filter(|(_, op)| !matches!(*op, "same" | "create-replacement" | "delete-replaced"));
    shown.sorted().map(|(address, op)| format!("{op} {address}")).collect()
}

/// All that a command prints, which must fail in an orderly way.
#[track_caller]
fn refusal(sandbox: &Sandbox, line: &str) -> String {
    let outcome = sandbox.run(line);
    assert_eq!(outcome.code, Some(1), "{outcome}");
    outcome.to_string()
}

#[track_caller]
fn assert_mentions(text: &str, expected: &[&str]) {
    let absent = expected.iter().filter(|words| !text.contains(**words)).collect_vec();
    assert!(absent.is_empty(), "no mention of {absent:?} in:\n{text}");
}

fn tofu(sandbox: &Sandbox, line: &str) -> Option<Outcome> {
    let installed = || Some(plumb_testkit::conda(&["opentofu=1.11.5"])?.join("bin/tofu"));
    let program = plumb_testkit::in_lab("peers/bin/tofu").or_else(installed)?;
    Some(sandbox.finish(sandbox.program(program).args(line.split(' ')).arg("-no-color"), ""))
}
