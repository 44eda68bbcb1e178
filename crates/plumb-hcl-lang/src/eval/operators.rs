use std::cmp::Ordering;

use plumb_core::{Place, Problem};
use plumb_cty::{Bound, Real, Type, Value};

use super::Evaluator;
use crate::{Expr, syntax::Operator};

/// One side of an operation. Its problems are held back, since `&&` and `||` may not need it.
struct Operand<'a> {
    value: Value,
    problems: Vec<Problem>,
    place: &'a Place,
}

impl Evaluator<'_> {
    pub(super) fn negate(&mut self, operand: &Expr) -> Value {
        let operand = self.required(operand, &Type::Number, "the operand");
        let negated = operand.as_real().map(|real| real.negated().into());
        negated.unwrap_or_else(|| Value::unknown_not_null(Type::Number)).marked(operand.marks())
    }

    pub(super) fn not(&mut self, operand: &Expr) -> Value {
        let operand = self.required(operand, &Type::Bool, "the operand");
        truth(operand.as_bool().map(|value| !value)).marked(operand.marks())
    }

    pub(super) fn operations(&mut self, first: &Expr, rest: &[(Operator, Expr)]) -> Value {
        let (mut value, mut problems) = self.apart(|this| this.value(first));
        let mut place = first.place.clone();
        for (operator, right) in rest {
            let left = Operand { value, problems, place: &place };
            let (right_value, right_problems) = self.apart(|this| this.value(right));
            let right_operand = Operand { value: right_value, problems: right_problems, place: &right.place };
            (value, problems) = self.apart(|this| this.operate(left, *operator, right_operand));
            place.range.end = right.place.range.end;
        }
        self.problems.append(&mut problems);
        value
    }

    fn operate<'p>(&mut self, mut left: Operand<'p>, operator: Operator, mut right: Operand<'p>) -> Value {
        let operand_type = match operator {
            Operator::Or | Operator::And => Type::Bool,
            Operator::Equal | Operator::NotEqual => Type::Dynamic,
            _ => Type::Number,
        };
        left.value = self.converted(&left.value, &operand_type, "the left operand", left.place);
        right.value = self.converted(&right.value, &operand_type, "the right operand", right.place);
        let marks = left.value.deep_marks() | right.value.deep_marks();
        if operand_type == Type::Bool {
            return self.logic(left, operator == Operator::Or, right).marked(marks);
        }
        let failed = !left.problems.is_empty() || !right.problems.is_empty();
        self.problems.extend(left.problems.into_iter().chain(right.problems));
        if operand_type == Type::Dynamic {
            let equal = left.value.equals(&right.value).filter(|_| !failed);
            return truth(equal.map(|equal| equal == (operator == Operator::Equal))).marked(marks);
        }
        let a = self.not_null(left.value, "the left operand", left.place);
        let b = self.not_null(right.value, "the right operand", right.place);
        self.numeric(&a, operator, &b, right.place).marked(marks)
    }

    /// `decisive` is the value that settles the result from either side. The other side's problems then
    /// do not count, so `x != null && x.enabled` is safe.
    fn logic<'p>(&mut self, left: Operand<'p>, decisive: bool, right: Operand<'p>) -> Value {
        // Where it would settle the result, OpenTofu takes a null as false.
        let truth_of = |side: &Operand| side.value.is_known().then(|| side.value.as_bool() == Some(true));
        let (result, problems) = match (truth_of(&left), truth_of(&right)) {
            (Some(value), _) if value == decisive => (Some(decisive), left.problems),
            (_, Some(value)) if value == decisive => (Some(decisive), right.problems),
            (None, None) if !left.problems.is_empty() => (None, [left.problems, right.problems].concat()),
            (None, _) => (None, left.problems),
            (_, None) => (None, right.problems),
            (Some(_), Some(_)) => {
                self.not_null(left.value, "the left operand", left.place);
                self.not_null(right.value, "the right operand", right.place);
                (Some(!decisive), [left.problems, right.problems].concat())
            }
        };
        self.problems.extend(problems);
        truth(result)
    }

    fn numeric(&mut self, a: &Value, operator: Operator, b: &Value, place: &Place) -> Value {
        let arithmetic = match operator {
            Operator::Add => Real::plus,
            Operator::Subtract => Real::minus,
            Operator::Multiply => Real::times,
            Operator::Divide => Real::divided_by,
            Operator::Modulo => Real::modulo,
            Operator::Less => return truth(less(a, b)),
            Operator::Greater => return truth(less(b, a)),
            Operator::LessOrEqual => return truth(less(b, a).map(|greater| !greater)),
            _ => return truth(less(a, b).map(|less| !less)),
        };
        let (Some(a), Some(b)) = (a.as_real(), b.as_real()) else {
            return Value::unknown_not_null(Type::Number);
        };
        arithmetic(&a, &b).map(Value::from).unwrap_or_else(|| {
            self.fail(place, "the result is undefined, as for zero divided by zero, or too long");
            Value::unknown(Type::Number)
        })
    }
}

pub(super) fn truth(answer: Option<bool>) -> Value {
    answer.map_or_else(|| Value::unknown_not_null(Type::Bool), Value::from)
}

/// Whether `a < b`, which the ranges of unknown numbers may settle.
fn less(a: &Value, b: &Value) -> Option<bool> {
    let ((a_lower, a_upper), (b_lower, b_upper)) = (a.number_range(), b.number_range());
    let order = |x: Option<Bound>, y: Option<Bound>| Some(x?.number.cmp(&y?.number));
    if order(a_upper, b_lower) == Some(Ordering::Less) {
        return Some(true);
    }
    order(a_lower, b_upper).filter(|order| order.is_ge()).map(|_| false)
}
