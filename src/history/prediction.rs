//! Records of what the model says about a run. None of them can make a case pass.

use crate::topology::QueueName;
use serde::{Deserialize, Serialize};

/// From this hop on, the case's result is a matter of chance, so the case is held.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Caveat {
    pub case: usize,
    pub hop: usize,
    pub reason: String,
}

/// Why the model thinks that a case failed. It has no part in the verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub case: usize,
    pub reasons: Vec<Located>,
    /// The message's route as a flattened tree. Each entry is stored as a pair, its depth first.
    pub route: Vec<(usize, Located)>,
    /// The missing and unexpected queues for which `reasons` has an entry. Only the reports of the
    /// run itself need this, so it is not stored.
    #[serde(skip)]
    pub explained_queues: Vec<QueueName>,
    /// Each object that `reasons` blame, once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
}

/// An object of the topology that the model holds responsible for a failed case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cause {
    /// A digest of the object's key. Within a run, cases that blame one object have the same.
    pub id: String,
    pub object: Located,
    /// The queues that got no copy because of it.
    pub missing: Vec<QueueName>,
    /// The queues that got a copy because of it, and should not have.
    pub unexpected: Vec<QueueName>,
    /// Its neighbourhood as SVG, for the first case that blames it. `report.html` takes this as
    /// markup, so it must never be read from a file, and is not stored.
    #[serde(skip)]
    pub svg: Option<String>,
}

/// Text about a line of a source, or about none if `line` is 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Located {
    pub text: String,
    /// `None` where the run's `definitions` is the one file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub line: usize,
}

/// How many of the topology's routes could not be removed without a case noticing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coverage {
    /// The number of routes.
    pub total: usize,
    /// The routes whose removal no case would notice.
    pub unnoticed: Vec<Located>,
    /// From `--min-coverage`. The run fails below it.
    pub minimum_percent: Option<f64>,
}

impl Coverage {
    /// A topology without routes is covered in full.
    pub fn percent(&self) -> f64 {
        if self.total == 0 {
            return 100.0;
        }
        let noticed = self.total.saturating_sub(self.unnoticed.len());
        (100 * noticed) as f64 / self.total as f64
    }
}
