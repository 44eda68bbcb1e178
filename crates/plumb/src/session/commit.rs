//! Which commit an operation was run from, for the stack's history.

use std::{path::Path, process::Command};

use plumb_state::HistoryEntry;

/// Pulumi's name for each fact, and git's.
const FACTS: [(&str, &str); 5] = [
    ("git.head", "%H"),
    ("git.author", "%an"),
    ("git.author.email", "%ae"),
    ("git.committer", "%cn"),
    ("git.committer.email", "%ce"),
];

/// Adds the commit that a folder is at, if it is in a repository. The subject stands in for a missing message.
pub fn describe_commit(folder: &Path, entry: &mut HistoryEntry) {
    if !folder.ancestors().any(|folder| folder.join(".git").exists()) {
        return;
    }
    let format = format!("--format={}%n%s", FACTS.map(|(_, placeholder)| placeholder).join("%n"));
    let log =
        Command::new("git").args(["log", "-1", "--no-show-signature", &format]).current_dir(folder).output();
    let Some(log) = log.ok().filter(|log| log.status.success()) else { return };
    let log = String::from_utf8_lossy(&log.stdout);
    let mut lines = log.lines().map(str::to_owned);
    entry.environment.extend(FACTS.iter().map(|(name, _)| name.to_string()).zip(&mut lines));
    if entry.message.is_empty() {
        entry.message = lines.next().unwrap_or_default();
    }
}
