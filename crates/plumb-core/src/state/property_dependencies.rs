use std::{collections::BTreeMap, sync::Arc};

use serde::{Serialize, Serializer};

use crate::{Text, Urn};

type Entry = (Text, Vec<Urn>);

/// The resources that each input came from, in the order of the inputs' names. Cloning shares it.
///
/// A `BTreeMap` with one entry takes more memory than all the rest of a small resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PropertyDependencies(Arc<[Entry]>);

impl PropertyDependencies {
    pub fn get(&self, property: &str) -> Option<&Vec<Urn>> {
        self.0.binary_search_by(|(name, _)| (**name).cmp(property)).ok().map(|index| &self.0[index].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Vec<Urn>)> {
        self.0.iter().map(|(name, urns)| (name, urns))
    }

    pub fn values(&self) -> impl Iterator<Item = &Vec<Urn>> {
        self.0.iter().map(|(_, urns)| urns)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Vec<Urn>> {
        Arc::make_mut(&mut self.0).iter_mut().map(|(_, urns)| urns)
    }
}

impl From<BTreeMap<Text, Vec<Urn>>> for PropertyDependencies {
    fn from(by_name: BTreeMap<Text, Vec<Urn>>) -> Self {
        if by_name.is_empty() { Self::default() } else { Self(by_name.into_iter().collect()) }
    }
}

impl FromIterator<Entry> for PropertyDependencies {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        BTreeMap::from_iter(entries).into()
    }
}

impl Serialize for PropertyDependencies {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
