//! The one document that `preview --json` prints.

use std::collections::BTreeMap;

use plumb_core::{
    Map, Op, Result, RunKind, Severity, Text, Urn, Value,
    json::{Encoded, Secrets},
};
use serde::Serialize;
use serde_json::json;

use super::{
    SEVERITIES, is_default, log, message, name_in, prefix, prelude,
    step::{Added, State, detailed_diff, provider_of},
};
use crate::{
    Detail, Run, diff,
    review::{moved_from, protection_changes},
    run::{Attempt, Entry, Status},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    /// First, since some scripts find the document in mixed output by that.
    steps: Vec<DocumentStep<'a>>,
    #[serde(flatten)]
    prelude: serde_json::Value,
    #[serde(skip_serializing_if = "is_default")]
    diagnostics: Vec<serde_json::Value>,
    /// In nanoseconds.
    duration: u128,
    change_summary: BTreeMap<Op, usize>,
    #[serde(skip_serializing_if = "is_default")]
    output_changes: BTreeMap<Text, serde_json::Value>,
    #[serde(skip_serializing_if = "is_default")]
    policy_violations: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "is_default")]
    policy_remediations: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "is_default")]
    failed: bool,
    #[serde(skip_serializing_if = "is_default")]
    caveats: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DocumentStep<'a> {
    op: Op,
    urn: &'a Urn,
    #[serde(skip_serializing_if = "is_default")]
    provider: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_state: Option<State<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new_state: Option<State<'a>>,
    #[serde(skip_serializing_if = "is_default")]
    diff_reasons: Vec<Text>,
    #[serde(skip_serializing_if = "is_default")]
    replace_reasons: Vec<Text>,
    detailed_diff: Option<BTreeMap<String, serde_json::Value>>,
    /// For a refresh, what it found.
    #[serde(skip_serializing_if = "is_default")]
    found: Option<Op>,
    #[serde(skip_serializing_if = "is_default")]
    status: Option<&'static str>,
    #[serde(flatten)]
    added: Added<'a>,
}

pub(crate) fn document(run: &Run, detail: Detail) -> Result<String> {
    let outputs = run.outputs().filter(|_| !detail.suppress_outputs);
    let nothing = Map::new();
    let mut steps = Vec::new();
    for entry in &run.entries {
        for attempt in entry.attempts.iter().filter(|attempt| is_listed(run, entry, attempt, detail)) {
            let mut step = document_step(run, entry, attempt);
            if step.urn.is_root() && (outputs.is_some() || detail.suppress_outputs) {
                let (old, new) = outputs.as_ref().map_or((&nothing, &nothing), |(old, new)| (old, new));
                step.old_state = step.old_state.map(|state| state.with_outputs(old));
                step.new_state = step.new_state.map(|state| state.with_outputs(new));
            }
            steps.push(step);
        }
    }
    let document = Document {
        prelude: prelude(&run.prelude),
        steps,
        diagnostics: diagnostics(run),
        duration: run.summary.as_ref().map_or(0, |summary| summary.duration.as_nanos()),
        change_summary: run.counts(),
        output_changes: outputs.as_ref().map(|(old, new)| output_changes(old, new)).unwrap_or_default(),
        policy_violations: run.violations.iter().map(log::violation).collect(),
        policy_remediations: run.remediations.iter().map(log::remediation).collect(),
        failed: run.failed(),
        caveats: &run.caveats,
    };
    Ok(serde_json::to_string_pretty(&document)? + "\n")
}

fn is_listed(run: &Run, entry: &Entry, attempt: &Attempt, detail: Detail) -> bool {
    let step = &attempt.step;
    let leads = step.op == entry.step().op;
    match step.op {
        _ if step.urn.is_root() => leads,
        _ if step.quiet => false,
        Op::Same => detail.sames || protection_changes(step) || moved_from(step).is_some(),
        Op::Refresh => detail.sames || entry.drift().is_some() || run.prelude.kind == RunKind::Refresh,
        op => op.is_logical() || leads || detail.replacement_steps,
    }
}

fn document_step<'a>(run: &Run, entry: &'a Entry, attempt: &'a Attempt) -> DocumentStep<'a> {
    let drift = entry.drift().filter(|_| attempt.step.op == Op::Refresh);
    let outputs_known =
        attempt.result.as_ref().filter(|result| result.urn.is_root() && result.op == attempt.step.op);
    let step = drift.or(outputs_known).unwrap_or(&attempt.step);
    let mut added = Added::new(step);
    added.delete_first |= step.op == Op::Replace && entry.deletes_first();
    DocumentStep {
        // Outside a refresh, what drifted is not a change that the run will make.
        op: if run.prelude.kind == RunKind::Refresh { step.op } else { attempt.step.op },
        urn: &step.urn,
        provider: provider_of(step.resource().map(|resource| &**resource)),
        old_state: step.old.as_deref().map(|old| State::new(old, Secrets::Masked)),
        new_state: step.new.as_deref().map(|new| State::new(new, Secrets::Masked)),
        diff_reasons: step.diff.keys(),
        replace_reasons: step.diff.replacing_keys(),
        detailed_diff: detailed_diff(&step.diff, "kind"),
        found: drift.map(|found| found.op),
        status: match entry.status() {
            Status::Failed => Some("failed"),
            Status::Running if !run.prelude.preview && entry.is_custom() => Some("unfinished"),
            _ => None,
        },
        added,
    }
}

fn diagnostics(run: &Run) -> Vec<serde_json::Value> {
    let shown = run.diagnostics.iter().filter(|diagnostic| diagnostic.severity != Severity::Debug);
    shown
        .map(|diagnostic| {
            let mut entry = json!({
                "message": format!("{}{}", prefix(diagnostic.severity), message(diagnostic)),
                "severity": name_in(&SEVERITIES, &diagnostic.severity),
            });
            if let Some(urn) = &diagnostic.urn {
                entry["urn"] = json!(urn);
            }
            entry
        })
        .collect()
}

fn output_changes(old: &Map, new: &Map) -> BTreeMap<Text, serde_json::Value> {
    let changed = old.join(new).filter(|(_, old, new)| diff::differs(*old, *new));
    changed
        .map(|(name, old, new)| {
            let kind = match (old, new) {
                (None, _) => "add",
                (_, None) => "delete",
                _ => "update",
            };
            let masked = |side: Option<&Value>, other: Option<&Value>| {
                let value = side.map(|side| side.marked_like(other.unwrap_or(&Value::Null)));
                json!(Encoded(&value.unwrap_or_default(), Secrets::Masked))
            };
            (name.clone(), json!({"kind": kind, "old": masked(old, new), "new": masked(new, old)}))
        })
        .collect()
}
