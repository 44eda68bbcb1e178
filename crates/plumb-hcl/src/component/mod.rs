//! A module as a component of a program in another language.
//!
//! The module is evaluated as the only call of a root module that has no files. The call is named after
//! the component, so the component `vpc` has resources such as `module.vpc.aws_subnet.private[0]`.

mod callee;
mod nest;
mod stored;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use plumb_core::{
    Failure, Goal, Kind, Map, Monitor, PackageSpec, Registered, Result, Run, RunKind, Status, Text, Urn,
    Value, async_trait,
};
use plumb_cty::to_core_plain;
use plumb_tfstate::Layout;

use self::nest::{Legacy, Nest};
pub use self::{callee::*, stored::Families};
use crate::{
    blueprint::{Blueprint, UnitId},
    config::Item,
    selection::Selection,
    walk::Walk,
};

/// The module's place in the tree of calls, right after the root.
const CALLEE: UnitId = 1;

/// Configures the providers that a module leaves to its caller.
#[async_trait]
pub trait Supplier: Send + Sync {
    /// The settings, under Terraform's names, for the configuration `name`: `aws` or `aws.west`.
    async fn settings(&self, name: &str, package: &PackageSpec) -> Result<Map>;
}

/// One component to build.
pub struct Construction<'a> {
    /// Its inputs are named as the module's variables are.
    pub goal: &'a Goal,
    pub monitor: Arc<dyn Monitor>,
    pub families: &'a Families,
    pub supplier: Arc<dyn Supplier>,
}

impl Callee {
    /// Registers the component and the module's resources, and gives the module's outputs.
    pub async fn construct(&self, construction: Construction<'_>) -> Result<Registered> {
        let Construction { goal, monitor, families, supplier } = construction;
        let component = monitor.register(Goal { kind: Kind::Component, ..goal.clone() }).await?;
        if component.status != Status::Done {
            return Ok(component);
        }
        let name = call_name(&goal.name);
        let family = component.stored_as.as_ref().map(|urn| families.of(urn)).unwrap_or_default();
        let (arguments, sources) =
            arguments(goal, component.corrected.as_ref(), family.first().map(|old| &old.inputs))?;
        let prior = stored::as_called(&family, &name);

        let mut problems = Vec::new();
        let root = self.caller(&name, &arguments)?;
        let layout = Layout::of_component(component.urn.clone());
        let around = self.surroundings(crate::workspace(monitor.run(), &prior));
        let blueprint = Blueprint::draw(root, around, (layout, &prior), &self.schemas, &mut problems).await;
        let memory = self.memories.lock().entry(component.urn.clone()).or_default().clone();
        let is_faulty = memory.report_first(monitor.events(), problems);
        let blueprint = Arc::new(blueprint?);

        let dependencies = goal.dependencies.iter().chain(sources.values().flatten()).cloned().collect();
        let legacy = Legacy { dependencies, protect: goal.options.protect };
        let nest = Nest::new(monitor.clone(), &blueprint, (&name, legacy), prior, supplier);
        // The whole module is evaluated, and the engine leaves alone what the run is not about.
        let selection = Selection::new(&blueprint, &Run::default(), monitor.events(), false)?;
        let walk = Walk::new(blueprint.clone(), selection, memory, nest.clone());
        if is_faulty {
            walk.look_for_faults().await;
            return Err(Failure::reported());
        }
        let walked = walk.evaluate().await;
        if walk.close().await.and(walked).is_err() {
            nest.spare_the_undeclared();
            let failed = Registered::bare(component.urn, Status::Failed);
            return if monitor.run().continue_on_error { Ok(failed) } else { Err(Failure::reported()) };
        }

        let mut outputs = outputs(&walk.outputs_of(CALLEE), &component.outputs, monitor.run());
        for name in &goal.options.additional_secret_outputs {
            if let Some(output) = outputs.get_mut(name) {
                *output = output.clone().into_secret();
            }
        }
        monitor.register_outputs(&component.urn, outputs.clone()).await?;
        let output_dependencies = output_dependencies(&blueprint, &nest.declared(), &sources);
        Ok(Registered { outputs, output_dependencies, ..component })
    }
}

/// The component's name if it is an identifier. If not, each other character is written as its code.
fn call_name(name: &str) -> Text {
    let spelled = name.char_indices().map(|(index, c)| match c {
        'a'..='z' | 'A'..='Z' | '_' => c.to_string(),
        '0'..='9' | '-' if index > 0 => c.to_string(),
        _ => format!("_{:x}_", u32::from(c)),
    });
    spelled.collect::<String>().into()
}

/// The values of the variables, and the resources that each came from.
fn arguments(
    goal: &Goal,
    corrected: Option<&Map>,
    old: Option<&Map>,
) -> Result<(Map, BTreeMap<Text, Vec<Urn>>)> {
    let mut sources = goal.property_dependencies.clone();
    let unwrapped = |(name, value): (&Text, &Value)| {
        (name.clone(), value.without_outputs(sources.entry(name.clone()).or_default()))
    };
    let mut arguments: Map = goal.inputs.iter().map(unwrapped).collect();
    if let Some(corrected) = corrected {
        arguments = corrected.rewrite(|value| Some(value.without_outputs(&mut Vec::new())));
    }
    if let Some(old) = old {
        for path in &goal.options.ignore_changes {
            arguments = path.keep_old(old, &arguments)?;
        }
    }
    Ok((arguments, sources))
}

/// An output that rests on a resource which this run passes over stays as it was.
fn outputs(found: &HashMap<Text, plumb_cty::Value>, stored: &Map, run: &Run) -> Map {
    let shows_unknowns = run.preview && run.kind == RunKind::Update;
    let storable = found.iter().filter(|(_, value)| !value.contains_ephemeral());
    let output = |(name, value): (&Text, &plumb_cty::Value)| {
        let name = property_name(name);
        let kept = stored.get(&name).filter(|_| !shows_unknowns && !value.is_wholly_known());
        (name, kept.cloned().unwrap_or_else(|| to_core_plain(&value.concealed_as_sensitive())))
    };
    storable.map(output).collect()
}

/// For each output: the nearest of the module's resources behind it, and those behind the variables that it uses.
fn output_dependencies(
    blueprint: &Blueprint,
    declared: &HashMap<Text, Vec<Urn>>,
    sources: &BTreeMap<Text, Vec<Urn>>,
) -> BTreeMap<Text, Vec<Urn>> {
    let urns_of = |node| match blueprint.item(node)? {
        Item::Resource(_) => declared.get(&blueprint.resources.get(&node)?.block),
        Item::Variable(variable) if blueprint.graph.locate(node).0 == CALLEE => {
            sources.get(&property_name(&variable.name))
        }
        _ => None,
    };
    let outputs = blueprint.tree.0[CALLEE].module.all().filter_map(|(index, item)| {
        let Item::Output(output) = item else { return None };
        let start = blueprint.graph.node(CALLEE, index);
        let behind = blueprint.graph.ancestors([start], |node| blueprint.is_managed(node));
        let urns: BTreeSet<&Urn> = behind.into_iter().filter_map(urns_of).flatten().collect();
        Some((property_name(&output.name), urns.into_iter().cloned().collect()))
    });
    outputs.collect()
}
