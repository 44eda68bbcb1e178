//! `provider::terraform::*`: values to and from the text of a `.tfvars` file.

use std::fmt::Write;

use plumb_core::{Failure, Result, Source, Type, bail};
use plumb_cty::{Data, Function, Parameter, Value};
use plumb_hcl_lang::is_identifier;

pub fn signature(name: &str) -> Option<Function> {
    let (parameter, ty, returns) = match name {
        "decode_tfvars" => ("content", Type::String, Type::Dynamic),
        "encode_tfvars" | "encode_expr" => ("input", Type::Dynamic, Type::String),
        _ => return None,
    };
    let parameters = vec![Parameter { name: parameter.into(), ty, ..Parameter::default() }];
    Some(Function { parameters, returns, ..Function::default() })
}

pub fn call(name: &str, arguments: &[Value]) -> Result<Value> {
    let mut text = String::new();
    match (name, arguments) {
        (_, [argument]) if !argument.is_wholly_known() => {
            return Ok(Value::unknown(signature(name).unwrap_or_default().returns));
        }
        ("decode_tfvars", [content]) => return decode(content.as_str().unwrap_or_default()),
        ("encode_expr", [value]) => write_value(&mut text, value, 0),
        ("encode_tfvars", [object]) => {
            let entries = object.as_entries().filter(|_| matches!(object.ty(), Type::Object(_)));
            let Some(entries) = entries else { bail!("`encode_tfvars` takes an object") };
            if !entries.keys().all(|name| is_identifier(name)) {
                bail!("each attribute given to `encode_tfvars` must have an identifier for a name");
            }
            write_entries(&mut text, entries, 0);
        }
        _ => bail!("the provider `terraform` has no such function as `{name}`"),
    }
    Ok(Value::string(text))
}

fn decode(content: &str) -> Result<Value> {
    // A problem's place would quote the content, which may be sensitive.
    let first = |problems: Vec<plumb_core::Problem>| {
        let message = problems.first().map_or("", |problem| &problem.message);
        Failure::new(format!("the content is not a valid `.tfvars` file: {message}"))
    };
    let mut problems = Vec::new();
    let body = plumb_hcl_lang::parse_file(&Source::new("content.tfvars", content), &mut problems);
    if !problems.is_empty() {
        return Err(first(problems));
    }
    if !body.blocks.is_empty() {
        bail!("a `.tfvars` file cannot hold blocks");
    }
    let values = body.attributes.iter().map(|attribute| {
        Ok((attribute.name.clone(), plumb_hcl_lang::evaluate_constant(&attribute.expr).map_err(first)?))
    });
    Ok(Value::object(values.collect::<Result<Vec<_>>>()?))
}

fn write_value(text: &mut String, value: &Value, depth: usize) {
    match value.data() {
        Data::Null | Data::Unknown(_) => text.push_str("null"),
        Data::Bool(value) => text.push_str(&value.to_string()),
        Data::Number(number) => text.push_str(&number.to_string()),
        Data::String(string) => text.push_str(&quote(string)),
        Data::Items(items) => {
            text.push('[');
            for (index, item) in items.iter().enumerate() {
                text.push_str(if index == 0 { "" } else { ", " });
                write_value(text, item, depth);
            }
            text.push(']');
        }
        Data::Entries(entries) if entries.is_empty() => text.push_str("{}"),
        Data::Entries(entries) => {
            text.push_str("{\n");
            write_entries(text, entries, depth + 1);
            text.push_str(&"  ".repeat(depth));
            text.push('}');
        }
    }
}

/// As `tofu fmt` lays them out: the equals signs of neighbours line up, unless a value takes several lines.
fn write_entries(text: &mut String, entries: &plumb_cty::Entries, depth: usize) {
    let rendered = entries.iter().map(|(key, value)| {
        let mut written = String::new();
        write_value(&mut written, value, depth);
        (if is_identifier(key) { key.to_string() } else { quote(key) }, written)
    });
    let rendered: Vec<_> = rendered.collect();
    for run in rendered.chunk_by(|a, b| !a.1.contains('\n') && !b.1.contains('\n')) {
        let width = run.iter().map(|(key, _)| key.chars().count()).max().unwrap_or_default();
        for (key, value) in run {
            let padding = " ".repeat(width - key.chars().count());
            let _ = writeln!(text, "{}{key}{padding} = {value}", "  ".repeat(depth));
        }
    }
}

fn quote(string: &str) -> String {
    let mut quoted = String::from('"');
    for c in string.replace("${", "$${").replace("%{", "%%{").chars() {
        match c {
            '\n' | '\r' | '\t' | '"' | '\\' => quoted.extend(c.escape_default()),
            _ if c.is_control() => quoted.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}
