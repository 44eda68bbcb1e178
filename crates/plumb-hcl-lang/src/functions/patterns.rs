//! `regex`, `regexall` and `replace`.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;
use plumb_cty::{Type, TypeExt, Value};
use regex::{Captures, Regex, RegexBuilder};

use super::{Call, Fault, Outcome, STRING, Table, re2};
use crate::limits;

const MOST_CACHED_PATTERNS: usize = 256;
const LARGEST_PROGRAM_BYTES: usize = 64 << 20;

pub(super) fn define(table: &mut Table) {
    table
        .add("regex", [STRING, STRING], Type::Dynamic, |call| {
            let regex = compile(call.text(0), 0)?;
            let shape = match_type(&regex)?;
            let found = regex
                .captures(call.text(1))
                .ok_or_else(|| Fault::new("the pattern does not match the string"))?;
            Ok(match_value(&shape, &found))
        })
        .typed_by(known_match_type);
    table
        .add("regexall", [STRING, STRING], Type::Dynamic, |call| {
            let regex = compile(call.text(0), 0)?;
            let shape = match_type(&regex)?;
            limits::parts(regex.find_iter(call.text(1)).count().saturating_mul(regex.captures_len()))?;
            Ok(Value::list(
                shape.clone(),
                regex.captures_iter(call.text(1)).map(|found| match_value(&shape, &found)),
            ))
        })
        .typed_by(|arguments| known_match_type(arguments).map(Type::list));
    table.add("replace", [STRING, STRING, STRING], Type::String, replace);
}

/// Compiling costs far more than matching, and one pattern is used by every instance of a resource.
fn compile(pattern: &str, argument: usize) -> Outcome<Arc<Regex>> {
    static CACHE: LazyLock<Mutex<HashMap<String, Arc<Regex>>>> = LazyLock::new(Mutex::default);
    if let Some(regex) = CACHE.lock().get(pattern) {
        return Ok(Arc::clone(regex));
    }
    let built = RegexBuilder::new(&re2::translate(pattern)).size_limit(LARGEST_PROGRAM_BYTES).build();
    let regex = Arc::new(built.map_err(|error| {
        // The lines before the last quote the translated pattern.
        let cause = error.to_string();
        let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Fault::argument(argument, "the pattern is not valid").because(cause)
    })?);
    let mut cache = CACHE.lock();
    if cache.len() >= MOST_CACHED_PATTERNS {
        cache.clear();
    }
    cache.insert(pattern.to_owned(), Arc::clone(&regex));
    Ok(regex)
}

fn known_match_type(arguments: &[Value]) -> Outcome<Type> {
    arguments[0].as_str().map_or(Ok(Type::Dynamic), |pattern| match_type(&*compile(pattern, 0)?))
}

/// The whole match if there are no groups, and otherwise the groups, by position or by name.
fn match_type(regex: &Regex) -> Outcome<Type> {
    let (groups, names) = (regex.captures_len() - 1, regex.capture_names().flatten().collect::<Vec<_>>());
    match names.len() {
        _ if groups == 0 => Ok(Type::String),
        0 => Ok(Type::tuple(vec![Type::String; groups])),
        named if named == groups => Ok(Type::object(names.into_iter().map(|name| (name, Type::String)))),
        _ => Err(Fault::argument(0, "either every group must have a name, or none")),
    }
}

fn match_value(shape: &Type, found: &Captures) -> Value {
    let text =
        |group: Option<regex::Match>| group.map_or(Value::null(Type::String), |group| group.as_str().into());
    match shape {
        Type::Tuple(_) => Value::tuple(found.iter().skip(1).map(text)),
        Type::Object(object) => Value::object_like(
            shape,
            object.attributes.keys().map(|name| (name.clone(), text(found.name(name)))),
        ),
        _ => text(found.get(0)),
    }
}

fn replace(call: &Call) -> Outcome {
    let (text, wanted, replacement) = (call.text(0), call.text(1), call.text(2));
    let Some(pattern) = wanted.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        limits::text(text.matches(wanted).count().saturating_mul(replacement.len()))?;
        return Ok(text.replace(wanted, replacement).into());
    };
    let (mut replaced, mut copied, groups) = (String::new(), 0, replacement.matches('$').count());
    for found in compile(pattern, 1)?.captures_iter(text) {
        let whole = found.get_match();
        limits::text(replaced.len().saturating_add(whole.len().saturating_mul(groups)))?;
        replaced.push_str(&text[copied..whole.start()]);
        found.expand(replacement, &mut replaced);
        copied = whole.end();
    }
    Ok((replaced + &text[copied..]).into())
}
