//! Terraform's order, in which deletions run among the other changes as the plan allows.
//!
//! Where X was stored as depending on Y, X is deleted before Y is deleted, created or updated, and Y is
//! deleted before X is created or updated. A `create_first` resource turns the last two around, which
//! leaving it to the sweep achieves.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use plumb_core::{
    Action, Failure, Plan, Reason, Removal, Resource, Result, Role, RunKind, Slot, Text, failure,
};

use super::{
    Disposal,
    order::{Node, Order, Wait},
};
use crate::{engine::Engine, ledger::Latch, refresh::has_object};

/// For each block, the latch that its creations and updates wait for.
pub(crate) struct Schedule(HashMap<Text, Latch>);

impl Engine {
    pub fn schedule_early_deletions(self: &Arc<Self>) -> Result<()> {
        let follows_plan =
            self.conventions.planned_order && !self.run.preview && self.run.kind == RunKind::Update;
        let Some(plan) = self.plan.as_ref().filter(|_| follows_plan) else { return Ok(()) };
        let disposals = self.early_disposals(plan);
        let mut order = Order::new(&disposals);
        let changes = self.order_changes(plan, &disposals, &mut order);
        if let Some(stuck) = order.deadlock().and_then(|node| disposals.get(node)) {
            let label = stuck.resource.label();
            return Err(failure!(
                "`{label}` must be deleted first, by a provider that is now configured from it"
            )
            .with_hint("replace it in one run, and change the provider's configuration in the next"));
        }
        self.ledger.lock().mark_going(&disposals);
        let latches = self.tear_down(disposals, order.finish());
        let gates = changes.into_iter().map(|(block, node)| (block, latches[node].clone()));
        let _ = self.schedule.set(Schedule(gates.collect()));
        Ok(())
    }

    /// Waits for the deletions that must come before a resource is created or updated.
    pub async fn await_turn(&self, resource: &Resource) -> Result<()> {
        let gate = self
            .schedule
            .get()
            .zip(resource.placement.as_ref())
            .and_then(|(gates, at)| gates.0.get(&at.block));
        match gate {
            Some(gate) if !*gate.wait().await => Err(Failure::reported()),
            _ => Ok(()),
        }
    }

    fn early_disposals(&self, plan: &Plan) -> Vec<Disposal> {
        let stored = |slot: Slot| {
            self.prior.resources.get(slot).filter(|old| has_object(old) && old.placement.is_some())
        };
        let replacements = plan.intents.values().filter(|intent| intent.action == Action::Replace);
        let replacements =
            replacements.filter_map(|intent| Some((intent, intent.slot?, stored(intent.slot?)?)));
        let deletions =
            plan.deletions.iter().filter_map(|deletion| Some((deletion.slot, stored(deletion.slot)?)));
        let is_late = |old: &Resource| old.placement.as_ref().is_some_and(|placement| placement.create_first);

        let late = (replacements.clone().filter(|(intent, ..)| !intent.delete_first).map(|(_, _, old)| old))
            .chain(deletions.clone().map(|(_, old)| old).filter(|old| is_late(old)));
        let needed_late: HashSet<&Text> =
            late.flat_map(|old| &old.placement).flat_map(|at| &*at.after).collect();
        let is_needed_late =
            |old: &Resource| old.placement.as_ref().is_some_and(|at| needed_late.contains(&at.block));

        let replaced = replacements.filter(|(intent, ..)| intent.delete_first);
        let replaced = replaced.map(|(intent, slot, old)| {
            Disposal::new(slot, old.clone(), Removal::Replaced, intent.reason.clone())
        });
        let deleted = deletions.filter(|(_, old)| !is_late(old) && !is_needed_late(old));
        let deleted = deleted
            .map(|(slot, old)| Disposal::new(slot, old.clone(), Removal::Undeclared, Reason::LeftProgram));
        let mut disposals: Vec<Disposal> = replaced.chain(deleted).collect();
        disposals.sort_by_key(|disposal| disposal.slot);
        disposals.dedup_by_key(|disposal| disposal.slot);
        disposals
    }

    /// Adds a node for the changes to each block, and gives them.
    fn order_changes(&self, plan: &Plan, disposals: &[Disposal], order: &mut Order) -> HashMap<Text, Node> {
        let mut changes: HashMap<Text, Node> = HashMap::new();
        if disposals.is_empty() {
            return changes;
        }
        let mut change_of = |order: &mut Order, block: &Text| {
            *changes.entry(block.clone()).or_insert_with(|| order.add_node())
        };
        let mut gone: HashMap<Text, Vec<Node>> = HashMap::new();
        let mut dependents_gone: HashMap<Text, Vec<Node>> = HashMap::new();
        for (after, node) in
            order.groups.iter().map(|group| (group.after.clone(), group.gone)).collect::<Vec<_>>()
        {
            for needed in after.iter() {
                let change = change_of(order, needed);
                order.wait(change, node, Wait::Change);
                dependents_gone.entry(needed.clone()).or_default().push(node);
            }
        }
        order.groups.iter().for_each(|group| gone.entry(group.block.clone()).or_default().push(group.gone));

        let nodes: HashMap<Slot, Node> =
            disposals.iter().enumerate().map(|(node, one)| (one.slot, node)).collect();
        let (mut seen, mut moved) = (HashSet::new(), HashSet::new());
        for intent in plan.intents.values() {
            let Some(placement) = intent.placement.as_ref().filter(|at| at.role != Role::Scaffolding) else {
                continue;
            };
            let change = change_of(order, &placement.block);
            if let Some(own) = intent.slot.and_then(|slot| nodes.get(&slot)) {
                order.wait(change, *own, Wait::Implied);
            }
            if seen.insert((change, &placement.after, false)) {
                for needed in placement.after.iter().filter(|needed| **needed != placement.block) {
                    let needed = change_of(order, needed);
                    order.wait(change, needed, Wait::Implied);
                }
            }
            let stored = intent.slot.and_then(|slot| self.prior.resources.get(slot)?.placement.as_ref());
            // The dependents of a block that has moved were stored with its former name.
            if let Some(former) =
                stored.filter(|at| at.block != placement.block && moved.insert((change, &at.block)))
            {
                let groups = dependents_gone.get(&former.block).into_iter().flatten();
                groups.for_each(|group| order.wait(change, *group, Wait::Change));
            }
            if let Some(stored) =
                stored.filter(|at| intent.action != Action::Same && seen.insert((change, &at.after, true)))
            {
                let groups = stored.after.iter().filter_map(|needed| gone.get(needed)).flatten();
                groups.for_each(|group| order.wait(change, *group, Wait::Change));
            }
        }
        // A deletion needs its provider, which may be configured from resources that are changing.
        let mut providers = HashMap::new();
        for (node, Disposal { resource, .. }) in disposals.iter().enumerate() {
            let Some(provider) = resource.provider.as_ref().map(|provider| &provider.urn) else { continue };
            let ready = *providers.entry(provider).or_insert_with(|| {
                let ready = order.add_node();
                for needed in plan
                    .intents
                    .get(provider)
                    .iter()
                    .flat_map(|intent| &intent.placement)
                    .flat_map(|at| &*at.after)
                {
                    let needed = change_of(order, needed);
                    order.wait(ready, needed, Wait::Implied);
                }
                ready
            });
            order.wait(node, ready, Wait::Implied);
        }
        changes
    }
}
