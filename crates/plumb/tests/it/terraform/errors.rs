use super::{assert_mentions, refusal, stack};

#[test]
fn one_run_reports_every_error_and_changes_nothing() {
    let main = r#"variable "needed" {}
resource "local_file" "sound" {
  filename = "made"
  content  = "sound"
}
resource "random_pet" "none" {
  count  = 0
  lenght = 2
}
output "untaken" { value = true ? 1 : var.nowhere }
output "mistyped" { value = local_file.sound.colour }
locals { sum = 1 + "one" }
resource "terraform_data" "hen" { input = local.egg }
locals { egg = terraform_data.hen.id }
resource "null_resource" "remote" {
  provisioner "remote-exec" {}
}
"#;
    let Some(sandbox) = stack(&[("main.tf", main)]) else { return };
    let text = refusal(&sandbox, "up --yes");
    assert_mentions(&text, &["`needed` has no value", "did you mean `length`", "main.tf:8", "lenght = 2"]);
    assert_mentions(&text, &["`var.nowhere` is not declared", "colour", "main.tf:12", "`remote-exec`"]);
    assert_mentions(&text, &["terraform_data.hen -> local.egg -> terraform_data.hen"]);
    assert!(!sandbox.path("made").exists());
}

#[test]
fn the_provider_finds_fault_with_a_block_that_has_no_instances() {
    let main =
        |length| format!("resource \"random_string\" \"off\" {{\n  count = 0\n  length = {length}\n}}\n");
    let call = "module \"off\" {\n  source = \"./m\"\n  count = 0\n}";
    let empty = r#"resource "local_file" "empty" { filename = "f" }"#;
    let Some(sandbox) = stack(&[("main.tf", &(main("-1") + call)), ("m/main.tf", empty)]) else { return };
    let expected = ["random_string.off", "at least 1", "main.tf:3", "module.off.local_file.empty"];
    assert_mentions(&refusal(&sandbox, "preview"), &expected);
    sandbox.write(&[("main.tf", &main("count.index"))]);
    sandbox.ok("preview");
}

#[test]
fn an_unknown_count_gives_the_command_that_gets_past_it() {
    let main = r#"
resource "random_integer" "size" {
  min = 2
  max = 2
}
locals { size = random_integer.size.result }
resource "terraform_data" "many" { count = local.size }
output "made" { value = length(terraform_data.many) }
"#;
    let Some(sandbox) = stack(&[("main.tf", main)]) else { return };
    assert_mentions(
        &refusal(&sandbox, "preview"),
        &["`local.size`", "plumb up --target random_integer.size"],
    );
    sandbox.ok("up --yes --target random_integer.size");
    sandbox.ok("up --yes");
    assert_eq!(sandbox.ok("stack output made").trim(), "2");
}

#[test]
fn a_module_that_calls_itself_is_refused() {
    let Some(sandbox) = stack(&[("main.tf", r#"module "again" { source = "./" }"#)]) else { return };
    assert_mentions(&refusal(&sandbox, "preview"), &["cannot call itself", "main.tf:1"]);
}

#[test]
fn counts_that_multiply_are_refused() {
    let main = "module \"m\" {\n  source = \"./m\"\n  count = 1000\n}";
    let inner = "resource \"terraform_data\" \"a\" { count = 100000 }";
    let Some(sandbox) = stack(&[("main.tf", main), ("m/main.tf", inner)]) else { return };
    assert_mentions(&refusal(&sandbox, "preview"), &["limit of 1000000 instances in all", "main.tf:1"]);
}
