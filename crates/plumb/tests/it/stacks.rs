//! `plumb stack`, `login` and `cancel`.

use insta::assert_snapshot;
use serde_json::json;

use crate::{
    harness::{PASSPHRASE, Sandbox},
    states::{self, PROJECT, deployed, outline},
};

#[test]
fn a_missing_stack_has_its_own_exit_code() {
    let sandbox = Sandbox::new(&[PROJECT]);
    assert_snapshot!(sandbox.run("stack output"), @r"
    exit 6
    [stderr]
    error: no stack selected
    hint: create one with `plumb stack init dev`
    ");
    sandbox.ok("stack init prod");
    assert_snapshot!(sandbox.run("stack select prd"), @r"
    exit 6
    [stderr]
    error: no stack named 'prd' found
    hint: did you mean `prod`?
    ");
}

#[test]
fn any_flag_can_come_from_the_environment() {
    let mut sandbox = Sandbox::with_stack(&[PROJECT]);
    sandbox.ok("stack init prod --no-select=true");
    sandbox.set("PULUMI_OPTION_STACK", "prod");
    sandbox.set("PULUMI_OPTION_PLAINTEXT", "a=1,\"b=2,3\"");
    sandbox.ok("config set-all");
    sandbox.unset("PULUMI_OPTION_PLAINTEXT");
    assert_eq!(sandbox.ok("config get b"), "2,3\n");
    assert_eq!(sandbox.ok("stack --show-name"), "prod\n");
    assert_eq!(sandbox.ok("stack --show-name -Qs dev"), "organization/web/dev\n");
    assert_eq!(sandbox.json("stack -s dev history --json"), json!([]));
    assert_eq!(sandbox.run("stack -s nowhere output").code, Some(6));
    assert_eq!(sandbox.run("stack rm").code, Some(2));
    sandbox.set("PULUMI_OPTION_YES", "1");
    sandbox.ok("stack rm dev");
    assert_eq!(sandbox.json("stack ls --json"), json!([{"name": "prod", "current": false}]));
}

#[test]
fn with_no_login_state_is_local_and_that_is_said_once() {
    let mut sandbox = Sandbox::new(&[PROJECT]);
    sandbox.unset("PULUMI_BACKEND_URL");
    assert!(sandbox.run("stack init dev").stderr.contains("State is kept on this machine"));
    assert_eq!(sandbox.run("stack ls").stderr, "");
    sandbox.set("PULUMI_ACCESS_TOKEN", "made-up");
    let refusal = sandbox.run("stack ls");
    assert!(refusal.code == Some(1) && refusal.stderr.contains("pulumi stack export"), "{refusal}");
}

#[test]
fn a_login_is_checked_and_remembered() {
    let mut sandbox = Sandbox::new(&[PROJECT]);
    sandbox.unset("PULUMI_BACKEND_URL");
    let url = format!("file://{}/backend", sandbox.root().display());
    sandbox.ok(&format!("login {url}"));
    assert!(sandbox.run(&format!("login {url}-typo")).stderr.contains("does not exist"));
    assert_eq!(sandbox.json("whoami --json")["url"], url);
    sandbox.ok("logout");
    assert_ne!(sandbox.json("whoami --json")["url"], url);
    sandbox.write(&[("../home/credentials.json", r#"{"current": "https://hosted.invalid"}"#)]);
    assert!(sandbox.run("stack ls").stderr.contains("hosted service"));
}

#[test]
fn two_terraform_folders_of_one_name_share_no_stack() {
    let sandbox = Sandbox::new(&[("a/infra/main.tf", ""), ("b/infra/main.tf", "")]);
    assert_eq!(sandbox.run("-C a/infra stack output").code, Some(6));
    sandbox.ok("-C a/infra stack init dev");
    sandbox.ok("-C b/infra stack init dev");
    assert_eq!(sandbox.json("stack ls --all --json").as_array().unwrap().len(), 2);
}

#[test]
fn outputs_are_masked_with_no_passphrase_and_safe_in_a_shell() {
    let mut sandbox = deployed();
    assert!(!sandbox.stores("hush-db"));
    assert_eq!(sandbox.ok("stack output password --show-secrets"), "hush-db\n");
    sandbox.unset("PULUMI_CONFIG_PASSPHRASE");
    assert_snapshot!(sandbox.ok("stack output"), @r#"
    OUTPUT    VALUE
    1;b       2
    password  [secret]
    url       it's $(here)
    zones     ["a",{"key":"[secret]"}]
    "#);
    let script = sandbox.ok("stack output --shell") + "echo \"$_1_b $url\"";
    assert_eq!(sandbox.finish(&mut sandbox.program("sh"), &script).success(), "2 it's $(here)\n");
}

#[test]
fn history_numbers_each_state_and_pruning_keeps_the_numbers() {
    let sandbox = deployed();
    let mut changed = states::export();
    let resources = changed["deployment"]["resources"].as_array_mut().unwrap();
    resources[2]["outputs"]["size"] = 2.into();
    resources[2]["outputs"]["password"]["plaintext"] = "\"hush-new\"".into();
    resources.pop();
    states::import(&sandbox, "", &changed);
    assert_snapshot!(sandbox.ok("stack diff 1 2"), @r#"
    ~ urn:pulumi:dev::web::lab:index:Thing::db
        ~ outputs.password: [secret] → [secret]
        ~ outputs.size: 1 → 2
    - urn:pulumi:dev::web::lab:index:Thing::logs
    "#);
    states::import(&sandbox, "", &sandbox.json("stack export --version 1"));
    assert_eq!(sandbox.ok("stack diff 1"), "");
    sandbox.ok("stack history prune --keep 1 --yes");
    assert_eq!(sandbox.json("stack history --json")[0]["version"], 3);
    assert!(sandbox.run("stack export --version 2").stderr.contains("no version 2"));
}

#[test]
fn a_refused_import_changes_nothing() {
    let sandbox = deployed();
    let before = sandbox.ok("stack export");
    let foreign = states::export().to_string().replace("urn:pulumi:dev", "urn:pulumi:prod");
    for input in ["", "{}", &before[..before.len() / 2], &foreign] {
        assert_eq!(sandbox.finish(&mut sandbox.command("stack import"), input).code, Some(1), "{input}");
    }
    assert_eq!(sandbox.ok("stack export"), before);
}

#[test]
fn a_rename_takes_everything_along_or_nothing() {
    let sandbox = deployed();
    sandbox.ok("config set --secret token hush");
    sandbox.ok("stack tag set team core");
    assert_eq!(sandbox.run("stack rename a/b").code, Some(2));
    sandbox.ok("stack rename prod");
    assert_eq!(outline(&sandbox, "prod"), "web-prod default db app<db logs");
    assert_eq!(sandbox.ok("config get token") + &sandbox.ok("stack tag get team"), "hush\ncore\n");
    assert!(sandbox.run("stack rm --yes").stderr.contains("still has resources"));
    sandbox.ok("stack rm --yes --force");
    assert!(!sandbox.path("Pulumi.prod.yaml").exists() && !sandbox.path("Pulumi.dev.yaml").exists());
}

#[test]
fn settings_and_state_change_key_together_even_after_a_crash_between() {
    let mut sandbox = deployed();
    sandbox.ok("config set --path --secret db.token hush-token");
    let old_settings = sandbox.read("Pulumi.dev.yaml");
    let change = |sandbox: &Sandbox| {
        sandbox.finish(&mut sandbox.command("stack change-secrets-provider passphrase"), "new\n").success()
    };
    change(&sandbox);
    sandbox.write(&[("Pulumi.dev.yaml", &old_settings)]);
    change(&sandbox);
    assert!(sandbox.run("config get db").stderr.contains("incorrect passphrase"));
    sandbox.set("PULUMI_CONFIG_PASSPHRASE", "new");
    assert_eq!(sandbox.ok("config get --path db.token"), "hush-token\n");
    assert_eq!(sandbox.ok("stack output password --show-secrets"), "hush-db\n");
    sandbox.set("PULUMI_CONFIG_PASSPHRASE", PASSPHRASE);
    let [sealed, open] =
        ["", "--show-secrets"].map(|flag| sandbox.ok(&format!("stack export --version 1 {flag}")));
    assert!(open.contains("hush-db"));

    // Restoring that version must not part the two keys again.
    sandbox.set("PULUMI_CONFIG_PASSPHRASE", "new");
    let restore = |state: &str| sandbox.finish(&mut sandbox.command("stack import"), state);
    assert!(restore(&sealed).stderr.contains("under another passphrase than"));
    restore(&open).success();
    assert_eq!(sandbox.ok("stack output password --show-secrets"), "hush-db\n");
}

#[test]
fn a_migration_can_be_repeated_and_then_remove_its_source() {
    let mut sandbox = deployed();
    let old = format!("file://{}/backend", sandbox.root().display());
    sandbox.set("PULUMI_BACKEND_URL", format!("{old}-new?create_dir=true"));
    sandbox.ok(&format!("stack migrate {old} dev --yes"));
    sandbox.ok(&format!("stack migrate {old} dev --yes --remove-source"));
    assert_eq!(sandbox.ok("stack output password --show-secrets"), "hush-db\n");
    assert_eq!(sandbox.json("stack history --json")[0]["version"], 1);
    sandbox.set("PULUMI_BACKEND_URL", old);
    assert_eq!(sandbox.json("stack ls --json"), json!([]));
}

#[test]
fn a_colleagues_lock_stops_an_edit_until_it_is_cancelled() {
    let sandbox = deployed();
    let lock = r#"{"pid": 1, "username": "colleague", "hostname": "elsewhere", "timestamp": "2024-01-01T00:00:00Z"}"#;
    sandbox.write(&[("../backend/.pulumi/locks/organization/web/dev/a.json", lock)]);
    assert!(sandbox.run("state unprotect --all --yes").stderr.contains("the stack is currently locked by"));
    assert!(sandbox.run("cancel --yes").stderr.contains("colleague"));
    sandbox.ok("state unprotect --all --yes");
}

#[test]
fn an_update_records_its_commit_and_its_settings() {
    let Some(git) = plumb_testkit::require("git") else { return };
    let sandbox = Sandbox::with_stack(&[PROJECT]);
    let git = |line: &str| sandbox.finish(sandbox.program(&git).args(line.split(' ')), "").success();
    git("init");
    git(
        "-c user.name=tests -c user.email=tests@example.com -c commit.gpgsign=false commit --allow-empty -m Start",
    );
    sandbox.ok("config set --secret token hush");
    let settings = sandbox.read("Pulumi.dev.yaml");
    sandbox.ok("up --yes");
    let last = &sandbox.json("stack history --json --show-secrets")[0];
    assert_eq!(last["environment"]["git.head"], git("rev-parse HEAD").trim());
    assert_eq!((&last["message"], &last["config"]["web:token"]["value"]), (&json!("Start"), &json!("hush")));
    sandbox.ok("config set-all --plaintext token=lost --plaintext extra=1");
    sandbox.ok("config refresh");
    assert_eq!(sandbox.read("Pulumi.dev.yaml"), settings);
    assert!(sandbox.read("Pulumi.dev.yaml.bak").contains("lost"));
}

#[test]
fn a_flag_before_a_subcommand_is_that_subcommands() {
    let sandbox = deployed();
    assert_eq!(sandbox.json("stack --json ls")[0]["name"], "dev");
    assert_eq!(sandbox.ok("stack --show-secrets -s dev output -- password"), "hush-db\n");
    let refused = sandbox.run("stack --show-urns ls");
    assert!(refused.code == Some(2) && refused.stderr.contains("--show-urns"), "{refused}");
}
