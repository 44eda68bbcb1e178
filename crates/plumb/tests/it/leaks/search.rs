//! Looks for planted secrets in all that plumb prints, writes and starts.

use std::{os::unix::fs::PermissionsExt, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use itertools::Itertools;

use crate::harness::{Outcome, Sandbox};

/// Every secret is this word between a route's name and characters that each encoding spells its own way.
const STEM: &str = "zq7hushed";

/// A script that saves, in the middle of an update, what is gone by its end: the journal, the lock, the
/// temporary folder, and on Linux the arguments of plumb's children, among which it is.
pub const SPY: &str = r#"
mkdir -p ../seen
cp -Rp ../backend ../seen/
find "$TMPDIR" -type f -exec cat {} + >> ../seen/temporary
find "$TMPDIR" -type s -exec sh -c 'ls -ld "${0%/*}"' {} \; >> ../seen/sockets
plumb=$PPID
while [ -d /proc/$plumb/task ] && [ "$(cat /proc/$plumb/comm)" != plumb ]; do
    plumb=$(sed -n 's/^PPid:\t//p' /proc/$plumb/status)
done
for child in $(cat /proc/$plumb/task/*/children); do tr '\0' ' ' < /proc/$child/cmdline; echo; done >> ../seen/arguments
exit 0
"#;

pub fn secret(route: &str) -> String {
    format!("{route}-{STEM}/\"&é")
}

/// Whether a private key shows, or a secret in any case of letters or in base64.
///
/// The escapes of JSON, HTML and URLs leave the stem.
pub fn shows(text: &str) -> bool {
    let in_base64 = |stem: String| {
        (0..3).any(|skipped| text.contains(&BASE64_STANDARD.encode(&stem[skipped..skipped + 6])))
    };
    text.contains("PRIVATE KEY")
        || text.to_lowercase().contains(STEM)
        || in_base64(STEM.to_owned())
        || in_base64(STEM.to_uppercase())
}

pub struct Search {
    pub sandbox: Sandbox,
    leaks: Vec<String>,
}

impl Search {
    pub fn new(mut sandbox: Sandbox) -> Self {
        std::fs::create_dir(sandbox.root().join("tmp")).unwrap();
        sandbox.set("TMPDIR", sandbox.root().join("tmp"));
        sandbox.write(&[("spy.sh", SPY)]);
        Self { sandbox, leaks: Vec::new() }
    }

    /// Runs plumb, which must end with `code`, and searches what it printed.
    #[track_caller]
    pub fn run(&mut self, code: i32, line: &str) -> Outcome {
        let outcome = self.sandbox.run(line);
        assert_eq!(outcome.code, Some(code), "{line}: {outcome}");
        self.look(line, &outcome.to_string());
        outcome
    }

    /// [`Search::run`] for a deployment, with every log and report. Their names start with `name`.
    #[track_caller]
    pub fn deploy(&mut self, code: i32, name: &str, line: &str) -> String {
        let files = format!("--event-log {name}.jsonl --report {name}.md --report {name}.html");
        self.run(code, &format!("{line} --diff --debug --show-sames {files}")).to_string()
    }

    /// Every view of a stack that has had two updates.
    pub fn view(&mut self) {
        for line in ["stack output", "stack history", "stack diff 1 2", "config"] {
            self.run(0, line);
            self.run(0, &format!("{line} --json"));
        }
        for format in ["dot", "mermaid", "html"] {
            self.run(0, &format!("stack graph --format {format}"));
        }
        self.run(0, "stack");
        self.run(0, "stack export --file export.json");
    }

    /// Searches every file, and checks that those with encrypted secrets are their owner's alone.
    #[track_caller]
    pub fn finish(mut self) {
        let root = self.sandbox.root().to_owned();
        let entries = walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap);
        let files = entries.filter(|entry| entry.file_type().is_file()).collect_vec();
        for file in &files {
            let name = file.path().strip_prefix(&root).unwrap().display().to_string();
            let text = String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into_owned();
            self.look(&name, &text);
            let is_encrypted = ["\"ciphertext\"", "secure: "].iter().any(|sign| text.contains(sign));
            let is_masked = name.ends_with(".jsonl");
            if is_encrypted && !is_masked && is_open_to_others(file.path()) {
                self.leaks.push(format!("{name}: others can read it"));
            }
        }
        let was_seen = |part: &str| {
            let mut seen = files.iter().filter(|file| file.path().starts_with(root.join("seen")));
            seen.any(|file| file.path().to_string_lossy().contains(part))
        };
        assert!(was_seen("journal"), "the spy saw no journal");
        assert!(self.leaks.is_empty(), "{}", self.leaks.join("\n"));
    }

    fn look(&mut self, place: &str, text: &str) {
        let lines = text.split(['\n', ',']).filter(|line| shows(line)).take(5);
        self.leaks
            .extend(lines.map(|line| format!("{place}: {}", line.chars().take(200).collect::<String>())));
    }
}

/// A group that may write to the backend's folders shares the backend, so only the rest count.
fn is_open_to_others(path: &Path) -> bool {
    path.metadata().unwrap().permissions().mode() & 0o007 != 0
}
