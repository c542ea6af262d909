//! Follows the frames of one connection, and turns them into events.

use super::{Event, Gap, Publish, Request, frames::Frame, values};
use crate::{
    source::Location,
    topology::{Binding, DeclaredBy, Destination, Exchange, ObjectKey, Queue, Table},
};
use amq_protocol::{
    protocol::{AMQPClass, basic, channel, connection, exchange, parse_class, queue, tx},
    types::{ShortString, parsing::parse_field_table},
};
use std::collections::{HashMap, HashSet, VecDeque};
use uuid::Uuid;

/// How many distinct publishes are remembered, so that their repeats need no parsing.
const MAX_RECENT_PUBLISHES: usize = 256;

const PUBLISH: (u16, u16) = (basic::CLASS_ID, basic::Publish::METHOD_ID);
const ACK: (u16, u16) = (basic::CLASS_ID, basic::Ack::METHOD_ID);

#[derive(Default)]
pub struct Conversation {
    vhost: String,
    channels: HashMap<u16, ChannelState>,
    recent_publishes: HashSet<UnparsedPublish>,
    has_published: bool,
    /// Whether either side has sent `connection.close`.
    is_closing: bool,
    /// Those that have not been taken yet.
    events: Vec<Event>,
}

#[derive(Default)]
struct ChannelState {
    /// The queue that was declared last. A client may refer to it by the empty name.
    latest_queue: String,
    /// For each `queue.declare` that awaits its answer, the provisional name if it gave none.
    unanswered_declares: VecDeque<Option<String>>,
    /// The `basic.publish` whose content header has not come yet.
    publish_method: Option<Vec<u8>>,
    /// On a transactional channel, the publishes that are not committed yet.
    transaction: Option<HashSet<UnparsedPublish>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct UnparsedPublish {
    method: Vec<u8>,
    headers: Vec<u8>,
}

impl Conversation {
    pub fn open(&mut self, vhost: &str) {
        vhost.clone_into(&mut self.vhost);
        self.tell(Request::OpenVhost);
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    pub fn is_closing(&self) -> bool {
        self.is_closing
    }

    pub fn has_published(&self) -> bool {
        self.has_published
    }

    /// Whether a publish has begun whose headers have not come.
    pub fn is_within_a_publish(&self) -> bool {
        let mut channels = self.channels.values();
        channels.any(|state| state.publish_method.is_some())
    }

    pub fn hear_client(&mut self, frame: Frame) {
        let channel = frame.channel();
        match frame.method_ids() {
            None => self.complete_publish(frame),
            Some(PUBLISH) => self.state(channel).publish_method = Some(frame.payload().to_vec()),
            Some(ACK) => {}
            Some(_) => match parse_class(frame.payload()) {
                Ok((_, method)) => self.hear_request(channel, method),
                Err(_) => self.events.push(Event::Gap(Gap::UnreadableFrame)),
            },
        }
    }

    pub fn hear_broker(&mut self, frame: Frame) {
        // Deliveries and confirms are many, and say nothing about the application.
        if matches!(frame.method_ids(), None | Some((basic::CLASS_ID, _))) {
            return;
        }
        let Ok((_, method)) = parse_class(frame.payload()) else {
            return;
        };
        match method {
            AMQPClass::Queue(queue::AMQPMethod::DeclareOk(answer)) => {
                let state = self.state(frame.channel());
                if let Some(Some(provisional)) = state.unanswered_declares.pop_front() {
                    let name = answer.queue.to_string();
                    self.tell(Request::NameQueue { provisional, name });
                }
            }
            AMQPClass::Channel(channel::AMQPMethod::Close(close)) => {
                // A refused publish counts, although its transaction can never be committed.
                if (close.class_id, close.method_id) == PUBLISH {
                    self.commit(frame.channel());
                }
                self.events
                    .push(Event::Refusal(close.reply_text.to_string()));
            }
            AMQPClass::Connection(connection::AMQPMethod::Close(close)) => {
                self.is_closing = true;
                self.events
                    .push(Event::Refusal(close.reply_text.to_string()));
            }
            _ => {}
        }
    }

    fn hear_request(&mut self, channel: u16, method: AMQPClass) {
        match method {
            AMQPClass::Connection(connection::AMQPMethod::Close(_)) => self.is_closing = true,
            // Clients use a channel's number again.
            AMQPClass::Channel(channel::AMQPMethod::Open(_)) => {
                self.channels.remove(&channel);
            }
            AMQPClass::Exchange(exchange::AMQPMethod::Declare(declare)) => {
                self.tell(exchange_declaration(&declare));
            }
            AMQPClass::Exchange(exchange::AMQPMethod::Bind(bind)) => {
                self.tell(Request::Bind(exchange_binding(&bind)));
            }
            AMQPClass::Queue(queue::AMQPMethod::Declare(declare)) => {
                self.declare_queue(channel, &declare);
            }
            AMQPClass::Queue(queue::AMQPMethod::Bind(bind)) => self.bind_queue(channel, &bind),
            AMQPClass::Basic(
                basic::AMQPMethod::Consume(basic::Consume { queue, .. })
                | basic::AMQPMethod::Get(basic::Get { queue, .. }),
            ) => {
                if let Some(queue) = self.queue_meant(channel, &queue) {
                    self.tell(Request::Consume { queue });
                }
            }
            AMQPClass::Tx(tx::AMQPMethod::Select(_)) => {
                self.state(channel).transaction.get_or_insert_default();
            }
            AMQPClass::Tx(tx::AMQPMethod::Commit(_)) => self.commit(channel),
            AMQPClass::Tx(tx::AMQPMethod::Rollback(_)) => {
                if let Some(uncommitted) = &mut self.state(channel).transaction {
                    uncommitted.clear();
                }
            }
            _ => {}
        }
    }

    fn declare_queue(&mut self, channel: u16, declare: &queue::Declare) {
        let mut name = object_name(&declare.queue);
        let mut provisional = None;
        if name.is_empty() {
            name = format!("amq.gen-{}", Uuid::new_v4().simple());
            provisional = Some(name.clone());
        }
        let state = self.state(channel);
        state.latest_queue.clone_from(&name);
        if !declare.nowait {
            state.unanswered_declares.push_back(provisional);
        }
        if declare.passive {
            return self.tell(Request::DeclarePassively(ObjectKey::Queue(name)));
        }
        let queue = Queue {
            name,
            durable: declare.durable,
            auto_delete: declare.auto_delete,
            arguments: values::table(&declare.arguments),
            location: Location::default(),
            declared_by: DeclaredBy::Client,
        };
        self.tell(Request::DeclareQueue {
            queue,
            is_exclusive: declare.exclusive,
        });
    }

    fn bind_queue(&mut self, channel: u16, bind: &queue::Bind) {
        let Some(destination) = self.queue_meant(channel, &bind.queue) else {
            return;
        };
        // Beside the empty queue name, the empty key stands for the queue's name too.
        let routing_key = if bind.queue.is_empty() && bind.routing_key.is_empty() {
            destination.clone()
        } else {
            bind.routing_key.to_string()
        };
        self.tell(Request::Bind(Binding {
            source: object_name(&bind.exchange),
            destination,
            destination_type: Destination::Queue,
            routing_key,
            arguments: values::table(&bind.arguments),
            location: Location::default(),
            declared_by: DeclaredBy::Client,
        }));
    }

    /// `None` for the empty name on a channel that has declared no queue.
    fn queue_meant(&mut self, channel: u16, name: &ShortString) -> Option<String> {
        if !name.is_empty() {
            return Some(object_name(name));
        }
        let latest = &self.state(channel).latest_queue;
        (!latest.is_empty()).then(|| latest.clone())
    }

    fn complete_publish(&mut self, content_header: Frame) {
        let state = self.state(content_header.channel());
        let (Some(method), Some(headers)) =
            (state.publish_method.take(), content_header.headers_table())
        else {
            return self.events.push(Event::Gap(Gap::UnreadableFrame));
        };
        let publish = UnparsedPublish {
            method,
            headers: headers.to_vec(),
        };
        match &mut state.transaction {
            Some(uncommitted) => drop(uncommitted.insert(publish)),
            None => {
                self.has_published = true;
                self.tell_publish(publish);
            }
        }
    }

    fn commit(&mut self, channel: u16) {
        let uncommitted = self.state(channel).transaction.as_mut().map(std::mem::take);
        for publish in uncommitted.unwrap_or_default() {
            self.tell_publish(publish);
        }
    }

    fn tell_publish(&mut self, unparsed: UnparsedPublish) {
        if self.recent_publishes.contains(&unparsed) {
            return;
        }
        match unparsed.parse() {
            Some(publish) => self.tell(Request::Publish(publish)),
            None => self.events.push(Event::Gap(Gap::UnreadableFrame)),
        }
        if self.recent_publishes.len() == MAX_RECENT_PUBLISHES {
            self.recent_publishes.clear();
        }
        self.recent_publishes.insert(unparsed);
    }

    fn tell(&mut self, request: Request) {
        let vhost = self.vhost.clone();
        self.events.push(Event::Request { vhost, request });
    }

    fn state(&mut self, channel: u16) -> &mut ChannelState {
        self.channels.entry(channel).or_default()
    }
}

impl UnparsedPublish {
    fn parse(&self) -> Option<Publish> {
        let (_, method) = parse_class(self.method.as_slice()).ok()?;
        let AMQPClass::Basic(basic::AMQPMethod::Publish(publish)) = method else {
            return None;
        };
        let mut headers = Table::new();
        if !self.headers.is_empty() {
            let (_, fields) = parse_field_table(self.headers.as_slice()).ok()?;
            headers = values::table(&fields);
        }
        Some(Publish {
            exchange: publish.exchange.to_string(),
            key: publish.routing_key.to_string(),
            headers,
        })
    }
}

fn exchange_declaration(declare: &exchange::Declare) -> Request {
    let name = object_name(&declare.exchange);
    if declare.passive {
        return Request::DeclarePassively(ObjectKey::Exchange(name));
    }
    Request::DeclareExchange(Exchange {
        name,
        kind: declare.kind.to_string(),
        durable: declare.durable,
        auto_delete: declare.auto_delete,
        internal: declare.internal,
        arguments: values::table(&declare.arguments),
        location: Location::default(),
        declared_by: DeclaredBy::Client,
    })
}

fn exchange_binding(bind: &exchange::Bind) -> Binding {
    Binding {
        source: object_name(&bind.source),
        destination: object_name(&bind.destination),
        destination_type: Destination::Exchange,
        routing_key: bind.routing_key.to_string(),
        arguments: values::table(&bind.arguments),
        location: Location::default(),
        declared_by: DeclaredBy::Client,
    }
}

/// The broker strips line breaks from the names in declarations.
fn object_name(name: &ShortString) -> String {
    name.as_str().replace(['\n', '\r'], "")
}
