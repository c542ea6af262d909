//! What routeproof makes of a file: its findings, and the objects that it expects an import to create.

use crate::support::*;
use serde_json::Value;
use std::process::Child;

pub enum Reading {
    /// It ended with exit 2, and predicts nothing.
    Declined,
    Read {
        findings: Vec<Value>,
        /// Each has a `kind`, such as `queues`, and the `object`.
        objects: Vec<Value>,
    },
}

impl Reading {
    /// Starts `lint`, whose trace names each object that it expects.
    pub fn start(workspace: &Workspace, text: &str) -> Child {
        workspace.write("definitions.json", text);
        workspace
            .command(BINARY)
            .env("ROUTEPROOF_LOG", "trace")
            .args([
                "lint",
                "definitions.json",
                "--format",
                "json",
                "--rabbitmq",
                &series(),
            ])
            .spawn()
            .unwrap()
    }

    pub fn finish(lint: Child) -> Reading {
        let lint = Finished::wait_for(lint);
        if lint.code == Some(2) {
            return Reading::Declined;
        }
        assert!(matches!(lint.code, Some(0 | 22 | 26)), "{}", lint.stderr);
        let objects = lint
            .stderr
            .lines()
            .filter_map(|line| line.split_once("the import creates "))
            .map(|(_, json)| serde_json::from_str(json).unwrap())
            .collect();
        Reading::Read {
            findings: items(&lint.json()["findings"]).to_vec(),
            objects,
        }
    }
}

/// Whether the finding says that this broker refuses the file. It has no vhost that a file does not declare.
pub fn is_refusal(finding: &Value) -> bool {
    finding["code"] == "import-refused"
        || finding["code"] == "binding-target-missing"
        || finding["code"] == "vhost-undeclared"
}

/// The import declares exchanges side by side, and then queues. So of two different declarations
/// either may stand, and the other is never checked.
pub fn is_race(finding: &Value) -> bool {
    finding["message"]
        .as_str()
        .unwrap()
        .contains("is declared differently")
}
