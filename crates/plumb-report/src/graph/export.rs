//! The graph for other tools to draw.

use itertools::Itertools;

use super::Graph;
use crate::{Line, Run, Tone, line::one_line, review};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GraphOptions {
    pub without_dependencies: bool,
    pub without_parents: bool,
    /// Leaves types out of labels.
    pub short_names: bool,
    pub dependency_colour: Option<String>,
    pub parent_colour: Option<String>,
    /// DOT to put at the top of the graph, as it is.
    pub dot_fragment: Option<String>,
}

/// Arrows point the way that a change travels: from a resource to its users, and from a parent to its children.
struct Drawing {
    /// Each node's number and the lines of its label.
    nodes: Vec<(usize, Vec<String>)>,
    dependencies: Vec<(usize, usize)>,
    parents: Vec<(usize, usize)>,
}

impl Drawing {
    fn new(run: &Run, options: &GraphOptions) -> Self {
        let graph = Graph::new(run);
        let entries = || run.entries.iter().enumerate();
        let label = |entry| {
            let ty = Some(review::type_of(entry)).filter(|ty| !ty.is_empty() && !options.short_names);
            [entry.label()]
                .into_iter()
                .chain(ty)
                .map(|text| Line::of(Tone::Plain, text).clipped(WIDEST).to_string())
                .collect()
        };
        let mut nodes = entries().map(|(index, entry)| (index, label(entry))).collect_vec();
        let (mut dependencies, mut parents) = (Vec::new(), Vec::new());
        if !options.without_dependencies {
            nodes.extend(
                (run.entries.len()..)
                    .zip(graph.hubs.iter().map(|block| vec![format!("{}[*]", one_line(block))])),
            );
            dependencies.extend(
                graph
                    .uses
                    .iter()
                    .enumerate()
                    .flat_map(|(user, uses)| uses.iter().map(move |used| (*used, user))),
            );
        }
        if !options.without_parents {
            parents.extend(entries().filter_map(|(index, entry)| Some((run.parent(entry)?, index))));
        }
        Self { nodes, dependencies, parents }
    }
}

/// Where a line of a label is cut. Graphviz refuses a string of 16 KB.
const WIDEST: usize = 1000;
const DEPENDENCY_COLOUR: &str = "#246c60";
const PARENT_COLOUR: &str = "#999999";

/// The graph in Graphviz's language.
pub fn dot(run: &Run, options: &GraphOptions) -> String {
    let Drawing { nodes, dependencies, parents } = Drawing::new(run, options);
    let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    let mut lines = vec!["rankdir=LR;".to_owned(), "node [shape=box, style=rounded];".to_owned()];
    lines.extend(options.dot_fragment.clone());
    for (node, label) in nodes {
        lines.push(format!("n{node} [label=\"{}\"];", label.iter().map(|line| escaped(line)).join("\\n")));
    }
    let kinds = [
        (dependencies, options.dependency_colour.as_deref().unwrap_or(DEPENDENCY_COLOUR), "solid"),
        (parents, options.parent_colour.as_deref().unwrap_or(PARENT_COLOUR), "dashed"),
    ];
    for (edges, colour, style) in kinds {
        let attributes = format!("[color=\"{}\", style={style}]", escaped(colour));
        lines.extend(edges.iter().map(|(from, to)| format!("n{from} -> n{to} {attributes};")));
    }
    format!("digraph stack {{\n    {}\n}}\n", lines.join("\n    "))
}

/// The graph as a Mermaid flowchart.
pub fn mermaid(run: &Run, options: &GraphOptions) -> String {
    let Drawing { nodes, dependencies, parents } = Drawing::new(run, options);
    let escaped = |text: &String| {
        // After a colon, Mermaid takes `style` anywhere in the line for a statement, and cuts an entity short.
        let entity = |c: char| {
            if c.is_alphanumeric() || " -_./".contains(c) {
                c.to_string()
            } else {
                format!("#{};", u32::from(c))
            }
        };
        // It finds icons and formulas after decoding, so an invisible character has to break those up.
        text.replace(":fa-", ":\u{2060}fa-").replace('$', "$\u{2060}").chars().map(entity).collect::<String>()
    };
    let mut lines = nodes
        .iter()
        .map(|(node, label)| format!("n{node}[\"{}\"]", label.iter().map(escaped).join("<br>")))
        .collect_vec();
    let mut drawn = 0;
    for (edges, arrow, colour) in
        [(dependencies, "-->", &options.dependency_colour), (parents, "-.->", &options.parent_colour)]
    {
        lines.extend(edges.iter().map(|(from, to)| format!("n{from} {arrow} n{to}")));
        if let Some(colour) = colour.as_ref().filter(|_| !edges.is_empty()) {
            lines.push(format!(
                "linkStyle {} stroke:{}",
                (drawn..drawn + edges.len()).join(","),
                one_line(colour)
            ));
        }
        drawn += edges.len();
    }
    format!("flowchart LR\n    {}\n", lines.join("\n    "))
}
