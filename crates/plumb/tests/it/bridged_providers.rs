//! Pulumi programs on real Terraform providers, through generated SDKs.

use serde_json::{Value, json};

use crate::harness::Sandbox;

const TYPESCRIPT: &str = r#"
import * as pulumi from "@pulumi/pulumi";
import * as local from "@pulumi/local";
import * as random from "@pulumi/random";
import * as time from "@pulumi/time";
import * as tls from "@pulumi/tls";

const config = new pulumi.Config();
const pet = new random.Pet("pet", { keepers: { edition: config.get("edition") ?? "1" } });
const key = new tls.PrivateKey("key", { algorithm: "ED25519" });
const request = new tls.CertRequest("request", { privateKeyPem: key.privateKeyPem, subjects: [{ commonName: "a" }] });
const due = new time.Offset("due", { baseRfc3339: "2020-01-01T00:00:00Z", offsetDays: config.getNumber("days") ?? 1 });
new local.File("note", { filename: "note.txt", content: pet.id }, { deleteBeforeReplace: true });
const settings = new tls.Provider("proxied", { proxies: [{ fromEnv: false }] }).terraformConfig();

export const name = pet.id;
export const day = due.day;
export const privateKey = key.privateKeyPem;
export const algorithm = tls.getPublicKeyOutput({ privateKeyPem: request.privateKeyPem }).algorithm;
export const proxy = pulumi.output(settings).apply(all => JSON.stringify(all));
export const roll = config.getBoolean("adopt")
    ? new random.Integer("roll", { min: 1, max: 1000000 }, { import: "5,1,1000000" }).result
    : undefined;
"#;

const PYTHON: &str = r#"
import json

import pulumi
import pulumi_local as local
import pulumi_random as random
import pulumi_time as time
import pulumi_tls as tls

config = pulumi.Config()
pet = random.Pet("pet", keepers={"edition": config.get("edition") or "1"})
key = tls.PrivateKey("key", algorithm="ED25519")
request = tls.CertRequest("request", private_key_pem=key.private_key_pem, subjects=[{"common_name": "a"}])
due = time.Offset("due", base_rfc3339="2020-01-01T00:00:00Z", offset_days=config.get_int("days") or 1)
local.File("note", filename="note.txt", content=pet.id, opts=pulumi.ResourceOptions(delete_before_replace=True))
settings = tls.Provider("proxied", proxies=[{"from_env": False}]).terraform_config()

pulumi.export("name", pet.id)
pulumi.export("day", due.day)
pulumi.export("privateKey", key.private_key_pem)
pulumi.export("algorithm", tls.get_public_key_output(private_key_pem=request.private_key_pem).algorithm)
pulumi.export("proxy", settings.apply(lambda config: json.dumps(config.result)))
if config.get_bool("adopt"):
    roll = random.Integer("roll", min=1, max=1000000, opts=pulumi.ResourceOptions(import_="5,1,1000000"))
    pulumi.export("roll", roll.result)
"#;

fn project(runtime: &str, files: &[(&str, &str)]) -> Option<Sandbox> {
    let mut sandbox = Sandbox::new(files);
    sandbox.write(&[("Pulumi.yaml", &format!("name: demo\nruntime: {runtime}\n"))]);
    sandbox.set("TF_CLI_CONFIG_FILE", plumb_testkit::terraform_cli_config()?);
    sandbox.ok("stack init dev");
    Some(sandbox)
}

fn generate_sdks(sandbox: &Sandbox, language: &str, place: impl Fn(&str, &std::path::Path)) {
    for name in ["local", "random", "time", "tls"] {
        sandbox.ok(&format!(
            "package gen-sdk terraform-provider hashicorp/{name} --language {language} --out sdks/{name}"
        ));
        place(name, &sandbox.path(&format!("sdks/{name}/{language}")));
    }
}

/// Runs `up`, and gives each step that changed something as `op name`, in order of name.
fn up(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    sandbox.ok(&format!("up --yes --skip-preview --event-log events.jsonl {flags}"));
    let describe = |line: &str| {
        let event: Value = serde_json::from_str(line).unwrap();
        let step = &event["resOutputsEvent"]["metadata"];
        let op = step["op"]
            .as_str()
            .filter(|op| ["create", "update", "replace", "import", "delete"].contains(op))?;
        Some(format!("{op} {}", step["urn"].as_str()?.rsplit("::").next()?))
    };
    let mut steps: Vec<_> = sandbox.read("events.jsonl").lines().filter_map(describe).collect();
    steps.sort();
    steps
}

fn live_a_whole_life(sandbox: &Sandbox) {
    let outputs = || sandbox.json("stack output --json --show-secrets");
    sandbox.ok("up --yes");
    let first = outputs();
    assert_eq!(json!(sandbox.read("note.txt")), first["name"]);
    assert_eq!((&first["day"], &first["algorithm"]), (&json!(2), &json!("ED25519")));
    assert!(first["proxy"].as_str().unwrap().contains("from_env"), "{first}");
    assert!(!sandbox.stores(first["privateKey"].as_str().unwrap().lines().nth(1).unwrap()));
    sandbox.ok("preview --expect-no-changes");

    let steps = up(sandbox, "-c days=5 -c edition=2 -c adopt=true");
    assert_eq!(steps, ["import roll", "replace note", "replace pet", "update due"]);
    let second = outputs();
    assert_eq!((&second["day"], &second["roll"]), (&json!(6), &json!(5)));

    std::fs::remove_file(sandbox.path("note.txt")).unwrap();
    assert_eq!(up(sandbox, "--refresh").last().unwrap().rsplit(' ').next(), Some("note"));
    assert_eq!(json!(sandbox.read("note.txt")), second["name"]);

    sandbox.ok("destroy --yes");
    assert!(!sandbox.path("note.txt").exists());
}

#[test]
fn a_typescript_program_lives_a_whole_life_on_stock_providers() {
    let files = [("app/index.ts", TYPESCRIPT), ("package.json", r#"{"main": "app/index.ts"}"#)];
    let Some(sandbox) = project("nodejs", &files) else { return };
    let Some(()) = sandbox.link_node_modules() else { return };
    std::fs::create_dir_all(sandbox.path("app/node_modules/@pulumi")).unwrap();
    generate_sdks(&sandbox, "nodejs", |name, sdk| {
        sandbox.link(sdk, &sandbox.path(&format!("app/node_modules/@pulumi/{name}")))
    });
    live_a_whole_life(&sandbox);
}

#[test]
fn a_python_program_lives_a_whole_life_on_stock_providers() {
    let runtime = "{name: python, options: {virtualenv: .venv}}";
    let Some(sandbox) = project(runtime, &[("__main__.py", PYTHON)]) else { return };
    let Some(_) = sandbox.link_python() else { return };
    generate_sdks(&sandbox, "python", |name, sdk| {
        sandbox.link(&sdk.join(format!("pulumi_{name}")), &sandbox.path(&format!("pulumi_{name}")));
    });
    live_a_whole_life(&sandbox);
}

#[test]
fn a_long_integer_survives_a_trip_through_pulumi() {
    const LONG: &str = "9007199254740993";
    let Some(pulumi) = plumb_testkit::require("pulumi") else { return };
    let Some(sandbox) = project("yaml", &[]) else { return };
    sandbox.write(&[(
        "Pulumi.yaml",
        &format!(
            "name: demo\nruntime: yaml\n\
             packages:\n  random: {{source: terraform-provider, parameters: [hashicorp/random]}}\n\
             resources:\n  long: {{type: random:Integer, properties: {{min: {LONG}, max: {LONG}}}}}\n\
             \x20 password: {{type: random:Password, properties: {{length: 12}}}}\n"
        ),
    )]);
    sandbox.ok("install");
    sandbox.ok("up --yes");

    for arguments in [["stack", "export"], ["stack", "import"]] {
        let mut command = sandbox.program(&pulumi);
        sandbox
            .finish(command.args(arguments).args(["--stack", "dev", "--file", "state.json"]), "")
            .success();
    }
    sandbox.ok("preview --refresh --expect-no-changes");
    sandbox.ok("up --yes");
    let shown = sandbox.ok("state show urn:pulumi:dev::demo::random:index/integer:Integer::long");
    assert!(shown.lines().any(|line| line.contains("result") && line.contains(LONG)), "{shown}");
}

#[test]
fn a_published_bridged_sdk_finds_its_provider_with_no_bridge() {
    let runtime = "{name: python, options: {virtualenv: .venv}}";
    let program = "import pulumi_authentik\n\npulumi_authentik.Group('admins')\n";
    let Some(sandbox) = project(runtime, &[("__main__.py", program)]) else { return };
    let requirements = [plumb_testkit::PYTHON_SDK, "pulumi-authentik==2025.8.1"];
    let Some(environment) = plumb_testkit::python_environment(&requirements) else { return };
    sandbox.link(&environment, &sandbox.path(".venv"));

    // The mirror does not have this provider, so the refusal shows what was sought.
    let transcript = sandbox.run("preview").to_string();
    assert!(transcript.contains("`registry.opentofu.org/goauthentik/authentik` 2025.8.1"), "{transcript}");
}
