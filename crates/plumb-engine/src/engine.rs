//! What all the tasks of one run share, and how they tell of their progress and failures.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use parking_lot::{Mutex, RwLock};
use plumb_core::{
    Conventions, Diagnostic, Event, Events, Failure, Goal, Hooks, Invocation, Journal, NoJournal, Op, Plan,
    PolicyPack, Program, Resource, Result, Role, Run, Slot, Snapshot, Step, Text, Transform, Urn,
};
use tokio::sync::{OnceCell, Semaphore};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Deployment, Settings, ledger::Ledger, providers::Providers, remove::Schedule};

type Transforms = Vec<Arc<dyn Transform<Goal>>>;

pub(crate) struct Engine {
    pub run: Run,
    pub settings: Settings,
    pub conventions: Conventions,
    pub prior: Arc<Snapshot>,
    pub program: Option<Arc<dyn Program>>,
    pub journal: Arc<dyn Journal>,
    pub events: Events,
    pub policies: Vec<Arc<dyn PolicyPack>>,
    /// The plan that this run must keep to.
    pub plan: Option<Arc<Plan>>,
    /// The plan that this preview is making.
    pub found: Mutex<Plan>,
    /// The entries whose loss that plan showed, or could not rule out.
    pub shown: OnceLock<HashSet<Slot>>,
    pub ledger: Mutex<Ledger>,
    pub providers: Providers,
    /// Set when deletions run early, in the plan's order.
    pub schedule: OnceLock<Schedule>,
    pub outlook: OnceLock<crate::remove::Outlook>,

    pub hooks: RwLock<Vec<Arc<dyn Hooks>>>,
    pub transforms: RwLock<Transforms>,
    pub invoke_transforms: RwLock<Vec<Arc<dyn Transform<Invocation>>>>,
    /// The transforms of remote components, kept until their providers register them.
    pub remote_transforms: Mutex<HashMap<Urn, Transforms>>,

    /// The file and line of each resource that has an address, for errors to point at.
    pub places: Mutex<HashMap<Urn, Text>>,
    /// The stored address of each resource that is declared at another.
    pub former_addresses: Mutex<HashMap<Urn, Text>>,

    /// Bounds the calls that change things.
    pub changing: Semaphore,
    /// Bounds the calls that only look, so that slow changes do not hold up planning.
    pub looking: Semaphore,
    pub tasks: TaskTracker,
    pub interrupt: CancellationToken,
    /// Cancelled when nothing new may start.
    pub stop: CancellationToken,
    /// Cancelled when the program will declare nothing more.
    pub program_ended: CancellationToken,
    pub swept: OnceCell<()>,

    counts: Mutex<BTreeMap<Op, usize>>,
    errors_before: usize,
    own_errors: AtomicUsize,
}

impl Engine {
    pub fn new(deployment: Deployment) -> Arc<Self> {
        let Deployment {
            mut run,
            settings,
            prior,
            program,
            host,
            journal,
            events,
            plan,
            policies,
            interrupt,
        } = deployment;
        let conventions = program.as_ref().map(|program| program.conventions()).unwrap_or_default();
        run.continue_on_error |= conventions.continues_on_error;
        run.parallel = run.parallel.clamp(1, i32::MAX as usize >> 4);
        let journal = if run.preview { Arc::new(NoJournal) } else { journal };
        Arc::new(Self {
            ledger: Mutex::new(Ledger::new(&prior, journal.clone())),
            providers: Providers::new(host),
            changing: Semaphore::new(run.parallel),
            looking: Semaphore::new(run.parallel),
            stop: interrupt.child_token(),
            errors_before: events.errors(),
            run,
            settings,
            conventions,
            prior,
            program,
            journal,
            events,
            policies,
            plan,
            interrupt,
            found: Mutex::default(),
            shown: OnceLock::new(),
            schedule: OnceLock::new(),
            outlook: OnceLock::new(),
            hooks: RwLock::default(),
            transforms: RwLock::default(),
            invoke_transforms: RwLock::default(),
            remote_transforms: Mutex::default(),
            places: Mutex::default(),
            former_addresses: Mutex::default(),
            tasks: TaskTracker::new(),
            program_ended: CancellationToken::new(),
            swept: OnceCell::new(),
            counts: Mutex::default(),
            own_errors: AtomicUsize::new(0),
        })
    }

    pub fn hooks(&self) -> Vec<Arc<dyn Hooks>> {
        self.hooks.read().clone()
    }

    /// Reports a failure, and stops the run unless it continues on error.
    pub fn fail(&self, urn: Option<&Urn>, failure: Failure) -> Failure {
        let failure = self.report(urn, failure);
        if !self.run.continue_on_error {
            self.stop.cancel();
        }
        failure
    }

    /// Reports a failure, so that the run fails in the end, and gives one that says it was reported.
    pub fn report(&self, urn: Option<&Urn>, mut failure: Failure) -> Failure {
        if !failure.is_reported() {
            if let Some(path) = failure.path.take().map(|path| path.to_string())
                && !failure.message.contains(&path)
            {
                failure = failure.within(format_args!("`{path}`"));
            }
            if let Some(place) = urn.and_then(|urn| self.places.lock().get(urn).cloned())
                && !failure.message.contains(&*place)
            {
                failure.message = format!("{}\n --> {place}", failure.message);
            }
            self.own_errors.fetch_add(1, Ordering::SeqCst);
            self.events.report(Diagnostic { urn: urn.cloned(), ..failure.into() });
        }
        Failure::reported()
    }

    pub fn has_failed(&self) -> bool {
        self.events.errors() > self.errors_before
    }

    pub async fn until_failed(&self) {
        self.events.errors_exceed(self.errors_before).await;
    }

    /// Whether the program or a plugin has logged an error of its own.
    pub fn has_foreign_errors(&self) -> bool {
        self.events.errors() > self.errors_before + self.own_errors.load(Ordering::SeqCst)
    }

    pub fn check_running(&self) -> Result<()> {
        if self.stop.is_cancelled() { Err(Failure::reported()) } else { Ok(()) }
    }

    /// Waits for work that changes nothing, and abandons it if the run stops.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.stop.run_until_cancelled(work).await.unwrap_or_else(|| Err(Failure::reported()))
    }

    /// Makes a call to a provider that changes nothing.
    pub async fn look<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.unless_stopped(async {
            let _permit = self.looking.acquire().await?;
            call.await
        })
        .await
    }

    /// Makes what is recorded durable. If the store fails, nothing new may start, whatever the flags say.
    pub async fn flush(&self) -> Result<()> {
        self.journal.flush().await.map_err(|failure| {
            let first = !self.stop.is_cancelled() || !self.has_failed();
            self.stop.cancel();
            if first {
                self.report(None, failure.within("cannot save the state"))
            } else {
                Failure::reported()
            }
        })
    }

    pub fn announce(&self, mut step: Step) -> Arc<Step> {
        step.quiet |= step.resource().is_some_and(|resource| is_bookkeeping(resource));
        // An entry is renamed before it is planned, but a step shows where it came from.
        if matches!(step.op, Op::Same | Op::Update | Op::Replace | Op::CreateReplacement)
            && let Some(former) = self.former_addresses.lock().get(&step.urn)
            && let Some(placement) = step.old.as_mut().and_then(|old| Arc::make_mut(old).placement.as_mut())
        {
            Arc::make_mut(placement).address = former.clone();
        }
        let step = Arc::new(step);
        self.events.emit(Event::StepStarted(step.clone()));
        step
    }

    /// Tells that a step is done, with `new` as its result, and counts it.
    pub fn conclude(&self, step: &Arc<Step>, new: Option<&Arc<Resource>>) {
        self.count(step);
        self.events.emit(Event::StepDone(with_result(step, new)));
    }

    pub fn conclude_failed(&self, step: &Arc<Step>, left: Option<&Arc<Resource>>) {
        self.events.emit(Event::StepFailed(with_result(step, left)));
    }

    /// Tells of a step that takes no time.
    pub fn pass(&self, step: Step) {
        self.conclude(&self.announce(step), None);
    }

    pub fn count(&self, step: &Step) {
        if step.op.is_logical() && !step.quiet {
            *self.counts.lock().entry(step.op).or_default() += 1;
        }
    }

    pub fn counts(&self) -> BTreeMap<Op, usize> {
        self.counts.lock().clone()
    }
}

pub(crate) fn with_result(step: &Arc<Step>, new: Option<&Arc<Resource>>) -> Arc<Step> {
    new.map_or_else(|| step.clone(), |new| Arc::new(Step { new: Some(new.clone()), ..(**step).clone() }))
}

fn is_bookkeeping(resource: &Resource) -> bool {
    resource.role() == Role::Scaffolding || resource.urn.is_default_provider()
}
