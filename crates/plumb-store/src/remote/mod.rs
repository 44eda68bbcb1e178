//! Stores across a network. Each makes single attempts; retrying, and what a lost reply means, are here.

mod azure;
mod bucket;
mod google;
mod postgres;
mod s3;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use futures::{StreamExt, TryStreamExt};
use plumb_core::{Context, Failure, Result, async_trait, failure};
use url::Url;

use crate::{
    Bytes, Condition, Entry, Environment, Object, Store, UrlOptions, Version,
    location::has_unescaped_password,
};

/// How long to keep trying a store that has been working.
const PATIENCE: Duration = Duration::from_secs(30);
/// The same for one that has not, which is more likely misnamed than busy.
const LITTLE_PATIENCE: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For one whole request, which may carry a large state.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);
const PARALLEL_DELETES: usize = 32;

enum Fault {
    Transient(Failure),
    Permanent(Failure),
}

type Attempt<T> = Result<T, Fault>;

/// One try at each operation of a [`Store`].
#[async_trait]
trait Service: Send + Sync {
    async fn get(&self, key: &str) -> Attempt<Option<Object>>;
    async fn put(&self, key: &str, bytes: Bytes, condition: &Condition) -> Attempt<Option<Version>>;
    async fn copy(&self, from: &str, to: &str) -> Attempt<()>;
    async fn delete(&self, key: &str) -> Attempt<()>;
    /// May give more than was asked for, in any order.
    async fn list(&self, prefix: &str) -> Attempt<Vec<Entry>>;

    /// A well-formed version that no object has. `None` for a service whose conditions need no testing.
    fn impossible_version(&self) -> Option<Version>;
}

pub async fn open(url: &str, environment: &Environment) -> Result<Arc<dyn Store>> {
    const ESCAPE: &str = "in a password, write `/` as `%2F`, `?` as `%3F`, `#` as `%23` and `@` as `%40`";
    let url = Url::parse(url).hint(ESCAPE)?;
    if has_unescaped_password(&url) {
        return Err(failure!("it has an `@` after its host").with_hint(ESCAPE));
    }
    let mut options = UrlOptions::parse(url.query().unwrap_or_default());
    let path = percent_encoding::percent_decode_str(url.path().trim_matches('/')).decode_utf8()?;
    let folder = if path.is_empty() { String::new() } else { format!("{path}/") };
    let prefix = options.take(&["prefix"]).unwrap_or_default() + &folder;
    let host = || {
        url.host_str().ok_or_else(|| {
            failure!("the URL names no bucket").with_hint("write one such as `s3://BUCKET/FOLDER`")
        })
    };
    let (service, origin): (Box<dyn Service>, _) = match url.scheme() {
        "s3" => (Box::new(s3::open(host()?, options, environment).await?), format!("s3://{}/", host()?)),
        "gs" => {
            (Box::new(google::Google::open(host()?, options, environment)?), format!("gs://{}/", host()?))
        }
        "azblob" => {
            (Box::new(azure::open(host()?, options, environment).await?), format!("azblob://{}/", host()?))
        }
        _ => {
            let database = postgres::Postgres::open(&url, options, environment)?;
            let origin = format!("postgres://{}/{}:", url.host_str().unwrap_or_default(), database.table());
            (Box::new(database), origin)
        }
    };
    Ok(Arc::new(Remote { service, origin, prefix, working: false.into() }))
}

struct Remote {
    service: Box<dyn Service>,
    origin: String,
    /// In front of every key. As in Pulumi it is the URL's path, even where that is a database's name.
    prefix: String,
    working: AtomicBool,
}

impl Remote {
    fn full(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    async fn retrying<T, F>(&self, verb: &str, key: &str, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Attempt<T>>,
    {
        let patience = if self.working.load(Ordering::Relaxed) { PATIENCE } else { LITTLE_PATIENCE };
        let (mut first_fault, mut pause) = (None, Duration::from_millis(100));
        let outcome = loop {
            match attempt().await {
                Ok(answer) => break Ok(answer),
                Err(Fault::Transient(_))
                    if first_fault.get_or_insert_with(Instant::now).elapsed() < patience =>
                {
                    tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64())).await;
                    pause = (pause * 2).min(patience / 8);
                }
                Err(Fault::Transient(failure) | Fault::Permanent(failure)) => break Err(failure),
            }
        };
        self.working.store(outcome.is_ok(), Ordering::Relaxed);
        outcome.with_context(|| format!("cannot {verb} `{}`", self.locate(key)))
    }

    async fn put_as_told(&self, key: &str, bytes: &Bytes, condition: &Condition) -> Result<Option<Version>> {
        let full = self.full(key);
        self.retrying("write", key, || self.service.put(&full, bytes.clone(), condition)).await
    }
}

#[async_trait]
impl Store for Remote {
    async fn get(&self, key: &str) -> Result<Option<Object>> {
        let full = self.full(key);
        self.retrying("read", key, || self.service.get(&full)).await
    }

    async fn put(&self, key: &str, bytes: Bytes, condition: Condition) -> Result<Option<Version>> {
        if let Some(version) = self.put_as_told(key, &bytes, &condition).await? {
            return Ok(Some(version));
        }
        // What is in the way may be an earlier attempt of this very write, whose reply was lost.
        Ok(self.get(key).await?.filter(|found| found.bytes == bytes).map(|found| found.version))
    }

    async fn copy(&self, from: &str, to: &str) -> Result<()> {
        let (source, target) = (self.full(from), self.full(to));
        self.retrying("write", to, || self.service.copy(&source, &target)).await
    }

    async fn delete(&self, key: &str) -> Result<()> {
        let full = self.full(key);
        self.retrying("delete", key, || self.service.delete(&full)).await
    }

    async fn delete_all(&self, keys: Vec<String>) -> Result<()> {
        let deletions = futures::stream::iter(keys).map(|key| async move { self.delete(&key).await });
        deletions.buffer_unordered(PARALLEL_DELETES).try_collect().await
    }

    async fn honours_conditions(&self, key: &str, bytes: Bytes) -> Result<bool> {
        let Some(stale) = self.service.impossible_version().map(Condition::Unchanged) else {
            return Ok(true);
        };
        let written = tokio::try_join!(
            self.put_as_told(key, &bytes, &Condition::Absent),
            self.put_as_told(key, &bytes, &stale)
        )?;
        Ok(written == (None, None))
    }

    async fn list(&self, prefix: &str) -> Result<Vec<Entry>> {
        let full = self.full(prefix);
        let listed = self.retrying("list", prefix, || self.service.list(&full)).await?;
        let relative =
            |entry: Entry| Some(Entry { key: entry.key.strip_prefix(&self.prefix)?.to_owned(), ..entry });
        // A console leaves an empty object to stand for each folder that is made in it.
        let mut entries: Vec<_> = listed
            .into_iter()
            .filter(|entry| entry.key.starts_with(&full) && !entry.key.ends_with('/'))
            .filter_map(relative)
            .collect();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(entries)
    }

    fn locate(&self, key: &str) -> String {
        format!("{}{}{key}", self.origin, self.prefix)
    }
}
