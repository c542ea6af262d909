//! Reads the keys of a case that make up its message.

use super::{
    ATTEMPT_HEADER, Message, Properties,
    keys::PROPERTY_KEYS,
    problem::{MAX_HEADER_BYTES, Problem},
    reader::Reader,
};
use crate::{rabbitmq::mqtt, topology::Table};
use serde_json::Value;
use toml::de::DeTable;

/// More than any value in an AMQP table needs for its type and length.
const BYTES_PER_HEADER_VALUE: usize = 10;

/// Above the largest body that any series takes by default, so that a case can show the refusal.
const MAX_SIZE: u64 = 256 << 20;

pub fn read(reader: &mut Reader, case: &DeTable) -> Message {
    let mut message = Message {
        exchange: reader.name_at(case, "exchange").unwrap_or_default(),
        key: reader.name_at(case, "key").unwrap_or_default(),
        headers: read_headers(reader, case),
        mandatory: reader.flag_at(case, "mandatory").unwrap_or(true),
        persistent: reader.flag_at(case, "persistent").unwrap_or(true),
        properties: read_properties(reader, case),
        user: reader.name_at(case, "user"),
        mqtt: reader.name_at(case, "mqtt"),
    };
    if let Some(topic) = &message.mqtt {
        message.exchange = mqtt::EXCHANGE.to_owned();
        message.key = mqtt::routing_key(topic);
        check_mqtt(reader, case, &message);
    }
    message
}

/// Reports what an MQTT client cannot send.
fn check_mqtt(reader: &mut Reader, case: &DeTable, message: &Message) {
    let (Some(item), Some(topic)) = (case.get("mqtt"), &message.mqtt) else {
        return;
    };
    let mut problems = Vec::new();
    if !mqtt::is_topic_name(topic) {
        problems.push(Problem::NotAnMqttTopic);
    }
    for key in ["exchange", "key"] {
        if case.get(key).is_some() {
            problems.push(Problem::BesideMqtt(key));
        }
    }
    if !message.headers.values().all(Value::is_string) {
        problems.push(Problem::MqttHeaderNotText);
    }
    for key in ["mandatory", "persistent"] {
        if case.get(key).is_some() {
            problems.push(Problem::NotInMqtt(key));
        }
    }
    for (key, _) in message.properties.stated() {
        if matches!(key, "priority" | "message_id" | "user_id") {
            problems.push(Problem::NotInMqtt(key));
        }
    }
    if message
        .properties
        .expiration
        .is_some_and(|milliseconds| milliseconds % 1000 != 0)
    {
        problems.push(Problem::MqttExpiryNotSeconds);
    }
    for problem in problems {
        reader.report(item.span(), problem);
    }
}

fn read_properties(reader: &mut Reader, case: &DeTable) -> Properties {
    let Some(table) = reader.table_at(case, "properties") else {
        return Properties::default();
    };
    reader.allow_only(table, PROPERTY_KEYS);
    let priority = read_number(reader, table, "priority", u8::MAX.into());
    Properties {
        expiration: read_number(reader, table, "expiration", i64::MAX.unsigned_abs()),
        priority: priority.and_then(|priority| priority.try_into().ok()),
        message_id: reader.name_at(table, "message_id"),
        correlation_id: reader.name_at(table, "correlation_id"),
        user_id: reader.name_at(table, "user_id"),
        size: read_number(reader, table, "size", MAX_SIZE),
    }
}

/// AMQP carries `expiration` as text, so people write it in quotes too.
fn read_number(reader: &mut Reader, table: &DeTable, key: &'static str, most: u64) -> Option<u64> {
    let item = table.get(key)?;
    let number = match reader.value(item) {
        Value::String(digits) => digits.parse().ok(),
        other => other.as_u64(),
    };
    let number = number.filter(|number| *number <= most);
    if number.is_none() {
        reader.report(item.span(), Problem::OutOfRange { key, most });
    }
    number
}

/// TOML has no null, so headers with AMQP's void value are listed apart, by name.
fn read_headers(reader: &mut Reader, case: &DeTable) -> Table {
    let void_names = reader.names_at(case, "void_headers");
    let mut headers: Table = void_names
        .into_iter()
        .map(|name| (name, Value::Null))
        .collect();
    if let Some(table) = case
        .get("headers")
        .and_then(|item| reader.table(item, "headers"))
    {
        headers.extend(reader.members(table));
    }
    if let Some(item) = case.get("headers").or(case.get("void_headers")) {
        if headers.contains_key(ATTEMPT_HEADER) {
            reader.report(item.span(), Problem::ReservedHeader);
        }
        if table_size(&headers) > MAX_HEADER_BYTES {
            reader.report(item.span(), Problem::HeadersTooLarge);
        }
    }
    headers
}

/// An upper bound on the bytes that `table` takes on the wire.
fn table_size(table: &Table) -> usize {
    table
        .iter()
        .map(|(name, value)| name.len() + value_size(value))
        .sum()
}

fn value_size(value: &Value) -> usize {
    let contents = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(value_size).sum(),
        Value::Object(members) => table_size(members),
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    };
    BYTES_PER_HEADER_VALUE + contents
}
