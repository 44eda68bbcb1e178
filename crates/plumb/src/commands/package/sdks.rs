//! A package's SDK in a project.

use std::path::{Path, PathBuf};

use plumb_core::{Result, Segment, failure};
use plumb_package::Language;
use plumb_project::{Document, Project};
use plumb_pulumi::Pulumi;
use plumb_schema::Package;

use crate::{app::App, deploy, terminal};

/// What an SDK is generated for.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    #[value(alias = "typescript")]
    Nodejs,
    Python,
    /// Only a file that pins the package
    Yaml,
    #[value(hide = true)]
    All,
}

impl Target {
    pub fn of_project(project: &Project) -> Result<Self> {
        let known = [Self::Nodejs, Self::Python, Self::Yaml];
        known.into_iter().find(|target| target.runtime() == &*project.runtime).ok_or_else(|| {
            let hint = match project.is_hcl() {
                true => "name the provider in `required_providers`; it is installed when it is first needed",
                false => "SDKs are generated for nodejs, python and yaml",
            };
            failure!("plumb cannot add a package to a `{}` project", project.runtime).with_hint(hint)
        })
    }

    pub fn chosen(flag: Option<Self>) -> Vec<Self> {
        flag.filter(|target| *target != Self::All)
            .map_or_else(|| vec![Self::Nodejs, Self::Python], |target| vec![target])
    }

    fn language(self) -> Option<Language> {
        match self {
            Self::Nodejs => Some(Language::TypeScript),
            Self::Python => Some(Language::Python),
            Self::Yaml | Self::All => None,
        }
    }

    pub fn runtime(self) -> &'static str {
        self.language().map_or(plumb_yaml::RUNTIME, Language::runtime)
    }

    pub fn generate(self, package: &Package, folder: &Path) -> Result<()> {
        match self.language() {
            Some(language) => plumb_package::generate(package, language, folder),
            None => plumb_package::replace_folder(folder, |draft| {
                plumb_yaml::write_declaration(&package.spec, draft).map(drop)
            }),
        }
    }

    pub fn usage(self, package: &Package) -> String {
        let alias = package.name.replace('-', "_");
        match self.language().map(|language| (language, language.import_name(package))) {
            Some((Language::TypeScript, name)) => {
                format!("Use it with `import * as {alias} from \"{name}\";`")
            }
            Some((Language::Python, name)) => format!("Use it with `import {name}`"),
            None => format!("Its types start with `{}:`", package.name),
        }
    }
}

/// Generates the SDK beside the project file, and gives its folder as seen from the program's.
pub fn write_sdk(project: &Project, target: Target, package: &Package) -> Result<PathBuf> {
    let name = package.namespace.iter().filter(|namespace| plumb_schema::is_package_name(namespace));
    let name = name.map(|namespace| format!("{namespace}-")).collect::<String>() + &package.name;
    let folder = project.root.join("sdks").join(name);
    target.generate(package, &folder)?;
    let program = project.program_folder();
    if target == Target::Nodejs {
        let manifest =
            program.ancestors().map(|folder| folder.join("package.json")).find(|path| path.is_file());
        let manifest = manifest
            .filter(|path| path.starts_with(&project.root))
            .unwrap_or_else(|| project.root.join("package.json"));
        let mut document = Document::load(&manifest)?;
        let place =
            ["dependencies", &Language::TypeScript.import_name(package)].map(|key| Segment::Key(key.into()));
        let link = relative(&folder, manifest.parent().unwrap_or(&project.root));
        document.set(&place, format!("file:{}", link.to_string_lossy().replace('\\', "/")).into())?;
        document.save()?;
    }
    Ok(relative(&folder, &program))
}

pub async fn install_dependencies(app: &App, project: &Project, sdks: &[PathBuf]) -> Result<()> {
    terminal::note("Installing the project's dependencies");
    Pulumi::new(deploy::pulumi_settings(app, project, terminal::events())).install_dependencies(sdks).await
}

/// The way from one absolute folder to another.
pub(super) fn relative(to: &Path, from: &Path) -> PathBuf {
    let shared = to.components().zip(from.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| std::path::Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}
