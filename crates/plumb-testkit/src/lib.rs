//! Finds or installs the real tools that plumb's tests run against, and fuzzes its readers.
//!
//! Each function gives `None` when its tool cannot be had, after saying so, and the test then returns
//! early. When `CI` is set, it panics instead.

mod cache;
mod fuzz;
mod languages;
mod manual;
mod mutation;
mod relay;
mod servers;
mod terraform;

use std::{
    env,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

pub use self::{cache::*, fuzz::*, languages::*, manual::*, relay::*, servers::*, terraform::*};

/// The `plumb` binary: `PLUMB_TEST_BINARY`, or else `fallback`, usually `env!("CARGO_BIN_EXE_plumb")`.
pub fn binary(fallback: impl AsRef<Path>) -> PathBuf {
    env::var_os("PLUMB_TEST_BINARY").map_or_else(|| fallback.as_ref().to_owned(), PathBuf::from)
}

/// Gives up on a test that cannot run here.
pub fn skip<T>(reason: &str) -> Option<T> {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    assert!(env::var_os("CI").is_none(), "{test} cannot run: {reason}");
    // The test harness captures `eprintln!`, and would hide the notice.
    let _ = writeln!(std::io::stderr(), "skipped {test}: {reason}");
    None
}

/// A path under `$PLUMB_LAB`, a folder of peers and providers that are already installed, if it exists.
pub fn in_lab(relative: &str) -> Option<PathBuf> {
    Some(Path::new(&env::var_os("PLUMB_LAB")?).join(relative)).filter(|path| path.exists())
}

/// A program on `PATH` or among the lab's peers. Does not skip the test.
pub fn find(program: &str) -> Option<PathBuf> {
    which::which(program).ok().or_else(|| in_lab(&format!("peers/bin/{program}")))
}

/// A program on `PATH` or among the lab's peers.
pub fn require(program: &str) -> Option<PathBuf> {
    find(program).or_else(|| skip(&format!("`{program}` is not installed")))
}

/// Runs a command to its end. The error holds all that it printed.
pub fn run(command: &mut Command) -> Result<(), String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    Err(format!("{command:?}: {}\n{stdout}{stderr}", output.status))
}

/// Writes files under `root`, making folders as needed.
pub fn write_files(root: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        let path = root.join(name);
        std::fs::create_dir_all(path.parent().expect("a file has a folder")).expect("a writable folder");
        std::fs::write(path, text).expect("a writable file");
    }
}
