//! Gets a module's package from wherever it is.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use itertools::Itertools;
use plumb_core::{Context, Result, bail, failure};
use regex::Regex;
use reqwest::RequestBuilder;
use semver::Version;
use serde::Deserialize;
use url::Url;

use super::{ModulePackage, ModuleSource};
use crate::{Constraints, Services, installer::blocking, parse_version};

/// How many times one page may point at another.
const MOST_POINTERS: usize = 10;
const ARCHIVE_KINDS: [&str; 10] =
    ["zip", "tar.gz", "tgz", "tar", "tar.bz2", "tbz2", "tar.xz", "txz", "tar.zst", "tzst"];

/// The newest version that a registry has and the constraints allow.
pub(super) async fn choose_version(
    services: &Services,
    host: &str,
    path: &str,
    wanted: &Constraints,
) -> Result<Version> {
    #[derive(Deserialize)]
    struct Listing {
        modules: Vec<Listed>,
    }
    #[derive(Deserialize)]
    struct Listed {
        versions: Vec<Release>,
    }
    #[derive(Deserialize)]
    struct Release {
        version: String,
    }
    let url = services.discover(host, "modules.v1").await?.join(&format!("{path}/versions"))?;
    let listing: Listing = services
        .json(host, &url)
        .await?
        .ok_or_else(|| {
            failure!("the registry has no such module")
                .with_hint("check its `source`; a private registry needs a token in `TF_TOKEN_<host>`")
        })?
        .content;
    let releases = listing.modules.iter().flat_map(|module| &module.versions);
    let offered: Vec<Version> =
        releases.filter_map(|release| parse_version(&release.version)).sorted().collect();
    wanted.newest(&offered).cloned().ok_or_else(|| {
        failure!("no version fits `{wanted}`")
            .with_hint(format!("the newest are {}", offered.iter().rev().take(5).join(", ")))
    })
}

/// Where a registry says that one version of a module is.
pub(super) async fn locate(
    services: &Services,
    host: &str,
    path: &str,
    version: &Version,
) -> Result<ModuleSource> {
    let url = services.discover(host, "modules.v1").await?.join(&format!("{path}/{version}/download"))?;
    let source = follow_pointer(services.get(host, &url).await?).await?;
    match &source {
        ModuleSource::Packaged { package: ModulePackage::Disk(_), .. } => {
            bail!("the registry points at a local file")
        }
        _ => Ok(source),
    }
}

/// Fills the empty `folder` with a package, and gives the path of the module within it.
pub(super) async fn fetch(mut source: ModuleSource, folder: &Path) -> Result<PathBuf> {
    let mut inside = PathBuf::new();
    for _ in 0..MOST_POINTERS {
        let ModuleSource::Packaged { package, folder: part } = source else { break };
        inside = Path::new(&part).join(inside);
        match package {
            ModulePackage::Git(url) => plumb_plugin::check_out(&url, folder).await?,
            ModulePackage::Web(url) if let Some(kind) = archive_kind(&url) => {
                download(&url, kind, folder).await?
            }
            ModulePackage::Web(mut url) => {
                url.query_pairs_mut().append_pair("terraform-get", "1");
                source = follow_pointer(plumb_plugin::http_client()?.get(url)).await?;
                continue;
            }
            ModulePackage::Disk(archive) => {
                let kind = kind_by_name(&archive.to_string_lossy())
                    .ok_or_else(|| failure!("it is not a folder or an archive"))?;
                unpack(archive, kind.to_owned(), folder).await?;
            }
            ModulePackage::Foreign { kind, .. } => {
                return Err(failure!("plumb cannot fetch `{kind}` sources")
                    .with_hint("run `tofu get`: plumb uses the modules that it installs"));
            }
            ModulePackage::Registry { .. } => break,
        }
        return Ok(inside);
    }
    bail!("its server does not point at a package")
}

/// Reads the source that a response gives: in a header, as JSON, or in a page's `meta` element.
async fn follow_pointer(request: RequestBuilder) -> Result<ModuleSource> {
    static META: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r#"<meta\s+name=["']terraform-get["']\s+content=["']([^"']+)"#));
    let response =
        plumb_plugin::send(request).await?.error_for_status().map_err(reqwest::Error::without_url)?;
    let base = response.url().clone();
    let location = match response.headers().get("x-terraform-get") {
        Some(header) => header.to_str()?.to_owned(),
        None => {
            let body = response.text().await.map_err(reqwest::Error::without_url)?;
            let json: serde_json::Value = serde_json::from_str(&body).unwrap_or_default();
            let meta = META.clone()?.captures(&body).map(|found| found[1].replace("&amp;", "&"));
            let location = json["location"].as_str().map(str::to_owned).or(meta);
            location.ok_or_else(|| failure!("the server does not say where the module is"))?
        }
    };
    let is_relative = ["/", "./", "../"].iter().any(|start| location.starts_with(start));
    if is_relative { base.join(&location)?.as_str().parse() } else { location.parse() }
}

fn archive_kind(url: &Url) -> Option<String> {
    let named = url.query_pairs().find(|(name, _)| name == "archive").map(|(_, kind)| kind.into_owned());
    named.or_else(|| kind_by_name(url.path()).map(str::to_owned))
}

fn kind_by_name(name: &str) -> Option<&'static str> {
    ARCHIVE_KINDS.into_iter().find(|kind| name.strip_suffix(kind).is_some_and(|stem| stem.ends_with('.')))
}

async fn download(source: &Url, kind: String, folder: &Path) -> Result<()> {
    // The other parameters may be signed, so they stay exactly as they were written.
    let is_ours = |pair: &&str| pair.starts_with("archive=") || pair.starts_with("checksum=");
    let query = source.query().unwrap_or_default().split('&').filter(|pair| !is_ours(pair)).join("&");
    let mut url = source.clone();
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));
    let label = ModulePackage::Web(url.clone()).label();
    let downloaded = plumb_plugin::download(&label, plumb_plugin::http_client()?.get(url)).await?;
    if let Some((_, checksum)) = source.query_pairs().find(|(name, _)| name == "checksum") {
        let expected = hex::decode(checksum.trim_start_matches("sha256:")).ok().filter(|sum| sum.len() == 32);
        downloaded.verify(&expected.ok_or_else(|| failure!("plumb supports only `checksum=sha256:HEX`"))?)?;
    }
    unpack(downloaded.file.path().to_owned(), kind, folder).await
}

async fn unpack(archive: PathBuf, kind: String, folder: &Path) -> Result<()> {
    let folder = folder.to_owned();
    let unpacked = blocking(move || match &*kind {
        "zip" => plumb_plugin::extract_zip(&archive, &folder),
        "tar.gz" | "tgz" => plumb_plugin::extract_tar_gz(&archive, &folder),
        "tar" => plumb_plugin::extract_tar(fs_err::File::open(&archive)?, &folder),
        _ => Err(failure!("plumb does not support `{kind}` archives")
            .with_hint("use `zip` or `tar.gz`, or run `tofu get`: plumb uses the modules that it installs")),
    });
    unpacked.await.context("cannot unpack it")
}
