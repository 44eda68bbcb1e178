use std::{io::ErrorKind, sync::LazyLock};

use base64::{
    Engine,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use plumb_core::limits::LARGEST_VALUE;
use plumb_cty::{Refinements, Type, TypeExt, Value, json};
use regex::Regex;

use super::{ANY, Call, Fault, Outcome, STRING, Table, gzip, yaml};
use crate::limits::Excess;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);
const ESCAPED_IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) fn define(table: &mut Table) {
    table.add_text("base64encode", |text| Ok(BASE64.encode(text)));
    table.add_text("base64decode", |text| into_text(decode_base64(text)?));
    table.add_text("base64gzip", |text| Ok(BASE64.encode(gzip::compress(text.as_bytes()))));
    table.add_text("base64gunzip", unzip);
    table.add_text("urlencode", |text| {
        Ok(utf8_percent_encode(text, ESCAPED_IN_QUERY).to_string().replace("%20", "+"))
    });
    table.add_text("urldecode", decode_url);
    table.add("textencodebase64", [STRING, STRING], Type::String, |call| {
        let bytes = Charset::named(call.text(1))?.encode(call.text(0));
        Ok(BASE64
            .encode(bytes.ok_or_else(|| Fault::argument(0, "the encoding lacks a character of the text"))?)
            .into())
    });
    table.add("textdecodebase64", [STRING, STRING], Type::String, |call| {
        let text = Charset::named(call.text(1))?.decode(&decode_base64(call.text(0))?);
        Ok(text.ok_or_else(|| Fault::argument(0, "the bytes are not text in that encoding"))?.into())
    });
    table.add("jsonencode", [ANY.or_null().or_unknown()], Type::String, |call| encode_json(&call.values[0]));
    table.add("jsondecode", [STRING], Type::Dynamic, |call| {
        let value = json::parse(call.text(0).as_bytes()).and_then(|parsed| Value::from_core_plain(&parsed));
        value.map_err(|mismatch| Fault::argument(0, mismatch.message))
    });
    table
        .add("yamlencode", [ANY.or_null()], Type::String, |call| Ok(yaml::encode(&call.values[0]).into()))
        .needs_all_known();
    table.add("yamldecode", [STRING], Type::Dynamic, |call| {
        yaml::decode(call.text(0))
            .map_err(|cause| Fault::argument(0, "the text is not usable YAML").because(cause))
    });
    table.add("csvdecode", [STRING], Type::Dynamic, decode_csv);
}

pub(super) fn decode_base64(text: &str) -> Outcome<Vec<u8>> {
    BASE64
        .decode(text.replace(['\r', '\n'], ""))
        .map_err(|_| Fault::argument(0, "the text is not valid Base64"))
}

pub(super) fn into_text(bytes: Vec<u8>) -> Outcome<String> {
    String::from_utf8(bytes).map_err(|_| Fault::new("the result is not UTF-8 text"))
}

fn unzip(text: &str) -> Outcome<String> {
    let zipped = decode_base64(text)?;
    let content = flate2::read::MultiGzDecoder::new(&zipped[..]);
    into_text(plumb_os::read_stream(content, "it", LARGEST_VALUE as u64).map_err(
        |error| match error.kind() {
            ErrorKind::FileTooLarge => Excess::Text.into(),
            _ => Fault::argument(0, "the data is not gzip").because(error),
        },
    )?)
}

fn decode_url(text: &str) -> Outcome<String> {
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !text.split('%').skip(1).all(is_escape) {
        return Err(Fault::argument(0, "a `%` is not followed by two hexadecimal digits"));
    }
    into_text(percent_decode_str(&text.replace('+', " ")).collect())
}

fn encode_json(value: &Value) -> Outcome {
    if value.is_wholly_known() {
        return json::write(&plumb_cty::to_core_plain(value))
            .map(Value::from)
            .map_err(|mismatch| Fault::argument(0, mismatch.message));
    }
    let prefix = match value.ty() {
        Type::String => Some("\""),
        ty if ty.is_mapping() => Some("{"),
        ty => ty.is_sequence().then_some("["),
    };
    let prefix = prefix.filter(|_| value.is_never_null()).map(Into::into);
    Ok(Value::refined(Type::String, Refinements { not_null: true, prefix, ..Refinements::default() }))
}

fn decode_csv(call: &Call) -> Outcome {
    // The `csv` crate guesses at stray quotes, and would fold the rest of a file into one field.
    static WELL_QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\A\x{feff}?(?:(?:"(?:[^"]|"")*"|[^",\n]*)(?:[,\n]|\z))*\z"#)
            .expect("the pattern is valid")
    });
    let text = call.text(0).replace("\r\n", "\n");
    if !WELL_QUOTED.is_match(&text) {
        return Err(Fault::argument(0, "the CSV has a quote that is misplaced or not closed"));
    }
    let invalid = |error| Fault::argument(0, "the text is not valid CSV").because(error);
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let names: Vec<plumb_core::Text> = reader.headers().map_err(invalid)?.iter().map(Into::into).collect();
    if names.is_empty() || !names.iter().all_unique() {
        return Err(Fault::argument(0, "the first line must name each column, once"));
    }
    let ty = Type::object(names.iter().map(|name| (name.clone(), Type::String)));
    let rows = reader
        .records()
        .map_ok(|row| Value::object_like(&ty, names.iter().cloned().zip(row.iter().map(Value::from))));
    Ok(Value::list(ty.clone(), rows.collect::<Result<Vec<_>, _>>().map_err(invalid)?))
}

/// `encoding_rs` follows browsers, which read Latin-1 and ASCII as Windows-1252 and never write UTF-16.
enum Charset {
    /// Each byte up to this one is the character of that number.
    Direct(u8),
    /// Big-endian when written, after a byte-order mark.
    MarkedUtf16,
    Other(&'static Encoding),
}

impl Charset {
    fn named(name: &str) -> Outcome<Self> {
        match &*name.to_ascii_lowercase() {
            "iso-8859-1" | "iso_8859-1" | "iso_8859-1:1987" | "latin1" | "l1" | "iso-ir-100" | "ibm819"
            | "cp819" | "csisolatin1" => Ok(Self::Direct(0xff)),
            "us-ascii" | "ascii" | "us" | "ansi_x3.4-1968" | "csascii" => Ok(Self::Direct(0x7f)),
            "utf-16" | "csutf16" => Ok(Self::MarkedUtf16),
            label => Encoding::for_label_no_replacement(label.as_bytes())
                .map(Self::Other)
                .ok_or_else(|| Fault::argument(1, "plumb knows no encoding of that name").quoting(name)),
        }
    }

    fn encode(&self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Direct(last) => {
                text.chars().map(|c| u8::try_from(c).ok().filter(|byte| byte <= last)).collect()
            }
            Self::MarkedUtf16 => Self::Other(UTF_16BE).encode(&format!("\u{feff}{text}")),
            Self::Other(encoding) if *encoding == UTF_16BE => {
                Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect())
            }
            Self::Other(encoding) if *encoding == UTF_16LE => {
                Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
            }
            Self::Other(encoding) => {
                let (bytes, _, is_lossy) = encoding.encode(text);
                (!is_lossy).then(|| bytes.into_owned())
            }
        }
    }

    fn decode(&self, bytes: &[u8]) -> Option<String> {
        match self {
            Self::Direct(last) => {
                bytes.iter().map(|byte| (byte <= last).then_some(char::from(*byte))).collect()
            }
            Self::MarkedUtf16 => {
                let (text, _, is_lossy) = UTF_16BE.decode(bytes);
                (!is_lossy).then(|| text.into_owned())
            }
            Self::Other(encoding) => {
                encoding.decode_without_bom_handling_and_without_replacement(bytes).map(Into::into)
            }
        }
    }
}
