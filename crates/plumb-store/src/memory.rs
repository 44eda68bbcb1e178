use std::collections::BTreeMap;

use jiff::Timestamp;
use parking_lot::Mutex;
use plumb_core::{Result, async_trait, failure};

use crate::{Bytes, Condition, Entry, Object, Store, Version};

/// A store that lasts as long as the value, for tests.
#[derive(Default)]
pub struct Memory(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    objects: BTreeMap<String, (Object, Timestamp)>,
    writes: u64,
}

#[async_trait]
impl Store for Memory {
    async fn get(&self, key: &str) -> Result<Option<Object>> {
        Ok(self.0.lock().objects.get(key).map(|(object, _)| object.clone()))
    }

    async fn put(&self, key: &str, bytes: Bytes, condition: Condition) -> Result<Option<Version>> {
        let mut contents = self.0.lock();
        if !condition.holds(contents.objects.get(key).map(|(object, _)| &object.version)) {
            return Ok(None);
        }
        contents.writes += 1;
        let version = Version(contents.writes.to_string());
        contents
            .objects
            .insert(key.to_owned(), (Object { bytes, version: version.clone() }, Timestamp::now()));
        Ok(Some(version))
    }

    async fn copy(&self, from: &str, to: &str) -> Result<()> {
        let object = self.get(from).await?.ok_or_else(|| failure!("there is no `{from}` to copy"))?;
        self.put(to, object.bytes, Condition::Always).await.map(drop)
    }

    async fn delete(&self, key: &str) -> Result<()> {
        self.0.lock().objects.remove(key);
        Ok(())
    }

    async fn list(&self, prefix: &str) -> Result<Vec<Entry>> {
        let contents = self.0.lock();
        let found =
            contents.objects.range(prefix.to_owned()..).take_while(|(key, _)| key.starts_with(prefix));
        let entry = |(key, (object, modified)): (&String, &(Object, Timestamp))| Entry {
            key: key.clone(),
            modified: *modified,
            empty: object.bytes.is_empty(),
        };
        Ok(found.map(entry).collect())
    }

    fn locate(&self, key: &str) -> String {
        key.to_owned()
    }
}
