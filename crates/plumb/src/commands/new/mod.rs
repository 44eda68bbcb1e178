mod template;

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use plumb_core::{Result, Segment, failure, text};
use plumb_project::Project;

use self::template::Template;
use crate::{
    app::App,
    session::{ConfigFlags, Session, Workspace},
    terminal,
};

/// Start a project from a built-in template, with a stack and its dependencies
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plumb new typescript\n  plumb new python --dir infra --name shop --stack prod"
)]
pub struct Arguments {
    template: Option<Template>,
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
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    settings: ConfigFlags,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let names: Vec<String> = Template::value_variants().iter().map(|template| template.name()).collect();
        if self.list_templates {
            return terminal::print(names.join("\n"));
        }
        let template = self.template.map_or_else(|| self.choose(app, &names), Ok)?;
        let folder = app.folder.join(self.dir.clone().unwrap_or_default());
        self.check(template, &folder)?;
        fs_err::create_dir_all(&folder)?;
        let app = App { folder: dunce::canonicalize(folder)?, ..app.clone() };
        let project = self.write(template, &app.folder)?;
        terminal::note(format!("Created project `{}`", project.name));
        if !self.generate_only {
            self.prepare(&app)
                .await
                .map_err(|failure| failure.within("the files are written, but the project is not ready"))?;
        }
        let enter =
            self.dir.iter().map(|dir| format!("cd {} && ", text::shell_quote(&dir.to_string_lossy())));
        let first = if self.generate_only { "plumb install && plumb stack init dev && " } else { "" };
        terminal::note(format!("To deploy it, run `{}{first}plumb up`", enter.collect::<String>()));
        Ok(())
    }

    fn choose(&self, app: &App, names: &[String]) -> Result<Template> {
        let terminal =
            terminal::Terminal { interactive: app.terminal.interactive && !self.yes, ..app.terminal };
        terminal
            .require_person("a template must be chosen", &format!("name one of: {}", names.join(", ")))?;
        Ok(Template::value_variants()[terminal::choose("Template", names)?])
    }

    /// Refuses before anything is written.
    fn check(&self, template: Template, folder: &Path) -> Result<()> {
        self.name.as_deref().map_or(Ok(()), Project::check_name)?;
        plumb_state::StackName::parse(&self.stack, Some("project"))?;
        let names = template.files().iter().map(|(name, _)| *name).filter(|name| *name != ".gitignore");
        match names
            .chain(["Pulumi.yaml", plumb_project::IDENTITY_FILE])
            .find(|name| folder.join(name).exists())
        {
            Some(name) if !self.force => {
                Err(failure!("`{}` already exists", plumb_project::shown(&folder.join(name)))
                    .with_hint("choose another folder with `--dir`, or overwrite with `--force`"))
            }
            _ => Ok(()),
        }
    }

    fn write(&self, template: Template, folder: &Path) -> Result<Project> {
        for (name, content) in template.files() {
            if *name != ".gitignore" || !folder.join(name).exists() {
                fs_err::write(folder.join(name), content)?;
            }
        }
        let (mut document, name) = if template == Template::Hcl {
            let project = Project::identify(folder)?;
            (project.document, project.name.to_string())
        } else {
            let name = Project::name_from(&folder.file_name().unwrap_or_default().to_string_lossy());
            (Project::load(&folder.join("Pulumi.yaml"))?.document, name)
        };
        document.set(&[Segment::Key("name".into())], self.name.clone().unwrap_or(name).into())?;
        if let Some(description) = &self.description {
            document.set(&[Segment::Key("description".into())], description.as_str().into())?;
        }
        document.save()?;
        Project::load(document.path())
    }

    async fn prepare(&self, app: &App) -> Result<()> {
        let workspace = Workspace::open(app).await?;
        let name = workspace.name(&self.stack)?;
        let stack = workspace.create(&name, self.secrets_provider.as_deref()).await?;
        workspace.select(Some(&name))?;
        Session::of(workspace, stack, None)?.set_config(&self.settings)?;
        if app.project()?.is_hcl() { Ok(()) } else { super::install::Arguments::default().run(app).await }
    }
}
