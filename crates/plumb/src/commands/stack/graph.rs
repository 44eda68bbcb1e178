use std::path::{Path, PathBuf};

use clap::ValueEnum;
use plumb_core::{FailureKind, Result, failure};
use plumb_report::{Detail, GraphOptions, Run};

use crate::{app::App, session::StateSource, terminal};

/// Draw the stack's resources and their dependencies
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plumb stack graph | dot -Tsvg > stack.svg\n  plumb stack graph stack.html"
)]
pub struct Arguments {
    /// The file to write [default: standard output]
    output: Option<PathBuf>,
    /// The form of the graph [default: by the file's extension, or else dot]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    source: StateSource,
    /// Leave out the edges from resources to their users
    #[arg(long)]
    ignore_dependency_edges: bool,
    /// Leave out the edges from parents to their children
    #[arg(long)]
    ignore_parent_edges: bool,
    /// Label resources by name alone
    #[arg(long)]
    short_node_name: bool,
    /// The colour of the edges from resources to their users
    #[arg(long, value_name = "COLOR")]
    dependency_edge_color: Option<String>,
    /// The colour of the edges from parents to their children
    #[arg(long, value_name = "COLOR")]
    parent_edge_color: Option<String>,
    /// DOT to put at the top of the graph
    #[arg(long, value_name = "DOT")]
    dot_fragment: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Dot,
    #[value(alias = "mmd")]
    Mermaid,
    #[value(alias = "htm")]
    Html,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let output = self.output.filter(|path| path != Path::new("-"));
        let by_name = || Format::from_str(output.as_ref()?.extension()?.to_str()?, true).ok();
        let format = self.format.or_else(by_name).unwrap_or(Format::Dot);
        let options = GraphOptions {
            without_dependencies: self.ignore_dependency_edges,
            without_parents: self.ignore_parent_edges,
            short_names: self.short_node_name,
            dependency_colour: self.dependency_edge_color,
            parent_colour: self.parent_edge_color,
            dot_fragment: self.dot_fragment,
        };
        refuse_unusable(format, &options)?;
        let snapshot = self.source.snapshot(app, false).await?;
        let run = match (self.source.stand_in_name(&snapshot), &snapshot.resources[..]) {
            (Some(name), [_made_up_root, resources @ ..]) => Run::standing("", &name, resources),
            (_, resources @ [first, ..]) => Run::standing(first.urn.project(), first.urn.stack(), resources),
            (_, []) => Run::standing("", "", &[]),
        };
        let graph = match format {
            Format::Dot => plumb_report::dot(&run, &options),
            Format::Mermaid => plumb_report::mermaid(&run, &options),
            Format::Html => {
                let detail = Detail { suppress_outputs: true, ..Detail::default() };
                plumb_report::render(&run, plumb_report::Format::Html, detail, false)?
            }
        };
        let Some(path) = output else { return terminal::print(graph.trim_end()) };
        fs_err::write(&path, graph)?;
        terminal::note(format!("Wrote the graph to {}", path.display()));
        Ok(())
    }
}

fn refuse_unusable(format: Format, options: &GraphOptions) -> Result<()> {
    let colours = [&options.dependency_colour, &options.parent_colour];
    let is_word = |colour: &String| colour.chars().all(|c| c.is_ascii_alphanumeric() || c == '#');
    let failure = match format {
        Format::Mermaid if !colours.into_iter().flatten().all(is_word) => {
            failure!("Mermaid takes a colour only as a name or as `#rrggbb`")
        }
        Format::Mermaid if options.dot_fragment.is_some() => {
            failure!("`--dot-fragment` applies only to DOT").with_hint("leave it out, or pass `--format dot`")
        }
        Format::Html if *options != GraphOptions::default() => {
            failure!("the flags for edges, labels and fragments do not apply to HTML")
                .with_hint("leave them out, or pass `--format dot`")
        }
        _ => return Ok(()),
    };
    Err(failure.with_hint("drop the flag, or pass `--format dot`").of_kind(FailureKind::Usage))
}
