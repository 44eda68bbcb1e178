//! The little that `stack ls` and `stack output` need, read without building the rest.

use std::{fmt, sync::Arc};

use jiff::Timestamp;
use plumb_core::{Resource, Result, json::read_document};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, SeqAccess, Visitor},
};

use super::{
    Deployment, StoredResource,
    envelope::{CheckpointFile, Manifest, NOTES_TYPE, check_version},
};
use crate::SecretsProvider;

#[derive(Clone, Debug, Default)]
pub struct Overview {
    pub last_update: Option<Timestamp>,
    pub resource_count: usize,
    pub secrets_provider: Option<SecretsProvider>,
    /// Sealed.
    pub(crate) root: Option<Arc<Resource>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Skimmed {
    manifest: Manifest,
    secrets_providers: Option<SecretsProvider>,
    resources: Option<Resources>,
}

#[derive(Default)]
struct Resources {
    count: usize,
    root: Option<Arc<Resource>>,
}

impl Overview {
    /// The whole file is still checked to be JSON, so one that is cut off is an error.
    pub(crate) fn of_checkpoint(json: &[u8]) -> Result<Self> {
        let file: CheckpointFile<Skimmed> = read_document(json)?;
        check_version(file.version, &file.features)?;
        let Skimmed { manifest, secrets_providers, resources } = file.checkpoint.latest.unwrap_or_default();
        let Resources { count, root } = resources.unwrap_or_default();
        Ok(Self {
            last_update: manifest.time(),
            resource_count: count,
            secrets_provider: secrets_providers,
            root,
        })
    }

    pub(crate) fn of(deployment: &Deployment) -> Self {
        Self {
            last_update: deployment.time,
            resource_count: deployment.entries().len(),
            secrets_provider: deployment.secrets.clone(),
            root: deployment.sealed.root().cloned(),
        }
    }
}

impl<'de> Deserialize<'de> for Resources {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Resources {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of resources")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while self.root.is_none() {
            let Some(StoredResource(resource)) = items.next_element()? else { return Ok(self) };
            self.count += usize::from(resource.urn.qualified_type() != NOTES_TYPE);
            self.root = Some(resource).filter(|resource| resource.urn.is_root() && resource.parent.is_none());
        }
        while items.next_element::<IgnoredAny>()?.is_some() {
            self.count += 1;
        }
        Ok(self)
    }
}
