//! The event log: one JSON event on each line.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use plumb_core::{
    Diagnostic, Event, Op, PackName, Step, Summary, Text, Urn,
    json::{Encoded, Secrets},
};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::json;

use super::{
    SEVERITIES, is_default, message, name_in, prefix, prelude,
    step::{Added, State, detailed_diff, provider_of},
};

const MASKED: Secrets<'static> = Secrets::MaskedObject;

/// Writes events as Pulumi's `--event-log` does. Each goes to the writer whole, in one `write_all`.
pub struct EventLog<W> {
    out: W,
    line: Vec<u8>,
    sequence: u64,
    planning: bool,
}

impl<W: Write> EventLog<W> {
    pub fn new(out: W) -> Self {
        Self { out, line: Vec::new(), sequence: 0, planning: false }
    }

    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Prelude(start) => {
                self.planning = start.preview;
                // Python's SDK drops a prelude that has any field but `config`, so the rest goes beside it.
                let run = prelude(start);
                let known = json!({ "config": run["config"] });
                self.put_entries(&[("preludeEvent", &known), ("run", &run)])
            }
            Event::StepStarted(step) => self.put_step("resourcePreEvent", step, None),
            Event::StepDone(step) => self.put_step("resOutputsEvent", step, None),
            Event::StepFailed(step) => self.put_step("resOpFailedEvent", step, Some(0)),
            Event::Diagnostic(said) => self.put("diagnosticEvent", &diagnostic(said)),
            Event::Violation(violation) => self.put("policyEvent", &self::violation(violation)),
            Event::Remediation(remediation) => {
                self.put("policyRemediationEvent", &self::remediation(remediation))
            }
            Event::Summary(end) => self.put("summaryEvent", &summary(end)),
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Writes the event that tells a reader to stop.
    pub fn end(&mut self) -> io::Result<()> {
        self.put("cancelEvent", &json!({}))?;
        self.flush()
    }

    fn put_step(&mut self, kind: &str, step: &Step, status: Option<u8>) -> io::Result<()> {
        if status.is_none() && crate::run::is_routine(step) {
            return Ok(());
        }
        let metadata = Metadata {
            op: step.op,
            urn: logged_urn(step),
            ty: logged_urn(step).ty(),
            old: step.old.as_deref().map(|old| State::new(old, MASKED)),
            new: step.new.as_deref().map(|new| State::new(new, MASKED)),
            keys: step.diff.replacing_keys(),
            diffs: step.diff.keys(),
            detailed_diff: detailed_diff(&step.diff, "diffKind"),
            logical: step.op.is_logical(),
            provider: provider_of(step.resource().map(|resource| &**resource)),
            added: Added::new(step),
        };
        self.put(kind, &StepEvent { metadata, planning: self.planning, status, steps: status })
    }

    fn put(&mut self, kind: &str, body: &impl Serialize) -> io::Result<()> {
        self.put_entries(&[(kind, body)])
    }

    fn put_entries(&mut self, entries: &[(&str, &impl Serialize)]) -> io::Result<()> {
        self.line.clear();
        let mut serializer = serde_json::Serializer::new(&mut self.line);
        let mut event = serializer.serialize_map(None)?;
        event.serialize_entry("sequence", &self.sequence)?;
        event.serialize_entry("timestamp", &jiff::Timestamp::now().as_second())?;
        entries.iter().try_for_each(|(key, body)| event.serialize_entry(key, body))?;
        event.end()?;
        self.sequence += 1;
        self.line.push(b'\n');
        self.out.write_all(&self.line)
    }
}

#[derive(Serialize)]
struct StepEvent<'a> {
    metadata: Metadata<'a>,
    #[serde(skip_serializing_if = "is_default")]
    planning: bool,
    #[serde(skip_serializing_if = "is_default")]
    status: Option<u8>,
    #[serde(skip_serializing_if = "is_default")]
    steps: Option<u8>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    op: Op,
    urn: &'a Urn,
    #[serde(rename = "type")]
    ty: &'a str,
    old: Option<State<'a>>,
    new: Option<State<'a>>,
    #[serde(skip_serializing_if = "is_default")]
    keys: Vec<Text>,
    #[serde(skip_serializing_if = "is_default")]
    diffs: Vec<Text>,
    detailed_diff: Option<BTreeMap<String, serde_json::Value>>,
    logical: bool,
    provider: String,
    #[serde(flatten)]
    added: Added<'a>,
}

fn diagnostic(diagnostic: &Diagnostic) -> serde_json::Value {
    let mut event = json!({
        "prefix": prefix(diagnostic.severity),
        "message": message(diagnostic),
        "color": "never",
        "severity": name_in(&SEVERITIES, &diagnostic.severity),
    });
    if let Some(urn) = &diagnostic.urn {
        event["urn"] = json!(urn);
    }
    if diagnostic.transient {
        event["ephemeral"] = json!(true);
    }
    event
}

pub(super) fn violation(violation: &plumb_core::Violation) -> serde_json::Value {
    let mut event = policy(&violation.pack, &violation.policy, violation.urn.as_ref());
    event["message"] = json!(format!("{}\n", violation.message));
    event["enforcementLevel"] = json!(if violation.mandatory { "mandatory" } else { "advisory" });
    event
}

pub(super) fn remediation(remediation: &plumb_core::Remediation) -> serde_json::Value {
    let mut event = policy(&remediation.pack, &remediation.policy, Some(&remediation.urn));
    event["before"] = json!(Encoded(&remediation.before, MASKED));
    event["after"] = json!(Encoded(&remediation.after, MASKED));
    event
}

fn policy(pack: &PackName, policy: &str, urn: Option<&Urn>) -> serde_json::Value {
    json!({
        "resourceUrn": urn.map_or("", Urn::as_str),
        "color": "never",
        "policyName": policy,
        "policyPackName": pack.name,
        "policyPackVersion": pack.version,
        "policyPackVersionTag": pack.version,
    })
}

fn summary(summary: &Summary) -> serde_json::Value {
    let packs = summary.policy_packs.iter().map(|pack| (&pack.name, &pack.version));
    json!({
        "maybeCorrupt": false,
        "durationSeconds": summary.duration.as_secs_f64().ceil() as u64,
        "resourceChanges": summary.changes,
        "PolicyPacks": packs.collect::<BTreeMap<_, _>>(),
        "isPreview": summary.preview,
        "result": if summary.failed { "failed" } else { "succeeded" },
    })
}

/// Pulumi deletes a replaced object under the name that it had before any alias.
fn logged_urn(step: &Step) -> &Urn {
    step.old.as_ref().filter(|_| step.op == Op::DeleteReplaced).map_or(&step.urn, |old| &old.urn)
}
