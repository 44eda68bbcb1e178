//! Moving a state from Terraform into a stack, and back.

use std::path::Path;

use plumb_core::{Resource, Result, Role, Snapshot, failure, text};
use plumb_hcl::Survey;
use plumb_os::env;
use plumb_state::Stack;
use plumb_tfstate::{Layout, StateFile, notes};

use crate::{
    app::App,
    session::{self, Workspace},
    terminal,
};

pub(super) const LOCAL_STATE: &str = "terraform.tfstate";
pub(super) const WORKSPACE_VARIABLE: &str = "TF_WORKSPACE";
pub(super) const WORKSPACES_FOLDER: &str = "terraform.tfstate.d";
/// The name of a stack that adoption has to create unasked, in the default workspace.
const FIRST_STACK: &str = "dev";

pub struct Adoption<'a> {
    pub file: StateFile,
    pub path: Option<&'a Path>,
    pub stack: Option<&'a str>,
    pub workspace: Option<&'a str>,
    pub force: bool,
}

impl Adoption<'_> {
    pub async fn run(self, app: &App) -> Result<()> {
        // A state that is not in one of Terraform's own places was pulled, from the selected workspace.
        let is_pulled = !self.path.is_some_and(|path| path.ends_with(LOCAL_STATE));
        let selected = is_pulled.then(|| selected_workspace(&app.folder)).transpose()?.flatten();
        Adoption { workspace: self.workspace.or(selected.as_deref()), ..self }.adopt(app).await
    }

    async fn adopt(self, app: &App) -> Result<()> {
        // A state that cannot be adopted must leave no project or stack behind.
        plumb_tfstate::adopt(&self.file, &Layout::of_stack(FIRST_STACK, FIRST_STACK))?;
        let mut workspace = Workspace::open(app).await?;
        if let Some(project) = workspace.project.as_ref().filter(|project| !project.is_hcl()) {
            return Err(failure!(
                "this is a Terraform state, but `{}` is a `{}` project",
                project.name,
                project.runtime
            )
            .with_hint("run the command in the folder that has the `.tf` files"));
        }
        let stack = self.destination(&mut workspace).await?;
        let mut snapshot = plumb_tfstate::adopt(&self.file, &layout(&stack))?;
        session::with_lock(&stack, async |lock| {
            let old = lock.read()?.masked()?;
            self.check_replaceable(&old, &stack).await?;
            let name = self.terraform_workspace().unwrap_or(notes::workspace(&old));
            if name != notes::DEFAULT_WORKSPACE {
                snapshot.notes.insert(notes::WORKSPACE, name);
            }
            let key = session::key_of_state(&stack, lock).await?;
            lock.save(&snapshot, &key).await?;
            Ok(session::edit_record("stack import"))
        })
        .await?;
        let count =
            |role, noun| text::count(objects(&snapshot).filter(|entry| entry.role() == role).count(), noun);
        let (managed, data) = (count(Role::Managed, "object"), count(Role::Data, "data source"));
        terminal::note(format!("Adopted {managed} and {data} into `{}`", workspace.shown(stack.name())));
        if let Some(name) = snapshot.notes.get_str(notes::WORKSPACE) {
            terminal::note(format!(
                "`terraform.workspace` is `{name}`; `--workspace` gives it another value."
            ));
        }
        let survey =
            workspace.project.as_ref().and_then(|project| Survey::of(&project.program_folder()).ok());
        survey.iter().flat_map(unused_settings).for_each(terminal::note);
        Ok(())
    }

    /// The one that is given, or else the one whose folder the file is in.
    fn terraform_workspace(&self) -> Option<&str> {
        let folder = self
            .path
            .and_then(Path::parent)
            .filter(|folder| folder.parent().is_some_and(|all| all.ends_with(WORKSPACES_FOLDER)));
        self.workspace.or_else(|| folder?.file_name()?.to_str())
    }

    /// The stack that is named or selected. A named one is created if need be, and so is a project's first.
    async fn destination(&self, workspace: &mut Workspace) -> Result<Stack> {
        let has_stacks = match workspace.project_name() {
            Some(project) => !workspace.backend.list(Some(project)).await?.is_empty(),
            None => false,
        };
        let first = self
            .terraform_workspace()
            .filter(|name| *name != notes::DEFAULT_WORKSPACE)
            .unwrap_or(FIRST_STACK);
        let from_environment = env::variable("PULUMI_STACK");
        let Some(typed) = self.stack.or(from_environment.as_deref()).or((!has_stacks).then_some(first))
        else {
            return workspace.stack(None).await;
        };
        workspace.stack_or_new(typed).await
    }

    /// The file must be what the stack holds, or a later state of it.
    async fn check_replaceable(&self, old: &Snapshot, stack: &Stack) -> Result<()> {
        let tracked = objects(old).filter(|entry| entry.role() == Role::Managed).count() + old.pending.len();
        if self.force || tracked == 0 {
            return Ok(());
        }
        let adopted = notes::adopted_serial(old).unwrap_or_default();
        let is_as_adopted = old.notes.contains_key(notes::UNTIL_UPDATE);
        let exported = adopted.saturating_add(stack.latest_version().await?.unwrap_or_default() + 1);
        let fault = if self.file.lineage() != old.notes.get_str(notes::LINEAGE) {
            "the file is of another lineage"
        } else if self.file.serial() < if is_as_adopted { adopted } else { exported } {
            "the file is older than the stack"
        } else {
            return Ok(());
        };
        Err(failure!(
            "{fault}, and would make plumb forget the {} that the stack tracks",
            text::count(tracked, "object")
        )
        .with_hint("adopt it into another stack with `--stack NAME`, or pass `--force`"))
    }
}

/// The workspace that Terraform would use in a folder, if one has been chosen.
fn selected_workspace(folder: &Path) -> Result<Option<String>> {
    if let Some(name) = plumb_os::env::variable(WORKSPACE_VARIABLE) {
        return Ok(Some(name));
    }
    let data = folder.join(plumb_os::env::path("TF_DATA_DIR").unwrap_or(".terraform".into()));
    let written = plumb_os::unless_missing(fs_err::read_to_string(data.join("environment")))?;
    Ok(written.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()))
}

/// A version of the stack, or else its present state, as a Terraform state file. This exposes secrets.
pub async fn terraform_state(stack: &Stack, version: Option<u64>) -> Result<String> {
    let (deployment, revisions) = match version {
        Some(version) => (stack.version(version).await?, version),
        None => (stack.read().await?, stack.latest_version().await?.unwrap_or_default()),
    };
    let snapshot = deployment.open(stack.backend().keyring()).await?;
    for operation in snapshot.pending.iter().filter(|_| version.is_none()) {
        terminal::warn(format!(
            "an operation on `{}` never finished, which Terraform's format cannot say; settle it with `plumb refresh`",
            operation.resource.label()
        ));
    }
    plumb_tfstate::export(&snapshot, &layout(stack), revisions)
}

/// What the `terraform` block says about a state that is no longer the one in use.
pub(super) fn unused_settings(survey: &Survey) -> Vec<String> {
    let store = survey.store.as_ref().map(|(block, place)| {
        format!("The `{block}` block at {place} is unused: the state is in the stack.")
    });
    let encryption = survey
        .encrypts_state
        .then(|| "The `encryption` block is unused: the stack's key encrypts its secrets.".to_owned());
    store.into_iter().chain(encryption).collect()
}

fn layout(stack: &Stack) -> Layout {
    Layout::of_stack(stack.name().stack(), stack.name().project())
}

fn objects(snapshot: &Snapshot) -> impl Iterator<Item = &Resource> {
    snapshot.resources.iter().map(|entry| &**entry).filter(|entry| entry.custom && !entry.urn.is_provider())
}
