use serde_json::json;

use super::*;

const DYNAMIC: &str = r#"
from pulumi import dynamic

class Greeter(dynamic.ResourceProvider):
    def configure(self, request):
        self.word = request.config.require("word")
    def create(self, inputs):
        return dynamic.CreateResult("id", {"text": f"{self.word}, {inputs['name']}"})
    def delete(self, id, outputs):
        note(f"deleted with {self.word}")

class Greeting(dynamic.Resource):
    pass

pulumi.export("text", Greeting(Greeter(), "greeting", {"name": "you", "text": None}).text)
"#;

#[test]
fn a_dynamic_provider_reads_config_and_outlives_its_source() {
    let Some(mut sandbox) = python(DYNAMIC) else { return };
    sandbox.ok("up --yes --config word=hello");
    assert_eq!(sandbox.ok("stack output text --show-secrets"), "hello, you\n");
    sandbox.set("PLUMB_NO_SDK_SHORTCUTS", "1");
    sandbox.ok("preview --expect-no-changes");
    rewrite(&sandbox, "not Python at all");
    sandbox.ok("destroy --yes");
    assert_eq!(sandbox.read("notes.txt"), "deleted with hello\n");
}

#[test]
fn a_program_that_does_not_reach_its_end_deletes_nothing() {
    let Some(sandbox) = python("Part('a'); Part('b')") else { return };
    sandbox.ok("up --yes -f");
    rewrite(&sandbox, "Part('a')\nraise ValueError('no luck')");
    let said = fails(&sandbox, "up --yes -f", &["__main__.py\", line 3", "ValueError: no luck"]);
    assert!(!said.contains("runpy"), "{said}");
    rewrite(&sandbox, "import os\nos._exit(0)");
    fails(&sandbox, "up --yes -f", &["exited before it reached its end"]);
    rewrite(&sandbox, "Part('a', value=pulumi.FileAsset('gone.txt'))");
    let said = fails(&sandbox, "up --yes -f", &["gone.txt"]);
    assert!(!said.contains("monitor"), "{said}");
    assert_eq!(names(&sandbox), ["a", "b"]);
}

#[test]
fn an_interpreter_that_starts_early_runs_nothing_before_the_run() {
    let program = "import os\nassert os.path.samestat(os.fstat(0), os.stat(os.devnull))\nnote('ran')";
    let Some(mut sandbox) = python(program) else { return };
    sandbox.ok("up --yes -f");
    sandbox.set("PULUMI_CONFIG_PASSPHRASE", "another");
    fails(&sandbox, "up --yes -f", &["incorrect passphrase"]);
    assert_eq!(sandbox.read("notes.txt"), "ran\n");
}

#[test]
fn deferred_parts_of_the_sdk_load_by_every_form_of_import() {
    let program = "from pulumi.automation._stack import Stack\nfrom pulumi.dynamic import *\n\
                   assert pulumi.automation.Stack is Stack and Resource is pulumi.dynamic.Resource\n\
                   import os; assert 'PLUMB_LAUNCH' not in os.environ";
    python(program).inspect(|sandbox| drop(sandbox.ok("preview")));
}

#[test]
fn hooks_run_around_operations_and_can_retry_them() {
    let hooks = r#"
def hook(name):
    return [pulumi.ResourceHook(name, lambda event: note(f"{name} {event.name} {event.id or '-'}"))]
def retry(event):
    note(f"{event.failed_operation} failed: {event.errors[0]}")
    return True
hooks = pulumi.ResourceHookBinding(
    before_create=hook("creating"), after_create=hook("created"), after_delete=hook("deleted"),
    on_error=[pulumi.ErrorHook("retry", retry)])
"#;
    let Some(sandbox) = python(&format!("{hooks}Part('a', Options(hooks=hooks), fault='once')")) else {
        return;
    };
    sandbox.ok("up --yes");
    rewrite(&sandbox, &format!("{hooks}raise ValueError()"));
    fails(&sandbox, "up --yes -f", &["ValueError"]);
    assert_eq!(names(&sandbox), ["a"]);
    fails(&sandbox, "destroy --yes -f", &["`a` has delete hooks", "--run-program"]);
    rewrite(&sandbox, hooks);
    sandbox.ok("up --yes");
    assert_eq!(
        sandbox.read("notes.txt"),
        "creating a -\ncreate failed: try again\ncreated a a\ndeleted a a\n"
    );
}

#[test]
fn transforms_rewrite_resources_and_invokes_and_keep_dependencies() {
    let program = r#"
def shout(seen):
    return pulumi.ResourceTransformResult({"value": seen.props["value"].apply(str.upper)}, seen.opts)
pulumi.runtime.register_invoke_transform(lambda seen: pulumi.InvokeTransformResult({"said": "changed"}, seen.opts))
a = Part("a", value=pulumi.runtime.invoke("kit:index:echo", {"said": "original"}).value["said"])
pulumi.export("b", Part("b", Options(transforms=[shout]), value=a.value).value)
"#;
    let Some(sandbox) = python(program) else { return };
    sandbox.ok("up --yes");
    assert_eq!(sandbox.ok("stack output b"), "CHANGED\n");
    let state = sandbox.json("stack export");
    let b = state["deployment"]["resources"].as_array().unwrap().last().unwrap();
    assert_eq!(b["dependencies"], json!(["urn:pulumi:dev::demo::kit:index:Part::a"]));
}

/// The gRPC that it pins has no build for a current Python.
const OLDEST_SDK: [&str; 9] = [
    "--no-deps",
    "pulumi==3.0.0",
    "protobuf==4.21.12",
    "grpcio",
    "typing_extensions",
    "dill",
    "six",
    "semver==2.13.0",
    "pyyaml",
];

#[test]
fn the_first_sdk_of_version_3_still_deploys() {
    let Some(old) = plumb_testkit::python_environment(&OLDEST_SDK) else { return };
    let Some(sandbox) = python(
        "pulumi.export('b', Part('b', value=Part('a', value=pulumi.Output.secret('hush')).value).value)",
    ) else {
        return;
    };
    sandbox.write(&[("Pulumi.yaml", &PYTHON_PROJECT.replace(".venv", &old.display().to_string()))]);
    sandbox.ok("up --yes");
    assert_eq!(sandbox.json("stack output --json"), json!({"b": "[secret]"}));
    sandbox.ok("preview --expect-no-changes");
}

#[test]
fn uv_and_poetry_projects_run_in_their_own_environments() {
    let Some(tools) = plumb_testkit::python_environment(&["uv", "poetry"]) else { return };
    let Some(mut sandbox) = python("import sys\nnote(sys.prefix)") else { return };
    sandbox.prepend_path(tools.join("bin"));
    sandbox.unset("VIRTUAL_ENV");
    let project = "[project]\nname = 'demo'\nversion = '1'\nrequires-python = '>=3.9'\n";
    sandbox.write(&[("pyproject.toml", project)]);
    for toolchain in ["poetry", "uv"] {
        sandbox.write(&[(
            "Pulumi.yaml",
            &format!("name: demo\nruntime: {{name: python, options: {{toolchain: {toolchain}}}}}"),
        )]);
        sandbox.ok("preview");
    }
    let environment = sandbox.path(".venv").canonicalize().unwrap();
    let prefixes: Vec<_> =
        sandbox.read("notes.txt").lines().map(|line| std::fs::canonicalize(line).unwrap()).collect();
    assert_eq!(prefixes, [environment.clone(), environment]);
}

#[test]
fn a_missing_environment_says_how_to_make_it() {
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", PYTHON_PROJECT)]);
    fails(&sandbox, "preview", &["`[ROOT]/project/.venv` is not a virtual environment", "plumb install"]);
}

#[test]
fn any_other_runtime_goes_through_its_language_host() {
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", "name: demo\nruntime: cobol")]);
    fails(&sandbox, "preview", &["needs `pulumi-language-cobol`"]);

    let Some(peer) = plumb_testkit::find("pulumi-language-python").or_else(|| {
        Some(plumb_testkit::conda(&["pulumi-sdk-python=3.125.0"])?.join("bin/pulumi-language-python"))
    }) else {
        return;
    };
    let Some(mut sandbox) =
        python("import os\nPart('a'); pulumi.export('by', pulumi.Config().require('by'))")
    else {
        return;
    };
    sandbox.prepend_path(peer.parent().unwrap());
    sandbox.set("PLUMB_USE_LANGUAGE_HOST", "1");
    sandbox.ok("up --yes --config by=host");
    assert_eq!(sandbox.ok("stack output by"), "host\n");
    rewrite(&sandbox, "raise ValueError('no luck')");
    fails(&sandbox, "up --yes -f", &["no luck"]);
    assert_eq!(names(&sandbox), ["a"]);
}

#[test]
fn a_program_can_run_without_a_setting_that_its_project_declares() {
    let Some(sandbox) = python("") else { return };
    sandbox.write(&[("Pulumi.yaml", &format!("{PYTHON_PROJECT}config: {{size: {{type: integer}}}}\n"))]);
    fails(&sandbox, "preview", &["size"]);
    sandbox.ok("preview --skip-config-validation");
}

#[test]
fn a_dynamic_provider_finds_its_packages_settings_in_its_environment() {
    let program = DYNAMIC.replace("{self.word}", "{json.loads(os.environ['PULUMI_CONFIG'])['own']}");
    let Some(sandbox) = python(&format!("import json, os\n{program}")) else { return };
    sandbox.ok("up --yes -f -c word=unused -c pulumi-python:own=Howdy");
    assert_eq!(sandbox.ok("stack output text --show-secrets"), "Howdy, you\n");
}
