//! Packages: their schemas, their SDKs, and their place in a project.

mod diff;
mod module;
mod repository;
mod sdks;
mod source;

use std::path::PathBuf;

use plumb_core::{Context, Result, Segment, json};
use plumb_project::shown;
use plumb_schema::Package;

pub use self::{
    sdks::{Target, install_dependencies, write_sdk},
    source::Source,
};
use crate::{app::App, terminal};

/// Add packages to a project, get their schemas and SDKs, and compare their releases
#[derive(clap::Subcommand)]
#[command(
    after_help = "Examples:\n  plumb package add terraform-provider hashicorp/tls\n  plumb package diff hashicorp/tls 4.0.0 4.3.0"
)]
pub enum Command {
    /// Generate a package's SDK in `sdks/`, and make it a dependency of the project
    #[command(
        after_help = "Examples:\n  plumb package add terraform-provider hashicorp/aws 6.46.0\n  plumb package add terraform-module terraform-aws-modules/vpc/aws 6.0.0 vpc\n  plumb package add random@4.18.2\n  plumb package add git.example.com/team/parts@v1.2.0"
    )]
    Add {
        /// Edit the project's files, but do not run its package manager
        #[arg(long)]
        no_dependencies: bool,
        #[command(flatten)]
        source: Source,
    },
    Diff(diff::Arguments),
    /// Generate SDKs, and leave the project as it is
    #[command(after_help = "Example:\n  plumb package gen-sdk schema.json --language python --out sdk")]
    GenSdk {
        /// [default: nodejs and python]
        #[arg(long, value_enum)]
        language: Option<Target>,
        /// Each SDK goes in a folder under this one, named for its language
        #[arg(short, long, default_value = "sdk", value_name = "FOLDER")]
        out: PathBuf,
        /// The version to give a schema that has none
        #[arg(long = "version", id = "package_version", value_name = "VERSION")]
        version: Option<String>,
        #[command(flatten)]
        source: Source,
    },
    /// Print a package's schema, as JSON
    #[command(after_help = "Example:\n  plumb package get-schema terraform-provider hashicorp/tls")]
    GetSchema {
        #[command(flatten)]
        source: Source,
    },
}

impl Command {
    pub async fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Add { source, no_dependencies } => add(app, source, !no_dependencies).await,
            Self::Diff(arguments) => arguments.run(app).await,
            Self::GenSdk { language, out, version, source } => {
                let mut package = source.load(app, app.find_project()?.as_ref(), &app.folder).await?;
                if let Some(version) = version {
                    package.set_version(&version)?;
                }
                for target in Target::chosen(language) {
                    let folder = app.folder.join(&out).join(target.runtime());
                    target.generate(&package, &folder)?;
                    terminal::note(format!("Wrote the SDK of {} to `{}`", package.spec, shown(&folder)));
                }
                Ok(())
            }
            Self::GetSchema { source } => {
                let text = source.schema(app, app.find_project()?.as_ref(), &app.folder).await?;
                Package::parse(text.clone())?;
                terminal::print_json(&json::Encoded(&json::parse_exact(&text)?, json::Secrets::Revealed))
            }
        }
    }
}

async fn add(app: &App, source: Source, with_dependencies: bool) -> Result<()> {
    let mut project = app.project()?;
    let target = Target::of_project(&project)?;
    let package = source.load(app, Some(&project), &app.folder).await?;
    let sdk = write_sdk(&project, target, &package)?;
    let place = ["packages", &package.name].map(|key| Segment::Key(key.into()));
    project.document.set(&place, source.to_entry(&package, &app.folder, &project.root))?;
    project.document.save()?;
    if with_dependencies && target != Target::Yaml {
        (install_dependencies(app, &project, &[sdk]).await)
            .context("the SDK is written, but is not installed")
            .hint("mend the cause, and run `plumb install`")?;
    }
    terminal::note(format!("Added {}. {}", package.spec, target.usage(&package)));
    Ok(())
}
