//! The part of a stack's state that belongs to one component.

use std::{collections::HashMap, sync::Arc};

use plumb_core::{Placement, Resource, Snapshot, Text, Urn};
use plumb_tfstate::{MODULE_TYPE, address_of};

/// A state's entries, by the nearest entry above them that is not a called module. That one comes first.
pub struct Families(HashMap<Urn, Vec<Arc<Resource>>>);

impl Families {
    pub fn new(prior: &Snapshot) -> Self {
        let entries: HashMap<&Urn, &Arc<Resource>> =
            prior.resources.iter().map(|one| (&one.urn, one)).collect();
        let mut families: HashMap<Urn, Vec<Arc<Resource>>> = HashMap::new();
        let parent = |entry: &Resource| entries.get(entry.parent.as_ref()?).copied();
        for entry in prior.resources.iter().filter(|entry| entry.placement.is_some()) {
            let mut above = std::iter::successors(parent(entry), |entry| parent(entry));
            if let Some(head) = above.find(|above| above.ty() != MODULE_TYPE) {
                families.entry(head.urn.clone()).or_insert_with(|| vec![head.clone()]).push(entry.clone());
            }
        }
        Self(families)
    }

    pub(super) fn of(&self, component: &Urn) -> Vec<Arc<Resource>> {
        self.0.get(component).cloned().unwrap_or_default()
    }
}

/// A family's resources, at the addresses that they have now that their component is called `name`.
///
/// They name no provider, because the engine can configure a stored one by itself.
pub(super) fn as_called(family: &[Arc<Resource>], name: &Text) -> Snapshot {
    let readdressed = |entry: &Arc<Resource>| {
        let mut address = address_of(entry)?;
        address.module.0.first_mut()?.name = name.clone();
        let placement =
            Placement { address: address.to_string().into(), ..entry.placement.as_deref()?.clone() };
        Some(Arc::new(Resource {
            placement: Some(placement.into()),
            provider: None,
            ..Resource::clone(entry)
        }))
    };
    Snapshot { resources: family.iter().skip(1).filter_map(readdressed).collect(), ..Snapshot::default() }
}
