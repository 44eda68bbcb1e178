use plumb_core::Problem;
use plumb_cty::{Bound, Marks, Refinements, Type, TypeExt, Value, unify};

use super::Evaluator;
use crate::Expr;

impl Evaluator<'_> {
    pub(super) fn conditional(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: &Expr,
        whole: &Expr,
    ) -> Value {
        let condition = self.required(condition, &Type::Bool, "the condition");
        let choice = condition.as_bool();
        let a = self.branch(choice == Some(true), |this| this.value(then));
        let b = self.branch(choice == Some(false), |this| this.value(otherwise));
        let marks = condition.marks() | a.marks() | b.marks();
        let Some(ty) = result_type(&a, &b) else {
            let quotable = self.may_quote(a.deep_marks() | b.deep_marks());
            return self.report(inconsistent(a.ty(), b.ty(), quotable), &whole.place);
        };
        match choice {
            Some(true) => self.converted(&a, &ty, "the result", &then.place),
            Some(false) => self.converted(&b, &ty, "the result", &otherwise.place),
            None => either(&a, &b, ty),
        }
        .marked(marks)
    }

    /// A branch that is not taken still lends its type and marks to the result, but not its problems.
    pub(super) fn branch(&mut self, is_taken: bool, work: impl FnOnce(&mut Self) -> Value) -> Value {
        if is_taken { work(self) } else { self.apart(|this| this.reticently(true, work)).0 }
    }
}

fn result_type(a: &Value, b: &Value) -> Option<Type> {
    let is_bare_null =
        |value: &Value| value.is_null() && value.ty().is_dynamic() && !value.marks().has(Marks::DECLARED);
    match (a.ty(), b.ty()) {
        (_, ty) if is_bare_null(a) => Some(ty.clone()),
        (ty, _) if is_bare_null(b) => Some(ty.clone()),
        (Type::Dynamic, _) | (_, Type::Dynamic) => Some(Type::Dynamic),
        (a, b) => unify([a, b]),
    }
}

fn inconsistent(a: &Type, b: &Type, quotable: bool) -> Problem {
    let spelt = [a, b].map(Type::to_constraint);
    let is_short = spelt.iter().all(|ty| ty.len() <= 200);
    let [a, b] = if quotable && is_short { spelt } else { [a, b].map(Type::describe) };
    Problem::error(format!("the two results must have a type in common, but one is {a} and the other {b}"))
}

/// What is known of a value that will be `a` or `b`.
fn either(a: &Value, b: &Value, ty: Type) -> Value {
    if a.is_null() && b.is_null() {
        return Value::null(ty);
    }
    let mut known =
        Refinements { not_null: a.is_never_null() && b.is_never_null(), ..Refinements::default() };
    if a.ty() == b.ty() && ty == Type::Number {
        let ((a_lower, a_upper), (b_lower, b_upper)) = (a.number_range(), b.number_range());
        let lowest =
            |a, b| std::cmp::min_by_key(a, b, |bound: &Bound| (bound.number.clone(), !bound.inclusive));
        let highest =
            |a, b| std::cmp::max_by_key(a, b, |bound: &Bound| (bound.number.clone(), bound.inclusive));
        known.lower = a_lower.zip(b_lower).map(|(a, b)| lowest(a, b));
        known.upper = a_upper.zip(b_upper).map(|(a, b)| highest(a, b));
    } else if a.ty() == b.ty() && ty.element().is_some() {
        let ((a_least, a_most), (b_least, b_most)) = (a.length_range(), b.length_range());
        known.min_length = a_least.min(b_least);
        known.max_length = a_most.zip(b_most).map(|(a, b)| a.max(b));
    }
    Value::refined(ty, known)
}
