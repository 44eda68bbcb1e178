//! The data behind the HTML report.

use std::collections::HashMap;

use itertools::Itertools;
use plumb_core::{Op, Result};
use serde::Serialize;

use super::Page;
use crate::{
    Line, Row, Tone,
    graph::Graph,
    line::{one_line, paint},
    review::{self, Change, Review},
    words::verb,
};

#[derive(Serialize)]
struct Data<'a> {
    title: &'a str,
    /// Whether this is a stack as it stands, and not a run.
    standing: bool,
    trouble: Option<&'static str>,
    tallies: Vec<(Tone, usize, String)>,
    /// The nodes that are shown as changes, most dangerous first.
    changes: Vec<usize>,
    nodes: Vec<Node>,
    inferred: bool,
    alerts: Vec<Line>,
    problems: Vec<Vec<Line>>,
    messages: Vec<Line>,
    renames: Vec<Vec<Line>>,
    outputs: Vec<Row>,
}

#[derive(Default, Serialize)]
struct Node {
    name: String,
    #[serde(rename = "type")]
    ty: String,
    /// A block of instances, which is in the graph alone.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hub: bool,
    /// The root, a module or a default provider.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    quiet: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
    uses: Vec<usize>,
    facts: Vec<(&'static str, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Shown>,
}

#[derive(Serialize)]
struct Shown {
    sign: &'static str,
    action: String,
    /// The words of the count that it is part of.
    tally: String,
    tone: Tone,
    why: Vec<Line>,
    cause: Option<usize>,
    rows: Vec<Row>,
}

pub(crate) fn report(review: &Review) -> Result<String> {
    let run = review.run;
    let graph = Graph::new(run);
    let changes = review.changes.iter().filter(|change| review.is_news(change)).collect_vec();
    let title = one_line(&review::title(run));
    let caveats = run.caveats.iter().map(|caveat| review::caveat_line(caveat));
    let alerts = review.dangers().iter().map(review::Danger::line).chain(caveats).collect_vec();
    let fallback = paint(&[&[review.summary()], &alerts[..]].concat(), false);
    let data = Data {
        title: &title,
        standing: run.standing,
        trouble: review.trouble(),
        tallies: review.tallies(),
        changes: changes.iter().map(|change| change.index).collect(),
        inferred: graph.inferred,
        nodes: nodes(review, &changes, graph),
        alerts,
        problems: review::problems(run, review.detail),
        messages: review::chatter(run, review.detail),
        renames: review.renames.iter().map(review::Rename::lines).collect(),
        outputs: review.outputs(),
    };
    let (style, body) = (include_str!("report.css"), include_str!("report.html"));
    let script = concat!(include_str!("graph.js"), include_str!("tree.js"), include_str!("report.js"));
    Page { title: &title, style, body, script, data: &data, fallback: &fallback }.render()
}

fn nodes(review: &Review, changes: &[&Change], graph: Graph) -> Vec<Node> {
    let run = review.run;
    let changes: HashMap<usize, &Change> = changes.iter().map(|change| (change.index, *change)).collect();
    let resources = run.entries.iter().enumerate().map(|(index, entry)| {
        let step = entry.step();
        let stored = step.old.as_ref().or(step.new.as_ref());
        let facts = [
            ("ID", stored.and_then(|resource| resource.id.as_deref())),
            ("URN", Some(step.urn.as_str()).filter(|_| !step.urn.stack().is_empty())),
            ("Source", entry.resource().and_then(|resource| resource.source_position.as_deref())),
        ];
        Node {
            name: one_line(entry.label()),
            ty: one_line(review::type_of(entry)),
            hub: false,
            quiet: step.quiet,
            parent: run.parent(entry),
            uses: Vec::new(),
            facts: facts.into_iter().filter_map(|(name, fact)| Some((name, one_line(fact?)))).collect(),
            change: changes.get(&index).map(|change| shown(review, change)),
        }
    });
    let hubs = graph.hubs.iter().map(|block| Node {
        name: format!("{}[*]", one_line(block)),
        hub: true,
        ..Node::default()
    });
    resources.chain(hubs).zip(graph.uses).map(|(node, uses)| Node { uses, ..node }).collect()
}

fn shown(review: &Review, change: &Change) -> Shown {
    Shown {
        sign: if change.step.op == Op::Same { verb(Op::Update).sign } else { change.sign() },
        action: change.action(review.run),
        tally: if change.only_moves() {
            review.move_words()
        } else {
            review.tally_words(change.status, change.step.op)
        },
        tone: change.tone(),
        why: review.explanation(change),
        cause: review.causes.cause_of(change.index),
        rows: review.rows(change, true),
    }
}
