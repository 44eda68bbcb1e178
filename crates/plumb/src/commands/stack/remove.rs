use plumb_core::Result;

use super::Named;
use crate::{app::App, session::Workspace, terminal};

/// Remove a stack that has no resources, with its history and settings file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb stack rm --yes dev")]
pub struct Arguments {
    #[command(flatten)]
    name: Named,
    /// Remove it even if it has resources, which are forgotten and not deleted
    #[arg(short, long)]
    force: bool,
    /// Keep the settings file
    #[arg(long)]
    preserve_config: bool,
    /// Also delete the backend's backups of the state
    #[arg(long)]
    remove_backups: bool,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let workspace = Workspace::open(app).await?;
        let stack = workspace.stack(self.name.typed()).await?;
        let name = workspace.shown(stack.name());
        app.terminal.confirm_by_typing(
            self.yes,
            "This removes the stack and its history for good.",
            &name,
        )?;
        stack.lock().await?.remove(self.force).await?;
        if self.remove_backups {
            stack.remove_backups().await?;
        }
        workspace.forget(stack.name(), self.preserve_config)?;
        terminal::note(format!("Removed stack `{name}`"));
        Ok(())
    }
}
