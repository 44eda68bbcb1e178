use std::time::{Duration, SystemTime};

use plumb_core::Result;
use tokio::sync::Mutex;

/// A credential is fetched again this long before it runs out.
const MARGIN: Duration = Duration::from_secs(5 * 60);
/// However short its life, it is used for this long, since fetching one may start a process.
const LEAST_USE: Duration = Duration::from_secs(10);

/// A credential that is kept until it is about to expire.
pub struct Expiring<T>(Mutex<Option<(T, Option<SystemTime>)>>);

impl<T: Clone> Expiring<T> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// `fetch` gives a credential and when it expires, if ever.
    pub async fn get(&self, fetch: impl Future<Output = Result<(T, Option<SystemTime>)>>) -> Result<T> {
        let (mut kept, now) = (self.0.lock().await, SystemTime::now());
        if let Some((credential, _)) =
            kept.as_ref().filter(|(_, until)| until.is_none_or(|until| now < until))
        {
            return Ok(credential.clone());
        }
        let (credential, expiry) = fetch.await?;
        *kept = Some((credential.clone(), expiry.map(|expiry| (expiry - MARGIN).max(now + LEAST_USE))));
        Ok(credential)
    }
}
