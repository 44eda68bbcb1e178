//! This process's own lock file: writing it, renewing it, and noticing that it is gone.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use jiff::Timestamp;
use plumb_core::{Failure, Result, failure};
use plumb_store::{Condition, Store, Version};
use tokio::{sync::oneshot, task::JoinSet};

use super::holder::{LockFile, Witness};
use crate::{Deployment, Stack, checkpoint::Head, format::Mark};

const RENEWALS_PER_LEASE: u32 = 12;

/// The right to write, for whoever writes. Cloning shares it.
#[derive(Clone)]
pub struct Tenure(Arc<Shared>);

struct Shared {
    store: Arc<dyn Store>,
    id: String,
    key: String,
    lost: AtomicBool,
}

impl Tenure {
    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub(crate) fn key(&self) -> &str {
        &self.0.key
    }

    /// Fails if the lock is known to be lost.
    pub fn check(&self) -> Result<()> {
        if self.0.lost.load(Ordering::Relaxed) { Err(self.lose()) } else { Ok(()) }
    }

    /// Asks the store whether the lock is still there.
    pub async fn confirm(&self) -> Result<()> {
        self.version().await.map(drop)
    }

    /// Records that someone else may be writing.
    pub fn lose(&self) -> Failure {
        self.0.lost.store(true, Ordering::Relaxed);
        failure!("this run has lost the stack's lock: it was cancelled, or another run took over")
            .with_hint("wait for the other run, then see what is left to do with `plumb preview`")
    }

    /// Replaces the checkpoint, unless the lock is lost or the checkpoint has changed.
    pub async fn write(
        &self,
        stack: &Stack,
        head: &mut Head,
        mut deployment: Deployment,
        mark: Option<Mark>,
    ) -> Result<()> {
        self.confirm().await?;
        deployment.time = Some(Timestamp::now());
        if head.write(stack, deployment, mark).await? {
            return Ok(());
        }
        self.lose();
        Err(failure!("the state in `{}` was replaced while this run held its lock", stack.location())
            .with_hint("see who wrote it with `plumb stack history`, then run `plumb preview`"))
    }

    async fn version(&self) -> Result<Version> {
        self.check()?;
        self.0.store.get(self.key()).await?.map(|object| object.version).ok_or_else(|| self.lose())
    }

    /// Reads first, so that even a store that ignores conditions does not bring a cancelled lock back.
    async fn renew(&self, file: &LockFile) -> Result<()> {
        let condition = Condition::Unchanged(self.version().await?);
        self.0.store.put(self.key(), file.encode()?, condition).await.map(drop)
    }
}

/// Dropping it leaves the lock file behind, as a crash would.
pub struct Lease {
    pub tenure: Tenure,
    file: LockFile,
    witness: Option<Witness>,
    renewal: Option<(oneshot::Sender<()>, JoinSet<()>)>,
}

impl Lease {
    pub fn new(stack: &Stack) -> Self {
        let id = uuid::Uuid::new_v4().to_string();
        let (witness, key) = (Witness::create(stack, &id), format!("{}{id}.json", stack.keys.locks));
        let tenure =
            Tenure(Arc::new(Shared { store: stack.backend.store.clone(), id, key, lost: false.into() }));
        Self { tenure, file: LockFile::own(stack.options().lease), witness, renewal: None }
    }

    /// Writes the lock file. The lock is held only if a later listing shows no rival.
    pub async fn post(&mut self) -> Result<()> {
        self.file.renew();
        self.tenure.0.store.put(self.tenure.key(), self.file.encode()?, Condition::Always).await.map(drop)
    }

    pub async fn withdraw(&self) -> Result<()> {
        self.tenure.0.store.delete(self.tenure.key()).await
    }

    pub async fn store_can_fence(&self) -> Result<bool> {
        self.tenure.0.store.honours_conditions(self.tenure.key(), self.file.encode()?).await
    }

    pub fn keep_renewed(&mut self, stack: &Stack) {
        let (tenure, mut file) = (self.tenure.clone(), self.file.clone());
        let pause = stack.options().lease / RENEWALS_PER_LEASE;
        let (stop, mut stopped) = oneshot::channel();
        let mut task = JoinSet::new();
        task.spawn(async move {
            while tokio::time::timeout(pause, &mut stopped).await.is_err() && tenure.check().is_ok() {
                file.renew();
                // The store may recover in time. If it does not, the fence keeps a successor safe.
                let _ = tenure.renew(&file).await;
            }
        });
        self.renewal = Some((stop, task));
    }

    pub async fn release(mut self) -> Result<()> {
        if let Some((stop, mut task)) = self.renewal.take() {
            // A renewal that is under way could otherwise land after the deletion.
            drop(stop);
            task.join_next().await;
        }
        self.withdraw().await?;
        self.witness.take().into_iter().for_each(Witness::dismiss);
        Ok(())
    }
}
