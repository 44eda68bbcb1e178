use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use super::order::dependency_order;
use crate::{Change, Map, OperationId, PendingOperation, Resource, Slot, Snapshot, Urn};

/// A snapshot plus the changes since. The live engine and recovery both get their state from here.
///
/// Applying a change costs no more than the change. Order and references are put right only when
/// a snapshot is taken, so every prefix of a journal gives a valid one.
#[derive(Clone, Debug, Default)]
pub struct Fold {
    entries: BTreeMap<Slot, Entry>,
    pending: BTreeMap<OperationId, PendingOperation>,
    notes: Map,
    /// For each URN that was given up, what it became and when.
    renames: HashMap<Urn, Vec<(Urn, Tick)>>,
    /// The parents of entries that were removed, which inherit their children.
    removed: HashMap<Urn, Option<Urn>>,
    clock: Tick,
}

type Tick = u64;

#[derive(Clone, Debug)]
struct Entry {
    resource: Arc<Resource>,
    written: Tick,
}

impl Fold {
    pub fn new(base: &Snapshot) -> Self {
        let entries = base.resources.iter().map(|resource| Entry { resource: resource.clone(), written: 0 });
        Self {
            entries: entries.enumerate().collect(),
            pending: base.pending.iter().cloned().enumerate().collect(),
            notes: base.notes.clone(),
            ..Self::default()
        }
    }

    pub fn apply(&mut self, change: Change) {
        self.clock += 1;
        match change {
            Change::Put { slot, resource } => {
                let urn = resource.urn.clone();
                let old = self.entries.insert(slot, Entry { resource, written: self.clock });
                if let Some(old) = old.filter(|old| old.resource.urn != urn) {
                    self.rename_pending(&old.resource, &urn);
                    self.renames.entry(old.resource.urn.clone()).or_default().push((urn, self.clock));
                }
            }
            Change::Remove { slot } => {
                if let Some(Entry { resource, .. }) = self.entries.remove(&slot) {
                    self.removed.insert(resource.urn.clone(), resource.parent.clone());
                }
            }
            Change::Begin { id, operation } => drop(self.pending.insert(id, operation)),
            Change::End { id } => drop(self.pending.remove(&id)),
            Change::Note { key, value } if value.is_null() => drop(self.notes.remove(&key)),
            Change::Note { key, value } => self.notes.insert(key, value),
        }
    }

    /// The entry in a slot, with its references brought up to date with the renames since it was written.
    pub fn get(&self, slot: Slot) -> Option<Arc<Resource>> {
        self.entries.get(&slot).map(|entry| self.current(entry))
    }

    /// Brings up to date an entry that may have been read before any of the renames so far.
    pub fn follow_renames(&self, resource: &mut Arc<Resource>) {
        self.follow_renames_since(0, resource);
    }

    /// Whether any entry has changed its URN.
    pub fn has_renames(&self) -> bool {
        !self.renames.is_empty()
    }

    pub fn pending(&self) -> impl Iterator<Item = (OperationId, &PendingOperation)> {
        self.pending.iter().map(|(id, operation)| (*id, operation))
    }

    pub fn notes(&self) -> &Map {
        &self.notes
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            resources: self.ordered().into_iter().map(|(_, resource)| resource).collect(),
            pending: self.pending.values().cloned().collect(),
            notes: self.notes.clone(),
        }
    }

    /// The entries as a snapshot lists them, each with its slot.
    pub fn ordered(&self) -> Vec<(Slot, Arc<Resource>)> {
        let slots: Vec<Slot> = self.entries.keys().copied().collect();
        let resources: Vec<Arc<Resource>> = self.entries.values().map(|entry| self.current(entry)).collect();
        let mut listed: HashSet<&Urn> = HashSet::with_capacity(resources.len());
        let mut ordered = Vec::with_capacity(resources.len());
        for index in dependency_order(&resources) {
            let mut resource = resources[index].clone();
            if resource.parent.iter().chain(resource.prerequisites()).any(|urn| !listed.contains(urn)) {
                let parent = self.surviving_ancestor(resource.parent.as_ref(), &listed);
                let repaired = Arc::make_mut(&mut resource);
                repaired.redirect(|urn| listed.contains(urn).then(|| urn.clone()));
                repaired.parent = parent;
            }
            listed.insert(&resources[index].urn);
            ordered.push((slots[index], resource));
        }
        ordered
    }

    /// A call in doubt about an object must still name it after a rename.
    fn rename_pending(&mut self, old: &Resource, urn: &Urn) {
        let about_it = |about: &Resource| about.urn == old.urn && about.id.is_some() && about.id == old.id;
        for operation in self.pending.values_mut().filter(|operation| about_it(&operation.resource)) {
            Arc::make_mut(&mut operation.resource).urn = urn.clone();
        }
    }

    fn current(&self, entry: &Entry) -> Arc<Resource> {
        let mut resource = entry.resource.clone();
        self.follow_renames_since(entry.written, &mut resource);
        resource
    }

    fn follow_renames_since(&self, since: Tick, resource: &mut Arc<Resource>) {
        if self.has_renames() && resource.references().any(|urn| self.renamed(urn, since).is_some()) {
            Arc::make_mut(resource).redirect(|urn| Some(self.renamed(urn, since).unwrap_or(urn).clone()));
        }
    }

    /// What a URN that was written at `since` has become, if it has changed.
    fn renamed(&self, urn: &Urn, since: Tick) -> Option<&Urn> {
        let next = |urn: &Urn, since: Tick| self.renames.get(urn)?.iter().find(|(_, at)| *at > since);
        std::iter::successors(next(urn, since), |(urn, at)| next(urn, *at)).last().map(|(urn, _)| urn)
    }

    fn surviving_ancestor(&self, parent: Option<&Urn>, listed: &HashSet<&Urn>) -> Option<Urn> {
        let ancestors = std::iter::successors(parent, |urn| self.removed.get(*urn)?.as_ref());
        ancestors.take(self.removed.len() + 1).find(|urn| listed.contains(urn)).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn urn(name: &str) -> Urn {
        Urn::new("dev", "demo", None, "lab:index:Thing", name)
    }

    fn thing(name: &str, dependencies: &[&str]) -> Arc<Resource> {
        Arc::new(Resource {
            dependencies: dependencies.iter().map(|name| urn(name)).collect(),
            ..Resource::new(urn(name))
        })
    }

    fn fold(base: &[Arc<Resource>], changes: Vec<Change>) -> Vec<String> {
        let mut fold = Fold::new(&Snapshot { resources: base.to_vec(), ..Snapshot::default() });
        changes.into_iter().for_each(|change| fold.apply(change));
        let snapshot = fold.snapshot();
        snapshot.verify().unwrap();
        let describe = |resource: &Arc<Resource>| {
            let needs: String = resource.dependencies.iter().map(|urn| format!(" <{}", urn.name())).collect();
            format!("{}{}{needs}", resource.urn.name(), if resource.condemned { "!" } else { "" })
        };
        snapshot.resources.iter().map(describe).collect()
    }

    #[test]
    fn references_follow_a_rename() {
        let changes = vec![Change::Put { slot: 0, resource: thing("new", &[]) }];
        assert_eq!(fold(&[thing("old", &[]), thing("user", &["old"])], changes), ["new", "user <new"]);
    }

    #[test]
    fn a_replacement_comes_before_what_it_replaces() {
        let condemned = Arc::new(Resource { condemned: true, ..Resource::new(urn("a")) });
        let changes = vec![
            Change::Put { slot: 0, resource: condemned },
            Change::Put { slot: 2, resource: thing("a", &[]) },
        ];
        assert_eq!(fold(&[thing("a", &[]), thing("b", &["a"])], changes), ["a", "a!", "b <a"]);
    }

    #[test]
    fn a_cycle_loses_one_edge_and_a_removal_its_references() {
        let base = [thing("a", &[]), thing("b", &["a"]), thing("c", &["b"])];
        assert_eq!(
            fold(&base, vec![Change::Put { slot: 0, resource: thing("a", &["b"]) }]),
            ["b", "a <b", "c <b"]
        );
        assert_eq!(fold(&base, vec![Change::Remove { slot: 1 }]), ["a", "c"]);
    }
}
