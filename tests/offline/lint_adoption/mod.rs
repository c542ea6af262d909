//! Taking up `lint` on an old system: groups, baselines, settings, SARIF and annotations.

mod baselines;
mod groups;
mod settings;

use crate::support::*;
use serde_json::{Value, json};

fn queue(name: &str, arguments: Value) -> Value {
    json!({"name": name, "durable": true, "auto_delete": false, "arguments": arguments})
}

/// A queue that gets the error `dead-letter-lost`, if `exchange` is not declared.
fn dead_lettering_to(name: &str, exchange: &str) -> Value {
    queue(name, json!({"x-dead-letter-exchange": exchange}))
}

/// Each queue loses its dead letters.
fn losing(names: &[&str]) -> Value {
    let queues: Vec<_> = names
        .iter()
        .map(|name| dead_lettering_to(name, "gone"))
        .collect();
    json!({"queues": queues})
}

/// A folder that holds `definitions.json`.
fn folder_with(definitions: &Value) -> Folder {
    let folder = Folder::empty();
    folder.write("definitions.json", format!("{definitions:#}"));
    folder
}

/// The subjects of the errors in JSON output.
fn errors(lint: &Finished) -> Vec<String> {
    items(&lint.json()["findings"])
        .iter()
        .filter(|finding| finding["severity"] == "error")
        .map(|finding| finding["subject"].as_str().unwrap().to_owned())
        .collect()
}
