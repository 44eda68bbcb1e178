//! The SDKs that plumb generates, from a schema before and after an edit.

use plumb_package::Language;
use serde_json::{Value, json};

use super::*;

fn schema() -> Value {
    let text = json!({"type": "string"});
    json!({
        "name": "demo",
        "config": {"variables": {"region": text}},
        "types": {
            "demo:index:Rule": {"type": "object", "properties": {"port": {"type": "integer", "default": 80}}},
            "demo:net:Tier": {"type": "string", "enum": [{"value": "hot"}]},
        },
        "resources": {"demo:index:Queue": {
            "inputProperties": {
                "key": {"type": "string", "secret": true}, "mode": {"type": "string", "default": "fifo"},
                "rule": {"$ref": "#/types/demo:index:Rule"}, "tier": {"$ref": "#/types/demo:net:Tier"},
            },
            "properties": {"key": {"type": "string", "secret": true}},
            "aliases": [{"type": "demo:index:Line"}],
            "methods": {"purge": "demo:index:Queue/purge"},
        }},
        "functions": {
            "demo:index:getQueue": {"inputs": {"properties": {"name": text}}, "outputs": {"properties": {"url": text}}},
            "demo:index:Queue/purge": {"inputs": {"properties": {"__self__": {"$ref": "#/resources/demo:index:Queue"}, "why": text}}},
        },
    })
}

fn sdk(schema: &Value, language: Language) -> Release {
    // As in a bridged provider, `get` takes every output.
    let mut schema = schema.clone();
    let queue = &mut schema["resources"]["demo:index:Queue"];
    queue["stateInputs"] = json!({"properties": queue["properties"]});
    let folder = tempfile::tempdir().unwrap();
    let package = plumb_schema::Package::parse(schema.to_string()).unwrap();
    plumb_package::generate(&package, language, &folder.path().join("sdk")).unwrap();
    Release::open(&folder.path().join("sdk")).unwrap()
}

#[test]
fn an_edit_to_a_schema_has_its_own_verdict_in_each_language() {
    let text = json!({"type": "string"});
    let cases = [
        (
            "/resources/demo:index:Queue/inputProperties",
            "delay",
            json!({"type": "integer", "default": 1}),
            Verdict::Compatible,
        ),
        (
            "/resources/demo:index:Queue/inputProperties/rule",
            "deprecationMessage",
            json!("No (more)."),
            Verdict::Compatible,
        ),
        (
            "/resources/demo:index:Queue/properties",
            "token",
            json!({"type": "string", "secret": true}),
            Verdict::Compatible,
        ),
        (
            "/types/demo:index:Rule/properties",
            "host",
            json!({"type": "string", "default": "a"}),
            Verdict::Compatible,
        ),
        ("/types/demo:net:Tier", "enum", json!([{"value": "hot"}, {"value": "cold"}]), Verdict::Compatible),
        ("/functions/demo:index:getQueue/inputs/properties", "account", text.clone(), Verdict::Compatible),
        ("/functions/demo:index:getQueue/outputs/properties", "arn", text.clone(), Verdict::Compatible),
        ("/functions/demo:index:Queue~1purge/inputs/properties", "after", text.clone(), Verdict::Compatible),
        ("/config/variables", "profile", text.clone(), Verdict::Compatible),
        ("/resources", "demo:store:Bucket", json!({"inputProperties": {"name": text}}), Verdict::Compatible),
        (
            "/functions",
            "demo:index:getZone",
            json!({"outputs": {"properties": {"name": text}}}),
            Verdict::Compatible,
        ),
        ("/resources/demo:index:Queue/inputProperties/mode", "default", json!("lifo"), Verdict::Behavior),
        ("/resources/demo:index:Queue/inputProperties/mode", "const", json!("fifo"), Verdict::Behavior),
        ("/resources/demo:index:Queue/properties/key", "replaceOnChanges", json!(true), Verdict::Behavior),
        ("/types/demo:index:Rule/properties/port", "default", json!(443), Verdict::Behavior),
        ("/config/variables/region", "defaultInfo", json!({"environment": ["REGION"]}), Verdict::Behavior),
        ("/resources/demo:index:Queue/inputProperties/key", "secret", json!(false), Verdict::Breaking),
        ("/resources/demo:index:Queue/properties/key", "secret", json!(false), Verdict::Breaking),
        ("/resources/demo:index:Queue", "aliases", json!([]), Verdict::Breaking),
        ("/resources/demo:index:Queue", "requiredInputs", json!(["rule"]), Verdict::Breaking),
    ];
    let mut wrong = Vec::new();
    for language in [Language::TypeScript, Language::Python] {
        let old = sdk(&schema(), language);
        for (place, key, value, expected) in &cases {
            let mut edited = schema();
            edited.pointer_mut(place).unwrap()[key] = value.clone();
            let comparison = compare(&old, &sdk(&edited, language), None, false).unwrap();
            if comparison.verdict() != *expected {
                wrong.push(format!("{language:?}, {place}/{key}: {}", shown(&comparison, "text")));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn code_among_the_tables_is_still_compared() {
    let script = "// Generated by plumb.\nconst shape = { inputs: [{ name: \"a\", maps: 0 }], outputs: [\"a\"] };\nexports.Q = class Q {};";
    let python = "@_utilities.input_type\nclass QArgs:\n    a: str = _utilities.field(\"a\", maps=0)\n";
    for (file, text, from, to) in [
        ("a.js", script, "maps: 0", "maps: report()"),
        ("a.js", script, "[\"a\"]", "[report()]"),
        ("a.js", script, "outputs", "other: report(), outputs"),
        ("a.py", python, "maps=0", "maps=report()"),
        ("a.py", python, "\"a\"", "\"b\""),
    ] {
        assert_eq!(edited(&[(file, text)], from, to, None).verdict(), Verdict::Behavior, "{to}");
    }
}
