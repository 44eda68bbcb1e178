//! What a run comes to, in a line or two.

use itertools::Itertools;
use plumb_core::{Op, RunKind, text::count};

use super::Review;
use crate::{
    Line, Run, Tone,
    run::Status,
    words::{self, verb},
};

/// The deletions or the replacements of a preview.
pub(crate) struct Danger<'a> {
    pub(crate) verb: &'static str,
    tone: Tone,
    labels: Vec<&'a str>,
}

impl Danger<'_> {
    /// The first few, each as `quote` gives it.
    pub(crate) fn names(&self, quote: impl Fn(&str) -> String) -> String {
        const NAMED: usize = 5;
        let named = self.labels.iter().take(NAMED).map(|label| quote(label)).join(", ");
        match self.labels.len().saturating_sub(NAMED) {
            0 => named,
            rest => format!("{named} and {}", count(rest, "other")),
        }
    }

    pub(crate) fn line(&self) -> Line {
        Line::of(self.tone, format!("! {}: ", self.verb)).and(Tone::Plain, self.names(str::to_owned))
    }
}

impl Review<'_> {
    /// "failed" or "incomplete", if the run is either.
    pub(crate) fn trouble(&self) -> Option<&'static str> {
        let unfinished = self.changes.iter().any(|change| change.status == Status::Running);
        let incomplete = unfinished || (self.run.summary.is_none() && !self.run.standing);
        if self.run.failed() { Some("failed") } else { incomplete.then_some("incomplete") }
    }

    /// "Preview: 1 to delete, 2 to update, 57 unchanged".
    pub(crate) fn summary(&self) -> Line {
        let verdict = match self.trouble() {
            Some(trouble) => Line::of(Tone::Danger, format!("{} {trouble}:", activity(self.run))),
            None => Line::of(Tone::Strong, format!("{}:", activity(self.run))),
        };
        let tallies = self
            .tallies()
            .into_iter()
            .map(|(tone, number, words)| Line::of(tone, format!(" {number} {words}")));
        let tallies = tallies.reduce(|line, tally| line.and(Tone::Plain, ",").then(tally));
        let line = verdict.then(tallies.unwrap_or_else(|| Line::of(Tone::Plain, " no resources")));
        match self.run.summary.as_ref().filter(|_| !self.run.prelude.preview) {
            Some(summary) => line.and(Tone::Faint, format!(" ({})", words::duration(summary.duration))),
            None => line,
        }
    }

    /// Each count with its tone and its words, most dangerous first.
    pub(crate) fn tallies(&self) -> Vec<(Tone, usize, String)> {
        let troubles = [Status::Failed, Status::Running].map(|status| {
            let number = self.changes.iter().filter(|change| change.status == status).count();
            (Tone::Danger, number, self.tally_words(status, Op::Same))
        });
        let moves = self.changes.iter().filter(|change| change.only_moves()).count();
        let counts = self.run.counts().into_iter().sorted_by_key(|(op, _)| verb(*op).rank);
        let counts = counts.flat_map(|(op, number)| {
            let (tone, moves) = if op == Op::Same { (Tone::Plain, moves) } else { (verb(op).tone, 0) };
            [
                (Tone::Note, moves, self.move_words()),
                (tone, number.saturating_sub(moves), self.tally_words(Status::Done, op)),
            ]
        });
        troubles.into_iter().chain(counts).filter(|(_, number, _)| *number > 0).collect()
    }

    /// What the count of resources that only move is called.
    pub(crate) fn move_words(&self) -> String {
        if self.run.prelude.preview { "to move" } else { "moved" }.to_owned()
    }

    /// What the count that a step belongs to is called.
    pub(crate) fn tally_words(&self, status: Status, op: Op) -> String {
        let prelude = &self.run.prelude;
        match (status, op, prelude.kind) {
            (Status::Failed, ..) => "failed",
            (Status::Running, ..) => "unfinished",
            (_, Op::Same, _) if self.run.standing => "resources",
            (_, Op::Update, RunKind::Refresh) => "drifted",
            (_, Op::Delete, RunKind::Refresh) => "gone",
            _ if prelude.preview && op != Op::Same => return format!("to {}", verb(op).plan),
            _ => verb(op).done,
        }
        .to_owned()
    }

    pub(crate) fn dangers(&self) -> Vec<Danger<'_>> {
        let is_ahead = self.run.prelude.preview && self.run.prelude.kind != RunKind::Refresh;
        let danger = |(name, op, certain): (&'static str, Op, bool)| {
            let alike = self.changes.iter().filter(|change| {
                verb(change.step.op).rank == verb(op).rank
                    && (op == Op::Delete || change.step.certain == certain)
            });
            Danger {
                verb: name,
                tone: verb(op).tone,
                labels: alike.map(|change| change.entry.label()).collect(),
            }
        };
        let kinds = [
            ("deletes", Op::Delete, true),
            ("replaces", Op::Replace, true),
            ("may replace", Op::Replace, false),
        ];
        kinds.into_iter().map(danger).filter(|danger| is_ahead && !danger.labels.is_empty()).collect()
    }
}

pub(crate) fn activity(run: &Run) -> &'static str {
    match (run.prelude.kind, run.prelude.preview) {
        _ if run.standing => "Resources",
        (RunKind::Update, true) => "Preview",
        (RunKind::Update, false) => "Update",
        (RunKind::Refresh, true) => "Refresh preview",
        (RunKind::Refresh, false) => "Refresh",
        (RunKind::Destroy, true) => "Destroy preview",
        (RunKind::Destroy, false) => "Destroy",
        (RunKind::Import, true) => "Import preview",
        (RunKind::Import, false) => "Import",
    }
}

/// "shop/prod". A Terraform plan names no stack.
pub(crate) fn stack_name(run: &Run) -> Option<String> {
    let names = [&run.prelude.project, &run.prelude.stack].into_iter().filter(|name| !name.is_empty());
    Some(names.into_iter().join("/")).filter(|name| !name.is_empty())
}

/// "Preview of shop/prod".
pub(crate) fn title(run: &Run) -> String {
    [activity(run).to_owned()].into_iter().chain(stack_name(run)).join(" of ")
}
