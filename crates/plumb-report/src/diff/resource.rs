//! Choosing what to compare for a step.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use plumb_core::{Map, Op, PropertyPath, Resource, Segment, Step, Value};

use super::{Differ, Row, Sign, comparable, is_bookkeeping};
use crate::Detail;

/// What a step changes. For a creation or a deletion, that is every input.
pub(crate) fn step_rows(step: &Step, detail: Detail) -> Vec<Row> {
    let mut differ = Differ::for_step(step, detail);
    match (step.op, step.old.as_deref(), step.new.as_deref()) {
        (Op::Same | Op::Read | Op::Refresh | Op::Discard, ..) | (_, None, None) => {}
        (_, Some(old), Some(new)) => differ.compare_resources(step, old, new),
        (_, None, Some(new)) => differ.list(Sign::Add, &inputs(new)),
        (_, Some(old), None) => differ.list(Sign::Remove, &inputs(old)),
    }
    differ.rows
}

/// What a refresh found.
pub(crate) fn drift_rows(found: &Step, detail: Detail) -> Vec<Row> {
    let mut differ = Differ::for_step(found, detail);
    if let (Some(old), Some(new)) = (&found.old, &found.new) {
        let [old_inputs, old_outputs, new_inputs, new_outputs] = sides(old, new);
        differ.compare_maps(&PropertyPath::default(), &old_outputs, &new_outputs);
        if differ.rows.is_empty() {
            differ.compare_maps(&PropertyPath::default(), &old_inputs, &new_inputs);
        }
    }
    differ.rows
}

fn sides(old: &Resource, new: &Resource) -> [Map; 4] {
    let sides = comparable([&old.inputs, &old.outputs, &new.inputs, &new.outputs]);
    if new.address().is_some() { sides.map(|side| side.rewrite(untyped)) } else { sides }
}

fn inputs(resource: &Resource) -> Map {
    if resource.address().is_some() { resource.inputs.rewrite(untyped) } else { resource.inputs.clone() }
}

/// Terraform stores an attribute that may be of any type as `{"type": .., "value": ..}`. A block that only
/// looks like that is left alone unless its value shows its type, so that no change to `type` is hidden.
fn untyped(slot: &Value) -> Option<Value> {
    let slot = slot.as_map().filter(|slot| slot.len() == 2)?;
    let (ty, value) = (slot.get("type")?, slot.get("value")?);
    let kind = ty.as_str().or_else(|| ty.as_list().filter(|parts| parts.len() > 1)?[0].as_str())?;
    let fits = match (kind, value.reveal()) {
        ("string", Value::String(_)) | ("number", Value::Number(_)) | ("bool", Value::Bool(_)) => true,
        ("string" | "number" | "bool", Value::Unknown(_) | Value::Null) => {
            value.is_secret() || value.is_unknown()
        }
        ("list" | "set" | "tuple" | "map" | "object", _) => ty.as_list().is_some(),
        _ => false,
    };
    fits.then(|| value.rewrite(untyped))
}

impl Differ {
    fn for_step(step: &Step, detail: Detail) -> Self {
        // Members move when lists are lined up, so an index stands for any.
        let widened = |path: &PropertyPath| {
            let any = |segment: &Segment| {
                if matches!(segment, Segment::Index(_)) { Segment::Any } else { segment.clone() }
            };
            PropertyPath(path.0.iter().map(any).collect())
        };
        Self {
            forcing: step.diff.replacing_paths().map(widened).unique().collect(),
            hidden: step
                .resource()
                .map(|resource| resource.settings().hide_diffs.clone())
                .unwrap_or_default(),
            reported: reported_members(step),
            ..Self::new(detail)
        }
    }

    fn compare_resources(&mut self, step: &Step, old: &Resource, new: &Resource) {
        let root = PropertyPath::default();
        let sides = sides(old, new);
        let [old_inputs, old_outputs, new_inputs, new_outputs] = &sides;
        // A Terraform provider plans the whole object, and that plan is what will happen.
        if new.address().is_some() && !new.outputs.is_empty() {
            self.compare_maps(&root, old_outputs, new_outputs);
            if !self.rows.is_empty() {
                return;
            }
        }
        let places = places(step);
        if places.is_empty() {
            self.compare_maps(&root, old_inputs, new_inputs);
        }
        for (place, of_inputs) in places {
            self.compare_place(&place, of_inputs, sides.each_ref());
        }
    }

    /// A provider that compares with the live object is followed for plain values. For lists and maps the
    /// inputs come first, since outputs are padded with defaults.
    fn compare_place(&mut self, place: &PropertyPath, of_inputs: bool, sides: [&Map; 4]) {
        let [old_input, old_output, new_input, new_output] = sides.map(|side| place.get(side));
        let is_live = !of_inputs && old_output.as_ref().is_some_and(is_plain);
        let wanted = new_input.as_ref().or(new_output.as_ref());
        // What no input gives may still be planned to change, as a provider's merged tags are.
        let planned = new_output.as_ref().filter(|_| old_input.is_none() && new_output != old_output);
        let readings = [
            is_live.then_some((old_output.as_ref(), new_input.as_ref().or(planned))),
            Some((old_input.as_ref(), new_input.as_ref())),
            (!of_inputs || old_input.is_none()).then_some((old_output.as_ref(), wanted)),
        ];
        let count = self.rows.len();
        for (old, new) in readings.into_iter().flatten() {
            self.compare(place, old, new);
            if self.rows.len() > count {
                return;
            }
        }
        match wanted {
            // A log holds no secret, so two different ones look alike.
            Some(secret @ Value::Secret(_)) => self.replaced(place, secret, secret),
            Some(value) if value.contains_secret() => self.remark(place, "a secret in it changed"),
            _ => self.remark(place, "its provider reports a change"),
        }
    }
}

fn reported_members(step: &Step) -> HashSet<PropertyPath> {
    let mut reported = HashSet::new();
    for PropertyPath(path) in
        step.diff.changes.iter().map(|change| &change.path).filter(|_| step.diff.detailed)
    {
        for end in path.iter().positions(|segment| matches!(segment, Segment::Index(_))) {
            reported.extend([&path[..end], &path[..=end]].map(|place| PropertyPath(place.to_vec())));
        }
    }
    reported
}

/// Some providers keep only the SHA digest of a long input.
fn is_plain(output: &Value) -> bool {
    match output {
        Value::String(text) => {
            !(matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
        }
        other => matches!(other, Value::Number(_) | Value::Bool(_)),
    }
}

/// The places that the provider names, each cut at its first list or secret, and whether inputs are compared.
fn places(step: &Step) -> BTreeMap<PropertyPath, bool> {
    let is_secret = |place: &PropertyPath| {
        let sides =
            step.old.iter().chain(&step.new).flat_map(|resource| [&resource.inputs, &resource.outputs]);
        sides.filter_map(|side| place.get(side)).any(|value| value.is_secret())
    };
    let mut places = BTreeMap::new();
    for change in &step.diff.changes {
        let mut place = PropertyPath::default();
        for segment in change.path.0.iter().take_while(|segment| matches!(segment, Segment::Key(_))) {
            place.0.push(segment.clone());
            if is_secret(&place) {
                break;
            }
        }
        *places.entry(place).or_insert(true) &= change.of_inputs && step.diff.detailed;
    }
    if places.is_empty() {
        places.extend(step.diff.listed_keys.iter().map(|key| (PropertyPath::key(key.clone()), false)));
    }
    let mut outer: Option<PropertyPath> = None;
    places.retain(|place, _| {
        let ours = place.0.iter().any(|segment| matches!(segment, Segment::Key(key) if is_bookkeeping(key)));
        let keep = !place.0.is_empty() && !ours && !outer.as_ref().is_some_and(|outer| outer.contains(place));
        if keep {
            outer = Some(place.clone());
        }
        keep
    });
    places
}
