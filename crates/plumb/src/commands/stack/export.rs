use std::path::{Path, PathBuf};

use plumb_core::Result;

use super::Chosen;
use crate::{app::App, terminal};

/// Print the stack's state, in the form that `stack import` and `pulumi` read
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plumb stack export --file state.json\n  plumb stack export --version 4 | plumb stack import\n  plumb stack export --format terraform --file terraform.tfstate"
)]
pub struct Arguments {
    #[command(flatten)]
    stack: Chosen,
    /// Write to a file, which only you can read
    #[arg(long)]
    file: Option<PathBuf>,
    /// Export the state that an earlier operation left; see `plumb stack history`
    #[arg(long, value_name = "NUMBER")]
    version: Option<u64>,
    /// Write secrets in plain text
    #[arg(long)]
    show_secrets: bool,
    /// Whose format to write
    #[arg(long, default_value = "pulumi")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Pulumi,
    /// A state file for `tofu` or `terraform`, with every secret in plain text
    Terraform,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let (workspace, stack) = self.stack.open(app).await?;
        if self.format == Format::Terraform {
            let text = crate::terraform::terraform_state(&stack, self.version).await?;
            self.file.as_deref().map_or(Ok(()), |path| keep_old_state(path, &text))?;
            return write(self.file.as_deref(), text.trim_end());
        }
        let deployment = match self.version {
            Some(version) => stack.version(version).await?,
            None => stack.read().await?,
        };
        let text = match self.show_secrets {
            true => deployment.to_revealed_json(workspace.backend.keyring()).await?,
            false => deployment.to_json()?,
        };
        write(self.file.as_deref(), text.trim_end())
    }
}

/// The file may be the only record of what Terraform has done since the stack adopted it.
fn keep_old_state(path: &Path, new: &str) -> Result<()> {
    let old = if path.is_file() { fs_err::read(path)? } else { Vec::new() };
    if old.is_empty() || old.trim_ascii_end() == new.trim_end().as_bytes() {
        return Ok(());
    }
    let backup = path.with_added_extension("backup");
    plumb_os::write_private(&backup, &old)?;
    terminal::note(format!("The file's old content is in `{}`", backup.display()));
    Ok(())
}

fn write(file: Option<&Path>, text: &str) -> Result<()> {
    match file.filter(|path| *path != Path::new("-")) {
        None => terminal::print(text),
        // A pipe or a device is written to, not replaced.
        Some(path) if path.exists() && !path.is_file() => Ok(fs_err::write(path, format!("{text}\n"))?),
        Some(path) => Ok(plumb_os::write_private(path, format!("{text}\n").as_bytes())?),
    }
}
