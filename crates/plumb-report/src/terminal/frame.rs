//! One frame of the live tree: a pure function of the run, the time and the terminal's size.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use itertools::Itertools;
use plumb_core::{Op, text::count};

use super::screen::Size;
use crate::{
    Detail, Line, Run, Tone, review,
    run::{Entry, Status},
    words::{self, verb},
};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const BAR_WIDTH: usize = 20;
/// A taller tree is no easier to follow, and costs more to redraw.
const MOST_ROWS: usize = 40;
/// Below this many columns, types are left out.
const WIDE: usize = 72;

pub(super) fn frame(run: &Run, detail: Detail, size: Size, started: Duration, now: Duration) -> Vec<Line> {
    let room = size.rows.saturating_sub(4).min(MOST_ROWS);
    let (chosen, left_out) = choose(run, detail, room);
    let columns = size.columns.saturating_sub(1);
    let rows = branches(run, &chosen);
    let names =
        rows.iter().map(|(index, branch)| name(run, &run.entries[*index], branch, columns)).collect_vec();
    let width =
        names.iter().map(Line::width).max().unwrap_or(0).min(columns.saturating_sub(20).max(columns / 2));
    let row = |((index, _), name): (&(usize, String), Line)| {
        let name = name.clipped(width);
        let gap = width - name.width() + 2;
        name.then(status(run, &run.entries[*index], now).indented(gap))
    };
    let mut lines = rows.iter().zip(names).map(row).collect_vec();
    if left_out > 0 && room > 0 {
        lines.push(Line::of(Tone::Faint, format!("  … and {left_out} more")));
    }
    lines.push(footer(run, columns, now.saturating_sub(started)));
    lines.into_iter().map(|line| line.clipped(columns)).collect()
}

/// For a log that has gone quiet: what is still being waited for.
pub(super) fn waiting(run: &Run, now: Duration) -> Option<Line> {
    let busy = run.entries.iter().filter(|entry| is_busy(entry)).collect_vec();
    let longest = busy.iter().max_by_key(|entry| entry.elapsed(now))?;
    let others =
        if busy.len() > 1 { format!(" and {}", count(busy.len() - 1, "other")) } else { String::new() };
    let time = words::duration(Duration::from_secs(longest.elapsed(now).as_secs()));
    Some(Line::of(Tone::Faint, format!("  waiting for {} ({time}){others}", longest.label())))
}

fn is_busy(entry: &Entry) -> bool {
    entry.status() == Status::Running && entry.is_custom()
}

/// The entries that fit, with their ancestors, and how many more there are to show. Failures come first,
/// then what has been running longest, then what ended last.
fn choose(run: &Run, detail: Detail, room: usize) -> (BTreeSet<usize>, usize) {
    let urgency = |(index, entry): (usize, &Entry)| {
        let step = run.outcome(entry);
        let ended = entry.attempts.last().map(|attempt| attempt.ended).unwrap_or_default();
        let rank = match step.op {
            _ if entry.status() == Status::Failed => 0,
            _ if step.quiet => return None,
            Op::Same if !detail.sames => return None,
            _ if is_busy(entry) => return Some((1, Reverse(Duration::ZERO), index)),
            Op::Refresh if !detail.sames => return None,
            Op::Read if !detail.reads => return None,
            _ => 2,
        };
        Some((rank, Reverse(ended), index))
    };
    let wanted = run.entries.iter().enumerate().filter_map(urgency).collect_vec();
    let mut chosen = BTreeSet::new();
    for (.., index) in wanted.iter().k_smallest(room) {
        let lineage = std::iter::successors(Some(*index), |index| run.parent(&run.entries[*index]));
        let missing = lineage.take_while(|index| !chosen.contains(index)).take(room).collect_vec();
        if chosen.len() + missing.len() <= room {
            chosen.extend(missing);
        }
    }
    let left_out = wanted.iter().filter(|(.., index)| !chosen.contains(index)).count();
    (chosen, left_out)
}

/// The chosen entries in the order of the tree, each with the branch lines that lead to it.
fn branches(run: &Run, chosen: &BTreeSet<usize>) -> Vec<(usize, String)> {
    let mut children: BTreeMap<Option<usize>, Vec<usize>> = BTreeMap::new();
    for index in chosen {
        let parent = run.parent(&run.entries[*index]).filter(|parent| chosen.contains(parent));
        children.entry(parent).or_default().push(*index);
    }
    let tops = children.remove(&None).unwrap_or_default();
    let mut pending = tops.into_iter().rev().map(|index| (index, String::new(), String::new())).collect_vec();
    let mut rows = Vec::new();
    while let Some((index, branch, trunk)) = pending.pop() {
        for (from_last, child) in
            children.remove(&Some(index)).unwrap_or_default().into_iter().rev().enumerate()
        {
            let (fork, stem) = if from_last == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            pending.push((child, format!("{trunk}{fork}"), format!("{trunk}{stem}")));
        }
        rows.push((index, branch));
    }
    rows
}

fn name(run: &Run, entry: &Entry, branch: &str, columns: usize) -> Line {
    let verb = verb(entry.step().op);
    let sign = match entry.status() {
        Status::Failed => Line::of(Tone::Danger, "! "),
        _ => Line::of(verb.tone, format!("{} ", verb.sign)),
    };
    // An address repeats the module above it.
    let module = run.parent(entry).and_then(|parent| run.entries[parent].resource()?.address());
    let local = module.and_then(|module| entry.label().strip_prefix(module)?.strip_prefix('.'));
    let ty = Some(review::type_of(entry)).filter(|ty| columns >= WIDE && !ty.is_empty());
    let label = sign.and(Tone::Faint, branch).and(Tone::Strong, local.unwrap_or(entry.label()));
    label.and(Tone::Faint, ty.map(|ty| format!("  {ty}")).unwrap_or_default())
}

fn status(run: &Run, entry: &Entry, now: Duration) -> Line {
    let whole = verb(run.outcome(entry).op);
    let active = entry.attempts.iter().find(|attempt| attempt.status == Status::Running);
    let time = format!(" {}", words::duration(entry.elapsed(now)));
    let message = entry.message.as_ref().map(|message| format!("  {message}")).unwrap_or_default();
    match (entry.status(), active) {
        (Status::Failed, _) => {
            Line::of(Tone::Danger, format!("{} failed", whole.plan)).and(Tone::Plain, message)
        }
        _ if !entry.is_custom() && (entry.step().op == Op::Same || !run.prelude.preview) => {
            Line::of(Tone::Faint, message.trim_start())
        }
        _ if run.prelude.preview && entry.step().op != Op::Refresh => Line::of(whole.tone, whole.plan),
        (_, Some(active)) => {
            let doing = format!("{} {}", spinner(now), verb(active.step.op).doing);
            Line::of(whole.tone, doing).and(Tone::Plain, time).and(Tone::Faint, message)
        }
        _ => Line::of(whole.tone, format!("✓ {}", whole.done)).and(Tone::Faint, time),
    }
}

fn spinner(now: Duration) -> &'static str {
    SPINNER[(now.as_millis() / 100) as usize % SPINNER.len()]
}

fn footer(run: &Run, columns: usize, elapsed: Duration) -> Line {
    let counted = || run.entries.iter().filter(|entry| !entry.step().quiet);
    let busy = counted().filter(|entry| is_busy(entry)).count();
    let failed = counted().filter(|entry| entry.status() == Status::Failed).count();
    let seen = counted().count();
    let (done, total) = (seen - busy - failed, run.prelude.expected.max(seen));
    let mut line = Line::of(Tone::Note, format!("{} ", spinner(elapsed)));
    if run.prelude.expected == 0 {
        line = line.and(Tone::Plain, format!("{done} done"));
    } else {
        let filled = BAR_WIDTH * done / total;
        if columns >= WIDE {
            line = line
                .and(Tone::Note, "█".repeat(filled))
                .and(Tone::Faint, "░".repeat(BAR_WIDTH - filled) + " ");
        }
        line = line.and(Tone::Plain, format!("{done}/{total} done"));
    }
    for (number, tone, word) in [(busy, Tone::Plain, "running"), (failed, Tone::Danger, "failed")] {
        if number > 0 {
            line = line.and(Tone::Plain, ", ").and(tone, format!("{number} {word}"));
        }
    }
    line.and(Tone::Faint, format!("  {}", words::duration(Duration::from_secs(elapsed.as_secs()))))
}
