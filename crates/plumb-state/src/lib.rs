//! Stacks, kept in Pulumi's self-managed layout on any [`plumb_store::Store`].
//!
//! A [`Backend`] holds [`Stack`]s. Anyone may read one; only the holder of its [`Lock`] may write.
//! What is read is a [`Deployment`]: the last checkpoint plus any journal, with its secrets still sealed.

mod backend;
mod checkpoint;
mod compression;
mod draft;
mod format;
mod history;
mod journal;
mod layout;
mod lock;
mod name;
mod options;
mod relocate;
mod rescue;
mod secrets;
mod stack;

pub use plumb_store::masked_url;

pub use self::{
    backend::Backend,
    compression::Compression,
    format::{Deployment, Overview},
    history::{HistoryEntry, Outcome, Page},
    lock::{Holder, Lock},
    name::{ORGANIZATION, StackName},
    options::Options,
    secrets::{Ask, Keyring, Prompt, SecretsManager, SecretsProvider},
    stack::{Stack, Tags},
};

/// Runs work that takes the processor for long, off the async threads.
async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> plumb_core::Result<T> + Send + 'static,
) -> plumb_core::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Runs requests to a store, a bounded number at a time, and gives their results in order.
async fn concurrently<T>(
    requests: Vec<impl Future<Output = plumb_core::Result<T>>>,
) -> plumb_core::Result<Vec<T>> {
    use futures::{StreamExt, TryStreamExt};
    futures::stream::iter(requests).buffered(32).try_collect().await
}
