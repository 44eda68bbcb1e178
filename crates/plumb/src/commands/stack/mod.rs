//! Commands about whole stacks.

mod change_key;
mod diff;
mod export;
mod graph;
mod history;
mod import;
mod init;
mod list;
mod migrate;
mod output;
mod remove;
mod rename;
mod select;
mod summary;
mod tag;

use plumb_core::Result;
use plumb_state::Stack;

use super::hosted::{self, Anything};
use crate::{app::App, session::Workspace};

/// Show the selected stack, or manage stacks
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plumb stack\n  plumb stack init dev", mut_arg("stack", |arg| arg.global(true)))]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    summary: summary::Arguments,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(aliases = ["new", "create"])]
    Init(init::Arguments),
    Select(select::Arguments),
    /// Select no stack
    #[command(after_help = "Example:\n  plumb stack unselect")]
    Unselect,
    #[command(name = "ls", alias = "list")]
    List(list::Arguments),
    #[command(hide = true)]
    Get(summary::Arguments),
    Output(output::Arguments),
    #[command(alias = "hist")]
    History(history::Arguments),
    Diff(diff::Arguments),
    Graph(graph::Arguments),
    Export(export::Arguments),
    Import(import::Arguments),
    Rename(rename::Arguments),
    Migrate(migrate::Arguments),
    ChangeSecretsProvider(change_key::Arguments),
    Tag(tag::Arguments),
    #[command(name = "rm", aliases = ["remove", "delete"])]
    Remove(remove::Arguments),
    Webhook(Anything),
    Schedule(Anything),
    Drift(Anything),
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        match self.command.unwrap_or(Command::Get(self.summary)) {
            Command::Init(arguments) => arguments.run(app).await,
            Command::Select(arguments) => arguments.run(app).await,
            Command::Unselect => Workspace::of(app, Some(app.project()?)).await?.select(None),
            Command::List(arguments) => arguments.run(app).await,
            Command::Get(arguments) => arguments.run(app).await,
            Command::Output(arguments) => arguments.run(app).await,
            Command::History(arguments) => arguments.run(app).await,
            Command::Diff(arguments) => arguments.run(app).await,
            Command::Graph(arguments) => arguments.run(app).await,
            Command::Export(arguments) => arguments.run(app).await,
            Command::Import(arguments) => arguments.run(app).await,
            Command::Rename(arguments) => arguments.run(app).await,
            Command::Migrate(arguments) => arguments.run(app).await,
            Command::ChangeSecretsProvider(arguments) => arguments.run(app).await,
            Command::Tag(arguments) => arguments.run(app).await,
            Command::Remove(arguments) => arguments.run(app).await,
            Command::Webhook(_) => Err(hosted::refusal("stack webhook")),
            Command::Schedule(_) => Err(hosted::refusal("stack schedule")),
            Command::Drift(_) => Err(hosted::refusal("stack drift")),
        }
    }
}

/// The `--stack` flag.
#[derive(clap::Args)]
pub struct Chosen {
    /// The stack to use, in place of the selected one
    #[arg(short, long)]
    stack: Option<String>,
}

impl Chosen {
    pub async fn open(&self, app: &App) -> Result<(Workspace, Stack)> {
        let workspace = Workspace::open(app).await?;
        let stack = workspace.stack(self.stack.as_deref()).await?;
        Ok((workspace, stack))
    }
}

/// A stack's name, as an argument or after `--stack`.
#[derive(clap::Args)]
pub struct Named {
    /// NAME, or organization/PROJECT/NAME
    #[arg(conflicts_with = "stack")]
    name: Option<String>,
    /// The same, as a flag
    #[arg(short, long, value_name = "NAME")]
    stack: Option<String>,
}

impl Named {
    pub fn typed(&self) -> Option<&str> {
        self.name.as_deref().or(self.stack.as_deref())
    }
}
