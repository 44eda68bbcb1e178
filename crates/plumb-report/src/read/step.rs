//! A step, as either of Pulumi's formats writes it.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use plumb_core::{
    Cause, ChangeKind, Diff, Map, Op, Placement, PropertyChange, PropertyPath, Reason, Resource, Result,
    Step, Text, Urn, Value, json,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Properties;
use crate::{diff::Sets, secrets::ChangedSecrets};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SavedStep<'a> {
    pub(super) op: Op,
    pub(super) urn: Urn,
    #[serde(borrow, alias = "oldState")]
    old: Option<State<'a>>,
    #[serde(borrow, alias = "newState")]
    new: Option<State<'a>>,
    #[serde(alias = "replaceReasons")]
    keys: Option<Vec<Text>>,
    #[serde(alias = "diffReasons")]
    diffs: Option<Vec<Text>>,
    detailed_diff: Option<BTreeMap<String, PathDiff>>,
    address: Option<Text>,
    previous_address: Option<Text>,
    #[serde(borrow)]
    reason: Option<&'a RawValue>,
    #[serde(default)]
    causes: Vec<Cause>,
    /// plumb always writes this, and no other tool does.
    certain: Option<bool>,
    #[serde(default)]
    delete_first: bool,
    #[serde(default)]
    quiet: bool,
    #[serde(default)]
    changed_secrets: ChangedSecrets,
    #[serde(default)]
    sets: Sets,
    pub(super) found: Option<Op>,
    pub(super) status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PathDiff {
    #[serde(alias = "diffKind")]
    kind: String,
    #[serde(default)]
    input_diff: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct State<'a> {
    urn: Option<Urn>,
    custom: bool,
    delete: bool,
    protect: bool,
    taint: bool,
    external: bool,
    retain_on_delete: bool,
    id: Option<Text>,
    #[serde(borrow)]
    parent: Cow<'a, str>,
    #[serde(borrow)]
    provider: Cow<'a, str>,
    #[serde(borrow)]
    inputs: Option<&'a RawValue>,
    #[serde(borrow)]
    outputs: Option<&'a RawValue>,
    dependencies: Option<Vec<Urn>>,
    property_dependencies: Option<BTreeMap<Text, Option<Vec<Urn>>>>,
    hide_diff: Vec<PropertyPath>,
    /// Pulumi's event log spells these paths as lists.
    hide_diffs: Vec<Vec<Value>>,
    source_position: Option<Text>,
    deposed_key: Option<Text>,
    block: Option<Text>,
    after_blocks: Vec<Text>,
}

impl SavedStep<'_> {
    pub(super) fn into_step(mut self, properties: Properties) -> Result<Step> {
        let wanted =
            properties == Properties::All || self.urn.is_root() || !matches!(self.op, Op::Same | Op::Refresh);
        let wanted = wanted || self.found.is_some();
        let address = self.address.as_ref();
        let sides =
            [(self.old.take(), self.previous_address.as_ref().or(address)), (self.new.take(), address)];
        let [old, new] = sides.map(|(state, address)| {
            state.map(|state| state.into_resource(&self.urn, address, wanted)).transpose()
        });
        let mut new = new?;
        if let Some(new) = &mut new {
            std::mem::take(&mut self.changed_secrets).restore(new);
            (new.inputs, new.outputs) = (self.sets.restore(&new.inputs), self.sets.restore(&new.outputs));
        }
        let mut step = Step {
            diff: self.diff(),
            reason: self.reason.and_then(|reason| serde_json::from_str(reason.get()).ok()),
            certain: self.certain.unwrap_or(true),
            quiet: self.quiet,
            causes: self.causes,
            ..Step::new(self.op, self.urn, old?.map(Arc::new), new.map(Arc::new))
        };
        if self.certain.is_none() {
            infer(&mut step);
        }
        Ok(step)
    }

    fn diff(&mut self) -> Diff {
        let (keys, listed_keys) =
            (self.keys.take().unwrap_or_default(), self.diffs.take().unwrap_or_default());
        let exact = |(path, change): (String, PathDiff)| PropertyChange {
            path: path.parse().unwrap_or_else(|_| PropertyPath::key(path)),
            kind: match change.kind.trim_end_matches("-replace") {
                "add" => ChangeKind::Add,
                "delete" => ChangeKind::Delete,
                _ => ChangeKind::Update,
            },
            replaces: change.kind.ends_with("-replace"),
            of_inputs: change.input_diff,
        };
        let whole = |key: &Text| PropertyChange {
            path: PropertyPath::key(key.clone()),
            kind: ChangeKind::Update,
            replaces: keys.contains(key),
            of_inputs: false,
        };
        let mut changes: Vec<_> = self.detailed_diff.take().into_iter().flatten().map(exact).collect();
        let detailed = !changes.is_empty();
        if !detailed {
            changes.extend(listed_keys.iter().filter(|key| !keys.contains(key)).map(whole));
        }
        // Pulumi lists the word `provider` among the properties when that is what changed.
        if !changes.iter().any(|change| change.replaces) {
            changes.extend(keys.iter().filter(|key| &***key != "provider").map(whole));
        }
        Diff { differs: !changes.is_empty(), changes, detailed, listed_keys, delete_first: self.delete_first }
    }
}

/// Works out what plumb would have recorded, for a step that another tool wrote.
fn infer(step: &mut Step) {
    step.quiet = step.urn.is_default_provider();
    if step.op == Op::Delete && step.old.as_ref().is_some_and(|old| old.condemned) {
        step.reason = Some(Reason::Superseded);
    }
    let (Some(old), Some(new), Op::Update | Op::Replace) = (&step.old, &step.new, step.op) else { return };
    let paths = |replaces: bool| {
        let changes = step.diff.changes.iter().filter(|change| change.replaces == replaces);
        changes.map(|change| change.path.clone()).collect::<Vec<_>>()
    };
    step.certain = !rests_on_unknowns(&paths(true), &new.inputs);
    step.reason = match &new.provider {
        _ if step.op == Op::Update => {
            Some(paths(false)).filter(|paths| !paths.is_empty()).map(|paths| Reason::Changed { paths })
        }
        _ if step.diff.replaces() => Some(Reason::Immutable { paths: paths(true) }),
        _ if old.taint => Some(Reason::Tainted),
        Some(provider) if old.provider != new.provider => {
            Some(Reason::ProviderChanged { provider: provider.urn.clone() })
        }
        _ => None,
    };
    for (property, urns) in new.property_dependencies.iter() {
        step.causes.extend(urns.iter().map(|urn| Cause { property: property.clone(), urn: urn.clone() }));
    }
}

/// Whether every place that forces a replacement holds a value that may yet turn out unchanged.
pub(super) fn rests_on_unknowns(forcing: &[PropertyPath], new: &Map) -> bool {
    !forcing.is_empty()
        && forcing.iter().all(|path| path.get(new).is_some_and(|value| value.contains_unknown()))
}

impl State<'_> {
    fn into_resource(self, urn: &Urn, address: Option<&Text>, with_properties: bool) -> Result<Resource> {
        let properties =
            |raw: Option<&RawValue>| raw.filter(|_| with_properties).map_or(Ok(Map::new()), properties);
        let by_property = self.property_dependencies.into_iter().flatten();
        let mut resource = Resource {
            custom: self.custom,
            id: self.id.filter(|id| !id.is_empty() && &**id != json::UNKNOWN),
            inputs: properties(self.inputs)?,
            outputs: properties(self.outputs)?,
            parent: Some(self.parent)
                .filter(|parent| !parent.is_empty())
                .and_then(|parent| parent.parse().ok()),
            provider: Some(self.provider)
                .filter(|it| !it.is_empty())
                .and_then(|provider| provider.parse().ok()),
            dependencies: self.dependencies.unwrap_or_default(),
            property_dependencies: by_property.filter_map(|(key, urns)| Some((key, urns?))).collect(),
            condemned: self.delete,
            deposed_key: self.deposed_key,
            external: self.external,
            protect: self.protect,
            taint: self.taint,
            retain_on_delete: self.retain_on_delete,
            source_position: self.source_position,
            placement: address.map(|address| {
                let block = self.block.unwrap_or_default();
                Arc::new(Placement {
                    address: address.clone(),
                    block,
                    after: self.after_blocks.into(),
                    ..Placement::default()
                })
            }),
            ..Resource::new(self.urn.unwrap_or_else(|| urn.clone()))
        };
        if !self.hide_diff.is_empty() || !self.hide_diffs.is_empty() {
            let hidden = self.hide_diffs.iter().map(|steps| path_of(steps)).chain(self.hide_diff).collect();
            resource.edit_settings(|settings| settings.hide_diffs = hidden);
        }
        Ok(resource)
    }
}

/// A path that is written as a list of keys and indexes.
pub(super) fn path_of(steps: &[Value]) -> PropertyPath {
    use plumb_core::Segment;
    let segment = |step: &Value| match step {
        Value::String(key) if &**key != "*" => Segment::Key(key.clone()),
        Value::Number(index) if let Some(Ok(index)) = index.as_i64().map(usize::try_from) => {
            Segment::Index(index)
        }
        _ => Segment::Any,
    };
    PropertyPath(steps.iter().map(segment).collect())
}

pub(super) fn properties(raw: &RawValue) -> Result<Map> {
    let plain: Map = json::read_document(raw.get().as_bytes())?;
    // A special value of a kind that plumb does not know might be a secret.
    let revived = |value: &Value| match value {
        Value::String(text) if &**text == json::MASK => Some(Value::Null.into_secret()),
        Value::String(text) if &**text == json::UNKNOWN => Some(Value::UNKNOWN),
        Value::Map(map) if map.contains_key(json::SIGNATURE_KEY) => {
            Some(json::revive(value, None).unwrap_or_else(|_| Value::Null.into_secret()))
        }
        _ => None,
    };
    Ok(plain.rewrite(revived))
}
