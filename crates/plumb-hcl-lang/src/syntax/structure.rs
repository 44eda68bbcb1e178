//! Bodies in native syntax: attributes and blocks.

use std::collections::HashMap;

use plumb_core::{Problem, Text};

use super::{
    Attribute, Block, Body,
    cursor::{Cursor, Parsed, identifier_length},
};

/// After this many, the file is probably not HCL at all.
const MOST_PROBLEMS: usize = 100;

impl Cursor<'_> {
    pub fn file(mut self, problems: &mut Vec<Problem>) -> Body {
        let (mut body, mut found) = (Body::empty(self.place(self.at)), Vec::new());
        loop {
            self.items(&mut body, &mut found);
            let start = self.skip_lines();
            if found.len() >= MOST_PROBLEMS || !self.eat("}") {
                problems.append(&mut found);
                return body;
            }
            found.push(*self.error(start, "this `}` closes nothing"));
        }
    }

    /// Reads up to a closing brace or the end of the text.
    fn items(&mut self, body: &mut Body, problems: &mut Vec<Problem>) {
        let mut seen = HashMap::new();
        while problems.len() < MOST_PROBLEMS {
            let start = self.skip_lines();
            if self.rest().is_empty() || self.rest().starts_with('}') {
                return;
            }
            if let Err(problem) = self.item(body, &mut seen, problems).and_then(|()| self.end_of_item()) {
                problems.push(*problem);
                let failed_at = std::mem::replace(&mut self.at, start);
                self.skip_item(failed_at);
            }
        }
    }

    fn item(
        &mut self,
        body: &mut Body,
        seen: &mut HashMap<Text, usize>,
        problems: &mut Vec<Problem>,
    ) -> Parsed<()> {
        let start = self.at;
        let name = self.identifier("the name of an argument or block")?;
        if !self.ahead().starts_with('=') {
            body.blocks.push(self.block(name, start, problems)?);
            return Ok(());
        }
        let attribute = self.attribute(name, start)?;
        match *seen.entry(attribute.name.clone()).or_insert(body.attributes.len()) {
            first if first < body.attributes.len() => {
                problems.push(attribute.repeats(&body.attributes[first]))
            }
            _ => body.attributes.push(attribute),
        }
        Ok(())
    }

    fn attribute(&mut self, name: Text, start: usize) -> Parsed<Attribute> {
        let place = self.place(start);
        self.expect("=")?;
        Ok(Attribute { name, expr: self.expression()?, place })
    }

    fn block(&mut self, kind: Text, start: usize, problems: &mut Vec<Problem>) -> Parsed<Block> {
        let mut labels = Vec::new();
        while !self.ahead().starts_with('{') {
            labels.push(self.label(labels.is_empty())?);
        }
        let place = self.place(start);
        self.expect("{")?;
        let mut body = Body::empty(place.clone());
        let known_problems = problems.len();
        self.nested(false, |cursor| cursor.block_body(&mut body, problems))?;
        // An earlier error is the likely cause of a missing brace.
        if !self.eat("}") && problems.len() == known_problems {
            problems
                .push(Problem::error("this block is never closed").at(place.clone()).with_hint("add a `}`"));
        }
        Ok(Block { kind, labels, body, place, end: self.at })
    }

    fn block_body(&mut self, body: &mut Body, problems: &mut Vec<Problem>) -> Parsed<()> {
        let start = self.skip_space();
        if self.rest().is_empty() || self.rest().starts_with(['\n', '}']) {
            self.items(body, problems);
            return Ok(());
        }
        let name = self.identifier("the name of an argument")?;
        body.attributes.push(self.attribute(name, start)?);
        if self.ahead().starts_with('}') {
            return Ok(());
        }
        Err(self.expected("`}`: a block on one line holds one argument"))
    }

    fn label(&mut self, is_first: bool) -> Parsed<Text> {
        if !self.ahead().starts_with('"') {
            return self.identifier(if is_first { "`=` or `{`" } else { "`{` on the same line" });
        }
        let start = self.skip_space();
        self.quoted()?.as_key().ok_or_else(|| self.error(start, "a block's label cannot hold a template"))
    }

    fn end_of_item(&mut self) -> Parsed<()> {
        match self.ahead().chars().next() {
            None | Some('\n') => Ok(()),
            Some(',') => Err(self.expected("a new line: arguments are not separated by commas")),
            Some(_) => Err(self.expected("a new line")),
        }
    }

    /// Moves from the start of a faulty item to where the next one probably starts.
    fn skip_item(&mut self, failed_at: usize) {
        let mut open = Vec::new();
        loop {
            self.skip_space();
            let rest = self.rest();
            let Some(next) = rest.chars().next() else { return };
            match next {
                '\n' if open.is_empty() && self.at >= failed_at => return,
                '}' if open.is_empty() && self.at >= failed_at => return,
                '(' | '[' | '{' => open.push(next),
                ')' | ']' if open.last() != Some(&'{') => _ = open.pop(),
                '}' if !open.contains(&'{') && self.at >= failed_at => return,
                '}' => while open.pop().is_some_and(|bracket| bracket != '{') {},
                _ => {}
            }
            self.at += match next {
                '"' => quoted_length(rest),
                '<' if rest.starts_with("<<") => heredoc_length(rest).unwrap_or(rest.len()),
                '/' if rest.starts_with("/*") => rest.len(),
                _ => next.len_utf8(),
            };
        }
    }
}

/// Up to the closing quote, or else the end of the line.
fn quoted_length(text: &str) -> usize {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => return index + 1,
            b'\n' => return index,
            _ => {}
        }
    }
    text.len()
}

fn heredoc_length(text: &str) -> Option<usize> {
    let opening = text.trim_start_matches(['<', '-']);
    let marker = &opening[..identifier_length(opening)];
    if marker.is_empty() {
        return Some(2);
    }
    let mut length = 0;
    text.split_inclusive('\n').find_map(|line| {
        length += line.len();
        (line.trim() == marker).then(|| length - (line.len() - line.trim_end().len()))
    })
}
