//! Names of published releases, and fetching them with the user's own tools and settings.

use std::{
    fmt,
    process::{Command, Stdio},
    str::FromStr,
};

use plumb_core::{Context, Failure, FailureKind, Result, bail, failure};

use crate::Release;

/// Where a release is published.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Registry {
    Npm,
    Python,
    Terraform,
    /// A Pulumi resource plugin.
    Plugin,
}

/// One published release: `@pulumi/gcp@6.67.0`, `pulumi-gcp==6.67.0`, `hashicorp/aws@6.45.0`, `gcp@6.67.0`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    pub registry: Registry,
    pub name: String,
    pub version: String,
}

impl Spec {
    /// The form of `name` says where it is published, unless it starts with `npm:` or `pypi:`.
    pub fn new(name: &str, version: &str) -> Result<Self> {
        let (registry, name) = match name.split_once(':') {
            Some(("npm", name)) => (Registry::Npm, name),
            Some(("pypi", name)) => (Registry::Python, name),
            _ if name.starts_with('@') => (Registry::Npm, name),
            _ if name.contains('/') => (Registry::Terraform, name),
            _ if name.starts_with("pulumi-") || name.starts_with("pulumi_") => (Registry::Python, name),
            _ => (Registry::Plugin, name),
        };
        // npm and pip also take paths, addresses and repositories here, and run code to build those.
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-+!".contains(c))
        };
        let is_name = match (registry, name.strip_prefix('@')) {
            (Registry::Terraform, _) => true,
            (Registry::Npm, Some(scoped)) => {
                scoped.split_once('/').is_some_and(|(a, b)| is_word(a) && is_word(b))
            }
            _ => is_word(name),
        };
        if !is_name || !is_word(version) {
            bail!("`{name}` and `{version}` are not a package's name and version");
        }
        let number = version.strip_prefix('v').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        Ok(Self { registry, name: name.to_owned(), version: number.unwrap_or(version).to_owned() })
    }

    /// Downloads an npm or Python package and reads it. This blocks.
    pub fn fetch(&self) -> Result<Release> {
        let folder = tempfile::tempdir()?;
        let mut command = self.downloader()?;
        let output = command.arg(folder.path()).arg(self.to_string()).stdin(Stdio::null()).output()?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(failure!("could not fetch `{self}`:\n{}", said.trim())
                .with_hint("check the name and the version, or give the path of a downloaded package"));
        }
        let file = fs_err::read_dir(folder.path())?.next();
        let file = file.ok_or_else(|| failure!("fetching `{self}` gave no file"))??;
        Release::open(&file.path()).with_context(|| format!("`{self}`"))
    }

    /// A command that lacks only the folder and the spec. It runs where the user is, to find their settings.
    fn downloader(&self) -> Result<Command> {
        const PIP: [&str; 6] =
            ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--dest"];
        let (programs, arguments): (&[&str], &[&str]) = match self.registry {
            Registry::Npm => {
                (&["npm"], &["pack", "--ignore-scripts", "--loglevel=error", "--pack-destination"])
            }
            Registry::Python => (&["pip", "pip3"], &PIP),
            Registry::Terraform | Registry::Plugin => {
                bail!("`{self}` is a provider, which has no files to fetch")
            }
        };
        let program = programs.iter().find_map(|name| which::which(name).ok()).ok_or_else(|| {
            failure!("`{}` is needed to fetch `{self}`, and is not on PATH", programs[0])
                .with_hint("install it, or give the path of a downloaded package")
        })?;
        let mut command = Command::new(program);
        command.args(arguments);
        Ok(command)
    }
}

impl FromStr for Spec {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self> {
        match (text.split_once("=="), text.rsplit_once('@')) {
            (Some((name, version)), _) => {
                Self::new(&format!("pypi:{}", name.trim_start_matches("pypi:")), version)
            }
            (None, Some((name, version))) if !name.is_empty() => Self::new(name, version),
            _ => Err(failure!("`{text}` is neither a file nor a release")
                .with_hint("write `@pulumi/gcp@6.67.0`, `pulumi-gcp==6.67.0` or `hashicorp/aws@6.45.0`")
                .of_kind(FailureKind::Usage)),
        }
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.registry == Registry::Python { "==" } else { "@" };
        write!(f, "{}{sign}{}", self.name, self.version)
    }
}
