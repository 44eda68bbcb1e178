//! A damaged log or plan is refused, or shown in every format.

use plumb_report::{Detail, Format, GraphOptions, Properties};
use plumb_testkit::{fuzz_json, fuzz_text};
use serde_json::json;

use crate::scenario::*;

const PLAN: &str = r#"{"format_version": "1.2", "variables": {"zone": {"value": "b"}},
"resource_changes": [
  {"address": "lab_net.a", "mode": "managed", "type": "lab_net", "name": "a", "action_reason": "replace_because_cannot_update",
   "change": {"actions": ["delete", "create"], "before": {"id": "1", "zone": "a", "keys": ["x"]}, "after": {"zone": "b", "keys": ["y"]},
     "after_unknown": {"id": true}, "before_sensitive": {"keys": [true]}, "after_sensitive": {"keys": [true]}, "replace_paths": [["zone"], ["keys", 0]]}},
  {"address": "module.m[\"é\"].lab_vm.b[0]", "previous_address": "lab_vm.old", "module_address": "module.m[\"é\"]", "mode": "managed", "type": "lab_vm",
   "name": "b", "index": 0, "change": {"actions": ["update"], "before": {"net": "1"}, "after": {}, "after_unknown": {"net": true}, "importing": {"id": "i"}}}],
"resource_drift": [{"address": "lab_net.a", "type": "lab_net", "change": {"actions": ["update"], "before": {"zone": "c"}, "after": {"zone": "a"}}}],
"output_changes": {"o": {"actions": ["update"], "before": 1, "after": 2, "after_sensitive": false}},
"configuration": {"root_module": {"resources": [{"address": "lab_net.a", "expressions": {"zone": {"references": ["var.zone"]}}}],
  "module_calls": {"m": {"expressions": {"net": {"references": ["lab_net.a.id", "lab_net.a"]}},
    "module": {"outputs": {"o": {"expression": {"references": ["module.m.o"]}}},
      "resources": [{"address": "lab_vm.b", "depends_on": ["lab_vm.b"], "expressions": {"net": {"references": ["var.net"]}}}]}}}}}}"#;

fn is_shown(text: &str) -> bool {
    let Ok(run) = plumb_report::read(text.as_bytes(), Properties::All) else { return false };
    let detail = Detail { diff: text.len().is_multiple_of(2), sames: true, ..Detail::default() };
    for format in FORMATS {
        let shown = plumb_report::render(&run, format, detail, false).unwrap();
        assert!(format != Format::Text || !shown.contains('\u{1b}'), "the text can steer a terminal");
    }
    let options = GraphOptions::default();
    !plumb_report::dot(&run, &options).is_empty() && !plumb_report::mermaid(&run, &options).is_empty()
}

#[test]
fn logs_and_previews() {
    let events = shop_with_notices();
    fuzz_json(
        40,
        &[log(&events), as_pulumi_writes(&log(&events)), render(&events, Format::Json), log(&hostile())],
        is_shown,
    );
}

#[test]
fn plans() {
    fuzz_json(200, &[PLAN.replace('\n', "")], is_shown);
}

#[test]
fn documents_inside_strings() {
    let long = "é, ".repeat(80);
    let seeds = [
        "a: [1, !Ref é]\nb:\n  - {c: 010} # why\n---\nd: |\n  {\"e\": 1}\n",
        r#"{"a": ["{\"b\": [1, 2]}", null]}"#,
        &long,
    ];
    fuzz_text(500, &seeds, |text| {
        let old = seeds.iter().find(|seed| seed.get(..1) == text.get(..1)).unwrap_or(&seeds[2]);
        let change = update(thing("a", json!({"text": old})), json!({"text": text}));
        let shown = render(&preview(vec![change]), Format::Text);
        assert!(text == *old || shown.contains(" text"), "a change is not shown");
        true
    });
}

#[test]
fn keys_within_keys_are_compared_as_text() {
    let text = |last| format!("a: 1\nb: {}{last}{}\n", "{".repeat(60), "}".repeat(60));
    let change = update(thing("a", json!({"chart": text(1)})), json!({"chart": text(2)}));
    assert!(render(&preview(vec![change]), Format::Text).contains("+ b: {{{"));
}

#[test]
fn text_in_another_encoding_is_owned_up_to() {
    let shown = show([log(&shop()).as_bytes(), b"caf\xe9\n"].concat(), Format::Text);
    assert!(shown.contains("note: some of the file is not valid UTF-8"), "{shown}");
}
