//! Where a package's schema comes from.

use std::path::Path;

use plumb_builtin::Builtins;
use plumb_core::{
    Config, Context, Map, PackageSpec, ProviderHost, Result, Text, Value, failure, limits::LARGEST_RECORD,
    text,
};
use plumb_module::{MODULE_PLUGIN, Modules};
use plumb_project::{Document, Project};
use plumb_pulumi::{LocalPlugin, Pulumi};
use plumb_schema::Package;
use plumb_terraform::{BRIDGE_PLUGIN, Terraform};

use super::{module, repository::Repository};
use crate::{app::App, deploy, terminal};

#[derive(clap::Args)]
pub struct Source {
    /// `terraform-provider`, `terraform-module`, a plugin as NAME[@VERSION] or HOST/OWNER/REPOSITORY[@VERSION], or the path of a plugin or a schema
    source: String,
    /// For the plugin, such as a Terraform provider's address and version. Put `--` before any flags
    parameters: Vec<String>,
    /// Where to download the plugin from
    #[arg(long, value_name = "URL")]
    server: Option<String>,
}

impl Source {
    /// A plugin with no parameters, as NAME[@VERSION] or a path.
    pub fn plain(source: String) -> Self {
        Self { source, parameters: Vec::new(), server: None }
    }

    /// Reads the entry `name` of a project's `packages`.
    pub fn of_entry(project: &Project, name: &str) -> Result<Self> {
        let document = &project.document;
        let Some(Value::Map(entry)) = project.packages.get(name) else {
            let source = document.text_at(&["packages", name])?.unwrap_or(name).to_owned();
            return Ok(Self::plain(source));
        };
        let known = ["source", "version", "parameters", "pluginDownloadURL"];
        if let Some(key) = entry.keys().find(|key| !known.contains(&&***key)) {
            return Err(document
                .problem(&["packages", name, key], format!("plumb does not support `{key}` here"))
                .into());
        }
        let field = |key| document.text_at(&["packages", name, key]);
        let source = field("source")?
            .ok_or_else(|| document.problem(&["packages", name], "the package has no `source`"))?;
        let parameters = entry.get("parameters").map_or(Some(&[][..]), Value::as_list).ok_or_else(|| {
            document.problem(&["packages", name, "parameters"], "`parameters` must be a list")
        })?;
        Ok(Self {
            source: field("version")?
                .filter(|_| !is_path(source))
                .map_or_else(|| source.into(), |version| format!("{source}@{version}")),
            parameters: parameters.iter().map(Config::reveal_text).collect(),
            server: field("pluginDownloadURL")?.map(str::to_owned),
        })
    }

    /// The entry for a project's `packages`, pinned to the versions that were found.
    pub fn to_entry(&self, package: &Package, typed_in: &Path, root: &Path) -> Value {
        let (mut source, mut version) = (self.name_and_version().0.to_owned(), package.spec.version.clone());
        if is_path(&self.source) {
            let below_root = typed_in.strip_prefix(root).unwrap_or(typed_in).join(&self.source);
            (source, version) = (below_root.to_string_lossy().replace('\\', "/"), None);
            source.insert_str(0, if is_path(&source) { "" } else { "./" });
        }
        let pinned =
            (source == MODULE_PLUGIN).then(|| module::pinned(&self.parameters, package, typed_in, root));
        let mut parameters: Vec<Value> = pinned
            .flatten()
            .unwrap_or_else(|| self.parameters.clone())
            .into_iter()
            .map(Value::from)
            .collect();
        if source == BRIDGE_PLUGIN && self.parameters.first().is_some_and(|first| !is_path_only(first)) {
            // A range would let a later `install` change the provider.
            let has_version = self.parameters.get(1).is_some_and(|next| !next.starts_with("--"));
            parameters.splice(1..1 + usize::from(has_version), [package.version.clone().into()]);
        }
        let fields: [(&str, Value); 4] = [
            ("source", source.into()),
            ("version", version.into()),
            ("parameters", Some(parameters).filter(|all| !all.is_empty()).into()),
            ("pluginDownloadURL", self.server.clone().into()),
        ];
        fields.into_iter().filter(|(_, value)| !value.is_null()).collect::<Map>().into()
    }

    /// The plugin, if the source is one on this machine. A relative path starts from `base`.
    pub fn local_plugin(&self, base: &Path) -> Option<LocalPlugin> {
        let path = Some(base.join(&self.source))
            .filter(|_| is_path(&self.source) && !is_schema_file(&self.source))?;
        let path = dunce::canonicalize(path).ok()?;
        let folder = if path.is_dir() { &path } else { path.parent()? };
        let name_in =
            |path: &Path| Some(path.file_stem()?.to_str()?.strip_prefix("pulumi-resource-")?.to_owned());
        let inside = || folder.read_dir().ok()?.flatten().find_map(|entry| name_in(&entry.path()));
        let name =
            name_in(&path).or_else(inside).or_else(|| Some(folder.file_name()?.to_str()?.to_owned()))?;
        Some(LocalPlugin { name, version: None, folder: folder.to_owned() })
    }

    pub async fn load(&self, app: &App, project: Option<&Project>, base: &Path) -> Result<Package> {
        let (schema, plugin) = self.schema_and_plugin(app, project, base).await?;
        let mut package = Package::parse(schema).context(format!("`{}`", self.source))?;
        if let Some((repository, plugin)) = self.repository().zip(plugin) {
            repository.adopt(&mut package, plugin);
            return Ok(package);
        }
        // Many plugins leave their version out of their schema.
        if let (None, (_, Some(version))) = (&package.version, self.name_and_version()) {
            package.set_version(version)?;
        }
        package.spec.download_url =
            self.server.as_deref().map(Text::from).or(package.spec.download_url.take());
        Ok(package)
    }

    pub async fn schema(&self, app: &App, project: Option<&Project>, base: &Path) -> Result<Text> {
        Ok(self.schema_and_plugin(app, project, base).await?.0)
    }

    async fn schema_and_plugin(
        &self,
        app: &App,
        project: Option<&Project>,
        base: &Path,
    ) -> Result<(Text, Option<PackageSpec>)> {
        if is_schema_file(&self.source) {
            return Ok((self.read_schema(&base.join(&self.source))?, None));
        }
        let local = self.local_plugin(base);
        let plugin = match self.repository() {
            Some(_) if self.server.is_some() => {
                return Err(failure!("a Git repository takes no `--server`").with_hint("leave the flag out"));
            }
            Some(repository) => repository.plugin().await?,
            None => self.plugin(local.as_ref())?,
        };
        Ok((self.ask(app, project, base, (&plugin, local)).await?, Some(plugin)))
    }

    async fn ask(
        &self,
        app: &App,
        project: Option<&Project>,
        base: &Path,
        (plugin, local): (&PackageSpec, Option<LocalPlugin>),
    ) -> Result<Text> {
        if let Some(schema) = Builtins::schema_of(plugin).filter(|_| self.parameters.is_empty()) {
            return Ok(schema.into());
        }
        let events = terminal::events();
        if Modules::serves(plugin) {
            let root = project.map_or_else(|| base.to_owned(), Project::program_folder);
            return module::schema(&self.parameters, base, &root, events).await;
        }
        if Terraform::serves(plugin) {
            let terraform =
                Terraform::new(project.map_or_else(|| base.to_owned(), Project::program_folder), events);
            let schema =
                async { terraform.schema(&terraform.parameterize(&self.parameters).await?).await }.await;
            terraform.shut_down().await;
            return schema;
        }
        let mut settings = match project {
            Some(project) => deploy::pulumi_settings(app, project, events),
            None => plumb_pulumi::Settings::new(base, &app.home.folder, events),
        };
        settings.local_plugins.splice(0..0, local);
        let pulumi = Pulumi::new(settings);
        let schema = match &self.parameters[..] {
            [] => pulumi.schema(plugin).await,
            parameters => pulumi.schema_with_arguments(plugin, parameters).await,
        };
        pulumi.shut_down().await;
        schema
    }

    fn repository(&self) -> Option<Repository<'_>> {
        Repository::parse(&self.source).filter(|_| !is_path(&self.source))
    }

    fn name_and_version(&self) -> (&str, Option<&str>) {
        if let Some(repository) = self.repository() {
            return (repository.source, None);
        }
        match self.source.split_once('@').filter(|_| !is_path(&self.source)) {
            Some((name, version)) => (name, Some(version.trim_start_matches('v'))),
            None => (&self.source, None),
        }
    }

    fn plugin(&self, local: Option<&LocalPlugin>) -> Result<PackageSpec> {
        let (name, version) = self.name_and_version();
        let name = match local {
            Some(local) => &local.name,
            None if is_path(name) => {
                return Err(failure!("there is no plugin at `{name}`")
                    .with_hint("give the path of a plugin's executable or folder"));
            }
            None if plumb_schema::is_package_name(name) => name,
            None => {
                return Err(failure!("plumb cannot get a package from `{name}`").with_hint(format!(
                    "for a Terraform provider, write `{BRIDGE_PLUGIN} {name}`; for a Git repository, HOST/OWNER/REPOSITORY"
                )));
            }
        };
        let download_url = self.server.as_deref().map(Text::from);
        Ok(PackageSpec { version: version.map(Text::from), download_url, ..PackageSpec::named(name) })
    }

    fn read_schema(&self, path: &Path) -> Result<Text> {
        if !self.parameters.is_empty() {
            return Err(failure!("a schema file takes no parameters").with_hint("give the file's path alone"));
        }
        let bytes = plumb_os::read_file(path, LARGEST_RECORD)?;
        let content = text::decode(&bytes).with_context(|| format!("cannot read `{}`", self.source))?;
        if self.source.ends_with(".json") {
            return Ok((&*content).into());
        }
        Ok(Config::reveal_text(Document::parse(path, &content)?.cursor().value).into())
    }
}

fn is_schema_file(source: &str) -> bool {
    [".json", ".yaml", ".yml"].iter().any(|ending| source.ends_with(ending))
}

fn is_path(source: &str) -> bool {
    is_path_only(source) || is_schema_file(source)
}

/// Whether it could not also be a name or an address.
fn is_path_only(source: &str) -> bool {
    source.starts_with('.') || Path::new(source).is_absolute()
}
