use super::{plan, stack};

const MAIN: &str = r#"
variable "v" {}
resource "terraform_data" "base" { input = var.v }
resource "terraform_data" "top" {
  count = 2
  input = terraform_data.base.output
}
resource "terraform_data" "aside" { input = var.v }
output "base" { value = terraform_data.base.output }
output "aside" { value = terraform_data.aside.output }
"#;

#[test]
fn a_target_brings_what_it_needs_and_leaves_the_rest() {
    let Some(sandbox) = stack(&[("main.tf", MAIN)]) else { return };
    sandbox.ok("up --yes -var v=old");
    let targeted = "-var v=new -target=terraform_data.top[1]";
    assert_eq!(plan(&sandbox, targeted), ["update terraform_data.base", "update terraform_data.top[1]"]);
    sandbox.ok(&format!("up --yes {targeted}"));
    assert_eq!(sandbox.json("stack output --json"), serde_json::json!({"aside": "old", "base": "new"}));
    assert_eq!(plan(&sandbox, "-var v=new"), ["update terraform_data.aside", "update terraform_data.top[0]"]);

    sandbox.ok("destroy --yes -var v=new --target terraform_data.base");
    assert_eq!(sandbox.ok("state ls").trim(), "terraform_data.aside");
}

#[test]
fn what_an_exclusion_passes_over_is_not_deleted() {
    let Some(sandbox) = stack(&[("main.tf", MAIN)]) else { return };
    sandbox.ok("up --yes -var v=old");
    assert_eq!(plan(&sandbox, "-var v=new --exclude terraform_data.base"), ["update terraform_data.aside"]);
    assert_eq!(
        plan(&sandbox, "-var v=old --replace terraform_data.top[0]"),
        ["replace terraform_data.top[0]"]
    );
}

#[test]
fn targeting_the_old_address_of_a_move_deletes_nothing() {
    let Some(sandbox) = stack(&[("main.tf", r#"resource "terraform_data" "a" {}"#)]) else { return };
    sandbox.ok("up --yes");
    let main = "resource \"terraform_data\" \"b\" {}\nmoved {\n  from = terraform_data.a\n  to = terraform_data.b\n}";
    sandbox.write(&[("main.tf", main)]);
    assert_eq!(plan(&sandbox, "--target terraform_data.a"), [""; 0]);
}
