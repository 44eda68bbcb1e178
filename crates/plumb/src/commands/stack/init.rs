use plumb_core::Result;

use super::Named;
use crate::{
    app::App,
    commands::hosted,
    session::{Session, Workspace},
    terminal,
};

/// Create a stack and select it
///
/// In a folder with no Pulumi.yaml, this also writes plumb.yaml, which gives the folder's Terraform
/// files a project name of their own.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plumb stack init dev\n  \
    plumb stack init prod --copy-config-from dev --secrets-provider awskms://alias/prod")]
pub struct Arguments {
    #[command(flatten)]
    name: Named,
    /// `passphrase`, or a key's URL
    #[arg(long, value_name = "PROVIDER")]
    secrets_provider: Option<String>,
    /// Start with the settings of another stack
    #[arg(long, value_name = "STACK")]
    copy_config_from: Option<String>,
    /// Leave the selection as it is
    #[arg(long)]
    no_select: bool,
    #[arg(long, hide = true)]
    teams: Vec<String>,
    #[arg(long, hide = true)]
    remote_config: bool,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        if self.remote_config || !self.teams.is_empty() {
            return Err(hosted::refusal(if self.remote_config { "--remote-config" } else { "--teams" }));
        }
        let mut workspace = Workspace::open(app).await?;
        let typed = self.name.typed().map_or_else(|| ask_for_name(app), |typed| Ok(typed.to_owned()))?;
        let model = match &self.copy_config_from {
            Some(model) => Some(Session::of(workspace.clone(), workspace.stack(Some(model)).await?, None)?),
            None => None,
        };
        let name = workspace.name_for_new_stack(&typed)?;
        let stack = workspace.create(&name, self.secrets_provider.as_deref()).await?;
        if !self.no_select {
            workspace.select(Some(&name))?;
        }
        let Some(mut model) = model else { return Ok(()) };
        let mut session = Session::of(workspace, stack, None)?;
        session.copy_settings(&mut model, None).await?;
        session.settings.save()
    }
}

fn ask_for_name(app: &App) -> Result<String> {
    app.terminal.require_person("the stack needs a name", "give one, as in `plumb stack init dev`")?;
    terminal::ask("Name of the new stack")
}
