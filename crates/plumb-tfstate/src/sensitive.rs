//! The paths in an instance's `sensitive_attributes`. A dynamic slot's `{"value", "type"}` wrapper is not a step.

use plumb_core::{Map, Value};
use plumb_cty::{Path, Step};

/// The paths as a state file holds them.
pub fn encode(paths: &[Path]) -> Value {
    Value::list(paths.iter().map(|path| Value::list(path.0.iter().map(encode_step))))
}

fn encode_step(step: &Step) -> Value {
    let key = |ty: &str, value: Value| Value::from(Map::from([("type", ty.into()), ("value", value)]));
    let (kind, value) = match step {
        Step::Attribute(name) => ("get_attr", name.clone().into()),
        Step::Key(name) => ("index", key("string", name.clone().into())),
        Step::Index(index) => ("index", key("number", (*index as u64).into())),
    };
    Map::from([("type", kind.into()), ("value", value)]).into()
}

/// Reads what [`encode`] writes. A path is cut at a step of any other kind, so it covers more, never less.
pub fn decode(paths: &Value) -> Vec<Path> {
    let decode_path =
        |path: &Value| Path(path.as_list().unwrap_or_default().iter().map_while(decode_step).collect());
    paths.as_list().unwrap_or_default().iter().map(decode_path).collect()
}

fn decode_step(step: &Value) -> Option<Step> {
    let value = step.get("value")?;
    match (step.get("type")?.as_str()?, value.get("value")) {
        ("get_attr", _) => Some(Step::Attribute(value.as_text()?.clone())),
        ("index", Some(Value::String(key))) => Some(Step::Key(key.clone())),
        ("index", Some(Value::Number(index))) => Some(Step::Index(index.as_i64()?.try_into().ok()?)),
        _ => None,
    }
}
