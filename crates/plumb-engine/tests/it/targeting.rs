use crate::{program::*, scenario::*};

fn program(version: i32) -> [Spec; 3] {
    [
        thing("a").set("value", version),
        thing("b").set("value", version).using("key", "a"),
        thing("c").set("value", version),
    ]
}

#[tokio::test]
async fn a_target_changes_alone_or_with_its_dependents() {
    let mut stack = Scenario::default();
    stack.up(program(1)).await;
    stack.run.targets = select(&["a"]);
    assert_eq!(stack.up(program(2)).await.calls, "update a");
    (stack.run.targets, stack.settings.target_dependents) = (select(&["a"]), true);
    assert_eq!(stack.up(program(3)).await.calls, "update a, update b");
    (stack.run.excludes, stack.settings.exclude_dependents) = (select(&["a"]), true);
    assert_eq!(stack.up(program(4)).await.calls, "update c");
}

#[tokio::test]
async fn a_target_that_needs_an_untargeted_creation_is_refused() {
    let mut stack = Scenario::default();
    stack.run.targets = select(&["b"]);
    stack.up(program(1)).await.assert_fails("`b` needs `a`, which does not exist and is not targeted");
}

#[tokio::test]
async fn a_target_is_not_destroyed_from_under_its_dependents() {
    let mut stack = Scenario::default();
    stack.up(program(1)).await;
    stack.run.targets = select(&["a"]);
    stack.destroy().await.assert_fails("`a` cannot be deleted while `b` depends on it");
}

#[tokio::test]
async fn a_mistyped_target_is_an_error() {
    let mut stack = Scenario::default();
    stack.up([thing("database")]).await;
    stack.run.targets = select(&["databse"]);
    stack.destroy().await.assert_fails("did you mean");
}

#[tokio::test]
async fn a_targeted_run_may_cross_a_change_of_provider_version() {
    let program = |version: &str| {
        let package = plumb_core::PackageSpec {
            version: Some(version.into()),
            ..plumb_core::PackageSpec::named("lab")
        };
        ["a", "b"].map(|name| {
            thing(name).set("value", version).with(|one| one.goal.provider.package = Some(package.clone()))
        })
    };
    let mut stack = Scenario::default();
    stack.up(program("1.0.0")).await;
    stack.run.targets = select(&["a"]);
    assert_eq!(stack.up(program("2.0.0")).await.calls, "update a");
    assert_eq!(stack.up(program("2.0.0")).await.calls, "update b");
    assert_eq!(stack.entry("b").provider.as_ref().unwrap().urn.name(), "default_2_0_0");
}

#[tokio::test]
async fn a_program_that_only_adds_counts_the_rest_as_unchanged() {
    use plumb_core::{Op, RunKind};
    let mut stack = Scenario::default();
    stack.up(program(1)).await;
    let run = stack.command(RunKind::Update, Script { adds_only: true, ..stack.script([thing("d")]) }).await;
    assert_eq!(run.outcome.summary.changes, [(Op::Same, 4), (Op::Create, 1)].into());
}
