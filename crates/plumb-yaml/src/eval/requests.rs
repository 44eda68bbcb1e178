//! What resources and invocations ask of the engine.

use std::collections::BTreeMap;

use plumb_core::{
    Alias, AliasParent, Goal, Invocation, Kind, Map, Segment, Text, Type, Urn, Value, package_of,
};
use plumb_schema::{Properties, Returns};

use super::{Evaluator, Marks, access::peel, conform::Conformer, describe, kind_of};
use crate::{
    packages::Binding,
    syntax::{Expr, Invoke, Resource, Span},
};

pub enum Request<'a> {
    /// The node's value is this.
    Nothing(Value),
    Register(Box<Goal>, &'a Binding),
    Invoke(Box<Call<'a>>),
}

pub struct Call<'a> {
    pub invocation: Invocation,
    pub binding: &'a Binding,
    /// Whether it must wait for an update, because something that it needs does not exist yet.
    pub is_early: bool,
    syntax: &'a Invoke,
    marks: Marks,
}

/// The properties of a resource or a call.
struct Arguments {
    values: Map,
    dependencies: BTreeMap<Text, Vec<Urn>>,
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn resource(&mut self, resource: &Resource, span: &Span) -> Request<'a> {
        let written = &self.world.checked.template.mentions[resource.mention].member.token;
        let mut goal = Goal::new(Kind::Custom, written.clone(), resource.name.clone());
        goal.parent = Some(self.world.root.clone());
        self.apply_options(&mut goal, &resource.options);
        let binding = self.world.checked.bindings[resource.mention].as_ref();
        let Some((binding, schema)) =
            binding.and_then(|it| Some((it, it.package.resource(&it.token).ok()??)))
        else {
            self.evaluate(&resource.properties);
            return Request::Nothing(Value::UNKNOWN);
        };
        goal.ty = binding.token.clone();
        goal.provider.package = Some(binding.spec.clone());
        self.check_provider(&mut goal, schema.is_component, span);
        let mut properties = &schema.inputs;
        if let Some(id) = &resource.id {
            goal.kind = Kind::Read { id: self.existing_id(id, &mut goal.dependencies) };
            properties = schema.state.as_ref().unwrap_or(&schema.outputs);
        } else if schema.is_component {
            goal.kind = Kind::Remote;
        }
        let arguments = self.arguments(&resource.properties, properties, binding, resource.id.is_none());
        goal.dependencies.extend(arguments.dependencies.values().flatten().cloned());
        goal.dependencies.sort();
        goal.dependencies.dedup();
        goal.inputs = arguments.values.into_iter().chain(goal.inputs).collect();
        goal.property_dependencies = arguments.dependencies;
        follow_schema(&mut goal, schema, binding);
        Request::Register(Box::new(goal), binding)
    }

    fn check_provider(&mut self, goal: &mut Goal, is_component: bool, span: &Span) {
        let package = package_of(&goal.ty);
        let Some(provider) =
            goal.provider.explicit.take_if(|provider| package_of(provider.urn.ty()) != package)
        else {
            return;
        };
        // A component passes such a provider on to its children.
        if is_component {
            goal.options.providers.insert(package_of(provider.urn.ty()).into(), provider);
        } else {
            self.fail(
                span,
                format!("`{}` is not a provider of the package `{package}`", provider.urn.name()),
            );
        }
    }

    fn existing_id(&mut self, expr: &Expr, dependencies: &mut Vec<Urn>) -> Option<Text> {
        let mut marks = Marks::default();
        let id = self.plain(expr, &mut marks);
        dependencies.append(&mut marks.dependencies);
        if marks.secret {
            self.fail(&expr.span, "an ID is stored in the clear, so it cannot be secret");
        } else if kind_of(&id) != Type::String && !matches!(id, Value::Unknown(None)) {
            self.fail(&expr.span, format!("`get` needs an `id` that is text, not {}", describe(&id)));
        }
        id.as_text().cloned()
    }

    fn arguments(
        &mut self,
        expr: &Expr,
        properties: &Properties,
        binding: &Binding,
        whole: bool,
    ) -> Arguments {
        let (value, mut shared) = (self.bounded(expr), Marks::default());
        let given = match peel(&value, &mut shared) {
            Value::Map(map) => map.clone(),
            Value::Null => Map::new(),
            other => {
                if !other.is_unknown() || !matches!(kind_of(other), Type::Map(_) | Type::Dynamic) {
                    self.fail(&expr.span, format!("expected a map of properties, found {}", describe(other)));
                }
                properties.names().map(|name| (name, Value::UNKNOWN)).collect()
            }
        };
        let (mut values, mut dependencies) = (Vec::new(), BTreeMap::new());
        for (key, value) in given.into_iter().filter(|(_, value)| !value.reveal().is_null()) {
            let mut found = shared.dependencies.clone();
            let value = value.without_outputs(&mut found);
            found.sort();
            found.dedup();
            dependencies.extend((!found.is_empty()).then(|| (key.clone(), found)));
            let secret = shared.secret || properties.named(&key).is_some_and(|property| property.secret);
            values.push((key, if secret { value.into_secret() } else { value }));
        }
        let mut conformer = Conformer {
            package: &binding.package,
            expr,
            is_rehearsal: self.world.is_rehearsal,
            problems: self.problems,
            path: Vec::new(),
        };
        let values = Map::from_iter(values);
        if whole {
            conformer.require(&values, properties, &binding.token);
        }
        Arguments { values: conformer.object(&values, properties, &binding.token), dependencies }
    }

    pub(super) fn invoke(&mut self, syntax: &'a Invoke) -> Request<'a> {
        let mut options = Goal::default();
        self.apply_options(&mut options, &syntax.options);
        let binding = self.world.checked.bindings[syntax.mention].as_ref();
        let Some((binding, schema)) =
            binding.and_then(|it| Some((it, it.package.functions.get(&it.token).ok()??)))
        else {
            self.evaluate(&syntax.arguments);
            return Request::Nothing(Value::UNKNOWN);
        };
        let Arguments { values, dependencies } =
            self.arguments(&syntax.arguments, &schema.inputs, binding, true);
        let resources = self.world.resources.read();
        let is_pending = |urn| resources.get(urn).is_some_and(|outputs| outputs.partial);
        let is_early = values.contains_unknown() || options.dependencies.iter().any(is_pending);
        let marks = Marks {
            secret: values.contains_secret(),
            dependencies: dependencies.values().flatten().cloned().chain(options.dependencies).collect(),
        };
        options.provider.package = Some(binding.spec.clone());
        let invocation = Invocation {
            token: binding.token.clone(),
            arguments: values,
            argument_dependencies: dependencies,
            provider: options.provider,
            parent: options.parent,
        };
        Request::Invoke(Box::new(Call { invocation, binding, is_early, syntax, marks }))
    }

    /// The value of a call that gave `result`, or that was not made.
    pub fn finish_call(&mut self, call: Call<'a>, result: Option<Map>) -> Value {
        let schema = call.binding.package.functions.get(&call.binding.token).ok().flatten();
        let is_bare = schema.is_some_and(|schema| call.binding.package.returns_bare_value(schema));
        let value = match (result, schema.map(|schema| &schema.returns)) {
            (None, _) if self.world.is_rehearsal => call.binding.sketch.clone(),
            (None, _) => Value::UNKNOWN,
            (Some(result), _) if is_bare => result.values().next().cloned().unwrap_or_default(),
            (Some(result), Some(Returns::Object(properties))) => with_secrets(result, properties).into(),
            (Some(result), _) => result.into(),
        };
        let value = call.marks.put_on(value);
        match &call.syntax.returns {
            Some((name, span)) => self.access(value, &[Segment::Key(name.clone())], span),
            None => value,
        }
    }
}

fn with_secrets(mut values: Map, properties: &Properties) -> Map {
    for property in properties.iter().filter(|property| property.secret) {
        if let Some(value) = values.get_mut(&property.name).filter(|value| !value.is_null()) {
            *value = value.clone().into_secret();
        }
    }
    values
}

/// Does what a generated SDK does for each resource of a type.
fn follow_schema(goal: &mut Goal, schema: &plumb_schema::Resource, binding: &Binding) {
    for constant in schema.inputs.iter().filter(|property| !property.constant.is_null()) {
        goal.inputs.insert(&*constant.name, constant.constant.clone());
    }
    let options = &mut goal.options;
    let secret = schema.outputs.iter().filter(|property| property.secret);
    options.additional_secret_outputs.extend(secret.map(|property| Text::from(&*property.name)));
    options.additional_secret_outputs.sort();
    options.additional_secret_outputs.dedup();
    options.aliases.extend(schema.aliases.iter().map(|ty| Alias::Spec {
        name: None,
        ty: Some(ty.as_str().into()),
        stack: None,
        project: None,
        parent: AliasParent::Same,
    }));
    options.replace_on_changes.extend_from_slice(&binding.replacing);
}
