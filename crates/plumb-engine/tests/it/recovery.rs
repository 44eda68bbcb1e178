use crate::{cloud::Fault, program::*, scenario::*};

#[tokio::test]
async fn an_interrupt_records_the_running_call_and_starts_no_other() {
    let mut stack = Scenario::default();
    let run = stack.fault("create a", Fault::Interrupt).up([thing("a"), thing("b").using("key", "a")]).await;
    assert!(run.outcome.interrupted && run.failed());
    assert_eq!((stack.stored().as_str(), stack.state.pending.len()), ("a", 0));
}

#[tokio::test]
async fn a_creation_in_doubt_is_retried_with_its_seed_and_named_until_it_is_cleared() {
    let mut stack = Scenario::default();
    stack.fault("create a", Fault::Crash).up([thing("a")]).await;
    assert_eq!(stack.up([thing("a")]).await.calls, "create a");
    let seeds: Vec<_> = stack.cloud.0.lock().things.values().map(|thing| thing.seed).collect();
    assert_eq!(seeds[0], seeds[1]);

    assert!(stack.up([thing("a")]).await.said().contains("cut off while creating `a`"));
    stack.settings.import_pending_creates.insert(urn("a"), "a-1".into());
    stack.refresh().await;
    assert_eq!((stack.stored().as_str(), stack.state.pending.len()), ("a, a (condemned)", 0));
    assert_eq!(stack.up([thing("a")]).await.calls, "delete a");
}

#[tokio::test]
async fn a_creation_in_doubt_can_be_adopted() {
    let mut stack = Scenario::default();
    stack.fault("create a", Fault::Vanish).up([thing("a")]).await.assert_fails("may or may not");
    stack.settings.import_pending_creates.insert(urn("a"), "a-1".into());
    stack.refresh().await;
    assert_eq!((stack.up([thing("a")]).await.calls.as_str(), stack.objects()), ("", 1));
}

#[tokio::test]
async fn an_update_in_doubt_is_read_and_run_again() {
    let mut stack = Scenario::default();
    stack.up([thing("a").set("value", 1)]).await;
    stack.fault("update a", Fault::Crash).up([thing("a").set("value", 2)]).await;
    let run = stack.up([thing("a").set("value", 2)]).await;
    assert_eq!(run.why("a"), "update: an earlier run was cut off while changing it");
    assert_eq!(stack.state.pending.len(), 0);
}

#[tokio::test]
async fn a_deletion_in_doubt_is_not_run_again_if_the_object_is_gone() {
    let mut stack = Scenario::default();
    stack.up([thing("a")]).await;
    stack.fault("delete a", Fault::Crash).up([]).await;
    assert_eq!(stack.up([]).await.calls, "");
    assert_eq!((stack.stored().as_str(), stack.state.pending.len()), ("", 0));
}

#[tokio::test]
async fn nothing_starts_once_the_store_has_failed() {
    let mut stack = Scenario::default();
    stack.cloud.0.lock().store_fails_at = Some(1);
    stack.run.continue_on_error = true;
    let run = stack.up([thing("a"), thing("b")]).await;
    run.assert_fails("cannot save the state");
    assert_eq!(run.calls, "");
}

#[tokio::test]
async fn a_retried_creation_keeps_a_name_that_was_not_made_from_the_seed() {
    let mut stack = Scenario::default();
    let program = |key: i32| [thing("a").set("autoname", true).set("key", key)];
    stack.fault("create a", Fault::Crash).up(program(1)).await;
    let name = stack.state.pending[0].resource.inputs.get("physical").cloned().unwrap();
    stack.up(program(1)).await;
    assert_eq!(stack.entry("a").inputs.get("physical"), Some(&name));
    stack.up(program(2)).await;
    assert_ne!(stack.entry("a").inputs.get("physical"), Some(&name));
}

#[tokio::test]
async fn an_import_settles_only_one_of_two_creations_in_doubt() {
    let mut stack = Scenario::default();
    for _ in 0..2 {
        stack.fault("create a", Fault::Vanish).up([thing("a")]).await;
    }
    let import = plumb_core::Import { id: "a-1".into(), ..Default::default() };
    stack.up([thing("a").option(|options| options.import = Some(import))]).await;
    assert_eq!((stack.stored().as_str(), stack.state.pending.len(), stack.objects()), ("a", 1, 2));
}
