use std::collections::BTreeMap;

use crate::{Map, Text, Value, json};

/// A stack's configuration, decrypted, by full key (`namespace:name`). Secrets keep their marks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config(pub BTreeMap<Text, Value>);

impl Config {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    /// The settings of one namespace by their short names, as a default provider is given them:
    /// each a string, secret if any part of it is.
    pub fn of_package(&self, package: &str) -> Map {
        let settings = self.0.iter().filter_map(|(key, value)| {
            let name = key.strip_prefix(package)?.strip_prefix(':')?;
            let text = Value::from(Self::reveal_text(value));
            Some((name, if value.contains_secret() { text.into_secret() } else { text }))
        });
        settings.collect()
    }

    /// A setting as SDKs and providers read it: a string as it is, anything else as JSON.
    /// This exposes secrets.
    pub fn reveal_text(value: &Value) -> String {
        match value.reveal() {
            Value::String(text) => text.to_string(),
            Value::Null => String::new(),
            other => json::to_string(other, json::Secrets::Revealed).unwrap_or_default(),
        }
    }
}
