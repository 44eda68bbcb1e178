use plumb_core::{Type, json::parse_exact};
use plumb_cty::{Attribute, Block, NestedBlock, Nesting, Path, Step, Value, from_core};

use super::*;

/// `name`, a computed `id`, and blocks `rule` that have a `port` and a computed `label`.
fn schema(nesting: Nesting) -> Block {
    let label = Attribute { optional: true, ..Attribute::computed(Type::String) };
    let attributes = [("port".into(), Attribute::required(Type::Number)), ("label".into(), label)].into();
    let rule =
        NestedBlock { nesting, block: Block { attributes, ..Block::default() }, ..NestedBlock::default() };
    let attributes = [
        ("id".into(), Attribute::computed(Type::String)),
        ("name".into(), Attribute::optional(Type::String)),
    ];
    Block { attributes: attributes.into(), blocks: [("rule".into(), rule)].into(), ..Block::default() }
}

/// `"?"` is an unknown.
fn value(block: &Block, text: &str) -> Value {
    let core = parse_exact(text)
        .unwrap()
        .rewrite(|value| (value.as_str() == Some("?")).then_some(plumb_core::Value::UNKNOWN));
    with_empty_blocks(block, &from_core(&core, &block.implied_type()).unwrap())
}

#[test]
fn lists_pair_by_place_and_sets_by_content() {
    let prior =
        r#"{"id": "i", "name": "old", "rule": [{"port": 1, "label": "a"}, {"port": 2, "label": "b"}]}"#;
    for (nesting, label) in [(Nesting::List, "a"), (Nesting::Set, "b")] {
        let block = schema(nesting);
        let proposed = propose(&block, &value(&block, prior), &value(&block, r#"{"rule": [{"port": 2}]}"#));
        assert_eq!(
            proposed,
            value(&block, &format!(r#"{{"id": "i", "rule": [{{"port": 2, "label": "{label}"}}]}}"#))
        );
    }
}

#[test]
fn a_plan_may_fill_in_only_what_is_computed() {
    let block = schema(Nesting::List);
    let (prior, config) =
        (value(&block, r#"{"name": "OLD"}"#), value(&block, r#"{"name": "old", "rule": [{"port": "?"}]}"#));
    let fault = |planned| {
        check_plan(&block, &prior, &config, &value(&block, planned)).err().map(|fault| fault.path.to_string())
    };
    assert_eq!(fault(r#"{"id": "?", "name": "OLD", "rule": [{"port": "?", "label": "a"}]}"#), None);
    assert_eq!(fault(r#"{"name": "other", "rule": [{"port": "?"}]}"#).unwrap(), "name");
    assert_eq!(fault(r#"{"name": "old", "rule": [{"port": 1}]}"#).unwrap(), "rule[0].port");
    assert_eq!(fault(r#"{"name": "old"}"#).unwrap(), "rule");
}

#[test]
fn unknown_members_of_a_set_may_merge_but_not_multiply() {
    let block = schema(Nesting::Set);
    let planned = value(&block, r#"{"rule": [{"port": "?"}, {"port": "?"}]}"#);
    assert!(check_result(&planned, &value(&block, r#"{"rule": [{"port": 1}]}"#)).is_ok());
    assert!(
        check_result(&planned, &value(&block, r#"{"rule": [{"port": 1}, {"port": 2}, {"port": 3}]}"#))
            .is_err()
    );
}

#[test]
fn a_candidate_replaces_only_if_it_differs_or_is_unknown() {
    let block = schema(Nesting::List);
    let prior = value(&block, r#"{"id": "i", "name": "a", "rule": [{"port": 1}]}"#);
    let port = Path(vec![Step::Attribute("rule".into()), Step::Index(0), Step::Attribute("port".into())]);
    let candidates = [Path(vec![Step::Attribute("name".into())]), port];
    let replacing = |planned| {
        let found = differences(&block, &block.implied_type(), &prior, &value(&block, planned), &candidates);
        found.iter().filter(|one| one.replaces).map(|one| one.path.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(replacing(r#"{"id": "?", "name": "a", "rule": [{"port": 1, "label": "x"}]}"#), [""; 0]);
    assert_eq!(replacing(r#"{"id": "i", "name": "?", "rule": [{"port": 1}]}"#), ["name"]);
    assert_eq!(replacing(r#"{"id": "i", "name": "a"}"#), ["rule[0]"]);
}
