//! The write-ahead journal: numbered segments, each written once with create-if-absent.
//!
//! A journal is named after the lock that it was written under. It is *open* while its segment 0 exists;
//! deleting that closes it, and the rest is then litter. An empty segment is a *fence*: whoever takes over
//! writes it where the old holder's next segment would go, so that the old holder's next write fails.

mod orphan;
mod replay;
mod segment;
mod writer;

use std::collections::BTreeMap;

use plumb_core::Result;
use plumb_store::{Bytes, Condition};

pub use self::{
    orphan::describe,
    replay::{Current, replay},
    writer::{Recording, Writer},
};
use crate::Stack;

/// One journal, as a listing shows it.
#[derive(Clone, Debug, Default)]
pub struct Listed {
    pub id: String,
    /// The numbers of its segments, in order, without the fence.
    segments: Vec<usize>,
    fence: Option<usize>,
}

pub async fn list(stack: &Stack) -> Result<Vec<Listed>> {
    let folder = &stack.keys.journals;
    let mut journals: BTreeMap<String, Listed> = BTreeMap::new();
    for entry in stack.store().list(folder).await? {
        let name =
            entry.key.strip_prefix(folder).and_then(|name| name.strip_suffix(".json")?.split_once('.'));
        let Some((id, Ok(number))) = name.map(|(id, number)| (id, number.parse())) else { continue };
        journals.entry(id.to_owned()).or_insert_with(|| Listed::empty(id)).add(number, entry.empty);
    }
    Ok(journals.into_values().collect())
}

fn segment_key(stack: &Stack, id: &str, number: usize) -> String {
    format!("{}{id}.{number:09}.json", stack.keys.journals)
}

impl Listed {
    /// The journal of a holder who has written nothing yet.
    pub fn empty(id: &str) -> Self {
        Self { id: id.to_owned(), ..Self::default() }
    }

    /// Only the last can be a fence. An empty segment before it is damaged, and fails to be read.
    fn add(&mut self, number: usize, empty: bool) {
        self.segments.extend(self.fence.take());
        if empty { self.fence = Some(number) } else { self.segments.push(number) }
    }

    pub fn is_open(&self) -> bool {
        self.segments.first() == Some(&0)
    }

    fn length(&self) -> usize {
        self.segments.last().map_or(0, |last| last + 1)
    }

    /// Makes sure that the journal's writer, should it be alive, can add nothing more.
    pub async fn put_fence(&mut self, stack: &Stack) -> Result<()> {
        while self.fence.is_none() {
            let next = self.length();
            let key = segment_key(stack, &self.id, next);
            let written = stack.store().put(&key, Bytes::new(), Condition::Absent).await?.is_some();
            self.add(
                next,
                written || stack.store().get(&key).await?.is_some_and(|found| found.bytes.is_empty()),
            );
        }
        Ok(())
    }

    /// Closes the journal, and deletes all of it but the fence.
    pub async fn discard(&self, stack: &Stack) -> Result<()> {
        let mut keys = self.segments.iter().map(|number| segment_key(stack, &self.id, *number));
        let Some(first) = keys.next() else { return Ok(()) };
        stack.store().delete(&first).await?;
        stack.store().delete_all(keys.collect()).await
    }

    /// Only for a writer that is known to be dead: any other may wake at any time.
    pub async fn remove_fence(&self, stack: &Stack) -> Result<()> {
        let keys = self.fence.iter().map(|number| segment_key(stack, &self.id, *number));
        stack.store().delete_all(keys.collect()).await
    }
}
