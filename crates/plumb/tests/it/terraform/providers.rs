use super::{assert_mentions, plan, refusal, stack};

#[test]
fn a_provider_configured_from_a_resource_and_a_changing_token_goes_through_a_whole_life() {
    let main = r#"
resource "terraform_data" "cluster" {
  input = "admin"
  provisioner "local-exec" {
    when    = destroy
    command = "echo cluster >> deleted"
  }
}
data "local_command" "token" {
  command   = "sh"
  arguments = ["-c", "echo read >> reads; echo token-$(wc -l < reads)-of-${terraform_data.cluster.id}"]
}
provider "tls" {
  proxy {
    url      = "http://127.0.0.1"
    username = terraform_data.cluster.output
    password = data.local_command.token.stdout
  }
}
resource "tls_private_key" "inside" {
  algorithm = "ED25519"
  provisioner "local-exec" {
    when    = destroy
    command = "sleep 0.2; echo inside >> deleted"
  }
}
"#;
    let Some(sandbox) = stack(&[("main.tf", main)]) else { return };
    sandbox.ok("up --yes");
    sandbox.ok("preview --expect-no-changes");
    sandbox.ok("refresh --yes --expect-no-changes");
    sandbox.ok("destroy --yes");
    // Each command reads the token once, and its update acts on what its preview read.
    assert_eq!(sandbox.read("reads").lines().count(), 4);
    assert_eq!(sandbox.read("deleted"), "inside\ncluster\n");
    assert_eq!(sandbox.ok("state ls").trim(), "");
}

#[test]
fn a_provider_instance_must_outlive_its_objects() {
    let main = r#"
variable "providers_for" { type = set(string) }
variable "modules_for" { type = set(string) }
provider "random" {
  alias    = "zone"
  for_each = var.providers_for
}
module "zone" {
  source    = "./zone"
  for_each  = var.modules_for
  providers = { random = random.zone[each.key] }
}
"#;
    let Some(sandbox) = stack(&[("main.tf", main), ("zone/main.tf", r#"resource "random_pet" "this" {}"#)])
    else {
        return;
    };
    let flags = |providers, modules| format!("-var 'providers_for={providers}' -var 'modules_for={modules}'");
    sandbox.ok(&format!("up --yes {}", flags(r#"["a"]"#, r#"["a"]"#)));
    assert_mentions(&sandbox.ok("stack export --format terraform"), &[r#"random\"].zone[\"a\"]"#]);
    assert_mentions(&refusal(&sandbox, &format!("preview {}", flags("[]", "[]"))), &["no longer has"]);
    assert_eq!(plan(&sandbox, &flags(r#"["a"]"#, "[]")), [r#"delete module.zone["a"].random_pet.this"#]);
}
