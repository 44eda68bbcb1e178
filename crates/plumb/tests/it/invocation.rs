//! Flags, versions and refusals that need no stack.

use insta::assert_snapshot;

use crate::harness::Sandbox;

#[test]
fn automation_is_told_the_pulumi_version() {
    let mut sandbox = Sandbox::new(&[]);
    assert_eq!(sandbox.ok("version"), format!("v{}\n", env!("CARGO_PKG_VERSION")));
    sandbox.set("PULUMI_AUTOMATION_API", "true");
    assert!(sandbox.ok("--non-interactive version").starts_with("v3."));
}

#[test]
fn a_hosted_command_is_refused_by_name() {
    assert_snapshot!(Sandbox::new(&[]).run("env ls --json --help"), @r"
    exit 1
    [stderr]
    error: `env` belongs to Pulumi's hosted service, which plumb does not use
    hint: plumb keeps stacks on disk, in a bucket or in PostgreSQL: see `plumb login --help`
    ");
}

#[test]
fn a_mistyped_command_is_a_usage_error() {
    let outcome = Sandbox::new(&[]).run("verison");
    assert!(outcome.code == Some(2) && outcome.stderr.contains("'version'"), "{outcome}");
}

#[test]
fn completions_know_the_commands() {
    assert!(Sandbox::new(&[]).ok("gen-completion bash").contains("--non-interactive"));
}

#[test]
fn terraforms_words_lead_to_plumbs() {
    let sandbox = Sandbox::new(&[]);
    for (line, advice) in [
        ("up -auto-approve", "`--yes`"),
        ("up -destroy", "`plumb destroy`"),
        ("-chdir=infra preview", "`-C FOLDER`"),
        ("apply -auto-approve", "`plumb up`"),
        ("force-unlock 7", "`plumb cancel`"),
    ] {
        let outcome = sandbox.run(line);
        assert!(outcome.code == Some(2) && outcome.stderr.contains(advice), "{outcome}");
    }
}
