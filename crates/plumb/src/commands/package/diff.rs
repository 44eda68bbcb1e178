//! `package diff`.

use std::path::{Path, PathBuf};

use plumb_core::{FailureKind, Result, Snapshot, failure, limits::LARGEST_SOURCE, text};
use plumb_release::{Registry, Release, Spec, Verdict, View};
use plumb_report::Format;
use plumb_terraform::Terraform;

use super::Source;
use crate::{app::App, commands::show, session::StateSource, terminal};

/// Say what changes between two releases of a provider, and which resources that touches
///
/// Each release is a tarball, a wheel, a folder, a `schema.json`, a provider's program, or a name with a
/// version: `@pulumi/gcp@6.67.0`, `pulumi-gcp==6.67.0`, `hashicorp/aws@6.45.0`, or a plugin's `gcp@6.67.0`.
/// An SDK's code and scripts are never run. A provider's program is started only to ask for its schema.
#[derive(clap::Args)]
#[command(
    override_usage = "plumb package diff [OPTIONS] <OLD> <NEW>\n       plumb package diff [OPTIONS] <NAME> <OLD> <NEW>",
    after_help = "Examples:\n  plumb package diff @pulumi/gcp 6.67.0 6.67.1 --stack prod\n  plumb package diff hashicorp/aws 5.100.0 6.46.0 --state terraform.tfstate\n  plumb package diff old.tgz new.tgz --fail-on breaking"
)]
pub struct Arguments {
    /// Two releases, or a name and two versions
    #[arg(required = true, num_args = 2..=3, value_name = "RELEASE")]
    releases: Vec<String>,
    /// Put first the changes that touch this stack's resources
    #[arg(short, long)]
    stack: Option<String>,
    /// The same for an exported stack or a Terraform state
    #[arg(long, value_name = "FILE", conflicts_with = "stack")]
    state: Option<PathBuf>,
    /// Cut no list short, and fold nothing away
    #[arg(long)]
    all: bool,
    /// List the files, with their added and removed lines
    #[arg(long)]
    stat: bool,
    /// Show the hunks of every file
    #[arg(long)]
    patch: bool,
    /// The form of the report
    #[arg(long, default_value = "text", value_parser = show::formats())]
    format: Format,
    /// The same as `--format json`
    #[arg(short, long, conflicts_with = "format")]
    json: bool,
    /// Exit with status 1 if the verdict is this or worse, or a file is unexamined
    #[arg(long, value_enum, value_name = "VERDICT")]
    fail_on: Option<Threshold>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Threshold {
    Breaking,
    #[value(alias = "behaviour")]
    Behavior,
}

enum Side {
    Path(PathBuf),
    Published(Spec),
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let [old, new] = self.sides(app)?;
        let (old, new, state) = tokio::try_join!(old.load(app), new.load(app), self.state(app))?;
        let format = if self.json { Format::Json } else { self.format };
        let view = View { format, all: self.all, stat: self.stat, colour: app.terminal.color };
        let comparison =
            tokio::task::block_in_place(|| plumb_release::compare(&old, &new, state.as_ref(), self.patch))?;
        terminal::print_rendered(&plumb_release::render(&comparison, view)?)?;
        let is_partial = comparison.changes.iter().any(|change| change.unexamined);
        match (self.fail_on, comparison.verdict()) {
            (Some(_), Verdict::Breaking) => Err(failure!("the release has breaking changes")),
            (Some(_), _) if is_partial => {
                Err(failure!("a changed file is unexamined, so it may break anything")
                    .with_hint("read its changes with `--patch`"))
            }
            (Some(Threshold::Behavior), Verdict::Behavior) => Err(failure!("the release changes behaviour")),
            _ => Ok(()),
        }
    }

    fn sides(&self, app: &App) -> Result<[Side; 2]> {
        let published = |spec| as_the_project_has_it(app, spec).map(Side::Published);
        let side = |text: &str| match Path::new(text).exists() {
            true => Ok(Side::Path(text.into())),
            false => published(text.parse()?),
        };
        match &self.releases[..] {
            [name, old, new] => Ok([published(Spec::new(name, old)?)?, published(Spec::new(name, new)?)?]),
            [old, new] => Ok([side(old)?, side(new)?]),
            _ => Err(failure!("give two releases, or a name and two versions").of_kind(FailureKind::Usage)),
        }
    }

    async fn state(&self, app: &App) -> Result<Option<Snapshot>> {
        if self.stack.is_none() && self.state.is_none() {
            return Ok(None);
        }
        let source = StateSource { stack: self.stack.clone(), file: self.state.clone() };
        let masked = source.snapshot(app, false).await?;
        // An adopted object is sealed whole until its first update, so only the key shows what it holds.
        let is_unreadable = |resource: &plumb_core::Resource| {
            plumb_tfstate::object::is_sealed(resource)
                && plumb_tfstate::object::Record::of(resource)
                    .and_then(|it| it.attributes(&resource.outputs))
                    .is_err()
        };
        let needs_key = masked.resources.iter().any(|resource| is_unreadable(resource));
        Ok(Some(if needs_key { source.snapshot(app, true).await? } else { masked }))
    }
}

/// A plugin's SDK, if the project depends on it, since the SDK may hold code that the schema does not show.
fn as_the_project_has_it(app: &App, spec: Spec) -> Result<Spec> {
    if spec.registry != Registry::Plugin {
        return Ok(spec);
    }
    let Some(project) = app.find_project()? else { return Ok(spec) };
    let names = |file: &str, name: &str| {
        let bytes =
            plumb_os::read_file(&project.program_folder().join(file), LARGEST_SOURCE).unwrap_or_default();
        let text = text::decode_damaged(&bytes).0.replace('_', "-");
        text.split(|c: char| !c.is_alphanumeric() && !"@/-".contains(c)).any(|word| word == name)
    };
    let (npm, python) = (format!("@pulumi/{}", spec.name), format!("pulumi-{}", spec.name));
    let sdks = [("package.json", &npm), ("requirements.txt", &python), ("pyproject.toml", &python)];
    match sdks.into_iter().find(|(file, name)| names(file, name)) {
        Some((_, name)) => Spec::new(name, &spec.version),
        None => Ok(spec),
    }
}

impl Side {
    async fn load(self, app: &App) -> Result<Release> {
        let is_program = |path: &Path, prefix| {
            let is_archive =
                path.extension().is_some_and(|it| ["zip", "gz", "tgz", "json"].iter().any(|end| it == *end));
            path.is_file()
                && !is_archive
                && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
        };
        let absolute = |path: &Path| app.folder.join(path).to_string_lossy().into_owned();
        match self {
            Self::Path(path) if is_program(&path, "terraform-provider-") => {
                terraform(app, &[absolute(&path)]).await
            }
            Self::Path(path) if is_program(&path, "pulumi-resource-") => {
                plugin(app, absolute(&path), None).await
            }
            Self::Path(path) => tokio::task::spawn_blocking(move || Release::open(&path)).await?,
            Self::Published(spec) => match spec.registry {
                Registry::Terraform => terraform(app, &[spec.name, spec.version]).await,
                Registry::Plugin => plugin(app, spec.to_string(), Some(spec.version)).await,
                Registry::Npm | Registry::Python => tokio::task::spawn_blocking(move || spec.fetch()).await?,
            },
        }
    }
}

async fn plugin(app: &App, source: String, version: Option<String>) -> Result<Release> {
    let schema = Source::plain(source).schema(app, app.find_project()?.as_ref(), &app.folder).await?;
    let mut release = tokio::task::spawn_blocking(move || Release::of_schema(&schema)).await??;
    release.version = release.version.or(version);
    Ok(release)
}

async fn terraform(app: &App, arguments: &[String]) -> Result<Release> {
    let host = Terraform::new(&app.folder, terminal::events());
    let inspected = host.inspect(arguments).await;
    plumb_core::ProviderHost::shut_down(&host).await;
    let (package, schemas, functions) = inspected?;
    let version = package.package_version().filter(|version| &***version != "0.0.0").map(ToString::to_string);
    tokio::task::spawn_blocking(move || {
        Release::of_terraform(package.package(), version, &*schemas, &functions)
    })
    .await?
}
