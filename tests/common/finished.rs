//! A command that has ended, and assertions on what it did.

use serde_json::Value;
use std::process::Child;

/// The assertions return `self`, so that a test can chain them.
pub struct Finished {
    /// `None` if a signal ended the command.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Waits for a child whose stdout and stderr are pipes.
    pub fn wait_for(child: Child) -> Finished {
        let output = child.wait_with_output().unwrap();
        Finished {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Finished {
        assert_eq!(self.code, Some(code), "{}", self.excerpt());
        self
    }

    /// Asserts that `text` is in stdout or stderr.
    #[track_caller]
    pub fn prints(self, text: &str) -> Finished {
        assert!(self.contains(text), "no `{text}` in:\n{}", self.excerpt());
        self
    }

    /// Asserts that `text` is in neither stdout nor stderr.
    #[track_caller]
    pub fn never_prints(self, text: &str) -> Finished {
        assert!(!self.contains(text), "`{text}` in:\n{}", self.excerpt());
        self
    }

    /// Parses stdout.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("{error}:\n{}", self.excerpt()),
        }
    }

    fn contains(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    /// The start of the output, for the message of a failed assertion.
    fn excerpt(&self) -> String {
        format!("{:.6000}\n{:.3000}", self.stdout, self.stderr)
    }
}
