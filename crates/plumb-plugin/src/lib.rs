//! Starts, watches, stops and downloads plugins, whatever they speak.

mod download;
mod extract;
mod git;
mod process;

use plumb_os::env;

pub use self::{download::*, extract::*, git::*, process::*};

/// Where plumb keeps what it can fetch or compute again: `PLUMB_CACHE_DIR`, or `plumb` in the user's cache.
pub fn cache_folder() -> std::path::PathBuf {
    let in_home = || std::env::home_dir().unwrap_or_else(std::env::temp_dir).join(".cache");
    env::path("PLUMB_CACHE_DIR")
        .unwrap_or_else(|| env::path("XDG_CACHE_HOME").unwrap_or_else(in_home).join("plumb"))
}

/// This system and processor, by the names that plugins are published under: Go's.
pub fn platform() -> (&'static str, &'static str) {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let processor = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    (system, processor)
}
