//! A lock file, and what can be known of the process that wrote it.

use std::{fmt, path::PathBuf, time::Duration};

use jiff::Timestamp;
use plumb_core::{Result, text::printable};
use plumb_os::FileLock;
use plumb_store::{Bytes, Entry, Version};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Stack;

/// `pulumi` shows a holder's name, and would have the user run `pulumi cancel`, which strands a journal.
const ADVICE: &str = " [plumb: if it has stopped, run `plumb cancel`, not `pulumi cancel`]";

/// Pulumi's fields, and one that only plumb writes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LockFile {
    pid: u32,
    username: String,
    hostname: String,
    timestamp: Option<Timestamp>,
    plumb: Option<Terms>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Terms {
    lease_milliseconds: u32,
    /// Makes each renewal a new version on stores whose versions are hashes.
    renewals: u64,
}

impl LockFile {
    pub fn own(lease: Duration) -> Self {
        Self {
            pid: std::process::id(),
            username: whoami::username().unwrap_or_default() + ADVICE,
            hostname: whoami::hostname().unwrap_or_default(),
            timestamp: Some(Timestamp::now()),
            plumb: Some(Terms {
                lease_milliseconds: lease.as_millis().try_into().unwrap_or(u32::MAX),
                renewals: 0,
            }),
        }
    }

    pub fn renew(&mut self) {
        self.plumb.iter_mut().for_each(|terms| terms.renewals += 1);
    }

    pub fn encode(&self) -> Result<Bytes> {
        Ok(serde_json::to_vec(self)?.into())
    }
}

/// Whoever has a lock on a stack.
#[derive(Clone, Debug)]
pub struct Holder {
    pub(super) key: String,
    pub(super) version: Version,
    /// `None` unless plumb wrote the lock.
    pub(super) id: Option<String>,
    file: LockFile,
    renewed: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Not plumb's, so nothing can be known of it, and nothing would stop it from writing.
    Foreign,
    /// It ran on this machine, or this disk, and the operating system has let go of its witness.
    Dead,
    /// Silent for a whole lease. It may only be suspended.
    Expired,
    Alive,
    /// On another machine, with this much of its lease left.
    Remote(Duration),
}

impl Holder {
    /// `None` if the lock has gone since it was listed. One that cannot be parsed still holds.
    pub(super) async fn read(stack: &Stack, entry: Entry) -> Result<Option<Self>> {
        let Some(object) = stack.store().get(&entry.key).await? else { return Ok(None) };
        let file: LockFile = serde_json::from_slice(&object.bytes).unwrap_or_default();
        let name = entry.key.strip_prefix(&stack.keys.locks).and_then(|name| name.strip_suffix(".json"));
        let id = name.filter(|name| file.plumb.is_some() && Uuid::try_parse(name).is_ok()).map(str::to_owned);
        Ok(Some(Self { key: entry.key, version: object.version, id, file, renewed: entry.modified }))
    }

    /// `now` is by the store's clock, as the time of renewal is, so machines' clocks need not agree.
    pub(super) fn standing(&self, stack: &Stack, now: Timestamp) -> Standing {
        let (Some(id), Some(terms)) = (&self.id, &self.file.plumb) else { return Standing::Foreign };
        let silence = now.duration_since(self.renewed).try_into().unwrap_or_default();
        let left = Duration::from_millis(terms.lease_milliseconds.into()).checked_sub(silence);
        match (Witness::is_held(stack, id), left) {
            (Some(false), _) => Standing::Dead,
            (_, None) => Standing::Expired,
            (Some(true), _) => Standing::Alive,
            (None, Some(left)) => Standing::Remote(left),
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let LockFile { pid, username, hostname, timestamp, .. } = &self.file;
        let tool = if self.id.is_some() { "plumb" } else { "pulumi" };
        let since = timestamp.unwrap_or(self.renewed);
        let age = jiff::SignedDuration::from_secs(Timestamp::now().duration_since(since).as_secs().max(0));
        let who = format!("{}@{hostname}", username.trim_end_matches(ADVICE));
        write!(f, "{} ({tool}, pid {pid}, since {since:.0}, {age:#} ago)", printable(&who))
    }
}

/// A file that a holder keeps locked while it lives. A process ID can be reused, and a host name shared;
/// finding this file, under the lock's own random name, and unlocked, proves the holder dead.
pub struct Witness {
    path: PathBuf,
    _lock: FileLock,
}

impl Witness {
    /// `None` where no file can be locked. The lease alone then says when the holder is gone.
    pub fn create(stack: &Stack, id: &str) -> Option<Self> {
        let path = Self::path(stack, id);
        let lock = FileLock::try_acquire(&path).ok().flatten();
        if lock.is_none() {
            Self::remove(stack, id);
        }
        Some(Self { _lock: lock?, path })
    }

    /// Only once the lock is gone. Otherwise the witness is dropped, and its file stays to testify.
    pub fn dismiss(self) {
        let _ = std::fs::remove_file(&self.path);
    }

    pub fn remove(stack: &Stack, id: &str) {
        let _ = std::fs::remove_file(Self::path(stack, id));
    }

    fn is_held(stack: &Stack, id: &str) -> Option<bool> {
        let path = Some(Self::path(stack, id)).filter(|path| path.exists())?;
        Some(FileLock::try_acquire(&path).ok()?.is_none())
    }

    fn path(stack: &Stack, id: &str) -> PathBuf {
        let folder = stack.store().folder().map(|root| root.join(".pulumi"));
        folder.as_ref().unwrap_or(&stack.options().witness_folder).join(format!(".plumb-holder-{id}"))
    }
}
