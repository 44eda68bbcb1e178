//! JavaScript and TypeScript programs and plugins, started through their own copy of the SDK.

use std::path::{Path, PathBuf};

use plumb_core::{Map, Result, Value, bail, failure};
use tokio::process::Command;

use super::{launchers, text_option, tool};
use crate::{host::Host, monitor::Session, wire};

pub(super) const OPTIONS: [&str; 5] = ["nodeargs", "packagemanager", "production", "tsconfig", "typescript"];

pub(super) struct Node {
    folder: PathBuf,
    arguments: Vec<String>,
    typescript: bool,
    tsconfig: Option<String>,
}

impl Node {
    pub fn new(folder: &Path, options: &Map) -> Result<Self> {
        let arguments = text_option(options, "nodeargs")?.unwrap_or_default();
        Ok(Self {
            folder: folder.to_owned(),
            arguments: shlex::split(arguments)
                .ok_or_else(|| failure!("the runtime option `nodeargs` has an unclosed quote"))?,
            typescript: match options.get("typescript") {
                None => true,
                Some(Value::Bool(enabled)) => *enabled,
                Some(other) => bail!("the runtime option `typescript` must be true or false, not {other}"),
            },
            tsconfig: text_option(options, "tsconfig")?.map(str::to_owned),
        })
    }

    /// Makes the first Node process that the command starts load plumb's shortcuts.
    pub fn preload(command: &mut Command, host: &Host) -> Result<()> {
        if !launchers::takes_shortcuts() {
            return Ok(());
        }
        let own = std::env::var("NODE_OPTIONS").ok();
        let script = serde_json::to_string(&launchers::script("preload.js")?)?;
        // An argument would do too, but the SDK takes `--require` there to mean that it must not load ES modules.
        command.env("NODE_OPTIONS", format!("{} --require {script}", own.as_deref().unwrap_or_default()));
        let cache = launchers::cache_for("node", &host.folder)?;
        launchers::configure(
            command,
            &serde_json::json!({"cache": cache, "debug": host.settings.debug, "nodeOptions": own}),
        );
        Ok(())
    }

    /// Runs one of the SDK's entry points, such as `cmd/run`.
    pub async fn command(&self, host: &Host, entry: &str) -> Result<Command> {
        let entry = match std::env::var_os("PULUMI_LANGUAGE_NODEJS_RUN_PATH").filter(|_| entry == "cmd/run") {
            Some(replacement) => self.folder.join(replacement),
            None => self.sdk().await?.join(entry),
        };
        let mut command = tool("node", "to run JavaScript and TypeScript")?;
        command.args(&self.arguments).arg(entry);
        Self::preload(&mut command, host)?;
        // The SDK's ts-node keys its cache by one file's text, and so loses errors that an import's change causes.
        command.env("TS_NODE_CACHE", "false");
        command.envs(self.typescript.then_some(("PULUMI_NODEJS_TYPESCRIPT", "true")));
        command.envs(self.tsconfig.as_ref().map(|path| ("PULUMI_NODEJS_TSCONFIG_PATH", path)));
        Ok(command)
    }

    pub async fn program(&self, host: &Host, session: &Session) -> Result<Command> {
        let run = session.monitor.run();
        let mut command = self.command(host, "cmd/run").await?;
        command.args(["--monitor", session.address(), "--engine", host.engine_address().await?]);
        command.args(
            [("organization", &run.organization), ("project", &run.project), ("stack", &run.stack)]
                .map(|(flag, value)| format!("--{flag}={value}")),
        );
        command.arg("--root-directory").arg(&host.settings.root).arg("--pwd").arg(&self.folder);
        command
            .args(run.preview.then_some("--dry-run"))
            .arg(format!("--parallel={}", wire::parallel(run)))
            .arg(&host.entry);
        Ok(command)
    }

    async fn sdk(&self) -> Result<PathBuf> {
        let candidates = self.folder.ancestors().map(|folder| folder.join("node_modules/@pulumi/pulumi"));
        if let Some(found) = candidates.into_iter().find(|sdk| sdk.is_dir()) {
            return Ok(found);
        }
        // Node may know another way, such as `NODE_PATH` or a resolver that `nodeargs` loads.
        let mut ask = tool("node", "to run JavaScript and TypeScript")?;
        ask.args(&self.arguments).args(["-p", "path.dirname(require.resolve('@pulumi/pulumi'))"]);
        let found = Host::run_tool("node", ask, &self.folder).await.map_err(|_| {
            failure!("the package `@pulumi/pulumi` is not installed in `{}`", self.folder.display())
                .with_hint("install the dependencies with `plumb install`")
        })?;
        Ok(found.trim_end().into())
    }
}
