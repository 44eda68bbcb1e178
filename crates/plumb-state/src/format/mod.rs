//! Pulumi's deployment format.
//!
//! A state has two forms in memory. A *sealed* one is what the file says: its secrets are ciphertext, and
//! plumb's own fields are strings under a reserved output. Folding, exporting and renaming work on that, so
//! they need no key. An *open* one is what the engine uses.

mod envelope;
mod numbers;
mod overview;
mod resource;
mod seal;

use std::sync::Arc;

use jiff::Timestamp;
use plumb_core::{Context, Map, Resource, Result, Snapshot, Value, failure, json};

pub use self::{
    envelope::{Mark, parse_checkpoint},
    overview::Overview,
    resource::{SEALED, StoredOperation, StoredResource},
    seal::{open_outputs, seal_change},
};
use crate::{Keyring, SecretsManager, SecretsProvider, compute};

/// What a state may use that plumb can store and show, but cannot deploy.
const UNDEPLOYABLE_FEATURES: [&str; 4] =
    ["byteString", "extensionParameterization", "snippets-prototype", "views"];

/// A stack's whole state with its secrets sealed, as `stack export` writes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Deployment {
    pub(crate) sealed: Snapshot,
    pub(crate) secrets: Option<SecretsProvider>,
    /// When it was written. `None` for a stack that has never been deployed.
    pub(crate) time: Option<Timestamp>,
    /// The features that the file declared.
    features: Vec<String>,
    /// Stored fields that plumb does not know, to be written back unchanged.
    extra: Map,
}

impl Deployment {
    /// Reads what `stack export` wrote.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        envelope::parse_export(plumb_core::text::decode(bytes)?.as_bytes())
    }

    pub fn seal(snapshot: &Snapshot, secrets: &SecretsManager) -> Result<Self> {
        Self::default().resealed(snapshot, secrets)
    }

    /// This deployment, with another snapshot and key.
    pub(crate) fn resealed(&self, snapshot: &Snapshot, secrets: &SecretsManager) -> Result<Self> {
        let sealed = seal::seal(snapshot, json::Secrets::Encrypted(secrets))?;
        Ok(Self { secrets: Some(secrets.provider().clone()), ..self.with_sealed(sealed) })
    }

    pub(crate) fn with_sealed(&self, sealed: Snapshot) -> Self {
        let Self { secrets, time, features, extra, .. } = self;
        Self {
            sealed,
            secrets: secrets.clone(),
            time: *time,
            features: features.clone(),
            extra: extra.clone(),
        }
    }

    pub fn secrets_provider(&self) -> Option<&SecretsProvider> {
        self.secrets.as_ref()
    }

    pub fn time(&self) -> Option<Timestamp> {
        self.time
    }

    /// The entries as they are stored. Their values are for [`Self::open`] and [`Self::masked`] to read.
    pub fn entries(&self) -> &[Arc<Resource>] {
        &self.sealed.resources
    }

    /// Whether any secret is encrypted, so that a key is needed to open it.
    pub fn has_ciphertext(&self) -> bool {
        seal::has_secret(&self.sealed, "ciphertext")
    }

    /// Whether any secret is written out, as by `stack export --show-secrets`.
    pub fn has_plaintext(&self) -> bool {
        seal::has_secret(&self.sealed, "plaintext")
    }

    /// Decrypts. The key is asked for only if there is something to decrypt.
    pub async fn open(&self, keyring: &Keyring) -> Result<Snapshot> {
        let key =
            if self.has_ciphertext() { Some(open_key(self.secrets.as_ref(), keyring).await?) } else { None };
        let sealed = self.sealed.clone();
        compute(move || seal::open(&sealed, key.as_ref().map(|key| key as _))).await
    }

    /// The state with each encrypted secret as a secret null. It needs no key, and must never be saved.
    pub fn masked(&self) -> Result<Snapshot> {
        seal::open(&self.sealed, None)
    }

    /// What `stack export` writes.
    pub fn to_json(&self) -> Result<String> {
        envelope::export(self)
    }

    /// What `stack export --show-secrets` writes.
    pub async fn to_revealed_json(&self, keyring: &Keyring) -> Result<String> {
        let snapshot = self.open(keyring).await?;
        self.with_sealed(seal::seal(&snapshot, json::Secrets::Plaintext)?).to_json()
    }

    /// Checks that each entry follows all that it refers to.
    pub fn verify(&self) -> Result<()> {
        self.sealed.verify().context("the state is not consistent")
    }

    pub(crate) fn check_deployable(&self) -> Result<()> {
        // Views are older than the list of features. One would be taken for an object to delete.
        let is_view =
            |entry: &Arc<Resource>| entry.extra.get_str("viewOf").is_some_and(|urn| !urn.is_empty());
        let undeclared = self.entries().iter().any(is_view).then_some("views");
        let mut features = self.features.iter().map(String::as_str).chain(undeclared);
        match features.find(|feature| UNDEPLOYABLE_FEATURES.contains(feature)) {
            Some(feature) => {
                Err(failure!("the state uses Pulumi's `{feature}` feature, which plumb does not support")
                    .with_hint("keep using `pulumi` for this stack"))
            }
            None => Ok(()),
        }
    }
}

pub async fn open_key(provider: Option<&SecretsProvider>, keyring: &Keyring) -> Result<SecretsManager> {
    let Some(provider) = provider else {
        return Err(failure!("the state has encrypted secrets, but does not say which key encrypts them")
            .with_hint("export the state again, with its `secrets_providers`, or with `--show-secrets`"));
    };
    keyring.open(provider).await
}

/// Whether a sealed map has a secret object with the entry `form`.
pub fn holds_secret(sealed: &Map, form: &str) -> bool {
    let mut is_secret = |value: &Value| {
        value.as_map().is_some_and(|map| {
            map.get_str(json::SIGNATURE_KEY) == Some(json::SECRET_SIGNATURE) && map.contains_key(form)
        })
    };
    sealed.values().any(|value| value.any(&mut is_secret))
}

/// The refusal of something that only a later release can have stored.
fn too_new(message: String) -> plumb_core::Failure {
    plumb_core::Failure::new(message).with_hint("upgrade plumb, or use the tool that wrote it")
}
