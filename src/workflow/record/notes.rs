//! Gathers the proxy's events, and makes a recording of them.

use super::{
    declarations::Declarations,
    examples::Examples,
    given::Given,
    header_readers::{HeaderReaders, compared_headers, hashed_header},
    messages::{Knowledge, Messages},
};
use crate::{
    broker::recorder::{Event, Request},
    rabbitmq::{headers::EXTRA_KEY_HEADERS, housekeeping::is_housekeeping},
    report::record::{Incomplete, Observations},
    topology::{ObjectKey, Topology, formats::recording::Writer, recorded::RecordedPublish},
};
use std::collections::{BTreeSet, HashMap, HashSet};

/// The limits of one vhost. A recording that reaches one is partial.
const MAX_MESSAGES: usize = 10_000;
const MAX_DECLARATIONS: usize = 100_000;

const MAX_REFUSALS: usize = 100;

pub struct Notes<'a> {
    given: &'a Given,
    /// From `--keep-header`.
    kept_headers: &'a [String],
    vhosts: HashMap<String, VhostNotes>,
    open_connections: usize,
    observations: Observations,
}

struct VhostNotes {
    examples: Examples,
    wanted_headers: HashSet<String>,
    declarations: Declarations,
    messages: Messages,
}

impl<'a> Notes<'a> {
    pub fn new(given: &'a Given, kept_headers: &'a [String]) -> Notes<'a> {
        Notes {
            given,
            kept_headers,
            vhosts: HashMap::new(),
            open_connections: 0,
            observations: Observations::default(),
        }
    }

    pub fn open_connections(&self) -> usize {
        self.open_connections
    }

    pub fn mark_incomplete(&mut self, reason: Incomplete) {
        self.observations.incomplete.insert(reason);
    }

    pub fn add(&mut self, event: Event) {
        match event {
            Event::ConnectionAccepted => self.open_connections += 1,
            Event::ConnectionEnded => {
                self.open_connections = self.open_connections.saturating_sub(1);
            }
            Event::Request { request, .. } if is_for_housekeeping(&request) => {}
            Event::Request { vhost, request } => {
                let notes = self.vhosts.entry(vhost).or_insert_with_key(|vhost| {
                    VhostNotes::new(self.given.topology(vhost), self.kept_headers)
                });
                if let Err(reason) = notes.add(request) {
                    self.mark_incomplete(reason);
                }
            }
            Event::Refusal(text) => {
                if self.observations.refusals.len() < MAX_REFUSALS {
                    self.observations.refusals.insert(text);
                }
            }
            Event::LeftWithoutClosing => self.observations.publishers_not_closed += 1,
            Event::Gap(gap) => self.mark_incomplete(Incomplete::Gap(gap)),
        }
    }

    /// Adds the recording's entries to `writer`, and gives what else was seen.
    pub fn finish(mut self, writer: &mut Writer) -> Observations {
        if self.vhosts.is_empty() {
            self.mark_incomplete(Incomplete::NothingConnected);
        }
        for (vhost, notes) in self.vhosts {
            let given = self.given.topology(&vhost);
            let given_up = notes.write(&vhost, given, self.kept_headers, writer);
            self.observations.headers_given_up.extend(given_up);
        }
        self.observations
    }
}

impl VhostNotes {
    fn new(given: &Topology, kept_headers: &[String]) -> VhostNotes {
        let wanted_headers = always_kept(kept_headers)
            .chain(given.exchanges.iter().filter_map(hashed_header))
            .chain(given.bindings.iter().flat_map(compared_headers));
        VhostNotes {
            examples: Examples::new(given, kept_headers),
            wanted_headers: wanted_headers.map(str::to_owned).collect(),
            declarations: Declarations::default(),
            messages: Messages::default(),
        }
    }

    fn add(&mut self, request: Request) -> Result<(), Incomplete> {
        if self.declarations.size() > MAX_DECLARATIONS {
            return Err(Incomplete::TooManyDeclarations(MAX_DECLARATIONS));
        }
        let examples = &mut self.examples;
        match request {
            Request::OpenVhost => {}
            Request::DeclareExchange(exchange) => {
                if let Some(header) = hashed_header(&exchange) {
                    self.wanted_headers.insert(header.to_owned());
                }
                self.declarations.add_exchange(exchange, examples);
            }
            Request::DeclareQueue {
                queue,
                is_exclusive,
            } if is_exclusive => {
                self.declarations.add_exclusive_queue(queue, examples);
            }
            Request::DeclareQueue { queue, .. } => self.declarations.add_queue(queue, examples),
            Request::NameQueue { provisional, name } => {
                self.declarations.name_queue(provisional, name);
            }
            Request::DeclarePassively(object) => self.declarations.add_need(object, examples),
            Request::Bind(binding) => {
                self.wanted_headers
                    .extend(compared_headers(&binding).map(str::to_owned));
                self.declarations.add_binding(binding, examples);
            }
            Request::Consume { queue } => self.declarations.add_consumed(queue, examples),
            Request::Publish(publish) => {
                if self.messages.shapes() <= MAX_MESSAGES {
                    let known = Knowledge {
                        examples,
                        wanted_headers: &self.wanted_headers,
                    };
                    self.messages.add(publish, known);
                }
                if self.messages.shapes() > MAX_MESSAGES {
                    return Err(Incomplete::TooManyMessages(MAX_MESSAGES));
                }
            }
        }
        Ok(())
    }

    /// Gives the headers whose values should have been kept, and were too many.
    fn write(
        self,
        vhost: &str,
        given: &Topology,
        kept_headers: &[String],
        writer: &mut Writer,
    ) -> BTreeSet<String> {
        writer.add_vhost(vhost);
        let renaming = self.declarations.renaming(&self.examples);
        let written = self.declarations.write(vhost, &renaming, writer);
        let known = Knowledge {
            examples: &self.examples,
            wanted_headers: &self.wanted_headers,
        };
        let mut by_exchange: HashMap<String, Vec<RecordedPublish>> = HashMap::new();
        for mut publish in self.messages.finish(known) {
            publish.exchange = renaming.exchange(&publish.exchange);
            let to_exchange = by_exchange.entry(publish.exchange.clone());
            to_exchange.or_default().push(publish);
        }

        let readers = HeaderReaders::of([given, &written]);
        let mut given_up = BTreeSet::new();
        for (exchange, publishes) in &by_exchange {
            let mut kept = readers.read_from(exchange);
            kept.extend(always_kept(kept_headers));
            for publish in publishes {
                let not_kept = publish.headers_not_kept.iter();
                given_up.extend(
                    not_kept
                        .filter(|name| kept.contains(name.as_str()))
                        .cloned(),
                );
                writer.add_publish(vhost, &with_only_values_of(&kept, publish));
            }
        }
        given_up
    }
}

fn always_kept(kept_headers: &[String]) -> impl Iterator<Item = &str> {
    let named = kept_headers.iter().map(String::as_str);
    named.chain(EXTRA_KEY_HEADERS)
}

fn with_only_values_of(kept: &HashSet<&str>, publish: &RecordedPublish) -> RecordedPublish {
    let mut reduced = publish.clone();
    for name in publish.headers.keys() {
        if !kept.contains(name.as_str()) {
            reduced.headers.remove(name);
            reduced.headers_not_kept.push(name.clone());
        }
    }
    reduced
}

/// Housekeeping depends on timing and on the host's name, so it would make two runs differ.
fn is_for_housekeeping(request: &Request) -> bool {
    match request {
        Request::DeclareExchange(exchange) => is_housekeeping(&exchange.name),
        Request::DeclareQueue { queue, .. } => is_housekeeping(&queue.name),
        Request::DeclarePassively(ObjectKey::Exchange(name) | ObjectKey::Queue(name))
        | Request::Consume { queue: name } => is_housekeeping(name),
        Request::Bind(binding) => {
            is_housekeeping(&binding.source) || is_housekeeping(&binding.destination)
        }
        Request::Publish(publish) => is_housekeeping(&publish.exchange),
        Request::OpenVhost | Request::NameQueue { .. } | Request::DeclarePassively(_) => false,
    }
}
