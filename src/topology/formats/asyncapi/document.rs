//! Finds the channels and operations of a document of version 2 or 3, and follows its references.

use super::{
    Direction, Gap, GapCause,
    channel::{Channel, Operation},
};
use crate::{error, source::Location, topology::formats::yaml::Node};
use anyhow::Result;
use percent_encoding::percent_decode_str;
use std::collections::HashMap;

/// A longer chain of references is taken for a loop.
const MAX_REFERENCES: usize = 32;

pub struct Document<'d> {
    root: &'d Node,
    file: Location,
    version: Version,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    Two,
    Three,
}

/// A `$ref` on this line that leads to another file, or to nothing.
pub struct Unresolved(usize);

/// A channel or an operation, with the line of its name.
struct Named<'d> {
    name: &'d str,
    line: usize,
    node: &'d Node,
}

impl<'d> Document<'d> {
    pub fn open(root: &'d Node, file: Location) -> Result<Document<'d>> {
        let stated = root.text_at(&["asyncapi"]).unwrap_or_default();
        let version = match stated.split('.').next() {
            Some("2") => Version::Two,
            Some("3") => Version::Three,
            _ => {
                return Err(error::bad_input(format!(
                    "{file}: only versions 2 and 3 of AsyncAPI are read"
                )));
            }
        };
        Ok(Document {
            root,
            file,
            version,
        })
    }

    pub fn is_by_springwolf(&self) -> bool {
        self.root.text_at(&["info", "x-generator"]) == Some("springwolf")
    }

    /// The channels for AMQP, in the order of the file.
    pub fn channels(&self, gaps: &mut Vec<Gap>) -> Vec<Channel<'_, 'd>> {
        let mut operations = self.operations_by_channel(gaps);
        let mut members = self.members_of("channels", gaps);
        members.sort_by_key(|member| member.line);
        let mut channels = Vec::new();
        for Named { name, line, node } in members {
            let operations = operations
                .remove(&std::ptr::from_ref(node))
                .unwrap_or_default();
            match self.channel(name, line, node, operations) {
                Ok(channel) if self.is_for_amqp(&channel) => channels.push(channel),
                Ok(_) => {}
                Err(unresolved) => gaps.push(self.gap(name, unresolved)),
            }
        }
        channels
    }

    /// What `node` refers to, or else `node` itself.
    pub fn resolve(&self, mut node: &'d Node) -> Result<&'d Node, Unresolved> {
        for _ in 0..MAX_REFERENCES {
            let Some(reference) = node.text_at(&["$ref"]) else {
                return Ok(node);
            };
            node = self.target_of(reference).ok_or(Unresolved(node.line))?;
        }
        Err(Unresolved(node.line))
    }

    /// The value at the end of a path of keys, with every reference on the way followed.
    pub fn at(&self, node: &'d Node, path: &[&str]) -> Result<Option<&'d Node>, Unresolved> {
        let mut node = self.resolve(node)?;
        for key in path {
            match node.get(key) {
                Some(next) => node = self.resolve(next)?,
                None => return Ok(None),
            }
        }
        Ok(Some(node))
    }

    /// An object and its traits, of which the first that has a value gives it. A trait overrides
    /// the object in version 2, and only fills its gaps in version 3.
    pub fn with_traits(&self, node: &'d Node) -> Result<Vec<&'d Node>, Unresolved> {
        let mut layers = Vec::new();
        for each in node.items_at(&["traits"]).iter().rev() {
            layers.push(self.resolve(each)?);
        }
        match self.version {
            Version::Two => layers.push(node),
            Version::Three => layers.insert(0, node),
        }
        Ok(layers)
    }

    fn target_of(&self, reference: &str) -> Option<&'d Node> {
        let pointer = percent_decode_str(reference.strip_prefix("#/")?).decode_utf8_lossy();
        pointer.split('/').try_fold(self.root, |node, part| {
            let key = part.replace("~1", "/").replace("~0", "~");
            node.get(&key)
                .or_else(|| node.items().get(key.parse::<usize>().ok()?))
        })
    }

    /// The members of a top-level map.
    fn members_of(&self, section: &str, gaps: &mut Vec<Gap>) -> Vec<Named<'d>> {
        let map = self.at(self.root, &[section]).unwrap_or_else(|unresolved| {
            gaps.push(self.gap(section, unresolved));
            None
        });
        let mut members = Vec::new();
        for (name, member) in map.into_iter().flat_map(Node::members) {
            match self.resolve(&member.value) {
                Ok(node) => members.push(Named {
                    name,
                    line: member.line,
                    node,
                }),
                Err(unresolved) => gaps.push(self.gap(name, unresolved)),
            }
        }
        members
    }

    /// Version 3 lists operations apart. A channel is known by its address in memory here, since
    /// references of several spellings can lead to it.
    fn operations_by_channel(
        &self,
        gaps: &mut Vec<Gap>,
    ) -> HashMap<*const Node, Vec<(Direction, &'d Node)>> {
        let mut by_channel: HashMap<_, Vec<_>> = HashMap::new();
        for Named {
            name,
            node: operation,
            ..
        } in self.members_of("operations", gaps)
        {
            let direction = match operation.text_at(&["action"]) {
                Some("send") => Direction::Sends,
                _ => Direction::Receives,
            };
            match self.at(operation, &["channel"]) {
                Ok(Some(channel)) => {
                    let of_channel = by_channel.entry(std::ptr::from_ref(channel));
                    of_channel.or_default().push((direction, operation));
                }
                Ok(None) => {}
                Err(unresolved) => gaps.push(self.gap(name, unresolved)),
            }
        }
        by_channel
    }

    fn channel(
        &self,
        name: &'d str,
        line: usize,
        node: &'d Node,
        mut operations: Vec<(Direction, &'d Node)>,
    ) -> Result<Channel<'_, 'd>, Unresolved> {
        // Version 2 names an operation for what the application's peers do.
        for (key, direction) in [
            ("subscribe", Direction::Sends),
            ("publish", Direction::Receives),
        ] {
            if let Some(operation) = self.at(node, &[key])? {
                operations.push((direction, operation));
            }
        }
        operations.sort_by_key(|(direction, _)| *direction != Direction::Sends);
        let mut channel = Channel {
            document: self,
            name,
            location: self.file.at_line(line),
            node,
            address: match self.version {
                Version::Two => Some(name),
                Version::Three => node.text_at(&["address"]),
            },
            binding: self.at(node, &["bindings", "amqp"])?,
            operations: Vec::new(),
        };
        for (direction, operation) in operations {
            let mut bindings = Vec::new();
            for layer in self.with_traits(operation)? {
                bindings.extend(self.at(layer, &["bindings", "amqp"])?);
            }
            channel.operations.push(Operation {
                direction: Some(direction),
                bindings,
                messages: self.messages_of(operation, node),
            });
        }
        if channel.operations.is_empty() {
            channel.operations.push(Operation {
                direction: None,
                bindings: Vec::new(),
                messages: self.messages_of(node, node),
            });
        }
        Ok(channel)
    }

    /// They matter only for their headers, so one in another file is left out.
    fn messages_of(&self, operation: &'d Node, channel: &'d Node) -> Vec<&'d Node> {
        let mut written = Vec::from_iter(operation.items_at(&["messages"]));
        if let Ok(Some(message)) = self.at(operation, &["message"]) {
            written.extend(message.items_at(&["oneOf"]));
            if written.is_empty() {
                written.push(message);
            }
        }
        if written.is_empty() {
            let of_channel = channel.get("messages").into_iter().flat_map(Node::members);
            written.extend(of_channel.map(|(_, member)| &member.value));
        }
        let resolved = written.into_iter().map(|message| self.resolve(message));
        resolved.filter_map(Result::ok).collect()
    }

    /// Its bindings tell, or else its servers. With neither it is taken to be for AMQP.
    fn is_for_amqp(&self, channel: &Channel<'_, 'd>) -> bool {
        let mut operations = channel.operations.iter();
        if channel.binding.is_some() || operations.any(|operation| !operation.bindings.is_empty()) {
            return true;
        }
        if let Ok(Some(bindings)) = self.at(channel.node, &["bindings"])
            && bindings.members().next().is_some()
        {
            return bindings.member("amqp").is_some();
        }
        let all = self.root.get("servers");
        let named = channel.node.items_at(&["servers"]).iter();
        let mut servers: Vec<_> = named
            .filter_map(|server| server.text().map_or(Some(server), |name| all?.get(name)))
            .collect();
        if servers.is_empty() {
            servers.extend(
                all.into_iter()
                    .flat_map(Node::members)
                    .map(|(_, member)| &member.value),
            );
        }
        let protocols: Vec<_> = servers
            .into_iter()
            .filter_map(|server| self.at(server, &["protocol"]).ok()??.text())
            .map(str::to_lowercase)
            .collect();
        let is_amqp =
            |protocol: &String| matches!(protocol.as_str(), "amqp" | "amqps" | "rabbitmq");
        protocols.is_empty() || protocols.iter().any(is_amqp)
    }

    fn gap(&self, channel: &str, Unresolved(line): Unresolved) -> Gap {
        Gap {
            channel: channel.to_owned(),
            location: self.file.at_line(line),
            cause: GapCause::Reference,
        }
    }
}
