//! Paths and files. Paths are written with `/` on every platform.

use std::{
    fs,
    io::ErrorKind,
    path::{MAIN_SEPARATOR, Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use globset::GlobBuilder;
use plumb_core::limits::{LARGEST_RECORD, LARGEST_VALUE};
use plumb_cty::{Type, TypeExt, Value};
use walkdir::WalkDir;

use super::{Call, Fault, Outcome, STRING, Table};
use crate::{Environment, limits::Excess};

pub(super) fn define(table: &mut Table) {
    table.add_text("basename", |path| Ok(basename(&with_slashes(path)).to_owned()));
    table.add_text("dirname", |path| {
        let path = with_slashes(path);
        Ok(clean(&path[..path.rfind('/').map_or(0, |slash| slash + 1)]))
    });
    table.add_text("pathexpand", expand_home);
    table.add("abspath", [STRING], Type::String, |call| {
        Ok(clean(&with_slashes(&call.environment.root.join(call.text(0)).to_string_lossy())).into())
    });
    table.add("file", [STRING], Type::String, |call| Ok(read_text(call.environment, call.text(0))?.into()));
    table.add("filebase64", [STRING], Type::String, |call| {
        Ok(BASE64_STANDARD.encode(read_value(call.environment, call.text(0))?).into())
    });
    table.add("fileexists", [STRING], Type::Bool, file_exists);
    table.add("fileset", [STRING, STRING], Type::set(Type::String), file_set);
}

/// The file's exact text. A byte-order mark stays, as in OpenTofu, since hashes and states depend on it.
pub(crate) fn read_text(environment: &Environment, path: &str) -> Outcome<String> {
    String::from_utf8(read_value(environment, path)?).map_err(|_| Fault {
        hint: Some("`filebase64` reads any file".to_owned()),
        ..Fault::argument(0, "the file is not UTF-8 text").quoting(path)
    })
}

fn read_value(environment: &Environment, path: &str) -> Outcome<Vec<u8>> {
    plumb_os::read_file(&locate(environment, path)?, LARGEST_VALUE as u64).map_err(|error| {
        match error.kind() {
            ErrorKind::FileTooLarge => Excess::Text.into(),
            _ => unreadable(path, &error),
        }
    })
}

/// The bytes of a file that is only hashed, and so may be larger than any value.
pub(super) fn read(environment: &Environment, path: &str) -> Outcome<Vec<u8>> {
    plumb_os::read_file(&locate(environment, path)?, LARGEST_RECORD).map_err(|error| unreadable(path, &error))
}

fn unreadable(path: &str, error: &std::io::Error) -> Fault {
    if error.kind() != ErrorKind::NotFound {
        return Fault::argument(0, format!("the file cannot be read ({})", error.kind())).quoting(path);
    }
    let hint = "the file must exist before the run starts; paths are relative to the root module";
    Fault { hint: Some(hint.to_owned()), ..Fault::argument(0, "there is no such file").quoting(path) }
}

fn locate(environment: &Environment, path: &str) -> Outcome<PathBuf> {
    Ok(environment.root.join(clean(&with_slashes(&expand_home(path)?))))
}

fn with_slashes(path: &str) -> String {
    path.replace(MAIN_SEPARATOR, "/")
}

fn expand_home(path: &str) -> Outcome<String> {
    let Some(rest) = path.strip_prefix('~') else {
        return Ok(path.to_owned());
    };
    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err(Fault::argument(0, "another user's home folder cannot be expanded"));
    }
    let home = std::env::home_dir().ok_or_else(|| Fault::argument(0, "the home folder is not known"))?;
    Ok(clean(&with_slashes(&format!("{}/{rest}", home.display()))))
}

fn basename(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

/// Resolves `.` and `..` without looking at the disk.
fn clean(path: &str) -> String {
    Some(plumb_core::text::clean_path(path)).filter(|path| !path.is_empty()).unwrap_or_else(|| ".".to_owned())
}

fn file_exists(call: &Call) -> Outcome {
    match fs::metadata(locate(call.environment, call.text(0))?) {
        Ok(metadata) if metadata.is_file() => Ok(true.into()),
        Ok(_) => Err(Fault::argument(0, "the path names something other than a file").quoting(call.text(0))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false.into()),
        Err(error) => Err(unreadable(call.text(0), &error)),
    }
}

fn file_set(call: &Call) -> Outcome {
    let pattern = clean(call.text(1).trim_start_matches('/'));
    // The walk starts below the part of the pattern that has no wildcard, and goes no deeper than the rest.
    let plain = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len());
    let (folder, wild) = pattern.split_at(pattern[..plain].rfind('/').map_or(0, |slash| slash + 1));
    let glob =
        GlobBuilder::new(wild).literal_separator(true).backslash_escape(true).empty_alternates(true).build();
    let glob = glob
        .map_err(|error| Fault::argument(1, "the pattern is not valid").because(error))?
        .compile_matcher();
    let start = call.environment.root.join(call.text(0)).join(folder);
    let depth = if wild.contains("**") { usize::MAX } else { wild.split('/').count() };
    // As in OpenTofu, what cannot be read matches nothing.
    let entries = WalkDir::new(&start).follow_links(true).min_depth(1).max_depth(depth).into_iter().flatten();
    let found = entries.filter(|entry| entry.file_type().is_file()).filter_map(|entry| {
        let relative: &Path = entry.path().strip_prefix(&start).ok().filter(|path| glob.is_match(path))?;
        Some(Value::from(format!("{folder}{}", with_slashes(&relative.to_string_lossy()))))
    });
    Ok(Value::set(Type::String, found))
}
