//! Headers, between JSON values and AMQP's.

use super::short;
use crate::{
    contract::ATTEMPT_HEADER,
    history::{AttemptId, Death},
    topology::Table,
};
use anyhow::Result;
use lapin::{
    BasicProperties,
    types::{AMQPValue, FieldTable},
};
use serde_json::Value;

pub fn properties(
    message_id: &str,
    attempt: AttemptId,
    headers: &Table,
    persistent: bool,
) -> Result<BasicProperties> {
    let mut headers = table(headers)?;
    headers.insert(
        ATTEMPT_HEADER.into(),
        AMQPValue::LongString(attempt.to_string().into()),
    );
    Ok(BasicProperties::default()
        .with_content_type("application/json".into())
        .with_delivery_mode(if persistent { 2 } else { 1 })
        .with_message_id(short(message_id)?)
        .with_headers(headers))
}

pub fn table(table: &Table) -> Result<FieldTable> {
    let mut fields = FieldTable::default();
    for (name, json) in table {
        fields.insert(short(name)?, value(json)?);
    }
    Ok(fields)
}

/// The types are those that a definitions import gives to a binding's arguments.
fn value(json: &Value) -> Result<AMQPValue> {
    Ok(match json {
        Value::Null => AMQPValue::Void,
        Value::Bool(flag) => AMQPValue::Boolean(*flag),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => AMQPValue::LongLongInt(integer),
            None => AMQPValue::Double(number.as_f64().unwrap_or_default()),
        },
        Value::String(text) => AMQPValue::LongString(text.as_str().into()),
        Value::Array(items) => {
            AMQPValue::FieldArray(items.iter().map(value).collect::<Result<Vec<_>>>()?.into())
        }
        Value::Object(members) => AMQPValue::FieldTable(table(members)?),
    })
}

pub fn attempt_id(properties: &BasicProperties) -> Option<AttemptId> {
    text(properties.headers().as_ref()?, ATTEMPT_HEADER)?
        .parse()
        .ok()
        .map(AttemptId)
}

pub fn deaths(properties: &BasicProperties) -> Vec<Death> {
    let header = properties
        .headers()
        .as_ref()
        .and_then(|headers| headers.inner().get("x-death")?.as_array());
    let entries = header
        .into_iter()
        .flat_map(|list| list.as_slice())
        .filter_map(AMQPValue::as_field_table);
    let death = |entry: &FieldTable| {
        let count = entry.inner().get("count")?.as_long_long_int()?;
        Some(Death {
            queue: text(entry, "queue")?,
            reason: text(entry, "reason")?,
            count,
        })
    };
    entries.filter_map(death).collect()
}

fn text(table: &FieldTable, name: &str) -> Option<String> {
    Some(
        String::from_utf8_lossy(table.inner().get(name)?.as_long_string()?.as_bytes()).into_owned(),
    )
}
