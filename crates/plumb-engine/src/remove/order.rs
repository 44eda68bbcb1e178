//! The graph that orders deletions.
//!
//! Its first nodes are the disposals themselves. The rest stand for groups, so that 3,000 instances
//! that depend on 3,000 others make one edge and not nine million.

use std::collections::{BTreeMap, HashMap, HashSet};

use petgraph::{
    algo::{has_path_connecting, kosaraju_scc},
    graph::{DiGraph, NodeIndex},
};
use plumb_core::{Text, Urn};

use super::Disposal;

pub(super) type Node = usize;

/// Why one node waits for another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wait {
    /// Known to hold, and enforced elsewhere. It is here so that cycles can be found.
    Implied,
    Always,
    /// Between two deletions. Given up if it would close a cycle.
    Deletion,
    /// Between a deletion and a change, or by way of a component. Given up first.
    Change,
}

/// Disposals that are instances of one block and depend on the same blocks.
pub(super) struct Group {
    pub block: Text,
    pub after: std::sync::Arc<[Text]>,
    /// Reached when all the members are gone.
    pub gone: Node,
}

pub(super) struct Order {
    nodes: usize,
    edges: Vec<(Node, Node, Wait)>,
    pub groups: Vec<Group>,
}

impl Order {
    /// Orders `disposals`, which are in the state's order, so that each goes before what it refers to.
    pub fn new(disposals: &[Disposal]) -> Self {
        let mut order = Self { nodes: disposals.len(), edges: Vec::new(), groups: Vec::new() };
        let mut earlier: HashMap<&Urn, Vec<Node>> = HashMap::new();
        let mut groups: BTreeMap<(&Text, &[Text]), Node> = BTreeMap::new();
        let mut members: HashMap<&Text, Vec<Node>> = HashMap::new();
        for (node, Disposal { resource, .. }) in disposals.iter().enumerate() {
            for needed in resource.references().filter_map(|urn| earlier.get(urn)).flatten() {
                order.wait(*needed, node, Wait::Always);
            }
            earlier.entry(&resource.urn).or_default().push(node);
            let Some(placement) = &resource.placement else { continue };
            members.entry(&placement.block).or_default().push(node);
            let gone = *groups.entry((&placement.block, &placement.after)).or_insert_with(|| {
                let gone = order.add_node();
                order.groups.push(Group {
                    block: placement.block.clone(),
                    after: placement.after.clone(),
                    gone,
                });
                gone
            });
            order.wait(gone, node, Wait::Always);
        }
        let mut free: HashMap<&Text, Node> = HashMap::new();
        for ((block, after), gone) in groups {
            for (needed, nodes) in
                after.iter().filter(|b| *b != block).filter_map(|b| members.get_key_value(b))
            {
                let free = *free.entry(needed).or_insert_with(|| {
                    let free = order.add_node();
                    nodes.iter().for_each(|member| order.wait(*member, free, Wait::Always));
                    free
                });
                order.wait(free, gone, Wait::Deletion);
            }
        }
        order.keep_components_whole(disposals);
        order
    }

    /// What depends on a component depends on all that is in it. SDKs cannot list what a provider built.
    fn keep_components_whole(&mut self, disposals: &[Disposal]) {
        let resources = || disposals.iter().map(|disposal| &disposal.resource).enumerate();
        let needed: HashSet<&Urn> = resources().flat_map(|(_, resource)| &resource.dependencies).collect();
        // Each is reached when nothing needs the component any more.
        let mut gates: HashMap<&Urn, Node> = HashMap::new();
        for (node, resource) in resources() {
            let outer = resource.parent.as_ref().and_then(|parent| gates.get(parent)).copied();
            self.edges.extend(outer.map(|outer| (node, outer, Wait::Change)));
            if !resource.custom && (outer.is_some() || needed.contains(&resource.urn)) {
                let gate = self.add_node();
                self.edges.extend(outer.map(|outer| (gate, outer, Wait::Change)));
                gates.insert(&resource.urn, gate);
            }
        }
        for (node, resource) in resources() {
            let gates = resource.dependencies.iter().filter_map(|urn| gates.get(urn));
            self.edges.extend(gates.map(|gate| (*gate, node, Wait::Change)));
        }
    }

    pub fn add_node(&mut self) -> Node {
        self.nodes += 1;
        self.nodes - 1
    }

    pub fn wait(&mut self, node: Node, until: Node, wait: Wait) {
        self.edges.push((node, until, wait));
    }

    /// A node on a cycle that no edge can be given up to break. Only implied edges can make one.
    pub fn deadlock(&self) -> Option<Node> {
        let firm: Vec<_> = self.edges.iter().copied().filter(|(_, _, wait)| *wait <= Wait::Always).collect();
        let cycles = kosaraju_scc(&graph_of(self.nodes, &firm)).into_iter().filter(|nodes| nodes.len() > 1);
        cycles.flatten().map(NodeIndex::index).min()
    }

    /// For each node, those that it waits for. There is no cycle.
    pub fn finish(mut self) -> Vec<Vec<Node>> {
        let index = NodeIndex::<usize>::new;
        let mut cycle_of = vec![0; self.nodes];
        for (cycle, nodes) in kosaraju_scc(&graph_of(self.nodes, &self.edges)).into_iter().enumerate() {
            nodes.into_iter().for_each(|node| cycle_of[node.index()] = cycle);
        }
        self.edges.sort_by_key(|(_, _, wait)| *wait);
        let (doubtful, mut kept): (Vec<_>, Vec<_>) = self
            .edges
            .iter()
            .partition(|(from, to, wait)| *wait > Wait::Always && cycle_of[*from] == cycle_of[*to]);
        if !doubtful.is_empty() {
            let mut graph = graph_of(self.nodes, &kept);
            for edge @ (from, to, _) in doubtful {
                if !has_path_connecting(&graph, index(to), index(from), None) {
                    graph.add_edge(index(from), index(to), ());
                    kept.push(edge);
                }
            }
        }
        let mut waits = vec![Vec::new(); self.nodes];
        kept.into_iter()
            .filter(|(_, _, wait)| *wait != Wait::Implied)
            .for_each(|(from, to, _)| waits[from].push(to));
        waits
    }
}

fn graph_of(nodes: usize, edges: &[(Node, Node, Wait)]) -> DiGraph<(), (), usize> {
    let mut graph = DiGraph::with_capacity(nodes, edges.len());
    (0..nodes).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(edges.iter().map(|(from, to, _)| (*from, *to)));
    graph
}
