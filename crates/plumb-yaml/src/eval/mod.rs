//! Evaluating one node, given the values of those that it needs.
//!
//! A value that came from a resource is wrapped in [`Value::Output`], which is how dependencies follow
//! it through variables and functions. A fault is noted and stands as an unknown.

mod access;
mod conform;
mod functions;
mod options;
mod requests;
mod setting;

use std::{
    collections::HashMap,
    fmt::Write,
    sync::{Arc, OnceLock},
};

use parking_lot::RwLock;
use plumb_core::{MAX_DEPTH, Map, Output, Reference, Run, Text, Type, Urn, Value, limits::LARGEST_VALUE};

pub use self::requests::{Call, Request};
use crate::{
    Checked,
    packages::unknown,
    problems::Problems,
    syntax::{Expr, ExprKind, NodeId, NodeKind, Span},
};

/// What each part of a value counts for against [`LARGEST_VALUE`], besides its text.
const PART_SIZE: usize = 16;

/// What one pass over a program has found out so far.
pub struct World<'a> {
    pub checked: &'a Checked,
    pub run: &'a Run,
    /// Nothing is being registered, and outputs are typed unknowns.
    pub is_rehearsal: bool,
    root: Urn,
    values: Vec<OnceLock<Value>>,
    resources: RwLock<HashMap<Urn, Outputs>>,
}

/// A resource's outputs.
#[derive(Clone)]
pub struct Outputs {
    pub values: Map,
    /// Whether those that are missing may yet come.
    pub partial: bool,
}

impl<'a> World<'a> {
    pub fn new(checked: &'a Checked, run: &'a Run, is_rehearsal: bool) -> Self {
        let values = checked.template.nodes.iter().map(|_| OnceLock::new()).collect();
        let root = Urn::root(&run.stack, &run.project);
        Self { checked, run, is_rehearsal, root, values, resources: RwLock::default() }
    }

    pub fn value(&self, id: NodeId) -> Value {
        self.values[id].get().cloned().unwrap_or(Value::UNKNOWN)
    }

    pub fn set(&self, id: NodeId, value: Value) {
        self.values[id].get_or_init(|| value);
    }

    /// Gives false if the resource already had outputs.
    pub fn set_outputs(&self, urn: &Urn, outputs: Outputs) -> bool {
        self.resources.write().insert(urn.clone(), outputs).is_none()
    }
}

pub struct Evaluator<'a, 'p> {
    world: &'a World<'a>,
    problems: &'p mut Problems,
    /// Resources of other programs' making that were looked into. Once the world has their outputs, the
    /// node must be evaluated again.
    pub wanted: Vec<Urn>,
}

/// What the parts of a value pass on to whatever is computed from them.
#[derive(Default)]
pub struct Marks {
    pub secret: bool,
    pub dependencies: Vec<Urn>,
}

impl Marks {
    pub fn put_on(mut self, value: Value) -> Value {
        let value = if self.secret { value.into_secret() } else { value };
        if self.dependencies.is_empty() {
            return value;
        }
        self.dependencies.sort();
        self.dependencies.dedup();
        Value::Output(Arc::new(Output { value, dependencies: self.dependencies }))
    }
}

/// A resource as a value.
pub fn resource_value(urn: &Urn, id: Value, version: Option<&Text>) -> Value {
    let reference = Reference { urn: urn.clone(), id, package_version: version.cloned().unwrap_or_default() };
    Marks { secret: false, dependencies: vec![urn.clone()] }.put_on(Value::Reference(Arc::new(reference)))
}

impl<'a, 'p> Evaluator<'a, 'p> {
    pub fn new(world: &'a World<'a>, problems: &'p mut Problems) -> Self {
        Self { world, problems, wanted: Vec::new() }
    }

    /// The node's value, or what must be asked of the engine to get it.
    pub fn node(&mut self, id: NodeId) -> Request<'a> {
        let node = &self.world.checked.template.nodes[id];
        match &node.kind {
            NodeKind::Broken => Request::Nothing(Value::UNKNOWN),
            NodeKind::Context => Request::Nothing(self.context()),
            NodeKind::Setting(setting) => Request::Nothing(self.setting(setting, &node.span)),
            NodeKind::Variable(expr) => Request::Nothing(self.bounded(expr)),
            NodeKind::Resource(resource) => self.resource(resource, &node.span),
            NodeKind::Invoke(invoke) => self.invoke(invoke),
        }
    }

    fn context(&self) -> Value {
        let run = self.world.run;
        let folders = [("cwd", &self.world.checked.folder), ("rootDirectory", &run.root)];
        let names = [("organization", &run.organization), ("project", &run.project), ("stack", &run.stack)];
        let folders = folders.map(|(key, path)| (key, Text::from(path.to_string_lossy())));
        names.map(|(key, name)| (key, name.clone())).into_iter().chain(folders).collect::<Map>().into()
    }

    fn fail(&mut self, span: &Span, message: impl Into<String>) -> Value {
        self.problems.error(span, message);
        Value::UNKNOWN
    }

    fn evaluate(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Literal(value) => value.clone(),
            ExprKind::List(items) => Value::list(items.iter().map(|item| self.evaluate(item))),
            ExprKind::Object(entries) => self.object(entries),
            ExprKind::Template(parts) => self.template(parts),
            ExprKind::Reference(id, path) => self.reference(*id, path, &expr.span),
            ExprKind::Call(function, argument) => self.call(*function, argument),
        }
    }

    /// The value, if it is within the limits of size and depth, so that it is safe to walk.
    fn bounded(&mut self, expr: &Expr) -> Value {
        let value = self.evaluate(expr);
        if weigh(&value, LARGEST_VALUE, MAX_DEPTH).is_some() { value } else { self.too_large(&expr.span) }
    }

    fn too_large(&mut self, span: &Span) -> Value {
        self.fail(
            span,
            format!("a value may hold at most {} MiB, nested {MAX_DEPTH} deep", LARGEST_VALUE >> 20),
        )
    }

    /// The value with no wrapper anywhere. What the wrappers said goes to `marks`.
    fn plain(&mut self, expr: &Expr, marks: &mut Marks) -> Value {
        let value = self.bounded(expr).without_outputs(&mut marks.dependencies);
        marks.secret |= value.contains_secret();
        value.reveal_all()
    }

    fn object(&mut self, entries: &[(Expr, Expr)]) -> Value {
        let (mut marks, mut known) = (Marks::default(), Vec::with_capacity(entries.len()));
        for (key, value) in entries {
            match (self.plain(key, &mut marks), self.evaluate(value)) {
                (Value::String(key), value) => known.push((key, value)),
                (Value::Unknown(_), _) => {}
                (other, _) => {
                    drop(self.fail(&key.span, format!("a key must be text, not {}", describe(&other))))
                }
            }
        }
        marks.put_on(if known.len() == entries.len() { Map::from_iter(known).into() } else { Value::UNKNOWN })
    }

    fn template(&mut self, parts: &[Expr]) -> Value {
        let (mut marks, mut text, mut known) = (Marks::default(), String::new(), true);
        for part in parts {
            let value = self.plain(part, &mut marks);
            known &= !value.contains_unknown();
            if self.world.is_rehearsal
                && !matches!(kind_of(&value), Type::String | Type::Number | Type::Bool | Type::Dynamic)
            {
                self.problems.warning_with(|| {
                    (part.span.clone(), format!("{} is written into text", describe(&value)))
                });
            }
            match value {
                Value::Reference(_) | Value::Asset(_) | Value::Archive(_) => {
                    return self.fail(&part.span, format!("{} cannot be part of text", describe(&value)));
                }
                _ if text.len() > LARGEST_VALUE => return self.too_large(&part.span),
                _ => write_into(&mut text, &value),
            }
        }
        marks.put_on(if known { text.into() } else { unknown(Type::String) })
    }
}

/// What is left of `budget` after the value, if anything is.
fn weigh(value: &Value, budget: usize, levels: usize) -> Option<usize> {
    let budget = budget.checked_sub(PART_SIZE)?;
    let member = |budget, member| weigh(member, budget, levels.checked_sub(1)?);
    match value.reveal() {
        Value::String(text) => budget.checked_sub(text.len()),
        Value::List(items) | Value::Set(items) => items.iter().try_fold(budget, member),
        Value::Map(map) => {
            map.iter().try_fold(budget, |budget, (key, value)| member(budget.checked_sub(key.len())?, value))
        }
        Value::Asset(asset) if let plumb_core::AssetSource::Text(text) = &asset.source => {
            budget.checked_sub(text.len())
        }
        Value::Archive(archive) => match &archive.source {
            plumb_core::ArchiveSource::Assets(assets) => assets.values().try_fold(budget, member),
            _ => Some(budget),
        },
        _ => Some(budget),
    }
}

/// Collections and null are written as Pulumi writes them, so that the text does not change.
fn write_into(text: &mut String, value: &Value) {
    let mut members = |open: &str, members: &mut dyn Iterator<Item = (Option<&Text>, &Value)>| {
        text.push_str(open);
        for (index, (key, member)) in members.enumerate() {
            text.push_str(if index == 0 { "" } else { " " });
            text.extend(key.into_iter().flat_map(|key| [&**key, ":"]));
            write_into(text, member);
        }
        text.push(']');
    };
    match value {
        Value::List(items) | Value::Set(items) => members("[", &mut items.iter().map(|item| (None, item))),
        Value::Map(map) => members("map[", &mut map.iter().map(|(key, value)| (Some(key), value))),
        Value::String(string) => text.push_str(string),
        Value::Null => text.push_str("<nil>"),
        Value::Number(number) => drop(write!(text, "{number}")),
        other => drop(write!(text, "{other}")),
    }
}

/// The outermost type of a value, known or not. Lists and maps give no element type.
fn kind_of(value: &Value) -> Type {
    match value.reveal() {
        Value::Bool(_) => Type::Bool,
        Value::Number(_) => Type::Number,
        Value::String(_) => Type::String,
        Value::List(_) | Value::Set(_) => Type::List(Arc::default()),
        Value::Map(_) => Type::Map(Arc::default()),
        Value::Unknown(Some(expected)) => match &expected.ty {
            Type::List(_) | Type::Set(_) | Type::Tuple(_) => Type::List(Arc::default()),
            Type::Map(_) | Type::Object(_) => Type::Map(Arc::default()),
            scalar => scalar.clone(),
        },
        _ => Type::Dynamic,
    }
}

/// Names a value's kind and never its content, which may be secret.
fn describe(value: &Value) -> &'static str {
    match (value.reveal(), kind_of(value)) {
        (Value::Null, _) => "null",
        (Value::Reference(_), _) => "a resource",
        (Value::Asset(_), _) => "an asset",
        (Value::Archive(_), _) => "an archive",
        (_, Type::Bool) => "a boolean",
        (_, Type::Number) => "a number",
        (_, Type::String) => "text",
        (_, Type::List(_)) => "a list",
        (_, Type::Map(_)) => "a map",
        _ => "a value that is not known yet",
    }
}
