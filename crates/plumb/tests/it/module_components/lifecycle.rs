//! A module's own rules of ordering and removal, inside a program that has others.

use super::*;

/// Logs each creation and deletion of the resources `base` and `top`, which rests on it.
const LOGGED: &str = r#"
variable "edition" { default = 1 }
variable "fails" { default = false }

resource "terraform_data" "base" {
  triggers_replace = var.edition
  provisioner "local-exec" { command = var.fails ? "exit 1" : "echo +base >> log" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo -base >> log"
  }
}

resource "terraform_data" "top" {
  lifecycle { replace_triggered_by = [terraform_data.base] }
  provisioner "local-exec" { command = "echo +top >> log" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo -top >> log"
  }
}

output "base" { value = terraform_data.base.id }
"#;

fn with_module(module: &str, resources: &str) -> Option<Sandbox> {
    let sandbox = project("yaml", &[("part/main.tf", module)])?;
    sandbox.ok("package add terraform-module ./part part");
    declare(&sandbox, resources);
    sandbox.ok("up --yes");
    Some(sandbox)
}

fn declare(sandbox: &Sandbox, resources: &str) {
    sandbox.write(&[("Main.yaml", &format!("resources:\n  {}\n", resources.replace('\n', "\n  ")))]);
}

fn take_log(sandbox: &Sandbox) -> String {
    let log = sandbox.read("log").split_whitespace().collect::<Vec<_>>().join(" ");
    sandbox.write(&[("log", "")]);
    log
}

#[test]
fn what_rests_on_a_replaced_resource_goes_first() {
    let Some(sandbox) = with_module(LOGGED, "one: {type: part:Module}") else { return };
    assert_eq!(take_log(&sandbox), "+base +top");
    declare(&sandbox, "one: {type: part:Module, properties: {edition: 2}}");
    sandbox.ok("up --yes --skip-preview");
    assert_eq!(take_log(&sandbox), "-top -base +base +top");
}

#[test]
fn what_depends_on_a_component_is_deleted_before_its_resources() {
    let user = "user: {type: plumb:Command, options: {dependsOn: ['${one}']}, \
        properties: {create: 'echo +user >> log', delete: 'sleep 0.3; echo -user >> log'}}";
    let Some(sandbox) = with_module(LOGGED, &format!("one: {{type: part:Module}}\n{user}")) else { return };
    assert_eq!(take_log(&sandbox), "+base +top +user");
    fails(&sandbox, "destroy --yes", "--run-program");
    sandbox.ok("destroy --yes --run-program");
    assert_eq!(take_log(&sandbox), "-user -top -base");
}

#[test]
fn a_failure_keeps_what_the_module_never_came_to() {
    let module = r#"
        variable "size" { default = 1 }
        locals { checked = var.size > 0 ? var.size : tonumber("not a number") }
        resource "terraform_data" "kept" { input = local.checked }"#;
    let Some(sandbox) = with_module(module, "one: {type: part:Module}") else { return };
    declare(&sandbox, "one: {type: part:Module, properties: {size: 0}}");
    fails(&sandbox, "up --yes --continue-on-error", "main.tf:3");
    assert!(names(&sandbox).contains(&"module.one.terraform_data.kept".into()));
}

#[test]
fn prevent_destroy_holds_for_its_own_component_alone() {
    let module = r#"
        variable "wanted" { default = 1 }
        resource "terraform_data" "precious" {
          count = var.wanted
          lifecycle { prevent_destroy = true }
        }"#;
    let both = "one: {type: part:Module}\ntwo: {type: part:Module}";
    let Some(sandbox) = with_module(module, both) else { return };
    declare(&sandbox, "one: {type: part:Module, properties: {wanted: 0}}\ntwo: {type: part:Module}");
    fails(&sandbox, "up --yes", "prevent_destroy");
    fails(&sandbox, "destroy --yes --run-program", "prevent_destroy");
    declare(&sandbox, "one: {type: part:Module}");
    sandbox.ok("up --yes");
    assert!(!names(&sandbox).iter().any(|name| name.contains("two")));
}

#[test]
fn aliases_and_moved_blocks_keep_the_objects() {
    let module = "resource \"random_pet\" \"old\" {}\noutput \"pet\" { value = random_pet.old.id }";
    let Some(sandbox) = with_module(module, "one: {type: part:Module}") else { return };
    let pet = |address: &str| sandbox.json(&format!("state show --json {address}")).to_string();
    let state = sandbox.json("stack export");
    let mut resources = state["deployment"]["resources"].as_array().unwrap().iter();
    let before = resources.find_map(|one| one["outputs"]["pet"].as_str()).unwrap();

    let moved = module.replace("old", "new") + "\nmoved {\nfrom = random_pet.old\nto = random_pet.new\n}";
    sandbox.write(&[("part/main.tf", &moved)]);
    declare(
        &sandbox,
        "two: {type: part:Module, options: {aliases: ['urn:pulumi:dev::demo::part:index:Module::one']}}",
    );
    sandbox.ok("up --yes");
    assert!(pet("module.two.random_pet.new").contains(before));
    sandbox.ok("preview --expect-no-changes");
}

#[test]
fn an_output_can_be_made_secret_by_the_components_options() {
    let module = "output \"token\" { value = \"${\"hush\"}-hush\" }";
    let one = "one: {type: part:Module, options: {additionalSecretOutputs: [token]}}";
    let Some(sandbox) = with_module(module, one) else { return };
    assert!(sandbox.ok("stack export --show-secrets").contains("hush-hush") && !sandbox.stores("hush-hush"));
}
