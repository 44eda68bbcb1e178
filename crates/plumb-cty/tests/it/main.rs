mod fuzz;

use plumb_cty::{
    Attribute, Block, Bound, Marks, NestedBlock, Nesting, Number, Refinements, Type, TypeExt, Value, convert,
    from_core, json, msgpack, to_core,
};
use proptest::{prelude::*, test_runner::RngSeed};

fn number(text: &str) -> Value {
    text.parse::<Number>().unwrap().into()
}

fn any_value() -> impl Strategy<Value = Value> {
    let lower = Some(Bound { number: 1.into(), inclusive: false });
    let without_content = vec![
        Value::NULL,
        Value::DYNAMIC,
        Value::null(Type::list(Type::Bool)),
        Value::refined(
            Type::String,
            Refinements { not_null: true, prefix: Some("a-".into()), ..Refinements::default() },
        ),
        Value::refined(Type::Number, Refinements { lower, ..Refinements::default() }),
        Value::refined(
            Type::set(Type::Bool),
            Refinements { min_length: 1, max_length: Some(2), ..Refinements::default() },
        ),
    ];
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        ".{0,6}".prop_map(Value::from),
        "-?[1-9][0-9]{0,24}(\\.[0-9]{1,24})?".prop_map(|text| number(&text)),
        prop::sample::select(without_content),
    ];
    leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::tuple),
            prop::collection::vec(("value|type|a", inner.clone()), 0..4).prop_map(Value::object),
            inner.clone().prop_map(|item| Value::list(Type::Dynamic, [item.clone(), item])),
            inner.clone().prop_map(|item| Value::set(Type::Dynamic, [item])),
            inner.clone().prop_map(|item| Value::map(Type::Dynamic, [("k", item)])),
            inner.prop_map(|item| item.marked(Marks::SENSITIVE)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_value_survives_every_form_typed_or_in_a_dynamic_slot(value in any_value()) {
        for ty in [value.ty().clone(), Type::Dynamic] {
            prop_assert_eq!(&from_core(&to_core(&value, &ty), &ty).unwrap(), &value);
            let bytes = msgpack::encode(&value, &ty).unwrap();
            prop_assert_eq!(msgpack::decode(&bytes, &ty).unwrap(), value.unmarked_deep());
            let known = value.unknown_as_null().unmarked_deep();
            let text = json::encode(&known, &ty).unwrap();
            prop_assert_eq!(json::decode(text.as_bytes(), &ty).unwrap(), known);
        }
    }

    #[test]
    fn a_message_cut_short_is_refused(value in any_value(), cut in any::<prop::sample::Index>()) {
        let bytes = msgpack::encode(&value, &Type::Dynamic).unwrap();
        prop_assert!(msgpack::decode(&bytes[..cut.index(bytes.len())], &Type::Dynamic).is_err());
    }

    #[test]
    fn marks_come_back_at_their_paths(value in any_value()) {
        let mut restored = value.unmarked_deep();
        for path in value.marked_paths(Marks::SENSITIVE) {
            restored = restored.marked_at(&path.0, Marks::SENSITIVE);
        }
        prop_assert_eq!(&restored, &value);
        prop_assert_eq!(value.unmarked_deep().marked_like(&value), value);
    }
}

#[test]
fn a_number_travels_as_a_float_only_if_that_loses_nothing() {
    let encoded = |text| msgpack::encode(&number(text), &Type::Number).unwrap();
    assert_eq!(encoded("7"), [7]);
    assert_eq!(encoded("0.5"), [0xcb, 0x3f, 0xe0, 0, 0, 0, 0, 0, 0]);
    assert_eq!(encoded("0.1"), b"\xa30.1");
}

#[test]
fn a_dynamic_slot_names_its_type() {
    let value = Value::list(Type::String, ["a".into()]);
    assert_eq!(json::encode(&value, &Type::Dynamic).unwrap(), r#"{"type":["list","string"],"value":["a"]}"#);
    assert_eq!(msgpack::encode(&true.into(), &Type::Dynamic).unwrap(), b"\x92\xc4\x06\"bool\"\xc3");
}

#[test]
fn deep_json_is_refused() {
    let text = "[".repeat(10_000) + &"]".repeat(10_000);
    assert!(json::parse(text.as_bytes()).unwrap_err().message.contains("nested more than"));
}

#[test]
fn a_mismatch_gives_its_path_but_no_key_of_a_secret() {
    let (ty, tags) = (Type::map(Type::map(Type::Number)), Value::object([("CANARY", "x".into())]));
    let message = |tags| convert(&Value::object([("tags", tags)]), &ty).unwrap_err().to_string();
    assert!(message(tags.clone()).starts_with(r#"at `["tags"]["CANARY"]`, a number is required"#));
    assert!(message(tags.marked(Marks::SENSITIVE)).starts_with(r#"at `["tags"]`, a number is required"#));
}

#[test]
fn a_set_with_a_secret_member_is_secret_as_a_whole() {
    let set = Value::set(Type::String, ["a".into(), Value::from("b").marked(Marks::SENSITIVE)]);
    assert_eq!(format!("{set:?}"), r#""[secret]" (set of string)"#);
}

#[test]
fn a_schema_marks_and_blanks_attributes_inside_blocks() {
    let text = Attribute::optional(Type::String);
    let attributes = [
        ("key".into(), Attribute { sensitive: true, ..text.clone() }),
        ("once".into(), Attribute { write_only: true, ..text }),
    ];
    let block = Block { attributes: attributes.into(), ..Block::default() };
    let users = NestedBlock { nesting: Nesting::List, block, ..NestedBlock::default() };
    let schema = Block { blocks: [("user".into(), users)].into(), ..Block::default() };
    let value = json::decode(br#"{"user": [{"key": "k", "once": "o"}]}"#, &schema.implied_type()).unwrap();
    let stored = schema.mark_sensitive(&schema.without_write_only(&value));
    assert_eq!(stored.to_string(), r#"{"user":[{"key":"[secret]","once":null}]}"#);
}
