//! What `check --update` changed in the contract, or refused to.

use crate::{
    contract::edit::{CaseEdit, Change},
    exit::Exit,
    source::Location,
    text::{count, markdown, printable, shown, some_of},
};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// How many cases are shown to people. JSON has them all.
const MAX_SHOWN: usize = 50;

pub struct Update {
    pub cases: Vec<UpdatedCase>,
    /// Whether the files were rewritten. They are not if there is a loss that was not accepted.
    pub is_written: bool,
    /// How many cases fail in a way that no update can mend.
    pub still_failing: usize,
    /// How many cases have no answer.
    pub held: usize,
    /// How the command ends.
    pub exit: Exit,
}

pub struct UpdatedCase {
    /// Where the case stood before the update.
    pub location: Location,
    pub edit: CaseEdit,
    /// Each step as it was written, such as `reject billing`.
    pub steps: Vec<String>,
}

impl Update {
    pub fn human(&self) -> String {
        let mut text = String::from("\n");
        for case in self.shown() {
            let heading = format!("{}   {}", case.edit.name, case.location);
            text += &format!("{}  {}\n", self.label(case), printable(&heading));
            for line in case.lines() {
                text += &format!("  {}\n", printable(&line));
            }
        }
        for line in self.closing() {
            text += &format!("{line}\n");
        }
        text
    }

    pub fn markdown(&self) -> String {
        let mut text = String::from("\n### Update\n\n");
        for case in self.shown() {
            let line = format!(
                "{} ({}): {}",
                case.edit.name,
                case.location,
                case.lines().join("; ")
            );
            text += &format!("- **{}** {}\n", self.label(case), markdown(&line));
        }
        format!("{text}\n{}\n", markdown(&self.closing().join(" ")))
    }

    /// Adds the update's keys to the JSON of its check.
    pub fn add_to(&self, report: &mut Value) {
        let edits: Value = self.cases.iter().flat_map(UpdatedCase::json).collect();
        report["updated"] = json!([]);
        report["update_refused"] = json!([]);
        report[if self.is_written {
            "updated"
        } else {
            "update_refused"
        }] = edits;
        report["exit_code"] = self.exit.code().into();
    }

    /// Losses come first. A refused update shows only them.
    fn shown(&self) -> Vec<&UpdatedCase> {
        let mut cases: Vec<_> = self
            .cases
            .iter()
            .filter(|case| self.is_written || case.edit.has_loss())
            .collect();
        cases.sort_by_key(|case| !case.edit.has_loss());
        cases.truncate(MAX_SHOWN);
        cases
    }

    fn label(&self, case: &UpdatedCase) -> &'static str {
        match (self.is_written, case.edit.has_loss()) {
            (false, _) => "LOSS",
            (true, true) => "UPDATED, WITH A LOSS",
            (true, false) => "UPDATED",
        }
    }

    fn closing(&self) -> Vec<String> {
        let files: BTreeSet<_> = self.cases.iter().map(|case| &case.location.file).collect();
        let losses = self
            .cases
            .iter()
            .filter(|case| case.edit.has_loss())
            .count();
        let mut lines = vec![if !self.is_written {
            format!(
                "No file was changed: {} would lose a queue, a step or a confirm. \
                 If that is meant, run this again with --accept-loss.",
                count(losses, "case")
            )
        } else if self.cases.is_empty() {
            "Nothing was updated.".to_owned()
        } else {
            format!(
                "Updated {} in {}.",
                count(self.cases.len(), "case"),
                count(files.len(), "file")
            )
        }];
        if self.is_written && !self.cases.is_empty() {
            lines.push("Names are left as they were, so correct any that no longer fit.".into());
        }
        if self.still_failing > 0 {
            lines.push(format!(
                "Still failing: {}. An update changes no `reaches`, `never` or `one_of`, \
                 and cannot expect two copies in one queue.",
                count(self.still_failing, "case")
            ));
        }
        if self.held > 0 {
            lines.push(format!("Without an answer: {}. What is held is never updated; run `routeproof check` to see why.", count(self.held, "case")));
        }
        lines
    }
}

impl UpdatedCase {
    fn lines(&self) -> Vec<String> {
        self.edit
            .changes
            .iter()
            .map(|change| self.line(change))
            .collect()
    }

    fn line(&self, change: &Change) -> String {
        let what = match change {
            Change::Outcome { from, to } => format!("outcome {} -> {}", from.name(), to.name()),
            Change::Queues { added, removed, .. } => {
                let lists = [("added", added), ("removed", removed)];
                let lists = lists.iter().filter(|(_, names)| !names.is_empty());
                let parts: Vec<_> = lists
                    .map(|(verb, names)| format!("{verb} {}", some_of(names)))
                    .collect();
                format!("queues: {}", parts.join("; "))
            }
            Change::Key {
                from, to: Some(to), ..
            } => format!("key {} -> {}", shown(from), shown(to)),
            Change::Key { from, to: None, .. } => format!("key {} removed", shown(from)),
            Change::StepRemoved { .. } => "step removed".to_owned(),
        };
        match change
            .hop()
            .checked_sub(1)
            .and_then(|step| self.steps.get(step))
        {
            Some(step) => format!("then {step}: {what}"),
            None => what,
        }
    }

    fn json(&self) -> Vec<Value> {
        let entry = |change: &Change| {
            let mut entry = match change {
                Change::Outcome { from, to } => {
                    json!({"change": "outcome", "from": from, "to": to})
                }
                Change::Queues { added, removed, .. } => {
                    json!({"change": "queues", "added": added, "removed": removed})
                }
                Change::Key { from, to, .. } => json!({"change": "key", "from": from, "to": to}),
                Change::StepRemoved { .. } => json!({"change": "step-removed"}),
            };
            entry["case"] = json!(self.edit.name);
            entry["file"] = json!(*self.location.file);
            entry["line"] = json!(self.location.line);
            entry["hop"] = json!(change.hop());
            entry["loss"] = json!(change.is_loss());
            entry
        };
        self.edit.changes.iter().map(entry).collect()
    }
}
