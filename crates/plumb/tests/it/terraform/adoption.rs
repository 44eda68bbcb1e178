use super::{assert_mentions, folder, plan, refusal, stack, tofu};

const ROOT: &str = r#"
variable "sites" { default = ["a::b", "c"] }
resource "random_password" "db" { length = 24 }
module "site" {
  source   = "./site"
  for_each = toset(var.sites)
  secret   = random_password.db.result
}
output "password" {
  value     = random_password.db.result
  sensitive = true
}
output "sites" { value = toset(keys(module.site)) }
"#;
const SITE: &str = r#"
variable "secret" {}
output "id" { value = null_resource.this[0].id }
resource "null_resource" "this" {
  count    = 1
  triggers = { secret = var.secret, workspace = terraform.workspace }
}
"#;
const ONE_OBJECT: &str = r#"{
  "version": 4, "terraform_version": "1.9.0", "serial": 3, "lineage": "one", "outputs": {},
  "resources": [{
    "mode": "managed", "type": "terraform_data", "name": "a", "provider": "provider[\"terraform.io/builtin/terraform\"]",
    "instances": [{"schema_version": 0, "attributes": {"id": "1", "input": null, "output": null, "triggers_replace": null}}]
  }]
}"#;
const ONE_BLOCK: &str = r#"resource "terraform_data" "a" {}"#;

#[test]
fn a_state_goes_from_tofu_to_plumb_and_back_with_nothing_to_do() {
    let Some(sandbox) = folder(&[("main.tf", ROOT), ("site/main.tf", SITE)]) else { return };
    let Some(initialised) = tofu(&sandbox, "init") else { return };
    let tofu = |line| tofu(&sandbox, line).unwrap().success();
    initialised.success();
    tofu("apply -auto-approve");
    let password = tofu("output -json");
    let password = serde_json::from_str::<serde_json::Value>(&password).unwrap()["password"]["value"].clone();

    sandbox.ok("stack import --file terraform.tfstate");
    std::fs::remove_file(sandbox.path("terraform.tfstate")).unwrap();
    assert_eq!(plan(&sandbox, ""), [""; 0]);

    sandbox.write(&[("terraform.tfvars", r#"sites = ["a::b", "d"]"#)]);
    let changes = [
        r#"delete module.site["c"].null_resource.this[0]"#,
        r#"create module.site["d"].null_resource.this[0]"#,
    ];
    assert_eq!(plan(&sandbox, ""), changes);
    sandbox.ok("up --yes");
    assert_eq!(sandbox.json("stack output --json --show-secrets")["password"], password);
    assert!(!sandbox.stores(password.to_string().trim_matches('"')));

    sandbox.ok("stack export --format terraform --file terraform.tfstate");
    tofu("plan -detailed-exitcode");
    // The stack's own export is no reason to stop, even once the stack has moved on.
    sandbox.ok("up --yes");
    sandbox.ok("preview --expect-no-changes");
}

#[test]
fn an_export_says_how_each_condition_came_out_as_tofu_would() {
    let rule = |block: &str, test: &str| {
        format!("{block} {{\n condition = {test}\n error_message = \"too small\"\n}}\n")
    };
    let [validation, precondition, assertion] =
        [("validation", "var.size > 0"), ("precondition", "var.size > 0"), ("assert", "var.size > 1")]
            .map(|(block, test)| rule(block, test));
    let module = format!(
        "variable \"size\" {{\n{validation}}}\ncheck \"size\" {{\n{assertion}}}\n\
         output \"size\" {{\n value = var.size\n{precondition}}}\n\
         resource \"terraform_data\" \"a\" {{\n count = var.size\n lifecycle {{\n{precondition}}}\n}}\n\
         resource \"terraform_data\" \"none\" {{\n count = 0\n lifecycle {{\n{precondition}}}\n}}\n"
    );
    let main = "module \"m\" {\n source = \"./m\"\n count = 2\n size = count.index + 1\n}\n\
        output \"sizes\" { value = module.m[*].size }";
    let Some(sandbox) = stack(&[("main.tf", main), ("m/main.tf", &module)]) else { return };
    let results = |state: &str| {
        let mut state: serde_json::Value = serde_json::from_str(state).unwrap();
        let results = state["check_results"].as_array_mut().unwrap();
        results.sort_by_key(|result| result["config_addr"].to_string());
        for objects in results.iter_mut().filter_map(|result| result["objects"].as_array_mut()) {
            objects.sort_by_key(|object| object["object_addr"].to_string());
        }
        results.clone()
    };
    sandbox.ok("up --yes");
    let exported = results(&sandbox.ok("stack export --format terraform"));
    let Some(initialised) = tofu(&sandbox, "init") else { return };
    initialised.success();
    tofu(&sandbox, "apply -auto-approve").unwrap().success();
    assert_eq!(exported, results(&sandbox.read("terraform.tfstate")));
}

#[test]
fn a_new_stack_does_not_create_again_what_terraform_tracks() {
    let Some(sandbox) = stack(&[("main.tf", ONE_BLOCK), ("terraform.tfstate", ONE_OBJECT)]) else { return };
    assert_mentions(
        &refusal(&sandbox, "up --yes"),
        &["plumb stack import --stack dev --file terraform.tfstate"],
    );
    assert_eq!(plan(&sandbox, "--fresh"), ["create terraform_data.a"]);

    std::fs::remove_file(sandbox.path("terraform.tfstate")).unwrap();
    sandbox.write(&[("backend.tf", "terraform {\n  backend \"s3\" {}\n}"), ("pulled.tfstate", ONE_OBJECT)]);
    assert_mentions(&refusal(&sandbox, "preview"), &["backend.tf:2", "tofu state pull | plumb stack import"]);
    assert_mentions(&sandbox.run("stack import --file pulled.tfstate").stderr, &["backend \"s3\"", "unused"]);
    assert_eq!(plan(&sandbox, ""), [""; 0]);
}

#[test]
fn a_stack_stops_once_terraform_has_moved_on_without_it() {
    let Some(sandbox) = stack(&[("main.tf", ONE_BLOCK), ("terraform.tfstate", ONE_OBJECT)]) else { return };
    sandbox.ok("stack import --file terraform.tfstate");
    sandbox.write(&[("terraform.tfstate", &ONE_OBJECT.replace(r#""serial": 3"#, r#""serial": 4"#))]);
    assert_mentions(&refusal(&sandbox, "preview"), &["serial is now 4"]);
    sandbox.ok("stack import --file terraform.tfstate");
    sandbox.ok("preview");

    sandbox.write(&[
        ("older.tfstate", ONE_OBJECT),
        ("other.tfstate", &ONE_OBJECT.replace("\"one\"", "\"two\"")),
    ]);
    assert_mentions(&refusal(&sandbox, "stack import --file older.tfstate"), &["older", "--force"]);
    assert_mentions(&refusal(&sandbox, "stack import --file other.tfstate"), &["another lineage"]);
}

#[test]
fn an_empty_folder_is_never_a_plan_to_delete_everything() {
    let Some(sandbox) = stack(&[("main.tf", ONE_BLOCK)]) else { return };
    sandbox.ok("up --yes");
    std::fs::remove_file(sandbox.path("main.tf")).unwrap();
    assert_mentions(&refusal(&sandbox, "up --yes"), &["no Terraform configuration"]);
    assert_eq!(sandbox.ok("state ls").trim(), "terraform_data.a");
}

#[test]
fn a_workspace_keeps_its_name() {
    let state = "terraform.tfstate.d/prod/terraform.tfstate";
    let main = format!("{ONE_BLOCK}\noutput \"name\" {{ value = terraform.workspace }}");
    let Some(sandbox) = folder(&[("main.tf", &main), (state, ONE_OBJECT)]) else { return };
    sandbox.ok(&format!("stack import --stack live --file {state}"));
    sandbox.ok("up --yes");
    assert_eq!(sandbox.ok("stack output name").trim(), "prod");
}
