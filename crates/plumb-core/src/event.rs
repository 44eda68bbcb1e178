use std::{collections::BTreeMap, sync::Arc, time::Duration};

use crate::{
    Config, Failure, Map, Op, PackName, Remediation, Resource, RunKind, Step, Text, Urn, Value, Violation,
    redact::Redactor, stray::Strays,
};

/// Something that happened in a run. Every view is a function of these.
#[derive(Clone, Debug)]
pub enum Event {
    /// A preview or an update begins.
    Prelude(Prelude),
    StepStarted(Arc<Step>),
    /// The step, with its result in `new`. A component's comes when its outputs are registered, if ever.
    StepDone(Arc<Step>),
    /// The step, with `new` as it was left. The cause comes as a diagnostic.
    StepFailed(Arc<Step>),
    Diagnostic(Diagnostic),
    Violation(Violation),
    Remediation(Remediation),
    /// A preview or an update ends, well or not.
    Summary(Summary),
}

#[derive(Clone, Debug, Default)]
pub struct Prelude {
    pub project: Text,
    pub stack: Text,
    pub kind: RunKind,
    pub preview: bool,
    pub config: Config,
    /// How many steps to expect, roughly.
    pub expected: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub preview: bool,
    pub failed: bool,
    pub duration: Duration,
    pub changes: BTreeMap<Op, usize>,
    pub policy_packs: Vec<PackName>,
}

impl Summary {
    /// Whether any resource changed, or would. Reading one is not a change.
    pub fn has_changes(&self) -> bool {
        let changes = |op: &Op| !matches!(op, Op::Same | Op::Read | Op::Discard | Op::Refresh);
        self.changes.iter().any(|(op, count)| *count > 0 && changes(op))
    }
}

/// Free text from plumb, a program or a provider.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub urn: Option<Urn>,
    /// With no trailing newline.
    pub message: String,
    pub hint: Option<String>,
    /// A passing status, which the next one about the same resource replaces.
    pub transient: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Debug,
    /// Also what a program or a plugin prints to standard output.
    Info,
    /// What a program or a plugin prints to standard error.
    Stderr,
    Warning,
    /// Fails the run.
    Error,
}

impl Diagnostic {
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self { severity, urn: None, message: message.into(), hint: None, transient: false }
    }

    pub fn info(message: impl Into<String>) -> Self {
        Self::new(Severity::Info, message)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub fn about(self, urn: &Urn) -> Self {
        Self { urn: Some(urn.clone()), ..self }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl From<Failure> for Diagnostic {
    fn from(failure: Failure) -> Self {
        Self { hint: failure.hint, ..Self::new(Severity::Error, failure.message) }
    }
}

/// Receives events, from many threads. It must not keep the engine waiting for long.
pub trait Sink: Send + Sync {
    fn event(&self, event: Event);
}

impl<F: Fn(Event) + Send + Sync> Sink for F {
    fn event(&self, event: Event) {
        self(event);
    }
}

/// Where every part of a command sends its events. It masks, in free text, each secret it has been shown,
/// and marks as secret each property that holds a secret setting.
#[derive(Clone)]
pub struct Events(Arc<Shared>);

struct Shared {
    sink: Arc<dyn Sink>,
    redactor: Redactor,
    strays: Strays,
    errors: tokio::sync::watch::Sender<usize>,
}

impl Events {
    pub fn new(sink: Arc<dyn Sink>) -> Self {
        Self(Arc::new(Shared {
            sink,
            redactor: Redactor::default(),
            strays: Strays::default(),
            errors: tokio::sync::watch::Sender::new(0),
        }))
    }

    /// Events that nobody sees.
    pub fn discarded() -> Self {
        Self::new(Arc::new(drop::<Event>))
    }

    pub fn emit(&self, mut event: Event) {
        let strays = &self.0.strays;
        if let Event::StepStarted(step) = &event {
            strays.warnings(step).into_iter().for_each(|warning| self.report(warning));
        }
        match &mut event {
            Event::Prelude(prelude) => strays.learn_settings(&prelude.config),
            Event::StepStarted(step) | Event::StepDone(step) | Event::StepFailed(step) => {
                *step = strays.concealed(step);
            }
            Event::Remediation(remediation) => {
                remediation.before = strays.marked(&remediation.before);
                remediation.after = strays.marked(&remediation.after);
            }
            Event::Diagnostic(diagnostic) => {
                diagnostic.message = self.mask(&diagnostic.message);
                diagnostic.hint = diagnostic.hint.as_deref().map(|hint| self.mask(hint));
                if diagnostic.severity == Severity::Error {
                    self.0.errors.send_modify(|errors| *errors += 1);
                }
            }
            Event::Violation(violation) => violation.message = self.mask(&violation.message),
            Event::Summary(_) => {}
        }
        self.0.sink.event(event);
    }

    pub fn report(&self, diagnostic: impl Into<Diagnostic>) {
        self.emit(Event::Diagnostic(diagnostic.into()));
    }

    /// How many errors have been reported.
    pub fn errors(&self) -> usize {
        *self.0.errors.borrow()
    }

    /// Waits until more errors than `count` have been reported.
    pub async fn errors_exceed(&self, count: usize) {
        // The sender lives as long as `self`, so the wait cannot fail.
        let _ = self.0.errors.subscribe().wait_for(|errors| *errors > count).await;
    }

    /// Learns the secret and ephemeral parts of a value.
    pub fn learn(&self, value: &Value) {
        self.0.redactor.learn(value);
        self.0.strays.learn_ephemeral(value);
    }

    pub fn learn_all(&self, values: &Map) {
        values.values().for_each(|value| self.learn(value));
    }

    /// Learns secrets that will reach the engine with no mark, because their language has lost it.
    pub fn learn_concealed(&self, value: &Value) {
        self.0.redactor.learn(value);
        self.0.strays.learn_concealed(value);
    }

    /// An object's inputs and outputs, secret wherever they repeat such a secret, or where an output other
    /// than the ID repeats a secret input. `None` if they never do.
    pub fn conceal(&self, inputs: &Map, outputs: &Map) -> Option<[Map; 2]> {
        self.0.strays.conceal(inputs, outputs)
    }

    /// [`Events::conceal`] for an entry that a Terraform configuration has placed.
    pub fn conceal_entry(&self, entry: &Resource) -> Option<Resource> {
        self.0.strays.conceal_entry(entry)
    }

    /// The text, with `[secret]` in place of each secret learnt so far.
    pub fn mask(&self, text: &str) -> String {
        self.0.redactor.mask(text)
    }
}
