//! Random keys that a key service wraps. The service is called once for each command, never for each secret.

mod aws_kms;
mod vault;

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::{Context, Failure, Result, failure};
use plumb_store::{Environment, UrlOptions};
use reqwest::{ClientBuilder, RequestBuilder, StatusCode};
use serde_json::Value;

use super::key::{KEY_BYTES, Key, random};

const ATTEMPTS: u32 = 4;
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
enum Direction {
    Wrap,
    Unwrap,
}

pub async fn open(url: &str, encrypted_key: &str, environment: &Environment) -> Result<Key> {
    let wrapped =
        BASE64_STANDARD.decode(encrypted_key).context("the stack's `encryptedkey` is not base64")?;
    let url = environment.get(&["PULUMI_CLOUD_SECRET_OVERRIDE"]).unwrap_or_else(|| url.to_owned());
    let key = call(&url, Direction::Unwrap, &wrapped, environment).await;
    Key::new(&key.with_context(|| format!("cannot decrypt the stack's key with `{url}`"))?)
}

/// A new key, and its `encryptedkey`.
pub async fn create(url: &str, environment: &Environment) -> Result<(String, Key)> {
    let key: [u8; KEY_BYTES] = random()?;
    let wrapped = call(url, Direction::Wrap, &key, environment).await;
    Ok((
        BASE64_STANDARD.encode(wrapped.with_context(|| format!("cannot make a key with `{url}`"))?),
        Key::new(&key)?,
    ))
}

async fn call(url: &str, direction: Direction, bytes: &[u8], environment: &Environment) -> Result<Vec<u8>> {
    // Not parsed as a URL: a key's name may be an ARN, whose colons no host may have.
    let (scheme, rest) = url.split_once("://").unwrap_or((url, ""));
    let (name, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (name, options) = (name.trim_start_matches('/'), UrlOptions::parse(query));
    match scheme {
        "awskms" | "hashivault" if name.is_empty() => Err(failure!("the URL names no key")
            .with_hint("write one such as `awskms://alias/NAME` or `hashivault://KEY`")),
        "awskms" => Box::pin(aws_kms::call(name, options, direction, bytes, environment)).await,
        "hashivault" => vault::call(name, options, direction, bytes, environment).await,
        _ => Err(failure!("plumb does not support the `{scheme}` secrets provider").with_hint(
            "use `passphrase`, `awskms://KEY` or `hashivault://KEY`; `pulumi stack change-secrets-provider` \
             converts an existing stack",
        )),
    }
}

/// A standby server redirects to the active one, and the key and the token go along: never out of TLS.
fn client(address: &str) -> ClientBuilder {
    reqwest::Client::builder().timeout(TIMEOUT).https_only(address.starts_with("https://"))
}

/// Sends a request that is safe to repeat, and gives the field at `pointer` in its answer.
async fn answer(request: impl Fn() -> RequestBuilder, pointer: &str) -> Result<String> {
    let mut attempt = 0;
    loop {
        attempt += 1;
        let (failure, transient) = match request().send().await {
            Err(error) => (Failure::from(error), true),
            Ok(response) => {
                let status = response.status();
                let body: Value = response.json().await.unwrap_or_default();
                if let Some(field) = body.pointer(pointer).and_then(Value::as_str) {
                    return Ok(field.to_owned());
                }
                let words =
                    ["/__type", "/message", "/Message", "/errors/0"].map(|at| body.pointer(at)?.as_str());
                let reason = words.into_iter().flatten().collect::<Vec<_>>().join(": ");
                // With 412, a replica of Vault says that it has not caught up yet.
                let busy = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::PRECONDITION_FAILED)
                    || reason.contains("Throttling");
                (failure!("the service answered {status}: {reason}"), busy || status.is_server_error())
            }
        };
        if !transient || attempt == ATTEMPTS {
            return Err(failure);
        }
        tokio::time::sleep(Duration::from_millis(100 << attempt)).await;
    }
}
