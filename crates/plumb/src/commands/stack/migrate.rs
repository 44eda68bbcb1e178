use plumb_core::{Result, failure};
use plumb_state::masked_url;

use crate::{
    app::App,
    session::{self, Workspace},
    terminal,
};

/// Bring a stack, with its history and tags, from another backend into the current one
///
/// Its secrets keep their key. A migration that is interrupted is finished by running it again.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  plumb login s3://team-state\n  plumb stack migrate file://~ dev --remove-source"
)]
pub struct Arguments {
    /// The backend that has the stack
    url: String,
    /// The stack [default: the selected one]
    name: Option<String>,
    /// Its name in the current backend, if that is to differ
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Remove the stack from the other backend once it is here
    #[arg(long)]
    remove_source: bool,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let here = Workspace::open(app).await?;
        let there = Workspace {
            backend: session::open_backend(app, &self.url).await?,
            url: self.url,
            ..here.clone()
        };
        let source = there.stack(self.name.as_deref()).await?;
        let name =
            self.target.as_ref().map_or_else(|| Ok(source.name().clone()), |typed| here.name(typed))?;
        if name.project() != source.name().project() {
            return Err(failure!("a migration cannot change the project")
                .with_hint("run `plumb stack rename` afterwards"));
        }
        let (from, to) = (masked_url(&there.url), masked_url(&here.url));
        app.terminal
            .confirm(self.yes, &format!("Copy `{}` from {from} to {to}?", here.shown(source.name())))?;
        let lock = source.lock().await?;
        lock.copy_to(&here.backend, &name).await?;
        if self.remove_source { lock.remove(true).await } else { lock.finish(None).await }?;
        let files = here.settings_path(source.name()).zip(here.settings_path(&name));
        if let Some((old, new)) = files.filter(|(old, new)| old.exists() && !new.exists()) {
            fs_err::copy(old, new)?;
        }
        here.select(Some(&name))?;
        terminal::note(format!("Stack `{}` is now in {to}", here.shown(&name)));
        if !self.remove_source {
            terminal::warn(format!(
                "{from} still has it; update only one, or run this again with `--remove-source`"
            ));
        }
        Ok(())
    }
}
