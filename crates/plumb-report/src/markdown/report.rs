//! A run as one comment: the most dangerous first, and a word on whatever did not fit.

use std::collections::BTreeMap;

use itertools::Itertools;
use plumb_core::{Op, text::count};

use super::{Budget, code, diff_line, fence, folded};
use crate::{
    Line, Tone,
    review::{self, Change, Review},
    run::Status,
    words::verb,
};

/// Room for the headings of sections and the closing note.
const KEPT_BACK: usize = 1_500;
/// The most that one resource's details, or one section of messages, may take.
const MOST_DETAILS: usize = 4_000;
const MOST_MESSAGES: usize = 8_000;

pub(crate) fn report(review: &Review) -> String {
    let mut page = Page { review, budget: Budget::reserving(KEPT_BACK), left_out: BTreeMap::new() };
    let opening = page.section("", "the summary", opening(review));
    let problems = page.section(
        "Problems",
        "the problems",
        messages(review::problems(review.run, review.detail).concat()),
    );
    let mut items = vec![(None, None); review.changes.len()];
    page.fill(&mut items, |change| matches!(tier(change), Tier::Deletion | Tier::Replacement));
    let renames = page.section("Likely renames", "the likely renames", renames(review));
    page.fill(&mut items, |change| tier(change) == Tier::Update);
    let outputs = page.section("Outputs", "the outputs", outputs(review));
    let others =
        page.section("Messages", "the messages", messages(review::chatter(review.run, review.detail)));
    page.fill(&mut items, |change| tier(change) == Tier::Other);
    let items =
        items.into_iter().flat_map(|(heading, details)| [heading, details]).flatten().collect::<String>();
    let changes = if items.is_empty() { items } else { format!("#### Changes\n\n{items}") };
    let sections = [opening, problems, changes, renames, outputs, others, page.closing_note()];
    sections.into_iter().filter(|section| !section.is_empty()).join("\n")
}

struct Page<'a> {
    review: &'a Review<'a>,
    budget: Budget,
    /// How many of each kind of thing did not fit. Zero is for a whole section.
    left_out: BTreeMap<String, usize>,
}

#[derive(PartialEq)]
enum Tier {
    Deletion,
    Replacement,
    Update,
    Other,
}

fn tier(change: &Change) -> Tier {
    match verb(change.step.op).rank {
        _ if change.status != Status::Done => Tier::Replacement,
        rank if rank == verb(Op::Delete).rank => Tier::Deletion,
        rank if rank == verb(Op::Replace).rank => Tier::Replacement,
        rank if rank == verb(Op::Update).rank => Tier::Update,
        _ => Tier::Other,
    }
}

impl Page<'_> {
    fn section(&mut self, title: &str, called: &str, body: String) -> String {
        let text = if title.is_empty() || body.is_empty() { body } else { format!("#### {title}\n\n{body}") };
        self.budget.spend(text).unwrap_or_else(|| {
            self.left_out.insert(called.to_owned(), 0);
            String::new()
        })
    }

    /// Names as many of the chosen changes as fit, and only then gives their details.
    fn fill(&mut self, items: &mut [(Option<String>, Option<String>)], chosen: impl Fn(&Change) -> bool) {
        let review = self.review;
        let mut chosen = review.changes.iter().zip(items).filter(|(change, _)| chosen(change)).collect_vec();
        for (change, (line, _)) in &mut chosen {
            let is_full = self.left_out.keys().any(|kind| kind.starts_with("marked"));
            *line = if is_full { None } else { self.budget.spend(heading(review, change)) };
            if line.is_none() {
                *self.left_out.entry(format!("marked “{}”", change.action(review.run))).or_default() += 1;
            }
        }
        // A deletion's details say least, so they come last.
        chosen.sort_by_key(|(change, _)| tier(change) == Tier::Deletion);
        let mut is_full = false;
        for (change, (_, text)) in chosen.into_iter().filter(|(_, (line, _))| line.is_some()) {
            *text = if is_full { None } else { self.budget.spend(details(review, change)) };
            is_full = text.is_none();
            if is_full {
                *self.left_out.entry("shown without details".to_owned()).or_default() += 1;
            }
        }
    }

    fn closing_note(&self) -> String {
        let item = |(kind, number): (&String, &usize)| match number {
            0 => kind.clone(),
            _ if kind.starts_with("shown") => format!("the details of {}", count(*number, "resource")),
            _ => format!("{} {kind}", count(*number, "resource")),
        };
        match self.left_out.iter().map(item).join("; ") {
            list if list.is_empty() => list,
            list => format!("> **Left out to fit a comment:** {list}. The HTML report has everything.\n"),
        }
    }
}

fn opening(review: &Review) -> String {
    let run = review.run;
    let stack = review::stack_name(run).map(|name| format!(" of {}", code(&name))).unwrap_or_default();
    let tally = |(tone, number, words): (Tone, usize, String)| match tone {
        Tone::Danger | Tone::Replaced => format!("**{number} {words}**"),
        _ => format!("{number} {words}"),
    };
    let tallies = review.tallies().into_iter().map(tally).join(", ");
    let outcome = review.trouble().map(|trouble| format!(": {trouble}")).unwrap_or_default();
    let mut text = format!("### {}{stack}{outcome}\n\n", review::activity(run));
    text += if tallies.is_empty() { "No resources" } else { &tallies };
    text += "\n";
    let mut dangers =
        review.dangers().into_iter().map(|danger| format!("> **{}** {}", danger.verb, danger.names(code)));
    let dangers = dangers.join("\n>\n");
    if !dangers.is_empty() {
        text += &format!("\n> [!CAUTION]\n{dangers}\n");
    }
    if !run.caveats.is_empty() {
        let caveats = run.caveats.iter().map(|caveat| review::caveat_line(caveat));
        text += &format!("\n{}", fence("text", caveats, MOST_DETAILS));
    }
    text
}

fn heading(review: &Review, change: &Change) -> String {
    let ty =
        Some(review::type_of(change.entry)).filter(|ty| !ty.is_empty()).map(|ty| format!(" · {}", code(ty)));
    format!("- **{}** {}{}\n", change.action(review.run), code(change.entry.label()), ty.unwrap_or_default())
}

fn details(review: &Review, change: &Change) -> String {
    let is_creation = change.step.old.is_none();
    let comments = review.explanation(change).into_iter().map(|line| Line::of(Tone::Plain, "# ").then(line));
    let rows = review.rows(change, is_creation || review.detail.diff).into_iter().map(diff_line);
    let lines = comments.chain(rows).collect_vec();
    if lines.is_empty() {
        return String::new();
    }
    let block = fence("diff", lines.into_iter(), MOST_DETAILS);
    let block = if is_creation { folded("Properties", &block) } else { block };
    block
        .lines()
        .map(|line| if line.is_empty() { "\n".to_owned() } else { format!("  {line}\n") })
        .collect::<String>()
        + "\n"
}

fn messages(lines: Vec<Line>) -> String {
    if lines.is_empty() { String::new() } else { fence("text", lines.into_iter(), MOST_MESSAGES) }
}

fn renames(review: &Review) -> String {
    messages(review.renames.iter().flat_map(review::Rename::lines).collect())
}

fn outputs(review: &Review) -> String {
    let rows = review.outputs();
    if rows.is_empty() {
        String::new()
    } else {
        fence("diff", rows.into_iter().map(diff_line), MOST_MESSAGES)
    }
}
