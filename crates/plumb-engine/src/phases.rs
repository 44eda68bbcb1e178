//! A run from its prelude to its summary.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use plumb_core::{
    Event, Failure, Map, Op, Prelude, Program, Reason, Resource, Role, RunKind, Step, Summary, Urn, failure,
};

use crate::{Outcome, engine::Engine, monitor::Handle};

/// How long a program has to end by itself once the run has stopped.
const GRACE: Duration = Duration::from_secs(5);

impl Engine {
    pub async fn execute(self: Arc<Self>) -> Outcome {
        let started = Instant::now();
        self.begin();
        let engine = self.clone();
        let relay = tokio::spawn(async move {
            engine.interrupt.cancelled().await;
            engine.providers.cancel().await;
        });
        match self.recover() {
            Ok(()) => self.work().await,
            Err(failure) => drop(self.report(None, failure)),
        }
        self.settle().await;
        relay.abort();

        let interrupted = self.interrupt.is_cancelled();
        if interrupted {
            let what = if self.run.preview { "preview" } else { "update" };
            self.report(None, failure!("the {what} was cancelled"));
        }
        if self.has_failed() {
            self.restore_stack_outputs();
        }
        self.providers.close().await;
        let summary = Summary {
            preview: self.run.preview,
            failed: self.has_failed(),
            duration: started.elapsed(),
            changes: self.counts(),
            policy_packs: self.policies.iter().map(|pack| pack.name()).collect(),
        };
        self.events.emit(Event::Summary(summary.clone()));
        let imported = self.imported();
        Outcome {
            imported,
            summary,
            interrupted,
            plan: std::mem::take(&mut self.found.lock()),
            old_outputs: self.prior.root().map(|root| root.outputs.clone()).unwrap_or_default(),
            new_outputs: self
                .ledger
                .lock()
                .live(&self.root())
                .map(|(_, root)| root.outputs.clone())
                .unwrap_or_default(),
        }
    }

    fn imported(&self) -> HashMap<Urn, Arc<Resource>> {
        let ledger = self.ledger.lock();
        let named = ledger.declared.keys().take_while(|_| self.run.kind == RunKind::Import);
        let entries = named.filter_map(|urn| ledger.live(urn)).flat_map(|(_, entry)| {
            [entry.provider.as_ref().and_then(|provider| ledger.provider(provider)), Some(entry)]
        });
        entries.flatten().map(|entry| (entry.urn.clone(), entry)).collect()
    }

    fn root(&self) -> Urn {
        Urn::root(&self.run.stack, &self.run.project)
    }

    fn begin(&self) {
        self.run.config.0.values().for_each(|value| self.events.learn(value));
        for resource in &self.prior.resources {
            self.events.learn_all(&resource.inputs);
            self.events.learn_all(&resource.outputs);
            if resource.urn.is_provider() && !resource.condemned && resource.role() != Role::Scaffolding {
                self.providers.warm(resource);
            }
        }
        self.events.emit(Event::Prelude(Prelude {
            project: self.run.project.clone(),
            stack: self.run.stack.clone(),
            kind: self.run.kind,
            preview: self.run.preview,
            config: self.run.config.clone(),
            expected: self
                .plan
                .as_ref()
                .map_or(self.prior.resources.len(), |p| p.intents.len() + p.deletions.len()),
        }));
    }

    async fn work(self: &Arc<Self>) {
        self.refresh_ahead().await;
        if self.has_failed() {
            return;
        }
        if let Err(failure) = self.schedule_early_deletions() {
            self.report(None, failure);
            return;
        }
        let complete = match &self.program {
            Some(program) => self.run_program(&**program).await,
            None => true,
        };
        self.finish(complete).await;
    }

    /// Whether the program ran to its end.
    async fn run_program(self: &Arc<Self>, program: &dyn Program) -> bool {
        let overdue = async {
            self.stop.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        let result = tokio::select! {
            result = program.run(Arc::new(Handle(self.clone()))) => result,
            () = overdue => Err(Failure::reported()),
        };
        let Err(failure) = result else { return true };
        if failure.is_reported() && !self.has_failed() && !self.stop.is_cancelled() {
            self.report(None, failure!("the program failed"));
        }
        // A program that is told to stop often fails in its own way too, which is not news.
        if !self.stop.is_cancelled() {
            self.report(None, failure);
        }
        false
    }

    /// Does what is left once the program has declared all that it will.
    pub async fn finish(self: &Arc<Self>, complete: bool) {
        let rest = async {
            self.program_ended.cancel();
            self.settle().await;
            self.follow_moved_blocks();
            let complete = complete && !self.has_foreign_errors();
            let follows_plan = self.schedule.get().is_some();
            if self.stop.is_cancelled() || !(complete || follows_plan) {
                return;
            }
            let result = match self.run.kind {
                RunKind::Refresh => {
                    self.refresh_where(|_| true).await;
                    self.check_selectors()
                }
                _ if self.conventions.adds_only => {
                    self.keep_the_undeclared();
                    Ok(())
                }
                _ => self.sweep(complete).await,
            };
            match result {
                Ok(()) if complete && self.run.kind == RunKind::Update => self.judge_stack().await,
                Ok(()) => {}
                Err(failure) => drop(self.report(None, failure)),
            }
        };
        self.swept.get_or_init(|| rest).await;
    }

    /// Gives a step to each resource that a program which only adds has not named, so that all are counted.
    fn keep_the_undeclared(&self) {
        let entries = self.ledger.lock().fold().ordered();
        for (_, entry) in entries
            .into_iter()
            .filter(|(slot, entry)| !entry.condemned && !self.ledger.lock().is_claimed(*slot))
        {
            let step = Step::new(Op::Same, entry.urn.clone(), Some(entry.clone()), Some(entry));
            self.pass(Step { reason: Some(Reason::Unchanged), ..step });
        }
    }

    /// Waits until no task is running.
    async fn settle(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// A program that failed may have exported only some of its outputs. Other stacks rely on the rest.
    fn restore_stack_outputs(&self) {
        let mut ledger = self.ledger.lock();
        if let (Some(old), Some((slot, root))) = (self.prior.root(), ledger.live(&self.root())) {
            let outputs: Map = old.outputs.clone().into_iter().chain(root.outputs.clone()).collect();
            ledger.put(slot, Arc::new(Resource { outputs, ..(*root).clone() }));
        }
    }
}
