//! Records about a run as a whole: its command, its brokers, its clones and its problems.

use super::{Located, now};
use crate::exit::Exit;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The command that made a run, and its inputs as the user named them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub ts: String,
    pub command: Command,
    pub contract: Option<String>,
    pub definitions: Option<String>,
    pub vhost: Option<String>,
}

/// A command that leaves a sealed folder. It is stored as its [`Command::name`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Command {
    Check,
    Drill,
    /// Its expectations are the model's own predictions, and not a user's.
    DiffProve,
    Archive,
    /// A stored name that this version does not know. It is kept so that the bundle still opens.
    Other(String),
}

/// The broker on which cases were tested.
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

/// The user's choice of cases, by `--case`, `--owner` or `--shard`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    pub tested: usize,
    pub in_contract: usize,
    pub case_globs: Vec<String>,
    pub owners: Vec<String>,
    /// Such as `2/4`.
    pub shard: Option<String>,
}

/// Why RabbitMQ would refuse the definitions as they are written, as the model predicts it. The
/// cases are tested on a mended clone all the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImportRefusals {
    pub import_refused: Vec<Located>,
    /// Whether a refusal fails the run.
    pub strict: bool,
}

/// One clone of a topology in one disposable vhost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    /// The names of this stage's topology files hold this name too.
    pub name: String,
    pub vhost: String,
    pub alterations: Vec<Alteration>,
}

/// A way in which a clone differs from the user's topology, such as a raised TTL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alteration {
    pub subject: String,
    /// `None` where the run's `definitions` is the one file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// In that file, or 0 for none.
    pub line: usize,
    pub change: String,
}

/// Something that decides the run as a whole, such as an error that ended it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub exit: Exit,
    pub message: String,
}

impl Run {
    /// A run that starts at this moment, and names no input.
    pub fn new(command: Command) -> Run {
        Run {
            ts: now(),
            command,
            ..Run::default()
        }
    }
}

impl Command {
    /// As it is typed after `routeproof`.
    pub fn name(&self) -> &str {
        match self {
            Command::Check => "check",
            Command::Drill => "drill",
            Command::DiffProve => "diff --prove",
            Command::Archive => "archive",
            Command::Other(name) => name,
        }
    }
}

/// The command of a history that has no `run` record.
impl Default for Command {
    fn default() -> Command {
        Command::Other(String::new())
    }
}

impl From<String> for Command {
    fn from(name: String) -> Command {
        let known = [
            Command::Check,
            Command::Drill,
            Command::DiffProve,
            Command::Archive,
        ];
        known
            .into_iter()
            .find(|command| command.name() == name)
            .unwrap_or(Command::Other(name))
    }
}

impl From<Command> for String {
    fn from(command: Command) -> String {
        command.name().to_owned()
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::Command;
    use serde_json::{from_value, json, to_value};

    #[test]
    fn a_command_is_stored_as_its_name_and_any_name_opens() {
        for (name, command) in [
            ("check", Command::Check),
            ("drill", Command::Drill),
            ("diff --prove", Command::DiffProve),
            ("archive", Command::Archive),
            ("later", Command::Other("later".into())),
            ("", Command::default()),
        ] {
            assert_eq!(to_value(&command).unwrap(), json!(name));
            assert_eq!(from_value::<Command>(json!(name)).unwrap(), command);
        }
    }
}
