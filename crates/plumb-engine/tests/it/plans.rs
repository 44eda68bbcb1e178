use plumb_core::*;
use plumb_engine::departures;

use crate::{program::*, scenario::*};

async fn plan_of(stack: &mut Scenario, specs: impl IntoIterator<Item = Spec>) -> Plan {
    stack.settings.keep_inputs = true;
    Plan { binding: true, ..stack.preview(specs).await.outcome.plan }
}

fn messages(saved: &Plan, found: &Plan) -> Vec<String> {
    departures(saved, found).into_iter().map(|(_, failure)| failure.message).collect()
}

#[tokio::test]
async fn an_unknown_admits_any_value_at_any_depth() {
    let rules = |ports: Value| thing("a").set("value", Map::from([("rules", Value::list([ports]))]));
    let mut stack = Scenario::default();
    let plan = plan_of(&mut stack, [rules(Value::UNKNOWN)]).await;
    let script = stack.script([rules(Value::list((0..6).map(Value::from)))]);
    assert_eq!(stack.once(RunKind::Update, &script, false, Some(plan.into())).await.calls, "create a");
}

#[tokio::test]
async fn a_violation_names_the_path_and_both_values() {
    let tagged = |team: &str| thing("a").set("value", Map::from([("team", team)]));
    let mut stack = Scenario::default();
    let saved = plan_of(&mut stack, [tagged("red")]).await;
    let found = plan_of(&mut stack, [tagged("blue"), thing("extra")]).await;
    let expected =
        [r#"`value.team` of `a` is "blue", where the plan has "red""#, "`extra` is not in the plan"];
    assert_eq!(messages(&saved, &found), expected);

    let script = stack.script([tagged("blue")]);
    let run = stack.once(RunKind::Update, &script, false, Some(saved.into())).await;
    run.assert_fails("where the plan has");
    assert_eq!(run.calls, "");
}

#[tokio::test]
async fn a_violation_shows_no_secret_and_a_deletion_must_be_planned() {
    let with = |password: &str| thing("a").set("value", Value::from(password).into_secret());
    let mut stack = Scenario::default();
    stack.up([thing("b")]).await;
    let saved = plan_of(&mut stack, [with("hush-1"), thing("b")]).await;
    let found = plan_of(&mut stack, [with("hush-2")]).await;
    let expected =
        [r#"`value` of `a` is "[secret]", where the plan has "[secret]""#, "the plan does not delete `b`"];
    assert_eq!(messages(&saved, &found), expected);
}

#[tokio::test]
async fn an_object_is_created_with_the_seed_that_its_preview_used() {
    let mut stack = Scenario::default();
    let saved = plan_of(&mut stack, [thing("a")]).await;
    let seed = saved.intents[&urn("a")].seed;
    stack.settings.saved_plan = Some(saved.into());
    stack.up([thing("a")]).await;
    assert_eq!(stack.cloud.0.lock().things.values().next().map(|thing| thing.seed), seed);
}
