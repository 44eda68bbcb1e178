use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use crate::{
    Action, Config, Events, Goal, Hooks, Invocation, Map, Provider, ProviderChoice, ProviderRef, Result,
    Returned, Selection, Snapshot, Text, Transform, Urn, Value, async_trait,
};

/// A user's program, in any language. One value serves a whole command: `up` runs it twice.
#[async_trait]
pub trait Program: Send + Sync {
    fn conventions(&self) -> Conventions {
        Conventions::default()
    }

    /// Declares every resource. `Ok` promises that the program ran to its end, and so allows the engine
    /// to delete what was not declared. Once [`Monitor::stopped`] resolves, it should return promptly.
    async fn run(&self, monitor: Arc<dyn Monitor>) -> Result<()>;
}

/// What users of a language expect of a run. The defaults are Pulumi's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conventions {
    /// An update is always planned first, and follows its plan: deletions run as early as the blocks'
    /// stored dependencies allow, unless the resource is `create_first`.
    pub planned_order: bool,
    /// Each object is refreshed when its provider is ready, unless the user says not to.
    pub refreshes: bool,
    /// `destroy` and `refresh` run the program, for the sake of its providers and hooks.
    pub always_runs: bool,
    /// After a failure, whatever does not depend on it goes on.
    pub continues_on_error: bool,
    /// The program declares only the targets and what they need, so all that it declares is targeted.
    pub prunes_to_targets: bool,
    /// The program only adds to the stack: what it does not declare stays.
    pub adds_only: bool,
}

/// The engine, as a program sees it. Its methods may be called from many tasks at once.
#[async_trait]
pub trait Monitor: Send + Sync {
    fn run(&self) -> &Run;

    fn events(&self) -> &Events;

    /// The state that the run started from.
    fn prior(&self) -> &Snapshot;

    /// Declares a resource, and returns when its step is done and durable. All that the goal refers to
    /// must have been registered first. Dropping the future does not stop the step.
    ///
    /// When destroying or refreshing, nothing is created or updated: the answer is the stored resource
    /// (refreshed, if the run refreshes), or [`Status::Skipped`] if there is none.
    ///
    /// A failure has already been reported, and means that the run is stopping. If the run continues
    /// on error, the answer is [`Status::Failed`] instead.
    async fn register(&self, goal: Goal) -> Result<Registered>;

    /// Sets the outputs of a component, or of the stack.
    async fn register_outputs(&self, urn: &Urn, outputs: Map) -> Result<()>;

    /// Calls a function. A failure is the program's to handle or report.
    async fn invoke(&self, invocation: Invocation) -> Result<Returned>;

    /// Calls a resource's method. A failure is the program's to handle or report.
    async fn call(&self, invocation: Invocation) -> Result<Returned>;

    /// The configured provider for `package`, for queries and ephemeral resources.
    async fn provider(&self, package: &str, choice: &ProviderChoice) -> Result<Arc<dyn Provider>>;

    /// Applies to every resource registered from now on, after its own and its parents' transforms.
    fn add_transform(&self, transform: Arc<dyn Transform<Goal>>);

    fn add_invoke_transform(&self, transform: Arc<dyn Transform<Invocation>>);

    /// Hooks must be added before the provider of any resource that they concern is registered.
    fn add_hooks(&self, hooks: Arc<dyn Hooks>);

    /// Sets one of the snapshot's notes. Null removes it.
    fn annotate(&self, key: &str, value: Value);

    /// Promises that the program has declared everything without error, and returns when the deletions
    /// are over. Only a program that must stay alive for its hooks or its leases needs to call it.
    async fn finish(&self) -> Result<()>;

    /// Resolves when the run will start nothing more, because it failed or was interrupted.
    async fn stopped(&self);
}

/// The facts of one run.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub organization: Text,
    pub project: Text,
    pub stack: Text,
    /// The folder that holds the project.
    pub root: PathBuf,
    pub config: Config,
    pub kind: RunKind,
    pub preview: bool,
    /// The most provider operations at one time.
    pub parallel: usize,
    /// Empty means everything.
    pub targets: Selection,
    pub excludes: Selection,
    pub replace: Selection,
    pub continue_on_error: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunKind {
    #[default]
    Update,
    Refresh,
    Destroy,
    Import,
}

/// The engine's answer to a registration.
#[derive(Clone, Debug)]
pub struct Registered {
    pub urn: Urn,
    /// Its URN in the prior state, which is another if an alias found it.
    pub stored_as: Option<Urn>,
    /// `None` for a component, and in a preview for an object that is yet to be created.
    pub id: Option<Text>,
    pub outputs: Map,
    /// From a remote component: the resources that each output came from.
    pub output_dependencies: BTreeMap<Text, Vec<Urn>>,
    /// For a component: its inputs, if a policy has corrected them.
    pub corrected: Option<Map>,
    /// What was done, or in a preview what would be.
    pub action: Action,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done,
    Failed,
    /// Not attempted: it depends on a failure, or it does not exist and this run does not create it.
    Skipped,
}

impl Registered {
    /// An answer with no ID and no outputs.
    pub fn bare(urn: Urn, status: Status) -> Self {
        Self {
            urn,
            stored_as: None,
            id: None,
            outputs: Map::new(),
            output_dependencies: BTreeMap::new(),
            corrected: None,
            action: Action::Same,
            status,
        }
    }

    /// How goals refer to this resource, which must be a provider.
    pub fn as_provider(&self) -> ProviderRef {
        ProviderRef {
            urn: self.urn.clone(),
            id: self.id.clone().unwrap_or_else(|| crate::json::UNKNOWN.into()),
        }
    }
}
