use plumb_core::{Context, Result, Snapshot, failure};
use plumb_state::Stack;

use super::{
    edit::{ask, refuse_surprise},
    pick::pick,
    transfer::{Destination, Transfer, transfer},
};
use crate::{
    app::App,
    session::{self, Workspace},
    terminal,
};

/// Move resources, with their children, to another stack of the same backend
///
/// Their providers are copied, and their secrets are encrypted with the other stack's key. A move
/// that is interrupted is finished by running it again.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb state move --dest organization/network/prod '**::vpc'")]
pub struct Arguments {
    /// URNs or Terraform addresses
    #[arg(required = true)]
    resources: Vec<String>,
    /// The stack to move from, in place of the selected one
    #[arg(long, value_name = "STACK")]
    source: Option<String>,
    /// The stack to move to, in place of the selected one
    #[arg(long, value_name = "STACK", required_unless_present = "source")]
    dest: Option<String>,
    /// Move their parents too
    #[arg(long)]
    include_parents: bool,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let workspace = Workspace::open(app).await?;
        let source = workspace.stack(self.source.as_deref()).await?;
        let destination = workspace.stack(self.dest.as_deref()).await?;
        if source.name() == destination.name() {
            return Err(failure!(
                "`{}` is both the source and the destination",
                workspace.shown(source.name())
            )
            .with_hint("name another stack with `--dest`"));
        }
        let shown = self.plan(&source.load().await?, &destination, &destination.load().await?)?.lines;
        ask(app, self.yes, &source, &shown)?;
        let record = || session::edit_record("state move");
        session::with_lock(&source, async |from| {
            let (before, key) = (from.load().await?, session::key_of_state(&source, from).await?);
            let mut remainder = Snapshot::default();
            // The destination is written first: a crash leaves a resource in both stacks, never in neither.
            session::with_lock(&destination, async |to| {
                let transfer = self.plan(&before, &destination, &to.load().await?)?;
                refuse_surprise(&shown, &transfer.lines)?;
                let key = session::key_of_state(&destination, to).await?;
                to.save(&transfer.destination, &key).await?;
                remainder = transfer.source;
                Ok(record())
            })
            .await?;
            let saved = from.save(&remainder, &key).await;
            saved.context("the resources are now in both stacks, until this command is run again")?;
            Ok(record())
        })
        .await?;
        terminal::note(format!(
            "Moved to `{}`. Move their code too, before the next `up`.",
            workspace.shown(destination.name())
        ));
        Ok(())
    }

    fn plan(&self, source: &Snapshot, destination: &Stack, snapshot: &Snapshot) -> Result<Transfer> {
        let (stack, project) = (destination.name().stack(), destination.name().project());
        transfer(
            source,
            &pick(source, &self.resources)?,
            self.include_parents,
            Destination { stack, project, snapshot },
        )
    }
}
