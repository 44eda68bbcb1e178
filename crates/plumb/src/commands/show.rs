use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use plumb_core::{Context, Result};
use plumb_report::{Detail, Format, Properties};

use crate::{app::App, session::read_input, terminal};

/// Render a saved event log, preview or Terraform plan
///
/// The file may be an event log (`--event-log`) or the output of `preview --json`, from plumb or
/// Pulumi, or the output of `tofu show -json PLAN`. Secrets are always masked.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plumb show events.jsonl\n  tofu show -json plan | plumb show - --format markdown"
)]
pub struct Arguments {
    /// The file to read, or `-` for standard input
    file: PathBuf,
    /// The form of the report
    #[arg(long, default_value = "text", value_parser = formats())]
    format: Format,
    /// Show the properties of what is created or deleted too, and cut nothing short
    #[arg(long)]
    diff: bool,
    /// List the resources that do not change
    #[arg(long)]
    show_sames: bool,
    /// List the resources that are only read
    #[arg(long)]
    show_reads: bool,
    /// List the steps of each replacement
    #[arg(long)]
    show_replacement_steps: bool,
    /// Leave out the stack's outputs
    #[arg(long)]
    suppress_outputs: bool,
    /// Show debugging messages
    #[arg(short, long)]
    debug: bool,
}

pub fn formats() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(["text", "markdown", "html", "json"])
        .try_map(|name| name.parse::<Format>().map_err(|failure| failure.message))
}

impl Arguments {
    pub fn run(self, app: &App) -> Result<()> {
        let detail = Detail {
            diff: self.diff,
            sames: self.show_sames,
            reads: self.show_reads,
            replacement_steps: self.show_replacement_steps,
            secrets: false,
            suppress_outputs: self.suppress_outputs,
            debug: self.debug,
        };
        let run =
            plumb_report::read(&read_input(Some(&self.file))?, Properties::needed_by(self.format, detail))
                .with_context(|| format!("cannot show `{}`", self.file.display()))?;
        terminal::print_rendered(&plumb_report::render(&run, self.format, detail, app.terminal.color)?)
    }
}
