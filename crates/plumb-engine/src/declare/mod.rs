//! What becomes of each resource that a program declares.

mod component;
mod external;
mod import;
mod managed;
mod policy;
mod prepare;
mod provider;
mod targets;

use std::sync::Arc;

use futures::future::BoxFuture;
use plumb_core::{
    Action, Change, Failure, Goal, Intent, Kind, Op, Placement, Reason, Registered, Resource, Result,
    RunKind, Slot, Status, Step, Urn, failure, package_of,
};

use crate::{
    engine::Engine,
    ledger::{Declared, Ledger, Standing},
    monitor::Handle,
};

/// One resource on its way through the engine.
pub(crate) struct Declaration {
    pub goal: Goal,
    /// The entry that the goal asks for, with no ID or outputs yet.
    pub wanted: Resource,
    /// The stored entry that it matched, whose object may be gone.
    pub slot: Option<Slot>,
}

/// How a declaration ended, short of failing.
pub(crate) struct Settled {
    pub action: Action,
    pub reason: Reason,
    pub standing: Standing,
    pub delete_first: bool,
    pub seed: Option<plumb_core::Seed>,
    /// What to tell the program, if not the live entry.
    pub answer: Option<Arc<Resource>>,
    /// A component's inputs, if a policy has corrected them.
    pub corrected: Option<plumb_core::Map>,
}

impl Settled {
    pub fn new(action: Action, reason: Reason) -> Self {
        Self {
            action,
            reason,
            standing: Standing::Done,
            delete_first: false,
            seed: None,
            answer: None,
            corrected: None,
        }
    }

    pub fn left(standing: Standing) -> Self {
        Self { standing, ..Self::new(Action::Same, Reason::NotTargeted) }
    }
}

impl Declaration {
    pub fn urn(&self) -> &Urn {
        &self.wanted.urn
    }

    /// `old` under the name and in the place that the program now gives it, and otherwise unchanged.
    pub fn renamed(&self, old: &Arc<Resource>) -> Arc<Resource> {
        if old.urn == self.wanted.urn {
            return old.clone();
        }
        let placement = self.wanted.placement.as_ref().map(|new| {
            let kept = old.placement.as_deref().unwrap_or(new).clone();
            Arc::new(Placement { address: new.address.clone(), block: new.block.clone(), ..kept })
        });
        Arc::new(Resource {
            urn: self.urn().clone(),
            parent: self.wanted.parent.clone(),
            placement,
            ..(**old).clone()
        })
    }

    /// The wanted entry, for the object that `old` describes.
    pub fn continuing(&self, old: &Resource) -> Resource {
        let mut new = Resource {
            id: old.id.clone(),
            outputs: old.outputs.clone(),
            provider_data: old.provider_data.clone(),
            refresh_first: old.refresh_first,
            created: old.created,
            modified: old.modified,
            notes: self.goal.notes.clone().unwrap_or_else(|| old.notes.clone()),
            extra: old.extra.clone(),
            ..self.wanted.clone()
        };
        if let Some(id) = old.settings().import_id.clone().filter(|_| new.settings().import_id.is_none()) {
            new.edit_settings(|settings| settings.import_id = Some(id));
        }
        new
    }

    /// The wanted entry, for a new object.
    pub fn fresh(&self) -> Resource {
        let now = Some(jiff::Timestamp::now());
        Resource { created: now, modified: now, ..self.wanted.clone() }
    }

    pub fn step(&self, op: Op, reason: &Reason, old: Option<&Arc<Resource>>, new: &Arc<Resource>) -> Step {
        Step {
            reason: Some(reason.clone()),
            causes: if matches!(op, Op::Update | Op::Replace) {
                self.goal.causes.clone()
            } else {
                Vec::new()
            },
            ..Step::new(op, self.urn().clone(), old.cloned(), Some(new.clone()))
        }
    }
}

/// A live entry, once another has taken its place.
pub(crate) fn condemned(old: &Resource) -> Arc<Resource> {
    let key = || uuid::Uuid::new_v4().simple().to_string()[..8].into();
    Arc::new(Resource {
        condemned: true,
        protect: false,
        deposed_key: old.placement.is_some().then(key),
        ..old.clone()
    })
}

impl Ledger {
    /// The changes that make `new` the live entry of its URN. An object that had the URN is condemned.
    pub fn supersede(&mut self, new: &Arc<Resource>) -> Vec<Change> {
        let mut changes = Vec::new();
        let slot = match self
            .declared
            .get(&new.urn)
            .and_then(|declared| Some((declared.slot?, self.get(declared.slot?)?)))
        {
            Some((slot, old)) if old.pending_replacement || !old.custom => slot,
            Some((slot, old)) => {
                let mut old = condemned(&old);
                // The old object now waits for its dependents to move, as the new one's settings say.
                if let (Some(placement), Some(new)) = (&mut Arc::make_mut(&mut old).placement, &new.placement)
                {
                    Arc::make_mut(placement).create_first = new.create_first;
                }
                changes.push(Change::Put { slot, resource: old });
                self.new_slot()
            }
            None => self.new_slot(),
        };
        self.assign(&new.urn, slot);
        changes.push(Change::Put { slot, resource: new.clone() });
        changes
    }

    pub fn store_new(&mut self, new: &Arc<Resource>) {
        let changes = self.supersede(new);
        self.commit(changes);
    }
}

impl Engine {
    /// Handles a goal in a task of its own, which outlives a caller that goes away.
    pub fn spawn_registration(self: &Arc<Self>, goal: Goal) -> BoxFuture<'static, Result<Registered>> {
        let engine = self.clone();
        let task = self.tasks.spawn(async move {
            let urn = goal.urn(&engine.run);
            engine.register(goal).await.map_err(|failure| {
                // The goal itself is at fault, so what the program declares cannot be trusted.
                engine.stop.cancel();
                engine.report(Some(&urn), failure)
            })
        });
        Box::pin(async move { task.await? })
    }

    async fn register(self: &Arc<Self>, goal: Goal) -> Result<Registered> {
        self.check_running()?;
        if self.swept.initialized() {
            return Err(failure!("`{}` was declared after the program said that it had finished", goal.name));
        }
        let (goal, legacy) = self.prepare(goal).await?;
        let urn = goal.urn(&self.run);
        if matches!(goal.kind, Kind::Remote) {
            return self.construct(goal).await;
        }
        if let Some(place) = goal.source_position.clone().filter(|_| goal.placement.is_some()) {
            self.places.lock().insert(urn.clone(), place);
        }
        let mut declaration = Declaration { wanted: prepare::wanted(urn.clone(), &goal), goal, slot: None };
        let selected = {
            let mut ledger = self.ledger.lock();
            if ledger.declared.contains_key(&urn) {
                return Err(failure!("the program declares `{urn}` twice")
                    .with_hint("give each resource its own name"));
            }
            declaration.slot = ledger.claim(&urn, &legacy.aliases)?;
            let selected = self.select(&ledger, &declaration);
            let declared = Declared {
                slot: declaration.slot,
                action: Action::Same,
                standing: Standing::InProgress,
                targeted: selected.targeted,
                excluded: selected.excluded,
                legacy: Arc::new(legacy),
                open_step: None,
            };
            ledger.declared.insert(urn.clone(), declared);
            selected.included
        };
        let stored = declaration.slot.and_then(|slot| self.prior.resources.get(slot));
        if let Some(former) = stored.filter(|old| old.urn != urn).and_then(|old| old.address()) {
            self.former_addresses.lock().insert(urn.clone(), former.into());
        }
        let settled = match self.settle_declaration(&declaration, selected).await {
            Ok(settled) => settled,
            Err(failure) => {
                self.fail(Some(&urn), failure);
                Settled::left(Standing::Failed)
            }
        };
        self.answer(&declaration, settled)
    }

    async fn settle_declaration(
        self: &Arc<Self>,
        declaration: &Declaration,
        selected: bool,
    ) -> Result<Settled> {
        let is_provider = declaration.urn().is_provider();
        let blocker = self.blocker(declaration);
        if matches!(blocker, Some((_, standing)) if standing.is_failure()) {
            return Ok(Settled::left(Standing::Blocked));
        }
        if matches!(self.run.kind, RunKind::Destroy | RunKind::Refresh) {
            return self.look_up(declaration, selected).await;
        }
        if selected && blocker.is_none() {
            self.check_bound(declaration.urn(), &declaration.goal)?;
        }
        match (&declaration.goal.kind, blocker) {
            (_, Some((needed, _))) if selected && declaration.wanted.custom && !is_provider => {
                Err(targets::needs_untargeted(&declaration.wanted, &needed))
            }
            (_, Some(_)) if declaration.wanted.custom => Ok(self.leave(declaration)),
            (Kind::Read { id }, _) => self.declare_read(declaration, id.as_deref()).await,
            (Kind::Data { object, deferred }, _) => self.declare_data(declaration, object, *deferred),
            _ if !selected && (declaration.wanted.custom || declaration.slot.is_some()) => {
                Ok(self.leave(declaration))
            }
            (Kind::Component | Kind::Remote, _) => self.declare_component(declaration).await,
            (Kind::Custom, _) if is_provider => self.declare_provider(declaration).await,
            (Kind::Custom, _) => self.declare_managed(declaration).await,
        }
    }

    /// Something that the resource needs, and that failed or was not created. Failures come first.
    fn blocker(&self, declaration: &Declaration) -> Option<(Urn, Standing)> {
        let ledger = self.ledger.lock();
        let needs = declaration.wanted.references().filter_map(|urn| Some((urn, ledger.declared.get(urn)?)));
        let blockers = needs.filter(|(_, needed)| needed.status() != Status::Done);
        blockers
            .max_by_key(|(_, needed)| needed.standing.is_failure())
            .map(|(urn, needed)| (urn.clone(), needed.standing))
    }

    /// The stored entry of a declaration, after any deletion ahead of its replacement has ended.
    pub async fn stored_entry(&self, declaration: &Declaration) -> Result<Option<(Slot, Arc<Resource>)>> {
        let Some(slot) = declaration.slot else { return Ok(None) };
        let going = self.ledger.lock().going.get(&slot).cloned();
        if let Some(going) = going
            && !*going.done.wait().await
        {
            return Err(Failure::reported());
        }
        Ok(self.ledger.lock().get(slot).map(|old| (slot, old)))
    }

    /// Stores `renamed` in place of `old`, and moves its condemned twins along with it.
    pub fn rename(&self, declaration: &Declaration, slot: Slot, old: &Resource, renamed: &Arc<Resource>) {
        if old.urn == renamed.urn {
            return;
        }
        let mut ledger = self.ledger.lock();
        let twins =
            ledger.stored_condemned(&old.urn).iter().filter_map(|slot| Some((*slot, ledger.get(*slot)?)));
        let twins = twins.map(|(slot, twin)| Change::Put { slot, resource: declaration.renamed(&twin) });
        let changes = std::iter::once(Change::Put { slot, resource: renamed.clone() }).chain(twins).collect();
        ledger.commit(changes);
    }

    /// Leaves a resource that the run is not about as it is.
    fn leave(&self, declaration: &Declaration) -> Settled {
        let stored = declaration.slot.and_then(|slot| Some((slot, self.ledger.lock().get(slot)?)));
        match stored {
            Some((slot, old)) => {
                let mut renamed = declaration.renamed(&old);
                if old.ty() != renamed.ty() && old.custom {
                    // Only its provider can move it to another type. Until then the alias finds it.
                    renamed = old.clone();
                }
                self.rename(declaration, slot, &old, &renamed);
                self.pass(declaration.step(Op::Same, &Reason::NotTargeted, Some(&old), &renamed));
            }
            None => drop(
                self.ledger.lock().declared.get_mut(declaration.urn()).map(|declared| declared.slot.take()),
            ),
        }
        Settled::left(Standing::Untargeted)
    }

    /// Answers from the state, for a program that is run only for its providers and hooks.
    async fn look_up(self: &Arc<Self>, declaration: &Declaration, selected: bool) -> Result<Settled> {
        if declaration.urn().is_provider() {
            return self.declare_passing_provider(declaration).await;
        }
        let done = Settled::new(Action::Same, Reason::Unchanged);
        let stored = self.stored_entry(declaration).await?;
        if let Kind::Data { object, .. } = &declaration.goal.kind {
            let base = stored.as_ref().map_or(&declaration.wanted, |(_, old)| old);
            let new = Arc::new(self.absorb(base, object.clone(), external::AS_MARKED));
            if let (Some((slot, _)), RunKind::Refresh) = (stored, self.run.kind) {
                self.ledger.lock().put(slot, new.clone());
            }
            return Ok(Settled { answer: Some(new), ..done });
        }
        if let Some((slot, old)) = stored {
            // A block is served by the provider that it names now. The stored one may not be declared yet.
            let like = if old.placement.is_some() { &declaration.wanted } else { &*old };
            if selected && self.run.kind == RunKind::Refresh {
                self.refresh(slot, like).await?;
            } else if crate::refresh::has_object(&old) {
                self.current(slot, &*self.provider_of(like).await?, &old, &old).await?;
            }
        }
        let mut ledger = self.ledger.lock();
        if declaration.wanted.custom && declaration.slot.and_then(|slot| ledger.get(slot)).is_none() {
            ledger.declared.entry(declaration.urn().clone()).and_modify(|declared| declared.slot = None);
            return Ok(Settled::left(Standing::Untargeted));
        }
        Ok(done)
    }

    async fn construct(self: &Arc<Self>, goal: Goal) -> Result<Registered> {
        let urn = goal.urn(&self.run);
        let built = async {
            let reference = goal.provider.explicit.as_ref();
            let reference =
                reference.ok_or_else(|| failure!("`{}` has no provider", package_of(&goal.ty)))?;
            let provider = self.provider(reference).await?;
            self.unless_stopped(provider.construct(&goal, Arc::new(Handle(self.clone())))).await
        };
        let registered = built.await.map_err(|failure| match self.stop.is_cancelled() {
            true => Failure::reported(),
            false => failure,
        })?;
        self.events.learn_all(&registered.outputs);
        self.remote_transforms.lock().remove(&urn);
        Ok(registered)
    }

    fn answer(&self, declaration: &Declaration, settled: Settled) -> Result<Registered> {
        let urn = declaration.urn();
        if urn.is_provider() {
            let _ = self.providers.declared(urn).set(settled.standing == Standing::Done);
        }
        let mut ledger = self.ledger.lock();
        let declared = ledger.declared.get_mut(urn).ok_or_else(Failure::reported)?;
        (declared.action, declared.standing) = (settled.action, settled.standing);
        let (slot, status) = (declared.slot, declared.status());
        let resource = settled.answer.or_else(|| ledger.get(slot?)).filter(|_| status == Status::Done);
        let provider = declaration.wanted.provider.as_ref().and_then(|provider| ledger.provider(provider));
        drop(ledger);
        if status == Status::Failed {
            self.check_running()?;
        }
        if self.run.preview {
            let unknown_provider = provider.is_some_and(|provider| provider.inputs.contains_unknown());
            let options = &declaration.goal.options;
            let intent = Intent {
                action: settled.action,
                reason: settled.reason,
                certain: !(declaration.goal.inputs.contains_unknown()
                    || options.replacement_trigger.contains_unknown()
                    || unknown_provider),
                delete_first: settled.delete_first,
                slot: declaration.slot,
                inputs: match self.settings.keep_inputs {
                    true => crate::binding::inputs_to_keep(&declaration.goal, resource.as_deref()),
                    false => plumb_core::Map::new(),
                },
                options: self.settings.keep_inputs.then(|| crate::binding::options_of(&declaration.goal)),
                seed: settled.seed.filter(|_| matches!(settled.action, Action::Create | Action::Replace)),
                placement: declaration.wanted.placement.clone(),
            };
            self.found.lock().intents.insert(urn.clone(), intent);
        }
        let stored_as =
            declaration.slot.and_then(|slot| self.prior.resources.get(slot)).map(|old| old.urn.clone());
        let bare = Registered {
            action: settled.action,
            stored_as,
            corrected: settled.corrected,
            ..Registered::bare(urn.clone(), status)
        };
        Ok(resource.map_or(bare.clone(), |resource| Registered {
            id: resource.id.clone(),
            outputs: resource.outputs.clone(),
            ..bare
        }))
    }
}
