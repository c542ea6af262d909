//! `format` and `formatlist`.

use super::{
    Function, MANY,
    Reads::{Everything, Pieces},
    function,
};
use crate::topology::formats::terraform::{
    limits::{Limit, MAX_TEXT_BYTES, MAX_VALUE_SIZE},
    value::{Cause, Number, Outcome, Stop, Value, append, json},
};

/// More digits after the point than this would show where an `f64` differs from Terraform's numbers.
const MAX_PRECISION: usize = 12;

pub const FUNCTIONS: &[Function] = &[
    function("format", 1..=MANY, Pieces, |a| {
        format(&a[0].to_text()?, &a[1..])
    }),
    function("formatlist", 1..=MANY, Everything, format_list),
];

/// `%-08.2[1]f`
struct Verb<'s> {
    flags: &'s str,
    width: usize,
    precision: Option<usize>,
    /// Counted from 1.
    argument: Option<usize>,
    letter: char,
}

fn format(mut specification: &str, values: &[Value]) -> Outcome {
    let mut text = String::new();
    let mut next = 0;
    let mut used = 0;
    while let Some((before, rest)) = specification.split_once('%') {
        append(&mut text, before)?;
        specification = rest;
        let verb = Verb::take(&mut specification)?;
        if verb.letter == '%' {
            text.push('%');
            continue;
        }
        next = verb.argument.unwrap_or(next + 1);
        used = used.max(next);
        let value = next
            .checked_sub(1)
            .and_then(|position| values.get(position));
        let value = value.ok_or_else(|| Stop::invalid("`format` has too few values"))?;
        append(&mut text, &verb.pad(verb.write(value)?))?;
    }
    if used < values.len() {
        return Err(Stop::invalid("`format` has too many values"));
    }
    append(&mut text, specification)?;
    Ok(Value::text(&text))
}

/// Formats once for each item of the lists among the values.
fn format_list(arguments: &[Value]) -> Outcome {
    let specification = arguments[0].to_text()?;
    let values = &arguments[1..];
    let mut lengths = values.iter().flat_map(Value::items).map(<[Value]>::len);
    let length = lengths.next().unwrap_or(1);
    if lengths.any(|other| other != length) {
        return Err(Stop::invalid("the lists have different lengths"));
    }
    let mut texts = Vec::new();
    let mut size = 0;
    for position in 0..length {
        let pick = |value: &Value| {
            value
                .items()
                .map_or(value, |items| &items[position])
                .clone()
        };
        let text = format(&specification, &Vec::from_iter(values.iter().map(pick)))?;
        size += text.size() + values.len();
        if size > MAX_VALUE_SIZE {
            return Err(Limit::ValueSize.into());
        }
        texts.push(text.to_text()?);
    }
    Value::list_of_texts(texts)
}

impl<'s> Verb<'s> {
    /// Reads what follows a `%`.
    fn take(rest: &mut &'s str) -> Outcome<Verb<'s>> {
        let flags = take_while(rest, |c| "#0-+ ".contains(c));
        let width = take_number(rest)?;
        let mut precision = None;
        if let Some(after) = rest.strip_prefix('.') {
            *rest = after;
            precision = Some(take_number(rest)?);
        }
        let mut argument = None;
        if let Some(after) = rest.strip_prefix('[') {
            *rest = after;
            argument = Some(take_number(rest)?);
            *rest = rest.strip_prefix(']').ok_or_else(invalid_verb)?;
        }
        let letter = rest.chars().next().ok_or_else(invalid_verb)?;
        *rest = &rest[letter.len_utf8()..];
        Ok(Verb {
            flags,
            width,
            precision,
            argument,
            letter,
        })
    }

    fn write(&self, value: &Value) -> Outcome<String> {
        match self.letter {
            'v' => match value {
                Value::Text(text) if !self.flags.contains('#') => Ok(text.to_string()),
                Value::Number(number) if !self.flags.contains('#') => Ok(shortest(*number)),
                _ => json::encode(value),
            },
            't' => Ok(value.to_bool()?.to_string()),
            's' => self.shortened(value),
            'q' => json::encode(&Value::text(&self.shortened(value)?)),
            'd' | 'b' | 'o' | 'x' | 'X' if !self.flags.contains('#') => self.write_whole(value),
            'f' if self.precision.unwrap_or(0) <= MAX_PRECISION => {
                let number = value.to_number()?;
                let precision = self.precision.unwrap_or(6);
                let digits = format!("{:.precision$}", number.as_f64().abs());
                Ok(self.signed(number.sign(), &digits))
            }
            'd' | 'b' | 'o' | 'x' | 'X' | 'f' | 'e' | 'E' | 'g' | 'G' => {
                Err(Cause::Unsupported("this verb of `format`").into())
            }
            _ => Err(invalid_verb()),
        }
    }

    fn shortened(&self, value: &Value) -> Outcome<String> {
        let length = self.precision.filter(|&length| length > 0);
        let text = value.to_text()?;
        Ok(text.chars().take(length.unwrap_or(usize::MAX)).collect())
    }

    fn write_whole(&self, value: &Value) -> Outcome<String> {
        let whole = value.to_whole()?;
        let magnitude = whole.unsigned_abs();
        let digits = match self.letter {
            'b' => format!("{magnitude:b}"),
            'o' => format!("{magnitude:o}"),
            'x' => format!("{magnitude:x}"),
            'X' => format!("{magnitude:X}"),
            _ => magnitude.to_string(),
        };
        let zeros = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len()));
        Ok(self.signed(whole.signum(), &(zeros + &digits)))
    }

    /// Zeros that fill the width stand after the sign.
    fn signed(&self, sign: i64, digits: &str) -> String {
        let sign = match sign {
            -1 => "-",
            _ if self.flags.contains('+') => "+",
            _ if self.flags.contains(' ') => " ",
            _ => "",
        };
        let mut zeros = 0;
        if self.flags.contains('0') && !self.flags.contains('-') {
            zeros = self.width.saturating_sub(sign.len() + digits.len());
        }
        format!("{sign}{}{digits}", "0".repeat(zeros))
    }

    fn pad(&self, text: String) -> String {
        let is_of_text = matches!(self.letter, 's' | 'q' | 'v');
        let filler = if is_of_text && self.flags.contains('0') {
            "0"
        } else {
            " "
        };
        let padding = filler.repeat(self.width.saturating_sub(text.chars().count()));
        if self.flags.contains('-') {
            text + &padding
        } else {
            padding + &text
        }
    }
}

/// `%v` writes a large or a small number with an exponent, as in `8.64e+07`.
fn shortest(number: Number) -> String {
    let scientific = match number.as_whole() {
        Some(whole) => format!("{whole:e}"),
        None => format!("{:e}", number.as_f64()),
    };
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>().unwrap_or(0) {
        -4..6 => number.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}

fn invalid_verb() -> Stop {
    Stop::invalid("`format` has an invalid verb")
}

fn take_while<'s>(rest: &mut &'s str, belongs: impl Fn(char) -> bool) -> &'s str {
    let (taken, after) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

/// Zero if there are no digits.
fn take_number(rest: &mut &str) -> Outcome<usize> {
    match take_while(rest, |c| c.is_ascii_digit()) {
        "" => Ok(0),
        digits => match digits.parse() {
            Ok(number) if number <= MAX_TEXT_BYTES => Ok(number),
            _ => Err(Limit::TextBytes.into()),
        },
    }
}
