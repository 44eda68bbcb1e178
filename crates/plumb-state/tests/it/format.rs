//! What is written, and what is made of damaged files.

use std::sync::Arc;

use plumb_core::{
    MAX_DEPTH, Map, PendingKind, PendingOperation, Placement, Resource, Role, Snapshot, Timeouts, Urn, Value,
    json,
};
use plumb_state::{Compression, Deployment, Keyring};
use serde_json::json;

use crate::support::*;

const CHECKPOINT: &str = ".pulumi/stacks/demo/dev.json";

/// A state with everything that Pulumi's format has no field for.
pub fn beyond_pulumi() -> Snapshot {
    let exact = |text: &str| json::parse_exact(text).unwrap();
    let secret = |text: &str| exact(text).into_secret();
    let placement = Placement {
        address: r#"module.net["é"].aws_vpc.main[0]"#.into(),
        block: "module.net.aws_vpc.main".into(),
        after: ["data.aws_region.here".into()].into(),
        create_first: true,
        role: Role::Data,
    };
    let placed = Resource {
        inputs: Map::from([(
            "numbers",
            exact("[1, 9007199254740993, 0.1, 0.33333333333333333333333, 1e400]"),
        )]),
        outputs: Map::from([
            ("pin", secret("98765432109876543210987")),
            ("nothing", Value::Null),
            ("__plumb", 7.into()),
        ]),
        provider_data: Map::from([
            ("private", secret(r#""hush""#)),
            ("version", exact("18446744073709551617")),
        ])
        .into(),
        placement: Some(Arc::new(placement)),
        notes: Map::from([("provisioned", true)]),
        ..thing("placed")
    };
    let deposed = Resource { condemned: true, deposed_key: Some("00000001".into()), ..thing("placed") };
    let root = Resource {
        outputs: Map::from([("open", 1.into()), ("closed", secret(r#""hush""#))]),
        ..Resource::new(Urn::root("dev", "demo"))
    };
    Snapshot {
        notes: Map::from([("lineage", exact(r#"{"serial": 3}"#)), ("token", secret(r#""hush""#))]),
        ..snapshot([root, placed, deposed])
    }
}

#[tokio::test]
async fn every_field_comes_back() {
    let mut optioned = Resource {
        parent: Some(Urn::root("dev", "demo")),
        dependencies: vec![urn("placed")],
        property_dependencies: [("a".into(), vec![urn("placed")]), ("b".into(), vec![])]
            .into_iter()
            .collect(),
        pending_replacement: true,
        external: true,
        protect: true,
        taint: true,
        retain_on_delete: true,
        init_errors: vec!["not ready".into()],
        created: Some("2024-01-02T03:04:05.123456789Z".parse().unwrap()),
        source_position: Some("project:///main.py#3".into()),
        extra: Map::from([("fromTheFuture", Value::list([1.into()]))]),
        ..thing("optioned")
    };
    optioned.edit_settings(|settings| {
        settings.additional_secret_outputs = vec!["password".into()];
        settings.aliases = vec![urn("old")];
        settings.timeouts = Timeouts { create: 1.5, ..Timeouts::default() };
        settings.import_id = Some("i-1".into());
        settings.deleted_with = Some(urn("placed"));
        settings.replace_with = vec![urn("placed")];
        settings.ignore_changes = vec![r#"tags["a.b"]"#.parse().unwrap()];
        settings.replace_on_changes = vec!["*".parse().unwrap()];
        settings.hide_diffs = vec!["rules[0]".parse().unwrap()];
        settings.replacement_trigger = Value::from("hush").into_secret();
        settings.hooks = [("BeforeCreate".into(), vec!["check".into()])].into();
    });
    let mut state = beyond_pulumi();
    state.resources.push(Arc::new(optioned));
    state.pending.push(PendingOperation {
        kind: PendingKind::Importing,
        resource: Arc::new(thing("x")),
        seed: Some([1; 32]),
    });

    let world = World::new().await;
    save(&world.stack().await, &state).await;
    assert_eq!(world.stack().await.load().await.unwrap(), state);
    let exported = world.stack().await.read().await.unwrap().to_json().unwrap();
    assert!(!exported.contains("hush") && !exported.contains("98765"), "{exported}");
    let file: serde_json::Value = serde_json::from_str(&exported).unwrap();
    assert_eq!((&file["version"], &file["features"]), (&json!(4), &json!(["hooks", "replaceWith", "taint"])));
}

/// A state that has the value in each place where one is stored.
fn holding(value: &Value) -> Snapshot {
    let map = Map::from([("open", value.clone()), ("closed", value.clone().into_secret())]);
    let mut resource = Resource {
        inputs: map.clone(),
        outputs: map.clone(),
        provider_data: map.clone().into(),
        ..thing("holder")
    };
    resource.edit_settings(|settings| settings.replacement_trigger = value.clone());
    Snapshot { notes: map, ..snapshot([resource]) }
}

#[tokio::test]
async fn data_that_looks_like_a_special_value_stays_data() {
    let signed = Map::from([(json::SIGNATURE_KEY, json::SECRET_SIGNATURE), ("ciphertext", "x")]);
    let (world, state) = (World::new().await, holding(&Value::list([signed.into(), json::UNKNOWN.into()])));
    save(&world.stack().await, &state).await;
    assert_eq!(world.stack().await.load().await.unwrap(), state);
}

#[tokio::test]
async fn the_deepest_value_comes_back_with_its_terraform_type() {
    let ty =
        (0..MAX_DEPTH).fold("number".into(), |inner, _| Value::list(["tuple".into(), Value::list([inner])]));
    let (world, state) = (World::new().await, holding(&ty));
    save(&world.stack().await, &state).await;
    assert_eq!(world.stack().await.load().await.unwrap(), state);
}

#[tokio::test]
async fn notes_need_no_resource_and_count_as_none() {
    let (world, state) =
        (World::new().await, Snapshot { notes: beyond_pulumi().notes, ..Snapshot::default() });
    let stack = world.stack().await;
    save(&stack, &state).await;
    assert_eq!(stack.load().await.unwrap(), state);
    assert_eq!(stack.overview().await.unwrap().resource_count, 0);
    stack.lock().await.unwrap().remove(false).await.unwrap();
}

#[tokio::test]
async fn reading_and_recovering_need_no_passphrase() {
    let mut world = World::new().await;
    save(&world.stack().await, &beyond_pulumi()).await;
    let (lock, journal) = begin(&world.stack().await).await.unwrap();
    create(&*journal, 3, "new").await.unwrap();
    drop(lock);

    world.options.keyring = Keyring::new(None).with_passphrase("wrong");
    let stack = world.stack().await;
    stack.cancel().await.unwrap();
    assert_eq!(format!("{:?}", stack.outputs(false).await.unwrap()), r#"{"closed":"[secret]","open":1}"#);
    let masked = stack.read().await.unwrap().masked().unwrap();
    assert_eq!(
        (masked.resources.len(), &masked.resources[1].placement),
        (4, &beyond_pulumi().resources[1].placement)
    );
    assert_eq!(stack.outputs(true).await.unwrap_err().message, "incorrect passphrase");
}

#[tokio::test]
async fn an_export_with_secrets_shown_is_encrypted_again_on_import() {
    let (source, target) = (World::new().await, World::new().await);
    save(&source.stack().await, &beyond_pulumi()).await;
    let shown =
        source.stack().await.read().await.unwrap().to_revealed_json(&source.options.keyring).await.unwrap();
    assert!(shown.contains("hush"));
    let mut lock = target.stack().await.lock().await.unwrap();
    lock.import(Deployment::parse(format!("\u{feff}{}", shown.replace('\n', "\r\n")).as_bytes()).unwrap())
        .await
        .unwrap();
    assert_eq!(lock.load().await.unwrap(), beyond_pulumi());
    assert!(
        target.contents().await.iter().all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains("hush"))
    );
}

#[tokio::test]
async fn a_damaged_checkpoint_is_an_error_that_names_a_way_back() {
    let world = World::new().await;
    let stack = world.stack().await;
    update(&stack, &["a"]).await.unwrap();
    let whole = world.store.get(CHECKPOINT).await.unwrap().unwrap().bytes;
    let deep =
        format!(r#"{{"version":3,"checkpoint":{{"latest":{{"resources":[{{"inputs":{}"#, "[".repeat(100_000));
    for damaged in [
        whole.slice(..0),
        whole.slice(..whole.len() - 9),
        "{}".into(),
        "null".into(),
        r#"{"version":3,"checkpoint":{"lastest":{}}}"#.into(),
        "\x1f".into(),
        deep.into(),
    ] {
        world.put(CHECKPOINT, damaged).await;
        for failure in [stack.load().await.unwrap_err(), stack.outputs(false).await.unwrap_err()] {
            assert!(failure.message.contains(CHECKPOINT), "{failure}");
            assert!(
                failure
                    .hint
                    .as_ref()
                    .is_some_and(|hint| hint.contains("--version 1") && hint.contains(".bak"))
            );
        }
    }
    let backup = world.store.get(&format!("{CHECKPOINT}.bak")).await.unwrap().unwrap().bytes;
    let mut lock = stack.lock().await.unwrap();
    lock.import(stack.version(1).await.unwrap()).await.unwrap();
    assert_eq!(names(&stack.load().await.unwrap()), ["a"]);
    assert_eq!(world.store.get(&format!("{CHECKPOINT}.bak")).await.unwrap().unwrap().bytes, backup);
}

#[tokio::test]
async fn what_plumb_cannot_honour_is_refused_by_name() {
    let world = World::new().await;
    for (version, feature, words) in
        [(5, "hooks", "version 5"), (4, "telepathy", "`telepathy`"), (4, "views", "`views`")]
    {
        world
            .put(CHECKPOINT, json!({"version": version, "features": [feature], "checkpoint": {}}).to_string())
            .await;
        assert!(world.stack().await.load().await.unwrap_err().message.contains(words));
    }
    assert!(world.stack().await.read().await.unwrap().to_json().unwrap().contains("views"));
    assert!(
        world.options.keyring.create("gcpkms://projects/p").await.err().unwrap().message.contains("`gcpkms`")
    );
}

#[tokio::test]
async fn an_inconsistent_state_never_replaces_a_good_one() {
    let world = World::new().await;
    let mut lock = world.stack().await.lock().await.unwrap();
    let dangling = snapshot([Resource { dependencies: vec![urn("missing")], ..thing("a") }]);
    assert!(lock.save(&dangling, &key().await.1).await.unwrap_err().message.contains("::missing"));
    assert_eq!(world.stack().await.load().await.unwrap(), Snapshot::default());
}

#[tokio::test]
async fn a_change_of_compression_leaves_one_checkpoint_and_a_readable_history() {
    let mut world = World::new().await;
    for (compression, suffix, name) in
        [(Compression::Gzip, ".gz", "a"), (Compression::Zstd, ".zst", "b"), (Compression::None, "", "c")]
    {
        world.options.compression = compression;
        update(&world.stack().await, &[name]).await.unwrap();
        let checkpoints: Vec<_> =
            world.keys(CHECKPOINT).await.into_iter().filter(|key| !key.ends_with(".bak")).collect();
        assert_eq!(checkpoints, [format!("{CHECKPOINT}{suffix}")]);
    }
    assert_eq!(world.stack().await.history(None).await.unwrap().len(), 3);
    assert_eq!(world.stack().await.version(2).await.unwrap().entries().len(), 2);
}

#[tokio::test]
async fn a_view_is_refused_even_in_a_state_that_lists_no_features() {
    let world = World::new().await;
    let resources =
        json!([{"urn": urn("a"), "custom": true}, {"urn": urn("b"), "custom": true, "viewOf": urn("a")}]);
    let file = json!({"version": 3, "checkpoint": {"latest": {"resources": resources}}});
    world.put(CHECKPOINT, file.to_string()).await;
    assert!(world.stack().await.load().await.unwrap_err().message.contains("`views`"));
}
