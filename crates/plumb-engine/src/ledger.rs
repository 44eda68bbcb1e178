//! The state as a run has left it so far, and what the program has said of each entry.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use plumb_core::{
    Action, Change, Fold, Goal, Journal, OperationId, PendingOperation, ProviderRef, Reason, Resource,
    Result, Slot, Snapshot, Status, Step, Text, Transform, Urn, Value, failure,
};
use tokio::sync::SetOnce;

/// Set once, to whether some piece of work succeeded.
pub(crate) type Latch = Arc<SetOnce<bool>>;

pub(crate) struct Ledger {
    fold: Fold,
    journal: Arc<dyn Journal>,
    next_slot: Slot,
    next_operation: OperationId,
    /// The live entries that the run started with, by the URNs that they had then.
    stored: HashMap<Urn, Slot>,
    /// The same for condemned entries.
    stored_condemned: HashMap<Urn, Vec<Slot>>,
    /// Every entry that has had each ID. Some may have moved on.
    by_id: HashMap<Text, Vec<Slot>>,
    /// The entries that belong to a declared resource.
    claims: HashMap<Slot, Urn>,
    /// The entries that were claimed and have since been replaced.
    superseded: HashMap<Slot, Urn>,
    pub declared: HashMap<Urn, Declared>,
    /// Entries that are being deleted ahead of their replacement, or have been.
    pub going: HashMap<Slot, Going>,
    /// Entries that their provider has upgraded, and read if that was due.
    pub current: HashSet<Slot>,
    /// Entries that an earlier run was cut off while changing.
    pub doubted: HashMap<Slot, Vec<OperationId>>,
    /// For each URN in the prior state, the entries that refer to it. Built on first use.
    pub dependents: Option<Arc<HashMap<Urn, Vec<Slot>>>>,
}

#[derive(Clone)]
pub(crate) struct Going {
    pub done: Latch,
    pub reason: Reason,
}

/// What the engine remembers of a resource that the program declared.
#[derive(Clone)]
pub(crate) struct Declared {
    /// Its live entry, if it has one.
    pub slot: Option<Slot>,
    pub action: Action,
    pub standing: Standing,
    /// Whether it is selected in its own right, so that its dependents may be too.
    pub targeted: bool,
    pub excluded: bool,
    pub legacy: Arc<Legacy>,
    /// A component's step, which ends when its outputs are registered.
    pub open_step: Option<Arc<Step>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    InProgress,
    Done,
    /// Left as it was, or not created, because the run is not about it.
    Untargeted,
    Failed,
    /// Not attempted, because something that it needs failed.
    Blocked,
}

/// What a resource's children inherit.
#[derive(Default)]
pub(crate) struct Legacy {
    pub aliases: Vec<Urn>,
    pub protect: Option<bool>,
    pub retain_on_delete: Option<bool>,
    pub deleted_with: Option<Urn>,
    /// By package. A map would be larger than the resource itself.
    pub providers: Box<[(Text, ProviderRef)]>,
    pub transforms: Vec<Arc<dyn Transform<Goal>>>,
}

impl Legacy {
    pub fn provider(&self, package: &str) -> Option<&ProviderRef> {
        self.providers.iter().find(|(name, _)| &**name == package).map(|(_, provider)| provider)
    }
}

impl Standing {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Blocked)
    }
}

impl Declared {
    pub fn status(&self) -> Status {
        match self.standing {
            Standing::Failed => Status::Failed,
            Standing::Blocked => Status::Skipped,
            Standing::Untargeted if self.slot.is_none() => Status::Skipped,
            _ => Status::Done,
        }
    }
}

impl Ledger {
    pub fn new(prior: &Snapshot, journal: Arc<dyn Journal>) -> Self {
        let mut ledger = Self {
            fold: Fold::new(prior),
            journal,
            next_slot: prior.resources.len(),
            next_operation: prior.pending.len(),
            stored: HashMap::with_capacity(prior.resources.len()),
            stored_condemned: HashMap::new(),
            by_id: HashMap::new(),
            claims: HashMap::new(),
            superseded: HashMap::new(),
            declared: HashMap::new(),
            going: HashMap::new(),
            current: HashSet::new(),
            doubted: HashMap::new(),
            dependents: None,
        };
        for (slot, resource) in prior.resources.iter().enumerate() {
            ledger.enrol(slot, resource);
            ledger.index_id(slot, resource);
        }
        ledger
    }

    /// Makes an entry one that the program can claim.
    pub fn enrol(&mut self, slot: Slot, resource: &Resource) {
        if resource.condemned {
            self.stored_condemned.entry(resource.urn.clone()).or_default().push(slot);
        } else {
            self.stored.insert(resource.urn.clone(), slot);
        }
    }

    pub fn fold(&self) -> &Fold {
        &self.fold
    }

    pub fn get(&self, slot: Slot) -> Option<Arc<Resource>> {
        self.fold.get(slot)
    }

    pub fn new_slot(&mut self) -> Slot {
        self.next_slot += 1;
        self.next_slot - 1
    }

    /// Applies changes, and queues them in the journal as one. Writing what is already there costs nothing.
    pub fn commit(&mut self, mut changes: Vec<Change>) {
        changes.retain_mut(|change| self.apply(change));
        if !changes.is_empty() {
            self.journal.record(changes);
        }
    }

    /// False if the change would change nothing.
    fn apply(&mut self, change: &mut Change) -> bool {
        match change {
            Change::Put { slot, resource } => {
                // A task may write back an entry that it read before another task renamed what the entry
                // refers to. No other resource can take a URN in the run that gave it up.
                self.fold.follow_renames(resource);
                let old = self.fold.get(*slot);
                if old.as_ref() == Some(resource) {
                    return false;
                }
                if old.is_none_or(|old| old.id != resource.id) {
                    self.index_id(*slot, resource);
                }
            }
            Change::Note { key, value } if self.fold.notes().get(key).unwrap_or(&Value::Null) == value => {
                return false;
            }
            _ => {}
        }
        self.fold.apply(change.clone());
        true
    }

    pub fn put(&mut self, slot: Slot, resource: Arc<Resource>) {
        self.commit(vec![Change::Put { slot, resource }]);
    }

    pub fn begin(&mut self, operation: PendingOperation) -> OperationId {
        let id = self.next_operation;
        self.next_operation += 1;
        self.commit(vec![Change::Begin { id, operation }]);
        id
    }

    /// Finds the stored entry of a resource that is being declared, under its URN or else an alias.
    /// The entry may since have been found to be gone.
    pub fn claim(&mut self, urn: &Urn, aliases: &[Urn]) -> Result<Option<Slot>> {
        let mut names = std::iter::once(urn).chain(aliases);
        let Some((name, &slot)) = names.find_map(|name| self.stored.get_key_value(name)) else {
            return Ok(None);
        };
        if let Some(rival) = self.claims.get(&slot).or(self.superseded.get(&slot)) {
            return Err(failure!("`{urn}` and `{rival}` both claim to be the stored resource `{name}`")
                .with_hint("remove the alias from one of them, or give the new resource another name"));
        }
        self.claims.insert(slot, urn.clone());
        Ok(Some(slot))
    }

    pub fn claimant(&self, slot: Slot) -> Option<&Declared> {
        self.declared.get(self.claims.get(&slot)?)
    }

    pub fn is_claimed(&self, slot: Slot) -> bool {
        self.claims.contains_key(&slot)
    }

    /// Makes `slot` the live entry of a declared resource, in place of any that it had.
    pub fn assign(&mut self, urn: &Urn, slot: Slot) {
        if let Some(old) = self.declared.get_mut(urn).and_then(|declared| declared.slot.replace(slot)) {
            self.superseded.extend(self.claims.remove_entry(&old));
        }
        self.claims.insert(slot, urn.clone());
    }

    /// The live entry with this URN, declared or not.
    pub fn live(&self, urn: &Urn) -> Option<(Slot, Arc<Resource>)> {
        let slot =
            self.declared.get(urn).and_then(|declared| declared.slot).or(self.stored.get(urn).copied())?;
        Some((slot, self.get(slot).filter(|resource| !resource.condemned)?))
    }

    pub fn stored_condemned(&self, urn: &Urn) -> &[Slot] {
        self.stored_condemned.get(urn).map_or(&[], Vec::as_slice)
    }

    pub fn with_id<'a>(&'a self, id: &'a Text) -> impl Iterator<Item = (Slot, Arc<Resource>)> + 'a {
        let entries =
            self.by_id.get(id).into_iter().flatten().filter_map(|slot| Some((*slot, self.get(*slot)?)));
        entries.filter(move |(_, resource)| resource.id.as_ref() == Some(id))
    }

    /// The entry of a provider, live or condemned.
    pub fn provider(&self, reference: &ProviderRef) -> Option<Arc<Resource>> {
        let by_id = self
            .with_id(&reference.id)
            .map(|(_, resource)| resource)
            .find(|found| found.urn == reference.urn);
        by_id.or_else(|| self.live(&reference.urn).map(|(_, live)| live).filter(|live| live.id.is_none()))
    }

    fn index_id(&mut self, slot: Slot, resource: &Resource) {
        if let Some(id) = &resource.id {
            self.by_id.entry(id.clone()).or_default().push(slot);
        }
    }
}
