//! The cache of Pulumi plugins.

use std::{path::PathBuf, time::SystemTime};

use indicatif::HumanBytes;
use itertools::Itertools;
use plumb_core::{PackageSpec, Result, failure, text};
use plumb_pulumi::plugins::{Cache, Installed};
use serde_json::json;

use crate::{
    app::App,
    terminal::{self, Format},
};

const KINDS: [&str; 5] = ["resource", "language", "analyzer", "converter", "tool"];

/// Manage the cache of Pulumi plugins, which plumb shares with `pulumi`
#[derive(clap::Subcommand)]
#[command(after_help = "Examples:\n  plumb plugin ls\n  plumb plugin install resource aws 7.10.0")]
pub enum Command {
    Install(Install),
    /// List the installed plugins
    #[command(name = "ls", alias = "list", after_help = "Example:\n  plumb plugin ls")]
    List(Format),
    #[command(name = "rm", aliases = ["remove", "delete"])]
    Remove(Remove),
}

/// Install a plugin, or those that the project needs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb plugin install resource aws 7.10.0")]
pub struct Install {
    #[arg(value_parser = KINDS, requires = "name")]
    kind: Option<String>,
    name: Option<String>,
    /// [default: the newest]
    version: Option<String>,
    /// Where to download it from
    #[arg(long, value_name = "URL", requires = "name")]
    server: Option<String>,
    /// Install this .tar.gz, and download nothing
    #[arg(short, long, requires = "version", conflicts_with_all = ["server", "checksum"])]
    file: Option<PathBuf>,
    /// The SHA-256 that the download must have, in hexadecimal
    #[arg(long, requires = "version")]
    checksum: Option<String>,
    /// Replace the plugin if it is already installed
    #[arg(long, requires = "name")]
    reinstall: bool,
    /// No other version stands in for the one asked for, with or without this.
    #[arg(long, hide = true)]
    exact: bool,
}

/// Remove plugins from the cache
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb plugin rm resource aws '<7.0.0'")]
pub struct Remove {
    #[arg(value_parser = KINDS, required_unless_present = "all", conflicts_with = "all")]
    kind: Option<String>,
    name: Option<String>,
    /// A version, or a range of them
    versions: Option<String>,
    /// Remove every plugin
    #[arg(short, long)]
    all: bool,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
}

impl Command {
    pub async fn run(self, app: &App) -> Result<()> {
        let cache = Cache::new(&app.home.folder);
        match self {
            Self::Install(arguments) => arguments.run(app, &cache).await,
            Self::List(format) if format.is_json() => {
                terminal::print_json(&cache.list().iter().map(as_json).collect_vec())
            }
            Self::List(_) => {
                let heading = ["NAME", "KIND", "VERSION", "SIZE", "INSTALLED", "LAST USED"];
                terminal::print_table(heading, cache.list().iter().map(as_row))
            }
            Self::Remove(arguments) => arguments.run(app, &cache),
        }
    }
}

impl Install {
    async fn run(self, app: &App, cache: &Cache) -> Result<()> {
        let Some((kind, name)) = self.kind.zip(self.name) else {
            return super::install::install_plugins(app, &app.project()?).await;
        };
        let mut spec = PackageSpec::named(name);
        (spec.version, spec.download_url) = (self.version.map(Into::into), self.server.map(Into::into));
        if let Some(checksum) = self.checksum {
            let bytes = hex::decode(&checksum).map_err(|_| {
                failure!("`{checksum}` is not hexadecimal")
                    .with_hint("give the 64 digits that `sha256sum` prints for the archive")
            })?;
            let (os, arch) = plumb_plugin::platform();
            spec.checksums.insert(format!("{os}-{arch}"), bytes);
        }
        let plugin = match self.reinstall {
            true => cache.reinstall(&kind, &spec, self.file.as_deref()).await?,
            false => cache.install(&kind, &spec, self.file.as_deref()).await?,
        };
        terminal::note(format!("The {} is installed", title(&plugin)));
        Ok(())
    }
}

impl Remove {
    fn run(self, app: &App, cache: &Cache) -> Result<()> {
        let mut chosen = Vec::new();
        for plugin in cache.list() {
            let is_in_range = |range: &String| plumb_pulumi::in_range(&plugin.version, range);
            if self.kind.iter().all(|kind| *kind == plugin.kind)
                && self.name.iter().all(|name| *name == plugin.name)
                && self.versions.as_ref().map_or(Ok(true), is_in_range)?
            {
                chosen.push(plugin);
            }
        }
        if !chosen.is_empty() {
            app.terminal
                .confirm(self.yes, &format!("Remove the {}?", chosen.iter().map(title).join(", the ")))?;
        }
        chosen.iter().try_for_each(Installed::remove)?;
        terminal::note(format!("Removed {}", text::count(chosen.len(), "plugin")));
        Ok(())
    }
}

fn title(plugin: &Installed) -> String {
    format!("{} plugin {} {}", plugin.kind, plugin.name, plugin.version)
}

fn size(plugin: &Installed) -> u64 {
    let files = walkdir::WalkDir::new(&plugin.folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}

fn timestamp(time: Option<SystemTime>) -> jiff::Timestamp {
    time.and_then(|time| time.try_into().ok()).unwrap_or_default()
}

fn as_json(plugin: &Installed) -> serde_json::Value {
    json!({
        "name": plugin.name,
        "kind": plugin.kind,
        "version": plugin.version,
        "size": size(plugin),
        "installTime": terminal::json_time(timestamp(plugin.installed_at())),
        "lastUsedTime": terminal::json_time(timestamp(plugin.used_at())),
    })
}

fn as_row(plugin: &Installed) -> [String; 6] {
    [
        plugin.name.clone(),
        plugin.kind.clone(),
        plugin.version.to_string(),
        HumanBytes(size(plugin)).to_string(),
        terminal::local_time(timestamp(plugin.installed_at())),
        terminal::local_time(timestamp(plugin.used_at())),
    ]
}
