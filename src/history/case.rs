//! A case as it is stored.
//!
//! These types mirror a contract's, and are kept apart from them so that a contract can gain keys
//! without changing what stored bundles mean.

use crate::{
    rabbitmq::{Action, Outcome},
    topology::{QueueName, Table},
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
    /// The included file that has the case. `None` for the run's own contract.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Where it is published. `None` for the vhost of the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vhost: Option<String>,
    /// Whether shovels and federation run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub links: bool,
    pub message: StoredMessage,
    pub outcome: Outcome,
    /// The queues that must each get one copy of the publish, sorted.
    pub queues: Vec<QueueName>,
    #[serde(default, skip_serializing_if = "StoredRules::is_exact")]
    pub rules: StoredRules,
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
    /// Under their keys in a contract.
    #[serde(default, skip_serializing_if = "Table::is_empty")]
    pub properties: Table,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mqtt: Option<String>,
}

/// Something that happens to the copy in `queue`, and where it must go next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredStep {
    pub action: Action,
    pub queue: QueueName,
    /// The queues that must each get one copy, sorted.
    pub queues: Vec<QueueName>,
    #[serde(default, skip_serializing_if = "StoredRules::is_exact")]
    pub rules: StoredRules,
    /// The routing key that the copy must then carry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The copy must not leave its queue.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stays: bool,
    /// In the contract; 0 for a step that routeproof made itself.
    pub line: usize,
}

/// What a case or a step asks of the queues that it does not list as getting a copy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StoredRules {
    /// Whether other queues may get a copy.
    pub allows_others: bool,
    /// Names or globs of queues that must get none.
    pub never: Vec<QueueName>,
    /// Exactly one of these must get a copy, if there are any.
    pub one_of: Vec<QueueName>,
}

impl StoredRules {
    /// Whether the listed queues are all there is to it: no other may get a copy.
    pub fn is_exact(&self) -> bool {
        *self == StoredRules::default()
    }
}
