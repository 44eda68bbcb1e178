//! Finding JSON objects among other text. Time stays linear, since no failed attempt is repeated.

use serde_json::value::RawValue;

use super::log::{Kind, Record};

pub(super) enum Found<'a> {
    /// A line of something else.
    Noise,
    /// An object that ends too soon.
    Cut,
    Misshapen,
    Record(Box<Record<'a>>, &'a str),
}

/// An object lies within a line, perhaps after the time that a CI log adds, or starts on a line of its own.
pub(super) struct Scanner<'a> {
    rest: &'a str,
    /// How much of `rest` is the present line, if its end has been found.
    line_length: Option<usize>,
    /// What is left of a list of events that an object held.
    batch: std::vec::IntoIter<&'a RawValue>,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text, line_length: None, batch: Default::default() }
    }

    fn skip_lines(&mut self, count: usize) {
        *self = Self::new(self.rest.splitn(count + 1, '\n').nth(count).unwrap_or_default());
    }

    fn object(&mut self, line: &'a str, start: usize) -> Found<'a> {
        let source = if line.trim() == "{" { &self.rest[start..] } else { &line[start..] };
        let mut objects = serde_json::Deserializer::from_str(source).into_iter::<Record>();
        let error = match objects.next().transpose() {
            Ok(Some(record)) => {
                let (json, rest) = self.rest.split_at(start + objects.byte_offset());
                let line_length = line.len().checked_sub(json.len());
                *self = Self { rest, line_length, batch: batch(&record).unwrap_or_default().into_iter() };
                return self.batch.next().map_or(Found::Record(Box::new(record), &json[start..]), member);
            }
            outcome => outcome.err(),
        };
        // The line at fault may begin the next event.
        self.skip_lines(
            error
                .as_ref()
                .map_or(0, |error| error.line().saturating_sub(usize::from(!error.is_eof())))
                .max(1),
        );
        match error {
            Some(error) if error.is_eof() => Found::Cut,
            _ if line.contains("\"sequence\"") => Found::Misshapen,
            _ => Found::Noise,
        }
    }
}

impl<'a> Iterator for Scanner<'a> {
    type Item = Found<'a>;

    fn next(&mut self) -> Option<Found<'a>> {
        if let Some(json) = self.batch.next() {
            return Some(member(json));
        }
        while !self.rest.is_empty() {
            let line =
                &self.rest[..self.line_length.or_else(|| self.rest.find('\n')).unwrap_or(self.rest.len())];
            if let Some(start) = object_start(line) {
                return Some(self.object(line, start));
            }
            self.skip_lines(1);
            if !line.trim().is_empty() {
                return Some(Found::Noise);
            }
        }
        None
    }
}

/// The members of `{"events": […]}`, if any of them is an event.
fn batch<'a>(record: &Record<'a>) -> Option<Vec<&'a RawValue>> {
    let members: Vec<&RawValue> = serde_json::from_str(record.events?.get()).ok()?;
    let is_event =
        |json: &&RawValue| matches!(member(json), Found::Record(it, _) if matches!(it.kind(), Kind::Event));
    members.iter().any(is_event).then_some(members)
}

fn member(json: &RawValue) -> Found<'_> {
    serde_json::from_str(json.get()).map_or(Found::Misshapen, |record| Found::Record(record, json.get()))
}

/// The first brace that may open an object. What a CI log puts in front of a line may hold others.
fn object_start(line: &str) -> Option<usize> {
    let opens = |start: &usize| matches!(line[start + 1..].trim_start().chars().next(), None | Some('"'));
    line.match_indices('{').map(|(start, _)| start).find(opens)
}
