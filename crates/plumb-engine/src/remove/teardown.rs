//! Carrying out a list of disposals, each as soon as those that it waits for are done.

use std::{collections::HashMap, sync::Arc};

use plumb_core::{
    Change, Deletion, Diagnostic, Moment, Op, Operation, Provider, Removal, Resource, Result, Role, Slot,
    Step, Urn, Verb, Verdict,
};

use super::{Disposal, order::Node};
use crate::{
    engine::Engine,
    ledger::{Latch, Ledger},
    operate::{Call, Effect},
    refresh::has_object,
};

/// A disposal, and its part in `deletedWith`.
struct Job {
    disposal: Disposal,
    /// Whether another's deletion takes this object with it.
    rides: bool,
    /// Those that go with this one. They stay in the state until it has really gone.
    riders: Vec<Disposal>,
}

/// What is to be done about a job's entry, once its turn has come.
enum Ending {
    /// Nothing: it has gone already, or another job or the end of the sweep takes it.
    Elsewhere,
    /// The entry goes, and no provider is called.
    Drop(Arc<Resource>),
    /// Its object turned out not to exist, which took the entry with it.
    Gone,
    /// The entry goes, but its object is now another's.
    Spare {
        old: Arc<Resource>,
        why: Diagnostic,
    },
    Delete {
        old: Arc<Resource>,
        provider: Arc<dyn Provider>,
    },
}

impl Engine {
    /// Starts a task for each node, and gives each node's latch. A node that waits for one that failed
    /// is not attempted, so all that a surviving object needs survives too.
    pub(super) fn tear_down(self: &Arc<Self>, disposals: Vec<Disposal>, waits: Vec<Vec<Node>>) -> Vec<Latch> {
        let own = disposals.iter().map(|disposal| disposal.done.clone());
        let latches: Vec<Latch> =
            own.chain(std::iter::repeat_with(Latch::default)).take(waits.len()).collect();
        let mut jobs = jobs(disposals).into_iter();
        for (done, waits) in latches.iter().cloned().zip(waits) {
            let waits: Vec<Latch> = waits.into_iter().map(|node| latches[node].clone()).collect();
            let (engine, job) = (self.clone(), jobs.next());
            self.tasks.spawn(async move {
                let mut ready = true;
                for wait in waits {
                    ready &= wait.wait().await;
                }
                if let Some(job) = job.filter(|_| ready) {
                    let result = Box::pin(engine.dispose(&job)).await;
                    ready = result
                        .map_err(|failure| engine.fail(Some(&job.disposal.resource.urn), failure))
                        .is_ok();
                }
                let _ = done.set(ready);
            });
        }
        latches
    }

    async fn dispose(&self, job: &Job) -> Result<()> {
        self.check_running()?;
        match self.ending(job).await? {
            Ending::Elsewhere => Ok(()),
            Ending::Drop(old) => self.let_go(&job.disposal, &old).await,
            Ending::Gone => self.let_riders_go(job).await,
            Ending::Spare { old, why } => {
                self.events.report(why.about(&old.urn));
                self.let_go(&job.disposal, &old).await?;
                self.delete_riders(job).await
            }
            Ending::Delete { old, provider } => self.delete(job, &old, &*provider).await,
        }
    }

    async fn ending(&self, job: &Job) -> Result<Ending> {
        let Disposal { slot, why, .. } = job.disposal;
        // A provider stays until nothing uses it, which only the end of the sweep can tell.
        let old = self.ledger.lock().get(slot).filter(|old| !job.rides && !old.urn.is_provider());
        let Some(old) = old else { return Ok(Ending::Elsewhere) };
        // An early deletion starts before the program does. Its hooks, which may say that the object must
        // stay, are sure to be in place only once it has declared the provider.
        if self.conventions.planned_order && !self.run.preview && !self.program_ended.is_cancelled() {
            self.provider_of(&old).await?;
        }
        if self.verdict(&old, why).await? == Verdict::Forget {
            return Ok(Ending::Drop(Arc::new(Resource { retain_on_delete: true, ..(*old).clone() })));
        }
        // It has just been read, and its old provider may be waiting for the outputs of its replacement.
        let is_foregone = self.run.preview && why == Removal::Replaced && old.placement.is_some();
        if !is_deletable(&old) || is_foregone {
            return Ok(Ending::Drop(old));
        }
        let provider = self.provider_of(&old).await?;
        let Some(old) = self.current(slot, &*provider, &old, &old).await? else { return Ok(Ending::Gone) };
        Ok(match self.reason_to_spare(&job.disposal, &old, &*provider).await {
            Some(why) => Ending::Spare { old, why },
            None => Ending::Delete { old, provider },
        })
    }

    async fn delete(&self, job: &Job, old: &Arc<Resource>, provider: &dyn Provider) -> Result<()> {
        let slot = job.disposal.slot;
        self.note_deletion(&job.disposal);
        let step = self.shown_step(&job.disposal, old);
        let old = self.as_created(slot, old);
        let operation = Operation::Delete { old: &old, timeout: old.settings().timeouts.delete };
        let call = Call { provider, operation, step, seed: None };
        self.operate(call, |ledger, effect| match effect {
            Effect::Exists(left) => vec![Change::Put { slot, resource: left.clone() }],
            Effect::Deleted => {
                job.riders.iter().chain([&job.disposal]).flat_map(|gone| removal(ledger, gone)).collect()
            }
        })
        .await?;
        for rider in &job.riders {
            self.note_deletion(rider);
            self.pass(step_of(rider, &rider.resource));
        }
        Ok(())
    }

    async fn let_riders_go(&self, job: &Job) -> Result<()> {
        for rider in &job.riders {
            self.let_go(rider, &rider.resource).await?;
        }
        Ok(())
    }

    /// The object that they were to go with is staying, so each needs a deletion of its own.
    async fn delete_riders(&self, job: &Job) -> Result<()> {
        for rider in job.riders.iter().rev() {
            Box::pin(self.dispose(&Job { disposal: rider.clone(), rides: false, riders: Vec::new() }))
                .await?;
        }
        Ok(())
    }

    /// Drops an entry with no call to a provider.
    pub(super) async fn let_go(&self, disposal: &Disposal, old: &Arc<Resource>) -> Result<()> {
        let moment = Moment { verb: Verb::Delete, old: Some(old), new: None, preview: self.run.preview };
        let hooks = if old.custom { Vec::new() } else { self.hooks() };
        for hooks in &hooks {
            hooks.before(moment).await?;
        }
        self.note_deletion(disposal);
        {
            let mut ledger = self.ledger.lock();
            let changes = removal(&mut ledger, disposal);
            ledger.commit(changes);
        }
        // The deletion of its object has been told of already.
        if !(old.pending_replacement && disposal.why == Removal::Undeclared) {
            self.pass(self.shown_step(disposal, old));
        }
        for hooks in &hooks {
            hooks.after(moment).await?;
        }
        Ok(())
    }

    /// The step, under the address that users now know the entry by. An addressed object that an earlier run
    /// deposed is a deletion in its own right, not half of one of this run's replacements.
    fn shown_step(&self, disposal: &Disposal, old: &Arc<Resource>) -> Step {
        let mut shown = old.clone();
        if let Some(address) = self.hooks().iter().find_map(|hooks| hooks.moved_to(old))
            && let Some(placement) = &mut Arc::make_mut(&mut shown).placement
        {
            Arc::make_mut(placement).address = address;
        }
        let step = Step { old: Some(self.as_created(disposal.slot, &shown)), ..step_of(disposal, &shown) };
        let was_deposed =
            self.prior.resources.get(disposal.slot).is_some_and(|stored| stored.deposed_key.is_some());
        if was_deposed && step.op == Op::DeleteReplaced { Step { op: Op::Delete, ..step } } else { step }
    }

    /// An entry that an alias has renamed in this run, under the URN that its provider knows. That provider
    /// may not have the new type. One that keeps data of its own has moved the object along.
    fn as_created(&self, slot: Slot, old: &Arc<Resource>) -> Arc<Resource> {
        let is_plain = old.placement.is_none() && old.provider_data.is_null();
        match self.prior.resources.get(slot).filter(|prior| is_plain && prior.urn != old.urn) {
            Some(prior) => Arc::new(Resource { urn: prior.urn.clone(), ..(**old).clone() }),
            None => old.clone(),
        }
    }

    fn note_deletion(&self, disposal: &Disposal) {
        if self.run.preview && disposal.slot < self.prior.resources.len() {
            let deletion = Deletion { slot: disposal.slot, urn: disposal.resource.urn.clone() };
            // The old half of a replacement is in the plan as that replacement.
            if disposal.why == Removal::Undeclared || self.prior.resources[disposal.slot].condemned {
                self.found.lock().deletions.push(deletion);
            }
        }
    }
}

/// Whether an object goes when the entry does.
pub(super) fn is_deletable(entry: &Resource) -> bool {
    has_object(entry) && !entry.external && !entry.retain_on_delete
}

fn removal(ledger: &mut Ledger, disposal: &Disposal) -> Vec<Change> {
    let slot = disposal.slot;
    let change = match ledger.get(slot).filter(|_| disposal.why == Removal::Replaced) {
        Some(old) => {
            Change::Put { slot, resource: Arc::new(Resource { pending_replacement: true, ..(*old).clone() }) }
        }
        None => Change::Remove { slot },
    };
    ledger.doubted.remove(&slot).into_iter().flatten().map(|id| Change::End { id }).chain([change]).collect()
}

fn step_of(disposal: &Disposal, old: &Arc<Resource>) -> Step {
    let op = match (disposal.why, old.external) {
        (Removal::Undeclared, false) => Op::Delete,
        (Removal::Undeclared, true) => Op::Discard,
        (_, false) => Op::DeleteReplaced,
        (_, true) => Op::DiscardReplaced,
    };
    Step {
        reason: Some(disposal.reason.clone()),
        quiet: old.role() == Role::Data,
        ..Step::new(op, old.urn.clone(), Some(old.clone()), None)
    }
}

fn jobs(disposals: Vec<Disposal>) -> Vec<Job> {
    let mut jobs: Vec<Job> = Vec::with_capacity(disposals.len());
    // For each entry so far that really goes, the job whose deletion takes it.
    let mut carriers: HashMap<(Urn, bool), usize> = HashMap::new();
    for disposal in disposals {
        let resource = disposal.resource.clone();
        let goes = is_deletable(&resource);
        // A live object is not inside one that was replaced before it.
        let hosts = resource
            .settings()
            .deleted_with
            .iter()
            .flat_map(|urn| [(urn.clone(), resource.condemned), (urn.clone(), false)]);
        let carrier = hosts.into_iter().find_map(|host| carriers.get(&host).copied()).filter(|_| goes);
        if let Some(carrier) = carrier {
            jobs[carrier].riders.push(disposal.clone());
        }
        if goes {
            carriers.insert((resource.urn.clone(), resource.condemned), carrier.unwrap_or(jobs.len()));
        }
        jobs.push(Job { disposal, rides: carrier.is_some(), riders: Vec::new() });
    }
    jobs
}
