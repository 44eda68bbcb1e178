use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use plumb_core::{Result, failure};
use plumb_store::Environment;
use tokio::sync::OnceCell;

use super::{Prompt, SecretsManager, SecretsProvider, cloud, passphrase};
use crate::compute;

/// Opens and makes keys. Each is derived or fetched once, however many ask. Cloning shares it.
#[derive(Clone)]
pub struct Keyring {
    passphrase: Option<String>,
    prompt: Option<Prompt>,
    environment: Environment,
    opened: Arc<Mutex<HashMap<SecretsProvider, Opening>>>,
}

/// A failure is kept too, so that nobody is asked twice over.
type Opening = Arc<OnceCell<Result<SecretsManager>>>;

impl Keyring {
    /// Passphrases come from the environment, or else from `prompt`.
    pub fn new(prompt: Option<Prompt>) -> Self {
        Self { passphrase: None, prompt, environment: Environment::default(), opened: Arc::default() }
    }

    /// A keyring that shares this one's keys, and uses `passphrase` for any other.
    pub fn with_passphrase(&self, passphrase: impl Into<String>) -> Self {
        Self { passphrase: Some(passphrase.into()), ..self.clone() }
    }

    /// A keyring that looks up the key services' credentials in `environment`.
    pub fn with_environment(self, environment: Environment) -> Self {
        Self { environment, ..self }
    }

    pub async fn open(&self, provider: &SecretsProvider) -> Result<SecretsManager> {
        let opening = self.opened.lock().entry(provider.clone()).or_default().clone();
        opening.get_or_init(|| self.fetch(provider)).await.clone()
    }

    /// Starts to derive a key that will be needed, unless that would mean asking for its passphrase.
    pub fn prepare(&self, provider: SecretsProvider) {
        if matches!(provider, SecretsProvider::Passphrase { .. }) && matches!(self.given(), Ok(Some(_))) {
            let keyring = self.clone();
            // A failure is kept for whoever opens the key.
            tokio::spawn(async move { drop(keyring.open(&provider).await) });
        }
    }

    /// Makes a new key. `kind` is what `--secrets-provider` takes: `default`, `passphrase` or a URL.
    pub async fn create(&self, kind: &str) -> Result<SecretsManager> {
        let manager = if matches!(kind, "" | "default" | "passphrase") {
            let (given, prompt) = (self.given()?, self.prompt.clone());
            let (salt, key) = compute(move || passphrase::create(given, prompt.as_ref())).await?;
            SecretsManager::new(SecretsProvider::Passphrase { salt }, key)
        } else {
            let (encrypted_key, key) = cloud::create(kind, &self.environment).await?;
            SecretsManager::new(SecretsProvider::Cloud { url: kind.to_owned(), encrypted_key }, key)
        };
        self.opened.lock().insert(manager.provider().clone(), Arc::new(Ok(manager.clone()).into()));
        Ok(manager)
    }

    async fn fetch(&self, provider: &SecretsProvider) -> Result<SecretsManager> {
        let key = match provider {
            SecretsProvider::Passphrase { salt } => {
                let (salt, given, prompt) = (salt.clone(), self.given()?, self.prompt.clone());
                compute(move || passphrase::open(&salt, given, prompt.as_ref())).await?
            }
            SecretsProvider::Cloud { url, encrypted_key } => {
                cloud::open(url, encrypted_key, &self.environment).await?
            }
            SecretsProvider::Other { kind, .. } => {
                return Err(failure!("plumb cannot use the `{kind}` secrets provider").with_hint(
                    "export the stack with `pulumi stack export --show-secrets`, and import that with plumb",
                ));
            }
        };
        Ok(SecretsManager::new(provider.clone(), key))
    }

    fn given(&self) -> Result<Option<String>> {
        self.passphrase.clone().map_or_else(passphrase::from_environment, |passphrase| Ok(Some(passphrase)))
    }
}
