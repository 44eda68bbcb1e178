use std::{collections::BTreeMap, sync::Arc};

use crate::{
    HookNames, Map, Object, PackageSpec, Placement, PropertyPath, ProviderRef, Result, Text, Timeouts, Urn,
    Value, async_trait,
};

/// A resource as a program declares it.
#[derive(Clone, Default)]
pub struct Goal {
    pub kind: Kind,
    pub ty: Text,
    pub name: Text,
    pub parent: Option<Urn>,
    /// Assets and archives already have their hashes.
    pub inputs: Map,
    pub provider: ProviderChoice,
    pub dependencies: Vec<Urn>,
    pub property_dependencies: BTreeMap<Text, Vec<Urn>>,
    /// Other changes that feed its properties, from a front end that stores no property dependencies.
    pub causes: Vec<crate::Cause>,
    pub options: Options,
    pub placement: Option<Arc<Placement>>,
    pub source_position: Option<Text>,
    /// Stored as [`crate::Resource::notes`]. `None` keeps those of an object that is not replaced.
    pub notes: Option<Map>,
}

#[derive(Clone, Debug, Default)]
pub enum Kind {
    /// Managed by a provider; or, if its type is `pulumi:providers:PACKAGE`, a provider.
    #[default]
    Custom,
    /// Groups other resources.
    Component,
    /// A component that its provider builds.
    Remote,
    /// An existing object that the engine reads and never changes. `None` if the ID is not known yet.
    Read { id: Option<Text> },
    /// The result of a query that the front end has made, to be stored as it is. In a preview,
    /// `deferred` says that the query has to wait for the update, and the object holds unknowns.
    Data { object: Object, deferred: bool },
}

/// Which provider serves a resource or a call.
#[derive(Clone, Debug, Default)]
pub struct ProviderChoice {
    /// A provider that the program has registered. With none, the parent's for this package serves,
    /// or else the package's default provider.
    pub explicit: Option<ProviderRef>,
    /// The plugin behind the default provider; for a provider resource, behind that resource.
    /// With none, the name comes from the type token.
    pub package: Option<PackageSpec>,
}

/// Resource options. Those that are `None` are inherited from the parent.
#[derive(Clone, Default)]
pub struct Options {
    pub protect: Option<bool>,
    pub retain_on_delete: Option<bool>,
    pub deleted_with: Option<Urn>,
    /// `None` leaves the order of a replacement to the provider.
    pub delete_before_replace: Option<bool>,
    pub aliases: Vec<Alias>,
    pub import: Option<Import>,
    pub ignore_changes: Vec<PropertyPath>,
    pub replace_on_changes: Vec<PropertyPath>,
    /// Replace this resource whenever one of these is replaced.
    pub replace_with: Vec<Urn>,
    /// Replace this resource whenever this value differs from the stored one.
    pub replacement_trigger: Value,
    /// The front end has decided on a replacement, because of this, such as an address that changed.
    pub replace_because: Option<Text>,
    pub additional_secret_outputs: Vec<Text>,
    pub hide_diffs: Vec<PropertyPath>,
    pub timeouts: Timeouts,
    /// For a component: the providers that its children use, by package.
    pub providers: BTreeMap<Text, ProviderRef>,
    /// Applied to this resource and all below it.
    pub transforms: Vec<Arc<dyn Transform<Goal>>>,
    pub hooks: HookNames,
    /// A new object is stored as tainted until [`crate::Hooks::provision`] has succeeded.
    pub provisioned: bool,
}

/// A name that a resource used to have.
#[derive(Clone, Debug, PartialEq)]
pub enum Alias {
    Urn(Urn),
    /// The parts that differed from the present ones.
    Spec {
        name: Option<Text>,
        ty: Option<Text>,
        stack: Option<Text>,
        project: Option<Text>,
        parent: AliasParent,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum AliasParent {
    #[default]
    Same,
    None,
    Urn(Urn),
}

/// An existing object to manage from now on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Import {
    /// Empty if `identity` is given.
    pub id: Text,
    /// Identifies the object by its attributes, for providers that allow that. Null if unused.
    pub identity: Value,
    pub mode: ImportMode,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ImportMode {
    /// The `import` option. The object may then be updated to match the inputs, but not replaced.
    /// If the stored resource has another ID, the imported object replaces it.
    #[default]
    Option,
    /// An `import` block. It has no effect on a stored resource, and the object may then be replaced.
    Block,
    /// The `import` command. The inputs are whatever the provider reads: these properties, or all if none.
    Command { properties: Vec<Text> },
}

/// A call to a provider's function, or to a resource's method.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub token: Text,
    pub arguments: Map,
    pub argument_dependencies: BTreeMap<Text, Vec<Urn>>,
    pub provider: ProviderChoice,
    /// The component whose providers apply.
    pub parent: Option<Urn>,
}

/// A program's rewriting of goals or invocations before the engine acts on them.
#[async_trait]
pub trait Transform<T>: Send + Sync {
    async fn apply(&self, subject: T) -> Result<T>;
}

impl Goal {
    pub fn new(kind: Kind, ty: impl Into<Text>, name: impl Into<Text>) -> Self {
        Self { kind, ty: ty.into(), name: name.into(), ..Self::default() }
    }

    /// The root resource, which a program registers first and whose outputs are the stack's.
    pub fn root(run: &crate::Run) -> Self {
        Self::new(Kind::Component, crate::STACK_TYPE, Urn::root(&run.stack, &run.project).name())
    }

    pub fn urn(&self, run: &crate::Run) -> Urn {
        Urn::new(&run.stack, &run.project, self.parent.as_ref(), &self.ty, &self.name)
    }
}
