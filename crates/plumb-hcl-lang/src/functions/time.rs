use std::sync::LazyLock;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::Offset};
use plumb_cty::{Type, Value};
use regex::Regex;

use super::{Call, Fault, Outcome, STRING, Table};

pub(super) fn define(table: &mut Table) {
    table.add("timestamp", [], Type::String, |call| {
        Ok(if call.environment.planning { Value::unknown(Type::String) } else { in_utc(Timestamp::now()) })
    });
    table.add("plantimestamp", [], Type::String, |call| Ok(in_utc(call.environment.plan_time)));
    table.add("timeadd", [STRING, STRING], Type::String, |call| {
        let duration = plumb_core::text::parse_duration(call.text(1)).ok_or_else(|| {
            Fault::argument(1, "this is not a duration such as 1h30m").quoting(call.text(1))
        })?;
        let moment = moment(call, 0)?;
        let clock =
            moment.clock.checked_add(duration).map_err(|_| Fault::new("the result is out of range"))?;
        Ok(Moment { clock, ..moment }.to_rfc3339().into())
    });
    table.add("timecmp", [STRING, STRING], Type::Number, |call| {
        let (a, b) = (moment(call, 0)?, moment(call, 1)?);
        let apart =
            a.clock.duration_since(b.clock) - SignedDuration::from_mins(a.offset_minutes - b.offset_minutes);
        Ok(i64::from(apart.signum()).into())
    });
    table.add("formatdate", [STRING, STRING], Type::String, format_date);
}

/// A reading of a clock that is so many minutes ahead of UTC.
pub(super) struct Moment {
    pub clock: DateTime,
    pub offset_minutes: i64,
}

impl Moment {
    /// From a match whose groups are the year, month, day, hour, minute, second, fraction, and the sign,
    /// hours and minutes of the offset. Those that are missing are zero.
    pub fn from_match(found: &regex::Captures) -> Option<Self> {
        let text = |group| found.get(group).map_or("", |found| found.as_str());
        let part = |group| text(group).parse::<i8>().unwrap_or(0);
        let nanoseconds = format!("{:0<9.9}", text(7)).parse().ok()?;
        let clock =
            DateTime::new(text(1).parse().ok()?, part(2), part(3), part(4), part(5), part(6), nanoseconds)
                .ok()?;
        let minutes = i64::from(part(9)) * 60 + i64::from(part(10));
        (part(9) < 24 && part(10) < 60)
            .then_some(Self { clock, offset_minutes: if text(8) == "-" { -minutes } else { minutes } })
    }

    pub fn to_rfc3339(&self) -> String {
        format!("{}{}", self.clock.strftime("%Y-%m-%dT%H:%M:%S"), self.offset(":", Some("Z")))
    }

    fn offset(&self, separator: &str, name_of_utc: Option<&str>) -> String {
        let (sign, minutes) = (if self.offset_minutes < 0 { '-' } else { '+' }, self.offset_minutes.abs());
        match name_of_utc {
            Some(name) if minutes == 0 => name.to_owned(),
            _ => format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60),
        }
    }

    fn field(&self, verb: &str) -> Option<String> {
        let directive = match verb {
            "YYYY" => "%Y",
            "YY" => return Some(format!("{:02}", self.clock.year() % 100)),
            "MMMM" => "%B",
            "MMM" => "%b",
            "MM" => "%m",
            "M" => "%-m",
            "DD" => "%d",
            "D" => "%-d",
            "EEEE" => "%A",
            "EEE" => "%a",
            "hh" => "%H",
            "h" => "%-H",
            "HH" => "%I",
            "H" => "%-I",
            "AA" => "%p",
            "aa" => "%P",
            "mm" => "%M",
            "m" => "%-M",
            "ss" => "%S",
            "s" => "%-S",
            "ZZZZZ" => return Some(self.offset(":", None)),
            "ZZZZ" => return Some(self.offset("", None)),
            "ZZZ" => return Some(self.offset("", Some("UTC"))),
            "Z" => return Some(self.offset(":", Some("Z"))),
            _ => return None,
        };
        Some(self.clock.strftime(directive).to_string())
    }
}

fn in_utc(timestamp: Timestamp) -> Value {
    Moment { clock: Offset::UTC.to_datetime(timestamp), offset_minutes: 0 }.to_rfc3339().into()
}

/// Strictly RFC 3339, where `jiff` would take much of ISO 8601 too. Validations rely on the refusal.
fn moment(call: &Call, argument: usize) -> Outcome<Moment> {
    static RFC_3339: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)^(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(?:\.(\d+))?(?:Z|([-+])(\d\d):(\d\d))$")
            .expect("the pattern is valid")
    });
    let text = call.text(argument);
    let moment = RFC_3339.captures(text).and_then(|found| Moment::from_match(&found));
    moment.ok_or_else(|| {
        Fault::argument(argument, "this is not a timestamp such as 2024-01-31T09:00:00Z").quoting(text)
    })
}

fn format_date(call: &Call) -> Outcome {
    let (moment, mut text) = (moment(call, 1)?, String::new());
    let mut characters = call.text(0).chars().peekable();
    let mut is_quoted = false;
    while let Some(next) = characters.next() {
        match next {
            '\'' if characters.next_if_eq(&'\'').is_some() => text.push('\''),
            '\'' => is_quoted = !is_quoted,
            _ if is_quoted || !next.is_ascii_alphabetic() => text.push(next),
            _ => {
                let verb: String =
                    [next].into_iter().chain(characters.peeking_take_while(|c| *c == next)).collect();
                text.push_str(&moment.field(&verb).ok_or_else(|| Fault {
                    hint: Some("put plain text between single quotes".to_owned()),
                    ..Fault::argument(0, "the format has letters that mean nothing").quoting(&verb)
                })?);
            }
        }
    }
    if is_quoted { Err(Fault::argument(0, "a quote in the format is not closed")) } else { Ok(text.into()) }
}
