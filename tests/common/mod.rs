//! What the offline tests and the broker tests both use.

mod finished;
pub mod tools;
pub mod transcript;

pub use finished::Finished;

use serde_json::{Value, json};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// The binary under test.
pub const BINARY: &str = env!("CARGO_BIN_EXE_routeproof");

/// The full path of a file or folder in the repository.
pub fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Copies everything in `from` into `to`, which is created if need be.
pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let path = entry.unwrap().path();
        let target = to.join(path.file_name().unwrap());
        if path.is_dir() {
            copy_folder(&path, &target);
        } else {
            fs::copy(path, target).unwrap();
        }
    }
}

/// The rows of a JSON Lines file in `tests/data`.
pub fn data_rows(name: &str) -> Vec<Value> {
    let text = fs::read_to_string(project_path("tests/data").join(name)).unwrap();
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The items of a JSON list.
#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// Adds `item` to a JSON list.
#[track_caller]
pub fn push(list: &mut Value, item: Value) {
    list.as_array_mut().unwrap().push(item);
}

/// A binding of `queue` to `exchange`, as a definitions file has it.
pub fn binding(exchange: &str, queue: &str, key: &str) -> Value {
    json!({
        "source": exchange,
        "destination": queue,
        "destination_type": "queue",
        "routing_key": key,
    })
}
