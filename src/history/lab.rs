//! The records and fields that only the lab writes.

use serde::{Deserialize, Serialize};

/// What the lab adds to a row of the ledger.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LabFields {
    pub batch: String,
    pub intended_exchange: String,
    pub intended_routing_key: String,
    pub publisher_confirms: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub routing_evidence: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue_before: Option<QueueSnapshot>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue_after: Option<QueueSnapshot>,
    pub topology_checked: bool,
    /// Each way in which somebody else had disturbed the lab's exchange or queue.
    pub interference: Vec<String>,
}

/// What the lab adds to a receipt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LabReceipt {
    pub batch: String,
    pub phase: String,
    pub delivery_tag: u64,
    pub redelivered: bool,
    pub message_id: Option<String>,
    /// Left out for a foreign message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body_utf8: Option<String>,
    pub identity_match: bool,
}

/// The state of the lab's queue at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueueSnapshot {
    pub ts: String,
    pub batch: String,
    pub phase: String,
    pub exchange: String,
    pub queue: String,
    /// As the management API reports it.
    pub queue_type: Option<String>,
    pub binding_key: String,
    pub message_count: u32,
    pub consumer_count: u32,
    pub topology_checked: bool,
    pub interference: Vec<String>,
}

/// The result of one scenario of `matrix`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScenarioSummary {
    pub scenario: String,
    pub exchange: String,
    pub routing_key: String,
    pub mandatory: bool,
    pub publish_exit: u8,
    pub expected_publish_exit: u8,
    pub predrain_message_count: u32,
    pub expected_received_count: u32,
    pub lab_expectation_met: bool,
}
