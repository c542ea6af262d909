//! What the tests of the lab share.

use super::shared_broker;
use serde_json::{Value, json};

/// The lab's publish with the key that its queue is bound by.
pub const ROUTABLE_PUBLISH: &str = "publish --routing-key work.ok --mandatory";
/// The lab's publish with a key that no binding matches.
pub const UNROUTABLE_PUBLISH: &str = "publish --routing-key work.typo --mandatory";
/// Part of the body of the lab's message. A relay that sees it has seen the publish.
pub const LAB_BODY: &str = r#""job":"inert""#;

/// Sets a policy named `foreign` on the lab's queue. `list` is `policies` or `operator-policies`.
pub fn set_foreign_policy(vhost: &str, list: &str, definition: Value) {
    let policy = json!({"pattern": "^lab", "apply-to": "queues", "definition": definition});
    shared_broker().put(&format!("{list}/{vhost}/foreign"), policy);
}

/// Asserts what a ledger row says of a message that was put on the wire.
#[track_caller]
pub fn assert_sent(row: &Value, outcome: &str, decision: &str) {
    assert_eq!(row["sent"], true);
    assert_eq!(row["api_outcome"], outcome);
    assert_eq!(row["decision"], decision);
}

/// Asserts that a ledger row holds an attempt that never reached the wire.
#[track_caller]
pub fn assert_not_sent(row: &Value, outcome: &str) {
    assert_eq!(row["sent"], false);
    assert_eq!(row["api_outcome"], outcome);
    assert_eq!(row["decision"], "hold");
}
