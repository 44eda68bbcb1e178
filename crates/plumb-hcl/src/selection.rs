//! The part of a configuration that one run is about.

use std::collections::{BTreeSet, HashMap, HashSet};

use plumb_core::{Diagnostic, Events, Result, Run, RunKind, Urn, text};
use plumb_tfstate::{Address, InstanceKey, Target};

use crate::{
    blueprint::{Blueprint, ConfigId, NodeId, ROOT, reach},
    config::Item,
};

pub(crate) struct Selection {
    /// For each node, whether it is evaluated.
    nodes: Vec<bool>,
    /// The blocks of which only the instances that `targets` name are wanted.
    narrowed: HashSet<NodeId>,
    targets: Vec<Target>,
    excludes: Vec<Target>,
    /// The provider instances that stored objects may need, whatever the configuration uses.
    pub providers: HashMap<ConfigId, BTreeSet<InstanceKey>>,
}

impl Selection {
    pub fn new(blueprint: &Blueprint, run: &Run, events: &Events, target_dependents: bool) -> Result<Self> {
        let [targets, excludes, replaced] =
            [("--target", &run.targets), ("--exclude", &run.excludes), ("--replace", &run.replace)]
                .map(|(flag, selectors)| addresses(blueprint, flag, selectors, events));
        replaced?;
        let mut selection = Self {
            nodes: vec![true; blueprint.graph.nodes().len()],
            narrowed: HashSet::new(),
            targets: targets?,
            excludes: excludes?,
            providers: HashMap::new(),
        };
        let is_destroy = run.kind == RunKind::Destroy;
        let is_whole = run.targets.is_empty() && run.excludes.is_empty();
        let wanted = match is_whole || is_destroy {
            true => BTreeSet::new(),
            false => selection.choose_resources(blueprint, !run.targets.is_empty(), target_dependents),
        };
        let chosen = blueprint.graph.ancestors(wanted.iter().copied(), |_| false);
        // A targeted destroy takes in the dependents of its targets, so it may need any provider.
        for stored in &blueprint.stored {
            let is_about = is_destroy
                || run.targets.is_empty()
                || stored.node.is_some_and(|node| chosen.contains(&node))
                || run.targets.matches(&stored.entry.urn, stored.entry.address());
            if let Some((config, key)) = stored.provider.as_ref().filter(|_| is_about) {
                selection.providers.entry(*config).or_default().insert(key.clone());
            }
        }
        if is_destroy {
            (selection.targets, selection.excludes) = (Vec::new(), Vec::new());
        }
        if is_destroy || !is_whole {
            selection.keep_only(blueprint, wanted, !is_destroy);
        }
        Ok(selection)
    }

    pub fn has(&self, node: NodeId) -> bool {
        self.nodes[node]
    }

    /// Whether the run declares this instance of a resource's node.
    pub fn has_instance(&self, node: NodeId, address: &Address) -> bool {
        let is_in = |targets: &[Target]| targets.iter().any(|target| target.contains(address));
        self.has(node) && (!self.narrowed.contains(&node) || is_in(&self.targets)) && !is_in(&self.excludes)
    }

    /// The resources that are targeted, less those that are excluded and all that depends on them.
    fn choose_resources(
        &mut self,
        blueprint: &Blueprint,
        is_targeted: bool,
        with_dependents: bool,
    ) -> BTreeSet<NodeId> {
        let dependents = blueprint.graph.dependents();
        let named = |targets: &[Target]| -> Vec<NodeId> {
            targets.iter().flat_map(|target| blocks_of(blueprint, target)).collect()
        };
        let mut wanted: BTreeSet<NodeId> = blueprint.resources.keys().copied().collect();
        if is_targeted {
            self.narrowed = named(&self.targets).into_iter().collect();
            wanted = reach(&dependents, self.narrowed.iter().copied(), |_| !with_dependents);
        }
        // The other instances of a block stay in the run when only some are excluded.
        let mut dropped = BTreeSet::new();
        for exclude in &self.excludes {
            let blocks = blocks_of(blueprint, exclude);
            let is_partial = *exclude.block() != *exclude.to_string();
            let reached = reach(&dependents, blocks.iter().copied(), |_| false);
            dropped.extend(reached.into_iter().filter(|node| !(is_partial && blocks.contains(node))));
        }
        wanted
            .into_iter()
            .filter(|node| !dropped.contains(node) && blueprint.resource(*node).is_some())
            .collect()
    }

    /// Keeps `wanted`, the stored objects' providers, what they need, and the outputs that need no other resource.
    fn keep_only(&mut self, blueprint: &Blueprint, wanted: BTreeSet<NodeId>, with_outputs: bool) {
        let graph = &blueprint.graph;
        let providers = self.providers.keys().filter_map(|config| blueprint.provider_node(*config));
        let mut kept = graph.ancestors(wanted.into_iter().chain(providers), |_| false);
        if with_outputs {
            let others =
                graph.nodes().filter(|node| !kept.contains(node) && blueprint.resource(*node).is_some());
            let out_of_reach = reach(&graph.dependents(), others, |_| false);
            let outputs =
                blueprint.tree.0[ROOT].module.all().filter(|(_, item)| matches!(item, Item::Output(_)));
            let outputs =
                outputs.map(|(index, _)| graph.node(ROOT, index)).filter(|node| !out_of_reach.contains(node));
            kept.extend(graph.ancestors(outputs, |_| false));
        }
        self.nodes = graph.nodes().map(|node| kept.contains(&node)).collect();
    }
}

/// The resources' nodes that a target names or holds.
fn blocks_of(blueprint: &Blueprint, target: &Target) -> BTreeSet<NodeId> {
    let Target::Module(path) = target else {
        return if let Target::Resource(address) = target {
            blueprint.node_of(address).into_iter().collect()
        } else {
            BTreeSet::new()
        };
    };
    let path = path.without_keys();
    let is_inside =
        |node: &NodeId| blueprint.tree.0[blueprint.graph.locate(*node).0].path.0.starts_with(&path.0);
    blueprint.resources.keys().copied().filter(is_inside).collect()
}

/// The addresses that a flag gives. A URN's name is an address, and a pattern stands for the stored ones that fit.
fn addresses(
    blueprint: &Blueprint,
    flag: &str,
    selectors: &plumb_core::Selection,
    events: &Events,
) -> Result<Vec<Target>> {
    let mut targets = Vec::new();
    for selector in selectors.selectors() {
        let urn = selector.parse::<Urn>().ok();
        match urn.as_ref().map_or(&**selector, Urn::name).parse::<Target>() {
            Ok(target) => {
                warn_if_stray(blueprint, flag, &target, events);
                targets.push(target);
            }
            Err(_) if urn.is_some() || selector.contains('*') => {
                let pattern = plumb_core::Selection::new([selector])?;
                let fitting =
                    blueprint.stored.iter().filter(|stored| pattern.matches(&stored.entry.urn, None));
                targets.extend(fitting.map(|stored| Target::Resource(stored.address.clone())));
            }
            Err(failure) => return Err(failure.within(format_args!("`{flag}`"))),
        }
    }
    Ok(targets)
}

fn warn_if_stray(blueprint: &Blueprint, flag: &str, target: &Target, events: &Events) {
    if blocks_of(blueprint, target).is_empty()
        && !blueprint.stored.iter().any(|stored| target.contains(&stored.address))
    {
        let warning = Diagnostic::warning(format!(
            "`{flag}` names `{target}`, which is in neither the configuration nor the stack"
        ));
        let blocks = blueprint.resources.values().map(|outline| &*outline.block);
        events.report(Diagnostic { hint: text::did_you_mean(&target.block(), blocks), ..warning });
    }
}
