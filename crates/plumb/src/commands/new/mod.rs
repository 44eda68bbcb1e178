mod template;

use std::path::{Path, PathBuf};

use plumb_core::{Context, Result, Segment, failure, text};
use plumb_project::{Document, IDENTITY_FILE, Project};

use self::template::File;
use crate::{
    app::App,
    session::{ConfigFlags, Session, Workspace},
    terminal,
};

const PROJECT_FILE: &str = "Pulumi.yaml";

/// Start a project from a template, with a stack and its dependencies
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plumb new typescript\n  plumb new python --dir infra --name shop --stack prod"
)]
pub struct Arguments {
    /// typescript, python, go, yaml, hcl, or the folder of a template
    template: Option<String>,
    /// The project's name [default: the folder's]
    #[arg(short, long)]
    name: Option<String>,
    /// The project's description
    #[arg(short, long)]
    description: Option<String>,
    /// The stack to create
    #[arg(short, long, default_value = "dev")]
    stack: String,
    /// The folder to write to, which is made if needed
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// Overwrite files that have the same names as the template's
    #[arg(short, long)]
    force: bool,
    /// Only write the files
    #[arg(short, long, conflicts_with_all = ["config", "secrets_provider"])]
    generate_only: bool,
    /// `passphrase`, or a key's URL
    #[arg(long, value_name = "PROVIDER")]
    secrets_provider: Option<String>,
    /// Print the templates' names
    #[arg(short, long)]
    list_templates: bool,
    /// No template is downloaded, with or without this.
    #[arg(long, hide = true)]
    offline: bool,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    settings: ConfigFlags,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        if self.list_templates {
            return terminal::print(template::names().join("\n"));
        }
        let mut files = template::files(&self.template.clone().map_or_else(|| self.choose(app), Ok)?)?;
        let folder = app.folder.join(self.dir.clone().unwrap_or_default());
        files.retain(|file| file.path != Path::new(".gitignore") || !folder.join(&file.path).exists());
        self.check(&files, &folder)?;
        fs_err::create_dir_all(&folder)?;
        let app = App { folder: dunce::canonicalize(folder)?, ..app.clone() };
        let project = self.write(&files, &app.folder)?;
        terminal::note(format!("Created project `{}`", project.name));
        if !self.generate_only {
            self.prepare(&app).await.context("the files are written, but the project is not ready")?;
        }
        let enter =
            self.dir.iter().map(|dir| format!("cd {} && ", text::shell_quote(&dir.to_string_lossy())));
        let first =
            if self.generate_only { format!("{} && ", self.remaining_steps()) } else { String::new() };
        terminal::note(format!("To deploy it, run `{}{first}plumb up`", enter.collect::<String>()));
        Ok(())
    }

    /// The commands that make the written files a project that is ready to deploy.
    fn remaining_steps(&self) -> String {
        format!("plumb install && plumb stack init {}", text::shell_quote(&self.stack))
    }

    fn choose(&self, app: &App) -> Result<String> {
        let mut names = template::names();
        let terminal =
            terminal::Terminal { interactive: app.terminal.interactive && !self.yes, ..app.terminal };
        terminal
            .require_person("a template must be chosen", &format!("name one of: {}", names.join(", ")))?;
        Ok(names.remove(terminal::choose("Template", &names)?))
    }

    /// Refuses before anything is written.
    fn check(&self, files: &[File], folder: &Path) -> Result<()> {
        self.name.as_deref().map_or(Ok(()), Project::check_name)?;
        plumb_state::StackName::parse(&self.stack, Some("project"))?;
        let paths = files.iter().map(|file| &*file.path).chain([PROJECT_FILE, IDENTITY_FILE].map(Path::new));
        match paths.map(|path| folder.join(path)).find(|path| path.exists()) {
            Some(path) if !self.force => Err(failure!("`{}` already exists", plumb_project::shown(&path))
                .with_hint("choose another folder with `--dir`, or overwrite with `--force`")),
            _ => Ok(()),
        }
    }

    fn write(&self, files: &[File], folder: &Path) -> Result<Project> {
        let (path, name) = if files.iter().any(|file| file.path == Path::new(PROJECT_FILE)) {
            (PROJECT_FILE, Project::name_from(&folder.file_name().unwrap_or_default().to_string_lossy()))
        } else {
            (IDENTITY_FILE, Project::identify(folder)?.name.to_string())
        };
        let name = self.name.clone().unwrap_or(name);
        for file in files {
            // In the project file the description is set as a value, since as raw text it could break the YAML.
            let description = self.description.as_deref().filter(|_| file.path != Path::new(path));
            file.write(folder, &name, description.unwrap_or_default())?;
        }
        let mut document = Document::load(&folder.join(path))?;
        let key = |name: &str| [Segment::Key(name.into())];
        document.set(&key("name"), name.into())?;
        document.remove(&key("template"))?;
        if let Some(description) = &self.description {
            document.set(&key("description"), description.as_str().into())?;
        }
        document.save()?;
        Project::load(document.path())
    }

    async fn prepare(&self, app: &App) -> Result<()> {
        self.create_stack(app).await.map_err(|failure| {
            let first = failure.hint.as_deref().unwrap_or("put that right");
            let hint = format!("{first}; then, in the project's folder, run `{}`", self.remaining_steps());
            failure.with_hint(hint)
        })?;
        if app.project()?.is_hcl() {
            return Ok(());
        }
        let installed = super::install::Arguments::default().run(app).await;
        installed.hint("put that right; then, in the project's folder, run `plumb install`")
    }

    async fn create_stack(&self, app: &App) -> Result<()> {
        let workspace = Workspace::open(app).await?;
        let name = workspace.name(&self.stack)?;
        let stack = workspace.create(&name, self.secrets_provider.as_deref()).await?;
        workspace.select(Some(&name))?;
        Session::of(workspace, stack, None)?.set_config(&self.settings)
    }
}
