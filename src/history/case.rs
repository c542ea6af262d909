//! A case as it is stored.
//!
//! These types mirror a contract's, and are kept apart from them so that a contract can gain keys
//! without changing what stored bundles mean.

use crate::{
    rabbitmq::{Action, Outcome},
    topology::Table,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredCase {
    pub name: String,
    /// In the contract; 0 for a case that routeproof made itself.
    pub line: usize,
    pub message: StoredMessage,
    pub outcome: Outcome,
    /// Sorted.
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
