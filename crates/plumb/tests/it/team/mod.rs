//! A stack that a team shares: runs that are killed, race, hang or run out of disk, and turns with `pulumi`.

mod credentials;
mod full_disk;
mod kills;
mod rivals;
mod turns;

use std::{
    process::{Child, Stdio},
    time::{Duration, Instant},
};

use plumb_testkit::Server;
use serde_json::{Value, json};

use crate::harness::Sandbox;

/// A project with the stack `dev`, on a server or else on disk.
struct Team {
    sandbox: Sandbox,
    server: Option<Server>,
}

impl Team {
    fn new(server: Option<Server>, project: &str) -> Self {
        let mut sandbox = Sandbox::new(&[("Pulumi.yaml", project), ("log", "")]);
        sandbox.set("TMPDIR", sandbox.root().to_owned());
        if let Some(server) = &server {
            sandbox.set("PULUMI_BACKEND_URL", &server.url);
            server.variables.iter().for_each(|(name, value)| sandbox.set(name, value));
        }
        sandbox.ok("stack init dev");
        Self { sandbox, server }
    }

    fn start(&self, line: &str) -> Child {
        self.sandbox
            .command(line)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    /// What the program's commands have written to the file `log`.
    fn log(&self) -> Vec<String> {
        self.sandbox.read("log").lines().map(str::to_owned).collect()
    }

    fn wait_for_log(&self, line: &str) {
        let started = Instant::now();
        while !self.log().iter().any(|logged| logged == line) {
            assert!(started.elapsed() < Duration::from_secs(120), "`{line}` never happened");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

/// A project whose resources are shell commands, each given by its name, its properties and what it follows.
fn commands(resources: impl IntoIterator<Item = (String, Value, Option<String>)>) -> String {
    let declared = resources.into_iter().map(|(name, properties, after)| {
        let after: Vec<_> = after.iter().map(|name| format!("${{{name}}}")).collect();
        (name, json!({ "type": "plumb:index:Command", "properties": properties, "options": { "dependsOn": after } }))
    });
    json!({ "name": "demo", "runtime": "yaml", "resources": declared.collect::<serde_json::Map<_, _>>() })
        .to_string()
}

/// Commands that run one after another, named `step0`, `step1` and so on.
fn in_sequence(scripts: &[&str]) -> String {
    commands(scripts.iter().enumerate().map(|(index, script)| {
        (
            format!("step{index}"),
            json!({ "create": script }),
            index.checked_sub(1).map(|last| format!("step{last}")),
        )
    }))
}
