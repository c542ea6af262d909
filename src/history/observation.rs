//! Records of what was found on the broker.

use super::{AttemptId, LabReceipt};
use crate::topology::QueueName;
use serde::{Deserialize, Serialize};

/// A message that was taken from a queue. Of a foreign message only the digest is kept.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Receipt {
    pub ts: String,
    /// As the case whose message it is would name it.
    pub queue: QueueName,
    /// From the message's header. `None` if it has none, or one that is not an id.
    pub publish_attempt_id: Option<AttemptId>,
    pub body_sha256: String,
    pub routing_key: Option<String>,
    /// 0 after the publish, and n after the case's nth step.
    pub hop: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deaths: Vec<Death>,
    #[serde(flatten)]
    pub lab: Option<Box<LabReceipt>>,
}

/// An entry of the `x-death` header.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Death {
    pub queue: String,
    pub reason: String,
    pub count: i64,
}

/// Something beside the outcome and the queues that a drill must show.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fact {
    pub case: usize,
    pub what: String,
    pub expected: String,
    pub observed: String,
}

impl Fact {
    pub fn is_as_expected(&self) -> bool {
        self.expected == self.observed
    }
}
