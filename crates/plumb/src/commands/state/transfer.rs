//! What moving resources between two stacks does to each.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use plumb_core::{Change, Fold, ProviderRef, Resource, Result, Role, Slot, Snapshot, Urn, bail, failure};

/// Both stacks after a move.
pub struct Transfer {
    pub source: Snapshot,
    pub destination: Snapshot,
    pub lines: Vec<String>,
}

/// The stack and project that resources move to.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub stack: &'a str,
    pub project: &'a str,
    pub snapshot: &'a Snapshot,
}

/// Moves the chosen entries with their children. Providers and modules are copied, since what stays
/// may need them. An entry that the destination already has is only removed from the source, so a
/// move that was cut short can be run again.
pub fn transfer(
    source: &Snapshot,
    chosen: &BTreeSet<Slot>,
    with_parents: bool,
    to: Destination<'_>,
) -> Result<Transfer> {
    let moved = moved_urns(source, chosen, with_parents)?;
    let copied = copied_urns(source, &moved);
    let mut arrivals = Arrivals::new(source, to);
    let mut remainder = Fold::new(source);
    let mut lines = Vec::new();
    for (slot, entry) in source.resources.iter().enumerate() {
        let is_moved = moved.contains(&entry.urn);
        if is_moved || copied.contains(&entry.urn) {
            arrivals.add(entry)?;
        }
        if is_moved {
            remainder.apply(Change::Remove { slot });
            lines.push(format!("move {}", entry.selector()));
        }
        let is_cut = |urn: &&Urn| moved.contains(urn) != is_moved && !copied.contains(urn);
        let cut: BTreeSet<&Urn> = entry.prerequisites().filter(is_cut).collect();
        lines.extend(
            cut.iter().map(|urn| format!("drop the dependency of {} on {}", entry.label(), urn.name())),
        );
    }
    Ok(Transfer { source: remainder.snapshot(), destination: arrivals.snapshot, lines })
}

fn moved_urns<'a>(
    source: &'a Snapshot,
    chosen: &BTreeSet<Slot>,
    with_parents: bool,
) -> Result<HashSet<&'a Urn>> {
    let mut moved: HashSet<&Urn> = chosen.iter().map(|slot| &source.resources[*slot].urn).collect();
    for entry in &source.resources {
        if entry.parent.iter().any(|parent| moved.contains(parent)) {
            moved.insert(&entry.urn);
        }
    }
    for entry in source.resources.iter().rev().filter(|entry| with_parents && entry.placement.is_none()) {
        if moved.contains(&entry.urn) {
            moved.extend(&entry.parent);
        }
    }
    moved.retain(|urn| !urn.is_root() && !urn.is_provider());
    if moved.is_empty() {
        bail!("a provider or the stack itself cannot be moved; providers follow the resources that use them");
    }
    if let Some(operation) = source.pending.iter().find(|operation| moved.contains(&operation.resource.urn)) {
        return Err(failure!("an operation on `{}` is unfinished", operation.resource.selector())
            .with_hint("settle it with `plumb refresh` first"));
    }
    Ok(moved)
}

fn copied_urns<'a>(source: &'a Snapshot, moved: &HashSet<&Urn>) -> HashSet<&'a Urn> {
    let is_scaffolding = |entry: &&Arc<Resource>| entry.role() == Role::Scaffolding && !entry.urn.is_root();
    let scaffolding: HashSet<&Urn> =
        source.resources.iter().filter(is_scaffolding).map(|entry| &entry.urn).collect();
    let mut copied = HashSet::new();
    for entry in source.resources.iter().rev() {
        if moved.contains(&entry.urn) || copied.contains(&entry.urn) {
            copied.extend(entry.provider.iter().map(|provider| &provider.urn));
            copied.extend(entry.parent.iter().filter(|parent| scaffolding.contains(parent)));
        }
    }
    copied
}

/// The destination, as entries are added to it in the source's order.
struct Arrivals<'a> {
    to: Destination<'a>,
    snapshot: Snapshot,
    root: Urn,
    present: HashMap<&'a Urn, Vec<&'a Resource>>,
    urns: HashMap<Urn, Urn>,
    providers: HashMap<ProviderRef, ProviderRef>,
}

impl<'a> Arrivals<'a> {
    fn new(source: &Snapshot, to: Destination<'a>) -> Self {
        let mut snapshot = to.snapshot.clone();
        let root = snapshot.root().map_or_else(|| Urn::root(to.stack, to.project), |root| root.urn.clone());
        if snapshot.root().is_none() {
            let placement = source.root().and_then(|root| root.placement.clone());
            snapshot.resources.insert(0, Arc::new(Resource { placement, ..Resource::new(root.clone()) }));
        }
        let mut present: HashMap<_, Vec<&Resource>> = HashMap::new();
        for entry in &to.snapshot.resources {
            present.entry(&entry.urn).or_default().push(entry);
        }
        Self { to, snapshot, root, present, urns: HashMap::new(), providers: HashMap::new() }
    }

    fn add(&mut self, old: &Resource) -> Result<()> {
        let mut new = old.clone();
        new.redirect(|urn| self.urns.get(urn).cloned());
        new.parent = new.parent.or_else(|| old.parent.as_ref().map(|_| self.root.clone()));
        new.provider = old.provider.as_ref().and_then(|provider| self.providers.get(provider)).cloned();
        new.urn = Urn::new(self.to.stack, self.to.project, new.parent.as_ref(), old.ty(), old.urn.name());
        new.edit_settings(|settings| settings.aliases.clear());
        let twins = self.present.get(&new.urn).map_or(&[][..], Vec::as_slice);
        let same = twins.iter().find(|twin| stands_for(twin, &new));
        if same.is_none() && !twins.is_empty() {
            return Err(failure!("stack `{}` already has a different `{}`", self.to.stack, new.selector())
                .with_hint("give one of them another name with `plumb state rename`"));
        }
        self.providers.extend(old.as_provider().zip(same.copied().unwrap_or(&new).as_provider()));
        self.urns.insert(old.urn.clone(), new.urn.clone());
        if same.is_none() {
            self.snapshot.resources.push(Arc::new(new));
        }
        Ok(())
    }
}

fn stands_for(present: &Resource, arriving: &Resource) -> bool {
    match arriving.urn.is_provider() {
        true => !present.condemned && present.inputs.same_as(&arriving.inputs),
        false => {
            present.id == arriving.id
                && present.outputs.same_as(&arriving.outputs)
                && present.provider_data.same_as(&arriving.provider_data)
        }
    }
}
