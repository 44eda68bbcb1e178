//! Data goes to standard output, talk to standard error, and questions only to a person.

use std::{
    fmt::{self, Display},
    io::{self, IsTerminal, Write},
};

use anstream::ColorChoice;
use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use plumb_core::{Diagnostic, Failure, FailureKind, Result, Severity, failure, text};
use plumb_os::env;

use crate::arguments::GlobalFlags;

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const HINT: Style = AnsiColor::Cyan.on_default().bold();

/// Who is on the other end.
#[derive(Clone, Copy, Debug)]
pub struct Terminal {
    /// Whether a person can be asked a question.
    pub interactive: bool,
    /// Whether standard output takes colour.
    pub color: bool,
}

impl Terminal {
    pub fn new(flags: &GlobalFlags) -> Result<Self> {
        let choice = match &*flags.color {
            "auto" => ColorChoice::Auto,
            "always" | "raw" => ColorChoice::Always,
            "never" => ColorChoice::Never,
            other => {
                let failure = failure!("unsupported color option `{other}`").of_kind(FailureKind::Usage);
                return Err(failure.with_hint("use `auto`, `always` or `never`"));
            }
        };
        choice.write_global();
        console::set_colors_enabled_stderr(anstream::AutoStream::choice(&io::stderr()) != ColorChoice::Never);
        let color = anstream::AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        console::set_colors_enabled(color);
        let is_attended = io::stdin().is_terminal() && io::stderr().is_terminal() && !env::switch("CI");
        Ok(Self { interactive: is_attended && !flags.non_interactive, color })
    }

    /// Goes on if `yes` was given or a person agrees.
    pub fn confirm(self, yes: bool, question: &str) -> Result<()> {
        self.confirm_by(yes, || {
            dialoguer::Confirm::new().with_prompt(text::printable(question)).default(false).interact()
        })
    }

    /// Like [`Terminal::confirm`], but the person must type `word`.
    pub fn confirm_by_typing(self, yes: bool, warning: &str, word: &str) -> Result<()> {
        let prompt = format!("{warning} Type `{word}` to go on");
        let input = dialoguer::Input::<String>::new().with_prompt(text::printable(&prompt)).allow_empty(true);
        self.confirm_by(yes, || Ok(input.interact_text()?.trim() == word))
    }

    fn confirm_by(self, yes: bool, ask: impl FnOnce() -> dialoguer::Result<bool>) -> Result<()> {
        if yes || env::switch("PULUMI_SKIP_CONFIRMATIONS") {
            return Ok(());
        }
        self.require_person("confirmation is needed", "pass `--yes`")?;
        if ask()? { Ok(()) } else { Err(failure!("confirmation declined; nothing was changed")) }
    }

    /// Fails with the way round, unless a person can be asked.
    pub fn require_person(self, need: &str, hint: &str) -> Result<()> {
        let failure = || failure!("{need}, but there is no terminal to ask on").with_hint(hint);
        if self.interactive { Ok(()) } else { Err(failure().of_kind(FailureKind::Usage)) }
    }
}

/// Whether to print JSON, in both of Pulumi's spellings.
#[derive(clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(short, long)]
    json: bool,
    #[arg(long, hide = true, value_parser = ["default", "json"])]
    output: Option<String>,
}

impl Format {
    pub fn is_json(&self) -> bool {
        self.json || self.output.as_deref() == Some("json")
    }
}

/// A time as Pulumi's JSON has it. Its Python SDK needs the fraction.
pub fn json_time(time: jiff::Timestamp) -> String {
    format!("{time:.3}")
}

/// A time for a person to read, in their zone.
pub fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

/// Asks for a line of text. Check first that there is a person to ask.
pub fn ask(prompt: &str) -> Result<String> {
    Ok(dialoguer::Input::new().with_prompt(text::printable(prompt)).interact_text()?)
}

/// Asks for text that is not echoed.
pub fn ask_secret(prompt: &str) -> Result<String> {
    Ok(dialoguer::Password::new()
        .with_prompt(text::printable(prompt))
        .allow_empty_password(true)
        .interact()?)
}

/// Asks for one of `choices`, and gives its position.
pub fn choose(prompt: &str, choices: &[String]) -> Result<usize> {
    let choices = choices.iter().map(|choice| text::printable(choice));
    let chosen = dialoguer::Select::with_theme(&VisibleCursor)
        .with_prompt(prompt)
        .items(choices)
        .default(0)
        .interact_opt()?;
    chosen.ok_or_else(|| failure!("nothing was chosen").of_kind(FailureKind::Cancelled))
}

/// A menu hides the cursor while it is drawn, and Ctrl-C would leave it hidden in the user's shell.
struct VisibleCursor;

impl dialoguer::theme::Theme for VisibleCursor {
    fn format_select_prompt_item(&self, f: &mut dyn fmt::Write, text: &str, active: bool) -> fmt::Result {
        write!(f, "{} {text}\x1b[?25h", if active { '>' } else { ' ' })
    }
}

/// Prints a line of data. A pipe gets its exact bytes; a terminal is not steered by them.
pub fn print(data: impl Display) -> Result<()> {
    let line = format!("{data}\n");
    if io::stdout().is_terminal() { print_rendered(&text::printable(&line)) } else { print_rendered(&line) }
}

/// Prints text as it is. It must hold no control characters but its own colours, as a report does.
pub fn print_rendered(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        // The reader has all that it wants, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

pub fn print_json(data: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(data)?)
}

/// Prints rows in aligned columns, under a heading.
pub fn print_table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let one_line = |cell: String| text::printable(&cell).replace('\n', "\\n");
    let rows =
        std::iter::once(heading.map(String::from)).chain(rows).map(|row| row.map(one_line)).collect_vec();
    let width = |column: usize| rows.iter().map(|row| console::measure_text_width(&row[column])).max();
    // The last column is not padded: one long value there would lengthen every line.
    let widths: [usize; N] =
        std::array::from_fn(|column| width(column).filter(|_| column + 1 < N).unwrap_or(0));
    let line = |row: &[String; N]| {
        let mut cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| console::pad_str(cell, width, console::Alignment::Left, None));
        cells.join("  ").trim_end().to_owned()
    };
    print(rows.iter().map(line).join("\n"))
}

/// Tells the user what was done.
pub fn note(message: impl Display) {
    talk(Style::new(), "", &message.to_string());
}

pub fn warn(message: impl Display) {
    talk(WARNING, "warning: ", &message.to_string());
}

/// Prints a diagnostic that arises outside a run.
pub fn print_diagnostic(diagnostic: Diagnostic) {
    match diagnostic.severity {
        Severity::Debug => return,
        Severity::Info | Severity::Stderr => note(&diagnostic.message),
        Severity::Warning => warn(&diagnostic.message),
        Severity::Error => talk(ERROR, "error: ", &diagnostic.message),
    }
    diagnostic.hint.iter().for_each(|hint| talk(HINT, "hint: ", hint));
}

/// Events for work outside a run, whose diagnostics are printed as they come.
pub fn events() -> plumb_core::Events {
    plumb_core::Events::new(std::sync::Arc::new(|event| {
        if let plumb_core::Event::Diagnostic(diagnostic) = event {
            print_diagnostic(diagnostic);
        }
    }))
}

pub fn print_failure(failure: &Failure) {
    if !failure.is_reported() {
        let error = Diagnostic::new(Severity::Error, &failure.message);
        print_diagnostic(Diagnostic { hint: failure.hint.clone(), ..error });
    }
}

fn talk(style: Style, label: &str, message: &str) {
    // If standard error is closed, there is nowhere to say so.
    let _ = writeln!(anstream::stderr().lock(), "{style}{label}{style:#}{}", text::printable(message));
}
