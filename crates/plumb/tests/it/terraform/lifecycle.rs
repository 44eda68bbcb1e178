use super::{assert_mentions, plan, refusal, stack};

/// A resource that logs its creation and deletion, and is replaced when `trigger` changes.
fn logged(name: &str, trigger: &str, extra: &str) -> String {
    format!(
        r#"resource "terraform_data" "{name}" {{
  triggers_replace = {trigger}
  provisioner "local-exec" {{ command = "echo +{name} >> log; exit $${{FAIL_{name}:-0}}" }}
  provisioner "local-exec" {{
    when    = destroy
    command = "echo -{name} >> log"
  }}
  {extra}
}}
"#
    )
}

#[test]
fn a_replacement_deletes_dependents_first_and_creates_them_last() {
    let main = |version| logged("disk", version, "") + &logged("server", "terraform_data.disk.id", "");
    let Some(sandbox) = stack(&[("main.tf", &main("1"))]) else { return };
    sandbox.ok("up --yes");
    sandbox.write(&[("main.tf", &main("2")), ("log", "")]);
    assert_mentions(&sandbox.ok("up --yes"), &["terraform_data.disk"]);
    assert_eq!(sandbox.read("log"), "-server\n-disk\n+disk\n+server\n");

    sandbox.write(&[("log", "")]);
    sandbox.ok("destroy --yes");
    assert_eq!(sandbox.read("log"), "-server\n-disk\n");
}

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n  from = terraform_data.{from}\n  to = terraform_data.{to}\n}}\n")
}

#[test]
fn a_move_is_shown_and_counted_but_is_no_change() {
    let Some(sandbox) = stack(&[("main.tf", &logged("old", "1", ""))]) else { return };
    sandbox.ok("up --yes");
    sandbox.write(&[("main.tf", &(logged("new", "1", "") + &moved("old", "new")))]);
    assert_mentions(
        &sandbox.ok("preview --expect-no-changes"),
        &["moved from terraform_data.old", "1 to move"],
    );
    assert_mentions(&sandbox.ok("preview --json"), &[r#""previousAddress": "terraform_data.old""#]);
    assert_mentions(&sandbox.ok("up --yes"), &["1 moved"]);
    assert!(!sandbox.ok("preview").contains("move"));
}

#[test]
fn a_dependent_is_deleted_before_a_block_that_has_moved_gains_an_instance() {
    let slow = |trigger, count| logged("server", trigger, count).replace("echo -", "sleep 0.5; echo -");
    let before = logged("old", "1", "count = 1") + &slow("terraform_data.old[0].id", "count = 1");
    let Some(sandbox) = stack(&[("main.tf", &before)]) else { return };
    sandbox.ok("up --yes");
    let after = logged("new", "1", "count = 2") + &moved("old", "new") + &slow("1", "count = 0");
    sandbox.write(&[("main.tf", &after), ("log", "")]);
    sandbox.ok("up --yes");
    assert_eq!(sandbox.read("log"), "-server\n+new\n");
}

#[test]
fn moves_in_a_circle_and_conditions_on_nothing_are_refused() {
    let idle = "lifecycle {\n precondition {\n condition = true\n error_message = \"no\"\n }\n }";
    let Some(sandbox) =
        stack(&[("main.tf", &(logged("c", "1", idle) + &moved("a", "b") + &moved("b", "a")))])
    else {
        return;
    };
    let cycle = "terraform_data.a → terraform_data.b → terraform_data.a";
    assert_mentions(&refusal(&sandbox, "preview"), &[cycle, "refers to nothing"]);
}

#[test]
fn a_failed_replacement_keeps_the_old_object_until_a_later_one_succeeds() {
    let main = |version| logged("a", version, "lifecycle { create_before_destroy = true }");
    let Some(mut sandbox) = stack(&[("main.tf", &main("1"))]) else { return };
    sandbox.ok("up --yes");
    sandbox.write(&[("main.tf", &main("2"))]);
    sandbox.set("FAIL_a", "3");
    assert_mentions(&refusal(&sandbox, "up --yes"), &["exit status: 3", "main.tf:3"]);
    assert_mentions(&sandbox.ok("stack export --format terraform"), &["\"deposed\"", "\"tainted\""]);

    sandbox.unset("FAIL_a");
    assert_eq!(plan(&sandbox, ""), ["delete terraform_data.a", "replace terraform_data.a"]);
    sandbox.ok("up --yes");
    assert_eq!(sandbox.ok("state ls").trim(), "terraform_data.a");
}

#[test]
fn what_was_deleted_for_a_replacement_that_never_came_is_simply_new() {
    let main = |version| logged("disk", version, "") + &logged("server", "terraform_data.disk.id", "");
    let Some(mut sandbox) = stack(&[("main.tf", &main("1"))]) else { return };
    sandbox.ok("up --yes");
    sandbox.write(&[("main.tf", &main("2"))]);
    sandbox.set("FAIL_disk", "1");
    refusal(&sandbox, "up --yes");
    assert_eq!(plan(&sandbox, ""), ["replace terraform_data.disk", "create terraform_data.server"]);
}

#[test]
fn moves_chain_and_what_falls_off_is_deleted_under_its_new_address() {
    let Some(sandbox) = stack(&[("main.tf", r#"resource "terraform_data" "a" { count = 2 }"#)]) else {
        return;
    };
    sandbox.ok("up --yes");
    let moved = |from, to| format!("moved {{\n  from = {from}\n  to = {to}\n}}\n");
    let main = moved("terraform_data.b", "module.m.terraform_data.c")
        + &moved("terraform_data.a", "terraform_data.b")
        + r#"module "m" { source = "./m" }"#;
    sandbox.write(&[("main.tf", &main), ("m/main.tf", r#"resource "terraform_data" "c" { count = 1 }"#)]);
    assert_eq!(plan(&sandbox, ""), ["delete module.m.terraform_data.c[1]"]);
    sandbox.ok("up --yes");
    assert_eq!(sandbox.ok("state ls").trim(), "module.m.terraform_data.c[0]");

    sandbox.write(&[("again.tf", r#"resource "terraform_data" "a" {}"#)]);
    assert_mentions(&refusal(&sandbox, "preview"), &["still declared"]);
}

#[test]
fn prevent_destroy_stops_a_destroy_and_a_removed_block_only_forgets() {
    let Some(sandbox) = stack(&[("main.tf", &logged("kept", "1", "lifecycle { prevent_destroy = true }"))])
    else {
        return;
    };
    sandbox.ok("up --yes");
    assert_mentions(&refusal(&sandbox, "destroy --yes"), &["terraform_data.kept", "prevent_destroy"]);

    sandbox
        .write(&[("main.tf", "removed {\n  from = terraform_data.kept\n  lifecycle { destroy = false }\n}")]);
    sandbox.ok("up --yes");
    assert_eq!((sandbox.ok("state ls").trim(), &*sandbox.read("log")), ("", "+kept\n"));
}

#[test]
fn a_read_waits_for_a_pending_change_and_a_trigger_watches_one_attribute() {
    let main = r#"
variable "text" {}
resource "local_file" "note" {
  filename = "note"
  content  = var.text
}
data "local_file" "note" { filename = local_file.note.filename }
resource "terraform_data" "on_content" {
  lifecycle { replace_triggered_by = [local_file.note.content] }
}
resource "terraform_data" "on_name" {
  lifecycle { replace_triggered_by = [local_file.note.filename] }
}
output "read" { value = data.local_file.note.content }
"#;
    let Some(sandbox) = stack(&[("main.tf", main)]) else { return };
    sandbox.ok("up --yes -var text=one");
    let changes =
        ["read data.local_file.note", "replace local_file.note", "replace terraform_data.on_content"];
    assert_eq!(plan(&sandbox, "-var text=two"), changes);
    sandbox.ok("up --yes -var text=two");
    assert_eq!(sandbox.ok("stack output read").trim(), "two");
}
