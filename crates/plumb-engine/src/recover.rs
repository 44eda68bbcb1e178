//! What a run does about the calls that an earlier one left in flight.
//!
//! An update or a deletion is settled by reading the object. A creation cannot be: nobody knows its ID.
//! It is tried again with the same random seed, which prevents a twin only where the name is the
//! identity, so its record stays until a person adopts or clears it.

use std::sync::Arc;

use plumb_core::{
    Change, Diagnostic, OperationId, PendingKind, PendingOperation, Resource, Result, Seed, Slot, Text, Urn,
    failure, text::shell_quote,
};

use crate::{engine::Engine, ledger::Ledger};

/// The init error of an object whose update was cut off, which makes the next run update it again.
pub(crate) const INTERRUPTED: &str = "an update of this resource was interrupted";

pub(crate) const IN_DOUBT_HINT: &str =
    "the change may or may not have been made; it stays on record, and the next run looks into it";

impl Engine {
    pub fn recover(&self) -> Result<()> {
        let is_pending = |urn: &&Urn| self.pending_creates(urn).next().is_some();
        if let Some(stray) = self.settings.import_pending_creates.keys().find(|urn| !is_pending(urn)) {
            return Err(failure!("no creation of `{stray}` is in doubt")
                .with_hint("`plumb preview` names those that are"));
        }
        let mut ledger = self.ledger.lock();
        for (id, operation) in self.prior.pending.iter().enumerate() {
            let resource = &operation.resource;
            match operation.kind {
                PendingKind::Creating => match self.settings.import_pending_creates.get(&resource.urn) {
                    Some(object) => adopt(&mut ledger, id, resource, object)?,
                    None if self.settings.clear_pending_creates => ledger.commit(vec![Change::End { id }]),
                    None => self.events.report(creation_in_doubt(resource)),
                },
                PendingKind::Updating | PendingKind::Deleting
                    if let Some(slot) = entry_of(&ledger, resource) =>
                {
                    ledger.doubted.entry(slot).or_default().push(id);
                    let verb = if operation.kind == PendingKind::Updating { "updating" } else { "deleting" };
                    let message = format!("an earlier run was cut off while {verb} `{}`", resource.label());
                    let hint = "it is read before anything is done to it; `plumb refresh` does only that";
                    self.events.report(Diagnostic::warning(message).with_hint(hint));
                }
                _ => ledger.commit(vec![Change::End { id }]),
            }
        }
        // Nothing refers to an addressed entry by its URN, so once its object is gone, its successor is simply new.
        for (slot, entry) in self.prior.resources.iter().enumerate() {
            if entry.pending_replacement && entry.placement.is_some() {
                ledger.commit(vec![Change::Remove { slot }]);
            }
        }
        Ok(())
    }

    pub fn was_cut_off(&self, slot: Slot, kind: PendingKind) -> bool {
        self.ledger
            .lock()
            .doubted
            .get(&slot)
            .into_iter()
            .flatten()
            .any(|id| self.prior.pending[*id].kind == kind)
    }

    pub fn pending_creates<'a>(
        &'a self,
        urn: &'a Urn,
    ) -> impl Iterator<Item = (OperationId, &'a PendingOperation)> {
        let pending = self.prior.pending.iter().enumerate();
        pending.filter(move |(_, operation)| {
            operation.kind == PendingKind::Creating && operation.resource.urn == *urn
        })
    }

    /// The creation in doubt that creating `urn` now would repeat. There is none once a retry has
    /// succeeded: a later replacement needs a name of its own.
    pub fn retried<'a>(&'a self, urn: &'a Urn, old: Option<&Resource>) -> Option<&'a PendingOperation> {
        let operations = self.pending_creates(urn).map(|(_, operation)| operation);
        operations.filter(|operation| old.is_none_or(|old| old.created < operation.resource.created)).last()
    }

    /// The seed that a resource was previewed with, or else a new one.
    pub fn seed_for(&self, urn: &Urn) -> Result<Seed> {
        let plans = self.plan.iter().chain(&self.settings.saved_plan);
        if let Some(seed) = plans.filter_map(|plan| plan.intents.get(urn)?.seed).next() {
            return Ok(seed);
        }
        let mut seed = Seed::default();
        getrandom::fill(&mut seed).map_err(|error| failure!("cannot get random bytes: {error}"))?;
        Ok(seed)
    }
}

fn creation_in_doubt(resource: &Resource) -> Diagnostic {
    let label = resource.label();
    Diagnostic::warning(format!(
        "an earlier run was cut off while creating `{label}`, so that object may exist"
    ))
    .with_hint(format!(
        "if it does, adopt it with `plumb refresh --import-pending-creates {} --import-pending-creates ID`; \
             if not, run `plumb refresh --clear-pending-creates`",
        shell_quote(resource.urn.as_str())
    ))
}

fn entry_of(ledger: &Ledger, resource: &Resource) -> Option<Slot> {
    let live = ledger.live(&resource.urn).map(|(slot, _)| slot);
    let mut slots = live.into_iter().chain(ledger.stored_condemned(&resource.urn).iter().copied());
    let is_it = |entry: Arc<Resource>| {
        entry.id == resource.id && entry.deposed_key == resource.deposed_key && !entry.pending_replacement
    };
    slots.find(|slot| ledger.get(*slot).is_some_and(is_it))
}

/// Puts an object whose creation was in doubt into the state. If a retry has made another meanwhile,
/// this one is the spare, and the next update deletes it.
fn adopt(ledger: &mut Ledger, id: OperationId, resource: &Resource, object: &Text) -> Result<()> {
    let mut changes = vec![Change::End { id }];
    if ledger.with_id(object).any(|(_, entry)| entry.urn == resource.urn && !entry.pending_replacement) {
        ledger.commit(changes);
        return Ok(());
    }
    if let Some(provider) = resource.provider.as_ref().filter(|provider| ledger.provider(provider).is_none())
    {
        return Err(failure!(
            "the provider `{}` of `{}` has left the stack",
            provider.urn.name(),
            resource.label()
        )
        .with_hint("use `plumb import`, then `plumb refresh --clear-pending-creates`"));
    }
    let mut adopted = Resource { id: Some(object.clone()), ..resource.clone() };
    adopted.outputs = adopted.outputs.into_iter().filter(|(_, value)| !value.contains_unknown()).collect();
    let slot = match ledger.live(&resource.urn) {
        Some((slot, live)) if live.pending_replacement => slot,
        Some((slot, live)) if live.created < resource.created => {
            changes.push(Change::Put { slot, resource: crate::declare::condemned(&live) });
            ledger.new_slot()
        }
        twin => {
            adopted.condemned = twin.is_some();
            ledger.new_slot()
        }
    };
    ledger.enrol(slot, &adopted);
    changes.push(Change::Put { slot, resource: Arc::new(adopted) });
    ledger.commit(changes);
    Ok(())
}
