use plumb_core::{Context, Result, failure, text};
use plumb_state::{Ask, Keyring, SecretsProvider};

use crate::{
    app::App,
    session::{self, Session, StackFlags},
    terminal,
};

/// Encrypt the stack's settings and state with a new key
///
/// To change a passphrase without a terminal, give the old one in PULUMI_CONFIG_PASSPHRASE and the
/// new one on standard input.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plumb stack change-secrets-provider awskms://alias/prod\n  \
    plumb stack change-secrets-provider passphrase < new-passphrase.txt")]
pub struct Arguments {
    /// `passphrase`, or a key's URL
    provider: String,
    #[command(flatten)]
    flags: StackFlags,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let mut session = Session::open(app, &self.flags).await?;
        let (old, stack) = (session.secrets().await?, session.stack.clone());
        let keyring = self.keyring_for_new_key(app, old.provider())?;
        let new = keyring.create(&self.provider).await?;
        session.settings.change_key(&old, &new)?;
        session::record_key(&mut session.settings, new.provider())?;
        session::with_lock(&stack, async |lock| {
            let before = lock.read()?.clone();
            let snapshot = match before.open(stack.backend().keyring()).await {
                Ok(snapshot) => snapshot,
                // An earlier attempt may have been killed after it wrote the state.
                Err(failure) => before.open(&keyring).await.map_err(|_| failure)?,
            };
            lock.save(&snapshot, &new).await?;
            if let Err(failure) = session.settings.save() {
                let undone = lock.import(before).await;
                undone.context("only the state has the new key, until this command is run again")?;
                return Err(failure);
            }
            Ok(session::edit_record("stack change-secrets-provider"))
        })
        .await?;
        terminal::note(
            "The settings and the state now use the new key. The old one still opens the state's `.bak` file, \
             until the next update, and the earlier versions, until `plumb stack history prune --keep 1`.",
        );
        Ok(())
    }

    /// The environment holds the old passphrase, so a new one must come from elsewhere.
    fn keyring_for_new_key(&self, app: &App, old: &SecretsProvider) -> Result<Keyring> {
        let keyring = session::keyring(app);
        if !(session::is_passphrase(Some(&self.provider))
            && matches!(old, SecretsProvider::Passphrase { .. }))
        {
            return Ok(keyring);
        }
        if app.terminal.interactive {
            return Ok(keyring.with_passphrase(session::ask_for_passphrase(Ask::New)?));
        }
        let input = session::read_input(None)?;
        let missing = || failure!("no new passphrase was given").with_hint("pipe it to standard input");
        Ok(keyring.with_passphrase(text::decode(&input)?.lines().next().ok_or_else(missing)?.trim()))
    }
}
