//! A model cloud, its provider, and the journal whose every prefix must account for it.
//!
//! An object's `key` cannot change in place, nor can its `slot`, which also needs the old object gone
//! first. `fixed` gives it an ID that creating again reuses. A provider's `region` cannot change.
//! `autoname` makes up a name without the seed, `watched` asks for a read before each update, and an
//! object's `etag` and `fault` are only ever outputs.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use plumb_core::*;
use plumb_engine::CancellationToken;

#[derive(Clone, Debug)]
pub struct Thing {
    pub urn: Urn,
    pub region: Value,
    pub inputs: Map,
    pub seed: Seed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Fail,
    /// The change is made, and reported with an error.
    Partial,
    /// The change is made, and the provider dies.
    Vanish,
    /// The change is made, and the process dies.
    Crash,
    /// The change is made, and meanwhile the user presses Ctrl-C.
    Interrupt,
}

#[derive(Default)]
pub struct World {
    pub things: BTreeMap<Text, Thing>,
    pub calls: Vec<String>,
    /// By call, such as `create db`. Each strikes once.
    pub faults: HashMap<String, Fault>,
    /// Objects that the stack may lose sight of, because it was told to leave them.
    pub released: HashSet<Text>,
    /// Objects that were made outside the stack, and that it has not taken over yet.
    pub planted: HashSet<Text>,
    pub terraform: bool,
    /// Whether the provider is Terraform's, though the program is not.
    pub bridged: bool,
    /// Whether deleting an object that another's `key` names is a fault of the engine's.
    pub strict_order: bool,
    pub random: Option<fastrand::Rng>,
    /// The process dies at this write of the run.
    pub crash_at: Option<usize>,
    /// The store fails from this write on.
    pub store_fails_at: Option<usize>,
    pub interrupt: CancellationToken,
    pub dead: bool,
    pub complaints: Vec<String>,
    /// The state after each batch that is recorded and not yet durable, the durable state first.
    pub prefixes: Vec<Snapshot>,
    pub writes: usize,
    fold: Fold,
    durable: usize,
    serial: usize,
}

#[derive(Clone, Default)]
pub struct Cloud(pub Arc<Mutex<World>>);

impl World {
    pub fn begin(&mut self, state: &Snapshot) {
        (self.fold, self.prefixes) = (Fold::new(state), vec![state.clone()]);
        (self.writes, self.durable, self.dead, self.interrupt) = (0, 0, false, CancellationToken::new());
        self.calls.clear();
    }

    /// The state that the next run starts from.
    pub fn end(&mut self) -> Snapshot {
        let last = self.prefixes.len() - 1;
        let surviving =
            if self.dead { self.random.as_mut().map_or(0, |random| random.usize(..=last)) } else { last };
        (self.crash_at, self.store_fails_at) = (None, None);
        let state = self.prefixes[surviving].clone();
        let managed = state.resources.iter().filter(|entry| !entry.external);
        managed.filter_map(|entry| entry.id.as_ref()).for_each(|id| _ = self.planted.remove(id));
        state
    }

    /// Makes an object behind the stack's back, and gives its ID.
    pub fn plant(&mut self, urn: Urn, region: Value, inputs: Map) -> Text {
        self.serial += 1;
        let id: Text = format!("planted-{}", self.serial).into();
        self.things.insert(id.clone(), Thing { urn, region, inputs, seed: Seed::default() });
        self.planted.insert(id.clone());
        id
    }

    fn die(&mut self) {
        self.dead = true;
        self.interrupt.cancel();
    }

    /// A crash now could leave any prefix from the durable one on. Each must account for every object.
    fn audit(&mut self, from: usize) {
        for state in &self.prefixes[from..] {
            let is_owed = |id: &Text| !self.released.contains(id) && !self.planted.contains(id);
            for (id, thing) in self.things.iter().filter(|(id, _)| is_owed(id)) {
                let stored =
                    state.resources.iter().any(|r| r.id.as_ref() == Some(id) && !r.pending_replacement);
                let doubted = state
                    .pending
                    .iter()
                    .any(|op| op.kind == PendingKind::Creating && op.resource.urn == thing.urn);
                if !stored && !doubted {
                    self.complaints.push(format!("a crash would lose track of {id}"));
                }
            }
        }
    }

    fn change(&mut self, operation: Operation<'_>, region: &Value) -> Option<Object> {
        if let Some(id) = operation.old().and_then(|old| old.id.as_ref())
            && self.things.get(id).is_some_and(|thing| thing.region != *region)
        {
            self.complaints.push(format!("{id} was sent to the provider of another region"));
        }
        if let Some(old) = operation.old().filter(|old| old.external) {
            self.complaints.push(format!("{:?} was changed, and is only read", old.id));
        }
        let (id, planned) = match operation {
            Operation::Create { urn, planned, .. } => {
                self.serial += 1;
                let fixed = planned.inputs.get("fixed").and_then(Value::as_text).cloned();
                (fixed.unwrap_or_else(|| format!("{}-{}", urn.name(), self.serial).into()), planned)
            }
            Operation::Update { old, planned, .. } => (old.id.clone().unwrap(), planned),
            Operation::Delete { old, .. } => {
                let id = old.id.clone().unwrap();
                if old.retain_on_delete {
                    self.complaints.push(format!("{id} was deleted, and should have been left"));
                }
                let named = Value::from(id.clone());
                let user = self.things.iter().find(|(_, thing)| thing.inputs.get("key") == Some(&named));
                if let Some((user, _)) = user.filter(|_| self.strict_order) {
                    self.complaints.push(format!("{id} was deleted while {user} used it"));
                }
                self.remove(&id);
                return None;
            }
        };
        let seed = *planned.token.as_ref().unwrap().downcast_ref().unwrap();
        let urn = self.things.get(&id).map_or(operation.urn(), |thing| &thing.urn).clone();
        self.things
            .insert(id.clone(), Thing { urn, region: region.clone(), inputs: planned.inputs.clone(), seed });
        Some(describe(&id, &planned.inputs))
    }

    /// Takes with it whatever is `inside` it.
    fn remove(&mut self, id: &Text) {
        self.things.remove(id);
        let inside = self.things.iter().filter(|(_, thing)| thing.inputs.get_str("inside") == Some(id));
        for id in inside.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.remove(&id);
        }
    }
}

/// Like many real providers, this one forgets which values were secret.
fn describe(id: &Text, inputs: &Map) -> Object {
    Object {
        id: Some(id.clone()),
        outputs: inputs.reveal_all().with("id", id.clone()),
        refresh_first: inputs.contains_key("watched"),
        faults: inputs.get_str("fault").map(str::to_owned).into_iter().collect(),
        ..Object::default()
    }
}

impl Cloud {
    /// Lets other tasks run, for a random while if the world is random.
    pub async fn dawdle(&self) {
        let turns = self.0.lock().random.as_mut().map_or(1, |random| random.usize(..6));
        for _ in 0..turns {
            tokio::task::yield_now().await;
        }
    }
}

#[async_trait]
impl Journal for Cloud {
    fn record(&self, changes: Vec<Change>) {
        let mut world = self.0.lock();
        if world.dead {
            return;
        }
        for change in changes {
            if let Change::Put { resource, .. } = &change
                // The model takes the program at its word that such an object goes with another.
                && (resource.retain_on_delete || resource.external || (resource.settings().deleted_with.is_some() && !resource.inputs.contains_key("inside")))
            {
                world.released.extend(resource.id.clone());
            }
            world.fold.apply(change);
        }
        let state = world.fold.snapshot();
        if let Err(invalid) = state.verify() {
            world.complaints.push(invalid.message);
        }
        world.prefixes.push(state);
        let last = world.prefixes.len() - 1;
        world.audit(last);
        world.writes += 1;
        if world.crash_at == Some(world.writes) {
            world.die();
        }
    }

    async fn flush(&self) -> Result<()> {
        let wanted = self.0.lock().writes;
        self.dawdle().await;
        let mut world = self.0.lock();
        if world.dead || world.store_fails_at.is_some_and(|from| wanted >= from) {
            bail!("the store is unavailable");
        }
        let gained = wanted.saturating_sub(world.durable);
        world.prefixes.drain(..gained);
        world.durable += gained;
        Ok(())
    }
}

#[async_trait]
impl ProviderHost for Cloud {
    async fn start(&self, _: &PackageSpec) -> Result<Arc<dyn Provider>> {
        Ok(Arc::new(Regional { cloud: self.clone(), region: OnceLock::new() }))
    }

    async fn schema(&self, _: &PackageSpec) -> Result<Text> {
        bail!("the model cloud has no schema")
    }
}

struct Regional {
    cloud: Cloud,
    region: OnceLock<Value>,
}

fn diff(old: Option<&Resource>, new: &Map, immutable: &[&str]) -> Diff {
    let mut diff = old.map(|old| Diff::between(&old.inputs, new)).unwrap_or_default();
    for change in &mut diff.changes {
        let key = &**change.path.root().unwrap();
        change.replaces = immutable.contains(&key);
        diff.delete_first |= key == "slot";
    }
    diff
}

#[async_trait]
impl Provider for Regional {
    fn traits(&self) -> Traits {
        let world = self.cloud.0.lock();
        let terraform = world.terraform || world.bridged;
        Traits { ids_identify: !terraform, marks_secrets: false, taints_partial: terraform }
    }

    async fn plan_config(&self, _: &Urn, old: Option<&Resource>, inputs: &Map) -> Result<Planned> {
        Ok(Planned { inputs: inputs.clone(), diff: diff(old, inputs, &["region"]), ..Planned::default() })
    }

    async fn configure(&self, _: &Urn, _: &str, inputs: &Map) -> Result<()> {
        self.region
            .set(inputs.get("region").cloned().unwrap_or_default())
            .map_err(|_| failure!("configured twice"))
    }

    async fn read(&self, request: ReadRequest<'_>) -> Result<Option<Object>> {
        self.cloud.dawdle().await;
        let id: Text = match request.subject {
            Subject::Stored(stored) => stored.id.clone().unwrap(),
            Subject::Import(import) => import.id.clone(),
            Subject::Existing { id, .. } => id.into(),
        };
        let world = self.cloud.0.lock();
        let thing = world.things.get(&id).filter(|thing| Some(&thing.region) == self.region.get());
        Ok(thing.map(|thing| {
            let mut inputs = thing.inputs.reveal_all();
            ["etag", "fault"].into_iter().for_each(|computed| drop(inputs.remove(computed)));
            Object { inputs: Some(inputs), ..describe(&id, &thing.inputs) }
        }))
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Planned> {
        self.cloud.dawdle().await;
        let mut inputs = request.inputs.clone();
        for (path, old) in request.ignore_changes.iter().zip(request.old.iter().cycle()) {
            inputs = path.keep_old(&old.inputs, &inputs)?;
        }
        if inputs.contains_key("autoname") {
            let earlier = request.old.map(|old| &old.inputs).or(request.attempted);
            let kept = earlier.and_then(|inputs| inputs.get("physical")).cloned();
            inputs.insert("physical", kept.unwrap_or_else(|| fastrand::u64(..).into()));
        }
        let id = request.old.and_then(|old| old.id.clone()).map_or(Value::UNKNOWN, Value::from);
        Ok(Planned {
            diff: diff(request.old, &inputs, &["key", "slot", "inside", "fixed"]),
            outputs: inputs.clone().with("id", id),
            inputs,
            token: Some(Arc::new(*request.seed)),
        })
    }

    async fn apply(&self, operation: Operation<'_>) -> Applied {
        let verb = match operation {
            Operation::Create { .. } => "create",
            Operation::Update { .. } => "update",
            Operation::Delete { .. } => "delete",
        };
        let call = format!("{verb} {}", operation.urn().name());
        self.cloud.dawdle().await;
        let applied = {
            let mut world = self.cloud.0.lock();
            let fault = world.faults.remove(&call);
            let missing =
                verb == "update" && !world.things.contains_key(operation.old().unwrap().id.as_ref().unwrap());
            world.calls.push(call);
            if world.dead || missing || fault == Some(Fault::Fail) {
                return failure!("quota exceeded").into();
            }
            let object = world.change(operation, self.region.get().unwrap());
            world.audit(0);
            match fault {
                Some(Fault::Partial) if verb != "delete" => {
                    Applied::Failed { failure: failure!("not ready"), object }
                }
                Some(Fault::Vanish) => Applied::InDoubt(failure!("the provider died")),
                Some(Fault::Crash) => {
                    world.die();
                    Applied::Done(object)
                }
                Some(Fault::Interrupt) => {
                    world.interrupt.cancel();
                    Applied::Done(object)
                }
                _ => Applied::Done(object),
            }
        };
        self.cloud.dawdle().await;
        applied
    }
}
