//! Plans that OpenTofu itself makes.

use std::{path::Path, process::Command};

use insta::assert_snapshot;
use plumb_report::Format;

use crate::scenario::*;

const BEFORE: &str = r#"
variable "zone" { default = "a" }
variable "password" {
  default   = "hunter2-old"
  sensitive = true
}
resource "terraform_data" "network" { triggers_replace = var.zone }
resource "terraform_data" "login" { input = { password = var.password } }
resource "terraform_data" "old_name" { input = "kept" }
resource "terraform_data" "steady" {}
module "app" {
  source  = "./app"
  network = terraform_data.network.id
}
output "zone" { value = var.zone }
"#;

const MODULE: &str = r#"
variable "network" {}
resource "terraform_data" "server" {
  for_each         = toset(["a]b"])
  triggers_replace = var.network
  lifecycle { create_before_destroy = true }
}
"#;

fn tofu(program: &Path, folder: &Path, line: &str) -> Vec<u8> {
    let output = Command::new(program).args(line.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
fn a_plan_is_explained_and_keeps_its_secrets() {
    let found = plumb_testkit::find("tofu")
        .or_else(|| Some(plumb_testkit::conda(&["opentofu=1.11.5"])?.join("bin/tofu")));
    let Some(program) = found else { return };
    let folder = tempfile::tempdir().unwrap();
    let tofu = |line| tofu(&program, folder.path(), line);
    plumb_testkit::write_files(folder.path(), &[("main.tf", BEFORE), ("app/main.tf", MODULE)]);
    tofu("init");
    tofu("apply -auto-approve");
    plumb_testkit::write_files(folder.path(), &[("main.tf", &BEFORE.replace("old_name", "new_name"))]);
    tofu("plan -var zone=b -var password=hunter2-new -out plan");
    let plan = tofu("show -json plan");

    assert!(String::from_utf8_lossy(&plan).contains("hunter2"));
    for format in FORMATS {
        assert!(!show(&plan, format).contains("hunter2"), "{format:?}");
    }
    insta::with_settings!({filters => vec![(r"[0-9a-f-]{36}", "ID")]}, { assert_snapshot!(show(&plan, Format::Text), @r#"
    Preview

    - delete  terraform_data.old_name
        because the program no longer declares it

    ± replace terraform_data.network
        because `triggers_replace` cannot change in place
        ~ id: "ID" → [unknown]
        ~ triggers_replace: "a" → "b"  (forces replacement)

    ± may replace module.app.terraform_data.server["a]b"]
        because `triggers_replace` cannot change in place
        ↳ `triggers_replace` comes from terraform_data.network, replaced because `triggers_replace` cannot change in place (first cause)
        not certain: it rests on a value that is not known yet
        ~ id: "ID" → [unknown]
        ~ triggers_replace: "ID" → [unknown]  (forces replacement)

    ~ update  terraform_data.login
        ~ input.password: [secret] → [secret]
        ~ output: {password: [secret]} → [unknown]

    + create  terraform_data.new_name

    Outputs:
      ~ zone: "a" → "b"

    hint: terraform_data.new_name looks like terraform_data.old_name, renamed. To keep the object, add this to the configuration:
        moved {
          from = terraform_data.old_name
          to   = terraform_data.new_name
        }

    Preview: 1 to delete, 2 to replace, 1 to update, 1 to create, 1 unchanged
    ! deletes: terraform_data.old_name
    ! replaces: terraform_data.network
    ! may replace: module.app.terraform_data.server["a]b"]
    "#); });
}

#[test]
fn a_plan_masks_echoed_numbers_former_values_and_imported_ids() {
    let change = |name: &str, change| serde_json::json!({"address": format!("lab.{name}"), "type": "lab", "change": change});
    let plan = serde_json::json!({"format_version": "1.2", "resource_changes": [
        change("pin", serde_json::json!({
            "actions": ["update"],
            "before": {"pin": 48151623, "echo": 48151623, "key": "hunter2-old"},
            "after": {"pin": 48151624, "echo": 48151624, "key": "hunter2-new"},
            "before_sensitive": {"pin": true},
            "after_sensitive": {"pin": true, "key": true},
            "importing": {"id": "hunter2-old"},
        })),
        change("marked", serde_json::json!({
            "actions": ["update"], "before": {"a": "same"}, "after": {"a": "same"}, "after_sensitive": {"a": true},
        })),
    ]});
    for format in FORMATS {
        let shown = show(plan.to_string(), format);
        assert!(!shown.contains("hunter2") && !shown.contains("4815162"), "{shown}");
        assert!(shown.contains("only what is marked sensitive changes"), "{shown}");
    }
}
