//! What `diff` calls a risk, and when a comparison is complete.

mod completeness;
mod refusals;
mod risks;

use crate::support::*;
use serde_json::Value;

/// A folder that has `old.json` and `new.json`.
fn pair(old: &Value, new: &Value) -> Folder {
    let folder = Folder::empty();
    folder.write("old.json", format!("{old:#}"));
    folder.write("new.json", format!("{new:#}"));
    folder
}

fn diff(old: &Value, new: &Value, flags: &str) -> Finished {
    pair(old, new).run(&format!("diff old.json new.json {flags}"))
}

/// `definitions` with `value` at the JSON `pointer`, which must exist.
fn edited(definitions: &Value, pointer: &str, value: impl Into<Value>) -> Value {
    let mut edited = definitions.clone();
    *edited.pointer_mut(pointer).unwrap() = value.into();
    edited
}
