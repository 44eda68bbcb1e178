//! The order in which nodes can be evaluated.

use std::collections::VecDeque;

use plumb_core::Failure;

use crate::{
    problems::Problems,
    syntax::{NodeId, Template},
};

pub struct Graph {
    dependents: Vec<Vec<NodeId>>,
    needs: Vec<usize>,
}

/// One pass over a [`Graph`].
pub struct Progress<'a> {
    graph: &'a Graph,
    awaited: Vec<usize>,
    ready: VecDeque<NodeId>,
}

impl Graph {
    /// Reports each cycle, as its path.
    pub fn new(template: &Template, problems: &mut Problems) -> Self {
        let mut dependents = vec![Vec::new(); template.nodes.len()];
        for (id, node) in template.nodes.iter().enumerate() {
            node.needs.iter().for_each(|need| dependents[*need].push(id));
        }
        let graph = Self { dependents, needs: template.nodes.iter().map(|node| node.needs.len()).collect() };
        report_cycles(template, &graph.sorted().1, problems);
        graph
    }

    pub fn start(&self) -> Progress<'_> {
        let ready = (0..self.needs.len()).filter(|id| self.needs[*id] == 0).collect();
        Progress { graph: self, awaited: self.needs.clone(), ready }
    }

    /// Every node, after those that it needs. Those in or behind a cycle come last.
    pub fn order(&self) -> impl Iterator<Item = NodeId> {
        let (order, stuck) = self.sorted();
        order.into_iter().chain((0..stuck.len()).filter(move |id| stuck[*id]))
    }

    /// The nodes that can be ordered, and for each node whether it cannot.
    fn sorted(&self) -> (Vec<NodeId>, Vec<bool>) {
        let mut progress = self.start();
        let mut order = Vec::new();
        while let Some(id) = progress.take_ready() {
            progress.finish(id);
            order.push(id);
        }
        (order, progress.awaited.iter().map(|awaited| *awaited > 0).collect())
    }
}

impl Progress<'_> {
    pub fn take_ready(&mut self) -> Option<NodeId> {
        self.ready.pop_front()
    }

    pub fn finish(&mut self, id: NodeId) {
        for &dependent in &self.graph.dependents[id] {
            self.awaited[dependent] -= 1;
            if self.awaited[dependent] == 0 {
                self.ready.push_back(dependent);
            }
        }
    }
}

/// Each stuck node needs another, so following such needs ends in a cycle. No node is followed twice.
fn report_cycles(template: &Template, stuck: &[bool], problems: &mut Problems) {
    let mut visited = vec![false; stuck.len()];
    for start in (0..stuck.len()).filter(|id| stuck[*id]) {
        let (mut trail, mut at) = (Vec::new(), start);
        while !std::mem::replace(&mut visited[at], true) {
            trail.push(at);
            at = template.nodes[at].needs.iter().copied().find(|need| stuck[*need]).unwrap_or(at);
        }
        if let Some(entry) = trail.iter().position(|id| *id == at) {
            let names: Vec<&str> =
                trail[entry..].iter().chain([&at]).map(|id| &*template.nodes[*id].name).collect();
            let cycle = Failure::new(format!("these depend on each other: {}", names.join(" -> ")));
            problems.failure(&template.nodes[at].span, cycle.with_hint("remove one of the references"));
        }
    }
}
