use insta::assert_snapshot;
use plumb_cty::{Attribute, Block, NestedBlock, Nesting, Type, TypeExt, Value};
use plumb_hcl_lang::{check_body, decode_body};

use crate::{body, listed, scope};

fn schema() -> Block {
    let port = [("port".into(), Attribute::optional(Type::Number))];
    let inner = Block { attributes: port.into(), ..Block::default() };
    let nested = |nesting, max_items| NestedBlock { nesting, block: inner.clone(), min_items: 0, max_items };
    let routes = Type::set(Type::object([("to", Type::String), ("via", Type::String)]));
    let attributes = [
        ("name", Attribute::required(Type::String)),
        ("arn", Attribute::computed(Type::String)),
        ("route", Attribute::optional(routes)),
        (
            "probe",
            Attribute { optional: true, ..Attribute::of_nested(Nesting::Single, inner.attributes.clone()) },
        ),
    ];
    let blocks = [
        ("rule", nested(Nesting::List, 3)),
        ("listener", nested(Nesting::Map, 0)),
        ("timeouts", nested(Nesting::Single, 0)),
        ("limits", nested(Nesting::Group, 0)),
    ];
    Block {
        attributes: attributes.map(|(name, attribute)| (name.into(), attribute)).into(),
        blocks: blocks.map(|(name, block)| (name.into(), block)).into(),
        ..Block::default()
    }
}

fn decoded(name: &str, text: &str) -> Result<Value, String> {
    let value = decode_body(&body(name, text), &schema(), &scope([("later", Value::DYNAMIC)]));
    let value = value.map_err(|problems| listed(&problems))?;
    assert_eq!(*value.ty(), schema().implied_type());
    Ok(value)
}

fn part(name: &str, text: &str) -> String {
    decoded("main.tf", &format!("name = 1\n{text}")).unwrap().get(name).unwrap().to_string()
}

fn dynamic(kind: &str, for_each: &str, content: &str) -> String {
    format!("dynamic \"{kind}\" {{\nfor_each = {for_each}\ncontent {{ {content} }}\n}}\n")
}

#[test]
fn what_is_left_out_is_null_or_empty() {
    assert_snapshot!(
        decoded("main.tf", "name = 1\nprobe = {}").unwrap(),
        @r#"{"arn":null,"limits":{"port":null},"listener":{},"name":"1","probe":{"port":null},"route":null,"rule":[],"timeouts":null}"#
    );
}

#[test]
fn dynamic_blocks_take_their_place_among_written_ones() {
    let text = format!("rule {{ port = 1 }}\n{}", dynamic("rule", "{ 3 = 0, 2 = 0 }", "port = rule.key"));
    assert_eq!(part("rule", &text), r#"[{"port":1},{"port":2},{"port":3}]"#);
}

#[test]
fn an_unknown_or_sensitive_for_each_shows_in_the_blocks() {
    assert_eq!(part("rule", &dynamic("rule", "later", "port = 1")), r#""[unknown]""#);
    assert_eq!(part("rule", &dynamic("rule", "sensitive([1])", "port = 1")), r#"["[secret]"]"#);
}

#[test]
fn a_set_of_objects_may_be_written_as_blocks_and_no_block_is_not_an_empty_set() {
    assert_eq!(part("route", "route { to = 1 }"), r#"[{"to":"1","via":null}]"#);
    assert_eq!(part("route", &dynamic("route", "[2]", "via = route.value")), r#"[{"to":null,"via":"2"}]"#);
    assert_eq!(part("route", &dynamic("route", "[]", "via = 1")), "null");
    assert_eq!(part("route", "route = []"), "[]");
}

#[test]
fn json_and_native_syntax_give_the_same_value() {
    let json = r#"{"name": "${1}", "listener": {"web": {"port": 80}}, "rule": [{"port": 1}],
        "dynamic": {"listener": {"for_each": ["tls"], "iterator": "it", "labels": ["${it.value}"], "content": {}}}}"#;
    let native = "name = 1\nlistener web { port = 80 }\nlistener \"tls\" {}\nrule { port = 1 }\n";
    assert_eq!(decoded("main.tf.json", json).unwrap(), decoded("main.tf", native).unwrap());
}

#[test]
fn every_fault_in_a_body_is_reported_at_once() {
    let text = "nmae = 1\narn = 1\nrule = []\nprobe {}\ntimeouts {}\ntimeouts { port = [] }\nlistener {}\n";
    assert_snapshot!(decoded("main.tf", text).unwrap_err(), @r"
    main.tf:1: there is no argument named `nmae` here (did you mean `name`?)
    main.tf:3: `rule` is a block, not an argument (write `rule { ... }`, without `=`)
    main.tf:4: `probe` is an argument, not a block (write `probe = ...`)
    main.tf:2: `arn` is set by the provider, and cannot be configured
    main.tf:1: the argument `name` is required
    main.tf:7: a `listener` block takes 1 label
    main.tf:6: `port` has the wrong type: a number is required, not a tuple
    main.tf:6: there may be at most 1 `timeouts` block
    ");
}

#[test]
fn a_slip_is_found_even_in_blocks_that_are_never_made() {
    let text = format!("name = undefined\n{}", dynamic("rule", "[]", "prot = 1"));
    let expected = "main.tf:4: there is no argument named `prot` here (did you mean `port`?)";
    assert_eq!(listed(&check_body(&body("main.tf", &text), &schema())), expected);
    assert!(decoded("main.tf", &text).unwrap_err().ends_with(expected));
}
