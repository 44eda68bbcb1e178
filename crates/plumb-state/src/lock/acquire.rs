//! The two ways to a stack's lock: in turn, and by force.

use plumb_core::{Diagnostic, Result};
use tokio::sync::OnceCell;

use super::{
    Holder, Lock,
    contend::{Rivals, contend, locked, post_and_list},
    holder::Standing,
    lease::Lease,
    takeover::{Settled, settle},
};
use crate::{Stack, concurrently};

const CANNOT_FENCE: &str =
    "the store ignores conditional writes, so plumb cannot shut out a run that has lost its lock";

impl Stack {
    /// Takes the lock, from a dead or silent holder if need be, and folds in any journal that was left.
    pub async fn lock(&self) -> Result<Lock> {
        let lock = self.lock_even_if_absent().await?;
        if lock.head.key().is_some() {
            return Ok(lock);
        }
        lock.finish(None).await?;
        Err(self.not_found())
    }

    pub(crate) async fn lock_even_if_absent(&self) -> Result<Lock> {
        let mut lease = Lease::new(self);
        let settled = async {
            let rivals = contend(self, &mut lease).await?;
            lease.keep_renewed(self);
            if rivals.is_empty() {
                return Ok(tokio::try_join!(
                    settle(self, &lease.tenure, &rivals),
                    self.admit(&lease, &rivals)
                )?
                .0);
            }
            self.admit(&lease, &rivals).await?;
            settle(self, &lease.tenure, &rivals).await
        };
        let settled = Box::pin(settled).await;
        self.hold(lease, settled).await
    }

    /// Removes every lock, and folds in any journal. A plumb that still runs stops at its next write; a
    /// `pulumi` does not. Gives those who held a lock.
    pub async fn cancel(&self) -> Result<Vec<Holder>> {
        let (mut lease, mut rivals) = (Lease::new(self), Vec::new());
        let settled = async {
            rivals = post_and_list(self, &mut lease).await?;
            lease.keep_renewed(self);
            match settle(self, &lease.tenure, &rivals).await? {
                Settled { stranded: true, deployment: Err(failure), .. } => Err(failure),
                settled => Ok(settled),
            }
        };
        let settled = Box::pin(settled).await;
        self.hold(lease, settled).await?.finish(None).await?;
        Ok(rivals.into_iter().map(|(holder, _)| holder).collect())
    }

    /// Those who have a lock on the stack, whether or not they still run.
    pub async fn holders(&self) -> Result<Vec<Holder>> {
        let entries = self.store().list(&self.keys.locks).await?;
        let holders = concurrently(entries.into_iter().map(|entry| Holder::read(self, entry)).collect());
        Ok(holders.await?.into_iter().flatten().collect())
    }

    /// Checks that the store can shut out the rivals who may be alive, and says who is being replaced.
    async fn admit(&self, lease: &Lease, rivals: &Rivals) -> Result<()> {
        if !lease.store_can_fence().await? {
            if rivals.iter().any(|(_, standing)| *standing != Standing::Dead) {
                return Err(locked(self, rivals).within(CANNOT_FENCE));
            }
            let hint = "run `plumb cancel` only when the other run has stopped";
            self.notify(Diagnostic::warning(CANNOT_FENCE).with_hint(hint));
        }
        for (holder, standing) in rivals {
            let why =
                if *standing == Standing::Dead { "its process has ended" } else { "its lease has run out" };
            self.notify(Diagnostic::warning(format!("taking over the lock of {holder}: {why}")));
        }
        Ok(())
    }

    async fn hold(&self, lease: Lease, settled: Result<Settled>) -> Result<Lock> {
        match settled {
            Ok(Settled { head, deployment, mark, .. }) => Ok(Lock {
                stack: self.clone(),
                head,
                mark,
                tenure: lease.tenure.clone(),
                lease: Some(lease),
                deployment,
                opened: OnceCell::new(),
                recording: None,
            }),
            Err(failure) => {
                // A lock that stays is taken over.
                let _ = lease.release().await;
                Err(failure)
            }
        }
    }
}
