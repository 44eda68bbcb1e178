//! Bringing stored entries up to date with their providers.

use std::sync::Arc;

use futures::{StreamExt, stream};
use plumb_core::{
    Change, Diagnostic, Diff, Event, Failure, Op, PendingKind, PlanRequest, Provider, Purpose, ReadRequest,
    Reason, Resource, Result, Role, RunKind, Seed, Slot, Step, Subject, text::count,
};

use crate::{engine::Engine, recover::INTERRUPTED};

/// A refresh that drops over half of a stack of at least this many objects is called out.
const NOTABLE_LOSS: usize = 3;

/// Whether there is a real object behind an entry, which a provider can be asked about.
pub(crate) fn has_object(resource: &Resource) -> bool {
    resource.custom
        && !resource.urn.is_provider()
        && !resource.pending_replacement
        && resource.role() != Role::Data
}

impl Engine {
    /// Whether each entry is read when it is first needed, with no step of its own.
    pub fn refreshes_lazily(&self) -> bool {
        let lazily = self.conventions.refreshes || self.settings.refresh_with_program;
        lazily
            && self.settings.refresh.unwrap_or(self.conventions.refreshes)
            && self.run.kind != RunKind::Refresh
    }

    /// Reads, before the program runs, all that the user asks for, or else what providers do.
    pub async fn refresh_ahead(self: &Arc<Self>) {
        if self.run.kind == RunKind::Refresh || self.refreshes_lazily() {
            return;
        }
        if self.settings.refresh == Some(true) {
            self.events.report(Diagnostic::info("refreshing the state first"));
            self.refresh_where(|_| true).await;
        } else if self.run.kind != RunKind::Import
            && self.prior.resources.iter().any(|entry| entry.refresh_first)
        {
            self.refresh_where(|entry| entry.refresh_first).await;
        }
    }

    /// Refreshes each wanted entry that is selected, and that this run has not read yet.
    pub async fn refresh_where(self: &Arc<Self>, wanted: fn(&Resource) -> bool) {
        let entries = self.ledger.lock().fold().ordered();
        let objects = entries.iter().filter(|(_, resource)| has_object(resource)).count();
        let selected = self.select_stored(&entries);
        let due = entries.iter().zip(selected).filter(|((_, entry), selected)| *selected && wanted(entry));
        let due: Vec<(Slot, Arc<Resource>)> = due.map(|(entry, _)| entry.clone()).collect();
        let refreshes = stream::iter(due)
            .map(|(slot, old)| {
                let engine = self.clone();
                self.tasks.spawn(async move {
                    if let Err(failure) = engine.refresh(slot, &old).await {
                        engine.report(Some(&old.urn), failure);
                    }
                })
            })
            .buffer_unordered(self.run.parallel.saturating_mul(2));
        refreshes.count().await;

        let ledger = self.ledger.lock();
        let gone = entries.iter().filter(|(slot, _)| ledger.get(*slot).is_none()).count();
        if objects >= NOTABLE_LOSS && gone * 2 > objects {
            let message =
                format!("the refresh did not find {gone} of the stack's {}", count(objects, "object"));
            self.events.report(Diagnostic::warning(message).with_hint(
                "check the account and region; `plumb stack history` lists earlier states, and \
                 `plumb stack export --version N` gives one back",
            ));
        }
    }

    /// Reads one entry, as a step of its own, with the provider of `like`.
    pub async fn refresh(&self, slot: Slot, like: &Resource) -> Result<()> {
        let old = {
            let ledger = self.ledger.lock();
            ledger.get(slot).filter(|_| !ledger.current.contains(&slot))
        };
        let Some(old) = old else { return Ok(()) };
        self.check_running()?;
        let mut step = Step::new(Op::Refresh, old.urn.clone(), Some(old.clone()), Some(old.clone()));
        step.reason = Some(Reason::Refreshed);
        step.quiet = old.role() == Role::Data;
        let step = self.announce(step);
        let (before, new) = if has_object(&old) {
            let read = async {
                let provider = self.provider_of(like).await?;
                let upgraded = self.upgraded(&*provider, &old, &old.urn).await?;
                Ok((upgraded.clone(), self.read_stored(slot, &*provider, &upgraded).await?))
            };
            read.await.inspect_err(|_: &Failure| self.conclude_failed(&step, None))?
        } else {
            (old.clone(), Some(old))
        };
        self.store_current(slot, new.clone());

        let diff = match new.as_ref().filter(|new| **new != before) {
            Some(new) => self.drift(like, &before, new).await,
            None => Diff::default(),
        };
        let (op, reason) = match &new {
            None => (Op::Delete, Reason::Gone),
            Some(_) if !diff.differs => (Op::Same, Reason::Unchanged),
            Some(_) => {
                (Op::Update, Reason::Drifted { paths: diff.changes.iter().map(|c| c.path.clone()).collect() })
            }
        };
        let done = Step { op, old: Some(before), new, diff, reason: Some(reason), ..(*step).clone() };
        if self.run.kind == RunKind::Refresh {
            self.count(&done);
        }
        self.events.emit(Event::StepDone(Arc::new(done)));
        Ok(())
    }

    /// What a read found changed. As in Pulumi, a change that the next update would not undo, such as to
    /// a timestamp, is stored and is not drift.
    async fn drift(&self, like: &Resource, before: &Resource, new: &Resource) -> Diff {
        let mut outputs = Diff::between(&before.outputs, &new.outputs);
        outputs.changes.iter_mut().for_each(|change| change.of_inputs = false);
        let inputs = Diff::between(&before.inputs, &new.inputs);
        // Terraform shows every attribute that a read finds changed.
        let shows_all = new.external || self.settings.outputs_drift || self.conventions.refreshes;
        if shows_all || !(outputs.differs || inputs.differs) {
            return outputs;
        }
        match self.would_be_undone(like, before, new).await {
            Some(false) => Diff::default(),
            Some(true) if !outputs.differs => inputs,
            _ => outputs,
        }
    }

    /// `None` if the provider cannot tell from stored inputs. The read stands all the same.
    async fn would_be_undone(&self, like: &Resource, before: &Resource, new: &Resource) -> Option<bool> {
        let provider = self.provider_of(like).await.ok()?;
        let request = PlanRequest {
            urn: &new.urn,
            old: Some(new),
            inputs: &before.inputs,
            attempted: None,
            ignore_changes: &new.settings().ignore_changes,
            seed: &Seed::default(),
            naming: None,
            purpose: Purpose::Drift,
        };
        Some(self.look(provider.plan(request)).await.ok()?.diff.differs)
    }

    /// The entry in `slot`, fit to be planned against or deleted: upgraded, and read if the run refreshes
    /// lazily or the object is in doubt. `None` if the object is gone.
    ///
    /// `renamed` is `old` as the program now names it.
    pub async fn current(
        &self,
        slot: Slot,
        provider: &dyn Provider,
        old: &Arc<Resource>,
        renamed: &Arc<Resource>,
    ) -> Result<Option<Arc<Resource>>> {
        let (is_current, doubted) = {
            let ledger = self.ledger.lock();
            (ledger.current.contains(&slot), ledger.doubted.contains_key(&slot))
        };
        if !has_object(old) || (is_current && old.ty() == renamed.ty()) {
            return Ok(Some(renamed.clone()));
        }
        let with_state_of = |found: &Resource| {
            if std::ptr::eq(found, &**old) {
                return renamed.clone();
            }
            let Resource { id, inputs, outputs, provider_data, init_errors, refresh_first, modified, .. } =
                found.clone();
            Arc::new(Resource {
                id,
                inputs,
                outputs,
                provider_data,
                init_errors,
                refresh_first,
                modified,
                ..(**renamed).clone()
            })
        };
        let current = match self.plan.as_ref().and_then(|plan| plan.refreshed.get(&slot)) {
            Some(shown) => shown.as_deref().map(with_state_of),
            None => {
                let upgraded = with_state_of(&*self.upgraded(provider, old, &renamed.urn).await?);
                if doubted || self.refreshes_lazily() {
                    let read = self.read_stored(slot, provider, &upgraded).await?;
                    if self.run.preview {
                        self.found.lock().refreshed.insert(slot, read.clone());
                    }
                    read
                } else {
                    Some(upgraded)
                }
            }
        };
        self.store_current(slot, current.clone());
        Ok(current)
    }

    async fn upgraded(
        &self,
        provider: &dyn Provider,
        old: &Arc<Resource>,
        urn: &plumb_core::Urn,
    ) -> Result<Arc<Resource>> {
        let upgraded = self.look(provider.upgrade(urn, old)).await?;
        Ok(upgraded
            .map_or_else(|| old.clone(), |object| Arc::new(self.absorb(old, object, provider.traits()))))
    }

    async fn read_stored(
        &self,
        slot: Slot,
        provider: &dyn Provider,
        old: &Arc<Resource>,
    ) -> Result<Option<Arc<Resource>>> {
        let request = ReadRequest {
            urn: &old.urn,
            subject: Subject::Stored(old),
            timeout: old.settings().timeouts.read,
        };
        let Some(mut object) = self.look(provider.read(request)).await? else { return Ok(None) };
        let faults = std::mem::take(&mut object.faults);
        let traits = provider.traits();
        let mut new = self.absorb(old, object, traits);
        if !traits.marks_secrets {
            new.outputs = new.outputs.marked_like(&old.outputs);
            self.events.learn_all(&new.outputs);
        }
        new.init_errors.retain(|error| error == INTERRUPTED);
        // Such a provider compares with the stored inputs, and would not notice an update that was half made.
        if !traits.taints_partial
            && new.init_errors.is_empty()
            && self.was_cut_off(slot, PendingKind::Updating)
        {
            new.init_errors.push(INTERRUPTED.to_owned());
        }
        new.init_errors.extend(faults.iter().map(|fault| self.events.mask(fault)));
        if new.outputs != old.outputs || new.inputs != old.inputs {
            new.modified = Some(jiff::Timestamp::now());
        }
        Ok(Some(Arc::new(new)))
    }

    fn store_current(&self, slot: Slot, current: Option<Arc<Resource>>) {
        let mut ledger = self.ledger.lock();
        ledger.current.insert(slot);
        // The update may come to the same finding by another road, which is then no surprise.
        if let Some(gone) =
            ledger.get(slot).filter(|_| current.is_none() && self.run.preview && !ledger.is_claimed(slot))
        {
            self.found.lock().deletions.push(plumb_core::Deletion { slot, urn: gone.urn.clone() });
        }
        let settled = ledger.doubted.remove(&slot).into_iter().flatten().map(|id| Change::End { id });
        let entry = current.map_or(Change::Remove { slot }, |resource| Change::Put { slot, resource });
        ledger.commit(settled.chain([entry]).collect());
    }
}
