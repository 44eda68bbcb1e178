//! One pass over the graph: each node is a task that starts when all that it needs is done.
//!
//! A node is evaluated in every instance of its module, and the value of a whole block is built once, so the
//! cost is linear in the number of instances. A node with no instances, or one that follows a failure, is
//! evaluated once against unknowns, for the sake of its errors.

mod causes;
mod checking;
mod conditions;
mod expansion;
mod facts;
mod imports;
mod managed;
mod named;
mod providers;
mod reads;
mod resource;
mod scope;
mod verdicts;

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::{Arc, OnceLock},
};

use futures::future::join_all;
use parking_lot::Mutex;
use plumb_core::{
    Events, Failure, Lease, Map, Monitor, Object, Problem, ProviderRef, Result, RunKind, Severity, Text, Urn,
};
use plumb_cty::Value;
use plumb_tfstate::InstanceKey;
use tokio::{
    sync::{OnceCell, Semaphore},
    task::JoinSet,
};

pub(crate) use self::{expansion::Each, facts::*, providers::META_KEY, resource::attributes_of, scope::At};
use crate::{
    blueprint::{Blueprint, ConfigId, NodeId, UnitId},
    config::Item,
    lifecycle::Lifecycle,
    selection::Selection,
};

/// What an update remembers of its preview.
#[derive(Default)]
pub(crate) struct Memory {
    /// Each data source that was read, with its inputs, so that the update acts on what was shown.
    reads: Mutex<HashMap<Urn, (Map, Object)>>,
    reported: Mutex<HashSet<Told>>,
    /// Where the blueprint found errors. Evaluation would only say them again in other words.
    faulty: OnceLock<HashSet<Spot>>,
}

/// A message, and the file and bytes that it is about.
type Told = (String, Option<Spot>);
type Spot = (Text, Range<usize>);

impl Memory {
    /// Reports what was found before evaluation, and says whether any of it is an error.
    pub fn report_first(&self, events: &Events, problems: Vec<Problem>) -> bool {
        let errors = || problems.iter().filter(|problem| problem.severity == Severity::Error);
        let (spots, is_faulty) = (errors().filter_map(spot).collect(), errors().next().is_some());
        self.report(events, problems);
        self.faulty.get_or_init(|| spots);
        is_faulty
    }

    /// Reports each problem once, however many instances have it.
    pub fn report(&self, events: &Events, problems: impl IntoIterator<Item = Problem>) {
        for problem in problems {
            let spot = spot(&problem);
            let is_known =
                self.faulty.get().zip(spot.as_ref()).is_some_and(|(faulty, spot)| faulty.contains(spot));
            if !is_known && self.reported.lock().insert((problem.message.clone(), spot)) {
                events.report(problem);
            }
        }
    }
}

fn spot(problem: &Problem) -> Option<Spot> {
    problem.place.as_ref().map(|place| (place.source.name.clone(), place.range.clone()))
}

type Registration = Arc<OnceCell<Result<ProviderRef>>>;

pub(crate) struct Walk {
    facts: Arc<Facts>,
    monitor: Arc<dyn Monitor>,
    providers: Mutex<HashMap<(ConfigId, InstanceKey), Registration>>,
    leases: Mutex<Vec<Box<dyn Lease>>>,
    /// Bounds the queries, which do not go through the engine.
    queries: Semaphore,
    /// Relays the engine's stop to provisioners.
    relay: tokio::task::JoinHandle<()>,
}

impl Walk {
    pub fn new(
        blueprint: Arc<Blueprint>,
        selection: Selection,
        memory: Arc<Memory>,
        monitor: Arc<dyn Monitor>,
    ) -> Arc<Self> {
        let facts = Arc::new(Facts::new(blueprint, selection, memory, &*monitor));
        monitor.add_hooks(Arc::new(Lifecycle::new(facts.clone())));
        let (watched, stop) = (monitor.clone(), facts.stop.clone());
        let relay = tokio::spawn(async move {
            watched.stopped().await;
            stop.cancel();
        });
        let queries = Semaphore::new(monitor.run().parallel.max(1));
        Arc::new(Self {
            facts,
            monitor,
            providers: Mutex::default(),
            leases: Mutex::default(),
            queries,
            relay,
        })
    }

    /// Declares all that the run is about.
    pub async fn evaluate(self: &Arc<Self>) -> Result<()> {
        let both = async { tokio::join!(self.configure_implied_providers(), self.visit_all(true)) };
        let (providers, nodes) =
            self.facts.stop.run_until_cancelled(both).await.ok_or_else(Failure::reported)?;
        providers.and(nodes)
    }

    /// For a configuration that is known to have errors: finds the rest, and declares nothing.
    pub async fn look_for_faults(self: &Arc<Self>) {
        let _ = self.visit_all(false).await;
    }

    /// The outputs of a module that has one instance, as far as they were worked out.
    pub fn outputs_of(&self, unit: UnitId) -> HashMap<Text, Value> {
        let outputs = self.facts.blueprint.tree.0[unit].module.all().filter_map(|(index, item)| {
            let Item::Output(output) = item else { return None };
            Some((output.name.clone(), self.facts.frames(unit).first()?.value(index)?.clone()))
        });
        outputs.collect()
    }

    /// How the conditions came out, as a state file has it.
    pub fn check_results(&self) -> Vec<plumb_core::Value> {
        self.facts.verdicts.check_results(&self.facts.blueprint)
    }

    /// Closes the ephemeral resources, the last first.
    pub async fn close(&self) -> Result<()> {
        let leases = std::mem::take(&mut *self.leases.lock());
        let mut result = Ok(());
        for lease in leases.iter().rev() {
            result = result.and(lease.close().await);
        }
        result
    }

    async fn visit_all(self: &Arc<Self>, declares: bool) -> Result<()> {
        let graph = &self.facts.blueprint.graph;
        let dependents = graph.dependents();
        let mut waiting: Vec<usize> = graph.needs.iter().map(Vec::len).collect();
        let mut is_blocked = vec![false; waiting.len()];
        let mut ready: Vec<NodeId> = graph.nodes().filter(|node| waiting[*node] == 0).collect();
        let (mut tasks, mut result) = (JoinSet::new(), Ok(()));
        loop {
            for node in ready.drain(..).filter(|node| self.facts.selection.has(*node)) {
                let (walk, is_blocked) = (self.clone(), is_blocked[node]);
                tasks.spawn(async move { (node, walk.visit(node, is_blocked, declares).await) });
            }
            let Some((node, visited)) = tasks.join_next().await.transpose()? else { return result };
            for &dependent in &dependents[node] {
                is_blocked[dependent] |= visited.is_err();
                waiting[dependent] -= 1;
                ready.extend((waiting[dependent] == 0).then_some(dependent));
            }
            result = result.and(visited);
        }
    }

    /// Any failure has been reported.
    async fn visit(&self, node: NodeId, is_blocked: bool, declares: bool) -> Result<()> {
        let facts = &*self.facts;
        let Some(item) = facts.blueprint.item(node) else {
            return if is_blocked { Err(Failure::reported()) } else { Ok(()) };
        };
        let (unit, index) = facts.blueprint.graph.locate(node);
        let needs_provider = matches!(item, Item::Resource(_) | Item::Provider(_));
        if is_blocked || (needs_provider && !declares) {
            return facts.check(node).and(Err(Failure::reported()));
        }
        facts.verdicts.reach(node, item);
        let frames = facts.frames(unit);
        if frames.is_empty() {
            return facts.check_idle(node).await;
        }
        let in_each = |evaluate: &dyn Fn(&Arc<Frame>) -> Result<()>| all(frames.iter().map(evaluate));
        match item {
            Item::Variable(variable) => in_each(&|frame| facts.variable(variable, index, frame)),
            Item::Local(expr) => {
                in_each(&|frame| facts.at(frame).evaluate(expr).map(|value| frame.set(index, value)))
            }
            Item::Output(output) => in_each(&|frame| facts.output(output, index, frame)),
            Item::Check(assertions) => in_each(&|frame| facts.check_block(assertions, node, frame)),
            Item::Call(call) => facts.call(call, node, frames),
            Item::Import(import) => facts.import(import, node),
            Item::Provider(provider) => self.provider_block(provider, node).await,
            Item::Resource(resource) => self.resource(resource, node).await,
        }
    }

    /// Registers a module instance's component, and those above it, when its first resource needs it.
    async fn enter(&self, frame: &Frame) -> Result<()> {
        let Some(parent) = &frame.parent else { return Ok(()) };
        let register = async {
            Box::pin(self.enter(parent)).await?;
            let registered =
                self.monitor.register(self.facts.blueprint.layout.module_goal(&frame.path)).await?;
            match self.facts.kind {
                RunKind::Update => self.monitor.register_outputs(&registered.urn, Map::new()).await,
                _ => Ok(()),
            }
        };
        frame.entered.get_or_init(|| register).await.clone()
    }
}

impl Drop for Walk {
    fn drop(&mut self) {
        self.relay.abort();
    }
}

/// Whether a condition that does not hold stops the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gravity {
    Error,
    Warning,
}

/// Works through all the results, so that each failure is reported, and gives the first.
fn all<T, C: FromIterator<T>>(results: impl IntoIterator<Item = Result<T>>) -> Result<C> {
    results.into_iter().collect::<Vec<_>>().into_iter().collect()
}

async fn all_at_once<T, C: FromIterator<T>>(
    work: impl IntoIterator<Item = impl Future<Output = Result<T>>>,
) -> Result<C> {
    all(join_all(work).await)
}
