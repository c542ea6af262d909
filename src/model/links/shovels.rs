//! Turns the settings of a shovel into a link.

use super::{
    Intake, Link, LinkDoubt, LinkFault, LinkKind, Source, UserId,
    plan::{Planner, queue_of_type},
};
use crate::{
    model::access::{Access, Rights},
    rabbitmq::{
        QueueType,
        links::{AckMode, DEFAULT_PROTOCOL, queue_of_address},
        names::DEFAULT_VHOST,
        permissions::Right,
    },
    topology::{Binding, DeclaredBy, Destination, Table, VhostId, links::Shovel},
};
use serde_json::Value;
use std::collections::HashSet;

/// The settings of one shovel, under RabbitMQ's keys.
#[derive(Clone, Copy)]
struct ShovelSettings<'t>(&'t Table);

impl<'t> ShovelSettings<'t> {
    fn text(self, key: &str) -> Option<&'t str> {
        self.0.get(key)?.as_str()
    }

    fn is_true(self, key: &str) -> bool {
        self.0.get(key) == Some(&Value::Bool(true))
    }

    fn table(self, key: &str) -> Table {
        let table = self.0.get(key).and_then(Value::as_object);
        table.cloned().unwrap_or_default()
    }

    /// A property that the shovel gives every message.
    fn property(self, name: &str) -> Option<&'t str> {
        let properties = self.0.get("dest-publish-properties");
        let properties = properties.or(self.0.get("publish-properties"))?;
        properties.get(name)?.as_str()
    }

    fn source(self) -> Option<Source> {
        let addressed = self.text("src-address").and_then(queue_of_address);
        if let Some(queue) = self.text("src-queue").or(addressed) {
            return Some(Source::Queue(queue.to_owned()));
        }
        Some(Source::Exchange {
            name: self.text("src-exchange")?.to_owned(),
            key: Some(self.text("src-exchange-key").unwrap_or_default().to_owned()),
        })
    }

    fn fault(self) -> Option<LinkFault> {
        let has = |key: &str| self.0.contains_key(key);
        if has("src-queue") && has("src-exchange") {
            Some(LinkFault::TwoSources)
        } else if has("dest-queue") && has("dest-exchange") {
            Some(LinkFault::TwoDestinations)
        } else if !has("src-queue") && !has("src-exchange") && !has("src-address") {
            Some(LinkFault::NoSource)
        } else {
            None
        }
    }

    fn doubt(self) -> Option<LinkDoubt> {
        let protocols = [self.text("src-protocol"), self.text("dest-protocol")];
        let mut protocols = protocols.into_iter().flatten();
        if let Some(other) = protocols.find(|protocol| *protocol != DEFAULT_PROTOCOL) {
            return Some(LinkDoubt::Protocol(other.to_owned()));
        }
        let delete_after = self.0.get("src-delete-after");
        let delete_after = delete_after.or(self.0.get("delete-after"))?;
        (delete_after != "never").then_some(LinkDoubt::DeletesItself)
    }
}

impl<'t> Planner<'_, 't> {
    /// A later shovel replaces an earlier one of the same name, as it does in an import.
    pub fn add_shovels(&mut self) {
        let mut shovels = Vec::new();
        for (id, vhost) in self.network.vhosts.iter().enumerate() {
            let mut names = HashSet::new();
            let latest_first = vhost.topology.links.shovels.iter().rev();
            let mut own: Vec<_> = latest_first
                .filter(|shovel| names.insert(&shovel.name))
                .collect();
            own.reverse();
            shovels.extend(own.into_iter().map(|shovel| (id, shovel)));
        }
        // One that does not declare its queues finds those that the others do.
        shovels.sort_by_key(|(_, shovel)| {
            let settings = ShovelSettings(&shovel.settings);
            settings.is_true("src-predeclared") || settings.is_true("dest-predeclared")
        });
        for (vhost, shovel) in shovels {
            self.add_shovel(vhost, shovel);
        }
    }

    fn add_shovel(&mut self, declared_in: VhostId, shovel: &'t Shovel) {
        let settings = ShovelSettings(&shovel.settings);
        let mut link = self.shovel_link(declared_in, shovel);
        if let Err(unresolved) = link.from.vhost.clone() {
            link.add_doubt(LinkDoubt::Source(unresolved));
        }
        if let Err(unresolved) = link.to.vhost.clone() {
            link.add_doubt(LinkDoubt::Destination(unresolved));
        }
        self.check_destination(&mut link, settings);
        self.check_source(&mut link, settings);

        if link.fault.is_none() {
            if let (Ok(vhost), Some(queue)) = (&link.to.vhost, settings.text("dest-queue")) {
                self.declare_queue(
                    *vhost,
                    queue,
                    settings.table("dest-queue-args"),
                    &link.location,
                );
            }
            if let (Ok(vhost), Some(queue)) = (&link.from.vhost, settings.text("src-queue")) {
                self.declare_queue(
                    *vhost,
                    queue,
                    settings.table("src-queue-args"),
                    &link.location,
                );
            }
        }
        for vhost in self.possible_vhosts(declared_in, &shovel.source, DEFAULT_VHOST) {
            if link.from.vhost.is_ok() || !would_feed_itself(&link, vhost) {
                let intake = self.shovel_intake(&link, vhost);
                link.intakes.extend(intake);
            }
        }
        self.links.push(link);
    }

    fn shovel_link(&self, declared_in: VhostId, shovel: &Shovel) -> Link {
        let settings = ShovelSettings(&shovel.settings);
        let (exchange, key) = match settings.text("dest-queue") {
            Some(queue) => (Some(""), Some(queue)),
            None => (
                settings.text("dest-exchange"),
                settings.text("dest-exchange-key"),
            ),
        };
        let expiration = settings.property("expiration");
        Link {
            name: self.link_name(LinkKind::Shovel, &shovel.name, declared_in),
            declared_in,
            location: shovel.location.clone(),
            policy: None,
            from: self.end(declared_in, &shovel.source, DEFAULT_VHOST),
            source: settings.source().unwrap_or(Source::Queue(String::new())),
            to: self.end(declared_in, &shovel.destination, DEFAULT_VHOST),
            exchange: exchange.map(str::to_owned),
            key: key.map(str::to_owned),
            ack_mode: AckMode::named(settings.text("ack-mode")),
            max_hops: usize::MAX,
            expiration: expiration.and_then(|digits| digits.parse().ok()),
            user_id: match settings.property("user_id") {
                Some(user_id) => UserId::Set(user_id.to_owned()),
                None => UserId::Kept,
            },
            fault: settings.fault(),
            doubt: settings.doubt(),
            intakes: Vec::new(),
        }
    }

    /// The destination exchange is not looked at before the first message.
    fn check_destination(&self, link: &mut Link, settings: ShovelSettings) {
        let end = link.to.clone();
        let Ok(vhost) = end.vhost else {
            return;
        };
        let queue = settings.text("dest-queue");
        let missing = queue.filter(|queue| !self.has(vhost, Destination::Queue, queue));
        if let Some(queue) = missing
            && settings.is_true("dest-predeclared")
        {
            link.fault
                .get_or_insert(LinkFault::NoSuchQueue(queue.to_owned()));
        }
        self.check_rights(link, &end, |rights| may_declare(rights, missing));
    }

    fn check_source(&self, link: &mut Link, settings: ShovelSettings) {
        let end = link.from.clone();
        let Ok(vhost) = end.vhost else {
            return;
        };
        let model = self.model(vhost);
        match &link.source.clone() {
            Source::Queue(queue) => {
                let is_missing = !self.has(vhost, Destination::Queue, queue);
                let kind = model.queue(queue).and_then(|id| model.queues[id].kind);
                if is_missing && settings.is_true("src-predeclared") {
                    link.fault
                        .get_or_insert(LinkFault::NoSuchQueue(queue.clone()));
                } else if kind == Some(QueueType::Stream) && link.ack_mode == AckMode::NoAck {
                    link.fault
                        .get_or_insert(LinkFault::StreamWithoutAcks(queue.clone()));
                }
                let missing = is_missing.then_some(queue.as_str());
                self.check_rights(link, &end, |rights| {
                    may_declare(rights, missing).and(rights.may_read(queue))
                });
            }
            Source::Exchange { name, key } => {
                if name.is_empty() || !self.has(vhost, Destination::Exchange, name) {
                    link.fault
                        .get_or_insert(LinkFault::NoSuchSourceExchange(name.clone()));
                }
                let own_queue = self.name_of_own_queue();
                let key = key.as_deref().unwrap_or_default();
                self.check_rights(link, &end, |rights| {
                    may_declare(rights, Some(&own_queue))
                        .and(rights.may(Right::Write, Destination::Queue, &own_queue))
                        .and(rights.may(Right::Read, Destination::Exchange, name))
                        .and(rights.may_use_key(Right::Read, name, key))
                        .and(rights.may_read(&own_queue))
                });
            }
        }
    }

    /// The queue that the shovel consumes if it connects to `vhost`.
    fn shovel_intake(&mut self, link: &Link, vhost: VhostId) -> Option<Intake> {
        let (name, key) = match &link.source {
            Source::Queue(queue) => {
                return self.has(vhost, Destination::Queue, queue).then(|| Intake {
                    vhost,
                    queue: queue.clone(),
                    is_private: false,
                });
            }
            Source::Exchange { name, key } => (name, key),
        };
        if link.fault.is_some() || !self.has(vhost, Destination::Exchange, name) {
            return None;
        }
        let queue = self.name_of_own_queue();
        self.declare_queue(vhost, &queue, queue_of_type("classic"), &link.location);
        let binding = Binding {
            source: name.clone(),
            destination: queue.clone(),
            destination_type: Destination::Queue,
            routing_key: key.clone().unwrap_or_default(),
            arguments: Table::new(),
            location: link.location.clone(),
            declared_by: DeclaredBy::Client,
        };
        self.declare_binding(vhost, binding);
        Some(Intake {
            vhost,
            queue,
            is_private: true,
        })
    }

    /// For the link that is being added. The broker makes up such a name at random.
    fn name_of_own_queue(&self) -> String {
        format!("amq.gen-shovel{}", self.links.len())
    }
}

/// A queue that exists is only looked at, which needs no right.
fn may_declare(rights: &Rights, missing_queue: Option<&str>) -> Access {
    match missing_queue {
        Some(queue) => rights.may(Right::Configure, Destination::Queue, queue),
        None => Access::Allowed,
    }
}

/// Whether the shovel would publish to its own source if that were in `vhost`. Its source is then
/// surely a namesake on another broker.
fn would_feed_itself(link: &Link, vhost: VhostId) -> bool {
    let is_source = match &link.source {
        Source::Queue(queue) => link.destination_queue() == Some(queue.as_str()),
        Source::Exchange { name, .. } => link.exchange.as_ref() == Some(name),
    };
    link.to.vhost == Ok(vhost) && (is_source || link.exchange.is_none())
}
