//! Runs the binary in `tests/data`, and edits the shop topology that is kept there.

pub use crate::common::*;

use serde_json::Value;
use std::{
    ffi::OsStr,
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

/// Runs routeproof. `arguments` are split at spaces.
pub fn run(arguments: &str) -> Finished {
    run_with_stdin(arguments, "")
}

pub fn run_with_stdin(arguments: &str, stdin: impl ToString) -> Finished {
    run_arguments(arguments.split_whitespace(), stdin)
}

/// Runs routeproof with arguments that may hold spaces, as the path of a temporary file may.
pub fn run_arguments(
    arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    stdin: impl ToString,
) -> Finished {
    let mut child = Command::new(BINARY)
        .args(arguments)
        .current_dir(project_path("tests/data"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // The write fails if the command refuses its arguments, and ends without reading its input.
    let _ = child
        .stdin
        .take()
        .unwrap()
        .write_all(stdin.to_string().as_bytes());
    Finished::wait_for(child)
}

/// A temporary folder in which a test writes files and runs routeproof.
#[derive(Debug)]
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn empty() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Creates the folders of `name` if need be.
    pub fn write(&self, name: &str, contents: impl ToString) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents.to_string()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs routeproof here. `arguments` are split at spaces.
    pub fn run(&self, arguments: &str) -> Finished {
        self.run_with_env(arguments, &[])
    }

    pub fn run_with_env(&self, arguments: &str, variables: &[(&str, &str)]) -> Finished {
        let child = Command::new(BINARY)
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .env_remove("GITHUB_ACTIONS")
            .envs(variables.iter().copied())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        Finished::wait_for(child.unwrap())
    }
}

/// The text of `shop/base.json`.
pub const SHOP: &str = include_str!("../data/shop/base.json");

/// The definitions in `shop/base.json`.
pub fn shop() -> Value {
    serde_json::from_str(SHOP).unwrap()
}

/// The shop with a further binding to the exchange `orders` for each of `keys`.
pub fn shop_with_bindings(queue: &str, keys: &[&str]) -> Value {
    let mut definitions = shop();
    for key in keys {
        let mut added = binding("orders", queue, key);
        added["vhost"] = "shop".into();
        push(&mut definitions["bindings"], added);
    }
    definitions
}
