//! The evaluator.
//!
//! An expression that fails records a problem and gives an unknown, so evaluation carries on and one
//! run finds every fault.

mod access;
mod call;
mod conditional;
mod loops;
mod operators;
mod template;

use itertools::Itertools;
use plumb_core::{MAX_DEPTH, Place, Problem, Text};
use plumb_cty::{Entries, Marks, Type, Value, convert};

pub(crate) use self::template::unknown_text;
use crate::{
    Expr, Scope, Traversal, TraversalStep,
    limits::{self, Excess},
    syntax::Kind,
};

/// How deep evaluation may go, counted through templates that include one another.
const DEEPEST_EVALUATION: usize = 300;

/// The value of an expression, or every problem in it.
pub fn evaluate(expr: &Expr, scope: &dyn Scope) -> Result<Value, Vec<Problem>> {
    evaluate_as(expr, &Type::Dynamic, scope)
}

/// The value of an expression, converted to `ty`. It may still be null, unknown or marked.
pub fn evaluate_as(expr: &Expr, ty: &Type, scope: &dyn Scope) -> Result<Value, Vec<Problem>> {
    let mut evaluator = Evaluator::new(Some(scope));
    let value = evaluator.value_as(expr, ty, "this value");
    evaluator.finish(value)
}

/// The value of an expression that may use no references and no functions, as in a `.tfvars` file or a
/// variable's default. A JSON string is then plain text and not a template.
pub fn evaluate_constant(expr: &Expr) -> Result<Value, Vec<Problem>> {
    let mut evaluator = Evaluator::new(None);
    let value = evaluator.value(expr);
    evaluator.finish(value)
}

pub(crate) struct Evaluator<'a> {
    scope: Option<&'a dyn Scope>,
    /// Names bound by loops and `dynamic` blocks, innermost last.
    pub locals: Vec<(Text, Value)>,
    pub problems: Vec<Problem>,
    /// While set, problems say nothing about values: either these came out of a marked collection, or
    /// nobody will read the problem and it should cost little.
    pub reticent: bool,
    depth: usize,
    /// Once set, nothing more is evaluated: a template that includes itself twice would never finish.
    is_too_deep: bool,
    /// How many rounds the loops have begun.
    rounds: usize,
    /// The limit that was passed, and where. Nothing more is evaluated, and it is the only problem.
    excess: Option<(Excess, Place)>,
}

impl<'a> Evaluator<'a> {
    pub fn new(scope: Option<&'a dyn Scope>) -> Self {
        Self {
            scope,
            locals: Vec::new(),
            problems: Vec::new(),
            reticent: false,
            depth: 0,
            is_too_deep: false,
            rounds: 0,
            excess: None,
        }
    }

    pub fn finish(self, value: Value) -> Result<Value, Vec<Problem>> {
        if let Some((excess, place)) = self.excess {
            return Err(vec![Problem::error(excess.message()).at(place)]);
        }
        if self.problems.is_empty() {
            return Ok(value);
        }
        // A loop repeats a fault for each member.
        let spot = |place: &Place| (place.source.name.clone(), place.range.clone());
        let problems = self.problems.into_iter();
        Err(problems
            .unique_by(|problem| (problem.message.clone(), problem.place.as_ref().map(spot)))
            .collect())
    }

    pub fn fail(&mut self, place: &Place, message: impl Into<String>) -> Value {
        self.report(Problem::error(message), place)
    }

    pub fn report(&mut self, mut problem: Problem, place: &Place) -> Value {
        problem.place.get_or_insert_with(|| place.clone());
        self.problems.push(problem);
        Value::DYNAMIC
    }

    /// Notes the outcome of a check of [`limits`], and gives whether evaluation may go on.
    pub fn allows(&mut self, check: Result<(), Excess>, place: &Place) -> bool {
        if let (Err(excess), None) = (check, &self.excess) {
            self.excess = Some((excess, place.clone()));
        }
        self.excess.is_none()
    }

    /// Counts the rounds of a loop over `collection` before it begins, and gives whether it may.
    pub fn allows_loop(&mut self, collection: &Value, place: &Place) -> bool {
        self.rounds +=
            collection.as_items().map_or(0, <[_]>::len) + collection.as_entries().map_or(0, Entries::len);
        self.allows(limits::rounds(self.rounds), place)
    }

    /// Whether a problem may quote something that has these marks.
    fn may_quote(&self, marks: Marks) -> bool {
        !self.reticent && marks.is_empty()
    }

    /// Runs `work`, saying nothing about values if `reticent` is set.
    pub fn reticently<T>(&mut self, reticent: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.reticent;
        self.reticent |= reticent;
        let result = work(self);
        self.reticent = outer;
        result
    }

    /// Runs `work` and hands back its problems, for the caller to keep or drop.
    fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Problem>) {
        let before = self.problems.len();
        let result = work(self);
        (result, self.problems.split_off(before))
    }

    pub fn value(&mut self, expr: &Expr) -> Value {
        if self.excess.is_some() {
            return Value::DYNAMIC;
        }
        self.is_too_deep |= self.depth >= DEEPEST_EVALUATION;
        if self.is_too_deep {
            return self
                .fail(&expr.place, "the evaluation goes too deep; a template may be including itself");
        }
        self.depth += 1;
        let value = self.dispatch(expr);
        self.depth -= 1;
        if value.depth() > MAX_DEPTH {
            return self.fail(&expr.place, format!("this value is nested more than {MAX_DEPTH} levels deep"));
        }
        // What is only referred to, such as all the instances of a resource, was not built here.
        let is_built = !matches!(*expr.kind, Kind::Reference(_) | Kind::Access(..) | Kind::Parenthesized(_));
        if self.allows(if is_built { limits::value(&value) } else { Ok(()) }, &expr.place) {
            value
        } else {
            Value::DYNAMIC
        }
    }

    fn dispatch(&mut self, expr: &Expr) -> Value {
        match &*expr.kind {
            Kind::Literal(value) | Kind::JsonLiteral(value) => value.clone(),
            Kind::Reference(reference) => self.reference(reference),
            Kind::Parenthesized(inner) => self.value(inner),
            Kind::Tuple(items) | Kind::JsonArray(items) => Value::tuple(self.values(items)),
            Kind::Object(pairs) | Kind::JsonObject(pairs) => self.object(pairs, expr.is_json()),
            Kind::Access(base, accessors) => self.access(base, accessors),
            Kind::Call(call) => self.call(call, &expr.place),
            Kind::Negate(operand) => self.negate(operand),
            Kind::Not(operand) => self.not(operand),
            Kind::Operations(first, rest) => self.operations(first, rest),
            Kind::Conditional { condition, then, otherwise } => {
                self.conditional(condition, then, otherwise, expr)
            }
            Kind::For(each) => self.comprehension(each),
            Kind::Template(parts) => self.template(parts),
            Kind::JsonString { text, .. } if self.scope.is_none() => text.clone().into(),
            Kind::JsonString { template: Ok(template), .. } => self.value(template),
            Kind::JsonString { template: Err(problem), .. } => self.report(problem.clone(), &expr.place),
        }
    }

    fn values(&mut self, exprs: &[Expr]) -> Vec<Value> {
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            values.push(self.value(expr));
        }
        values
    }

    /// `role` names the expression in a problem: "the condition".
    pub fn value_as(&mut self, expr: &Expr, ty: &Type, role: &str) -> Value {
        let value = self.value(expr);
        self.converted(&value, ty, role, &expr.place)
    }

    pub fn converted(&mut self, value: &Value, ty: &Type, role: &str, place: &Place) -> Value {
        convert(value, ty).unwrap_or_else(|mismatch| {
            let cause = if self.reticent { mismatch.message } else { mismatch.to_string() };
            self.fail(place, format!("{role} has the wrong type: {cause}"));
            Value::unknown(plumb_cty::TypeExt::without_optional(ty))
        })
    }

    /// Like `value_as`, for a value that cannot be null.
    pub fn required(&mut self, expr: &Expr, ty: &Type, role: &str) -> Value {
        let value = self.value_as(expr, ty, role);
        self.not_null(value, role, &expr.place)
    }

    fn not_null(&mut self, value: Value, role: &str, place: &Place) -> Value {
        if !value.is_null() {
            return value;
        }
        self.fail(place, format!("{role} is null"));
        Value::unknown(value.ty().clone())
    }

    fn reference(&mut self, reference: &Traversal) -> Value {
        let local = self.locals.iter().rev().find(|(name, _)| *name == reference.root);
        let resolved = match (local, self.scope) {
            (Some((_, value)), _) => Ok((value.clone(), 0)),
            (None, Some(scope)) => scope.resolve(reference),
            (None, None) => Err(Problem::error("references are not allowed here")
                .with_hint("write a constant; text goes between double quotes")),
        };
        let (mut value, used) =
            resolved.unwrap_or_else(|problem| (self.report(problem, &reference.place), 0));
        for step in reference.steps.iter().skip(used) {
            value = match step {
                TraversalStep::Attribute(name) => self.attribute(&value, name, &reference.place),
                TraversalStep::Index(key) => self.index(&value, key, &reference.place),
            };
        }
        value
    }

    fn object(&mut self, pairs: &[(Expr, Expr)], is_json: bool) -> Value {
        let (mut entries, mut marks, mut known) = (Entries::new(), Marks::NONE, true);
        for (key_expr, value) in pairs {
            let (key, value) = (self.key(key_expr), self.value(value));
            marks |= key.marks();
            known &= key.is_known();
            if key.as_text().is_some_and(|key| entries.insert(key.clone(), value).is_some()) && is_json {
                self.fail(&key_expr.place, "this key appears twice in the object");
            }
        }
        if known { Value::object(entries) } else { Value::DYNAMIC }.marked(marks)
    }

    fn key(&mut self, key: &Expr) -> Value {
        match &*key.kind {
            Kind::Reference(word) if word.steps.is_empty() => word.root.clone().into(),
            Kind::Reference(_) => self.report(
                Problem::error("this key could be a reference or a name")
                    .with_hint("put it in parentheses to use its value, or in quotes to use it as it is"),
                &key.place,
            ),
            _ => self.required(key, &Type::String, "the key"),
        }
    }
}
