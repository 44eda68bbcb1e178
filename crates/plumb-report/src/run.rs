//! The fold of an event stream, from which every view is drawn.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use plumb_core::{
    Diagnostic, Event, Map, Op, Prelude, Remediation, Resource, Role, RunKind, Severity, Step, Summary, Text,
    Urn, Violation,
};

/// One preview or update, as far as its events have told.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub(crate) prelude: Prelude,
    pub(crate) begun: bool,
    /// Whether this is a stack as it stands, and no run at all.
    pub(crate) standing: bool,
    /// Whether the events may lack dependencies, as Pulumi's do.
    pub(crate) foreign: bool,
    pub(crate) entries: Vec<Entry>,
    live: HashMap<Urn, usize>,
    /// Objects that an earlier run replaced and did not delete. They share their successor's URN.
    leftovers: HashMap<(Urn, Option<Text>), usize>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) violations: Vec<Violation>,
    pub(crate) remediations: Vec<Remediation>,
    pub(crate) summary: Option<Summary>,
    /// What a reader should know about the source, such as that it was cut off.
    pub(crate) caveats: Vec<String>,
}

/// Everything that happens to one resource.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// Never empty.
    pub(crate) attempts: Vec<Attempt>,
    /// The latest passing status.
    pub(crate) message: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Attempt {
    /// As it was announced.
    pub(crate) step: Arc<Step>,
    /// As it ended. Kept only for the stack's own step and for a refresh, since no view shows any other.
    pub(crate) result: Option<Arc<Step>>,
    pub(crate) status: Status,
    pub(crate) started: Duration,
    pub(crate) ended: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Done,
    Running,
    Failed,
}

impl FromIterator<Event> for Run {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        let mut run = Self::default();
        events.into_iter().for_each(|event| run.apply(event, Duration::ZERO));
        run
    }
}

impl Run {
    /// A stack as it stands, for drawing its graph.
    pub fn standing(project: &str, stack: &str, resources: &[Arc<Resource>]) -> Self {
        let unchanged = |resource: &Arc<Resource>| {
            let quiet = resource.urn.is_default_provider() || resource.role() == Role::Scaffolding;
            let step =
                Step::new(Op::Same, resource.urn.clone(), Some(resource.clone()), Some(resource.clone()));
            Event::StepDone(Arc::new(Step { quiet, ..step }))
        };
        let prelude =
            Prelude { project: project.into(), stack: stack.into(), preview: true, ..Prelude::default() };
        Self { prelude, standing: true, ..resources.iter().map(unchanged).collect() }
    }

    /// Takes in an event that happened `at` some time after any fixed instant.
    /// A second prelude starts the run afresh.
    pub fn apply(&mut self, event: Event, at: Duration) {
        match event {
            Event::Prelude(prelude) => {
                if self.begun {
                    *self = Self::default();
                }
                (self.prelude, self.begun) = (prelude, true);
            }
            Event::StepStarted(step) => self.record(step, Status::Running, at),
            Event::StepDone(step) => self.record(step, Status::Done, at),
            Event::StepFailed(step) => self.record(step, Status::Failed, at),
            Event::Diagnostic(diagnostic) => self.note(diagnostic),
            Event::Violation(violation) => self.violations.push(violation),
            Event::Remediation(remediation) => self.remediations.push(remediation),
            Event::Summary(summary) => self.summary = Some(summary),
        }
    }

    fn note(&mut self, diagnostic: Diagnostic) {
        if (diagnostic.transient || diagnostic.severity == Severity::Error)
            && let Some(index) = diagnostic.urn.as_ref().and_then(|urn| self.position(urn))
        {
            self.entries[index].message = diagnostic.message.lines().next().map(str::to_owned);
        }
        if !diagnostic.transient {
            self.diagnostics.push(diagnostic);
        }
    }

    fn record(&mut self, step: Arc<Step>, status: Status, at: Duration) {
        if status != Status::Failed && is_routine(&step) {
            return;
        }
        let index = self.place(&step);
        let attempts = &mut self.entries[index].attempts;
        // A refresh ends under the name of what it found. A step that is announced twice is one step.
        let ends_refresh = |attempt: &Attempt| {
            status != Status::Running && attempt.step.op == Op::Refresh && attempt.status == Status::Running
        };
        let result_of = |announced: &Step| {
            let is_shown = announced.op == Op::Refresh || announced.urn.is_root();
            (is_shown && status != Status::Running).then(|| step.clone())
        };
        match attempts.iter_mut().find(|attempt| attempt.step.op == step.op || ends_refresh(attempt)) {
            Some(attempt) if status != Status::Running => {
                (attempt.result, attempt.status, attempt.ended) = (result_of(&attempt.step), status, at)
            }
            Some(attempt) => (attempt.step, attempt.status) = (step, status),
            None => attempts.push(Attempt { result: result_of(&step), step, status, started: at, ended: at }),
        }
    }

    fn place(&mut self, step: &Step) -> usize {
        let next = self.entries.len();
        let index = match step.old.as_ref().filter(|old| self.is_leftover(step, old)) {
            Some(old) => *self.leftovers.entry((step.urn.clone(), object_key(old))).or_insert(next),
            None => *self.live.entry(step.urn.clone()).or_insert(next),
        };
        if index == next {
            self.entries.push(Entry { attempts: Vec::with_capacity(1), message: None });
        }
        index
    }

    fn is_leftover(&self, step: &Step, old: &Resource) -> bool {
        let replaced_now = |entry: &Entry| {
            let lead = entry.step();
            matches!(lead.op, Op::Replace | Op::CreateReplacement)
                && lead.old.as_ref().is_some_and(|replaced| replaced.id == old.id)
        };
        old.condemned
            && matches!(step.op, Op::Delete | Op::DeleteReplaced | Op::Refresh | Op::Same | Op::Update)
            && !self.entry(&step.urn).is_some_and(replaced_now)
    }

    pub(crate) fn position(&self, urn: &Urn) -> Option<usize> {
        self.live.get(urn).copied()
    }

    pub(crate) fn entry(&self, urn: &Urn) -> Option<&Entry> {
        self.position(urn).map(|index| &self.entries[index])
    }

    /// What to call a resource in a sentence.
    pub(crate) fn label<'a>(&'a self, urn: &'a Urn) -> &'a str {
        self.entry(urn).map_or(urn.name(), Entry::label)
    }

    pub(crate) fn parent(&self, entry: &Entry) -> Option<usize> {
        self.position(entry.resource()?.parent.as_ref()?)
    }

    /// The step that says what becomes of a resource. In a refresh, that is what was found.
    pub(crate) fn outcome<'a>(&self, entry: &'a Entry) -> &'a Arc<Step> {
        entry.drift().filter(|_| self.prelude.kind == RunKind::Refresh).unwrap_or(entry.step())
    }

    pub(crate) fn failed(&self) -> bool {
        self.summary.as_ref().is_some_and(|summary| summary.failed)
            || self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
            || self.violations.iter().any(|violation| violation.mandatory)
            || self.entries.iter().any(|entry| entry.status() == Status::Failed)
    }

    /// How many resources each operation touches: the summary's figures, or else those seen so far.
    pub fn counts(&self) -> BTreeMap<Op, usize> {
        if let Some(summary) = &self.summary {
            return summary.changes.clone();
        }
        let mut counts = BTreeMap::new();
        for entry in
            self.entries.iter().filter(|entry| self.prelude.preview || entry.status() == Status::Done)
        {
            let step = self.outcome(entry);
            if step.op.is_logical() && !step.quiet {
                *counts.entry(if step.op == Op::Refresh { Op::Same } else { step.op }).or_default() += 1;
            }
        }
        counts
    }

    /// Whether any of the stack's outputs changes.
    pub fn outputs_changed(&self) -> bool {
        self.outputs().is_some_and(|(old, new)| crate::diff::differs(Some(&old.into()), Some(&new.into())))
    }

    /// The stack's outputs before and after, unless the events never said what they become.
    pub fn outputs(&self) -> Option<(Map, Map)> {
        let root = self.entries.iter().find(|entry| entry.step().urn.is_root())?.lead();
        let outputs = |resource: &Option<Arc<Resource>>| resource.as_ref().map(|it| it.outputs.clone());
        let new = match &root.result {
            Some(result) => outputs(&result.new).unwrap_or_default(),
            None => outputs(&root.step.new).filter(|outputs| !outputs.is_empty())?,
        };
        // A program that fails registers no outputs, which is not the same as removing them.
        let lost = new.is_empty() && self.failed();
        (!lost).then(|| (outputs(&root.step.old).unwrap_or_default(), new))
    }
}

/// Whether a step is left out of logs and views, as Pulumi leaves out its default providers. One that
/// changes is kept, since it may be the first cause of much.
pub(crate) fn is_routine(step: &Step) -> bool {
    step.quiet && step.urn.is_provider() && !matches!(step.op, Op::Update | Op::Replace)
}

fn object_key(resource: &Resource) -> Option<Text> {
    resource.deposed_key.clone().or_else(|| resource.id.clone())
}

impl Entry {
    /// The attempt that stands for the whole.
    pub(crate) fn lead(&self) -> &Attempt {
        let weight = |attempt: &&Attempt| match attempt.step.op {
            Op::Refresh => 0,
            Op::Same => 1,
            Op::Read => 2,
            op if !op.is_logical() => 3,
            Op::Replace => 6,
            Op::Delete => 5,
            _ => 4,
        };
        self.attempts.iter().max_by_key(weight).unwrap_or(&self.attempts[0])
    }

    pub(crate) fn step(&self) -> &Arc<Step> {
        &self.lead().step
    }

    pub(crate) fn resource(&self) -> Option<&Arc<Resource>> {
        self.step().resource()
    }

    pub(crate) fn label(&self) -> &str {
        label_of(self.step())
    }

    pub(crate) fn is_custom(&self) -> bool {
        self.resource().is_some_and(|resource| resource.custom)
    }

    pub(crate) fn status(&self) -> Status {
        self.attempts.iter().map(|attempt| attempt.status).max().unwrap_or(Status::Done)
    }

    /// What a refresh found, if that was a change.
    pub(crate) fn drift(&self) -> Option<&Arc<Step>> {
        let refresh = self.attempts.iter().find(|attempt| attempt.step.op == Op::Refresh)?;
        refresh.result.as_ref().filter(|found| matches!(found.op, Op::Update | Op::Delete))
    }

    /// Whether the old object goes before its replacement comes.
    pub(crate) fn deletes_first(&self) -> bool {
        let position = |op| self.attempts.iter().position(|attempt| attempt.step.op == op);
        let seen =
            matches!((position(Op::DeleteReplaced), position(Op::Replace)), (Some(a), Some(b)) if a < b);
        seen || self.step().diff.delete_first
    }

    /// The time spent in its steps up to `now`.
    pub(crate) fn elapsed(&self, now: Duration) -> Duration {
        let end = |attempt: &Attempt| if attempt.status == Status::Running { now } else { attempt.ended };
        self.attempts.iter().map(|attempt| end(attempt).saturating_sub(attempt.started)).sum()
    }
}

pub(crate) fn label_of(step: &Step) -> &str {
    step.resource().and_then(|resource| resource.address()).unwrap_or(step.urn.name())
}
