use std::{process::Stdio, time::Duration};

use serde_json::json;

use super::*;

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let met = (0..3000).any(|_| condition() || (std::thread::sleep(Duration::from_millis(20)), false).1);
    assert!(met, "waited for a minute");
}

#[test]
fn a_crash_names_the_provider_and_leaves_the_call_on_record() {
    let Some(sandbox) = python("Part('a', fault='crash')") else { return };
    fails(
        &sandbox,
        "up --yes -f",
        &["the provider `kit` ended unexpectedly (exit status: 7)", "out of cheese"],
    );
    assert_eq!(sandbox.json("stack export")["deployment"]["pending_operations"][0]["type"], "creating");
}

#[test]
fn a_provider_that_cannot_start_is_explained() {
    let Some(sandbox) = python("Part('a')") else { return };
    install_script(&sandbox, "echo Welcome; sleep 60");
    fails(&sandbox, "preview", &["the provider `kit` printed `Welcome` in place of its port"]);
    rewrite(&sandbox, "Part('a', Options(version='2.0.0'))");
    fails(&sandbox, "preview", &["`kit 2.0.0` is not installed", "plumb plugin install resource kit 2.0.0"]);
}

#[test]
fn no_provider_outlives_a_killed_plumb() {
    let Some(sandbox) = python("Part('a', fault='hang')") else { return };
    let mut plumb = sandbox.command("up --yes -f").stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| sandbox.path("pid").exists());
    plumb.kill().unwrap();
    plumb.wait().unwrap();
    let state =
        || sandbox.program("ps").args(["-o", "stat=", "-p", &sandbox.read("pid")]).output().unwrap().stdout;
    wait_until(|| matches!(state().trim_ascii().first(), None | Some(b'Z')));
}

#[test]
fn a_bad_configuration_fails_only_what_uses_it() {
    let provider = "bad = pulumi.ProviderResource('kit', 'bad', {'broken': True})\n";
    let Some(sandbox) = python(provider) else { return };
    sandbox.ok("up --yes -f");
    rewrite(&sandbox, &format!("{provider}Part('a', Options(provider=bad))"));
    fails(&sandbox, "up --yes -f", &["could not configure the provider `kit`: no credentials"]);
}

#[test]
fn a_provider_gets_its_parameters_and_its_mapped_variables() {
    let program = r#"
import asyncio
reference = asyncio.ensure_future(pulumi.runtime.settings.register_package("kit", "1.0.0", "", "gear", "2.0.0", "ZWFnZXI="))
gear = pulumi.CustomResource("gear:index:Gear", "gear", {"mood": None}, package_ref=reference)
mapped = pulumi.ProviderResource("kit", "mapped", {}, Options(env_var_mappings={"MY_MOOD": "KIT_MOOD"}))
pulumi.export("moods", [gear.mood, Part("a", Options(provider=mapped)).mood, Part("b").mood])
"#;
    let Some(mut sandbox) = python(program) else { return };
    sandbox.set("MY_MOOD", "merry");
    sandbox.ok("up --yes");
    assert_eq!(sandbox.json("stack output --json")["moods"], json!(["eager", "merry", "calm"]));
    sandbox.ok("destroy --yes");
}

const USES_COMPONENT: &str = r#"
pair = pulumi.ComponentResource("parts:index:Pair", "pair", {"text": pulumi.Output.secret("hush"), "echo": None}, remote=True)
pulumi.export("echo", pair.echo)
"#;

fn builds_a_component(sandbox: &Sandbox) {
    let project = format!("{PYTHON_PROJECT}plugins: {{providers: [{{name: parts, path: parts}}]}}\n");
    sandbox.write(&[("Pulumi.yaml", &project)]);
    sandbox.ok("up --yes");
    assert_eq!(names(sandbox), ["pair", "pair-child"]);
    assert_eq!(sandbox.ok("stack output echo"), "[secret]\n");
    assert_eq!(sandbox.ok("stack output echo --show-secrets"), "hush\n");
}

#[test]
fn a_python_folder_serves_components() {
    let source = r#"
from typing import Optional, TypedDict
import pulumi
from pulumi.provider.experimental import component_provider_host

class PairArgs(TypedDict):
    text: pulumi.Input[str]

class Pair(pulumi.ComponentResource):
    echo: pulumi.Output[str]
    def __init__(self, name: str, args: PairArgs, opts: Optional[pulumi.ResourceOptions] = None):
        super().__init__("parts:index:Pair", name, {}, opts)
        child = pulumi.CustomResource("kit:index:Part", f"{name}-child", {"value": args["text"]}, pulumi.ResourceOptions(parent=self))
        self.echo = child.value

component_provider_host([Pair], "parts")
"#;
    let Some(sandbox) = python(USES_COMPONENT) else { return };
    let manifest = "runtime: {name: python, options: {virtualenv: ../.venv}}";
    sandbox.write(&[("parts/PulumiPlugin.yaml", manifest), ("parts/__main__.py", source)]);
    builds_a_component(&sandbox);
}

#[test]
fn a_typescript_folder_serves_components() {
    let source = r#"
import * as pulumi from "@pulumi/pulumi";
class Part extends pulumi.CustomResource { declare value: pulumi.Output<string>; }
export interface PairArgs { text: pulumi.Input<string>; }
export class Pair extends pulumi.ComponentResource {
    public readonly echo: pulumi.Output<string>;
    constructor(name: string, args: PairArgs, opts?: pulumi.ComponentResourceOptions) {
        super("parts:index:Pair", name, {}, opts);
        this.echo = new Part("kit:index:Part", `${name}-child`, { value: args.text }, { parent: this }).value;
    }
}
"#;
    let Some(sandbox) = python(USES_COMPONENT) else { return };
    let Some(()) = sandbox.link_node_modules() else { return };
    sandbox.write(&[
        ("parts/PulumiPlugin.yaml", "runtime: nodejs"),
        ("parts/package.json", r#"{"name": "@acme/parts", "version": "1.0.0"}"#),
        ("parts/index.ts", source),
    ]);
    builds_a_component(&sandbox);
}

#[test]
fn a_go_provider_creates_updates_refreshes_imports_and_destroys() {
    let Some(go) = plumb_testkit::require("go") else { return };
    let program = "pulumi.CustomResource('files:index:File', 'a', {'path': 'a.txt', 'content': pulumi.Config().require('text')})";
    let Some(sandbox) = python(program) else { return };
    sandbox.write(&[
        ("Pulumi.yaml", &format!("{PYTHON_PROJECT}plugins: {{providers: [{{name: files, path: files}}]}}\n")),
        ("files/PulumiPlugin.yaml", "runtime: go"),
        ("files/go.mod", include_str!("../../../../../examples/go/go.mod")),
        ("files/main.go", include_str!("files_provider.go")),
        ("b.txt", "found"),
    ]);
    plumb_testkit::run(sandbox.program(go).args(["mod", "tidy"]).current_dir(sandbox.path("files"))).unwrap();
    sandbox.ok("up --yes --config text=one");
    sandbox.ok("up --yes -f --config text=two");
    assert_eq!(sandbox.read("a.txt"), "two");
    sandbox.write(&[("a.txt", "drifted")]);
    sandbox.ok("refresh --yes -f");
    assert!(sandbox.ok("stack export").contains("drifted"));
    sandbox.ok("import files:index:File b b.txt --yes --protect=false");
    assert!(sandbox.ok("stack export").contains("found"));
    sandbox.ok("destroy --yes -f");
    assert!(!sandbox.path("a.txt").exists() && !sandbox.path("b.txt").exists());
}

#[test]
fn a_plugins_schema_becomes_an_sdk_that_drives_it() {
    let Some(mut sandbox) = python("") else { return };
    sandbox.ok("package add --no-dependencies kit@1.0.0");
    sandbox.set("PYTHONPATH", sandbox.path("sdks/kit"));
    let program = "import pulumi, pulumi_kit\npart = pulumi_kit.Part('a', part_size=3)\n\
        pulumi.export('seen', [part.part_size, part.mood])\n";
    sandbox.write(&[("__main__.py", program)]);
    sandbox.ok("up --yes -f");
    assert_eq!(sandbox.json("stack output --json")["seen"], json!([3, "calm"]));
}
