use std::env::consts;

use plumb_core::Result;
use plumb_state::masked_url;
use serde_json::{Value, json};

use super::whoami;
use crate::{
    app::App,
    session::Workspace,
    terminal::{self, Format},
};

/// Describe this installation, project and stack, as for a bug report
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb about")]
pub struct Arguments {
    /// The stack to describe, in place of the selected one
    #[arg(short, long)]
    stack: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let mut facts = json!({
            "cliAbout": {
                "version": env!("CARGO_PKG_VERSION"),
                "pulumiVersion": plumb_pulumi::PULUMI_VERSION,
                "terraformVersion": plumb_tfstate::LANGUAGE_VERSION,
            },
            "host": { "os": consts::OS, "arch": consts::ARCH, "home": app.home.folder.to_string_lossy() },
        });
        // Whatever is broken is likely the reason for asking, so it is reported with the rest.
        let failure = self.add_surroundings(app, &mut facts).await.err();
        if self.format.is_json() {
            facts["errors"] = failure.iter().map(|failure| failure.message.clone()).collect();
            return terminal::print_json(&facts);
        }
        let rows = ROWS.iter().filter_map(|(label, pointer)| {
            let fact = facts.pointer(pointer)?;
            Some(format!("{label:<20}{}", fact.as_str().map_or_else(|| fact.to_string(), str::to_owned)))
        });
        terminal::print(rows.collect::<Vec<_>>().join("\n"))?;
        failure.into_iter().for_each(terminal::warn);
        Ok(())
    }

    async fn add_surroundings(&self, app: &App, facts: &mut Value) -> Result<()> {
        let project = app.find_project()?;
        if let Some(project) = &project {
            facts["project"] = json!({ "name": project.name, "file": project.path().to_string_lossy() });
            facts["runtime"] = json!({ "language": project.runtime });
        }
        let workspace = Workspace::of(app, project).await?;
        facts["backend"] = json!({ "url": masked_url(&workspace.url), "user": whoami::user() });
        if self.stack.is_some() || workspace.selected()?.is_some() {
            let stack = workspace.stack(self.stack.as_deref()).await?;
            let snapshot = stack.read().await?.masked()?;
            facts["currentStack"] = json!({
                "name": stack.name().stack(),
                "fullyQualifiedName": stack.name().to_string(),
                "resourceCount": snapshot.resources.len(),
                "pendingOperationCount": snapshot.pending.len(),
            });
        }
        Ok(())
    }
}

const ROWS: [(&str, &str); 14] = [
    ("Version", "/cliAbout/version"),
    ("Follows Pulumi", "/cliAbout/pulumiVersion"),
    ("Follows OpenTofu", "/cliAbout/terraformVersion"),
    ("System", "/host/os"),
    ("Architecture", "/host/arch"),
    ("Home", "/host/home"),
    ("Project", "/project/name"),
    ("Project file", "/project/file"),
    ("Runtime", "/runtime/language"),
    ("Backend", "/backend/url"),
    ("User", "/backend/user"),
    ("Stack", "/currentStack/fullyQualifiedName"),
    ("Resources", "/currentStack/resourceCount"),
    ("Pending operations", "/currentStack/pendingOperationCount"),
];
