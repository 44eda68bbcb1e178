//! Reading and replacing the one object that holds a stack at rest.

use std::sync::Arc;

use aws_lc_rs::digest;
use jiff::Timestamp;
use plumb_core::{Failure, Result, bail, failure, text::shell_quote};
use plumb_store::{Bytes, Condition, Object, Version};

use crate::{
    Compression, Deployment, Stack,
    compression::expand,
    compute,
    draft::Draft,
    format::{Mark, parse_checkpoint},
};

/// How often to start a read again because a writer moved things meanwhile.
pub const READ_ATTEMPTS: usize = 8;

/// A checkpoint as it was read.
#[derive(Clone)]
pub struct Fetched {
    key: String,
    /// The same checkpoint's other files, compressed in another way and older.
    stale: Vec<String>,
    object: Object,
}

/// The checkpoint that a writer last saw, and may replace only if it is still there.
#[derive(Clone, Debug)]
pub struct Head {
    current: Option<(String, Version)>,
    stale: Vec<String>,
    pub hash: String,
    /// The `.bak` file is written once for each command, so it holds the state from before the command.
    pub backed_up: bool,
}

/// The keys under which a stack has a checkpoint. As in Pulumi, the newest counts, and it comes last.
pub async fn variants(stack: &Stack) -> Result<Vec<String>> {
    let plain = &stack.keys.checkpoint;
    let mut entries = stack.store().list(plain).await?;
    entries.retain(|entry| Compression::strip_suffix(&entry.key) == plain);
    entries.sort_by_key(|entry| entry.modified);
    Ok(entries.into_iter().map(|entry| entry.key).collect())
}

/// Reads the newest of `listed`, which came from [`variants`].
pub async fn fetch(stack: &Stack, mut listed: Vec<String>) -> Result<Option<Fetched>> {
    for _ in 0..READ_ATTEMPTS {
        let Some(key) = listed.pop() else { return Ok(None) };
        if let Some(object) = stack.store().get(&key).await? {
            return Ok(Some(Fetched { key, stale: listed, object }));
        }
        listed = variants(stack).await?;
    }
    bail!("`{}` is listed, but cannot be read", stack.location())
}

impl Fetched {
    pub async fn decode<T: Send + 'static>(&self, stack: &Stack, parse: fn(&[u8]) -> Result<T>) -> Result<T> {
        let bytes = self.object.bytes.clone();
        match compute(move || decode(bytes, parse)).await {
            Ok(decoded) => Ok(decoded),
            Err(cause) => Err(self.damaged(stack, cause).await),
        }
    }

    pub async fn head(&self) -> Result<Head> {
        let bytes = self.object.bytes.clone();
        Ok(Head {
            current: Some((self.key.clone(), self.object.version.clone())),
            stale: self.stale.clone(),
            hash: compute(move || Ok(hash(&bytes))).await?,
            backed_up: false,
        })
    }

    async fn damaged(&self, stack: &Stack, cause: Failure) -> Failure {
        let failure = cause.within(format!("cannot read the state in `{}`", stack.store().locate(&self.key)));
        if failure.hint.as_ref().is_some_and(|hint| hint.contains("plumb")) {
            return failure;
        }
        let backup = stack.store().locate(&format!("{}.bak", self.key));
        let name = shell_quote(stack.name().stack());
        failure.with_hint(match stack.latest_version().await {
            Ok(Some(version)) => format!(
                "restore the last update's state with `plumb stack export -s {name} --version {version} | \
                 plumb stack import -s {name}`; the one before the last write is in `{backup}`"
            ),
            _ => format!("repair it, or restore the backup `{backup}` if there is one"),
        })
    }
}

pub fn decode<T>(stored: Bytes, parse: fn(&[u8]) -> Result<T>) -> Result<T> {
    let json = expand(stored)?;
    if json.trim_ascii().is_empty() { Err(failure!("the file is empty")) } else { parse(&json) }
}

fn hash(bytes: &[u8]) -> String {
    hex::encode(digest::digest(&digest::SHA256, bytes))
}

impl Head {
    pub fn absent() -> Self {
        Self { current: None, stale: Vec::new(), hash: String::new(), backed_up: false }
    }

    pub fn key(&self) -> Option<&str> {
        self.current.as_ref().map(|(key, _)| key.as_str())
    }

    /// Replaces the checkpoint. Gives `false`, having left it alone, if someone else has changed it.
    pub async fn write(&mut self, stack: &Stack, deployment: Deployment, mark: Option<Mark>) -> Result<bool> {
        let (store, options) = (stack.store(), stack.options());
        let key = format!("{}{}", stack.keys.checkpoint, options.compression.suffix());
        let draft = Arc::new(Draft::new(stack.clone(), deployment, mark));
        self.back_up(stack).await;
        store.delete_all(std::mem::take(&mut self.stale)).await?;
        let mut written = store.put_content(&key, draft.clone(), self.condition(&key)).await?;
        if written.is_none() && self.catch_up(stack, &key, draft.journal()).await? {
            written = store.put_content(&key, draft.clone(), self.condition(&key)).await?;
        }
        let Some(version) = written else { return Ok(false) };
        self.hash = draft.hash();
        if let Some((old, _)) = self.current.replace((key.clone(), version)).filter(|(old, _)| *old != key) {
            store.delete(&old).await?;
        }
        if options.retain_checkpoints {
            store.copy(&key, &format!("{key}.{}", Timestamp::now().as_nanosecond())).await?;
        }
        Ok(true)
    }

    fn condition(&self, key: &str) -> Condition {
        let current = self.current.as_ref().filter(|(current, _)| current == key);
        current.map_or(Condition::Absent, |(_, version)| Condition::Unchanged(version.clone()))
    }

    async fn back_up(&mut self, stack: &Stack) {
        if let Some(key) = self.key().filter(|_| !self.backed_up) {
            // The new state matters more than the old, above all when there is room for only one more file.
            let _ = stack.store().copy(key, &format!("{key}.bak")).await;
        }
        self.backed_up = true;
    }

    /// Whether what is in the way is this writer's own background checkpoint, which seemed to have failed.
    async fn catch_up(&mut self, stack: &Stack, key: &str, own_journal: Option<&str>) -> Result<bool> {
        let Some(Object { bytes, version }) = stack.store().get(key).await? else { return Ok(false) };
        let mark = compute(move || decode(bytes, parse_checkpoint)).await.ok().and_then(|(_, mark)| mark);
        let own = matches!(&mark, Some(Mark::Part { journal, .. }) if Some(journal.as_str()) == own_journal);
        if own {
            self.stale.extend(
                self.current.replace((key.to_owned(), version)).map(|(old, _)| old).filter(|old| old != key),
            );
        }
        Ok(own)
    }

    /// Deletes the checkpoint, and leaves it as the `.bak` file.
    pub async fn remove(&mut self, stack: &Stack) -> Result<()> {
        stack.store().delete_all(std::mem::take(&mut self.stale)).await?;
        let Some((key, _)) = self.current.take() else { return Ok(()) };
        stack.store().copy(&key, &format!("{key}.bak")).await?;
        stack.store().delete(&key).await
    }
}
