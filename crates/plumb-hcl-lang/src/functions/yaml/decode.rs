use std::{collections::HashMap, sync::LazyLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use granit_parser::{Event, Options, Parser, ScalarStyle, StrInput, Tag};
use plumb_core::MAX_DEPTH;
use plumb_cty::{Entries, Number, Type, Value, convert};
use regex::Regex;

use crate::functions::time::Moment;

/// Aliases can make a small document stand for a huge value.
const MOST_ALIASED_NODES: usize = 10_000_000;

type Read<T> = Result<T, String>;

pub(in crate::functions) fn decode(text: &str) -> Read<Value> {
    let mut options = Options::default();
    options.block_scalar_eof_without_line_feed = true;
    let mut reader = Reader {
        parser: Parser::new_from_str_with_options(text, options),
        anchors: HashMap::new(),
        nodes: 0,
        line: 1,
    };
    let first = reader.next()?;
    let value = reader.value(first, 0).map_err(|cause| reader.located(cause))?;
    if matches!(reader.next()?, Event::StreamEnd { .. }) {
        Ok(value)
    } else {
        Err("there is more than one document".to_owned())
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// Each anchored value, and how many nodes it has.
    anchors: HashMap<usize, (Value, usize)>,
    nodes: usize,
    line: usize,
}

impl<'a> Reader<'a> {
    fn located(&self, cause: String) -> String {
        if cause.contains(" line ") { cause } else { format!("{cause} at line {}", self.line) }
    }

    fn next(&mut self) -> Read<Event<'a>> {
        loop {
            let (event, span) =
                self.parser.next().ok_or("the text ends early")?.map_err(|error| error.to_string())?;
            self.line = span.start.line();
            if event.is_node()
                || matches!(
                    event,
                    Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. }
                )
            {
                return Ok(event);
            }
        }
    }

    fn value(&mut self, event: Event, depth: usize) -> Read<Value> {
        if depth > MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} levels deep"));
        }
        let (before, tag) = (self.nodes, event.tag().map(tag_name).transpose()?);
        self.nodes += 1;
        let value = match (&event, tag.as_deref()) {
            (Event::Scalar { value, style, .. }, tag) => scalar(value, *style, tag)?,
            (Event::Alias { anchor_id, .. }, _) => self.alias(*anchor_id)?,
            (Event::SequenceStart { .. }, None | Some("seq")) => self.sequence(depth)?,
            (Event::MappingStart { .. }, None | Some("map")) => self.mapping(depth)?,
            (_, Some(tag)) => return Err(format!("the tag `!!{tag}` does not fit")),
            _ => return Err("there is no document".to_owned()),
        };
        self.anchors.extend(event.anchor_id().map(|anchor| (anchor, (value.clone(), self.nodes - before))));
        Ok(value)
    }

    fn alias(&mut self, anchor: usize) -> Read<Value> {
        let (value, nodes) = self.anchors.get(&anchor).ok_or("an alias lies inside its own anchor")?;
        self.nodes += nodes;
        if self.nodes > MOST_ALIASED_NODES {
            return Err(format!("aliases expand to more than {MOST_ALIASED_NODES} values"));
        }
        Ok(value.clone())
    }

    fn sequence(&mut self, depth: usize) -> Read<Value> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => return Ok(Value::tuple(items)),
                event => items.push(self.value(event, depth + 1)?),
            }
        }
    }

    /// As in OpenTofu, a later key wins over an earlier one, whether or not it came from a merge.
    fn mapping(&mut self, depth: usize) -> Read<Value> {
        let mut entries = Entries::new();
        loop {
            let event = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                return Ok(Value::object(entries));
            }
            let is_merge = event.tag().is_none() && event.scalar().is_some_and(|(text, _)| text == "<<");
            let key = convert(&self.value(event, depth + 1)?, &Type::String)
                .ok()
                .and_then(|key| key.as_text().cloned());
            let key = key.ok_or("a key must be a string")?;
            let value = self.next().and_then(|event| self.value(event, depth + 1))?;
            if is_merge {
                entries.extend(value.as_entries().ok_or("only a mapping can be merged")?.clone());
            } else {
                entries.insert(key, value);
            }
        }
    }
}

fn tag_name(tag: &Tag) -> Read<String> {
    let name = tag.suffix_in_namespace("tag:yaml.org,2002:");
    name.map(Into::into).ok_or_else(|| format!("the tag `{}` is not supported", tag.original()))
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&str>) -> Read<Value> {
    let is_quoted = !matches!(style, ScalarStyle::Plain { .. });
    let value = match tag {
        Some("str") => Some(text.into()),
        Some("binary") => BASE64_STANDARD.decode(text.replace('\n', "")).ok().map(|_| text.into()),
        None | Some("bool" | "int" | "float" | "timestamp") if is_quoted => Some(text.into()),
        None if matches!(text, ".nan" | ".NaN" | ".NAN") => {
            return Err("NaN is not a number in HCL".to_owned());
        }
        None => {
            keyword(text).or_else(|| number(text)).or_else(|| timestamp(text)).or_else(|| Some(text.into()))
        }
        Some("null") => Some(Value::NULL),
        Some("bool") => keyword(text),
        Some("int" | "float") => keyword(text).or_else(|| number(&text.replace('_', ""))),
        Some("timestamp") => timestamp(text),
        Some(_) => None,
    };
    value.ok_or_else(|| format!("the tag `!!{}` does not fit, or is not supported", tag.unwrap_or_default()))
}

fn keyword(text: &str) -> Option<Value> {
    Some(match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        "" | "~" | "null" | "Null" | "NULL" => Value::NULL,
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Value::number(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Value::number(f64::NEG_INFINITY),
        _ => return None,
    })
}

fn number(text: &str) -> Option<Value> {
    let in_base = |prefix, base| {
        u64::from_str_radix(text.strip_prefix(prefix).filter(|digits| !digits.starts_with('+'))?, base).ok()
    };
    let number = in_base("0x", 16).or_else(|| in_base("0o", 8)).map(Number::from);
    number.or_else(|| plumb_cty::parse_decimal(text)).map(Value::from)
}

fn timestamp(text: &str) -> Option<Value> {
    static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
        let (date, clock) = (r"(\d{4})-(\d\d?)-(\d\d?)", r"(\d\d?):(\d\d?):(\d\d?)(?:\.(\d+))?");
        Regex::new(&format!(r"(?-u)^{date}(?:[Tt ]{clock}(?:Z|([-+])(\d\d):(\d\d))?)?$"))
            .expect("the pattern is valid")
    });
    let found = TIMESTAMP.captures(text)?;
    // A `T` needs an offset, and a space rules one out.
    let has_offset = text.ends_with('Z') || found.get(8).is_some();
    Some(Moment::from_match(&found).filter(|_| has_offset == text.contains(['T', 't']))?.to_rfc3339().into())
}
