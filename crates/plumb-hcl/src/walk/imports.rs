//! `import` blocks.

use std::collections::HashSet;

use plumb_core::{Import, ImportMode, Problem, Result, RunKind};
use plumb_cty::{Marks, Type, to_core_plain};
use plumb_hcl_lang::Expr;
use plumb_tfstate::{Address, InstanceKey, Target};

use super::{At, Facts, all, resource::Instance};
use crate::{
    blueprint::{NodeId, ROOT},
    config::{ImportBlock, ImportSubject, key_of},
};

impl Facts {
    pub(super) fn import(&self, block: &ImportBlock, node: NodeId) -> Result<()> {
        let (root, target) = (&self.frames(ROOT)[0], self.blueprint.node_of(&block.block));
        let Some(target) = target.filter(|_| self.kind == RunKind::Update) else { return Ok(()) };
        let expansion = self.at(root).expand(&block.repetition, true)?;
        all(expansion.instances.iter().map(|each| {
            let at = self.within(root, each);
            let address = destination(block, at)?;
            // A block that has done its work is inert, even once its ID can no longer be worked out.
            if self.blueprint.by_address.contains_key(&address) {
                return Ok(());
            }
            let import = subject(&block.subject, at)?;
            if self.imports.lock().entry(target).or_default().insert(address.clone(), import).is_none() {
                return Ok(());
            }
            let problem = Problem::error(format!("`{address}` is imported twice"));
            Err(self.reject([Problem { place: self.blueprint.place(node).cloned(), ..problem }]))
        }))
    }

    /// Refuses an import into an instance that the block does not have.
    pub(super) fn check_imports(&self, node: NodeId, instances: &[Instance<'_>]) -> Result<()> {
        let imports = self.imports.lock();
        let Some(wanted) = imports.get(&node) else { return Ok(()) };
        let declared: HashSet<&Address> = instances.iter().map(|instance| &instance.address).collect();
        let place = self
            .blueprint
            .resources
            .get(&node)
            .and_then(|outline| self.blueprint.place(*outline.imports.first()?));
        all(wanted.keys().filter(|address| !declared.contains(address)).map(|address| {
            let problem = Problem::error(format!("there is no `{address}` to import into"));
            Err(self.reject([
                Problem { place: place.cloned(), ..problem }.with_hint("check its `count` or `for_each`")
            ]))
        }))
    }
}

fn destination(block: &ImportBlock, at: At<'_>) -> Result<Address> {
    let key = |expr: &Expr| {
        let problem = || {
            Problem::error(
                "a key must be a string or an index that is known while planning, and not sensitive",
            )
        };
        key_of(&at.evaluate(expr)?).ok_or_else(|| at.refuse(expr, problem()))
    };
    let word = |(word, expr): &(plumb_core::Text, Option<Expr>)| {
        Ok((word.clone(), expr.as_ref().map_or(Ok(InstanceKey::None), key)?))
    };
    let words: Vec<_> = all(block.to.iter().map(word))?;
    match Target::from_words(&words) {
        Some(Target::Resource(address)) => Ok(address),
        _ => Err(at.facts.reject([Problem::error(format!(
            "an import into `{}` has a key in the wrong place",
            block.block
        ))])),
    }
}

fn subject(subject: &ImportSubject, at: At<'_>) -> Result<Import> {
    let (expr, word, ty) = match subject {
        ImportSubject::Id(expr) => (expr, "id", Type::String),
        ImportSubject::Identity(expr) => (expr, "identity", Type::Dynamic),
    };
    let value = at.evaluate_as(expr, &ty)?;
    if !value.is_wholly_known() {
        return Err(at.refuse(expr, at.not_known_yet(expr, word)));
    }
    if value.is_null() || value.as_str() == Some("") || value.deep_marks().has(Marks::DECLARED) {
        return Err(at.refuse(
            expr,
            Problem::error(format!("`{word}` cannot be null, empty, sensitive or ephemeral")),
        ));
    }
    let import = Import { mode: ImportMode::Block, ..Import::default() };
    Ok(match subject {
        ImportSubject::Id(_) => Import { id: value.as_text().cloned().unwrap_or_default(), ..import },
        ImportSubject::Identity(_) => Import { identity: to_core_plain(&value), ..import },
    })
}
