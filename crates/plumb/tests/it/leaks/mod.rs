//! Plants a secret by every route, and searches every place for it.

mod search;

use self::search::{Search, secret, shows};
use crate::{harness::Sandbox, programs, terraform};

fn set_secret(search: &Search, key: &str, route: &str) {
    let sandbox = &search.sandbox;
    sandbox.finish(&mut sandbox.command(&format!("config set --secret {key}")), &secret(route)).success();
}

/// The search would prove nothing if these secrets had never reached the state.
#[track_caller]
fn assert_stored(search: &Search, routes: &[&str]) {
    let revealed = search.sandbox.ok("stack export --show-secrets").to_lowercase();
    for route in routes {
        assert!(
            revealed.split('"').any(|text| text.contains(route) && shows(text)),
            "no `{route}` in the state"
        );
    }
}

#[test]
fn no_secret_of_a_terraform_configuration_shows_anywhere() {
    let Some(sandbox) = terraform::stack(&[("main.tf", include_str!("main.tf"))]) else { return };
    let mut search = Search::new(sandbox);
    set_secret(&search, "setting", "setting");
    for route in ["ephemeral", "schema"] {
        search.sandbox.set(&format!("TF_VAR_{route}"), secret(route));
    }
    let remote = serde_json::json!({"version": 4, "serial": 1, "lineage": "one", "resources": [],
        "outputs": {"key": {"type": "string", "value": secret("remote"), "sensitive": true}}});
    let elsewhere = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&elsewhere, remote.to_string()).unwrap();
    search.sandbox.set("TF_VAR_remote", elsewhere.path());
    search.sandbox.set("TF_LOG", "trace");

    search.sandbox.set("TF_VAR_sensitive", secret("first"));
    search.deploy(0, "created", "up --yes");
    search.sandbox.set("TF_VAR_sensitive", secret("second"));
    search.deploy(0, "planned", "preview --save-plan plan.json");
    search.run(0, "preview --json");
    search.deploy(0, "updated", "up --yes --plan plan.json");
    assert_stored(&search, &["setting", "second", "schema", "remote"]);
    search.view();
    search.run(0, "state show null_resource.derived");
    search.run(0, "show updated.jsonl");
    search.deploy(0, "refreshed", "refresh --yes --expect-no-changes");
    let said = search.deploy(1, "failed", "up --yes -var fails=true");
    assert!(said.contains("[secret]") && said.contains("RFC3339"), "{said}");
    search.deploy(0, "destroyed", "destroy --yes");

    let sockets = search.sandbox.read("../seen/sockets");
    assert!(!sockets.is_empty() && sockets.lines().all(|line| line.starts_with("drwx------")), "{sockets}");
    if cfg!(target_os = "linux") {
        assert!(search.sandbox.read("../seen/arguments").contains("terraform-provider-null"));
    }
    search.finish();
}

#[test]
fn no_secret_of_a_pulumi_program_shows_anywhere() {
    let Some(sandbox) = programs::python(include_str!("program.py")) else { return };
    let Some(()) = programs::write_python_pack(&sandbox, include_str!("pack.py")) else { return };
    let mut search = Search::new(sandbox);
    search.sandbox.set("KIT_MOOD", secret("provider"));
    search.sandbox.set("MADE", secret("program"));
    search.sandbox.write(&[(
        "other/Pulumi.yaml",
        "name: other\nruntime: yaml\nconfig: {key: {type: string, secret: true}}\noutputs: {key: '${key}'}",
    )]);
    search.run(0, "-C other stack init dev");
    set_secret(&search, "-C other key", "reference");
    search.run(0, "-C other up --yes");

    set_secret(&search, "token", "first");
    set_secret(&search, "kit:key", "credentials");
    let said = search.deploy(0, "created", "up --yes --skip-preview");
    assert!(said.contains("printed [secret]"), "{said}");
    assert_stored(&search, &["provider"]);
    set_secret(&search, "token", "second");
    let said = search.deploy(0, "planned", "preview --save-plan plan.json --policy-pack pack");
    assert!(said.contains("judged [secret]"), "{said}");
    search.run(0, "up --yes --skip-preview --json");
    assert_stored(&search, &["second", "credentials", "program", "reference"]);
    search.view();
    let said = search.deploy(1, "failed", "up --yes --skip-preview --continue-on-error -c fails=true");
    assert!(said.contains("refused [secret]"), "{said}");
    search.deploy(0, "destroyed", "destroy --yes --skip-preview");
    search.finish();
}

#[test]
fn a_password_in_a_backends_url_is_never_printed() {
    let mut sandbox = Sandbox::new(&[("Pulumi.yaml", "name: demo\nruntime: yaml")]);
    let password = secret("url").replace(['/', '"', '&'], "");
    // Each is refused before any connection is made.
    for url in [
        format!("postgres://me:{password}@127.0.0.1/x?unknown=1"),
        format!("postgres://localhost:12/{password}@127.0.0.1/x"),
        format!("postgres://127.0.0.1:1,127.0.0.1:2/x?password={password}"),
        format!("mysql://me:{password}@127.0.0.1/x"),
    ] {
        sandbox.set("PULUMI_BACKEND_URL", &url);
        for line in ["stack ls", "whoami --verbose", "about", "about --json", &format!("login '{url}'")] {
            let said = sandbox.run(line).to_string();
            assert!(!shows(&said), "{line}: {said}");
        }
    }
}

#[test]
fn a_secret_is_masked_in_both_versions_if_either_marks_it() {
    let program = |outputs: String| format!("name: demo\nruntime: yaml\noutputs: {{{outputs}}}");
    let [moved, listed] = ["moved", "listed"].map(|route| format!("'{}'", secret(route)));
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", &program(format!("a: {moved}, list: [{listed}]")))]);
    sandbox.ok("up --yes");
    let marked =
        format!("b: {{fn::secret: {moved}}}, list: [x, {{fn::secret: y}}], none: {{fn::secret: null}}");
    sandbox.write(&[("Pulumi.yaml", &program(marked))]);
    assert_eq!(sandbox.ok("up --yes --skip-preview").matches("none: [secret]").count(), 1);
    for line in ["stack diff 1 2", "stack diff 2 1", "stack diff 1 2 --json"] {
        let said = sandbox.ok(line);
        assert!(said.contains("outputs.list") && !shows(&said), "{said}");
    }
}
