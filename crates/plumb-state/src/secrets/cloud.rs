//! Random keys that a key service wraps.

use plumb_core::{Failure, Result, failure};

use super::key::Key;

pub async fn open(url: &str, _encrypted_key: &str) -> Result<Key> {
    Err(unsupported(url))
}

pub async fn create(url: &str) -> Result<(String, Key)> {
    Err(unsupported(url))
}

fn unsupported(url: &str) -> Failure {
    failure!("plumb does not support the secrets provider `{url}`")
}
