//! Changes that look harmless and are not, and input at the limits.

use plumb_core::Value;

use super::*;

fn verdict(file: &str, text: &str, from: &str, to: &str) -> Verdict {
    edited(&[(file, text)], from, to, None).verdict()
}

#[test]
fn another_packages_type_is_known_by_its_name_and_not_its_version() {
    let schema = r#"{"name": "demo", "resources": {"demo:index:Queue": {"inputProperties":
        {"key": {"$ref": "/aws/v6.1.0/schema.json#/types/aws:kms%2FKey:Key"}}}}}"#;
    assert_eq!(findings(&[("schema.json", schema)], "Key:Key", "Alias:Alias"), ["Breaking Queue.key"]);
    assert_eq!(verdict("schema.json", schema, "v6.1.0", "v6.2.0"), Verdict::Docs);
}

fn is_unexamined(file: &str, text: &str) -> bool {
    edited(&[(file, "old")], "old", text, None).changes.iter().any(|change| change.unexamined)
}

#[test]
fn a_chain_of_operators_is_examined_only_up_to_the_limit() {
    assert!(is_unexamined("a.js", &("!".repeat(3_000_000) + "a")));
    let script =
        ["!", "typeof\n", "',' + ", "f(a, b).", "a => ", "if (a) b; else ", "if (a)\n", "a /* ; */ +\n"];
    let python = ["-", "not ", "',' + ", "a.", "lambda a, b: ", "a if b else ", "a + \\\n"];
    for (file, links) in [("a.js", &script[..]), ("a.py", &python[..])] {
        for link in links {
            assert!(is_unexamined(file, &(link.repeat(10_001) + "a")), "{link}");
            assert!(!is_unexamined(file, &(link.repeat(2000) + "a")), "{link}");
        }
    }
    for (file, start, end) in [("a.js", "`${", "}`"), ("a.py", "f'{", "}'")] {
        assert!(is_unexamined(file, &format!("{start}{}a{end}", "-".repeat(20_000))));
        assert!(!is_unexamined(file, &format!("{}a", "~".repeat(9_990))));
        assert!(!is_unexamined(file, &"a = -b\n".repeat(11_000)));
        assert!(!is_unexamined(file, &format!("a = '{}'", "-".repeat(20_000))));
    }
}

#[test]
fn turning_asynchronous_changes_behaviour() {
    for (file, text, from) in [
        ("a.js", "function f() { return 1; }", "function"),
        ("a.js", "exports.f = () => 1;", "() =>"),
        ("a.js", "class A { run() {} }", "run"),
        ("a.js", "function f(args) { return pulumi.runtime.invoke('a:b:c', args); }", "function"),
        ("a.py", "def f():\n    __args__ = dict()\n", "def"),
    ] {
        assert!(verdict(file, text, from, &format!("async {from}")) >= Verdict::Behavior, "{text}");
    }
}

#[test]
fn an_inverted_condition_in_generated_code_changes_behaviour() {
    assert_eq!(findings(PYTHON, "mode is None", "mode is not None"), ["Behavior Queue"]);
    let text = "class Q { constructor(name, args, opts) {
        if (opts.id) { resourceInputs['a'] = args.a; }
        if ((!args || args.b === undefined) && !opts.urn) { throw new Error(\"Missing required property 'b'\"); }
        super(Q.__pulumiType, name, resourceInputs, opts); } }";
    for (from, to) in [("opts.id", "!opts.id"), ("opts.id", "!(opts && opts.id)"), ("===", "!==")] {
        assert_eq!(verdict("a.js", text, from, to), Verdict::Behavior, "{to}");
    }
    assert_eq!(
        verdict("a.js", text, "(!args || args.b === undefined)", "args?.b === undefined"),
        Verdict::Docs
    );
}

#[test]
fn swapping_and_with_or_in_generated_code_changes_behaviour() {
    let text = "class Q { constructor(name, args, opts) {
        opts = opts || {};
        if ((!args || args.b === undefined) && !opts.urn) { throw new Error(\"Missing required property 'b'\"); }
        resourceInputs['a'] = (args && args.a) || 'x';
        super(Q.__pulumiType, name, resourceInputs, opts); } }";
    for (from, to) in [
        ("!args ||", "!args &&"),
        ("&& !opts", "|| !opts"),
        ("|| {}", "&& {}"),
        ("|| 'x'", "&& 'x'"),
        ("args &&", "args ||"),
    ] {
        assert_eq!(verdict("a.js", text, from, to), Verdict::Behavior, "{to}");
    }
    for (from, to) in
        [("(!args || args.b === undefined)", "!(args && args.b !== undefined)"), ("|| 'x'", "?? 'x'")]
    {
        assert_eq!(verdict("a.js", text, from, to), Verdict::Docs, "{to}");
    }
    let python = PYTHON[1].1.replace("mode is None", "mode is None and not opts.urn");
    assert_eq!(verdict("a.py", &python, " and ", " or "), Verdict::Behavior);
}

#[test]
fn a_new_resource_does_not_excuse_code_that_runs_on_loading() {
    for (package, index, file, code) in [
        (NODE, "index.d.ts", "queue.js", "report();"),
        (PYTHON, "demo/__init__.py", "demo/queue.py", "report()"),
    ] {
        let verdict = |extra: &str| {
            let all = package.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_vec()));
            let mut new: std::collections::BTreeMap<_, _> = all.collect();
            new.get_mut(file).unwrap().extend(extra.bytes());
            let mut old = new.clone();
            old.retain(|path, _| !path.contains("queue"));
            old.insert(index.to_owned(), Vec::new());
            let [old, new] = [old, new].map(|files| Release::of_files("demo", files).unwrap());
            compare(&old, &new, None, false).unwrap().verdict()
        };
        assert_eq!([verdict(""), verdict(code)], [Verdict::Compatible, Verdict::Behavior], "{file}");
    }
}

#[test]
fn a_first_config_module_only_adds_settings() {
    let loader = "import sys\nfrom .vars import _ExportableConfig\nsys.modules[__name__].__class__ = _ExportableConfig\n";
    let settings =
        "import types\n__config__ = pulumi.Config('demo')\nclass _ExportableConfig(types.ModuleType):
    @property
    def region(self) -> Optional[str]:
        return __config__.get('region')\n";
    let verdict_with = |settings: &str| {
        let index = format!("{}config = _utilities.lazy_import('demo.config')\n", PYTHON[0].1);
        let added = [
            ("demo/__init__.py", &*index),
            ("demo/config/__init__.py", loader),
            ("demo/config/__init__.pyi", "region: Optional[str]\n"),
            ("demo/config/vars.py", settings),
        ];
        let [old, new] = [PYTHON, &[PYTHON, &added].concat()].map(|package| {
            let files = package.iter().map(|(path, text)| ((*path).to_owned(), (*text).into()));
            Release::of_files("demo", files.collect()).unwrap()
        });
        compare(&old, &new, None, false).unwrap().verdict()
    };
    assert_eq!(verdict_with(settings), Verdict::Compatible);
    assert_eq!(verdict_with(&settings.replace("'demo'", "report()")), Verdict::Behavior);
    assert_eq!(verdict("demo/config/vars.py", settings, "'demo'", "'other'"), Verdict::Behavior);
}

#[test]
fn needing_more_of_the_machine_changes_behaviour() {
    let schema = r#"{"name": "demo", "language": {"nodejs": {"dependencies": {"ms": "^2.1.0"}},
        "python": {"requires": {"six": ">=1.5,<9"}, "pythonRequires": ">=3.9"}}}"#;
    for (file, text, from, harmless, raised) in [
        ("package.json", r#"{"engines": {"node": ">= 18"}}"#, "18", "16 < 30", "20"),
        ("a-1.dist-info/METADATA", "Name: a\nRequires-Python: >=3.9\n", "3.9", "3.8", "3.10"),
        ("schema.json", schema, "^2.1.0", "^2.2.0", "^3.0.0"),
        ("schema.json", schema, "1.5", "1.6", "2.0"),
        ("schema.json", schema, "3.9", "3.8", "3.10"),
    ] {
        assert_eq!(
            [harmless, raised].map(|to| verdict(file, text, from, to)),
            [Verdict::Docs, Verdict::Behavior],
            "{from}"
        );
    }
    assert_eq!(verdict("schema.json", schema, "\"ms\"", "\"other\""), Verdict::Behavior);
}

#[test]
fn an_oversized_schema_is_refused_unread() {
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    file.as_file().set_len((1 << 30) + 1).unwrap();
    assert!(Release::open(file.path()).err().unwrap().message.contains("limit of 1 GiB"));
}

#[test]
fn an_enum_inside_a_secret_is_not_given_away() {
    let schema = [(
        "schema.json",
        r##"{"name": "demo", "resources": {"demo:index/queue:Queue": {
            "inputProperties": {"rules": {"type": "array", "items": {"$ref": "#/types/demo:index:Rule"}}}}},
        "types": {"demo:index:Rule": {"type": "object", "properties": {"tier": {"$ref": "#/types/demo:index:Tier"}}},
            "demo:index:Tier": {"type": "string", "enum": [{"value": "hot"}, {"value": "cold"}]}}}"##,
    )];
    let mut state =
        queues(&[("a", r#"{"rules": [{"tier": "hot"}]}"#), ("b", r#"{"rules": [{"tier": "cold"}]}"#)]);
    let touched = |state: &Snapshot| affected(&edited(&schema, r#"{"value": "hot"}, "#, "", Some(state)));
    assert_eq!(touched(&state), ["a rules[0].tier"]);
    for resource in &mut state.resources {
        let secret =
            |(key, value): (&plumb_core::Text, &Value)| (key.clone(), Value::Secret(value.clone().into()));
        Arc::make_mut(resource).inputs = resource.inputs.iter().map(secret).collect();
    }
    assert_eq!(touched(&state), ["a rules[0].tier", "b rules[0].tier"]);
}
