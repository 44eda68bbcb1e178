//! Tracing a change to its first cause.

use std::collections::HashMap;

use plumb_core::{Op, Reason, Step, Text, Value, text::count};

use super::Change;
use crate::{Line, Run, Tone, run::Entry};

/// The links of a chain that are spelt out before it skips to the first cause.
const LINKS_SHOWN: usize = 3;

/// For each entry of a run, the change that led to it.
pub(crate) struct Causes<'a> {
    run: &'a Run,
    links: Vec<Option<Link>>,
    /// Each entry's first cause, and how many links away that is.
    origins: Vec<(usize, usize)>,
}

struct Link {
    to: usize,
    /// The property that carries the change, if one does.
    property: Option<Text>,
    /// Whether the link rests on matching values, because the log names no dependencies.
    guessed: bool,
}

impl<'a> Causes<'a> {
    pub(super) fn new(run: &'a Run) -> Self {
        let sources = Sources::new(run);
        let link = |(index, entry): (usize, &Entry)| {
            let step = entry.step();
            let link = changes(step).then(|| recorded(run, step).or_else(|| sources.guess(step)));
            link.flatten().filter(|link| link.to != index)
        };
        let links: Vec<_> = run.entries.iter().enumerate().map(link).collect();
        Self { run, origins: origins(&links), links }
    }

    /// The entry whose change led directly to this one's.
    pub(crate) fn cause_of(&self, index: usize) -> Option<usize> {
        self.links[index].as_ref().map(|link| link.to)
    }

    /// How many links lie between an entry and its first cause.
    pub(super) fn distance(&self, index: usize) -> usize {
        self.origins[index].1
    }

    pub(super) fn explain(&self, change: &Change) -> Vec<Line> {
        let step = change.step;
        let mut lines = Vec::new();
        // The diff or the verb says as much as these reasons do.
        let obvious = |reason: &Reason| match reason {
            Reason::Changed { paths } | Reason::Drifted { paths } => !paths.is_empty(),
            Reason::Gone => step.op == Op::Delete,
            _ => matches!(
                reason,
                Reason::NotInState
                    | Reason::Destroying
                    | Reason::Unchanged
                    | Reason::Read
                    | Reason::Refreshed
            ),
        };
        if let Some(reason) = step.reason.as_ref().filter(|reason| !obvious(reason)) {
            lines.push(Line::of(Tone::Plain, format!("because {reason}")));
        }
        self.chain(change.index, &mut lines);
        if step.op == Op::Replace && !step.certain && self.run.prelude.preview {
            lines.push(Line::of(Tone::Note, "not certain: it rests on a value that is not known yet"));
        }
        lines
    }

    fn chain(&self, start: usize, lines: &mut Vec<Line>) {
        let (origin, distance) = self.origins[start];
        let links = std::iter::successors(self.links[start].as_ref(), |link| self.links[link.to].as_ref());
        for link in links.take(distance.min(LINKS_SHOWN)) {
            let lead = match (&link.property, link.guessed) {
                (Some(property), false) => format!("`{property}` comes from "),
                (Some(property), true) => format!("`{property}` seems to come from "),
                (None, _) => "it follows ".to_owned(),
            };
            lines.push(self.link_line(&lead, link.to, link.to == origin));
        }
        if distance > LINKS_SHOWN {
            lines.push(self.link_line(
                &format!("{} back: ", count(distance - LINKS_SHOWN, "more step")),
                origin,
                true,
            ));
        }
    }

    fn link_line(&self, lead: &str, index: usize, is_first: bool) -> Line {
        let entry = &self.run.entries[index];
        let step = entry.step();
        let line = Line::of(Tone::Faint, "↳ ").and(Tone::Plain, lead).and(Tone::Strong, entry.label());
        let done = crate::words::verb(step.op).done;
        let because = match &step.reason {
            Some(reason) if step.op != Op::Create => format!(" because {reason}"),
            _ => String::new(),
        };
        let line = line.and(Tone::Plain, format!(", {done}{because}"));
        if is_first { line.and(Tone::Note, " (first cause)") } else { line }
    }
}

fn changes(step: &Step) -> bool {
    !matches!(step.op, Op::Same | Op::Refresh)
}

/// The properties whose change explains the step: those that force a replacement, if any do.
fn decisive_keys(step: &Step) -> Vec<Text> {
    if step.op == Op::Replace { step.diff.replacing_keys() } else { step.diff.keys() }
}

fn recorded(run: &Run, step: &Step) -> Option<Link> {
    let changed = |urn| run.position(urn).filter(|index| changes(run.entries[*index].step()));
    if let Some(
        Reason::ReplacedWith { urn }
        | Reason::DependencyReplaced { urn }
        | Reason::ProviderChanged { provider: urn },
    ) = &step.reason
    {
        return Some(Link { to: changed(urn)?, property: None, guessed: false });
    }
    let keys = decisive_keys(step);
    let stated = step.causes.iter().filter(|cause| keys.is_empty() || keys.contains(&cause.property));
    let stated = stated.filter_map(|cause| Some((&cause.property, changed(&cause.urn)?)));
    let (property, to) = stated.min_by_key(|(_, to)| run.entries[*to].step().op != Op::Replace)?;
    let explains =
        !keys.is_empty() || matches!(step.reason, Some(Reason::Triggered { .. } | Reason::Deferred));
    explains.then(|| Link {
        to,
        property: Some(property.clone()).filter(|name| !name.is_empty()),
        guessed: false,
    })
}

/// What changing resources used to be known by, for steps whose causes are not on record.
struct Sources<'a> {
    run: &'a Run,
    /// Entries by their old IDs and ARNs, if they are replaced, and by the old values of what changes.
    by_old_value: HashMap<&'a str, Vec<usize>>,
    /// The first changing instance of each block.
    by_block: HashMap<&'a str, usize>,
}

impl<'a> Sources<'a> {
    /// How many entries that held one value are considered.
    const MOST_OWNERS: usize = 16;

    fn new(run: &'a Run) -> Self {
        let mut sources = Self { run, by_old_value: HashMap::new(), by_block: HashMap::new() };
        for (index, step) in
            run.entries.iter().map(|entry| entry.step()).enumerate().filter(|(_, step)| changes(step))
        {
            let Some(new) = &step.new else { continue };
            if let Some(placement) = new.placement.as_ref().filter(|_| !step.quiet) {
                sources.by_block.entry(&placement.block).or_insert(index);
            }
            let Some(old) = &step.old else { continue };
            let planned = old.outputs.join(&new.outputs).filter(|_| new.placement.is_some());
            let changed = planned.filter(|(_, old, new)| old != new).filter_map(|(_, old, _)| old?.as_str());
            for value in crate::graph::handles(old).filter(|_| step.op == Op::Replace).chain(changed) {
                sources.by_old_value.entry(value).or_default().push(index);
            }
        }
        sources
    }

    /// A property that held a changing resource's old value most likely came from that resource: if the
    /// step's block depends on that one, or else if the property is now unknown.
    fn guess(&self, step: &Step) -> Option<Link> {
        let (old, new) = (step.old.as_ref()?, step.new.as_ref()?);
        let after = new.placement.as_ref().map(|placement| &placement.after);
        if after.is_none() && (!self.run.foreign || !new.dependencies.is_empty()) {
            return None;
        }
        let keys = decisive_keys(step);
        let is_unknown = |key: &Text| new.inputs.get(key).is_some_and(Value::contains_unknown);
        let could_feed = |key: &Text, owner: usize| match after {
            Some(after) => self.block(owner).is_some_and(|block| after.contains(block)),
            None => is_unknown(key),
        };
        let by_value = keys.iter().find_map(|key| {
            let mut to = None;
            old.inputs.get(key).or(old.outputs.get(key))?.any(&mut |part: &Value| {
                let owners = part.as_str().and_then(|text| self.by_old_value.get(text)).into_iter().flatten();
                to = owners.take(Self::MOST_OWNERS).copied().filter(|owner| could_feed(key, *owner)).last();
                to.is_some()
            });
            Some(Link { to: to?, property: Some(key.clone()), guessed: after.is_none() })
        });
        by_value.or_else(|| {
            let key = keys.iter().find(|key| is_unknown(key))?;
            let nearest = after?.iter().filter_map(|block| self.by_block.get(&**block)).max()?;
            Some(Link { to: *nearest, property: Some(key.clone()), guessed: true })
        })
    }

    fn block(&self, index: usize) -> Option<&'a Text> {
        Some(&self.run.entries[index].resource()?.placement.as_ref()?.block)
    }
}

/// Follows every chain once. A log may hold a cycle, which ends its chain.
fn origins(links: &[Option<Link>]) -> Vec<(usize, usize)> {
    let mut origins: Vec<_> = (0..links.len()).map(|index| (index, 0)).collect();
    let mut visited = vec![false; links.len()];
    for start in 0..links.len() {
        let mut trail = Vec::new();
        let mut at = start;
        while !std::mem::replace(&mut visited[at], true)
            && let Some(link) = &links[at]
        {
            trail.push((at, link.to));
            at = link.to;
        }
        for (from, to) in trail.into_iter().rev() {
            origins[from] = (origins[to].0, origins[to].1 + 1);
        }
    }
    origins
}
