//! Spotting a deletion and a creation that are really one resource under a new name.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use plumb_core::{Op, Resource, Text, Value};

use super::Change;
use crate::{Line, Tone, diff};

/// The most pairs of one type that are compared property by property.
const MOST_PAIRS: usize = 10_000;

pub(crate) struct Rename<'a> {
    pub(crate) from: &'a Resource,
    pub(crate) to: &'a Resource,
}

impl Rename<'_> {
    pub(crate) fn lines(&self) -> Vec<Line> {
        [self.advice()].into_iter().chain(self.snippet().into_iter().map(|line| line.indented(4))).collect()
    }

    fn advice(&self) -> Line {
        let lead = Line::of(Tone::Note, "hint: ")
            .and(Tone::Strong, self.to.label())
            .and(Tone::Plain, " looks like ");
        let verb = if self.from.label() == self.to.label() { "moved" } else { "renamed" };
        let place = if self.to.address().is_some() { "the configuration" } else { "its options" };
        let rest = format!(", {verb}. To keep the object, add this to {place}:");
        lead.and(Tone::Strong, self.from.label()).and(Tone::Plain, rest)
    }

    /// What to paste, in the language of the program if that is known.
    fn snippet(&self) -> Vec<Line> {
        let urn = serde_json::Value::from(self.from.urn.as_str());
        let file = self.to.source_position.as_deref().and_then(|position| position.split('#').next());
        let text =
            match (self.from.address().zip(self.to.address()), file.and_then(|file| file.rsplit('.').next()))
            {
                (Some((from, to)), _) => format!("moved {{\n  from = {from}\n  to   = {to}\n}}"),
                (_, Some("py")) => format!("aliases=[{urn}]"),
                (_, Some("go")) => format!("pulumi.Aliases([]pulumi.Alias{{{{URN: pulumi.URN({urn})}}}})"),
                _ => format!("aliases: [{urn}]"),
            };
        text.lines().map(|line| Line::of(Tone::Plain, line)).collect()
    }
}

pub(super) fn find<'a>(changes: &[Change<'a>]) -> Vec<Rename<'a>> {
    let mut by_type: BTreeMap<&str, [Vec<&Resource>; 2]> = BTreeMap::new();
    for step in changes.iter().map(|change| change.step) {
        match (step.op, step.old.as_deref(), step.new.as_deref()) {
            (Op::Delete, Some(old), _) if !old.condemned => {
                by_type.entry(step.urn.ty()).or_default()[0].push(old)
            }
            (Op::Create, _, Some(new)) => by_type.entry(step.urn.ty()).or_default()[1].push(new),
            _ => {}
        }
    }
    by_type.into_values().flat_map(|[deleted, created]| pair_up(&deleted, &created)).collect()
}

/// Only pairs that have no rival: a wrong alias would point a program at the wrong object.
fn pair_up<'a>(deleted: &[&'a Resource], created: &[&'a Resource]) -> Vec<Rename<'a>> {
    if deleted.is_empty() || created.is_empty() {
        return Vec::new();
    }
    let pairs: Vec<(&Resource, &Resource)> = if deleted.len() * created.len() <= MOST_PAIRS {
        deleted
            .iter()
            .copied()
            .cartesian_product(created.iter().copied())
            .filter(|(old, new)| alike(old, new))
            .collect()
    } else {
        let by_inputs = deleted.iter().copied().into_group_map_by(|old| signature(old));
        let sole = |new: &Resource| {
            by_inputs.get(&signature(new)).filter(|olds| olds.len() == 1).map(|olds| olds[0])
        };
        created.iter().filter_map(|new| Some((sole(new)?, *new))).collect()
    };
    // Among look-alikes, one that kept its name has only moved.
    let moved: HashSet<&str> =
        pairs.iter().filter(|(old, new)| old.label() == new.label()).map(|pair| pair.0.label()).collect();
    let likely = |(old, new): &(&Resource, &Resource)| {
        old.label() == new.label() || !(moved.contains(old.label()) || moved.contains(new.label()))
    };
    let pairs = pairs.into_iter().filter(likely).collect_vec();
    let uses = pairs.iter().flat_map(|(old, new)| [&old.urn, &new.urn]).counts();
    let unrivalled = pairs.iter().filter(|(old, new)| uses[&old.urn] == 1 && uses[&new.urn] == 1);
    unrivalled.map(|(from, to)| Rename { from, to }).collect()
}

/// Whether the old object already is what the new one's inputs ask for, as far as they are known.
fn alike(old: &Resource, new: &Resource) -> bool {
    let agrees = |(key, value): (&Text, &Value)| {
        [&old.inputs, &old.outputs].iter().any(|side| !diff::differs(side.get(key), Some(value)))
    };
    let known = || own_inputs(new).filter(|(_, value)| !value.contains_unknown());
    let has_evidence = known().next().is_some() || own_inputs(old).count() == own_inputs(new).count();
    has_evidence && known().all(agrees)
}

fn signature(resource: &Resource) -> Vec<(Text, u64)> {
    own_inputs(resource).map(|(key, value)| (key.clone(), diff::fingerprint(value))).collect()
}

/// The inputs, without a name that was made from the logical one and a random suffix.
fn own_inputs(resource: &Resource) -> impl Iterator<Item = (&Text, &Value)> {
    let is_generated = |value: &Value| {
        let suffix = value.as_str().and_then(|text| text.strip_prefix(resource.urn.name()));
        let suffix = suffix.map(|suffix| suffix.trim_start_matches('-'));
        suffix.is_some_and(|suffix| {
            matches!(suffix.len(), 7 | 8) && suffix.bytes().all(|b| b.is_ascii_hexdigit())
        })
    };
    diff::visible(&resource.inputs).filter(move |(_, value)| !is_generated(value))
}
