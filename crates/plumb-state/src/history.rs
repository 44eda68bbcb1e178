//! The record of each operation, with the state that it left.
//!
//! `pulumi` gives its entries no numbers, so an entry's version is its place in time: the oldest is 1.
//! Pruning leaves a note of how many it removed, so that no version is ever used again.

use std::collections::BTreeMap;

use jiff::Timestamp;
use plumb_core::{Context, Diagnostic, Op, Result, failure};
use plumb_store::Condition;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{
    Compression, Deployment, Stack,
    checkpoint::{Head, decode},
    compute, concurrently,
    format::parse_checkpoint,
};

const RECOVERED: &str = "interrupted, and recovered from its journal";

/// One operation, as Pulumi stores it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct HistoryEntry {
    /// `update`, `refresh`, `destroy`, `resource-import` and so on.
    pub kind: String,
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub start_time: Timestamp,
    pub message: String,
    #[serde(deserialize_with = "or_default")]
    pub environment: BTreeMap<String, String>,
    /// As in the stack's file: each secret is `{"secure": CIPHERTEXT}`.
    #[serde(deserialize_with = "or_default")]
    pub config: serde_json::Map<String, serde_json::Value>,
    /// Filled in when the entry is read.
    pub version: u64,
    pub result: Outcome,
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub end_time: Timestamp,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub resource_changes: BTreeMap<String, usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    #[default]
    InProgress,
    Succeeded,
    Failed,
}

/// Part of a history, newest first. Pages count from 1.
#[derive(Clone, Copy, Debug)]
pub struct Page {
    pub size: usize,
    pub number: usize,
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

impl HistoryEntry {
    /// An operation that starts now.
    pub fn new(kind: impl Into<String>, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into(), start_time: Timestamp::now(), ..Self::default() }
    }

    /// The record of an update that was cut off, made by whoever folds in its journal.
    pub(crate) fn of_recovery() -> Self {
        Self::new("update", RECOVERED).ended(Outcome::Failed)
    }

    /// Whether `config` is what the stack had. An edit of the state alone, or a recovery, records none.
    pub fn records_settings(&self) -> bool {
        !matches!(&*self.kind, "import" | "rename") && self.message != RECOVERED
    }

    /// The operation, ended now.
    pub fn ended(self, result: Outcome) -> Self {
        Self { result, end_time: Timestamp::now(), ..self }
    }

    pub fn with_changes(self, changes: &BTreeMap<Op, usize>) -> Self {
        Self {
            resource_changes: changes.iter().map(|(op, count)| (op.to_string(), *count)).collect(),
            ..self
        }
    }
}

/// What pruning has removed: `count` entries, the last of them from the time `through`.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Pruned {
    count: u64,
    through: u64,
}

/// The files of a history, with the time in each one's name.
struct Index {
    files: Vec<(u64, String)>,
    pruned: Pruned,
}

impl Index {
    fn latest_time(&self) -> u64 {
        self.files.last().map_or(0, |(time, _)| *time).max(self.pruned.through)
    }

    /// Each entry's version, time and key, oldest first.
    fn entries(&self) -> Vec<(u64, u64, &str)> {
        let entries =
            self.files.iter().filter(|(time, key)| *time > self.pruned.through && is_kind(key, "history"));
        (self.pruned.count + 1..)
            .zip(entries)
            .map(|(version, (time, key))| (version, *time, key.as_str()))
            .collect()
    }
}

fn is_kind(key: &str, kind: &str) -> bool {
    Compression::strip_suffix(key).ends_with(&format!(".{kind}.json"))
}

/// The number that follows `prefix` in a key.
fn time_in(key: &str, prefix: &str) -> Option<u64> {
    key.strip_prefix(prefix)?.split('.').next()?.parse().ok()
}

impl Stack {
    /// The operations on the stack, newest first.
    pub async fn history(&self, page: Option<Page>) -> Result<Vec<HistoryEntry>> {
        let index = self.index().await?;
        let Page { size, number } =
            page.filter(|page| page.size > 0).unwrap_or(Page { size: usize::MAX, number: 1 });
        let wanted =
            index.entries().into_iter().rev().skip(number.saturating_sub(1).saturating_mul(size)).take(size);
        let reads = wanted.map(|(version, _, key)| async move {
            let entry: HistoryEntry =
                self.read_history_file(key, |json| Ok(serde_json::from_slice(json)?)).await?;
            Ok(HistoryEntry { version, ..entry })
        });
        concurrently(reads.collect()).await
    }

    /// The version of the newest operation.
    pub async fn latest_version(&self) -> Result<Option<u64>> {
        Ok(self.index().await?.entries().last().map(|(version, ..)| *version))
    }

    /// The state that an operation left, with its own secrets provider, under the stack's present name.
    pub async fn version(&self, wanted: u64) -> Result<Deployment> {
        let index = self.index().await?;
        let entries = index.entries();
        let time = entries.iter().find(|(version, ..)| *version == wanted).map(|(_, time, _)| *time);
        let Some((_, key)) =
            index.files.iter().find(|(at, key)| Some(*at) == time && is_kind(key, "checkpoint"))
        else {
            let failure = failure!("the stack `{}` has no version {wanted}", self.name().stack());
            return Err(match entries.first().zip(entries.last()) {
                Some(((first, ..), (last, ..))) => {
                    failure.with_hint(format!("its history runs from {first} to {last}"))
                }
                None => failure.with_hint("it has no history yet"),
            });
        };
        let (deployment, _) = self.read_history_file(key, parse_checkpoint).await?;
        let project = (!self.backend.is_legacy()).then(|| self.name().project());
        Ok(deployment.renamed(self.name().stack(), project))
    }

    /// Removes all but the newest `keep` operations, and the backups from their time. Gives how many went.
    pub async fn prune_history(&self, keep: usize) -> Result<usize> {
        let lock = self.lock().await?;
        let index = self.index().await?;
        let entries = index.entries();
        let removed = entries.len().saturating_sub(keep);
        let last = entries[..removed].last();
        let pruned = last.map_or(index.pruned, |&(count, through, _)| Pruned { count, through });
        if removed > 0 {
            // First, so that the versions stay right if the deleting is cut short.
            self.store()
                .put(&self.pruned_key(), serde_json::to_vec(&pruned)?.into(), Condition::Always)
                .await?;
        }
        let files =
            index.files.iter().filter(|(time, _)| *time <= pruned.through).map(|(_, key)| key.clone());
        // `pulumi` stamps a backup a little later than its entry.
        let first_kept = entries.get(removed).map_or(u64::MAX, |(_, time, _)| *time);
        let prefix = self.backup_prefix();
        let backups = self.store().list(&prefix).await?.into_iter().map(|entry| entry.key).filter(|key| {
            pruned.count > 0
                && !key.ends_with(".journal")
                && time_in(key, &prefix).is_some_and(|time| time < first_kept)
        });
        self.store().delete_all(files.chain(backups).collect()).await?;
        lock.finish(None).await?;
        Ok(removed)
    }

    /// The state itself is already safe, so a failure here is only a warning.
    pub(crate) async fn add_history(&self, head: &Head, entry: HistoryEntry) {
        if let Err(failure) = self.write_history(head, entry).await {
            self.notify(Diagnostic::warning(format!(
                "the state is saved, but its history is not: {failure}"
            )));
        }
    }

    async fn write_history(&self, head: &Head, entry: HistoryEntry) -> Result<()> {
        let Some(checkpoint) = head.key() else { return Ok(()) };
        // An earlier writer's clock may have been ahead of this one.
        let earliest = i128::from(self.index().await?.latest_time()) + 1;
        let (store, time) = (self.store(), Timestamp::now().as_nanosecond().max(earliest));
        let (stem, compression) = (format!("{}{time}", self.history_prefix()), self.options().compression);
        let suffix = &checkpoint[Compression::strip_suffix(checkpoint).len()..];
        let record = async {
            store.copy(checkpoint, &format!("{stem}.checkpoint.json{suffix}")).await?;
            // Last, since it is what makes the version exist.
            let mut bytes = Vec::new();
            compression.write_json(&mut bytes, &entry)?;
            let bytes = plumb_store::Bytes::from(bytes);
            store.put(&format!("{stem}.history.json{}", compression.suffix()), bytes, Condition::Always).await
        };
        let back_up = async {
            let backup = format!("{}{time}.json{suffix}", self.backup_prefix());
            if self.options().backups { store.copy(checkpoint, &backup).await } else { Ok(()) }
        };
        let (recorded, backed_up) = tokio::join!(record, back_up);
        recorded.and(backed_up)
    }

    /// What the key of each of the history's files starts with.
    pub(crate) fn history_prefix(&self) -> String {
        format!("{}{}-", self.keys.history, self.name().stack())
    }

    fn backup_prefix(&self) -> String {
        format!("{}{}.", self.keys.backups, self.name().stack())
    }

    fn pruned_key(&self) -> String {
        format!("{}pruned.json", self.history_prefix())
    }

    async fn index(&self) -> Result<Index> {
        let (prefix, pruned_key) = (self.history_prefix(), self.pruned_key());
        let listed = self.store().list(&prefix).await?;
        let mut pruned = Pruned::default();
        if listed.iter().any(|entry| entry.key == pruned_key) {
            pruned = self.read_history_file(&pruned_key, |json| Ok(serde_json::from_slice(json)?)).await?;
        }
        let mut files: Vec<_> =
            listed.into_iter().filter_map(|entry| Some((time_in(&entry.key, &prefix)?, entry.key))).collect();
        files.sort();
        Ok(Index { files, pruned })
    }

    async fn read_history_file<T: Send + 'static>(
        &self,
        key: &str,
        parse: fn(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let bytes = self.store().get(key).await?.map(|object| object.bytes);
        let decoded =
            compute(move || decode(bytes.ok_or_else(|| failure!("it has just been removed"))?, parse));
        decoded.await.with_context(|| format!("cannot read `{}`", self.store().locate(key)))
    }
}
