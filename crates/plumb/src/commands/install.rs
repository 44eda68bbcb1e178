use std::path::Path;

use futures::future::try_join_all;
use plumb_builtin::Builtins;
use plumb_core::{Context, ProviderHost, Result};
use plumb_project::Project;
use plumb_pulumi::Pulumi;
use plumb_terraform::Terraform;

use super::package::{self, Source, Target};
use crate::{app::App, deploy, terminal};

/// Generate the SDKs of the project's packages, and install its dependencies and plugins
#[derive(clap::Args, Default)]
#[command(after_help = "Example:\n  plumb install")]
pub struct Arguments {
    /// Do not run the project's package manager
    #[arg(long)]
    no_dependencies: bool,
    /// Leave plugins to be downloaded when they are first needed
    #[arg(long)]
    no_plugins: bool,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let root = app.find_project()?.map(|project| project.root);
        let mut nearer = app.folder.ancestors().take_while(|folder| Some(*folder) != root.as_deref());
        if let Some(folder) = nearer.find(|folder| plumb_pulumi::is_pack_or_plugin(folder)) {
            return self.install_in(folder).await;
        }
        let project = app.project()?;
        if project.is_hcl() {
            terminal::note(
                "A Terraform configuration's providers and modules are installed when they are first needed",
            );
            return Ok(());
        }
        // A plugin must be able to run before it can give its schema.
        for name in project.packages.keys() {
            let local = Source::of_entry(&project, name)?.local_plugin(&project.root);
            if let Some(plugin) = local.filter(|plugin| plumb_pulumi::is_pack_or_plugin(&plugin.folder)) {
                self.install_in(&plugin.folder).await?;
            }
        }
        let sdks = write_sdks(app, &project).await?;
        if &*project.runtime == plumb_yaml::RUNTIME {
            return Ok(());
        }
        if !self.no_dependencies {
            package::install_dependencies(app, &project, &sdks).await?;
        }
        if self.no_plugins { Ok(()) } else { install_plugins(app, &project).await }
    }

    async fn install_in(&self, folder: &Path) -> Result<()> {
        if self.no_dependencies {
            return Ok(());
        }
        terminal::note(format!("Installing the dependencies of `{}`", folder.display()));
        plumb_pulumi::install_pack_or_plugin(folder).await
    }
}

async fn write_sdks(app: &App, project: &Project) -> Result<Vec<std::path::PathBuf>> {
    if project.packages.is_empty() {
        return Ok(Vec::new());
    }
    let target = Target::of_project(project)?;
    let load = async |name: &plumb_core::Text| {
        let loaded = Source::of_entry(project, name)?.load(app, Some(project), &project.root).await;
        loaded.with_context(|| format!("cannot install the package `{name}`"))
    };
    let packages = try_join_all(project.packages.keys().map(load)).await?;
    let write = |package: &plumb_schema::Package| {
        terminal::note(format!("Generating the SDK of {}", package.spec));
        package::write_sdk(project, target, package)
    };
    packages.iter().map(write).collect()
}

/// Installs the plugins that the program's dependencies ask for. YAML and HCL get theirs when they run.
pub async fn install_plugins(app: &App, project: &Project) -> Result<()> {
    if project.is_hcl() || &*project.runtime == plumb_yaml::RUNTIME {
        return Ok(());
    }
    let pulumi = Pulumi::new(deploy::pulumi_settings(app, project, terminal::events()));
    let installed = pulumi
        .install_plugins(|plugin| {
            !Builtins::serves(plugin) && !Terraform::serves(plugin) && !plumb_module::Modules::serves(plugin)
        })
        .await;
    pulumi.shut_down().await;
    installed
}
