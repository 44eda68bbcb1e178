//! Real Terraform providers, added as packages and driven from each language; and the built-in one.

use serde_json::json;

use crate::harness::Sandbox;

const PROVIDERS: [&str; 4] = ["local", "random", "time", "tls"];

const YAML: &str = r#"
name: demo
runtime: yaml
config: {days: {type: integer}, words: {type: integer}}
resources:
  pet: {type: random:Pet, properties: {length: "${words}"}}
  key: {type: tls:PrivateKey, properties: {algorithm: ED25519}}
  later: {type: time:Offset, properties: {offsetDays: "${days}"}}
  epoch: {type: time:Static, properties: {triggers: {}}, options: {import: "2020-02-12T06:36:13Z"}}
  note: {type: local:File, properties: {filename: note.txt, content: "${pet.id}"}, options: {deleteBeforeReplace: true}}
outputs:
  year: ${epoch.year}
  key: ${key.privateKeyPem}
  algorithm:
    fn::invoke: {function: tls:getPublicKey, arguments: {privateKeyPem: "${key.privateKeyPem}"}, return: algorithm}
"#;

const TYPESCRIPT: &str = r#"
import * as pulumi from "@pulumi/pulumi";
import * as local from "./sdks/local";
import * as random from "./sdks/random";
import * as time from "./sdks/time";
import * as tls from "./sdks/tls";

const config = new pulumi.Config();
const pet = new random.Pet("pet", { length: config.requireNumber("words") });
new time.Offset("later", { offsetDays: config.requireNumber("days") });
new local.File("note", { filename: "note.txt", content: pet.id }, { deleteBeforeReplace: true });
export const year = new time.Static("epoch", { triggers: {} }, { import: "2020-02-12T06:36:13Z" }).year;
export const key = new tls.PrivateKey("key", { algorithm: "ED25519" }).privateKeyPem;
export const algorithm = tls.getPublicKeyOutput({ privateKeyPem: key }).algorithm;
"#;

const PYTHON: &str = r#"
import pulumi, pulumi_local, pulumi_random, pulumi_time, pulumi_tls

config = pulumi.Config()
pet = pulumi_random.Pet("pet", length=config.require_int("words"))
pulumi_time.Offset("later", offset_days=config.require_int("days"))
pulumi_local.File("note", pulumi.ResourceOptions(delete_before_replace=True), filename="note.txt", content=pet.id)
epoch = pulumi_time.Static("epoch", pulumi.ResourceOptions(import_="2020-02-12T06:36:13Z"), triggers={})
key = pulumi_tls.PrivateKey("key", algorithm="ED25519").private_key_pem
pulumi.export("year", epoch.year)
pulumi.export("key", key)
pulumi.export("algorithm", pulumi_tls.get_public_key_output(private_key_pem=key).algorithm)
"#;

fn with_providers(files: &[(&str, &str)]) -> Option<Sandbox> {
    let mut sandbox = Sandbox::with_stack(files);
    sandbox.set("TF_CLI_CONFIG_FILE", plumb_testkit::terraform_cli_config()?);
    Some(sandbox)
}

/// Takes a program through creation, import, no change, update, replacement, drift and destruction.
fn live_a_whole_life(sandbox: &Sandbox) {
    for provider in PROVIDERS {
        sandbox.ok(&format!("package add --no-dependencies terraform-provider hashicorp/{provider}"));
    }
    let changes = |command: &str| {
        sandbox.ok(&format!("{command} --yes --skip-preview"));
        let mut counts = sandbox.json("stack history --json")[0]["resourceChanges"].take();
        counts.as_object_mut().unwrap().remove("same");
        counts
    };
    assert_eq!(changes("up -c days=1 -c words=2"), json!({"create": 5, "import": 1}));
    let outputs = sandbox.json("stack output --json --show-secrets");
    assert_eq!((&outputs["year"], &outputs["algorithm"]), (&json!(2020), &json!("ED25519")));
    assert!(!sandbox.stores(outputs["key"].as_str().unwrap().lines().nth(1).unwrap()));
    sandbox.ok("preview --expect-no-changes");

    assert_eq!(changes("up -c days=2"), json!({"update": 1}));
    assert_eq!(changes("up -c words=3"), json!({"replace": 2}));

    std::fs::remove_file(sandbox.path("note.txt")).unwrap();
    assert_eq!(changes("refresh"), json!({"delete": 1}));
    assert_eq!(changes("up"), json!({"create": 1}));
    assert_eq!(sandbox.read("note.txt").split('-').count(), 3);

    assert_eq!(changes("destroy"), json!({"delete": 6}));
    assert!(!sandbox.path("note.txt").exists());
}

#[test]
fn yaml_drives_terraform_providers() {
    let Some(sandbox) = with_providers(&[("Pulumi.yaml", YAML)]) else { return };
    live_a_whole_life(&sandbox);
}

#[test]
fn typescript_drives_terraform_providers() {
    let files = [
        ("Pulumi.yaml", "name: demo\nruntime: nodejs\n"),
        ("package.json", "{}\n"),
        ("index.ts", TYPESCRIPT),
    ];
    let Some(sandbox) = with_providers(&files).filter(|sandbox| sandbox.link_node_modules().is_some()) else {
        return;
    };
    live_a_whole_life(&sandbox);
    assert!(sandbox.read("package.json").contains("file:sdks/tls"));
}

#[test]
fn python_drives_terraform_providers() {
    let project = "name: demo\nruntime: {name: python, options: {virtualenv: .venv}}\n";
    let files = [("Pulumi.yaml", project), ("__main__.py", PYTHON)];
    let Some(mut sandbox) = with_providers(&files).filter(|sandbox| sandbox.link_python().is_some()) else {
        return;
    };
    let folders = PROVIDERS.map(|provider| sandbox.path(&format!("sdks/{provider}")));
    sandbox.set("PYTHONPATH", std::env::join_paths(folders).unwrap());
    live_a_whole_life(&sandbox);
}

#[test]
fn adding_a_package_pins_it_and_keeps_the_projects_comments() {
    let project = "# Mine.\r\nname: demo # too\r\nruntime: yaml\r\n";
    let Some(sandbox) = with_providers(&[("Pulumi.yaml", project)]) else { return };
    sandbox.ok("package add terraform-provider hashicorp/tls ~>4.0");
    let edited = sandbox.read("Pulumi.yaml");
    assert!(edited.starts_with(project) && edited.contains("4.3.0"), "{edited}");

    let declaration = sandbox.read("sdks/tls/tls-4.3.0.yaml");
    std::fs::remove_dir_all(sandbox.path("sdks")).unwrap();
    sandbox.ok("install");
    assert_eq!(sandbox.read("sdks/tls/tls-4.3.0.yaml"), declaration);
}

#[test]
fn the_certificate_example_deploys() {
    let program = include_str!("../../../../examples/yaml-certificate/Pulumi.yaml");
    let Some(sandbox) = with_providers(&[("Pulumi.yaml", program)]) else { return };
    sandbox.ok("install");
    sandbox.ok("up --yes");
    assert!(sandbox.read("out/localhost.crt").starts_with("-----BEGIN CERTIFICATE-----"));
    sandbox.ok("preview --expect-no-changes");
}

#[test]
fn a_schema_file_needs_no_project() {
    let sandbox = Sandbox::new(&[("schema.yaml", "name: shop\nresources:\n  shop:index:Cart: {}\n")]);
    sandbox.ok("package gen-sdk schema.yaml --version 2.0.0");
    assert!(sandbox.read("sdk/nodejs/package.json").contains("2.0.0"));
    assert!(sandbox.path("sdk/python/pulumi_shop/cart.py").exists());
    assert_eq!(sandbox.json("package get-schema plumb")["name"], "plumb");
}

#[test]
fn a_remote_state_is_read_from_its_workspace_in_s3() {
    let Some(server) = plumb_testkit::Server::s3() else { return };
    let state = r#"{"version": 4, "outputs": {"zone": {"value": "north", "type": "string"}}}"#;
    server.request("PUT /state/env:/blue/net.tfstate", &["Content-Type: application/json"], state);
    let configuration = r#"
data "terraform_remote_state" "net" {
  backend   = "s3"
  workspace = "blue"
  config    = { bucket = "state", key = "net.tfstate", use_path_style = true, encrypt = true }
}
output "zone" { value = data.terraform_remote_state.net.outputs.zone }
"#;
    let mut sandbox = Sandbox::with_stack(&[("main.tf", configuration)]);
    server.variables.iter().for_each(|(name, value)| sandbox.set(name, value));
    sandbox.ok("up --yes");
    assert_eq!(sandbox.ok("stack output zone"), "north\n");
}

/// A project with the packages `local` and `random`, and a way to give it resources and run `up`.
fn with_resources() -> Option<(Sandbox, impl Fn(&Sandbox, &str))> {
    let sandbox = with_providers(&[("Pulumi.yaml", "name: demo\nruntime: yaml\n")])?;
    sandbox.ok("package add terraform-provider hashicorp/local");
    sandbox.ok("package add terraform-provider hashicorp/random");
    let declare = |sandbox: &Sandbox, resource: &str| {
        sandbox.write(&[("Main.yaml", &format!("resources:\n  {resource}\n"))]);
    };
    Some((sandbox, declare))
}

#[test]
fn a_file_outlives_its_replacement_and_its_renaming() {
    let Some((sandbox, declare)) = with_resources() else { return };
    let file = |name: &str, path: &str, content: &str, mode: &str| {
        let properties = format!("{{filename: {path}, content: {content}, filePermission: '{mode}'}}");
        declare(&sandbox, &format!("{name}: {{type: local:File, properties: {properties}}}"));
    };
    for (name, path, content, mode, flags) in [
        ("note", "a.txt", "first", "0644", ""),
        ("note", "a.txt", "second", "0644", ""),
        ("note", "a.txt", "second", "0644", "--replace **::note"),
        ("memo", "a.txt", "second", "0644", ""),
        ("memo", "b.txt", "second", "0644", ""),
        ("slip", "b.txt", "third", "0644", ""),
        ("card", "b.txt", "third", "0600", ""),
        ("card", "./b.txt", "fourth", "0600", ""),
    ] {
        file(name, path, content, mode);
        sandbox.ok(&format!("up --yes {flags}"));
        assert_eq!(sandbox.read(path), content);
    }
    assert!(!sandbox.path("a.txt").exists());

    // Nothing tells this from a move to another file.
    file("card", "b.txt", "fourth", "0600");
    let outcome = sandbox.run("up --yes");
    assert!(outcome.code == Some(1) && outcome.to_string().contains("also removed `card`"), "{outcome}");
    sandbox.ok("up --yes");
    assert_eq!(sandbox.read("b.txt"), "fourth");
}

#[test]
fn a_secret_that_a_provider_copies_is_stored_encrypted() {
    let Some((sandbox, declare)) = with_resources() else { return };
    declare(
        &sandbox,
        "deck: {type: random:Shuffle, properties: {inputs: [plain, {fn::secret: open-sesame}]}}",
    );
    sandbox.ok("up --yes");
    sandbox.ok("up --yes --refresh --expect-no-changes");
    std::fs::remove_file(sandbox.path("Main.yaml")).unwrap();
    assert!(!sandbox.stores("open-sesame"));
}

#[test]
fn a_command_that_is_replaced_on_request_is_undone_first() {
    let program = "name: demo\nruntime: yaml\nresources:\n  \
        mark: {type: plumb:Command, properties: {create: echo made > mark, delete: rm mark}}\n";
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", program)]);
    sandbox.ok("up --yes");
    sandbox.ok("up --yes --replace **::mark");
    assert!(sandbox.path("mark").exists());
}

#[test]
fn a_locked_provider_moves_only_with_upgrade() {
    let main = "terraform {\n required_providers {\n random = { version = \">= 3.1\" }\n }\n}\nresource \"random_pet\" \"a\" {}\n";
    let lock = "provider \"registry.opentofu.org/hashicorp/random\" {\n  version = \"3.0.0\"\n}\n";
    let Some(config) = plumb_testkit::terraform_cli_config() else { return };
    let mut sandbox = Sandbox::new(&[("main.tf", main), (".terraform.lock.hcl", lock)]);
    sandbox.set("TF_CLI_CONFIG_FILE", config);
    sandbox.ok("stack init dev");
    assert!(sandbox.run("preview").to_string().contains("plumb preview --upgrade"));
    sandbox.ok("preview --upgrade");
    sandbox.ok("up --yes");
    assert!(!sandbox.read(".terraform.lock.hcl").contains("3.0.0"));
}

#[test]
fn a_credentials_helper_gives_a_mirror_its_token() {
    let mirror = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let host = mirror.server_addr().to_string();
    let tokens = std::thread::spawn(move || {
        let request = mirror.recv().unwrap();
        let token = request.headers().iter().find(|header| header.field.equiv("authorization"));
        let token = token.map(|header| header.value.to_string());
        request.respond(tiny_http::Response::empty(404)).unwrap();
        token
    });
    let config = format!(
        "credentials_helper \"vault\" {{\n args = [\"--open\"]\n}}\n\
         provider_installation {{\n network_mirror {{ url = \"http://{host}\" }}\n}}\n"
    );
    let mut sandbox = Sandbox::new(&[("tofurc", &config)]);
    sandbox.set("TF_CLI_CONFIG_FILE", sandbox.path("tofurc"));
    sandbox.set("XDG_DATA_HOME", sandbox.path("data"));
    let seek = || sandbox.run("package get-schema terraform-provider lab/thing").to_string();
    assert!(seek().contains("there is no program `terraform-credentials-vault`"));

    let helper = "data/opentofu/plugins/terraform-credentials-vault";
    sandbox.write(&[(helper, "#!/bin/sh\necho \"{\\\"token\\\": \\\"$*\\\"}\"\n")]);
    plumb_os::set_mode(&sandbox.path(helper), 0o755).unwrap();
    assert!(seek().contains("there is no provider"));
    assert_eq!(tokens.join().unwrap(), Some(format!("Bearer --open get {host}")));
}
