//! The program that a `credentials_helper` block names, which keeps tokens out of files.

use std::{path::PathBuf, process::Stdio};

use plumb_core::{Context, Result, bail, failure};
use serde::Deserialize;

use crate::{mirror, platform};

#[derive(Clone)]
pub(crate) struct CredentialsHelper {
    pub name: String,
    pub arguments: Vec<String>,
    /// Where its program may be.
    pub folders: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Answer {
    token: Option<String>,
}

impl CredentialsHelper {
    /// `None` if the helper has no token for the host.
    pub async fn token(&self, host: &str) -> Result<Option<String>> {
        let attempt = || format!("the `credentials_helper` `{}` failed for `{host}`", self.name);
        self.ask(host).await.with_context(attempt)
    }

    async fn ask(&self, host: &str) -> Result<Option<String>> {
        let mut command = tokio::process::Command::new(self.program()?);
        command.args(&self.arguments).args(["get", host]).stdin(Stdio::null()).kill_on_drop(true);
        let output = command.output().await?;
        if !output.status.success() {
            bail!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim_end());
        }
        // The parser's own message could quote the token.
        let answer = serde_json::from_slice::<Answer>(&output.stdout);
        Ok(answer.map_err(|_| failure!("it did not print a JSON object with a `token`"))?.token)
    }

    fn program(&self) -> Result<PathBuf> {
        let name = format!("terraform-credentials-{}", self.name);
        let mut folders = self.folders.iter().flat_map(|folder| [folder.clone(), folder.join(platform())]);
        folders.find_map(|folder| mirror::plugin_in(&folder, &name)).ok_or_else(|| {
            failure!("there is no program `{name}`").with_hint(
                "put it in `~/.terraform.d/plugins`, or remove the block from the CLI configuration",
            )
        })
    }
}
