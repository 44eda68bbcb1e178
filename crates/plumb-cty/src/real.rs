//! Terraform's arithmetic.
//!
//! Its numbers are binary floats, and results end up in names and states, so the last digit of `1 / 3`
//! matters. A number is held as the shortest decimal that names its float; an operation goes to the
//! float and back, except for small whole numbers.

use bigdecimal::{BigDecimal, RoundingMode};
use num_bigint::{BigInt, BigUint, Sign};
use num_traits::{One, Pow, Signed, Zero};
use plumb_core::{MAX_DIGITS, Number};

/// A number with the width of the float that it stands for: 512 bits for what was written as text,
/// 64 for a count, and 53 for the result of `pow` or `log`.
#[derive(Clone, Debug)]
pub struct Real {
    pub number: Number,
    pub precision: u16,
}

impl From<i64> for Real {
    fn from(integer: i64) -> Self {
        Self { number: integer.into(), precision: 64 }
    }
}

impl From<f64> for Real {
    fn from(float: f64) -> Self {
        let real = Self { number: float.into(), precision: 53 };
        if float.fract() == 0.0 && float.abs() < i64::MAX as f64 {
            return Self { number: (float as i64).into(), ..real };
        }
        // At a power of two, Terraform prints fewer digits than the standard library does.
        real.to_float().map_or(real, |float| Self { number: float.shortest().into(), precision: 53 })
    }
}

impl From<BigInt> for Real {
    fn from(integer: BigInt) -> Self {
        let precision = integer.bits().clamp(64, u16::MAX.into()) as u16;
        Self { number: BigDecimal::from(integer).into(), precision }
    }
}

/// Each operation gives `None` if the result is not a number, or has more than [`MAX_DIGITS`] digits.
impl Real {
    pub const FULL_PRECISION: u16 = 512;

    pub fn plus(&self, other: &Self) -> Option<Self> {
        self.combine(
            other,
            i64::checked_add,
            |a, b| a + b,
            |a, b| Ratio { top: a.top * &b.bottom + b.top * &a.bottom, bottom: a.bottom * b.bottom },
        )
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus(&other.negated())
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        // A product gets as many bits as it needs, up to the full precision.
        let wide = |a: Ratio, b: Ratio| Ratio { top: a.top * b.top, bottom: a.bottom * b.bottom };
        let needed = self.ratio_bits() + other.ratio_bits();
        let precision = self.precision.max(needed.min(Self::FULL_PRECISION.into()) as u16);
        self.combine_at(other, precision.max(other.precision), i64::checked_mul, |a, b| a * b, wide)
    }

    pub fn divided_by(&self, other: &Self) -> Option<Self> {
        if other.number == 0.into() {
            return Self::from_float(self.sign() / 0.0);
        }
        let exact = |a: i64, b: i64| (a.checked_rem(b)? == 0).then(|| a / b);
        self.combine(
            other,
            exact,
            |a, b| a / b,
            |a, b| Ratio { top: a.top * b.bottom * b.top.signum(), bottom: a.bottom * b.top.abs() },
        )
    }

    /// The remainder has the sign of `self`. Terraform leaves a number as it is for a divisor of zero.
    pub fn modulo(&self, other: &Self) -> Option<Self> {
        if !self.number.is_finite() || !other.number.is_finite() {
            return self.times(other);
        }
        if other.number == 0.into() {
            return Some(self.clone());
        }
        if let (Some(a), Some(b)) = (self.small_integer(), other.small_integer()) {
            return Some(Self { number: (a % b).into(), ..*self });
        }
        let whole = self.divided_by(other)?.rounded(RoundingMode::Down);
        self.minus(&whole.times(other)?)
    }

    pub fn negated(&self) -> Self {
        let number = match self.number.as_float() {
            Some(float) => (-float).into(),
            None => self.number.to_decimal().map_or_else(|| self.number.clone(), |exact| (-exact).into()),
        };
        Self { number, ..*self }
    }

    /// To a whole number.
    pub fn rounded(&self, mode: RoundingMode) -> Self {
        match self.exact().filter(|_| self.small_integer().is_none()) {
            Some(exact) if !exact.is_integer() => {
                Self { number: exact.with_scale_round(0, mode).into(), ..*self }
            }
            _ => self.clone(),
        }
    }

    /// Every digit of the float, which the shortest decimal leaves out. `None` for an infinity.
    pub fn exact(&self) -> Option<BigDecimal> {
        match self.small_integer() {
            Some(integer) => Some(integer.into()),
            None => Some(self.to_float()?.to_decimal()),
        }
    }

    /// C's `%g`, with so many significant digits or else the fewest that name the number.
    pub fn to_general(&self, digits: Option<usize>) -> String {
        let decimal = match digits {
            Some(digits) => self.exact().map(|exact| round_to_digits(&exact, digits.max(1))),
            None => self.number.to_decimal(),
        };
        let Some(decimal) = decimal.map(|decimal| decimal.normalized()) else {
            return self.infinity();
        };
        let threshold = digits.map_or(6, |digits| digits.max(1) as i64);
        if (-4..threshold).contains(&magnitude(&decimal)) {
            return decimal.to_plain_string();
        }
        scientific(&decimal, decimal.digits() as usize - 1)
    }

    /// C's `%e`.
    pub fn to_scientific(&self, decimals: usize) -> String {
        self.exact().map_or_else(
            || self.infinity(),
            |exact| scientific(&round_to_digits(&exact, decimals + 1), decimals),
        )
    }

    /// C's `%f`.
    pub fn to_fixed(&self, decimals: usize) -> String {
        let Some(exact) = self.exact() else { return self.infinity() };
        let digits = exact.abs().with_scale_round(decimals as i64, RoundingMode::HalfEven).to_plain_string();
        if exact.is_negative() { format!("-{digits}") } else { digits }
    }

    fn infinity(&self) -> String {
        if self.sign() < 0.0 { "-Inf" } else { "+Inf" }.to_owned()
    }

    fn sign(&self) -> f64 {
        f64::from(self.number.cmp(&0.into()) as i8)
    }

    fn from_float(float: f64) -> Option<Self> {
        (!float.is_nan()).then(|| float.into())
    }

    fn small_integer(&self) -> Option<i64> {
        self.number
            .as_float()
            .filter(|float| float.fract() == 0.0 && float.abs() < 9e15)
            .map(|float| float as i64)
    }

    /// How many bits of the float are in use.
    fn ratio_bits(&self) -> u64 {
        match self.small_integer() {
            Some(integer) => (64 - integer.unsigned_abs().leading_zeros()).into(),
            None => self.precision.into(),
        }
    }

    fn to_float(&self) -> Option<Float> {
        let decimal = self.number.to_decimal()?;
        let (digits, scale) = decimal.as_bigint_and_exponent();
        let power = BigInt::from(10).pow(scale.unsigned_abs());
        let ratio = if scale < 0 {
            Ratio { top: digits * power, bottom: BigInt::one() }
        } else {
            Ratio { top: digits, bottom: power }
        };
        let nearest = ratio.round(self.precision);
        // Floats lie closer together below a power of two, whose name may so be nearer to the one below.
        let is_below_power = nearest.mantissa.magnitude().count_ones() == u64::from(self.precision);
        let power = Float {
            mantissa: (&nearest.mantissa + nearest.mantissa.signum()) / 2,
            exponent: nearest.exponent + 1,
        };
        Some(if is_below_power && power.shortest() == decimal { power } else { nearest })
    }

    fn combine(
        &self,
        other: &Self,
        small: fn(i64, i64) -> Option<i64>,
        float: fn(f64, f64) -> f64,
        general: fn(Ratio, Ratio) -> Ratio,
    ) -> Option<Self> {
        self.combine_at(other, self.precision.max(other.precision), small, float, general)
    }

    fn combine_at(
        &self,
        other: &Self,
        precision: u16,
        small: fn(i64, i64) -> Option<i64>,
        float: fn(f64, f64) -> f64,
        general: fn(Ratio, Ratio) -> Ratio,
    ) -> Option<Self> {
        if let Some(result) = self.small_integer().zip(other.small_integer()).and_then(|(a, b)| small(a, b)) {
            // A zero has a sign, which shows when it becomes a string.
            let zero = || float(self.number.to_f64(), other.number.to_f64()).into();
            return Some(Self { number: if result == 0 { zero() } else { result.into() }, precision });
        }
        let (Some(a), Some(b)) = (self.to_float(), other.to_float()) else {
            let stand_in =
                |real: &Self| if real.number.is_finite() { real.sign() } else { real.number.to_f64() };
            return Self::from_float(float(stand_in(self), stand_in(other)));
        };
        let result = general(a.to_ratio(), b.to_ratio()).round(precision).shortest();
        (magnitude(&result).unsigned_abs() < MAX_DIGITS as u64)
            .then(|| Self { number: result.into(), precision })
    }
}

/// The power of ten of the first digit.
fn magnitude(decimal: &BigDecimal) -> i64 {
    if decimal.is_zero() { 0 } else { decimal.digits() as i64 - 1 - decimal.fractional_digit_count() }
}

fn round_to_digits(decimal: &BigDecimal, digits: usize) -> BigDecimal {
    decimal.with_scale_round(digits as i64 - 1 - magnitude(decimal), RoundingMode::HalfEven)
}

fn scientific(decimal: &BigDecimal, decimals: usize) -> String {
    let exponent = magnitude(decimal);
    let (digits, scale) = decimal.as_bigint_and_exponent();
    let mantissa = BigDecimal::new(digits, scale + exponent).with_scale(decimals as i64);
    format!("{}e{exponent:+03}", mantissa.to_plain_string())
}

/// `top / bottom`, where `bottom` is positive.
struct Ratio {
    top: BigInt,
    bottom: BigInt,
}

/// `mantissa * 2^exponent`.
struct Float {
    mantissa: BigInt,
    exponent: i64,
}

impl Ratio {
    /// The nearest float whose mantissa has `precision` bits; of two, the even one.
    fn round(self, precision: u16) -> Float {
        let (sign, top) = self.top.into_parts();
        if sign == Sign::NoSign {
            return Float { mantissa: BigInt::zero(), exponent: 0 };
        }
        let bottom = self.bottom.into_parts().1;
        let shift = i64::from(precision) + 2 + bottom.bits() as i64 - top.bits() as i64;
        let (top, bottom) = (top << shift.max(0), bottom << (-shift).max(0));
        let (quotient, inexact) = (&top / &bottom, !(&top % &bottom).is_zero());
        let spare = quotient.bits() - u64::from(precision);
        let mut mantissa: BigUint = &quotient >> spare;
        let past_half = inexact || quotient.trailing_zeros() < Some(spare - 1);
        if quotient.bit(spare - 1) && (past_half || mantissa.bit(0)) {
            mantissa += 1u8;
        }
        let carried = mantissa.bits() - u64::from(precision);
        let mantissa = BigInt::from_biguint(sign, mantissa >> carried);
        Float { mantissa, exponent: (spare + carried) as i64 - shift }
    }
}

impl Float {
    fn to_ratio(&self) -> Ratio {
        Ratio {
            top: &self.mantissa << self.exponent.max(0),
            bottom: BigInt::one() << (-self.exponent).max(0),
        }
    }

    fn to_decimal(&self) -> BigDecimal {
        if self.exponent >= 0 {
            return (&self.mantissa << self.exponent).into();
        }
        BigDecimal::new(&self.mantissa * BigInt::from(5).pow(self.exponent.unsigned_abs()), -self.exponent)
    }

    /// The decimal with the fewest digits that is nearer to this float than to its neighbours.
    fn shortest(&self) -> BigDecimal {
        let exact = self.to_decimal();
        let half_step = Self { mantissa: BigInt::one(), exponent: self.exponent - 1 }.to_decimal();
        let names_it = |candidate: &BigDecimal| {
            let distance = (candidate - &exact).abs();
            distance < half_step || (distance == half_step && !self.mantissa.bit(0))
        };
        let (mut too_few, mut enough) = (0, exact.digits() as usize);
        while too_few + 1 < enough {
            let middle = (too_few + enough) / 2;
            if names_it(&round_to_digits(&exact, middle)) { enough = middle } else { too_few = middle }
        }
        round_to_digits(&exact, enough)
    }
}
