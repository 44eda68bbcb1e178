use plumb_core::{
    Map, Result, Value, failure,
    json::{self, Encoded, Secrets},
    text,
};
use plumb_state::Stack;

use super::Chosen;
use crate::{
    app::App,
    terminal::{self, Format},
};

/// Print the stack's outputs, or one of them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plumb stack output url\n  eval \"$(plumb stack output --shell)\"")]
pub struct Arguments {
    name: Option<String>,
    #[command(flatten)]
    stack: Chosen,
    #[command(flatten)]
    format: Format,
    /// Print assignments for a POSIX shell
    #[arg(long, conflicts_with = "json")]
    shell: bool,
    /// Print secrets in plain text
    #[arg(long)]
    show_secrets: bool,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let outputs = read(&self.stack.open(app).await?.1, self.show_secrets).await?;
        let Some(name) = &self.name else {
            return match self.format.is_json() {
                true => terminal::print_json(&Encoded(&outputs, Secrets::Masked)),
                false if self.shell => {
                    outputs.iter().try_for_each(|(name, value)| print_assignment(name, value))
                }
                false => print_table(&outputs),
            };
        };
        let value = outputs.get(name).ok_or_else(|| {
            failure!("current stack does not have output property '{name}'")
                .with_hint("`plumb stack output` lists them")
                .suggesting(name, outputs.keys().map(|name| &**name))
        })?;
        match self.format.is_json() {
            true => terminal::print_json(&Encoded(value, Secrets::Masked)),
            false if self.shell => print_assignment(name, value),
            false => terminal::print(as_text(value)),
        }
    }
}

/// The outputs, with no marks left on the secrets that are to be shown.
pub async fn read(stack: &Stack, show_secrets: bool) -> Result<Map> {
    let outputs = stack.outputs(show_secrets).await?;
    Ok(if show_secrets { outputs.reveal_all() } else { outputs })
}

pub fn print_table(outputs: &Map) -> Result<()> {
    terminal::print_table(
        ["OUTPUT", "VALUE"],
        outputs.iter().map(|(name, value)| [name.to_string(), as_text(value)]),
    )
}

/// The line is meant for `eval`, so neither the name nor the value may be anything but data.
fn print_assignment(name: &str, value: &Value) -> Result<()> {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let lead = if name.starts_with(|c: char| !c.is_ascii_digit()) { "" } else { "_" };
    terminal::print(format!("{lead}{name}={}", text::shell_quote(&as_text(value))))
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.to_string(),
        Value::Secret(_) => json::MASK.to_owned(),
        other => other.to_string(),
    }
}
