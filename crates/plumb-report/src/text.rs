//! The plain-text report.

use plumb_core::{Diagnostic, text::count};

use crate::{
    Line, Row, Tone,
    review::{self, Review},
};

/// The rows of one resource that are shown without `--diff`.
const MOST_ROWS: usize = 60;
const INDENT: usize = 4;

/// How much is said about each change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Listing {
    /// The changes have been printed as they happened.
    Nothing,
    Headings,
    Everything,
}

pub(crate) fn report(review: &Review) -> Vec<Line> {
    let diagnostics = review.run.diagnostics.iter().filter(|it| review::is_wanted(it, review.detail));
    let mut lines = vec![Line::of(Tone::Strong, review::title(review.run))];
    lines.extend(body(review, Listing::Everything, diagnostics));
    lines
}

/// All that follows the title. Each section comes after a blank line.
pub(crate) fn body<'a>(
    review: &Review,
    listing: Listing,
    diagnostics: impl Iterator<Item = &'a Diagnostic>,
) -> Vec<Line> {
    let run = review.run;
    let sections = [
        changes(review, listing),
        outputs(review),
        review.renames.iter().flat_map(review::Rename::lines).collect(),
        review::policy_notices(run, review.detail).concat(),
        diagnostics.flat_map(|diagnostic| review::diagnostic_lines(run, diagnostic)).collect(),
        run.caveats.iter().map(|caveat| review::caveat_line(caveat)).collect(),
        [review.summary()].into_iter().chain(review.dangers().iter().map(review::Danger::line)).collect(),
    ];
    let filled = sections.into_iter().filter(|section: &Vec<Line>| !section.is_empty());
    filled.flat_map(|section| [Line::default()].into_iter().chain(section)).collect()
}

fn changes(review: &Review, listing: Listing) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut follows_details = false;
    for change in review.changes.iter().filter(|_| listing != Listing::Nothing) {
        let mut details = Vec::new();
        if listing == Listing::Everything {
            details = review.explanation(change);
            details.extend(rows(&review.rows(change, review.detail.diff), review.detail.diff));
        }
        if !lines.is_empty() && (follows_details || !details.is_empty()) {
            lines.push(Line::default());
        }
        follows_details = !details.is_empty();
        lines.push(change.heading(review.run));
        lines.extend(details.into_iter().map(|line| line.indented(INDENT)));
    }
    lines
}

fn outputs(review: &Review) -> Vec<Line> {
    let outputs = review.outputs();
    let heading = (!outputs.is_empty()).then(|| Line::of(Tone::Strong, "Outputs:"));
    heading.into_iter().chain(outputs.iter().map(|row| row.to_line().indented(2))).collect()
}

fn rows(rows: &[Row], whole: bool) -> Vec<Line> {
    if whole || rows.len() <= MOST_ROWS {
        return rows.iter().map(Row::to_line).collect();
    }
    let rest = format!("… {} (--diff shows all)", count(rows.len() - MOST_ROWS, "more line"));
    rows[..MOST_ROWS].iter().map(Row::to_line).chain([Line::of(Tone::Faint, rest)]).collect()
}
