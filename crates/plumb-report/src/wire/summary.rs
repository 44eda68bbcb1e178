//! The one line that `--output json` prints.

use plumb_core::{Op, Severity, Step};
use serde_json::json;

use super::message;
use crate::{Detail, Run};

pub(crate) fn summary(run: &Run, detail: Detail) -> String {
    let steps = run.entries.iter().flat_map(|entry| &entry.attempts).map(|attempt| &*attempt.step);
    let listed = steps.filter(|step| !step.quiet && (step.op != Op::Same || detail.sames));
    let mut summary = json!({
        "result": if run.failed() || run.summary.is_none() { "failed" } else { "succeeded" },
        "duration": run.summary.as_ref().map_or(0, |summary| summary.duration.as_nanos()),
        "summary": run.counts(),
        "resources": listed.map(resource).collect::<Vec<_>>(),
    });
    // Nothing else is printed, so a failure would otherwise have no cause.
    let errors = run.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
    let errors: Vec<_> = errors.map(|error| json!({"urn": error.urn, "message": message(error)})).collect();
    if !errors.is_empty() {
        summary["errors"] = errors.into();
    }
    format!("{summary}\n")
}

fn resource(step: &Step) -> serde_json::Value {
    let mut entry = json!({"urn": step.urn, "type": step.urn.ty(), "name": step.urn.name(), "op": step.op});
    if let Some(parent) = step.resource().and_then(|resource| resource.parent.as_ref()) {
        entry["parent"] = json!(parent);
    }
    entry
}
