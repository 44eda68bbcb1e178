//! Which host provides each package.

use std::sync::Arc;

use plumb_builtin::Builtins;
use plumb_core::{
    Config, Events, Map, PackageSpec, Provider, ProviderHost, Result, StackReader, Text, async_trait, bail,
};
use plumb_module::Modules;
use plumb_project::Project;
use plumb_pulumi::{LocalPlugin, Pulumi, Runtime};
use plumb_terraform::Terraform;

use crate::{app::App, commands::package::Source, session::Workspace};

/// Every kind of provider behind one host. Making it starts nothing.
pub struct Hosts {
    pub builtins: Arc<Builtins>,
    pub terraform: Terraform,
    pub modules: Modules,
    pub pulumi: Pulumi,
}

impl Hosts {
    /// Without a workspace, stack references cannot be read.
    pub fn new(
        app: &App,
        project: &Project,
        workspace: Option<&Workspace>,
        config: &Config,
        events: &Events,
        debug: bool,
    ) -> Arc<Self> {
        let stacks = workspace
            .map_or_else(|| Arc::new(NoStacks) as _, |workspace| workspace.backend.reader(&project.name));
        let folder = project.program_folder();
        let settings = plumb_pulumi::Settings {
            config: config.clone(),
            debug,
            ..pulumi_settings(app, project, events.clone())
        };
        let builtins = Arc::new(Builtins::new(&folder, events.clone(), stacks));
        let terraform = Terraform::new(&folder, events.clone());
        let schemas = vec![builtins.clone() as _, Arc::new(terraform.clone()) as _];
        Arc::new(Self {
            modules: Modules::new(&folder, events.clone(), terraform.clone(), schemas),
            builtins,
            terraform,
            pulumi: Pulumi::new(settings),
        })
    }

    fn host(&self, package: &PackageSpec) -> &dyn ProviderHost {
        if Builtins::serves(package) {
            &*self.builtins
        } else if Terraform::serves(package) {
            &self.terraform
        } else if Modules::serves(package) {
            &self.modules
        } else {
            &self.pulumi
        }
    }
}

/// What Pulumi's side needs to know of a project, with no stack.
pub fn pulumi_settings(app: &App, project: &Project, events: Events) -> plumb_pulumi::Settings {
    let providers = project.plugins.iter().filter(|plugin| plugin.kind == "resource").cloned();
    let listed = providers.map(|one| LocalPlugin { name: one.name, version: one.version, folder: one.path });
    let packaged = project.packages.keys().filter_map(|name| {
        let plugin = Source::of_entry(project, name).ok()?.local_plugin(&project.root)?;
        // A plugin in source has no executable to take its name from.
        Some([LocalPlugin { name: name.to_string(), ..plugin.clone() }, plugin])
    });
    plumb_pulumi::Settings {
        project: project.name.clone(),
        main: project.main.clone(),
        provider_log_level: app.flags.verbosity().filter(|_| app.flags.logflow),
        runtime: Runtime { name: project.runtime.clone(), options: project.runtime_options.clone() },
        language_host: (project.plugins.iter())
            .find(|plugin| plugin.kind == "language" && plugin.name == *project.runtime)
            .map(|plugin| plugin.path.clone()),
        local_plugins: listed.chain(packaged.flatten()).collect(),
        ..plumb_pulumi::Settings::new(&project.root, &app.home.folder, events)
    }
}

#[async_trait]
impl ProviderHost for Hosts {
    async fn start(&self, package: &PackageSpec) -> Result<Arc<dyn Provider>> {
        self.host(package).start(package).await
    }

    async fn schema(&self, package: &PackageSpec) -> Result<Text> {
        self.host(package).schema(package).await
    }

    async fn shut_down(&self) {
        tokio::join!(self.builtins.shut_down(), self.terraform.shut_down(), self.pulumi.shut_down());
    }
}

struct NoStacks;

#[async_trait]
impl StackReader for NoStacks {
    async fn outputs(&self, name: &str) -> Result<Map> {
        bail!("this command cannot read the stack `{name}`")
    }
}
