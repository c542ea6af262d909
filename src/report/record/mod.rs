//! What `record` says when the command has ended.

mod sentences;

use crate::{
    broker::recorder::Gap,
    text::{count, shown, some_of, without_credentials},
    topology::formats::recording::{Entries, Entry},
};
use serde::Serialize;
use serde_json::{Value, json};
use std::{collections::BTreeSet, path::PathBuf};

/// How many lines of each list people are shown. JSON has them all.
const MAX_LINES_SHOWN: usize = 10;
const MAX_DIFFERENCES_SHOWN: usize = 50;

pub struct Summary {
    /// The file of the whole recording.
    pub file: PathBuf,
    /// The arguments of `--definitions`.
    pub definitions: Vec<String>,
    pub outcome: Outcome,
    /// What this run recorded.
    pub entries: Entries,
    /// The messages that are predicted to reach no queue.
    pub unrouted: BTreeSet<Sent>,
    pub observations: Observations,
}

pub enum Outcome {
    Written,
    WrittenAsPartial(PathBuf),
    UpToDate,
    OutOfDate {
        removed: Vec<Entry>,
        added: Vec<Entry>,
    },
    /// A check's own run was partial, so it cannot tell.
    NotCompared,
}

/// What was seen during a run, and is no part of its recording.
#[derive(Default)]
pub struct Observations {
    pub incomplete: BTreeSet<Incomplete>,
    /// The texts with which the broker closed a channel or a connection.
    pub refusals: BTreeSet<String>,
    pub publishers_not_closed: usize,
    /// The headers whose values should have been kept, and were too many.
    pub headers_given_up: BTreeSet<String>,
}

/// Why a recording may lack something.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Incomplete {
    CommandFailed {
        code: i32,
    },
    Stopped {
        signal: u8,
    },
    /// The names of the processes that outlived the command.
    StillRunning(Vec<String>),
    StillConnected,
    Gap(Gap),
    NodeLost,
    NothingConnected,
    /// Each has the limit.
    TooManyMessages(usize),
    TooManyDeclarations(usize),
}

/// The messages with one exchange and key.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Sent {
    pub vhost: String,
    pub exchange: String,
    pub key: String,
}

impl Summary {
    pub fn is_complete(&self) -> bool {
        self.observations.incomplete.is_empty()
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        match &self.outcome {
            Outcome::UpToDate => {}
            Outcome::OutOfDate { removed, added } => lines = self.differences(removed, added),
            _ => {
                lines.extend(self.what_was_recorded());
                lines.extend(self.what_went_wrong());
            }
        }
        lines.extend(self.conclusion());
        lines
    }

    pub fn json(&self) -> Value {
        let number = |list| self.entries.of(list).count();
        let observations = &self.observations;
        let reasons = observations.incomplete.iter().map(sentences::incomplete);
        let mut json = json!({
            "file": self.file.display().to_string(),
            "complete": self.is_complete(),
            "incomplete_because": Vec::from_iter(reasons),
            "exchanges": number("exchanges"),
            "queues": number("queues"),
            "bindings": number("bindings"),
            "publishes": number("publishes"),
            "consumed": number("consumed"),
            "needs": number("needs"),
            "refused": observations.refusals,
            "predicted_unroutable": self.unrouted,
            "headers_with_too_many_values": observations.headers_given_up,
        });
        let as_json = |entries: &[Entry]| -> Value {
            let with_list = |entry: &Entry| json!({"list": entry.list, "entry": entry.value});
            entries.iter().map(with_list).collect()
        };
        match &self.outcome {
            Outcome::Written => {}
            Outcome::WrittenAsPartial(path) => json["file"] = json!(path.display().to_string()),
            Outcome::NotCompared => json["up_to_date"] = Value::Null,
            Outcome::UpToDate => json["up_to_date"] = json!(true),
            Outcome::OutOfDate { removed, added } => {
                json["up_to_date"] = json!(false);
                json["removed"] = as_json(removed);
                json["added"] = as_json(added);
            }
        }
        json
    }

    fn what_was_recorded(&self) -> Vec<String> {
        let number = |list| self.entries.of(list).count();
        let mut lines = vec![format!(
            "Declared {}, {} and {}.",
            count(number("exchanges"), "exchange"),
            count(number("queues"), "queue"),
            count(number("bindings"), "binding")
        )];
        let consumed = self.entries.of("consumed");
        let queues: BTreeSet<_> = consumed
            .filter_map(|entry| entry["queue"].as_str())
            .collect();
        if !queues.is_empty() {
            lines.push(format!("Consumed {}.", some_of(&Vec::from_iter(queues))));
        }
        let sent: BTreeSet<_> = self.entries.of("publishes").map(Sent::of_entry).collect();
        if sent.is_empty() {
            lines.push("Sent no message.".to_owned());
        } else {
            lines.push(format!(
                "Sent {}:",
                count(number("publishes"), "distinct message")
            ));
            lines.extend(self.listed(&sent));
        }
        lines
    }

    fn what_went_wrong(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.unrouted.is_empty() {
            lines.push(
                "Predicted to reach no queue, without the bindings of other services:".to_owned(),
            );
            lines.extend(self.listed(&self.unrouted));
        }
        let observations = &self.observations;
        if !observations.refusals.is_empty() {
            lines.push("RabbitMQ refused these, and the requests are recorded:".to_owned());
            lines.extend(indented(
                observations.refusals.iter().cloned(),
                MAX_LINES_SHOWN,
            ));
        }
        if observations.publishers_not_closed > 0 {
            lines.push(format!(
                "{} ended without being closed, after publishing. RabbitMQ may then drop the last \
                 messages; they are recorded.",
                count(observations.publishers_not_closed, "connection")
            ));
        }
        for header in &observations.headers_given_up {
            lines.push(sentences::header_given_up(header));
        }
        lines
    }

    fn differences(&self, removed: &[Entry], added: &[Entry]) -> Vec<String> {
        let file = self.file.display();
        let mut lines = Vec::new();
        if !removed.is_empty() {
            lines.push("In the recording, but not in this run:".to_owned());
            let described = removed
                .iter()
                .map(|entry| format!("- {}   {file}:{}", sentences::entry(entry), entry.line));
            lines.extend(indented(described, MAX_DIFFERENCES_SHOWN));
        }
        if !added.is_empty() {
            lines.push("In this run, but not in the recording:".to_owned());
            let described = added
                .iter()
                .map(|entry| format!("+ {}", sentences::entry(entry)));
            lines.extend(indented(described, MAX_DIFFERENCES_SHOWN));
        }
        lines
    }

    fn conclusion(&self) -> Vec<String> {
        let file = self.file.display();
        let mut lines = Vec::new();
        if !self.is_complete() {
            lines.push("The recording is partial:".to_owned());
            let reasons = self.observations.incomplete.iter();
            lines.extend(indented(
                reasons.map(sentences::incomplete),
                MAX_LINES_SHOWN,
            ));
        }
        lines.push(match &self.outcome {
            Outcome::Written => format!("Wrote {file}. Next: {}", self.next_command()),
            Outcome::WrittenAsPartial(path) => {
                format!("Wrote {}, and left {file} as it was.", path.display())
            }
            Outcome::UpToDate => format!("{file} is up to date."),
            Outcome::OutOfDate { .. } => format!(
                "{file} is out of date. If the change is meant, run this without --check, and \
                 commit the file."
            ),
            Outcome::NotCompared => format!("So it is not known whether {file} is up to date."),
        });
        lines
    }

    fn next_command(&self) -> String {
        let mut sources =
            Vec::from_iter(self.definitions.iter().map(|source| without_login(source)));
        sources.push(self.file.display().to_string());
        let words = Vec::from_iter(sources.iter().map(|source| shell_word(source)));
        format!(
            "routeproof lint {}   # with the other services' recordings too",
            words.join(" ")
        )
    }

    fn listed(&self, messages: &BTreeSet<Sent>) -> Vec<String> {
        let has_several_vhosts = self.entries.of("vhosts").count() > 1;
        let described = messages.iter().map(|sent| {
            let message = format!("{} <- {}", shown(&sent.exchange), shown(&sent.key));
            if has_several_vhosts {
                format!("{message}   in vhost {}", sent.vhost)
            } else {
                message
            }
        });
        indented(described, MAX_LINES_SHOWN)
    }
}

impl Sent {
    fn of_entry(publish: &Value) -> Sent {
        let text = |field: &str| publish[field].as_str().unwrap_or_default().to_owned();
        Sent {
            vhost: text("vhost"),
            exchange: text("exchange"),
            key: text("key"),
        }
    }
}

fn indented(items: impl ExactSizeIterator<Item = String>, most: usize) -> Vec<String> {
    let total = items.len();
    let mut lines: Vec<_> = items.take(most).map(|item| format!("  {item}")).collect();
    if total > most {
        lines.push(format!("  and {} more", total - most));
    }
    lines
}

fn without_login(source: &str) -> String {
    if source.contains("://") {
        without_credentials(source)
    } else {
        source.to_owned()
    }
}

/// `text` as one word of a command line.
fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./:".contains(c);
    if text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
