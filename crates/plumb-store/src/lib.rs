//! One interface to the places where state is kept. A store knows keys and bytes, and nothing of stacks.

mod aws;
mod disk;
mod environment;
mod expiring;
mod location;
mod memory;
mod remote;

use std::{io, path::Path, sync::Arc};

pub use bytes::Bytes;
use jiff::Timestamp;
use plumb_core::{Context, Result, async_trait, failure};

pub use self::{
    aws::Aws,
    environment::Environment,
    location::{UrlOptions, masked_url},
    memory::Memory,
};

/// Objects by key. A key is a relative path whose parts are joined by `/`.
///
/// Every put and copy is atomic, and durable once it returns; every read and listing sees all writes that
/// have returned. A write that fails may or may not have taken effect. Transient faults are retried.
#[async_trait]
pub trait Store: Send + Sync {
    async fn get(&self, key: &str) -> Result<Option<Object>>;

    /// Gives the new version, or `None` if the condition did not hold and nothing was written.
    ///
    /// A retry after a lost reply finds its own first attempt in the way. So a conditional write that
    /// finds exactly its own bytes may count as made, and writers that compete must write different ones.
    async fn put(&self, key: &str, bytes: Bytes, condition: Condition) -> Result<Option<Version>>;

    /// [`Store::put`] for a large object, which a store that can take it piece by piece never holds whole.
    async fn put_content(
        &self,
        key: &str,
        content: Arc<dyn Content>,
        condition: Condition,
    ) -> Result<Option<Version>> {
        let gather = move || {
            let mut bytes = Vec::with_capacity(content.room());
            content.write_to(&mut bytes).map(|()| bytes)
        };
        self.put(key, tokio::task::spawn_blocking(gather).await??.into(), condition).await
    }

    /// Overwrites `to`. It is an error if `from` does not exist.
    async fn copy(&self, from: &str, to: &str) -> Result<()>;

    /// Succeeds if there is no such object. On disk, a power cut soon after can bring the object back.
    async fn delete(&self, key: &str) -> Result<()>;

    /// Deletes in no particular order.
    async fn delete_all(&self, keys: Vec<String>) -> Result<()> {
        for key in keys {
            self.delete(&key).await?;
        }
        Ok(())
    }

    /// Finds out whether conditions are obeyed, which some S3 look-alikes only pretend to do, by trying to
    /// write an object that exists, with the bytes that it has, under conditions that are false.
    async fn honours_conditions(&self, _key: &str, _bytes: Bytes) -> Result<bool> {
        Ok(true)
    }

    /// Every object whose key starts with `prefix`, in the order of their keys.
    async fn list(&self, prefix: &str) -> Result<Vec<Entry>>;

    /// Where a user would look for an object. Holds no credentials.
    fn locate(&self, key: &str) -> String;

    /// The folder that holds the objects, if they are files.
    fn folder(&self) -> Option<&Path> {
        None
    }
}

/// The bytes of an object, made on demand and the same each time.
pub trait Content: Send + Sync {
    fn write_to(&self, out: &mut dyn io::Write) -> io::Result<()>;

    /// A generous guess at its size. Room that is never used takes no memory, but a buffer that grows is copied.
    fn room(&self) -> usize;
}

#[derive(Clone, Debug)]
pub struct Object {
    pub bytes: Bytes,
    pub version: Version,
}

/// Changes whenever an object's bytes do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version(String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    Absent,
    Unchanged(Version),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub key: String,
    /// By the store's clock, which may count whole seconds.
    pub modified: Timestamp,
    pub empty: bool,
}

impl Condition {
    fn holds(&self, current: Option<&Version>) -> bool {
        match self {
            Self::Always => true,
            Self::Absent => current.is_none(),
            Self::Unchanged(expected) => current == Some(expected),
        }
    }
}

/// Opens the store at one of Pulumi's backend URLs.
pub async fn open(url: &str, environment: &Environment) -> Result<Arc<dyn Store>> {
    match url.split_once("://") {
        Some(("file", rest)) => Ok(Arc::new(disk::Disk::open(rest)?)),
        Some(("s3" | "gs" | "azblob" | "postgres" | "postgresql", _)) => {
            remote::open(url, environment).await.with_context(|| format!("cannot open `{}`", masked_url(url)))
        }
        _ => Err(failure!("`{}` is not a backend that plumb knows", masked_url(url))
            .with_hint("use a `file://`, `s3://`, `gs://`, `azblob://` or `postgres://` URL")),
    }
}
