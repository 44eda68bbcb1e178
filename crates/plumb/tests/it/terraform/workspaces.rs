use super::{assert_mentions, refusal};
use crate::harness::Sandbox;

const CONFIGURATION: &str = r#"output "workspace" { value = terraform.workspace }"#;
const STATE: &str = r#"{"version": 4, "serial": 1, "lineage": "one", "outputs": {}, "resources": []}"#;

#[test]
fn a_pulled_state_keeps_the_selected_workspace() {
    let mut sandbox = Sandbox::new(&[("main.tf", CONFIGURATION), (".terraform/environment", "prod")]);
    sandbox.finish(&mut sandbox.command("stack import"), STATE).success();
    sandbox.set("TF_WORKSPACE", "prod");
    sandbox.ok("up --yes --stack prod");
    assert_eq!(sandbox.ok("stack output workspace"), "prod\n");

    sandbox.set("TF_WORKSPACE", "test");
    assert_mentions(&refusal(&sandbox, "preview"), &["`TF_WORKSPACE` is `test`"]);
}

#[test]
fn the_local_state_is_the_default_workspaces_and_an_export_keeps_it() {
    let sandbox = Sandbox::new(&[
        ("main.tf", CONFIGURATION),
        (".terraform/environment", "prod"),
        ("terraform.tfstate", STATE),
    ]);
    sandbox.ok("stack import --file terraform.tfstate");
    assert_mentions(&sandbox.ok("preview --stack dev"), &[r#"workspace: "default""#]);
    for _ in 0..2 {
        sandbox.ok("stack export --format terraform --file terraform.tfstate");
        assert_eq!(sandbox.read("terraform.tfstate.backup"), STATE);
    }
}
