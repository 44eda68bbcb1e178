//! Runs programs on the real engine, with the built-in providers and one that echoes its inputs.

mod errors;
mod fuzz;
mod lab;
mod language;

use std::sync::Arc;

use parking_lot::Mutex;
use plumb_core::{
    Change, Config, Event, Events, Fold, Journal, Op, Resource, Result, Run, Severity, Snapshot, Value,
    async_trait, bail,
};
use plumb_engine::{Deployment, Outcome};
use plumb_project::Project;
use plumb_yaml::Yaml;

struct Stack {
    folder: tempfile::TempDir,
    state: Arc<Snapshot>,
    config: Config,
}

struct Ran {
    outcome: Outcome,
    /// Warnings and errors: each one's line, message and hint.
    said: Vec<String>,
}

struct Recorder(Mutex<Fold>);

#[async_trait]
impl Journal for Recorder {
    fn record(&self, changes: Vec<Change>) {
        changes.into_iter().for_each(|change| self.0.lock().apply(change));
    }

    async fn flush(&self) -> Result<()> {
        Ok(())
    }
}

impl Stack {
    fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), state: Arc::default(), config: Config::default() }
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.config.0.insert(key.into(), value.into());
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
    }

    /// The program's first line is line 1 of the file, not counting a leading line break.
    async fn run(&mut self, program: &str, preview: bool) -> Ran {
        self.write(
            "Pulumi.yaml",
            &format!("{}\nname: demo\nruntime: yaml\n", program.trim_start_matches('\n')),
        );
        let project = Project::load(&self.folder.path().join("Pulumi.yaml")).unwrap();
        let said = Arc::new(Mutex::new(Vec::new()));
        let heard = said.clone();
        let events = Events::new(Arc::new(move |event| match event {
            Event::Diagnostic(diagnostic) if diagnostic.severity >= Severity::Warning => {
                let line = diagnostic.message.split(".yaml:").nth(1).and_then(|rest| rest.split(':').next());
                let (message, hint) = (diagnostic.message.lines().next().unwrap(), diagnostic.hint.iter());
                let hint: String = hint.map(|hint| format!(" ({hint})")).collect();
                heard.lock().push(format!("{}: {message}{hint}", line.unwrap_or("-")));
            }
            _ => {}
        }));
        let host = Arc::new(lab::Host::new(self.folder.path(), &events));
        let journal = Arc::new(Recorder(Mutex::new(Fold::new(&self.state))));
        let run = Run {
            project: "demo".into(),
            stack: "dev".into(),
            root: self.folder.path().into(),
            config: self.config.clone(),
            preview,
            parallel: 16,
            ..Run::default()
        };
        let deployment = Deployment {
            run,
            settings: Default::default(),
            prior: self.state.clone(),
            program: Some(Arc::new(Yaml::new(project, host.clone(), |range| bail!("not in `{range}`")))),
            host,
            journal: journal.clone(),
            events,
            plan: None,
            policies: Vec::new(),
            interrupt: Default::default(),
        };
        let outcome = plumb_engine::run(deployment).await;
        self.state = Arc::new(journal.0.lock().snapshot());
        self.state.verify().unwrap();
        let said = said.lock().clone();
        Ran { outcome, said }
    }

    async fn up(&mut self, program: &str) -> Ran {
        let ran = self.run(program, false).await;
        assert!(!ran.outcome.summary.failed, "{:#?}", ran.said);
        ran
    }

    /// What a program that must fail before it registers anything is told.
    async fn refused(&mut self, program: &str) -> String {
        let before = self.state.clone();
        let ran = self.run(program, false).await;
        assert!(ran.outcome.summary.failed && self.state == before, "{:#?}", ran.said);
        ran.said.join("\n")
    }

    fn resource(&self, name: &str) -> &Resource {
        self.state.resources.iter().find(|resource| resource.urn.name() == name).unwrap()
    }
}

impl Ran {
    fn outputs(&self) -> String {
        self.outcome.new_outputs.iter().map(|(name, value)| format!("{name}: {value}\n")).collect()
    }

    fn count(&self, op: Op) -> usize {
        self.outcome.summary.changes.get(&op).copied().unwrap_or_default()
    }
}
