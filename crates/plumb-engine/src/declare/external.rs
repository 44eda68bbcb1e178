//! Objects that a stack only looks at.

use std::sync::Arc;

use plumb_core::{
    Action, Event, Object, Op, ReadRequest, Reason, Removal, Resource, Result, Step, Subject, Traits, failure,
};

use super::{Declaration, Settled};
use crate::engine::{Engine, with_result};

/// For outputs that already carry the right marks.
pub(super) const AS_MARKED: Traits =
    Traits { ids_identify: false, marks_secrets: true, taints_partial: false };

impl Engine {
    pub(super) async fn declare_read(&self, declaration: &Declaration, id: Option<&str>) -> Result<Settled> {
        let stored = self.stored_entry(declaration).await?;
        let old = stored.as_ref().map(|(_, old)| old);
        // Reading the very object that the stack managed gives it up. Reading another leaves that one to be deleted.
        let replaced =
            stored.as_ref().filter(|(_, old)| !old.external && old.custom && old.id.as_deref() != id);
        if let Some((slot, old)) = replaced {
            self.check_unprotected(old, Removal::Replaced)?;
            self.check_shown(*slot, old, Removal::Replaced)?;
        }
        let (op, reason) = if replaced.is_some() {
            (Op::ReadReplacement, Reason::NowExternal)
        } else {
            (Op::Read, Reason::Read)
        };
        let base = old
            .filter(|_| replaced.is_none())
            .map_or_else(|| declaration.fresh(), |old| declaration.continuing(old));
        let base = Arc::new(Resource { id: id.map(Into::into), outputs: plumb_core::Map::new(), ..base });
        let step = self.announce(declaration.step(op, &reason, old, &base));
        let read = async {
            let Some(id) = id else {
                return if self.run.preview {
                    Ok(base.clone())
                } else {
                    Err(failure!("the ID to read is unknown"))
                };
            };
            let provider = self.provider_of(&base).await?;
            let subject = Subject::Existing { id, known: &base.inputs };
            let request = ReadRequest { urn: &base.urn, subject, timeout: base.settings().timeouts.read };
            let object = self.look(provider.read(request)).await?;
            let object = object.ok_or_else(|| {
                failure!("cannot read `{id}`: no such object exists")
                    .with_hint("check the ID, and the provider's account and region")
            })?;
            Ok(Arc::new(self.absorb(&base, Object { inputs: None, ..object }, provider.traits())))
        };
        let new = read.await.inspect_err(|_| self.conclude_failed(&step, None))?;
        self.store_external(declaration, stored.as_ref(), &new, replaced.is_some());
        // A read counts only when it finds something other than last time.
        if old.is_some_and(|old| !old.outputs.same_as(&new.outputs)) {
            self.count(&step);
        }
        self.events.emit(Event::StepDone(with_result(&step, Some(&new))));
        if replaced.is_some() {
            self.pass(declaration.step(Op::Replace, &reason, old, &new));
        }
        let changed = old.is_none_or(|old| !old.outputs.same_as(&new.outputs));
        let action = if changed { Action::Read } else { Action::Same };
        Ok(Settled::new(if replaced.is_some() { Action::Replace } else { action }, reason))
    }

    pub(super) fn declare_data(
        &self,
        declaration: &Declaration,
        object: &Object,
        deferred: bool,
    ) -> Result<Settled> {
        let stored = declaration.slot.and_then(|slot| Some((slot, self.ledger.lock().get(slot)?)));
        let old = stored.as_ref().map(|(_, old)| old);
        let base = old.map_or_else(|| declaration.fresh(), |old| declaration.continuing(old));
        let new = Arc::new(self.absorb(&base, object.clone(), AS_MARKED));
        self.store_external(declaration, stored.as_ref(), &new, false);
        let was_deferred =
            self.plan.as_ref().and_then(|plan| plan.intents.get(&new.urn)).map(|intent| &intent.reason);
        if deferred || was_deferred == Some(&Reason::Deferred) {
            self.pass(declaration.step(Op::Read, &Reason::Deferred, old, &new));
            return Ok(Settled::new(Action::Read, Reason::Deferred));
        }
        self.pass(Step { quiet: true, ..declaration.step(Op::Same, &Reason::Read, old, &new) });
        Ok(Settled::new(Action::Same, Reason::Read))
    }

    fn store_external(
        &self,
        declaration: &Declaration,
        stored: Option<&(plumb_core::Slot, Arc<Resource>)>,
        new: &Arc<Resource>,
        replaces: bool,
    ) {
        if let Some((slot, old)) = stored {
            self.rename(declaration, *slot, old, &declaration.renamed(old));
        }
        match stored.filter(|_| !replaces) {
            Some((slot, _)) => self.ledger.lock().put(*slot, new.clone()),
            None => self.ledger.lock().store_new(new),
        }
    }
}
