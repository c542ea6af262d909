//! What `init` prints when it has written a contract.

use crate::{
    history::Coverage,
    rabbitmq::Series,
    text::{count, markdown, printable},
};
use serde_json::{Value, json};

pub struct Summary {
    /// The contract's file, as the user named it.
    pub path: String,
    pub change: Change,
    /// Those that were written.
    pub active_cases: usize,
    pub commented_out_cases: usize,
    /// Of the whole contract.
    pub coverage: Coverage,
    pub series: Series,
}

pub enum Change {
    Created,
    Appended {
        /// The file itself, or the one that names its topology.
        contract_to_check: String,
    },
}

impl Summary {
    pub fn human(&self) -> String {
        format!(
            "{}\n{}\n",
            printable(&self.what_was_written()),
            printable(&self.what_to_do())
        )
    }

    pub fn markdown(&self) -> String {
        format!(
            "{}\n\n{}\n",
            markdown(&self.what_was_written()),
            markdown(&self.what_to_do())
        )
    }

    pub fn json(&self) -> Value {
        json!({
            "contract": self.path,
            "appended": matches!(self.change, Change::Appended { .. }),
            "cases": self.active_cases,
            "unpredictable": self.commented_out_cases,
            "coverage_percent": self.coverage.percent(),
            "rabbitmq": self.series.to_string(),
        })
    }

    fn what_was_written(&self) -> String {
        let cases = count(self.active_cases, "case");
        let path = &self.path;
        let total = self.coverage.total;
        let guarded = total - self.coverage.unnoticed.len();
        let share = format!("{guarded} of {total} bindings, alternates and dead-letter routes");
        match self.change {
            Change::Created if self.commented_out_cases > 0 => format!(
                "Wrote {cases} to {path}, and {} more as comments since they are unpredictable. \
                 They guard {share}.",
                self.commented_out_cases
            ),
            Change::Created => format!("Wrote {cases} to {path}. They guard {share}."),
            Change::Appended { .. } if self.active_cases == 0 => {
                format!("Added no case to {path}. The contract guards {share}.")
            }
            Change::Appended { .. } => {
                format!("Added {cases} to {path}. The contract guards {share}.")
            }
        }
    }

    fn what_to_do(&self) -> String {
        match &self.change {
            Change::Created => format!(
                "The draft records today's behaviour, right or wrong. Review it, then run: \
                 routeproof check {}",
                self.path
            ),
            Change::Appended { contract_to_check } if self.active_cases > 0 => format!(
                "What was added records today's behaviour, right or wrong. Review it, then run: \
                 routeproof check {contract_to_check}"
            ),
            Change::Appended { .. } if self.coverage.unnoticed.is_empty() => {
                "Nothing is missing.".into()
            }
            Change::Appended { contract_to_check } => format!(
                "No case was found that would guard the rest. To list them, run: routeproof check \
                 --offline {contract_to_check}"
            ),
        }
    }
}
