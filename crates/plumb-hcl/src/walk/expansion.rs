//! `count`, `for_each` and `enabled`.

use std::sync::atomic::Ordering;

use itertools::Itertools;
use plumb_core::{Problem, Result, text::shell_quote};
use plumb_cty::{Type, TypeExt, Value, convert};
use plumb_hcl_lang::{Expr, Scope};
use plumb_tfstate::InstanceKey;

use super::At;
use crate::config::Repetition;

/// The most instances that one block may have in one module instance.
const MOST_INSTANCES: i64 = 100_000;
const MOST_TARGETS_SUGGESTED: usize = 10;

/// One instance of a block.
#[derive(Clone, Default)]
pub(crate) struct Each {
    pub key: InstanceKey,
    /// `each.value`.
    pub value: Option<Value>,
}

/// The instances of a block, in the order of their keys.
pub(crate) struct Expansion {
    shape: Shape,
    pub instances: Vec<Each>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// One instance, or none if it is not enabled.
    Single,
    Tuple,
    Object,
    /// In a destroy or a refresh, the block may rest on a resource that does not exist.
    Unknown,
}

impl Each {
    /// `each.key`.
    pub fn key_value(&self) -> Value {
        match &self.key {
            InstanceKey::Name(name) => name.clone().into(),
            InstanceKey::Index(index) => (*index as usize).into(),
            InstanceKey::None => Value::unknown_not_null(Type::String),
        }
    }
}

impl Expansion {
    pub fn is_keyed(&self) -> bool {
        matches!(self.shape, Shape::Tuple | Shape::Object)
    }

    pub fn find(&self, key: &InstanceKey) -> Option<usize> {
        self.instances.binary_search_by(|each| each.key.cmp(key)).ok()
    }

    /// The instance that indexing with `key` gives.
    pub fn position(&self, key: &Value) -> Option<usize> {
        self.find(&match self.shape {
            Shape::Tuple => InstanceKey::Index(convert(key, &Type::Number).ok()?.as_i64()?.try_into().ok()?),
            _ => InstanceKey::Name(convert(key, &Type::String).ok()?.as_text()?.clone()),
        })
    }

    /// The value of the whole block, given that of each instance.
    pub fn assemble(&self, values: impl IntoIterator<Item = Value>) -> Value {
        let name =
            |each: &Each| if let InstanceKey::Name(name) = &each.key { name.clone() } else { "".into() };
        match self.shape {
            Shape::Single => values.into_iter().next().unwrap_or(Value::NULL),
            Shape::Tuple => Value::tuple(values),
            Shape::Object => Value::object(self.instances.iter().map(name).zip(values)),
            Shape::Unknown => Value::DYNAMIC,
        }
    }
}

impl At<'_> {
    /// Only an `import` block `takes_tuples` as its `for_each`.
    pub fn expand(&self, repetition: &Repetition, takes_tuples: bool) -> Result<Expansion> {
        let (expr, word, ty) = match repetition {
            Repetition::Single => {
                return Ok(Expansion { shape: Shape::Single, instances: vec![Each::default()] });
            }
            Repetition::Count(expr) => (expr, "count", Type::Number),
            Repetition::Enabled(expr) => (expr, "enabled", Type::Bool),
            Repetition::ForEach(expr) => (expr, "for_each", Type::Dynamic),
        };
        let value = self.evaluate_as(expr, &ty)?;
        let refuse = |fault: &str| self.refuse(expr, Problem::error(format!("`{word}` {fault}")));
        let is_known =
            if matches!(value.ty(), Type::Set(_)) { value.is_wholly_known() } else { value.is_known() };
        let (shape, instances) = match repetition {
            _ if value.is_null() => return Err(refuse("cannot be null")),
            _ if value.marks().has(plumb_cty::Marks::EPHEMERAL) => return Err(refuse("cannot be ephemeral")),
            Repetition::ForEach(_) | Repetition::Enabled(_) if value.is_sensitive() => {
                let problem = Problem::error(format!(
                    "`{word}` cannot be sensitive, since the instances' addresses would show it"
                ));
                return Err(self.refuse(
                    expr,
                    problem.with_hint("if it is safe to show, wrap it in `nonsensitive(...)`"),
                ));
            }
            Repetition::ForEach(_) if let Some(problem) = unfit_collection(&value, takes_tuples) => {
                return Err(self.refuse(expr, problem));
            }
            _ if !is_known && self.frame.is_some() && !self.facts.has_gaps => {
                return Err(self.refuse(expr, self.not_known_yet(expr, word)));
            }
            _ if !is_known => {
                self.facts.is_blind.fetch_or(self.frame.is_some(), Ordering::Relaxed);
                (Shape::Unknown, Vec::new())
            }
            Repetition::ForEach(_) => (Shape::Object, members(&value)),
            Repetition::Count(_) => {
                let count = value.as_i64().filter(|count| (0..=MOST_INSTANCES).contains(count));
                let count = count
                    .ok_or_else(|| refuse(&format!("must be a whole number from 0 to {MOST_INSTANCES}")))?;
                (
                    Shape::Tuple,
                    (0..count as u64)
                        .map(|index| Each { key: InstanceKey::Index(index), value: None })
                        .collect(),
                )
            }
            _ => (
                Shape::Single,
                value.as_bool().filter(|enabled| *enabled).map(|_| Each::default()).into_iter().collect(),
            ),
        };
        Ok(Expansion { shape, instances })
    }

    /// Names the unknown values in an expression, the resources behind them, and the command that makes them known.
    pub fn not_known_yet(&self, expr: &Expr, word: &str) -> Problem {
        let is_unknown = |reference: &plumb_hcl_lang::Traversal| {
            self.resolve(reference).is_ok_and(|(value, _)| !value.is_wholly_known())
        };
        let unknown = expr.references().into_iter().filter(is_unknown).collect_vec();
        let names = unknown.iter().map(|reference| format!("`{reference}`")).unique().join(", ");
        let mut message = format!("`{word}` must be known while planning");
        if !unknown.is_empty() {
            message = format!("{message}, but it rests on {names}, which is known only after an update");
        }
        let sources = self.facts.nearest_resources(self.unit, &unknown);
        let changed = sources.iter().filter_map(|node| {
            Some((self.facts.blueprint.resource(*node)?, self.facts.changes[*node].get()?))
        });
        let blocks = changed.flat_map(|(resource, changes)| {
            changes
                .pending
                .iter()
                .map(|module| resource.address(module.clone(), InstanceKey::None).to_string())
        });
        let blocks = blocks.sorted().take(MOST_TARGETS_SUGGESTED).collect_vec();
        if blocks.is_empty() {
            return Problem::error(message)
                .with_hint("base it on values that the configuration itself gives");
        }
        let flags = blocks.iter().map(|block| format!("--target {}", shell_quote(block))).join(" ");
        Problem::error(message)
            .with_hint(format!("make `{}` first, with `plumb up {flags}`", blocks.join("`, `")))
    }
}

fn unfit_collection(value: &Value, takes_tuples: bool) -> Option<Problem> {
    let problem =
        |what: String| Problem::error(format!("`for_each` must be a map or a set of strings, not {what}"));
    match value.ty() {
        Type::Set(_) if value.members().any(Value::is_null) => Some(problem("a set with a null".into())),
        Type::Set(element)
            if matches!(**element, Type::String | Type::Dynamic) || value.known_length() == Some(0) =>
        {
            None
        }
        Type::Map(_) | Type::Object(_) | Type::Dynamic => None,
        Type::List(_) | Type::Tuple(_) | Type::Set(_) if takes_tuples => None,
        Type::List(_) | Type::Tuple(_) => {
            Some(problem("a list".into()).with_hint("wrap a list of strings in `toset(...)`"))
        }
        other => Some(problem(format!("a {}", other.describe()))),
    }
}

fn members(collection: &Value) -> Vec<Each> {
    let each = |(position, (key, value)): (usize, (Value, &Value))| Each {
        key: key.as_text().cloned().map_or(InstanceKey::Index(position as u64), InstanceKey::Name),
        value: Some(value.clone().marked(collection.marks())),
    };
    collection.pairs().enumerate().map(each).sorted_by(|a, b| a.key.cmp(&b.key)).collect()
}
