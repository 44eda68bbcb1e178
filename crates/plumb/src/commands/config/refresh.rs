use plumb_core::{Result, failure, json};
use plumb_project::{ConfigKey, StackSettings};

use crate::{
    session::{self, Session},
    terminal,
};

/// Replace the settings with those of the stack's last update
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb config refresh")]
pub struct Arguments {
    /// Keep no copy of the old file
    #[arg(short, long)]
    force: bool,
}

impl Arguments {
    pub async fn run(self, mut session: Session) -> Result<()> {
        let history = session.stack.history(None).await?;
        let Some(last) = history.iter().find(|entry| entry.records_settings()) else {
            return Err(failure!(
                "stack `{}` has had no update to take settings from",
                session.stack.name().stack()
            )
            .with_hint("give it settings with `plumb config set` or `plumb config cp`"));
        };
        let settings = &mut session.settings;
        let names: Vec<_> = settings.entries().map(|(name, _)| name.clone()).collect();
        for name in names.into_iter().filter(|name| !last.config.contains_key(&**name)) {
            settings.remove(&ConfigKey::whole(name))?;
        }
        for (name, stored) in &last.config {
            let (key, stored) =
                (ConfigKey::parse(name, &session.project.name)?, json::parse_exact(&stored.to_string())?);
            if settings.get(&key).cloned().map(plumb_project::as_setting).as_ref() != Some(&stored) {
                settings.set(&key, stored)?;
            }
        }
        // The secrets are under the key of their time, which may since have been changed.
        let has_key = session::provider_in(&settings.key_settings()?).is_some();
        if (settings.has_secrets() || !has_key)
            && let Some(provider) = session.stack.version(last.version).await?.secrets_provider()
        {
            session::record_key(settings, provider)?;
        }
        if !self.force {
            back_up(settings)?;
        }
        settings.save()
    }
}

fn back_up(settings: &StackSettings) -> Result<()> {
    let mut names = std::iter::successors(Some(settings.path().to_owned()), |path| {
        Some(path.with_added_extension("bak"))
    });
    if let Some(free) = names.find(|path| !path.exists()).filter(|path| path != settings.path()) {
        fs_err::copy(settings.path(), &free)?;
        terminal::note(format!("The old settings are in `{}`", plumb_project::shown(&free)));
    }
    Ok(())
}
