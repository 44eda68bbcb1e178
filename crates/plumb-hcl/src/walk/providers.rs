//! Configuring providers. One that no instance and no stored object needs is never started.

use std::sync::Arc;

use plumb_core::{Failure, Map, Placement, Problem, ProviderRef, Result, Source, Status, failure};
use plumb_cty::{Schema, Type, Value, to_core_map};
use plumb_hcl_lang::{Body, decode_body};
use plumb_tfstate::{InstanceKey, ProviderAddress};

use super::{At, Cell, Each, Facts, Frame, Walk, all_at_once};
use crate::{
    blueprint::{Binding, ConfigId, NodeId, ROOT},
    config::{Item, ProviderBlock},
};

/// The input under which a provider is given each module's `provider_meta`.
pub(crate) const META_KEY: &str = "__providerMeta";

impl Facts {
    fn config_of(&self, node: NodeId) -> Option<ConfigId> {
        (0..self.blueprint.providers.configs.len())
            .find(|config| self.blueprint.provider_node(*config) == Some(node))
    }

    /// The schema of a `provider` block's body. `None` if the block configures nothing.
    pub(super) fn provider_schema(&self, node: NodeId) -> Option<Result<Arc<Schema>>> {
        Some(self.blueprint.providers.package_of(self.config_of(node)?).schemas.as_ref()?.configuration())
    }

    /// The block of a configuration, the frame that holds it, and the instance with this key.
    fn provider_instance(
        &self,
        config: ConfigId,
        key: &InstanceKey,
    ) -> Option<(&ProviderBlock, &Frame, &Each)> {
        let (unit, index) = self.blueprint.providers.configs[config].block?;
        let frame = self.frames(unit).first()?;
        match (self.blueprint.tree.0[unit].module.item(index), frame.cells[index].get()?) {
            (Item::Provider(block), Cell::Provider(expansion)) => {
                Some((block, frame, &expansion.instances[expansion.find(key)?]))
            }
            _ => None,
        }
    }

    fn provider_settings(&self, config: ConfigId, key: &InstanceKey, schema: &Schema) -> Result<Value> {
        if let Some((block, frame, each)) = self.provider_instance(config, key) {
            return self.within(frame, each).decode(&block.body, &schema.block);
        }
        // The program that the module is a component of gives the settings.
        if self.blueprint.tree.0[ROOT].module.settings.stands_for.is_some() {
            return Ok(Value::NULL);
        }
        let address = &self.blueprint.providers.configs[config].address;
        let nothing = Body::empty(plumb_core::Place::new(&Source::new("", ""), 0..0));
        let explain = |problem: Problem| {
            Problem::error(format!(
                "the provider `{}` is not configured: {}",
                address.source, problem.message
            ))
            .with_hint(format!("add a `provider \"{}\"` block to the root module", address.type_name()))
        };
        decode_body(&nothing, &schema.block, &self.anywhere_in(ROOT))
            .map_err(|problems| self.reject(problems.into_iter().map(explain)))
    }
}

impl Walk {
    pub(super) async fn provider_block(&self, block: &ProviderBlock, node: NodeId) -> Result<()> {
        let facts = &self.facts;
        let Some(config) = facts.config_of(node) else { return Ok(()) };
        let (unit, index) = facts.blueprint.graph.locate(node);
        for frame in facts.frames(unit) {
            frame.fill(index, Cell::Provider(facts.at(frame).expand(&block.repetition, false)?));
        }
        facts.check(node)?;
        let needed = facts.selection.providers.get(&config).into_iter().flatten();
        let present = needed.filter(|key| facts.provider_instance(config, key).is_some());
        all_at_once(present.map(|key| self.provider(config, key)).collect::<Vec<_>>())
            .await
            .map(|_: Vec<_>| ())
    }

    /// Configures the providers that stored objects need and that have no block.
    pub(super) async fn configure_implied_providers(&self) -> Result<()> {
        let needed = self.facts.selection.providers.keys();
        let implied = needed.filter(|config| self.facts.blueprint.provider_node(**config).is_none());
        all_at_once(implied.map(|config| self.provider(*config, &InstanceKey::None)).collect::<Vec<_>>())
            .await
            .map(|_: Vec<_>| ())
    }

    /// The provider of the resource instance that `at` is in.
    pub(super) async fn provider_for(&self, binding: &Binding, at: At<'_>) -> Result<ProviderRef> {
        let Some((expr, callee)) = &binding.key else {
            return self.provider(binding.config, &InstanceKey::None).await;
        };
        let called = std::iter::successors(at.frame, |frame| frame.parent.as_deref())
            .find(|frame| Some(frame.unit) == *callee);
        let at = called
            .and_then(|called| Some(self.facts.within(called.parent.as_ref()?, &called.each)))
            .unwrap_or(at);
        let value = at.evaluate_as(expr, &Type::String)?;
        let Some(name) = value.as_text().filter(|_| !value.marks().has(plumb_cty::Marks::DECLARED)) else {
            return Err(at.refuse(
                expr,
                Problem::error(
                    "a provider's key must be a string that is known while planning, and not sensitive",
                ),
            ));
        };
        let key = InstanceKey::Name(name.clone());
        if self.facts.provider_instance(binding.config, &key).is_none() {
            return Err(at.refuse(expr, Problem::error(format!("the provider has no instance `{key}`"))));
        }
        self.provider(binding.config, &key).await
    }

    async fn provider(&self, config: ConfigId, key: &InstanceKey) -> Result<ProviderRef> {
        let once = self.providers.lock().entry((config, key.clone())).or_default().clone();
        let register = async {
            self.register_provider(config, key).await.map_err(|failure| match failure.is_reported() {
                true => failure,
                false => {
                    self.facts.reject([Problem { hint: failure.hint, ..Problem::error(failure.message) }])
                }
            })
        };
        once.get_or_init(|| register).await.clone()
    }

    async fn register_provider(&self, config: ConfigId, key: &InstanceKey) -> Result<ProviderRef> {
        let blueprint = &self.facts.blueprint;
        let package = blueprint.providers.package_of(config);
        let address =
            ProviderAddress { key: key.clone(), ..blueprint.providers.configs[config].address.clone() };
        let schema = package
            .schemas
            .as_ref()
            .ok_or_else(|| failure!("`{}` is not installed", address.source))?
            .configuration()?;
        let settings = self.facts.provider_settings(config, key, &schema)?;
        let mut goal = blueprint.layout.provider_goal(&address);
        goal.inputs = to_core_map(&schema.block.mark_sensitive(&settings), schema.ty());
        if package.meta != Map::new() {
            goal.inputs.insert(META_KEY, package.meta.clone());
        }
        goal.provider.package = Some(package.spec());
        if let Some(node) = blueprint.provider_node(config) {
            let after = blueprint.after.get(&node).cloned().unwrap_or_default();
            goal.placement =
                goal.placement.map(|placement| Arc::new(Placement { after, ..Placement::clone(&placement) }));
            goal.source_position = blueprint.place(node).map(|place| place.to_string().into());
        }
        let registered = self.monitor.register(goal).await?;
        if registered.status == Status::Done {
            Ok(registered.as_provider())
        } else {
            Err(Failure::reported())
        }
    }
}
