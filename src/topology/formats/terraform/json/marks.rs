//! Turns the attributes of a resource in JSON into a value, with what is unknown or sensitive marked.

use crate::topology::formats::terraform::value::{Cause, Entries, Outcome, Reason, Value, json};
use serde_json::{Value as Json, json};

/// `unknown` and `sensitive` have the shape of `values`, with `true` for what they mark. A plan
/// leaves an unknown value out of `values`, where it would look like one that is not set.
pub fn marked(values: &Json, unknown: &Json, sensitive: &Json) -> Outcome {
    if *unknown == true {
        return Ok(Value::unknown(Reason::new(Cause::AfterApply)));
    }
    let value = match values {
        Json::Array(items) => {
            let mut marked_items = Vec::new();
            let length = items.len().max(unknown.as_array().map_or(0, Vec::len));
            for at in 0..length {
                marked_items.push(marked(&values[at], &unknown[at], &sensitive[at])?);
            }
            Value::tuple(marked_items)?
        }
        Json::Object(members) => {
            let mut entries = Entries::new();
            let unknown_keys = unknown.as_object().into_iter().flat_map(|keys| keys.keys());
            let absent_keys = unknown_keys.filter(|key| !members.contains_key(*key));
            for key in members.keys().chain(absent_keys) {
                let member = marked(&values[key], &unknown[key], &sensitive[key])?;
                entries.insert(key.as_str().into(), member);
            }
            Value::object(entries)?
        }
        Json::Null if has_mark(unknown) => Value::unknown(Reason::new(Cause::AfterApply)),
        simple => json::to_value(simple)?,
    };
    Ok(if *sensitive == true {
        value.into_secret()
    } else {
        value
    })
}

fn has_mark(marks: &Json) -> bool {
    match marks {
        Json::Array(items) => items.iter().any(has_mark),
        Json::Object(members) => members.values().any(has_mark),
        simple => *simple == true,
    }
}

/// Raw state lists the paths of what is sensitive. This gives them the shape of `values`.
pub fn from_paths(paths: &Json, values: &Json) -> Json {
    let paths = paths.as_array().into_iter().flatten();
    let pointers: Vec<String> = paths.filter_map(pointer).collect();
    if pointers.is_empty() {
        return Json::Null;
    }
    let mut marks = unmarked(values);
    for pointer in pointers {
        if let Some(mark) = marks.pointer_mut(&pointer) {
            *mark = json!(true);
        }
    }
    marks
}

/// A step has the name of an attribute for its `value`, or an object with a key or an index.
fn pointer(path: &Json) -> Option<String> {
    let mut pointer = String::new();
    for step in path.as_array()? {
        pointer.push('/');
        pointer += &match step["value"].get("value").unwrap_or(&step["value"]) {
            Json::String(key) => key.replace('~', "~0").replace('/', "~1"),
            index => index.to_string(),
        };
    }
    Some(pointer)
}

fn unmarked(values: &Json) -> Json {
    match values {
        Json::Array(items) => items.iter().map(unmarked).collect(),
        Json::Object(members) => {
            let members = members.iter();
            members
                .map(|(key, member)| (key.clone(), unmarked(member)))
                .collect()
        }
        _ => Json::Null,
    }
}
