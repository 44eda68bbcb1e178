//! Decides, orders and applies the steps that bring a stack to what its program declares.
//!
//! [`run`] makes one preview or one update. Each resource that the program declares is handled by a task
//! of its own (`declare`); what is left over is deleted at the end (`remove`). A preview takes the same
//! path as an update, with a journal that keeps nothing and providers that are only asked to predict.

mod binding;
mod decide;
mod declare;
mod engine;
mod guard;
mod ledger;
mod monitor;
mod naming;
mod operate;
mod phases;
mod providers;
mod recover;
mod refresh;
mod release;
mod remove;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use plumb_core::{
    Events, Journal, Map, Plan, PolicyPack, Program, ProviderHost, Resource, Run, Snapshot, Summary, Text,
    Urn,
};
pub use tokio_util::sync::CancellationToken;

pub use self::binding::departures;

/// Everything that one run needs.
#[derive(Clone)]
pub struct Deployment {
    pub run: Run,
    pub settings: Settings,
    pub prior: Arc<Snapshot>,
    /// A destroy or a refresh needs none.
    pub program: Option<Arc<dyn Program>>,
    pub host: Arc<dyn ProviderHost>,
    /// Must extend `prior`. A preview ignores it.
    pub journal: Arc<dyn Journal>,
    pub events: Events,
    /// What a preview of the same `prior` found.
    pub plan: Option<Arc<Plan>>,
    pub policies: Vec<Arc<dyn PolicyPack>>,
    /// Once cancelled, nothing new starts, and the calls in flight are asked to end and are recorded.
    pub interrupt: CancellationToken,
}

/// The user's choices that only the engine acts on.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `None` leaves it to the program's conventions.
    pub refresh: Option<bool>,
    /// Refresh each object when the program has configured its provider, and not before the program runs.
    pub refresh_with_program: bool,
    /// Count any change to an object's outputs as drift, even one that no update would undo.
    pub outputs_drift: bool,
    pub target_dependents: bool,
    pub exclude_dependents: bool,
    /// Leave protected resources, and all that they need, instead of refusing to delete them.
    pub exclude_protected: bool,
    pub ignore_protect: bool,
    /// Put each resource's inputs in the preview's plan, which is to be saved or to bind.
    pub keep_inputs: bool,
    /// A saved plan, whose random seeds are used again.
    pub saved_plan: Option<Arc<Plan>>,
    /// Forget the creations that an earlier run left in doubt.
    pub clear_pending_creates: bool,
    /// Creations in doubt that did happen, with the ID that each object got.
    pub import_pending_creates: BTreeMap<Urn, Text>,
}

/// How a run ended. Its errors have gone out as events.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub summary: Summary,
    pub interrupted: bool,
    /// What a preview found. Empty after an update.
    pub plan: Plan,
    /// The stack's outputs, before and after.
    pub old_outputs: Map,
    pub new_outputs: Map,
    /// After an import or its preview: the resources that it named, and their providers.
    pub imported: HashMap<Urn, Arc<Resource>>,
}

/// Makes one preview or one update, and returns when no call to a provider is in flight.
pub async fn run(deployment: Deployment) -> Outcome {
    engine::Engine::new(deployment).execute().await
}
