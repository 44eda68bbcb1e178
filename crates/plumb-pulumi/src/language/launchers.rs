//! The scripts that start programs. They are part of the binary, and are written to the cache to be run.

use std::{
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use plumb_core::{Context, Result};
use tokio::process::Command;

macro_rules! scripts {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../launchers/", $name)))),*] };
}

const SCRIPTS: &[(&str, &str)] = scripts!(
    "run_program.py",
    "plumb_shortcuts.py",
    "preload.js",
    "cache-file.js",
    "code-cache.js",
    "declaration-outlines.js",
    "sdk-shortcuts.js",
    "typescript-cache.js"
);

const KEPT_UNUSED: Duration = Duration::from_hours(30 * 24);

/// The path of a script, beside the others.
pub(super) fn script(name: &str) -> Result<PathBuf> {
    static FOLDER: Mutex<Option<PathBuf>> = Mutex::new(None);
    let mut folder = FOLDER.lock();
    let written = folder.take().map_or_else(write_scripts, Ok)?;
    Ok(folder.insert(written).join(name))
}

fn write_scripts() -> Result<PathBuf> {
    let content: String = SCRIPTS.iter().flat_map(|(name, text)| [*name, *text]).collect();
    let folder = cache("launchers", content.as_bytes())?;
    for (name, text) in SCRIPTS {
        let path = folder.join(name);
        if !std::fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
            plumb_os::write_atomic(&path, text.as_bytes())?;
        }
    }
    Ok(folder)
}

/// A folder of the user's cache for one purpose and one key. What is compiled from a program is as
/// private as its source, so only the user may look in.
pub(super) fn cache(purpose: &str, key: &[u8]) -> Result<PathBuf> {
    let hash = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, key);
    let folder = plumb_plugin::cache_folder().join(purpose).join(hex::encode(&hash.as_ref()[..12]));
    if !folder.exists() {
        remove_unused(&plumb_plugin::cache_folder().join(purpose));
    }
    let make = || fs_err::create_dir_all(&folder).and_then(|()| plumb_os::set_mode(&folder, 0o700));
    make().hint("set PLUMB_CACHE_DIR to a folder that you can write to")?;
    let _ = std::fs::File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now()));
    Ok(folder)
}

/// Projects move and go, and nothing else would remove what was kept for them.
fn remove_unused(parent: &Path) {
    for entry in std::fs::read_dir(parent).into_iter().flatten().flatten() {
        let used = entry.metadata().and_then(|folder| folder.modified());
        if used.is_ok_and(|used| used.elapsed().is_ok_and(|idle| idle > KEPT_UNUSED)) {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}

pub(super) fn cache_for(purpose: &str, folder: &Path) -> Result<PathBuf> {
    cache(purpose, folder.as_os_str().as_encoded_bytes())
}

/// Whether launchers may patch the SDKs that they know, for speed.
pub(super) fn takes_shortcuts() -> bool {
    !plumb_os::env::switch("PLUMB_NO_SDK_SHORTCUTS")
}

/// Gives a launcher its settings. It removes the variable before the user's code runs.
pub(super) fn configure(command: &mut Command, settings: &serde_json::Value) {
    command.env("PLUMB_LAUNCH", settings.to_string());
}
