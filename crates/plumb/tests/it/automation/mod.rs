//! The published Automation APIs, unmodified, with plumb linked as `pulumi`.

use crate::harness::{self, Sandbox};

fn sandbox(driver: (&str, &str)) -> Sandbox {
    let mut sandbox = Sandbox::new(&[driver]);
    let links = sandbox.root().join("bin");
    std::fs::create_dir(&links).unwrap();
    sandbox.link(&harness::binary(), &links.join("pulumi"));
    sandbox.prepend_path(links);
    sandbox.set("TMPDIR", sandbox.root().to_owned());
    sandbox
}

fn python(story: &str) {
    let sandbox = sandbox(("drive.py", include_str!("drive.py")));
    sandbox.ok("new python --generate-only");
    let Some(python) = sandbox.link_python() else { return };
    sandbox.finish(sandbox.program(python).args(["drive.py", story]), "").success();
}

fn node(story: &str) {
    let sandbox = sandbox(("drive.js", include_str!("drive.js")));
    sandbox.ok("new typescript --generate-only");
    let Some(()) = sandbox.link_node_modules() else { return };
    sandbox.finish(sandbox.program("node").args(["drive.js", story]), "").success();
}

#[test]
fn python_runs_an_inline_program_through_its_life() {
    python("inline_life");
}

#[test]
fn python_runs_a_local_program_through_its_life() {
    python("local_life");
}

#[test]
fn python_manages_config_and_tags() {
    python("settings");
}

#[test]
fn python_manages_plugins() {
    python("plugins");
}

#[test]
fn python_tells_errors_apart() {
    python("errors");
}

#[test]
fn node_runs_an_inline_program_through_its_life() {
    node("inline_life");
}

#[test]
fn node_runs_a_local_program_through_its_life() {
    node("local_life");
}

#[test]
fn python_imports_and_gets_the_code() {
    python("imports");
}

#[test]
fn node_imports_and_gets_the_code() {
    node("imports");
}
