//! What the `source` of a module call can say.

use std::{fmt, path::PathBuf, str::FromStr};

use plumb_core::{Failure, Result, bail, failure};
use url::Url;

use crate::{DEFAULT_HOST, is_host, is_name};

/// Where a module comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModuleSource {
    /// A folder beside the caller: `./network`.
    Local(String),
    /// A folder of a package that has to be fetched. `folder` is empty for the package's top.
    Packaged { package: ModulePackage, folder: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ModulePackage {
    /// `path` is `namespace/name/system`.
    Registry {
        host: String,
        path: String,
    },
    Git(Url),
    /// An archive, or a page that says where the module is.
    Web(Url),
    /// A folder or an archive, by its absolute path.
    Disk(PathBuf),
    /// A kind of source that plumb can use only once `tofu get` has fetched it.
    Foreign {
        kind: String,
        address: String,
    },
}

impl FromStr for ModuleSource {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self> {
        if ["./", "../", ".\\", "..\\"].iter().any(|start| text.starts_with(start)) {
            return Ok(Self::Local(text.replace('\\', "/")));
        }
        let (address, folder) = split_folder(text);
        if folder.starts_with('/') || folder.split(['/', '\\']).any(|part| part == "..") {
            bail!("the folder `{folder}` is outside the module's package");
        }
        let (package, inner) = package(&address)?;
        let parts: Vec<&str> =
            inner.split('/').chain(folder.split('/')).filter(|part| !["", "."].contains(part)).collect();
        Ok(Self::Packaged { package, folder: parts.join("/") })
    }
}

/// Takes out the `//folder` part, which comes before any query.
fn split_folder(text: &str) -> (String, &str) {
    let (path, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let after_scheme = path.find("://").map_or(0, |at| at + 3);
    match path[after_scheme..].find("//").map(|at| at + after_scheme) {
        Some(at) => (format!("{}{query}", &path[..at]), &path[at + 2..]),
        None => (text.to_owned(), ""),
    }
}

/// The package, and any folder that a shorthand names in it.
fn package(address: &str) -> Result<(ModulePackage, &str)> {
    let forced = address.split_once("::").filter(|(kind, _)| kind.chars().all(|c| c.is_ascii_alphanumeric()));
    let (kind, rest) = forced.unwrap_or(("", address));
    let foreign = |kind: &str| ModulePackage::Foreign { kind: kind.to_owned(), address: address.to_owned() };
    let (path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
    let package = match (kind, &path.splitn(4, '/').collect::<Vec<_>>()[..]) {
        ("" | "git", [host @ ("github.com" | "bitbucket.org"), owner, name, inner @ ..]) => {
            let url = format!("https://{host}/{owner}/{}.git{query}", name.trim_end_matches(".git"));
            return Ok((ModulePackage::Git(parse_url(&url)?), inner.first().copied().unwrap_or_default()));
        }
        ("" | "git", _) if let Some(url) = scp_style(rest) => ModulePackage::Git(parse_url(&url)?),
        ("git", _) if rest.starts_with('/') => ModulePackage::Git(parse_url(&format!("file://{rest}"))?),
        ("git", _) => ModulePackage::Git(parse_url(rest)?),
        ("" | "file", _) if std::path::Path::new(rest).is_absolute() => ModulePackage::Disk(rest.into()),
        ("" | "http" | "https" | "file", _) if rest.contains("://") => match parse_url(rest)? {
            url if matches!(url.scheme(), "http" | "https") => ModulePackage::Web(url),
            url if url.scheme() == "git" => ModulePackage::Git(url),
            url if url.scheme() == "file" => ModulePackage::Disk(url.to_file_path().map_err(|()| invalid())?),
            url => foreign(url.scheme()),
        },
        ("", [host, ..]) if host.ends_with(".amazonaws.com") => foreign("s3"),
        ("", [host, ..]) if host.ends_with(".googleapis.com") => foreign("gcs"),
        ("", _) => registry_package(rest).ok_or_else(invalid)?,
        (other, _) => foreign(other),
    };
    Ok((package, ""))
}

/// `git@host:path`, as a URL.
fn scp_style(address: &str) -> Option<String> {
    let (login, path) = address.split_once(':').filter(|_| !address.contains("://"))?;
    (login.contains('@') && !login.contains('/'))
        .then(|| format!("ssh://{login}/{}", path.trim_start_matches('/')))
}

fn registry_package(address: &str) -> Option<ModulePackage> {
    let parts: Vec<&str> = address.split('/').collect();
    let (host, path) = match &parts[..] {
        [_, _, _] => (DEFAULT_HOST, &parts[..]),
        [host, _, _, _] => (*host, &parts[1..]),
        _ => return None,
    };
    (is_host(host) && path.iter().all(|part| is_name(part)))
        .then(|| ModulePackage::Registry { host: host.to_lowercase(), path: path.join("/") })
}

fn parse_url(text: &str) -> Result<Url> {
    Url::parse(text).map_err(|_| invalid())
}

// The source is not quoted, since it may hold a password.
fn invalid() -> Failure {
    failure!("this is not a module source").with_hint(
        "write a path that starts with `./` or `../`, `NAMESPACE/NAME/SYSTEM`, `git::URL`, or the URL of an archive",
    )
}

impl ModulePackage {
    /// Its name for messages, with no password and no query.
    pub fn label(&self) -> String {
        match self {
            Self::Git(url) | Self::Web(url) => {
                format!("{}{}", url.host_str().unwrap_or_default(), url.path())
            }
            Self::Foreign { kind, .. } => format!("the `{kind}` source"),
            Self::Registry { .. } | Self::Disk(_) => self.to_string(),
        }
    }
}

impl fmt::Display for ModulePackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry { host, path } => write!(f, "{host}/{path}"),
            Self::Git(url) => write!(f, "git::{url}"),
            Self::Web(url) => url.fmt(f),
            Self::Disk(path) => write!(f, "file://{}", path.display()),
            Self::Foreign { address, .. } => address.fmt(f),
        }
    }
}

/// As OpenTofu records it.
impl fmt::Display for ModuleSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => path.fmt(f),
            Self::Packaged { package, folder } if folder.is_empty() => package.fmt(f),
            Self::Packaged { package, folder } => {
                let package = package.to_string();
                let (path, query) = package.split_at(package.find('?').unwrap_or(package.len()));
                write!(f, "{path}//{folder}{query}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ModuleSource;

    #[test]
    fn shorthands_are_spelt_out() {
        for (written, full) in [
            ("team/net/aws//modules/a", "registry.opentofu.org/team/net/aws//modules/a"),
            ("github.com/team/net/sub?ref=v1", "git::https://github.com/team/net.git//sub?ref=v1"),
            ("git@example.com:team/net.git//a?ref=v1", "git::ssh://git@example.com/team/net.git//a?ref=v1"),
            ("https://example.com/net.zip//a", "https://example.com/net.zip//a"),
            ("s3::https://example.com/net.zip", "s3::https://example.com/net.zip"),
        ] {
            let source: ModuleSource = written.parse().unwrap();
            assert_eq!(source.to_string(), full);
            assert_eq!(full.parse::<ModuleSource>().unwrap(), source);
        }
    }

    #[test]
    fn a_bare_folder_or_an_escape_is_refused() {
        for written in ["", "modules/net", "team/net/aws//../x", "team/../aws"] {
            assert!(written.parse::<ModuleSource>().is_err(), "{written}");
        }
    }
}
