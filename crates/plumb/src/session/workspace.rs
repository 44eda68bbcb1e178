use std::path::PathBuf;

use plumb_core::{Failure, FailureKind, Result, failure};
use plumb_os::env;
use plumb_project::{IDENTITY_FILE, Project, StackSettings};
use plumb_state::{Backend, SecretsProvider, Stack, StackName};

use super::{
    current_backend, is_passphrase, open_backend, provider_in, record_key, refuse_to_strand_secrets,
};
use crate::{app::App, terminal};

/// The backend in use, and the project if there is one. Stacks can be named in full without a project.
#[derive(Clone)]
pub struct Workspace {
    pub app: App,
    pub project: Option<Project>,
    pub backend: Backend,
    /// May hold a password: show it through [`plumb_state::masked_url`].
    pub url: String,
}

impl Workspace {
    pub async fn open(app: &App) -> Result<Self> {
        Self::of(app, app.find_project()?).await
    }

    pub async fn of(app: &App, project: Option<Project>) -> Result<Self> {
        let url = current_backend(app, project.as_ref())?;
        Ok(Self { backend: open_backend(app, &url).await?, app: app.clone(), project, url })
    }

    pub fn project_name(&self) -> Option<&str> {
        self.project.as_ref().map(|project| &*project.name)
    }

    /// Reads a stack's name as the user typed it.
    pub fn name(&self, typed: &str) -> Result<StackName> {
        if self.project.is_none() && !is_qualified(typed) {
            return Err(self.app.no_project());
        }
        StackName::parse(typed, self.project_name())
    }

    /// Like [`Self::name`], but a folder that is no project becomes one, for Terraform files.
    pub fn name_for_new_stack(&mut self, typed: &str) -> Result<StackName> {
        if self.project.is_none() && !is_qualified(typed) {
            StackName::parse(typed, Some("project"))?;
            let project = Project::identify(&self.app.folder)?;
            terminal::note(format!(
                "This folder is now the Terraform project `{}`. Commit `{IDENTITY_FILE}`.",
                project.name
            ));
            self.project = Some(project);
        }
        self.name(typed)
    }

    /// A stack's name as the user would type it here.
    pub fn shown(&self, name: &StackName) -> String {
        name.relative_to(self.project_name().filter(|_| !self.app.flags.fully_qualify_stack_names))
    }

    /// The stack that `PULUMI_STACK` or `stack select` names, which may no longer exist.
    pub fn selected(&self) -> Result<Option<StackName>> {
        let typed = match (env::variable("PULUMI_STACK"), &self.project) {
            (None, Some(project)) => self.app.home.selected_stack(project, &self.selection_key())?,
            (typed, _) => typed,
        };
        typed.map(|typed| self.name(&typed)).transpose()
    }

    pub fn select(&self, name: Option<&StackName>) -> Result<()> {
        let Some(project) = &self.project else { return Ok(()) };
        let name = name.map(|name| name.relative_to(self.project_name()));
        self.app.home.select_stack(project, &self.selection_key(), name.as_deref())
    }

    /// The stack that is named, or else selected, or else chosen now.
    pub async fn stack(&self, typed: Option<&str>) -> Result<Stack> {
        let name = match typed.filter(|typed| !typed.is_empty()) {
            Some(typed) => Some(self.name(typed)?),
            None => self.selected()?,
        };
        match name {
            Some(name) => self.backend.stack(&name).await,
            None => self.choose().await,
        }
    }

    /// Asks for one of the project's stacks, or for a new one, and selects it.
    pub async fn choose(&self) -> Result<Stack> {
        let project = self.project_name().ok_or_else(|| self.app.no_project())?;
        let names = self.backend.list(Some(project)).await?;
        if !self.app.terminal.interactive {
            return Err(none_selected(&names));
        }
        let mut choices: Vec<String> = names.iter().map(|name| self.shown(name)).collect();
        choices.push("<create a new stack>".into());
        let stack = match names.get(terminal::choose("Stack", &choices)?) {
            Some(name) => self.backend.handle(name),
            None => self.create(&self.name(&terminal::ask("Name of the new stack")?)?, None).await?,
        };
        self.select(Some(stack.name()))?;
        Ok(stack)
    }

    /// Creates a stack. Its key is the one that its settings file already names, or else a new one.
    pub async fn create(&self, name: &StackName, secrets_provider: Option<&str>) -> Result<Stack> {
        if self.exists(name).await? {
            return Err(failure!("stack '{name}' already exists")
                .with_hint(format!("use it with `plumb stack select {}`", self.shown(name))));
        }
        let mut settings =
            self.settings_path(name).map(|path| StackSettings::load(&path, name.project())).transpose()?;
        let provider = self.key_for_new_stack(settings.as_ref(), secrets_provider).await?;
        let stack = self.backend.create(name, Some(&provider)).await?;
        if let Some(settings) = &mut settings {
            record_key(settings, &provider)?;
            settings.save()?;
        }
        terminal::note(format!("Created stack `{}`", self.shown(name)));
        Ok(stack)
    }

    /// The stack that is named. If there is none, it is created and selected.
    pub async fn stack_or_new(&mut self, typed: &str) -> Result<Stack> {
        let name = self.name_for_new_stack(typed)?;
        if self.exists(&name).await? {
            return Ok(self.backend.handle(&name));
        }
        let stack = self.create(&name, None).await?;
        self.select(Some(&name)).map(|()| stack)
    }

    pub async fn exists(&self, name: &StackName) -> Result<bool> {
        match self.backend.stack(name).await {
            Err(failure) if failure.kind == FailureKind::NoStack => Ok(false),
            found => found.map(|_| true),
        }
    }

    /// The settings file of a stack of this project.
    pub fn settings_path(&self, name: &StackName) -> Option<PathBuf> {
        let project = self.project.as_ref().filter(|project| *project.name == *name.project())?;
        Some(project.settings_path(name.stack()))
    }

    /// Drops what is kept outside the backend about a stack that has been removed.
    pub fn forget(&self, name: &StackName, keep_settings: bool) -> Result<()> {
        if let Some(path) = self.settings_path(name).filter(|path| !keep_settings && path.exists()) {
            fs_err::remove_file(path)?;
        }
        if self.selected()?.as_ref() == Some(name) { self.select(None) } else { Ok(()) }
    }

    async fn key_for_new_stack(
        &self,
        settings: Option<&StackSettings>,
        wanted: Option<&str>,
    ) -> Result<SecretsProvider> {
        let recorded = settings.map(StackSettings::key_settings).transpose()?.unwrap_or_default();
        let kind = wanted.filter(|kind| !matches!(*kind, "" | "default")).or(recorded.provider.as_deref());
        let is_recorded_kind = kind == recorded.provider.as_deref()
            || (is_passphrase(kind) && is_passphrase(recorded.provider.as_deref()));
        if let Some(provider) = provider_in(&recorded).filter(|_| is_recorded_kind) {
            return Ok(provider);
        }
        settings.map_or(Ok(()), refuse_to_strand_secrets)?;
        Ok(self.backend.keyring().create(kind.unwrap_or_default()).await?.provider().clone())
    }

    fn selection_key(&self) -> String {
        plumb_state::masked_url(&self.url)
    }
}

fn is_qualified(typed: &str) -> bool {
    typed.matches('/').count() >= 2
}

fn none_selected(names: &[StackName]) -> Failure {
    let hint = match names.first() {
        Some(name) => format!("pass `--stack`, or run `plumb stack select {}`", name.stack()),
        None => "create one with `plumb stack init dev`".to_owned(),
    };
    failure!("no stack selected").with_hint(hint).of_kind(FailureKind::NoStack)
}
