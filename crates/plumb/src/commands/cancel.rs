use plumb_core::Result;

use super::stack::Named;
use crate::{app::App, session::Workspace, terminal};

/// Take a stack's lock away from whoever holds it, and save what their run had finished
///
/// A plumb that is still running can write nothing more. A running `pulumi` is not stopped.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb cancel --yes")]
pub struct Arguments {
    #[command(flatten)]
    stack: Named,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let workspace = Workspace::open(app).await?;
        let stack = workspace.stack(self.stack.typed()).await?;
        let name = workspace.shown(stack.name());
        app.terminal.confirm_by_typing(self.yes, "This breaks off any update that is running.", &name)?;
        let holders = stack.cancel().await?;
        holders.iter().for_each(|holder| terminal::note(format!("Removed the lock of {holder}")));
        if holders.is_empty() {
            terminal::note(format!("Stack `{name}` was not locked"));
        }
        Ok(())
    }
}
