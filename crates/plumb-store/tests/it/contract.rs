//! What the `Store` trait promises, checked on every backend.

use plumb_store::{Bytes, Condition, Environment, Memory, Store};
use plumb_testkit::Server;

#[tokio::test]
async fn memory_keeps_the_contract() {
    keeps_the_contract(&Memory::default()).await;
}

#[tokio::test]
async fn a_disk_keeps_the_contract() {
    let folder = tempfile::Builder::new().prefix("état de l'équipe ").tempdir().unwrap();
    let url = format!("file://{}", folder.path().display());
    keeps_the_contract(&*plumb_store::open(&url, &Environment::default()).await.unwrap()).await;
}

#[tokio::test]
async fn s3_keeps_the_contract() {
    on_server(Server::s3()).await;
}

#[tokio::test]
async fn google_keeps_the_contract() {
    on_server(Server::google()).await;
}

#[tokio::test]
async fn azure_keeps_the_contract() {
    on_server(Server::azure()).await;
}

#[tokio::test]
async fn postgres_keeps_the_contract() {
    on_server(Server::postgres()).await;
}

async fn on_server(server: Option<Server>) {
    let Some(server) = server else { return };
    keeps_the_contract(&*crate::open(&server.url, &server).await).await;
}

async fn keeps_the_contract(store: &dyn Store) {
    what_is_missing_is_not_an_error(store).await;
    bytes_come_back_as_written(store).await;
    conditions_are_obeyed(store).await;
    of_racing_writers_one_wins(store).await;
    a_listing_is_by_exact_prefix_and_in_order(store).await;
}

async fn put(store: &dyn Store, key: &str, text: &str, condition: Condition) -> Option<plumb_store::Version> {
    store.put(key, text.to_owned().into(), condition).await.unwrap()
}

async fn text(store: &dyn Store, key: &str) -> Option<String> {
    store.get(key).await.unwrap().map(|object| String::from_utf8(object.bytes.into()).unwrap())
}

async fn what_is_missing_is_not_an_error(store: &dyn Store) {
    assert_eq!(text(store, ".pulumi/none").await, None);
    assert_eq!(store.list(".pulumi/none/").await.unwrap(), []);
    store.delete(".pulumi/none").await.unwrap();
    assert!(store.copy(".pulumi/none", ".pulumi/copy").await.is_err());
}

async fn bytes_come_back_as_written(store: &dyn Store) {
    let large: Bytes = (0..3_000_000u32).map(|index| (index % 251) as u8).collect();
    for bytes in [large, Bytes::new(), Bytes::from_static(b"\x1f\x8b\0\xff")] {
        let version = store.put(".pulumi/bytes/a", bytes.clone(), Condition::Always).await.unwrap().unwrap();
        assert_eq!(store.get(".pulumi/bytes/a").await.unwrap().unwrap().version, version);
        store.copy(".pulumi/bytes/a", ".pulumi/bytes/deep/b").await.unwrap();
        assert!(store.get(".pulumi/bytes/deep/b").await.unwrap().unwrap().bytes == bytes);
        assert_eq!(store.list(".pulumi/bytes/deep/").await.unwrap()[0].empty, bytes.is_empty());
    }
}

async fn conditions_are_obeyed(store: &dyn Store) {
    let key = ".pulumi/conditions/key";
    let first = put(store, key, "one", Condition::Absent).await.unwrap();
    assert!(store.honours_conditions(key, "one".into()).await.unwrap());
    assert_eq!(put(store, key, "two", Condition::Absent).await, None);
    let second = put(store, key, "two", Condition::Unchanged(first.clone())).await.unwrap();
    assert_eq!(put(store, key, "six", Condition::Unchanged(first)).await, None);
    assert_eq!(text(store, key).await.as_deref(), Some("two"));
    store.delete(key).await.unwrap();
    assert_eq!(put(store, key, "ten", Condition::Unchanged(second)).await, None);
    assert_eq!(text(store, key).await, None);
}

async fn of_racing_writers_one_wins(store: &dyn Store) {
    let (key, mut condition) = (".pulumi/race/key", Condition::Absent);
    for round in 0..3 {
        let texts: Vec<_> = (0..8).map(|writer| format!("round {round}, writer {writer}")).collect();
        let outcomes =
            futures::future::join_all(texts.iter().map(|text| put(store, key, text, condition.clone())))
                .await;
        let winners: Vec<_> =
            texts.iter().zip(outcomes).filter_map(|(text, won)| Some((text, won?))).collect();
        assert_eq!(winners.len(), 1, "{winners:?}");
        assert_eq!(text(store, key).await.as_ref(), Some(winners[0].0));
        condition = Condition::Unchanged(winners[0].1.clone());
    }
}

async fn a_listing_is_by_exact_prefix_and_in_order(store: &dyn Store) {
    let names = ["a_b/z", "a_b.json", "axb.json", "a_b.json.gz", "A_B.yaml"];
    for name in names {
        put(store, &format!(".pulumi/list/{name}"), "x", Condition::Always).await;
    }
    let listed = store.list(".pulumi/list/a_b").await.unwrap();
    let keys: Vec<_> = listed.iter().map(|entry| entry.key.clone()).collect();
    assert_eq!(keys, [".pulumi/list/a_b.json", ".pulumi/list/a_b.json.gz", ".pulumi/list/a_b/z"]);
    assert!(jiff::Timestamp::now().duration_since(listed[0].modified).as_secs().abs() < 120);
    assert_eq!(store.list(".pulumi/list/a_b.json").await.unwrap(), listed[..2]);
    store.delete_all(keys).await.unwrap();
    assert_eq!(store.list(".pulumi/list/").await.unwrap().len(), 2);
}
