use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Diagnostic, Failure, Severity, Text, text};

/// A file that a user wrote, kept so that problems can quote it.
#[derive(Debug, Eq)]
pub struct Source {
    /// The path as the user would type it.
    pub name: Text,
    pub text: Text,
    newlines: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<Text>, text: impl Into<Text>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), newlines: OnceLock::new() })
    }

    /// The line, counted from 1, that holds the byte at `offset`.
    pub fn line_of(&self, offset: usize) -> usize {
        let newlines =
            self.newlines.get_or_init(|| self.text.match_indices('\n').map(|(at, _)| at).collect());
        newlines.partition_point(|newline| *newline < offset) + 1
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.text == other.text
    }
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl Place {
    pub fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        Self { source: Arc::clone(source), range }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.source.name, self.source.line_of(self.range.start))
    }
}

/// A fault in a user's file, shown with its name, line and text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub severity: Severity,
    pub message: String,
    pub place: Option<Place>,
    pub hint: Option<String>,
}

impl Problem {
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), place: None, hint: None }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// If `typed` looks like a slip for one of `candidates`, says so in place of any other hint.
    pub fn suggesting<'a>(self, typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        Self { hint: text::did_you_mean(typed, candidates).or(self.hint), ..self }
    }

    /// The message, then the place and its text.
    pub fn render(&self) -> String {
        let Some(Place { source, range }) = &self.place else {
            return self.message.clone();
        };
        let text = &*source.text;
        let start = text.floor_char_boundary(range.start);
        let end = text.ceil_char_boundary(range.end.max(start));
        let snippet =
            Snippet::source(text).path(&*source.name).annotation(AnnotationKind::Primary.span(start..end));
        let quoted = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        format!("{}\n{quoted}", self.message)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self { hint: problem.hint.clone(), ..Self::new(problem.render()) }
    }
}

impl From<Problem> for Diagnostic {
    fn from(problem: Problem) -> Self {
        Self { hint: problem.hint.clone(), ..Self::new(problem.severity, problem.render()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_quotes_its_line() {
        let source = Source::new("main.tf", "a = 1\nb = é\n");
        let rendered = Problem::error("bad value").at(Place::new(&source, 10..11)).render();
        assert!(rendered.starts_with("bad value\n"), "{rendered}");
        assert!(rendered.contains("main.tf:2:5") && rendered.contains("b = é"), "{rendered}");
    }
}
