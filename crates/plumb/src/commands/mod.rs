//! One module per command.

mod about;
mod cancel;
mod completion;
mod config;
mod hosted;
mod install;
mod login;
mod new;
pub mod package;
mod plugin;
mod show;
mod stack;
mod state;
mod version;
mod whoami;

use plumb_core::Result;

use crate::{app::App, deploy};

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(alias = "update")]
    Up(deploy::commands::Up),
    #[command(alias = "pre")]
    Preview(deploy::commands::Preview),
    Refresh(deploy::commands::Refresh),
    #[command(aliases = ["down", "dn"])]
    Destroy(deploy::commands::Destroy),
    Import(deploy::import::Import),
    New(new::Arguments),
    Show(show::Arguments),
    Stack(stack::Arguments),
    Config(config::Arguments),
    #[command(subcommand)]
    State(state::Command),
    #[command(subcommand)]
    Plugin(plugin::Command),
    Install(install::Arguments),
    #[command(subcommand)]
    Package(package::Command),
    Cancel(cancel::Arguments),
    Login(login::Login),
    Logout(login::Logout),
    Whoami(whoami::Arguments),
    About(about::Arguments),
    Version(version::Arguments),
    #[command(alias = "gen-completion")]
    Completion(completion::Arguments),
    #[command(flatten)]
    Refused(hosted::Command),
}

impl Command {
    pub async fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Up(arguments) => arguments.run(app).await,
            Self::Preview(arguments) => arguments.run(app).await,
            Self::Refresh(arguments) => arguments.run(app).await,
            Self::Destroy(arguments) => arguments.run(app).await,
            Self::Import(arguments) => arguments.run(app).await,
            Self::New(arguments) => arguments.run(app).await,
            Self::Show(arguments) => arguments.run(app),
            Self::Stack(arguments) => arguments.run(app).await,
            Self::Config(arguments) => arguments.run(app).await,
            Self::State(command) => command.run(app).await,
            Self::Plugin(command) => command.run(app).await,
            Self::Install(arguments) => arguments.run(app).await,
            Self::Package(command) => command.run(app).await,
            Self::Cancel(arguments) => arguments.run(app).await,
            Self::Login(arguments) => arguments.run(app).await,
            Self::Logout(arguments) => arguments.run(app),
            Self::Whoami(arguments) => arguments.run(app).await,
            Self::About(arguments) => arguments.run(app).await,
            Self::Version(arguments) => arguments.run(),
            Self::Completion(arguments) => arguments.run(),
            Self::Refused(command) => command.run(),
        }
    }
}
