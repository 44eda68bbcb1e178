use plumb_core::Result;

use super::Named;
use crate::{app::App, session::Workspace};

/// Choose the stack that later commands use in this project
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb stack select --create prod")]
pub struct Arguments {
    #[command(flatten)]
    name: Named,
    /// Create the stack if it does not exist
    #[arg(short, long)]
    create: bool,
    /// The key of a stack that is created: `passphrase`, or a URL
    #[arg(long, value_name = "PROVIDER", requires = "create")]
    secrets_provider: Option<String>,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let mut workspace = Workspace::open(app).await?;
        let Some(typed) = self.name.typed() else { return workspace.choose().await.map(drop) };
        let name = if self.create { workspace.name_for_new_stack(typed)? } else { workspace.name(typed)? };
        if self.create && !workspace.exists(&name).await? {
            workspace.create(&name, self.secrets_provider.as_deref()).await?;
        } else {
            workspace.backend.stack(&name).await?;
        }
        workspace.select(Some(&name))
    }
}
