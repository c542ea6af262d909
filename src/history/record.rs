//! The kinds of record in `snapshots.jsonl`.

use super::{
    AttemptId, BrokerInfo, Caveat, Coverage, Explanation, Fact, ImportRefusals, Intent, Planned,
    Problem, QueueSnapshot, Receipt, Run, ScenarioSummary, Selection, Stage,
};
use crate::{
    rabbitmq::Fate,
    topology::{QueueName, Table},
};
use serde::{Deserialize, Serialize};

/// One line of `snapshots.jsonl`. A `case` field is the index of a [`Planned`] case, and a `hop`
/// is 0 for the case's publish and n for its nth step.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "kebab-case")]
pub enum Record {
    Run(Run),
    Broker(BrokerInfo),
    Selection(Selection),
    /// The file of the run's folder that is the `copy` of the contract file at `path`.
    ContractFile {
        path: String,
        copy: String,
    },
    /// The queues to which each entry of a `never` is held, as the cases with this `vhost` name them.
    Queues {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        vhost: Option<String>,
        names: Vec<QueueName>,
    },
    ImportRefused(ImportRefusals),
    Case(Planned),
    Caveat(Caveat),
    /// Something that is said beside a case's verdict, and has no part in it.
    CaseNote {
        case: usize,
        text: String,
    },
    Stage(Stage),
    Intent(Intent),
    /// Markers are about to be sent straight to queues, all under this id. A marker that comes back
    /// has been behind everything that its queue took before it.
    Marker {
        publish_attempt_id: AttemptId,
    },
    /// Copies of a marker were taken from this many queues.
    MarkerReceipt {
        publish_attempt_id: AttemptId,
        copies: usize,
    },
    Receipt(Receipt),
    /// What a step of a case did to the copy in its queue.
    Step {
        case: usize,
        hop: usize,
        fate: Fate,
    },
    Fact(Fact),
    /// Every queue was emptied up to a marker, so a queue without a receipt for one of these cases
    /// did not get its message. A case is held until such a record names it.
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
    /// The output of `env`.
    Environment(Table),
    Queue(QueueSnapshot),
    /// A `reset` failed. `status` is always `setup_error`.
    SetupError {
        phase: String,
        status: String,
        exception: String,
    },
    /// A `reset` succeeded.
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
        match self {
            Record::Intent(intent) => Some(intent),
            _ => None,
        }
    }

    pub fn receipt(&self) -> Option<&Receipt> {
        match self {
            Record::Receipt(receipt) => Some(receipt),
            _ => None,
        }
    }
}
