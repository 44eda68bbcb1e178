//! The flags that several of the commands take.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use plumb_core::{Result, Run, Selection};
use plumb_engine::Settings;
use plumb_os::env;
use plumb_report::Detail;

use crate::session::{ConfigFlags, StackFlags};

#[derive(clap::Args, Clone, Debug, Default)]
pub struct CommonFlags {
    #[command(flatten)]
    pub stack: StackFlags,
    #[command(flatten)]
    pub config: ConfigFlags,
    /// A note for the stack's history
    #[arg(short, long, default_value = "", hide_default_value = true)]
    pub message: String,
    /// The most changes to make at one time [default: 4 for each CPU, and at least 16]
    #[arg(short, long, env = "PULUMI_PARALLEL", hide_env = true, value_name = "N")]
    pub parallel: Option<usize>,
    /// Do not check the stack's settings against what the project declares
    #[arg(long)]
    pub skip_config_validation: bool,
    /// How the command was started, for the stack's history
    #[arg(long, hide = true)]
    pub exec_kind: Option<String>,
    /// What started the command, for the stack's history
    #[arg(long, hide = true)]
    pub exec_agent: Option<String>,
    /// The address of a language runtime that is already serving the program
    #[arg(long, hide = true, value_name = "ADDRESS")]
    pub client: Option<String>,
    #[command(flatten)]
    pub terraform: crate::terraform::TerraformFlags,
    #[command(flatten)]
    pub view: ViewFlags,
}

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Output")]
pub struct ViewFlags {
    /// Show every property of what is created or deleted, and cut nothing short
    #[arg(long)]
    pub diff: bool,
    /// Pulumi's other way to ask that nothing be cut short
    #[arg(long, hide = true)]
    pub show_full_output: bool,
    /// Print JSON in Pulumi's format
    #[arg(short, long)]
    pub json: bool,
    /// With `json`, print only a summary of the result and of each resource's operation
    #[arg(long, value_name = "FORMAT", value_parser = ["default", "json"], conflicts_with = "json")]
    pub output: Option<String>,
    /// Also write a report: FILE.md, FILE.html, FILE.json or FILE.txt
    #[arg(long, value_name = "FILE")]
    pub report: Vec<PathBuf>,
    /// Write every event to a file as JSON lines, or send them to tcp://HOST:PORT
    #[arg(long, value_name = "FILE")]
    pub event_log: Option<String>,
    /// Show the resources that do not change
    #[arg(long)]
    pub show_sames: bool,
    /// Show the resources that are only read
    #[arg(long)]
    pub show_reads: bool,
    /// Show both halves of each replacement
    #[arg(long)]
    pub show_replacement_steps: bool,
    /// Show secrets on the terminal
    #[arg(long)]
    pub show_secrets: bool,
    /// Do not show the stack's outputs
    #[arg(long)]
    pub suppress_outputs: bool,
    /// Print plain lines in place of the live tree
    #[arg(long)]
    pub suppress_progress: bool,
    /// plumb never prints a permalink
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new())]
    pub suppress_permalink: Option<bool>,
    /// Show debug messages from programs and providers
    #[arg(short, long)]
    pub debug: bool,
}

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Choosing resources")]
pub struct TargetFlags {
    /// Act only on this URN or address; `*` and `**` are wildcards
    #[arg(short, long, value_name = "RESOURCE")]
    pub target: Vec<String>,
    /// Act on what depends on the targets too
    #[arg(long)]
    pub target_dependents: bool,
    /// Leave this URN or address alone
    #[arg(short = 'x', long, value_name = "RESOURCE")]
    pub exclude: Vec<String>,
    /// Leave alone what depends on the excluded resources too
    #[arg(long)]
    pub exclude_dependents: bool,
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct ApprovalFlags {
    /// Do not ask before making changes
    #[arg(short, long)]
    pub yes: bool,
    /// Do not preview first
    #[arg(short = 'f', long)]
    pub skip_preview: bool,
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct ExpectationFlags {
    /// Fail if any resource changes, or would
    #[arg(long)]
    pub expect_no_changes: bool,
    /// Fail if any of the stack's outputs changes, or would
    #[arg(long)]
    pub expect_no_output_changes: bool,
}

/// For the commands that may change or delete objects.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct ChangeFlags {
    /// Read every object first [default: only for Terraform configurations]
    #[arg(short, long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub refresh: Option<bool>,
    /// Delete or replace protected resources too
    #[arg(long)]
    pub ignore_protect: bool,
    /// After a failure, go on with whatever does not depend on it
    #[arg(long)]
    pub continue_on_error: bool,
}

/// For `up` and `preview`.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct UpdateFlags {
    #[command(flatten)]
    pub change: ChangeFlags,
    #[command(flatten)]
    pub expect: ExpectationFlags,
    /// Replace this URN or address, though it has not changed
    #[arg(long, value_name = "RESOURCE")]
    pub replace: Vec<String>,
    /// Replace this URN or address, and act on nothing else
    #[arg(long, value_name = "RESOURCE")]
    pub target_replace: Vec<String>,
    /// With `--refresh`, configure providers from the program before reading
    #[arg(long)]
    pub run_program: bool,
    #[command(flatten)]
    pub policies: super::policies::PolicyFlags,
    #[command(flatten)]
    pub targets: TargetFlags,
}

impl ViewFlags {
    pub fn wants_summary(&self) -> bool {
        self.output.as_deref() == Some("json")
    }

    /// Whether standard output is for a program to read.
    pub fn is_json(&self) -> bool {
        self.json || self.wants_summary()
    }

    pub fn detail(&self) -> Detail {
        Detail {
            diff: self.diff || self.show_full_output,
            sames: self.show_sames,
            reads: self.show_reads,
            replacement_steps: self.show_replacement_steps,
            secrets: self.show_secrets,
            suppress_outputs: self.suppress_outputs,
            debug: self.debug,
        }
    }
}

impl TargetFlags {
    pub fn apply(&self, run: &mut Run, settings: &mut Settings) -> Result<()> {
        run.targets = Selection::new(&self.target)?;
        run.excludes = Selection::new(&self.exclude)?;
        settings.target_dependents = self.target_dependents;
        settings.exclude_dependents = self.exclude_dependents;
        Ok(())
    }
}

impl ChangeFlags {
    pub fn apply(&self, run: &mut Run, settings: &mut Settings) {
        run.continue_on_error = self.continue_on_error || env::switch("PULUMI_CONTINUE_ON_ERROR");
        settings.refresh = self.refresh;
        settings.ignore_protect = self.ignore_protect;
    }
}

impl UpdateFlags {
    pub fn apply(&self, run: &mut Run, settings: &mut Settings) -> Result<()> {
        self.change.apply(run, settings);
        self.targets.apply(run, settings)?;
        run.targets = Selection::new(self.targets.target.iter().chain(&self.target_replace))?;
        run.replace = Selection::new(self.replace.iter().chain(&self.target_replace))?;
        settings.refresh_with_program = self.run_program || env::switch("PULUMI_RUN_PROGRAM");
        Ok(())
    }
}
