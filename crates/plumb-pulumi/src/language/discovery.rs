//! Finds the plugins that a program's installed dependencies ask for.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::{Context, PackageSpec, Parameter, Result, text};
use regex::Regex;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{parse_version, wire};

const PLUGIN_FILE: &str = "pulumi-plugin.json";

/// What an SDK says of its plugin: the content of [`PLUGIN_FILE`], or `pulumi` in a `package.json`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Declaration {
    resource: bool,
    name: Option<String>,
    version: Option<String>,
    server: Option<String>,
    parameterization: Option<Parameterization>,
}

#[derive(Deserialize)]
struct Parameterization {
    name: String,
    version: String,
    #[serde(default)]
    value: String,
}

impl Declaration {
    /// `name` and `version` are what the SDK's own name and version imply.
    fn spec(self, name: Option<&str>, version: Option<&str>) -> Result<Option<PackageSpec>> {
        let name = self.name.as_deref().and_then(wire::text).or(name.map(Into::into));
        let Some(name) = name.filter(|_| self.resource) else { return Ok(None) };
        let version = self.version.as_deref().and_then(parse_version).or_else(|| parse_version(version?));
        let parameter = |given: Parameterization| -> Result<Parameter> {
            let value = BASE64_STANDARD
                .decode(given.value)
                .with_context(|| format!("the parameters of `{}`", given.name))?;
            Ok(Parameter { name: given.name.into(), version: given.version.into(), value })
        };
        Ok(Some(PackageSpec {
            version: version.map(|version| version.to_string().into()),
            download_url: self.server.as_deref().and_then(wire::text),
            parameter: self.parameterization.map(parameter).transpose()?,
            ..PackageSpec::named(name)
        }))
    }
}

/// `None` if there is no such file.
fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Ok(bytes) = std::fs::read(path) else { return Ok(None) };
    let parse = || -> Result<T> { Ok(serde_json::from_str(&text::decode(&bytes)?)?) };
    parse().map(Some).with_context(|| path.display().to_string())
}

fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

#[derive(Deserialize)]
struct NodeManifest {
    name: Option<String>,
    version: Option<String>,
    pulumi: Option<Declaration>,
}

/// What a folder is, in the search for Node packages.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Project,
    /// `node_modules`, or a scope or a package manager's store inside it.
    Modules,
    Package,
}

/// Every `node_modules` at or below `folder`. Inside a package, only its own `node_modules` is searched.
pub(super) fn node_packages(folder: &Path) -> Result<Vec<PackageSpec>> {
    let (mut found, mut links) = (Vec::new(), HashSet::new());
    let mut pending = vec![(folder.to_owned(), Role::Project)];
    while let Some((folder, role)) = pending.pop() {
        if role == Role::Package {
            // Some packages ship a manifest that is not valid, and none of those is a provider's.
            if let Ok(Some(NodeManifest { name, version, pulumi: Some(declaration) })) =
                read_json(&folder.join("package.json"))
            {
                found.extend(declaration.spec(
                    name.as_deref().and_then(|name| name.strip_prefix("@pulumi/")),
                    version.as_deref(),
                )?);
            }
            pending.push((folder.join("node_modules"), Role::Modules));
            continue;
        }
        for entry in entries(&folder) {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let is_new_folder = match entry.file_type() {
                Ok(kind) if kind.is_symlink() => {
                    path.canonicalize().is_ok_and(|target| target.is_dir() && links.insert(target))
                }
                kind => kind.is_ok_and(|kind| kind.is_dir()),
            };
            match role {
                _ if !is_new_folder || name == ".git" || name == ".bin" => {}
                _ if name == "node_modules" => pending.push((path, Role::Modules)),
                Role::Project if path.join("PulumiPolicy.yaml").exists() => {}
                Role::Project => pending.push((path, Role::Project)),
                _ if name.starts_with(['@', '.']) => pending.push((path, Role::Modules)),
                _ => pending.push((path, Role::Package)),
            }
        }
    }
    Ok(found)
}

/// Each distribution in these folders that declares a plugin, or is named as a provider's SDK is.
pub(super) fn python_packages(folders: &[PathBuf]) -> Result<Vec<PackageSpec>> {
    let mut found = Vec::new();
    for entry in folders.iter().flat_map(|folder| entries(folder)) {
        let file_name = entry.file_name().to_string_lossy().to_lowercase();
        let Some((module, version)) =
            file_name.strip_suffix(".dist-info").and_then(|stem| stem.rsplit_once('-'))
        else {
            continue;
        };
        let module = module.replace(['-', '.'], "_");
        let implied = module.strip_prefix("pulumi_").map(|name| name.replace('_', "-"));
        // An editable install keeps its module in another folder of the search path.
        let mut files =
            folders.iter().map(|folder| read_json::<Declaration>(&folder.join(&module).join(PLUGIN_FILE)));
        let declaration = files.find_map(Result::transpose).transpose()?.unwrap_or(Declaration {
            resource: implied.as_deref().is_some_and(|name| !matches!(name, "policy" | "esc-sdk")),
            ..Declaration::default()
        });
        found.extend(declaration.spec(implied.as_deref(), python_version(version).as_deref())?);
    }
    Ok(found)
}

/// The semantic version that a Python package's version stands for.
fn python_version(version: &str) -> Option<String> {
    static FORM: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^(\d+(?:\.\d+){0,2})(?:(a|b|rc)(\d+))?(?:\.(post\d+))?(?:\.(dev\d+))?$").ok()
    });
    let parts = FORM.as_ref()?.captures(version)?;
    let part = |index| parts.get(index).map_or("", |part| part.as_str());
    let stage = match part(2) {
        "a" => "-alpha.",
        "b" => "-beta.",
        "rc" => "-rc.",
        _ => "",
    };
    let build = format!("{}{}", part(4), part(5));
    Some(format!(
        "{}{stage}{}{}{build}",
        parse_version(part(1))?,
        part(3),
        if build.is_empty() { "" } else { "+" }
    ))
}

/// `listing` has a line for each imported package: its module's path and version, and its folder.
pub(super) fn go_packages(listing: &str) -> Result<Vec<PackageSpec>> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for line in listing.lines() {
        let [module, version, folder] = line.split('\t').collect::<Vec<_>>()[..] else { continue };
        let repository = module.split('/').nth(2).and_then(|name| Some(name.split_once('-')?.1));
        // The file is beside the SDK's top package, which each of its packages is at most a few levels below.
        for folder in Path::new(folder).ancestors().take(4).filter(|folder| seen.insert(*folder)) {
            if let Some(declaration) = read_json::<Declaration>(&folder.join(PLUGIN_FILE))? {
                found.extend(declaration.spec(repository, go_release(version).as_deref())?);
            }
        }
    }
    Ok(found)
}

/// A pseudo-version names a commit, whose plugin is that of the release before it.
fn go_release(version: &str) -> Option<String> {
    let mut version = parse_version(version)?;
    let is_pseudo = version.pre.rsplit(['-', '.']).nth(1).is_some_and(|time| time.len() == 14);
    if is_pseudo {
        version = semver::Version::new(version.major, version.minor, version.patch.saturating_sub(1));
    }
    (version > semver::Version::new(0, 0, 0)).then(|| version.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(mut specs: Vec<PackageSpec>) -> Vec<String> {
        specs.sort_by_key(PackageSpec::to_string);
        wire::strings(&specs)
    }

    #[test]
    fn node_packages_are_found_in_scopes_stores_and_each_other() {
        let root = tempfile::tempdir().unwrap();
        let provider = |name| {
            format!(r#"{{"name": "@pulumi/{name}", "version": "v1.2.3", "pulumi": {{"resource": true}}}}"#)
        };
        plumb_testkit::write_files(
            root.path(),
            &[
                ("node_modules/@pulumi/aws/package.json", &provider("aws")),
                ("node_modules/a/node_modules/@pulumi/tls/package.json", &provider("tls")),
                ("node_modules/.pnpm/@pulumi+eks@1/node_modules/@pulumi/eks/package.json", &provider("eks")),
                (
                    "node_modules/b/package.json",
                    r#"{"pulumi": {"resource": true, "name": "own", "version": "2.0.0"}}"#,
                ),
                ("node_modules/broken/package.json", "{"),
                ("policy/PulumiPolicy.yaml", ""),
                ("policy/node_modules/@pulumi/gcp/package.json", &provider("gcp")),
            ],
        );
        assert_eq!(
            names(node_packages(root.path()).unwrap()),
            ["aws 1.2.3", "eks 1.2.3", "own 2.0.0", "tls 1.2.3"]
        );
    }

    #[test]
    fn a_python_declaration_outranks_the_name() {
        let root = tempfile::tempdir().unwrap();
        plumb_testkit::write_files(
            root.path(),
            &[
                ("pulumi-3.0.0.dist-info/METADATA", ""),
                ("pulumi_azure_native-2.1a5.dist-info/METADATA", ""),
                ("pulumi_helpers-1.0.0.dist-info/METADATA", ""),
                ("pulumi_helpers/pulumi-plugin.json", r#"{"resource": false}"#),
                ("acme_db-1.0.0.post1.dist-info/METADATA", ""),
                ("acme_db/pulumi-plugin.json", r#"{"resource": true, "name": "db"}"#),
            ],
        );
        let found = python_packages(&[root.path().to_owned()]).unwrap();
        assert_eq!(names(found), ["azure-native 2.1.0-alpha.5", "db 1.0.0+post1"]);
    }

    #[test]
    fn a_go_commit_stands_for_the_release_before_it() {
        let root = tempfile::tempdir().unwrap();
        plumb_testkit::write_files(root.path(), &[("go/db/pulumi-plugin.json", r#"{"resource": true}"#)]);
        let folder = root.path().join("go/db/tables");
        let listing = format!(
            "example.com/acme/pulumi-db/sdk\tv1.4.1-0.20240102030405-abcdef123456\t{}",
            folder.display()
        );
        assert_eq!(names(go_packages(&listing).unwrap()), ["db 1.4.0"]);
    }
}
