//! Keeps a key that was meant to do something from being passed over.
//!
//! Pulumi's files may hold keys of their users' own at the top level, so only a likely slip is refused there.

use plumb_core::{Result, text};

use crate::{Document, IDENTITY_FILE};

/// The project's keys whose absence changes where or how it deploys, with no error to show for it.
const QUIET: [&str; 6] =
    ["backend", "options", "packages", "plugins", "requiredPulumiVersion", "stackConfigDir"];
const OTHERS: [&str; 8] =
    ["name", "runtime", "main", "config", "description", "author", "website", "license"];

pub(crate) fn check_project(document: &Document) -> Result<()> {
    if document.path().ends_with(IDENTITY_FILE) {
        allow_only(document, &[], &[&OTHERS[..], &QUIET].concat())?;
    }
    refuse_slips(document, &QUIET)?;
    allow_only(document, &["backend"], &["url"])?;
    allow_only(document, &["options"], &["refresh"])?;
    allow_only(document, &["plugins"], &["providers", "languages", "analyzers"])?;
    match document.get("runtime").and_then(|runtime| runtime.as_map()) {
        Some(_) => allow_only(document, &["runtime"], &["name", "options"]),
        None => Ok(()),
    }
}

pub(crate) fn check_settings(document: &Document, known: &[&str]) -> Result<()> {
    if let Some(key) = document.map_at(&[])?.keys().find(|key| key.contains(':')) {
        let problem = document.problem(&[key], format!("the setting `{key}` is outside `config`"));
        return Err(problem.with_hint("indent it under `config:`").into());
    }
    refuse_slips(document, known)
}

fn allow_only(document: &Document, section: &[&str], known: &[&str]) -> Result<()> {
    let entries = document.map_at(section)?;
    let Some(key) = entries.keys().map(|key| &**key).find(|key| !known.contains(key)) else { return Ok(()) };
    let path = [section, &[key]].concat();
    let problem = document.problem(&path, format!("plumb knows no key `{}`", path.join(".")));
    let hint = format!("remove it, or upgrade plumb; the keys here are {}", known.join(", "));
    Err(problem.with_hint(hint).suggesting(key, known.iter().copied()).into())
}

fn refuse_slips(document: &Document, known: &[&str]) -> Result<()> {
    let entries = document.map_at(&[])?;
    for key in entries.keys() {
        // `x-options` and `locations` are near `options` too, but a slip keeps the first letter.
        let initial = key.chars().next().map(|letter| letter.to_ascii_lowercase());
        let absent = known.iter().copied().filter(|name| !entries.contains_key(name));
        let absent = absent.filter(|name| name.chars().next() == initial);
        if let Some(meant) = text::closest(key, absent) {
            let problem =
                document.problem(&[key], format!("`{key}` has no effect, and looks like `{meant}`"));
            return Err(problem.with_hint(format!("write `{meant}`, or give the key another name")).into());
        }
    }
    Ok(())
}
