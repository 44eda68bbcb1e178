//! What every command starts from.

use std::path::PathBuf;

use plumb_core::{Context, FailureKind, Result, failure};
use plumb_os::env;
use plumb_project::{Home, Project};

use crate::{arguments::GlobalFlags, terminal::Terminal};

/// The user and their surroundings. Making one reads no file.
#[derive(Clone, Debug)]
pub struct App {
    pub flags: GlobalFlags,
    pub terminal: Terminal,
    pub home: Home,
    /// The working directory, absolute.
    pub folder: PathBuf,
}

impl App {
    pub fn new(flags: GlobalFlags) -> Result<Self> {
        let terminal = Terminal::new(&flags)?;
        flags.refuse_unsupported()?;
        let folder = std::env::current_dir().context("cannot find the working directory")?;
        Ok(Self { flags, terminal, home: home()?, folder })
    }

    /// The project that the working directory belongs to, if any.
    pub fn find_project(&self) -> Result<Option<Project>> {
        Project::find(&self.folder)
    }

    pub fn project(&self) -> Result<Project> {
        self.find_project()?.ok_or_else(|| self.no_project())
    }

    pub fn no_project(&self) -> plumb_core::Failure {
        if plumb_project::has_terraform_files(&self.folder) {
            let hint = match self.folder.join("terraform.tfstate").exists() {
                true => "adopt its state with `plumb stack import --stack dev --file terraform.tfstate`",
                false => "run `plumb stack init dev`",
            };
            return failure!("this Terraform folder has no stack yet")
                .with_hint(hint)
                .of_kind(FailureKind::NoStack);
        }
        failure!(
            "no Pulumi.yaml project file found in `{}` or above, and no Terraform files",
            self.folder.display()
        )
        .with_hint("change to a project's folder, or start one with `plumb new`")
    }
}

fn home() -> Result<Home> {
    let folder = env::path("PULUMI_HOME").or_else(|| Some(std::env::home_dir()?.join(".pulumi")));
    let folder =
        folder.ok_or_else(|| failure!("cannot find the home folder").with_hint("set `PULUMI_HOME`"))?;
    let folder = std::path::absolute(folder)?;
    Ok(Home {
        credentials_folder: env::path("PULUMI_CREDENTIALS_PATH").unwrap_or_else(|| folder.clone()),
        folder,
    })
}
