//! Releases made by editing a small package, and what is said of them.

mod fuzz;
mod overlooked;
mod own_sdks;

use std::{io::Write, sync::Arc};

use plumb_core::{Map, Resource, Snapshot};
use plumb_release::{Class, Comparison, Registry, Release, Spec, Verdict, View, compare, render};

type Package<'a> = &'a [(&'a str, &'a str)];

const NODE: Package = &[
    ("package.json", r#"{"name": "@demo/queue", "version": "2.0.0", "dependencies": {"ms": "^2.0.0"}}"#),
    ("index.d.ts", "export * from \"./queue\";\nexport * from \"./helper\";\n"),
    (
        "queue.d.ts",
        r#"import * as pulumi from "@pulumi/pulumi";
export declare class Queue extends pulumi.CustomResource {
    readonly key: pulumi.Output<string>;
    constructor(name: string, args?: QueueArgs, opts?: pulumi.CustomResourceOptions);
}
export interface QueueArgs {
    /** Seconds. */
    delay?: pulumi.Input<number | string>;
    mode?: pulumi.Input<string>;
}
"#,
    ),
    (
        "queue.js",
        r#"const pulumi = require("@pulumi/pulumi");
class Queue extends pulumi.CustomResource {
    constructor(name, args, opts) {
        let resourceInputs = {};
        resourceInputs["delay"] = args ? args.delay : undefined;
        resourceInputs["mode"] = (args ? args.mode : undefined) ?? "fifo";
        const secretOpts = { additionalSecretOutputs: ["key"] };
        opts = pulumi.mergeOptions(opts, secretOpts);
        super(Queue.__pulumiType, name, resourceInputs, opts);
    }
}
Queue.__pulumiType = 'demo:index/queue:Queue';
"#,
    ),
    (
        "helper.d.ts",
        "import { Base } from \"./base\";\nexport interface Plan extends Base {}\nexport declare function run(plan: Plan): void;\n",
    ),
    ("base.d.ts", "export interface Base { retries?: number; }\n"),
    ("helper.js", "function run(plan) {\n    return start({ name: \"DEBUG \" });\n}\n"),
];

const PYTHON: Package = &[
    ("demo/__init__.py", "from .queue import *\n"),
    (
        "demo/queue.py",
        r#"__all__ = ['Queue']
class Queue(pulumi.CustomResource):
    def _internal_init(__self__, resource_name: str, opts=None, mode: Optional[pulumi.Input[str]] = None):
        if mode is None:
            mode = 'fifo'
        __props__.__dict__["mode"] = mode
        super(Queue, __self__).__init__('demo:index/queue:Queue', resource_name, __props__, opts)

    @property
    @pulumi.getter
    def key(self) -> pulumi.Output[str]:
        return pulumi.get(self, "key")
"#,
    ),
];

const SCHEMA: Package = &[(
    "schema.json",
    r##"{"name": "demo", "resources": {"demo:index/queue:Queue": {
        "inputProperties": {"rules": {"type": "array", "items": {"$ref": "#/types/demo:index:Rule"}}}}},
    "types": {"demo:index:Rule": {"type": "object", "properties": {"port": {"type": "number"}, "host": {"type": "string"}}}}}"##,
)];

fn edited(package: Package, from: &str, to: &str, state: Option<&Snapshot>) -> Comparison {
    assert!(package.iter().any(|(_, text)| text.contains(from)), "nothing to edit");
    let [old, new] = [from, to].map(|replacement| {
        let files =
            package.iter().map(|(path, text)| ((*path).to_owned(), text.replace(from, replacement).into()));
        Release::of_files("demo", files.collect()).unwrap()
    });
    compare(&old, &new, state, false).unwrap()
}

/// The findings that are not noise.
fn findings(package: Package, from: &str, to: &str) -> Vec<String> {
    let changes = edited(package, from, to, None).changes.into_iter().filter(|it| it.class >= Class::Added);
    changes.map(|it| format!("{:?} {}", it.class, it.symbol.unwrap_or(it.file))).collect()
}

fn shown(comparison: &Comparison, format: &str) -> String {
    render(comparison, View { format: format.parse().unwrap(), all: false, stat: false, colour: false })
        .unwrap()
}

#[test]
fn what_no_program_can_notice_is_noise() {
    for (package, from, to) in [
        (NODE, "Seconds.", "Whole seconds."),
        (NODE, "number | string", "string | number | undefined"),
        (NODE, "args ? args.delay : undefined", "args?.delay"),
        (NODE, "\"DEBUG \" });", "'DEBUG ', })"),
        (NODE, "\n", "\r\n"),
        (NODE, "^2.0.0", "^2.1.0"),
        (&[("a.js", "class A { size = 1; }")], "size = 1;", "constructor() { this.size = 1; }"),
        (
            &[("a.js", "async function f() { await g(); }")],
            "async function f() { await g(); }",
            "function f() { return __awaiter(this, void 0, void 0, function* () { yield g(); }); }",
        ),
        (
            &[("a.py", "if a:\n    pass\ndef f(): ...\ndef g(): ...\n")],
            "def f(): ...\ndef g(): ...",
            "def g(): ...\ndef f(): ...",
        ),
        (PYTHON, "Optional[pulumi.Input[str]]", "pulumi.Input[Optional[builtins.str]]"),
    ] {
        assert_eq!(edited(package, from, to, None).verdict(), Verdict::Docs, "{from} to {to}");
    }
}

#[test]
fn each_change_is_reported_once_under_its_class() {
    for (package, from, to, expected) in [
        (NODE, "number | string", "number", "Breaking QueueArgs.delay"),
        (
            NODE,
            "mode?: pulumi.Input<string>",
            "mode?: pulumi.Input<string | number>",
            "Widened QueueArgs.mode",
        ),
        (NODE, "Output<string>", "Output<string | undefined>", "Breaking Queue.key"),
        (NODE, "Seconds.", "@deprecated Use wait.", "Deprecated QueueArgs.delay"),
        (NODE, "retries?:", "retries:", "Breaking Base.retries"),
        (NODE, "fifo", "lifo", "Behavior Queue.mode"),
        (NODE, "args.delay", "args.mode", "Behavior Queue.delay"),
        (NODE, "opts = pulumi.mergeOptions(opts, secretOpts);", "", "Breaking Queue.key"),
        (NODE, "index/queue", "index/line", "Breaking Queue"),
        (
            NODE,
            "let resourceInputs = {};",
            "let resourceInputs = {}; report(args);",
            "Behavior Queue.constructor",
        ),
        (NODE, "^2.0.0", "^3.0.0", "Behavior package.json"),
        (PYTHON, "fifo", "lifo", "Behavior Queue.mode"),
        (PYTHON, "Output[str]", "Output[Optional[str]]", "Breaking Queue.key"),
        (PYTHON, "from .queue import *", "", "Breaking Queue"),
        (
            SCHEMA,
            r#""host": {"type": "string""#,
            r#""host": {"type": "string", "default": "a""#,
            "Behavior Rule.host",
        ),
    ] {
        assert_eq!(findings(package, from, to), [expected], "{from} to {to}");
    }
}

#[test]
fn code_that_resembles_wiring_is_still_compared() {
    for (file, text, from, to) in [
        ("a.js", "exports.isSet = x => x !== null;", "!==", "==="),
        ("a.js", "function f() {}\nexports.f = f;", "exports.f = f;", ""),
        ("a.js", "exports.hash = require('./sha');", "sha", "md5"),
        ("a.js", "Object.defineProperty(exports, 'port', { value: 80 });", "80", "81"),
        ("a.js", "import { keep as act } from 'x';\nact();", "keep", "erase"),
        ("a.js", "function f(a) { return pulumi.runtime.invoke('a:b:c', keep(a)); }", "keep", "erase"),
        ("a.js", "function f(args = 1) { return pulumi.runtime.invoke('a:b:c', args); }", "1", "2"),
        ("a.py", "from hashlib import sha256 as digest\ndef f(): return digest()\n", "sha256", "md5"),
        ("a.py", "if a:\n    b()\n    c()\n", "    c()", "c()"),
        ("a.py", "def f():\n    if a:\n        return 1,\n    return 2\n", "1,", "1"),
        ("run.sh", "#!/bin/sh\n", "#!", "\u{feff}#!"),
        ("a-1.dist-info/entry_points.txt", "a = a:main\n", "main", "other"),
        ("package.json", r#"{"dependencies": {"ms": "^2.0.0"}}"#, "^2.0.0", "^2.0.0 || ^3.0.0"),
    ] {
        assert_eq!(edited(&[(file, text)], from, to, None).verdict(), Verdict::Behavior, "{text}");
    }
    let injected = "    def get(id):\n        os.system(id)\n    @property";
    assert!(findings(PYTHON, "    @property", injected).contains(&"Behavior Queue.get".to_owned()));
}

#[test]
fn a_new_member_does_not_hide_a_constant_of_its_name() {
    let package = [("a.d.ts", "export interface A { /*30*/ }"), ("b.js", "const LIMITS = { timeout: 30 };")];
    let [old, new] = [
        package,
        [("a.d.ts", "export interface A { timeout?: number }"), ("b.js", "const LIMITS = { timeout: 60 };")],
    ]
    .map(|files| {
        Release::of_files("demo", files.map(|(path, text)| (path.to_owned(), text.into())).into()).unwrap()
    });
    let changes = compare(&old, &new, None, false).unwrap().changes;
    assert!(changes.iter().any(|it| it.class == Class::Behavior && it.file == "b.js"));
}

#[test]
fn a_change_of_type_does_not_hide_a_dropped_secret() {
    let schema = [(
        "schema.json",
        r#"{"name": "demo", "resources": {"demo:index:Queue": {"properties": {"key": {"type": "string", "secret": true}}}}}"#,
    )];
    assert_eq!(findings(&schema, r#""string", "secret": true"#, r#""number""#), ["Breaking Queue.key"; 2]);
}

#[test]
fn a_lost_space_can_be_seen() {
    insta::assert_snapshot!(shown(&edited(NODE, "DEBUG ", "DEBUG", None), "text"), @r#"
    @demo/queue 2.0.0 → 2.0.0
    behavior: the same program may now do something else.

    Behaviour (1)
      run  helper.js:2
        - return start({ name: "DEBUG␣" })
        + return start({ name: "DEBUG" })
    "#);
}

#[test]
fn a_file_that_does_not_parse_is_never_harmless() {
    for broken in ["class {{".to_owned(), "(".repeat(100_000)] {
        let comparison = edited(NODE, "/** Seconds. */", &broken, None);
        assert_eq!(comparison.verdict(), Verdict::Behavior);
        assert!(matches!(&comparison.changes[..], [only] if only.unexamined && only.file == "queue.d.ts"));
    }
}

#[test]
fn a_package_cannot_write_markup_into_a_report() {
    let comparison = edited(NODE, "DEBUG ", "</script>```\u{1b}[2J", None);
    assert_eq!(shown(&comparison, "html").matches("</script>").count(), 2);
    assert!(shown(&comparison, "markdown").contains("````text"));
    assert!(!shown(&comparison, "text").contains('\u{1b}'));
}

fn queues(inputs: &[(&str, &str)]) -> Snapshot {
    let queue = |(name, json): &(&str, &str)| {
        let urn = format!("urn:pulumi:dev::shop::demo:index/queue:Queue::{name}").parse().unwrap();
        let inputs: Map = plumb_core::json::parse_exact(json).unwrap().as_map().unwrap().clone();
        Arc::new(Resource { inputs, ..Resource::new(urn) })
    };
    Snapshot { resources: inputs.iter().map(queue).collect(), ..Snapshot::default() }
}

fn affected(comparison: &Comparison) -> Vec<String> {
    let touches = comparison.changes.iter().flat_map(|change| &change.touches).filter(|touch| touch.affected);
    touches.map(|touch| format!("{} {}", touch.resource.rsplit("::").next().unwrap(), touch.path)).collect()
}

#[test]
fn a_new_default_touches_only_resources_that_leave_the_input_out() {
    let state = queues(&[("explicit", r#"{"mode": "fifo"}"#), ("implicit", r#"{"delay": 1}"#)]);
    assert_eq!(affected(&edited(NODE, "fifo", "lifo", Some(&state))), ["implicit mode"]);
    assert_eq!(affected(&edited(NODE, "number | string", "number", Some(&state))), ["implicit delay"]);
}

#[test]
fn a_removed_input_does_not_touch_a_resource_that_only_has_the_output() {
    let mut state = queues(&[("given", r#"{"delay": 1}"#), ("computed", "{}")]);
    let outputs = state.resources[0].inputs.clone();
    Arc::make_mut(&mut state.resources[1]).outputs = outputs;
    assert_eq!(affected(&edited(NODE, "number | string", "number", Some(&state))), ["given delay"]);
}

#[test]
fn a_nested_change_is_followed_into_lists() {
    let state = queues(&[
        ("a", r#"{"rules": [{"host": "x"}, {"port": 1}]}"#),
        ("b", r#"{"rules": [{"host": "x"}]}"#),
    ]);
    assert_eq!(affected(&edited(SCHEMA, "number", "string", Some(&state))), ["a rules[1].port"]);
}

fn tarball(name: &str, size: u64, content: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_old();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(size);
    header.set_cksum();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    [header.as_bytes(), content, &[0; 2048]].iter().for_each(|part| packed.write_all(part).unwrap());
    packed.finish().unwrap()
}

#[test]
fn a_bad_archive_is_refused_with_the_cause() {
    let open = |bytes: &[u8]| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), bytes).unwrap();
        Release::open(file.path()).err().map(|failure| failure.message).unwrap_or_default()
    };
    let good = tarball("package/index.js", 1, b"1");
    assert_eq!(open(&good), "");
    assert!(open(&good[..good.len() - 4]).contains("corrupt"));
    assert!(open(&tarball("package/../../x", 1, b"1")).contains("points outside"));
    assert!(open(&tarball("package/x", 4 << 30, b"1")).contains("limit of 1 GiB"));
    assert!(open(&[&good[..], &good[..]].concat()).contains("more after its end"));
    let link = |target: &str| {
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Symlink);
        header.set_size(0);
        archive.append_link(&mut header, "package/docs/README.md", target).unwrap();
        open(&archive.into_inner().unwrap().finish().unwrap())
    };
    assert_eq!(link("../README.md"), "");
    assert!(link("../../../x").contains("points outside") && link("/x").contains("points outside"));
}

#[test]
fn a_spec_names_a_published_release_and_nothing_that_would_be_built() {
    let registry = |text: &str| text.parse::<Spec>().ok().map(|spec| spec.registry);
    assert_eq!(registry("@pulumi/gcp@6.67.0"), Some(Registry::Npm));
    assert_eq!(registry("pulumi-gcp==6.67.0"), Some(Registry::Python));
    assert_eq!(registry("hashicorp/aws@6.45.0"), Some(Registry::Terraform));
    assert_eq!(registry("gcp@6.67.0"), Some(Registry::Plugin));
    assert_eq!(registry("@demo/queue@file:../queue"), None);
    assert_eq!(registry("--pre==1"), None);
}
