use std::sync::Arc;

use plumb_core::{Place, Problem, Source, Text, text};
use unicode_normalization::char::is_combining_mark;

use super::{Expr, Kind, MAX_NESTING};

/// Boxed, to keep the frames of a deep descent small.
pub(super) type Parsed<T> = Result<T, Box<Problem>>;

/// A position in native syntax. The grammar's rules are its methods, in the files beside this one.
pub(super) struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
    /// Whether a line may end here without ending the expression, as between brackets.
    pub spans_lines: bool,
    pub depth: usize,
    source: &'a Arc<Source>,
    /// For text that was unescaped from a string: the place of that string.
    whole: Option<&'a Place>,
}

/// Whether `text` is a name that HCL allows.
pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && identifier_length(text) == text.len()
}

pub(super) fn identifier_length(text: &str) -> usize {
    if !text.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return 0;
    }
    text.find(|c: char| !(c.is_alphanumeric() || c == '_' || c == '-' || is_combining_mark(c)))
        .unwrap_or(text.len())
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        let at = source.text.len() - source.text.trim_start_matches('\u{feff}').len();
        Self { text: &source.text, at, spans_lines: false, depth: 0, source, whole: None }
    }

    pub fn embedded(text: &'a str, place: &'a Place) -> Self {
        Self { text, at: 0, spans_lines: false, depth: 0, source: &place.source, whole: Some(place) }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn place(&self, start: usize) -> Place {
        self.whole.cloned().unwrap_or_else(|| Place::new(self.source, start..self.at))
    }

    /// An expression that began at `start` and ends here.
    pub fn node(&self, start: usize, kind: Kind) -> Expr {
        Expr::new(kind, self.place(start))
    }

    pub fn error(&self, start: usize, message: impl Into<String>) -> Box<Problem> {
        Problem::error(message).at(self.place(start)).into()
    }

    /// The error for finding something else than `what`.
    pub fn expected(&mut self, what: &str) -> Box<Problem> {
        let start = self.skip_space();
        let next = self.rest().chars().next();
        if let Some(unseen) = next.and_then(text::unseen) {
            return self.error(start, format!("expected {what}, but this is {unseen}"));
        }
        let found = match next {
            None => ", but the text ends",
            Some('\r') => ", but this is a carriage return with no line feed",
            Some('\n') => ", but the line ends",
            Some('\'' | '`' | '“' | '”') => "; strings go between straight double quotes",
            Some('/') if self.rest().starts_with("/*") => ", but this comment is never closed",
            Some(_) => "",
        };
        self.error(start, format!("expected {what}{found}"))
    }

    /// Moves past spaces and comments, and gives the new position.
    pub fn skip_space(&mut self) -> usize {
        loop {
            let rest = self.rest();
            self.at += match rest.as_bytes() {
                [b' ' | b'\t', ..] => 1,
                [b'\r', b'\n', ..] => 1,
                [b'\n', ..] if self.spans_lines => 1,
                [b'#', ..] | [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
                [b'/', b'*', ..] if let Some(end) = rest[2..].find("*/") => end + 4,
                _ => return self.at,
            };
        }
    }

    /// Like `skip_space`, but always past the ends of lines too.
    pub fn skip_lines(&mut self) -> usize {
        let outer = std::mem::replace(&mut self.spans_lines, true);
        self.skip_space();
        self.spans_lines = outer;
        self.at
    }

    /// The text from the next token on. The position stays, so that places end at their last token.
    pub fn ahead(&mut self) -> &'a str {
        let start = self.at;
        self.skip_space();
        let rest = self.rest();
        self.at = start;
        rest
    }

    /// Takes `token` if it comes next.
    pub fn eat(&mut self, token: &str) -> bool {
        let Some(after) = self.ahead().strip_prefix(token) else { return false };
        self.at = self.text.len() - after.len();
        true
    }

    /// Takes `token` if it comes next with no space before it.
    pub fn eat_here(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        let ahead = self.ahead();
        ahead[..identifier_length(ahead)] == *keyword && self.eat(keyword)
    }

    pub fn identifier(&mut self, what: &str) -> Parsed<Text> {
        let ahead = self.ahead();
        let name = &ahead[..identifier_length(ahead)];
        if name.is_empty() || !self.eat(name) { Err(self.expected(what)) } else { Ok(name.into()) }
    }

    /// Applies a rule one level further in.
    pub fn nested<T>(&mut self, spans_lines: bool, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING {
            return Err(self.error(self.at, format!("this is nested more than {MAX_NESTING} levels deep")));
        }
        let outer = std::mem::replace(&mut self.spans_lines, spans_lines);
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        self.spans_lines = outer;
        result
    }
}
