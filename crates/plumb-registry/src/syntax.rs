//! Reading the literal values of Terraform's settings files.

use std::path::Path;

use hcl_edit::{
    expr::{Expression, ObjectKey},
    structure::{Block, Body},
};
use plumb_core::{Context, Result, failure, text};

/// The text of a file, or `None` if there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<String>> {
    let Some(bytes) = plumb_os::unless_missing(fs_err::read(path))? else { return Ok(None) };
    Ok(Some(text::decode(&bytes).context(path.display())?.into_owned()))
}

/// The failure does not quote the line, which could hold a token.
pub fn parse(text: &str) -> Result<Body> {
    hcl_edit::parser::parse_body(text)
        .map_err(|error| failure!("line {}: {}", error.location().line(), error.message()))
}

pub fn label(block: &Block) -> Result<&str> {
    let label = block.labels.first().map(|label| label.as_str());
    label.ok_or_else(|| failure!("a `{}` block needs a name", block.ident.as_str()))
}

pub fn string<'a>(body: &'a Body, key: &str) -> Result<Option<&'a str>> {
    body.get_attribute(key).map(|attribute| literal(&attribute.value, key)).transpose()
}

pub fn required_string<'a>(block: &'a Block, key: &str) -> Result<&'a str> {
    string(&block.body, key)?.ok_or_else(|| failure!("a `{}` block needs `{key}`", block.ident.as_str()))
}

pub fn strings(body: &Body, key: &str) -> Result<Vec<String>> {
    let Some(attribute) = body.get_attribute(key) else { return Ok(Vec::new()) };
    let items = attribute.value.as_array().ok_or_else(|| failure!("`{key}` must be a list"))?;
    items.iter().map(|item| literal(item, key).map(str::to_owned)).collect()
}

pub fn string_map(body: &Body, key: &str) -> Result<Vec<(String, String)>> {
    let Some(attribute) = body.get_attribute(key) else { return Ok(Vec::new()) };
    let entries = attribute.value.as_object().ok_or_else(|| failure!("`{key}` must be a map"))?;
    let read = |name: &ObjectKey, value: &Expression| {
        let name = match name {
            ObjectKey::Ident(name) => name.as_str(),
            ObjectKey::Expression(name) => literal(name, key)?,
        };
        Ok((name.to_owned(), literal(value, key)?.to_owned()))
    };
    entries.iter().map(|(name, value)| read(name, value.expr())).collect()
}

fn literal<'a>(expression: &'a Expression, key: &str) -> Result<&'a str> {
    expression.as_str().ok_or_else(|| failure!("`{key}` must hold plain quoted text"))
}
