use plumb_state::{Page, Stack};

use crate::support::*;

async fn listed(stack: &Stack, page: Option<Page>) -> Vec<String> {
    let entries = stack.history(page).await.unwrap();
    entries.iter().map(|entry| format!("{} {}", entry.version, entry.message)).collect()
}

#[tokio::test]
async fn a_version_means_the_same_after_pruning_however_it_was_cut_short() {
    for writes in 0.. {
        let world = World::new().await;
        let stack = world.stack().await;
        for name in ["a", "b", "c", "d"] {
            update(&stack, &[name]).await.unwrap();
        }
        let (pruner, link) = world.connect().await;
        link.break_after(writes, true);
        let _ = pruner.prune_history(2).await;
        assert_eq!(listed(&stack, Some(Page { size: 1, number: 2 })).await, ["3 c"]);

        stack.prune_history(2).await.unwrap();
        update(&stack, &["e"]).await.unwrap();
        assert_eq!(listed(&stack, None).await, ["5 e", "4 d", "3 c"]);
        assert_eq!(stack.version(3).await.unwrap().entries().len(), 3);
        assert_eq!(stack.version(2).await.unwrap_err().hint.unwrap(), "its history runs from 3 to 5");
        assert_eq!(world.keys(".pulumi/backups/").await.len(), 3);
        if !link.is_broken() {
            break;
        }
    }
}

#[tokio::test]
async fn an_old_version_opens_with_the_key_of_its_time() {
    let world = World::new().await;
    let stack = world.stack().await;
    update(&stack, &["a"]).await.unwrap();
    let other = world.options.keyring.with_passphrase("another").create("passphrase").await.unwrap();
    let mut lock = stack.lock().await.unwrap();
    lock.save(&lock.load().await.unwrap(), &other).await.unwrap();
    assert_eq!(stack.read().await.unwrap().secrets_provider(), Some(other.provider()));
    let old = stack.version(1).await.unwrap();
    assert_eq!(old.secrets_provider(), Some(key().await.1.provider()));
    assert_eq!(old.open(&world.options.keyring).await.unwrap(), stack.load().await.unwrap());
}

#[tokio::test]
async fn a_recovery_does_not_pass_for_an_update_with_no_settings() {
    let world = World::new().await;
    let stack = world.stack().await;
    update(&stack, &["a"]).await.unwrap();
    let mut lock = stack.lock().await.unwrap();
    let journal = lock.begin(&lock.load().await.unwrap(), &key().await.1).await.unwrap();
    journal.record(vec![plumb_core::Change::Remove { slot: 0 }]);
    journal.flush().await.unwrap();
    drop(lock);
    stack.cancel().await.unwrap();
    let history = stack.history(None).await.unwrap();
    assert_eq!(history.iter().map(|entry| entry.records_settings()).collect::<Vec<_>>(), [false, true]);
}

#[tokio::test]
async fn a_clock_that_is_behind_the_last_writers_does_not_reorder_versions() {
    let world = World::new().await;
    let stack = world.stack().await;
    update(&stack, &["a"]).await.unwrap();
    for key in world.keys(".pulumi/history/").await {
        let (stem, rest) = key.rsplit_once('-').unwrap();
        world.store.copy(&key, &format!("{stem}-4{}", &rest[1..])).await.unwrap();
        world.store.delete(&key).await.unwrap();
    }
    update(&stack, &["b"]).await.unwrap();
    assert_eq!(listed(&stack, None).await, ["2 b", "1 a"]);

    stack.prune_history(0).await.unwrap();
    update(&stack, &["c"]).await.unwrap();
    assert_eq!(listed(&stack, None).await, ["3 c"]);
}
