//! Reads the messages that an AsyncAPI document describes. It declares no bindings, so it gives keys
//! to try, and never a topology.

mod channel;
mod document;
mod parameters;

use super::yaml::{self, Node};
use crate::{
    error,
    source::{self, Location},
    topology::Table,
};
use anyhow::Result;
use document::Document;

pub use parameters::{MADE_UP_WORD, MAX_KEYS};

#[derive(Default)]
pub struct Documented {
    pub messages: Vec<DocumentedMessage>,
    pub gaps: Vec<Gap>,
}

#[derive(Clone)]
pub struct DocumentedMessage {
    pub channel: String,
    pub location: Location,
    /// `None` for a channel without an operation.
    pub direction: Option<Direction>,
    pub vhost: Option<String>,
    /// `None` if the document does not say.
    pub exchange: Option<String>,
    /// `None` if the document gives none.
    pub key: Option<String>,
    /// The parameters and wildcards of the key for which [`MADE_UP_WORD`] stands.
    pub made_up: Vec<String>,
    /// Those for which the document has a value, with `CC` and `BCC`.
    pub headers: Table,
}

/// What the application does with the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Sends,
    Receives,
}

/// A channel for which some or all cases cannot be drafted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gap {
    pub channel: String,
    pub location: Location,
    pub cause: GapCause,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GapCause {
    /// A `$ref` leads to another file, or to nothing.
    Reference,
    /// It has no address, or one that names an exchange which routes by key.
    NoKey,
    /// This parameter has no value, and the message's way would be all made up without one.
    NoValue(String),
    /// Its parameters give more than [`MAX_KEYS`] keys.
    TooManyKeys,
    KeyTooLong,
    /// It is in this vhost, for which no cases are drafted.
    OtherVhost(String),
    /// It names no vhost, and none of several has its exchange or queue.
    NoVhost,
}

impl Documented {
    /// Adds the messages of a document in YAML or JSON. `name` is the name to show for the file.
    pub fn add(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let file = Location::of_file(name);
        let root = parse(&file, bytes)?;
        let known_before = self.messages.len() + self.gaps.len();
        let document = Document::open(&root, file)?;
        for channel in document.channels(&mut self.gaps) {
            channel.add_messages_to(self);
        }
        if self.messages.len() + self.gaps.len() == known_before {
            return Err(error::bad_input(format!(
                "{name} has no channel for AMQP 0-9-1, so it gives no key"
            )));
        }
        Ok(())
    }
}

impl DocumentedMessage {
    pub fn gap(&self, cause: GapCause) -> Gap {
        Gap {
            channel: self.channel.clone(),
            location: self.location.clone(),
            cause,
        }
    }
}

fn parse(file: &Location, bytes: Vec<u8>) -> Result<Node> {
    let text = &source::decode(bytes).map_err(|why| error::bad_input(format!("{file}: {why}")))?;
    let mut parser = yaml::Parser::default();
    let mut trees = Vec::new();
    for document in (yaml::Document {
        text,
        first_line: 1,
    })
    .split()
    {
        trees.extend(parser.parse(document).map_err(|error| {
            error::bad_input(format!("{}: {}", file.at_line(error.line), error.cause))
        })?);
    }
    trees.retain(|tree| tree.get("asyncapi").is_some());
    let why = match trees.pop() {
        Some(only) if trees.is_empty() => return Ok(only),
        Some(_) => "has several AsyncAPI documents; give each a file and an --asyncapi of its own",
        None => "is no AsyncAPI document: it has no `asyncapi` key",
    };
    Err(error::bad_input(format!("{file} {why}")))
}
