//! `diff` of users' permissions, and of what happens beyond shovels and federation.

mod links;
mod permissions;

use crate::support::*;
use serde_json::Value;

/// A folder with `old.json` and `new.json`.
fn sides(old: &Value, new: &Value) -> Folder {
    let folder = Folder::empty();
    folder.write("old.json", format!("{old:#}"));
    folder.write("new.json", format!("{new:#}"));
    folder
}

fn diff(old: &Value, new: &Value, options: &str) -> Finished {
    sides(old, new).run(&format!("diff old.json new.json {options}"))
}

/// `definitions` with another value at a JSON pointer.
fn edited(definitions: &Value, pointer: &str, value: impl Into<Value>) -> Value {
    let mut edited = definitions.clone();
    *edited.pointer_mut(pointer).unwrap() = value.into();
    edited
}

fn in_vhost(vhost: &str, mut object: Value) -> Value {
    object["vhost"] = vhost.into();
    object
}

/// Asserts that the change fails the command until its ids are accepted, and then passes.
fn can_be_accepted(old: &Value, new: &Value) {
    let folder = sides(old, new);
    let first = folder.run("diff old.json new.json --write-accept list");
    assert_ne!(first.code, Some(0));
    folder
        .run("diff old.json new.json --accept list")
        .exits(0)
        .never_prints("Stale");
}

/// Asserts that `source` and its export are equal either way round, and that `remark` is made.
fn equals_its_export(source: &Value, remark: &str) {
    let folder = Folder::empty();
    folder.write("source.json", source);
    folder.write(
        "export.json",
        folder.run("export source.json").exits(0).stdout,
    );
    folder
        .run("diff source.json export.json")
        .exits(0)
        .prints(remark);
    folder
        .run("diff export.json source.json")
        .exits(0)
        .prints(remark);
}
