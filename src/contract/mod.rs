//! Contracts: the messages to publish, and where each must go.

mod case;
pub mod edit;
mod include;
pub mod keys;
mod parse;
mod problem;
mod reader;
mod redact;
mod settings;
#[cfg(test)]
mod tests;

pub use case::{ATTEMPT_HEADER, Case, Message, QueueRules, Step};
pub use include::load;
pub use parse::{is_contract, parse};
pub use settings::{DiffSettings, FailOn, LintSettings, Setting};

use crate::{rabbitmq::Series, topology::Vars};
use redact::SensitiveValue;
use std::path::{Path, PathBuf};

pub const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, Default)]
pub struct Contract {
    /// A path relative to the contract, or the address of a management API.
    pub definitions: Option<String>,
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
    /// A path that the contract names, as seen from the current folder.
    pub fn resolve(&self, path: &str) -> PathBuf {
        let folder = self.files.first().and_then(|file| file.path.parent());
        folder.unwrap_or(Path::new("")).join(path)
    }

    /// `definitions`, in the form that a command line would give it.
    pub fn topology_source(&self) -> Option<String> {
        let written = self.definitions.as_ref()?;
        if written == crate::source::STDIN || written.contains("://") {
            return Some(written.clone());
        }
        Some(self.resolve(written).display().to_string())
    }
}
