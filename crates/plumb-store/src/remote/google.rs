//! `gs://`, through the JSON API. `pulumi` uses that one too, and the emulators have no other.

use google_cloud_auth::credentials::{self, AccessTokenCredentials};
use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use plumb_core::{Context, Failure, Result, async_trait, bail, failure};
use reqwest::{Client, Method, Response, StatusCode, header::CONTENT_LENGTH};
use serde::Deserialize;

use super::{Attempt, CONNECT_TIMEOUT, Fault, REQUEST_TIMEOUT, Service};
use crate::{Bytes, Condition, Entry, Environment, Object, UrlOptions, Version};

const SCOPE: &str = "https://www.googleapis.com/auth/devstorage.read_write";
const SIGN_IN: &str = "run `gcloud auth application-default login`, or set `GOOGLE_APPLICATION_CREDENTIALS`";

pub struct Google {
    client: Client,
    origin: String,
    bucket: String,
    identity: Identity,
}

enum Identity {
    Anonymous,
    Token(String),
    Account(AccessTokenCredentials),
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    generation: String,
    #[serde(default)]
    size: String,
    updated: Timestamp,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    items: Option<Vec<Metadata>>,
    next_page_token: Option<String>,
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        Self::Transient(error.into())
    }
}

impl Google {
    pub fn open(bucket: &str, mut options: UrlOptions, environment: &Environment) -> Result<Self> {
        let domain = options.take(&["universe_domain"]).unwrap_or_else(|| "googleapis.com".to_owned());
        let anonymous = options.flag(&["anonymous"])?;
        options.refuse_the_rest()?;
        let emulator = environment.get(&["STORAGE_EMULATOR_HOST"]);
        let identity =
            if anonymous || emulator.is_some() { Identity::Anonymous } else { identity(environment)? };
        let origin = match emulator {
            Some(host) if host.contains("://") => host.trim_end_matches('/').to_owned(),
            Some(host) => format!("http://{host}"),
            None => format!("https://storage.{domain}"),
        };
        let client = Client::builder().connect_timeout(CONNECT_TIMEOUT).timeout(REQUEST_TIMEOUT).build()?;
        Ok(Self { client, origin, bucket: bucket.to_owned(), identity })
    }

    fn object(&self, key: &str) -> String {
        format!("b/{}/o/{}", self.bucket, encoded(key))
    }

    /// Gives `None` for the one status that the caller expects instead of success.
    async fn send(
        &self,
        method: Method,
        path: String,
        body: Bytes,
        or: Option<StatusCode>,
    ) -> Attempt<Option<Response>> {
        let request = self.client.request(method, format!("{}/{path}", self.origin));
        let request = request.header(CONTENT_LENGTH, body.len()).body(body);
        let request = match &self.identity {
            Identity::Anonymous => request,
            Identity::Token(token) => request.bearer_auth(token),
            Identity::Account(account) => {
                let token = account.access_token().await.map_err(|error| {
                    let fault = if error.is_transient() { Fault::Transient } else { Fault::Permanent };
                    fault(Failure::from(error).within("cannot get Google credentials").with_hint(SIGN_IN))
                });
                request.bearer_auth(token?.token)
            }
        };
        let response = request.send().await?;
        let status = response.status();
        if status.is_success() || Some(status) == or {
            return Ok(status.is_success().then_some(response));
        }
        let answer: serde_json::Value = response.json().await.unwrap_or_default();
        let failure =
            failure!("{status}: {}", answer["error"]["message"].as_str().unwrap_or("no reason was given"));
        let busy = [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status);
        Err(if busy || status.is_server_error() {
            Fault::Transient(failure)
        } else {
            Fault::Permanent(failure)
        })
    }

    async fn ask<T: serde::de::DeserializeOwned>(&self, method: Method, path: String) -> Attempt<T> {
        let response = self.send(method, path, Bytes::new(), None).await?;
        Ok(response.ok_or_else(|| Fault::Permanent(failure!("there was no answer")))?.json().await?)
    }
}

fn encoded(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

/// In Pulumi's order: its own two variables, then the application default credentials.
fn identity(environment: &Environment) -> Result<Identity> {
    // The crate signs with the process's default provider, and panics if there is none.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let account = if let Some(text) = environment.get(&["GOOGLE_CREDENTIALS"]) {
        let key: serde_json::Value = serde_json::from_str(&text)
            .map_err(|_| Failure::new("`GOOGLE_CREDENTIALS` does not hold JSON"))?;
        match key["type"].as_str().unwrap_or_default() {
            "service_account" => {
                credentials::service_account::Builder::new(key).build_access_token_credentials()
            }
            "authorized_user" => {
                credentials::user_account::Builder::new(key).build_access_token_credentials()
            }
            "external_account" => {
                credentials::external_account::Builder::new(key).build_access_token_credentials()
            }
            other => bail!("plumb does not support the type `{other}` in `GOOGLE_CREDENTIALS`"),
        }
    } else if let Some(token) = environment.get(&["GOOGLE_OAUTH_ACCESS_TOKEN"]) {
        return Ok(Identity::Token(token));
    } else {
        credentials::Builder::default().with_scopes([SCOPE]).build_access_token_credentials()
    };
    account.map(Identity::Account).context("cannot get Google credentials").hint(SIGN_IN)
}

#[async_trait]
impl Service for Google {
    async fn get(&self, key: &str) -> Attempt<Option<Object>> {
        let path = format!("download/storage/v1/{}?alt=media", self.object(key));
        let Some(response) = self.send(Method::GET, path, Bytes::new(), Some(StatusCode::NOT_FOUND)).await?
        else {
            return Ok(None);
        };
        let generation = response.headers().get("x-goog-generation").and_then(|value| value.to_str().ok());
        let generation =
            generation.ok_or_else(|| Fault::Permanent(failure!("the answer has no generation")))?;
        Ok(Some(Object { version: Version(generation.to_owned()), bytes: response.bytes().await? }))
    }

    async fn put(&self, key: &str, bytes: Bytes, condition: &Condition) -> Attempt<Option<Version>> {
        let condition = match condition {
            Condition::Always => String::new(),
            Condition::Absent => "&ifGenerationMatch=0".to_owned(),
            Condition::Unchanged(Version(generation)) => format!("&ifGenerationMatch={generation}"),
        };
        let path = format!(
            "upload/storage/v1/b/{}/o?uploadType=media&name={}{condition}",
            self.bucket,
            encoded(key)
        );
        let Some(response) =
            self.send(Method::POST, path, bytes, Some(StatusCode::PRECONDITION_FAILED)).await?
        else {
            return Ok(None);
        };
        Ok(Some(Version(response.json::<Metadata>().await?.generation)))
    }

    async fn copy(&self, from: &str, to: &str) -> Attempt<()> {
        let path = format!("storage/v1/{}/copyTo/{}", self.object(from), self.object(to));
        self.send(Method::POST, path, Bytes::new(), None).await.map(drop)
    }

    async fn delete(&self, key: &str) -> Attempt<()> {
        let path = format!("storage/v1/{}", self.object(key));
        self.send(Method::DELETE, path, Bytes::new(), Some(StatusCode::NOT_FOUND)).await.map(drop)
    }

    async fn list(&self, prefix: &str) -> Attempt<Vec<Entry>> {
        let (mut entries, mut resume) = (Vec::new(), String::new());
        loop {
            let path = format!("storage/v1/b/{}/o?prefix={}{resume}", self.bucket, encoded(prefix));
            let page: Page = self.ask(Method::GET, path).await?;
            entries.extend(page.items.into_iter().flatten().map(|item| Entry {
                key: item.name,
                modified: item.updated,
                empty: matches!(item.size.as_str(), "" | "0"),
            }));
            let Some(token) = page.next_page_token.filter(|token| !token.is_empty()) else {
                return Ok(entries);
            };
            resume = format!("&pageToken={}", encoded(&token));
        }
    }

    fn impossible_version(&self) -> Option<Version> {
        Some(Version("1".to_owned()))
    }
}
