//! Contracts: the messages to publish, and where each must go.

mod case;
pub mod edit;
mod include;
pub mod keys;
mod message;
mod parse;
mod problem;
mod queues;
mod reader;
mod redact;
mod settings;
#[cfg(test)]
mod tests;

pub use case::{ATTEMPT_HEADER, Case, Message, Properties, QueueRules, Step};
pub use include::load;
pub use parse::{is_contract, parse};
pub use settings::{DiffSettings, FailOn, Host, LintSettings, Setting};

use crate::{rabbitmq::Series, topology::Vars};
use redact::SensitiveValue;
use std::path::{Path, PathBuf};

pub const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, Default)]
pub struct Contract {
    /// Paths and globs relative to the contract, or addresses of management APIs.
    pub definitions: Vec<Setting>,
    /// As `--broker`.
    pub broker: Option<String>,
    /// What each host in a link's URI stands for, in the order of their names, which are in lower case.
    pub hosts: Vec<(String, Host)>,
    pub vhost: Option<String>,
    pub rabbitmq: Option<Series>,
    pub vars: Vars,
    /// Whether `check` fails if RabbitMQ would refuse the definitions as they are written.
    pub strict: bool,
    pub lint: LintSettings,
    pub diff: DiffSettings,
    /// The contract's own cases. After [`load`], those of the files that it includes follow.
    pub cases: Vec<Case>,
    /// The contract's own file. After [`load`], the files that it includes follow.
    pub files: Vec<ContractFile>,
    /// Globs of further contract files.
    include: Vec<Setting>,
}

/// One file as it was read, for the copy in the evidence and for `check --update`.
#[derive(Debug)]
pub struct ContractFile {
    pub path: PathBuf,
    text: String,
    /// The places in `text` where a password can stand, in order.
    sensitive: Vec<SensitiveValue>,
}

impl Contract {
    /// The contract's own file.
    pub fn path(&self) -> Option<&Path> {
        self.files.first().map(|file| file.path.as_path())
    }

    /// Whether a case can have to do with another vhost than the contract's.
    pub fn spans_vhosts(&self) -> bool {
        self.cases
            .iter()
            .any(|case| case.links || case.vhost.is_some())
    }

    /// A path that the contract names, as seen from the current folder.
    pub fn resolve(&self, path: &str) -> PathBuf {
        let folder = self.path().and_then(Path::parent);
        folder.unwrap_or(Path::new("")).join(path)
    }

    /// Sources that the contract names, in the form that a command line would give them.
    pub fn sources_of(&self, entries: &[Setting]) -> Vec<String> {
        let source = |written: &str| {
            if written == crate::source::STDIN || written.contains("://") {
                return written.to_owned();
            }
            self.resolve(written).display().to_string()
        };
        entries.iter().map(|entry| source(&entry.text)).collect()
    }
}
