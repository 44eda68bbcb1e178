use std::{any::Any, collections::BTreeMap, sync::Arc};

use crate::{
    Diff, Failure, Goal, Map, Monitor, PackageSpec, PropertyPath, Registered, Resource, Result, Seed, Text,
    Urn, Value, async_trait, bail,
};

/// One instance of a provider, of any ecosystem, holding one configuration.
///
/// The engine calls it from many tasks at once, and never abandons a call to `apply`. Warnings and
/// logs go to the [`crate::Events`] that the host was made with. A failure's message need not name the
/// resource, and sets `path` where one property is at fault.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Valid once the provider is configured.
    fn traits(&self) -> Traits;

    /// Checks a configuration and compares it with the stored one. May be called before `configure`,
    /// or after it about another configuration. Only `inputs` and `diff` of the answer are used.
    async fn plan_config(&self, urn: &Urn, old: Option<&Resource>, inputs: &Map) -> Result<Planned>;

    /// Called once, before any call below. In a preview the configuration may hold unknowns; an adapter
    /// whose provider cannot take them answers every later call with unknowns.
    async fn configure(&self, urn: &Urn, id: &str, inputs: &Map) -> Result<()>;

    /// Brings a stored object up to this provider's schema, or to the type in `urn` if that is another.
    /// `None` if there is nothing to do. The engine calls it before an object goes to `read`, `plan` or
    /// `apply`.
    async fn upgrade(&self, _urn: &Urn, _stored: &Resource) -> Result<Option<Object>> {
        Ok(None)
    }

    /// Looks at the real object. `None` if it does not exist.
    async fn read(&self, request: ReadRequest<'_>) -> Result<Option<Object>>;

    /// Validates inputs, and says what would have to change. Changes nothing.
    async fn plan(&self, request: PlanRequest<'_>) -> Result<Planned>;

    /// In a preview, takes the place of `apply` for a creation or an update. Changes nothing.
    async fn predict(&self, operation: Operation<'_>) -> Result<Object> {
        let outputs = operation.planned().map(|planned| planned.outputs.clone()).unwrap_or_default();
        Ok(Object { id: operation.old().and_then(|old| old.id.clone()), outputs, ..Object::default() })
    }

    /// Makes one change to the real world.
    async fn apply(&self, operation: Operation<'_>) -> Applied;

    /// Calls a function.
    async fn invoke(&self, token: &str, _arguments: &Map, _preview: bool) -> Result<Returned> {
        bail!("this provider has no function `{token}`")
    }

    /// Reads a data source whose result is to be stored, as a [`crate::Kind::Data`].
    async fn query(&self, urn: &Urn, _inputs: &Map) -> Result<Object> {
        bail!("this provider has no data source `{}`", urn.ty())
    }

    /// Opens an ephemeral resource, and keeps it alive until it is closed.
    async fn open(&self, urn: &Urn, _inputs: &Map) -> Result<Box<dyn Lease>> {
        bail!("this provider has no ephemeral resource `{}`", urn.ty())
    }

    /// Calls a resource's method, which may register resources with `monitor`.
    async fn call(&self, call: &crate::Invocation, _monitor: Arc<dyn Monitor>) -> Result<Returned> {
        bail!("this provider has no method `{}`", call.token)
    }

    /// Builds a component by registering it and its children with `monitor`.
    async fn construct(&self, goal: &Goal, _monitor: Arc<dyn Monitor>) -> Result<Registered> {
        bail!("this provider has no component `{}`", goal.ty)
    }

    /// Asks the calls in flight to end early. They still return what they know.
    async fn cancel(&self) {}

    /// The run has no more use for this instance.
    async fn close(&self) {}
}

/// Starts providers. One host serves a whole command, so it may keep a process from preview to update.
#[async_trait]
pub trait ProviderHost: Send + Sync {
    /// A new instance, not yet configured.
    async fn start(&self, package: &PackageSpec) -> Result<Arc<dyn Provider>>;

    /// The package's schema, in Pulumi's JSON format.
    async fn schema(&self, package: &PackageSpec) -> Result<Text>;

    /// Ends every process that the host started.
    async fn shut_down(&self) {}
}

/// How a provider differs from others in ways that the engine must allow for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// Two objects of one type with one ID are the same object.
    pub ids_identify: bool,
    /// The adapter decides which outputs are secret. If not, the engine marks what the inputs had marked.
    pub marks_secrets: bool,
    /// An object left by a failed creation must be replaced. If not, the next update completes it.
    pub taints_partial: bool,
}

/// A real object, as its provider describes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    /// `None` if it has none, or in a preview none yet.
    pub id: Option<Text>,
    /// The inputs that would give this object, if the provider can tell. `None` keeps those stored.
    pub inputs: Option<Map>,
    pub outputs: Map,
    /// Stored as [`Resource::provider_data`].
    pub data: Value,
    /// Why an object that was read is not healthy. The next update tries to put that right.
    pub faults: Vec<String>,
    /// See [`Resource::refresh_first`].
    pub refresh_first: bool,
}

#[derive(Clone, Copy)]
pub struct ReadRequest<'a> {
    pub urn: &'a Urn,
    pub subject: Subject<'a>,
    /// In seconds. Zero leaves it to the provider.
    pub timeout: f64,
}

/// Which object to read.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// One that is in the state.
    Stored(&'a Resource),
    /// One that the stack is to manage from now on.
    Import(&'a crate::Import),
    /// One that the stack only looks at, with whatever the program knows of it.
    Existing { id: &'a str, known: &'a Map },
}

#[derive(Clone, Copy)]
pub struct PlanRequest<'a> {
    pub urn: &'a Urn,
    /// `None` for a creation. A replacement is planned twice: against the old object, then against none.
    pub old: Option<&'a Resource>,
    pub inputs: &'a Map,
    /// For a creation that was cut off and is tried again: the inputs that it was sent. What the provider
    /// chose then, such as a name, it should choose again.
    pub attempted: Option<&'a Map>,
    /// Places at which the old object's value stands, whatever `inputs` say.
    pub ignore_changes: &'a [PropertyPath],
    pub seed: &'a Seed,
    pub naming: Option<&'a Naming>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Preview,
    Update,
    /// Only to learn the diff. The inputs are stored ones, some made unknown, and need no validation.
    Probe,
    /// Only to learn whether an object that was just read has drifted from its stored inputs.
    Drift,
}

impl Purpose {
    /// Whether the inputs are a program's, and so have yet to be validated.
    pub fn validates(self) -> bool {
        matches!(self, Self::Preview | Self::Update)
    }
}

/// How the stack wants a resource's physical name chosen, where that is not left to the provider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Naming {
    Propose(Text),
    Enforce(Text),
    Disable,
}

/// A provider's answer to `plan`.
#[derive(Clone, Default)]
pub struct Planned {
    /// The inputs to store: checked, with defaults, and with nothing that must not be stored.
    pub inputs: Map,
    /// The outputs as far as they can be told without `predict`.
    pub outputs: Map,
    /// Empty for a creation.
    pub diff: Diff,
    /// The adapter's own, handed back to `predict` and `apply`.
    pub token: Option<Arc<dyn Any + Send + Sync>>,
}

/// One change to one object. Timeouts are in seconds, and zero leaves them to the provider.
#[derive(Clone, Copy)]
pub enum Operation<'a> {
    Create {
        urn: &'a Urn,
        planned: &'a Planned,
        timeout: f64,
    },
    Update {
        urn: &'a Urn,
        old: &'a Resource,
        planned: &'a Planned,
        ignore_changes: &'a [PropertyPath],
        timeout: f64,
    },
    Delete {
        old: &'a Resource,
        timeout: f64,
    },
}

impl<'a> Operation<'a> {
    pub fn urn(&self) -> &'a Urn {
        match self {
            Self::Create { urn, .. } | Self::Update { urn, .. } => urn,
            Self::Delete { old, .. } => &old.urn,
        }
    }

    pub fn old(&self) -> Option<&'a Resource> {
        match self {
            Self::Create { .. } => None,
            Self::Update { old, .. } | Self::Delete { old, .. } => Some(old),
        }
    }

    pub fn planned(&self) -> Option<&'a Planned> {
        match self {
            Self::Create { planned, .. } | Self::Update { planned, .. } => Some(planned),
            Self::Delete { .. } => None,
        }
    }
}

/// What came of an `apply`.
#[derive(Debug)]
pub enum Applied {
    /// The object as it now is. `None` after a deletion.
    Done(Option<Object>),
    /// The provider reported a failure, and the object if one exists and has changed.
    Failed { failure: Failure, object: Option<Object> },
    /// The provider died or the connection broke, so the change may or may not have been made.
    InDoubt(Failure),
}

impl From<Failure> for Applied {
    fn from(failure: Failure) -> Self {
        Self::Failed { failure, object: None }
    }
}

/// What a function or a method gives back.
#[derive(Clone, Debug, Default)]
pub struct Returned {
    pub values: Map,
    pub dependencies: BTreeMap<Text, Vec<Urn>>,
    /// Arguments that were refused: the property and the reason.
    pub rejected: Vec<(String, String)>,
    /// The call was not made, because its provider or its arguments are not known yet.
    pub unknown: bool,
}

/// An open ephemeral resource.
#[async_trait]
pub trait Lease: Send + Sync {
    fn values(&self) -> &Map;
    async fn close(&self) -> Result<()>;
}
