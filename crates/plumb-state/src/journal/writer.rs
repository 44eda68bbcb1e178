//! The journal of a running update: group commit, and checkpoints in the background.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use plumb_core::{Change, Failure, Fold, Journal, Result, Snapshot, async_trait, failure};
use plumb_store::Condition;
use tokio::{
    sync::{Notify, watch},
    task::JoinSet,
    time::Instant,
};

use super::{Listed, segment::Segment, segment_key};
use crate::{
    Deployment, SecretsManager, Stack,
    checkpoint::Head,
    format::{Mark, seal_change},
    lock::Tenure,
};

/// A background checkpoint is followed by a rest this many times as long as it took.
const REST_FACTOR: u32 = 9;
/// After a write slower than this, it pays to wait a moment for the callers that it has just released.
const SLOW_WRITE: Duration = Duration::from_millis(20);
const LONGEST_LINGER: Duration = Duration::from_millis(10);

/// A journal that is being written. Dropping it stops the writing, as a crash would.
pub struct Recording {
    inbox: Arc<Inbox>,
    task: JoinSet<Writer>,
}

/// The engine's side.
struct Inbox {
    queue: Mutex<Queue>,
    flush_wanted: Notify,
    closing: Notify,
    progress: watch::Receiver<Result<u64>>,
    tenure: Tenure,
}

#[derive(Default)]
struct Queue {
    changes: Vec<Change>,
    /// How many calls of `record` there have been. Progress counts how many of them are durable.
    recorded: u64,
}

/// The store's side. Only its one task writes segments, so a caller who gives up interrupts nothing.
pub struct Writer {
    pub head: Head,
    /// The sealed changes that are in the fold but in no segment.
    pub unsaved: Vec<Change>,
    stack: Stack,
    tenure: Tenure,
    secrets: SecretsManager,
    base: Deployment,
    base_hash: String,
    fold: Fold,
    segments: usize,
    /// Set once a segment may or may not have been written, after which no other can follow it.
    failure: Option<Failure>,
}

#[async_trait]
impl Journal for Inbox {
    fn record(&self, changes: Vec<Change>) {
        if !changes.is_empty() {
            let mut queue = self.queue.lock();
            queue.changes.extend(changes);
            queue.recorded += 1;
        }
    }

    async fn flush(&self) -> Result<()> {
        let wanted = self.queue.lock().recorded;
        let settled = |progress: &Result<u64>| !progress.as_ref().is_ok_and(|durable| *durable < wanted);
        let mut progress = self.progress.clone();
        if !settled(&progress.borrow()) {
            self.flush_wanted.notify_one();
        }
        let outcome =
            progress.wait_for(settled).await.map_err(|_| failure!("the journal is closed"))?.clone();
        outcome.and_then(|_| self.tenure.check())
    }
}

impl Recording {
    pub fn start(
        stack: Stack,
        tenure: Tenure,
        head: Head,
        base: Deployment,
        secrets: SecretsManager,
    ) -> Self {
        let (publish, progress) = watch::channel(Ok(0));
        let inbox = Arc::new(Inbox {
            queue: Mutex::default(),
            flush_wanted: Notify::new(),
            closing: Notify::new(),
            progress,
            tenure: tenure.clone(),
        });
        let (fold, base_hash) = (Fold::new(&base.sealed), head.hash.clone());
        let writer = Writer {
            head,
            unsaved: Vec::new(),
            stack,
            tenure,
            secrets,
            base,
            base_hash,
            fold,
            segments: 0,
            failure: None,
        };
        let mut task = JoinSet::new();
        task.spawn(writer.run(inbox.clone(), publish));
        Self { inbox, task }
    }

    pub fn journal(&self) -> Arc<dyn Journal> {
        self.inbox.clone()
    }

    /// Waits for the writes that are under way, and folds in what was recorded but never flushed.
    pub async fn close(mut self) -> Result<Writer> {
        self.inbox.closing.notify_one();
        let mut writer =
            self.task.join_next().await.ok_or_else(|| failure!("the journal has no writer"))??;
        writer.take_queue(&self.inbox)?;
        Ok(writer)
    }
}

impl Writer {
    async fn run(mut self, inbox: Arc<Inbox>, publish: watch::Sender<Result<u64>>) -> Self {
        let interval = self.stack.options().checkpoint_interval;
        let mut checkpoint = JoinSet::new();
        let (mut due, mut checkpointed) = (Instant::now() + interval, 0);
        loop {
            let behind = self.failure.is_none() && checkpoint.is_empty() && checkpointed < self.segments;
            tokio::select! {
                () = inbox.closing.notified() => break,
                () = inbox.flush_wanted.notified() => self.commit(&inbox, &publish).await,
                () = tokio::time::sleep_until(due), if behind => {
                    checkpointed = self.segments;
                    checkpoint.spawn(self.checkpoint());
                }
                Some(Ok((head, took))) = checkpoint.join_next() => {
                    self.head = head;
                    due = Instant::now() + interval.max(took * REST_FACTOR);
                }
            }
        }
        if let Some(Ok((head, _))) = checkpoint.join_next().await {
            self.head = head;
        }
        self
    }

    async fn commit(&mut self, inbox: &Inbox, publish: &watch::Sender<Result<u64>>) {
        let started = Instant::now();
        let outcome = match self.take_queue(inbox) {
            Ok(recorded) => self.write_segment().await.map(|()| recorded),
            Err(failure) => Err(failure),
        };
        self.failure = outcome.as_ref().err().cloned();
        publish.send_replace(outcome).ok();
        if started.elapsed() > SLOW_WRITE {
            tokio::time::sleep(LONGEST_LINGER.min(started.elapsed() / 10)).await;
        }
    }

    fn take_queue(&mut self, inbox: &Inbox) -> Result<u64> {
        let (changes, recorded) = {
            let mut queue = inbox.queue.lock();
            (std::mem::take(&mut queue.changes), queue.recorded)
        };
        for change in changes {
            let sealed = seal_change(change, &self.secrets)?;
            self.fold.apply(sealed.clone());
            self.unsaved.push(sealed);
        }
        Ok(recorded)
    }

    /// Writes the unsaved changes as the next segment.
    pub async fn write_segment(&mut self) -> Result<()> {
        self.failure.clone().map_or_else(|| self.tenure.check(), Err)?;
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let key = segment_key(&self.stack, self.tenure.id(), self.segments);
        let bytes = Segment::encode(&self.base_hash, &self.unsaved)?;
        if self.stack.store().put(&key, bytes.into(), Condition::Absent).await?.is_none() {
            return Err(self.tenure.lose());
        }
        self.segments += 1;
        self.unsaved.clear();
        // From now on whoever takes the lock finds the journal and fences it. Until now they could not,
        // so if `pulumi cancel` removed the lock, another update may be running.
        if self.segments == 1 { self.tenure.confirm().await } else { Ok(()) }
    }

    /// Brings the checkpoint up to the segments written so far, for the sake of `pulumi`.
    fn checkpoint(&self) -> impl Future<Output = (Head, Duration)> + use<> {
        let (stack, tenure, mut head) = (self.stack.clone(), self.tenure.clone(), self.head.clone());
        let (fold, base, segments) =
            (self.fold.clone(), self.base.with_sealed(Snapshot::default()), self.segments);
        async move {
            let started = Instant::now();
            let (slots, resources) = fold.ordered().into_iter().unzip();
            let (operations, pending) = fold.pending().map(|(id, operation)| (id, operation.clone())).unzip();
            let deployment = base.with_sealed(Snapshot { resources, pending, notes: fold.notes().clone() });
            let mark = Mark::Part { journal: tenure.id().to_owned(), segments, slots, operations };
            // A failure loses nothing, since the journal is whole. A lost lock stops the next flush.
            let _ = tenure.write(&stack, &mut head, deployment, Some(mark)).await;
            (head, started.elapsed())
        }
    }

    pub fn deployment(&self) -> Deployment {
        self.base.with_sealed(self.fold.snapshot())
    }

    /// The segments that exist or, after a failure, may.
    pub fn written(&self) -> Listed {
        let length = self.segments + usize::from(self.failure.is_some());
        Listed { segments: (0..length).collect(), ..Listed::empty(self.tenure.id()) }
    }
}
