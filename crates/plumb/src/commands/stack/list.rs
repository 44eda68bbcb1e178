use futures::{StreamExt, TryStreamExt, stream};
use plumb_core::Result;
use plumb_state::{ORGANIZATION, Overview, Stack};
use serde_json::json;

use crate::{
    app::App,
    session::Workspace,
    terminal::{self, Format},
};

const CONCURRENT_READS: usize = 16;

/// List the project's stacks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb stack ls --all --tag team=core")]
pub struct Arguments {
    /// List the stacks of every project
    #[arg(short, long)]
    all: bool,
    /// List the stacks of another project
    #[arg(short, long)]
    project: Option<String>,
    /// List only the stacks that have a tag
    #[arg(short, long, value_name = "NAME[=VALUE]")]
    tag: Option<String>,
    #[arg(short, long, hide = true, value_parser = [ORGANIZATION])]
    organization: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let workspace = Workspace::open(app).await?;
        self.project.as_deref().map_or(Ok(()), plumb_project::Project::check_name)?;
        let project = match self.project.as_deref() {
            None if !self.all => Some(workspace.project_name().ok_or_else(|| app.no_project())?),
            project => project,
        };
        let names = workspace.backend.list(project).await?;
        let reads = stream::iter(&names).map(|name| self.overview(workspace.backend.handle(name)));
        let overviews: Vec<_> = reads.buffered(CONCURRENT_READS).try_collect().await?;
        let selected = workspace.selected().unwrap_or_default();
        let stacks = names.iter().zip(overviews).filter_map(|(name, overview)| {
            Some((workspace.shown(name), selected.as_ref() == Some(name), overview?))
        });
        if self.format.is_json() {
            return terminal::print_json(&stacks.map(as_json).collect::<Vec<_>>());
        }
        terminal::print_table(["NAME", "LAST UPDATE", "RESOURCE COUNT"], stacks.map(as_row))
    }

    /// `None` if the stack lacks the tag. A state that cannot be read does not hide the others.
    async fn overview(&self, stack: Stack) -> Result<Option<Overview>> {
        if let Some(filter) = &self.tag {
            let (name, value) =
                filter.split_once('=').map_or((&**filter, None), |(name, value)| (name, Some(value)));
            if stack.tags().await?.get(name).is_none_or(|found| value.is_some_and(|value| value != found)) {
                return Ok(None);
            }
        }
        Ok(Some(stack.overview().await.map_err(terminal::warn).unwrap_or_default()))
    }
}

fn as_json((name, current, overview): (String, bool, Overview)) -> serde_json::Value {
    let mut fields = json!({ "name": name, "current": current });
    if let Some(time) = overview.last_update {
        fields["lastUpdate"] = terminal::json_time(time).into();
        fields["resourceCount"] = overview.resource_count.into();
    }
    fields
}

fn as_row((name, current, overview): (String, bool, Overview)) -> [String; 3] {
    let name = if current { format!("{name}*") } else { name };
    match overview.last_update {
        Some(time) => [name, terminal::local_time(time), overview.resource_count.to_string()],
        None => [name, "n/a".into(), "n/a".into()],
    }
}
