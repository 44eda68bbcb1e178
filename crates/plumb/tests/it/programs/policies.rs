use super::*;

const PYTHON_PACK: &str = r#"
from pulumi_policy import *

def small(args, report):
    if args.props.get("size", 0) > args.get_config()["most"]:
        report("it is too large")

def labelled(args):
    if args.resource_type == "kit:index:Part":
        return {**args.props, "value": "labelled"}

def few(args, report):
    report(f"the stack has {sum(one.resource_type == 'kit:index:Part' for one in args.resources)} parts")

PolicyPack("house", [
    ResourceValidationPolicy("small", "Small", small, EnforcementLevel.MANDATORY,
                             PolicyConfigSchema({"most": {"type": "number", "default": 5}})),
    ResourceValidationPolicy("labelled", "Labelled", remediate=labelled, enforcement_level=EnforcementLevel.REMEDIATE),
    StackValidationPolicy("few", "Few", few, EnforcementLevel.ADVISORY),
])
"#;

const TYPESCRIPT_PACK: &str = r#"
import { PolicyPack } from "@pulumi/policy";

new PolicyPack("house", { policies: [
    { name: "small", description: "Small", enforcementLevel: "mandatory",
      configSchema: { properties: { most: { type: "number", default: 5 } } },
      validateResource: (args, report) => { if (args.props.size > args.getConfig<{ most: number }>().most) report("it is too large"); } },
    { name: "labelled", description: "Labelled", enforcementLevel: "remediate",
      remediateResource: (args) => args.type === "kit:index:Part" ? { ...args.props, value: "labelled" } : undefined },
    { name: "few", description: "Few", enforcementLevel: "advisory",
      validateStack: (args, report) => report(`the stack has ${args.resources.filter((one) => one.type === "kit:index:Part").length} parts`) },
] });
"#;

const PROGRAM: &str = "pulumi.export('value', Part('a', size=8).value)";

fn enforces_its_policies(sandbox: &Sandbox) {
    fails(sandbox, "up --yes -f --policy-pack pack", &["small", "it is too large"]);
    assert!(names(sandbox).is_empty());
    let up = "up --yes -f --policy-pack pack --policy-pack-config config.json";
    sandbox.write(&[("config.json", r#"{"small": {"most": "ten"}}"#)]);
    fails(sandbox, up, &["the setting `most` is \"ten\""]);
    sandbox.write(&[("config.json", r#"{"small": {"most": 10}}"#)]);
    let said = sandbox.ok(up);
    assert!(said.contains("the stack has 1 parts") && said.contains("house"), "{said}");
    assert_eq!(sandbox.ok("stack output value"), "labelled\n");
}

pub fn write_python_pack(sandbox: &Sandbox, code: &str) -> Option<()> {
    let environment = plumb_testkit::python_environment(&[plumb_testkit::PYTHON_SDK, "pulumi-policy"])?;
    let manifest = format!("runtime: {{name: python, options: {{virtualenv: '{}'}}}}", environment.display());
    sandbox.write(&[("pack/PulumiPolicy.yaml", &manifest), ("pack/__main__.py", code)]);
    Some(())
}

#[test]
fn a_python_pack_stops_corrects_and_advises() {
    let Some(sandbox) = python(PROGRAM) else { return };
    let Some(()) = write_python_pack(&sandbox, PYTHON_PACK) else { return };
    enforces_its_policies(&sandbox);
}

#[test]
fn a_pack_applies_to_yaml() {
    let program = "
name: demo
runtime: yaml
resources:
  a: {type: 'kit:index:Part', properties: {partSize: 8}}
outputs:
  value: ${a.value}
";
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", program)]);
    let Some(()) = install_kit(&sandbox) else { return };
    let Some(()) = write_python_pack(&sandbox, &PYTHON_PACK.replace("size", "partSize")) else { return };
    enforces_its_policies(&sandbox);
}

#[test]
fn a_default_provider_is_judged() {
    let pack = r#"
from pulumi_policy import *

def allowed(args, report):
    if args.resource_type == "pulumi:providers:plumb":
        report("it is not allowed here")

PolicyPack("house", [ResourceValidationPolicy("allowed", "Allowed", allowed, EnforcementLevel.MANDATORY)])
"#;
    let program = "name: demo\nruntime: yaml\nresources:\n  a: {type: 'plumb:RandomSecret'}\n";
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", program)]);
    let Some(()) = write_python_pack(&sandbox, pack) else { return };
    fails(&sandbox, "up --yes --policy-pack pack", &["it is not allowed here"]);
    assert!(names(&sandbox).is_empty());
}

#[test]
fn a_pack_applies_to_hcl_and_a_correction_alters_nothing_else() {
    let pack = r#"
from pulumi_policy import *

def small(args, report):
    if args.name == "terraform_data.large":
        report("it is too large")

def marked(args):
    if args.name == "terraform_data.a":
        return {**args.props, "triggers_replace": {"value": "marked", "type": "string"}}

PolicyPack("house", [
    ResourceValidationPolicy("small", "Small", small, EnforcementLevel.MANDATORY),
    ResourceValidationPolicy("marked", "Marked", remediate=marked, enforcement_level=EnforcementLevel.REMEDIATE),
])
"#;
    let configuration = r#"
        resource "terraform_data" "a" { input = 9007199254740993 }
        output "a" { value = "${terraform_data.a.triggers_replace} ${terraform_data.a.output}" }
    "#;
    let sandbox = Sandbox::with_stack(&[("main.tf", configuration)]);
    let Some(()) = write_python_pack(&sandbox, pack) else { return };
    sandbox.ok("up --yes --policy-pack pack");
    assert_eq!(sandbox.ok("stack output a"), "marked 9007199254740993\n");
    sandbox.write(&[("more.tf", r#"resource "terraform_data" "large" {}"#)]);
    fails(&sandbox, "up --yes -f --policy-pack pack", &["terraform_data.large", "it is too large"]);
    assert!(!sandbox.ok("state ls").contains("large"));
}

#[test]
fn a_typescript_pack_stops_corrects_and_advises() {
    let packages = [plumb_testkit::NODE_SDK, "@pulumi/policy@1.13.0", "typescript@5.9.3", "@types/node@20"];
    let Some(modules) = plumb_testkit::node_modules(&packages) else { return };
    let Some(sandbox) = python(PROGRAM) else { return };
    sandbox.write(&[
        ("pack/PulumiPolicy.yaml", "runtime: nodejs"),
        ("pack/package.json", r#"{"name": "house", "version": "1.0.0"}"#),
        ("pack/index.ts", TYPESCRIPT_PACK),
    ]);
    sandbox.link(&modules, &sandbox.path("pack/node_modules"));
    enforces_its_policies(&sandbox);
}
