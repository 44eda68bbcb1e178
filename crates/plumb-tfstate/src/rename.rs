//! Giving stored objects other addresses.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use plumb_core::{Placement, Resource, Result, Snapshot, Text, Urn, bail, failure};

use crate::{Address, Layout, MODULE_TYPE, ModulePath, Target, address_of, adopt::Entries, object};

/// A change of address, as a `moved` block or `state rename` gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: Target,
    pub to: Target,
}

impl Move {
    /// Both ends must be modules, or both resources.
    pub fn new(from: Target, to: Target) -> Result<Self> {
        match (&from, &to) {
            (Target::Module(_), Target::Module(_)) => Ok(Self { from, to }),
            (Target::Resource(a), Target::Resource(b)) if a.mode == b.mode => Ok(Self { from, to }),
            _ => bail!("`{from}` and `{to}` are not the same kind of thing"),
        }
    }

    /// Where `address` goes, if it does. Both ends are relative to a module that is `depth` calls deep.
    ///
    /// If neither end has a last key, all instances move and keep their keys. If either has, one moves.
    pub fn apply(&self, address: &Address, depth: usize) -> Option<Address> {
        let (outer, inner) = address.module.0.split_at_checked(depth)?;
        let joined = |steps: &[&[crate::ModuleStep]]| ModulePath(steps.concat());
        match (&self.from, &self.to) {
            (Target::Resource(from), Target::Resource(to)) => {
                let whole = from.key.is_none() && to.key.is_none();
                let named = (from.mode, &from.ty, &from.name) == (address.mode, &address.ty, &address.name);
                let key = if whole { &address.key } else { &to.key };
                (named && inner == from.module.0 && (whole || from.key == address.key))
                    .then(|| Address { module: joined(&[outer, &to.module.0]), ..to.with_key(key.clone()) })
            }
            (Target::Module(from), Target::Module(to)) => {
                let (matched, rest) = inner.split_at_checked(from.0.len())?;
                let (mut from, mut to) = (from.0.clone(), to.0.clone());
                let (from_last, to_last) = (from.last_mut()?, to.last_mut()?);
                if from_last.key.is_none() && to_last.key.is_none() {
                    from_last.key = matched.last()?.key.clone();
                    to_last.key = from_last.key.clone();
                }
                (matched == from).then(|| Address { module: joined(&[outer, &to, rest]), ..address.clone() })
            }
            _ => None,
        }
    }
}

/// The snapshot with the move made in it, and how many objects moved.
pub fn rename(snapshot: &Snapshot, layout: &Layout, change: &Move) -> Result<(Snapshot, usize)> {
    if let (Target::Resource(from), Target::Resource(to)) = (&change.from, &change.to)
        && from.ty != to.ty
    {
        return Err(failure!("`{from}` and `{to}` have different types")
            .with_hint("only the provider can convert an object: use a `moved` block"));
    }
    let taken: HashSet<&str> = snapshot.resources.iter().filter_map(|entry| entry.address()).collect();
    let mut destinations = HashMap::new();
    for entry in &snapshot.resources {
        let Some(to) = address_of(entry).and_then(|address| change.apply(&address, 0)) else { continue };
        if taken.contains(&*to.to_string()) {
            return Err(failure!("cannot move `{}`: the stack already has `{to}`", entry.label())
                .with_hint("choose another address, or move that resource first"));
        }
        destinations.insert(entry.urn.clone(), to);
    }
    if destinations.is_empty() {
        return Err(failure!("the stack has nothing at `{}`", change.from)
            .with_hint("`plumb state ls` lists its addresses"));
    }
    Ok((readdress(snapshot, layout, &destinations), destinations.len()))
}

/// The snapshot with these entries at other addresses. Modules' entries and dependencies follow them.
pub fn readdress(snapshot: &Snapshot, layout: &Layout, destinations: &HashMap<Urn, Address>) -> Snapshot {
    let mut successors: HashMap<Text, BTreeSet<Text>> = HashMap::new();
    for (entry, placement) in
        snapshot.resources.iter().filter_map(|entry| Some((entry, entry.placement.as_ref()?)))
    {
        let block = destinations.get(&entry.urn).map_or_else(|| placement.block.clone(), Address::block);
        successors.entry(placement.block.clone()).or_default().insert(block);
    }
    successors.retain(|block, next| next.iter().any(|other| other != block));
    let mut lists: HashMap<Arc<[Text]>, Arc<[Text]>> = HashMap::new();
    let mut urns = HashMap::new();
    let mut entries = Entries::new(layout);
    for entry in snapshot.resources.iter().filter(|entry| entry.ty() != MODULE_TYPE) {
        let (Some(old), Some(placement)) = (address_of(entry), &entry.placement) else {
            entries.push(entry.clone());
            continue;
        };
        let address = destinations.get(&entry.urn).unwrap_or(&old);
        let after =
            lists.entry(placement.after.clone()).or_insert_with(|| follow(&placement.after, &successors));
        let source = object::source_and_type(entry).map_or("", |(source, _)| source);
        let goal = layout.resource_goal(address, source);
        let placement = Placement {
            address: goal.name.clone(),
            block: address.block(),
            after: after.clone(),
            ..Placement::clone(placement)
        };
        let mut moved = Resource::clone(entry);
        moved.redirect(|urn| Some(urns.get(urn).unwrap_or(urn).clone()));
        (moved.urn, moved.parent, moved.placement) = (layout.urn(&goal), goal.parent, Some(placement.into()));
        urns.insert(entry.urn.clone(), moved.urn.clone());
        entries.open_module(&address.module);
        entries.push(moved);
    }
    Snapshot { resources: entries.list, ..snapshot.clone() }
}

fn follow(after: &[Text], successors: &HashMap<Text, BTreeSet<Text>>) -> Arc<[Text]> {
    let next = |block: &Text| successors.get(block).cloned().unwrap_or_else(|| [block.clone()].into());
    after.iter().flat_map(next).collect::<BTreeSet<_>>().into_iter().collect()
}
