//! The project, backend, stack and key that a command works on.

mod backend;
mod commit;
mod keys;
mod locking;
mod source;
mod workspace;

use std::path::PathBuf;

use plumb_core::{Config, Result, Value, failure, json};
use plumb_project::{ConfigKey, Project, StackSettings, secure};
use plumb_state::{HistoryEntry, SecretsManager, Stack};

pub use self::{backend::*, keys::*, locking::*, source::*, workspace::*};
use crate::app::App;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct StackFlags {
    /// The stack to use, in place of the selected one
    #[arg(short, long)]
    pub stack: Option<String>,
    /// The settings file to use, in place of Pulumi.STACK.yaml
    #[arg(long, value_name = "FILE")]
    pub config_file: Option<PathBuf>,
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct ConfigFlags {
    /// Save a setting first
    #[arg(short, long, value_name = "KEY=VALUE")]
    pub config: Vec<String>,
    /// Read the keys of `--config` as paths into maps and lists
    #[arg(long)]
    pub config_path: bool,
}

/// One stack of the project in the working directory.
pub struct Session {
    pub workspace: Workspace,
    pub project: Project,
    pub stack: Stack,
    pub settings: StackSettings,
}

impl Session {
    /// This reads no state and derives no key.
    pub async fn open(app: &App, flags: &StackFlags) -> Result<Self> {
        let workspace = Workspace::of(app, Some(app.project()?)).await?;
        let stack = workspace.stack(flags.stack.as_deref()).await?;
        Self::of(workspace, stack, flags.config_file.clone())
    }

    pub fn of(workspace: Workspace, stack: Stack, config_file: Option<PathBuf>) -> Result<Self> {
        let project = workspace.project.clone().ok_or_else(|| workspace.app.no_project())?;
        if stack.name().project() != &*project.name {
            return Err(failure!("`{}` is not a stack of this project, `{}`", stack.name(), project.name)
                .with_hint("run the command in the folder of that stack's project"));
        }
        let path = config_file.unwrap_or_else(|| project.settings_path(stack.name().stack()));
        Ok(Self { settings: StackSettings::load(&path, &project.name)?, workspace, project, stack })
    }

    /// Saves the settings that were given with `--config`.
    pub fn set_config(&mut self, flags: &ConfigFlags) -> Result<()> {
        for pair in &flags.config {
            let (key, typed) = ConfigKey::split_pair(flags.config_path, pair, &self.project.name)?;
            self.settings.set(&key, key.value_of(typed))?;
        }
        self.settings.save()
    }

    /// The stack's key: the one that its settings name, else its state's, else a new one.
    pub async fn secrets(&mut self) -> Result<SecretsManager> {
        let (keyring, recorded) = (self.workspace.backend.keyring(), self.settings.key_settings()?);
        let known = match provider_in(&recorded) {
            None if is_passphrase(recorded.provider.as_deref()) => {
                self.stack.overview().await?.secrets_provider
            }
            known => known,
        };
        if let Some(provider) = known {
            return keyring.open(&provider).await;
        }
        refuse_to_strand_secrets(&self.settings)?;
        let key = keyring.create(recorded.provider.as_deref().unwrap_or_default()).await?;
        record_key(&mut self.settings, key.provider())?;
        self.settings.save()?;
        Ok(key)
    }

    /// Lets the work of [`Self::secrets`] begin in the background.
    pub fn prepare_secrets(&self) -> Result<()> {
        if let Some(provider) = provider_in(&self.settings.key_settings()?) {
            self.workspace.backend.keyring().prepare(provider);
        }
        Ok(())
    }

    /// The configuration for a run: decrypted, with the project's defaults, and checked against its types.
    pub async fn config(&mut self) -> Result<Config> {
        let config = self.unchecked_config(true).await?;
        self.project.check_config(&config, self.stack.name().stack())?;
        Ok(config)
    }

    /// The settings and the project's defaults. Unless `decrypt` is set, secrets are blank.
    pub async fn unchecked_config(&mut self, decrypt: bool) -> Result<Config> {
        let key = if decrypt && self.settings.has_secrets() { Some(self.secrets().await?) } else { None };
        self.project.with_defaults(self.settings.config(key.as_ref().map(|key| key as _))?)
    }

    /// Changes a setting in memory, encrypting what is marked as secret.
    pub async fn put(&mut self, name: &ConfigKey, value: &Value) -> Result<()> {
        if !value.contains_secret() {
            return self.settings.set(name, value.clone());
        }
        let key = self.secrets().await?;
        record_key(&mut self.settings, key.provider())?;
        self.settings.set(name, secure::encrypt(value, &key)?)
    }

    /// Copies one setting, or all, from another stack into memory.
    pub async fn copy_settings(&mut self, source: &mut Self, only: Option<ConfigKey>) -> Result<()> {
        let all = || source.settings.entries().map(|(full, _)| ConfigKey::whole(full.clone())).collect();
        for name in only.map_or_else(all, |name| vec![name]) {
            let missing = || {
                failure!("`{}` has no setting `{name}`", source.stack.name().stack())
                    .with_hint("`plumb config --stack NAME` lists a stack's settings")
            };
            let mut value = source.settings.get(&name).ok_or_else(missing)?.clone();
            if secure::holds_secret(&value) {
                value = secure::decrypt(&value, &source.secrets().await?)?;
            }
            self.put(&name, &value).await?;
        }
        Ok(())
    }

    /// The record of an operation that starts now, with the settings as they are stored.
    pub fn history_entry(&self, kind: &str, message: &str) -> Result<HistoryEntry> {
        let mut entry = HistoryEntry::new(kind, message);
        commit::describe_commit(&self.project.root, &mut entry);
        for (name, stored) in self.settings.entries() {
            let stored = plumb_project::as_setting(stored.clone());
            entry.config.insert(
                name.to_string(),
                serde_json::to_value(json::Encoded(&stored, json::Secrets::Masked))?,
            );
        }
        Ok(entry)
    }
}
