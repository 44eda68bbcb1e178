//! Which files of a folder are configuration, and how override files change the others.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
    sync::Arc,
};

use plumb_core::{Context, Problem, Result, Source, Text, limits::LARGEST_SOURCE, text};
use plumb_hcl_lang::{Block, Body, evaluate_constant, is_identifier, parse_file};

use super::reader::Reader;

/// Each kind of top-level block, with the number of its labels.
const TOP_LEVEL: [(&str, usize); 13] = [
    ("terraform", 0),
    ("provider", 1),
    ("variable", 1),
    ("locals", 0),
    ("output", 1),
    ("module", 1),
    ("resource", 2),
    ("data", 2),
    ("ephemeral", 2),
    ("check", 1),
    ("moved", 0),
    ("removed", 0),
    ("import", 0),
];

/// The names of a folder's configuration files, in order. `a.tofu` takes the place of `a.tf`.
pub(crate) fn configuration_files(folder: &Path) -> Result<Vec<String>> {
    let names = file_names(folder)?;
    let counts = |name: &&String| {
        let (stem, json) = name.strip_suffix(".json").map_or((name.as_str(), ""), |stem| (stem, ".json"));
        let is_current = |stem| !names.contains(&format!("{stem}.tofu{json}"));
        !name.starts_with('.')
            && (stem.ends_with(".tofu") || stem.strip_suffix(".tf").is_some_and(is_current))
    };
    Ok(names.iter().filter(counts).cloned().collect())
}

pub(crate) fn file_names(folder: &Path) -> Result<BTreeSet<String>> {
    let files = fs_err::read_dir(folder)?.flatten().filter(|entry| !entry.path().is_dir());
    Ok(files.filter_map(|entry| entry.file_name().into_string().ok()).collect())
}

/// Reads a file, which messages will call `name`.
pub(crate) fn read_source(path: &Path, name: &Path) -> Result<Arc<Source>> {
    let bytes = plumb_os::read_file(path, LARGEST_SOURCE)?;
    Ok(Source::new(name.to_string_lossy(), text::decode(&bytes).context(name.display())?))
}

/// A folder's top-level blocks, with its override files applied.
pub(super) fn read_blocks(root: &Path, folder: &Path, problems: &mut Vec<Problem>) -> Result<Vec<Block>> {
    let (mut blocks, mut overrides) = (Vec::new(), Vec::new());
    for name in configuration_files(&root.join(folder))? {
        let path = folder.join(&name);
        match read_source(&root.join(&path), &path) {
            Ok(source) if is_override(&name) => overrides.extend(top_level(&source, problems)),
            Ok(source) => blocks.extend(top_level(&source, problems)),
            Err(failure) => problems.push(Problem { hint: failure.hint, ..Problem::error(failure.message) }),
        }
    }
    if !overrides.is_empty() {
        apply_overrides(&mut blocks, overrides, &mut Reader::new(problems));
    }
    Ok(blocks)
}

fn is_override(name: &str) -> bool {
    let name = name.trim_end_matches(".json");
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

fn top_level(source: &Arc<Source>, problems: &mut Vec<Problem>) -> Vec<Block> {
    let body = parse_file(source, problems).with_blocks(&TOP_LEVEL, problems);
    let mut reader = Reader::new(problems);
    let kinds = || TOP_LEVEL.iter().map(|(kind, _)| *kind);
    for attribute in &body.attributes {
        let problem = Problem::error(format!("`{}` cannot be set outside a block", attribute.name));
        reader.report(problem.suggesting(&attribute.name, kinds()), &attribute.place);
    }
    let mut blocks = Vec::new();
    for mut block in body.blocks {
        let Some((_, labels)) = TOP_LEVEL.iter().find(|(kind, _)| **kind == *block.kind) else {
            let problem = Problem::error(format!("plumb knows no block named `{}`", block.kind));
            reader.report(problem.suggesting(&block.kind, kinds()), &block.place);
            continue;
        };
        if let Some(label) = block.labels.iter().find(|label| !is_identifier(label)) {
            let problem = Problem::error(format!("`{label}` is not a valid name"))
                .with_hint("a name starts with a letter or `_`, and has only letters, digits, `_` and `-`");
            reader.report(problem, &block.place);
        } else if reader.has_labels(&block, *labels) {
            block.body = reader.with_blocks(&block.body, nested_kinds(&block.kind));
            blocks.push(block);
        }
    }
    blocks
}

/// The blocks that the language itself defines inside one of a kind.
pub(super) fn nested_kinds(kind: &str) -> &'static [(&'static str, usize)] {
    match kind {
        "terraform" => &[
            ("required_providers", 0),
            ("backend", 1),
            ("cloud", 0),
            ("provider_meta", 1),
            ("encryption", 0),
        ],
        "variable" => &[("validation", 0)],
        "output" => &[("precondition", 0)],
        "resource" => &[("lifecycle", 0), ("provisioner", 1), ("connection", 0), ("_", 0)],
        "removed" => &[("lifecycle", 0), ("provisioner", 1), ("connection", 0)],
        "data" | "ephemeral" | "module" => &[("lifecycle", 0), ("_", 0)],
        "provider" => &[("_", 0)],
        "check" => &[("data", 2), ("assert", 0)],
        "lifecycle" => &[("precondition", 0), ("postcondition", 0)],
        "provisioner" => &[("connection", 0), ("_", 0)],
        _ => &[],
    }
}

/// What an override must have in common with the block that it changes.
fn identity(block: &Block) -> (Text, Vec<Text>, Option<Text>) {
    let alias = block.body.attribute("alias").filter(|_| &*block.kind == "provider");
    let alias = alias.and_then(|alias| evaluate_constant(&alias.expr).ok()?.as_text().cloned());
    (block.kind.clone(), block.labels.clone(), alias)
}

fn apply_overrides(blocks: &mut Vec<Block>, overrides: Vec<Block>, reader: &mut Reader<'_>) {
    let positions: HashMap<_, usize> =
        blocks.iter().enumerate().map(|(at, block)| (identity(block), at)).collect();
    for change in overrides {
        let key = identity(&change);
        match (&*change.kind, positions.get(&key)) {
            ("locals", _) => override_locals(blocks, change, reader),
            ("terraform", _) => override_settings(blocks, change),
            (kind @ ("moved" | "removed" | "import" | "check"), _) => {
                reader.fail(&change.place, format!("an override file cannot have a `{kind}` block"));
            }
            (_, Some(at)) => blocks[*at].body = merged(&blocks[*at].body, change.body, reader),
            ("provider", None) if key.2.is_none() => blocks.push(change),
            (_, None) => reader.fail(&change.place, "no other file has a block for this one to override"),
        }
    }
}

fn merged(base: &Body, mut change: Body, reader: &mut Reader<'_>) -> Body {
    if let Some(depends_on) = change.attribute("depends_on") {
        reader.fail(&depends_on.place, "`depends_on` cannot be overridden");
    }
    // Unlike other nested blocks, `lifecycle` is merged argument by argument.
    let is_lifecycle = |block: &&Block| &*block.kind == "lifecycle";
    if let Some(old) = base.blocks.iter().find(is_lifecycle) {
        for new in change.blocks.iter_mut().filter(|block| &*block.kind == "lifecycle") {
            new.body = old.body.overridden_by(&new.body);
        }
    }
    base.overridden_by(&change)
}

fn override_locals(blocks: &mut [Block], change: Block, reader: &mut Reader<'_>) {
    let locals = blocks.iter_mut().filter(|block| &*block.kind == "locals");
    let mut locals: HashMap<Text, _> = locals
        .flat_map(|block| &mut block.body.attributes)
        .map(|local| (local.name.clone(), local))
        .collect();
    for new in change.body.attributes {
        match locals.get_mut(&new.name) {
            Some(old) => **old = new,
            None => reader.fail(&new.place, format!("no other file has a `local.{}` to override", new.name)),
        }
    }
}

/// Providers' requirements are overridden one by one, and `backend` and `cloud` override each other.
fn override_settings(blocks: &mut Vec<Block>, change: Block) {
    let is_store = |kind: &str| matches!(kind, "backend" | "cloud");
    for old in blocks.iter_mut().filter(|block| &*block.kind == "terraform") {
        old.body.attributes.retain(|attribute| change.body.attribute(&attribute.name).is_none());
        for new in &change.body.blocks {
            old.body.blocks.retain(|block| !(is_store(&block.kind) && is_store(&new.kind)));
            for block in old
                .body
                .blocks
                .iter_mut()
                .filter(|block| (&block.kind, &block.labels) == (&new.kind, &new.labels))
            {
                block.body.attributes.retain(|attribute| new.body.attribute(&attribute.name).is_none());
            }
        }
    }
    blocks.push(change);
}
