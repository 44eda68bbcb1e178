//! What names mean at one place in one module instance.

use std::sync::Arc;

use plumb_core::{Problem, Result, failure};
use plumb_cty::{Function, Marks, ProviderSchemas, Type, Value};
use plumb_hcl_lang::{
    Body, Environment, Expr, ProviderCall, Scope, Traversal, TraversalStep, decode_body, evaluate_as,
};
use plumb_tfstate::InstanceKey;

use super::{Cell, Each, Facts, Frame};
use crate::{
    blueprint::{Unit, UnitId},
    config::{Item, Module, Repetition},
    reference::{Referent, referent},
};

static NO_INSTANCE: Each = Each { key: InstanceKey::None, value: None };

#[derive(Clone, Copy)]
pub(crate) struct At<'a> {
    pub facts: &'a Facts,
    pub unit: UnitId,
    /// With none, every item is unknown.
    pub frame: Option<&'a Frame>,
    pub each: &'a Each,
    /// `self`, and the index of the item that it is the value of.
    pub own: Option<(Option<usize>, &'a Value)>,
}

impl Facts {
    /// Makes the concealed parts of a value known, before they go to the engine with no mark.
    fn note_concealed(&self, value: &Value) {
        if value.deep_marks().has(Marks::CONCEALED) {
            let secrets = value.without_marks_deep(Marks::DECLARED).concealed_as_sensitive();
            self.events.learn_concealed(&plumb_cty::to_core_plain(&secrets));
        }
    }

    pub fn at<'a>(&'a self, frame: &'a Frame) -> At<'a> {
        self.within(frame, &NO_INSTANCE)
    }

    pub fn within<'a>(&'a self, frame: &'a Frame, each: &'a Each) -> At<'a> {
        At { facts: self, unit: frame.unit, frame: Some(frame), each, own: None }
    }

    /// In no instance in particular.
    pub fn anywhere_in(&self, unit: UnitId) -> At<'_> {
        At { facts: self, unit, frame: None, each: &NO_INSTANCE, own: None }
    }
}

impl<'a> At<'a> {
    pub fn with_own(self, index: usize, value: &'a Value) -> Self {
        Self { own: Some((Some(index), value)), ..self }
    }

    /// A failure has been reported.
    pub fn evaluate(&self, expr: &Expr) -> Result<Value> {
        self.evaluate_as(expr, &Type::Dynamic)
    }

    pub fn evaluate_as(&self, expr: &Expr, ty: &Type) -> Result<Value> {
        let value = evaluate_as(expr, ty, self).map_err(|problems| self.facts.reject(problems))?;
        self.facts.note_concealed(&value);
        Ok(value)
    }

    pub fn decode(&self, body: &Body, schema: &plumb_cty::Block) -> Result<Value> {
        let value = decode_body(body, schema, self).map_err(|problems| self.facts.reject(problems))?;
        self.facts.note_concealed(&value);
        Ok(value)
    }

    pub fn refuse(&self, expr: &Expr, problem: Problem) -> plumb_core::Failure {
        self.facts.reject([problem.at(expr.place.clone())])
    }

    fn unit(&self) -> &'a Unit {
        &self.facts.blueprint.tree.0[self.unit]
    }

    fn item(&self, index: usize, reference: &Traversal, steps: usize) -> Result<(Value, usize), Problem> {
        let value = match self.frame.and_then(|frame| frame.cells[index].get()) {
            Some(Cell::Value(value)) => value.clone(),
            Some(call @ Cell::Call { .. }) => return self.module(index, call, reference),
            _ if let Some((_, own)) = self.own.filter(|(own, _)| *own == Some(index)) => own.clone(),
            _ => self.placeholder(index),
        };
        Ok((value, steps))
    }

    /// An unknown, typed if it stands for one resource, so that a mistyped attribute is still found.
    fn placeholder(&self, index: usize) -> Value {
        let blueprint = &self.facts.blueprint;
        let node = blueprint.graph.node(self.unit, index);
        match (blueprint.resource(node).map(|resource| &resource.repetition), blueprint.resources.get(&node))
        {
            (Some(Repetition::Single), Some(outline)) => Value::unknown(outline.schema.ty().clone()),
            _ => Value::DYNAMIC,
        }
    }

    /// A reference that picks one output may be evaluated before the others are there, as the graph allows.
    fn module(&self, index: usize, call: &Cell, reference: &Traversal) -> Result<(Value, usize), Problem> {
        let (Cell::Call { expansion, frames, whole }, Some(child)) = (call, self.unit().children.get(&index))
        else {
            return Ok((Value::DYNAMIC, 1));
        };
        let (module, frames) =
            (&self.facts.blueprint.tree.0[*child].module, &self.facts.frames(*child)[frames.clone()]);
        let picked = match (expansion.is_keyed(), &reference.steps[1..]) {
            (false, [TraversalStep::Attribute(name), ..]) => Some((frames.first(), name, 2)),
            (true, [TraversalStep::Index(key), TraversalStep::Attribute(name), ..]) => {
                Some((expansion.position(key).map(|position| &frames[position]), name, 3))
            }
            _ => None,
        };
        let assemble = || expansion.assemble(frames.iter().map(|frame| outputs(module, frame)));
        match picked {
            Some((Some(frame), name, steps)) => match module.find(&format!("output.{name}")) {
                Some((output, _)) => Ok((frame.value(output).cloned().unwrap_or(Value::DYNAMIC), steps)),
                None => Err(Problem::error(format!("the module has no output `{name}`"))
                    .suggesting(name, module.names("output."))),
            },
            // The instance is not there, and indexing will say so.
            Some((None, ..)) => Ok((expansion.assemble(frames.iter().map(|_| Value::DYNAMIC)), 1)),
            None => Ok((whole.get_or_init(assemble).clone(), 1)),
        }
    }

    fn functions_of(&self, call: &ProviderCall) -> Result<&'a Arc<dyn ProviderSchemas>> {
        let name = &call.provider;
        let requirement = self.unit().module.settings.requirements.get(name);
        let package =
            requirement.and_then(|required| self.facts.blueprint.providers.package(required.source.as_str()));
        package.and_then(|package| package.schemas.as_ref()).ok_or_else(|| {
            failure!("this module does not have the provider `{name}`")
                .with_hint("add it to `required_providers`")
        })
    }
}

fn outputs(module: &Module, frame: &Frame) -> Value {
    Value::object(module.all().filter_map(|(index, item)| {
        let Item::Output(output) = item else { return None };
        Some((output.name.clone(), frame.value(index).cloned().unwrap_or(Value::DYNAMIC)))
    }))
}

impl Scope for At<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Problem> {
        let (referent, steps) = referent(&self.unit().module, reference)?;
        let value = match (referent, &self.each.key) {
            (Referent::Item(index), _) => return self.item(index, reference, steps),
            (Referent::CountIndex, InstanceKey::Index(index)) => (*index as usize).into(),
            (Referent::CountIndex, _) => Value::unknown_not_null(Type::Number),
            (Referent::EachKey, _) => self.each.key_value(),
            (Referent::EachValue, _) => self.each.value.clone().unwrap_or(Value::DYNAMIC),
            (Referent::Own, _) => self.own.map_or(Value::DYNAMIC, |(_, own)| own.clone()),
            (Referent::Applying, _) => Value::from(!self.facts.preview).marked(Marks::EPHEMERAL),
            (constant, _) => {
                self.facts.blueprint.around.constant(self.unit(), constant).unwrap_or(Value::DYNAMIC)
            }
        };
        Ok((value, steps))
    }

    fn environment(&self) -> &Environment {
        &self.facts.environment
    }

    fn provider_function(&self, call: &ProviderCall) -> Result<Arc<Function>> {
        let found = self.functions_of(call)?.function(&call.function)?;
        found.ok_or_else(|| failure!("the provider `{}` has no function `{}`", call.provider, call.function))
    }

    fn call_provider_function(&self, call: &ProviderCall, arguments: Vec<Value>) -> Result<Value> {
        let called = self.functions_of(call)?.call_function(&call.function, arguments);
        tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(called))
    }
}
