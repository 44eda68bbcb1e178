//! plumb's vocabulary as Pulumi's protocol writes it.

mod options;
mod status;
mod value;

use std::collections::BTreeMap;

use plumb_core::{Config, Result, Text, Urn};
use plumb_pulumi_proto as pb;

pub(crate) use self::{options::*, status::*, value::*};

/// The protocol writes an absent string as an empty one.
pub(crate) fn text(text: &str) -> Option<Text> {
    (!text.is_empty()).then(|| text.into())
}

pub(crate) fn parse_optional<T: std::str::FromStr<Err: std::error::Error>>(text: &str) -> Result<Option<T>> {
    Ok((!text.is_empty()).then(|| text.parse()).transpose()?)
}

pub(crate) fn parse_all<T: std::str::FromStr<Err: std::error::Error>>(texts: &[String]) -> Result<Vec<T>> {
    Ok(texts.iter().map(|text| text.parse()).collect::<Result<_, _>>()?)
}

pub(crate) fn strings<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect()
}

pub(crate) fn optional_string<T: ToString>(item: Option<T>) -> String {
    item.map(|item| item.to_string()).unwrap_or_default()
}

pub(crate) type Dependencies = BTreeMap<Text, Vec<Urn>>;

pub(crate) fn decode_dependencies(by_key: &BTreeMap<String, pb::Urns>) -> Result<Dependencies> {
    by_key.iter().map(|(key, urns)| Ok((key.as_str().into(), parse_all(&urns.urns)?))).collect()
}

pub(crate) fn encode_dependencies<'a>(
    by_key: impl IntoIterator<Item = (&'a Text, &'a Vec<Urn>)>,
) -> BTreeMap<String, pb::Urns> {
    by_key.into_iter().map(|(key, urns)| (key.to_string(), pb::Urns { urns: strings(urns) })).collect()
}

/// A stack's configuration as SDKs read it, with its secrets in clear.
pub(crate) struct PlainConfig {
    pub values: BTreeMap<String, String>,
    pub secret_keys: Vec<String>,
}

impl PlainConfig {
    pub fn of(config: &Config) -> Self {
        let secrets = config.0.iter().filter(|(_, value)| value.contains_secret());
        Self {
            values: config
                .0
                .iter()
                .map(|(key, value)| (key.to_string(), Config::reveal_text(value)))
                .collect(),
            secret_keys: secrets.map(|(key, _)| key.to_string()).collect(),
        }
    }

    pub fn variables(&self) -> Result<[(&'static str, String); 2]> {
        Ok([
            ("PULUMI_CONFIG", serde_json::to_string(&self.values)?),
            ("PULUMI_CONFIG_SECRET_KEYS", serde_json::to_string(&self.secret_keys)?),
        ])
    }
}

pub(crate) fn parallel(run: &plumb_core::Run) -> i32 {
    i32::try_from(run.parallel).unwrap_or(i32::MAX)
}
