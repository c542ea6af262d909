//! The ids that tie a message found in a queue to the publish that sent it.

use serde::{Deserialize, Serialize};
use std::fmt;
use uuid::Uuid;

/// Names a message, however often it is published.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MessageId(pub String);

/// Names one publish of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AttemptId(pub Uuid);

impl AttemptId {
    /// A random id.
    pub fn new() -> AttemptId {
        AttemptId(Uuid::new_v4())
    }
}

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
