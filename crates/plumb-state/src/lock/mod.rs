//! The lock on a stack, and all the writing that it allows.

mod acquire;
mod contend;
mod holder;
mod lease;
mod takeover;

use std::sync::Arc;

use futures::future::OptionFuture;
use plumb_core::{Context, Diagnostic, Journal, Result, Snapshot, bail, failure};
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    sync::OnceCell,
};

use self::lease::Lease;
pub use self::{holder::Holder, lease::Tenure};
use crate::{
    Deployment, HistoryEntry, SecretsManager, SecretsProvider, Stack,
    checkpoint::Head,
    compute,
    format::Mark,
    journal::{Recording, Writer},
    rescue::rescue,
};

/// The sole right to change a stack. End it with [`Lock::finish`].
///
/// Dropping it lets the lock go, unless an update has begun. That is then left as a crash would leave it.
pub struct Lock {
    pub(crate) stack: Stack,
    pub(crate) head: Head,
    pub(crate) mark: Option<Mark>,
    pub(crate) tenure: Tenure,
    lease: Option<Lease>,
    deployment: Result<Deployment>,
    opened: OnceCell<Snapshot>,
    recording: Option<Recording>,
}

impl Lock {
    pub fn stack(&self) -> &Stack {
        &self.stack
    }

    /// The state as it was when locked or last saved, still sealed.
    pub fn read(&self) -> Result<&Deployment> {
        self.deployment.as_ref().map_err(Clone::clone)
    }

    /// The same, decrypted and checked.
    pub async fn load(&self) -> Result<Snapshot> {
        self.opened.get_or_try_init(|| async { self.stack.open(self.read()?).await }).await.cloned()
    }

    /// Replaces the state with an edited one, under any key. An inconsistent one is refused.
    pub async fn save(&mut self, snapshot: &Snapshot, secrets: &SecretsManager) -> Result<()> {
        let base = self.read().map(|old| old.with_sealed(Snapshot::default())).unwrap_or_default();
        let (open, secrets) = (snapshot.clone(), secrets.clone());
        self.replace(compute(move || base.resealed(&open, &secrets)).await?, None).await?;
        self.opened = snapshot.clone().into();
        Ok(())
    }

    /// Replaces the state, even a damaged one. Secrets in plain text are encrypted first, with the
    /// stack's key if it has one, and else with the deployment's.
    pub async fn import(&mut self, mut deployment: Deployment) -> Result<()> {
        let usable = |provider: &&SecretsProvider| !matches!(provider, SecretsProvider::Other { .. });
        let own = self.read().ok().and_then(Deployment::secrets_provider).filter(usable).cloned();
        let keyring = self.stack.backend.keyring();
        if deployment.has_plaintext() {
            let provider = own.as_ref().or(deployment.secrets_provider().filter(usable)).ok_or_else(|| {
                failure!("the deployment has secrets in plain text, and the stack has no key to encrypt them with")
                    .with_hint("give it one with `plumb stack change-secrets-provider passphrase`")
            })?;
            deployment =
                deployment.resealed(&deployment.open(keyring).await?, &keyring.open(provider).await?)?;
        } else if deployment.secrets_provider().filter(usable).is_none() && !deployment.has_ciphertext() {
            deployment.secrets = own;
        }
        self.replace(deployment, None).await
    }

    pub(crate) async fn replace(&mut self, deployment: Deployment, mark: Option<Mark>) -> Result<()> {
        if self.recording.is_some() {
            bail!("the state cannot be replaced during an update");
        }
        if self.stack.options().check_integrity {
            deployment.verify().context("nothing was saved")?;
        }
        self.tenure.write(&self.stack, &mut self.head, deployment.clone(), mark).await?;
        (self.deployment, self.opened) = (Ok(deployment), OnceCell::new());
        Ok(())
    }

    /// Starts the one update of this lock, from `snapshot`. If that or the key is not what is stored, it is
    /// saved first. Otherwise nothing is written until the journal is flushed.
    pub async fn begin(&mut self, snapshot: &Snapshot, secrets: &SecretsManager) -> Result<Arc<dyn Journal>> {
        if self.recording.is_some() {
            bail!("an update has already begun");
        }
        if self.read()?.secrets_provider() != Some(secrets.provider()) || self.load().await? != *snapshot {
            self.save(snapshot, secrets).await?;
        }
        let (stack, tenure, head) = (self.stack.clone(), self.tenure.clone(), self.head.clone());
        let recording = Recording::start(stack, tenure, head, self.read()?.clone(), secrets.clone());
        Ok(self.recording.insert(recording).journal())
    }

    /// Writes the update's result as the checkpoint, adds to the history, and unlocks.
    ///
    /// If the store will not take the result, the failure says where it was saved instead.
    pub async fn finish(mut self, entry: Option<HistoryEntry>) -> Result<()> {
        let Some(lease) = self.lease.take() else { return Ok(()) };
        let mut journal = None;
        if let Some(recording) = self.recording.take() {
            let mut writer = recording.close().await?;
            if let Err(failure) = self.write_result(&mut writer).await {
                // While a journal is open, its lock stays, to keep `pulumi` out.
                if self.tenure.check().is_err() || !writer.written().is_open() {
                    let _ = lease.release().await;
                }
                return Err(failure);
            }
            journal = Some(writer.written());
            self.head = writer.head;
        }
        let (discarded, _) = tokio::join!(
            OptionFuture::from(journal.as_ref().map(|journal| journal.discard(&self.stack))),
            OptionFuture::from(entry.map(|entry| self.stack.add_history(&self.head, entry))),
        );
        let released = match discarded {
            Some(Err(failure)) => Err(failure),
            _ => lease.release().await,
        };
        if let Err(failure) = released {
            let notice = Diagnostic::warning(format!("the stack's lock could not be removed: {failure}"));
            self.stack
                .notify(notice.with_hint("plumb's next run takes it over; for `pulumi`, run `plumb cancel`"));
        }
        Ok(())
    }

    async fn write_result(&self, writer: &mut Writer) -> Result<()> {
        let (deployment, mark) = (writer.deployment(), Mark::All { journal: self.tenure.id().to_owned() });
        let Err(cause) =
            self.tenure.write(&self.stack, &mut writer.head, deployment.clone(), Some(mark)).await
        else {
            return Ok(());
        };
        // A segment is small, and may fit where a checkpoint does not. What does not is rescued.
        let _ = writer.write_segment().await;
        Err(rescue(&self.stack, cause, &deployment, &writer.unsaved, self.tenure.check().is_err()))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let lease = self.lease.take().filter(|_| self.recording.is_none());
        let (Some(lease), Ok(runtime)) = (lease, Handle::try_current()) else { return };
        // The process may be about to end, so wait if that is possible. A lock that stays is taken over.
        if runtime.runtime_flavor() == RuntimeFlavor::MultiThread {
            let _ = tokio::task::block_in_place(|| runtime.block_on(lease.release()));
        } else {
            runtime.spawn(lease.release());
        }
    }
}
