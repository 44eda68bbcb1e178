//! Values that repeat a secret, whole, without its mark.

use std::collections::HashSet;

use crate::{Map, Text, Value};

/// The texts of some secrets.
pub struct Echoes {
    texts: HashSet<Text>,
    shortest: usize,
}

impl Default for Echoes {
    /// Shorter secrets equal too many innocent values.
    fn default() -> Self {
        Self::no_shorter_than(3)
    }
}

impl Echoes {
    pub fn no_shorter_than(shortest: usize) -> Self {
        Self { texts: HashSet::new(), shortest }
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Learns the strings and numbers in the secret parts of a value.
    pub fn learn(&mut self, value: &Value) {
        self.gather(value, false);
    }

    pub fn learn_all(&mut self, values: &Map) {
        values.values().for_each(|value| self.learn(value));
    }

    /// The properties, in which each value that equals one of the secrets is secret too.
    pub fn marked(&self, properties: &Map) -> Map {
        if self.is_empty() {
            return properties.clone();
        }
        properties.rewrite(|value| {
            let is_echo = || text_of(value).is_some_and(|text| self.texts.contains(&text));
            (value.is_secret() || is_echo()).then(|| value.clone().into_secret())
        })
    }

    fn gather(&mut self, value: &Value, is_secret: bool) {
        match value {
            Value::Secret(inner) => self.gather(inner, true),
            Value::Ephemeral(inner) => self.gather(inner, is_secret),
            Value::Output(output) => self.gather(&output.value, is_secret),
            Value::List(items) | Value::Set(items) => {
                items.iter().for_each(|item| self.gather(item, is_secret))
            }
            Value::Map(map) => match typed_content(map) {
                Some(content) => self.gather(content, is_secret),
                None => map.values().for_each(|item| self.gather(item, is_secret)),
            },
            _ if is_secret => self.texts.extend(text_of(value).filter(|text| text.len() >= self.shortest)),
            _ => {}
        }
    }
}

/// Terraform stores a value that may be of any type beside the words of its type, which are no secret.
fn typed_content(map: &Map) -> Option<&Value> {
    map.get("value").filter(|_| map.len() == 2 && map.get("type").is_some_and(|ty| !ty.is_secret()))
}

fn text_of(value: &Value) -> Option<Text> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string().into()),
        _ => None,
    }
}
