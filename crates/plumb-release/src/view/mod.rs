//! A comparison as text, Markdown, HTML or JSON. The first three are drawn from one outline.

mod files;
mod outline;

use plumb_core::Result;
use plumb_report::{
    Format, Line, Tone,
    html::Page,
    markdown::{self, Budget},
    paint,
};
use serde::Serialize;

use self::outline::{Outline, Section};
use crate::{Change, Comparison, FileChange, Verdict};

/// What is shown, and how.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub format: Format,
    /// Cut no list short, and fold nothing away.
    pub all: bool,
    /// List the files, with their added and removed lines.
    pub stat: bool,
    pub colour: bool,
}

/// Hunks are shown if the comparison has them.
pub fn render(comparison: &Comparison, view: View) -> Result<String> {
    // A page folds and pages its own lists.
    let outline = || Outline::new(comparison, view.all || view.format == Format::Html, view.stat);
    match view.format {
        Format::Text => Ok(text(&outline(), view.colour)),
        Format::Markdown => Ok(comment(&outline())),
        Format::Html => page(&outline()),
        Format::Json => json(comparison),
    }
}

fn text(outline: &Outline, colour: bool) -> String {
    let mut lines = vec![outline.title.clone(), outline.verdict.clone()];
    for section in &outline.sections {
        lines.extend([Line::default(), Line::of(section.tone, &section.heading)]);
        lines.extend(
            section.lines.iter().map(|line| line.clone().indented(if section.is_patch { 0 } else { 2 })),
        );
    }
    lines.extend(outline.notes.first().map(|_| Line::default()));
    lines.extend(outline.notes.iter().map(|note| Line::of(Tone::Faint, note)));
    paint(&lines, colour)
}

/// Markdown that fits in one comment on a pull request.
fn comment(outline: &Outline) -> String {
    const SECTION_BYTES: usize = 15_000;
    let mut out =
        format!("### {}\n\n**{}**\n\n", markdown::code(&outline.title.to_string()), outline.verdict);
    let mut budget = Budget::reserving(out.len() + 2000);
    for Section { heading, lines, is_folded, is_patch, .. } in &outline.sections {
        let block =
            markdown::fence(if *is_patch { "diff" } else { "text" }, lines.iter().cloned(), SECTION_BYTES);
        let section =
            if *is_folded { markdown::folded(heading, &block) } else { format!("#### {heading}\n\n{block}") };
        out += &budget.spend(section).unwrap_or_else(|| format!("{heading}: left out for lack of room.\n"));
        out.push('\n');
    }
    out + &outline.notes.join("\n\n") + "\n"
}

fn page(outline: &Outline) -> Result<String> {
    Page {
        title: &outline.title.to_string(),
        style: "main { max-width: 72rem; margin: 0 auto; padding: 1rem; } summary { cursor: pointer; }",
        body: "<main></main>\n",
        script: include_str!("page.js"),
        data: outline,
        fallback: &paint(&[outline.title.clone(), outline.verdict.clone()], false),
    }
    .render()
}

fn json(comparison: &Comparison) -> Result<String> {
    #[derive(Serialize)]
    struct Side<'a> {
        name: &'a str,
        version: Option<&'a str>,
    }
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Document<'a> {
        verdict: Verdict,
        old: Side<'a>,
        new: Side<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        resources: Option<usize>,
        changes: &'a [Change],
        files: Vec<&'a FileChange>,
        binary_files: Vec<&'a FileChange>,
    }
    let [old, new] =
        comparison.sides.each_ref().map(|(name, version)| Side { name, version: version.as_deref() });
    let (binary_files, files) = comparison.files.iter().partition(|file| file.is_binary);
    let Comparison { resources, ref changes, .. } = *comparison;
    let document =
        Document { verdict: comparison.verdict(), old, new, resources, changes, files, binary_files };
    Ok(serde_json::to_string_pretty(&document)? + "\n")
}
