//! A file's tokens, without comments, types or layout.

use std::{borrow::Cow, ops::Range};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// A name or a keyword.
    Word,
    String,
    Number,
    Mark,
}

#[derive(Clone, Debug)]
pub(crate) struct Token<'a> {
    /// A plain string is in double quotes, however it was written. A token with no text is shown but not compared.
    pub text: Cow<'a, str>,
    pub kind: TokenKind,
    pub range: Range<usize>,
}

impl<'a> Token<'a> {
    pub fn new(source: &'a str, range: Range<usize>) -> Self {
        let text = &source[range.clone()];
        let kind = match text.chars().next() {
            _ if text.len() > 1 && text.ends_with(['"', '\'']) => TokenKind::String,
            Some('`') => TokenKind::String,
            Some(first) if first.is_ascii_digit() => TokenKind::Number,
            Some(first) if first.is_alphabetic() || "_$#".contains(first) => TokenKind::Word,
            _ => TokenKind::Mark,
        };
        let inner = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        let plain = inner.filter(|inner| !inner.contains(['"', '\'', '\\']));
        Self { text: plain.map_or(text.into(), |inner| format!("\"{inner}\"").into()), kind, range }
    }

    /// A token that stands for layout with a meaning, such as Python's indentation.
    pub fn mark(text: &'static str, at: usize) -> Self {
        Self { text: text.into(), kind: TokenKind::Mark, range: at..at }
    }

    pub fn unquoted(&self) -> &str {
        self.text.trim_matches(['"', '\'', '`'])
    }
}

pub(crate) struct Tokens<'a> {
    pub source: &'a str,
    all: Vec<Token<'a>>,
    line_ends: Vec<usize>,
}

impl<'a> Tokens<'a> {
    /// Leaves out the tokens that start in a `hidden` range, and commas that end a list.
    pub fn new(
        source: &'a str,
        tokens: impl Iterator<Item = Token<'a>>,
        mut hidden: Vec<Range<usize>>,
    ) -> Self {
        hidden.sort_by_key(|range| range.start);
        let mut hidden = hidden.into_iter().peekable();
        let mut all: Vec<Token> = Vec::new();
        for token in tokens {
            while hidden.next_if(|range| range.end <= token.range.start).is_some() {}
            if !token.range.is_empty() && hidden.peek().is_some_and(|range| range.start <= token.range.start)
            {
                continue;
            }
            if matches!(&*token.text, "}" | "]") && !token.range.is_empty() {
                all.pop_if(|last| last.text == ",");
            }
            all.push(token);
        }
        Self { source, all, line_ends: memchr::memchr_iter(b'\n', source.as_bytes()).collect() }
    }

    pub fn all(&self) -> &[Token<'a>] {
        &self.all
    }

    pub fn within(&self, range: Range<usize>) -> &[Token<'a>] {
        let position = |offset| self.all.partition_point(|token| token.range.start < offset);
        let tokens = &self.all[position(range.start)..position(range.end)];
        // Marks that stand before a statement open or close the blocks around it.
        &tokens[tokens.iter().take_while(|token| token.range.is_empty()).count()..]
    }

    /// Counted from 1.
    pub fn line_of(&self, token: &Token) -> usize {
        self.line_ends.partition_point(|end| *end < token.range.start) + 1
    }
}
