//! Reading and changing a stack's configuration.

mod copy;
mod get;
mod refresh;
mod remove;
mod set;
mod set_all;

use plumb_core::Result;

pub use self::get::SettingJson;
use super::hosted::{self, Anything};
use crate::{
    app::App,
    session::{Session, StackFlags},
};

/// List, read or change a stack's configuration
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plumb config\n  plumb config set aws:region eu-west-1")]
#[command(mut_arg("stack", |arg| arg.global(true)), mut_arg("config_file", |arg| arg.global(true)))]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: get::ListArguments,
    #[command(flatten)]
    flags: StackFlags,
}

#[derive(clap::Subcommand)]
enum Command {
    Get(get::Arguments),
    Set(set::Arguments),
    SetAll(set_all::Arguments),
    /// Remove settings
    #[command(name = "rm", aliases = ["remove", "delete", "rm-all", "remove-all", "delete-all"])]
    Remove(remove::Arguments),
    #[command(name = "cp", alias = "copy")]
    Copy(copy::Arguments),
    Refresh(refresh::Arguments),
    Env(Anything),
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let session = Session::open(app, &self.flags);
        match self.command {
            None => self.list.run(session.await?).await,
            Some(Command::Get(arguments)) => arguments.run(session.await?).await,
            Some(Command::Set(arguments)) => arguments.run(session.await?).await,
            Some(Command::SetAll(arguments)) => arguments.run(session.await?).await,
            Some(Command::Remove(arguments)) => arguments.run(session.await?),
            Some(Command::Copy(arguments)) => arguments.run(session.await?).await,
            Some(Command::Refresh(arguments)) => arguments.run(session.await?).await,
            Some(Command::Env(_)) => Err(hosted::refusal("config env")),
        }
    }
}
