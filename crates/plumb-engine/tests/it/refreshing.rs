use plumb_core::{Op, Value};

use crate::{program::*, scenario::*};

fn tamper(stack: &Scenario, key: &str, value: impl Into<Value>) {
    let value = value.into();
    stack.cloud.0.lock().things.values_mut().for_each(|thing| thing.inputs.insert(key, value.clone()));
}

#[tokio::test]
async fn only_a_change_that_an_update_would_undo_is_drift() {
    for mut stack in [Scenario::default(), Scenario::bridged()] {
        stack.up([thing("a").set("value", 1)]).await;
        tamper(&stack, "etag", "new");
        assert!(!stack.refresh().await.outcome.summary.has_changes());
        assert_eq!(stack.entry("a").outputs.get_str("etag"), Some("new"));

        tamper(&stack, "etag", "newer");
        stack.settings.outputs_drift = true;
        assert!(stack.refresh().await.outcome.summary.has_changes());

        tamper(&stack, "value", 2);
        assert_eq!(stack.refresh().await.outcome.summary.changes[&Op::Update], 1);
    }
}

#[tokio::test]
async fn an_object_that_is_found_unhealthy_is_updated() {
    let mut stack = Scenario::default();
    stack.up([thing("a")]).await;
    tamper(&stack, "fault", "crash loop");
    stack.refresh().await;
    assert_eq!(stack.entry("a").init_errors, ["crash loop"]);
    assert_eq!(stack.up([thing("a")]).await.calls, "update a");
}

#[tokio::test]
async fn a_provider_can_have_an_object_read_before_every_update() {
    let mut stack = Scenario::default();
    let program = || [thing("a").set("watched", true).set("value", 1), thing("b").set("value", 1)];
    stack.up(program()).await;
    assert_eq!(stack.up(program()).await.calls, "");
    tamper(&stack, "value", 2);
    assert_eq!(stack.up(program()).await.calls, "update a");
}

#[tokio::test]
async fn the_children_of_a_parent_that_is_gone_go_to_the_nearest_ancestor() {
    let under = |name, parent: &str| thing(name).with(|child| child.parent = Some(parent.into()));
    let mut stack = Scenario::default();
    stack.up([component("group"), under("parent", "group"), under("child", "parent")]).await;
    stack.cloud.0.lock().things.retain(|_, thing| thing.urn.name() != "parent");
    stack.refresh().await;
    assert_eq!(stack.entry("child").parent.as_ref().unwrap().name(), "group");
}
