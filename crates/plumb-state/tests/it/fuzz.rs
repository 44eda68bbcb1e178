//! A damaged state or journal is refused, or read in a way that survives being written.

use plumb_state::Deployment;
use plumb_testkit::fuzz_json;
use tokio::runtime::{Builder, Runtime};

use crate::{format::beyond_pulumi, support::*};

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

fn is_usable(deployment: &Deployment) -> bool {
    let again = Deployment::parse(deployment.to_json().unwrap().as_bytes()).unwrap();
    assert_eq!(again.entries().len(), deployment.entries().len());
    deployment.masked().is_ok() && deployment.verify().is_ok()
}

#[test]
fn exports() {
    let runtime = runtime();
    let (keyring, key) = runtime.block_on(key());
    let deployment = Deployment::seal(&beyond_pulumi(), key).unwrap();
    let revealed = runtime.block_on(deployment.to_revealed_json(keyring)).unwrap();
    // Only the revealed form has no random bytes but its salt, and opens without a key.
    fuzz_json(500, &[revealed], |text| Deployment::parse(text.as_bytes()).is_ok_and(|read| is_usable(&read)));
}

#[test]
fn journals() {
    let runtime = runtime();
    let (world, keys, seeds) = runtime.block_on(async {
        let world = World::new().await;
        update(&world.stack().await, &["old"]).await.unwrap();
        let (_lock, journal) = begin(&world.stack().await).await.unwrap();
        create(&*journal, 1, "new").await.unwrap();
        let (mut keys, mut seeds) = (Vec::new(), Vec::new());
        for key in world.keys("").await {
            let bytes = world.store.get(&key).await.unwrap().map(|object| object.bytes).unwrap_or_default();
            if String::from_utf8_lossy(&bytes).contains(r#""changes":[{"#) {
                keys.push(key);
                seeds.push(bytes);
            }
        }
        (world, keys, seeds)
    });
    fuzz_json(500, &seeds, |text| {
        runtime.block_on(async {
            world.put(&keys[text.len() % keys.len()], text.to_owned()).await;
            let read = world.stack().await.read().await;
            for (key, seed) in keys.iter().zip(&seeds) {
                world.put(key, seed.clone()).await;
            }
            read.is_ok_and(|deployment| is_usable(&deployment))
        })
    });
}
