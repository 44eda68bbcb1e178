//! `plumb config`.

use insta::assert_snapshot;
use serde_json::json;

use crate::{harness::Sandbox, states::PROJECT};

#[test]
fn an_edit_changes_only_its_own_bytes() {
    let sandbox = Sandbox::with_stack(&[PROJECT]);
    let file = "\u{feff}# Sizes\r\nconfig:\r\n    web:b: 'x'  # why\r\n    web:a:\r\n        z: 0\r\n";
    sandbox.write(&[("Pulumi.dev.yaml", file)]);
    sandbox.ok("config");
    sandbox.ok("config set --path a.z 1");
    assert_eq!(sandbox.read("Pulumi.dev.yaml"), file.replace("z: 0", "z: 1"));
}

#[test]
fn paths_build_typed_values_and_secrets_stay_hidden() {
    let sandbox = Sandbox::with_stack(&[PROJECT]);
    sandbox
        .ok("config set-all --path --plaintext db.port=5432 --plaintext db.zip=007 --plaintext lab:on=true");
    sandbox.finish(&mut sandbox.command("config set --path --secret db.keys[0]"), "hush-key\n").success();
    assert_snapshot!(sandbox.ok("config"), @r#"
    KEY     VALUE
    lab:on  true
    db      {"keys":["[secret]"],"port":5432,"zip":"007"}
    "#);
    let listed = json!({"lab:on": {"value": "true", "secret": false}, "web:db": {"secret": true}});
    assert_eq!(sandbox.json("config --json"), listed);
    assert_eq!(sandbox.ok("config get --path db.keys[0]"), "hush-key\n");
    assert!(!sandbox.stores("hush-key"));
}

#[test]
fn plain_settings_need_no_passphrase_and_a_wrong_one_changes_nothing() {
    let mut sandbox = Sandbox::with_stack(&[PROJECT]);
    sandbox.ok("config set --secret token hush");
    sandbox.set("PULUMI_CONFIG_PASSPHRASE", "wrong");
    sandbox.ok("config set size -3");
    assert_eq!(sandbox.ok("config get size"), "-3\n");
    let before = sandbox.read("Pulumi.dev.yaml");
    assert!(
        sandbox.run("config set-all --plaintext a=1 --secret b=2").stderr.contains("incorrect passphrase")
    );
    assert_eq!(sandbox.read("Pulumi.dev.yaml"), before);
}

#[test]
fn what_looks_like_a_secret_is_not_stored_by_accident() {
    let sandbox = Sandbox::with_stack(&[PROJECT]);
    assert_snapshot!(sandbox.run("config set apiToken x7Kq9ZpL2mVb8RtY4w"), @r"
    exit 1
    [stderr]
    error: the value of `web:apiToken` looks like a secret
    hint: pass `--secret` to encrypt it, or `--plaintext` to store it as it is
    ");
    sandbox.ok("config set secretName production-database-password");
}

#[test]
fn a_copy_is_encrypted_with_the_other_stacks_key() {
    let sandbox = Sandbox::with_stack(&[PROJECT]);
    sandbox.ok("config set --secret token hush-copy");
    sandbox.ok("stack init prod --copy-config-from dev");
    std::fs::remove_file(sandbox.path("Pulumi.dev.yaml")).unwrap();
    assert_eq!(sandbox.ok("config get token"), "hush-copy\n");
    assert!(!sandbox.stores("hush-copy"));
}

#[test]
fn a_broken_file_is_shown_and_left_alone() {
    let sandbox = Sandbox::with_stack(&[PROJECT]);
    let file = "config:\n  web:a: 1\n  web:a: 2\n";
    sandbox.write(&[("Pulumi.dev.yaml", file)]);
    assert_snapshot!(sandbox.run("config set b 1"), @r"
    exit 1
    [stderr]
    error: the key `web:a` appears twice
     --> Pulumi.dev.yaml:3:3
      |
    3 |   web:a: 2
      |   ^^^^^^
    ");
    assert_eq!(sandbox.read("Pulumi.dev.yaml"), file);
}

#[test]
fn pulumi_and_plumb_read_each_others_settings() {
    let Some(pulumi) = plumb_testkit::require("pulumi") else { return };
    let sandbox = Sandbox::with_stack(&[PROJECT]);
    let pulumi = |line: &str| sandbox.finish(sandbox.program(&pulumi).args(line.split(' ')), "").success();
    sandbox.ok("config set-all --path --secret a.b=hush --plaintext a.c[0]=no --plaintext d=1e3 --plaintext 'e=é: #'");
    pulumi("config set --path --secret a.f 12");
    let theirs: serde_json::Value = serde_json::from_str(&pulumi("config --json --show-secrets")).unwrap();
    assert_eq!(sandbox.json("config --json --show-secrets"), theirs);
}
