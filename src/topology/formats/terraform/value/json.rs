//! Turns JSON into values, and values into JSON.

use super::{Entries, Number, Outcome, Stop, Value, append};
use serde_json::Value as Json;

/// As `jsondecode`.
pub fn parse(text: &str) -> Outcome {
    let json = serde_json::from_str(text).map_err(|_| Stop::invalid("the text is not JSON"))?;
    to_value(&json)
}

pub fn to_value(json: &Json) -> Outcome {
    match json {
        Json::Null => Ok(Value::NULL),
        Json::Bool(flag) => Ok(Value::Bool(*flag)),
        Json::Number(number) => Ok(number_value(&number.to_string())),
        Json::String(text) => Ok(Value::text(text)),
        Json::Array(items) => Value::tuple(items.iter().map(to_value).collect::<Outcome<_>>()?),
        Json::Object(members) => {
            let mut entries = Entries::new();
            for (key, member) in members {
                entries.insert(key.as_str().into(), to_value(member)?);
            }
            Value::object(entries)
        }
    }
}

/// A number that is too large is unknown, and does not spoil what stands beside it.
pub fn number_value(digits: &str) -> Value {
    match Number::parse(digits) {
        Ok(number) => Value::Number(number),
        Err(stop) => Value::unknown(stop.into_reason()),
    }
}

/// A whole number is written without a fraction, as Go writes it.
pub fn from_value(value: &Value) -> Outcome<Json> {
    Ok(match value {
        Value::Null(_) => Json::Null,
        Value::Bool(flag) => Json::Bool(*flag),
        Value::Number(number) => match number.as_whole() {
            Some(whole) => whole.into(),
            None => number.as_f64().into(),
        },
        Value::Text(text) => Json::from(&**text),
        Value::Sequence(sequence) => {
            let items = sequence.items.iter().map(from_value);
            Json::Array(items.collect::<Outcome<_>>()?)
        }
        Value::Mapping(mapping) => Json::Object(table(&mapping.entries)?),
        Value::Unknown(unknown) => return Err(Stop::Unknown(unknown.reason.clone())),
    })
}

pub fn table(entries: &Entries) -> Outcome<serde_json::Map<String, Json>> {
    let member = |(key, value): (&super::Text, &Value)| Ok((key.to_string(), from_value(value)?));
    entries.iter().map(member).collect()
}

/// As `jsonencode`, which escapes the characters that mean something in HTML.
pub fn encode(value: &Value) -> Outcome<String> {
    let plain = from_value(value)?.to_string();
    let mut escaped = String::with_capacity(plain.len());
    let mut copied = 0;
    for (offset, special) in plain.match_indices(['<', '>', '&', '\u{2028}', '\u{2029}']) {
        append(&mut escaped, &plain[copied..offset])?;
        let code = special.chars().next().map_or(0, u32::from);
        append(&mut escaped, &format!("\\u{code:04x}"))?;
        copied = offset + special.len();
    }
    append(&mut escaped, &plain[copied..])?;
    Ok(escaped)
}
