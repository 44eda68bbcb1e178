use std::{
    path::PathBuf,
    process::{Output, Stdio},
    time::Duration,
};

use plumb_core::{
    Context, Diagnostic, Diff, Events, Map, Object, Resource, Result, Severity, Value, async_trait, bail,
};
use tokio::io::AsyncWriteExt;

use super::secret_if;
use crate::simple::{Call, ResourceType, fresh_id, invalid, revealed};

/// How many of its last lines a failed command is quoted with.
const QUOTED_LINES: usize = 20;

pub struct Command {
    pub root: PathBuf,
    pub events: Events,
}

#[async_trait]
impl ResourceType for Command {
    fn validate(&self, inputs: &Map) -> Result<()> {
        let scripts = ["create", "update", "delete"];
        if let Some(secret) = scripts.iter().find(|key| inputs.get(key).is_some_and(Value::is_secret)) {
            return Err(invalid(
                secret,
                "holds a secret, which other users could see in the list of processes",
            )
            .with_hint("pass the secret in `environment` or `stdin`"));
        }
        if !scripts.iter().any(|key| inputs.contains_key(key)) {
            bail!("a command needs at least one of `create`, `update` and `delete`");
        }
        Ok(())
    }

    fn replaced_by(&self, input: &str) -> bool {
        input == "triggers"
    }

    // The old `delete` usually undoes just what the new `create` does.
    fn deletes_first(&self) -> bool {
        true
    }

    async fn predict(&self, inputs: &Map, old: Option<&Resource>) -> Result<Map> {
        Ok(match old.filter(|old| !runs_again(&old.inputs, inputs)) {
            Some(old) => old.outputs.clone(),
            None => outputs(inputs, [Value::UNKNOWN; 2]),
        })
    }

    async fn create(&self, call: Call<'_>) -> Result<Object> {
        Ok(Object { id: Some(fresh_id()), outputs: self.run("create", call).await?, ..Object::default() })
    }

    async fn update(&self, call: Call<'_>, old: &Resource) -> Result<Object> {
        let script = if call.inputs.contains_key("update") { "update" } else { "create" };
        let outputs = if runs_again(&old.inputs, call.inputs) {
            self.run(script, call).await?
        } else {
            old.outputs.clone()
        };
        Ok(Object { id: old.id.clone(), outputs, ..Object::default() })
    }

    async fn delete(&self, call: Call<'_>) -> Result<()> {
        self.run("delete", call).await.map(drop)
    }
}

impl Command {
    /// Runs the script in the input `key`, if there is one.
    async fn run(&self, key: &str, call: Call<'_>) -> Result<Map> {
        let Some(script) = revealed(call.inputs, key) else {
            return Ok(outputs(call.inputs, ["".into(), "".into()]));
        };
        let limit = Duration::try_from_secs_f64(call.timeout).ok().filter(|limit| !limit.is_zero());
        let ran = tokio::select! {
            ran = self.execute(script, call.inputs) => ran.with_context(|| format!("cannot run `{key}`"))?,
            () = call.cancelled.cancelled() => bail!("`{key}` was interrupted"),
            () = tokio::time::sleep(limit.unwrap_or(Duration::MAX)) => {
                bail!("`{key}` did not end within {} seconds", call.timeout)
            }
        };
        let [stdout, stderr] = [&ran.stdout, &ran.stderr].map(|bytes| without_line_ending(bytes));
        // It may have printed a secret in a form that masking would not know.
        let shown: Vec<_> =
            stdout.lines().chain(stderr.lines()).filter(|_| !call.inputs.contains_secret()).collect();
        let tail = shown[shown.len().saturating_sub(QUOTED_LINES)..].join("\n");
        if !ran.status.success() {
            let withheld = "what it printed is not shown, because it was given a secret";
            let detail = if call.inputs.contains_secret() { withheld } else { &tail };
            bail!("{}", format!("`{key}` failed ({})\n{detail}", ran.status).trim_end());
        }
        if !tail.is_empty() {
            self.events.report(Diagnostic::new(Severity::Debug, tail).about(call.urn));
        }
        Ok(outputs(call.inputs, [stdout.into(), stderr.into()]))
    }

    /// Dropping the future ends the script and all that it started.
    async fn execute(&self, script: &str, inputs: &Map) -> Result<Output> {
        let environment = inputs.get("environment").map(Value::reveal_all).unwrap_or_default();
        let variables = environment.as_map().into_iter().flat_map(Map::iter);
        let mut command = tokio::process::Command::from(plumb_os::shell_command(script));
        command
            .current_dir(self.root.join(revealed(inputs, "directory").unwrap_or(".")))
            .envs(variables.filter_map(|(name, value)| Some((&**name, value.as_str()?))))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let group = plumb_os::ProcessGroup::new()?;
        let mut child = group.spawn(&mut command)?;
        let stdin = child.stdin.take();
        let feed = async {
            if let Some((mut stdin, text)) = stdin.zip(revealed(inputs, "stdin")) {
                // A script need not read all its input.
                stdin.write_all(text.as_bytes()).await.ok();
            }
        };
        Ok(tokio::join!(feed, child.wait_with_output()).1?)
    }
}

fn runs_again(old: &Map, new: &Map) -> bool {
    Diff::between(old, new).keys().iter().any(|key| &**key != "delete")
}

fn outputs(inputs: &Map, printed: [Value; 2]) -> Map {
    let secret = inputs.contains_secret();
    ["stdout", "stderr"].into_iter().zip(printed.map(|text| secret_if(secret, text))).collect()
}

fn without_line_ending(bytes: &[u8]) -> String {
    let line = bytes.strip_suffix(b"\n").map_or(bytes, |line| line.strip_suffix(b"\r").unwrap_or(line));
    String::from_utf8_lossy(line).into_owned()
}
