//! The journal: what survives when a process, or its store, stops at any write.

use std::{sync::Arc, time::Duration};

use plumb_core::{Change, Fold, Resource, Snapshot, Value};
use plumb_state::{Deployment, HistoryEntry, Stack};

use crate::support::*;

const CHECKPOINT: &str = ".pulumi/stacks/demo/dev.json";

/// Slots out of order, a removal, a rename and a note: all that makes slots differ from positions.
fn script() -> Vec<Vec<Change>> {
    let put = |slot, resource| Change::Put { slot, resource: Arc::new(resource) };
    vec![
        begin_creating(7, "late"),
        created(7, "late"),
        vec![Change::Remove { slot: 0 }],
        begin_creating(4, "user"),
        vec![put(4, Resource { dependencies: vec![urn("late")], ..thing("user") }), Change::End { id: 4 }],
        vec![
            put(7, thing("renamed")),
            Change::Note { key: "serial".into(), value: Value::from("hush").into_secret() },
        ],
        begin_creating(9, "doubtful"),
        vec![put(1, Resource { protect: true, ..thing("kept") })],
    ]
}

/// Runs the script until the store fails, and gives how many of its steps were acknowledged.
async fn run_script(stack: &Stack) -> usize {
    let Ok((lock, journal)) = begin(stack).await else { return 0 };
    let mut acknowledged = 0;
    for changes in script() {
        journal.record(changes);
        if journal.flush().await.is_err() {
            return acknowledged;
        }
        acknowledged += 1;
        pause(1).await;
    }
    let _ = lock.finish(Some(HistoryEntry::new("update", ""))).await;
    acknowledged
}

fn after(base: &Snapshot, steps: usize) -> Snapshot {
    let mut fold = Fold::new(base);
    script().into_iter().take(steps).flatten().for_each(|change| fold.apply(change));
    fold.snapshot()
}

async fn crash_at_every_write(checkpoint_interval: Duration, last_lands: bool) {
    let base = snapshot([thing("gone"), thing("kept")]);
    for writes in 0.. {
        let mut world = World::new().await;
        world.options.checkpoint_interval = checkpoint_interval;
        save(&world.stack().await, &base).await;
        let (stack, link) = world.connect().await;
        link.break_after(writes, last_lands);
        let acknowledged = run_script(&stack).await;
        let seen = world.stack().await.load().await.unwrap();
        assert!(
            seen == after(&base, acknowledged) || seen == after(&base, acknowledged + 1),
            "{writes}: {seen:#?}"
        );

        // Each recovery is cut short too, one write later than the last, until one gets through.
        for recovery_writes in 0.. {
            let (stack, link) = world.connect().await;
            link.break_after(recovery_writes, last_lands);
            if let Ok(lock) = stack.lock().await {
                lock.finish(None).await.unwrap();
            }
            assert_eq!(world.stack().await.load().await.unwrap(), seen, "{writes}, then {recovery_writes}");
            if !link.is_broken() {
                break;
            }
        }
        assert_eq!(world.keys(".pulumi/locks/").await, [""; 0]);
        assert!(!world.notices().contains("was replaced"), "{writes}: {}", world.notices());
        if !link.is_broken() {
            return assert_eq!(acknowledged, script().len());
        }
    }
}

#[tokio::test]
async fn no_acknowledged_step_is_lost_wherever_a_run_stops() {
    for last_lands in [false, true] {
        crash_at_every_write(Duration::from_secs(600), last_lands).await;
    }
}

#[tokio::test]
async fn nor_is_one_lost_between_background_checkpoints() {
    for last_lands in [false, true] {
        crash_at_every_write(Duration::ZERO, last_lands).await;
    }
}

#[tokio::test]
async fn a_long_update_brings_the_checkpoint_up_to_date() {
    let mut world = World::new().await;
    world.options.checkpoint_interval = Duration::from_millis(10);
    let (_lock, journal) = begin(&world.stack().await).await.unwrap();
    create(&*journal, 0, "early").await.unwrap();
    let written = async {
        while !String::from_utf8_lossy(&world.store.get(CHECKPOINT).await.unwrap().unwrap().bytes)
            .contains("early-1")
        {
            pause(5).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), written).await.unwrap();
}

#[tokio::test]
async fn concurrent_operations_share_their_writes() {
    let world = World::new().await;
    let (stack, link) = world.connect().await;
    let (lock, journal) = begin(&stack).await.unwrap();
    let before = link.writes();
    let things: Vec<String> = (0..200).map(|index| format!("t{index}")).collect();
    let creations = things.iter().enumerate().map(|(slot, name)| create(&*journal, slot, name));
    futures::future::try_join_all(creations).await.unwrap();
    assert!(link.writes() - before <= 20, "{} writes", link.writes() - before);
    lock.finish(None).await.unwrap();
    assert_eq!(stack.load().await.unwrap().resources.len(), 200);
    assert_eq!(world.keys(".pulumi/journals/").await, [""; 0]);
}

#[tokio::test]
async fn an_update_with_no_change_makes_seven_writes_at_any_size() {
    for size in [1, 500] {
        let world = World::new().await;
        save(&world.stack().await, &snapshot((0..size).map(|index| thing(&format!("t{index}"))))).await;
        let before = world.stack().await.read().await.unwrap();
        let (stack, link) = world.connect().await;
        update(&stack, &[]).await.unwrap();
        assert_eq!(link.writes(), 7);
        // Not even the ciphertext changes, so a state under version control shows no difference.
        assert_eq!(stack.read().await.unwrap().entries(), before.entries());
    }
}

#[tokio::test]
async fn a_result_that_the_store_refuses_is_saved_here_and_can_be_pushed() {
    let world = World::new().await;
    let (stack, link) = world.connect().await;
    let (lock, journal) = begin(&stack).await.unwrap();
    link.break_after(1, false);
    assert!(create(&*journal, 0, "db").await.is_err());
    assert!(journal.flush().await.is_err());
    let failure = lock.finish(None).await.unwrap_err();
    assert!(failure.message.contains("ID `db-1`"), "{failure}");
    let rescued = world.rescues.path().read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(
        failure
            .hint
            .unwrap()
            .ends_with(&format!("--stack organization/demo/dev --file {}`", rescued.display()))
    );
    assert_eq!(world.keys(".pulumi/locks/").await.len(), 1, "the lock stays while its journal does");

    let text = std::fs::read_to_string(rescued).unwrap();
    assert!(!text.contains("hush"));
    let mut lock = world.stack().await.lock().await.unwrap();
    lock.import(Deployment::parse(text.as_bytes()).unwrap()).await.unwrap();
    assert_eq!(lock.load().await.unwrap(), snapshot([thing("db")]));
}

#[tokio::test]
async fn a_store_that_comes_back_in_time_takes_the_whole_result() {
    let world = World::new().await;
    let (stack, link) = world.connect().await;
    let (lock, journal) = begin(&stack).await.unwrap();
    link.break_after(1, true);
    assert!(create(&*journal, 0, "db").await.is_err());
    link.mend();
    lock.finish(None).await.unwrap();
    assert_eq!(stack.load().await.unwrap(), snapshot([thing("db")]));
    assert_eq!(world.keys(".pulumi/journals/").await, [""; 0]);
}

#[tokio::test]
async fn a_journal_whose_checkpoint_was_replaced_is_reported_and_kept() {
    let world = World::new().await;
    let (lock, journal) = begin(&world.stack().await).await.unwrap();
    create(&*journal, 0, "stranded").await.unwrap();
    drop(lock);
    // As `pulumi cancel` and `pulumi up` would.
    world.store.delete_all(world.keys(".pulumi/locks/").await).await.unwrap();
    world.put(CHECKPOINT, r#"{"version":3,"checkpoint":{"stack":"organization/demo/dev"}}"#).await;

    assert_eq!(world.stack().await.load().await.unwrap(), Snapshot::default());
    assert!(world.notices().contains("::stranded (ID `stranded-1`)"), "{}", world.notices());
    update(&world.stack().await, &["next"]).await.unwrap();
    let kept = world.contents().await.into_iter().find(|(key, _)| key.ends_with(".journal")).unwrap();
    assert!(world.notices().contains(&kept.0) && String::from_utf8_lossy(&kept.1).contains("stranded-1"));
}

#[tokio::test]
async fn a_journal_with_a_hole_is_an_error_and_not_a_shorter_journal() {
    let world = World::new().await;
    let (lock, journal) = begin(&world.stack().await).await.unwrap();
    create(&*journal, 0, "a").await.unwrap();
    create(&*journal, 1, "b").await.unwrap();
    drop(lock);
    world.store.delete(&world.keys(".pulumi/journals/").await[1]).await.unwrap();
    assert!(world.stack().await.load().await.unwrap_err().message.contains("lacks a segment"));
    assert!(world.stack().await.lock().await.err().unwrap().message.contains("lacks a segment"));
}

#[tokio::test]
async fn a_reader_sees_a_whole_state_throughout_updates() {
    let mut world = World::new().await;
    world.options.checkpoint_interval = Duration::ZERO;
    let ((writer, _), (reader, _)) = (world.connect().await, world.connect().await);
    let updates = async {
        for round in 0..20 {
            update(&writer, &[&format!("a{round}"), &format!("b{round}")]).await.unwrap();
        }
    };
    let reads = async { while reader.load().await.unwrap().resources.len() < 40 {} };
    tokio::join!(updates, reads);
    assert_eq!(world.notices(), "");
}

#[tokio::test]
async fn a_journal_outlives_a_damaged_checkpoint_and_so_does_its_lock() {
    let world = World::new().await;
    let (lock, journal) = begin(&world.stack().await).await.unwrap();
    create(&*journal, 0, "a").await.unwrap();
    drop(lock);
    let whole = world.store.get(CHECKPOINT).await.unwrap().unwrap().bytes;
    world.put(CHECKPOINT, "").await;
    assert!(world.stack().await.cancel().await.unwrap_err().message.contains("the file is empty"));
    assert_eq!(world.keys(".pulumi/locks/").await.len(), 1);

    world.put(CHECKPOINT, whole).await;
    world.stack().await.cancel().await.unwrap();
    assert_eq!(world.stack().await.load().await.unwrap(), snapshot([thing("a")]));
}
