//! `plumb new`: each template deploys as it is.

use crate::harness::Sandbox;

fn greets(sandbox: &Sandbox) {
    sandbox.ok("stack init dev");
    sandbox.ok("up --yes --config name=you");
    assert_eq!(sandbox.read("greeting.txt"), "Hello, you!\n");
    assert_eq!(sandbox.ok("stack output token"), "[secret]\n");
    sandbox.ok("preview --expect-no-changes");
    sandbox.ok("destroy --yes");
    assert!(!sandbox.path("greeting.txt").exists());
}

fn generated(template: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    sandbox.ok(&format!("new {template} --generate-only"));
    sandbox
}

#[test]
fn the_yaml_template_deploys() {
    greets(&generated("yaml"));
}

#[test]
fn the_python_template_deploys() {
    let sandbox = generated("python");
    sandbox.link_python().inspect(|_| greets(&sandbox));
}

#[test]
fn the_typescript_template_deploys() {
    let sandbox = generated("typescript");
    sandbox.link_node_modules().inspect(|()| greets(&sandbox));
}

#[test]
fn the_go_template_deploys() {
    let Some(_) = plumb_testkit::require("go") else { return };
    let sandbox = generated("go");
    sandbox.ok("install");
    greets(&sandbox);
}

#[test]
fn the_hcl_template_deploys() {
    let sandbox = Sandbox::new(&[]);
    sandbox.ok("new hcl --dir 'my infra'");
    sandbox.ok("-C 'my infra' up --yes");
    assert_eq!(sandbox.ok("-C 'my infra' stack output greeting"), "Hello, world!\n");
}

#[test]
fn a_users_file_is_not_overwritten() {
    let sandbox = Sandbox::new(&[("index.ts", "mine")]);
    assert!(sandbox.run("new typescript").stderr.contains("`index.ts` already exists"));
    assert!(sandbox.read("index.ts") == "mine" && !sandbox.path("Pulumi.yaml").exists());
}

#[test]
fn a_folder_is_a_template_too() {
    let project =
        "name: ${PROJECT}\ndescription: ${DESCRIPTION}\nruntime: yaml\ntemplate:\n  displayName: Ours\n";
    let sandbox = Sandbox::new(&[("ours/Pulumi.yaml", project), ("ours/docs/a.md", "# ${PROJECT}")]);
    sandbox.ok("new ours --dir shop --description 'Sells: things'");
    assert_eq!(
        sandbox.read("shop/Pulumi.yaml"),
        "name: shop\ndescription: \"Sells: things\"\nruntime: yaml\n"
    );
    assert_eq!(sandbox.read("shop/docs/a.md"), "# shop");
}
