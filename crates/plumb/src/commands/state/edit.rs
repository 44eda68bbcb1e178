//! What every edit of a state shares: the question, the lock and the record.

use itertools::Itertools;
use plumb_core::{Change, Fold, Result, Snapshot, failure};
use plumb_state::{Deployment, Stack, StackName};

use crate::{
    app::App,
    session::{self, Workspace},
    terminal,
};

#[derive(clap::Args)]
pub struct EditFlags {
    /// The stack to edit, in place of the selected one
    #[arg(short, long)]
    stack: Option<String>,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
}

/// A state after an edit.
pub struct Edit {
    pub snapshot: Snapshot,
    /// Each thing that the edit does. With none, nothing is saved.
    pub lines: Vec<String>,
}

impl Edit {
    pub fn of_changes(base: &Snapshot, changes: impl Iterator<Item = Change>, lines: Vec<String>) -> Self {
        let mut fold = Fold::new(base);
        changes.for_each(|change| fold.apply(change));
        Self { snapshot: fold.snapshot(), lines }
    }
}

impl EditFlags {
    pub async fn apply(
        &self,
        app: &App,
        command: &str,
        edit: impl Fn(&Snapshot, &StackName) -> Result<Edit>,
    ) -> Result<()> {
        self.apply_to_broken(app, command, |snapshot, name| {
            snapshot.verify().map_err(|failure| failure.with_hint("run `plumb state repair`"))?;
            edit(snapshot, name)
        })
        .await
    }

    /// The question is asked with no lock held, so the edit is made again under the lock.
    pub async fn apply_to_broken(
        &self,
        app: &App,
        command: &str,
        edit: impl Fn(&Snapshot, &StackName) -> Result<Edit>,
    ) -> Result<()> {
        let stack = Workspace::open(app).await?.stack(self.stack.as_deref()).await?;
        let edit =
            async |state: &Deployment| edit(&state.open(stack.backend().keyring()).await?, stack.name());
        let shown = edit(&stack.read().await?).await?.lines;
        if !ask(app, self.yes, &stack, &shown)? {
            return Ok(());
        }
        session::with_lock(&stack, async |lock| {
            let Edit { snapshot, lines } = edit(lock.read()?).await?;
            refuse_surprise(&shown, &lines)?;
            let key = session::key_of_state(&stack, lock).await?;
            lock.save(&snapshot, &key).await?;
            Ok(session::edit_record(command))
        })
        .await?;
        terminal::note("Saved");
        Ok(())
    }
}

/// Shows what an edit would do, and says whether there is anything to go on with.
pub fn ask(app: &App, yes: bool, stack: &Stack, lines: &[String]) -> Result<bool> {
    if lines.is_empty() {
        terminal::note("Nothing to change");
        return Ok(false);
    }
    terminal::note(format!("In the state of `{}`:\n  {}", stack.name().stack(), lines.iter().join("\n  ")));
    app.terminal.confirm(yes, "Go on?").map(|()| true)
}

pub fn refuse_surprise(shown: &[String], planned: &[String]) -> Result<()> {
    let failure =
        || failure!("the state changed meanwhile; nothing was saved").with_hint("run the command again");
    if shown == planned { Ok(()) } else { Err(failure()) }
}
