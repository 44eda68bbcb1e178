use bigdecimal::RoundingMode;
use num_bigint::{BigInt, Sign};
use plumb_core::MAX_DIGITS;
use plumb_cty::{Real, Type, TypeExt, Value, convert};

use super::{ANY, Call, Fault, NUMBER, Outcome, Table};

const LONGEST_RANGE: usize = 1024;

pub(super) fn define(table: &mut Table) {
    table.add("abs", [NUMBER], Type::Number, |call| {
        let real = call.real(0);
        Ok(if is_negative(&real) { real.negated() } else { real }.into())
    });
    for (name, mode) in [("ceil", RoundingMode::Ceiling), ("floor", RoundingMode::Floor)] {
        table.add(name, [NUMBER], Type::Number, move |call| Ok(call.real(0).rounded(mode).into()));
    }
    table.add("signum", [NUMBER], Type::Number, |call| Ok(call.integer(0)?.signum().into()));
    // `libm` rounds as OpenTofu does, and alike on every platform; the system's library does not.
    table.add("log", [NUMBER, NUMBER], Type::Number, |call| {
        with_floats(call, |number, base| libm::log(number) / libm::log(base))
    });
    table.add("pow", [NUMBER, NUMBER], Type::Number, |call| with_floats(call, power));
    table.add("max", [NUMBER], Type::Number, |call| Ok(extreme(call, |a, b| a > b))).variadic(NUMBER);
    table.add("min", [NUMBER], Type::Number, |call| Ok(extreme(call, |a, b| a < b))).variadic(NUMBER);
    table.add("parseint", [ANY, NUMBER], Type::Number, parse_integer);
    table.add("sum", [ANY], Type::Number, sum).needs_all_known();
    table.add("range", [NUMBER], Type::list(Type::Number), range).variadic(NUMBER);
}

fn is_negative(real: &Real) -> bool {
    real.number.to_f64().is_sign_negative()
}

fn with_floats(call: &Call, compute: fn(f64, f64) -> f64) -> Outcome {
    match compute(call.real(0).number.to_f64(), call.real(1).number.to_f64()) {
        result if result.is_nan() => Err(Fault::new("the result is not a real number")),
        result => Ok(Real::from(result).into()),
    }
}

/// By repeated squaring, whose rounding is OpenTofu's; the C library's differs in the last digit.
fn power(base: f64, exponent: f64) -> f64 {
    if exponent.abs() == 0.5 {
        return if exponent > 0.0 { base.sqrt() } else { 1.0 / base.sqrt() };
    }
    let whole = (exponent.abs() - 0.5).ceil();
    let fraction = exponent.abs() - whole;
    let mut result = if fraction == 0.0 { 1.0 } else { libm::exp(fraction * libm::log(base)) };
    let (mut square, mut remaining) = (base, whole as u64);
    while remaining > 0 {
        result *= if remaining % 2 == 1 { square } else { 1.0 };
        (square, remaining) = (square * square, remaining / 2);
    }
    result = if exponent < 0.0 { 1.0 / result } else { result };
    if result.is_normal() && whole < 1e18 { result } else { base.powf(exponent) }
}

fn extreme(call: &Call, beats: fn(&plumb_cty::Number, &plumb_cty::Number) -> bool) -> Value {
    let reals = call.values.iter().filter_map(Value::as_real);
    reals
        .reduce(|best, next| if beats(&next.number, &best.number) { next } else { best })
        .map(Value::from)
        .unwrap_or_default()
}

fn parse_integer(call: &Call) -> Outcome {
    let text =
        call.values[0].as_str().ok_or_else(|| Fault::wrong_type(0, "a string", call.values[0].ty()))?;
    let base = u8::try_from(call.integer(1)?).ok().filter(|base| (2..=62).contains(base));
    let base = base.ok_or_else(|| Fault::argument(1, "the base must be from 2 to 62"))?;
    let sign = if text.starts_with('-') { Sign::Minus } else { Sign::Plus };
    let digit = |byte: u8| match byte {
        b'A'..=b'Z' if base > 36 => Some(byte - b'A' + 36),
        _ => char::from(byte).to_digit(36).map(|digit| digit as u8),
    };
    let digits: Option<Vec<u8>> = text.strip_prefix(['-', '+']).unwrap_or(text).bytes().map(digit).collect();
    let digits = digits.filter(|digits| (1..=MAX_DIGITS / 2).contains(&digits.len()));
    match digits.and_then(|digits| BigInt::from_radix_be(sign, &digits, base.into())) {
        Some(integer) => Ok(Real::from(integer).into()),
        None => Err(Fault::argument(0, "the string is not a whole number in that base").quoting(text)),
    }
}

fn sum(call: &Call) -> Outcome {
    let mut terms = call.sequence(0)?.iter().map(|item| {
        let term = convert(item, &Type::Number).ok().and_then(|number| number.as_real());
        term.ok_or_else(|| Fault::argument(0, "every element must be a number"))
    });
    let first = terms.next().ok_or_else(|| Fault::argument(0, "the list is empty"))??;
    Ok(terms.try_fold(first, |total, term| add(&total, &term?))?.into())
}

fn add(a: &Real, b: &Real) -> Outcome<Real> {
    a.plus(b).ok_or_else(|| Fault::new("the sum is undefined or too long"))
}

fn range(call: &Call) -> Outcome {
    let (start, end) = match call.values.len() {
        1 => (0.into(), call.real(0)),
        2 | 3 => (call.real(0), call.real(1)),
        _ => return Err(Fault::new("it takes at most 3 arguments")),
    };
    let direction = end.number.cmp(&start.number);
    let step = if call.values.len() == 3 { call.real(2) } else { (direction as i64).into() };
    if direction.is_ne() && step.number.cmp(&0.into()) != direction {
        return Err(Fault::argument(2, "the step must lead from the start towards the limit"));
    }
    let (mut numbers, mut next) = (Vec::new(), start);
    while direction.is_ne() && end.number.cmp(&next.number) == direction {
        if numbers.len() == LONGEST_RANGE {
            return Err(Fault::new(format!("the range has more than {LONGEST_RANGE} numbers")));
        }
        numbers.push(next.clone().into());
        next = add(&next, &step)?;
    }
    Ok(Value::list(Type::Number, numbers))
}
