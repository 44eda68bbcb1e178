//! Writing Pulumi's JSON formats, with plumb's additions as extra fields.

mod document;
mod log;
mod step;
mod summary;

use std::collections::BTreeMap;

use plumb_core::{Config, Diagnostic, Prelude, RunKind, Severity, Value, json};
use serde_json::json;

pub use self::log::EventLog;
pub(crate) use self::{document::document, summary::summary};

pub(crate) const SEVERITIES: [(Severity, &str); 5] = [
    (Severity::Debug, "debug"),
    (Severity::Info, "info"),
    (Severity::Stderr, "info#err"),
    (Severity::Warning, "warning"),
    (Severity::Error, "error"),
];

pub(crate) const KINDS: [(RunKind, &str); 4] = [
    (RunKind::Update, "update"),
    (RunKind::Refresh, "refresh"),
    (RunKind::Destroy, "destroy"),
    (RunKind::Import, "import"),
];

pub(crate) fn name_in<T: PartialEq>(names: &[(T, &'static str)], wanted: &T) -> &'static str {
    names.iter().find(|(item, _)| item == wanted).map_or("", |(_, name)| name)
}

pub(crate) fn named_in<T: Copy>(names: &[(T, &str)], wanted: &str) -> Option<T> {
    names.iter().find(|(_, name)| *name == wanted).map(|(item, _)| *item)
}

/// What a diagnostic's message follows.
pub(crate) fn prefix(severity: Severity) -> &'static str {
    match severity {
        Severity::Debug => "debug: ",
        Severity::Info | Severity::Stderr => "",
        Severity::Warning => "warning: ",
        Severity::Error => "error: ",
    }
}

/// What stands between a message and its hint. Pulumi's readers know no separate field for one.
pub(crate) const HINT: &str = "\nhint: ";

fn message(diagnostic: &Diagnostic) -> String {
    match &diagnostic.hint {
        Some(hint) => format!("{}{HINT}{hint}\n", diagnostic.message),
        None => format!("{}\n", diagnostic.message),
    }
}

fn prelude(prelude: &Prelude) -> serde_json::Value {
    json!({
        "config": config(&prelude.config),
        "project": prelude.project,
        "stack": prelude.stack,
        "kind": name_in(&KINDS, &prelude.kind),
        "isPreview": prelude.preview,
    })
}

fn config(config: &Config) -> BTreeMap<&str, String> {
    let masked = |value: &Value| {
        let hidden = |part: &Value| matches!(part, Value::Secret(_) | Value::Ephemeral(_));
        Config::reveal_text(&value.rewrite(|part| hidden(part).then(|| json::MASK.into())))
    };
    config.0.iter().map(|(key, value)| (&**key, masked(value))).collect()
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
