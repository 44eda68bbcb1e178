use std::{collections::HashSet, sync::Arc};

use crate::{Map, Resource, Result, Urn, async_trait, bail};

/// A stack's whole state at one instant, decrypted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// Each after all that it refers to, and a live entry before its condemned twins.
    pub resources: Vec<Arc<Resource>>,
    /// Provider calls that began and were never heard of again.
    pub pending: Vec<PendingOperation>,
    /// Whatever a front end must be given back about the stack as a whole. May hold secrets.
    pub notes: Map,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PendingOperation {
    pub kind: PendingKind,
    /// The resource as it was to become, or for a deletion as it was.
    pub resource: Arc<Resource>,
    /// The random seed that a creation was planned with, so that a retry chooses the same names.
    pub seed: Option<Seed>,
}

/// Entropy for the names that a provider makes up.
pub type Seed = [u8; 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PendingKind {
    Creating,
    Updating,
    Deleting,
    Reading,
    Importing,
}

impl Snapshot {
    /// The root resource, whose outputs are the stack's.
    pub fn root(&self) -> Option<&Arc<Resource>> {
        self.resources.iter().find(|resource| resource.urn.is_root() && resource.parent.is_none())
    }

    /// Checks that no two live entries share a URN, and that each entry follows all that it refers to.
    pub fn verify(&self) -> Result<()> {
        let mut seen: HashSet<&Urn> = HashSet::with_capacity(self.resources.len());
        let mut providers = HashSet::new();
        for resource in &self.resources {
            let urn = &resource.urn;
            if let Some(provider) =
                resource.provider.as_ref().filter(|provider| !providers.contains(*provider))
                && !resource.pending_replacement
            {
                bail!("`{urn}` uses the provider `{provider}`, which is not listed before it");
            }
            if let Some(missing) =
                resource.parent.iter().chain(resource.prerequisites()).find(|u| !seen.contains(u))
            {
                bail!("`{urn}` refers to `{missing}`, which is not listed before it");
            }
            if !seen.insert(urn) && !resource.condemned {
                bail!("`{urn}` is listed twice");
            }
            providers.extend(resource.as_provider());
        }
        Ok(())
    }
}

/// Other stacks, as a stack reference sees them.
#[async_trait]
pub trait StackReader: Send + Sync {
    /// The outputs of the stack `name`, in any of the forms that users write. Secrets keep their marks.
    async fn outputs(&self, name: &str) -> Result<Map>;
}
