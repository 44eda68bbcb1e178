//! Keeps plumb from creating again what Terraform already manages, or from acting on a stale copy of its state.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use plumb_core::{
    Conventions, Diagnostic, Monitor, Program, Result, RunKind, Snapshot, async_trait, failure,
    text::shell_quote,
};
use plumb_hcl::{Hcl, Survey};
use plumb_state::Stack;
use plumb_tfstate::{StateFile, notes};
use tokio::sync::OnceCell;

use super::state::{LOCAL_STATE, WORKSPACE_VARIABLE, WORKSPACES_FOLDER, terraform_state, unused_settings};

pub struct Guarded {
    inner: Hcl,
    folder: PathBuf,
    stack: Stack,
    fresh: bool,
    checked: OnceCell<()>,
}

impl Guarded {
    pub fn new(inner: Hcl, folder: PathBuf, stack: Stack, fresh: bool) -> Self {
        Self { inner, folder, stack, fresh, checked: OnceCell::new() }
    }

    async fn check(&self, monitor: &dyn Monitor) -> Result<()> {
        let (prior, survey) = (monitor.prior(), Survey::of(&self.folder)?);
        let workspace = plumb_hcl::workspace(monitor.run(), prior);
        refuse_other_workspace(&workspace)?;
        if prior.resources.is_empty() && self.stack.latest_version().await?.is_none() {
            let may_create = monitor.run().kind == RunKind::Update && !self.fresh;
            return if may_create { self.refuse_to_start_over(&survey) } else { Ok(()) };
        }
        self.refuse_stale_copy(prior, &workspace).await?;
        unused_settings(&survey).into_iter().for_each(|note| monitor.events().report(Diagnostic::info(note)));
        Ok(())
    }

    fn refuse_to_start_over(&self, survey: &Survey) -> Result<()> {
        let import = format!("plumb stack import --stack {}", shell_quote(self.stack.name().stack()));
        let otherwise = "to create everything afresh, pass `--fresh`";
        if let Some((block, place)) = &survey.store {
            return Err(failure!("this stack is new, but the `{block}` block at {place} says that Terraform keeps a state elsewhere")
                .with_hint(format!("adopt it with `tofu state pull | {import}`; {otherwise}")));
        }
        let workspaces =
            fs_err::read_dir(self.folder.join(WORKSPACES_FOLDER)).into_iter().flatten().flatten();
        let workspaces = workspaces.map(|entry| local_state(&entry.file_name().to_string_lossy()));
        for path in [local_state(notes::DEFAULT_WORKSPACE)].into_iter().chain(workspaces) {
            // One that cannot be read may still track objects.
            if self.read(&path).is_some_and(|file| !file.is_ok_and(|file| file.is_empty())) {
                let path = path.to_string_lossy();
                return Err(failure!("this stack is new, but `{path}` already tracks objects").with_hint(
                    format!("adopt them with `{import} --file {}`; {otherwise}", shell_quote(&path)),
                ));
            }
        }
        Ok(())
    }

    async fn refuse_stale_copy(&self, prior: &Snapshot, workspace: &str) -> Result<()> {
        let path = local_state(workspace);
        let Some(Ok(file)) = self.read(&path) else { return Ok(()) };
        let adopted = notes::adopted_serial(prior).unwrap_or_default();
        let is_ahead = file.lineage() == prior.notes.get_str(notes::LINEAGE) && file.serial() > adopted;
        if !is_ahead || self.is_own_export(&file, file.serial() - adopted - 1).await {
            return Ok(());
        }
        let (path, stack) = (path.to_string_lossy(), shell_quote(self.stack.name().stack()));
        Err(failure!("Terraform has changed `{path}` since this stack parted from it: its serial is now {}", file.serial()).with_hint(format!(
            "adopt it again with `plumb stack import --stack {stack} --file {}`; if the stack is the one to keep, move the file away",
            shell_quote(&path)
        )))
    }

    /// An export's serial tells which version of the stack it was made from.
    async fn is_own_export(&self, file: &StateFile, version: u64) -> bool {
        let exported = terraform_state(&self.stack, Some(version)).await;
        exported
            .and_then(|text| StateFile::parse(text.as_bytes()))
            .is_ok_and(|exported| exported.has_same_content(file))
    }

    /// `None` if there is no such file, or nothing in it.
    fn read(&self, path: &Path) -> Option<Result<StateFile>> {
        let path =
            Some(self.folder.join(path)).filter(|path| path.metadata().is_ok_and(|file| file.len() > 0))?;
        Some(fs_err::read(path).map_err(Into::into).and_then(|bytes| StateFile::parse(&bytes)))
    }
}

/// The variable chooses Terraform's state, so whoever sets it may mean another stack.
fn refuse_other_workspace(own: &str) -> Result<()> {
    let Some(other) = plumb_os::env::variable(WORKSPACE_VARIABLE).filter(|name| name != own) else {
        return Ok(());
    };
    Err(failure!("`{WORKSPACE_VARIABLE}` is `{other}`, but this stack's workspace is `{own}`").with_hint(
        format!(
            "choose that workspace's stack with `--stack`, or unset the variable; if this is the one, run \
         `plumb config set terraform:workspace {}`",
            shell_quote(&other)
        ),
    ))
}

/// Where Terraform keeps a workspace's state when there is no backend.
fn local_state(workspace: &str) -> PathBuf {
    match workspace {
        notes::DEFAULT_WORKSPACE => LOCAL_STATE.into(),
        other => [WORKSPACES_FOLDER, other, LOCAL_STATE].iter().collect(),
    }
}

#[async_trait]
impl Program for Guarded {
    fn conventions(&self) -> Conventions {
        self.inner.conventions()
    }

    async fn run(&self, monitor: Arc<dyn Monitor>) -> Result<()> {
        self.checked.get_or_try_init(|| self.check(&*monitor)).await?;
        self.inner.run(monitor).await
    }
}
