use std::{cmp::Ordering, fmt, str::FromStr, sync::Arc};

use bigdecimal::{BigDecimal, ToPrimitive};

/// The most digits, and the largest exponent, that a number may have.
pub const MAX_DIGITS: usize = 10_000;

/// Every integer up to this size is a float exactly.
const SAFE_INTEGER: u64 = 1 << 53;

/// An exact decimal number. Most are held as the float whose shortest decimal form they are.
#[derive(Clone, Debug)]
pub struct Number(Repr);

#[derive(Clone, Debug)]
enum Repr {
    Float(f64),
    /// Only for a number that no float prints as.
    Exact(Arc<BigDecimal>),
}

#[derive(Debug, thiserror::Error)]
#[error("not a decimal number of at most {MAX_DIGITS} digits")]
pub struct InvalidNumber;

impl Number {
    /// The float that this number is, unless that would lose digits.
    pub fn as_float(&self) -> Option<f64> {
        if let Repr::Float(float) = self.0 { Some(float) } else { None }
    }

    /// The nearest float.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Repr::Float(float) => *float,
            Repr::Exact(exact) => nearest_float(exact),
        }
    }

    /// The number, if it is an integer that fits.
    pub fn as_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Float(float) if float.abs() <= SAFE_INTEGER as f64 => {
                (float.fract() == 0.0).then_some(float as i64)
            }
            _ => self.to_decimal().filter(BigDecimal::is_integer)?.to_i64(),
        }
    }

    /// `None` for an infinity or a NaN.
    pub fn to_decimal(&self) -> Option<BigDecimal> {
        match &self.0 {
            Repr::Float(float) => format!("{float:e}").parse().ok(),
            Repr::Exact(exact) => Some((**exact).clone()),
        }
    }

    pub fn is_finite(&self) -> bool {
        self.as_float().is_none_or(f64::is_finite)
    }
}

fn nearest_float(exact: &BigDecimal) -> f64 {
    exact.to_scientific_notation().parse().unwrap_or(f64::NAN)
}

impl From<f64> for Number {
    fn from(float: f64) -> Self {
        Self(Repr::Float(float))
    }
}

impl From<i32> for Number {
    fn from(integer: i32) -> Self {
        f64::from(integer).into()
    }
}

impl From<i64> for Number {
    fn from(integer: i64) -> Self {
        if integer.unsigned_abs() <= SAFE_INTEGER {
            (integer as f64).into()
        } else {
            BigDecimal::from(integer).into()
        }
    }
}

impl From<u64> for Number {
    fn from(integer: u64) -> Self {
        if integer <= SAFE_INTEGER { (integer as f64).into() } else { BigDecimal::from(integer).into() }
    }
}

impl From<BigDecimal> for Number {
    fn from(exact: BigDecimal) -> Self {
        let float = Self::from(nearest_float(&exact));
        if float.to_decimal().as_ref() == Some(&exact) {
            float
        } else {
            Self(Repr::Exact(exact.normalized().into()))
        }
    }
}

impl FromStr for Number {
    type Err = InvalidNumber;

    fn from_str(text: &str) -> Result<Self, InvalidNumber> {
        if let Ok(integer) = text.parse::<i64>() {
            return Ok(integer.into());
        }
        let plain =
            text.len() <= MAX_DIGITS && text.bytes().all(|b| b.is_ascii_digit() || b"+-.eE".contains(&b));
        let exact = Some(text).filter(|_| plain).and_then(|text| text.parse::<BigDecimal>().ok());
        exact
            .filter(|exact| exact.fractional_digit_count().unsigned_abs() <= MAX_DIGITS as u64)
            .map(Self::from)
            .ok_or(InvalidNumber)
    }
}

/// Every digit, with no exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Float(float) => write!(f, "{float}"),
            Repr::Exact(exact) => exact.write_plain_string(f),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Repr::Float(a), Repr::Float(b)) = (&self.0, &other.0) {
            return a.partial_cmp(b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()));
        }
        match (self.to_decimal(), other.to_decimal()) {
            (Some(a), Some(b)) => a.cmp(&b),
            (None, _) => self.cmp(&0.into()),
            (_, None) => Self::from(0).cmp(other),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

#[cfg(test)]
mod tests {
    use super::Number;

    #[test]
    fn every_digit_survives() {
        for text in ["0.1", "-3", "9007199254740993", "9223372036854775807", "0.33333333333333333333333"] {
            assert_eq!(text.parse::<Number>().unwrap().to_string(), text);
        }
        assert_eq!("9223372036854775807".parse::<Number>().unwrap().as_i64(), Some(i64::MAX));
        assert_eq!("1.50e1".parse::<Number>().unwrap().as_float(), Some(15.0));
    }

    #[test]
    fn a_huge_exponent_is_refused() {
        assert!("1e999999999".parse::<Number>().is_err());
        assert!("1e400".parse::<Number>().unwrap() < Number::from(f64::INFINITY));
    }
}
