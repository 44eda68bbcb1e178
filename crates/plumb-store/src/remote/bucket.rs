//! S3 and Azure, through the `object_store` crate.

use std::time::Duration;

use jiff::Timestamp;
use object_store::{
    BackoffConfig, ClientOptions, Error, ObjectStore, ObjectStoreExt, PutMode, RetryConfig, RetryError,
    UpdateVersion,
    list::{PaginatedListOptions, PaginatedListStore},
    path::Path,
};
use plumb_core::{Failure, async_trait, failure};

use super::{Attempt, CONNECT_TIMEOUT, Fault, REQUEST_TIMEOUT, Service};
use crate::{Bytes, Condition, Entry, Object, Version};

pub struct Bucket<S>(pub S);

pub fn client_options(endpoint: &str) -> ClientOptions {
    let plain = endpoint.starts_with("http://");
    // Loading the system's certificates takes longer than a request does.
    (ClientOptions::new().with_allow_http(plain).with_no_system_certificates(plain))
        .with_connect_timeout(CONNECT_TIMEOUT)
        .with_timeout(REQUEST_TIMEOUT)
}

/// Only for the brief conflicts that S3 answers concurrent conditional writes with.
pub fn few_retries() -> RetryConfig {
    let backoff = BackoffConfig {
        init_backoff: Duration::from_millis(25),
        max_backoff: Duration::from_millis(200),
        base: 2.0,
    };
    RetryConfig { backoff, max_retries: 3, retry_timeout: Duration::from_secs(5) }
}

/// How a credential provider fails, so that the failure is not retried.
pub fn unauthenticated(failure: Failure) -> Error {
    Error::Unauthenticated { path: String::new(), source: failure.message.into() }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let is_passing = Refusal::of(&error).is_none_or(|refusal| refusal.is_passing());
        match error {
            Error::Generic { source, .. } | Error::AlreadyExists { source, .. } if is_passing => {
                Self::Transient(Failure::from(&*source))
            }
            Error::Generic { source, .. } => Self::Permanent(Failure::from(&*source)),
            Error::PermissionDenied { source, .. } | Error::Unauthenticated { source, .. } => {
                Self::Permanent(
                    Failure::from(&*source)
                        .with_hint("check that the credentials may read, write, list and delete there"),
                )
            }
            other => Self::Permanent(other.into()),
        }
    }
}

/// What a service said, when that was not success.
struct Refusal<'a> {
    status: u16,
    body: &'a str,
}

impl<'a> Refusal<'a> {
    fn of(error: &'a Error) -> Option<Self> {
        let mut causes = std::iter::successors(std::error::Error::source(error), |cause| (*cause).source());
        let answer = causes.find_map(|cause| cause.downcast_ref::<RetryError>())?;
        Some(Self { status: answer.status()?.as_u16(), body: answer.body().unwrap_or_default() })
    }

    fn has_code(&self, codes: &[&str]) -> bool {
        codes.iter().any(|code| self.body.contains(&format!("<Code>{code}</Code>")))
    }

    fn is_passing(&self) -> bool {
        match self.status {
            400 => self.has_code(&["RequestTimeout", "IncompleteBody", "BadDigest"]),
            409 => self.has_code(&["ConditionalRequestConflict", "OperationAborted"]),
            408 | 429 => true,
            // A store may answer a false condition with "not modified".
            304 => false,
            status => !matches!(status, 400..=499 | 501),
        }
    }
}

/// The crate gives one error for every 409 and another for every 412. Not all mean that another wrote first.
fn is_false_condition(error: &Error) -> bool {
    const OF_AZURE_LOCKS: [&str; 4] =
        ["LeaseIdMissing", "BlobImmutableDueToPolicy", "BlobImmutableDueToLegalHold", "BlobArchived"];
    matches!(error, Error::AlreadyExists { .. } | Error::Precondition { .. })
        && !Refusal::of(error)
            .is_some_and(|refusal| refusal.is_passing() || refusal.has_code(&OF_AZURE_LOCKS))
}

/// A bucket that is missing must not pass for an empty one.
fn is_missing_object(error: &Error) -> bool {
    matches!(error, Error::NotFound { .. })
        && !Refusal::of(error).is_some_and(|refusal| refusal.has_code(&["NoSuchBucket", "ContainerNotFound"]))
}

fn path(key: &str) -> Attempt<Path> {
    Path::parse(key).map_err(|error| Fault::Permanent(error.into()))
}

fn version(tag: Option<String>) -> Attempt<Version> {
    tag.map(Version).ok_or_else(|| Fault::Permanent(failure!("the store's answer has no ETag")))
}

#[async_trait]
impl<S: ObjectStore + PaginatedListStore> Service for Bucket<S> {
    async fn get(&self, key: &str) -> Attempt<Option<Object>> {
        let found = match self.0.get(&path(key)?).await {
            Err(error) if is_missing_object(&error) => return Ok(None),
            other => other?,
        };
        Ok(Some(Object { version: version(found.meta.e_tag.clone())?, bytes: found.bytes().await? }))
    }

    async fn put(&self, key: &str, bytes: Bytes, condition: &Condition) -> Attempt<Option<Version>> {
        let mode = match condition {
            Condition::Always => PutMode::Overwrite,
            Condition::Absent => PutMode::Create,
            Condition::Unchanged(Version(tag)) => {
                PutMode::Update(UpdateVersion { e_tag: Some(tag.clone()), version: None })
            }
        };
        match self.0.put_opts(&path(key)?, bytes.into(), mode.into()).await {
            Err(error) if *condition != Condition::Always && is_false_condition(&error) => Ok(None),
            other => version(other?.e_tag).map(Some),
        }
    }

    async fn copy(&self, from: &str, to: &str) -> Attempt<()> {
        Ok(self.0.copy(&path(from)?, &path(to)?).await?)
    }

    async fn delete(&self, key: &str) -> Attempt<()> {
        match self.0.delete(&path(key)?).await {
            Err(Error::NotFound { .. }) => Ok(()),
            other => Ok(other?),
        }
    }

    async fn list(&self, prefix: &str) -> Attempt<Vec<Entry>> {
        // For Azure the crate leaves out the object whose key is the prefix itself, so ask for a little more.
        let prefix = prefix.strip_suffix(|last| last != '/').unwrap_or(prefix);
        let (mut entries, mut page_token) = (Vec::new(), None);
        loop {
            let options = PaginatedListOptions { page_token, ..PaginatedListOptions::default() };
            let page = self.0.list_paginated(Some(prefix), options).await?;
            entries.extend(page.result.objects.into_iter().map(|object| Entry {
                key: object.location.into(),
                modified:
                    Timestamp::from_millisecond(object.last_modified.timestamp_millis()).unwrap_or_default(),
                empty: object.size == 0,
            }));
            page_token = page.page_token.filter(|token| !token.is_empty());
            if page_token.is_none() {
                return Ok(entries);
            }
        }
    }

    fn impossible_version(&self) -> Option<Version> {
        Some(Version("\"0x0\"".to_owned()))
    }
}
