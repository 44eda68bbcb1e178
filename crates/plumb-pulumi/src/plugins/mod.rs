//! Finding, installing and removing plugins, in the places that Pulumi uses.

mod cache;
mod git;
mod source;

use std::path::{Path, PathBuf};

use plumb_core::{Diagnostic, PackageSpec, Result, failure};

pub use self::{
    cache::{Cache, Installed},
    git::version_of_revision,
    source::latest_version,
};
use crate::{Settings, parse_version};

/// The file that marks a folder as a plugin to be run from source.
pub(crate) const SOURCE_MANIFEST: &str = "PulumiPlugin.yaml";

/// Where a provider is to be had.
pub(crate) enum Location {
    Executable(PathBuf),
    /// An executable that serves whichever version is asked for.
    OnPath(PathBuf),
    /// A folder with a [`SOURCE_MANIFEST`].
    Source(PathBuf),
    /// Part of the program's own SDK.
    Dynamic(Dynamic),
    /// Started by the user, on this port.
    Running(u16),
}

#[derive(Clone, Copy)]
pub(crate) enum Dynamic {
    Node,
    Python,
}

impl Dynamic {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Node, Self::Python].into_iter().find(|dynamic| dynamic.package() == name)
    }

    pub fn package(self) -> &'static str {
        match self {
            Self::Node => "pulumi-nodejs",
            Self::Python => "pulumi-python",
        }
    }
}

impl Location {
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Executable(path) | Self::OnPath(path) => path.parent(),
            Self::Source(folder) => Some(folder),
            Self::Dynamic(_) | Self::Running(_) => None,
        }
    }

    pub fn in_folder(folder: &Path, kind: &str, name: &str) -> Option<Self> {
        let executable = which::which_in(executable_name(kind, name), Some(folder), folder).ok();
        executable
            .map(Self::Executable)
            .or_else(|| folder.join(SOURCE_MANIFEST).is_file().then(|| Self::Source(folder.into())))
    }
}

fn executable_name(kind: &str, name: &str) -> String {
    format!("pulumi-{kind}-{name}")
}

/// Looks in the project, on `PATH` and in the cache, in that order.
pub(crate) fn find(settings: &Settings, spec: &PackageSpec) -> Result<Option<Location>> {
    if let Some(port) = debugged_port(&spec.name)? {
        return Ok(Some(Location::Running(port)));
    }
    let version = spec.version.as_deref().and_then(parse_version);
    let serves = |offered: Option<&str>| {
        version.is_none() || offered.is_none_or(|offered| parse_version(offered) == version)
    };
    let local = settings
        .local_plugins
        .iter()
        .find(|local| local.name == *spec.name && serves(local.version.as_deref()));
    if let Some(local) = local {
        let (folder, executable) = (local.folder.display(), executable_name("resource", &spec.name));
        let missing = || {
            failure!(
                "the project's plugin folder `{folder}` holds neither `{executable}` nor `{SOURCE_MANIFEST}`"
            )
            .with_hint("build the plugin, or correct its `path` in the project file")
        };
        return Location::in_folder(&local.folder, "resource", &spec.name).map(Some).ok_or_else(missing);
    }
    if let Some(dynamic) = Dynamic::named(&spec.name) {
        return Ok(Some(Location::Dynamic(dynamic)));
    }
    Ok(find_installed(&settings.home, "resource", spec))
}

pub(crate) fn find_installed(home: &Path, kind: &str, spec: &PackageSpec) -> Option<Location> {
    if !plumb_os::env::switch("PULUMI_IGNORE_AMBIENT_PLUGINS")
        && cache::is_plain_name(&spec.name)
        && let Ok(path) = which::which(executable_name(kind, &spec.name))
    {
        return Some(Location::OnPath(path));
    }
    let installed = Cache::new(home).find(kind, spec)?;
    installed.mark_used();
    Location::in_folder(&installed.own_folder(spec), kind, &spec.name)
}

pub(crate) async fn find_or_install(settings: &Settings, spec: &PackageSpec) -> Result<Location> {
    if let Some(found) = find(settings, spec)? {
        return Ok(found);
    }
    let wanted = format!("{} {}", spec.name, spec.version.as_deref().unwrap_or_default());
    let wanted = wanted.trim_end();
    let hint = format!("install it with `plumb plugin install resource {wanted}`");
    if plumb_os::env::switch("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION") {
        return Err(failure!("the provider plugin `{wanted}` is not installed").with_hint(hint));
    }
    settings.events.report(Diagnostic::info(format!("installing the provider plugin `{wanted}`")));
    let installed = Cache::new(&settings.home).install("resource", spec, None).await;
    let folder = installed
        .map_err(|failure| failure.within(format!("could not install the provider plugin `{wanted}`")))?
        .own_folder(spec);
    Location::in_folder(&folder, "resource", &spec.name).ok_or_else(|| {
        failure!("`{}` holds no plugin that can be run", folder.display())
            .with_hint(format!("{hint}, and `--reinstall`"))
    })
}

/// `PULUMI_DEBUG_PROVIDERS=aws:1234,random:5678` names providers that run under a debugger.
fn debugged_port(name: &str) -> Result<Option<u16>> {
    let list = std::env::var("PULUMI_DEBUG_PROVIDERS").unwrap_or_default();
    let port = list.split(',').find_map(|entry| entry.trim().strip_prefix(name)?.strip_prefix(':'));
    port.map(|port| port.parse().map_err(|_| failure!("`{port}` in PULUMI_DEBUG_PROVIDERS is not a port")))
        .transpose()
}
