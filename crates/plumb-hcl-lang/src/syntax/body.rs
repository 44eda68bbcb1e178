use std::collections::{HashMap, HashSet};

use plumb_core::{Place, Problem, Text};

use super::{Expr, Kind};

/// The inside of a file or block.
///
/// JSON does not tell blocks from attributes, so a JSON body has only attributes until
/// [`Body::with_blocks`] is told which names are blocks.
#[derive(Clone, Debug)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
    /// Where to report something that the body lacks.
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Text,
    pub expr: Expr,
    /// Of the name.
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Text,
    pub labels: Vec<Text>,
    pub body: Body,
    /// Of the kind and labels.
    pub place: Place,
    /// The offset after its closing brace.
    pub end: usize,
}

impl Attribute {
    pub(super) fn repeats(&self, first: &Attribute) -> Problem {
        Problem::error(format!("`{}` is already set at {}", self.name, first.place)).at(self.place.clone())
    }
}

impl Block {
    /// The kind of block that this is or, if it is `dynamic`, makes.
    pub fn generated_kind(&self) -> &Text {
        self.labels.first().filter(|_| &*self.kind == "dynamic").unwrap_or(&self.kind)
    }
}

impl Body {
    pub fn empty(place: Place) -> Self {
        Self { attributes: Vec::new(), blocks: Vec::new(), place }
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| *attribute.name == *name)
    }

    /// Removes an attribute, such as `count`, that the rest of the body's readers must not see.
    pub fn take_attribute(&mut self, name: &str) -> Option<Attribute> {
        let position = self.attributes.iter().position(|attribute| *attribute.name == *name)?;
        Some(self.attributes.remove(position))
    }

    /// Removes the blocks of one kind.
    pub fn take_blocks(&mut self, kind: &str) -> Vec<Block> {
        self.blocks.extract_if(.., |block| *block.kind == *kind).collect()
    }

    /// Whether any attribute is JSON, and so might be a block.
    pub(crate) fn has_json(&self) -> bool {
        self.attributes.iter().any(|attribute| attribute.expr.is_json())
    }

    /// Turns the JSON properties that `kinds` names into blocks, each with so many labels. It may be
    /// called again with other kinds. Native syntax comes back as it is, with its labels unchecked.
    pub fn with_blocks(&self, kinds: &[(&str, usize)], problems: &mut Vec<Problem>) -> Body {
        let mut body =
            Self { attributes: Vec::new(), blocks: self.blocks.clone(), place: self.place.clone() };
        for attribute in &self.attributes {
            match kinds.iter().find(|(kind, _)| attribute.expr.is_json() && **kind == *attribute.name) {
                Some((_, labels)) => {
                    let mut reader = JsonBlocks { kind: &attribute.name, blocks: &mut body.blocks, problems };
                    reader.read(&attribute.expr, Vec::new(), *labels, &attribute.place);
                }
                None => body.attributes.push(attribute.clone()),
            }
        }
        body
    }

    /// A problem for each name that is set twice. The parser finds these in native syntax, but in JSON a
    /// repeated name is a fault only once it is known not to be a block.
    pub fn repeated_attributes(&self) -> Vec<Problem> {
        let mut seen: HashMap<&str, &Attribute> = HashMap::new();
        let repeats =
            self.attributes.iter().filter_map(|later| Some(later.repeats(seen.insert(&later.name, later)?)));
        repeats.collect()
    }

    /// The merge rule of override files: each argument or kind of block in `other` replaces all of
    /// that name here, `dynamic` ones included.
    pub fn overridden_by(&self, other: &Body) -> Body {
        let (base, other) = (self.with_dynamic_blocks(), other.with_dynamic_blocks());
        let names = other.attributes.iter().map(|attribute| &attribute.name);
        let replaced: HashSet<Text> =
            names.chain(other.blocks.iter().map(Block::generated_kind)).cloned().collect();
        let attributes = base.attributes.into_iter().filter(|attribute| !replaced.contains(&attribute.name));
        let blocks = base.blocks.into_iter().filter(|block| !replaced.contains(block.generated_kind()));
        Self {
            attributes: attributes.chain(other.attributes).collect(),
            blocks: blocks.chain(other.blocks).collect(),
            place: base.place,
        }
    }

    /// A malformed `dynamic` property stays as it is, for decoding to report.
    fn with_dynamic_blocks(&self) -> Body {
        let mut problems = Vec::new();
        let body = self.with_blocks(&[("dynamic", 1)], &mut problems);
        if problems.is_empty() { body } else { self.clone() }
    }

    pub(super) fn of_json(expr: &Expr, problems: &mut Vec<Problem>) -> Body {
        let attributes = properties(expr, problems).into_iter().filter(|attribute| &*attribute.name != "//");
        let start = expr.place.range.start;
        Self {
            attributes: attributes.collect(),
            ..Self::empty(Place::new(&expr.place.source, start..start + 1))
        }
    }
}

/// The properties of an object, or of each object in an array.
fn properties(expr: &Expr, problems: &mut Vec<Problem>) -> Vec<Attribute> {
    let mut found = Vec::new();
    for object in expr.as_list().unwrap_or(std::slice::from_ref(expr)) {
        let Some(pairs) = object.as_pairs() else {
            problems.push(Problem::error("expected a JSON object").at(object.place.clone()));
            continue;
        };
        found.extend(pairs.iter().filter_map(|(key, value)| {
            Some(Attribute { name: key.as_key()?, expr: value.clone(), place: key.place.clone() })
        }));
    }
    found
}

struct JsonBlocks<'a> {
    kind: &'a Text,
    blocks: &'a mut Vec<Block>,
    problems: &'a mut Vec<Problem>,
}

impl JsonBlocks<'_> {
    /// Each level of objects gives one label. After the last comes a body, or an array of bodies.
    fn read(&mut self, expr: &Expr, labels: Vec<Text>, wanted: usize, place: &Place) {
        if matches!(&*expr.kind, Kind::JsonLiteral(value) if value.is_null()) {
            return;
        }
        if labels.len() < wanted {
            for label in properties(expr, self.problems) {
                self.read(&label.expr, [&labels[..], &[label.name]].concat(), wanted, &label.place);
            }
            return;
        }
        for content in expr.as_list().unwrap_or(std::slice::from_ref(expr)) {
            let body = Body::of_json(content, self.problems);
            self.blocks.push(Block {
                kind: self.kind.clone(),
                labels: labels.clone(),
                body,
                place: place.clone(),
                end: content.place.range.end,
            });
        }
    }
}
