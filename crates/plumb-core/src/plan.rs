use std::{collections::HashMap, sync::Arc};

use crate::{Map, Placement, Reason, Resource, Seed, Slot, Urn};

/// What a preview found. An update that is given one may do no worse, and can order its work by it.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Each resource that the program declared, by its new URN.
    pub intents: HashMap<Urn, Intent>,
    /// Each stored entry that is to go without being replaced.
    pub deletions: Vec<Deletion>,
    /// What the preview read, so that the update acts on what was shown. `None` for an object that is gone.
    pub refreshed: HashMap<Slot, Option<Arc<Resource>>>,
    /// Whether the plan binds creations, updates and inputs too, as a saved plan does.
    pub binding: bool,
}

/// What is to become of one declared resource.
#[derive(Clone, Debug)]
pub struct Intent {
    pub action: Action,
    pub reason: Reason,
    /// False if inputs or the provider were unknown, so that the update may find another action.
    pub certain: bool,
    /// For a replacement, whether the old object goes before the new one comes.
    pub delete_first: bool,
    /// The stored entry that it matched.
    pub slot: Option<Slot>,
    /// As the program gave them. Kept only where the plan is to be saved, or is to bind.
    pub inputs: Map,
    /// The options that bind, by their names in programs. Kept along with `inputs`.
    pub options: Option<Map>,
    pub placement: Option<Arc<Placement>>,
    /// What a new object was planned with, so that the update gives it the name that was shown.
    pub seed: Option<Seed>,
}

impl Intent {
    pub fn new(action: Action, reason: Reason) -> Self {
        let inputs = Map::new();
        Self {
            action,
            reason,
            certain: true,
            delete_first: false,
            slot: None,
            inputs,
            options: None,
            placement: None,
            seed: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Deletion {
    pub slot: Slot,
    pub urn: Urn,
}

/// What happens to a resource as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Same,
    Create,
    Update,
    Replace,
    Read,
    Import,
}

/// As a verb.
impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if *self == Self::Same { f.write_str("keep") } else { serde::Serialize::serialize(self, f) }
    }
}
