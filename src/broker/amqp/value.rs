//! Message properties and headers: from JSON values to AMQP's, and what is read back from them.

use super::short_string;
use crate::{
    contract::{ATTEMPT_HEADER, Message},
    history::{AttemptId, Death, Intent},
    topology::Table,
};
use anyhow::Result;
use lapin::{
    BasicProperties,
    types::{AMQPValue, FieldTable},
};
use serde_json::Value;

/// The values of `delivery_mode`.
const TRANSIENT: u8 = 1;
const PERSISTENT: u8 = 2;

pub fn probe_properties(intent: &Intent, message: &Message) -> Result<BasicProperties> {
    let mode = if message.persistent {
        PERSISTENT
    } else {
        TRANSIENT
    };
    let stated = &message.properties;
    let message_id = stated.message_id.as_ref();
    let message_id = message_id.unwrap_or(&intent.logical_message_id.0);
    let mut properties = properties(message_id, intent.publish_attempt_id, &message.headers)?;
    if let Some(milliseconds) = stated.expiration {
        properties = properties.with_expiration(short_string(&milliseconds.to_string())?);
    }
    if let Some(priority) = stated.priority {
        properties = properties.with_priority(priority);
    }
    if let Some(id) = &stated.correlation_id {
        properties = properties.with_correlation_id(short_string(id)?);
    }
    if let Some(user) = &stated.user_id {
        properties = properties.with_user_id(short_string(user)?);
    }
    Ok(properties.with_delivery_mode(mode))
}

/// A marker has the lowest priority, so that it overtakes no probe. From 4.3 a quorum queue gives a
/// message without one a higher priority than that.
pub fn marker_properties(label: &str, marker_id: AttemptId) -> Result<BasicProperties> {
    let properties = properties(label, marker_id, &Table::new())?;
    Ok(properties.with_delivery_mode(TRANSIENT).with_priority(0))
}

fn properties(message_id: &str, attempt: AttemptId, headers: &Table) -> Result<BasicProperties> {
    let mut headers = table(headers)?;
    headers.insert(
        ATTEMPT_HEADER.into(),
        AMQPValue::LongString(attempt.to_string().into()),
    );
    Ok(BasicProperties::default()
        .with_content_type("application/json".into())
        .with_message_id(short_string(message_id)?)
        .with_headers(headers))
}

pub fn table(table: &Table) -> Result<FieldTable> {
    let mut fields = FieldTable::default();
    for (name, json) in table {
        fields.insert(short_string(name)?, value(json)?);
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

/// `None` for a message that routeproof did not send.
pub fn attempt_id(properties: &BasicProperties) -> Option<AttemptId> {
    text(properties.headers().as_ref()?, ATTEMPT_HEADER)?
        .parse()
        .ok()
        .map(AttemptId)
}

/// The entries of the `x-death` header.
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
    let bytes = table.inner().get(name)?.as_long_string()?.as_bytes();
    Some(String::from_utf8_lossy(bytes).into_owned())
}
