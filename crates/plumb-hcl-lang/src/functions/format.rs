//! `format` and `formatlist`.

use std::sync::LazyLock;

use itertools::Itertools;
use plumb_cty::{Real, Type, TypeExt, Value, convert, json};
use regex::{Captures, Regex};
use unicode_segmentation::UnicodeSegmentation;

use super::{ANY, Call, Fault, Outcome, STRING, Table, is_untyped_unknown, strings::WIDEST_PADDING};
use crate::{eval::unknown_text, limits};

/// `%`, flags, width, precision, `[argument]`, and the verb, which is missing if the rest is malformed.
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%%|%([-+ #0]*)([1-9][0-9]*)?(?:\.([0-9]*))?(?:\[([1-9][0-9]*)\])?([a-zA-Z])?")
        .expect("the pattern is valid")
});

pub(super) fn define(table: &mut Table) {
    table
        .add("format", [STRING], Type::String, |call| {
            if call.is_wholly_known() {
                return format(call.text(0), &call.values[1..].iter().collect_vec());
            }
            Ok(unknown_text(call.text(0).split('%').next().unwrap_or_default()))
        })
        .variadic(ANY.or_null().or_unknown());
    table
        .add("formatlist", [STRING], Type::list(Type::String), format_list)
        .variadic(ANY.or_null().or_unknown());
}

fn format_list(call: &Call) -> Outcome {
    let arguments = &call.values[1..];
    let is_list = |value: &&Value| value.ty().is_sequence() && !value.is_null();
    let lacks_length = |list: &Value| !list.is_known() || list.known_length().is_none();
    if arguments.iter().any(is_untyped_unknown) || arguments.iter().filter(is_list).any(lacks_length) {
        return Ok(Value::unknown(Type::list(Type::String)));
    }
    let lengths = arguments.iter().filter_map(Value::as_items).map(<[_]>::len).dedup().at_most_one();
    let length = lengths.map_err(|_| Fault::new("the lists must all have the same length"))?.unwrap_or(1);
    let mut size = 0;
    let texts = (0..length).map(|index| {
        let row =
            arguments.iter().map(|value| value.as_items().map_or(value, |items| &items[index])).collect_vec();
        let is_known = row.iter().all(|value| value.is_wholly_known());
        let text = if is_known { format(call.text(0), &row)? } else { unknown_text("") };
        size += text.size();
        limits::collection(size)?;
        Ok(text)
    });
    Ok(Value::list(Type::String, texts.collect::<Outcome<Vec<_>>>()?))
}

fn format(pattern: &str, arguments: &[&Value]) -> Outcome {
    let (mut text, mut copied, mut next, mut used) = (String::new(), 0, 1, 0);
    for found in DIRECTIVE.captures_iter(pattern) {
        let whole = found.get_match();
        text.push_str(&pattern[copied..whole.start()]);
        copied = whole.end();
        if whole.as_str() == "%%" {
            text.push('%');
            continue;
        }
        let directive = Directive::read(&found).ok_or_else(|| {
            Fault::argument(0, format!("a directive is malformed, or wider than {WIDEST_PADDING}"))
                .quoting(whole.as_str())
        })?;
        let position = directive.argument.unwrap_or(next);
        let value = arguments
            .get(position - 1)
            .ok_or_else(|| Fault::new("a directive has no argument").quoting(whole.as_str()))?;
        text.push_str(
            &directive
                .apply(value)
                .map_err(|cause| Fault::argument(position, cause).quoting(whole.as_str()))?,
        );
        limits::text(text.len())?;
        (next, used) = (position + 1, used.max(position));
    }
    if used < arguments.len() {
        return Err(Fault::argument(used + 1, "no directive uses this argument"));
    }
    Ok((text + &pattern[copied..]).into())
}

struct Directive<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    argument: Option<usize>,
    verb: char,
}

impl<'a> Directive<'a> {
    fn read(found: &Captures<'a>) -> Option<Self> {
        let number = |group| match found.get(group).map(|digits| digits.as_str()) {
            None => Some(None),
            Some("") => Some(Some(0)),
            Some(digits) => digits.parse().ok().filter(|number| *number <= WIDEST_PADDING).map(Some),
        };
        let (flags, verb) = (found.get(1)?.as_str(), found.get(5)?.as_str().chars().next()?);
        Some(Self {
            flags,
            width: number(2)?.unwrap_or(0),
            precision: number(3)?,
            argument: number(4)?,
            verb,
        })
    }

    fn apply(&self, value: &Value) -> Result<String, String> {
        let converted = |ty| convert(value, &ty).map_err(|mismatch| mismatch.message);
        match self.verb {
            'v' => self.plain(value).map(|text| self.padded(text)),
            _ if value.is_null() => Err("a null cannot be formatted".to_owned()),
            't' => Ok((converted(Type::Bool)?.as_bool() == Some(true)).to_string()),
            's' | 'q' => {
                let (string, limit) = (converted(Type::String)?, self.precision.filter(|limit| *limit > 0));
                let text = string.as_str().unwrap_or_default();
                let text =
                    limit.map_or_else(|| text.to_owned(), |limit| text.graphemes(true).take(limit).collect());
                Ok(self.padded(if self.verb == 'q' { json::quote(&text) } else { text }))
            }
            'b' | 'd' | 'o' | 'x' | 'X' | 'e' | 'E' | 'f' | 'g' | 'G' => {
                let real = converted(Type::Number)?.as_real().unwrap_or_else(|| 0.into());
                if "eEfgG".contains(self.verb) { Ok(self.float(&real)) } else { self.integer(&real) }
            }
            _ => Err("there is no such verb".to_owned()),
        }
    }

    fn plain(&self, value: &Value) -> Result<String, String> {
        match (value.as_str(), value.as_real()) {
            (Some(text), _) if !self.flags.contains('#') => Ok(text.to_owned()),
            (_, Some(real)) if !self.flags.contains('#') => Ok(real.to_general(None)),
            _ => json::encode(value, value.ty()).map_err(|mismatch| mismatch.message),
        }
    }

    fn integer(&self, real: &Real) -> Result<String, String> {
        let whole =
            real.exact().filter(bigdecimal::BigDecimal::is_integer).ok_or("a whole number is required")?;
        let whole = whole.with_scale(0).into_bigint_and_exponent().0;
        let (radix, prefix) = match self.verb {
            'b' => (2, "0b"),
            'o' => (8, "0"),
            'x' | 'X' => (16, "0x"),
            _ => (10, ""),
        };
        let digits = whole.magnitude().to_str_radix(radix);
        if self.precision == Some(0) && digits == "0" {
            return Ok(String::new());
        }
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        let prefix = if self.flags.contains('#') { prefix } else { "" };
        let fills = self.precision.is_none() && !self.flags.contains('-');
        Ok(self.signed(real.number < 0.into(), prefix, &digits, fills))
    }

    fn float(&self, real: &Real) -> String {
        let text = match self.verb {
            'e' | 'E' => real.to_scientific(self.precision.unwrap_or(6)),
            'f' => real.to_fixed(self.precision.unwrap_or(6)),
            _ => real.to_general(self.precision),
        };
        self.signed(text.starts_with('-'), "", text.trim_start_matches('-'), real.number.is_finite())
    }

    /// Zeros go between the sign and the digits, if `fills` allows them.
    fn signed(&self, is_negative: bool, prefix: &str, digits: &str, fills: bool) -> String {
        let sign = if is_negative {
            Some("-")
        } else {
            ["+", " "].into_iter().find(|flag| self.flags.contains(flag))
        };
        let start = [sign.unwrap_or_default(), prefix].concat();
        let spare = self.width.saturating_sub(start.len() + digits.len());
        let text = match (fills && self.flags.contains('0'), self.flags.contains('-')) {
            (true, _) => [&start, &"0".repeat(spare), digits].concat(),
            (false, true) => [&start, digits, &" ".repeat(spare)].concat(),
            (false, false) => [&" ".repeat(spare), &start, digits].concat(),
        };
        if self.verb.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }

    fn padded(&self, text: String) -> String {
        let spare = self.width - text.graphemes(true).take(self.width).count();
        let padding = if self.flags.contains('0') { "0" } else { " " }.repeat(spare);
        if self.flags.contains('-') { text + &padding } else { padding + &text }
    }
}
