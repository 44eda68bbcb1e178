//! The document of `preview --json`.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use plumb_core::{Context, Event, Op, Prelude, Result, Step, Summary};
use serde::Deserialize;

use super::{
    Properties,
    log::{SavedDiagnostic, SavedPolicy, SavedPrelude, changes},
    step::SavedStep,
};
use crate::Run;

const INVALID: &str = "it is not a valid `preview --json` document";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Document<'a> {
    #[serde(borrow)]
    steps: Option<Vec<SavedStep<'a>>>,
    diagnostics: Vec<SavedDiagnostic>,
    duration: u64,
    change_summary: Option<BTreeMap<String, usize>>,
    #[serde(borrow)]
    policy_violations: Vec<SavedPolicy<'a>>,
    #[serde(borrow)]
    policy_remediations: Vec<SavedPolicy<'a>>,
    output_changes: BTreeMap<String, serde::de::IgnoredAny>,
    failed: bool,
    caveats: Vec<String>,
}

pub(super) fn read(json: &str, properties: Properties) -> Result<Run> {
    let document: Document = serde_json::from_str(json).context(INVALID)?;
    let prelude: SavedPrelude = serde_json::from_str(json).context(INVALID)?;
    let preview = prelude.is_preview.unwrap_or(true);
    let mut events = vec![Event::Prelude(Prelude { preview, ..prelude.into() })];
    for mut saved in document.steps.into_iter().flatten() {
        let (found, status) = (saved.found, saved.status.take());
        let step = saved.into_step(properties).context(INVALID)?;
        // Pulumi lists the stack as it is before the program has run, with no outputs.
        let ends = !step.urn.is_root() || !document.output_changes.is_empty();
        let started = Step { op: if found.is_some() { Op::Refresh } else { step.op }, ..step.clone() };
        let ended = Arc::new(Step { op: found.unwrap_or(step.op), ..step });
        events.push(Event::StepStarted(Arc::new(started)));
        match status.as_deref() {
            Some("failed") => events.push(Event::StepFailed(ended)),
            None if ends => events.push(Event::StepDone(ended)),
            _ => {}
        }
    }
    events.extend(document.diagnostics.into_iter().map(|saved| Event::Diagnostic(saved.into())));
    events
        .extend(document.policy_violations.into_iter().map(|saved| Event::Violation(saved.into_violation())));
    for saved in document.policy_remediations {
        events.push(Event::Remediation(saved.into_remediation().context(INVALID)?));
    }
    events.push(Event::Summary(Summary {
        preview,
        failed: document.failed,
        duration: Duration::from_nanos(document.duration),
        changes: changes(document.change_summary),
        policy_packs: Vec::new(),
    }));
    let mut run = Run::from_iter(events);
    run.caveats = document.caveats;
    Ok(run)
}
