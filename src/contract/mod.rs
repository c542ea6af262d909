//! Contracts: the messages to publish, and where each must go.

mod case;
pub mod keys;
mod parse;
mod problem;
mod reader;
mod redact;
#[cfg(test)]
mod tests;

pub use case::{ATTEMPT_HEADER, Case, Message, Step};
pub use parse::parse;

use crate::{rabbitmq::Series, topology::Vars};
use redact::SensitiveValue;

pub const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, Default)]
pub struct Contract {
    /// A path relative to the contract, or the address of a management API.
    pub definitions: Option<String>,
    pub vhost: Option<String>,
    pub rabbitmq: Option<Series>,
    pub vars: Vars,
    pub cases: Vec<Case>,
    /// The file as it was read, for the copy in the evidence.
    text: String,
    /// The places in `text` where a password can stand, in order.
    sensitive: Vec<SensitiveValue>,
}
