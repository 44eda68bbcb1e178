//! What an expression depends on, found without evaluating it.

use plumb_core::Text;

use super::{Accessor, Block, Body, Expr, Kind, Loop, Part, ProviderCall, Traversal};

impl Expr {
    /// Each reference to a name that the expression does not bind itself, in the order written.
    pub fn references(&self) -> Vec<Traversal> {
        Walk::over(|walk| walk.expr(self)).references
    }

    pub fn provider_calls(&self) -> Vec<ProviderCall> {
        Walk::over(|walk| walk.expr(self)).calls
    }
}

impl Body {
    /// The references of every expression at any depth, less the iterators of `dynamic` blocks.
    pub fn references(&self) -> Vec<Traversal> {
        Walk::over(|walk| walk.body(self)).references
    }

    pub fn provider_calls(&self) -> Vec<ProviderCall> {
        Walk::over(|walk| walk.body(self)).calls
    }
}

#[derive(Default)]
struct Walk {
    bound: Vec<Text>,
    references: Vec<Traversal>,
    calls: Vec<ProviderCall>,
}

impl Walk {
    fn over(start: impl FnOnce(&mut Self)) -> Self {
        let mut walk = Self::default();
        start(&mut walk);
        walk
    }

    fn body(&mut self, body: &Body) {
        if body.has_json() {
            // Decoding reports what is malformed.
            return self.items(&body.with_blocks(&[("dynamic", 1)], &mut Vec::new()));
        }
        self.items(body);
    }

    fn items(&mut self, body: &Body) {
        body.attributes.iter().for_each(|attribute| self.expr(&attribute.expr));
        for block in &body.blocks {
            if &*block.kind == "dynamic" { self.dynamic(block) } else { self.body(&block.body) }
        }
    }

    fn dynamic(&mut self, block: &Block) {
        let mut body = block.body.clone();
        let iterator = body.take_attribute("iterator").and_then(|iterator| iterator.expr.as_keyword());
        if let Some(for_each) = body.take_attribute("for_each") {
            self.expr(&for_each.expr);
        }
        self.bound.push(iterator.unwrap_or_else(|| block.generated_kind().clone()));
        self.body(&body);
        self.bound.pop();
    }

    fn expr(&mut self, expr: &Expr) {
        match &*expr.kind {
            Kind::Literal(_) | Kind::JsonLiteral(_) => {}
            Kind::Reference(reference) if self.bound.contains(&reference.root) => {}
            Kind::Reference(reference) => self.references.push(reference.clone()),
            Kind::Parenthesized(inner) | Kind::Negate(inner) | Kind::Not(inner) => self.expr(inner),
            Kind::Tuple(items) | Kind::JsonArray(items) => self.each(items),
            // It may be a nested block, with iterators of its own.
            Kind::JsonObject(pairs) if pairs.iter().any(is_dynamic_property) => {
                self.body(&Body::of_json(expr, &mut Vec::new()));
            }
            Kind::Object(pairs) | Kind::JsonObject(pairs) => {
                for (key, value) in pairs {
                    self.each(
                        [key]
                            .into_iter()
                            .filter(|key| !matches!(*key.kind, Kind::Reference(_)))
                            .chain([value]),
                    );
                }
            }
            Kind::Access(base, accessors) => {
                self.expr(base);
                self.accessors(accessors);
            }
            Kind::Call(call) => {
                self.calls.extend(call.of_provider(&expr.place));
                self.each(&call.arguments);
            }
            Kind::Operations(first, rest) => {
                self.each([first].into_iter().chain(rest.iter().map(|(_, right)| right)))
            }
            Kind::Conditional { condition, then, otherwise } => self.each([condition, then, otherwise]),
            Kind::For(each) => {
                self.within(&each.head, |walk| {
                    walk.each(each.key.iter().chain([&each.value]).chain(&each.condition))
                });
            }
            Kind::Template(parts) => self.parts(parts),
            Kind::JsonString { template, .. } => self.each(template),
        }
    }

    fn each<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn accessors(&mut self, accessors: &[Accessor]) {
        for accessor in accessors {
            match accessor {
                Accessor::Attribute(..) => {}
                Accessor::Index(key) => self.expr(key),
                Accessor::Splat(splat) => self.accessors(&splat.each),
            }
        }
    }

    fn parts(&mut self, parts: &[Part]) {
        for part in parts {
            match part {
                Part::Text(_) => {}
                Part::Interpolation(expr) => self.expr(expr),
                Part::If { condition, then, otherwise } => {
                    self.expr(condition);
                    self.parts(then);
                    self.parts(otherwise);
                }
                Part::For(head, body) => self.within(head, |walk| walk.parts(body)),
            }
        }
    }

    fn within(&mut self, head: &Loop, inside: impl FnOnce(&mut Self)) {
        self.expr(&head.collection);
        let outer = self.bound.len();
        self.bound.extend(head.key.iter().chain([&head.value]).cloned());
        inside(self);
        self.bound.truncate(outer);
    }
}

fn is_dynamic_property((key, value): &(Expr, Expr)) -> bool {
    let objects = |expr: &Expr| expr.as_list().unwrap_or(std::slice::from_ref(expr)).to_vec();
    let holds_blocks = |labels: &Expr| {
        labels.as_pairs().is_some_and(|labels| {
            labels.iter().flat_map(|(_, body)| objects(body)).all(|body| body.as_pairs().is_some())
        })
    };
    key.as_key().as_deref() == Some("dynamic") && objects(value).iter().all(holds_blocks)
}
