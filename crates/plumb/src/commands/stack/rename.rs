use plumb_core::{Result, failure};
use plumb_project::shown;
use plumb_state::HistoryEntry;

use super::Chosen;
use crate::{app::App, session, terminal};

/// Rename the stack, with its URNs, history and settings file
///
/// A program that builds names from the stack's name will want to replace those resources.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plumb stack rename prod\n  plumb stack rename organization/shop/prod")]
pub struct Arguments {
    /// NAME, or organization/PROJECT/NAME
    new_name: String,
    #[command(flatten)]
    stack: Chosen,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let (workspace, stack) = self.stack.open(app).await?;
        let (old, new) = (stack.name(), workspace.name(&self.new_name)?);
        let files = workspace.settings_path(old).filter(|path| path.exists() && old.stack() != new.stack());
        let files = files.zip(workspace.project.as_ref().map(|project| project.settings_path(new.stack())));
        if let Some((_, taken)) = files.as_ref().filter(|(_, to)| to.exists())
            && !workspace.exists(&new).await?
        {
            return Err(failure!("`{}` is in the way", shown(taken)).with_hint("move or delete it first"));
        }
        let renamed = stack.lock().await?.rename(&new).await?;
        if let Some((from, to)) = files {
            fs_err::rename(from, to)?;
        }
        if workspace.selected()?.as_ref() == Some(old) {
            workspace.select(Some(&new))?;
        }
        let message = format!("from {}", workspace.shown(old));
        session::with_lock(&renamed, async |_| Ok(HistoryEntry::new("rename", message))).await?;
        terminal::note(format!("Renamed `{}` to `{}`", workspace.shown(old), workspace.shown(&new)));
        if new.project() != old.project() {
            terminal::note(format!(
                "To use it here, name the project `{}` in its file and in the settings' keys.",
                new.project()
            ));
        }
        Ok(())
    }
}
