//! `--stat` and `--patch`.

use plumb_core::text::count;
use plumb_report::{Line, Tone};

use crate::{FileChange, Status};

pub(super) fn stat(files: &[FileChange]) -> Vec<Line> {
    let counts = |added: usize, removed: usize| {
        Line::of(Tone::Added, format!("{:>7}", format!("+{added}")))
            .and(Tone::Removed, format!("{:>7}  ", format!("-{removed}")))
    };
    let line = |file: &FileChange| {
        let note = match file.status {
            Status::Added => " (new)",
            Status::Removed => " (removed)",
            Status::Changed => "",
        };
        let start = if file.is_binary {
            Line::of(Tone::Faint, format!("{:>14}  ", "binary"))
        } else {
            counts(file.added, file.removed)
        };
        start.and(Tone::Plain, &file.path).and(Tone::Faint, note)
    };
    let total =
        counts(files.iter().map(|file| file.added).sum(), files.iter().map(|file| file.removed).sum());
    files.iter().map(line).chain([total.and(Tone::Strong, count(files.len(), "file"))]).collect()
}

pub(super) fn patch(files: &[FileChange]) -> Vec<Line> {
    let mut lines = Vec::new();
    for file in files {
        let Some(patch) = &file.patch else { continue };
        let name = |side: &str, missing| {
            if file.status == missing { "/dev/null".to_owned() } else { format!("{side}/{}", file.path) }
        };
        let (old, new) = (name("a", Status::Added), name("b", Status::Removed));
        if file.is_binary {
            lines.push(Line::of(Tone::Strong, format!("Binary files {old} and {new} differ")));
            continue;
        }
        lines.extend(
            [format!("--- {old}"), format!("+++ {new}")].map(|header| Line::of(Tone::Strong, header)),
        );
        lines.extend(patch.split_terminator('\n').map(|line| {
            let tone = match line.chars().next() {
                Some('+') => Tone::Added,
                Some('-') => Tone::Removed,
                Some('@') => Tone::Note,
                _ => Tone::Plain,
            };
            Line::of(tone, line)
        }));
    }
    lines
}
