//! Resources that a provider creates, updates and replaces.

use std::sync::Arc;

use plumb_core::{
    Action, Cause, Change, Diff, Failure, Map, Op, Operation, PlanRequest, Planned, Provider, Purpose,
    Reason, Removal, Resource, Result, Seed, Slot, Step, failure,
};

use super::{Declaration, Settled};
use crate::{
    decide::{self, Circumstances, Decision},
    engine::Engine,
    ledger::Standing,
    naming,
    operate::{Call, Effect},
};

/// A declaration, with the provider that serves it.
#[derive(Clone, Copy)]
pub(super) struct Work<'a> {
    pub declaration: &'a Declaration,
    pub provider: &'a dyn Provider,
    pub seed: &'a Seed,
    /// The inputs of a creation in doubt that this run would repeat.
    pub attempted: Option<&'a Map>,
    pub naming: Option<&'a naming::Choice>,
}

impl Engine {
    pub(super) async fn declare_managed(self: &Arc<Self>, declaration: &Declaration) -> Result<Settled> {
        if !self.run.preview && declaration.wanted.inputs.contains_unknown() {
            // Its values come from a resource that was skipped, by a route that recorded no dependency.
            if self.has_failed() {
                return Ok(Settled::left(Standing::Blocked));
            }
            return Err(failure!("an input of `{}` is still unknown", declaration.wanted.label())
                .with_hint("target the resource that the value comes from too"));
        }
        let stored = self.stored_entry(declaration).await?;
        let provider = self.provider_of(&declaration.wanted).await?;
        let retried = self.retried(declaration.urn(), stored.as_ref().map(|(_, old)| &**old));
        let seed = retried
            .and_then(|operation| operation.seed)
            .map_or_else(|| self.seed_for(declaration.urn()), Ok)?;
        let attempted = retried.map(|operation| &operation.resource.inputs);
        let naming = naming::choose(&self.run, declaration.urn(), &seed)?
            .filter(|_| declaration.wanted.placement.is_none());
        let work =
            Work { declaration, provider: &*provider, seed: &seed, attempted, naming: naming.as_ref() };
        Ok(Settled { seed: Some(seed), ..self.reconcile(work, stored).await? })
    }

    async fn reconcile(
        self: &Arc<Self>,
        work: Work<'_>,
        stored: Option<(Slot, Arc<Resource>)>,
    ) -> Result<Settled> {
        let declaration = work.declaration;
        let mut forced = None;
        let mut current = None;
        if let Some((slot, old)) = stored {
            forced = self.forced_replacement(declaration, &old).await?;
            let renamed = declaration.renamed(&old);
            let updated = match forced {
                // The new provider cannot see the old object.
                Some(Reason::ProviderChanged { .. }) => Some(renamed),
                _ if self.is_moving_away(declaration, &old).await? => Some(renamed),
                _ => self.current(slot, work.provider, &old, &renamed).await?,
            };
            if let Some(updated) = updated {
                self.rename(declaration, slot, &old, &updated);
                current = Some((slot, updated));
            }
        }
        if let Some(import) = super::import::due(declaration, current.as_ref().map(|(_, old)| &**old)) {
            return self.import(work, import, current).await;
        }
        match (current, forced) {
            (None, _) => {
                let reason = if declaration.slot.is_some() { Reason::Gone } else { Reason::NotInState };
                let planned = self.plan(work, None).await?;
                let new = self.fresh_from(declaration, &planned);
                self.create(work, &planned, declaration.step(Op::Create, &reason, None, &new)).await?;
                Ok(Settled::new(Action::Create, reason))
            }
            (Some((slot, old)), Some(reason)) => self.replace(work, slot, &old, reason, None).await,
            (Some((slot, old)), None) => {
                let planned = self.plan(work, Some(&old)).await?;
                self.converge(work, slot, &old, planned, true).await
            }
        }
    }

    async fn is_moving_away(&self, declaration: &Declaration, old: &Resource) -> Result<bool> {
        match (&old.provider, &declaration.wanted.provider) {
            (Some(before), Some(after)) => self.is_foreign(before, after).await,
            (before, after) => Ok(before.is_some() != after.is_some()),
        }
    }

    pub(super) async fn forced_replacement(
        &self,
        declaration: &Declaration,
        old: &Resource,
    ) -> Result<Option<Reason>> {
        let (wanted, options) = (&declaration.wanted, &declaration.goal.options);
        if let Some(going) = declaration.slot.and_then(|slot| self.ledger.lock().going.get(&slot).cloned()) {
            return Ok(Some(going.reason));
        }
        // Its dependents were planned against a new object, so it gets one even if its unknowns came out unchanged.
        // A block's triggers are only looked at in the preview.
        let intent = self.plan.as_ref().and_then(|plan| plan.intents.get(&wanted.urn)).filter(|intent| {
            self.conventions.planned_order || matches!(intent.reason, Reason::Triggered { .. })
        });
        if let Some(intent) =
            intent.filter(|intent| intent.action == Action::Replace && intent.slot.is_some())
        {
            return Ok(Some(intent.reason.clone()));
        }
        let moving = self.is_moving_away(declaration, old).await?;
        let ledger = self.ledger.lock();
        let is_replaced =
            |urn: &&plumb_core::Urn| ledger.declared.get(*urn).is_some_and(|d| d.action == Action::Replace);
        Ok(decide::forced_replacement(&Circumstances {
            old,
            options,
            requested: self.run.replace.matches(&wanted.urn, wanted.address()),
            foreign_provider: wanted.provider.as_ref().filter(|_| moving).map(|provider| &provider.urn),
            replaced_partner: options.replace_with.iter().chain(&options.deleted_with).find(is_replaced),
        }))
    }

    /// Asks the provider for a plan, and lets the policies correct and judge it.
    pub(super) async fn plan(&self, work: Work<'_>, old: Option<&Resource>) -> Result<Planned> {
        let Work { declaration, .. } = work;
        let planned = self.ask(work, old, &declaration.wanted.inputs).await?;
        if self.policies.is_empty() {
            return Ok(planned);
        }
        let subject = Resource { inputs: planned.inputs.clone(), ..declaration.wanted.clone() };
        match self.judge(&subject, declaration.goal.options.delete_before_replace).await? {
            Some(corrected) => {
                let inputs =
                    super::policy::with_edits(&declaration.wanted.inputs, &planned.inputs, &corrected);
                self.ask(work, old, &inputs).await
            }
            None => Ok(planned),
        }
    }

    async fn ask(&self, work: Work<'_>, old: Option<&Resource>, inputs: &Map) -> Result<Planned> {
        let Work { declaration, provider, seed, attempted, naming } = work;
        let request = PlanRequest {
            urn: declaration.urn(),
            old,
            inputs,
            attempted: attempted.filter(|_| old.is_none()),
            ignore_changes: if old.is_some() { &declaration.goal.options.ignore_changes } else { &[] },
            seed,
            naming: naming.map(|choice| &choice.naming),
            purpose: if self.run.preview { Purpose::Preview } else { Purpose::Update },
        };
        let mut planned = self.look(provider.plan(request)).await?;
        if !provider.traits().marks_secrets {
            planned.inputs = planned.inputs.marked_like(inputs);
        }
        planned.inputs = planned.inputs.sharing(inputs);
        planned.outputs = planned.outputs.sharing(&planned.inputs);
        self.events.learn_all(&planned.inputs);
        self.events.learn_all(&planned.outputs);
        Ok(planned)
    }

    /// Brings a stored object to its plan. An object that was just imported has had its step already.
    pub(super) async fn converge(
        self: &Arc<Self>,
        work: Work<'_>,
        slot: Slot,
        old: &Arc<Resource>,
        mut planned: Planned,
        announce_same: bool,
    ) -> Result<Settled> {
        let Work { declaration, provider, .. } = work;
        let options = &declaration.goal.options;
        let decision = decide::decide(old, &mut planned.diff, &options.replace_on_changes);
        let mut new = Resource { inputs: planned.inputs.clone(), ..declaration.continuing(old) };
        match decision {
            Decision::Replace(reason) => self.replace(work, slot, old, reason, Some(planned.diff)).await,
            Decision::Same => {
                self.mark_secrets(&mut new, provider.traits());
                let new = if new == **old { old.clone() } else { Arc::new(new) };
                self.ledger.lock().put(slot, new.clone());
                if announce_same {
                    self.pass(declaration.step(Op::Same, &Reason::Unchanged, Some(old), &new));
                }
                Ok(Settled::new(Action::Same, Reason::Unchanged))
            }
            Decision::Update(reason) => {
                new.outputs = planned.outputs.clone();
                new.modified = Some(jiff::Timestamp::now());
                self.mark_secrets(&mut new, provider.traits());
                let step = Step {
                    diff: planned.diff.clone(),
                    ..declaration.step(Op::Update, &reason, Some(old), &Arc::new(new))
                };
                let operation = Operation::Update {
                    urn: declaration.urn(),
                    old,
                    planned: &planned,
                    ignore_changes: &options.ignore_changes,
                    timeout: options.timeouts.update,
                };
                self.await_turn(&declaration.wanted).await?;
                let call = Call { provider, operation, step: self.explained(step), seed: None };
                self.operate(call, |_, effect| match effect {
                    Effect::Exists(left) => vec![Change::Put { slot, resource: left.clone() }],
                    Effect::Deleted => Vec::new(),
                })
                .await?;
                Ok(Settled::new(Action::Update, reason))
            }
        }
    }

    /// Replaces an object. `diff` is the provider's, if it was asked.
    async fn replace(
        self: &Arc<Self>,
        work: Work<'_>,
        slot: Slot,
        old: &Arc<Resource>,
        reason: Reason,
        diff: Option<Diff>,
    ) -> Result<Settled> {
        let Work { declaration, .. } = work;
        let standing = !old.pending_replacement;
        if standing {
            // Lifting the protection and replacing may be one change.
            if declaration.wanted.protect {
                self.check_unprotected(old, Removal::Replaced)?;
            }
            self.check_shown(slot, old, Removal::Replaced)?;
            self.verdict(old, Removal::Replaced).await?;
        }
        // The new object must not inherit what the provider chose for the old one, such as its name.
        let planned = self.plan(work, None).await?;
        let new = self.fresh_from(declaration, &planned);
        let diff = diff.unwrap_or_else(|| Diff {
            differs: true,
            detailed: false,
            delete_first: planned.diff.delete_first,
            ..Diff::between(&old.inputs, &new.inputs)
        });
        let delete_first = !standing
            || match &declaration.wanted.placement {
                Some(placement) => !placement.create_first,
                None => {
                    let needed = diff.delete_first || work.naming.is_some_and(|choice| choice.is_fixed);
                    declaration.goal.options.delete_before_replace.unwrap_or(needed) && !old.external
                }
            };
        let step = self.explained(Step { diff, ..declaration.step(Op::Replace, &reason, Some(old), &new) });
        let creation = Step { op: Op::CreateReplacement, ..step.clone() };
        if delete_first {
            if standing {
                self.delete_ahead(slot, old, &reason).await?;
            }
            self.pass(step);
            self.create(work, &planned, creation).await?;
        } else {
            self.create(work, &planned, creation).await?;
            self.pass(step);
        }
        Ok(Settled { delete_first, ..Settled::new(Action::Replace, reason) })
    }

    fn fresh_from(&self, declaration: &Declaration, planned: &Planned) -> Arc<Resource> {
        let mut new = Resource {
            inputs: planned.inputs.clone(),
            outputs: planned.outputs.clone(),
            ..declaration.fresh()
        };
        self.mark_secrets(&mut new, super::external::AS_MARKED);
        Arc::new(new)
    }

    async fn create(&self, work: Work<'_>, planned: &Planned, step: Step) -> Result<()> {
        let Work { declaration, provider, seed, .. } = work;
        let options = &declaration.goal.options;
        let provisioned = options.provisioned && !self.run.preview;
        self.await_turn(&declaration.wanted).await?;
        let operation =
            Operation::Create { urn: declaration.urn(), planned, timeout: options.timeouts.create };
        let call = Call { provider, operation, step, seed: Some(*seed) };
        self.operate(call, |ledger, effect| match effect {
            Effect::Exists(left) if provisioned => {
                ledger.supersede(&Arc::new(Resource { taint: true, ..(**left).clone() }))
            }
            Effect::Exists(left) => ledger.supersede(left),
            Effect::Deleted => Vec::new(),
        })
        .await?;
        if provisioned {
            let (slot, tainted) = self.ledger.lock().live(declaration.urn()).ok_or_else(Failure::reported)?;
            self.provision(slot, &tainted).await?;
        }
        Ok(())
    }

    /// The step, with whether it is certain and the changes to other resources that led to it.
    pub(super) fn explained(&self, mut step: Step) -> Step {
        let (Some(reason), Some(new)) = (&step.reason, &step.new) else { return step };
        let ledger = self.ledger.lock();
        step.certain = decide::is_certain(reason, new);
        let keys = if step.diff.replaces() { step.diff.replacing_keys() } else { step.diff.keys() };
        step.causes.retain(|cause| keys.contains(&cause.property));
        for property in keys {
            let sources = new.property_dependencies.get(&property).into_iter().flatten();
            let changed =
                sources.filter(|urn| ledger.declared.get(*urn).is_some_and(|d| d.action != Action::Same));
            step.causes.extend(changed.map(|urn| Cause { property: property.clone(), urn: urn.clone() }));
        }
        if let Reason::ProviderChanged { provider } = reason {
            step.certain =
                !ledger.live(provider).is_some_and(|(_, provider)| provider.inputs.contains_unknown());
            step.causes.push(Cause { property: "provider".into(), urn: provider.clone() });
        }
        step
    }
}
