use std::fmt::{self, Display};

use crate::{PropertyPath, text};

/// The result of anything that can fail in a way that a user must be told about.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// What went wrong, and what to do next. It holds data; only the command line prints.
///
/// Any standard error converts into one with `?`, keeping its chain of causes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Lower case, with no full stop, so that context can go in front.
    pub message: String,
    /// The next move.
    pub hint: Option<String>,
    /// The property at fault, for a front end that can point at its source.
    pub path: Option<PropertyPath>,
    pub kind: FailureKind,
}

/// The kinds of failure that callers tell apart. Most have an exit code of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FailureKind {
    #[default]
    General,
    /// The cause has already gone out as an event: fail, and add nothing.
    Reported,
    /// The command was typed wrongly, or needs a terminal and has none.
    Usage,
    /// The stack does not exist, or none is selected.
    NoStack,
    /// `--expect-no-changes` saw changes.
    UnexpectedChanges,
    /// The user interrupted the run.
    Cancelled,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, path: None, kind: FailureKind::General }
    }

    /// A failure whose cause the user has already been shown.
    pub fn reported() -> Self {
        Self::new("the run failed").of_kind(FailureKind::Reported)
    }

    pub fn is_reported(&self) -> bool {
        self.kind == FailureKind::Reported
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// If `typed` looks like a slip for one of `candidates`, says so in place of any other hint.
    pub fn suggesting<'a>(self, typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        Self { hint: text::did_you_mean(typed, candidates).or(self.hint), ..self }
    }

    pub fn at_path(self, path: PropertyPath) -> Self {
        Self { path: Some(path), ..self }
    }

    pub fn of_kind(self, kind: FailureKind) -> Self {
        Self { kind, ..self }
    }

    /// Puts what was being attempted in front of the message.
    pub fn within(self, attempt: impl Display) -> Self {
        Self { message: format!("{attempt}: {}", self.message), ..self }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| (*cause).source()) {
            let cause = cause.to_string();
            // Many libraries repeat the cause in their own message.
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self::new(message)
    }
}

/// Adds what was being attempted, or the next move, to a failed result.
pub trait Context<T> {
    fn context(self, attempt: impl Display) -> Result<T>;
    fn with_context<D: Display>(self, attempt: impl FnOnce() -> D) -> Result<T>;
    /// Gives a hint, unless the failure already has a more specific one.
    fn hint(self, hint: impl Into<String>) -> Result<T>;
}

impl<T, E: Into<Failure>> Context<T> for Result<T, E> {
    fn context(self, attempt: impl Display) -> Result<T> {
        self.with_context(|| attempt)
    }

    fn with_context<D: Display>(self, attempt: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| error.into().within(attempt()))
    }

    fn hint(self, hint: impl Into<String>) -> Result<T> {
        self.map_err(|error| {
            let failure = error.into();
            if failure.hint.is_some() { failure } else { failure.with_hint(hint) }
        })
    }
}

/// Makes a [`Failure`] from a format string.
#[macro_export]
macro_rules! failure {
    ($($format:tt)*) => { $crate::Failure::new(format!($($format)*)) };
}

/// Returns early with a [`Failure`] made from a format string.
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::failure!($($format)*)) };
}
