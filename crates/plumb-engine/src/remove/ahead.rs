//! Deleting an object before its replacement is created, and before it each dependent that could not
//! outlive it.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use plumb_core::{
    Failure, PlanRequest, Purpose, Reason, Removal, Resource, Result, Seed, Slot, Urn, Value, failure,
    text::shell_quote,
};

use super::{Disposal, order::Order};
use crate::{
    decide::{Decision, decide},
    engine::Engine,
    refresh::has_object,
};

impl Engine {
    pub async fn delete_ahead(
        self: &Arc<Self>,
        slot: Slot,
        old: &Arc<Resource>,
        reason: &Reason,
    ) -> Result<()> {
        let mut disposals = vec![Disposal::new(slot, old.clone(), Removal::Replaced, reason.clone())];
        // Where resources are placed in blocks, each is planned on its own and the plan gives the order.
        if old.placement.is_none() {
            disposals.extend(self.doomed_dependents(slot, &old.urn).await?);
        }
        disposals.extend(self.planned_dependents(&disposals));
        for Disposal { slot, resource, .. } in
            disposals[1..].iter().filter(|one| !one.resource.urn.is_provider())
        {
            self.check_may_go_ahead(*slot, resource, old)?;
        }
        let mut others = Vec::new();
        {
            // Another replacement may have got to a dependent first, or the program may have declared it meanwhile.
            let mut ledger = self.ledger.lock();
            disposals.retain(|one| {
                let taken =
                    ledger.going.get(&one.slot).map(|going| others.push(going.done.clone())).is_some();
                one.slot == slot || !(taken || ledger.is_claimed(one.slot))
            });
            let objects: Vec<Disposal> =
                disposals.iter().filter(|one| !one.resource.urn.is_provider()).cloned().collect();
            ledger.mark_going(&objects);
        }
        let mut ready = true;
        for other in others {
            ready &= other.wait().await;
        }
        if !ready {
            disposals.iter().for_each(|disposal| _ = disposal.done.set(false));
            return Err(Failure::reported());
        }
        disposals.sort_by_key(|disposal| disposal.slot);
        let waits = Order::new(&disposals).finish();
        for latch in self.tear_down(disposals, waits) {
            ready &= latch.wait().await;
        }
        if ready { Ok(()) } else { Err(Failure::reported()) }
    }

    fn check_may_go_ahead(&self, slot: Slot, dependent: &Resource, root: &Resource) -> Result<()> {
        let because = format!("`{}` must be deleted before it is replaced", root.label());
        self.check_unprotected(dependent, Removal::Replaced).map_err(|failure| failure.within(&because))?;
        self.check_shown(slot, dependent, Removal::Replaced).map_err(|failure| failure.within(&because))?;
        let (run, address) = (&self.run, dependent.address());
        let targeted = run.targets.is_empty()
            || self.settings.target_dependents
            || run.targets.matches(&dependent.urn, address);
        if dependent.condemned || (targeted && !run.excludes.matches(&dependent.urn, address)) {
            return Ok(());
        }
        Err(failure!("{because}, and so must `{}`, which this run leaves out", dependent.label()).with_hint(
            format!("add `--target-dependents`, or `--target {}`", shell_quote(dependent.selector())),
        ))
    }

    /// The stored dependents that will have to be replaced too, in the state's order.
    async fn doomed_dependents(&self, root: Slot, name: &Urn) -> Result<Vec<Disposal>> {
        let Some(stored) = self.prior.resources.get(root) else { return Ok(Vec::new()) };
        let dependents = self.dependents();
        let mut replaced = HashSet::from([stored.urn.clone()]);
        let mut queue: BTreeSet<Slot> = dependents.get(&stored.urn).into_iter().flatten().copied().collect();
        let mut doomed = Vec::new();
        // Where the preview showed this replacement and spared a dependent, the program had already declared
        // that dependent without this resource. It will again, though perhaps not as soon.
        let intent = self.plan.as_ref().and_then(|plan| plan.intents.get(name));
        let previewed = intent.is_some_and(|intent| intent.delete_first);
        while let Some(slot) = queue.pop_first() {
            let prior = &self.prior.resources[slot];
            let entry = {
                let ledger = self.ledger.lock();
                ledger
                    .get(slot)
                    .filter(|entry| !ledger.is_claimed(slot) && (!previewed || self.is_shown(slot, entry)))
            };
            let Some(entry) =
                entry.filter(|entry| entry.custom && !entry.external && !entry.pending_replacement)
            else {
                continue;
            };
            if self.cannot_outlive(slot, prior, &entry, &replaced).await? {
                if !entry.condemned {
                    replaced.insert(prior.urn.clone());
                    queue.extend(
                        dependents.get(&prior.urn).into_iter().flatten().filter(|later| **later > slot),
                    );
                }
                doomed.push(Disposal::new(
                    slot,
                    entry,
                    Removal::Replaced,
                    Reason::DependencyReplaced { urn: name.clone() },
                ));
            }
        }
        Ok(doomed)
    }

    /// Asks the provider whether the resource would be replaced if what it takes from `replaced` changed.
    async fn cannot_outlive(
        &self,
        slot: Slot,
        prior: &Resource,
        entry: &Arc<Resource>,
        replaced: &HashSet<Urn>,
    ) -> Result<bool> {
        let settings = prior.settings();
        let mut bonds =
            prior.provider.iter().map(|p| &p.urn).chain(&settings.deleted_with).chain(&settings.replace_with);
        if bonds.any(|urn| replaced.contains(urn)) {
            return Ok(true);
        }
        let mut inputs = entry.inputs.clone();
        let fed = prior
            .property_dependencies
            .iter()
            .filter(|(_, urns)| urns.iter().any(|urn| replaced.contains(urn)));
        fed.filter(|(key, _)| entry.inputs.contains_key(key))
            .for_each(|(key, _)| inputs.insert(key.clone(), Value::UNKNOWN));
        if !inputs.contains_unknown() {
            return Ok(false);
        }
        if entry.condemned {
            return Ok(has_object(entry));
        }
        let mut planned = match entry.as_provider() {
            Some(reference) => {
                self.look(self.provider(&reference).await?.plan_config(&entry.urn, Some(entry), &inputs))
                    .await?
            }
            None => {
                let provider = self.provider_of(entry).await?;
                let Some(current) = self.current(slot, &*provider, entry, entry).await? else {
                    return Ok(false);
                };
                let request = PlanRequest {
                    urn: &entry.urn,
                    old: Some(&current),
                    inputs: &inputs,
                    attempted: None,
                    ignore_changes: &settings.ignore_changes,
                    seed: &Seed::default(),
                    naming: None,
                    purpose: Purpose::Probe,
                };
                self.look(provider.plan(request)).await?
            }
        };
        Ok(matches!(decide(entry, &mut planned.diff, &settings.replace_on_changes), Decision::Replace(_)))
    }

    pub(super) fn dependents(&self) -> Arc<HashMap<Urn, Vec<Slot>>> {
        let index = || {
            let mut dependents: HashMap<Urn, Vec<Slot>> = HashMap::new();
            for (slot, resource) in self.prior.resources.iter().enumerate() {
                resource.references().for_each(|urn| dependents.entry(urn.clone()).or_default().push(slot));
            }
            Arc::new(dependents)
        };
        self.ledger.lock().dependents.get_or_insert_with(index).clone()
    }
}
