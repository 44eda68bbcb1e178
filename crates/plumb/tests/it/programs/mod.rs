//! Programs, providers and policy packs written with Pulumi's published SDKs.

mod installs;
mod logging;
mod node;
mod plans;
mod plugins;
mod policies;
mod python;

pub use self::policies::write_python_pack;
use crate::harness::Sandbox;

const PYTHON_PROJECT: &str = "name: demo\nruntime: {name: python, options: {virtualenv: .venv}}\n";

/// A Python project whose program starts with `from kit import *`.
pub fn python(program: &str) -> Option<Sandbox> {
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", PYTHON_PROJECT), ("kit.py", include_str!("kit.py"))]);
    sandbox.link_python()?;
    install_kit(&sandbox)?;
    rewrite(&sandbox, program);
    Some(sandbox)
}

fn rewrite(sandbox: &Sandbox, program: &str) {
    sandbox.write(&[("__main__.py", &format!("from kit import *\n{program}\n"))]);
}

/// Puts the `kit` provider in the plugin cache.
fn install_kit(sandbox: &Sandbox) -> Option<()> {
    let python = plumb_testkit::python_environment(&[plumb_testkit::PYTHON_SDK])?.join("bin/python");
    sandbox.write(&[("kit_provider.py", include_str!("kit_provider.py"))]);
    install_script(sandbox, &format!("exec '{}' kit_provider.py", python.display()));
    Some(())
}

fn install_script(sandbox: &Sandbox, script: &str) {
    let path = "home/plugins/resource-kit-v1.0.0/pulumi-resource-kit";
    plumb_testkit::write_files(sandbox.root(), &[(path, &format!("#!/bin/sh\n{script}\n"))]);
    plumb_os::set_mode(&sandbox.root().join(path), 0o755).unwrap();
}

/// The names in the state, apart from the stack and providers, in order of name.
fn names(sandbox: &Sandbox) -> Vec<String> {
    let state = sandbox.json("stack export");
    let resources = state["deployment"]["resources"].as_array().cloned().unwrap_or_default();
    let own = resources.iter().filter(|resource| !resource["type"].as_str().unwrap().starts_with("pulumi:"));
    let mut names: Vec<_> =
        own.map(|one| one["urn"].as_str().unwrap().rsplit("::").next().unwrap().to_owned()).collect();
    names.sort();
    names
}

/// Runs a command that must fail and say all of these things. Gives all that it said.
#[track_caller]
fn fails(sandbox: &Sandbox, line: &str, says: &[&str]) -> String {
    let outcome = sandbox.run(line);
    assert_eq!(outcome.code, Some(1), "{outcome}");
    let text = outcome.to_string();
    for words in says {
        assert!(text.contains(words), "expected `{words}` in {text}");
    }
    text
}
