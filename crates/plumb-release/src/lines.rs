//! Minimal line differences, and showing small ones.

use std::{
    collections::HashMap,
    fmt::Write,
    hash::Hash,
    ops::Range,
    time::{Duration, Instant},
};

use serde::Serialize;
use similar::{Algorithm, DiffOp};

/// After this long, a difference is finished with a larger count than the least.
const PATIENCE: Duration = Duration::from_secs(5);
const CONTEXT_LINES: usize = 3;
/// How many characters are shown on each side of a change within a line, and of the change itself.
const CONTEXT_WIDTH: usize = 48;
const CHANGE_WIDTH: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Changed,
    Added,
    Removed,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileChange {
    pub path: String,
    pub status: Status,
    pub added: usize,
    pub removed: usize,
    #[serde(skip)]
    pub is_binary: bool,
    /// Hunks in the unified format, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

/// A run of old items and the run that takes its place. One of them may be empty.
pub(crate) type Gap = (Range<usize>, Range<usize>);

impl FileChange {
    pub(crate) fn new(path: &str, old: Option<&[u8]>, new: Option<&[u8]>, with_patch: bool) -> Self {
        let status = match (old, new) {
            (None, _) => Status::Added,
            (_, None) => Status::Removed,
            _ => Status::Changed,
        };
        let contents = [old, new].map(Option::unwrap_or_default);
        let is_binary = contents.iter().any(|bytes| bytes[..bytes.len().min(8000)].contains(&0));
        let [old, new] = contents.map(|bytes| if is_binary { Vec::new() } else { split(bytes) });
        let gaps = gaps(&old, &new);
        Self {
            path: path.to_owned(),
            status,
            added: gaps.iter().map(|(_, new)| new.len()).sum(),
            removed: gaps.iter().map(|(old, _)| old.len()).sum(),
            is_binary,
            patch: with_patch.then(|| hunks(&old, &new, &gaps)),
        }
    }
}

/// Lines with their ends.
fn split(bytes: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', bytes).map(|at| at + 1).chain([bytes.len()]);
    ends.map(|end| &bytes[std::mem::replace(&mut start, end)..end]).filter(|line| !line.is_empty()).collect()
}

/// The fewest removals and insertions that turn `old` into `new`.
pub(crate) fn gaps<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Gap> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    let mut gaps = Vec::new();
    let mut next = (0, 0);
    for (a, b) in common(old, new).into_iter().chain([(old.len(), new.len())]) {
        if (a, b) != next {
            gaps.push((head + next.0..head + a, head + next.1..head + b));
        }
        next = (a + 1, b + 1);
    }
    gaps
}

/// The positions of a longest common subsequence.
fn common<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    let mut numbers = HashMap::with_capacity(old.len());
    let numbered: Vec<usize> =
        old.iter().enumerate().map(|(at, item)| *numbers.entry(item).or_insert(at)).collect();
    // An item that one side lacks is in no common subsequence, and the search is far quicker without it.
    let (new_at, new): (Vec<usize>, Vec<usize>) =
        new.iter().enumerate().filter_map(|(at, item)| Some((at, *numbers.get(item)?))).unzip();
    let mut is_shared = vec![false; old.len()];
    new.iter().for_each(|number| is_shared[*number] = true);
    let (old_at, old): (Vec<usize>, Vec<usize>) =
        numbered.into_iter().enumerate().filter(|(_, number)| is_shared[*number]).unzip();
    let deadline = Some(Instant::now() + PATIENCE);
    let mut pairs = Vec::new();
    for step in similar::capture_diff_slices_deadline(Algorithm::RawMyers, &old, &new, deadline) {
        if let DiffOp::Equal { old_index, new_index, len } = step {
            pairs.extend((0..len).map(|offset| (old_at[old_index + offset], new_at[new_index + offset])));
        }
    }
    pairs
}

fn hunks(old: &[&[u8]], new: &[&[u8]], gaps: &[Gap]) -> String {
    let mut out = String::new();
    for group in gaps.chunk_by(|a, b| b.0.start - a.0.end <= 2 * CONTEXT_LINES) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let (before, after) = (first.0.start.min(CONTEXT_LINES), (old.len() - last.0.end).min(CONTEXT_LINES));
        let span = |start: usize, end: usize| {
            let length = end - start + before + after;
            format!("{},{length}", start - before + usize::from(length > 0))
        };
        let _ =
            writeln!(out, "@@ -{} +{} @@", span(first.0.start, last.0.end), span(first.1.start, last.1.end));
        let mut at = first.0.start - before;
        for (removed, added) in group {
            write_lines(&mut out, ' ', &old[at..removed.start]);
            write_lines(&mut out, '-', &old[removed.clone()]);
            write_lines(&mut out, '+', &new[added.clone()]);
            at = removed.end;
        }
        write_lines(&mut out, ' ', &old[at..at + after]);
    }
    out
}

fn write_lines(out: &mut String, sign: char, lines: &[&[u8]]) {
    for line in lines {
        let ending = if line.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" };
        let _ = write!(out, "{sign}{}{ending}", String::from_utf8_lossy(line));
    }
}

/// Each text as what comes before the difference, the difference, and what follows, all cut to size.
/// A difference that the eye would miss is spelt out.
pub(crate) fn contrast(old: &str, new: &str) -> ([String; 3], [String; 3]) {
    let (old, new): (Vec<char>, Vec<char>) = (old.chars().collect(), new.chars().collect());
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let middles = [&old[head..old.len() - tail], &new[head..new.len() - tail]];
    let is_subtle =
        middles.iter().all(|middle| middle.len() <= 2 || middle.iter().all(|c| c.is_whitespace()));
    let parts = |text: &[char], middle: &[char]| {
        let cut = if head > CONTEXT_WIDTH { "…" } else { "" };
        let before = cut.chars().chain(text[head.saturating_sub(CONTEXT_WIDTH)..head].iter().copied());
        let changed = clipped(middle, CHANGE_WIDTH).map(|c| spelt(c, is_subtle));
        [before.collect(), changed.collect(), clipped(&text[text.len() - tail..], CONTEXT_WIDTH).collect()]
    };
    (parts(&old, middles[0]), parts(&new, middles[1]))
}

fn clipped(text: &[char], width: usize) -> impl Iterator<Item = char> {
    text.iter().copied().take(width).chain((text.len() > width).then_some('…'))
}

fn spelt(c: char, is_subtle: bool) -> String {
    let is_unseen = matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2069}' | '\u{feff}');
    match c {
        ' ' if is_subtle => "␣".to_owned(),
        ' '..='~' | '…' => c.to_string(),
        _ if is_subtle || is_unseen || c.is_whitespace() => c.escape_default().to_string(),
        _ => c.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn longest_common(old: &[u8], new: &[u8]) -> usize {
        let mut row = vec![0; new.len() + 1];
        for a in old {
            let above = row.clone();
            for (at, b) in new.iter().enumerate() {
                row[at + 1] = if a == b { above[at] + 1 } else { row[at].max(above[at + 1]) };
            }
        }
        row[new.len()]
    }

    #[test]
    fn gaps_are_minimal_and_rebuild_the_new_text() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let [old, new] = [0..6, 2..8].map(|letters| {
                (0..random.usize(0..30)).map(|_| random.u8(letters.clone())).collect::<Vec<_>>()
            });
            let gaps = gaps(&old, &new);
            let removed: usize = gaps.iter().map(|(old, _)| old.len()).sum();
            assert_eq!(old.len() - removed, longest_common(&old, &new));
            let mut rebuilt = old.clone();
            for (from, to) in gaps.into_iter().rev() {
                rebuilt.splice(from, new[to].iter().copied());
            }
            assert_eq!(rebuilt, new);
        }
    }

    #[test]
    fn differences_that_look_like_none_are_spelt_out() {
        assert_eq!(contrast("\"NAME \"", "\"NAME\"").0.concat(), "\"NAME␣\"");
        assert_eq!(contrast("role", "r\u{43e}le").1.concat(), "r\\u{43e}le");
    }
}
