//! A run as a reviewer needs it: what changes, most dangerous first, and why. Every format draws from this.

mod notices;
mod rename;
mod summary;
mod why;

use std::cmp::Reverse;

use itertools::Itertools;
use plumb_core::{Op, RunKind, Step};

use self::why::Causes;
pub(crate) use self::{notices::*, rename::Rename, summary::*};
use crate::{
    Detail, Line, Row, Run, Sign, Tone, diff,
    run::{Entry, Status},
    words::verb,
};

pub(crate) struct Review<'a> {
    pub(crate) run: &'a Run,
    pub(crate) detail: Detail,
    /// Most dangerous first, and then causes before their effects.
    pub(crate) changes: Vec<Change<'a>>,
    pub(crate) renames: Vec<Rename<'a>>,
    pub(crate) causes: Causes<'a>,
}

/// A resource that a reviewer is shown.
#[derive(Clone, Copy)]
pub(crate) struct Change<'a> {
    /// Its place among the run's entries.
    pub(crate) index: usize,
    pub(crate) entry: &'a Entry,
    pub(crate) step: &'a Step,
    pub(crate) status: Status,
}

impl<'a> Review<'a> {
    pub(crate) fn new(run: &'a Run, detail: Detail) -> Self {
        let all = Change::all(run);
        let mut changes = all.into_iter().filter(|change| change.is_shown(detail)).collect_vec();
        let causes = Causes::new(run);
        changes.sort_by_key(|change| {
            (Reverse(change.status), verb(change.step.op).rank, causes.distance(change.index))
        });
        let renames = if run.prelude.preview { rename::find(&changes) } else { Vec::new() };
        Self { run, detail, changes, renames, causes }
    }

    /// Why the change happens, and what else a reviewer must know about it.
    pub(crate) fn explanation(&self, change: &Change) -> Vec<Line> {
        let mut lines = self.causes.explain(change);
        let mut remark = |tone, text: &str| lines.push(Line::of(tone, text));
        let (old, new) = (change.step.old.as_deref(), change.step.new.as_deref());
        if let Some(former) = moved_from(change.step) {
            remark(Tone::Note, &format!("moved from {former}"));
        }
        if let (Some(old), Some(new)) = (old, new)
            && old.protect != new.protect
        {
            remark(
                Tone::Changed,
                if new.protect { "it becomes protected" } else { "it loses its protection" },
            );
        }
        match change.step.op {
            Op::Delete | Op::Replace if old.is_some_and(|old| old.retain_on_delete) => {
                remark(Tone::Note, "the old object leaves the stack but is retained");
            }
            Op::Replace if change.entry.deletes_first() => {
                remark(Tone::Danger, "the old object is deleted before the new one is created");
            }
            _ => {}
        }
        let steps = change.entry.attempts.iter().map(|attempt| attempt.step.op);
        if change.step.op != Op::Import && steps.clone().contains(&Op::Import) {
            remark(Tone::Note, "it is imported first");
        }
        if self.detail.replacement_steps && change.step.op == Op::Replace {
            remark(Tone::Faint, &format!("steps: {}", steps.filter(|op| *op != Op::Refresh).join(", ")));
        }
        lines
    }

    /// The properties that change. `whole` asks for those of a creation or a deletion too.
    pub(crate) fn rows(&self, change: &Change, whole: bool) -> Vec<Row> {
        let step = change.step;
        match change.entry.drift() {
            Some(found) if std::ptr::eq(&**found, step) => diff::drift_rows(found, self.detail),
            Some(found) => {
                let heading = if found.op == Op::Delete { "deleted" } else { "changed" };
                let line = Line::of(Tone::Note, format!("{heading} outside the stack"));
                let drift = diff::drift_rows(found, self.detail)
                    .into_iter()
                    .map(|row| Row { depth: row.depth + 1, ..row });
                let mut rows = diff::step_rows(step, self.detail);
                rows.extend([Row { depth: 0, sign: Sign::Context, line }].into_iter().chain(drift));
                rows
            }
            None if whole || (step.old.is_some() && step.new.is_some()) => diff::step_rows(step, self.detail),
            None => Vec::new(),
        }
    }

    /// The outputs that change. After an update, those that do not are listed too.
    pub(crate) fn outputs(&self) -> Vec<Row> {
        let Some((old, new)) = self.run.outputs().filter(|_| !self.detail.suppress_outputs) else {
            return Vec::new();
        };
        let mut rows = Vec::new();
        if !self.run.prelude.preview {
            let kept = new.iter().filter(|(name, value)| {
                old.get(name).is_some_and(|old| !old.is_null() && !diff::differs(Some(old), Some(value)))
            });
            let kept = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
            rows = diff::listing(&kept, Sign::Context, self.detail);
        }
        rows.extend(diff::between(&old, &new, self.detail));
        rows
    }

    /// Whether there is anything to say about a change but that nothing happens.
    pub(crate) fn is_news(&self, change: &Change) -> bool {
        change.is_shown(Detail { sames: false, reads: true, ..self.detail })
    }
}

impl<'a> Change<'a> {
    /// One for each entry of the run, changed or not.
    pub(crate) fn all(run: &'a Run) -> Vec<Self> {
        // A component need never say that it is done, so it is unfinished only beside a resource that is.
        let cut_short =
            run.entries.iter().any(|entry| entry.is_custom() && entry.status() == Status::Running);
        let change = |(index, entry): (usize, &'a Entry)| {
            let step = &**run.outcome(entry);
            let settled = run.prelude.preview || step.op == Op::Same || step.urn.is_root() || !cut_short;
            let status =
                if settled && entry.status() == Status::Running { Status::Done } else { entry.status() };
            Self { index, entry, step, status }
        };
        run.entries.iter().enumerate().map(change).collect()
    }

    /// Whether it gets another address, and nothing is done to the object.
    pub(crate) fn only_moves(&self) -> bool {
        self.step.op == Op::Same && self.status == Status::Done && moved_from(self.step).is_some()
    }

    fn is_shown(&self, detail: Detail) -> bool {
        let step = self.step;
        match step.op {
            _ if self.status == Status::Failed => true,
            _ if step.quiet => false,
            _ if self.entry.drift().is_some() => true,
            Op::Same | Op::Refresh => detail.sames || protection_changes(step) || self.only_moves(),
            Op::Read => detail.reads || step.reason == Some(plumb_core::Reason::Deferred),
            _ => true,
        }
    }

    /// "update", "may replace", "updated", "update failed".
    pub(crate) fn action(&self, run: &Run) -> String {
        let verb = verb(self.step.op);
        match (self.status, self.step.op) {
            (Status::Failed, _) => format!("{} failed", verb.plan),
            (Status::Running, _) => format!("{} unfinished", verb.plan),
            (_, Op::Update) if run.prelude.kind == RunKind::Refresh => "drifted".to_owned(),
            (_, Op::Delete) if run.prelude.kind == RunKind::Refresh => "gone".to_owned(),
            _ if self.only_moves() => if run.prelude.preview { "move" } else { "moved" }.to_owned(),
            _ if !run.prelude.preview => verb.done.to_owned(),
            (_, Op::Replace) if !self.step.certain => "may replace".to_owned(),
            _ => verb.plan.to_owned(),
        }
    }

    pub(crate) fn tone(&self) -> Tone {
        match self.status {
            _ if self.only_moves() => Tone::Note,
            Status::Done => verb(self.step.op).tone,
            _ => Tone::Danger,
        }
    }

    pub(crate) fn sign(&self) -> &'static str {
        match self.status {
            _ if self.only_moves() => ">",
            Status::Done => verb(self.step.op).sign,
            _ => "!",
        }
    }

    pub(crate) fn heading(&self, run: &Run) -> Line {
        Line::of(self.tone(), format!("{} {:<7} ", self.sign(), self.action(run))).then(identity(self.entry))
    }
}

/// The address that a resource had, if the step gives it another.
pub(crate) fn moved_from(step: &Step) -> Option<&str> {
    let (old, new) = (step.old.as_ref()?.address()?, step.new.as_ref()?.address()?);
    (old != new).then_some(old)
}

pub(crate) fn protection_changes(step: &Step) -> bool {
    matches!((&step.old, &step.new), (Some(old), Some(new)) if old.protect != new.protect)
}

/// A resource's type, unless its label is an address, which says that already.
pub(crate) fn type_of(entry: &Entry) -> &str {
    if entry.resource().is_some_and(|resource| resource.address().is_some()) {
        ""
    } else {
        entry.step().urn.ty()
    }
}

pub(crate) fn identity(entry: &Entry) -> Line {
    match type_of(entry) {
        "" => Line::of(Tone::Strong, entry.label()),
        ty => Line::of(Tone::Strong, entry.label()).and(Tone::Faint, format!("  {ty}")),
    }
}
