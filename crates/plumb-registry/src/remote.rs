//! The two protocols by which servers offer providers: a registry's and a network mirror's.

use std::collections::{BTreeMap, BTreeSet};

use plumb_core::{Diagnostic, Events, Result, bail, failure};
use reqwest::RequestBuilder;
use semver::Version;
use serde::{Deserialize, de::IgnoredAny};
use url::Url;

use crate::{
    DEFAULT_HOST, ProviderSource, Services, parse_version, platform,
    services::{Document, fetch},
    signature::{self, Standing},
};

const ENFORCE_EXPIRY: &str = "OPENTOFU_ENFORCE_GPG_EXPIRATION";

/// Where to get one package, and what its server promises of it.
pub struct Offer {
    pub request: RequestBuilder,
    /// The package must match one of these, if there are any.
    pub expected: BTreeSet<String>,
    /// The signed checksums of every platform's package, which make a lock file portable.
    pub signed: BTreeSet<String>,
}

pub struct Remote<'a> {
    pub services: &'a Services,
    pub source: &'a ProviderSource,
    pub events: &'a Events,
}

#[derive(Deserialize)]
struct RegistryVersions {
    versions: Vec<RegistryVersion>,
    /// Such as that the provider has moved, or is archived.
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct RegistryVersion {
    version: String,
    protocols: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Release {
    filename: String,
    download_url: String,
    shasums_url: String,
    shasums_signature_url: Option<String>,
    shasum: String,
    signing_keys: Option<SigningKeys>,
}

#[derive(Deserialize)]
struct SigningKeys {
    gpg_public_keys: Option<Vec<SigningKey>>,
}

#[derive(Deserialize)]
struct SigningKey {
    ascii_armor: String,
}

#[derive(Deserialize)]
struct MirrorVersions {
    versions: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct MirrorRelease {
    archives: BTreeMap<String, MirrorArchive>,
}

#[derive(Deserialize)]
struct MirrorArchive {
    url: String,
    #[serde(default)]
    hashes: BTreeSet<String>,
}

impl Remote<'_> {
    /// The versions in the provider's own registry that speak a protocol that plumb does.
    pub async fn registry_versions(&self) -> Result<Vec<Version>> {
        let url = self.registry_url("versions").await?;
        let listed = self.services.json::<RegistryVersions>(self.source.host(), &url).await?;
        let Some(Document { content: listed, .. }) = listed else { return Ok(Vec::new()) };
        for warning in listed.warnings.into_iter().flatten() {
            self.events
                .report(Diagnostic::warning(format!("the registry says of `{}`: {warning}", self.source)));
        }
        let is_spoken = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
        let usable = |entry: &RegistryVersion| {
            entry.protocols.as_ref().is_none_or(|all| all.is_empty() || all.iter().any(is_spoken))
        };
        let entries = listed.versions.into_iter().filter(usable);
        Ok(entries.filter_map(|entry| parse_version(&entry.version)).collect())
    }

    pub async fn registry_offer(&self, version: &Version) -> Result<Option<Offer>> {
        let (os, architecture) = plumb_plugin::platform();
        let url = self.registry_url(&format!("{version}/download/{os}/{architecture}")).await?;
        let Some(Document { content: release, url }) =
            self.services.json::<Release>(self.source.host(), &url).await?
        else {
            return Ok(None);
        };
        let sums = fetch_public(&url, &release.shasums_url).await?;
        let is_signed = self.check_signature(&url, &release, &sums).await?;
        let sums = String::from_utf8_lossy(&sums);
        let listed: Vec<(&str, &str)> = (sums.lines().filter_map(|line| line.split_once(' ')))
            .filter(|(sum, _)| sum.len() == 64 && sum.bytes().all(|digit| digit.is_ascii_hexdigit()))
            .map(|(sum, file)| (sum, file.trim().trim_start_matches('*')))
            .collect();
        if !listed.contains(&(&release.shasum, &release.filename)) {
            bail!(
                "the registry's checksum of `{}` is not in the release's list of checksums",
                release.filename
            );
        }
        Ok(Some(Offer {
            request: plumb_plugin::http_client()?.get(url.join(&release.download_url)?),
            expected: [format!("zh:{}", release.shasum)].into(),
            signed: listed.iter().filter(|_| is_signed).map(|(sum, _)| format!("zh:{sum}")).collect(),
        }))
    }

    /// OpenTofu's registry lists some providers with no key, and its own client installs them.
    async fn check_signature(&self, base: &Url, release: &Release, sums: &[u8]) -> Result<bool> {
        let keys = release
            .signing_keys
            .as_ref()
            .and_then(|keys| keys.gpg_public_keys.as_deref())
            .unwrap_or_default();
        let is_enforced = std::env::var("OPENTOFU_ENFORCE_GPG_VALIDATION").is_ok_and(|value| value == "true");
        if keys.is_empty() && self.source.host() == DEFAULT_HOST && !is_enforced {
            let warning =
                format!("the registry has no key for `{}`, so only its checksum is verified", self.source);
            self.events.report(Diagnostic::warning(warning));
            return Ok(false);
        }
        let address =
            release.shasums_signature_url.as_deref().ok_or_else(|| failure!("the release is not signed"))?;
        let signature = fetch_public(base, address).await?;
        if signature::verify(sums, &signature, keys.iter().map(|key| key.ascii_armor.as_str()))?
            == Standing::Expired
        {
            let fault = format!("the key that signed `{}` has expired", self.source);
            if std::env::var(ENFORCE_EXPIRY).is_ok_and(|value| value == "true") {
                return Err(
                    failure!("{fault}").with_hint(format!("to install it anyway, unset `{ENFORCE_EXPIRY}`"))
                );
            }
            self.events.report(Diagnostic::warning(fault));
        }
        Ok(true)
    }

    async fn registry_url(&self, rest: &str) -> Result<Url> {
        let base = self.services.discover(self.source.host(), "providers.v1").await?;
        Ok(base.join(&format!("{}/{}/{rest}", self.source.namespace(), self.source.name()))?)
    }

    pub async fn mirror_versions(&self, mirror: &Url) -> Result<Vec<Version>> {
        let url = mirror.join(&format!("./{}/index.json", self.source))?;
        let listed: Option<Document<MirrorVersions>> = self.services.json(mirror.authority(), &url).await?;
        let names = listed.into_iter().flat_map(|listed| listed.content.versions.into_keys());
        Ok(names.filter_map(|name| parse_version(&name)).collect())
    }

    pub async fn mirror_offer(&self, mirror: &Url, version: &Version) -> Result<Option<Offer>> {
        let url = mirror.join(&format!("./{}/{version}.json", self.source))?;
        let release = self.services.json::<MirrorRelease>(mirror.authority(), &url).await?;
        let Some(Document { mut content, url }) = release else { return Ok(None) };
        let Some(archive) = content.archives.remove(&platform()) else { return Ok(None) };
        let request = plumb_plugin::http_client()?.get(url.join(&archive.url)?);
        Ok(Some(Offer { request, expected: archive.hashes, signed: BTreeSet::new() }))
    }
}

/// A release's files may be on any host, so they are asked for with no token.
async fn fetch_public(base: &Url, address: &str) -> Result<Vec<u8>> {
    let url = base.join(address)?;
    let found = fetch(plumb_plugin::http_client()?.get(url.clone())).await?;
    found.map(|found| found.content).ok_or_else(|| failure!("the release's file {} is missing", url.path()))
}
