use std::collections::HashMap;

use itertools::Itertools;
use plumb_core::{
    Diff, Echoes, Map, Resource, Result, Role, Snapshot, Value,
    json::{Encoded, Secrets},
};
use plumb_report::{Detail, Line, Row, Tone};
use plumb_state::{Deployment, Stack};
use serde::Serialize;

use super::Chosen;
use crate::{
    app::App,
    commands::state,
    terminal::{self, Format},
};

/// Compare two versions of the stack's state
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plumb stack diff 4 5\n  plumb stack diff 4")]
pub struct Arguments {
    /// A version from `plumb stack history`
    from: u64,
    /// Another version [default: the current state]
    to: Option<u64>,
    #[command(flatten)]
    stack: Chosen,
    #[command(flatten)]
    format: Format,
    /// Print secrets in plain text
    #[arg(long)]
    show_secrets: bool,
}

#[derive(Serialize)]
struct Difference {
    resource: String,
    change: Presence,
    properties: Vec<Property>,
    #[serde(skip)]
    rows: Vec<Row>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Presence {
    Added,
    Removed,
    Changed,
}

#[derive(Serialize)]
struct Property {
    path: String,
    old: serde_json::Value,
    new: serde_json::Value,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let (_, stack) = self.stack.open(app).await?;
        let new = match self.to {
            Some(version) => stack.version(version).await?,
            None => stack.read().await?,
        };
        let (old, new) = self.open(&stack, &stack.version(self.from).await?, &new).await?;
        let differences = self.compare(&old, &new)?;
        if self.format.is_json() {
            return terminal::print_json(&differences);
        }
        if differences.is_empty() {
            terminal::note("No differences");
        }
        let lines = differences.iter().flat_map(Difference::lines).collect_vec();
        terminal::print_rendered(&plumb_report::paint(&lines, app.terminal.color))
    }

    /// Without both keys, all but the secrets can still be compared.
    async fn open(&self, stack: &Stack, old: &Deployment, new: &Deployment) -> Result<(Snapshot, Snapshot)> {
        let keyring = stack.backend().keyring();
        match tokio::try_join!(old.open(keyring), new.open(keyring)) {
            Err(failure) if !self.show_secrets => {
                terminal::warn(failure.within("secrets are not compared"));
                Ok((old.masked()?, new.masked()?))
            }
            opened => opened,
        }
    }

    fn compare(&self, old: &Snapshot, new: &Snapshot) -> Result<Vec<Difference>> {
        let key = |entry: &Resource| {
            (entry.urn.clone(), entry.condemned.then(|| (entry.id.clone(), entry.deposed_key.clone())))
        };
        let mut unmatched: HashMap<_, &Resource> = shown(old).map(|entry| (key(entry), entry)).collect();
        let mut echoes = Echoes::default();
        for entry in old.resources.iter().chain(&new.resources) {
            echoes.learn_all(&entry.inputs);
            echoes.learn_all(&entry.outputs);
        }
        let mut differences = Vec::new();
        for entry in shown(new) {
            let Some(before) = unmatched.remove(&key(entry)) else {
                differences.push(Difference::of(entry, Presence::Added));
                continue;
            };
            // What is secret on either side, by its place or by its text, is masked on both.
            let (before, after) = (echoes.marked(&facets(before)), echoes.marked(&facets(entry)));
            let (before, after) = (before.marked_like(&after), after.marked_like(&before));
            let properties = self.properties(&before, &after)?;
            if !properties.is_empty() {
                let detail = Detail { diff: true, secrets: self.show_secrets, ..Detail::default() };
                let rows = plumb_report::diff::between(&before, &after, detail);
                differences.push(Difference { properties, rows, ..Difference::of(entry, Presence::Changed) });
            }
        }
        let removed = shown(old).filter(|entry| unmatched.contains_key(&key(entry)));
        differences.extend(removed.map(|entry| Difference::of(entry, Presence::Removed)));
        Ok(differences)
    }

    fn properties(&self, old: &Map, new: &Map) -> Result<Vec<Property>> {
        let secrets = if self.show_secrets { Secrets::Revealed } else { Secrets::Masked };
        let changes = Diff::between(old, new).changes.into_iter().map(|change| {
            let side = |facets: &Map| {
                serde_json::to_value(Encoded(&change.path.get(facets).unwrap_or_default(), secrets))
            };
            Ok(Property { path: change.path.to_string(), old: side(old)?, new: side(new)? })
        });
        changes.collect()
    }
}

impl Difference {
    fn of(entry: &Resource, change: Presence) -> Self {
        Self { resource: state::title(entry), change, properties: Vec::new(), rows: Vec::new() }
    }

    fn lines(&self) -> impl Iterator<Item = Line> {
        let (tone, sign) = match self.change {
            Presence::Added => (Tone::Added, "+ "),
            Presence::Removed => (Tone::Removed, "- "),
            Presence::Changed => (Tone::Changed, "~ "),
        };
        let heading = Line::of(tone, sign).and(Tone::Strong, &self.resource);
        [heading].into_iter().chain(self.rows.iter().map(|row| row.to_line().indented(4)))
    }
}

fn shown(snapshot: &Snapshot) -> impl Iterator<Item = &Resource> {
    let entries = snapshot.resources.iter().map(|entry| &**entry);
    entries.filter(|entry| entry.role() != Role::Scaffolding || entry.urn.is_root())
}

/// All that is compared of an entry.
fn facets(entry: &Resource) -> Map {
    let flags = state::flags(entry).into_iter().map(|flag| (flag, Value::from(true)));
    let dependencies = entry.dependencies.iter().map(|urn| urn.name()).sorted().map(Value::from);
    (flags.collect::<Map>())
        .with("id", entry.id.clone())
        .with("dependencies", Value::list(dependencies))
        .with("inputs", entry.inputs.clone())
        .with("outputs", entry.outputs.clone())
}
