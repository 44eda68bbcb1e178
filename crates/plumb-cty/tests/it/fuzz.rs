//! What a provider or a state holds is refused, or read as a value that can be written and read again.

use plumb_cty::{Refinements, Type, TypeExt, Value, convert, json, msgpack, unify};
use plumb_testkit::{fuzz_bytes, fuzz_json};

const TYPE: &str = r#"["object", {"a": ["list", "dynamic"], "b": ["set", ["map", "number"]], "c": ["tuple", ["bool", "string"]], "d": "dynamic"}]"#;
const VALUE: &str = r#"{"a": [{"type": "string", "value": "é"}, {"type": "string", "value": null}], "b": [{"k": 1.5}, {"l": 1e30}],
    "c": [true, "1"], "d": {"type": ["map", ["list", "bool"]], "value": {"k": [false]}}}"#;

#[test]
fn messages() {
    let ty = json::decode_type(TYPE.as_bytes()).unwrap();
    let known = json::decode(VALUE.as_bytes(), &ty).unwrap();
    let refined =
        Refinements { not_null: true, min_length: 1, max_length: Some(2), ..Refinements::default() };
    let unknown = Value::tuple([Value::refined(Type::list(Type::Bool), refined), Value::DYNAMIC]);
    let seeds = [known, unknown].map(|value| msgpack::encode(&value, &Type::Dynamic).unwrap());
    fuzz_bytes(5_000, &seeds, |bytes| {
        let Ok(value) = msgpack::decode(bytes, &Type::Dynamic) else { return false };
        let again = msgpack::encode(&value, &Type::Dynamic).unwrap();
        assert!(msgpack::decode(&again, &Type::Dynamic).is_ok());
        true
    });
}

#[test]
fn values_with_their_types() {
    let fixed = json::decode_type(TYPE.as_bytes()).unwrap();
    fuzz_json(2_000, &[format!("[{TYPE}, {VALUE}]")], |text| {
        let Ok((ty, value)) = serde_json::from_str::<(serde_json::Value, serde_json::Value)>(text) else {
            return false;
        };
        let Ok(ty) = json::decode_type(ty.to_string().as_bytes()) else { return false };
        assert_eq!(json::decode_type(json::encode_type(&ty).as_bytes()).unwrap(), ty);
        let Ok(value) = json::decode(value.to_string().as_bytes(), &ty) else { return false };
        let _ = convert(&value, &unify([&ty, &fixed]).unwrap_or_default());
        json::encode(&value, &ty)
            .inspect(|again| assert!(json::decode(again.as_bytes(), &ty).is_ok()))
            .is_ok()
    });
}
