//! Terraform's order.

use crate::{cloud::Fault, program::*, scenario::*};

fn pair(key: i32, create_first: bool) -> [Spec; 2] {
    [thing("a").set("key", key), thing("b").using("key", "a").with(|b| b.create_first = create_first)]
}

#[tokio::test]
async fn replacements_are_all_deleted_before_any_is_created() {
    let mut stack = Scenario::terraform();
    stack.up(pair(1, false)).await;
    assert_eq!(stack.up(pair(2, false)).await.calls, "delete b, delete a, create a, create b");
}

#[tokio::test]
async fn create_before_destroy_turns_the_order_around() {
    let mut stack = Scenario::terraform();
    stack.up(pair(1, true)).await;
    assert_eq!(stack.up(pair(2, true)).await.calls, "create a, create b, delete b, delete a");
}

#[tokio::test]
async fn a_deposed_object_goes_before_a_block_that_has_moved_in_this_run_or_a_later_one() {
    let moved = || {
        [thing("z").formerly("a").set("key", 2), thing("b").using("key", "z").with(|b| b.create_first = true)]
    };
    let mut stack = Scenario::terraform();
    stack.up(pair(1, true)).await;
    assert_eq!(stack.fault("delete b", Fault::Fail).up(moved()).await.calls, "create z, create b, delete b");
    assert_eq!(stack.fault("delete b", Fault::Fail).up(moved()).await.calls, "delete b");
    assert_eq!(stack.up(moved()).await.calls, "delete b, delete z");
}

#[tokio::test]
async fn a_removed_block_goes_before_what_it_used_or_what_used_it_changes() {
    let mut stack = Scenario::terraform();
    stack.up([thing("a"), thing("b").using("value", "a"), thing("c").using("value", "b")]).await;
    let run = stack.up([thing("a").set("value", 2), thing("c")]).await;
    assert!(run.calls.starts_with("delete b, update"), "{}", run.calls);
}

#[tokio::test]
async fn a_provider_configured_from_a_changing_resource_does_not_deadlock() {
    let base = |value: i32| [thing("cluster").set("value", value), provider("p").using("label", "cluster")];
    let mut stack = Scenario::terraform();
    stack.up(base(1).into_iter().chain([thing("app").with(|app| app.provider = Some("p".into()))])).await;
    assert_eq!(stack.up(base(2)).await.calls, "update cluster, delete app");
}

#[tokio::test]
async fn a_provider_configured_from_what_it_must_delete_first_is_refused() {
    let mut stack = Scenario::terraform();
    stack.up([provider("p"), thing("a").with(|a| a.provider = Some("p".into()))]).await;
    let run = stack.up([thing("a").set("key", 1), provider("p").using("label", "a")]).await;
    run.assert_fails("by a provider that is now configured from it");
    assert_eq!(run.calls, "");
}

#[tokio::test]
async fn an_early_deletion_waits_to_hear_whether_the_object_is_to_be_forgotten() {
    let mut stack = Scenario::terraform();
    stack.up([thing("a")]).await;
    let id = stack.entry("a").id.clone();
    stack.cloud.0.lock().released.extend(id);
    let run = stack.command(plumb_core::RunKind::Update, Script { forgets: true, ..stack.script([]) }).await;
    assert_eq!((run.calls.as_str(), stack.stored().as_str(), stack.objects()), ("", "", 1));
}

#[tokio::test]
async fn a_half_made_object_is_tainted_and_then_replaced() {
    let mut stack = Scenario::terraform();
    stack.fault("create a", Fault::Partial).up([thing("a")]).await;
    assert_eq!(stack.stored(), "a (tainted)");
    assert_eq!(stack.up([thing("a")]).await.calls, "delete a, create a");
}

#[tokio::test]
async fn drift_is_seen_without_asking() {
    let mut stack = Scenario::terraform();
    stack.up([thing("a")]).await;
    stack.cloud.0.lock().things.clear();
    assert_eq!(stack.up([thing("a")]).await.why("a"), "create: it no longer exists");
}
