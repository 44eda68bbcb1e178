//! Rewrites a pattern in RE2's syntax, which configurations use, for the `regex` crate. They differ in
//! what `\d`, `\w`, `\s` and `\b` cover, and in which characters are special.

use std::fmt::Write;

pub(super) fn translate(pattern: &str) -> String {
    let mut translator = Translator { rest: pattern, output: String::new() };
    while let Some(next) = translator.next() {
        translator.token(next);
    }
    translator.output
}

struct Translator<'a> {
    rest: &'a str,
    output: String,
}

enum Escape {
    Character(char),
    /// A class or an assertion, already translated.
    Other(String),
}

impl Translator<'_> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> String {
        let (taken, rest) = self.rest.split_at(self.rest.ceil_char_boundary(length));
        self.rest = rest;
        taken.to_owned()
    }

    fn token(&mut self, next: char) {
        match next {
            '\\' if self.eat("Q") => {
                let (literal, rest) = self.rest.split_once("\\E").unwrap_or((self.rest, ""));
                self.output.push_str(&regex::escape(literal));
                self.rest = rest;
            }
            '\\' => {
                let escape = self.escape();
                self.write(escape);
            }
            '[' => self.class(),
            '{' if !self.is_repetition() => self.output.push_str("\\{"),
            _ => self.output.push(next),
        }
    }

    fn is_repetition(&self) -> bool {
        let after_least = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let after_most = after_least
            .strip_prefix(',')
            .unwrap_or(after_least)
            .trim_start_matches(|c: char| c.is_ascii_digit());
        after_least.len() < self.rest.len() && after_most.starts_with('}')
    }

    fn write(&mut self, escape: Escape) {
        match escape {
            Escape::Character(character) if character.is_ascii_alphanumeric() => self.output.push(character),
            Escape::Character(character) => _ = write!(self.output, "\\x{{{:x}}}", character as u32),
            Escape::Other(text) => self.output.push_str(&text),
        }
    }

    fn escape(&mut self) -> Escape {
        let Some(letter) = self.next() else { return Escape::Other("\\".to_owned()) };
        let is_octal = |c: char| c.is_digit(8);
        Escape::Other(match letter {
            'd' => "[0-9]".to_owned(),
            'D' => "[^0-9]".to_owned(),
            'w' => "[0-9A-Za-z_]".to_owned(),
            'W' => "[^0-9A-Za-z_]".to_owned(),
            's' => r"[\t\n\f\r ]".to_owned(),
            'S' => r"[^\t\n\f\r ]".to_owned(),
            'b' | 'B' => format!("(?-u:\\{letter})"),
            'p' | 'P' if self.eat("{^") => {
                format!("\\{}{{{}", if letter == 'p' { 'P' } else { 'p' }, self.through('}'))
            }
            'p' | 'P' | 'x' if self.rest.starts_with('{') => format!("\\{letter}{}", self.through('}')),
            'p' | 'P' => format!("\\{letter}{}", self.take(1)),
            'x' => format!("\\x{}", self.take(2)),
            '0'..='7' if letter == '0' || self.rest.starts_with(is_octal) => {
                let more = self.take(self.rest.chars().take(2).take_while(|c| is_octal(*c)).count());
                format!("\\x{{{:x}}}", u32::from_str_radix(&format!("{letter}{more}"), 8).unwrap_or_default())
            }
            _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => return Escape::Character(letter),
            _ => format!("\\{letter}"),
        })
    }

    fn through(&mut self, end: char) -> String {
        self.take(self.rest.find(end).map_or(self.rest.len(), |position| position + 1))
    }

    /// Every symbol inside is written as a code, since `[`, `&&`, `--` and `~~` are plain in RE2.
    fn class(&mut self) {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.output.push_str(opening);
        let mut is_first = true;
        while !self.rest.is_empty() {
            if !std::mem::take(&mut is_first) && self.eat("]") {
                return self.output.push(']');
            }
            let is_single = self.member();
            if is_single && !self.rest.starts_with("-]") && self.eat("-") {
                self.output.push('-');
                self.member();
            }
        }
    }

    /// Gives whether the member was one character, which may start a range.
    fn member(&mut self) -> bool {
        let is_named = self.rest.strip_prefix("[:").is_some_and(|name| {
            name.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '^').starts_with(":]")
        });
        let member = match self.next() {
            Some('[') if is_named => Escape::Other(format!("[{}", self.through(']'))),
            Some('\\') => self.escape(),
            Some(character) => Escape::Character(character),
            None => return false,
        };
        let is_single = !matches!(&member, Escape::Other(text) if ["[", "\\p", "\\P"].iter().any(|class| text.starts_with(class)));
        self.write(member);
        is_single
    }
}
