//! Looking into a stack's state, and editing it without touching the cloud.

mod delete;
mod edit;
mod list;
mod mark;
mod move_between;
mod pick;
mod rename;
mod repair;
mod show;
mod transfer;

use plumb_core::{FailureKind, Result, failure, text};

pub use self::list::{flags, title};
use self::mark::Mark;
use super::hosted::Anything;
use crate::{app::App, session::Workspace, terminal};

/// Look into or edit a stack's state
#[derive(clap::Subcommand)]
#[command(after_help = "Examples:\n  plumb state ls\n  plumb state protect '**::database'")]
pub enum Command {
    #[command(name = "ls", alias = "list")]
    List(list::Arguments),
    #[command(alias = "get")]
    Show(show::Arguments),
    #[command(aliases = ["rm", "remove"])]
    Delete(delete::Arguments),
    Rename(rename::Arguments),
    #[command(alias = "mv")]
    Move(move_between::Arguments),
    /// Stop resources from being deleted or replaced, until the program says otherwise
    #[command(after_help = "Example:\n  plumb state protect '**::database'")]
    Protect(mark::Arguments),
    /// Allow resources to be deleted
    #[command(after_help = "Example:\n  plumb state unprotect --all")]
    Unprotect(mark::Arguments),
    /// Make the next update replace resources
    #[command(after_help = "Example:\n  plumb state taint 'aws_instance.web[0]'")]
    Taint(mark::Arguments),
    /// Undo a taint
    #[command(after_help = "Example:\n  plumb state untaint 'aws_instance.web[0]'")]
    Untaint(mark::Arguments),
    Repair(repair::Arguments),
    /// Convert a backend from before Pulumi 3.61 to the layout with projects
    #[command(after_help = "Example:\n  plumb state upgrade")]
    Upgrade {
        /// Do not ask for confirmation
        #[arg(short, long)]
        yes: bool,
    },
    Edit(Anything),
}

impl Command {
    pub async fn run(self, app: &App) -> Result<()> {
        match self {
            Self::List(arguments) => arguments.run(app).await,
            Self::Show(arguments) => arguments.run(app).await,
            Self::Delete(arguments) => arguments.run(app).await,
            Self::Rename(arguments) => arguments.run(app).await,
            Self::Move(arguments) => arguments.run(app).await,
            Self::Protect(arguments) => arguments.run(app, Mark::Protect).await,
            Self::Unprotect(arguments) => arguments.run(app, Mark::Unprotect).await,
            Self::Taint(arguments) => arguments.run(app, Mark::Taint).await,
            Self::Untaint(arguments) => arguments.run(app, Mark::Untaint).await,
            Self::Repair(arguments) => arguments.run(app).await,
            Self::Upgrade { yes } => upgrade(app, yes).await,
            Self::Edit(_) => Err(failure!("plumb has no `state edit` command")
                .with_hint("edit the file from `plumb stack export --file F`, then run `plumb stack import --file F`")
                .of_kind(FailureKind::Usage)),
        }
    }
}

async fn upgrade(app: &App, yes: bool) -> Result<()> {
    let workspace = Workspace::open(app).await?;
    app.terminal.confirm(yes, "Releases of Pulumi before 3.61 cannot read the new layout. Upgrade?")?;
    let upgraded = workspace.backend.upgrade(workspace.project_name()).await?;
    terminal::note(format!("Upgraded {}", text::count(upgraded.len(), "stack")));
    Ok(())
}
