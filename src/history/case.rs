//! A case as it is stored.
//!
//! These types mirror a contract's, and are kept apart from them so that a contract can gain keys
//! without changing what stored bundles mean.

use crate::{
    rabbitmq::{Action, Outcome},
    topology::Table,
};
use serde::{Deserialize, Serialize};

/// A case that the run is going to test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Planned {
    /// The number by which other records name this case.
    pub index: usize,
    /// The drill that this case is a part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drill: Option<String>,
    #[serde(flatten)]
    pub case: StoredCase,
}

/// One message, and where it must go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredCase {
    pub name: String,
    /// In the contract; 0 for a case that routeproof made itself.
    pub line: usize,
    pub message: StoredMessage,
    pub outcome: Outcome,
    /// The exact queues that the publish must reach, sorted.
    pub queues: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub then: Vec<StoredStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredMessage {
    pub exchange: String,
    pub key: String,
    /// A null value is an AMQP void.
    #[serde(default, skip_serializing_if = "Table::is_empty")]
    pub headers: Table,
    pub mandatory: bool,
    pub persistent: bool,
}

/// Something that happens to the copy in `queue`, and the exact queues that it must reach next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredStep {
    pub action: Action,
    pub queue: String,
    /// Sorted. Empty means that the copy is lost.
    pub queues: Vec<String>,
    /// The routing key that the copy must then carry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The copy must not leave its queue.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stays: bool,
    /// In the contract; 0 for a step that routeproof made itself.
    pub line: usize,
}
