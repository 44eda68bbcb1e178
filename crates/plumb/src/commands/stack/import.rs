use std::path::PathBuf;

use plumb_core::{Context, Failure, Result, failure, text};
use plumb_project::StackSettings;
use plumb_state::{Deployment, SecretsProvider, Stack};
use plumb_tfstate::StateFile;

use super::Chosen;
use crate::{
    app::App,
    session::{self, Workspace},
    terminal,
    terraform::Adoption,
};

/// Replace the stack's state with an exported one, or adopt a Terraform state
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plumb stack import --file state.json\n  plumb stack import --file terraform.tfstate"
)]
pub struct Arguments {
    #[command(flatten)]
    stack: Chosen,
    /// Read a file, in place of standard input
    #[arg(long)]
    file: Option<PathBuf>,
    /// Import a state that is inconsistent, is another stack's, or is under another passphrase
    #[arg(short, long)]
    force: bool,
    /// For a Terraform state: the value of `terraform.workspace` from now on
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let bytes = session::read_input(self.file.as_deref())?;
        let origin =
            self.file.as_ref().map_or("standard input".into(), |path| format!("`{}`", path.display()));
        if StateFile::is_one(&bytes) {
            let file = StateFile::parse(&bytes).with_context(|| format!("cannot adopt {origin}"))?;
            let (path, stack) = (self.file.as_deref(), self.stack.stack.as_deref());
            let adoption =
                Adoption { file, path, stack, workspace: self.workspace.as_deref(), force: self.force };
            return adoption.run(app).await.with_context(|| format!("cannot adopt {origin}"));
        }
        if self.workspace.is_some() {
            return Err(failure!("`--workspace` is only for a Terraform state, and {origin} is not one")
                .with_hint("leave it out"));
        }
        let deployment = Deployment::parse(&bytes).with_context(|| format!("cannot import {origin}"))?;
        let (workspace, mut stack) = self.stack.open(app).await?;
        self.check(&deployment, &stack)?;
        if !self.force {
            check_passphrase(&deployment, &workspace, &stack).await?;
        }
        let count = text::count(deployment.entries().len(), "resource");
        let pending = deployment.masked()?.pending.len();
        if self.force {
            stack = session::open_backend_unchecked(app, &workspace.url).await?.handle(stack.name());
        }
        session::with_lock(&stack, async |lock| {
            lock.import(deployment).await?;
            Ok(session::edit_record("stack import"))
        })
        .await?;
        if pending > 0 {
            terminal::warn(format!(
                "the state lists {}; settle that with `plumb refresh`",
                text::count(pending, "unfinished operation")
            ));
        }
        terminal::note(format!("Imported {count} into `{}`", workspace.shown(stack.name())));
        Ok(())
    }

    fn check(&self, deployment: &Deployment, stack: &Stack) -> Result<()> {
        if let Some(SecretsProvider::Other { kind, .. }) = deployment.secrets_provider()
            && deployment.has_ciphertext()
        {
            return Err(failure!(
                "the state's secrets are encrypted by the `{kind}` provider, which plumb cannot use"
            )
            .with_hint("export it again with `pulumi stack export --show-secrets`"));
        }
        let name = stack.name().stack();
        let foreign = deployment.entries().iter().find(|entry| entry.urn.stack() != name);
        let foreign =
            foreign.map(|entry| failure!("`{}` is from a different stack than `{name}`", entry.urn));
        let faults: Vec<Failure> = foreign.into_iter().chain(deployment.verify().err()).collect();
        match faults.first() {
            Some(fault) if !self.force => {
                Err(fault.clone().with_hint("pass `--force` to import it all the same"))
            }
            _ => {
                faults.into_iter().for_each(terminal::warn);
                Ok(())
            }
        }
    }
}

/// A command is given one passphrase, so none could open a stack whose settings and state need two.
async fn check_passphrase(deployment: &Deployment, workspace: &Workspace, stack: &Stack) -> Result<()> {
    let is_passphrase = |key: &SecretsProvider| matches!(key, SecretsProvider::Passphrase { .. });
    let theirs =
        deployment.secrets_provider().filter(|key| is_passphrase(key) && !deployment.has_plaintext());
    let (Some(theirs), Some(path)) =
        (theirs.filter(|_| deployment.has_ciphertext()), workspace.settings_path(stack.name()))
    else {
        return Ok(());
    };
    let settings = StackSettings::load(&path, stack.name().project())?;
    let own = session::provider_in(&settings.key_settings()?);
    let Some(own) = own.filter(|own| is_passphrase(own) && own != theirs) else { return Ok(()) };
    let keyring = workspace.backend.keyring();
    if keyring.open(&own).await.is_ok() == keyring.open(theirs).await.is_ok() {
        return Ok(());
    }
    Err(failure!("the state's secrets are under another passphrase than `{}`", plumb_project::shown(&path))
        .with_hint(
            "export it with `--show-secrets` under its own passphrase, then import that under the stack's",
        ))
}
