//! Every command line that the help and the manual show is one that the parser takes.

use clap::{CommandFactory, error::ErrorKind};
use itertools::Itertools;
use plumb_testkit::{manual, plumb_commands};

use super::{Invocation, try_parse};
use crate::commands::Command;

/// Why the parser refuses these words, unless it is for one of the `excused` reasons.
fn fault(words: &[String], excused: &[ErrorKind]) -> Option<String> {
    let fault = match try_parse(words.iter().map(Into::into).collect()) {
        Ok(Invocation { command: Command::Refused(_), .. }) => "the command is refused".to_owned(),
        Ok(_) => return None,
        Err(error) if !error.use_stderr() || excused.contains(&error.kind()) => return None,
        Err(error) => error.to_string(),
    };
    Some(format!("{}: {fault}", words.join(" ")))
}

#[test]
fn every_command_shows_an_example_of_itself() {
    fn walk(command: &clap::Command, outer: &[String], faults: &mut Vec<String>) {
        let path = [outer, &[command.get_name().to_owned()]].concat();
        let examples = plumb_commands(&command.get_after_help().map(ToString::to_string).unwrap_or_default());
        if !examples.iter().any(|words| words.starts_with(&path)) {
            faults.push(format!("{}: it has no example", path.join(" ")));
        }
        faults.extend(examples.iter().filter_map(|words| fault(words, &[])));
        let shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
        shown.for_each(|inner| walk(inner, &path, faults));
    }
    let mut faults = Vec::new();
    walk(&Invocation::command(), &[], &mut faults);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_manuals_commands_parse() {
    // A sentence may name a command without its arguments, or with a word such as `N` in place of one.
    let in_passing = [
        ErrorKind::MissingRequiredArgument,
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand,
        ErrorKind::InvalidValue,
        ErrorKind::ValueValidation,
    ];
    let (mut faults, mut count) = (Vec::new(), 0);
    for page in manual() {
        let scripts =
            page.blocks.iter().filter(|block| ["sh", "console", "yaml"].contains(&&*block.language));
        let scripts = scripts.map(|block| (&block.text, &[][..]));
        let texts = scripts.chain(page.spans.iter().map(|span| (span, &in_passing[..])));
        for (text, excused) in texts {
            let commands = plumb_commands(text).into_iter().unique().collect_vec();
            count += commands.len();
            let found = commands.iter().filter_map(|words| fault(words, excused));
            faults.extend(found.map(|fault| format!("{}: {fault}", page.path.display())));
        }
    }
    assert!(count > 100 && faults.is_empty(), "of {count} commands:\n{}", faults.join("\n"));
}
