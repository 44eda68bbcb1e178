//! Reading the literal values of Terraform's settings files.

use std::path::Path;

use plumb_core::{Context, Result, Source, failure, limits::LARGEST_SOURCE, text};
use plumb_hcl_lang::{Block, Body, Expr, parse_file};

/// The text of a file and how it was saved, or `None` if there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<(String, text::Encoding)>> {
    let Some(bytes) = plumb_os::unless_missing(plumb_os::read_file(path, LARGEST_SOURCE))? else {
        return Ok(None);
    };
    Ok(Some((text::decode(&bytes).context(path.display())?.into_owned(), text::Encoding::of(&bytes))))
}

/// The failure does not quote the line, which could hold a token.
pub fn parse(text: &str) -> Result<Body> {
    let (source, mut problems) = (Source::new("settings", text), Vec::new());
    let body = parse_file(&source, &mut problems);
    let Some(first) = problems.first() else { return Ok(body) };
    let line = source.line_of(first.place.as_ref().map_or(0, |place| place.range.start));
    Err(failure!("line {line}: {}", first.message))
}

pub fn label(block: &Block) -> Result<&str> {
    block
        .labels
        .first()
        .map(|label| &**label)
        .ok_or_else(|| failure!("a `{}` block needs a name", block.kind))
}

pub fn string(body: &Body, key: &str) -> Result<Option<String>> {
    body.attribute(key).map(|attribute| literal(&attribute.expr, key)).transpose()
}

pub fn required_string(block: &Block, key: &str) -> Result<String> {
    string(&block.body, key)?.ok_or_else(|| failure!("a `{}` block needs `{key}`", block.kind))
}

pub fn strings(body: &Body, key: &str) -> Result<Vec<String>> {
    let Some(attribute) = body.attribute(key) else { return Ok(Vec::new()) };
    let items = attribute.expr.as_list().ok_or_else(|| failure!("`{key}` must be a list"))?;
    items.iter().map(|item| literal(item, key)).collect()
}

pub fn string_map(body: &Body, key: &str) -> Result<Vec<(String, String)>> {
    let Some(attribute) = body.attribute(key) else { return Ok(Vec::new()) };
    let entries = attribute.expr.as_pairs().ok_or_else(|| failure!("`{key}` must be a map"))?;
    let read = |(name, value): &(Expr, Expr)| {
        let name = name.as_keyword().map_or_else(|| literal(name, key), |word| Ok(word.to_string()))?;
        Ok((name, literal(value, key)?))
    };
    entries.iter().map(read).collect()
}

fn literal(expr: &Expr, key: &str) -> Result<String> {
    let quoted = expr.as_key().filter(|_| expr.as_keyword().is_none());
    quoted.map(|text| text.to_string()).ok_or_else(|| failure!("`{key}` must hold plain quoted text"))
}
