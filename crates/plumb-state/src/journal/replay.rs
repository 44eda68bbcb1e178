//! The current state, from a checkpoint and whichever journal extends it.

use std::ops::Range;

use plumb_core::{Change, Context, Fold, OperationId, Result, Slot, Snapshot};

use super::{Listed, orphan::Orphan, segment::Segment, segment_key};
use crate::{
    Deployment, Stack,
    checkpoint::Fetched,
    concurrently,
    format::{Mark, parse_checkpoint},
};

pub struct Current {
    pub deployment: Deployment,
    /// The checkpoint's own mark.
    pub mark: Option<Mark>,
    /// The journal that extends the checkpoint.
    pub folded: Option<String>,
    pub orphans: Vec<Orphan>,
}

/// Gives `None` if a segment is missing, as happens when an update finishes meanwhile.
pub async fn replay(stack: &Stack, fetched: &Fetched, journals: &[Listed]) -> Result<Option<Current>> {
    let (deployment, mark) = fetched.decode(stack, parse_checkpoint).await?;
    let mut current = Current { deployment, mark, folded: None, orphans: Vec::new() };
    for listed in journals.iter().filter(|listed| listed.is_open()) {
        let base = &current.deployment.sealed;
        let resumed = match current.mark.as_ref().filter(|mark| mark.journal() == Some(&listed.id)) {
            Some(Mark::All { .. }) => continue,
            Some(Mark::Part { segments, slots, operations, .. }) => {
                renumbered(base, slots, operations).map(|fold| (*segments, fold))
            }
            _ => None,
        };
        let first = resumed.as_ref().map_or(0, |(segments, _)| *segments);
        let Some(segments) = read(stack, &listed.id, first..listed.length()).await? else { return Ok(None) };
        let fold = match resumed {
            Some((_, fold)) => Some(fold),
            None => {
                let hash = fetched.head().await?.hash;
                segments.iter().all(|segment| segment.base == hash).then(|| Fold::new(base))
            }
        };
        let changes = segments.into_iter().flat_map(|segment| segment.changes);
        match fold.filter(|_| current.folded.is_none()) {
            Some(mut fold) => {
                changes.for_each(|change| fold.apply(change));
                current.deployment = current.deployment.with_sealed(fold.snapshot());
                current.folded = Some(listed.id.clone());
            }
            None => current.orphans.push(Orphan::new(stack, &listed.id, changes.collect())),
        }
    }
    Ok(Some(current))
}

/// A background checkpoint, under the numbers that its journal uses. `None` if it has been edited since.
fn renumbered(checkpoint: &Snapshot, slots: &[Slot], operations: &[OperationId]) -> Option<Fold> {
    if slots.len() != checkpoint.resources.len() || operations.len() != checkpoint.pending.len() {
        return None;
    }
    let mut fold = Fold::new(&Snapshot { notes: checkpoint.notes.clone(), ..Snapshot::default() });
    for (&slot, resource) in slots.iter().zip(checkpoint.resources.iter().cloned()) {
        fold.apply(Change::Put { slot, resource });
    }
    for (&id, operation) in operations.iter().zip(checkpoint.pending.iter().cloned()) {
        fold.apply(Change::Begin { id, operation });
    }
    Some(fold)
}

async fn read(stack: &Stack, id: &str, numbers: Range<usize>) -> Result<Option<Vec<Segment>>> {
    let reads = numbers.map(|number| async move {
        let key = segment_key(stack, id, number);
        let segment = stack.store().get(&key).await?.map(|object| Segment::decode(&object.bytes));
        segment
            .transpose()
            .with_context(|| format!("cannot read the journal in `{}`", stack.store().locate(&key)))
            .hint("if a newer plumb wrote it, run `plumb cancel` with that one; do not delete it")
    });
    Ok(concurrently(reads.collect()).await?.into_iter().collect())
}
