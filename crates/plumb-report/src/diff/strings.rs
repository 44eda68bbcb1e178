//! Looking inside strings.

use itertools::Itertools;
use plumb_core::{
    PropertyPath,
    text::{count, quoted},
};
use similar::DiffTag;

use super::{Differ, Sign, embedded, lists::align};
use crate::{Line, Tone};

/// How many strings within strings are opened.
const DEEPEST: usize = 4;
/// Unchanged lines that are shown on each side of a change.
const CONTEXT_LINES: usize = 2;
/// Unchanged characters that are shown on each side of a change to a long line.
const CONTEXT_CHARACTERS: usize = 30;

impl Differ {
    pub(super) fn compare_strings(&mut self, path: &PropertyPath, old: &str, new: &str) {
        match (embedded::unpack(old), embedded::unpack(new)) {
            (Some((packing, before)), Some((_, after))) if before == after => {
                self.remark(path, &format!("{packing}: only the encoding differs"));
            }
            (Some((packing, before)), Some((_, after))) => {
                self.compare_texts(path, Some(packing), &before, &after)
            }
            _ => self.compare_texts(path, None, old, new),
        }
    }

    fn compare_texts(&mut self, path: &PropertyPath, packing: Option<&str>, old: &str, new: &str) {
        let label = |kind: &str| packing.into_iter().chain([kind]).join(" ");
        if let Some((language, before, after)) =
            embedded::parse_both(old, new).filter(|_| self.depth < DEEPEST)
        {
            if before.same_as(&after) {
                return self.remark(path, &format!("{}: only formatting differs", label(language)));
            }
            self.remark(path, &label(language));
            let (root, count) = (PropertyPath::default(), self.rows.len());
            self.depth += 1;
            self.compare(&root, Some(&before), Some(&after));
            self.depth -= 1;
            if self.rows.len() > count {
                return;
            }
            self.rows.pop();
        }
        if packing.is_none() && !old.contains('\n') && !new.contains('\n') {
            let (old, new) = self.around_difference(old, new);
            return self.arrow(path, &quoted(&old), &quoted(&new));
        }
        let only_whitespace = old.split_whitespace().eq(new.split_whitespace());
        self.remark(path, &label(if only_whitespace { "text: only whitespace differs" } else { "text" }));
        self.compare_lines(old, new);
    }

    fn compare_lines(&mut self, old: &str, new: &str) {
        let [old, new] = [old, new].map(|text| text.split('\n').collect_vec());
        let hunks = align(&old, &new);
        for (position, hunk) in hunks.iter().enumerate() {
            let (gone, come) = (&old[hunk.old_range()], &new[hunk.new_range()]);
            match (hunk.tag(), gone, come) {
                (DiffTag::Equal, ..) => self.unchanged_lines(gone, position > 0, position + 1 < hunks.len()),
                (_, [gone], [come]) => {
                    let (gone, come) = self.around_difference(gone, come);
                    self.beneath(Sign::Remove, Line::of(Tone::Removed, gone));
                    self.beneath(Sign::Add, Line::of(Tone::Added, come));
                }
                _ => {
                    self.lines(Sign::Remove, Tone::Removed, gone);
                    self.lines(Sign::Add, Tone::Added, come);
                }
            }
        }
    }

    fn unchanged_lines(&mut self, lines: &[&str], follows_change: bool, precedes_change: bool) {
        let lines = if precedes_change { lines } else { lines.strip_suffix(&[""]).unwrap_or(lines) };
        let [head, tail] = [follows_change, precedes_change].map(|near| if near { CONTEXT_LINES } else { 0 });
        if lines.len() <= head + tail + 1 {
            return self.lines(Sign::Context, Tone::Faint, lines);
        }
        self.lines(Sign::Context, Tone::Faint, &lines[..head]);
        let folded = count(lines.len() - head - tail, "unchanged line");
        self.beneath(Sign::Context, Line::of(Tone::Faint, format!("… {folded}")));
        self.lines(Sign::Context, Tone::Faint, &lines[lines.len() - tail..]);
    }

    fn lines(&mut self, sign: Sign, tone: Tone, lines: &[&str]) {
        for line in lines {
            self.beneath(sign, Line::of(tone, self.shortened(line)));
        }
    }

    /// Two lines without the long stretches that they share at either end.
    fn around_difference(&self, old: &str, new: &str) -> (String, String) {
        let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| {
            let widths = pairs.take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).collect_vec();
            let spare = widths.len() > 3 * CONTEXT_CHARACTERS && !self.detail.diff;
            if spare { widths[..widths.len() - CONTEXT_CHARACTERS].iter().sum() } else { 0 }
        };
        let head: usize = shared(&mut old.chars().zip(new.chars()));
        let tail: usize = shared(&mut old[head..].chars().rev().zip(new[head..].chars().rev()));
        let ellipsis = |cut: usize| if cut > 0 { "…" } else { "" };
        let excerpt = |text: &str| {
            format!("{}{}{}", ellipsis(head), self.shortened(&text[head..text.len() - tail]), ellipsis(tail))
        };
        (excerpt(old), excerpt(new))
    }
}
