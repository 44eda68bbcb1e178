use itertools::Itertools;
use plumb_core::{
    Map, Resource, Result,
    json::{Encoded, Secrets},
    text,
};
use plumb_tfstate::object::{self, Record};

use super::list::{flags, listed, summary, title};
use crate::{app::App, session::StateSource, terminal};

/// Print what the state holds about resources
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plumb state show '**::logs'\n  plumb state show --file terraform.tfstate aws_vpc.main"
)]
pub struct Arguments {
    /// URNs, URN patterns or Terraform addresses
    #[arg(required = true)]
    resources: Vec<String>,
    /// Print a JSON list
    #[arg(short, long)]
    json: bool,
    /// Print secrets in plain text
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    source: StateSource,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let snapshot = self.source.snapshot(app, self.show_secrets).await?;
        let entries = listed(&snapshot, &self.resources)?;
        if !self.show_secrets && entries.iter().any(|entry| object::is_sealed(entry)) {
            terminal::note(
                "Values are hidden, as no provider has yet said which are sensitive. Pass `--show-secrets` to see them.",
            );
        }
        if self.json {
            terminal::print_json(
                &entries.iter().map(|entry| self.as_json(entry)).collect::<Result<Vec<_>>>()?,
            )
        } else {
            terminal::print(
                entries.iter().map(|entry| self.as_text(entry)).collect::<Result<Vec<_>>>()?.join("\n\n"),
            )
        }
    }

    fn as_json(&self, entry: &Resource) -> Result<serde_json::Value> {
        let mut fields = summary(entry);
        for (name, properties) in self.sections(entry)? {
            fields[name] = serde_json::to_value(Encoded(&properties, Secrets::Masked))?;
        }
        Ok(fields)
    }

    fn as_text(&self, entry: &Resource) -> Result<String> {
        let mut lines = vec![title(entry)];
        lines.extend(entry.id.iter().map(|id| format!("  id: {id}")));
        lines.extend(
            Some(flags(entry))
                .filter(|flags| !flags.is_empty())
                .map(|f| format!("  flags: {}", f.join(", "))),
        );
        if !entry.dependencies.is_empty() {
            lines.push(format!(
                "  depends on: {}",
                entry.dependencies.iter().map(|urn| urn.name()).join(", ")
            ));
        }
        for (name, properties) in
            self.sections(entry)?.iter().filter(|(_, properties)| !properties.is_empty())
        {
            lines.push(format!("  {name}:"));
            for (key, value) in properties.iter() {
                let value = serde_json::to_string_pretty(&Encoded(value, Secrets::Masked))?;
                lines.push(format!("    {key} = {}", value.replace('\n', "\n    ")));
            }
        }
        Ok(text::printable(&lines.join("\n")).into_owned())
    }

    fn sections(&self, entry: &Resource) -> Result<Vec<(&'static str, Map)>> {
        let shown =
            |properties: &Map| if self.show_secrets { properties.reveal_all() } else { properties.clone() };
        let outputs = match self.show_secrets && object::is_sealed(entry) {
            true => Record::of(entry)?.attributes(&entry.outputs)?,
            false => shown(&entry.outputs),
        };
        Ok(match entry.address() {
            Some(_) => vec![("attributes", outputs)],
            None => vec![("inputs", shown(&entry.inputs)), ("outputs", outputs)],
        })
    }
}
