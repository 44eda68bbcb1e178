//! One life of a stack, with its crashes and rivals, on every backend.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use plumb_store::{Environment, Memory, Store};
use plumb_testkit::{Server, Verdict, relay, s3_url};

use crate::support::*;

#[tokio::test]
async fn a_stack_is_safe_in_memory() {
    is_safe(Arc::new(Memory::default())).await;
}

#[tokio::test]
async fn a_stack_is_safe_on_disk() {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("file://{}", folder.path().display());
    is_safe(plumb_store::open(&url, &Environment::default()).await.unwrap()).await;
}

#[tokio::test]
async fn a_stack_is_safe_on_s3() {
    on_server(Server::s3()).await;
}

#[tokio::test]
async fn a_stack_is_safe_on_google() {
    on_server(Server::google()).await;
}

#[tokio::test]
async fn a_stack_is_safe_on_azure() {
    on_server(Server::azure()).await;
}

#[tokio::test]
async fn a_stack_is_safe_on_postgres() {
    on_server(Server::postgres()).await;
}

async fn open(url: &str, server: &Server) -> Arc<dyn Store> {
    plumb_store::open(url, &Environment::of(server.variables.clone())).await.unwrap()
}

async fn on_server(server: Option<Server>) {
    let Some(server) = server else { return };
    is_safe(open(&server.url, &server).await).await;
}

async fn is_safe(store: Arc<dyn Store>) {
    let mut world = World::on(store).await;
    a_dead_holder_is_recovered_from(&world).await;
    rivals_never_hold_the_lock_together(&world).await;
    for own_writes in [0, 1] {
        a_superseded_holder_writes_nothing(&mut world, own_writes).await;
    }
    assert!(world.contents().await.iter().all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains("hush")));
    let renamed = world.stack().await.lock().await.unwrap().rename(&name("prod")).await.unwrap();
    assert_eq!(world.backend().await.list(None).await.unwrap(), [name("prod")]);
    assert_eq!(renamed.version(1).await.unwrap().entries().len(), 1);
}

async fn a_dead_holder_is_recovered_from(world: &World) {
    let stack = world.stack().await;
    let (lock, journal) = begin(&stack).await.unwrap();
    create(&*journal, 0, "a").await.unwrap();
    drop(lock);
    update(&stack, &["b"]).await.unwrap();
    assert_eq!(stack.load().await.unwrap(), snapshot([thing("a"), thing("b")]));
    assert!(world.notices().contains("its process has ended"), "{}", world.notices());
    assert_eq!(world.keys(".pulumi/journals/").await, [""; 0]);
}

async fn rivals_never_hold_the_lock_together(world: &World) {
    let (stack, holders) = (world.stack().await, AtomicUsize::new(0));
    let rival = || async {
        let lock = stack
            .lock()
            .await
            .inspect_err(|failure| assert!(failure.message.contains("locked"), "{failure}"))
            .ok()?;
        assert_eq!(holders.fetch_add(1, SeqCst), 0);
        pause(30).await;
        holders.fetch_sub(1, SeqCst);
        lock.finish(None).await.ok()
    };
    let outcomes = futures::future::join_all((0..6).map(|_| rival())).await;
    assert!(outcomes.iter().any(Option::is_some), "all of them gave way");
    assert_eq!(world.keys(".pulumi/locks/").await, [""; 0]);
}

async fn a_superseded_holder_writes_nothing(world: &mut World, own_writes: usize) {
    world.options.lease = Duration::from_millis(200);
    let (sleeper, link) = world.connect().await;
    world.options.lease = Duration::from_secs(60);
    let (lock, journal) = begin(&sleeper).await.unwrap();
    if own_writes > 0 {
        create(&*journal, 50, "before").await.unwrap();
    }
    link.suspend(true);
    journal.record(created(51, "after"));
    let successor = async {
        pause(1300).await;
        update(&world.stack().await, &[&format!("successor{own_writes}")]).await.unwrap();
        let settled = world.contents().await;
        link.suspend(false);
        settled
    };
    let (flushed, settled) = tokio::join!(journal.flush(), successor);
    assert!(flushed.is_err() && lock.finish(None).await.is_err());
    assert!(world.contents().await == settled);
    assert_eq!(names(&world.stack().await.load().await.unwrap()).contains(&"before"), own_writes > 0);
}

#[tokio::test]
async fn a_store_that_ignores_conditions_is_not_trusted_with_a_takeover() {
    let Some(server) = Server::s3() else { return };
    let port = relay(server.port, |request| {
        request.headers.retain(|(name, _)| !name.starts_with("if-"));
        Verdict::Pass
    });
    let mut world = World::on(open(&s3_url(port), &server).await).await;
    world.options.lease = Duration::from_millis(200);
    update(&world.stack().await, &["a"]).await.unwrap();
    assert!(world.notices().contains("ignores conditional writes"));

    let (sleeper, link) = world.connect().await;
    let _lock = sleeper.lock().await.unwrap();
    link.suspend(true);
    pause(1300).await;
    assert!(world.stack().await.lock().await.err().unwrap().message.contains("ignores conditional writes"));
}
