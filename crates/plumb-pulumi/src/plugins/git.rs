//! Plugins whose source is in a Git repository.

use std::path::Path;

use plumb_core::{Context, PackageSpec, Result, failure};
use semver::Version;
use url::Url;

const SHORTEST_COMMIT: usize = 7;

/// What `git://HOST/OWNER/REPOSITORY[/FOLDER]` names. It is reached over HTTPS.
#[derive(Debug, PartialEq)]
pub(super) struct Repository {
    url: Url,
    /// The plugin's folder within the repository.
    pub inner: String,
}

impl Repository {
    pub fn of(spec: &PackageSpec) -> Result<Option<Self>> {
        spec.download_url.as_deref().and_then(|url| url.strip_prefix("git://")).map(Self::parse).transpose()
    }

    /// A repository at any other depth, such as in a GitLab subgroup, ends with `.git`.
    pub fn parse(address: &str) -> Result<Self> {
        let mut url = Url::parse(&format!("https://{address}")).context("a Git source is not valid")?;
        let parts: Vec<&str> = url.path().split('/').filter(|part| !part.is_empty()).collect();
        let length = parts.iter().rposition(|part| part.ends_with(".git")).map_or(2, |last| last + 1);
        let (repository, inner) = parts.split_at_checked(length).ok_or_else(|| {
            failure!("the Git source `{}` names no repository", url.path())
                .with_hint("write git://HOST/OWNER/REPOSITORY[/FOLDER]")
        })?;
        let (path, inner) =
            (format!("{}.git", repository.join("/").trim_end_matches(".git")), inner.join("/"));
        url.set_path(&path);
        Ok(Self { url, inner })
    }

    /// The name that Pulumi keeps it under, so that two repositories can offer packages of one name.
    pub fn cached_name(&self) -> String {
        let place = &self.url[url::Position::BeforeHost..url::Position::AfterPath];
        format!("{place}/{}", self.inner).trim_end_matches('/').replace(['/', ':'], "_")
    }

    /// The newest release among its tags, or else the commit that its default branch is at.
    pub async fn latest_version(&self) -> Result<Version> {
        let references = plumb_plugin::head_and_tags(&self.url).await?;
        let tagged = references.iter().filter_map(|(_, name)| name.strip_prefix("refs/tags/v")?.parse().ok());
        let head = || version_of_revision(&references.iter().find(|(_, name)| name == "HEAD")?.0);
        let newest = tagged.filter(|version: &Version| version.pre.is_empty()).max();
        newest.or_else(head).ok_or_else(|| failure!("the repository `{}` has no commit", self.url.path()))
    }

    pub async fn check_out(&self, version: &Version, folder: &Path) -> Result<()> {
        let mut url = self.url.clone();
        url.query_pairs_mut().append_pair("ref", &reference(version));
        fs_err::create_dir_all(folder)?;
        plumb_plugin::check_out(&url, folder).await?;
        if !folder.join(&self.inner).is_dir() {
            return Err(failure!("the repository has no folder `{}` at {version}", self.inner)
                .with_hint("correct the folder or the version in the plugin's source"));
        }
        Ok(())
    }
}

/// The version that stands for a commit, or that a tag spells.
pub fn version_of_revision(revision: &str) -> Option<Version> {
    match revision.len() >= SHORTEST_COMMIT && revision.chars().all(|c| c.is_ascii_hexdigit()) {
        true => format!("0.0.0-x{revision}").parse().ok(),
        false => crate::parse_version(revision),
    }
}

fn reference(version: &Version) -> String {
    match version.pre.strip_prefix('x') {
        Some(commit) if !commit.is_empty() && commit.chars().all(|c| c.is_ascii_hexdigit()) => {
            commit.to_owned()
        }
        _ if *version == Version::new(0, 0, 0) => "HEAD".to_owned(),
        _ => format!("refs/tags/v{version}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_in_the_cache_tells_folders_apart_and_holds_no_password() {
        let name = |address| Repository::parse(address).unwrap().cached_name();
        assert_eq!(name("me:hush@git.example/team/parts"), "git.example_team_parts.git");
        assert_eq!(name("git.example/a/b/parts.git/db/"), "git.example_a_b_parts.git_db");
        assert!(Repository::parse("git.example/team").is_err());
    }

    #[test]
    fn a_version_is_a_tag_a_commit_or_the_default_branch() {
        let found = ["1.2.0-rc.1", "0.0.0-x0a1b", "0.0.0"].map(|text| reference(&text.parse().unwrap()));
        assert_eq!(found, ["refs/tags/v1.2.0-rc.1", "0a1b", "HEAD"]);
    }
}
