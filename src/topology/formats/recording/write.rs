//! Writes a recording: sorted, with one entry on each line, so that a change reads well in a review.

use super::{FORMAT_VERSION, KEY};
use crate::{
    text::is_unprintable,
    topology::{Binding, Exchange, ObjectKey, Queue, recorded::RecordedPublish},
};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// The lists at the top level of the file.
pub const LISTS_OF_DEFINITIONS: [&str; 4] = ["vhosts", "exchanges", "queues", "bindings"];
/// The lists under [`KEY`].
pub const LISTS_OF_SECTION: [&str; 3] = ["publishes", "consumed", "needs"];

/// The entries of a recording. The order in which they are added does not matter, nor do repeats.
#[derive(Default)]
pub struct Writer {
    lines_by_list: BTreeMap<&'static str, BTreeSet<String>>,
}

/// The fields of one entry, in the order in which they are written.
type Fields = Vec<(&'static str, Value)>;

impl Writer {
    pub fn add_vhost(&mut self, vhost: &str) {
        self.add("vhosts", vec![("name", json!(vhost))]);
    }

    pub fn add_exchange(&mut self, vhost: &str, exchange: &Exchange) {
        let fields = vec![
            ("vhost", json!(vhost)),
            ("name", json!(exchange.name)),
            ("type", json!(exchange.kind)),
            ("durable", json!(exchange.durable)),
            ("auto_delete", json!(exchange.auto_delete)),
            ("internal", json!(exchange.internal)),
            ("arguments", json!(exchange.arguments)),
        ];
        self.add("exchanges", fields);
    }

    pub fn add_queue(&mut self, vhost: &str, queue: &Queue) {
        self.add("queues", queue_fields(vhost, queue));
    }

    pub fn add_exclusive_queue(&mut self, vhost: &str, queue: &Queue) {
        let mut fields = queue_fields(vhost, queue);
        fields.push(("exclusive", json!(true)));
        self.add("queues", fields);
    }

    pub fn add_binding(&mut self, vhost: &str, binding: &Binding) {
        let fields = vec![
            ("vhost", json!(vhost)),
            ("source", json!(binding.source)),
            ("destination", json!(binding.destination)),
            ("destination_type", json!(binding.destination_type)),
            ("routing_key", json!(binding.routing_key)),
            ("arguments", json!(binding.arguments)),
        ];
        self.add("bindings", fields);
    }

    pub fn add_publish(&mut self, vhost: &str, publish: &RecordedPublish) {
        let mut fields = vec![
            ("vhost", json!(vhost)),
            ("exchange", json!(publish.exchange)),
            ("key", json!(publish.key)),
        ];
        if !publish.words_with_ids.is_empty() {
            fields.push(("words_with_ids", json!(publish.words_with_ids)));
        }
        let mut headers = publish.headers.clone();
        for name in &publish.headers_not_kept {
            headers.insert(name.clone(), Value::Null);
        }
        headers.sort_keys();
        fields.push(("headers", json!(headers)));

        let void = publish.headers.iter().filter(|(_, value)| value.is_null());
        let void_headers: Vec<_> = void.map(|(name, _)| name).collect();
        if !void_headers.is_empty() {
            fields.push(("void_headers", json!(void_headers)));
        }
        self.add("publishes", fields);
    }

    pub fn add_consumed(&mut self, vhost: &str, queue: &str) {
        let fields = vec![("vhost", json!(vhost)), ("queue", json!(queue))];
        self.add("consumed", fields);
    }

    /// Only an exchange or a queue can be declared passively.
    pub fn add_need(&mut self, vhost: &str, object: &ObjectKey) {
        let named = match object {
            ObjectKey::Exchange(name) => ("exchange", json!(name)),
            ObjectKey::Queue(name) => ("queue", json!(name)),
            _ => return,
        };
        self.add("needs", vec![("vhost", json!(vhost)), named]);
    }

    pub fn whole_text(&self) -> String {
        self.text(json!(true))
    }

    /// The text of a recording that may lack something, and is marked so.
    pub fn partial_text(&self) -> String {
        self.text(json!(false))
    }

    fn text(&self, complete: Value) -> String {
        let definitions = LISTS_OF_DEFINITIONS.map(|name| self.list(name, "  "));
        let section = LISTS_OF_SECTION.map(|name| self.list(name, "    "));
        format!(
            "{{\n{},\n  \"{KEY}\": {{\n    \"format_version\": {FORMAT_VERSION},\n    \
             \"complete\": {complete},\n{}\n  }}\n}}\n",
            definitions.join(",\n"),
            section.join(",\n")
        )
    }

    fn list(&self, name: &str, indent: &str) -> String {
        let Some(lines) = self.lines_by_list.get(name) else {
            return format!("{indent}\"{name}\": []");
        };
        let entries: Vec<_> = lines
            .iter()
            .map(|line| format!("{indent}  {line}"))
            .collect();
        format!("{indent}\"{name}\": [\n{}\n{indent}]", entries.join(",\n"))
    }

    fn add(&mut self, list: &'static str, fields: Fields) {
        let members: Vec<_> = fields
            .iter()
            .map(|(name, value)| format!("\"{name}\": {value}"))
            .collect();
        let line = escaped(&format!("{{{}}}", members.join(", ")));
        self.lines_by_list.entry(list).or_default().insert(line);
    }
}

fn queue_fields(vhost: &str, queue: &Queue) -> Fields {
    vec![
        ("vhost", json!(vhost)),
        ("name", json!(queue.name)),
        ("durable", json!(queue.durable)),
        ("auto_delete", json!(queue.auto_delete)),
        ("arguments", json!(queue.arguments)),
    ]
}

/// Escapes what JSON lets stand in a string, but a terminal would obey or a reader of definitions
/// would take for a placeholder.
fn escaped(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        if is_unprintable(character) {
            safe.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            safe.push(character);
        }
    }
    safe.replace("${", "\\u0024{")
}
