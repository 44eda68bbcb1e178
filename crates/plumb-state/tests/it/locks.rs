use std::time::Duration;

use plumb_core::FailureKind;

use crate::support::*;

const LOCKS: &str = ".pulumi/locks/organization/demo/dev/";

#[tokio::test]
async fn a_lock_that_pulumi_wrote_is_never_taken_over() {
    let mut world = World::new().await;
    world.options.lease = Duration::from_millis(1);
    let lock =
        r#"{"pid":42,"username":"colleague","hostname":"elsewhere","timestamp":"2020-01-01T00:00:00+01:00"}"#;
    world.put(&format!("{LOCKS}7c1f3b52-0d0e-4f6b-9a55-3f3c1f0a8e11.json"), lock).await;
    let stack = world.stack().await;
    let failure = stack.lock().await.err().unwrap();
    assert!(
        failure
            .message
            .starts_with("the stack is currently locked by 1 lock:\n  colleague@elsewhere (pulumi"),
        "{failure}"
    );
    assert_eq!(world.keys(LOCKS).await.len(), 1);
    assert_eq!(stack.cancel().await.unwrap().len(), 1);
    update(&stack, &["a"]).await.unwrap();
}

#[tokio::test]
async fn a_live_holder_is_named_and_left_alone() {
    let world = World::new().await;
    let (lock, journal) = begin(&world.stack().await).await.unwrap();
    let failure = world.stack().await.lock().await.err().unwrap();
    assert!(failure.message.contains(&format!("(plumb, pid {}", std::process::id())), "{failure}");
    create(&*journal, 0, "a").await.unwrap();
    lock.finish(None).await.unwrap();
}

#[tokio::test]
async fn a_holder_elsewhere_is_watched_until_it_shows_life_or_its_lease_ends() {
    let mut world = World::new().await;
    world.options.lease = Duration::from_secs(2);
    let (lock, journal) = begin(&world.stack().await).await.unwrap();
    create(&*journal, 0, "a").await.unwrap();
    world.options.witness_folder = world.witnesses.path().join("another machine");
    assert!(world.stack().await.lock().await.err().unwrap().message.contains("currently locked"));

    drop(lock);
    update(&world.stack().await, &["b"]).await.unwrap();
    assert!(world.notices().contains("its lease has run out"), "{}", world.notices());
    assert_eq!(names(&world.stack().await.load().await.unwrap()), ["a", "b"]);
}

#[tokio::test]
async fn a_cancelled_update_stops_and_keeps_what_it_could_not_record() {
    let world = World::new().await;
    let (lock, journal) = begin(&world.stack().await).await.unwrap();
    journal.record(begin_creating(0, "a"));
    journal.flush().await.unwrap();
    world.stack().await.cancel().await.unwrap();
    journal.record(created(0, "a"));
    assert!(journal.flush().await.unwrap_err().message.contains("lost the stack's lock"));
    let failure = lock.finish(None).await.unwrap_err();
    assert!(failure.message.contains("ID `a-1`") && failure.hint.unwrap().contains("plumb import"));
    let state = world.stack().await.load().await.unwrap();
    assert_eq!((state.resources.len(), state.pending[0].seed), (0, Some([7; 32])));
}

#[tokio::test]
async fn an_update_whose_lock_pulumi_removed_calls_no_provider() {
    let world = World::new().await;
    let (_lock, journal) = begin(&world.stack().await).await.unwrap();
    world.store.delete_all(world.keys(LOCKS).await).await.unwrap();
    journal.record(begin_creating(0, "a"));
    assert!(journal.flush().await.is_err());
}

#[tokio::test]
async fn a_stack_that_does_not_exist_is_not_locked_into_being() {
    let world = World::new().await;
    let before = world.contents().await;
    let failure = world.backend().await.handle(&name("prod")).lock().await.err().unwrap();
    assert_eq!((failure.kind, &*failure.message), (FailureKind::NoStack, "no stack named 'prod' found"));
    assert_eq!(world.contents().await, before);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dropped_lock_is_let_go_at_once() {
    let world = World::new().await;
    drop(world.stack().await.lock().await.unwrap());
    assert_eq!(world.keys(LOCKS).await, [""; 0]);
}
