//! What reading any kind of block needs. A fault is recorded, and reading goes on.

use plumb_core::{Place, Problem, Text, text};
use plumb_cty::{Type, TypeExt, Value, convert};
use plumb_hcl_lang::{Block, Body, Expr, Traversal, evaluate_constant};

use super::{Condition, Repetition, files::nested_kinds};

pub(super) struct Reader<'a> {
    pub problems: &'a mut Vec<Problem>,
}

impl<'a> Reader<'a> {
    pub fn new(problems: &'a mut Vec<Problem>) -> Self {
        Self { problems }
    }

    pub fn report(&mut self, problem: Problem, place: &Place) {
        self.problems.push(problem.at(place.clone()));
    }

    pub fn fail(&mut self, place: &Place, message: impl Into<String>) {
        self.report(Problem::error(message), place);
    }

    /// `main.tf:12`.
    pub fn position(&self, place: &Place) -> Text {
        place.to_string().into()
    }

    pub fn has_labels(&mut self, block: &Block, wanted: usize) -> bool {
        if block.labels.len() != wanted {
            self.fail(
                &block.place,
                format!("a `{}` block takes {}", block.kind, text::count(wanted, "label")),
            );
        }
        block.labels.len() == wanted
    }

    pub fn with_blocks(&mut self, body: &Body, kinds: &[(&str, usize)]) -> Body {
        body.with_blocks(kinds, self.problems)
    }

    /// Takes the blocks of one of the language's own kinds, less those with the wrong labels.
    pub fn blocks(&mut self, body: &mut Body, kind: &str, labels: usize) -> Vec<Block> {
        let mut blocks = body.take_blocks(kind);
        blocks.retain(|block| self.has_labels(block, labels));
        blocks.iter_mut().for_each(|block| block.body = self.with_blocks(&block.body, nested_kinds(kind)));
        blocks
    }

    /// Takes a block of which there may be one at most. With none, the body is empty.
    pub fn single(&mut self, body: &mut Body, kind: &str) -> Body {
        let mut blocks = self.blocks(body, kind, 0).into_iter();
        let first = blocks.next().map_or_else(|| Body::empty(body.place.clone()), |block| block.body);
        blocks.for_each(|extra| self.fail(&extra.place, format!("there may be only one `{kind}` block")));
        first
    }

    /// The body, with the content of its `_` block: arguments whose names would be meta-arguments.
    pub fn unescaped(&mut self, mut body: Body) -> Body {
        let escaped = self.single(&mut body, "_");
        body.attributes.extend(escaped.attributes);
        body.blocks.extend(escaped.blocks);
        body
    }

    pub fn required(&mut self, body: &mut Body, name: &str) -> Option<Expr> {
        let expr = optional(body, name);
        if expr.is_none() {
            self.fail(&body.place, format!("the argument `{name}` is required"));
        }
        expr
    }

    pub fn constant(&mut self, expr: &Expr, ty: &Type) -> Option<Value> {
        let value = evaluate_constant(expr).map_err(|problems| self.problems.extend(problems)).ok()?;
        let converted = convert(&value, ty).ok().filter(|value| !value.is_null());
        if converted.is_none() {
            self.fail(&expr.place, format!("this must be a {}", ty.describe()));
        }
        converted
    }

    pub fn flag(&mut self, body: &mut Body, name: &str) -> Option<bool> {
        self.constant(&optional(body, name)?, &Type::Bool)?.as_bool()
    }

    pub fn text(&mut self, body: &mut Body, name: &str) -> Option<Text> {
        self.constant(&optional(body, name)?, &Type::String)?.as_text().cloned()
    }

    /// One of a few bare words.
    pub fn keyword(&mut self, body: &mut Body, name: &str, words: [&str; 2]) -> Option<Text> {
        let expr = optional(body, name)?;
        let word =
            expr.unquoted().ok().and_then(|expr| expr.as_keyword()).filter(|word| words.contains(&&**word));
        if word.is_none() {
            self.fail(&expr.place, format!("`{name}` must be `{}` or `{}`", words[0], words[1]));
        }
        word
    }

    /// The members of a list that must be written out.
    pub fn list(&mut self, body: &mut Body, name: &str) -> Vec<Expr> {
        let Some(expr) = optional(body, name) else { return Vec::new() };
        if expr.as_list().is_none() {
            self.fail(&expr.place, format!("`{name}` must be a list that is written out in square brackets"));
        }
        expr.as_list().unwrap_or_default().to_vec()
    }

    pub fn traversal(&mut self, expr: &Expr) -> Option<Traversal> {
        let traversal = expr.unquoted().ok().and_then(|expr| expr.as_traversal());
        if traversal.is_none() {
            self.fail(&expr.place, "this must be a plain reference, with constant keys only");
        }
        traversal
    }

    pub fn depends_on(&mut self, body: &mut Body) -> Vec<Traversal> {
        self.list(body, "depends_on").iter().filter_map(|expr| self.traversal(expr)).collect()
    }

    pub fn conditions(&mut self, body: &mut Body, kind: &str) -> Vec<Condition> {
        let blocks = self.blocks(body, kind, 0).into_iter();
        let read = |Block { mut body, .. }| {
            let (test, message) =
                (self.required(&mut body, "condition"), self.required(&mut body, "error_message"));
            self.finish(body, &["condition", "error_message"]);
            let test = test?;
            if test.references().is_empty() {
                self.fail(&test.place, "the condition refers to nothing, so it would check nothing");
            }
            Some(Condition { test, message: message? })
        };
        blocks.filter_map(read).collect()
    }

    pub fn repetition(&mut self, body: &mut Body, lifecycle: &mut Body) -> Repetition {
        let given = [
            optional(body, "count").map(Repetition::Count),
            optional(body, "for_each").map(Repetition::ForEach),
            optional(lifecycle, "enabled").map(Repetition::Enabled),
        ];
        let mut given = given.into_iter().flatten();
        let first = given.next().unwrap_or_default();
        if let Some(extra) = given.next().as_ref().and_then(Repetition::expr) {
            self.fail(&extra.place, "a block may have only one of `count`, `for_each` and `enabled`");
        }
        first
    }

    /// Reports all that has not been taken from a body.
    pub fn finish(&mut self, body: Body, known: &[&str]) {
        let attributes =
            body.attributes.iter().map(|attribute| ("argument", &attribute.name, &attribute.place));
        for (what, name, place) in
            attributes.chain(body.blocks.iter().map(|block| ("block", &block.kind, &block.place)))
        {
            let problem = Problem::error(format!("there is no {what} named `{name}` here"));
            self.report(
                problem.suggesting(name, known.iter().copied().filter(|known| **known != **name)),
                place,
            );
        }
    }
}

pub(super) fn optional(body: &mut Body, name: &str) -> Option<Expr> {
    body.take_attribute(name).map(|attribute| attribute.expr)
}
