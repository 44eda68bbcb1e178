//! Where plugins are downloaded from.

use std::path::Path;

use plumb_core::{Context, PackageSpec, Result, bail, failure};
use plumb_plugin::{Downloaded, http_client};
use reqwest::{RequestBuilder, StatusCode};
use semver::Version;
use serde::Deserialize;

use super::{Installed, git::Repository};
use crate::parse_version;

const PULUMI_RELEASES: &str = "https://get.pulumi.com/releases/plugins";

#[derive(Debug, PartialEq)]
enum Source {
    /// `host` is that of the API.
    GitHub {
        host: String,
        repository: String,
    },
    GitLab {
        host: String,
        project: String,
    },
    /// A folder of archives, which may hold `${NAME}`, `${VERSION}`, `${OS}` and `${ARCH}`.
    Folder(String),
    Git(Repository),
}

#[derive(Deserialize)]
struct Release {
    tag_name: String,
    #[serde(default)]
    assets: serde_json::Value,
}

/// The sources to try, in order.
fn sources(kind: &str, spec: &PackageSpec) -> Result<Vec<Source>> {
    let prefix =
        if matches!(kind, "converter" | "tool") { format!("pulumi-{kind}") } else { "pulumi".to_owned() };
    let repository = format!("{prefix}-{}", spec.name);
    let url = spec
        .download_url
        .as_deref()
        .map_or_else(|| format!("github://api.github.com/pulumi/{repository}"), str::to_owned);
    let overrides = std::env::var("PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES").unwrap_or_default();
    match overridden(&url, &overrides).context("PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES")? {
        Some(url) => Ok(vec![Source::parse(&url, &repository)?]),
        None if spec.download_url.is_some() => Ok(vec![Source::parse(&url, &repository)?]),
        None => Ok(vec![Source::parse(&url, &repository)?, Source::Folder(PULUMI_RELEASES.to_owned())]),
    }
}

/// Applies the first of the `regex=url` pairs that matches. The URL may name the regex's groups.
fn overridden(url: &str, overrides: &str) -> Result<Option<String>> {
    for pair in overrides.split(',').filter(|pair| !pair.is_empty()) {
        let (pattern, target) =
            pair.split_once('=').ok_or_else(|| failure!("`{pair}` is not of the form REGEX=URL"))?;
        let pattern = regex::Regex::new(pattern)?;
        if let Some(found) = pattern.captures(url) {
            let mut target = target.to_owned();
            for (index, name) in pattern.capture_names().enumerate().collect::<Vec<_>>().into_iter().rev() {
                let text = found.get(index).map_or("", |group| group.as_str());
                target = target.replace(&format!("${index}"), text);
                target = name.map_or(target.clone(), |name| target.replace(&format!("${{{name}}}"), text));
            }
            return Ok(Some(target));
        }
    }
    Ok(None)
}

impl Source {
    fn parse(url: &str, default_repository: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let parts: Vec<&str> = rest.trim_end_matches('/').split('/').collect();
        Ok(match (scheme, &parts[..]) {
            ("http" | "https", _) => Self::Folder(url.trim_end_matches('/').to_owned()),
            ("github", [host, owner]) => {
                Self::GitHub { host: (*host).into(), repository: format!("{owner}/{default_repository}") }
            }
            ("github", [host, owner, name]) => {
                Self::GitHub { host: (*host).into(), repository: format!("{owner}/{name}") }
            }
            ("gitlab", [host, project]) => Self::GitLab { host: (*host).into(), project: (*project).into() },
            ("git", _) => Self::Git(Repository::parse(rest)?),
            _ => bail!(
                "`{url}` is none of https://..., git://..., github://HOST/OWNER[/REPOSITORY] and gitlab://HOST/PROJECT"
            ),
        })
    }

    fn token(&self) -> Option<String> {
        match self {
            Self::GitHub { .. } => plumb_os::env::variable("GITHUB_TOKEN"),
            Self::GitLab { .. } => plumb_os::env::variable("GITLAB_TOKEN"),
            Self::Folder(_) | Self::Git(_) => None,
        }
    }

    /// Gives the plugin's archive, unless the source has put its files in `folder` itself.
    async fn download(&self, plugin: &Installed, folder: &Path) -> Result<Option<Downloaded>> {
        let Installed { kind, name, version, .. } = plugin;
        let (os, arch) = plumb_plugin::platform();
        let file = format!("pulumi-{kind}-{name}-v{version}-{os}-{arch}.tar.gz");
        let mut token = self.token();
        let request = match self {
            Self::Git(repository) => return repository.check_out(version, folder).await.map(|()| None),
            Self::Folder(folder) => {
                let parts = [
                    ("${NAME}", &**name),
                    ("${VERSION}", &version.to_string()),
                    ("${OS}", os),
                    ("${ARCH}", arch),
                ];
                let folder = parts.iter().fold(folder.clone(), |url, (key, value)| url.replace(key, value));
                get(&format!("{folder}/{}", file.replace('+', "%2B")), &token)?
            }
            Self::GitLab { host, project } => get(
                &format!("https://{host}/api/v4/projects/{project}/releases/v{version}/downloads/{file}"),
                &token,
            )?,
            // A public release can be had without the API, which has a rate limit.
            Self::GitHub { host, repository }
                if host == "api.github.com" && repository.starts_with("pulumi/") =>
            {
                http_client()?
                    .get(format!("https://github.com/{repository}/releases/download/v{version}/{file}"))
            }
            Self::GitHub { host, repository } => {
                let release = release(
                    &format!("https://{host}/repos/{repository}/releases/tags/v{version}"),
                    &mut token,
                )
                .await?;
                let asset =
                    release.assets.as_array().into_iter().flatten().find(|asset| asset["name"] == *file);
                let url = asset.and_then(|asset| asset["url"].as_str());
                get(
                    url.ok_or_else(|| failure!("the release v{version} of {repository} has no `{file}`").with_hint("choose a version that is built for this platform, or use `plumb plugin install --file`"))?,
                    &token,
                )?
            }
        };
        plumb_plugin::download(
            &format!("{name} {version}"),
            request.header("Accept", "application/octet-stream"),
        )
        .await
        .map(Some)
    }
}

fn get(url: &str, token: &Option<String>) -> Result<RequestBuilder> {
    Ok(token.iter().fold(http_client()?.get(url), RequestBuilder::bearer_auth))
}

/// A token that has lapsed, or is for other repositories, is refused even a public release. So it is dropped.
async fn release(url: &str, token: &mut Option<String>) -> Result<Release> {
    let mut response = plumb_plugin::send(get(url, token)?).await?;
    if matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) && token.take().is_some()
    {
        response = plumb_plugin::send(get(url, token)?).await?;
    }
    if !response.status().is_success() {
        let failure = failure!("could not get {url}: the server answered {}", response.status());
        return Err(
            failure.with_hint("for a private repository or a rate limit, set GITHUB_TOKEN or GITLAB_TOKEN")
        );
    }
    response.json().await.with_context(|| format!("{url} does not describe a release"))
}

pub async fn latest_version(kind: &str, spec: &PackageSpec) -> Result<Version> {
    let source = sources(kind, spec)?.swap_remove(0);
    let url = match &source {
        Source::GitHub { host, repository } => format!("https://{host}/repos/{repository}/releases/latest"),
        Source::GitLab { host, project } => {
            format!("https://{host}/api/v4/projects/{project}/releases/permalink/latest")
        }
        Source::Git(repository) => return repository.latest_version().await,
        Source::Folder(_) => {
            return Err(failure!("a folder of archives does not say which version is the latest")
                .with_hint("name the version"));
        }
    };
    let tag = release(&url, &mut source.token()).await?.tag_name;
    parse_version(&tag).ok_or_else(|| failure!("the latest release, `{tag}`, is not a semantic version"))
}

/// Puts the plugin's files in `folder`, from the first source that has them.
pub(super) async fn fetch(plugin: &Installed, spec: &PackageSpec, folder: &Path) -> Result<()> {
    let (os, arch) = plumb_plugin::platform();
    let checksum = spec.checksums.get(&format!("{os}-{arch}"));
    let mut failures = Vec::new();
    for source in sources(&plugin.kind, spec)? {
        match source.download(plugin, folder).await {
            Ok(Some(archive)) => {
                checksum.map_or(Ok(()), |checksum| archive.verify(checksum))?;
                return extract(archive.file.path(), folder).await;
            }
            Ok(None) if checksum.is_some() => {
                bail!("a Git source has no archive to check against a checksum")
            }
            Ok(None) => return Ok(()),
            Err(failure) => failures.push(failure),
        }
    }
    Err(failures.swap_remove(0))
}

pub(super) async fn extract(archive: &Path, folder: &Path) -> Result<()> {
    let (archive, folder) = (archive.to_owned(), folder.to_owned());
    tokio::task::spawn_blocking(move || plumb_plugin::extract_tar_gz(&archive, &folder)).await?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_github_source_may_leave_out_its_repository() {
        let expected = Source::GitHub { host: "git.example".into(), repository: "acme/pulumi-db".into() };
        assert_eq!(Source::parse("github://git.example/acme", "pulumi-db").unwrap(), expected);
        assert!(Source::parse("github://git.example", "pulumi-db").is_err());
    }

    #[tokio::test]
    async fn a_public_release_is_found_in_spite_of_a_lapsed_token() {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let url = format!("http://{}/latest", server.server_addr());
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let has_token = request.headers().iter().any(|header| header.field.equiv("authorization"));
                let response = tiny_http::Response::from_string(r#"{"tag_name": "v1.0.0"}"#);
                request.respond(response.with_status_code(if has_token { 401 } else { 200 })).unwrap();
            }
        });
        let mut token = Some("lapsed".to_owned());
        assert_eq!(release(&url, &mut token).await.unwrap().tag_name, "v1.0.0");
        assert_eq!(token, None);
    }

    #[test]
    fn an_override_can_use_what_it_matched() {
        let overrides =
            "^gitlab=x,^github://[^/]+/(?P<owner>[^/]+)/(.+)=https://mirror.example/${owner}/$2/${VERSION}";
        let url = overridden("github://api.github.com/pulumi/pulumi-db", overrides).unwrap();
        assert_eq!(url.unwrap(), "https://mirror.example/pulumi/pulumi-db/${VERSION}");
    }
}
