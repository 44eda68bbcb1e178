//! Deleting ahead in a stack that has both a program's own resources and a module's.
//!
//! A module's resources do not record which input came from where, so no provider can be asked whether one
//! could outlive what it depends on. The preview has planned each of them, and says which ones go.

use std::collections::{HashMap, HashSet};

use plumb_core::{Action, Plan, Reason, Removal, Slot, Snapshot, Text};

use super::Disposal;
use crate::{engine::Engine, refresh::has_object};

/// What a plan has in store for the stored entries.
pub(crate) struct Outlook {
    /// The entries that go, other than those that must wait for their replacements.
    leaving: HashMap<Slot, Removal>,
    /// Those of them that depend on each block.
    after: HashMap<Text, Vec<Slot>>,
}

impl Outlook {
    fn new(plan: &Plan, prior: &Snapshot) -> Self {
        let replaced = plan.intents.values().filter(|intent| {
            intent.action == Action::Replace && (intent.delete_first || intent.placement.is_none())
        });
        let replaced = replaced.filter_map(|intent| Some((intent.slot?, Removal::Replaced)));
        let deleted = plan.deletions.iter().map(|deletion| (deletion.slot, Removal::Undeclared));
        let leaving: HashMap<Slot, Removal> = deleted.chain(replaced).collect();
        let mut after: HashMap<Text, Vec<Slot>> = HashMap::new();
        for &slot in leaving.keys() {
            let placement = prior.resources.get(slot).and_then(|entry| entry.placement.as_ref());
            for block in placement.iter().flat_map(|placement| &*placement.after) {
                after.entry(block.clone()).or_default().push(slot);
            }
        }
        Self { leaving, after }
    }
}

impl Engine {
    /// What the plan removes, of all that depends on `going` by way of a module's resource.
    pub(super) fn planned_dependents(&self, going: &[Disposal]) -> Vec<Disposal> {
        let Some(plan) = self.plan.as_ref().filter(|_| !self.conventions.planned_order && !self.run.preview)
        else {
            return Vec::new();
        };
        let (outlook, dependents) =
            (self.outlook.get_or_init(|| Outlook::new(plan, &self.prior)), self.dependents());
        let mut seen: HashSet<Slot> = going.iter().map(|one| one.slot).collect();
        let mut queue: Vec<(Slot, bool)> = seen.iter().map(|slot| (*slot, false)).collect();
        let (mut found, mut blocks) = (Vec::new(), HashSet::new());
        while let Some((slot, is_past_module)) = queue.pop() {
            let Some(needed) = self.prior.resources.get(slot) else { continue };
            let block = needed.placement.as_ref().filter(|at| blocks.insert(&at.block));
            let by_block = block.and_then(|at| outlook.after.get(&at.block));
            for &slot in by_block.into_iter().chain(dependents.get(&needed.urn)).flatten() {
                let ledger = self.ledger.lock();
                let Some((entry, why)) = ledger.get(slot).zip(outlook.leaving.get(&slot)) else { continue };
                let is_about_module =
                    is_past_module || needed.placement.is_some() || entry.placement.is_some();
                if is_about_module && has_object(&entry) && !ledger.is_claimed(slot) && seen.insert(slot) {
                    let reason = match why {
                        Removal::Replaced => Reason::DependencyReplaced { urn: needed.urn.clone() },
                        _ => Reason::LeftProgram,
                    };
                    found.push(Disposal::new(slot, entry, *why, reason));
                    queue.push((slot, true));
                }
            }
        }
        found
    }
}
