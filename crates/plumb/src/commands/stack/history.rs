use std::collections::BTreeMap;

use itertools::Itertools;
use plumb_core::{Result, Value, json, text};
use plumb_project::secure;
use plumb_state::{HistoryEntry, Page, Stack};
use serde_json::json;

use super::Chosen;
use crate::{
    app::App,
    commands::{
        config::SettingJson,
        hosted::{self, Anything},
    },
    terminal::{self, Format},
};

/// What Pulumi's tools expect in place of a secret whose key is not at hand.
const UNREADABLE: &str = "ERROR_UNABLE_TO_DECRYPT";

/// List the stack's numbered versions, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb stack history --page-size 20", mut_arg("stack", |arg| arg.global(true)))]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    stack: Chosen,
    #[command(flatten)]
    format: Format,
    /// In JSON, print secret settings in plain text
    #[arg(long)]
    show_secrets: bool,
    /// How many versions to list; 0 lists all
    #[arg(long, default_value_t = 10, value_name = "COUNT")]
    page_size: usize,
    /// Which page to list, from 1
    #[arg(long, default_value_t = 1)]
    page: usize,
    /// Dates are in full with or without this.
    #[arg(long, hide = true)]
    full_dates: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Delete old versions and their backups; the rest keep their numbers
    #[command(after_help = "Example:\n  plumb stack history prune --keep 50")]
    Prune {
        /// How many of the newest versions to keep
        #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
        keep: u32,
        /// Do not ask for confirmation
        #[arg(short, long)]
        yes: bool,
    },
    Events(Anything),
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let (_, stack) = self.stack.open(app).await?;
        match self.command {
            None => self.list(&stack).await,
            Some(Command::Events(_)) => Err(hosted::refusal("stack history events")),
            Some(Command::Prune { keep, yes }) => {
                app.terminal.confirm(
                    yes,
                    &format!("Delete all versions of `{}` but the last {keep}?", stack.name().stack()),
                )?;
                terminal::note(format!(
                    "Deleted {}",
                    text::count(stack.prune_history(keep as usize).await?, "version")
                ));
                Ok(())
            }
        }
    }

    async fn list(&self, stack: &Stack) -> Result<()> {
        let entries = stack.history(Some(Page { size: self.page_size, number: self.page })).await?;
        if !self.format.is_json() {
            let heading = ["VERSION", "KIND", "RESULT", "STARTED", "TOOK", "CHANGES", "MESSAGE"];
            return terminal::print_table(heading, entries.iter().map(row));
        }
        let mut listed = Vec::new();
        for entry in &entries {
            listed.push(json!({
                "version": entry.version,
                "kind": entry.kind,
                "startTime": terminal::json_time(entry.start_time),
                "message": entry.message,
                "environment": entry.environment,
                "config": self.settings(stack, entry).await?,
                "result": entry.result,
                "endTime": terminal::json_time(entry.end_time),
                "resourceChanges": entry.resource_changes,
            }));
        }
        terminal::print_json(&listed)
    }

    /// Secrets are under the key that the stack had at the time.
    async fn settings(&self, stack: &Stack, entry: &HistoryEntry) -> Result<BTreeMap<String, SettingJson>> {
        let stored =
            entry.config.iter().map(|(name, stored)| Ok((name, json::parse_exact(&stored.to_string())?)));
        let stored: Vec<(&String, Value)> = stored.collect::<Result<_>>()?;
        let mut key = None;
        if self.show_secrets
            && stored.iter().any(|(_, value)| secure::holds_secret(value))
            && let Some(provider) = stack.version(entry.version).await?.secrets_provider()
        {
            let unreadable =
                |failure| terminal::warn(format!("the secrets of version {}: {failure}", entry.version));
            key = stack.backend().keyring().open(provider).await.map_err(unreadable).ok();
        }
        let shown = |stored: &Value| match key.as_ref().map(|key| secure::decrypt(stored, key)) {
            Some(Ok(value)) => value,
            _ if secure::holds_secret(stored) => Value::from(UNREADABLE).into_secret(),
            _ => stored.clone(),
        };
        Ok(stored
            .iter()
            .map(|(name, stored)| (name.to_string(), SettingJson::new(&shown(stored), self.show_secrets)))
            .collect())
    }
}

fn row(entry: &HistoryEntry) -> [String; 7] {
    let changes = entry.resource_changes.iter().filter(|(op, count)| *op != "same" && **count > 0);
    [
        entry.version.to_string(),
        entry.kind.clone(),
        json!(entry.result).as_str().unwrap_or_default().to_owned(),
        terminal::local_time(entry.start_time),
        format!("{:#}", entry.end_time.duration_since(entry.start_time)),
        changes.map(|(op, count)| format!("{count} {op}")).join(", "),
        entry.message.lines().next().unwrap_or_default().to_owned(),
    ]
}
