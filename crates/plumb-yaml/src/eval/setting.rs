//! Settings, from the stack's configuration.

use plumb_core::{Config, Failure, Number, Value, json, text};

use super::Evaluator;
use crate::syntax::{Setting, SettingType, Span};

impl Evaluator<'_, '_> {
    pub(super) fn setting(&mut self, setting: &Setting, span: &Span) -> Value {
        let key = &setting.key;
        let stored = self.world.run.config.get(key).cloned();
        let Some(value) = stored.or_else(|| Some(self.bounded(setting.default.as_ref()?))) else {
            let secret = if setting.secret == Some(true) { "--secret " } else { "" };
            let hint = format!("run `plumb config set {secret}{}`", text::shell_quote(key));
            self.problems
                .failure(span, Failure::new(format!("the stack has no setting `{key}`")).with_hint(hint));
            return Value::UNKNOWN;
        };
        if setting.secret == Some(false) && value.contains_secret() {
            return self
                .fail(span, format!("`{key}` is secret in the stack, so it cannot have `secret: false`"));
        }
        let typed = match &setting.ty {
            None => value,
            Some(ty) => {
                convert(&value, ty).unwrap_or_else(|| self.fail(span, format!("`{key}` is not {}", name(ty))))
            }
        };
        if setting.secret == Some(true) { typed.into_secret() } else { typed }
    }
}

fn convert(value: &Value, ty: &SettingType) -> Option<Value> {
    match (value, ty) {
        (Value::Secret(inner), _) => convert(inner, ty).map(Value::into_secret),
        (Value::Unknown(_) | Value::Output(_), _)
        | (Value::String(_), SettingType::String)
        | (Value::Bool(_), SettingType::Boolean)
        | (Value::Number(_), SettingType::Number)
        | (Value::Map(_), SettingType::Object)
        | (Value::List(_), SettingType::List(None)) => Some(value.clone()),
        (Value::Number(number), SettingType::Integer) => number.as_i64().map(Value::from),
        (Value::Bool(_) | Value::Number(_), SettingType::String) => Some(Config::reveal_text(value).into()),
        (Value::String(text), SettingType::Boolean) => {
            text.to_lowercase().parse::<bool>().ok().map(Value::from)
        }
        (Value::String(text), SettingType::Number | SettingType::Integer) => {
            convert(&text.parse::<Number>().ok()?.into(), ty)
        }
        (Value::String(text), _) => {
            convert(&json::parse_exact(text).ok().filter(|parsed| parsed.as_str().is_none())?, ty)
        }
        (Value::List(items), SettingType::List(Some(item))) => {
            items.iter().map(|value| convert(value, item)).collect::<Option<Vec<_>>>().map(Value::from)
        }
        _ => None,
    }
}

fn name(ty: &SettingType) -> String {
    match ty {
        SettingType::String => "text".into(),
        SettingType::Number => "a number".into(),
        SettingType::Integer => "a whole number".into(),
        SettingType::Boolean => "`true` or `false`".into(),
        SettingType::Object => "a map".into(),
        SettingType::List(None) => "a list".into(),
        SettingType::List(Some(item)) => format!("a list in which each item is {}", name(item)),
    }
}
