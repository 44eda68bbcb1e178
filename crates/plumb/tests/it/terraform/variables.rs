use super::{assert_mentions, refusal, stack};

#[test]
fn the_last_and_nearest_source_of_a_variable_wins() {
    let main = "\u{feff}variable \"a\" {}\r\nvariable \"b\" {}\nvariable \"c\" {}\nvariable \"d\" {}\n\
        variable \"e\" { type = list(number) }\noutput \"all\" { value = [var.a, var.b, var.c, var.d, var.e] }";
    let files = [
        ("main.tf", main),
        ("terraform.tfvars", "b = \"file\"\nc = \"file\""),
        ("my vars.tfvars", "d = \"flag\"\ne = [1]"),
    ];
    let Some(mut sandbox) = stack(&files) else { return };
    sandbox.set("TF_VAR_a", "environment");
    sandbox.set("TF_VAR_b", "environment");
    sandbox.ok("config set c setting");
    sandbox.ok("up --yes -var d=early '-var-file=my vars.tfvars' -var 'e=[\"2\"]'");
    let expected = serde_json::json!(["environment", "file", "setting", "flag", [2]]);
    assert_eq!(sandbox.json("stack output --json")["all"], expected);
}

#[test]
fn a_secret_stays_out_of_errors_and_stores() {
    let main = r#"
variable "token" {
  type      = number
  sensitive = true
}
resource "terraform_data" "a" {
  input = "key-${var.token}"
  provisioner "local-exec" { command = "echo ${var.token}" }
}
"#;
    let Some(sandbox) = stack(&[("main.tf", main), ("bad.tfvars", "token = \"walrus")]) else { return };
    for flags in ["-var token=walrus", "-var-file bad.tfvars", "-var tokne=walrus"] {
        let text = refusal(&sandbox, &format!("preview {flags}"));
        assert!(!text.contains("walrus"), "{text}");
    }
    let shown = sandbox.run("up --yes --diff -var token=90210555").to_string();
    assert_mentions(&shown, &["exit 0", "hidden"]);
    assert!(!shown.contains("90210555") && !sandbox.stores("90210555"), "{shown}");
}

#[test]
fn a_secret_that_loses_its_mark_is_encrypted_and_exported_unmarked() {
    let main = r#"
variable "token" { sensitive = true }
resource "terraform_data" "a" { input = var.token }
resource "terraform_data" "b" { input = "key-${terraform_data.a.output}" }
resource "null_resource" "c" { triggers = { key = terraform_data.b.output, open = "seal" } }
output "key" { value = null_resource.c.triggers.key }
"#;
    let Some(sandbox) = stack(&[("main.tf", main)]) else { return };
    for token in ["walrus", "narwhal"] {
        sandbox.ok(&format!("up --yes -var token={token}"));
        sandbox.ok(&format!("refresh --yes --expect-no-changes -var token={token}"));
        sandbox.ok(&format!("preview --expect-no-changes --expect-no-output-changes -var token={token}"));
    }
    let state = sandbox.json("stack export --format terraform");
    assert_eq!(state["outputs"]["key"], serde_json::json!({"type": "string", "value": "key-narwhal"}));
    assert_eq!(state["resources"][0]["instances"][0]["sensitive_attributes"], serde_json::json!([]));
    sandbox.ok("destroy --yes -var token=other");
    assert!(!sandbox.stores("walrus") && !sandbox.stores("narwhal"));
}

#[test]
fn an_ephemeral_value_reaches_a_provisioner_and_no_store() {
    let main = r#"
ephemeral "random_password" "once" { length = 20 }
resource "terraform_data" "a" {
  provisioner "local-exec" {
    command     = "printf %s \"$PASSWORD\" > seen"
    environment = { PASSWORD = ephemeral.random_password.once.result }
  }
}
"#;
    let Some(sandbox) = stack(&[("main.tf", main)]) else { return };
    sandbox.ok("up --yes");
    let seen = sandbox.read("seen");
    assert_eq!(seen.len(), 20);
    assert!(!sandbox.ok("stack export --show-secrets").contains("random_password"));

    sandbox.write(&[(
        "kept.tf",
        r#"resource "terraform_data" "b" { input = ephemeral.random_password.once.result }"#,
    )]);
    assert_mentions(&refusal(&sandbox, "preview"), &["cannot take an ephemeral value", "kept.tf:1"]);
}
