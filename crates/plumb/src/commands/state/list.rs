use plumb_core::{Resource, Result, Role, Snapshot};
use serde_json::json;

use super::pick::{pick, slots};
use crate::{app::App, session::StateSource, terminal};

/// List the resources of a stack or a state file
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plumb state ls\n  plumb state ls --file terraform.tfstate module.network"
)]
pub struct Arguments {
    /// List only these URNs, URN patterns or Terraform addresses
    resources: Vec<String>,
    /// Print JSON, with types and IDs
    #[arg(short, long)]
    json: bool,
    #[command(flatten)]
    source: StateSource,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let snapshot = self.source.snapshot(app, false).await?;
        let entries = listed(&snapshot, &self.resources)?;
        if self.json {
            return terminal::print_json(&entries.into_iter().map(summary).collect::<Vec<_>>());
        }
        let lines: Vec<String> = entries.into_iter().map(title).collect();
        if lines.is_empty() { Ok(()) } else { terminal::print(lines.join("\n")) }
    }
}

/// What users think of as resources, among the entries that the selectors name, or among all.
pub fn listed<'a>(snapshot: &'a Snapshot, selectors: &[String]) -> Result<Vec<&'a Resource>> {
    let chosen = if selectors.is_empty() { slots(snapshot, |_| true) } else { pick(snapshot, selectors)? };
    let entries = chosen.into_iter().map(|slot| &*snapshot.resources[slot]);
    Ok(entries.filter(|entry| entry.role() != Role::Scaffolding).collect())
}

pub fn title(entry: &Resource) -> String {
    let suffix = match (&entry.deposed_key, entry.condemned) {
        (Some(key), true) => format!(" (deposed {key})"),
        (None, true) => " (replaced)".to_owned(),
        (_, false) => String::new(),
    };
    format!("{}{suffix}", entry.selector())
}

pub fn summary(entry: &Resource) -> serde_json::Value {
    let terraform_type = plumb_tfstate::object::source_and_type(entry).filter(|_| entry.address().is_some());
    json!({
        "urn": entry.urn,
        "address": entry.address(),
        "type": terraform_type.map_or(entry.ty(), |(_, ty)| ty),
        "id": entry.id,
        "flags": flags(entry),
    })
}

pub fn flags(entry: &Resource) -> Vec<&'static str> {
    let all = [
        ("protected", entry.protect),
        ("tainted", entry.taint),
        ("external", entry.external),
        ("retained on delete", entry.retain_on_delete),
        ("replaced", entry.condemned),
        ("awaiting replacement", entry.pending_replacement),
    ];
    all.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)).collect()
}
