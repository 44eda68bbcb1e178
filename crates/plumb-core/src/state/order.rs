//! The order in which a snapshot lists its entries.

use std::{collections::HashMap, sync::Arc};

use crate::{Resource, Urn};

/// How much it matters that one entry follows another. A cycle is broken at its weakest edge.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// The same as the next for a parent, which may be one that the entry got only when it was renamed.
    Tidy,
    /// A condemned entry after the condemned twins of what it used, so that it is deleted before them.
    Preferred,
    Dependency,
    Parent,
    /// A provider, or the live twin of a condemned entry.
    Absolute,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Waiting,
    /// On the path being followed, at this depth.
    Open(usize),
    Listed,
}

/// The indices of `resources`, each after those that it refers to, and otherwise as they were.
pub(super) fn dependency_order(resources: &[Arc<Resource>]) -> Vec<usize> {
    let mut edges = edges(resources);
    let mut visits = vec![Visit::Waiting; resources.len()];
    let mut order = Vec::with_capacity(resources.len());
    // An explicit path, because chains of dependencies run thousands deep. Each entry on it is following
    // the last of its remaining edges.
    let mut path: Vec<usize> = Vec::new();
    for start in 0..resources.len() {
        if visits[start] == Visit::Waiting {
            visits[start] = Visit::Open(0);
            path.push(start);
        }
        while let Some(&entry) = path.last() {
            let Some(&(target, _)) = edges[entry].last() else {
                visits[entry] = Visit::Listed;
                order.extend(path.pop());
                continue;
            };
            match visits[target] {
                Visit::Listed => drop(edges[entry].pop()),
                Visit::Waiting => {
                    visits[target] = Visit::Open(path.len());
                    path.push(target);
                }
                Visit::Open(depth) => {
                    let need = |depth: &usize| edges[path[*depth]].last().map(|(_, need)| *need);
                    let weakest = (depth..path.len()).rev().min_by_key(need).unwrap_or(depth);
                    edges[path[weakest]].pop();
                    path.drain(weakest + 1..).for_each(|abandoned| visits[abandoned] = Visit::Waiting);
                }
            }
        }
    }
    order
}

fn edges(resources: &[Arc<Resource>]) -> Vec<Vec<(usize, Need)>> {
    // For each URN its entries, the live one first.
    let mut twins: HashMap<&Urn, Vec<usize>> = HashMap::with_capacity(resources.len());
    for (index, resource) in resources.iter().enumerate() {
        let entries = twins.entry(&resource.urn).or_default();
        entries.insert(if resource.condemned { entries.len() } else { 0 }, index);
    }
    let entries_of = |urn: &Urn| twins.get(urn).map_or(&[][..], Vec::as_slice);
    let edges_of = |resource: &Arc<Resource>| {
        let mut edges = Vec::new();
        let needs = resource.parent.iter().map(|urn| (urn, Need::Parent));
        for (urn, need) in needs.chain(resource.prerequisites().map(|urn| (urn, Need::Dependency))) {
            let wanted = if resource.condemned { usize::MAX } else { 1 };
            let of_twins = if need == Need::Parent { Need::Tidy } else { Need::Preferred };
            let needs = std::iter::once(need).chain(std::iter::repeat(of_twins));
            edges.extend(entries_of(urn).iter().copied().zip(needs).take(wanted));
        }
        let provider = resource.provider.as_ref().and_then(|provider| {
            entries_of(&provider.urn)
                .iter()
                .find(|index| resources[**index].id.as_ref() == Some(&provider.id))
        });
        let live_twin =
            entries_of(&resource.urn).first().filter(|i| resource.condemned && !resources[**i].condemned);
        edges.extend(provider.into_iter().chain(live_twin).map(|index| (*index, Need::Absolute)));
        edges.reverse();
        edges
    };
    resources.iter().map(edges_of).collect()
}
