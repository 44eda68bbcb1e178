//! Pulumi's events.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use plumb_core::{
    Config, Diagnostic, Event, Map, Op, PackName, Prelude, Remediation, Result, Severity, Step, Summary,
    Text, Urn, Violation,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{
    Reader,
    step::{SavedStep, properties},
    variant,
};
use crate::wire::{self, HINT, KINDS, SEVERITIES, named_in};

/// Any object at the top level of the input.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Record<'a> {
    sequence: Option<IgnoredAny>,
    prelude_event: Option<SavedPrelude>,
    /// The prelude with what plumb adds to it.
    run: Option<SavedPrelude>,
    #[serde(borrow)]
    resource_pre_event: Option<StepEvent<'a>>,
    #[serde(borrow)]
    res_outputs_event: Option<StepEvent<'a>>,
    #[serde(borrow)]
    res_op_failed_event: Option<StepEvent<'a>>,
    #[serde(alias = "stdoutEvent")]
    diagnostic_event: Option<SavedDiagnostic>,
    #[serde(borrow)]
    policy_event: Option<SavedPolicy<'a>>,
    #[serde(borrow)]
    policy_remediation_event: Option<SavedPolicy<'a>>,
    summary_event: Option<SavedSummary>,
    /// Events that no view shows.
    #[serde(
        rename = "cancelEvent",
        alias = "progressEvent",
        alias = "errorEvent",
        alias = "startDebuggingEvent"
    )]
    #[serde(
        alias = "policyLoadEvent",
        alias = "policyAnalyzeSummaryEvent",
        alias = "policyRemediateSummaryEvent"
    )]
    #[serde(alias = "policyAnalyzeStackSummaryEvent")]
    silent: Option<IgnoredAny>,
    /// Pulumi's service wraps events in a list.
    #[serde(borrow)]
    pub(super) events: Option<&'a RawValue>,
    steps: Option<IgnoredAny>,
    change_summary: Option<IgnoredAny>,
    diagnostics: Option<IgnoredAny>,
    #[serde(rename = "planned_values")]
    planned_values: Option<IgnoredAny>,
    #[serde(rename = "resource_changes")]
    resource_changes: Option<IgnoredAny>,
}

pub(super) enum Kind {
    Event,
    Document,
    Plan,
    Other,
}

#[derive(Deserialize)]
struct StepEvent<'a> {
    #[serde(borrow)]
    metadata: SavedStep<'a>,
    #[serde(default)]
    planning: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SavedPrelude {
    config: Map,
    project: Text,
    stack: Text,
    kind: String,
    pub(super) is_preview: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SavedDiagnostic {
    urn: String,
    message: String,
    severity: String,
    ephemeral: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SavedPolicy<'a> {
    resource_urn: String,
    message: String,
    policy_name: Text,
    policy_pack_name: Text,
    policy_pack_version: Text,
    enforcement_level: String,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    #[serde(borrow)]
    after: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SavedSummary {
    duration_seconds: u64,
    resource_changes: Option<BTreeMap<String, usize>>,
    is_preview: bool,
    result: String,
}

impl Record<'_> {
    pub(super) fn kind(&self) -> Kind {
        let steps = [&self.resource_pre_event, &self.res_outputs_event, &self.res_op_failed_event];
        let is_event = self.sequence.or(self.silent).is_some()
            || steps.iter().any(|step| step.is_some())
            || self.prelude_event.is_some()
            || self.diagnostic_event.is_some()
            || self.summary_event.is_some()
            || self.policy_event.is_some()
            || self.policy_remediation_event.is_some();
        match () {
            () if is_event => Kind::Event,
            () if self.planned_values.or(self.resource_changes).is_some() => Kind::Plan,
            () if self.steps.or(self.change_summary).or(self.diagnostics).is_some() => Kind::Document,
            () => Kind::Other,
        }
    }
}

impl Reader {
    pub(super) fn event(&mut self, record: Record) {
        let is_silent = record.silent.is_some();
        match self.decode(record) {
            Ok(Some(event)) => {
                self.events += 1;
                self.run.apply(event, Duration::ZERO);
            }
            Ok(None) => self.skipped.unknown += usize::from(!is_silent),
            Err(_) => self.skipped.damaged += 1,
        }
    }

    fn decode(&mut self, record: Record) -> Result<Option<Event>> {
        Ok(Some(if let Some(event) = record.resource_pre_event {
            self.run.prelude.preview |= event.planning;
            Event::StepStarted(Arc::new(event.metadata.into_step(self.properties)?))
        } else if let Some(event) = record.res_outputs_event {
            Event::StepDone(self.ending(event.metadata)?)
        } else if let Some(event) = record.res_op_failed_event {
            Event::StepFailed(self.ending(event.metadata)?)
        } else if let Some(prelude) = record.run.or(record.prelude_event) {
            let follows_its_preview = self.run.prelude.preview && prelude.is_preview != Some(true);
            self.runs += usize::from(!follows_its_preview);
            Event::Prelude(prelude.into())
        } else if let Some(diagnostic) = record.diagnostic_event {
            Event::Diagnostic(diagnostic.into())
        } else if let Some(policy) = record.policy_event {
            Event::Violation(policy.into_violation())
        } else if let Some(policy) = record.policy_remediation_event {
            Event::Remediation(policy.into_remediation()?)
        } else if let Some(summary) = record.summary_event {
            self.run.prelude.preview |= summary.is_preview;
            Event::Summary(Summary {
                preview: self.run.prelude.preview,
                failed: matches!(&*summary.result, "failed" | "canceled"),
                duration: Duration::from_secs(summary.duration_seconds),
                changes: changes(summary.resource_changes),
                policy_packs: Vec::new(),
            })
        } else {
            return Ok(None);
        }))
    }

    /// No view shows the result of a step but the stack's own, so the announcement is reused.
    fn ending(&self, saved: SavedStep) -> Result<Arc<Step>> {
        let attempts =
            self.run.entry(&saved.urn).filter(|_| !saved.urn.is_root()).map(|entry| &entry.attempts);
        let may_be_leftover = matches!(saved.op, Op::Delete | Op::DeleteReplaced);
        match attempts.into_iter().flatten().find(|attempt| attempt.step.op == saved.op && !may_be_leftover) {
            Some(attempt) => Ok(attempt.step.clone()),
            None => Ok(Arc::new(saved.into_step(self.properties)?)),
        }
    }
}

pub(super) fn changes(counts: Option<BTreeMap<String, usize>>) -> BTreeMap<Op, usize> {
    counts.into_iter().flatten().filter_map(|(op, number)| Some((variant(&op)?, number))).collect()
}

impl From<SavedPrelude> for Prelude {
    fn from(saved: SavedPrelude) -> Self {
        Self {
            project: saved.project,
            stack: saved.stack,
            kind: named_in(&KINDS, &saved.kind).unwrap_or_default(),
            preview: saved.is_preview.unwrap_or(false),
            config: Config(saved.config.into_iter().collect()),
            expected: 0,
        }
    }
}

impl From<SavedDiagnostic> for Diagnostic {
    fn from(saved: SavedDiagnostic) -> Self {
        let severity = named_in(&SEVERITIES, &saved.severity).unwrap_or(Severity::Info);
        let text = uncoloured(&saved.message);
        let text = text.strip_prefix(wire::prefix(severity)).unwrap_or(&text);
        let (message, hint) =
            text.rsplit_once(HINT).map_or((text, None), |(message, hint)| (message, Some(hint)));
        Self {
            severity,
            urn: saved.urn.parse().ok(),
            message: message.to_owned(),
            hint: hint.map(str::to_owned),
            transient: saved.ephemeral,
        }
    }
}

impl SavedPolicy<'_> {
    pub(super) fn into_violation(self) -> Violation {
        Violation {
            pack: self.pack(),
            urn: self.resource_urn.parse().ok(),
            message: uncoloured(&self.message),
            mandatory: matches!(&*self.enforcement_level, "mandatory" | "remediate"),
            policy: self.policy_name,
        }
    }

    pub(super) fn into_remediation(self) -> Result<Remediation> {
        Ok(Remediation {
            pack: self.pack(),
            urn: self.resource_urn.parse::<Urn>()?,
            before: self.before.map(properties).transpose()?.unwrap_or_default(),
            after: self.after.map(properties).transpose()?.unwrap_or_default(),
            policy: self.policy_name,
        })
    }

    fn pack(&self) -> PackName {
        PackName {
            name: self.policy_pack_name.clone(),
            version: self.policy_pack_version.clone(),
            path: None,
        }
    }
}

/// The text without Pulumi's colour directives, such as `<{%fg 1%}>`, or its last newline.
fn uncoloured(text: &str) -> String {
    let mut pieces = text.split("<{%");
    let first = pieces.next();
    let rest = pieces.map(|piece| piece.split_once("%}>").map_or(piece, |(_, after)| after));
    first.into_iter().chain(rest).collect::<String>().trim_end_matches('\n').to_owned()
}
