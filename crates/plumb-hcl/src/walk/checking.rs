//! Finding the errors in a block that has no instance to evaluate.

use plumb_core::Result;

use super::{At, Facts, all, resource::problem_in};
use crate::{blueprint::NodeId, config::Item, provisioner};

impl Facts {
    /// Evaluates a node once, with every reference unknown. Only a preview has need to.
    pub(super) fn check(&self, node: NodeId) -> Result<()> {
        let blueprint = &self.blueprint;
        let Some(item) = blueprint.item(node).filter(|_| self.is_planning()) else { return Ok(()) };
        let at = self.anywhere_in(blueprint.graph.locate(node).0);
        match item {
            Item::Local(expr) => at.evaluate(expr).map(drop),
            Item::Output(output) => {
                all([at.evaluate(&output.value).map(drop), at.look_over(&output.preconditions)])
            }
            Item::Check(assertions) => at.look_over(assertions),
            Item::Call(call) => at.expand(&call.repetition, false).map(drop),
            Item::Variable(variable) => {
                let call = blueprint.tree.call_of(at.unit);
                let argument =
                    call.and_then(|(caller, call)| Some((caller, call.arguments.get(&variable.name)?)));
                argument.map_or(Ok(()), |(caller, argument)| {
                    self.anywhere_in(caller).evaluate(&argument.expr).map(drop)
                })
            }
            Item::Provider(provider) => match self.provider_schema(node) {
                Some(schema) => at.decode(&provider.body, &schema?.block).map(drop),
                None => Ok(()),
            },
            Item::Resource(_) => self.check_resource(node, at),
            Item::Import(_) => Ok(()),
        }
    }

    /// [`Facts::check`], and then the provider's opinion of a resource's arguments. A mistake in them should
    /// not wait for the day when the block gets its first instance.
    pub(super) async fn check_idle(&self, node: NodeId) -> Result<()> {
        self.check(node)?;
        let blueprint = &self.blueprint;
        let block = blueprint.resource(node).zip(blueprint.resources.get(&node));
        let Some((resource, outline)) = block.filter(|_| self.is_planning()) else { return Ok(()) };
        let Some(schemas) = &blueprint.providers.package_of(outline.binding.config).schemas else {
            return Ok(());
        };
        let config =
            self.anywhere_in(blueprint.graph.locate(node).0).decode(&resource.body, &outline.schema.block)?;
        let validated = schemas.validate(resource.schema_kind(), &resource.ty, &config).await;
        validated.map_err(|failure| self.reject([problem_in(resource, blueprint.name(node), failure)]))
    }

    fn check_resource(&self, node: NodeId, at: At<'_>) -> Result<()> {
        let (Some(resource), Some(outline)) =
            (self.blueprint.resource(node), self.blueprint.resources.get(&node))
        else {
            return Ok(());
        };
        let own = plumb_cty::Value::unknown(outline.schema.ty().clone());
        let finished = At { own: Some((None, &own)), ..at };
        let provisioners = resource
            .provisioners
            .iter()
            .map(|one| finished.decode(&one.body, &provisioner::SCHEMA).map(drop));
        let parts = [
            at.expand(&resource.repetition, false).map(drop),
            at.decode(&resource.body, &outline.schema.block).map(drop),
            at.look_over(&resource.lifecycle.preconditions),
            finished.look_over(&resource.lifecycle.postconditions),
        ];
        all(parts.into_iter().chain(provisioners))
    }
}
