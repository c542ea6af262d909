//! Functions that encode and decode text.

use super::{Function, Reads::Everything, function, yaml};
use crate::topology::formats::terraform::{
    limits::{Limit, MAX_VALUE_SIZE},
    value::{Entries, Outcome, Stop, Text, Value, json},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

/// A space is left for a second step, which makes it `+`.
const ESCAPED_IN_A_QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b' ');

pub const FUNCTIONS: &[Function] = &[
    function("base64decode", 1..=1, Everything, decode_base64),
    function("base64encode", 1..=1, Everything, |a| {
        let encoded = BASE64_STANDARD.encode(a[0].to_text()?.as_bytes());
        Ok(Value::text(&encoded))
    }),
    function("csvdecode", 1..=1, Everything, decode_csv),
    function("jsondecode", 1..=1, Everything, |a| {
        json::parse(&a[0].to_text()?)
    }),
    function("jsonencode", 1..=1, Everything, |a| {
        Ok(Value::text(&json::encode(&a[0])?))
    }),
    function("sha256", 1..=1, Everything, |a| {
        let digest = Sha256::digest(a[0].to_text()?.as_bytes());
        Ok(Value::text(&hex::encode(digest)))
    }),
    function("urlencode", 1..=1, Everything, |a| {
        let escaped = utf8_percent_encode(&a[0].to_text()?, ESCAPED_IN_A_QUERY).to_string();
        Ok(Value::text(&escaped.replace(' ', "+")))
    }),
    function("yamldecode", 1..=1, Everything, |a| {
        yaml::decode(&a[0].to_text()?)
    }),
];

fn decode_base64(arguments: &[Value]) -> Outcome {
    let encoded = arguments[0].to_text()?.replace(['\n', '\r'], "");
    let bytes = BASE64_STANDARD.decode(encoded).ok();
    match bytes.and_then(|bytes| String::from_utf8(bytes).ok()) {
        Some(text) => Ok(Value::text(&text)),
        None => Err(Stop::invalid("the string is not base64 of UTF-8 text")),
    }
}

/// The first row names the attributes of the others.
fn decode_csv(arguments: &[Value]) -> Outcome {
    let invalid = || Stop::invalid("the text is not CSV with a header and rows of its length");
    let text = arguments[0].to_text()?;
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().map_err(|_| invalid())?;
    let names: Vec<Text> = header.iter().map(Text::from).collect();
    if names.is_empty() {
        return Err(invalid());
    }
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record.map_err(|_| invalid())?;
        let fields = record.iter().map(Value::text);
        let row: Entries = names.iter().cloned().zip(fields).collect();
        if row.len() < names.len() {
            return Err(Stop::invalid("the header of the CSV repeats a name"));
        }
        if rows.len() * names.len() > MAX_VALUE_SIZE {
            return Err(Limit::ValueSize.into());
        }
        rows.push(Value::object(row)?);
    }
    Value::list(rows)
}
