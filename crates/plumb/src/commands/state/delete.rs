use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use plumb_core::{Change, Resource, Result, Role, Slot, Snapshot, Urn, failure};

use super::{
    edit::{Edit, EditFlags},
    pick::{pick, slots},
};
use crate::app::App;

/// Forget resources, leaving the real objects as they are
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plumb state delete 'urn:pulumi:dev::web::aws:s3/bucket:Bucket::logs'\n  \
    plumb state delete 'aws_subnet.private[0]' module.old"
)]
pub struct Arguments {
    /// URNs or Terraform addresses
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    resources: Vec<String>,
    /// Forget every resource
    #[arg(long)]
    all: bool,
    /// Forget protected resources too
    #[arg(long)]
    force: bool,
    /// Also forget what depends on them
    #[arg(long)]
    target_dependents: bool,
    /// Forget only the replaced objects that are waiting to be deleted
    #[arg(long, alias = "deposed")]
    replaced: bool,
    #[command(flatten)]
    flags: EditFlags,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        self.flags.apply(app, "state delete", |snapshot, _| self.edit(snapshot)).await
    }

    fn edit(&self, snapshot: &Snapshot) -> Result<Edit> {
        let mut chosen = if self.all { slots(snapshot, |_| true) } else { pick(snapshot, &self.resources)? };
        if self.replaced {
            chosen.retain(|slot| snapshot.resources[*slot].condemned);
        } else {
            self.refuse_ambiguity(snapshot, &chosen)?;
        }
        let dependents = self.dependents(snapshot, &chosen);
        if !dependents.is_empty() && !self.target_dependents {
            let list = dependents.iter().map(|slot| snapshot.resources[*slot].selector()).join("\n  ");
            return Err(failure!("these resources depend on what would be forgotten:\n  {list}")
                .with_hint("forget them too with `--target-dependents`"));
        }
        chosen.extend(dependents);
        let entries = chosen.iter().map(|slot| &snapshot.resources[*slot]);
        if let Some(protected) = entries.clone().find(|entry| entry.protect && !self.force) {
            return Err(
                failure!("`{}` is protected", protected.selector()).with_hint("pass `--force` to forget it")
            );
        }
        let lines = entries.map(|entry| format!("forget {}", super::list::title(entry))).collect();
        Ok(Edit::of_changes(snapshot, chosen.iter().map(|&slot| Change::Remove { slot }), lines))
    }

    fn refuse_ambiguity(&self, snapshot: &Snapshot, chosen: &BTreeSet<Slot>) -> Result<()> {
        let mut shared = chosen.iter().map(|slot| snapshot.resources[*slot].urn.as_str()).duplicates();
        match shared.find(|urn| self.resources.iter().any(|typed| typed == urn)) {
            Some(urn) => Err(failure!("`{urn}` names several objects, as a replacement is unfinished")
                .with_hint("finish it with `plumb up`, or forget the old objects with `--replaced`")),
            None => Ok(()),
        }
    }

    /// The entries that could not stay, directly or not.
    fn dependents(&self, snapshot: &Snapshot, chosen: &BTreeSet<Slot>) -> Vec<Slot> {
        let mut gone: HashSet<&Urn> = HashSet::new();
        let mut gone_providers = HashSet::new();
        let mut dependents = Vec::new();
        for (slot, entry) in snapshot.resources.iter().enumerate() {
            let is_stranded =
                entry.provider.as_ref().is_some_and(|provider| gone_providers.contains(provider))
                    || entry.parent.iter().any(|parent| gone.contains(parent))
                    || (self.is_bound_by_dependencies(entry)
                        && entry.prerequisites().any(|urn| gone.contains(urn)));
            let is_chosen = chosen.contains(&slot);
            if is_chosen || is_stranded {
                gone.extend((!entry.condemned).then_some(&entry.urn));
                gone_providers.extend(entry.as_provider());
                dependents.extend((!is_chosen).then_some(slot));
            }
        }
        dependents
    }

    /// Terraform lets a resource be forgotten while others depend on it.
    fn is_bound_by_dependencies(&self, entry: &Resource) -> bool {
        self.target_dependents || entry.address().is_none() || entry.role() == Role::Scaffolding
    }
}
