//! A stack's key, as its settings file records it.

use plumb_core::{Result, failure};
use plumb_project::{KeySettings, StackSettings};
use plumb_state::SecretsProvider;

/// Whether `--secrets-provider`, or the file's `secretsprovider`, asks for a passphrase.
pub fn is_passphrase(kind: Option<&str>) -> bool {
    matches!(kind, None | Some("default" | "passphrase"))
}

pub fn provider_in(recorded: &KeySettings) -> Option<SecretsProvider> {
    let KeySettings { provider, salt, encrypted_key } = recorded.clone();
    match is_passphrase(provider.as_deref()) {
        true => Some(SecretsProvider::Passphrase { salt: salt? }),
        false => Some(SecretsProvider::Cloud { url: provider?, encrypted_key: encrypted_key? }),
    }
}

/// Makes the settings, in memory, name this key.
pub fn record_key(settings: &mut StackSettings, provider: &SecretsProvider) -> Result<()> {
    let old = settings.key_settings()?;
    let new = match provider.clone() {
        SecretsProvider::Passphrase { salt } => {
            let provider = old.provider.filter(|kind| is_passphrase(Some(kind)));
            KeySettings { provider, salt: Some(salt), encrypted_key: None }
        }
        SecretsProvider::Cloud { url, encrypted_key } => {
            KeySettings { provider: Some(url), salt: None, encrypted_key: Some(encrypted_key) }
        }
        SecretsProvider::Other { kind, .. } => {
            return Err(failure!("plumb cannot use the `{kind}` secrets provider")
                .with_hint("convert the stack with `pulumi stack change-secrets-provider passphrase`"));
        }
    };
    settings.set_key_settings(&new)
}

/// Fails if a new key would leave the settings' secrets unreadable.
pub fn refuse_to_strand_secrets(settings: &StackSettings) -> Result<()> {
    if !settings.has_secrets() {
        return Ok(());
    }
    Err(failure!("`{}` holds secrets that a new key could not decrypt", plumb_project::shown(settings.path()))
        .with_hint("restore the file's own `encryptionsalt` or `secretsprovider`, or remove those secrets and set them again"))
}
