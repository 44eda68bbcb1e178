//! Go programs and plugins.

use std::path::{Path, PathBuf};

use plumb_core::{Map, PackageSpec, Result, failure};
use tokio::{process::Command, sync::OnceCell};

use super::{discovery, launchers, text_option, tool};
use crate::{host::Host, monitor::Session, wire};

pub(super) const OPTIONS: [&str; 2] = ["binary", "buildTarget"];
const PURPOSE: &str = "to build Go programs";

pub(super) async fn program(host: &Host, session: &Session, built: &OnceCell<PathBuf>) -> Result<Command> {
    let run = session.monitor.run();
    let executable = built.get_or_try_init(|| build(&host.folder, &host.settings.runtime.options)).await?;
    let mut command = Command::new(executable);
    command.env("PULUMI_ROOT_DIRECTORY", &host.settings.root).envs([
        ("PULUMI_MONITOR", session.address()),
        ("PULUMI_ENGINE", host.engine_address().await?),
        ("PULUMI_ORGANIZATION", &run.organization),
        ("PULUMI_PROJECT", &run.project),
        ("PULUMI_STACK", &run.stack),
        ("PULUMI_DRY_RUN", &run.preview.to_string()),
        ("PULUMI_PARALLEL", &wire::parallel(run).to_string()),
    ]);
    Ok(command)
}

/// The executable stays in the cache, where Go sees that it is up to date and does not link it again.
pub(super) async fn build(folder: &Path, options: &Map) -> Result<PathBuf> {
    let target = text_option(options, "buildTarget")?;
    if let Some(binary) = text_option(options, "binary")? {
        if target.is_some() {
            return Err(failure!("the runtime options `binary` and `buildTarget` exclude each other")
                .with_hint("remove one of the two from the project file"));
        }
        let found = which::which(folder.join(binary)).or_else(|_| which::which(binary));
        return found.map_err(|_| {
            failure!("the runtime option `binary` names `{binary}`, which is not an executable")
                .with_hint("build it first, or remove the option")
        });
    }
    let executable = match target {
        Some(target) => folder.join(target),
        None => launchers::cache_for("go", folder)?.join(format!("program{}", std::env::consts::EXE_SUFFIX)),
    };
    let mut go = tool("go", PURPOSE)?;
    // A stamp from version control would make each commit a reason to link again.
    go.args(["build", "-buildvcs=false", "-o"]).arg(&executable);
    Host::run_tool("`go build`", go, folder).await?;
    Ok(executable)
}

pub(super) async fn packages(host: &Host) -> Result<Vec<PackageSpec>> {
    if text_option(&host.settings.runtime.options, "binary")?.is_some() {
        return Ok(Vec::new());
    }
    let mut go = tool("go", PURPOSE)?;
    go.args(["list", "-e", "-deps", "-f", "{{with .Module}}{{.Path}}\t{{.Version}}\t{{$.Dir}}{{end}}", "."]);
    discovery::go_packages(&Host::run_tool("`go list`", go, &host.folder).await?)
}
