//! The commands that start providers, whatever they are written in.

use std::{io::Read, path::Path};

use plumb_core::{Context, Map, Result, Text, Value, bail, failure, text};
use tokio::process::Command;

use super::{Node, Python, dependencies, go};
use crate::{
    Runtime,
    host::Host,
    plugins::{Dynamic, Location, SOURCE_MANIFEST},
    wire::PlainConfig,
};

const POLICY_MANIFEST: &str = "PulumiPolicy.yaml";

pub(crate) async fn plugin_command(
    host: &Host,
    location: &Location,
    engine_address: &str,
) -> Result<Command> {
    let mut command = match location {
        Location::Executable(path) | Location::OnPath(path) => {
            let mut command = Command::new(path);
            if starts_node(path) {
                Node::preload(&mut command, host)?;
            }
            command
        }
        Location::Source(folder) => from_source(host, folder).await?,
        Location::Dynamic(Dynamic::Node) => {
            let mut command =
                Node::new(&host.folder, &Map::new())?.command(host, "cmd/dynamic-provider").await?;
            command.env("PULUMI_NODEJS_PROJECT", &*host.settings.project);
            command
        }
        Location::Dynamic(Dynamic::Python) => {
            let mut command = Python::of_project(host).await?.command()?;
            command.args(["-m", "pulumi.dynamic"]);
            command
        }
        Location::Running(_) => bail!("the provider is already running"),
    };
    // Code that is written with a program's SDK may read the configuration as a program does.
    if matches!(location, Location::Source(_) | Location::Dynamic(_)) {
        let mut config = host.settings.config.clone();
        // Pulumi gives a dynamic provider its own package's settings, under their bare names.
        if let Location::Dynamic(dynamic) = location {
            for (name, value) in host.settings.config.of_package(dynamic.package()) {
                config.0.insert(name, value);
            }
        }
        command.envs(PlainConfig::of(&config).variables()?);
    }
    if let Some(level) = host.settings.provider_log_level {
        command.args(["--logtostderr", &format!("-v={level}")]);
    }
    command.arg(engine_address);
    Ok(command)
}

/// Whether a plugin is a script that starts Node, as providers that ship in npm packages are.
fn starts_node(plugin: &Path) -> bool {
    let mut start = Vec::new();
    let read = std::fs::File::open(plugin).and_then(|file| file.take(4096).read_to_end(&mut start));
    read.is_ok()
        && start.starts_with(b"#!")
        && String::from_utf8_lossy(&start).split_whitespace().any(|word| word == "node")
}

async fn from_source(host: &Host, folder: &Path) -> Result<Command> {
    let runtime = plugin_runtime(folder)?;
    match &*runtime.name {
        "nodejs" => {
            let mut command = Node::new(folder, &runtime.options)?.command(host, "cmd/run-plugin").await?;
            command.arg(folder);
            Ok(command)
        }
        "python" => {
            let mut command = Python::find(folder, folder, &runtime.options).await?.command()?;
            if folder.join("__main__.py").is_file() {
                command.arg(folder);
            } else {
                command.args(["-m", "pulumi.run.plugin"]).arg(python_package_name(folder)?);
            }
            Ok(command)
        }
        "go" => Ok(Command::new(go::build(folder, &runtime.options).await?)),
        other => Err(failure!("plumb cannot run the plugin `{}` from `{other}` source", folder.display())
            .with_hint("build it into an executable; plugins in nodejs, python and go run from source")),
    }
}

/// The command that serves a policy pack, and the version that its manifest gives.
pub(crate) async fn policy_command(host: &Host, folder: &Path) -> Result<(Command, Option<Text>)> {
    let manifest = read_manifest(&folder.join(POLICY_MANIFEST));
    let (runtime, version) =
        manifest.hint("a policy pack is a folder with a `PulumiPolicy.yaml` that names its runtime")?;
    let mut command = match &*runtime.name {
        "nodejs" => Node::new(folder, &runtime.options)?.command(host, "cmd/run-policy-pack").await?,
        "python" => {
            let mut command = Python::find(folder, folder, &runtime.options).await?.command()?;
            command.args(["-m", "pulumi.policy"]);
            command
        }
        other => bail!("plumb runs policy packs in nodejs and python, not in `{other}`"),
    };
    command.arg(host.engine_address().await?).arg(folder);
    Ok((command, version))
}

pub(crate) async fn install_plugin_dependencies(folder: &Path) -> Result<()> {
    let Runtime { name, options } = plugin_runtime(folder)?;
    install_for(folder, &Runtime { name, options: options.with("production", true) }).await
}

/// Whether a folder is a policy pack, or a plugin that runs from source.
pub fn is_pack_or_plugin(folder: &Path) -> bool {
    [POLICY_MANIFEST, SOURCE_MANIFEST].iter().any(|manifest| folder.join(manifest).is_file())
}

/// Runs the package manager of such a folder. It is the user's own, so it gets what developing it needs too.
pub async fn install_pack_or_plugin(folder: &Path) -> Result<()> {
    let runtime = match folder.join(POLICY_MANIFEST) {
        manifest if manifest.is_file() => read_manifest(&manifest)?.0,
        _ => plugin_runtime(folder)?,
    };
    install_for(folder, &runtime).await
}

async fn install_for(folder: &Path, runtime: &Runtime) -> Result<()> {
    match &*runtime.name {
        "nodejs" => dependencies::node(folder, &runtime.options).await,
        "python" => dependencies::python(folder, folder, &runtime.options, &[]).await,
        _ => Ok(()),
    }
}

fn plugin_runtime(folder: &Path) -> Result<Runtime> {
    let (mut runtime, _) = read_manifest(&folder.join(SOURCE_MANIFEST))?;
    // A Python plugin never shares the program's environment.
    let has_own_tool = runtime.options.get_str("toolchain").is_some_and(|toolchain| toolchain != "pip")
        || ["uv.lock", "poetry.lock"].iter().any(|lock| folder.join(lock).exists());
    if &*runtime.name == "python" && !has_own_tool && !runtime.options.contains_key("virtualenv") {
        runtime.options.insert("virtualenv", "venv");
        if !runtime.options.contains_key("toolchain") {
            runtime.options.insert("toolchain", "pip");
        }
    }
    Ok(runtime)
}

/// A manifest's `runtime`, which is a name or a name with options, and its `version`.
fn read_manifest(manifest: &Path) -> Result<(Runtime, Option<Text>)> {
    let bytes = fs_err::read(manifest)?;
    let parse = || -> Result<_> {
        let document: Map = serde_saphyr::from_str(&text::decode(&bytes)?)?;
        let needs_packages =
            document.get("packages").and_then(Value::as_map).is_some_and(|all| !all.is_empty());
        if needs_packages && !manifest.with_file_name("sdks").is_dir() {
            return Err(failure!("plumb does not generate SDKs for a plugin's own `packages`").with_hint(
                "generate them with `plumb package gen-sdk`, and keep them in the plugin's `sdks` folder",
            ));
        }
        let runtime = document.get("runtime").cloned().unwrap_or_default();
        let name = runtime
            .get("name")
            .unwrap_or(&runtime)
            .as_text()
            .ok_or_else(|| failure!("it names no `runtime`"))?;
        let options = runtime.get("options").and_then(Value::as_map).cloned().unwrap_or_default();
        Ok((Runtime { name: name.clone(), options }, document.get_str("version").map(Text::from)))
    };
    parse().with_context(|| manifest.display().to_string())
}

fn python_package_name(folder: &Path) -> Result<String> {
    let read = || -> Result<String> {
        let project: toml::Table = text::decode(&fs_err::read(folder.join("pyproject.toml"))?)?.parse()?;
        let name = project.get("project").and_then(|project| project.get("name")?.as_str());
        name.map(str::to_owned).ok_or_else(|| failure!("`pyproject.toml` has no `project.name`"))
    };
    read().with_context(|| {
        format!("the plugin `{}` has no `__main__.py`, and is not a package", folder.display())
    })
}
