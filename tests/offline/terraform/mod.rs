//! Tests of Terraform as a topology: folders, plans, state and definitions templates.

mod folders;
mod fuzz;
mod limits;
mod opentofu;
mod plans;
mod providers;
mod templates;
mod unknown;

use crate::support::{Finished, Folder, items};
use serde_json::Value;

/// A folder whose `main.tf` has this text.
fn module(text: &str) -> Folder {
    let folder = Folder::empty();
    folder.write("main.tf", text);
    folder
}

/// A queue whose name is the expression `name`. It takes six lines.
fn queue(label: &str, name: &str) -> String {
    format!(
        "resource \"rabbitmq_queue\" \"{label}\" {{\n  name = {name}\n  settings {{\n    durable = true\n  }}\n}}\n"
    )
}

/// The names in one section of what `export` printed, sorted.
#[track_caller]
fn names(export: Finished, section: &str) -> Vec<String> {
    let definitions = export.exits(0).json();
    let name = |object: &Value| object["name"].as_str().unwrap().to_owned();
    let mut names: Vec<_> = items(&definitions[section]).iter().map(name).collect();
    names.sort();
    names
}

#[track_caller]
fn queues(export: Finished) -> Vec<String> {
    names(export, "queues")
}

/// The object of this name in one section of definitions.
#[track_caller]
fn named<'j>(definitions: &'j Value, section: &str, name: &str) -> &'j Value {
    let mut objects = items(&definitions[section]).iter();
    objects.find(|object| object["name"] == name).unwrap()
}
