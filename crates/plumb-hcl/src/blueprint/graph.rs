//! What must be evaluated before what.
//!
//! A node is one item of one unit, and stands for all of its instances. Variables and outputs are nodes of
//! their own, so two modules may feed each other. Each unit has one more node, which follows all the others.

use std::collections::BTreeSet;

use super::tree::{Tree, UnitId};

pub(crate) type NodeId = usize;

pub(crate) struct Graph {
    /// The first node of each unit.
    starts: Vec<NodeId>,
    pub needs: Vec<Vec<NodeId>>,
}

impl Graph {
    /// With no edges.
    pub fn new(tree: &Tree) -> Self {
        let mut starts = vec![0];
        for unit in &tree.0 {
            starts.push(starts[starts.len() - 1] + unit.module.items.len() + 1);
        }
        Self { needs: vec![Vec::new(); starts[starts.len() - 1]], starts }
    }

    pub fn nodes(&self) -> std::ops::Range<NodeId> {
        0..self.needs.len()
    }

    pub fn node(&self, unit: UnitId, index: usize) -> NodeId {
        self.starts[unit] + index
    }

    /// The node that follows everything in a unit.
    pub fn end_of(&self, unit: UnitId) -> NodeId {
        self.starts[unit + 1] - 1
    }

    /// The unit, and the index of the item. For a unit's end that is one past its last.
    pub fn locate(&self, node: NodeId) -> (UnitId, usize) {
        let unit = self.starts.partition_point(|start| *start <= node) - 1;
        (unit, node - self.starts[unit])
    }

    pub fn dependents(&self) -> Vec<Vec<NodeId>> {
        let mut dependents = vec![Vec::new(); self.needs.len()];
        for (node, needs) in self.needs.iter().enumerate() {
            needs.iter().for_each(|needed| dependents[*needed].push(node));
        }
        dependents
    }

    /// The nodes, each after all that it needs, and the cycles that had to be cut to get there.
    pub fn sort(&mut self) -> (Vec<NodeId>, Vec<Vec<NodeId>>) {
        #[derive(Clone, Copy)]
        enum Visit {
            Waiting,
            /// On the path being followed, at this depth.
            Open(usize),
            Listed,
        }
        for needs in &mut self.needs {
            needs.sort_unstable();
            needs.dedup();
        }
        let mut visits = vec![Visit::Waiting; self.needs.len()];
        let (mut order, mut cycles) = (Vec::new(), Vec::new());
        // An explicit path, since chains of locals run thousands deep: each node, and its next edge.
        let mut path: Vec<(NodeId, usize)> = Vec::new();
        for start in self.nodes() {
            if let Visit::Waiting = visits[start] {
                visits[start] = Visit::Open(0);
                path.push((start, 0));
            }
            while let Some(&(node, edge)) = path.last() {
                let depth = path.len();
                match self.needs[node].get(edge).map(|next| (*next, visits[*next])) {
                    None => {
                        visits[node] = Visit::Listed;
                        order.push(node);
                        path.pop();
                    }
                    Some((_, Visit::Listed)) => path[depth - 1].1 += 1,
                    Some((next, Visit::Waiting)) => {
                        visits[next] = Visit::Open(depth);
                        path.push((next, 0));
                    }
                    Some((_, Visit::Open(from))) => {
                        if cycles.len() < MOST_CYCLES_SHOWN {
                            cycles.push(path[from..].iter().map(|(node, _)| *node).collect());
                        }
                        self.needs[node].swap_remove(edge);
                    }
                }
            }
        }
        (order, cycles)
    }

    /// `starts`, and all that they need. The search does not go on through a node that `stops`.
    pub fn ancestors(
        &self,
        starts: impl IntoIterator<Item = NodeId>,
        stops: impl Fn(NodeId) -> bool,
    ) -> BTreeSet<NodeId> {
        reach(&self.needs, starts, stops)
    }
}

const MOST_CYCLES_SHOWN: usize = 10;

/// `starts`, and all that `edges` lead to from them.
pub(crate) fn reach(
    edges: &[Vec<NodeId>],
    starts: impl IntoIterator<Item = NodeId>,
    stops: impl Fn(NodeId) -> bool,
) -> BTreeSet<NodeId> {
    let mut reached: BTreeSet<NodeId> = starts.into_iter().collect();
    let mut queue: Vec<NodeId> = reached.iter().copied().collect();
    while let Some(node) = queue.pop() {
        if !stops(node) {
            queue.extend(edges[node].iter().filter(|next| reached.insert(**next)));
        }
    }
    reached
}
