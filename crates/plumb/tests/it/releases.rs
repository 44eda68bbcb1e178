//! `package diff`, and the line in a preview that leads to it.

use crate::harness::Sandbox;

const RANDOM: &str = "registry.opentofu.org/hashicorp/random";

fn schema(inputs: &str) -> String {
    format!(r#"{{"name": "demo", "resources": {{"demo:index:Queue": {{"inputProperties": {{{inputs}}}}}}}}}"#)
}

#[test]
fn only_a_verdict_at_the_threshold_fails_the_command() {
    let (plain, with_default) =
        (r#""mode": {"type": "string"}"#, r#""mode": {"type": "string", "default": "a"}"#);
    let sandbox = Sandbox::new(&[
        ("1.json", &schema(plain)),
        ("2.json", &schema(with_default)),
        ("3.json", &schema("")),
    ]);
    let passes = |line: &str| sandbox.command(line).output().unwrap().status.success();
    assert!(sandbox.ok("package diff 1.json 3.json").contains("Queue.mode  input is removed"));
    assert!(passes("package diff 1.json 2.json --fail-on breaking"));
    assert!(!passes("package diff 1.json 2.json --fail-on behavior"));
    assert!(!passes("package diff 1.json 3.json --fail-on breaking"));
}

#[test]
fn an_unexamined_file_fails_every_threshold() {
    let sandbox = Sandbox::new(&[("old/index.js", "run();"), ("new/index.js", "run(;")]);
    assert!(sandbox.ok("package diff old new").contains("unexamined"));
    for threshold in ["breaking", "behavior"] {
        let output =
            sandbox.command(&format!("package diff old new --fail-on {threshold}")).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn a_preview_with_another_provider_version_names_the_command_that_explains_it() {
    let Some(cli_config) = plumb_testkit::terraform_cli_config() else { return };
    let mut sandbox = Sandbox::new(&[("main.tf", r#"resource "random_pet" "name" {}"#)]);
    sandbox.set("TF_CLI_CONFIG_FILE", cli_config);
    sandbox.ok("stack init dev");
    sandbox.ok("up --yes");
    assert!(!sandbox.ok("preview").contains("package diff"));

    let mut state = sandbox.json("stack export");
    let resources = state["deployment"]["resources"].as_array_mut().unwrap();
    let provider =
        resources.iter_mut().find(|resource| resource["type"] == "pulumi:providers:random").unwrap();
    let version = std::mem::replace(&mut provider["outputs"]["version"], "3.0.0".into());
    let version = version.as_str().unwrap();
    sandbox.write(&[("older.json", &state.to_string())]);
    sandbox.ok("stack import --file older.json");
    let preview = sandbox.ok("preview");
    assert!(
        preview.contains(&format!("plumb package diff {RANDOM} 3.0.0 {version} --stack dev")),
        "{preview}"
    );

    let report = sandbox.json(&format!("package diff {RANDOM} {version} {version} --stack dev --json"));
    assert_eq!((&report["verdict"], &report["resources"]), (&"identical".into(), &1.into()));
}
