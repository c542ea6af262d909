//! What a single YAML value means to Kubernetes and Helm.

use serde_json::{Number, Value};

#[derive(Clone, Debug)]
pub struct Scalar {
    /// Without quotes and escapes.
    pub text: String,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Without quotes, so that it may be a number, a boolean or null.
    Plain,
    /// A `|` block. Its lines are those of the file, from the one after the `|`.
    Literal,
    /// Text in any other form.
    Quoted,
    /// Null, because what looks like the value starts with `#` and so is a comment.
    CommentedOut,
}

impl Scalar {
    pub fn is_null(&self) -> bool {
        match self.style {
            Style::Plain => matches!(self.text.as_str(), "" | "~" | "null" | "Null" | "NULL"),
            Style::CommentedOut => true,
            Style::Literal | Style::Quoted => false,
        }
    }

    pub fn to_json(&self) -> Value {
        if self.is_null() {
            return Value::Null;
        }
        if self.style == Style::Plain {
            if let Some(flag) = boolean(&self.text) {
                return Value::Bool(flag);
            }
            if let Some(number) = number(&self.text) {
                return Value::Number(number);
            }
        }
        Value::String(self.text.clone())
    }

    /// Whether YAML 1.1 gives it a value that few would expect, as it does `no` and `010`.
    pub fn is_surprising(&self) -> bool {
        match self.to_json() {
            Value::Bool(flag) => !self.text.eq_ignore_ascii_case(&flag.to_string()),
            Value::Number(_) => matches!(self.text.as_bytes(), [b'0', b'0'..=b'9', ..]),
            _ => false,
        }
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
            Some(true)
        }
        "false" | "False" | "FALSE" | "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Some(false)
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '+' | '-' | '.')) {
        return None;
    }
    let text = text.replace('_', "");
    integer(&text).or_else(|| float(&text))
}

fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        return None;
    }
    let magnitude = i128::from_str_radix(digits, radix).ok()?;
    let sign = if text.starts_with('-') { -1 } else { 1 };
    Number::from_i128(sign * magnitude)
}

/// A whole number is sent without a fraction, so the `1e+06` that Helm prints is an integer.
fn float(text: &str) -> Option<Number> {
    const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;
    let value: f64 = text.parse().ok()?;
    if value.fract() == 0.0 && value.abs() <= LARGEST_EXACT {
        return Some(Number::from(value as i64));
    }
    Number::from_f64(value)
}
