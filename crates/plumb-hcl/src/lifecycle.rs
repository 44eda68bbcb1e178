//! What a configuration has to say about the engine's operations, also on objects that it no longer declares.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering},
};

use plumb_core::{
    Hooks, Moment, Problem, Removal, Resource, Result, Role, RunKind, Text, Verb, Verdict, async_trait,
    enclosing_addresses,
};
use plumb_cty::{SchemaKind, Value};
use plumb_tfstate::{Address, address_of, object};

use crate::{
    blueprint::{NodeId, UnitId},
    config::{Provisioner, Removed},
    provisioner,
    walk::{At, Each, Facts, attributes_of},
};

pub(crate) struct Lifecycle {
    facts: Arc<Facts>,
    removals: BTreeMap<String, (UnitId, usize)>,
}

impl Lifecycle {
    pub fn new(facts: Arc<Facts>) -> Self {
        Self { removals: facts.blueprint.removals(), facts }
    }

    /// Where an object belongs now, and its block if the configuration has it.
    fn whereabouts(&self, entry: &Resource) -> Option<(Address, Option<NodeId>)> {
        let blueprint = &self.facts.blueprint;
        let stored = blueprint.by_urn.get(&entry.urn).map(|index| blueprint.stored[*index].address.clone());
        let address = stored.or_else(|| address_of(entry))?;
        let node = blueprint.node_of(&address);
        Some((address, node))
    }

    /// The most specific `removed` block that covers an address.
    fn removal(&self, address: &Address) -> Option<(UnitId, &Removed)> {
        let (unit, index) =
            enclosing_addresses(&address.block()).filter_map(|name| self.removals.get(name)).last()?;
        Some((*unit, &self.facts.blueprint.tree.0[*unit].module.removed[*index]))
    }

    fn provisioners(&self, address: &Address, node: Option<NodeId>) -> Option<(UnitId, &[Provisioner])> {
        let blueprint = &self.facts.blueprint;
        match node {
            Some(node) => Some((blueprint.graph.locate(node).0, &blueprint.resource(node)?.provisioners)),
            None => self.removal(address).map(|(unit, removed)| (unit, &removed.provisioners[..])),
        }
    }

    /// The object as `self`.
    fn own(&self, entry: &Resource) -> Result<Value> {
        let Some((source, ty)) = object::source_and_type(entry) else { return Ok(Value::DYNAMIC) };
        let schemas =
            self.facts.blueprint.providers.package(source).and_then(|package| package.schemas.as_ref());
        let schema = schemas.map(|schemas| schemas.schema(SchemaKind::Resource, ty)).transpose()?.flatten();
        schema.map_or(Ok(Value::DYNAMIC), |schema| attributes_of(&entry.outputs, ty, &schema))
    }

    /// A tainted or deposed object never finished being set up, or has been superseded, so nothing runs for it.
    async fn run_destroy_provisioners(&self, old: &Resource) -> Result<()> {
        let Some((address, node)) = self.whereabouts(old).filter(|_| !old.taint && !old.condemned) else {
            return Ok(());
        };
        let Some((unit, provisioners)) = self.provisioners(&address, node) else { return Ok(()) };
        for provisioner in provisioners.iter().filter(|provisioner| provisioner.on_destroy) {
            let (each, own) = (Each { key: address.key.clone(), value: None }, self.own(old)?);
            let at = At { each: &each, own: Some((None, &own)), ..self.facts.anywhere_in(unit) };
            provisioner::run(provisioner, at, &old.urn).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Hooks for Lifecycle {
    async fn on_removal(&self, old: &Resource, why: Removal) -> Result<Verdict> {
        let Some((address, node)) = self.whereabouts(old).filter(|_| old.role() == Role::Managed) else {
            return Ok(Verdict::Delete);
        };
        let Some(resource) = node.and_then(|node| self.facts.blueprint.resource(node)) else {
            let forgets = self.removal(&address).is_some_and(|(_, removed)| !removed.destroys);
            return Ok(if forgets { Verdict::Forget } else { Verdict::Delete });
        };
        if why == Removal::Replaced {
            self.facts.note_before(&address, old);
        }
        if !resource.lifecycle.prevent_destroy || why == Removal::Condemned || old.condemned {
            return Ok(Verdict::Delete);
        }
        let fate = if why == Removal::Replaced { "replaced" } else { "deleted" };
        let problem = Problem::error(format!("`{address}` would be {fate}, but it has `prevent_destroy`"));
        Err(problem
            .at(resource.body.place.clone())
            .with_hint("undo the change, or take `prevent_destroy` out of its `lifecycle`")
            .into())
    }

    /// An instance that the run passes over is not one that the configuration has dropped.
    fn spares(&self, old: &Resource) -> bool {
        let is_passed_over = |(address, node): (Address, Option<NodeId>)| {
            node.is_some_and(|node| !self.facts.selection.has_instance(node, &address))
        };
        self.facts.kind == RunKind::Update
            && (self.facts.is_blind.load(Ordering::Relaxed)
                || self.whereabouts(old).is_some_and(is_passed_over))
    }

    fn moved_to(&self, old: &Resource) -> Option<Text> {
        let address = self.whereabouts(old)?.0.to_string();
        (old.address() != Some(&address)).then(|| address.into())
    }

    async fn before(&self, moment: Moment<'_>) -> Result<()> {
        match (moment.verb, moment.old.filter(|old| old.role() == Role::Managed)) {
            (Verb::Delete, Some(old)) if !moment.preview => self.run_destroy_provisioners(old).await?,
            (Verb::Update, Some(old)) if let Some((address, _)) = self.whereabouts(old) => {
                self.facts.note_before(&address, old)
            }
            _ => {}
        }
        Ok(())
    }

    async fn provision(&self, new: &Resource) -> Result<()> {
        let Some((node, frame, each)) = self.facts.to_provision.lock().remove(&new.urn) else {
            return Ok(());
        };
        let Some(resource) = self.facts.blueprint.resource(node) else { return Ok(()) };
        let own = self.own(new)?;
        let at = self.facts.within(&frame, &each).with_own(self.facts.blueprint.graph.locate(node).1, &own);
        for provisioner in resource.provisioners.iter().filter(|provisioner| !provisioner.on_destroy) {
            provisioner::run(provisioner, at, &new.urn).await?;
        }
        Ok(())
    }
}
