//! Finds the vhost and the exchange of each message that an AsyncAPI document describes.

use super::known::{KnownMessage, Origin, OriginKind};
use crate::{
    contract::Message,
    model::{ExchangeId, ExchangeKind, Model},
    rabbitmq::{MAX_NAME, headers::EXTRA_KEY_HEADERS, names::DEFAULT_VHOST},
    topology::{
        Table,
        formats::asyncapi::{Documented, DocumentedMessage, Gap, GapCause},
    },
};
use std::collections::HashSet;

pub struct Placed {
    /// For each of the models, in their order.
    pub by_vhost: Vec<Vec<KnownMessage>>,
    pub gaps: Vec<Gap>,
}

/// What is looked up in one vhost for each message.
struct Vhost<'m, 't> {
    model: &'m Model<'t>,
    publisher_exchanges: Vec<ExchangeId>,
    /// The headers that a binding or a hash exchange reads. The examples of others are left out,
    /// since they can be tokens.
    routing_headers: HashSet<&'t str>,
}

pub fn place(documented: &Documented, models: &[Model]) -> Placed {
    let mut placed = Placed {
        by_vhost: models.iter().map(|_| Vec::new()).collect(),
        gaps: documented.gaps.clone(),
    };
    if !documented.messages.is_empty() {
        let vhosts: Vec<_> = models.iter().map(Vhost::new).collect();
        for message in &documented.messages {
            if let Err(cause) = placed.add(message, &vhosts) {
                placed.gaps.push(message.gap(cause));
            }
        }
    }
    let mut seen = HashSet::new();
    placed.gaps.retain(|gap| seen.insert(gap.clone()));
    placed
}

impl Placed {
    fn add(&mut self, documented: &DocumentedMessage, vhosts: &[Vhost]) -> Result<(), GapCause> {
        for position in positions_of(documented, vhosts)? {
            for message in vhosts[position].messages_for(documented)? {
                if message.key.len().max(message.exchange.len()) > MAX_NAME {
                    return Err(GapCause::KeyTooLong);
                }
                let kind = OriginKind::Documented {
                    direction: documented.direction,
                    made_up: documented.made_up.clone(),
                    is_exchange_guessed: documented.exchange.is_none(),
                };
                let location = documented.location.clone();
                self.by_vhost[position].push(KnownMessage {
                    message,
                    origin: Origin { location, kind },
                    doubt: None,
                });
            }
        }
        Ok(())
    }
}

/// Generators write `/` whatever the vhost is, so that counts only where it has the exchange.
fn positions_of(documented: &DocumentedMessage, vhosts: &[Vhost]) -> Result<Vec<usize>, GapCause> {
    let named = |name: &str| {
        let serves = |vhost: &Vhost| {
            vhost
                .model
                .topology
                .vhost
                .as_deref()
                .is_none_or(|own| own == name)
        };
        vhosts.iter().position(serves)
    };
    if let Some(name) = documented
        .vhost
        .as_deref()
        .filter(|name| *name != DEFAULT_VHOST)
    {
        let position = named(name).ok_or_else(|| GapCause::OtherVhost(name.to_owned()))?;
        return Ok(vec![position]);
    }
    if vhosts.len() == 1 {
        return Ok(vec![0]);
    }
    let knowing: Vec<_> = (0..vhosts.len())
        .filter(|&position| vhosts[position].knows(documented))
        .collect();
    match named(DEFAULT_VHOST) {
        Some(default) if knowing.is_empty() || knowing.contains(&default) => Ok(vec![default]),
        _ if knowing.is_empty() => Err(GapCause::NoVhost),
        _ => Ok(knowing),
    }
}

impl<'m, 't> Vhost<'m, 't> {
    fn new(model: &'m Model<'t>) -> Vhost<'m, 't> {
        let topology = model.topology;
        let of_bindings = topology
            .bindings
            .iter()
            .flat_map(|binding| binding.arguments.keys());
        let hashed = topology.exchanges.iter();
        let hashed = hashed.filter_map(|exchange| exchange.arguments.get("hash-header")?.as_str());
        Vhost {
            model,
            publisher_exchanges: model.publisher_exchanges(),
            routing_headers: of_bindings
                .map(String::as_str)
                .chain(hashed)
                .chain(EXTRA_KEY_HEADERS)
                .collect(),
        }
    }

    /// Whether the exchange or the queue of the message is here.
    fn knows(&self, documented: &DocumentedMessage) -> bool {
        let key = documented.key.as_deref().unwrap_or_default();
        match documented.exchange.as_deref() {
            Some("") => self.model.queue(key).is_some(),
            Some(exchange) => self.model.exchange(exchange).is_some(),
            None => self.model.exchange(key).is_some() || !self.exchanges_taking(key).is_empty(),
        }
    }

    fn messages_for(&self, documented: &DocumentedMessage) -> Result<Vec<Message>, GapCause> {
        let mut messages = match (documented.exchange.as_deref(), documented.key.as_deref()) {
            (Some(exchange), Some(key)) => vec![Message::new(exchange, key)],
            (Some(exchange), None) => vec![self.without_a_key(exchange)?],
            (None, Some(key)) => self.without_an_exchange(key)?,
            (None, None) => return Err(GapCause::NoKey),
        };
        for message in &mut messages {
            message.headers = documented.headers.clone();
            let is_read = |name: &str| self.routing_headers.contains(name);
            message.headers.retain(|name, _| is_read(name));
        }
        Ok(messages)
    }

    /// The key makes no difference to a fanout or headers exchange, or to one that is missing.
    fn without_a_key(&self, exchange: &str) -> Result<Message, GapCause> {
        match self
            .model
            .exchange(exchange)
            .map(|id| self.model.exchanges[id].kind)
        {
            None | Some(ExchangeKind::Fanout | ExchangeKind::Headers) => {
                Ok(Message::new(exchange, ""))
            }
            Some(_) => Err(GapCause::NoKey),
        }
    }

    fn without_an_exchange(&self, address: &str) -> Result<Vec<Message>, GapCause> {
        let mut exchanges = self.exchanges_taking(address);
        if exchanges.is_empty() {
            if self.model.exchange(address).is_some() {
                return Ok(vec![self.without_a_key(address)?]);
            }
            // Nothing takes it. Its case shows that, on the only exchange that it can be meant for.
            let by_key = Vec::from_iter(self.exchanges_routing_by_key());
            exchanges.push(match by_key[..] {
                [only] => self.model.exchanges[only].name,
                _ => "",
            });
        }
        Ok(exchanges
            .into_iter()
            .map(|exchange| Message::new(exchange, address))
            .collect())
    }

    /// The exchanges that have a binding for `key`. A key that is a queue's name is meant for that
    /// queue, be it by the default exchange.
    fn exchanges_taking(&self, key: &str) -> Vec<&'t str> {
        let model = self.model;
        let queue = model.queue(key);
        let mut taking = Vec::new();
        for exchange in self.exchanges_routing_by_key() {
            let bindings = model.matching(exchange, &[key], &Table::new());
            let mut targets = bindings.iter().map(|&binding| model.edge(binding).to);
            if targets.any(|target| queue.is_none() || target.queue() == queue) {
                taking.push(model.exchanges[exchange].name);
            }
        }
        if taking.is_empty() && queue.is_some() {
            taking.push("");
        }
        taking
    }

    fn exchanges_routing_by_key(&self) -> impl Iterator<Item = ExchangeId> {
        let exchanges = self.publisher_exchanges.iter().copied();
        exchanges.filter(|&id| {
            matches!(
                self.model.exchanges[id].kind,
                ExchangeKind::Direct | ExchangeKind::Topic
            )
        })
    }
}
