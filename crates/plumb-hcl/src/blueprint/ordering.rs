//! What the graph implies for the order of operations.

use std::{collections::BTreeSet, rc::Rc};

use itertools::Itertools;
use plumb_core::Text;
use plumb_tfstate::token::Mode;

use super::{Blueprint, Mentions, NodeId};
use crate::config::Item;

/// Resources' nodes, in ascending order. Nodes with the same ancestors share one.
type Ancestry = Rc<Vec<NodeId>>;

impl Blueprint {
    /// `order` has each node after all that it needs.
    pub(super) fn derive_order(&mut self, order: &[NodeId], mentions: &[Mentions]) {
        // For each node, the resources and data sources that it is or depends on.
        let mut reached: Vec<Ancestry> = vec![Ancestry::default(); order.len()];
        for &node in order {
            let ancestors = union(self.graph.needs[node].iter().map(|needed| &reached[*needed]));
            let is_stored = self.resource(node).is_some_and(|resource| resource.mode != Mode::Ephemeral);
            if self.is_managed(node) || matches!(self.item(node), Some(Item::Provider(_))) {
                let blocks = ancestors.iter().filter_map(|ancestor| self.resources.get(ancestor));
                let blocks: Vec<Text> = blocks.map(|outline| outline.block.clone()).sorted().collect();
                self.after.insert(node, blocks.into());
            } else if self.resources.contains_key(&node) {
                let waits_for = self.waits_for(node, &ancestors, &reached, mentions);
                self.resources.entry(node).and_modify(|outline| outline.waits_for = waits_for);
            }
            reached[node] =
                if is_stored { union([&ancestors, &Rc::new(vec![node])].into_iter()) } else { ancestors };
        }
        self.spread_create_first();
    }

    /// A read waits for the resources that it names, and for all that stand behind its `depends_on` or its
    /// modules'. One with conditions waits for all that it depends on, since they may be about to fix them.
    fn waits_for(
        &self,
        node: NodeId,
        ancestors: &Ancestry,
        reached: &[Ancestry],
        mentions: &[Mentions],
    ) -> Vec<NodeId> {
        let lifecycle = self.resource(node).map(|resource| &resource.lifecycle);
        let mut waits: BTreeSet<NodeId> = mentions[node].named.clone();
        if lifecycle.is_some_and(|own| !own.preconditions.is_empty() || !own.postconditions.is_empty()) {
            waits.extend(ancestors.iter());
        }
        let callers = std::iter::successors(self.tree.0[self.graph.locate(node).0].caller, |(unit, _)| {
            self.tree.0[*unit].caller
        });
        for holder in callers.map(|(unit, index)| self.graph.node(unit, index)).chain([node]) {
            waits.extend(mentions[holder].explicit.iter().flat_map(|needed| reached[*needed].iter()));
        }
        waits.into_iter().filter(|node| self.is_managed(*node)).collect()
    }

    /// What a `create_before_destroy` resource depends on must outlive its old object, so it creates first too.
    fn spread_create_first(&mut self) {
        let declared =
            self.resources.iter().filter(|(_, outline)| outline.create_first).map(|(node, _)| *node);
        for node in self.graph.ancestors(declared, |_| false) {
            if self.is_managed(node) {
                self.resources.entry(node).and_modify(|outline| outline.create_first = true);
            }
        }
    }
}

fn union<'a>(sets: impl Iterator<Item = &'a Ancestry>) -> Ancestry {
    let sets = sets.filter(|set| !set.is_empty()).unique_by(|set| Rc::as_ptr(set)).collect_vec();
    match sets[..] {
        [only] => only.clone(),
        _ => Rc::new(sets.iter().map(|set| set.iter().copied()).kmerge().dedup().collect()),
    }
}
