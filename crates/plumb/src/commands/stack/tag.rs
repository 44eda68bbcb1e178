use plumb_core::{Result, bail, failure};

use super::Chosen;
use crate::{
    app::App,
    terminal::{self, Format},
};

const MAX_NAME_LENGTH: usize = 40;
const MAX_VALUE_LENGTH: usize = 256;

/// Read or change the stack's tags
#[derive(clap::Args)]
#[command(mut_arg("stack", |arg| arg.global(true)))]
#[command(after_help = "Examples:\n  plumb stack tag set team core\n  plumb stack tag ls")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    stack: Chosen,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the tags
    #[command(name = "ls", alias = "list", after_help = "Example:\n  plumb stack tag ls --json")]
    List(Format),
    /// Print a tag's value
    #[command(after_help = "Example:\n  plumb stack tag get team")]
    Get { name: String },
    /// Set a tag
    #[command(after_help = "Example:\n  plumb stack tag set team core")]
    Set { name: String, value: String },
    /// Remove a tag
    #[command(name = "rm", aliases = ["remove", "delete"], after_help = "Example:\n  plumb stack tag rm team")]
    Remove { name: String },
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let (_, stack) = self.stack.open(app).await?;
        let mut tags = stack.tags().await?;
        match self.command {
            Command::List(format) if format.is_json() => terminal::print_json(&tags),
            Command::List(_) => {
                terminal::print_table(["NAME", "VALUE"], tags.into_iter().map(<[String; 2]>::from))
            }
            Command::Get { name } => {
                let missing = || {
                    failure!("stack tag '{name}' not found for stack '{}'", stack.name().stack())
                        .with_hint("`plumb stack tag ls` lists the tags")
                };
                terminal::print(tags.get(&name).ok_or_else(missing)?)
            }
            Command::Set { name, value } => {
                check(&name, &value)?;
                tags.insert(name, value);
                stack.set_tags(&tags).await
            }
            Command::Remove { name } => {
                tags.remove(&name);
                stack.set_tags(&tags).await
            }
        }
    }
}

/// The limits are Pulumi's, which would otherwise refuse the stack.
fn check(name: &str, value: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
    if !is_plain || !(1..=MAX_NAME_LENGTH).contains(&name.len()) {
        bail!("a tag's name must be 1 to {MAX_NAME_LENGTH} letters, digits, `-`, `_`, `.` and `:`");
    }
    if value.len() > MAX_VALUE_LENGTH {
        bail!("a tag's value must be at most {MAX_VALUE_LENGTH} bytes");
    }
    Ok(())
}
