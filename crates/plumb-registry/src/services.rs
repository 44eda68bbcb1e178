use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use plumb_core::{Context, Result, bail, failure};
use reqwest::{RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use url::{Host, Url};

use crate::{CliConfig, credentials_helper::CredentialsHelper};

/// The most that a registry's answer may hold.
const LARGEST_DOCUMENT: usize = 64 << 20;

/// Finds what a registry host offers, and speaks to it with the user's token.
pub struct Services {
    tokens: BTreeMap<String, String>,
    helper: Option<CredentialsHelper>,
    /// By host: what the helper said. It may ask the user to unlock a store, so it runs once for each.
    helped: tokio::sync::Mutex<HashMap<String, Option<String>>>,
    /// By host: the address of each service.
    known: Mutex<HashMap<String, BTreeMap<String, String>>>,
}

/// What a server sent.
pub struct Document<T> {
    pub content: T,
    /// Where it was, after any redirects. The addresses in it are relative to this.
    pub url: Url,
}

impl Services {
    pub fn new(config: &CliConfig) -> Self {
        Self {
            tokens: config.tokens.clone(),
            helper: config.helper.clone(),
            helped: Default::default(),
            known: Mutex::new(config.services.clone().into_iter().collect()),
        }
    }

    /// Where `host` serves a protocol, such as `providers.v1` or `modules.v1`. It ends in a slash.
    pub async fn discover(&self, host: &str, service: &str) -> Result<Url> {
        let document = Url::parse(&format!("https://{host}/.well-known/terraform.json"))?;
        if !self.known.lock().contains_key(host) {
            let Document::<BTreeMap<String, serde_json::Value>> { content, url } =
                self.json(host, &document).await?.ok_or_else(|| {
                    failure!("`{host}` is not a registry").with_hint("check the host in the `source`")
                })?;
            let addresses = content
                .into_iter()
                .filter_map(|(name, at)| Some((name, url.join(at.as_str()?).ok()?.into())));
            self.known.lock().insert(host.to_owned(), addresses.collect());
        }
        let address = self.known.lock().get(host).and_then(|services| services.get(service).cloned());
        let address = address.ok_or_else(|| failure!("`{host}` does not offer `{service}`"))?;
        let url = document.join(&format!("{}/", address.trim_end_matches('/')))?;
        require_private_channel(&url).map(|()| url)
    }

    /// A request that carries the token for `host`, if the user has one. Only for that host's services.
    pub async fn get(&self, host: &str, url: &Url) -> Result<RequestBuilder> {
        let request = plumb_plugin::http_client()?.get(url.clone());
        Ok(match self.token(host).await? {
            Some(token) => request.bearer_auth(token),
            None => request,
        })
    }

    async fn token(&self, host: &str) -> Result<Option<String>> {
        let (None, Some(helper)) = (self.tokens.get(host), &self.helper) else {
            return Ok(self.tokens.get(host).cloned());
        };
        let mut helped = self.helped.lock().await;
        if !helped.contains_key(host) {
            helped.insert(host.to_owned(), helper.token(host).await?);
        }
        Ok(helped.get(host).cloned().flatten())
    }

    /// A document from one of `host`'s services. `None` if there is no such document.
    pub async fn json<T: DeserializeOwned>(&self, host: &str, url: &Url) -> Result<Option<Document<T>>> {
        let Some(Document { content, url }) = fetch(self.get(host, url).await?).await? else {
            return Ok(None);
        };
        let content = serde_json::from_slice(&content)
            .with_context(|| format!("`{host}` sent an invalid {}", url.path()))?;
        Ok(Some(Document { content, url }))
    }
}

/// A small file. `None` if the server has none.
pub(crate) async fn fetch(request: RequestBuilder) -> Result<Option<Document<Vec<u8>>>> {
    let mut response = plumb_plugin::send(request).await?;
    let place = format!("{}{}", response.url().origin().ascii_serialization(), response.url().path());
    match response.status() {
        StatusCode::NOT_FOUND => return Ok(None),
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
            return Err(failure!("{place} answered {status}").with_hint(
                "give the host's token in a `credentials` block of the CLI configuration, or in `TF_TOKEN_<host>`",
            ));
        }
        status if !status.is_success() => bail!("{place} answered {status}"),
        _ => {}
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url).context(&place)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > LARGEST_DOCUMENT {
            bail!("{place} sent more than {} MiB", LARGEST_DOCUMENT >> 20);
        }
    }
    Ok(Some(Document { content: bytes, url: response.url().clone() }))
}

/// Tokens, keys and checksums must not cross a network in the clear.
pub(crate) fn require_private_channel(url: &Url) -> Result<()> {
    let is_local = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    if url.scheme() == "https" || (url.scheme() == "http" && is_local) {
        return Ok(());
    }
    bail!("the registry or mirror at {} must use https", url.origin().ascii_serialization())
}
