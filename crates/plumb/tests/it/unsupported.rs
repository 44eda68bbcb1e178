//! Nothing is accepted and ignored: each flag, variable and setting works, or is refused by name.

use crate::harness::Sandbox;

const YAML: &str = "name: demo\nruntime: yaml\n";

#[track_caller]
fn refuses(sandbox: &Sandbox, line: &str, name: &str) {
    let outcome = sandbox.run(line);
    let said = outcome.to_string();
    assert!(outcome.code != Some(0) && said.contains(name) && said.contains("hint: "), "{said}");
}

#[test]
fn flags_and_variables_are_refused_by_name() {
    let mut sandbox = Sandbox::with_stack(&[("Pulumi.yaml", YAML)]);
    for flag in ["--tracing", "--otel-traces", "--profiling"] {
        refuses(&sandbox, &format!("preview {flag} file:out"), flag);
    }
    for flag in ["--emoji", "--suppress-permalink=false"] {
        refuses(&sandbox, &format!("preview {flag}"), flag);
    }
    sandbox.ok("preview --suppress-permalink=1");
    sandbox.set("PULUMI_OPTION_KEEP", "5");
    sandbox.ok("preview --emoji=false --tracing= --suppress-permalink --logtostderr");
    for variable in ["PULUMI_OPTION_STRICT", "PULUMI_DISABLE_PROVIDER_PREVIEW"] {
        sandbox.set(variable, "true");
        refuses(&sandbox, "preview", variable);
        sandbox.unset(variable);
    }
}

#[test]
fn the_required_version_of_pulumi_is_checked() {
    let requiring = |range| format!("{YAML}requiredPulumiVersion: '{range}'\n");
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", &requiring(">=3.0.0"))]);
    sandbox.ok("preview");
    sandbox.write(&[("Pulumi.yaml", &requiring(">=4.0.0"))]);
    refuses(&sandbox, "up --yes", "Pulumi.yaml:3");
}

#[test]
fn a_plugins_own_packages_are_refused_unless_it_has_their_sdks() {
    let manifest = "runtime: nodejs\npackages:\n  random: random@4.0.0\n";
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", YAML), ("parts/PulumiPlugin.yaml", manifest)]);
    refuses(&sandbox, "package get-schema ./parts", "`packages`");
}

#[test]
fn terraforms_hidden_arguments_are_refused() {
    let mut sandbox = Sandbox::with_stack(&[("main.tf", "")]);
    sandbox.set("TF_CLI_ARGS_plan", "-var-file=prod.tfvars");
    refuses(&sandbox, "preview", "TF_CLI_ARGS_plan");
}

#[test]
fn what_a_newer_plumb_stored_is_refused_by_name() {
    let sandbox =
        Sandbox::with_stack(&[("Pulumi.yaml", YAML), ("plan.json", r#"{"plumbPlan": 2, "steps": []}"#)]);
    refuses(&sandbox, "up --yes --plan plan.json", "format 2");

    let store = |key: &str, json: &str| sandbox.write(&[(&format!("../backend/.pulumi/{key}"), json)]);
    let resource = r#"{"urn": "urn:pulumi:dev::demo::a:b:C::c", "outputs": {"__plumb": {"novel": "1"}}}"#;
    let checkpoint = |version| {
        format!(r#"{{"version": {version}, "checkpoint": {{"latest": {{"resources": [{resource}]}}}}}}"#)
    };
    store("stacks/demo/dev.json", &checkpoint(5));
    refuses(&sandbox, "stack", "versions 2 to 4\nhint: upgrade plumb");
    store("stacks/demo/dev.json", &checkpoint(3));
    refuses(&sandbox, "preview", "`__plumb.novel`");
    store("journals/demo/dev/one.000000000.json", r#"{"format": 2, "base": "", "changes": []}"#);
    refuses(&sandbox, "stack export", "`format`");
}
