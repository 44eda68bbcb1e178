//! Pulumi YAML programs.
//!
//! A program is parsed into nodes, each evaluated once those that it refers to are. That happens twice
//! over: first in a *rehearsal*, where every resource's outputs are unknowns typed by its schema and
//! nothing is registered, and then live. So one evaluator both checks a program and runs it.

mod declaration;
mod deploy;
mod eval;
mod graph;
mod load;
mod packages;
mod parse;
mod problems;
mod rehearse;
mod syntax;

use std::sync::Arc;

use plumb_core::{Events, Monitor, Program, ProviderHost, Result, Run, async_trait};
use plumb_project::Project;
use tokio::sync::OnceCell;

pub use self::declaration::write_declaration;
use self::{graph::Graph, packages::Binding, problems::Problems, syntax::Template};

/// The `runtime` of a YAML project.
pub const RUNTIME: &str = "yaml";

/// Fails unless plumb stands in for a version of Pulumi in the given range.
pub type VersionCheck = fn(&str) -> Result<()>;

/// The YAML program of a project.
pub struct Yaml {
    project: Project,
    schemas: Arc<dyn ProviderHost>,
    check_version: VersionCheck,
    checked: OnceCell<Checked>,
}

/// A program that has been parsed and matched with its packages.
struct Checked {
    template: Template,
    graph: Graph,
    /// For each of the template's mentions. `None` only in a program with errors.
    bindings: Vec<Option<Binding>>,
    /// Where relative paths start.
    folder: std::path::PathBuf,
}

impl Yaml {
    /// `schemas` is asked for the schema of each package that the program uses.
    pub fn new(project: Project, schemas: Arc<dyn ProviderHost>, check_version: VersionCheck) -> Self {
        Self { project, schemas, check_version, checked: OnceCell::new() }
    }

    async fn check(&self, run: &Run, events: &Events) -> Result<Checked> {
        let document = load::program(&self.project, run, events).await?;
        let mut problems = Problems::new(document.source());
        let template = parse::template(&document, run, &mut problems);
        let graph = Graph::new(&template, &mut problems);
        let declared = declaration::find_all(&self.project)?;
        let bindings = packages::bind(&template, &declared, &*self.schemas, &mut problems).await;
        let checked = Checked { template, graph, bindings, folder: self.project.program_folder() };
        rehearse::rehearse(&checked, run, self.check_version, events, &mut problems);
        problems.report(events).map(|()| checked)
    }
}

#[async_trait]
impl Program for Yaml {
    async fn run(&self, monitor: Arc<dyn Monitor>) -> Result<()> {
        let checked = self.checked.get_or_try_init(|| self.check(monitor.run(), monitor.events())).await?;
        deploy::deploy(checked, &*monitor).await
    }
}
