use std::sync::Arc;

use crate::{PendingOperation, Resource, Result, Text, Value, async_trait};

/// Names one entry of the state for the length of a run. The entries of the snapshot that the run
/// starts from have their positions as slots; new ones count on from there, though not in order.
pub type Slot = usize;

/// Names one pending operation, in the same way as a [`Slot`].
pub type OperationId = usize;

/// One edit to a stack's state.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Adds or overwrites an entry. If that changes its URN, earlier entries' references follow it.
    Put { slot: Slot, resource: Arc<Resource> },
    /// Drops an entry, and with it other entries' references to it.
    Remove { slot: Slot },
    /// A provider call is about to be made.
    Begin { id: OperationId, operation: PendingOperation },
    /// Its outcome is known.
    End { id: OperationId },
    /// Sets one of the snapshot's notes. Null removes it.
    Note { key: Text, value: Value },
}

/// Where a run's changes go.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Queues changes, without waiting. After a crash either all of them took effect or none did, and
    /// they did only if all those recorded earlier did too.
    fn record(&self, changes: Vec<Change>);

    /// Returns once all that was recorded before the call will survive a crash. Concurrent callers
    /// share one write. After one failure every call fails, but `record` still keeps what it is given.
    async fn flush(&self) -> Result<()>;
}

/// The journal of a preview, which keeps nothing.
pub struct NoJournal;

#[async_trait]
impl Journal for NoJournal {
    fn record(&self, _: Vec<Change>) {}

    async fn flush(&self) -> Result<()> {
        Ok(())
    }
}
