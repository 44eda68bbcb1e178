//! The parts of a step that both formats share.

use std::collections::BTreeMap;

use plumb_core::{
    Cause, ChangeKind, Diff, Map, Op, PropertyPath, Reason, Resource, Step, Text, Urn,
    json::{Encoded, Secrets},
};
use serde::Serialize;
use serde_json::json;

use super::is_default;
use crate::{diff::Sets, secrets::ChangedSecrets};

/// A resource's state.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State<'a> {
    #[serde(rename = "type")]
    ty: &'a str,
    urn: &'a Urn,
    custom: bool,
    #[serde(skip_serializing_if = "is_default")]
    delete: bool,
    id: &'a str,
    parent: &'a str,
    #[serde(skip_serializing_if = "is_default")]
    protect: bool,
    #[serde(skip_serializing_if = "is_default")]
    taint: bool,
    #[serde(skip_serializing_if = "is_default")]
    external: bool,
    #[serde(skip_serializing_if = "is_default")]
    retain_on_delete: bool,
    inputs: Encoded<'a, Map>,
    outputs: Encoded<'a, Map>,
    provider: String,
    #[serde(skip_serializing_if = "is_default")]
    init_errors: &'a [String],
    #[serde(skip_serializing_if = "is_default")]
    dependencies: &'a [Urn],
    #[serde(skip_serializing_if = "is_default")]
    property_dependencies: BTreeMap<&'a Text, &'a Vec<Urn>>,
    #[serde(skip_serializing_if = "is_default")]
    hide_diff: &'a [PropertyPath],
    #[serde(skip_serializing_if = "is_default")]
    source_position: Option<&'a str>,
    #[serde(skip_serializing_if = "is_default")]
    deposed_key: Option<&'a str>,
    #[serde(skip_serializing_if = "is_default")]
    block: &'a str,
    #[serde(skip_serializing_if = "is_default")]
    after_blocks: &'a [Text],
}

impl<'a> State<'a> {
    pub(super) fn new(resource: &'a Resource, secrets: Secrets<'a>) -> Self {
        let placement = resource.placement.as_deref();
        Self {
            ty: resource.ty(),
            urn: &resource.urn,
            custom: resource.custom,
            delete: resource.condemned,
            id: resource.id.as_deref().unwrap_or_default(),
            parent: resource.parent.as_ref().map_or("", Urn::as_str),
            protect: resource.protect,
            taint: resource.taint,
            external: resource.external,
            retain_on_delete: resource.retain_on_delete,
            inputs: Encoded(&resource.inputs, secrets),
            outputs: Encoded(&resource.outputs, secrets),
            provider: provider_of(Some(resource)),
            init_errors: &resource.init_errors,
            dependencies: &resource.dependencies,
            property_dependencies: resource
                .property_dependencies
                .iter()
                .filter(|(_, urns)| !urns.is_empty())
                .collect(),
            hide_diff: &resource.settings().hide_diffs,
            source_position: resource.source_position.as_deref(),
            deposed_key: resource.deposed_key.as_deref(),
            block: placement.map_or("", |placement| &placement.block),
            after_blocks: placement.map_or(&[], |placement| &placement.after),
        }
    }

    pub(super) fn with_outputs(self, outputs: &'a Map) -> Self {
        Self { outputs: Encoded(outputs, self.outputs.1), ..self }
    }
}

pub(super) fn provider_of(resource: Option<&Resource>) -> String {
    resource.and_then(|resource| resource.provider.as_ref()).map(ToString::to_string).unwrap_or_default()
}

/// The fields that plumb adds to a step.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Added<'a> {
    #[serde(skip_serializing_if = "is_default")]
    address: Option<&'a str>,
    #[serde(skip_serializing_if = "is_default")]
    previous_address: Option<&'a str>,
    #[serde(skip_serializing_if = "is_default")]
    reason: Option<&'a Reason>,
    #[serde(skip_serializing_if = "is_default")]
    why: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    causes: &'a [Cause],
    certain: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) delete_first: bool,
    #[serde(skip_serializing_if = "is_default")]
    quiet: bool,
    #[serde(skip_serializing_if = "is_default")]
    changed_secrets: ChangedSecrets,
    #[serde(skip_serializing_if = "is_default")]
    sets: Sets,
}

impl<'a> Added<'a> {
    pub(super) fn new(step: &'a Step) -> Self {
        Self {
            address: step.resource().and_then(|resource| resource.address()),
            previous_address: crate::review::moved_from(step),
            reason: step.reason.as_ref(),
            why: step.reason.as_ref().filter(|_| step.op != Op::Same).map(Reason::to_string),
            causes: &step.causes,
            certain: step.certain,
            delete_first: step.diff.delete_first,
            quiet: step.quiet,
            changed_secrets: ChangedSecrets::of(step),
            sets: Sets::of(step),
        }
    }
}

/// The exact paths that changed, if they are known. The two formats name the kind's field differently.
pub(super) fn detailed_diff(diff: &Diff, kind_field: &str) -> Option<BTreeMap<String, serde_json::Value>> {
    let entries = diff.changes.iter().map(|change| {
        let kind = match change.kind {
            ChangeKind::Add => "add",
            ChangeKind::Update => "update",
            ChangeKind::Delete => "delete",
        };
        let kind = format!("{kind}{}", if change.replaces { "-replace" } else { "" });
        (change.path.to_string(), json!({kind_field: kind, "inputDiff": change.of_inputs}))
    });
    (diff.detailed && !diff.changes.is_empty()).then(|| entries.collect())
}
