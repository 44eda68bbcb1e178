//! `plumb state`.

use insta::assert_snapshot;
use serde_json::json;

use crate::{
    harness::Sandbox,
    states::{self, deployed, outline, thing},
};

#[test]
fn an_edit_is_shown_and_needs_consent() {
    let sandbox = deployed();
    assert_snapshot!(sandbox.run("state delete **::app"), @r"
    exit 2
    [stderr]
    In the state of `dev`:
      forget urn:pulumi:dev::web::lab:index:Thing::app
    error: confirmation is needed, but there is no terminal to ask on
    hint: pass `--yes`
    ");
    assert_eq!(outline(&sandbox, "dev"), "web-dev default db app<db logs");
}

#[test]
fn nothing_is_stranded_and_nothing_protected_is_forgotten() {
    let sandbox = deployed();
    assert!(sandbox.run("state delete -y **::db").stderr.contains(&thing("app")));
    assert!(sandbox.run("state delete -y **::default --target-dependents").stderr.contains("is protected"));
    assert!(sandbox.run("state delete -y **::app log").stderr.contains(&thing("logs")));
    sandbox.ok("state delete -y **::db --target-dependents");
    assert_eq!(outline(&sandbox, "dev"), "web-dev default logs");
}

#[test]
fn references_follow_a_rename() {
    let sandbox = deployed();
    assert!(sandbox.run(&format!("state rename -y {} app", thing("db"))).stderr.contains("already has"));
    sandbox.ok(&format!("state rename -y {} store", thing("db")));
    sandbox.ok(&format!("state rename -y {} main", states::urn("pulumi:providers:lab", "default")));
    assert_eq!(outline(&sandbox, "dev"), "web-dev main store app<store logs");
}

#[test]
fn marks_are_stored_and_secrets_shown_only_on_request() {
    let sandbox = deployed();
    sandbox.ok("state taint -y **::db");
    sandbox.ok("state protect -y **::db");
    assert_snapshot!(sandbox.ok("state show **::db"), @r#"
    urn:pulumi:dev::web::lab:index:Thing::db
      id: db-1
      flags: protected, tainted
      inputs:
        size = 1
      outputs:
        password = "[secret]"
        size = 1
    "#);
    sandbox.ok("state untaint -y --all");
    let shown = &sandbox.json("state show **::db --json --show-secrets")[0];
    assert_eq!((&shown["flags"], &shown["outputs"]["password"]), (&json!(["protected"]), &json!("hush-db")));
}

#[test]
fn a_move_brings_its_provider_and_can_be_finished_after_a_crash() {
    let sandbox = deployed();
    sandbox.ok("stack init organization/data/prod --no-select");
    let before = sandbox.json("stack export");
    for _ in 0..2 {
        states::import(&sandbox, "", &before);
        let moved = sandbox.run("state move -y --dest organization/data/prod **::db");
        assert!(moved.stderr.contains("drop the dependency of app on db"), "{moved}");
        assert_eq!(outline(&sandbox, "dev"), "web-dev default app logs");
        assert_eq!(outline(&sandbox, "organization/data/prod"), "data-prod default db");
    }
    assert!(sandbox.ok("state show -s organization/data/prod **::db --show-secrets").contains("hush-db"));
    assert!(!sandbox.stores("hush-db"));
}

#[test]
fn a_move_overwrites_nothing() {
    let sandbox = deployed();
    sandbox.ok("stack init prod --no-select");
    let other = states::export().to_string().replace(":dev::", ":prod::").replace("db-1", "db-2");
    states::import(&sandbox, "-s prod", &other.parse().unwrap());
    assert!(sandbox.run("state move -y --dest prod **::db").stderr.contains("already has a different"));
    assert_eq!(outline(&sandbox, "dev"), "web-dev default db app<db logs");
}

#[test]
fn repair_reorders_and_drops_what_is_gone() {
    let sandbox = deployed();
    let mut broken = states::export();
    let resources = broken["deployment"]["resources"].as_array_mut().unwrap();
    resources[4]["dependencies"] = json!([thing("gone")]);
    resources.swap(2, 3);
    states::import(&sandbox, "--force", &broken);
    assert!(sandbox.run("state protect -y --all").stderr.contains("plumb state repair"));
    assert!(sandbox.run("state repair -y").stderr.contains("::gone"));
    assert_eq!(outline(&sandbox, "dev"), "web-dev default db app<db logs");
}

fn terraform_state() -> String {
    let resource = |module: Option<&str>, name: &str, needs: &[&str]| {
        let mut resource = json!({
            "mode": "managed", "type": "null_resource", "name": name,
            "provider": "provider[\"registry.opentofu.org/hashicorp/null\"]",
            "instances": [{"schema_version": 0, "attributes": {"id": name, "token": "hush-tf"}, "dependencies": needs}],
        });
        module.into_iter().for_each(|module| resource["module"] = module.into());
        resource
    };
    let resources = [resource(None, "a", &[]), resource(Some("module.m"), "b", &["null_resource.a"])];
    json!({"version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "l", "resources": resources})
        .to_string()
}

#[test]
fn a_terraform_state_file_is_read_in_place_with_its_values_hidden() {
    let sandbox = Sandbox::new(&[("old.tfstate", &terraform_state())]);
    assert_eq!(sandbox.ok("state ls --file old.tfstate"), "null_resource.a\nmodule.m.null_resource.b\n");
    let hidden = sandbox.ok("state show --file old.tfstate module.m");
    assert!(hidden.contains("token") && !hidden.contains("hush-tf"), "{hidden}");
    assert!(sandbox.ok("state show --file old.tfstate module.m --show-secrets").contains("hush-tf"));
}

#[test]
fn terraform_resources_are_edited_by_address() {
    let sandbox = Sandbox::with_stack(&[("main.tf", ""), ("old.tfstate", &terraform_state())]);
    sandbox.ok("stack import --file old.tfstate");
    assert!(sandbox.run("state delete -y null_resource").stderr.contains("no such resource"));
    sandbox.ok("state rename -y module.m 'module.n[\"x\"]'");
    sandbox.ok("state delete -y null_resource.a");
    assert_eq!(sandbox.ok("state ls"), "module.n[\"x\"].null_resource.b\n");
    sandbox.ok("stack init prod");
    sandbox.ok("state move -y --source dev module.n");
    assert_eq!(sandbox.ok("state ls -s dev"), "");
    assert_eq!(sandbox.json("stack export --format terraform")["resources"][0]["module"], "module.n[\"x\"]");
}
