//! Two entries that turn out to be one object.
//!
//! A program that renames a resource with no alias, or replaces it, creates before it deletes. An idempotent
//! API answers the creation with the object that is there, and the deletion would then take it from under
//! its new entry. Where IDs identify objects that is plain to see. Elsewhere the provider has to be asked,
//! and since it cannot always tell, the new objects are looked at again afterwards.
//!
//! A placed resource is ordered by its plan, and is deleted regardless, as Terraform would.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use futures::{StreamExt, stream};
use plumb_core::{
    Action, Diagnostic, Diff, INTERNAL_KEY, Map, Object, PlanRequest, Provider, Purpose, ReadRequest,
    Resource, Result, Seed, Slot, Subject, failure,
};

use super::{Disposal, teardown::is_deletable};
use crate::{engine::Engine, ledger::Ledger, refresh::has_object};

/// IDs that providers give to objects that have none.
const PLACEHOLDER_IDS: [&str; 3] = ["", "none", "missing ID"];

/// How many of the entries that share an ID the provider is asked about. Thousands may share one.
const MOST_PROBES: usize = 3;

/// A new object that the deletion of an old one might take with it.
pub(super) struct Successor {
    slot: Slot,
    /// Two providers that are configured differently may still serve one account.
    shares_id: bool,
}

impl Engine {
    /// Why the object of `old` must not be deleted, if there is a reason.
    pub(super) async fn reason_to_spare(
        &self,
        disposal: &Disposal,
        old: &Resource,
        provider: &dyn Provider,
    ) -> Option<Diagnostic> {
        let namesakes = || self.ledger.lock().namesakes(disposal.slot, old);
        if provider.traits().ids_identify {
            return has_real_id(old).then(namesakes)?.first().map(|owner| taken(old, owner));
        }
        if old.placement.is_some() || self.run.preview {
            return None;
        }
        let mut namesakes = namesakes();
        // A read that fails shows nothing, and the deletion may well succeed.
        let found = match disposal.has_successor || !namesakes.is_empty() {
            true => self.read_again(provider, old).await.ok(),
            false => None,
        };
        if let Some(None) = found {
            return Some(Diagnostic::info(
                "the old object was not deleted, because its provider no longer finds it; a newer one may be in its place",
            ));
        }
        let outputs = found.flatten().map_or_else(|| old.outputs.clone(), |found| found.outputs);
        if let Some(owner) = namesakes.iter().find(|other| other.outputs.same_as(&outputs)) {
            return Some(taken(old, owner));
        }
        namesakes.retain(|other| has_real_id(other));
        namesakes.sort_by_cached_key(|other| Diff::between(&old.inputs, &other.inputs).changes.len());
        for other in namesakes.iter().take(MOST_PROBES) {
            if self.could_be_one(provider, old, other).await {
                return Some(taken(old, other));
            }
        }
        None
    }

    /// What names an object cannot change in place. So two with one ID are one object if an update would turn
    /// the old into the other, or if the provider knows that they cannot stand side by side. In doubt they
    /// are: an object that is left behind can still be deleted.
    async fn could_be_one(&self, provider: &dyn Provider, old: &Resource, other: &Resource) -> bool {
        let request = PlanRequest {
            urn: &old.urn,
            old: Some(old),
            inputs: &other.inputs,
            attempted: None,
            ignore_changes: &[],
            seed: &Seed::default(),
            naming: None,
            purpose: Purpose::Probe,
        };
        match self.look(provider.plan(request)).await {
            Ok(planned) => !planned.diff.replaces() || planned.diff.delete_first,
            // A run that is stopping deletes nothing more, and keeps the entry.
            Err(_) => !self.stop.is_cancelled(),
        }
    }

    async fn read_again(&self, provider: &dyn Provider, entry: &Resource) -> Result<Option<Object>> {
        let timeout = entry.settings().timeouts.read;
        self.look(provider.read(ReadRequest { urn: &entry.urn, subject: Subject::Stored(entry), timeout }))
            .await
    }

    /// Marks each disposal that has a successor among `staying`, and gives the successors that this run made.
    pub(super) fn find_successors(
        &self,
        disposals: &mut [Disposal],
        staying: &[(Slot, Arc<Resource>)],
    ) -> Vec<Successor> {
        let going = disposals.iter().map(|one| &one.resource);
        let going = going.filter(|old| is_deletable(old) && old.placement.is_none());
        let types: HashSet<&str> = going.clone().map(|old| old.ty()).collect();
        let ids: HashSet<_> = going.filter(|old| has_real_id(old)).map(|old| (old.ty(), &old.id)).collect();
        let (mut newest, mut made) = (HashMap::new(), Vec::new());
        let ledger = self.ledger.lock();
        for (slot, entry) in staying.iter().filter(|(_, entry)| types.contains(entry.ty()) && owns(entry)) {
            let newest = newest.entry(entry.ty()).or_insert(entry.created);
            *newest = entry.created.max(*newest);
            let action = ledger.claimant(*slot).map(|declared| declared.action);
            if matches!(action, Some(Action::Create | Action::Replace)) {
                made.push(Successor { slot: *slot, shares_id: ids.contains(&(entry.ty(), &entry.id)) });
            }
        }
        for Disposal { resource, has_successor, .. } in disposals {
            *has_successor = newest.get(resource.ty()).is_some_and(|newest| *newest >= resource.created);
        }
        made
    }

    /// Fails the run for each new object that went with an old one, and has the next update create it again.
    pub(super) async fn check_successors(&self, successors: Vec<Successor>) {
        if self.run.preview {
            return;
        }
        let check = |Successor { slot, shares_id }| async move {
            let entry = self.ledger.lock().get(slot)?;
            let provider =
                self.provider_of(&entry).await.ok().filter(|one| shares_id || !one.traits().ids_identify)?;
            if self.read_again(&*provider, &entry).await.ok()?.is_none() {
                self.ledger
                    .lock()
                    .put(slot, Arc::new(Resource { pending_replacement: true, ..(*entry).clone() }));
                let lost = failure!(
                    "deleting an old object also removed `{}`: they were one object",
                    entry.label()
                )
                .with_hint(
                    "run `plumb up` to create it again; to avoid this, give a renamed resource an alias, \
                         and a replaced one the option `deleteBeforeReplace`",
                );
                self.report(Some(&entry.urn), lost);
            }
            Some(())
        };
        stream::iter(successors).map(check).buffer_unordered(self.run.parallel).count().await;
    }
}

impl Ledger {
    /// The entries that are staying, and that have the type, the ID and the account of `old`.
    fn namesakes(&self, slot: Slot, old: &Resource) -> Vec<Arc<Resource>> {
        let others = old.id.iter().flat_map(|id| self.with_id(id));
        let staying = others.filter(|(other, _)| *other != slot && !self.going.contains_key(other));
        let is_alike =
            |other: &Arc<Resource>| owns(other) && other.ty() == old.ty() && self.same_account(old, other);
        staying.map(|(_, other)| other).filter(is_alike).collect()
    }

    /// Whether two resources have one provider, or two that differ only in version.
    fn same_account(&self, a: &Resource, b: &Resource) -> bool {
        let settings = |resource: &Resource| {
            let provider = self.provider(resource.provider.as_ref()?)?;
            let settings =
                provider.inputs.iter().filter(|(key, _)| !["version", INTERNAL_KEY].contains(&&***key));
            Some(settings.map(|(key, value)| (key.clone(), value.clone())).collect::<Map>())
        };
        a.provider == b.provider || settings(a).zip(settings(b)).is_some_and(|(a, b)| a.same_as(&b))
    }
}

fn owns(entry: &Resource) -> bool {
    has_object(entry) && !entry.condemned && !entry.external
}

fn has_real_id(entry: &Resource) -> bool {
    entry.id.as_deref().is_some_and(|id| !PLACEHOLDER_IDS.contains(&id))
}

fn taken(old: &Resource, owner: &Resource) -> Diagnostic {
    let id = old.id.as_deref().unwrap_or_default();
    Diagnostic::warning(format!(
        "the object `{id}` was not deleted, because `{}` now owns it; only the old entry `{}` was dropped",
        owner.urn, old.urn
    ))
}
