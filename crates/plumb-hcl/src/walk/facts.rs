//! What one walk has found out so far. The engine's hooks share it, so it does not hold the engine.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use parking_lot::Mutex;
use plumb_core::{Action, Events, Failure, Map, Monitor, Problem, Resource, Result, RunKind, Urn};
use plumb_cty::Value;
use plumb_hcl_lang::Environment;
use plumb_tfstate::{Address, InstanceKey, ModulePath};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::{
    Memory, all,
    expansion::{Each, Expansion},
    verdicts::Verdicts,
};
use crate::{
    blueprint::{Blueprint, NodeId, ROOT, UnitId},
    config::Repetition,
    selection::Selection,
};

/// The most instances of one block in all instances of its module, since nested counts multiply.
const MOST_INSTANCES_IN_ALL: usize = 1_000_000;

pub(crate) struct Facts {
    pub blueprint: Arc<Blueprint>,
    pub selection: Selection,
    pub environment: Environment,
    pub events: Events,
    pub kind: RunKind,
    pub preview: bool,
    /// Whether the engine may pass over a resource that does not exist, whose attributes are then unknown.
    pub has_gaps: bool,
    /// Whether a block's instances could not be told because of that.
    pub is_blind: AtomicBool,
    /// The blocks of which an update has passed over such an instance.
    pub(super) gaps: Mutex<HashSet<NodeId>>,
    pub stop: CancellationToken,
    pub memory: Arc<Memory>,
    pub(super) verdicts: Verdicts,
    /// The instances whose creation runs provisioners.
    pub to_provision: Mutex<HashMap<Urn, InstancePlace>>,
    /// The instances of each unit, once its call has been expanded.
    frames: Vec<OnceLock<Vec<Arc<Frame>>>>,
    /// For each resource's node, once it is done.
    pub(super) changes: Vec<OnceLock<Changes>>,
    /// Whether any of `changes` has an instance.
    pub(super) any_change: AtomicBool,
    /// The attributes that changing objects have, as the preview read them.
    pub(super) before: Mutex<HashMap<Address, Map>>,
    /// The instances that `import` blocks ask for, by block, until their resources take them.
    pub(super) imports: Mutex<HashMap<NodeId, HashMap<Address, plumb_core::Import>>>,
    /// The stored entries of each block, as indices into the blueprint's.
    pub(super) stored: HashMap<NodeId, Vec<usize>>,
}

/// A resource's node, and one instance of it in one instance of its module.
pub(crate) type InstancePlace = (NodeId, Arc<Frame>, Each);

/// One instance of a module.
pub(crate) struct Frame {
    pub unit: UnitId,
    pub path: ModulePath,
    pub parent: Option<Arc<Frame>>,
    /// `count.index` or `each` in the call's arguments.
    pub each: Each,
    /// One for each item of the module.
    pub(super) cells: Vec<OnceLock<Cell>>,
    pub(super) entered: OnceCell<Result<()>>,
}

pub(super) enum Cell {
    Value(Value),
    Call {
        expansion: Expansion,
        /// Among the frames of the called unit.
        frames: Range<usize>,
        /// The value of the whole call, kept once all its outputs are there.
        whole: OnceLock<Value>,
    },
    Provider(Expansion),
}

/// What a run does to the instances of one block, apart from leaving them alone.
#[derive(Default)]
pub(super) struct Changes {
    pub instances: HashMap<(ModulePath, InstanceKey), (Urn, Action)>,
    /// The module instances in which anything changes, deletions included.
    pub pending: HashSet<ModulePath>,
    /// Those in which an object is updated or replaced.
    pub altered: HashSet<ModulePath>,
}

impl Frame {
    pub(super) fn new(
        blueprint: &Blueprint,
        unit: UnitId,
        path: ModulePath,
        parent: Option<Arc<Frame>>,
        each: Each,
    ) -> Arc<Self> {
        let cells = blueprint.tree.0[unit].module.all().map(|_| OnceLock::new()).collect();
        Arc::new(Self { unit, path, parent, each, cells, entered: OnceCell::new() })
    }

    pub fn value(&self, index: usize) -> Option<&Value> {
        if let Cell::Value(value) = self.cells[index].get()? { Some(value) } else { None }
    }

    pub(super) fn set(&self, index: usize, value: Value) {
        self.fill(index, Cell::Value(value));
    }

    /// Only the item's own node fills a cell, and it runs once.
    pub(super) fn fill(&self, index: usize, cell: Cell) {
        self.cells[index].get_or_init(|| cell);
    }
}

impl Facts {
    /// A block's instances in each of the frames.
    pub(super) fn expand_in_each(
        &self,
        frames: &[Arc<Frame>],
        repetition: &Repetition,
    ) -> Result<Vec<Expansion>> {
        let (mut expansions, mut total) = (Vec::with_capacity(frames.len()), 0);
        for frame in frames {
            let expansion = self.at(frame).expand(repetition, false);
            total += expansion.as_ref().map_or(0, |expansion| expansion.instances.len());
            if let Repetition::Count(expr) | Repetition::ForEach(expr) = repetition
                && total > MOST_INSTANCES_IN_ALL
            {
                let message =
                    format!("the block has more than the limit of {MOST_INSTANCES_IN_ALL} instances in all");
                return Err(self.at(frame).refuse(expr, Problem::error(message)));
            }
            expansions.push(expansion);
        }
        all(expansions)
    }

    pub(super) fn new(
        blueprint: Arc<Blueprint>,
        selection: Selection,
        memory: Arc<Memory>,
        monitor: &dyn Monitor,
    ) -> Self {
        let run = monitor.run();
        let mut stored: HashMap<NodeId, Vec<usize>> = HashMap::new();
        for (index, entry) in blueprint.stored.iter().enumerate() {
            entry.node.into_iter().for_each(|node| stored.entry(node).or_default().push(index));
        }
        let is_component = blueprint.tree.0[ROOT].module.settings.stands_for.is_some();
        let is_partial = !run.targets.is_empty() || !run.excludes.is_empty();
        let facts = Self {
            // Providers are configured from the preview of a destroy or a refresh as from the real one.
            environment: Environment {
                planning: run.preview && run.kind == RunKind::Update,
                ..blueprint.around.environment.clone()
            },
            events: monitor.events().clone(),
            kind: run.kind,
            preview: run.preview,
            has_gaps: run.kind != RunKind::Update || (is_component && is_partial),
            is_blind: AtomicBool::new(false),
            gaps: Mutex::default(),
            stop: CancellationToken::new(),
            verdicts: Verdicts::default(),
            to_provision: Mutex::default(),
            frames: blueprint.tree.0.iter().map(|_| OnceLock::new()).collect(),
            changes: blueprint.graph.nodes().map(|_| OnceLock::new()).collect(),
            any_change: AtomicBool::new(false),
            before: Mutex::default(),
            imports: Mutex::default(),
            stored,
            blueprint,
            selection,
            memory,
        };
        facts.set_frames(
            ROOT,
            vec![Frame::new(&facts.blueprint, ROOT, ModulePath::default(), None, Each::default())],
        );
        facts
    }

    pub fn frames(&self, unit: UnitId) -> &[Arc<Frame>] {
        self.frames[unit].get().map_or(&[], Vec::as_slice)
    }

    pub(super) fn set_frames(&self, unit: UnitId, frames: Vec<Arc<Frame>>) {
        self.frames[unit].get_or_init(|| frames);
    }

    /// Whether this run works out what an update would do.
    pub fn is_planning(&self) -> bool {
        self.preview && self.kind == RunKind::Update
    }

    /// Reports problems, and gives the failure that says so.
    pub fn reject(&self, problems: impl IntoIterator<Item = Problem>) -> Failure {
        self.memory.report(&self.events, problems);
        Failure::reported()
    }

    /// Keeps what an object was before its change, for `replace_triggered_by` to compare.
    pub fn note_before(&self, address: &Address, old: &Resource) {
        if self.is_planning() {
            self.before.lock().insert(address.clone(), old.outputs.clone());
        }
    }
}
