//! How deep a file's syntax tree may be, estimated without recursion, since parsers and their visitors recurse.

use plumb_core::{Result, bail};

/// The deepest nesting of brackets that is parsed.
const DEEPEST: usize = 1000;
/// The most operators that may be chained, with those of the expressions around them.
const LONGEST_CHAIN: usize = 10_000;

pub(super) fn check(source: &str, is_python: bool) -> Result<()> {
    check_brackets(source)?;
    if source.len() > LONGEST_CHAIN && longest_chain(source.as_bytes(), is_python) > LONGEST_CHAIN {
        bail!("it chains more operators than the limit of {LONGEST_CHAIN}");
    }
    Ok(())
}

/// Brackets in strings and comments count too, so this errs towards refusing.
fn check_brackets(source: &str) -> Result<()> {
    let mut depth = 0usize;
    for byte in source.bytes() {
        match byte {
            b'(' | b'[' | b'{' if depth == DEEPEST => bail!("it nests deeper than the limit of {DEEPEST}"),
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// What is within one pair of brackets.
#[derive(Default)]
struct Level {
    /// The operators of the present item or statement.
    links: usize,
    /// The longest chain within that item's own brackets.
    inner: usize,
    /// Lists with no brackets, whose commas end nothing: a lambda's parameters, or type arguments.
    open_lists: usize,
    /// The longest chain of the earlier items.
    longest: usize,
}

impl Level {
    fn chain(&self) -> usize {
        self.longest.max(self.links + self.inner)
    }

    fn enclose(&mut self, inner: &Self) {
        self.inner = self.inner.max(inner.chain());
    }
}

fn longest_chain(source: &[u8], is_python: bool) -> usize {
    let (mut level, mut outer) = (Level::default(), Vec::new());
    let (mut rest, mut previous, mut is_new_line) = (source, &b";"[..], false);
    while !rest.is_empty() && outer.len() <= LONGEST_CHAIN {
        let token;
        (token, rest) = rest.split_at(token_length(rest, previous, is_python).min(rest.len()));
        if token[0].is_ascii_whitespace() || is_comment(token, is_python) {
            is_new_line |= token == b"\n";
            continue;
        }
        let starts_item = match previous {
            b"," => level.open_lists == 0,
            b";" => token != b"else",
            _ if is_python => is_new_line && outer.is_empty() && previous != b"\\",
            _ => (is_new_line || previous == b"}") && starts_statement(previous, token),
        };
        if starts_item {
            level = Level { longest: level.chain(), ..Level::default() };
        }
        level.links += links(token, previous, is_python);
        match (token, is_python) {
            (b"(" | b"[" | b"{", _) => outer.push(std::mem::take(&mut level)),
            (b")" | b"]" | b"}", _) if let Some(parent) = outer.pop() => {
                let inner = std::mem::replace(&mut level, parent);
                level.enclose(&inner);
            }
            (b"lambda", true) | (b"<", false) => level.open_lists += 1,
            (b":", true) | (b">", false) => level.open_lists = level.open_lists.saturating_sub(1),
            _ => {}
        }
        (previous, is_new_line) = (token, false);
    }
    let close = |inner: Level, mut parent: Level| {
        parent.enclose(&inner);
        parent
    };
    outer.into_iter().rfold(level, close).chain()
}

/// Whether a script's statement ends between two tokens, with no semicolon.
fn starts_statement(previous: &[u8], token: &[u8]) -> bool {
    let is_operand = |token: &[u8]| is_word(token[0]) && !is_operator_word(token);
    let may_be_body = previous == b")" && matches!(token, b"if" | b"for" | b"while" | b"with");
    let ends = is_operand(previous) || b")]}'\"`".contains(&previous[0]);
    ends && is_operand(token) && !may_be_body
}

/// How many levels a token may add. Code within a string is not told from its text.
fn links(token: &[u8], previous: &[u8], is_python: bool) -> usize {
    let is_format_prefix = || previous.len() <= 2 && previous.iter().any(|byte| b"fFtT".contains(byte));
    let embedded = || {
        let code = &token[memchr::memchr(b'{', token).unwrap_or(token.len())..];
        code.iter().filter(|byte| !is_word(**byte)).count()
    };
    match token[0] {
        b'`' => 1 + embedded(),
        b'"' | b'\'' if is_python && is_format_prefix() => embedded(),
        b'"' | b'\'' | b')' | b']' | b'}' | b',' | b';' => 0,
        first if is_word(first) => usize::from(is_operator_word(token)),
        _ => 1,
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

#[rustfmt::skip]
fn is_operator_word(word: &[u8]) -> bool {
    matches!(
        word,
        b"and" | b"as" | b"await" | b"delete" | b"do" | b"else" | b"extends" | b"in" | b"instanceof" | b"is"
            | b"keyof" | b"new" | b"not" | b"or" | b"readonly" | b"satisfies" | b"typeof" | b"void" | b"yield"
    )
}

fn is_comment(text: &[u8], is_python: bool) -> bool {
    if is_python { text.starts_with(b"#") } else { text.starts_with(b"//") || text.starts_with(b"/*") }
}

fn token_length(rest: &[u8], previous: &[u8], is_python: bool) -> usize {
    let line = || memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
    let expects_operand = || previous == b"return" || b"(,=:[!&|?{;".contains(&previous[0]);
    match rest {
        [b'/', b'*', inner @ ..] if !is_python => {
            memchr::memmem::find(inner, b"*/").map_or(rest.len(), |at| at + 4)
        }
        _ if is_comment(rest, is_python) => line(),
        [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..] if is_python => quoted_length(rest, 3, true),
        [b'"' | b'\'', ..] => quoted_length(rest, 1, false),
        [b'`', ..] => quoted_length(rest, 1, true),
        [b'/', ..] if !is_python && expects_operand() => quoted_length(rest, 1, false),
        [b' ', ..] => rest.iter().take_while(|byte| **byte == b' ').count(),
        _ => rest.iter().take_while(|byte| is_word(**byte)).count().max(1),
    }
}

/// The length of a string or a regular expression, whose first `width` bytes also close it.
fn quoted_length(text: &[u8], width: usize, spans_lines: bool) -> usize {
    let mut at = width;
    while let Some(next) = text.get(at..).and_then(|rest| memchr::memchr3(text[0], b'\\', b'\n', rest)) {
        at += next;
        match text[at] {
            b'\\' => at += 2,
            b'\n' if !spans_lines => return at,
            _ if text[at..].starts_with(&text[..width]) => return at + width,
            _ => at += 1,
        }
    }
    text.len()
}
