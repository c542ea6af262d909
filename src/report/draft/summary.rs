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
    pub active_cases: usize,
    pub commented_out_cases: usize,
    /// Of the active cases.
    pub coverage: Coverage,
    pub series: Series,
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
            "cases": self.active_cases,
            "unpredictable": self.commented_out_cases,
            "coverage_percent": self.coverage.percent(),
            "rabbitmq": self.series.to_string(),
        })
    }

    fn what_was_written(&self) -> String {
        let mut text = format!(
            "Wrote {} to {}",
            count(self.active_cases, "case"),
            self.path
        );
        if self.commented_out_cases > 0 {
            text += &format!(
                ", and {} more as comments since they are unpredictable",
                self.commented_out_cases
            );
        }
        let total = self.coverage.total;
        let guarded = total - self.coverage.unnoticed.len();
        format!(
            "{text}. They guard {guarded} of {total} bindings, alternates and dead-letter routes."
        )
    }

    fn what_to_do(&self) -> String {
        format!(
            "The draft records today's behaviour, right or wrong. Review it, then run: \
             routeproof check {}",
            self.path
        )
    }
}
