//! What the proxy tells. No event has a place for a body or a login.

use crate::topology::{Binding, Exchange, ObjectKey, Queue, Table};

pub enum Event {
    ConnectionAccepted,
    /// Every event of that connection has been sent.
    ConnectionEnded,
    /// A client asked for something, whether or not the broker then granted it.
    Request {
        vhost: String,
        request: Request,
    },
    /// The broker closed a channel or a connection, with this text.
    Refusal(String),
    /// A client published, and left without closing its connection. The broker may then drop the
    /// last messages.
    LeftWithoutClosing,
    Gap(Gap),
}

pub enum Request {
    OpenVhost,
    DeclareExchange(Exchange),
    /// A queue that the broker is to name has a provisional name, of the form that the broker uses.
    DeclareQueue {
        queue: Queue,
        is_exclusive: bool,
    },
    /// The broker's answer to such a declaration.
    NameQueue {
        provisional: String,
        name: String,
    },
    DeclarePassively(ObjectKey),
    Bind(Binding),
    /// A consumer or a `basic.get`.
    Consume {
        queue: String,
    },
    /// A message that repeats a recent one of its connection is not told again.
    Publish(Publish),
}

pub struct Publish {
    pub exchange: String,
    pub key: String,
    pub headers: Table,
}

/// A reason why something that a client did may not have been told.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    Tls,
    Amqp1,
    OtherProtocol,
    /// A frame is malformed, or has a name or key that is not UTF-8.
    UnreadableFrame,
    /// A client's connection broke off while it still had something to send.
    CutOff,
    /// A client could not be passed on to the node, for this reason.
    NotServed(String),
}
