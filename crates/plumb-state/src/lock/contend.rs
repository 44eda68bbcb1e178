//! Getting the lock, as Pulumi does: write one's own file, then list. Of two rivals, one at least sees the other.

use std::time::Duration;

use plumb_core::{Diagnostic, Failure, Result, failure};
use tokio::time::{Instant, sleep};

use super::{
    holder::{Holder, Standing},
    lease::Lease,
};
use crate::{Stack, concurrently};

/// Rivals who arrive together see each other, so each tries again a few times before it gives up.
const ROUNDS: u64 = 5;
const POLL: Duration = Duration::from_millis(250);

pub type Rivals = Vec<(Holder, Standing)>;

/// Returns once every other lock on the stack is one that may be taken over, and gives those.
pub async fn contend(stack: &Stack, lease: &mut Lease) -> Result<Rivals> {
    let mut round = 0;
    loop {
        let rivals = post_and_list(stack, lease).await?;
        let standings = || rivals.iter().map(|(_, standing)| *standing);
        if standings().all(|standing| matches!(standing, Standing::Dead | Standing::Expired)) {
            return Ok(rivals);
        }
        round += 1;
        if round > ROUNDS || standings().any(|standing| standing == Standing::Foreign) {
            return Err(locked(stack, &rivals));
        }
        let remote = rivals.iter().find_map(|(holder, standing)| match standing {
            Standing::Remote(left) if round > 1 => Some((holder, *left)),
            _ => None,
        });
        let first = rivals.iter().all(|(holder, _)| lease.tenure.key() < holder.key.as_str());
        if remote.is_some() || !first {
            lease.withdraw().await?;
        }
        if let Some((holder, left)) = remote
            && renews(stack, holder, left).await?
        {
            return Err(locked(stack, &rivals));
        }
        sleep(Duration::from_millis(if first { 20 * round } else { fastrand::u64(40..100) * round })).await;
    }
}

pub async fn post_and_list(stack: &Stack, lease: &mut Lease) -> Result<Rivals> {
    lease.post().await?;
    let listed = stack.store().list(&stack.keys.locks).await?;
    let (own, others): (Vec<_>, Vec<_>) =
        listed.into_iter().partition(|entry| entry.key == lease.tenure.key());
    let now = own.first().ok_or_else(|| lease.tenure.lose())?.modified;
    let holders = concurrently(others.into_iter().map(|entry| Holder::read(stack, entry)).collect()).await?;
    let judged = holders.into_iter().flatten().map(|holder| (holder.standing(stack, now), holder));
    Ok(judged.map(|(standing, holder)| (holder, standing)).collect())
}

/// Watches a holder on another machine until it shows life, lets go, or runs out of lease.
async fn renews(stack: &Stack, holder: &Holder, left: Duration) -> Result<bool> {
    let seconds = left.as_secs() + 1;
    stack.notify(Diagnostic::info(format!(
        "waiting up to {seconds}s to see whether {holder} is still running"
    )));
    let deadline = Instant::now() + Duration::from_secs(seconds);
    while Instant::now() < deadline {
        sleep(POLL).await;
        match stack.store().get(&holder.key).await? {
            Some(object) if object.version == holder.version => {}
            renewed => return Ok(renewed.is_some()),
        }
    }
    Ok(false)
}

// Pulumi's Automation API tells this failure by its first words.
pub fn locked(stack: &Stack, rivals: &Rivals) -> Failure {
    let lines =
        rivals.iter().map(|(holder, _)| format!("\n  {holder}: {}", stack.store().locate(&holder.key)));
    let count = plumb_core::text::count(rivals.len(), "lock");
    failure!("the stack is currently locked by {count}:{}", lines.collect::<String>())
        .with_hint("wait for that run to end or, if you are sure that it has stopped, run `plumb cancel`")
}
