//! Renaming, moving between backends, and leaving the legacy layout.

use std::sync::Arc;

use plumb_core::{Map, Reference, Resource, Result, Urn, Value};
use plumb_state::{Stack, StackName, Tags};
use plumb_store::Memory;

use crate::support::*;

async fn rename(stack: &Stack, to: &StackName) -> Result<Stack> {
    stack.lock().await?.rename(to).await
}

#[tokio::test]
async fn a_rename_that_is_cut_short_is_finished_by_running_it_again() {
    let (target, tags) =
        (StackName::new("other", "prod").unwrap(), Tags::from([("team".into(), "net".into())]));
    for writes in 0.. {
        let world = World::new().await;
        update(&world.stack().await, &["a"]).await.unwrap();
        world.stack().await.set_tags(&tags).await.unwrap();
        let (stack, link) = world.connect().await;
        link.break_after(writes, true);
        let _ = rename(&stack, &target).await;

        if world.backend().await.stack(&name("dev")).await.is_ok() {
            rename(&world.stack().await, &target).await.unwrap();
        }
        assert_eq!(world.backend().await.list(None).await.unwrap(), std::slice::from_ref(&target));
        let renamed = world.backend().await.stack(&target).await.unwrap();
        assert_eq!(
            renamed.load().await.unwrap().resources[0].urn.as_str(),
            "urn:pulumi:prod::other::lab:index:Thing::a"
        );
        assert_eq!(renamed.version(1).await.unwrap().entries(), renamed.read().await.unwrap().entries());
        assert_eq!(renamed.tags().await.unwrap(), tags);
        if !link.is_broken() {
            break;
        }
    }
}

#[tokio::test]
async fn a_rename_reaches_the_root_and_references_inside_values() {
    let world = World::new().await;
    let root = Urn::root("dev", "demo");
    let reference = Value::Reference(Arc::new(Reference {
        urn: root.clone(),
        id: Value::Null,
        package_version: "".into(),
    }));
    let child = Resource { parent: Some(root.clone()), inputs: Map::from([("of", reference)]), ..thing("a") };
    save(&world.stack().await, &snapshot([Resource::new(root), child])).await;
    let renamed = rename(&world.stack().await, &name("prod")).await.unwrap();
    let exported = renamed.read().await.unwrap().to_json().unwrap();
    assert!(
        !exported.contains("pulumi:dev") && exported.matches("Stack::demo-prod").count() == 3,
        "{exported}"
    );
}

#[tokio::test]
async fn no_stack_is_overwritten_or_forgotten_by_accident() {
    let world = World::new().await;
    let (backend, stack) = (world.backend().await, world.stack().await);
    backend.create(&name("prod"), None).await.unwrap();
    for taken in ["prod", "dev"] {
        assert!(rename(&stack, &name(taken)).await.err().unwrap().message.ends_with("already exists"));
        assert!(backend.create(&name(taken), None).await.err().unwrap().message.ends_with("already exists"));
    }
    update(&stack, &["a"]).await.unwrap();
    assert!(
        stack.lock().await.unwrap().remove(false).await.unwrap_err().message.contains("still has resources")
    );
    stack.lock().await.unwrap().remove(true).await.unwrap();
    assert_eq!(backend.list(Some("demo")).await.unwrap(), [name("prod")]);
    assert_eq!(world.keys(".pulumi/stacks/demo/dev").await, [".pulumi/stacks/demo/dev.json.bak"]);
}

#[tokio::test]
async fn a_copy_to_another_backend_brings_its_history_and_can_be_repeated() {
    let (source, folder) = (World::new().await, tempfile::tempdir().unwrap());
    update(&source.stack().await, &["a"]).await.unwrap();
    let url = format!("file://{}", folder.path().display());
    let target = plumb_state::Backend::open(&url, source.options.clone()).await.unwrap();
    let lock = source.stack().await.lock().await.unwrap();
    lock.copy_to(&target, &name("dev")).await.unwrap();
    let copy = lock.copy_to(&target, &name("dev")).await.unwrap();
    assert_eq!(copy.load().await.unwrap(), snapshot([thing("a")]));
    assert_eq!(copy.history(None).await.unwrap().len(), 1);
    update(&copy, &["b"]).await.unwrap();
    assert!(lock.copy_to(&target, &name("dev")).await.is_err());
}

#[tokio::test]
async fn the_legacy_layout_works_until_it_is_upgraded() {
    let mut world = World::without_stacks(Arc::new(Memory::default())).await;
    world.options.legacy_layout = true;
    update(&world.backend().await.create(&name("dev"), None).await.unwrap(), &["a"]).await.unwrap();
    world.backend().await.create(&name("empty"), None).await.unwrap();
    assert_eq!(world.keys(".pulumi/stacks/dev").await[0], ".pulumi/stacks/dev.json");

    world.options.legacy_layout = false;
    assert!(world.backend().await.upgrade(None).await.unwrap_err().message.contains("`empty`"));
    assert!(world.backend().await.is_legacy());
    assert_eq!(world.backend().await.upgrade(Some("demo")).await.unwrap(), [name("dev"), name("empty")]);
    assert!(!world.backend().await.is_legacy());
    assert_eq!(world.stack().await.load().await.unwrap(), snapshot([thing("a")]));
    assert_eq!(world.stack().await.history(None).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_stack_can_move_to_another_server_whose_paths_look_the_same() {
    let (here, there) = (World::new().await, World::new().await);
    update(&here.stack().await, &["a"]).await.unwrap();
    there.stack().await.lock().await.unwrap().remove(false).await.unwrap();
    let lock = here.stack().await.lock().await.unwrap();
    let copy = lock.copy_to(&there.backend().await, &name("dev")).await.unwrap();
    assert_eq!(copy.load().await.unwrap().resources.len(), 1);
}
