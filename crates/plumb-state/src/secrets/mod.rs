//! A stack's key, and where it comes from.

mod cloud;
mod key;
mod keyring;
mod passphrase;

use std::sync::Arc;

use plumb_core::{Result, json::Cipher};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::key::Key;
pub use self::{
    keyring::Keyring,
    passphrase::{Ask, Prompt},
};

/// How to get a stack's key. It holds nothing secret, and is stored in the state and the stack's file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub enum SecretsProvider {
    /// `salt` is the stack file's `encryptionsalt`.
    Passphrase { salt: String },
    /// The stack file's `secretsprovider` and `encryptedkey`, which is base64.
    Cloud { url: String, encrypted_key: String },
    /// One that plumb cannot use, such as the hosted service's. `state` is JSON.
    Other { kind: String, state: String },
}

#[derive(Serialize, Deserialize)]
struct Stored {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    state: serde_json::Value,
}

impl From<Stored> for SecretsProvider {
    fn from(Stored { kind, state }: Stored) -> Self {
        let text = |name: &str| state[name].as_str().map(str::to_owned);
        match (kind.as_str(), text("salt"), text("url").zip(text("encryptedkey"))) {
            ("passphrase", Some(salt), _) => Self::Passphrase { salt },
            ("cloud", _, Some((url, encrypted_key))) => Self::Cloud { url, encrypted_key },
            _ => Self::Other { kind, state: state.to_string() },
        }
    }
}

impl From<SecretsProvider> for Stored {
    fn from(provider: SecretsProvider) -> Self {
        let (kind, state) = match provider {
            SecretsProvider::Passphrase { salt } => ("passphrase".into(), json!({ "salt": salt })),
            SecretsProvider::Cloud { url, encrypted_key } => {
                ("cloud".into(), json!({ "url": url, "encryptedkey": encrypted_key }))
            }
            SecretsProvider::Other { kind, state } => {
                (kind, serde_json::from_str(&state).unwrap_or_default())
            }
        };
        Self { kind, state }
    }
}

/// A stack's key, ready for use. Cloning shares it.
#[derive(Clone)]
pub struct SecretsManager(Arc<(SecretsProvider, Key)>);

impl SecretsManager {
    fn new(provider: SecretsProvider, key: Key) -> Self {
        Self(Arc::new((provider, key)))
    }

    pub fn provider(&self) -> &SecretsProvider {
        &self.0.0
    }
}

impl Cipher for SecretsManager {
    fn encrypt(&self, plaintext: &str) -> Result<String> {
        self.0.1.encrypt(plaintext)
    }

    fn decrypt(&self, ciphertext: &str) -> Result<String> {
        self.0.1.decrypt(ciphertext)
    }
}
