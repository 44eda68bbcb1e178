//! Reading the command line as Pulumi's users and tools write it.

#[cfg(test)]
mod examples;

use std::{ffi::OsString, path::PathBuf};

use clap::{
    Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser, builder::BoolishValueParser,
    error::ErrorKind, parser::ValueSource,
};
use plumb_core::{FailureKind, Result, failure};
use plumb_os::env;

use crate::commands::Command;

/// Deploy Pulumi programs and Terraform configurations
#[derive(Parser)]
#[command(name = "plumb", version, max_term_width = 110, args_override_self = true, after_help = EXAMPLES)]
pub struct Invocation {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub flags: GlobalFlags,
}

const OPTION_PREFIX: &str = "PULUMI_OPTION_";

const EXAMPLES: &str = "\
Examples:
  plumb new typescript    # start a project in this folder
  plumb preview           # see what would change, and why
  plumb up                # make the changes";

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Global options")]
pub struct GlobalFlags {
    /// Run as if started in this folder
    #[arg(short = 'C', long, global = true, value_name = "FOLDER")]
    pub cwd: Option<PathBuf>,
    /// Never ask a question
    #[arg(long, global = true)]
    pub non_interactive: bool,
    /// When to use colour: auto, always or never
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: String,
    /// Print stack names as organization/project/stack
    #[arg(short = 'Q', long, global = true)]
    pub fully_qualify_stack_names: bool,
    /// Say more: a level above 0 shows debug messages
    #[arg(short, long, global = true, value_name = "LEVEL", num_args = 0..=1, default_missing_value = "1")]
    pub verbose: Option<u8>,

    /// Messages about plumb itself go to standard error with or without this.
    #[arg(long, global = true, hide = true)]
    logtostderr: bool,
    /// Pass the level of `--verbose` on to Pulumi providers
    #[arg(long, global = true, hide = true)]
    pub logflow: bool,
    #[arg(short, long, global = true, hide = true)]
    emoji: bool,
    #[arg(long, global = true, hide = true)]
    tracing: Option<String>,
    #[arg(long, global = true, hide = true)]
    otel_traces: Option<String>,
    #[arg(long, global = true, hide = true)]
    profiling: Option<String>,
    #[arg(long, global = true, hide = true)]
    disable_integrity_checking: bool,
}

impl GlobalFlags {
    /// Fails if one of Pulumi's flags is given that plumb cannot honour, here or in the environment.
    pub fn refuse_unsupported(&self) -> Result<()> {
        const LOOK_INSIDE: &str = "leave it out; `--debug` and `--event-log FILE` show what a run does";
        let is_given = |flag: &Option<String>| flag.as_ref().is_some_and(|value| !value.is_empty());
        let flags = [
            ("--tracing", is_given(&self.tracing), LOOK_INSIDE),
            ("--otel-traces", is_given(&self.otel_traces), LOOK_INSIDE),
            ("--profiling", is_given(&self.profiling), LOOK_INSIDE),
            ("--emoji", self.emoji, "leave it out"),
            (
                "--disable-integrity-checking",
                self.disable_integrity_checking,
                "`plumb stack export` reads any state, and `plumb state repair` mends one",
            ),
        ];
        let flag = flags.into_iter().find(|(_, given, _)| *given);
        let flag = flag.map(|(name, _, hint)| failure!("plumb does not support `{name}`").with_hint(hint));
        let variable =
            || Some(failure!("`{}` stands for no flag of plumb's", stray_option()?).with_hint("unset it"));
        flag.or_else(variable).map_or(Ok(()), |failure| Err(failure.of_kind(FailureKind::Usage)))
    }

    /// The level of `--verbose`, if it is above 0.
    pub fn verbosity(&self) -> Option<u8> {
        self.verbose.filter(|level| *level > 0)
    }
}

/// A variable that is named as a flag's default, when no command has that flag.
fn stray_option() -> Option<String> {
    fn has(command: &clap::Command, name: &str) -> bool {
        command.get_arguments().any(|arg| variable_of(arg).is_some_and(|own| own == name))
            || command.get_subcommands().any(|inner| has(inner, name))
    }
    let names = std::env::vars_os().filter(|(_, value)| !value.is_empty());
    let mut names = names.filter_map(|(name, _)| name.into_string().ok());
    names.find(|name| name.starts_with(OPTION_PREFIX) && !has(&Invocation::command(), name))
}

fn variable_of(arg: &Arg) -> Option<String> {
    arg.get_long().map(|long| format!("{OPTION_PREFIX}{}", long.to_uppercase().replace('-', "_")))
}

/// Parses this process's arguments, or prints help or an error and exits.
pub fn parse() -> Result<Invocation> {
    let words: Vec<_> = std::env::args_os().collect();
    let parsed = try_parse(words.clone());
    if !matches!(parsed, Ok(Invocation { command: Command::Refused(_), .. })) {
        crate::terraform::refuse_foreign_options(&words)?;
    }
    Ok(parsed.unwrap_or_else(|error| {
        // Help is clearer without `[=<BOOL>]` after each switch, and must not quote the environment.
        let is_help = matches!(
            error.kind(),
            ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
        );
        let plain = is_help.then(|| Invocation::command().try_get_matches().err()).flatten();
        plain.unwrap_or(error).exit()
    }))
}

fn try_parse(words: Vec<OsString>) -> Result<Invocation, clap::Error> {
    Invocation::from_arg_matches_mut(&mut read(
        crate::terraform::with_two_dashes(words.into_iter()).collect(),
    )?)
}

/// As in Pulumi, a flag belongs to the last command of the line, even if it comes before it.
fn read(mut words: Vec<OsString>) -> Result<ArgMatches, clap::Error> {
    let mut command = adapt(Invocation::command());
    let matches = command.try_get_matches_from_mut(&words)?;
    let early = early_flags(&command, &matches);
    if early.is_empty() {
        return Ok(matches);
    }
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, early);
    command.try_get_matches_from(words)
}

/// The flags that were given to a command which only leads to another.
fn early_flags(command: &clap::Command, matches: &ArgMatches) -> Vec<OsString> {
    let Some((inner, inner_matches)) =
        matches.subcommand().and_then(|(name, matches)| Some((command.find_subcommand(name)?, matches)))
    else {
        return Vec::new();
    };
    let mut flags = early_flags(inner, inner_matches);
    let is_typed =
        |flag: &Arg| matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
    for flag in command.get_arguments().filter(|flag| !flag.is_global_set() && is_typed(flag)) {
        let values = matches.get_raw(flag.get_id().as_str()).into_iter().flatten();
        let name = flag.get_long().unwrap_or_default();
        flags.extend(values.map(|value| format!("--{name}={}", value.display()).into()));
    }
    flags
}

fn adapt(command: clap::Command) -> clap::Command {
    command.mut_args(|arg| with_default_from_environment(with_optional_value(arg))).mut_subcommands(adapt)
}

/// Lets a switch be written `--switch=false`.
fn with_optional_value(arg: Arg) -> Arg {
    if !matches!(arg.get_action(), ArgAction::SetTrue) {
        return arg;
    }
    (arg.action(ArgAction::Set).value_parser(BoolishValueParser::new()).value_name("BOOL"))
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value("true")
        .default_value("false")
}

/// Lets `PULUMI_OPTION_TARGET` stand for `--target`. A list is given as one line of CSV.
fn with_default_from_environment(arg: Arg) -> Arg {
    let Some(value) = variable_of(&arg).and_then(|variable| env::variable(&variable)) else { return arg };
    if !matches!(arg.get_action(), ArgAction::Append) {
        return arg.default_value(value).required(false);
    }
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(value.as_bytes());
    let fields =
        reader.records().flatten().flat_map(|record| record.iter().map(str::to_owned).collect::<Vec<_>>());
    arg.default_values(fields).required(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_flags_collide() {
        adapt(Invocation::command()).debug_assert();
    }
}
