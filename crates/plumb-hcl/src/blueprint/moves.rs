//! Where each stored object belongs, now that `moved` blocks and changes of `count` have had their say.

use std::collections::{HashMap, HashSet};

use plumb_core::{Place, Problem, Snapshot, Text, Urn};
use plumb_tfstate::{Address, InstanceKey, ModulePath, Move, Target, address_of};

use super::tree::{ROOT, Tree};
use crate::config::{Item, Moved, Repetition};

#[derive(Default)]
pub(crate) struct Moves {
    statements: Vec<Statement>,
    /// The statements by their `from`: its address from the root with no keys, and its last key.
    by_origin: HashMap<(Text, InstanceKey), Vec<usize>>,
    /// Both ends of every statement, with no keys. A change of `count` moves nothing there.
    mentioned: HashSet<Text>,
}

struct Statement {
    change: Move,
    /// Of the module that holds it.
    depth: usize,
    place: Place,
}

impl Moves {
    pub fn gather(tree: &Tree, problems: &mut Vec<Problem>) -> Self {
        let mut moves = Self::default();
        for unit in &tree.0 {
            problems.extend(cycles(&unit.module.moved));
            let mut seen = HashMap::new();
            for moved in &unit.module.moved {
                let Move { from, to } = &moved.change;
                for (end, name, other) in [(from, "from", to), (to, "to", from)] {
                    if seen.insert((name, end.to_string()), other).is_some_and(|earlier| earlier != other) {
                        let problem =
                            Problem::error(format!("another `moved` block has `{name} = {end}` too"));
                        problems.push(problem.at(moved.place.clone()));
                    }
                }
                let block = |end: &Target| Text::from(format!("{}{}", unit.path.prefix(), end.block()));
                moves.mentioned.extend([block(from), block(to)]);
                moves
                    .by_origin
                    .entry((block(from), last_key(from)))
                    .or_default()
                    .push(moves.statements.len());
                let (change, place) = (moved.change.clone(), moved.place.clone());
                moves.statements.push(Statement { change, depth: unit.path.0.len(), place });
            }
        }
        moves
    }

    /// The present address of each stored resource and data source.
    pub fn destinations(
        &self,
        tree: &Tree,
        prior: &Snapshot,
        problems: &mut Vec<Problem>,
    ) -> HashMap<Urn, Address> {
        let stored = prior
            .resources
            .iter()
            .filter(|entry| !entry.pending_replacement)
            .filter_map(|entry| Some((entry, address_of(entry)?)));
        let all: Vec<_> =
            stored.map(|(entry, old)| (entry, self.destination(tree, old.clone()), old)).collect();
        let staying = all.iter().filter(|(_, new, old)| new == old);
        let mut taken: HashMap<&Address, &Urn> = staying.map(|(entry, new, _)| (new, &entry.urn)).collect();
        let mut destinations = HashMap::with_capacity(all.len());
        for (entry, new, old) in &all {
            let is_free = **taken.entry(new).or_insert(&entry.urn) == entry.urn;
            if !is_free {
                problems.push(Problem::warning(format!(
                    "`{old}` cannot move to `{new}`, which the stack already has"
                )));
            }
            destinations.insert(entry.urn.clone(), if is_free { new } else { old }.clone());
        }
        destinations
    }

    /// The fault in declaring `address`, if a `moved` block says that it has gone elsewhere.
    pub fn contradiction(&self, address: &Address) -> Option<Problem> {
        let (index, new) = self.step(address, &HashSet::new())?;
        let problem = Problem::error(format!("this moves `{address}` to `{new}`, but it is still declared"));
        Some(
            problem
                .at(self.statements[index].place.clone())
                .with_hint("remove the old declaration, or this block"),
        )
    }

    fn destination(&self, tree: &Tree, mut address: Address) -> Address {
        let mut used = HashSet::new();
        loop {
            while let Some((index, next)) = self.step(&address, &used) {
                used.insert(index);
                address = next;
            }
            let implied = self.implied(tree, &address);
            if implied == address {
                return address;
            }
            address = implied;
        }
    }

    /// The most specific statement that applies, and its result.
    fn step(&self, address: &Address, used: &HashSet<usize>) -> Option<(usize, Address)> {
        if self.statements.is_empty() {
            return None;
        }
        let steps = &address.module.0;
        let modules = (1..=steps.len()).rev().map(|end| {
            (
                Text::from(ModulePath(steps[..end].to_vec()).without_keys().to_string()),
                steps[end - 1].key.clone(),
            )
        });
        let origins = [(address.block(), address.key.clone())].into_iter().chain(modules);
        let origins = origins.flat_map(|(block, key)| [(block.clone(), key), (block, InstanceKey::None)]);
        let mut candidates = origins.filter_map(|origin| self.by_origin.get(&origin)).flatten();
        candidates.find_map(|index| {
            let Statement { change, depth, .. } =
                self.statements.get(*index).filter(|_| !used.contains(index))?;
            let inner = Address { module: ModulePath(steps.get(*depth..)?.to_vec()), ..address.clone() };
            // A module that moves into a child of itself leaves what is there already.
            let has_arrived =
                change.to.module().0.len() > change.from.module().0.len() && change.to.contains(&inner);
            Some((*index, change.apply(address, *depth).filter(|_| !has_arrived)?))
        })
    }

    /// A block that gains `count` keeps its instance as `[0]`, and one that loses it keeps `[0]`.
    fn implied(&self, tree: &Tree, address: &Address) -> Address {
        let mut moved = address.clone();
        let adjust = |key: &mut InstanceKey, repetition: &Repetition, block: &dyn Fn() -> Text| {
            let new = match (repetition, &*key) {
                (Repetition::Count(_), InstanceKey::None) => InstanceKey::Index(0),
                (Repetition::Single | Repetition::Enabled(_), InstanceKey::Index(0)) => InstanceKey::None,
                _ => return,
            };
            if !self.mentioned.contains(&block()) {
                *key = new;
            }
        };
        let mut unit = ROOT;
        for step in &mut moved.module.0 {
            let Some(child) = tree.find(unit, &ModulePath(vec![step.clone()])) else { return moved };
            if let Some((_, call)) = tree.call_of(child) {
                adjust(&mut step.key, &call.repetition, &|| tree.0[child].path.to_string().into());
            }
            unit = child;
        }
        if let Some((_, Item::Resource(resource))) = tree.0[unit].module.find(&local_address(address)) {
            adjust(&mut moved.key, &resource.repetition, &|| address.block());
        }
        moved
    }
}

/// A fault for each chain of one module's moves that comes back to where it began.
fn cycles(blocks: &[Moved]) -> Vec<Problem> {
    let mut onward: HashMap<String, &Moved> =
        blocks.iter().map(|moved| (moved.change.from.to_string(), moved)).collect();
    let cycle_from = |first: &Moved| {
        let (mut trail, mut at) = (Vec::new(), first.change.from.to_string());
        while let Some(moved) = onward.remove(&at) {
            trail.push(std::mem::replace(&mut at, moved.change.to.to_string()));
        }
        let path = trail[trail.iter().position(|passed| *passed == at)?..].join(" → ");
        Some(
            Problem::error(format!("the `moved` blocks make a cycle: {path} → {at}")).at(first.place.clone()),
        )
    };
    blocks.iter().filter_map(cycle_from).collect()
}

/// The name of the block within its module.
pub(crate) fn local_address(address: &Address) -> String {
    Address { module: ModulePath::default(), ..address.with_key(InstanceKey::None) }.to_string()
}

fn last_key(target: &Target) -> InstanceKey {
    match target {
        Target::Resource(address) => address.key.clone(),
        Target::Module(path) => path.0.last().map(|step| step.key.clone()).unwrap_or_default(),
    }
}
