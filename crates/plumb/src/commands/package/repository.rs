//! A package whose plugin is kept in a Git repository.

use plumb_core::{PackageSpec, Result, failure};
use plumb_pulumi::plugins;
use plumb_schema::Package;

/// What `[https://]HOST/OWNER/REPOSITORY[/FOLDER][@REVISION]` names.
#[derive(Debug, PartialEq)]
pub struct Repository<'a> {
    /// As it was typed, without the revision.
    pub source: &'a str,
    address: &'a str,
    revision: Option<&'a str>,
}

impl<'a> Repository<'a> {
    /// A host is told from a registry's namespace by a scheme or a dot.
    pub fn parse(typed: &'a str) -> Option<Self> {
        let pinned = typed.rsplit_once('@').filter(|(_, revision)| !revision.contains('/'));
        let (source, revision) = pinned.map_or((typed, None), |(source, revision)| (source, Some(revision)));
        let bare = || {
            let (host, path) = source.split_once('/')?;
            let is_host = host.starts_with(|c: char| c.is_ascii_alphanumeric()) && host.contains('.');
            (is_host && path.contains('/')).then_some(source)
        };
        let address =
            source.strip_prefix("https://").or_else(|| source.strip_prefix("git://")).or_else(bare)?;
        Some(Self { source, address: address.trim_end_matches('/'), revision })
    }

    /// Its plugin, at the revision, or else at the latest release.
    pub async fn plugin(&self) -> Result<PackageSpec> {
        if self.address.split('/').next().is_some_and(|host| host.contains('@')) {
            return Err(failure!(
                "a package's address is written to the project, so it cannot hold credentials"
            )
            .with_hint("give them through git's own configuration"));
        }
        let name = self.address.rsplit('/').next().unwrap_or_default().trim_end_matches(".git");
        let download_url = Some(format!("git://{}", self.address).into());
        let plugin = PackageSpec { download_url, ..PackageSpec::named(name) };
        let version = match self.revision {
            None => plugins::latest_version("resource", &plugin).await?,
            Some(revision) => plugins::version_of_revision(revision).ok_or_else(|| {
                failure!("`{revision}` is neither a version nor a commit")
                    .with_hint("a branch moves, so name its commit")
            })?,
        };
        Ok(PackageSpec { version: Some(version.to_string().into()), ..plugin })
    }

    /// Makes the package's SDK ask for this plugin. As in Pulumi, the repository's owner is its default namespace.
    pub fn adopt(&self, package: &mut Package, plugin: PackageSpec) {
        if package.spec.parameter.is_none() {
            package.version = plugin.version.clone();
        }
        (package.spec.version, package.spec.download_url) = (plugin.version, plugin.download_url);
        let owner = self.address.split('/').nth(1).map(str::to_lowercase);
        package.namespace = package.namespace.take().or(owner);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_with_a_host_is_a_repository() {
        let parts = |typed| Repository::parse(typed).map(|found| (found.address, found.revision));
        assert_eq!(
            parts("git.example/team/parts/db@v1.2.0"),
            Some(("git.example/team/parts/db", Some("v1.2.0")))
        );
        assert_eq!(parts("https://me@git.example/team/parts"), Some(("me@git.example/team/parts", None)));
        for other in ["random@4.18.2", "hashicorp/aws", "private/team/parts", "../team/parts"] {
            assert_eq!(parts(other), None, "{other}");
        }
    }
}
