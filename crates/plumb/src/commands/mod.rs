//! One module per command.

mod completion;
mod hosted;
mod version;

use plumb_core::Result;

use crate::app::App;

#[derive(clap::Subcommand)]
pub enum Command {
    Version(version::Arguments),
    #[command(alias = "gen-completion")]
    Completion(completion::Arguments),
    #[command(flatten)]
    Refused(hosted::Command),
}

impl Command {
    pub async fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Version(arguments) => arguments.run(),
            Self::Completion(arguments) => arguments.run(),
            Self::Refused(command) => command.run(),
        }
    }
}
