//! The records of `snapshots.jsonl`.

use super::{AttemptId, Intent, StoredCase};
use crate::{exit::Exit, rabbitmq::Fate, topology::Table};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "kebab-case")]
pub enum Record {
    Run(Run),
    Broker(BrokerInfo),
    Case(Planned),
    Caveat(Caveat),
    Stage(Stage),
    Intent(Intent),
    /// Helper messages are about to be sent straight to queues. All copies share this id.
    Marker {
        publish_attempt_id: AttemptId,
    },
    /// Copies of a marker were taken from this many queues.
    MarkerReceipt {
        publish_attempt_id: AttemptId,
        copies: usize,
    },
    Receipt(Receipt),
    Step {
        case: usize,
        hop: usize,
        fate: Fate,
    },
    Fact(Fact),
    /// Every queue was emptied behind a barrier, so what these cases did not reach is proved.
    Observed {
        cases: Vec<usize>,
    },
    Explanation(Explanation),
    Coverage(Coverage),
    Problem(Problem),
    /// A limit of this run, such as something that was not checked or a bounded wait.
    Note {
        text: String,
    },
    Environment(Table),
    Queue(QueueSnapshot),
    /// A `reset` failed. `status` is always `setup_error`.
    SetupError {
        phase: String,
        status: String,
        exception: String,
    },
    Reset {
        discarded_messages: u32,
    },
    /// A receipt proved that an attempt on hold had arrived.
    Resolved {
        publish_attempt_id: AttemptId,
    },
    ScenarioSummary(ScenarioSummary),
}

impl Record {
    pub fn intent(&self) -> Option<&Intent> {
        if let Record::Intent(intent) = self {
            Some(intent)
        } else {
            None
        }
    }

    pub fn receipt(&self) -> Option<&Receipt> {
        if let Record::Receipt(receipt) = self {
            Some(receipt)
        } else {
            None
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub ts: String,
    pub command: String,
    pub contract: Option<String>,
    pub definitions: Option<String>,
    pub vhost: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BrokerInfo {
    pub rabbitmq_version: String,
    pub erlang_version: String,
    /// `None` when the broker does not tell this user.
    pub plugins: Option<Vec<String>>,
    /// `host:port`.
    pub address: String,
    pub private_node: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Planned {
    pub index: usize,
    /// The drill that this case is a part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drill: Option<String>,
    #[serde(flatten)]
    pub case: StoredCase,
}

/// From this hop on, the case's result is a matter of chance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Caveat {
    pub case: usize,
    pub hop: usize,
    pub reason: String,
}

/// One clone of a topology in one sandbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    /// Also the prefix of this stage's topology files.
    pub name: String,
    pub vhost: String,
    pub alterations: Vec<Alteration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alteration {
    pub subject: String,
    pub line: usize,
    pub change: String,
}

/// A message that was taken from a queue. Of a foreign message only the digest is kept.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Receipt {
    pub ts: String,
    pub queue: String,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LabReceipt {
    pub batch: String,
    pub phase: String,
    pub delivery_tag: u64,
    pub redelivered: bool,
    pub message_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body_utf8: Option<String>,
    pub identity_match: bool,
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

/// Why the model thinks that a hop went as it did. It has no part in the verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub case: usize,
    pub reasons: Vec<Located>,
    /// A tree, flattened: each entry with its depth.
    pub route: Vec<(usize, Located)>,
    /// The missing and unexpected queues for which `reasons` has an entry. Only the reports of the
    /// run itself need this, so it is not stored.
    #[serde(skip)]
    pub explained_queues: Vec<String>,
}

/// Text about a line of the definitions file, or about none if `line` is 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Located {
    pub text: String,
    pub line: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coverage {
    pub total: usize,
    pub unnoticed: Vec<Located>,
    pub minimum_percent: Option<f64>,
}

impl Coverage {
    pub fn percent(&self) -> f64 {
        let noticed = self.total.saturating_sub(self.unnoticed.len());
        if self.total == 0 {
            100.0
        } else {
            (100 * noticed) as f64 / self.total as f64
        }
    }
}

/// Something that decides the run as a whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub exit: Exit,
    pub message: String,
}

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
