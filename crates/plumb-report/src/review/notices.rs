//! Diagnostics and policy results, as lines.

use plumb_core::{Diagnostic, PackName, Remediation, Severity, Urn, Violation};

use crate::{Detail, Line, Row, Run, Tone, diff, wire};

pub(crate) fn diagnostic_lines(run: &Run, diagnostic: &Diagnostic) -> Vec<Line> {
    let tone = match diagnostic.severity {
        Severity::Error => Tone::Danger,
        Severity::Warning => Tone::Changed,
        _ => Tone::Faint,
    };
    let lead = Line::of(tone, wire::prefix(diagnostic.severity)).then(subject(run, diagnostic.urn.as_ref()));
    let mut lines = paragraph(lead, &diagnostic.message);
    lines.extend(diagnostic.hint.iter().flat_map(|hint| paragraph(Line::of(Tone::Note, "hint: "), hint)));
    lines
}

pub(crate) fn violation_lines(run: &Run, violation: &Violation) -> Vec<Line> {
    let lead = match violation.mandatory {
        true => Line::of(Tone::Danger, "policy violation (mandatory): "),
        false => Line::of(Tone::Changed, "policy violation (advisory): "),
    };
    let heading =
        lead.then(subject(run, violation.urn.as_ref())).then(rule(&violation.pack, &violation.policy));
    let message = violation.message.lines().map(|line| Line::of(Tone::Plain, line).indented(4));
    [heading].into_iter().chain(message).collect()
}

pub(crate) fn remediation_lines(run: &Run, remediation: &Remediation, detail: Detail) -> Vec<Line> {
    let lead = Line::of(Tone::Note, "policy remediation: ").then(subject(run, Some(&remediation.urn)));
    let rows = diff::between(&remediation.before, &remediation.after, detail);
    let rows = rows.iter().map(Row::to_line).map(|line| line.indented(4));
    [lead.then(rule(&remediation.pack, &remediation.policy))].into_iter().chain(rows).collect()
}

/// What policies did and found, mandatory violations first.
pub(crate) fn policy_notices(run: &Run, detail: Detail) -> Vec<Vec<Line>> {
    let (mandatory, advisory): (Vec<_>, Vec<_>) = run.violations.iter().partition(|it| it.mandatory);
    let violations = mandatory.into_iter().chain(advisory).map(|violation| violation_lines(run, violation));
    violations.chain(run.remediations.iter().map(|it| remediation_lines(run, it, detail))).collect()
}

/// Errors, then policies, then warnings.
pub(crate) fn problems(run: &Run, detail: Detail) -> Vec<Vec<Line>> {
    let said = |severity| {
        let diagnostics = run.diagnostics.iter().filter(move |diagnostic| diagnostic.severity == severity);
        diagnostics.map(|diagnostic| diagnostic_lines(run, diagnostic))
    };
    said(Severity::Error).chain(policy_notices(run, detail)).chain(said(Severity::Warning)).collect()
}

/// All that was said and is not a problem.
pub(crate) fn chatter(run: &Run, detail: Detail) -> Vec<Line> {
    let said = run.diagnostics.iter().filter(|it| it.severity < Severity::Warning && is_wanted(it, detail));
    said.flat_map(|diagnostic| diagnostic_lines(run, diagnostic)).collect()
}

pub(crate) fn caveat_line(caveat: &str) -> Line {
    Line::of(Tone::Changed, "note: ").and(Tone::Plain, caveat)
}

pub(crate) fn is_wanted(diagnostic: &Diagnostic, detail: Detail) -> bool {
    detail.debug || diagnostic.severity != Severity::Debug
}

fn rule(pack: &PackName, policy: &str) -> Line {
    let version = if pack.version.is_empty() { String::new() } else { format!(" {}", pack.version) };
    Line::of(Tone::Plain, policy).and(Tone::Faint, format!(" ({}{version})", pack.name))
}

fn subject(run: &Run, urn: Option<&Urn>) -> Line {
    let named = urn.filter(|urn| !urn.is_root());
    named.map(|urn| Line::of(Tone::Strong, run.label(urn)).and(Tone::Plain, ": ")).unwrap_or_default()
}

/// Later lines are not indented, so that excerpts and tracebacks keep their shape and can be searched for.
fn paragraph(lead: Line, text: &str) -> Vec<Line> {
    let text = console::strip_ansi_codes(text);
    let mut lines = text.lines().map(|line| Line::of(Tone::Plain, line));
    [lead.then(lines.next().unwrap_or_default())].into_iter().chain(lines).collect()
}
