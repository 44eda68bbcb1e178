//! From a YAML document to a [`Template`]. A fault is noted and parsing goes on, so that all are found.

mod expression;
mod interpolation;
mod resource;
mod setting;

use std::collections::HashMap;

use indexmap::IndexMap;
use plumb_core::{Failure, Run, Text, Value, failure, text};
use plumb_project::{Cursor, Document};

use crate::{
    problems::Problems,
    syntax::{Expr, ExprKind, Member, Mention, MentionId, Node, NodeId, NodeKind, Plugin, Span, Template},
};

const SECTIONS: [&str; 6] = ["pulumi", "config", "configuration", "variables", "resources", "outputs"];
/// The name under which a program finds its own circumstances.
const CONTEXT: &str = "pulumi";

pub fn template(document: &Document, run: &Run, problems: &mut Problems) -> Template {
    let mut parser = Parser::new(document, run, problems);
    let sections = parser.sections(document.cursor());
    let entries = |section| sections.get(section).map(Cursor::members).unwrap_or_default();
    // `config` as a string names the folder of the stacks' files.
    let settings = [entries("configuration"), entries("config")].concat();
    let (variables, resources) = (entries("variables"), entries("resources"));
    let [setting_ids, variable_ids, resource_ids] =
        [(&settings, true), (&variables, false), (&resources, false)]
            .map(|(entries, are_settings)| parser.declare(entries, are_settings));
    parser.note_providers(&resources, &resource_ids);
    for ((name, body), id) in settings.into_iter().zip(setting_ids) {
        parser.define(id, |parser| parser.setting(name, body));
    }
    for ((_, body), id) in variables.into_iter().zip(variable_ids) {
        parser.define(id, |parser| NodeKind::Variable(parser.expression(body)));
    }
    for ((name, body), id) in resources.into_iter().zip(resource_ids) {
        parser.define(id, |parser| parser.resource(name, body).unwrap_or_default());
    }
    let outputs = parser.outputs(entries("outputs"));
    let required_version = sections.get("pulumi").and_then(|section| parser.required_version(*section));
    let mentions = parser.mentions.into_iter().map(|(member, places)| Mention { member, places }).collect();
    Template { source: document.source().clone(), nodes: parser.nodes, mentions, outputs, required_version }
}

struct Parser<'a> {
    text: &'a str,
    run: &'a Run,
    problems: &'a mut Problems,
    nodes: Vec<Node>,
    names: HashMap<Text, NodeId>,
    mentions: IndexMap<Member, Vec<Span>>,
    /// What the node being defined has referred to so far.
    needs: Vec<NodeId>,
    provider_plugins: HashMap<NodeId, Plugin>,
    /// By package.
    default_providers: HashMap<Text, NodeId>,
    /// Those that `fn::stackReference` has made, by stack.
    stack_references: HashMap<Text, NodeId>,
}

/// The entries of a map whose keys are fixed, without those that are null.
struct Fields<'a>(Vec<(&'static str, Cursor<'a>)>);

impl<'a> Fields<'a> {
    fn get(&self, name: &str) -> Option<Cursor<'a>> {
        self.0.iter().find(|(field, _)| *field == name).map(|(_, value)| *value)
    }
}

impl<'a> Parser<'a> {
    fn new(document: &'a Document, run: &'a Run, problems: &'a mut Problems) -> Self {
        Self {
            text: &document.source().text,
            run,
            problems,
            nodes: vec![Node { name: CONTEXT.into(), kind: NodeKind::Context, ..Node::default() }],
            names: [(CONTEXT.into(), 0)].into(),
            mentions: IndexMap::new(),
            needs: Vec::new(),
            provider_plugins: HashMap::new(),
            default_providers: HashMap::new(),
            stack_references: HashMap::new(),
        }
    }

    /// The top level also holds the project's own keys, and any that its users have made up. One that is
    /// nearly a section is refused, since leaving out `resources` would delete them all.
    fn sections(&mut self, root: Cursor<'a>) -> HashMap<&'static str, Cursor<'a>> {
        let mut sections = HashMap::new();
        for (key, body) in root.members() {
            match text::closest(key, SECTIONS) {
                Some(section) if section.eq_ignore_ascii_case(key) => {
                    let is_folder = section == "config" && body.value.as_str().is_some();
                    if !is_folder
                        && self.expect_map(body, section)
                        && sections.insert(section, body).is_some()
                    {
                        self.problems.error(&body.lead(), format!("`{section}` appears twice"));
                    }
                }
                Some(_) => self
                    .problems
                    .failure(&body.lead(), failure!("`{key}` is not a section").suggesting(key, SECTIONS)),
                None if &**key == "components" => {
                    self.problems.error(
                        &body.lead(),
                        "`components` belong to a plugin, and a program cannot have them",
                    );
                }
                None => {}
            }
        }
        sections
    }

    fn declare(&mut self, entries: &[(&Text, Cursor<'a>)], are_settings: bool) -> Vec<NodeId> {
        let declare = |(name, body): &(&Text, Cursor)| {
            let name = Text::from(if are_settings { self.without_project(name) } else { name });
            let id = self.add_node(name.clone(), body.lead());
            if *self.names.entry(name.clone()).or_insert(id) != id {
                let clash = Failure::new(format!("the name `{name}` is already taken"));
                let hint = "settings, variables and resources share their names, and `pulumi` is built in";
                self.problems.failure(&body.lead(), clash.with_hint(hint));
            }
            id
        };
        entries.iter().map(declare).collect()
    }

    fn without_project<'n>(&self, name: &'n str) -> &'n str {
        name.strip_prefix(&*self.run.project).and_then(|rest| rest.strip_prefix(':')).unwrap_or(name)
    }

    fn add_node(&mut self, name: Text, span: Span) -> NodeId {
        self.nodes.push(Node { name, span, ..Node::default() });
        self.nodes.len() - 1
    }

    fn define(&mut self, id: NodeId, parse: impl FnOnce(&mut Self) -> NodeKind) {
        let outer = std::mem::take(&mut self.needs);
        self.nodes[id].kind = parse(self);
        self.nodes[id].needs = std::mem::replace(&mut self.needs, outer);
    }

    fn outputs(&mut self, entries: Vec<(&Text, Cursor<'a>)>) -> NodeId {
        let span = entries.first().map(|(_, body)| body.lead()).unwrap_or_default();
        let id = self.add_node("outputs".into(), span.clone());
        self.define(id, |parser| {
            let entry = |(name, body): (&Text, Cursor<'a>)| {
                (Expr::literal(name.clone(), body.lead()), parser.expression(body))
            };
            NodeKind::Variable(Expr {
                span,
                kind: ExprKind::Object(entries.into_iter().map(entry).collect()),
            })
        });
        id
    }

    fn required_version(&mut self, section: Cursor<'a>) -> Option<NodeId> {
        let range =
            self.fields(section, "the `pulumi` section", &["requiredVersion"]).get("requiredVersion")?;
        let id = self.add_node("requiredVersion".into(), range.range());
        self.define(id, |parser| NodeKind::Variable(parser.expression(range)));
        Some(id)
    }

    fn mention(&mut self, member: Member, place: Span) -> MentionId {
        let entry = self.mentions.entry(member);
        let id = entry.index();
        entry.or_default().push(place);
        id
    }

    fn expect_map(&mut self, body: Cursor<'a>, what: &str) -> bool {
        let is_map = matches!(body.value, Value::Map(_) | Value::Null);
        if !is_map {
            self.problems.error(&body.lead(), format!("`{what}` must be a map"));
        }
        is_map
    }

    /// Keys are matched in any case, as Pulumi does.
    fn fields(&mut self, body: Cursor<'a>, what: &str, known: &[&'static str]) -> Fields<'a> {
        if !matches!(body.value, Value::Map(_) | Value::Null) {
            self.problems.error(&body.lead(), format!("{what} must be a map"));
        }
        let mut fields = Vec::new();
        for (key, value) in body.members() {
            match known.iter().find(|field| field.eq_ignore_ascii_case(key)) {
                Some(_) if value.value.is_null() => {}
                Some(field) => fields.push((*field, value)),
                None => {
                    let mut stray =
                        failure!("`{key}` is not part of {what}").suggesting(key, known.iter().copied());
                    stray.hint.get_or_insert_with(|| format!("there may be: {}", known.join(", ")));
                    self.problems.failure(&value.lead(), stray);
                }
            }
        }
        Fields(fields)
    }

    /// A field that must be known before anything is evaluated.
    fn literal_text(&mut self, fields: &Fields<'a>, name: &str) -> Option<Text> {
        let field = fields.get(name)?;
        let parts = field.value.as_str().and_then(|text| interpolation::parse(text).ok());
        match parts.as_deref() {
            Some([]) => None,
            Some([interpolation::Part::Text(text)]) => Some(text.as_str().into()),
            _ => {
                self.problems
                    .error(&field.range(), format!("`{name}` must be a string, with no `${{...}}` in it"));
                None
            }
        }
    }

    fn literal_bool(&mut self, fields: &Fields<'a>, name: &str) -> Option<bool> {
        let field = fields.get(name)?;
        if field.value.as_bool().is_none() {
            self.problems.error(&field.range(), format!("`{name}` must be `true` or `false`"));
        }
        field.value.as_bool()
    }
}
