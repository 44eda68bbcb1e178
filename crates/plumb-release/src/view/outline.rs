//! What a reader is told, in order of importance.

use std::collections::HashSet;

use itertools::Itertools;
use plumb_core::text::count;
use plumb_report::{Line, Tone};
use serde::Serialize;

use super::files;
use crate::{
    Change, Class, Comparison, Edit, Touch, Usage, Verdict,
    change::{loose, owner_of},
    lines::contrast,
};

const SECTIONS: [(Class, &str, Tone); 5] = [
    (Class::Breaking, "Breaking", Tone::Danger),
    (Class::Behavior, "Behaviour", Tone::Changed),
    (Class::Deprecated, "Deprecated", Tone::Note),
    (Class::Widened, "Widened", Tone::Added),
    (Class::Added, "Added", Tone::Added),
];

/// How much is shown without `--all`.
const MOST_ALARMS: usize = 25;
const MOST_COMPATIBLE: usize = 8;
const MOST_EDIT_LINES: usize = 6;
const MOST_RESOURCES: usize = 10;

#[derive(Serialize)]
pub(super) struct Outline {
    pub title: Line,
    /// This and the notes hold no text of the package's.
    pub verdict: Line,
    pub sections: Vec<Section>,
    pub notes: Vec<String>,
    #[serde(skip)]
    all: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Section {
    /// It holds no text of the package's.
    pub heading: String,
    pub tone: Tone,
    pub lines: Vec<Line>,
    pub is_folded: bool,
    pub is_patch: bool,
}

/// Changes that are shown as one, such as those to a property's input and output types.
type Entry<'a> = Vec<&'a Change>;

impl Outline {
    pub fn new(comparison: &Comparison, all: bool, stat: bool) -> Self {
        let mut outline = Self {
            title: title(comparison),
            verdict: verdict(comparison),
            sections: Vec::new(),
            notes: Vec::new(),
            all,
        };
        let entries = entries(&comparison.changes);
        match comparison.resources {
            Some(resources) => outline.add_for_stack(entries, resources),
            None => outline.add_by_class(&entries, ""),
        }
        let mut add = |heading: &str, lines: Vec<Line>, is_patch| {
            outline.sections.push(Section {
                heading: heading.to_owned(),
                tone: Tone::Strong,
                lines,
                is_folded: true,
                is_patch,
            });
        };
        if stat {
            add("Files", files::stat(&comparison.files), false);
        }
        if comparison.files.iter().any(|file| file.patch.is_some()) {
            add("Patch", files::patch(&comparison.files), true);
        }
        outline.notes.extend(noise(comparison));
        if comparison.is_sdk && comparison.verdict() == Verdict::Docs {
            outline
                .notes
                .push("This compares the SDK. The provider's own program may still have changed.".to_owned());
        }
        outline
    }

    fn add_by_class(&mut self, entries: &[Entry], qualifier: &str) {
        for (class, heading, tone) in SECTIONS {
            let chosen = entries.iter().filter(|entry| entry[0].class == class).collect_vec();
            let is_alarm = class >= Class::Behavior;
            let most = if is_alarm { MOST_ALARMS } else { MOST_COMPATIBLE };
            self.add(
                &format!("{heading}{qualifier}"),
                tone,
                &chosen,
                most,
                !is_alarm || !qualifier.is_empty(),
            );
        }
    }

    fn add_for_stack(&mut self, entries: Vec<Entry>, resources: usize) {
        let (touching, rest): (Vec<_>, Vec<_>) = entries
            .into_iter()
            .partition(|entry| entry[0].class >= Class::Deprecated && !affected(entry).is_empty());
        // Code and data that belong to no one type may be run for any resource.
        let (loose, rest): (Vec<_>, Vec<_>) = rest
            .into_iter()
            .partition(|entry| entry[0].class == Class::Behavior && entry[0].subject.is_none());
        let touched = touching.iter().flat_map(affected).map(|touch| &touch.resource).unique().count();
        let share = match resources {
            0 => " The state has no resources of this package.".to_owned(),
            _ => format!(
                " It touches {touched} of this package's {} in the state.",
                count(resources, "resource")
            ),
        };
        self.verdict = std::mem::take(&mut self.verdict).and(Tone::Plain, share);
        for (class, heading, tone) in SECTIONS {
            let chosen = touching.iter().filter(|entry| entry[0].class == class).collect_vec();
            self.add(&format!("{heading}, in this stack"), tone, &chosen, usize::MAX, false);
        }
        self.add(
            "Behaviour, not tied to a resource",
            Tone::Changed,
            &loose.iter().collect_vec(),
            MOST_ALARMS,
            false,
        );
        if self.all {
            return self.add_by_class(&rest, ", elsewhere");
        }
        let tally = |(class, heading, _): &(Class, &str, Tone)| {
            let number = rest.iter().filter(|entry| entry[0].class == *class).count();
            (number > 0).then(|| format!("{number} {}", heading.to_lowercase()))
        };
        let tallies = SECTIONS.iter().filter_map(tally).join(", ");
        self.notes.extend((!rest.is_empty()).then(|| format!("Elsewhere: {tallies} (--all lists them).")));
    }

    fn add(&mut self, heading: &str, tone: Tone, entries: &[&Entry], most: usize, is_folded: bool) {
        if !entries.is_empty() {
            let lines = self.shortened(entries.iter().map(|entry| self.entry(entry)), most);
            let heading = format!("{heading} ({})", entries.len());
            self.sections.push(Section { heading, tone, lines, is_folded, is_patch: false });
        }
    }

    fn shortened(&self, items: impl ExactSizeIterator<Item = Vec<Line>>, most: usize) -> Vec<Line> {
        // A line that stands for one item saves nothing.
        let shown = if self.all || items.len() - 1 <= most { items.len() } else { most };
        let rest = (items.len() > shown)
            .then(|| Line::of(Tone::Faint, format!("… {} more (--all lists them)", items.len() - shown)));
        items.take(shown).flatten().chain(rest).collect()
    }

    fn entry(&self, entry: &Entry) -> Vec<Line> {
        let change = entry[0];
        let place = change.line.map_or_else(|| change.file.clone(), |line| format!("{}:{line}", change.file));
        let mut line =
            Line::of(Tone::Strong, change.symbol.as_deref().map_or_else(|| place.clone(), shown_symbol));
        let mut details = Vec::new();
        if change.edits.is_empty() {
            line = line.and(Tone::Plain, format!("  {}", summary(entry)));
        } else {
            line = line
                .and(Tone::Faint, if change.symbol.is_some() { format!("  {place}") } else { String::new() });
            let lines = entry.iter().flat_map(|change| &change.edits).flat_map(edit_lines).collect_vec();
            details = self.shortened(lines.into_iter().map(|line| vec![line]), MOST_EDIT_LINES);
        }
        let touches = affected(entry);
        if !touches.is_empty() && change.class >= Class::Deprecated {
            details.extend(
                self.shortened(touches.into_iter().map(|touch| vec![touch_line(touch)]), MOST_RESOURCES),
            );
        }
        [line].into_iter().chain(details.into_iter().map(|line| line.indented(2))).collect()
    }
}

fn title(comparison: &Comparison) -> Line {
    let [(old, was), (new, now)] = &comparison.sides;
    let side = |name: &str, version: &Option<String>| {
        [name, version.as_deref().unwrap_or_default()].join(" ").trim().to_owned()
    };
    let new = if old == new && now.is_some() { "" } else { new };
    Line::of(Tone::Strong, format!("{} → {}", side(old, was), side(new, now)))
}

fn verdict(comparison: &Comparison) -> Line {
    let is_unsure =
        comparison.changes.iter().filter(|it| it.class == Class::Behavior).all(|it| it.unexamined);
    let (tone, word, meaning) = match comparison.verdict() {
        Verdict::Identical => (Tone::Added, "identical", "nothing differs."),
        Verdict::Docs => (Tone::Added, "docs", "nothing changes that a program can notice."),
        Verdict::Compatible => (Tone::Added, "compatible", "existing programs work as before."),
        Verdict::Behavior if is_unsure => (Tone::Changed, "behavior", "some files could not be examined."),
        Verdict::Behavior => (Tone::Changed, "behavior", "the same program may now do something else."),
        Verdict::Breaking => (Tone::Danger, "breaking", "programs may need edits."),
    };
    Line::of(tone, word).and(Tone::Plain, format!(": {meaning}"))
}

fn entries(changes: &[Change]) -> Vec<Entry<'_>> {
    let significant = || changes.iter().filter(|change| !change.class.is_noise());
    // The types that come and go with something else are shown only if nothing else of their class is.
    let led: HashSet<Class> =
        significant().filter(|change| !change.follows).map(|change| change.class).collect();
    let shown = significant()
        .filter(|it| !it.follows || !led.contains(&it.class) || it.touches.iter().any(|it| it.affected));
    let key = |change: &&Change| {
        let name = change
            .symbol
            .as_deref()
            .map_or_else(|| [&*change.file, &change.summary].concat(), |it| loose(&shown_symbol(it)));
        let is_member = change.subject.as_ref().is_some_and(|subject| subject.member.is_some());
        let file = if change.edits.is_empty() { String::new() } else { change.file.clone() };
        (std::cmp::Reverse(change.class), is_member, name, file)
    };
    shown.into_group_map_by(key).into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).map(|(_, entry)| entry).collect()
}

/// `ec2.Instance.ami` for `ec2.InstanceArgs.ami`.
fn shown_symbol(symbol: &str) -> String {
    let Some((owner, member)) = symbol.rsplit_once('.') else { return symbol.to_owned() };
    format!("{}.{member}", owner_of(owner).replace(".outputs.", ".").trim_start_matches("outputs."))
}

/// "input is new" and "output is new" are said once.
fn summary(entry: &Entry) -> String {
    let said: Vec<&str> = entry.iter().map(|change| &*change.summary).unique().collect();
    let rest = |summary: &'_ str| {
        ["input ", "output ", "property "]
            .iter()
            .find_map(|noun| summary.strip_prefix(noun).map(str::to_owned))
    };
    match said.iter().map(|summary| rest(summary)).all_equal_value() {
        Ok(Some(rest)) if said.len() > 1 => format!("property {rest}"),
        _ => said.join("; "),
    }
}

fn affected<'a>(entry: &Entry<'a>) -> Vec<&'a Touch> {
    let touches = entry.iter().flat_map(|change| &change.touches).filter(|touch| touch.affected);
    touches.sorted().dedup_by(|a, b| a.resource == b.resource).collect()
}

fn touch_line(touch: &Touch) -> Line {
    let verb = match touch.usage {
        Usage::Sets => "sets",
        Usage::Holds => "holds",
        Usage::Unset => "does not set",
        Usage::Whole => "has",
    };
    let usage = if touch.path.is_empty() { String::new() } else { format!(" {verb} {}", touch.path) };
    Line::of(Tone::Note, &touch.label).and(Tone::Plain, usage)
}

fn edit_lines(Edit { before, after }: &Edit) -> Vec<Line> {
    let line = |sign: &str, tone, [head, middle, tail]: [String; 3]| {
        Line::of(tone, sign).and(Tone::Plain, head).and(tone, middle).and(Tone::Plain, tail)
    };
    let is_paired = before.len() == after.len();
    let other = |lines: &'_ [String], at: usize| if is_paired { lines[at].clone() } else { String::new() };
    let removed = before
        .iter()
        .enumerate()
        .map(|(at, it)| line("- ", Tone::Removed, contrast(it, &other(after, at)).0));
    let added =
        after.iter().enumerate().map(|(at, it)| line("+ ", Tone::Added, contrast(&other(before, at), it).1));
    if is_paired { removed.interleave(added).collect() } else { removed.chain(added).collect() }
}

/// One line for all that no program can notice.
fn noise(comparison: &Comparison) -> Option<String> {
    let changes = &comparison.changes;
    let (quiet, noun): (Vec<&Change>, _) = if comparison.is_sdk {
        // The changes come worst first, so this is each file's worst.
        (
            changes
                .iter()
                .unique_by(|change| &change.file)
                .filter(|change| change.class.is_noise())
                .collect(),
            "other file",
        )
    } else {
        (changes.iter().filter(|change| change.class.is_noise()).collect(), "other change")
    };
    let kinds =
        [(Class::Docs, "documentation"), (Class::Generated, "generated"), (Class::Metadata, "metadata")];
    let tally = |(class, name): &(Class, &str)| {
        let number = quiet.iter().filter(|change| change.class == *class).count();
        (number > 0).then(|| format!("{number} {name}"))
    };
    (!quiet.is_empty())
        .then(|| format!("{}: {}.", count(quiet.len(), noun), kinds.iter().filter_map(tally).join(", ")))
}
