//! Lining up lists and sets, so that one insertion is one line.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    hash::Hash,
    time::{Duration, Instant},
};

use itertools::Itertools;
use plumb_core::{PropertyPath, Segment, Value};
use similar::{Algorithm, DiffOp, DiffTag};

use super::{Differ, Sign, differs, fingerprint, visible};

/// After this, an alignment settles for one that is right but longer than it need be.
const PATIENCE: Duration = Duration::from_millis(250);
/// The most pairs of members that are weighed against each other.
const MOST_PAIRS: usize = 2_500;

pub(super) fn align<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + PATIENCE))
}

type Member<'a> = (usize, &'a Value);

impl Differ {
    pub(super) fn compare_lists(&mut self, path: &PropertyPath, old: &[Value], new: &[Value]) {
        let [before, after] = [old, new].map(|items| items.iter().map(fingerprint).collect_vec());
        let hunks = align(&before, &after);
        let moves = moves(&hunks, &before, &after, new);
        if self.order_is_ignored(path, &moves) {
            return self.compare_sets(path, old, new);
        }
        if before != after && before.iter().sorted().eq(after.iter().sorted()) {
            self.remark(path, "only the order differs");
        }
        let left: HashSet<usize> = moves.values().copied().collect();
        for hunk in hunks {
            let gone = hunk.old_range().filter(|index| !left.contains(index));
            let gone = gone.map(|index| (index, &old[index])).collect_vec();
            let come = hunk.new_range().filter(|index| !moves.contains_key(index));
            let come = come.map(|index| (index, &new[index])).collect_vec();
            let in_place = hunk.tag() == DiffTag::Equal || gone.len() == come.len();
            self.compare_members(path, gone, come, in_place);
            for (to, from) in moves.range(hunk.new_range()) {
                self.moved(&path.child(Segment::Index(*to)), *from, &new[*to].marked_like(&old[*from]));
            }
        }
    }

    /// A provider that names a list's changed members, and none of those that moved, takes it for a set.
    fn order_is_ignored(&self, path: &PropertyPath, moves: &BTreeMap<usize, usize>) -> bool {
        self.depth == 0
            && self.reported.contains(path)
            && moves.iter().any(|(to, from)| to != from)
            && !moves.keys().any(|to| self.reported.contains(&path.child(Segment::Index(*to))))
    }

    pub(super) fn compare_sets(&mut self, path: &PropertyPath, old: &[Value], new: &[Value]) {
        self.compare_members(path, surplus(old, new), surplus(new, old), false);
    }

    fn compare_members(
        &mut self,
        path: &PropertyPath,
        mut gone: Vec<Member>,
        come: Vec<Member>,
        in_place: bool,
    ) {
        let at = |index| path.child(Segment::Index(index));
        if in_place {
            for ((_, old), (index, new)) in gone.into_iter().zip(come) {
                if old.is_null() == new.is_null() {
                    self.compare(&at(index), Some(old), Some(new));
                } else {
                    self.replaced(&at(index), old, new);
                }
            }
            return;
        }
        let weighed = gone.len() * come.len() <= MOST_PAIRS;
        let pairs =
            come.into_iter().map(|new| (weighed.then(|| take_nearest(&mut gone, new.1)).flatten(), new));
        let pairs = pairs.collect_vec();
        for (index, old) in gone {
            self.whole(Sign::Remove, &at(index), old);
        }
        for (old, (index, new)) in pairs {
            match old {
                Some(old) => self.compare(&at(index), Some(old), Some(new)),
                None => self.whole(Sign::Add, &at(index), new),
            }
        }
    }
}

/// For each member that only changes its place, by its new index, its old one.
fn moves(hunks: &[DiffOp], before: &[u64], after: &[u64], new: &[Value]) -> BTreeMap<usize, usize> {
    let changed = || hunks.iter().filter(|hunk| hunk.tag() != DiffTag::Equal);
    let mut gone = changed().flat_map(DiffOp::old_range).rev().into_group_map_by(|index| before[*index]);
    let come = changed().flat_map(DiffOp::new_range).filter(|index| !new[*index].contains_unknown());
    come.filter_map(|index| Some((index, gone.get_mut(&after[index])?.pop()?))).collect()
}

/// The members of `these` that `those` lacks.
fn surplus<'a>(these: &'a [Value], those: &[Value]) -> Vec<Member<'a>> {
    let mut available: HashMap<u64, usize> = those.iter().map(fingerprint).counts();
    let unmatched = |(_, item): &Member| match available.get_mut(&fingerprint(item)) {
        Some(left @ 1..) => {
            *left -= 1;
            false
        }
        _ => true,
    };
    these.iter().enumerate().filter(unmatched).collect()
}

/// Takes the map that `new` is most likely an edit of: one that agrees on at least half of its entries.
fn take_nearest<'a>(candidates: &mut Vec<Member<'a>>, new: &Value) -> Option<&'a Value> {
    let entries = visible(new.as_map()?);
    let agreement =
        |old: &Value| entries.clone().filter(|(key, item)| !differs(old.get(key), Some(item))).count();
    let scores = candidates.iter().map(|(_, old)| agreement(old)).enumerate();
    let (position, score) = scores.rev().max_by_key(|(_, score)| *score)?;
    (score > 0 && 2 * score >= entries.count()).then(|| candidates.remove(position).1)
}
