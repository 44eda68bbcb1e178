//! `terraform_data`: a resource that is nothing but its entry in the state.

use std::sync::{Arc, LazyLock};

use plumb_core::{
    ChangeKind, Diff, Map, Object, PlanRequest, Planned, PropertyChange, PropertyPath, Resource, Result,
    Segment, Subject, Type, bail,
};
use plumb_cty::{Attribute, Entries, Marks, Schema, Step, Value, from_core_map, to_core_map};
use plumb_tfstate::{object::Record, sensitive};

use super::{attribute, record, schema_of};
use crate::simple::fresh_id;

pub const NAME: &str = "terraform_data";
const TRIGGERS: &str = "triggers_replace";

pub static SCHEMA: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    schema_of([
        ("id", Attribute::computed(Type::String)),
        ("input", Attribute::optional(Type::Dynamic)),
        ("output", Attribute::computed(Type::Dynamic)),
        (TRIGGERS, Attribute::optional(Type::Dynamic)),
    ])
});

/// Unseals an adopted object, or takes over a `null_resource` that was moved here.
pub fn upgrade(stored: &Resource) -> Result<Option<Object>> {
    let record = Record::of(stored)?;
    let mut attributes = record.attributes(&stored.outputs)?;
    match &*record.type_name {
        NAME if record.sealed.is_none() => return Ok(None),
        NAME => {}
        "null_resource" => attributes.insert(TRIGGERS, attributes.get("triggers").cloned()),
        other => bail!("a `{other}` cannot be moved to `{NAME}`; only a `null_resource` can"),
    }
    let mut state = from_core_map(&attributes, SCHEMA.ty())?;
    for mut path in sensitive::decode(&record.sensitive) {
        if let [Step::Attribute(name), ..] = &mut path.0[..]
            && &**name == "triggers"
        {
            *name = TRIGGERS.into();
        }
        state = state.marked_at(&path.0, Marks::SENSITIVE);
    }
    Ok(Some(object(&state, attribute(&state, "id").clone(), attribute(&state, "output").clone())))
}

pub fn read(subject: Subject<'_>) -> Object {
    let bare = |id: &str| object(&SCHEMA.block.empty_value(), Value::string(id), Value::NULL);
    match subject {
        Subject::Stored(stored) => Object {
            id: stored.id.clone(),
            outputs: stored.outputs.clone(),
            data: stored.provider_data.clone(),
            ..Object::default()
        },
        Subject::Import(import) => bare(&import.id),
        Subject::Existing { id, .. } => bare(id),
    }
}

pub fn plan(request: PlanRequest<'_>) -> Result<Planned> {
    let mut wanted = decode(request.inputs)?;
    if let Some(computed) = ["id", "output"].iter().find(|name| !attribute(&wanted, name).is_null()) {
        return Err(crate::simple::invalid(computed, "is computed, and cannot be set"));
    }
    let prior = request.old.map(|old| decode(&old.outputs)).transpose()?;
    let mut diff = Diff::default();
    if let Some(prior) = &prior {
        wanted = request.ignore_changes.iter().fold(wanted, |wanted, path| keep_old(prior, &wanted, &path.0));
        diff.changes = ["input", TRIGGERS].iter().filter_map(|name| change(name, prior, &wanted)).collect();
        (diff.differs, diff.detailed) = (!diff.changes.is_empty(), true);
    }
    let input = attribute(&wanted, "input");
    let pending = Value::unknown(input.ty().clone());
    let (id, output) = match prior.as_ref().filter(|_| !diff.replaces()) {
        None => {
            (Value::unknown_not_null(Type::String), if input.is_null() { input.clone() } else { pending })
        }
        Some(prior) if differs("input", prior, &wanted) => (attribute(prior, "id").clone(), pending),
        Some(prior) => (attribute(prior, "id").clone(), attribute(prior, "output").clone()),
    };
    let outputs = object(&wanted, id, output).outputs;
    let is_set = |(name, value): &(_, plumb_core::Value)| is_argument(name) && !value.is_null();
    Ok(Planned { inputs: outputs.clone().into_iter().filter(is_set).collect(), outputs, diff, token: None })
}

pub fn apply(planned: &Planned, old: Option<&Resource>) -> Result<Object> {
    let state = decode(&planned.outputs)?;
    let id = old.and_then(|old| old.id.clone()).unwrap_or_else(fresh_id);
    Ok(object(&state, Value::string(id), attribute(&state, "input").clone()))
}

fn is_argument(name: &plumb_core::Text) -> bool {
    ["input", TRIGGERS].contains(&&**name)
}

fn decode(attributes: &Map) -> Result<Value> {
    Ok(from_core_map(attributes, SCHEMA.ty())?)
}

/// The object with the arguments of `state`.
///
/// Terraform does not mark `output` as sensitive, so neither does the record. It is a copy of `input`
/// all the same, and is stored as a secret wherever that is.
fn object(state: &Value, id: Value, output: Value) -> Object {
    let arguments = ["input", TRIGGERS].map(|name| (name, attribute(state, name).clone()));
    let output = output.unmarked_deep().marked_like(attribute(state, "input"));
    let whole = Value::object(arguments.clone().into_iter().chain([("id", id), ("output", output)]));
    record(NAME, &Value::object(arguments)).into_object(to_core_map(&whole, SCHEMA.ty()))
}

fn differs(name: &str, prior: &Value, wanted: &Value) -> bool {
    attribute(prior, name).unmarked_deep() != attribute(wanted, name).unmarked_deep()
}

/// A change of sensitivity alone is an update.
fn change(name: &str, prior: &Value, wanted: &Value) -> Option<PropertyChange> {
    let (old, new) = (attribute(prior, name), attribute(wanted, name));
    let differs = differs(name, prior, wanted);
    let kind = match (old.is_null(), new.is_null()) {
        _ if !differs && old.marked_paths(Marks::SENSITIVE) == new.marked_paths(Marks::SENSITIVE) => {
            return None;
        }
        (true, false) => ChangeKind::Add,
        (false, true) => ChangeKind::Delete,
        _ => ChangeKind::Update,
    };
    Some(PropertyChange {
        path: PropertyPath::key(name),
        kind,
        replaces: differs && name == TRIGGERS,
        of_inputs: false,
    })
}

/// `new`, with what `old` has at `path`.
fn keep_old(old: &Value, new: &Value, path: &[Segment]) -> Value {
    match (path, new.as_entries()) {
        ([] | [Segment::Any], _) => old.clone(),
        ([Segment::Key(key), rest @ ..], Some(entries)) => {
            let mut entries: Entries = entries.clone();
            match (old.get(key), new.get(key)) {
                (Some(old), Some(new)) => entries.insert(key.clone(), keep_old(old, new, rest)),
                (Some(old), None) if rest.is_empty() => entries.insert(key.clone(), old.clone()),
                (None, _) if rest.is_empty() => entries.remove(key),
                _ => None,
            };
            let kept = if matches!(new.ty(), Type::Map(_)) {
                Value::mapping_like(new.ty(), entries)
            } else {
                Value::object(entries)
            };
            kept.marked(new.marks())
        }
        ([Segment::Index(index), rest @ ..], None) => new.map_members(|step, member| {
            let old = old.at(&[Step::Index(*index)]).filter(|_| step == Step::Index(*index));
            old.map_or_else(|| member.clone(), |old| keep_old(old, member, rest))
        }),
        _ => new.clone(),
    }
}
