use plumb_core::{
    Resource, Result, Role,
    json::{Encoded, Secrets},
};
use plumb_state::{ORGANIZATION, masked_url};
use serde_json::json;

use super::{Chosen, output};
use crate::{
    app::App,
    terminal::{self, Format},
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    stack: Chosen,
    /// Print only the stack's name
    #[arg(long)]
    show_name: bool,
    /// Print each resource's ID
    #[arg(short = 'i', long)]
    show_ids: bool,
    /// Print each resource's URN
    #[arg(short = 'u', long)]
    show_urns: bool,
    /// Print secret outputs in plain text
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    format: Format,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let (workspace, stack) = self.stack.open(app).await?;
        let name = workspace.shown(stack.name());
        if self.show_name {
            return terminal::print(name);
        }
        let (deployment, outputs) = tokio::try_join!(stack.read(), output::read(&stack, self.show_secrets))?;
        let snapshot = deployment.masked()?;
        let resources = snapshot.resources.iter().filter(|entry| entry.role() != Role::Scaffolding);
        if self.format.is_json() {
            let resources = resources.map(|entry| {
                json!({ "urn": entry.urn, "type": entry.ty(), "name": entry.urn.name(), "id": entry.id, "parent": entry.parent })
            });
            return terminal::print_json(&json!({
                "organization": ORGANIZATION,
                "project": stack.name().project(),
                "stack": stack.name().stack(),
                "backend": masked_url(&workspace.url),
                "tags": stack.tags().await?,
                "resources": resources.collect::<Vec<_>>(),
                "outputs": Encoded(&outputs, Secrets::Masked),
            }));
        }
        let updated = deployment.time().map_or_else(|| "never".into(), terminal::local_time);
        terminal::print(format!("Current stack is {name}\nLast updated: {updated}"))?;
        if !snapshot.resources.is_empty() {
            terminal::print("")?;
            let heading = if self.show_ids || self.show_urns { "IDENTITY" } else { "" };
            terminal::print_table(["TYPE", "NAME", heading], resources.map(|entry| self.row(entry)))?;
        }
        if outputs.is_empty() {
            Ok(())
        } else {
            terminal::print("").and_then(|()| output::print_table(&outputs))
        }
    }

    fn row(&self, entry: &Resource) -> [String; 3] {
        let urn = Some(format!("URN: {}", entry.urn)).filter(|_| self.show_urns);
        let id = entry.id.as_ref().filter(|_| self.show_ids).map(|id| format!("ID: {id}"));
        [
            entry.ty().to_owned(),
            entry.label().to_owned(),
            urn.into_iter().chain(id).collect::<Vec<_>>().join("  "),
        ]
    }
}
