//! What a new holder does first: shut out its predecessors, and fold in what they left.

use plumb_core::{Context, Diagnostic, Result, failure, text::count};

use super::{
    contend::Rivals,
    holder::{Standing, Witness},
    lease::Tenure,
};
use crate::{
    Deployment, HistoryEntry, Stack,
    checkpoint::{Head, READ_ATTEMPTS},
    format::Mark,
    journal::{self, Current, Listed},
};

/// The state that a holder starts from.
pub struct Settled {
    pub head: Head,
    /// A state that cannot be read does not stop a lock from being taken, so that it can be restored.
    pub deployment: Result<Deployment>,
    pub mark: Option<Mark>,
    /// Whether a journal is still open, because the state could not be read to fold it in.
    pub stranded: bool,
}

pub async fn settle(stack: &Stack, tenure: &Tenure, rivals: &Rivals) -> Result<Settled> {
    for _ in 0..READ_ATTEMPTS {
        let (fetched, mut journals) = stack.survey().await?;
        let fenced = fence(stack, tenure, &mut journals, rivals).await?;
        let mut settled =
            Settled { head: Head::absent(), deployment: Err(stack.not_found()), mark: None, stranded: false };
        if let Some(fetched) = fetched {
            let (head, current) = tokio::join!(fetched.head(), journal::replay(stack, &fetched, &journals));
            settled.head = head?;
            match current {
                Ok(None) => continue,
                Ok(Some(current)) => {
                    if !compact(stack, tenure, &mut settled.head, &current, &journals, fenced).await? {
                        continue;
                    }
                    (settled.deployment, settled.mark) = (Ok(current.deployment), current.mark);
                }
                // A damaged checkpoint must not take the place of a good backup.
                Err(failure) => {
                    (settled.deployment, settled.head.backed_up) = (Err(failure), true);
                    settled.stranded = journals.iter().any(Listed::is_open);
                }
            }
        }
        // While a journal is open, its lock stays, to keep `pulumi` out.
        if !settled.stranded {
            remove_locks(stack, rivals, &journals).await?;
        }
        return Ok(settled);
    }
    Err(failure!("the journal in `{}` lacks a segment", stack.store().locate(&stack.keys.journals))
        .with_hint("restore the segment, or move the journal's files away to go back to the last checkpoint"))
}

/// Fences each rival, and each open journal: its lock may have been removed while its writer lives.
async fn fence(stack: &Stack, tenure: &Tenure, journals: &mut Vec<Listed>, rivals: &Rivals) -> Result<bool> {
    let ids: Vec<&String> = rivals.iter().filter_map(|(holder, _)| holder.id.as_ref()).collect();
    for id in &ids {
        if !journals.iter().any(|listed| listed.id == **id) {
            journals.push(Listed::empty(id));
        }
    }
    let mut any = false;
    for listed in journals.iter_mut().filter(|listed| listed.is_open() || ids.contains(&&listed.id)) {
        // Had this process been suspended since it took the lock, the journal could be its successor's.
        tenure.confirm().await?;
        listed.put_fence(stack).await?;
        any = true;
    }
    Ok(any)
}

/// Leaves the whole state in the checkpoint, and no journal open. Gives `false` if a predecessor wrote a
/// checkpoint at the last moment, so that all must be read again.
async fn compact(
    stack: &Stack,
    tenure: &Tenure,
    head: &mut Head,
    current: &Current,
    journals: &[Listed],
    fenced: bool,
) -> Result<bool> {
    for orphan in &current.orphans {
        orphan.archive(stack).await?;
    }
    // The checkpoint's mark is all that says that a finished journal is finished, and is about to change.
    let (folded, others): (Vec<_>, Vec<_>) =
        journals.iter().partition(|listed| Some(&listed.id) == current.folded.as_ref());
    for listed in others {
        listed.discard(stack).await?;
    }
    if !fenced {
        return Ok(true);
    }
    // Even with nothing to fold, the checkpoint must change, so that a predecessor cannot replace it.
    let copied = current.mark.clone().filter(|mark| matches!(mark, Mark::Copy { .. }));
    let mark = current.folded.clone().map(|journal| Mark::All { journal }).or(copied);
    let mut deployment = current.deployment.clone();
    deployment.time = Some(jiff::Timestamp::now());
    tenure.confirm().await?;
    if !head.write(stack, deployment, mark).await? {
        return Ok(false);
    }
    if let Some(listed) = folded.first() {
        listed.discard(stack).await?;
        announce_recovery(stack, head, &current.deployment).await;
    }
    Ok(true)
}

async fn announce_recovery(stack: &Stack, head: &Head, deployment: &Deployment) {
    stack.notify(Diagnostic::info(format!(
        "recovered an interrupted update from its journal: the stack has {}, and {} in flight",
        count(deployment.entries().len(), "resource"),
        count(deployment.sealed.pending.len(), "operation"),
    )));
    stack.add_history(head, HistoryEntry::of_recovery()).await;
}

async fn remove_locks(stack: &Stack, rivals: &Rivals, journals: &[Listed]) -> Result<()> {
    for (holder, standing) in rivals {
        stack
            .store()
            .delete(&holder.key)
            .await
            .with_context(|| format!("cannot remove the lock of {holder}"))?;
        let Some(id) = &holder.id else { continue };
        if let Some(listed) = journals.iter().find(|listed| listed.id == *id && *standing == Standing::Dead) {
            listed.remove_fence(stack).await?;
        }
        Witness::remove(stack, id);
    }
    Ok(())
}
