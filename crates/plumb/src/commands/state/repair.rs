use std::collections::HashSet;

use plumb_core::{Context, Fold, Result, Snapshot};

use super::edit::{Edit, EditFlags};
use crate::app::App;

/// Mend a state whose resources are out of order or refer to ones that are gone
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb state repair --stack dev")]
pub struct Arguments {
    #[command(flatten)]
    flags: EditFlags,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        self.flags.apply_to_broken(app, "state repair", |snapshot, _| repair(snapshot)).await
    }
}

fn repair(snapshot: &Snapshot) -> Result<Edit> {
    if snapshot.verify().is_ok() {
        return Ok(Edit { snapshot: snapshot.clone(), lines: Vec::new() });
    }
    let ordered = Fold::new(snapshot).ordered();
    let mut lines = Vec::new();
    if !ordered.is_sorted_by_key(|(slot, _)| *slot) {
        lines.push("list each resource after those that it needs".to_owned());
    }
    for (slot, entry) in &ordered {
        let mut accounted_for: HashSet<_> = entry.references().collect();
        let dropped = snapshot.resources[*slot].references().filter(|urn| accounted_for.insert(urn));
        lines.extend(dropped.map(|urn| format!("drop the reference from {} to {urn}", entry.selector())));
    }
    let snapshot =
        Snapshot { resources: ordered.into_iter().map(|(_, entry)| entry).collect(), ..snapshot.clone() };
    (snapshot.verify().context("the state cannot be repaired without a choice of yours"))
        .hint("edit the output of `plumb stack export`, then `plumb stack import` it")?;
    Ok(Edit { snapshot, lines })
}
