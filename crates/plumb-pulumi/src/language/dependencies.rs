//! Setting up a project's dependencies with its own package manager.

use std::path::{Path, PathBuf};

use plumb_core::{Context, Map, Result, bail, failure, limits::LARGEST_SOURCE, text};
use tokio::process::Command;

use super::{
    Python,
    python::{Toolchain, holder_of, system_interpreter},
    text_option, tool,
};
use crate::host::Host;

const PURPOSE: &str = "to install the project's dependencies";
/// Each of Node's package managers, after the lock file that gives it away.
const NODE_MANAGERS: [(&str, &str); 5] = [
    ("package-lock.json", "npm"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
];

/// `sdks` are folders to add as dependencies first, if the project is in Python.
pub(crate) async fn install(host: &Host, sdks: &[PathBuf]) -> Result<()> {
    match &*host.settings.runtime.name {
        "nodejs" => node(&host.folder, &host.settings.runtime.options).await,
        "python" => python(&host.settings.root, &host.folder, &host.settings.runtime.options, sdks).await,
        "go" => run(tool("go", PURPOSE)?, &["mod", "tidy"], &host.folder).await,
        other => Err(failure!("plumb cannot install the dependencies of a `{other}` project")
            .with_hint("use the language's own tools, and then `plumb install --no-dependencies`")),
    }
}

pub(super) async fn node(folder: &Path, options: &Map) -> Result<()> {
    let folder = holder_of(folder, "package.json").ok_or_else(|| {
        failure!("the project has no `package.json`")
            .with_hint("make one with `npm init --yes && npm install @pulumi/pulumi`")
    })?;
    let locked = |folder: &Path| {
        NODE_MANAGERS.iter().find(|(lock, _)| folder.join(lock).is_file()).map(|(_, name)| *name)
    };
    let manager = match text_option(options, "packagemanager")? {
        None | Some("auto") => folder.ancestors().find_map(locked).unwrap_or("npm"),
        Some(name) if NODE_MANAGERS.iter().any(|(_, known)| *known == name) => name,
        Some(other) => bail!("the runtime option `packagemanager` is `{other}`, not npm, pnpm, yarn or bun"),
    };
    let mut arguments =
        if manager == "npm" { vec!["install", "--no-audit", "--no-fund"] } else { vec!["install"] };
    if options.get("production") == Some(&true.into()) {
        arguments.push(if manager == "npm" { "--omit=dev" } else { "--production" });
    }
    run(tool(manager, PURPOSE)?, &arguments, folder).await
}

/// SDKs are installed as editable, so that thousands of files are neither copied nor compiled.
pub(super) async fn python(root: &Path, folder: &Path, options: &Map, sdks: &[PathBuf]) -> Result<()> {
    let sdks: Vec<String> =
        sdks.iter().map(|sdk| format!("./{}", sdk.to_string_lossy().replace('\\', "/"))).collect();
    let add: Vec<&str> = ["add", "--editable"].into_iter().chain(sdks.iter().map(String::as_str)).collect();
    let environment = text_option(options, "virtualenv")?.map(|path| root.join(path));
    match Toolchain::of(folder, options)? {
        Toolchain::Poetry if sdks.is_empty() => run(tool("poetry", PURPOSE)?, &["install"], folder).await,
        Toolchain::Poetry => run(tool("poetry", PURPOSE)?, &add, folder).await,
        Toolchain::Uv if sdks.is_empty() => Python::find(root, folder, options).await.map(drop),
        Toolchain::Uv => {
            let mut uv = tool("uv", PURPOSE)?;
            uv.envs(environment.map(|path| ("UV_PROJECT_ENVIRONMENT", path)));
            run(uv, &add, folder).await
        }
        Toolchain::Pip => {
            if let Some(missing) = environment.filter(|path| !path.join("pyvenv.cfg").exists()) {
                run(Command::new(system_interpreter()?), &["-m", "venv", &missing.to_string_lossy()], folder)
                    .await?;
            }
            require(&folder.join("requirements.txt"), &sdks)?;
            let listed = folder.join("requirements.txt").exists();
            let wanted: &[&str] = if listed { &["-r", "requirements.txt"] } else { &["-e", "."] };
            let arguments = [&["-m", "pip", "install", "--disable-pip-version-check"], wanted].concat();
            run(Python::find(root, folder, options).await?.command()?, &arguments, folder).await
        }
    }
}

/// Adds the folders that a requirements file does not list yet, in its own line endings.
fn require(file: &Path, folders: &[String]) -> Result<()> {
    let bytes = plumb_os::unless_missing(plumb_os::read_file(file, LARGEST_SOURCE))?.unwrap_or_default();
    let present = text::decode(&bytes).with_context(|| format!("cannot read `{}`", file.display()))?;
    let bare = |line: &str| {
        line.split_whitespace()
            .find(|word| *word != "-e")
            .map(|path| path.trim_start_matches("./").to_owned())
    };
    let ending = if present.contains("\r\n") { "\r\n" } else { "\n" };
    let missing = folders.iter().filter(|folder| !present.lines().any(|line| bare(line) == bare(folder)));
    let added: String = missing.map(|folder| format!("-e {folder}{ending}")).collect();
    if added.is_empty() {
        return Ok(());
    }
    let separator = if present.is_empty() || present.ends_with('\n') { "" } else { ending };
    Ok(plumb_os::write_atomic(
        file,
        &text::Encoding::of(&bytes).encode(&format!("{present}{separator}{added}")),
    )?)
}

async fn run(mut command: Command, arguments: &[&str], folder: &Path) -> Result<()> {
    let program = Path::new(command.as_std().get_program()).file_stem().unwrap_or_default().to_string_lossy();
    let name = format!("`{program} {}`", arguments.join(" "));
    command.args(arguments);
    Host::run_tool(&name, command, folder).await.map(drop)
}
