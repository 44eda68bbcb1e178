//! Python programs and plugins, in the environment that their project names.

use std::path::{Path, PathBuf};

use plumb_core::{Map, PackageSpec, Result, bail, failure};
use serde_json::json;
use tokio::process::Command;

use super::{discovery, launchers, text_option, tool};
use crate::{host::Host, monitor::Session, wire};

pub(super) const OPTIONS: [&str; 3] = ["toolchain", "typechecker", "virtualenv"];

pub(crate) struct Python {
    interpreter: PathBuf,
    environment: Option<PathBuf>,
    checked: tokio::sync::OnceCell<()>,
}

/// The tool that manages a project's environment.
pub(super) enum Toolchain {
    Pip,
    Poetry,
    Uv,
}

impl Toolchain {
    pub fn of(folder: &Path, options: &Map) -> Result<Self> {
        Ok(match text_option(options, "toolchain")? {
            Some("pip") => Self::Pip,
            Some("poetry") => Self::Poetry,
            Some("uv") => Self::Uv,
            Some(other) => bail!("the runtime option `toolchain` is `{other}`, not pip, poetry or uv"),
            None if holder_of(folder, "uv.lock").is_some() => Self::Uv,
            None if holder_of(folder, "poetry.lock").is_some() => Self::Poetry,
            None => Self::Pip,
        })
    }
}

impl Python {
    pub async fn of_project(host: &Host) -> Result<&Self> {
        let runtime = &host.settings.runtime;
        let options = if &*runtime.name == "python" { runtime.options.clone() } else { Map::new() };
        host.python.get_or_try_init(|| Self::find(&host.settings.root, &host.folder, &options)).await
    }

    /// `virtualenv` is relative to `root`. Lock files are looked for from `folder` upward.
    pub async fn find(root: &Path, folder: &Path, options: &Map) -> Result<Self> {
        let named = text_option(options, "virtualenv")?.map(|path| root.join(path));
        let environment = match Toolchain::of(folder, options)? {
            Toolchain::Pip => named,
            Toolchain::Poetry => Some(poetry_environment(folder).await?),
            Toolchain::Uv => Some(uv_environment(folder, named).await?),
        };
        let interpreter = match &environment {
            Some(environment) => interpreter_in(environment).ok_or_else(|| {
                failure!("`{}` is not a virtual environment", environment.display())
                    .with_hint("create it and install the dependencies with `plumb install`")
            })?,
            None => system_interpreter()?,
        };
        Ok(Self { interpreter, environment, checked: Default::default() })
    }

    /// The interpreter, with its environment activated.
    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(&self.interpreter);
        if let (Some(environment), Some(scripts)) = (&self.environment, self.interpreter.parent()) {
            let inherited = std::env::var_os("PATH").unwrap_or_default();
            let path = std::env::join_paths(
                [scripts.to_owned()].into_iter().chain(std::env::split_paths(&inherited)),
            )?;
            command.env("PATH", path).env("VIRTUAL_ENV", environment).env_remove("PYTHONHOME");
        }
        command.arg("-u");
        Ok(command)
    }

    /// Without `settings`, the launcher loads the SDK and then waits for them on its standard input.
    pub(super) fn launcher(&self, host: &Host, settings: Option<serde_json::Value>) -> Result<Command> {
        let launch = json!({
            "entry": host.entry,
            "debug": host.settings.debug,
            "shortcuts": launchers::takes_shortcuts(),
            "settings": settings,
        });
        let mut command = self.command()?;
        launchers::configure(command.arg(launchers::script("run_program.py")?), &launch);
        Ok(command)
    }

    /// What the launcher needs to run the program, once the project's type checker has passed it.
    pub(super) async fn settings(&self, host: &Host, session: &Session) -> Result<serde_json::Value> {
        self.checked.get_or_try_init(|| self.check_types(host)).await?;
        let run = session.monitor.run();
        Ok(json!({
            "monitor": session.address(),
            "engine": host.engine_address().await?,
            "organization": run.organization,
            "project": run.project,
            "stack": run.stack,
            "parallel": wire::parallel(run),
            "dry_run": run.preview,
            "root_directory": host.settings.root,
        }))
    }

    async fn check_types(&self, host: &Host) -> Result<()> {
        let Some(checker) = text_option(&host.settings.runtime.options, "typechecker")? else {
            return Ok(());
        };
        let mut command = self.command()?;
        command.args(["-m", checker]);
        let inside =
            self.environment.as_ref().and_then(|environment| environment.strip_prefix(&host.folder).ok());
        match (checker, inside) {
            ("mypy", Some(environment)) => _ = command.arg("--exclude").arg(environment),
            ("mypy" | "pyright", _) => {}
            _ => bail!("the runtime option `typechecker` is `{checker}`, not mypy or pyright"),
        }
        command.arg(&host.folder);
        Host::run_tool(checker, command, &host.folder).await.map(drop)
    }

    pub(super) async fn packages(&self, folder: &Path) -> Result<Vec<PackageSpec>> {
        let mut command = self.command()?;
        command.args(["-c", "import sys; print(*sys.path, sep='\\n')"]).env("PYTHONIOENCODING", "utf-8");
        let search_path = Host::run_tool("python", command, folder).await?;
        let folders: Vec<_> =
            search_path.lines().filter(|line| !line.is_empty()).map(|line| folder.join(line)).collect();
        tokio::task::spawn_blocking(move || discovery::python_packages(&folders)).await?
    }
}

/// The nearest folder, from this one upward, that holds the file.
pub(super) fn holder_of<'a>(folder: &'a Path, file: &str) -> Option<&'a Path> {
    folder.ancestors().find(|folder| folder.join(file).is_file())
}

fn interpreter_in(environment: &Path) -> Option<PathBuf> {
    ["bin/python", "Scripts/python.exe"].iter().map(|path| environment.join(path)).find(|path| path.is_file())
}

pub(super) fn system_interpreter() -> Result<PathBuf> {
    let names = match std::env::var("PULUMI_PYTHON_CMD") {
        Ok(name) if !name.is_empty() => vec![name],
        _ => vec!["python3".to_owned(), "python".to_owned()],
    };
    let found = names.iter().find_map(|name| which::which(name).ok());
    found.ok_or_else(|| {
        failure!("`{}` is not on PATH", names[0])
            .with_hint("install Python, or set PULUMI_PYTHON_CMD to an interpreter")
    })
}

async fn poetry_environment(folder: &Path) -> Result<PathBuf> {
    let mut command = tool("poetry", "for a Poetry project")?;
    command.args(["env", "info", "--path"]);
    let path = Host::run_tool("`poetry env info`", command, folder).await;
    Ok(path
        .map_err(|failure| failure.with_hint("create the environment with `plumb install`"))?
        .trim()
        .into())
}

/// Brings the environment up to date first, as `uv run` would.
async fn uv_environment(folder: &Path, named: Option<PathBuf>) -> Result<PathBuf> {
    let project = holder_of(folder, "uv.lock").or_else(|| holder_of(folder, "pyproject.toml"));
    let default = || std::env::var_os("UV_PROJECT_ENVIRONMENT").unwrap_or_else(|| ".venv".into());
    let environment = named.unwrap_or_else(|| project.unwrap_or(folder).join(default()));
    if project.is_some() {
        let mut sync = tool("uv", "for a uv project")?;
        sync.args(["sync", "--inexact"]).env("UV_PROJECT_ENVIRONMENT", &environment);
        Host::run_tool("`uv sync`", sync, folder).await?;
    }
    Ok(environment)
}
