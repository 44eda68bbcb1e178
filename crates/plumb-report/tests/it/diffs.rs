use std::{io::Write, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use insta::assert_snapshot;
use plumb_core::{Map, Value};
use plumb_report::{Detail, Format, Row, paint};
use proptest::prelude::*;
use serde_json::json;

use crate::scenario::*;

fn rows(old: &Map, new: &Map) -> String {
    paint(
        &plumb_report::diff::between(old, new, Detail::default())
            .iter()
            .map(Row::to_line)
            .collect::<Vec<_>>(),
        false,
    )
}

fn diff(old: impl serde::Serialize, new: impl serde::Serialize) -> String {
    rows(&properties(json!({"p": old})), &properties(json!({"p": new})))
}

#[test]
fn a_change_inside_yaml_is_one_line_and_tags_count() {
    let template =
        |size, tag| format!("\n    Group:\n      Image: !{tag} Image\n      MaxSize: {size}\n    ");
    assert_snapshot!(diff(template(2, "Ref"), template(3, "Ref")) + &diff(template(2, "Ref"), template(2, "Sub")), @r#"
    ~ p (YAML)
        ~ Group.MaxSize: 2 → 3
    ~ p (YAML)
        - Group.Image["!Ref"]: "Image"
        + Group.Image["!Sub"]: "Image"
    "#);
}

#[test]
fn yaml_that_lost_its_indentation_is_compared_by_line() {
    let template = |size| {
        format!(
            "\n A:\n Group:\n Value: 1\n B:\n Group:\n Min: 1\n Max: {size}\n Tags:\n - Key: a\n Value: b\n C: 1\n D: 2\n"
        )
    };
    assert_snapshot!(diff(template(2), template(3)), @r"
    ~ p (text)
          … 5 unchanged lines
           Group:
           Min: 1
        -  Max: 2
        +  Max: 3
           Tags:
           - Key: a
          … 3 unchanged lines
    ");
}

#[test]
fn only_formatting_is_called_formatting() {
    assert_eq!(
        diff(r#"{"a":1,"b":[2]}"#, "{\n \"b\": [2],\n \"a\": 1\n}"),
        "~ p (JSON: only formatting differs)\n"
    );
    assert_eq!(diff("a: x\nb: [1]", "b:\n  - 1\na: 'x'\n"), "~ p (YAML: only formatting differs)\n");
    let meaningful = [
        ("a: no\nb: 1", "a: 'no'\nb: 1"),
        ("a: 2\nb: 1", "a: '2'\nb: 1"),
        ("a: 1.10\nb: 1", "a: 1.1\nb: 1"),
        ("#cloud-config\na: 1", "# nothing\na: 1"),
        ("a: 1\na: 2", "a: 3\na: 2"),
        (r#"{"a":null}"#, "{}"),
        (r#"{"a":12345678901234567890123}"#, r#"{"a":12345678901234567890124}"#),
        (r#"{"__meta":1}"#, r#"{"__meta":2}"#),
    ];
    for (old, new) in meaningful {
        let shown = diff(old, new);
        assert!(!shown.is_empty() && !shown.contains("formatting"), "{old} to {new}: {shown}");
    }
}

#[test]
fn base64_is_opened_even_when_gzipped() {
    let script = |version| format!("#!/bin/sh\n{}install agent-{version}\nstart\n", "prepare\n".repeat(40));
    let gzipped = |text: String| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        STANDARD.encode(encoder.finish().unwrap())
    };
    let plain = diff(STANDARD.encode(script(1)), STANDARD.encode(script(2)));
    assert_snapshot!(plain, @r"
    ~ p (base64 text)
          … 39 unchanged lines
          prepare
          prepare
        - install agent-1
        + install agent-2
          start
    ");
    assert_eq!(diff(gzipped(script(1)), gzipped(script(2))), plain.replace("base64", "base64 gzip"));
}

#[test]
fn one_insertion_is_one_line() {
    let rule = |port| json!({"port": port, "protocol": "tcp"});
    assert_eq!(
        diff([rule(80), rule(443)], [rule(22), rule(80), rule(443)]),
        "+ p[0]: {port: 22, protocol: \"tcp\"}\n"
    );
    let edited = json!({"port": 443, "protocol": "udp"});
    assert_snapshot!(diff([rule(80), rule(443)], [rule(80), json!({"all": true}), edited]), @r#"
    + p[1]: {all: true}
    ~ p[2].protocol: "tcp" → "udp"
    "#);
}

#[test]
fn order_counts_in_a_list_and_not_in_a_set() {
    let set = |items: &[&str]| {
        Map::from([("p", Value::Set(Arc::new(items.iter().map(|item| (*item).into()).collect())))])
    };
    assert_eq!(rows(&set(&["a", "b"]), &set(&["b", "a"])), "");
    assert_eq!(rows(&set(&["a", "b"]), &set(&["b", "c", "a"])), "+ p[1]: \"c\"\n");
    assert_snapshot!(diff(["a", "b", "c"], ["c", "a", "b"]), @r#"
    ~ p (only the order differs)
    ~ p[0]: "c" (moved from [2])
    "#);
}

#[test]
fn a_set_ignores_order_in_the_inputs_and_in_a_saved_run() {
    let rule = |port: u32, zones: [&str; 2]| json!({"port": port, "zones": zones});
    let old = thing("a", json!({"rules": [rule(1, ["x", "y"]), rule(2, ["x", "y"])]}));
    let mut step =
        update(old, json!({"rules": [rule(2, ["y", "x"]), rule(3, ["x", "y"]), rule(1, ["y", "x"])]}));
    let planned = Arc::make_mut(step.new.as_mut().unwrap());
    let member = Map::from([("zones", Value::Set(Arc::default()))]);
    planned.outputs = Map::from([("rules", Value::Set(Arc::new(vec![member.into()])))]);
    let events = preview(vec![step]);
    let live = render(&events, Format::Text);
    assert!(live.contains("Thing\n    + rules[1]: {port: 3, zones: [\"x\", \"y\"]}\n\n"), "{live}");
    assert_eq!(show(log(&events), Format::Text), live);
    assert_eq!(show(render(&events, Format::Json), Format::Text), live);
}

#[test]
fn order_is_ignored_where_the_provider_ignores_it() {
    let mut step = update(thing("a", json!({"ports": [1, 2]})), json!({"ports": [3, 2, 1]}));
    assert!(render(&preview(vec![step.clone()]), Format::Text).contains("moved from"));
    step.diff.changes.truncate(1);
    step.diff.changes[0].path = "ports[0]".parse().unwrap();
    let shown = show(as_pulumi_writes(&log(&preview(vec![step]))), Format::Text);
    assert!(shown.contains("Thing\n    + ports[0]: 3\n\n"), "{shown}");
}

#[test]
fn an_output_that_is_a_set_equals_the_list_that_was_stored() {
    let mut root = stack(json!({"zones": ["a"]}), json!({}));
    Arc::make_mut(root.new.as_mut().unwrap()).outputs =
        Map::from([("zones", Value::Set(Arc::new(vec!["a".into()])))]);
    assert!(!plumb_report::Run::from_iter(preview(vec![root])).outputs_changed());
}

#[test]
fn bookkeeping_is_hidden() {
    assert_eq!(
        diff(json!({"__defaults": ["a"], "__meta": "1"}), json!({"__defaults": [], "__meta": "2"})),
        ""
    );
}

#[test]
fn a_long_string_shows_where_it_differs() {
    let long = |middle| format!("{}{middle}{}", "é ".repeat(500), "z ".repeat(500));
    let shown = diff(long("old"), long("new"));
    assert!(shown.contains("old") && shown.contains("new") && shown.chars().count() < 200, "{shown}");
}

#[test]
fn a_value_that_is_secret_on_one_side_is_masked_on_both() {
    assert_eq!(diff("hunter2", "secret:hunter3"), "~ p: [secret] → [secret]\n");
    assert_eq!(diff("secret:{\"key\": 1}", "secret:{\"key\": 2}"), "~ p: [secret] → [secret]\n");
    for (old, new) in [
        (json!(["hunter2"]), json!(["x", "secret:hunter2"])),
        (json!({"a": "hunter2"}), json!({"b": "secret:hunter2"})),
    ] {
        assert!(!diff(&old, &new).contains("hunter"), "{}", diff(&old, &new));
    }
}

#[test]
fn drift_is_shown_when_the_inputs_are_the_same() {
    let old = plumb_core::Resource {
        outputs: properties(json!({"size": "large"})),
        ..thing("a", json!({"size": "small"}))
    };
    let mut step = update(old, json!({}));
    step.diff = plumb_core::Diff::between(&properties(json!({"size": 1})), &Map::new());
    step.diff.changes[0].of_inputs = false;
    assert!(render(&preview(vec![step]), Format::Text).contains("~ size: \"large\" → \"small\""));
}

#[test]
fn the_live_value_is_the_old_side_unless_it_is_a_digest() {
    let shown = |live: &str| {
        let old = plumb_core::Resource {
            outputs: properties(json!({"p": live})),
            ..thing("a", json!({"p": "stale"}))
        };
        let mut step = update(old, json!({"p": "wanted"}));
        step.diff.changes[0].of_inputs = false;
        render(&preview(vec![step]), Format::Text)
    };
    assert!(shown("live").contains("~ p: \"live\" → \"wanted\""));
    assert!(shown(&"ab".repeat(20)).contains("~ p: \"stale\" → \"wanted\""));
}

#[test]
fn hidden_diffs_stay_hidden() {
    let mut old = thing("a", json!({"spec": {"blob": "before"}}));
    old.edit_settings(|settings| settings.hide_diffs = vec!["spec.blob".parse().unwrap()]);
    let shown = show(log(&preview(vec![update(old, json!({"spec": {"blob": "after"}}))])), Format::Text);
    assert!(shown.contains("spec.blob (diff hidden)") && !shown.contains("after"), "{shown}");
}

fn values() -> impl Strategy<Value = Value> {
    let texts = prop::sample::select(vec![
        "",
        "a",
        "a\n",
        "a\r\nb",
        "a\nb",
        "a: 1\nb: 2",
        "a: 1\nb:  2",
        "[1]",
        "[ 1]",
        "{}",
    ]);
    let leaves = prop_oneof![Just(Value::Null), (0..2).prop_map(Value::from), texts.prop_map(Value::from)];
    leaves.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("[ab]", inner), 0..3).prop_map(|entries| Map::from_iter(entries).into()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: prop::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_difference_is_ever_silent(old in values(), new in values()) {
        let shown = rows(&Map::from([("p", old.clone())]), &Map::from([("p", new.clone())]));
        prop_assert_eq!(shown.is_empty(), old.same_as(&new), "{}", shown);
    }
}
