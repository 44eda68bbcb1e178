use super::*;

const PART: &str = r#"const pulumi = require("@pulumi/pulumi");
const part = (name, inputs, options) => new pulumi.CustomResource("kit:index:Part", name, inputs, options);
"#;

fn node(files: &[(&str, &str)]) -> Option<Sandbox> {
    let sandbox =
        Sandbox::with_stack(&[("Pulumi.yaml", "name: demo\nruntime: nodejs"), ("package.json", "{}")]);
    sandbox.write(files);
    install_kit(&sandbox)?;
    Some(sandbox)
}

#[test]
fn the_typescript_cache_never_hides_a_change() {
    let index =
        "import { size } from './size';\nconst checked: number = size;\nexport const result = checked;\n";
    let Some(sandbox) = node(&[("index.ts", index), ("size/index.ts", "export const size = 1;")]) else {
        return;
    };
    let Some(()) = sandbox.link_node_modules() else { return };
    sandbox.ok("up --yes");
    sandbox.write(&[("size/index.ts", "export const size = 2;")]);
    sandbox.ok("up --yes -f");
    assert_eq!(sandbox.ok("stack output result"), "2\n");
    // No file that was read has changed, but the import now means another.
    sandbox.write(&[("size.ts", "export const size = 'large';")]);
    fails(&sandbox, "preview", &["index.ts(2,7)", "TS2322"]);
}

#[test]
fn declarations_that_were_not_needed_before_still_count() {
    let settings = r#"{"compilerOptions": {"lib": ["es5"], "types": []}}"#;
    let shapes = "export * as round from './round';\nexport * as square from './square';\n";
    let Some(sandbox) = node(&[
        ("tsconfig.json", settings),
        ("lib/node_modules/shapes/index.d.ts", shapes),
        ("lib/node_modules/shapes/round.d.ts", "export type Radius = number;"),
        ("lib/node_modules/shapes/square.d.ts", "export type Side = import('./units').Length;"),
        ("lib/node_modules/shapes/units.d.ts", "import './world';\nexport type Length = number;"),
        ("lib/node_modules/shapes/world.d.ts", "export {};\ndeclare global { type Angle = number; }"),
        ("index.ts", "import './lib/sizes';"),
    ]) else {
        return;
    };
    let Some(()) = sandbox.link_node_modules() else { return };
    let declare = |text: &str| {
        sandbox.write(&[("lib/sizes.ts", &format!("import * as shapes from 'shapes';\n{text}"))]);
    };
    declare("const radius: shapes.round.Radius = 1;");
    sandbox.ok("preview");
    // The global arrives through two files that the checker has no use for.
    declare("const angle: Angle = 90;");
    sandbox.ok("preview");
    declare("const side: shapes.square.Side = 'long';");
    fails(&sandbox, "preview", &["sizes.ts(2,7)", "TS2322"]);
    declare("const angle: Angle = 90;");
    sandbox.write(&[("lib/node_modules/shapes/units.d.ts", "export type Length = number;")]);
    fails(&sandbox, "preview", &["Cannot find name 'Angle'"]);
}

#[test]
fn a_cached_program_keeps_its_line_numbers_and_can_load_new_files() {
    let index = "interface Unused {\n  a: 1;\n}\n\nif (process.env.MORE) require('./more');\nthrow new Error('no luck');\n";
    let Some(mut sandbox) = node(&[("index.ts", index), ("more.ts", "const more: number = 'text';")]) else {
        return;
    };
    let Some(()) = sandbox.link_node_modules() else { return };
    for _ in ["compiled", "cached"] {
        fails(&sandbox, "preview", &["no luck", "index.ts:6:7"]);
    }
    sandbox.set("MORE", "1");
    fails(&sandbox, "preview", &["more.ts(1,7)", "TS2322"]);
}

#[test]
fn a_closure_has_one_text_with_or_without_shortcuts() {
    let index = r#"import * as pulumi from "@pulumi/pulumi";
const enum Size { Large = 3 }
class Box extends pulumi.dynamic.Resource {}
export const id = new Box({ create: async () => ({ id: `size ${Size.Large}` }) }, "box", {}).id;
export const inherited = require("child_process").execSync("echo $NODE_OPTIONS$PLUMB_LAUNCH").toString().trim();
"#;
    let Some(mut sandbox) = node(&[("index.ts", index)]) else { return };
    let Some(()) = sandbox.link_node_modules() else { return };
    sandbox.set("NODE_OPTIONS", "--no-warnings");
    sandbox.ok("up --yes");
    assert_eq!(
        sandbox.json("stack output --json"),
        serde_json::json!({"id": "size 3", "inherited": "--no-warnings"})
    );
    sandbox.set("PLUMB_NO_SDK_SHORTCUTS", "1");
    sandbox.ok("preview --expect-no-changes");
}

#[test]
fn a_stalled_program_deletes_nothing_even_for_its_hooks() {
    let hook = "const hooks = { afterDelete: [new pulumi.ResourceHook('gone', (event) => require('fs').writeFileSync('notes.txt', event.name))] };";
    let Some(sandbox) = node(&[("index.js", &format!("{PART}{hook} part('a', {{}}, {{ hooks }});"))]) else {
        return;
    };
    let Some(()) = sandbox.link_node_modules() else { return };
    sandbox.ok("up --yes -f");
    sandbox.write(&[("index.js", &format!("{PART}{hook} module.exports = () => new Promise(() => {{}});"))]);
    fails(&sandbox, "up --yes -f", &["exited before it reached its end"]);
    assert_eq!(names(&sandbox), ["a"]);
    sandbox.write(&[("index.js", &format!("{PART}{hook}"))]);
    sandbox.ok("up --yes -f");
    assert_eq!((names(&sandbox).len(), &*sandbox.read("notes.txt")), (0, "a"));
}

#[test]
fn a_failed_step_is_told_once() {
    let Some(sandbox) =
        node(&[("index.js", &format!("{PART}part('b', {{ value: part('a', {{ fault: 'once' }}).id }});"))])
    else {
        return;
    };
    let Some(()) = sandbox.link_node_modules() else { return };
    let said = fails(&sandbox, "up --yes -f", &["try again"]);
    assert!(!said.contains("monitor") && !said.contains("node_modules"), "{said}");
}

#[test]
fn a_typescript_module_runs_with_the_projects_ts_node() {
    let packages = [plumb_testkit::NODE_SDK, "typescript@5.9.3", "ts-node@10.9.2", "@types/node@20"];
    let Some(modules) = plumb_testkit::node_modules(&packages) else { return };
    let index =
        "import * as pulumi from '@pulumi/pulumi';\nexport const stack: string = pulumi.getStack();\n";
    let Some(sandbox) = node(&[("index.ts", index)]) else { return };
    sandbox.link(&modules, &sandbox.path("node_modules"));
    sandbox.ok("up --yes");
    assert_eq!(sandbox.ok("stack output stack"), "dev\n");
    let awaits = index.replace("pulumi.getStack()", "await Promise.resolve('module')");
    sandbox.write(&[("package.json", r#"{"type": "module"}"#), ("index.ts", &awaits)]);
    sandbox.ok("up --yes -f");
    assert_eq!(sandbox.ok("stack output stack"), "module\n");
}

#[test]
fn the_first_sdk_of_version_3_still_deploys() {
    let Some(modules) = plumb_testkit::node_modules(&["@pulumi/pulumi@3.0.0"]) else { return };
    let program = format!(
        "{PART}exports.b = part('b', {{ value: part('a', {{ value: pulumi.secret('hush') }}).value }}).value;"
    );
    let Some(sandbox) = node(&[("index.js", &program)]) else { return };
    sandbox.link(&modules, &sandbox.path("node_modules"));
    sandbox.ok("up --yes");
    assert_eq!(sandbox.ok("stack output b --show-secrets"), "hush\n");
    sandbox.ok("preview --expect-no-changes");
}

#[test]
fn a_missing_sdk_says_how_to_install_it() {
    let Some(_) = plumb_testkit::require("node") else { return };
    node(&[("index.js", "")]).inspect(|sandbox| {
        drop(fails(sandbox, "preview", &["`@pulumi/pulumi` is not installed", "plumb install"]))
    });
}
