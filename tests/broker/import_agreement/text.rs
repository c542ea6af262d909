//! A JSON object as text, which may repeat a key as no JSON value can.

use serde_json::json;
use std::fmt;

/// Each key with the JSON text of its value, in the order in which they are written.
#[derive(Clone, Default)]
pub struct Object(pub Vec<(String, String)>);

impl Object {
    pub fn with(mut self, key: &str, json: impl ToString) -> Object {
        self.add(key, json);
        self
    }

    pub fn with_string(self, key: &str, text: &str) -> Object {
        self.with(key, json!(text))
    }

    /// Adds the key, even if the object has it.
    pub fn add(&mut self, key: &str, json: impl ToString) {
        self.0.push((key.to_owned(), json.to_string()));
    }

    pub fn set(&mut self, key: &str, json: impl ToString) {
        self.remove(key);
        self.add(key, json);
    }

    pub fn remove(&mut self, key: &str) {
        self.0.retain(|(written, _)| written != key);
    }

    /// The same members as a list of pairs, as old exports write a table.
    pub fn as_pairs(&self) -> String {
        list(
            self.0
                .iter()
                .map(|(key, value)| format!("[{},{value}]", json!(key))),
        )
    }
}

pub fn list(items: impl IntoIterator<Item: ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    format!("[{}]", items.join(","))
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members: Vec<_> = self
            .0
            .iter()
            .map(|(key, value)| format!("{}:{value}", json!(key)))
            .collect();
        write!(f, "{{{}}}", members.join(","))
    }
}
