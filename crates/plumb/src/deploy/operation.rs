//! One command's work: lock, preview, ask, update, record.

use std::{path::PathBuf, sync::Arc};

use plumb_core::{
    Diagnostic, Events, Failure, FailureKind, NoJournal, Plan, Program, Result, Run, RunKind, Snapshot,
    failure,
};
use plumb_engine::{Deployment, Outcome, Settings};
use plumb_os::env;
use plumb_report::{Display, Options, Reporter};
use plumb_state::HistoryEntry;

use super::{
    Hosts,
    flags::{ApprovalFlags, CommonFlags, ExpectationFlags},
    plan_file,
    policies::{Policies, PolicyFlags},
    program, signals,
};
use crate::{app::App, session::Session};

pub struct Operation {
    pub run: Run,
    pub settings: Settings,
    pub flags: CommonFlags,
    pub phases: Phases,
    pub source: Source,
    pub expect: ExpectationFlags,
    pub policies: PolicyFlags,
    /// Where a preview saves its plan, or where an update finds the one that binds it.
    pub plan_file: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phases {
    PreviewOnly,
    Update { preview: bool, ask: bool },
}

/// What says which resources there should be.
pub enum Source {
    /// The project's program.
    Program,
    /// Nothing but the state, unless the project's language always needs its program.
    State,
    Given(Arc<dyn Program>),
}

/// A command that has succeeded.
pub struct Finished {
    pub session: Session,
    pub outcome: Outcome,
}

impl Phases {
    pub fn of(approval: &ApprovalFlags, preview_only: bool) -> Self {
        let ask = !(approval.yes || env::switch("PULUMI_SKIP_CONFIRMATIONS"));
        if preview_only { Self::PreviewOnly } else { Self::Update { preview: !approval.skip_preview, ask } }
    }
}

impl Operation {
    pub fn new(kind: RunKind, flags: CommonFlags, phases: Phases) -> Self {
        let cpus = std::thread::available_parallelism().map_or(1, usize::from);
        let parallel = flags.parallel.map_or((4 * cpus).max(16), |given| given.max(1));
        let run = Run { kind, parallel, organization: "organization".into(), ..Run::default() };
        Self {
            run,
            settings: Settings {
                outputs_drift: env::switch("PULUMI_ENABLE_LEGACY_REFRESH_DIFF"),
                ..Settings::default()
            },
            flags,
            phases,
            source: Source::Program,
            expect: ExpectationFlags::default(),
            policies: PolicyFlags::default(),
            plan_file: None,
        }
    }

    pub async fn execute(mut self, app: &App) -> Result<Finished> {
        if let Phases::Update { ask: true, .. } = self.phases {
            app.terminal
                .require_person("the changes need approval", "pass `--yes` to approve them in advance")?;
        }
        let mut session = Session::open(app, &self.flags.stack).await?;
        self.flags.view.debug |= app.flags.verbosity().is_some();
        session.set_config(&self.flags.config)?;
        self.run.project = session.project.name.clone();
        self.run.stack = session.stack.name().stack().into();
        self.run.root = session.project.root.clone();
        // A stack's settings need not be complete for its resources to be read or destroyed.
        self.run.config = match self.source {
            Source::Program if !self.flags.skip_config_validation => session.config().await?,
            _ => session.unchecked_config(true).await?,
        };
        if session.project.is_hcl() && app.terminal.interactive && !matches!(self.source, Source::Given(_)) {
            tokio::task::block_in_place(|| self.flags.terraform.ask_for_missing(&session, &self.run.config))?;
        }
        if session.project.always_refresh {
            self.settings.refresh.get_or_insert(true);
        }
        self.settings.keep_inputs = self.plan_file.is_some();
        if let (Some(path), Phases::Update { .. }) = (&self.plan_file, self.phases) {
            self.settings.saved_plan =
                Some(plan_file::read(path, &self.run, &session.secrets().await?)?.into());
        }

        let reporter = Arc::new(self.reporter(app).await?);
        let events = Events::new(reporter.clone());
        let hosts = Hosts::new(
            app,
            &session.project,
            Some(&session.workspace),
            &self.run.config,
            &events,
            self.flags.view.debug,
        );
        let outcome = self.deploy(app, &mut session, &hosts, &events, &reporter).await;
        plumb_core::ProviderHost::shut_down(&*hosts).await;
        let closed = tokio::task::block_in_place(|| reporter.close());
        let outcome =
            outcome.map_err(|failure| Failure { message: events.mask(&failure.message), ..failure })?;
        closed?;
        self.check(&outcome, &reporter)?;
        Ok(Finished { session, outcome })
    }

    async fn reporter(&self, app: &App) -> Result<Reporter> {
        let view = &self.flags.view;
        let streams =
            self.phases != Phases::PreviewOnly || env::switch("PULUMI_ENABLE_STREAMING_JSON_PREVIEW");
        let display = match (view.json, streams) {
            _ if view.wants_summary() => Display::JsonSummary,
            (true, true) => Display::JsonEvents,
            (true, false) => Display::JsonDocument,
            _ if view.suppress_progress || app.flags.non_interactive => Display::Plain,
            _ => Display::for_stdout(),
        };
        let event_log = match &view.event_log {
            Some(place) => Some(match place.strip_prefix("tcp://") {
                Some(address) => Box::new(plumb_pulumi::EventStream::connect(address).await?),
                None => plumb_report::event_log_file(place.as_ref())?,
            }),
            None => None,
        };
        let (colour, detail, reports) = (app.terminal.color, view.detail(), view.report.clone());
        Reporter::start(Options { display, colour, detail, event_log, reports, out: None })
    }

    async fn deploy(
        &self,
        app: &App,
        session: &mut Session,
        hosts: &Arc<Hosts>,
        events: &Events,
        reporter: &Arc<Reporter>,
    ) -> Result<Outcome> {
        let program = program::choose(self, session, hosts)?;
        let policies = Policies::new(&self.policies, &hosts.pulumi)?;
        let interrupt = signals::watch(events, reporter);
        let deployment = |prior: Snapshot| {
            plumb_tfstate::recall_concealed(events, &prior);
            Deployment {
                run: self.run.clone(),
                settings: self.settings.clone(),
                prior: Arc::new(prior),
                program: program.clone(),
                host: hosts.clone(),
                journal: Arc::new(NoJournal),
                events: events.clone(),
                plan: None,
                policies: Vec::new(),
                interrupt: interrupt.clone(),
            }
        };
        let Phases::Update { preview, ask } = self.phases else {
            let mut deployment = deployment(session.stack.load().await?);
            deployment.run.preview = true;
            deployment.policies = policies.start(&deployment.run).await?;
            let outcome = succeeded(plumb_engine::run(deployment).await)?;
            if let Some(path) = &self.plan_file {
                plan_file::write(path, &outcome.plan, &self.run, events, &session.secrets().await?)?;
            }
            return Ok(outcome);
        };

        session.prepare_secrets()?;
        let mut lock = session.stack.lock().await?;
        let mut entry = None;
        let outcome = async {
            let mut deployment = deployment(lock.load().await?);
            if preview || self.needs_plan(&deployment, &policies) {
                deployment.plan = Some(self.plan(&deployment, &policies, reporter).await?.into());
            }
            tokio::task::block_in_place(|| app.terminal.confirm(!ask, self.question()))?;
            if deployment.interrupt.is_cancelled() {
                return Err(failure!("cancelled before any change").of_kind(FailureKind::Cancelled));
            }
            deployment.policies = policies.start(&deployment.run).await?;
            entry = Some(self.history_entry(session)?);
            let journal = lock.begin(&deployment.prior, &session.secrets().await?).await?;
            deployment.journal =
                Arc::new(plumb_tfstate::ConcealingJournal::new(journal, &deployment.prior, events.clone()));
            Ok(plumb_engine::run(deployment).await)
        }
        .await;
        let entry = entry.zip(outcome.as_ref().ok()).map(|(entry, Outcome { summary, .. })| {
            let result =
                if summary.failed { plumb_state::Outcome::Failed } else { plumb_state::Outcome::Succeeded };
            entry.with_changes(&summary.changes).ended(result)
        });
        lock.finish(entry).await?;
        succeeded(outcome?)
    }

    /// Whether an update would be wrong without a preview, so that `--skip-preview` cannot leave it out.
    fn needs_plan(&self, deployment: &Deployment, policies: &Policies) -> bool {
        // Terraform's order of replacements and deletions comes from a plan, in a module's component too.
        let is_ordered =
            deployment.program.as_ref().is_some_and(|program| program.conventions().planned_order)
                || (self.run.kind == RunKind::Update
                    && deployment.prior.resources.iter().any(|entry| entry.placement.is_some()));
        // A saved plan, or a policy on the whole stack, can stop a change beforehand only in a preview.
        let is_judged = self.plan_file.is_some() || !policies.is_empty();
        is_ordered || is_judged
    }

    /// Makes the preview that an update then keeps to.
    async fn plan(&self, deployment: &Deployment, policies: &Policies, reporter: &Reporter) -> Result<Plan> {
        let run = Run { preview: true, ..deployment.run.clone() };
        let policies = policies.start(&run).await?;
        let previewed =
            succeeded(plumb_engine::run(Deployment { run, policies, ..deployment.clone() }).await)?;
        tokio::task::block_in_place(|| reporter.flush());
        self.check(&previewed, reporter)?;
        let Some(saved) = &self.settings.saved_plan else { return Ok(previewed.plan) };
        let departures = plumb_engine::departures(saved, &previewed.plan);
        if departures.is_empty() {
            return Ok(Plan { binding: true, ..previewed.plan });
        }
        for (urn, failure) in departures {
            deployment.events.report(Diagnostic::from(failure).about(&urn));
        }
        Err(failure!("the saved plan does not allow this update, and nothing was changed")
            .with_hint("make a new one with `plumb preview --save-plan FILE`, and have it reviewed"))
    }

    fn question(&self) -> &'static str {
        match self.run.kind {
            RunKind::Update => "Make these changes?",
            RunKind::Refresh => "Update the state?",
            RunKind::Destroy => "Delete these resources?",
            RunKind::Import => "Import these resources?",
        }
    }

    fn history_entry(&self, session: &Session) -> Result<HistoryEntry> {
        let kind = match self.run.kind {
            RunKind::Update => "update",
            RunKind::Refresh => "refresh",
            RunKind::Destroy => "destroy",
            RunKind::Import => "resource-import",
        };
        let mut entry = session.history_entry(kind, &self.flags.message)?;
        entry
            .environment
            .insert("exec.kind".into(), self.flags.exec_kind.clone().unwrap_or_else(|| "cli".into()));
        entry.environment.extend(self.flags.exec_agent.clone().map(|agent| ("exec.agent".into(), agent)));
        Ok(entry)
    }

    fn check(&self, outcome: &Outcome, reporter: &Reporter) -> Result<()> {
        let what = if self.expect.expect_no_changes && outcome.summary.has_changes() {
            "no changes were expected but changes"
        } else if self.expect.expect_no_output_changes && reporter.outputs_changed() {
            "no changes to outputs were expected but changes"
        } else {
            return Ok(());
        };
        let tense = if outcome.summary.preview { "were proposed" } else { "occurred" };
        Err(failure!("{what} {tense}").of_kind(FailureKind::UnexpectedChanges))
    }
}

fn succeeded(outcome: Outcome) -> Result<Outcome> {
    match (outcome.interrupted, outcome.summary.failed) {
        (true, _) => Err(failure!("cancelled; all that was finished is on record")
            .with_hint("run the command again to go on")
            .of_kind(FailureKind::Cancelled)),
        (_, true) => Err(Failure::reported()),
        _ => Ok(outcome),
    }
}
