use std::path::{Path, PathBuf};

use plumb_core::{Context, Result, Snapshot, Urn, limits::LARGEST_RECORD};
use plumb_state::{Deployment, Keyring};
use plumb_tfstate::{Layout, StateFile};

use super::{Workspace, keyring};
use crate::app::App;

/// The project and the stack of a Terraform state, which names neither.
const UNNAMED: &str = "file";

/// Where a command that only reads gets a state from.
#[derive(clap::Args)]
pub struct StateSource {
    /// The stack to read, in place of the selected one
    #[arg(short, long)]
    pub stack: Option<String>,
    /// Read a Terraform state or an exported stack, in place of a stack
    #[arg(long, conflicts_with = "stack")]
    pub file: Option<PathBuf>,
}

impl StateSource {
    /// The name of the file that `snapshot` came from, if the state has no name of its own.
    pub fn stand_in_name(&self, snapshot: &Snapshot) -> Option<String> {
        let is_unnamed = snapshot.resources.first()?.urn == Urn::root(UNNAMED, UNNAMED);
        let name = self.file.as_ref().filter(|_| is_unnamed)?.file_name()?.to_string_lossy();
        Some(if name == "-" { "a Terraform state".into() } else { name.into() })
    }

    /// The state, with its secrets marked. Unless `decrypt` is set, no key is asked for and encrypted
    /// values are null.
    pub async fn snapshot(&self, app: &App, decrypt: bool) -> Result<Snapshot> {
        let Some(path) = &self.file else {
            let workspace = Workspace::open(app).await?;
            let deployment = workspace.stack(self.stack.as_deref()).await?.read().await?;
            return view(&deployment, decrypt.then(|| workspace.backend.keyring())).await;
        };
        let bytes = read_input(Some(path))?;
        let snapshot = match StateFile::is_one(&bytes) {
            true => StateFile::parse(&bytes)
                .and_then(|file| plumb_tfstate::adopt(&file, &Layout::of_stack(UNNAMED, UNNAMED))),
            false => {
                async { view(&Deployment::parse(&bytes)?, decrypt.then(|| keyring(app)).as_ref()).await }
                    .await
            }
        };
        snapshot.with_context(|| format!("cannot read `{}`", path.display()))
    }
}

async fn view(deployment: &Deployment, keyring: Option<&Keyring>) -> Result<Snapshot> {
    match keyring {
        Some(keyring) => deployment.open(keyring).await,
        None => deployment.masked(),
    }
}

/// The content of a file, or with no file or `-`, of standard input.
pub fn read_input(path: Option<&Path>) -> Result<Vec<u8>> {
    Ok(match path.filter(|path| *path != Path::new("-")) {
        Some(path) => plumb_os::read_file(path, LARGEST_RECORD)?,
        None => plumb_os::read_stream(std::io::stdin(), "standard input", LARGEST_RECORD)?,
    })
}
