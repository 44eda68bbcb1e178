//! Deleting: what goes, and in what order.
//!
//! Objects go at three times: `ahead` of a replacement that deletes first, `early` in a run that follows
//! a plan, and in the `sweep` at the end. Each makes a list of [`Disposal`]s, and `teardown` carries it out.

mod ahead;
mod early;
mod mixed;
mod moves;
mod order;
mod owners;
mod sweep;
mod teardown;

use std::sync::Arc;

use plumb_core::{Reason, Removal, Resource, Slot};

pub(crate) use self::{early::Schedule, mixed::Outlook};
use crate::ledger::Latch;

/// One entry that is to go.
#[derive(Clone)]
pub(crate) struct Disposal {
    pub slot: Slot,
    pub resource: Arc<Resource>,
    /// If `Replaced`, the entry stays behind to say that a replacement is due.
    pub why: Removal,
    pub reason: Reason,
    /// Whether a newer object of its type is staying, and so may have been made in its place.
    pub has_successor: bool,
    pub done: Latch,
}

impl Disposal {
    pub fn new(slot: Slot, resource: Arc<Resource>, why: Removal, reason: Reason) -> Self {
        let (why, reason) =
            if resource.condemned { (Removal::Condemned, Reason::Superseded) } else { (why, reason) };
        Self { slot, resource, why, reason, has_successor: false, done: Latch::default() }
    }
}

impl crate::ledger::Ledger {
    fn mark_going(&mut self, disposals: &[Disposal]) {
        for Disposal { slot, reason, done, .. } in disposals {
            self.going.insert(*slot, crate::ledger::Going { done: done.clone(), reason: reason.clone() });
        }
    }
}
