//! How a case names a queue, which may be in another vhost than the one in which it is published.

use crate::glob::NameGlob;
use serde::{Deserialize, Serialize, Serializer};
use std::fmt;

/// It is stored as a string, or as `{"vhost": …, "queue": …}` if it is in another vhost. The queues
/// of the case's own vhost sort first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(from = "Written<String, VhostName>")]
pub struct QueueName {
    /// `None` for the vhost in which the case is published.
    pub vhost: Option<Box<VhostName>>,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct VhostName {
    /// A host of `[hosts]`. It is needed only where several brokers have a vhost of this name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    pub vhost: String,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Written<Name, Vhost> {
    Local(Name),
    Elsewhere {
        #[serde(flatten)]
        vhost: Vhost,
        queue: Name,
    },
}

impl QueueName {
    pub fn new(vhost: Option<VhostName>, name: impl Into<String>) -> QueueName {
        QueueName {
            vhost: vhost.map(Box::new),
            name: name.into(),
        }
    }

    /// The name, if the queue is in the vhost in which the case is published.
    pub fn local(&self) -> Option<&str> {
        self.vhost.is_none().then_some(self.name.as_str())
    }
}

/// An entry of `never`: a name or a glob for queues of one vhost.
pub struct QueueGlob<'a> {
    vhost: &'a Option<Box<VhostName>>,
    name: NameGlob,
}

impl QueueGlob<'_> {
    pub fn new(entry: &QueueName) -> QueueGlob<'_> {
        QueueGlob {
            vhost: &entry.vhost,
            name: NameGlob::new(&entry.name),
        }
    }

    pub fn matches(&self, queue: &QueueName) -> bool {
        *self.vhost == queue.vhost && self.name.matches(&queue.name)
    }
}

impl From<String> for QueueName {
    fn from(name: String) -> QueueName {
        QueueName { vhost: None, name }
    }
}

impl From<&str> for QueueName {
    fn from(name: &str) -> QueueName {
        QueueName::from(name.to_owned())
    }
}

impl PartialEq<str> for QueueName {
    fn eq(&self, name: &str) -> bool {
        self.local() == Some(name)
    }
}

impl PartialEq<&str> for QueueName {
    fn eq(&self, name: &&str) -> bool {
        self == *name
    }
}

impl From<Written<String, VhostName>> for QueueName {
    fn from(written: Written<String, VhostName>) -> QueueName {
        match written {
            Written::Local(name) => QueueName::from(name),
            Written::Elsewhere { vhost, queue } => QueueName::new(Some(vhost), queue),
        }
    }
}

impl Serialize for QueueName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let queue = &self.name;
        match &self.vhost {
            None => Written::Local(queue),
            Some(vhost) => Written::Elsewhere { vhost, queue },
        }
        .serialize(serializer)
    }
}

/// `inbox`, or `inbox (vhost dr)`
impl fmt::Display for QueueName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.vhost {
            None => f.write_str(&self.name),
            Some(vhost) => write!(f, "{} ({vhost})", self.name),
        }
    }
}

/// `vhost dr`, or `vhost / at eu.example`
impl fmt::Display for VhostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "vhost {}", self.vhost)?;
        match &self.host {
            Some(host) => write!(f, " at {host}"),
            None => Ok(()),
        }
    }
}
