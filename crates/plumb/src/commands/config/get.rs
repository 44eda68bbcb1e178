//! `config` and `config get`.

use std::collections::BTreeMap;

use plumb_core::{Config, PropertyPath, Result, Segment, Value, failure, json, text};
use plumb_project::{ConfigKey, secure};
use serde::{Deserialize, Serialize};

use crate::{session::Session, terminal};

/// A setting as `--json` prints it and the Automation APIs read it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SettingJson {
    /// As a program reads it. Absent for a secret that is not shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// The same, if it is a list or a map.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object_value: Option<serde_json::Value>,
    #[serde(default)]
    pub secret: bool,
}

impl SettingJson {
    pub fn new(value: &Value, show_secrets: bool) -> Self {
        let secret = value.contains_secret();
        let text = (show_secrets || !secret).then(|| Config::reveal_text(value));
        let is_object = matches!(value, Value::List(_) | Value::Map(_));
        let object_value =
            text.as_ref().filter(|_| is_object).and_then(|text| serde_json::from_str(text).ok());
        Self { value: text, object_value, secret }
    }
}

#[derive(clap::Args)]
pub struct ListArguments {
    /// Print secrets in plain text
    #[arg(long)]
    show_secrets: bool,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

impl ListArguments {
    pub async fn run(self, mut session: Session) -> Result<()> {
        let Config(settings) = session.unchecked_config(self.show_secrets).await?;
        if self.json {
            let settings =
                settings.iter().map(|(key, value)| (key, SettingJson::new(value, self.show_secrets)));
            return terminal::print_json(&settings.collect::<BTreeMap<_, _>>());
        }
        let own = format!("{}:", session.project.name);
        let rows = settings.iter().map(|(key, value)| {
            let masked =
                value.rewrite(|part| (part.is_secret() && !self.show_secrets).then(|| json::MASK.into()));
            [key.strip_prefix(&own).unwrap_or(key).to_owned(), Config::reveal_text(&masked)]
        });
        terminal::print_table(["KEY", "VALUE"], rows)
    }
}

/// Print one setting, decrypted if it is secret
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plumb config get aws:region\n  plumb config get --path 'zones[0]'")]
pub struct Arguments {
    key: String,
    /// Read the key as a path into a map or a list
    #[arg(long)]
    path: bool,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

impl Arguments {
    pub async fn run(self, mut session: Session) -> Result<()> {
        let key = ConfigKey::parse_as(self.path, &self.key, &session.project.name)?;
        let is_secret = session.settings.get(&key).is_some_and(secure::holds_secret);
        let Config(settings) = session.unchecked_config(is_secret).await?;
        let path = PropertyPath([&[Segment::Key(key.full.clone())], &key.inside[..]].concat());
        let Some(value) = path.get(&settings.clone().into_iter().collect()) else {
            let hint = match text::closest(&key.full, settings.keys().map(|key| &**key)) {
                Some(near) if near != &*key.full => format!("did you mean `{near}`?"),
                _ => "`plumb config` lists the settings".to_owned(),
            };
            let stack = session.stack.name().stack();
            return Err(
                failure!("configuration key '{}' not found for stack '{stack}'", self.key).with_hint(hint)
            );
        };
        match self.json {
            true => terminal::print_json(&SettingJson::new(&value, true)),
            false => terminal::print(Config::reveal_text(&value)),
        }
    }
}
