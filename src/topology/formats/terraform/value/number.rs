//! Numbers, as exact fractions. Terraform computes with 512 bits, so `1.1 * 1000` is a whole number
//! there, and would not be one as an `f64`.

use super::{Cause, Mistake, Outcome, Stop};
use std::{cmp::Ordering, fmt};

/// It keeps the reading of a number quick.
const MAX_DIGITS: usize = 1000;

/// In lowest terms, with a positive denominator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    numerator: i64,
    denominator: i64,
}

fn beyond_64_bits() -> Stop {
    Cause::Unsupported("numbers that need more than 64 bits").into()
}

impl Number {
    pub const fn whole(value: i64) -> Number {
        Number {
            numerator: value,
            denominator: 1,
        }
    }

    fn fraction(numerator: i128, denominator: i128) -> Outcome<Number> {
        if denominator == 0 {
            return Err(Cause::Unsupported("a division by zero").into());
        }
        let divisor = greatest_common_divisor(numerator, denominator) * denominator.signum();
        let narrow = |wide: i128| i64::try_from(wide / divisor).map_err(|_| beyond_64_bits());
        Ok(Number {
            numerator: narrow(numerator)?,
            denominator: narrow(denominator)?,
        })
    }

    /// Reads decimal digits, with an optional sign, fraction and exponent.
    pub fn parse(text: &str) -> Outcome<Number> {
        let no_number = || {
            Stop::from(Mistake::WrongType {
                wanted: "a number",
                found: "a string that is none",
            })
        };
        if text.len() > MAX_DIGITS {
            return Err(Cause::Unsupported("a very long string as a number").into());
        }
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent: i32 = exponent.parse().map_err(|_| no_number())?;
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = format!("{whole}{fraction}");
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(no_number());
        }
        let mut numerator: i128 = digits.parse().map_err(|_| beyond_64_bits())?;
        if mantissa.starts_with('-') {
            numerator = -numerator;
        }
        let shift = i64::from(exponent) - fraction.len() as i64;
        let scale = u32::try_from(shift.unsigned_abs())
            .ok()
            .and_then(|places| 10_i128.checked_pow(places))
            .ok_or_else(beyond_64_bits)?;
        if shift < 0 {
            Number::fraction(numerator, scale)
        } else {
            Number::fraction(numerator.checked_mul(scale).ok_or_else(beyond_64_bits)?, 1)
        }
    }

    pub fn from_f64(value: f64) -> Outcome<Number> {
        if !value.is_finite() {
            return Err(beyond_64_bits());
        }
        Number::parse(&value.to_string())
    }

    pub fn as_whole(self) -> Option<i64> {
        (self.denominator == 1).then_some(self.numerator)
    }

    pub fn as_f64(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }

    pub fn sign(self) -> i64 {
        self.numerator.signum()
    }

    pub fn floor(self) -> Number {
        Number::whole(self.numerator.div_euclid(self.denominator))
    }

    pub fn ceiling(self) -> Number {
        match self.as_whole() {
            Some(_) => self,
            None => Number::whole(self.floor().numerator + 1),
        }
    }

    pub fn negated(self) -> Outcome<Number> {
        Number::whole(0).minus(self)
    }

    pub fn plus(self, other: Number) -> Outcome<Number> {
        let sum = self.scaled_by(other) + other.scaled_by(self);
        Number::fraction(sum, self.common_denominator(other))
    }

    pub fn minus(self, other: Number) -> Outcome<Number> {
        let difference = self.scaled_by(other) - other.scaled_by(self);
        Number::fraction(difference, self.common_denominator(other))
    }

    pub fn times(self, other: Number) -> Outcome<Number> {
        let product = i128::from(self.numerator) * i128::from(other.numerator);
        Number::fraction(product, self.common_denominator(other))
    }

    pub fn divided_by(self, other: Number) -> Outcome<Number> {
        Number::fraction(self.scaled_by(other), other.scaled_by(self))
    }

    /// It has the sign of `self`. Terraform gives `self` for a divisor of zero.
    pub fn remainder(self, other: Number) -> Outcome<Number> {
        match self.scaled_by(other).checked_rem(other.scaled_by(self)) {
            Some(rest) => Number::fraction(rest, self.common_denominator(other)),
            None => Ok(self),
        }
    }

    /// The numerator over the denominator that this number has in common with `other`.
    fn scaled_by(self, other: Number) -> i128 {
        i128::from(self.numerator) * i128::from(other.denominator)
    }

    fn common_denominator(self, other: Number) -> i128 {
        i128::from(self.denominator) * i128::from(other.denominator)
    }
}

fn greatest_common_divisor(mut a: i128, mut b: i128) -> i128 {
    while b != 0 {
        let rest = a % b;
        a = b;
        b = rest;
    }
    a.abs()
}

impl Ord for Number {
    fn cmp(&self, other: &Number) -> Ordering {
        self.scaled_by(*other).cmp(&other.scaled_by(*self))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_whole() {
            Some(whole) => whole.fmt(f),
            None => self.as_f64().fmt(f),
        }
    }
}
