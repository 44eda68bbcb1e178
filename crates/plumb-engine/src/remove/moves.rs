//! Keeping stored dependencies on a block true when the block moves.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use plumb_core::{Change, Placement, Resource, Text};

use crate::{engine::Engine, ledger::Standing};

impl Engine {
    /// An entry that this run has not brought up to date, such as a deposed one, still names the blocks that
    /// it depends on as they were. It gains their new names, so that it goes before them, in this run or a later one.
    pub fn follow_moved_blocks(&self) {
        let mut ledger = self.ledger.lock();
        if !ledger.fold().has_renames() {
            return;
        }
        let placed = || {
            self.prior
                .resources
                .iter()
                .enumerate()
                .filter_map(|(slot, old)| Some((slot, old.placement.as_ref()?)))
        };
        let mut moves: HashMap<&Text, BTreeSet<Text>> = HashMap::new();
        for (slot, old) in placed() {
            let now = ledger.get(slot).and_then(|entry| entry.placement.clone());
            if let Some(now) = now.filter(|now| now.block != old.block) {
                moves.entry(&old.block).or_default().insert(now.block.clone());
            }
        }
        // Instances of one block share their list.
        let mut widened: HashMap<Arc<[Text]>, Arc<[Text]>> = HashMap::new();
        let follow = |(slot, _)| {
            let is_settled =
                ledger.claimant(slot).is_some_and(|declared| declared.standing == Standing::Done);
            let entry = ledger.get(slot).filter(|_| !is_settled)?;
            let at = entry
                .placement
                .as_ref()
                .filter(|at| at.after.iter().any(|block| moves.contains_key(block)))?;
            let after = widened.entry(at.after.clone()).or_insert_with(|| {
                let new = at.after.iter().filter_map(|block| moves.get(block)).flatten();
                at.after.iter().chain(new).cloned().collect::<BTreeSet<Text>>().into_iter().collect()
            });
            let placement = Some(Arc::new(Placement { after: after.clone(), ..(**at).clone() }));
            Some(Change::Put { slot, resource: Arc::new(Resource { placement, ..(*entry).clone() }) })
        };
        let changes = placed().filter_map(follow).collect();
        ledger.commit(changes);
    }
}
