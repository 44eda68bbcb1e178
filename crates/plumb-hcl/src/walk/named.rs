//! Variables, checks, outputs and module calls.

use std::sync::{Arc, OnceLock};

use plumb_core::{Failure, Problem, Result};
use plumb_cty::{Marks, to_core_plain};

use super::{Cell, Facts, Frame, Gravity};
use crate::{
    blueprint::NodeId,
    config::{Call, Condition, Output, Variable},
    inputs::Input,
};

impl Facts {
    pub(super) fn variable(&self, variable: &Variable, index: usize, frame: &Frame) -> Result<()> {
        let blueprint = &self.blueprint;
        let mut place = blueprint.place(blueprint.graph.node(frame.unit, index));
        let input = match (&frame.parent, blueprint.tree.call_of(frame.unit)) {
            (Some(caller), Some((_, call))) => match call.arguments.get(&variable.name) {
                Some(argument) => {
                    place = Some(&argument.expr.place);
                    Some(Input {
                        value: self.within(caller, &frame.each).evaluate(&argument.expr)?,
                        origin: "the call".into(),
                    })
                }
                // The blueprint has reported the call.
                None if variable.default.is_none() => return Err(Failure::reported()),
                None => None,
            },
            _ => blueprint.around.inputs.get(&variable.name).cloned(),
        };
        if let Some(advice) =
            variable.deprecated.as_ref().filter(|_| frame.parent.is_none() && input.is_some())
        {
            let warning =
                Problem::warning(format!("the variable `{}` is deprecated: {advice}", variable.name));
            self.memory.report(&self.events, [warning]);
        }
        let value = variable
            .accept(input.as_ref())
            .map_err(|problem| self.reject([Problem { place: place.cloned(), ..problem }]))?;
        if !value.deep_marks().is_empty() {
            self.events.learn(&to_core_plain(&value));
        }
        frame.set(index, value);
        let subject = || format!("{}var.{}", frame.path.prefix(), variable.name);
        let node = blueprint.graph.node(frame.unit, index);
        self.at(frame).assert(node, &variable.validations, Gravity::Error, subject)
    }

    pub(super) fn check_block(&self, assertions: &[Condition], node: NodeId, frame: &Frame) -> Result<()> {
        let (unit, index) = self.blueprint.graph.locate(node);
        let name = self.blueprint.tree.0[unit].module.items.get_index(index).map_or("", |(name, _)| name);
        self.at(frame).assert(node, assertions, Gravity::Warning, || format!("{}{name}", frame.path.prefix()))
    }

    pub(super) fn output(&self, output: &Output, index: usize, frame: &Frame) -> Result<()> {
        let (at, name) = (self.at(frame), &output.name);
        let node = self.blueprint.graph.node(frame.unit, index);
        at.require(node, &output.preconditions, || format!("{}output.{name}", frame.path.prefix()))?;
        let value = at.evaluate(&output.value)?;
        let is_root = frame.parent.is_none();
        let fault = if is_root && (value.contains_ephemeral() || output.marks.has(Marks::EPHEMERAL)) {
            Problem::error(format!(
                "the output `{name}` is ephemeral, but the root module's outputs are stored"
            ))
        } else if value.contains_ephemeral() && !output.marks.has(Marks::EPHEMERAL) {
            Problem::error(format!("the output `{name}` holds an ephemeral value"))
                .with_hint("declare it with `ephemeral = true`")
        } else if is_root && value.contains_sensitive() && !output.marks.has(Marks::SENSITIVE) {
            Problem::error(format!("the output `{name}` holds a sensitive value"))
                .with_hint("declare it with `sensitive = true`")
        } else {
            frame.set(index, value.marked(output.marks));
            return Ok(());
        };
        Err(at.refuse(&output.value, fault))
    }

    /// Makes the instances of the called module.
    pub(super) fn call(&self, call: &Call, node: NodeId, callers: &[Arc<Frame>]) -> Result<()> {
        let (unit, index) = self.blueprint.graph.locate(node);
        let child = *self.blueprint.tree.0[unit].children.get(&index).ok_or_else(Failure::reported)?;
        let expansions = self.expand_in_each(callers, &call.repetition)?;
        let mut frames = Vec::new();
        for (caller, expansion) in callers.iter().zip(expansions) {
            let start = frames.len();
            frames.extend(expansion.instances.iter().map(|each| {
                let path = caller.path.child(call.name.clone(), each.key.clone());
                Frame::new(&self.blueprint, child, path, Some(caller.clone()), each.clone())
            }));
            caller.fill(index, Cell::Call { expansion, frames: start..frames.len(), whole: OnceLock::new() });
        }
        self.set_frames(child, frames);
        Ok(())
    }
}
