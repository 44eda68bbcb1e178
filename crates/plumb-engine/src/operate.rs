//! One call that changes the real world, with the journal written ahead of it.

use std::sync::Arc;

use plumb_core::{
    Applied, Change, Failure, Moment, Object, Operation, PendingKind, PendingOperation, Provider, Resource,
    Result, Seed, Slot, Step, Traits, Value, Verb, failure,
};

use crate::{engine::Engine, ledger::Ledger};

pub(crate) struct Call<'a> {
    pub provider: &'a dyn Provider,
    pub operation: Operation<'a>,
    /// Announced once the call may start. Its `new` is the resource as it is to become.
    pub step: Step,
    pub seed: Option<Seed>,
}

/// What a call left behind, for its caller to put in the state.
pub(crate) enum Effect<'a> {
    /// The object exists like this. It may not be ready.
    Exists(&'a Arc<Resource>),
    Deleted,
}

impl Engine {
    /// Makes the call, or in a preview predicts it. `record` turns its effect into changes, which are
    /// committed as one with the end of the call. A failure of the call has been announced, not reported.
    pub async fn operate(
        &self,
        call: Call<'_>,
        record: impl FnOnce(&mut Ledger, Effect<'_>) -> Vec<Change>,
    ) -> Result<Option<Arc<Resource>>> {
        let Call { provider, operation, step, seed } = call;
        let (verb, kind) = match operation {
            Operation::Create { .. } => (Verb::Create, PendingKind::Creating),
            Operation::Update { .. } => (Verb::Update, PendingKind::Updating),
            Operation::Delete { .. } => (Verb::Delete, PendingKind::Deleting),
        };
        let intended = step.new.clone().filter(|_| verb != Verb::Delete);
        let moment =
            Moment { verb, old: operation.old(), new: intended.as_deref(), preview: self.run.preview };

        let permit = self.unless_stopped(async { Ok(self.changing.acquire().await?) }).await?;
        self.check_running()?;
        let step = self.announce(step);
        let failed = |_: &Failure| self.conclude_failed(&step, None);
        for hooks in self.hooks() {
            hooks.before(moment).await.inspect_err(failed)?;
        }
        let subject =
            intended.as_ref().or(step.old.as_ref()).ok_or_else(|| failure!("a step has no resource"))?;
        // The provider may know an object that is to go by a former name. The state does not.
        let subject = &Arc::new(Resource { urn: step.urn.clone(), ..(**subject).clone() });
        let id = self.ledger.lock().begin(PendingOperation { kind, resource: subject.clone(), seed });
        // The record must be durable first. If the process dies during the call, it is the only sign
        // that the object may have changed.
        let applied = match self.flush().await.and_then(|()| self.check_running()) {
            Ok(()) => self.attempt(provider, operation, moment).await,
            Err(stopped) => {
                let notice =
                    plumb_core::Diagnostic::info("the provider was not called, because the run is stopping");
                self.events.report(notice.about(&step.urn));
                stopped.into()
            }
        };
        drop(permit);

        let (object, failure) = match applied {
            Applied::Done(None) if verb != Verb::Delete => {
                (None, Some(failure!("the provider returned no object")))
            }
            Applied::Done(object) => (object, None),
            Applied::Failed { failure, object } => (object, Some(failure)),
            Applied::InDoubt(failure) => {
                failed(&failure);
                return Err(Failure { hint: Some(crate::recover::IN_DOUBT_HINT.into()), ..failure });
            }
        };
        let object = object.filter(|_| verb != Verb::Delete || failure.is_some());
        let left = object.map(|object| {
            let mut left = self.absorb(subject, object, provider.traits());
            match &failure {
                Some(failure) => {
                    self.mark_unfinished(&mut left, verb, operation.old(), failure, provider.traits())
                }
                None => left.init_errors.clear(),
            }
            Arc::new(left)
        });
        {
            let mut ledger = self.ledger.lock();
            let mut changes = match (&left, &failure) {
                (Some(left), _) => record(&mut ledger, Effect::Exists(left)),
                (None, None) => record(&mut ledger, Effect::Deleted),
                (None, Some(_)) => Vec::new(),
            };
            changes.push(Change::End { id });
            ledger.commit(changes);
        }
        if let Some(failure) = failure {
            // Stop first, so that nothing starts while the failure is being saved.
            let failure = self.fail(Some(&step.urn), failure);
            let _ = self.flush().await;
            self.conclude_failed(&step, left.as_ref());
            return Err(failure);
        }
        self.flush().await.inspect_err(failed)?;
        self.conclude(&step, left.as_ref());
        for hooks in self.hooks() {
            hooks.after(Moment { new: left.as_deref(), ..moment }).await?;
        }
        Ok(left)
    }

    async fn attempt(
        &self,
        provider: &dyn Provider,
        operation: Operation<'_>,
        moment: Moment<'_>,
    ) -> Applied {
        if self.run.preview {
            return match operation {
                Operation::Delete { .. } => Applied::Done(None),
                _ => (self.unless_stopped(provider.predict(operation)).await)
                    .map_or_else(Applied::from, |object| Applied::Done(Some(object))),
            };
        }
        let mut failures = Vec::new();
        loop {
            let applied = provider.apply(operation).await;
            // Creating again after a creation that left an object would lose track of that object.
            let failure = match &applied {
                Applied::Failed { failure, object } if object.is_none() || moment.verb != Verb::Create => {
                    failure
                }
                _ => return applied,
            };
            failures.insert(0, failure.clone());
            let mut retry = false;
            for hooks in self.hooks() {
                match hooks.should_retry(moment, &failures).await {
                    Ok(wanted) => retry |= wanted,
                    Err(failure) => drop(self.report(Some(operation.urn()), failure)),
                }
            }
            if !retry || self.stop.is_cancelled() || failures.len() >= MAX_ATTEMPTS {
                return applied;
            }
        }
    }

    /// `base`, as its provider now describes it. What was secret stays secret.
    pub fn absorb(&self, base: &Resource, object: Object, traits: Traits) -> Resource {
        let mut resource = base.clone();
        resource.id = object.id.or(resource.id);
        resource.provider_data = object.data;
        resource.refresh_first = object.refresh_first && !resource.external;
        let mut outputs = object.outputs;
        if let Some(inputs) = object.inputs.map(|inputs| inputs.sharing(&base.inputs)) {
            resource.inputs = if traits.marks_secrets { inputs } else { inputs.marked_like(&base.inputs) };
            // The provider may echo a secret among the outputs, and leave it out of these inputs.
            if !traits.marks_secrets {
                outputs = outputs.marked_like(&base.inputs);
            }
        }
        resource.outputs = outputs.sharing(&resource.inputs).sharing(&base.outputs);
        self.mark_secrets(&mut resource, traits);
        resource
    }

    pub fn mark_secrets(&self, resource: &mut Resource, traits: Traits) {
        if !traits.marks_secrets {
            resource.outputs = resource.outputs.marked_like(&resource.inputs);
        }
        for key in resource.settings.iter().flat_map(|settings| &settings.additional_secret_outputs) {
            if let Some(value) = resource.outputs.get(key).cloned() {
                resource.outputs.insert(key.clone(), Value::into_secret(value));
            }
        }
        self.events.learn_all(&resource.inputs);
        self.events.learn_all(&resource.outputs);
    }

    fn mark_unfinished(
        &self,
        left: &mut Resource,
        verb: Verb,
        old: Option<&Resource>,
        why: &Failure,
        traits: Traits,
    ) {
        match verb {
            Verb::Create if traits.taints_partial => left.taint = true,
            // Such a provider describes what it left, and the next plan starts from that.
            Verb::Update if traits.taints_partial => {}
            Verb::Create | Verb::Update => left.init_errors = vec![self.events.mask(&why.message)],
            Verb::Delete => {}
        }
        if let Some(old) = old.filter(|_| verb == Verb::Update && !traits.taints_partial) {
            // The next diff is taken against these, and must still show what was not finished.
            left.inputs = old.inputs.clone();
        }
        // The object may still use what it used before.
        for urn in old.into_iter().flat_map(|old| &old.dependencies) {
            if !left.dependencies.contains(urn) {
                left.dependencies.push(urn.clone());
            }
        }
    }

    /// Runs a new object's provisioners, and lifts the taint that it was stored with.
    pub async fn provision(&self, slot: Slot, tainted: &Resource) -> Result<Arc<Resource>> {
        let ready = Arc::new(Resource { taint: false, ..tainted.clone() });
        for hooks in self.hooks() {
            hooks.provision(&ready).await?;
        }
        self.ledger.lock().put(slot, ready.clone());
        self.flush().await?;
        Ok(ready)
    }
}

/// A bound on the retries that an error hook can ask for.
const MAX_ATTEMPTS: usize = 100;
