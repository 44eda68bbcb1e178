//! Who depends on whom.

mod export;

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use itertools::Itertools;
use plumb_core::{Placement, Resource, Value};

pub use self::export::{GraphOptions, dot, mermaid};
use crate::Run;

/// The nodes are a run's entries, by position, and then the hubs.
pub(crate) struct Graph<'a> {
    /// Blocks of several instances. One stands between them and their users, so that edges do not multiply.
    pub(crate) hubs: Vec<&'a str>,
    /// For each node, the nodes that it uses.
    pub(crate) uses: Vec<Vec<usize>>,
    /// Whether the edges come from matching IDs, because the log names no dependencies.
    pub(crate) inferred: bool,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(run: &'a Run) -> Self {
        let resources = || {
            run.entries.iter().enumerate().filter_map(|(index, entry)| Some((index, &**entry.resource()?)))
        };
        let mut graph = Self { hubs: Vec::new(), uses: vec![Vec::new(); run.entries.len()], inferred: false };
        for (index, resource) in resources() {
            graph.uses[index].extend(resource.prerequisites().filter_map(|urn| run.position(urn)));
        }
        graph.add_blocks(
            &resources().filter_map(|(index, it)| Some((index, it.placement.as_deref()?))).collect_vec(),
        );
        if run.foreign && graph.uses.iter().all(Vec::is_empty) {
            graph.infer(run);
        }
        for (index, resource) in resources() {
            let provider = resource.provider.as_ref().and_then(|provider| run.position(&provider.urn));
            graph.uses[index].extend(provider.filter(|provider| !run.entries[*provider].step().quiet));
        }
        for (index, uses) in graph.uses.iter_mut().enumerate() {
            *uses = uses.iter().copied().filter(|used| *used != index).sorted().dedup().collect();
        }
        graph
    }

    fn add_blocks(&mut self, placed: &[(usize, &'a Placement)]) {
        let instances = placed.iter().into_group_map_by(|(_, placement)| &*placement.block);
        let after = |block: &str| instances.get(block).map_or(&[][..], |instances| &instances[0].1.after);
        let (mut direct, mut nodes) = (HashMap::new(), HashMap::new());
        for (index, placement) in placed {
            let blocks = direct.entry(&*placement.block).or_insert_with(|| {
                // `after` is transitive. The blocks with the longest lists imply the most of the rest.
                let mut implied: HashSet<&str> = HashSet::new();
                let ordered = placement.after.iter().sorted_by_key(|block| Reverse(after(block).len()));
                let is_direct = |block: &&'a plumb_core::Text| {
                    let is_direct = !implied.contains(&***block);
                    implied.extend(after(block).iter().filter(|_| is_direct).map(|block| &**block));
                    is_direct
                };
                ordered.filter(is_direct).filter_map(|block| instances.get_key_value(&**block)).collect_vec()
            });
            for (block, members) in blocks.iter() {
                let node = *nodes.entry(**block).or_insert_with(|| match members[..] {
                    [(only, _)] => *only,
                    _ => {
                        self.hubs.push(block);
                        self.uses.push(members.iter().map(|(member, _)| *member).collect());
                        self.uses.len() - 1
                    }
                });
                self.uses[*index].push(node);
            }
        }
    }

    /// An input that holds the ID or the ARN of an earlier resource most likely came from it.
    fn infer(&mut self, run: &Run) {
        let mut owners: HashMap<&str, usize> = HashMap::new();
        for (index, step) in run.entries.iter().map(|entry| entry.step()).enumerate() {
            for value in step.old.iter().chain(&step.new).flat_map(|side| side.inputs.values()) {
                value.any(&mut |part: &Value| {
                    self.uses[index].extend(part.as_str().and_then(|text| owners.get(text)));
                    false
                });
            }
            for handle in step.old.iter().chain(&step.new).flat_map(|side| handles(side)) {
                owners.entry(handle).or_insert(index);
            }
        }
        self.inferred = self.uses.iter().any(|uses| !uses.is_empty());
    }
}

/// The strings by which other resources' inputs refer to this one.
pub(crate) fn handles(resource: &Resource) -> impl Iterator<Item = &str> {
    const SHORTEST: usize = 3;
    let names = resource.id.as_deref().into_iter().chain(resource.outputs.get_str("arn"));
    names.filter(|name| name.len() >= SHORTEST)
}
