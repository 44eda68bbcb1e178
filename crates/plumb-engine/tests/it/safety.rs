use plumb_core::*;

use crate::{cloud::Fault, program::*, scenario::*};

fn protected(spec: Spec) -> Spec {
    spec.option(|options| options.protect = Some(true))
}

#[tokio::test]
async fn a_rename_against_an_idempotent_api_keeps_the_object() {
    for (mut stack, value) in [(Scenario::default(), 2), (Scenario::bridged(), 1), (Scenario::bridged(), 2)] {
        stack.up([thing("old").set("fixed", "bucket").set("value", 1)]).await;
        let run = stack.up([thing("new").set("fixed", "bucket").set("value", value)]).await;
        assert_eq!((run.calls.as_str(), stack.stored().as_str(), stack.objects()), ("create new", "new", 1));
        assert!(run.said().contains("::old") && run.said().contains("::new"), "{}", run.said());
    }
}

#[tokio::test]
async fn so_does_a_rename_that_takes_two_runs() {
    for mut stack in [Scenario::default(), Scenario::bridged()] {
        stack.up([thing("old").set("fixed", "bucket").set("value", 1)]).await;
        let program = || [thing("new").set("fixed", "bucket").set("value", 2)];
        stack.fault("create new", Fault::Interrupt).up(program()).await;
        assert_eq!(stack.stored(), "new, old");
        assert_eq!(stack.up(program()).await.calls, "");
        assert_eq!((stack.stored().as_str(), stack.objects()), ("new", 1));
    }
}

#[tokio::test]
async fn an_object_that_goes_with_its_namesake_under_another_provider_is_missed_and_made_again() {
    let mut stack = Scenario::default();
    stack.up([thing("old").set("fixed", "bucket")]).await;
    let program = || {
        [
            provider("p").set("label", "blue"),
            thing("new").set("fixed", "bucket").with(|new| new.provider = Some("p".into())),
        ]
    };
    stack.up(program()).await.assert_fails("also removed `new`");
    assert_eq!((stack.up(program()).await.calls.as_str(), stack.objects()), ("create new", 1));
}

#[tokio::test]
async fn a_shared_id_that_identifies_nothing_does_not_stop_a_deletion() {
    for (mut stack, id) in [(Scenario::default(), "none"), (Scenario::terraform(), "shared")] {
        stack.up([thing("kept").set("fixed", id), thing("old").set("fixed", id)]).await;
        assert_eq!(stack.up([thing("kept").set("fixed", id)]).await.calls, "delete old");
    }
}

#[tokio::test]
async fn a_deletion_that_the_preview_did_not_show_stops_the_run() {
    let mut stack = Scenario::default();
    stack.up([thing("a"), thing("shown")]).await;
    let run = stack.up([thing("a").with(|a| a.preview_only = true)]).await;
    run.assert_fails("`a` would be deleted, which the preview did not show");
    assert_eq!(run.calls, "");
}

#[tokio::test]
async fn a_replacement_that_the_preview_did_not_show_stops_before_either_half() {
    let mut stack = Scenario::default();
    stack.up([thing("a").set("slot", 1)]).await;
    let plan = stack.preview([thing("a").set("slot", 1)]).await.outcome.plan;
    let script = stack.script([thing("a").set("slot", 2)]);
    let run = stack.once(RunKind::Update, &script, false, Some(plan.into())).await;
    run.assert_fails("`a` would be replaced, which the preview did not show");
    assert_eq!(run.calls, "");
}

#[tokio::test]
async fn a_replacement_counts_as_shown_where_inputs_were_unknown() {
    let mut stack = Scenario::default();
    stack.up([thing("a").set("key", 1)]).await;
    let plan = stack.preview([thing("a").set("key", 1).set("value", Value::UNKNOWN)]).await.outcome.plan;
    let script = stack.script([thing("a").set("key", 2)]);
    assert_eq!(
        stack.once(RunKind::Update, &script, false, Some(plan.into())).await.calls,
        "create a, delete a"
    );
}

#[tokio::test]
async fn a_protected_dependent_stops_a_replacement_before_anything_is_deleted() {
    let program = |slot: i32| {
        [thing("a").set("slot", slot), thing("b").using("key", "a"), protected(thing("c").using("key", "a"))]
    };
    let mut stack = Scenario { skip_preview: true, ..Scenario::default() };
    stack.up(program(1)).await;
    let run = stack.up(program(2)).await;
    run.assert_fails("`c` would be replaced, but it is protected");
    assert_eq!(run.calls, "");
}

#[tokio::test]
async fn destroy_can_leave_what_is_protected_and_all_that_it_needs() {
    let mut stack = Scenario::default();
    stack.up([thing("network"), protected(thing("db").using("key", "network")), thing("web")]).await;
    stack.destroy().await.assert_fails("plumb state unprotect");
    stack.settings.exclude_protected = true;
    assert_eq!(stack.destroy().await.calls, "delete web");
}

#[tokio::test]
async fn a_program_that_fails_deletes_nothing() {
    let mut stack = Scenario { skip_preview: true, ..Scenario::default() };
    stack.up([thing("a"), thing("b")]).await;
    let run = stack.command(RunKind::Update, Script { fails: true, ..stack.script([thing("c")]) }).await;
    run.assert_fails("a bug in the program");
    assert_eq!(stack.stored(), "a, b, c");
}

#[tokio::test]
async fn continuing_on_error_keeps_what_a_failed_deletion_needs() {
    let mut stack = Scenario::default();
    stack.up([thing("a"), thing("b").using("key", "a"), thing("other")]).await;
    stack.run.continue_on_error = true;
    stack.fault("delete b", Fault::Fail).up([]).await.assert_fails("quota exceeded");
    assert_eq!(stack.stored(), "a, b");
    assert_eq!(stack.up([]).await.calls, "delete b, delete a");
}

#[tokio::test]
async fn what_is_deleted_with_another_stays_on_record_until_that_one_has_gone() {
    let mut stack = Scenario::default();
    let table =
        thing("table").using("inside", "server").with(|table| table.deleted_with = Some("server".into()));
    stack.up([thing("server"), table]).await;
    stack.fault("delete server", Fault::Fail).destroy().await;
    assert_eq!(stack.stored(), "server, table");
    assert_eq!(stack.destroy().await.calls, "delete server");
    assert_eq!(stack.state.resources.len(), 0);
}

#[tokio::test]
async fn a_secret_that_a_provider_echoes_stays_secret_through_a_refresh() {
    let mut stack = Scenario::default();
    stack.up([thing("a").set("value", Value::from("hush-1").into_secret())]).await;
    stack.refresh().await;
    let stored = stack.entry("a");
    assert!(
        stored.inputs.get("value").unwrap().is_secret() && stored.outputs.get("value").unwrap().is_secret()
    );
}

#[tokio::test]
async fn an_output_that_holds_a_secret_setting_without_its_mark_is_named() {
    let secret = Value::from("hush-hush").into_secret();
    for setting in [secret.clone(), Map::from([("password", secret.clone())]).into()] {
        let mut stack = Scenario::default();
        stack.run.config = Config([("demo:db".into(), setting)].into());
        let outputs = Map::from([("url", "db://me:hush-hush@host".into()), ("marked", secret.clone())]);
        let said = stack.command(RunKind::Update, Script { outputs, ..stack.script([]) }).await.said();
        assert!(
            said.contains("`url` holds the secret setting `demo:db`") && !said.contains("marked"),
            "{said}"
        );
    }
}

#[tokio::test]
async fn a_refresh_that_drops_most_of_the_stack_says_so() {
    let mut stack = Scenario::default();
    stack.up([thing("a"), thing("b"), thing("c")]).await;
    stack.cloud.0.lock().things.clear();
    assert!(stack.refresh().await.said().contains("did not find 3 of the stack's 3 objects"));
}

#[tokio::test]
async fn an_unchanged_stack_writes_nothing() {
    let mut stack = Scenario::default();
    let program = || [component("group"), thing("a").with(|a| a.parent = Some("group".into()))];
    stack.up(program()).await;
    stack.up(program()).await;
    assert_eq!(stack.cloud.0.lock().writes, 0);
}
