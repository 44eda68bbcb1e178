//! Tracing a value back to the changing resources behind it.

use std::sync::{OnceLock, atomic::Ordering};

use plumb_core::{Cause, Text};
use plumb_hcl_lang::{Traversal, TraversalStep};

use super::{Facts, resource::Instance};
use crate::{
    blueprint::{NodeId, UnitId},
    config::Item,
    reference::{Referent, referent},
};

/// If more instances of a block change, and none has the key of the one that uses them, none is blamed.
const MOST_BLAMED: usize = 3;

/// For each argument of one block, the changing resources that it is computed from. Found when first needed.
#[derive(Default)]
pub(super) struct Influences(OnceLock<Vec<(Text, NodeId)>>);

impl Facts {
    /// The managed resources that references lead to, through variables, locals, outputs and reads.
    pub(super) fn nearest_resources(&self, unit: UnitId, references: &[Traversal]) -> Vec<NodeId> {
        let blueprint = &self.blueprint;
        let starts = references.iter().filter_map(|reference| self.node_named(unit, reference));
        let stops = |node| {
            blueprint.is_managed(node)
                || matches!(blueprint.item(node), Some(Item::Call(_) | Item::Provider(_)))
        };
        blueprint
            .graph
            .ancestors(starts, stops)
            .into_iter()
            .filter(|node| blueprint.is_managed(*node))
            .collect()
    }

    fn node_named(&self, unit: UnitId, reference: &Traversal) -> Option<NodeId> {
        let (tree, graph) = (&self.blueprint.tree, &self.blueprint.graph);
        let (Referent::Item(index), _) = referent(&tree.0[unit].module, reference).ok()? else { return None };
        let Some(&child) = tree.0[unit].children.get(&index) else { return Some(graph.node(unit, index)) };
        let name = reference
            .steps
            .iter()
            .skip(1)
            .find_map(|step| if let TraversalStep::Attribute(name) = step { Some(name) } else { None });
        let output = name.and_then(|name| tree.0[child].module.find(&format!("output.{name}")));
        Some(output.map_or(graph.end_of(child), |(index, _)| graph.node(child, index)))
    }
}

impl Instance<'_> {
    /// The changes to other resources that feed this one's arguments. The engine keeps those that changed.
    pub fn causes(&self) -> Vec<Cause> {
        let facts = self.at.facts;
        let mut causes = Vec::new();
        for (property, node) in self.influences.0.get_or_init(|| self.find_influences()) {
            let Some(changed) = facts.changes[*node].get().map(|changes| &changes.instances) else {
                continue;
            };
            let twin = changed.get(&(self.address.module.clone(), self.address.key.clone()));
            let few = changed.values().take(if twin.is_none() && changed.len() <= MOST_BLAMED {
                MOST_BLAMED
            } else {
                0
            });
            causes.extend(
                twin.into_iter()
                    .chain(few)
                    .map(|(urn, _)| Cause { property: property.clone(), urn: urn.clone() }),
            );
        }
        causes.sort_by(|a, b| (&a.property, &a.urn).cmp(&(&b.property, &b.urn)));
        causes.dedup();
        causes
    }

    fn find_influences(&self) -> Vec<(Text, NodeId)> {
        let (facts, body) = (self.at.facts, &self.resource.body);
        let changes =
            |node: &NodeId| facts.changes[*node].get().is_some_and(|changes| !changes.instances.is_empty());
        if !facts.any_change.load(Ordering::Relaxed) {
            return Vec::new();
        }
        let collection = self.resource.repetition.expr().map(|expr| expr.references()).unwrap_or_default();
        let attributes =
            body.attributes.iter().map(|attribute| (&attribute.name, attribute.expr.references()));
        let blocks = body.blocks.iter().map(|block| (block.generated_kind(), block.body.references()));
        let influences = attributes.chain(blocks).flat_map(|(name, mut references)| {
            if references.iter().any(|reference| &*reference.root == "each") {
                references.extend(collection.iter().cloned());
            }
            let sources = facts.nearest_resources(self.at.unit, &references);
            sources.into_iter().filter(changes).map(|node| (name.clone(), node))
        });
        influences.collect()
    }
}
