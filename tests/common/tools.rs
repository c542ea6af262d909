//! Other people's programs that the tests run. They are installed when they are first needed.

#![allow(dead_code, reason = "each test program needs only some of them")]

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Mutex, PoisonError},
};

static INSTALLING: Mutex<()> = Mutex::new(());

/// The path of `helm`, `kustomize` or `tofu`.
pub fn infrastructure(program: &str) -> PathBuf {
    installed("infrastructure").join("bin").join(program)
}

/// A folder whose `bin/python` has pika and Celery, and whose `node_modules` has amqplib.
pub fn clients() -> PathBuf {
    installed("clients")
}

fn installed(part: &str) -> PathBuf {
    let _only_one = INSTALLING.lock().unwrap_or_else(PoisonError::into_inner);
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/install-test-tools");
    let output = Command::new(script)
        .arg(part)
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(output.status.success(), "cannot install the {part} tools");
    Path::new(String::from_utf8(output.stdout).unwrap().trim()).join(part)
}
