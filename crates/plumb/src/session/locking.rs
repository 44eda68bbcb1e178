//! Short changes to a stack under its lock.

use plumb_core::Result;
use plumb_state::{HistoryEntry, Lock, Outcome, SecretsManager, Stack};

/// Runs `change` under the stack's lock, and records the state that it leaves as a numbered version.
pub async fn with_lock(
    stack: &Stack,
    change: impl AsyncFnOnce(&mut Lock) -> Result<HistoryEntry>,
) -> Result<()> {
    let mut lock = stack.lock().await?;
    let entry = change(&mut lock).await?;
    lock.finish(Some(entry.ended(Outcome::Succeeded))).await
}

/// The record of a change that was made to the state alone. Pulumi calls every such change an import.
pub fn edit_record(command: &str) -> HistoryEntry {
    HistoryEntry::new("import", command)
}

/// The key that a locked stack's state is under, or a new one if it has none yet.
pub async fn key_of_state(stack: &Stack, lock: &Lock) -> Result<SecretsManager> {
    let keyring = stack.backend().keyring();
    match lock.read()?.secrets_provider() {
        Some(provider) => keyring.open(provider).await,
        None => keyring.create("passphrase").await,
    }
}
