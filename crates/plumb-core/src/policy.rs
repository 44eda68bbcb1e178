use std::sync::Arc;

use crate::{Map, Resource, Result, Text, Urn, async_trait};

/// A pack of rules that resources must meet.
#[async_trait]
pub trait PolicyPack: Send + Sync {
    fn name(&self) -> PackName;

    /// Corrections to a resource's inputs, each building on the one before.
    async fn remediate(&self, subject: PolicySubject<'_>) -> Result<Vec<Remediation>>;

    /// Judges a resource by its inputs, before anything is done to it.
    async fn analyze(&self, subject: PolicySubject<'_>) -> Result<Vec<Violation>>;

    /// Judges the whole stack by its outputs, once the program has ended.
    async fn analyze_stack(&self, resources: &[Arc<Resource>]) -> Result<Vec<Violation>>;
}

#[derive(Clone, Copy, Debug)]
pub struct PolicySubject<'a> {
    pub resource: &'a Resource,
    pub provider: Option<&'a Resource>,
    pub delete_before_replace: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackName {
    pub name: Text,
    pub version: Text,
    /// The folder, for a pack that was given by path.
    pub path: Option<Text>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub pack: PackName,
    pub policy: Text,
    pub urn: Option<Urn>,
    pub message: String,
    /// Whether it stops the run. If not, it is advice.
    pub mandatory: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Remediation {
    pub pack: PackName,
    pub policy: Text,
    pub urn: Urn,
    pub before: Map,
    pub after: Map,
}
