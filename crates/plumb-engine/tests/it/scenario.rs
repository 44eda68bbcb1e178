//! One stack on the model cloud, run after run.

use std::sync::Arc;

use parking_lot::Mutex;
use plumb_core::*;
use plumb_engine::{Deployment, Outcome, Settings};

use crate::{
    cloud::{Cloud, Fault},
    program::{Script, Spec, THING},
};

#[derive(Default)]
pub struct Scenario {
    pub cloud: Cloud,
    pub state: Arc<Snapshot>,
    /// These two apply to the next command only.
    pub run: Run,
    pub settings: plumb_engine::Settings,
    pub skip_preview: bool,
}

pub struct Report {
    pub outcome: Outcome,
    pub events: Vec<Event>,
    /// The provider's calls, in order.
    pub calls: String,
}

pub fn urn(name: &str) -> Urn {
    Urn::new("dev", "demo", None, THING, name)
}

pub fn select(names: &[&str]) -> Selection {
    Selection::new(names.iter().map(|name| urn(name).to_string())).unwrap()
}

impl Scenario {
    pub fn terraform() -> Self {
        let scenario = Self::default();
        scenario.cloud.0.lock().terraform = true;
        scenario
    }

    pub fn bridged() -> Self {
        let scenario = Self::default();
        scenario.cloud.0.lock().bridged = true;
        scenario
    }

    pub fn fault(&mut self, call: &str, fault: Fault) -> &mut Self {
        self.cloud.0.lock().faults.insert(call.into(), fault);
        self
    }

    pub fn script(&self, specs: impl IntoIterator<Item = Spec>) -> Script {
        Script {
            specs: specs.into_iter().collect(),
            blocks: self.cloud.0.lock().terraform,
            ..Script::default()
        }
    }

    pub async fn up(&mut self, specs: impl IntoIterator<Item = Spec>) -> Report {
        self.command(RunKind::Update, self.script(specs)).await
    }

    pub async fn destroy(&mut self) -> Report {
        self.command(RunKind::Destroy, self.script([])).await
    }

    pub async fn refresh(&mut self) -> Report {
        self.command(RunKind::Refresh, self.script([])).await
    }

    pub async fn preview(&mut self, specs: impl IntoIterator<Item = Spec>) -> Report {
        let report = self.once(RunKind::Update, &self.script(specs), true, None).await;
        (self.run, self.settings) = (Run::default(), Settings::default());
        report
    }

    /// Previews, then acts on the preview.
    pub async fn command(&mut self, kind: RunKind, script: Script) -> Report {
        let preview = if self.skip_preview { None } else { Some(self.once(kind, &script, true, None).await) };
        let report = match preview {
            Some(preview) if preview.failed() => preview,
            preview => {
                self.once(kind, &script, false, preview.map(|preview| Arc::new(preview.outcome.plan))).await
            }
        };
        (self.run, self.settings) = (Run::default(), Settings::default());
        report
    }

    pub async fn once(
        &mut self,
        kind: RunKind,
        script: &Script,
        preview: bool,
        plan: Option<Arc<Plan>>,
    ) -> Report {
        let events = Arc::new(Mutex::new(Vec::new()));
        let sink = events.clone();
        self.cloud.0.lock().begin(&self.state);
        let interrupt = self.cloud.0.lock().interrupt.clone();
        let parallel = if self.run.parallel == 0 { 8 } else { self.run.parallel };
        let outcome = plumb_engine::run(Deployment {
            run: Run {
                project: "demo".into(),
                stack: "dev".into(),
                kind,
                preview,
                parallel,
                ..self.run.clone()
            },
            settings: self.settings.clone(),
            prior: self.state.clone(),
            program: (kind == RunKind::Update || script.blocks || script.always_runs)
                .then(|| Arc::new(script.clone()) as _),
            host: Arc::new(self.cloud.clone()),
            journal: Arc::new(self.cloud.clone()),
            events: Events::new(Arc::new(move |event: Event| sink.lock().push(event))),
            plan,
            policies: Vec::new(),
            interrupt,
        });
        let outcome =
            tokio::time::timeout(std::time::Duration::from_secs(10), outcome).await.expect("the run hangs");
        let mut world = self.cloud.0.lock();
        assert_eq!(world.complaints, Vec::<String>::new(), "after {:?}", world.calls);
        if preview {
            assert!(world.calls.is_empty() && world.writes == 0, "a preview changed something");
        } else {
            self.state = Arc::new(world.end());
        }
        Report { outcome, events: std::mem::take(&mut events.lock()), calls: world.calls.join(", ") }
    }

    pub fn entry(&self, name: &str) -> &Resource {
        self.state
            .resources
            .iter()
            .find(|resource| resource.urn.name() == name && !resource.condemned)
            .unwrap()
    }

    /// The stored things, by name, each with its flags.
    pub fn stored(&self) -> String {
        let describe = |thing: &Arc<Resource>| {
            let flags = [
                (thing.condemned, " (condemned)"),
                (thing.pending_replacement, " (awaiting replacement)"),
                (thing.taint, " (tainted)"),
                (!thing.init_errors.is_empty(), " (not ready)"),
            ];
            flags
                .iter()
                .filter(|(set, _)| *set)
                .fold(thing.urn.name().to_owned(), |text, (_, flag)| text + flag)
        };
        let mut names: Vec<String> =
            self.state.resources.iter().filter(|r| r.ty() == THING).map(describe).collect();
        names.sort();
        names.join(", ")
    }

    pub fn objects(&self) -> usize {
        self.cloud.0.lock().things.len()
    }
}

impl Report {
    pub fn failed(&self) -> bool {
        self.outcome.summary.failed
    }

    /// Every diagnostic, with its hint.
    pub fn said(&self) -> String {
        let line = |event: &Event| match event {
            Event::Diagnostic(said) => {
                Some(format!("{} {}\n", said.message, said.hint.as_deref().unwrap_or("")))
            }
            _ => None,
        };
        self.events.iter().filter_map(line).collect()
    }

    #[track_caller]
    pub fn assert_fails(&self, words: &str) {
        assert!(
            self.failed() && self.said().contains(words),
            "expected a failure about {words:?}: {}",
            self.said()
        );
    }

    /// The counted step of a resource.
    pub fn step(&self, name: &str) -> &Step {
        let steps = self
            .events
            .iter()
            .filter_map(|event| if let Event::StepStarted(step) = event { Some(step) } else { None });
        steps.rev().find(|step| step.urn.name() == name && step.op.is_logical()).unwrap()
    }

    pub fn why(&self, name: &str) -> String {
        let step = self.step(name);
        format!("{}: {}", step.op, step.reason.as_ref().unwrap())
    }
}
