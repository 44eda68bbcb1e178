//! `up`, `preview`, `refresh` and `destroy`: each turns its flags into an [`Operation`].

use std::path::PathBuf;

use plumb_core::{FailureKind, Result, RunKind, failure};
use plumb_os::env;

use super::{
    flags::{ApprovalFlags, ChangeFlags, CommonFlags, ExpectationFlags, TargetFlags, UpdateFlags},
    operation::{Operation, Phases, Source},
};
use crate::{app::App, session::Workspace, terminal};

/// Bring the stack to what its program declares
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb up --stack dev")]
pub struct Up {
    #[command(flatten)]
    approval: ApprovalFlags,
    /// Create the stack if it does not exist
    #[arg(long, requires = "stack")]
    create: bool,
    /// Do no more than this plan from `preview --save-plan` allows
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    update: UpdateFlags,
    #[command(flatten, next_help_heading = "The stack and the run")]
    common: CommonFlags,
}

impl Up {
    pub async fn run(self, app: &App) -> Result<()> {
        if let Some(typed) = self.common.stack.stack.as_deref().filter(|_| self.create) {
            Workspace::open(app).await?.stack_or_new(typed).await?;
        }
        let mut operation = Operation::new(RunKind::Update, self.common, Phases::of(&self.approval, false));
        self.update.apply(&mut operation.run, &mut operation.settings)?;
        operation.expect = self.update.expect;
        operation.policies = self.update.policies;
        operation.plan_file = self.plan;
        operation.execute(app).await.map(drop)
    }
}

/// Show what `up` would change, and why
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb preview --report changes.md")]
pub struct Preview {
    /// Write the plan to a file, for `up --plan`
    #[arg(long, value_name = "FILE")]
    save_plan: Option<PathBuf>,
    #[command(flatten)]
    update: UpdateFlags,
    #[command(flatten, next_help_heading = "The stack and the run")]
    common: CommonFlags,
}

impl Preview {
    pub async fn run(self, app: &App) -> Result<()> {
        let mut operation = Operation::new(RunKind::Update, self.common, Phases::PreviewOnly);
        self.update.apply(&mut operation.run, &mut operation.settings)?;
        operation.expect = self.update.expect;
        operation.policies = self.update.policies;
        operation.plan_file = self.save_plan;
        operation.execute(app).await.map(drop)
    }
}

/// Bring the state up to date with the real objects, and change none of them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb refresh --preview-only")]
pub struct Refresh {
    #[command(flatten)]
    approval: ApprovalFlags,
    /// Only show what has drifted
    #[arg(long, conflicts_with = "skip_preview")]
    preview_only: bool,
    /// Configure providers from the program, and not from the state
    #[arg(long)]
    run_program: bool,
    /// Forget the creations that an earlier run left in doubt
    #[arg(long, conflicts_with = "skip_pending_creates")]
    clear_pending_creates: bool,
    /// Leave them in doubt, which is the default
    #[arg(long)]
    skip_pending_creates: bool,
    /// Adopt one that did happen: give its URN, then the object's ID
    #[arg(long, value_name = "URN_OR_ID", num_args = 1..=2)]
    import_pending_creates: Vec<String>,
    #[command(flatten)]
    expect: ExpectationFlags,
    #[command(flatten)]
    targets: TargetFlags,
    #[command(flatten, next_help_heading = "The stack and the run")]
    common: CommonFlags,
}

impl Refresh {
    pub async fn run(self, app: &App) -> Result<()> {
        let mut operation =
            Operation::new(RunKind::Refresh, self.common, Phases::of(&self.approval, self.preview_only));
        self.targets.apply(&mut operation.run, &mut operation.settings)?;
        operation.source = source(self.run_program);
        operation.expect = self.expect;
        operation.settings.clear_pending_creates = self.clear_pending_creates;
        let (pairs, []) = self.import_pending_creates.as_chunks::<2>() else {
            return Err(
                failure!("`--import-pending-creates` takes a URN and then an ID").of_kind(FailureKind::Usage)
            );
        };
        for [urn, id] in pairs {
            operation.settings.import_pending_creates.insert(urn.parse()?, id.as_str().into());
        }
        operation.execute(app).await.map(drop)
    }
}

/// Delete the stack's resources
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb destroy --stack dev --exclude-protected")]
pub struct Destroy {
    #[command(flatten)]
    approval: ApprovalFlags,
    /// Only show what would be deleted
    #[arg(long, conflicts_with_all = ["skip_preview", "remove"])]
    preview_only: bool,
    /// Leave protected resources, and all that they need
    #[arg(long, conflicts_with = "ignore_protect")]
    exclude_protected: bool,
    /// Then remove the stack and its settings file
    #[arg(long, conflicts_with_all = ["target", "exclude", "exclude_protected"])]
    remove: bool,
    /// Run the program, for its hooks and its providers' configuration
    #[arg(long)]
    run_program: bool,
    #[command(flatten)]
    change: ChangeFlags,
    #[command(flatten)]
    targets: TargetFlags,
    #[command(flatten, next_help_heading = "The stack and the run")]
    common: CommonFlags,
}

impl Destroy {
    pub async fn run(self, app: &App) -> Result<()> {
        let mut operation =
            Operation::new(RunKind::Destroy, self.common, Phases::of(&self.approval, self.preview_only));
        self.targets.apply(&mut operation.run, &mut operation.settings)?;
        self.change.apply(&mut operation.run, &mut operation.settings);
        operation.source = source(self.run_program);
        operation.settings.exclude_protected = self.exclude_protected;
        let is_whole = self.targets.target.is_empty() && self.targets.exclude.is_empty();
        let tells_of_rest =
            self.exclude_protected && is_whole && !self.preview_only && !operation.flags.view.is_json();
        let session = operation.execute(app).await?.session;
        if tells_of_rest {
            terminal::print(
                "All unprotected resources were destroyed, apart from any that protected ones need.",
            )?;
        }
        if self.remove {
            session.stack.lock().await?.remove(false).await?;
            session.workspace.forget(session.stack.name(), false)?;
            terminal::note(format!("Removed stack `{}`", session.workspace.shown(session.stack.name())));
        }
        Ok(())
    }
}

fn source(run_program: bool) -> Source {
    if run_program || env::switch("PULUMI_RUN_PROGRAM") { Source::Program } else { Source::State }
}
