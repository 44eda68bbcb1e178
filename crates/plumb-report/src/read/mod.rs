//! Reading saved runs: event logs, `preview --json` documents and Terraform's JSON plans.

mod document;
mod log;
mod plan;
mod scan;
mod step;

use plumb_core::{Failure, Op, Result, RunKind, failure, text::count};
use serde::Deserialize;

use self::{
    log::Kind,
    scan::{Found, Scanner},
};
use crate::Run;

/// Which resources' properties are decoded. Most of a large log is those of resources that do not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Properties {
    OfChanged,
    All,
}

impl Properties {
    /// What a report needs. The graph of another tool's log is inferred from every resource's inputs.
    pub fn needed_by(format: crate::Format, detail: crate::Detail) -> Self {
        if format == crate::Format::Html || detail.sames { Self::All } else { Self::OfChanged }
    }
}

/// Reads a saved run of any kind. What cannot be read is skipped, and the run's reports say how much.
pub fn read(bytes: &[u8], properties: Properties) -> Result<Run> {
    // A log may be cut in the middle of a character, so damage is tolerated here.
    let (text, is_damaged) = plumb_core::text::decode_damaged(bytes);
    let mut run = read_text(&text, properties)?;
    run.caveats
        .extend(is_damaged.then(|| "some of the file is not valid UTF-8, and shows as \u{fffd}".to_owned()));
    Ok(run)
}

fn read_text(text: &str, properties: Properties) -> Result<Run> {
    let mut reader =
        Reader { run: Run::default(), properties, skipped: Skipped::default(), events: 0, runs: 0 };
    // A build log may hold other JSON that looks like a document. Events win over it, and then the longest.
    let mut whole: Option<(Kind, &str)> = None;
    for found in Scanner::new(text) {
        reader.skipped.ends_midway = matches!(found, Found::Cut);
        match found {
            Found::Noise => reader.skipped.noise += 1,
            Found::Cut | Found::Misshapen => reader.skipped.damaged += 1,
            Found::Record(record, json) => match record.kind() {
                Kind::Event => reader.event(*record),
                Kind::Other => reader.skipped.foreign += 1,
                kind => {
                    reader.skipped.foreign += 1;
                    whole = whole.into_iter().chain([(kind, json)]).max_by_key(|(_, json)| json.len());
                }
            },
        }
    }
    match whole.filter(|_| reader.events == 0) {
        Some((Kind::Plan, json)) => plan::read(json),
        Some((_, json)) => document::read(json, properties).map(completed),
        None if reader.events == 0 => Err(nothing_found(text, reader.skipped.ends_midway)),
        None => Ok(reader.finish()),
    }
}

fn nothing_found(text: &str, ends_midway: bool) -> Failure {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    let failure = match values.find_map(|value| value.err()) {
        _ if ends_midway => failure!("its JSON is cut off"),
        Some(error) if text.trim_start().starts_with('{') => failure!("its JSON is damaged: {error}"),
        _ => failure!("it holds no events and no plan").with_hint(
            "give it the file of `--event-log`, or the output of `preview --json` or `tofu show -json PLAN`",
        ),
    };
    failure.with_hint(
        "give an event log (`--event-log`), or the output of `preview --json` or `tofu show -json PLAN`",
    )
}

struct Reader {
    run: Run,
    properties: Properties,
    skipped: Skipped,
    events: usize,
    /// How many runs began, not counting the preview of an update.
    runs: usize,
}

#[derive(Default)]
struct Skipped {
    noise: usize,
    damaged: usize,
    foreign: usize,
    unknown: usize,
    ends_midway: bool,
}

impl Reader {
    fn finish(self) -> Run {
        let Self { run, skipped, runs, .. } = self;
        let mut run = completed(run);
        if run.summary.is_none() {
            run.caveats.push(
                "the log is cut off before its summary, so there may be more changes than these".into(),
            );
        } else if skipped.ends_midway {
            run.caveats.push("the log is cut off after its summary".into());
        }
        if let missing @ 1.. = undescribed_changes(&run) {
            run.caveats.push(format!("the log lacks {} that its summary counts", count(missing, "change")));
        }
        if runs > 1 {
            run.caveats.push(format!("the log holds {runs} runs, and this is the last"));
        }
        let kinds = [
            (skipped.noise, "line", "of other text"),
            (skipped.foreign, "line", "of other JSON"),
            (skipped.unknown, "event", "of an unknown kind"),
            (skipped.damaged - usize::from(skipped.ends_midway), "event", "that could not be read"),
        ];
        for (number, noun, kind) in kinds.into_iter().filter(|(number, ..)| *number > 0) {
            run.caveats.push(format!("skipped {} {kind}", count(number, noun)));
        }
        run
    }
}

/// A log that has lost its beginning or some of its lines may still end with a whole summary.
fn undescribed_changes(run: &Run) -> usize {
    let Some(summary) = &run.summary else { return 0 };
    let missing = |op: Op| {
        let attempts = run.entries.iter().flat_map(|entry| &entry.attempts);
        let seen =
            attempts.filter(|it| it.step.op == op || it.result.as_ref().is_some_and(|end| end.op == op));
        summary.changes.get(&op).map_or(0, |counted| counted.saturating_sub(seen.count()))
    };
    [Op::Create, Op::Update, Op::Replace, Op::Delete].into_iter().map(missing).sum()
}

/// Fills in what Pulumi's own formats leave out of the prelude.
fn completed(mut run: Run) -> Run {
    if let Some(first) = run.entries.first().map(|entry| entry.step().urn.clone())
        && run.prelude.stack.is_empty()
    {
        run.foreign = true;
        (run.prelude.project, run.prelude.stack) = (first.project().into(), first.stack().into());
        if run.entries.iter().all(|entry| entry.step().op == Op::Refresh) {
            run.prelude.kind = RunKind::Refresh;
        }
    }
    run
}

/// An enumeration's variant by the name that it is written under.
fn variant<'a, T: Deserialize<'a>>(name: &'a str) -> Option<T> {
    T::deserialize(serde::de::value::BorrowedStrDeserializer::<serde::de::value::Error>::new(name)).ok()
}
