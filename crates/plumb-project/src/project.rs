use std::path::{Path, PathBuf};

use plumb_core::{Config, Map, Result, Text, Value, failure};

use crate::{
    Document,
    declaration::{self, Declaration},
    file,
};

const PROJECT_FILES: [&str; 3] = ["Pulumi.json", "Pulumi.yaml", "Pulumi.yml"];
/// Names the project of a Terraform folder. It reads like `Pulumi.yaml`, but covers no subfolder.
pub const IDENTITY_FILE: &str = "plumb.yaml";
/// The runtime of Terraform configurations.
pub const HCL_RUNTIME: &str = "hcl";
const TERRAFORM_SUFFIXES: [&str; 4] = [".tf", ".tf.json", ".tofu", ".tofu.json"];
const MAX_NAME_LENGTH: usize = 100;

/// A project, as its `Pulumi.yaml` or [`IDENTITY_FILE`] describes it.
#[derive(Clone, Debug)]
pub struct Project {
    pub name: Text,
    /// The absolute folder of the project file.
    pub root: PathBuf,
    /// Such as `nodejs` or `hcl`. Empty if the file names none.
    pub runtime: Text,
    pub runtime_options: Map,
    /// The program's file or folder, relative to `root`.
    pub main: Option<String>,
    pub description: Option<String>,
    pub backend_url: Option<String>,
    /// `options.refresh: always`.
    pub always_refresh: bool,
    pub required_pulumi_version: Option<String>,
    pub plugins: Vec<LocalPlugin>,
    /// The `packages` section: by name, a source string or a map.
    pub packages: Map,
    /// The whole file.
    pub document: Document,
    settings_folder: PathBuf,
    declarations: Vec<Declaration>,
}

/// An entry of the `plugins` section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalPlugin {
    /// `resource`, `language` or `analyzer`.
    pub kind: &'static str,
    pub name: String,
    pub version: Option<String>,
    /// The plugin's absolute folder.
    pub path: PathBuf,
}

impl Project {
    /// The project that an absolute folder belongs to.
    ///
    /// A folder of Terraform files is a project of its own, and never takes on the stacks of one above it.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        let project_file =
            |folder: &Path| PROJECT_FILES.iter().map(|name| folder.join(name)).find(|p| p.is_file());
        let identity = Some(folder.join(IDENTITY_FILE)).filter(|path| path.is_file());
        if let Some(path) = project_file(folder).or(identity) {
            return Self::load(&path).map(Some);
        }
        let above = folder.ancestors().find_map(project_file).map(|path| Self::load(&path)).transpose()?;
        Ok(above.filter(|project| project.program_folder() == folder || !has_terraform_files(folder)))
    }

    /// Makes a folder a project of Terraform files, under a name that no other folder has.
    pub fn identify(folder: &Path) -> Result<Self> {
        let stem = Self::name_from(&folder.file_name().unwrap_or_default().to_string_lossy());
        let suffix = hex::encode(&uuid::Uuid::new_v4().as_bytes()[..4]);
        let path = folder.join(IDENTITY_FILE);
        let header = "# Ties this folder to its stacks. Commit it; in a copy of the folder, delete it.";
        fs_err::write(&path, format!("{header}\nname: {stem}-{suffix}\nruntime: {HCL_RUNTIME}\n"))?;
        Self::load(&path)
    }

    /// A valid project name that resembles a folder's.
    pub fn name_from(folder_name: &str) -> String {
        let name: String =
            folder_name.chars().map(|c| if is_name_character(c) { c } else { '-' }).take(60).collect();
        let name = name.trim_start_matches(|c: char| !c.is_ascii_alphabetic()).trim_end_matches(['-', '.']);
        if name.is_empty() { "project" } else { name }.to_owned()
    }

    pub fn check_name(name: &str) -> Result<()> {
        let is_only_dots = name.chars().all(|c| c == '.');
        if is_only_dots || name.len() > MAX_NAME_LENGTH || !name.chars().all(is_name_character) {
            let hint = format!("use up to {MAX_NAME_LENGTH} letters, digits, `-`, `_` and `.`");
            return Err(failure!("`{name}` is not a valid project name").with_hint(hint));
        }
        Ok(())
    }

    pub fn load(path: &Path) -> Result<Self> {
        let document = Document::load(path)?;
        crate::known_keys::check_project(&document)?;
        let text = |keys: &[&str]| -> Result<_> { Ok(document.text_at(keys)?.map(str::to_owned)) };
        let root = path.parent().unwrap_or(path).to_owned();
        let name = read_name(&document)?;
        let (runtime, runtime_options) = read_runtime(&document)?;
        // `config` as a string is the old spelling of `stackConfigDir`.
        let settings_folder = match document.get("config") {
            Some(Value::String(folder)) => Some(folder.to_string()),
            _ => document.map_at(&["config"]).and(text(&["stackConfigDir"]))?,
        };
        let always_refresh = match document.text_at(&["options", "refresh"])? {
            None | Some("") => false,
            Some("always") => true,
            Some(_) => {
                return Err(document
                    .problem(&["options", "refresh"], "`refresh` can only be `always`")
                    .into());
            }
        };
        Ok(Self {
            declarations: declaration::read(&document, &name, &*runtime == "yaml")?,
            settings_folder: settings_folder.map_or_else(|| root.clone(), |folder| root.join(folder)),
            main: text(&["main"])?.filter(|main| !main.is_empty()),
            description: text(&["description"])?,
            backend_url: text(&["backend", "url"])?.filter(|url| !url.is_empty()),
            required_pulumi_version: text(&["requiredPulumiVersion"])?,
            plugins: read_plugins(&document, &root)?,
            packages: document.map_at(&["packages"])?,
            name,
            root,
            runtime,
            runtime_options,
            always_refresh,
            document,
        })
    }

    /// The project file.
    pub fn path(&self) -> &Path {
        self.document.path()
    }

    pub fn is_hcl(&self) -> bool {
        &*self.runtime == HCL_RUNTIME
    }

    /// The folder that the program runs in: `main` if that is a folder, else the one that holds it.
    pub fn program_folder(&self) -> PathBuf {
        let Some(main) = self.main.as_ref().map(|main| self.root.join(main)) else {
            return self.root.clone();
        };
        let folder = if main.is_dir() { &main } else { main.parent().unwrap_or(&self.root) };
        dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned())
    }

    /// Where the settings of the stack with this short name are, or would be.
    pub fn settings_path(&self, stack: &str) -> PathBuf {
        let extension = self.path().extension().unwrap_or_default().to_string_lossy();
        self.settings_folder.join(format!("Pulumi.{stack}.{extension}"))
    }

    /// A stack's settings with the project's defaults added.
    pub fn with_defaults(&self, mut config: Config) -> Result<Config> {
        declaration::add_defaults(&self.declarations, &mut config).map_err(|failure| {
            failure.within(format!("cannot apply the defaults of `{}`", file::shown(self.path())))
        })?;
        Ok(config)
    }

    /// Checks decrypted settings, defaults included, against what the project declares.
    pub fn check_config(&self, config: &Config, stack: &str) -> Result<()> {
        declaration::check(&self.declarations, config, &self.name, stack)
    }
}

/// Whether a folder holds a Terraform configuration.
pub fn has_terraform_files(folder: &Path) -> bool {
    let mut names = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.any(|name| TERRAFORM_SUFFIXES.iter().any(|suffix| name.to_string_lossy().ends_with(suffix)))
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

fn read_name(document: &Document) -> Result<Text> {
    let missing =
        || document.problem(&[], "the project has no `name`").with_hint("add a line such as `name: web`");
    let name = document.text_at(&["name"])?.ok_or_else(missing)?;
    Project::check_name(name).map_err(|failure| plumb_core::Problem {
        hint: failure.hint,
        ..document.problem(&["name"], failure.message)
    })?;
    Ok(name.into())
}

fn read_runtime(document: &Document) -> Result<(Text, Map)> {
    if !matches!(document.get("runtime"), Some(Value::Map(_))) {
        return Ok((document.text_at(&["runtime"])?.unwrap_or_default().into(), Map::new()));
    }
    let missing = || document.problem(&["runtime"], "`runtime` has no `name`");
    let name = document.text_at(&["runtime", "name"])?.ok_or_else(missing)?;
    Ok((name.into(), document.map_at(&["runtime", "options"])?))
}

fn read_plugins(document: &Document, root: &Path) -> Result<Vec<LocalPlugin>> {
    let mut plugins = Vec::new();
    for (section, kind) in [("providers", "resource"), ("languages", "language"), ("analyzers", "analyzer")] {
        let keys = ["plugins", section];
        let Some(entries) = document.at(&keys) else { continue };
        let fault =
            || document.problem(&keys, format!("`{section}` must list entries with a `name` and a `path`"));
        for entry in entries.as_list().ok_or_else(fault)? {
            let field = |name| entry.get(name).and_then(Value::as_str);
            let (name, path) = field("name").zip(field("path")).ok_or_else(fault)?;
            let version = field("version").filter(|version| !version.is_empty()).map(str::to_owned);
            plugins.push(LocalPlugin { kind, name: name.to_owned(), version, path: root.join(path) });
        }
    }
    Ok(plugins)
}
