use std::sync::Arc;

use plumb_core::{Events, Failure, Place, Problem, Result, Severity, Source, text};

use crate::syntax::Span;

/// How many errors, and how many warnings, are shown. Each costs a pass over the program, to find its
/// line or a likely spelling.
const MOST_SHOWN: usize = 200;

/// The faults found in one file.
pub struct Problems {
    source: Arc<Source>,
    found: Vec<Problem>,
    errors: usize,
    warnings: usize,
}

impl Problems {
    pub fn new(source: &Arc<Source>) -> Self {
        Self { source: source.clone(), found: Vec::new(), errors: 0, warnings: 0 }
    }

    pub fn error(&mut self, span: &Span, message: impl Into<String>) {
        self.error_with(|| (span.clone(), Failure::new(message)));
    }

    pub fn failure(&mut self, span: &Span, failure: Failure) {
        self.error_with(|| (span.clone(), failure));
    }

    /// Adds an error that is worked out only if it will be shown.
    pub fn error_with(&mut self, describe: impl FnOnce() -> (Span, Failure)) {
        self.errors += 1;
        if self.errors <= MOST_SHOWN {
            let (span, Failure { message, hint, .. }) = describe();
            self.found.push(Problem { hint, ..Problem::error(message).at(self.place(span)) });
        }
    }

    pub fn warning_with(&mut self, describe: impl FnOnce() -> (Span, String)) {
        self.warnings += 1;
        if self.warnings <= MOST_SHOWN {
            let (span, message) = describe();
            self.found.push(Problem::warning(message).at(self.place(span)));
        }
    }

    /// Sends them all, in the order of the file. Fails if any is an error.
    pub fn report(mut self, events: &Events) -> Result<()> {
        self.found.sort_by_key(|problem| problem.place.as_ref().map(|place| place.range.start));
        self.found.dedup();
        self.found.into_iter().for_each(|problem| events.report(problem));
        if self.errors > MOST_SHOWN {
            let rest = text::count(self.errors - MOST_SHOWN, "more error");
            events.report(plumb_core::Diagnostic::new(
                Severity::Error,
                format!("`{}` has {rest}", self.source.name),
            ));
        }
        if self.errors > 0 { Err(Failure::reported()) } else { Ok(()) }
    }

    pub fn text_at(&self, span: Span) -> &str {
        self.source.text.get(span).unwrap_or_default()
    }

    /// Only the first line is quoted: a block may be long, and may hold what is passed to `fn::secret`.
    fn place(&self, span: Span) -> Place {
        let line = self.text_at(span.clone()).lines().next().unwrap_or_default();
        Place::new(&self.source, span.start..span.start + line.len())
    }
}
