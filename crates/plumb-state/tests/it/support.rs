//! A backend that several processes share, each through a connection that can break or hang.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use parking_lot::Mutex;
use plumb_core::{
    Change, Journal, Map, PendingKind, PendingOperation, Resource, Result, Snapshot, Urn, Value, async_trait,
    bail,
};
use plumb_state::{Backend, HistoryEntry, Keyring, Lock, Options, Outcome, SecretsManager, Stack, StackName};
use plumb_store::{Bytes, Condition, Entry, Memory, Object, Store, Version};
use tempfile::TempDir;
use tokio::sync::{OnceCell, watch};

pub const PASSPHRASE: &str = "correct horse";

/// One key for all the tests, since deriving one is slow.
pub async fn key() -> &'static (Keyring, SecretsManager) {
    static KEY: OnceCell<(Keyring, SecretsManager)> = OnceCell::const_new();
    KEY.get_or_init(|| async {
        let keyring = Keyring::new(None).with_passphrase(PASSPHRASE);
        (keyring.clone(), keyring.create("passphrase").await.unwrap())
    })
    .await
}

pub fn name(stack: &str) -> StackName {
    StackName::new("demo", stack).unwrap()
}

pub struct World {
    pub store: Arc<dyn Store>,
    pub options: Options,
    pub rescues: TempDir,
    pub witnesses: TempDir,
    notices: Arc<Mutex<Vec<String>>>,
}

impl World {
    /// In memory, with the empty stack `dev`.
    pub async fn new() -> Self {
        Self::on(Arc::new(Memory::default())).await
    }

    pub async fn on(store: Arc<dyn Store>) -> Self {
        let world = Self::without_stacks(store).await;
        world.backend().await.create(&name("dev"), Some(key().await.1.provider())).await.unwrap();
        world
    }

    pub async fn without_stacks(store: Arc<dyn Store>) -> Self {
        let (notices, rescues) = (Arc::new(Mutex::new(Vec::new())), TempDir::new().unwrap());
        let (heard, witnesses) = (notices.clone(), TempDir::new().unwrap());
        let options = Options {
            keyring: key().await.0.clone(),
            notify: Arc::new(move |notice| heard.lock().push(notice.message)),
            rescue_folders: vec![rescues.path().to_owned()],
            witness_folder: witnesses.path().to_owned(),
            ..Options::default()
        };
        Self { store, options, rescues, witnesses, notices }
    }

    pub async fn backend(&self) -> Backend {
        Backend::on(self.store.clone(), self.options.clone()).await.unwrap()
    }

    pub async fn stack(&self) -> Stack {
        self.backend().await.handle(&name("dev"))
    }

    /// The stack `dev`, as another process reaches it.
    pub async fn connect(&self) -> (Stack, Arc<Link>) {
        let link = Arc::new(Link {
            store: self.store.clone(),
            writes: 0.into(),
            breaks_at: usize::MAX.into(),
            last_lands: false.into(),
            suspended: watch::Sender::new(false),
        });
        (Backend::on(link.clone(), self.options.clone()).await.unwrap().handle(&name("dev")), link)
    }

    pub fn notices(&self) -> String {
        self.notices.lock().join("\n")
    }

    pub async fn keys(&self, prefix: &str) -> Vec<String> {
        self.store.list(prefix).await.unwrap().into_iter().map(|entry| entry.key).collect()
    }

    pub async fn contents(&self) -> Vec<(String, Bytes)> {
        let mut contents = Vec::new();
        for key in self.keys(".pulumi/").await {
            let bytes = self.store.get(&key).await.unwrap().unwrap().bytes;
            contents.push((key, bytes));
        }
        contents
    }

    pub async fn put(&self, key: &str, bytes: impl Into<Bytes>) {
        self.store.put(key, bytes.into(), Condition::Always).await.unwrap();
    }
}

pub struct Link {
    store: Arc<dyn Store>,
    writes: AtomicUsize,
    breaks_at: AtomicUsize,
    last_lands: AtomicBool,
    suspended: watch::Sender<bool>,
}

impl Link {
    pub fn writes(&self) -> usize {
        self.writes.load(SeqCst)
    }

    /// Lets `writes` more through, and fails all that follows. The first to fail may still take effect.
    pub fn break_after(&self, writes: usize, last_lands: bool) {
        self.breaks_at.store(self.writes() + writes, SeqCst);
        self.last_lands.store(last_lands, SeqCst);
    }

    pub fn is_broken(&self) -> bool {
        self.writes() > self.breaks_at.load(SeqCst)
    }

    pub fn mend(&self) {
        self.breaks_at.store(usize::MAX, SeqCst);
    }

    pub fn suspend(&self, suspended: bool) {
        self.suspended.send_replace(suspended);
    }

    async fn read<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        self.suspended.subscribe().wait_for(|suspended| !suspended).await?;
        tokio::task::yield_now().await;
        if self.is_broken() {
            bail!("the link is broken");
        }
        request.await
    }

    async fn write<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        self.read(async { Ok(()) }).await?;
        if self.writes.fetch_add(1, SeqCst) < self.breaks_at.load(SeqCst) {
            return request.await;
        }
        if self.last_lands.load(SeqCst) {
            request.await?;
        }
        bail!("the link is broken")
    }
}

#[async_trait]
impl Store for Link {
    async fn get(&self, key: &str) -> Result<Option<Object>> {
        self.read(self.store.get(key)).await
    }

    async fn put(&self, key: &str, bytes: Bytes, condition: Condition) -> Result<Option<Version>> {
        self.write(self.store.put(key, bytes, condition)).await
    }

    async fn copy(&self, from: &str, to: &str) -> Result<()> {
        self.write(self.store.copy(from, to)).await
    }

    async fn delete(&self, key: &str) -> Result<()> {
        self.write(self.store.delete(key)).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<Entry>> {
        self.read(self.store.list(prefix)).await
    }

    fn locate(&self, key: &str) -> String {
        self.store.locate(key)
    }
}

pub fn urn(name: &str) -> Urn {
    Urn::new("dev", "demo", None, "lab:index:Thing", name)
}

/// A resource with an ID and a secret.
pub fn thing(name: &str) -> Resource {
    let outputs = Map::from([("password", Value::from(format!("hush-{name}")).into_secret())]);
    Resource { custom: true, id: Some(format!("{name}-1").into()), outputs, ..Resource::new(urn(name)) }
}

pub fn snapshot(resources: impl IntoIterator<Item = Resource>) -> Snapshot {
    Snapshot { resources: resources.into_iter().map(Arc::new).collect(), ..Snapshot::default() }
}

pub fn names(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.resources.iter().map(|resource| resource.urn.name()).collect()
}

pub fn begin_creating(id: usize, name: &str) -> Vec<Change> {
    let resource = Arc::new(Resource { id: None, ..thing(name) });
    vec![Change::Begin {
        id,
        operation: PendingOperation { kind: PendingKind::Creating, resource, seed: Some([7; 32]) },
    }]
}

pub fn created(slot: usize, name: &str) -> Vec<Change> {
    vec![Change::Put { slot, resource: Arc::new(thing(name)) }, Change::End { id: slot }]
}

/// Creates a thing as the engine would.
pub async fn create(journal: &dyn Journal, slot: usize, name: &str) -> Result<()> {
    for changes in [begin_creating(slot, name), created(slot, name)] {
        journal.record(changes);
        journal.flush().await?;
    }
    Ok(())
}

pub async fn begin(stack: &Stack) -> Result<(Lock, Arc<dyn Journal>)> {
    let mut lock = stack.lock().await?;
    let journal = lock.begin(&lock.load().await?, &key().await.1).await?;
    Ok((lock, journal))
}

/// A whole update that adds things.
pub async fn update(stack: &Stack, things: &[&str]) -> Result<()> {
    let (lock, journal) = begin(stack).await?;
    for (slot, name) in (lock.read()?.entries().len()..).zip(things) {
        create(&*journal, slot, name).await?;
    }
    lock.finish(Some(HistoryEntry::new("update", things.join(" ")).ended(Outcome::Succeeded))).await
}

pub async fn save(stack: &Stack, snapshot: &Snapshot) {
    let mut lock = stack.lock().await.unwrap();
    lock.save(snapshot, &key().await.1).await.unwrap();
    lock.finish(None).await.unwrap();
}

pub async fn pause(milliseconds: u64) {
    tokio::time::sleep(Duration::from_millis(milliseconds)).await;
}
