use crate::{cloud::Fault, program::*, scenario::*};

fn chain(key: &str, version: i32) -> [Spec; 3] {
    [thing("a").set(key, version), thing("b").using("key", "a"), thing("c").using("value", "b")]
}

#[tokio::test]
async fn a_replacement_is_created_first_and_each_step_says_why() {
    let mut stack = Scenario::default();
    stack.up(chain("key", 1)).await;

    let preview = stack.preview(chain("key", 2)).await;
    assert_eq!(preview.why("a"), "replace: `key` cannot change in place");
    assert_eq!(preview.why("c"), "update: `value` changed");
    assert!(preview.step("a").certain && !preview.step("b").certain);
    assert_eq!(preview.step("b").causes[0].urn, urn("a"));

    assert_eq!(stack.up(chain("key", 2)).await.calls, "create a, create b, update c, delete b, delete a");
    assert_eq!(stack.up(chain("key", 2)).await.calls, "");
}

#[tokio::test]
async fn only_dependents_that_cannot_outlive_it_go_ahead_of_a_delete_first_replacement() {
    let mut stack = Scenario::default();
    stack.up(chain("slot", 1)).await;
    let run = stack.up(chain("slot", 2)).await;
    assert_eq!(run.calls, "delete b, delete a, create a, create b, update c");
    assert_eq!(run.why("b"), "replace: it uses `a`, which is deleted first");
}

#[tokio::test]
async fn a_failed_replacement_keeps_the_old_object() {
    let mut stack = Scenario::default();
    stack.up([thing("a").set("key", 1)]).await;
    stack.fault("create a", Fault::Fail).up([thing("a").set("key", 2)]).await.assert_fails("quota exceeded");
    assert_eq!((stack.stored().as_str(), stack.objects()), ("a", 1));
}

#[tokio::test]
async fn an_object_deleted_first_is_not_deleted_again() {
    let mut stack = Scenario::default();
    stack.up([thing("a").set("slot", 1)]).await;
    stack.fault("create a", Fault::Fail).up([thing("a").set("slot", 2)]).await;
    assert_eq!(stack.stored(), "a (awaiting replacement)");
    assert_eq!(stack.up([thing("a").set("slot", 1)]).await.calls, "create a");
}

#[tokio::test]
async fn an_old_object_whose_deletion_failed_is_deleted_next_time() {
    let mut stack = Scenario::default();
    stack.up([thing("a").set("key", 1)]).await;
    stack.fault("delete a", Fault::Fail).up([thing("a").set("key", 2)]).await;
    assert_eq!(stack.stored(), "a, a (condemned)");
    assert_eq!(stack.up([thing("a").set("key", 2)]).await.calls, "delete a");
}

#[tokio::test]
async fn another_region_replaces_what_the_provider_made() {
    let program = |key, value: &str| {
        [provider("p").set(key, value), thing("a").with(|a| a.provider = Some("p".into()))]
    };
    let mut stack = Scenario::default();
    stack.up(program("label", "blue")).await;
    assert_eq!(stack.up(program("label", "red")).await.calls, "");
    let run = stack.up(program("region", "south")).await;
    assert_eq!(run.calls, "create a, delete a");
    assert_eq!(run.why("a"), "replace: its provider `p` cannot manage the old object");
}

#[tokio::test]
async fn an_alias_renames_without_touching_the_object() {
    let mut stack = Scenario::default();
    stack.up([thing("a"), thing("user").using("key", "a")]).await;
    assert_eq!(stack.up([thing("b").formerly("a"), thing("user").using("key", "b")]).await.calls, "");
    assert_eq!(stack.entry("user").dependencies, [urn("b")]);
}

#[tokio::test]
async fn a_name_that_an_alias_took_cannot_be_declared_again_in_that_run() {
    let mut stack = Scenario::default();
    stack.up([thing("a")]).await;
    let run = stack.up([thing("b").formerly("a").set("key", 1), thing("a").using("value", "b")]).await;
    run.assert_fails("both claim to be the stored resource");
}

#[tokio::test]
async fn an_object_that_is_not_ready_is_updated_with_no_diff() {
    let mut stack = Scenario::default();
    stack.fault("create a", Fault::Partial).up([thing("a")]).await.assert_fails("not ready");
    assert_eq!(stack.stored(), "a (not ready)");
    assert_eq!(stack.up([thing("a")]).await.why("a"), "update: an earlier run left it not ready");
    assert_eq!(stack.stored(), "a");
}

#[tokio::test]
async fn a_changed_trigger_replaces_and_so_does_a_partner() {
    let program = |trigger: i32| {
        let a = thing("a").option(|options| options.replacement_trigger = trigger.into());
        [a, thing("b").with(|b| b.replace_with = Some("a".into()))]
    };
    let mut stack = Scenario::default();
    stack.up(program(1)).await;
    let run = stack.up(program(2)).await;
    assert_eq!(run.why("a"), "replace: its replacement trigger changed");
    assert_eq!(run.why("b"), "replace: it is replaced with `a`");
}

#[tokio::test]
async fn a_replaced_object_is_deleted_under_the_name_that_its_provider_knows() {
    let mut stack = Scenario::default();
    stack.up([thing("a").set("key", 1)]).await;
    let program = || [thing("b").formerly("a").set("key", 2)];
    assert_eq!(stack.fault("delete a", Fault::Crash).up(program()).await.calls, "create b, delete a");
    assert!(stack.up(program()).await.said().contains("cut off while deleting `b`"));
    assert_eq!((stack.stored().as_str(), stack.objects()), ("b", 1));
}
