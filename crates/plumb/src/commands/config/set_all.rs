use std::collections::BTreeMap;

use plumb_core::{FailureKind, Result, Value, failure, json};
use plumb_project::ConfigKey;

use super::SettingJson;
use crate::session::Session;

/// Set several settings, all or none
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb config set-all --plaintext size=3 --plaintext zone=a")]
pub struct Arguments {
    /// A setting to store as it is
    #[arg(long, value_name = "KEY=VALUE")]
    plaintext: Vec<String>,
    /// A setting to encrypt
    #[arg(long, value_name = "KEY=VALUE")]
    secret: Vec<String>,
    /// Read the keys as paths into maps and lists
    #[arg(long)]
    path: bool,
    /// Settings in the form that `plumb config --json` prints
    #[arg(long, conflicts_with_all = ["plaintext", "secret", "path"])]
    json: Option<String>,
}

impl Arguments {
    pub async fn run(self, mut session: Session) -> Result<()> {
        let project = &*session.project.name;
        let mut settings = self.json.as_ref().map_or(Ok(Vec::new()), |text| from_json(text, project))?;
        for pair in &self.plaintext {
            let (key, typed) = ConfigKey::split_pair(self.path, pair, project)?;
            settings.push((key.clone(), key.value_of(typed)));
        }
        for pair in &self.secret {
            let (key, typed) = ConfigKey::split_pair(self.path, pair, project)?;
            settings.push((key, Value::from(typed).into_secret()));
        }
        for (key, value) in settings {
            session.put(&key, &value).await?;
        }
        session.settings.save()
    }
}

fn from_json(text: &str, project: &str) -> Result<Vec<(ConfigKey, Value)>> {
    // The parser's own message would quote the value, which may be a secret.
    let settings: BTreeMap<String, SettingJson> = serde_json::from_str(text).map_err(|error| {
        failure!("`--json` is not valid at line {}, column {}", error.line(), error.column())
            .with_hint(r#"write {"KEY": {"value": "TEXT", "secret": false}}"#)
            .of_kind(FailureKind::Usage)
    })?;
    let read = |(key, setting): (String, SettingJson)| {
        let value = match (setting.object_value, setting.value) {
            (Some(object), _) => json::parse_exact(&object.to_string())?,
            (None, Some(text)) => text.into(),
            (None, None) => return Err(failure!("`--json` gives no value for `{key}`")),
        };
        Ok((ConfigKey::parse(&key, project)?, if setting.secret { value.into_secret() } else { value }))
    };
    settings.into_iter().map(read).collect()
}
