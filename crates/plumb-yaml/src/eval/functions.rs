//! The `fn::` built-ins.

use std::{path::Path, sync::Arc};

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::{
    Archive, ArchiveSource, Asset, AssetSource, Context, Failure, Result, Segment, Text, Type, Value, bail,
    failure, json, text,
};
use unicode_segmentation::UnicodeSegmentation;

use super::{Evaluator, LARGEST_VALUE, Marks, PART_SIZE, access::peel, describe, kind_of};
use crate::{
    packages::unknown,
    syntax::{Expr, Function},
};

impl Evaluator<'_, '_> {
    pub(super) fn call(&mut self, function: Function, argument: &Expr) -> Value {
        let mut marks = Marks::default();
        let value = match function {
            Function::Select => return self.select(argument),
            Function::ResourceName | Function::ResourceType => match self.plain(argument, &mut marks) {
                Value::Reference(it) if function == Function::ResourceName => return it.urn.name().into(),
                Value::Reference(it) => return it.urn.ty().into(),
                other => other,
            },
            _ => self.plain(argument, &mut marks),
        };
        marks.secret = function == Function::Secret || (marks.secret && function != Function::Unsecret);
        let result = apply(function, &value, &self.world.checked.folder).unwrap_or_else(|failure| {
            self.problems.failure(&argument.span, failure.within(format!("`{}`", function.name())));
            Value::UNKNOWN
        });
        marks.put_on(result)
    }

    /// The other items do not pass on their secrecy or their dependencies.
    fn select(&mut self, argument: &Expr) -> Value {
        let (pair, mut marks) = (self.evaluate(argument), Marks::default());
        let (index, items) = match peel(&pair, &mut marks) {
            Value::List(pair) if pair.len() == 2 => (&pair[0], pair[1].clone()),
            Value::Unknown(_) => return marks.put_on(Value::UNKNOWN),
            _ => return self.fail(&argument.span, "`fn::select` takes a list of an index and a list"),
        };
        let segment = match peel(index, &mut marks) {
            Value::Unknown(_) => {
                self.plain(argument, &mut marks);
                return marks.put_on(Value::UNKNOWN);
            }
            Value::String(key) => Some(Segment::Key(key.clone())),
            other => other.as_number().and_then(|index| index.as_i64()?.try_into().ok()).map(Segment::Index),
        };
        let Some(segment) = segment else {
            return self.fail(&argument.span, "the index of `fn::select` must be a whole number, from 0");
        };
        self.access(marks.put_on(items), &[segment], &argument.span)
    }
}

fn apply(function: Function, argument: &Value, folder: &Path) -> Result<Value> {
    match (function, argument) {
        (Function::Secret | Function::Unsecret, _) => Ok(argument.clone()),
        (Function::Join | Function::Split, Value::List(pair)) if pair.len() == 2 => {
            let delimiter = if pair[0].is_null() { Some("") } else { text_of(&pair[0])? };
            if function == Function::Join { join(delimiter, &pair[1]) } else { split(delimiter, &pair[1]) }
        }
        (Function::Join | Function::Split, Value::Unknown(_)) => Ok(Value::UNKNOWN),
        (Function::Join, _) => bail!("it takes a list of a delimiter and a list"),
        (Function::Split, _) => bail!("it takes a list of a delimiter and a string"),
        (Function::ToJson, _) if argument.contains_unknown() => Ok(unknown(Type::String)),
        (Function::ToJson, _) => to_json(argument),
        (Function::Length, _) => length(argument),
        (Function::SingleOrNone, Value::List(items) | Value::Set(items)) if items.len() < 2 => {
            Ok(items.first().cloned().unwrap_or_default())
        }
        (Function::SingleOrNone | Function::AssetArchive, Value::Unknown(_)) => Ok(Value::UNKNOWN),
        (Function::SingleOrNone, _) => bail!("it takes a list of at most one item"),
        (Function::AssetArchive, _) => asset_archive(argument),
        (Function::ResourceName | Function::ResourceType, Value::Unknown(None)) => Ok(unknown(Type::String)),
        (Function::ResourceName | Function::ResourceType, _) => Err(expected("a resource", argument)),
        _ => text_of(argument)?.map_or(Ok(Value::UNKNOWN), |text| apply_to_text(function, text, folder)),
    }
}

fn apply_to_text(function: Function, text: &str, folder: &Path) -> Result<Value> {
    let asset = |source: fn(Text) -> AssetSource| {
        Value::Asset(Arc::new(Asset { hash: None, source: source(text.into()) }))
    };
    let read = || plumb_os::read_file(&folder.join(text), LARGEST_VALUE as u64);
    let as_text = |bytes| String::from_utf8(bytes).map_err(|_| failure!("the content is not UTF-8"));
    Ok(match function {
        Function::ToBase64 => BASE64_STANDARD.encode(text).into(),
        Function::FromBase64 => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
            as_text(bytes.map_err(|_| failure!("the text is not base64"))?)?.into()
        }
        Function::Sha1 => hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, text.as_bytes())).into(),
        Function::ReadFile => {
            (&*text::decode(&read()?).with_context(|| format!("cannot read `{text}`"))?).into()
        }
        Function::FileBase64 => BASE64_STANDARD.encode(read()?).into(),
        Function::FileBase64Sha256 => BASE64_STANDARD.encode(digest(&SHA256, &read()?)).into(),
        Function::StringAsset => asset(AssetSource::Text),
        Function::FileAsset => asset(AssetSource::Path),
        Function::RemoteAsset => asset(AssetSource::Uri),
        Function::FileArchive => archive(ArchiveSource::Path(text.into())),
        Function::RemoteArchive => archive(ArchiveSource::Uri(text.into())),
        _ => bail!("it does not take text"),
    })
}

/// `None` if the text is not known yet.
fn text_of(value: &Value) -> Result<Option<&str>> {
    match value {
        Value::String(text) => Ok(Some(text)),
        Value::Unknown(_) if matches!(kind_of(value), Type::String | Type::Dynamic) => Ok(None),
        _ => Err(expected("text", value)),
    }
}

pub(super) fn expected(wanted: &str, found: &Value) -> Failure {
    failure!("expected {wanted}, found {}", describe(found))
}

fn join(delimiter: Option<&str>, items: &Value) -> Result<Value> {
    let parts: Option<Vec<&str>> = match items.as_list() {
        Some(items) => items.iter().map(text_of).collect::<Result<Vec<_>>>()?.into_iter().collect(),
        None if items.is_unknown() && matches!(kind_of(items), Type::List(_) | Type::Dynamic) => None,
        None => return Err(expected("a list", items)),
    };
    let Some((delimiter, parts)) = delimiter.zip(parts) else { return Ok(unknown(Type::String)) };
    if delimiter.len().saturating_mul(parts.len()) > LARGEST_VALUE {
        bail!("the result would be larger than {} MiB", LARGEST_VALUE >> 20);
    }
    Ok(parts.join(delimiter).into())
}

fn split(delimiter: Option<&str>, text: &Value) -> Result<Value> {
    Ok(match delimiter.zip(text_of(text)?) {
        Some((delimiter, text)) if text.matches(delimiter).count() > LARGEST_VALUE / PART_SIZE => {
            bail!("the result would be larger than {} MiB", LARGEST_VALUE >> 20)
        }
        Some(("", text)) => Value::list(text.chars().map(|c| c.to_string().into())),
        Some((delimiter, text)) => Value::list(text.split(delimiter).map(Value::from)),
        None => unknown(Type::List(Type::String.into())),
    })
}

fn length(value: &Value) -> Result<Value> {
    let length = match value {
        Value::List(items) | Value::Set(items) => items.len(),
        Value::Map(map) => map.len(),
        Value::String(text) => text.graphemes(true).count(),
        Value::Unknown(_) => return Ok(unknown(Type::Number)),
        _ => return Err(expected("a list, a map or text", value)),
    };
    Ok((length as u64).into())
}

/// With the escapes that Pulumi writes, since other text would show as a change to the resource.
fn to_json(value: &Value) -> Result<Value> {
    let mut escaped = String::new();
    for c in json::to_string(value, json::Secrets::Revealed)?.chars() {
        match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                escaped.push_str(&format!("\\u{:04x}", u32::from(c)))
            }
            _ => escaped.push(c),
        }
    }
    Ok(escaped.into())
}

fn asset_archive(value: &Value) -> Result<Value> {
    let assets = value.as_map().ok_or_else(|| expected("a map", value))?;
    let misfit = assets
        .values()
        .find(|member| !matches!(member, Value::Asset(_) | Value::Archive(_) | Value::Unknown(_)));
    match misfit {
        Some(member) => Err(expected("an asset or an archive", member)),
        None if assets.contains_unknown() => Ok(Value::UNKNOWN),
        None => Ok(archive(ArchiveSource::Assets(assets.clone()))),
    }
}

fn archive(source: ArchiveSource) -> Value {
    Value::Archive(Arc::new(Archive { hash: None, source }))
}
