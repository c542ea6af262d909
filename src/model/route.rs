//! One message's way through exchanges to a set of queues.

use super::{
    BindingId, DEFAULT_EXCHANGE, ExchangeId, ExchangeKind, Model, QueueId, Target, Uncertainty,
    UncertaintyCause, UncertaintyKind,
    headers::Conditions,
    pattern::{self, Pattern, Word},
    picker::Picker,
    trie::Trie,
    uncertainty::keep_gravest,
};
use crate::{
    rabbitmq::headers::{Delay, X_DELAY},
    topology::Table,
};
use std::collections::HashSet;

/// Finds the bindings of one exchange that match, without trying each.
pub(super) enum Index<'t> {
    Keys(Trie<'t>),
    Headers(Conditions<'t>),
}

/// One step of a message, from an exchange to an exchange or a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub from: ExchangeId,
    pub via: Via,
    pub to: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Via {
    Binding(BindingId),
    Alternate,
    /// The default exchange delivers to the queue that the key names.
    Name,
}

/// Something that routes messages, and could be removed from a topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RoutePart {
    Binding(BindingId),
    /// The alternate of this exchange.
    Alternate(ExchangeId),
    /// The dead-letter route of this queue.
    DeadLetter(QueueId),
}

/// What is taken as given while a message is followed.
#[derive(Clone, Copy)]
pub(super) struct Assumptions<'p> {
    /// A part that the topology is taken to lack.
    pub without: Option<RoutePart>,
    /// It chooses for hash and random exchanges. With none, their choice is an uncertainty.
    pub picker: Option<&'p Picker>,
}

/// A delayed-message exchange keeps the message, and routes it later.
#[derive(Clone, Copy, Debug)]
pub struct HeldBack {
    pub exchange: ExchangeId,
    pub milliseconds: u32,
}

/// Everything that one message passes and reaches.
#[derive(Default)]
pub struct Route {
    /// In the order in which they were visited, each once.
    pub exchanges: Vec<ExchangeId>,
    /// Those that leave one exchange stand together.
    pub edges: Vec<Edge>,
    /// In ascending order, each once.
    pub queues: Vec<QueueId>,
    pub uncertainty: Option<Uncertainty>,
    /// The exchanges that had several destinations, of which this route takes one.
    pub picked_by: Vec<ExchangeId>,
    pub held_back: Vec<HeldBack>,
}

impl Assumptions<'_> {
    pub fn lacking(without: Option<RoutePart>) -> Self {
        Assumptions {
            without,
            picker: None,
        }
    }

    pub fn lack(self, part: RoutePart) -> bool {
        self.without == Some(part)
    }
}

impl Edge {
    /// `None` for delivery by name, which cannot be removed.
    pub fn part(&self) -> Option<RoutePart> {
        match self.via {
            Via::Binding(binding) => Some(RoutePart::Binding(binding)),
            Via::Alternate => Some(RoutePart::Alternate(self.from)),
            Via::Name => None,
        }
    }

    pub(super) fn by_name(queue: QueueId) -> Edge {
        Edge {
            from: DEFAULT_EXCHANGE,
            via: Via::Name,
            to: Target::Queue(queue),
        }
    }
}

impl<'t> Model<'t> {
    /// Routes a message with these keys and headers from `start`, as if the topology lacked `without`.
    pub fn route(
        &self,
        start: ExchangeId,
        keys: &[&str],
        headers: &Table,
        without: Option<RoutePart>,
    ) -> Route {
        self.route_assuming(start, keys, headers, Assumptions::lacking(without))
    }

    pub(super) fn route_assuming(
        &self,
        start: ExchangeId,
        keys: &[&str],
        headers: &Table,
        assumed: Assumptions,
    ) -> Route {
        let mut route = Route {
            exchanges: vec![start],
            ..Route::default()
        };
        // The default exchange delivers by name only what is sent straight to it.
        if start == DEFAULT_EXCHANGE {
            route.edges.extend(
                keys.iter()
                    .filter_map(|key| self.queue(key))
                    .map(Edge::by_name),
            );
        } else {
            self.visit_exchanges(&mut route, keys, headers, assumed);
        }
        route.queues = route
            .edges
            .iter()
            .filter_map(|edge| edge.to.queue())
            .collect();
        route.queues.sort_unstable();
        route.queues.dedup();
        route
    }

    /// Visits the route's first exchange, and each that it leads to, once.
    fn visit_exchanges(
        &self,
        route: &mut Route,
        keys: &[&str],
        headers: &Table,
        assumed: Assumptions,
    ) {
        let mut found = HashSet::new();
        let mut visited = 0;
        while let Some(&from) = route.exchanges.get(visited) {
            visited += 1;
            let first_new_edge = route.edges.len();
            if let Err(uncertainty) = self.add_edges_from(route, from, keys, headers, assumed) {
                keep_gravest(&mut route.uncertainty, uncertainty);
            }
            for edge in &route.edges[first_new_edge..] {
                if let Target::Exchange(next) = edge.to
                    && next != route.exchanges[0]
                    && found.insert(next)
                {
                    route.exchanges.push(next);
                }
            }
        }
    }

    /// Adds the bindings that take the message, or the alternate if none does.
    fn add_edges_from(
        &self,
        route: &mut Route,
        from: ExchangeId,
        keys: &[&str],
        headers: &Table,
        assumed: Assumptions,
    ) -> Result<(), Uncertainty> {
        let taken = if let Some(held_back) = self.held_back(from, headers)? {
            // To the broker this looks like no match, so the alternate gets a copy at once.
            route.held_back.push(held_back);
            Vec::new()
        } else if let Some(uncertainty) = self.exchange_uncertainty(from) {
            let (Some(picker), ExchangeKind::OneOf) = (assumed.picker, self.exchanges[from].kind)
            else {
                return Err(uncertainty);
            };
            route.picked_by.push(from);
            vec![self.picked_binding(from, picker, assumed)]
        } else {
            let mut matched = self.matching(from, keys, headers);
            matched.retain(|&binding| !assumed.lack(RoutePart::Binding(binding)));
            matched
        };
        route
            .edges
            .extend(taken.iter().map(|&binding| self.edge(binding)));
        if taken.is_empty()
            && !assumed.lack(RoutePart::Alternate(from))
            && let Some(alternate) = self.alternate(from)?
            && let Some(next) = self.exchange(alternate.exchange)
        {
            route.edges.push(Edge {
                from,
                via: Via::Alternate,
                to: Target::Exchange(next),
            });
        }
        Ok(())
    }

    /// `None` if `exchange` routes a message with these headers at once.
    pub fn held_back(
        &self,
        exchange: ExchangeId,
        headers: &Table,
    ) -> Result<Option<HeldBack>, Uncertainty> {
        if !self.exchanges[exchange].is_delayed {
            return Ok(None);
        }
        match Delay::of(headers.get(X_DELAY)) {
            Delay::None => Ok(None),
            Delay::Milliseconds(milliseconds) => Ok(Some(HeldBack {
                exchange,
                milliseconds,
            })),
            Delay::Unreadable => Err(self.not_modelled(exchange)),
        }
    }

    /// One of the bindings of `exchange`, which has at least two.
    fn picked_binding(
        &self,
        exchange: ExchangeId,
        picker: &Picker,
        assumed: Assumptions,
    ) -> BindingId {
        let bindings = &self.exchanges[exchange].outgoing;
        let position = picker.pick(bindings.len());
        if assumed.lack(RoutePart::Binding(bindings[position])) {
            return bindings[(position + 1) % bindings.len()];
        }
        bindings[position]
    }

    pub fn edge(&self, id: BindingId) -> Edge {
        let binding = &self.bindings[id];
        Edge {
            from: binding.from,
            via: Via::Binding(id),
            to: binding.to,
        }
    }

    /// Why no route through this exchange can be predicted, if that is so.
    pub fn exchange_uncertainty(&self, exchange: ExchangeId) -> Option<Uncertainty> {
        let node = &self.exchanges[exchange];
        let has_several_destinations = || {
            node.outgoing
                .windows(2)
                .any(|pair| self.bindings[pair[0]].to != self.bindings[pair[1]].to)
        };
        match node.kind {
            ExchangeKind::Plugin => Some(self.not_modelled(exchange)),
            ExchangeKind::OneOf if has_several_destinations() => Some(Uncertainty {
                kind: UncertaintyKind::Chance,
                cause: UncertaintyCause::ExchangePicksOne {
                    exchange: node.name.to_owned(),
                    type_name: node.type_name.to_owned(),
                },
                location: node.location().cloned(),
            }),
            _ => None,
        }
    }

    fn not_modelled(&self, exchange: ExchangeId) -> Uncertainty {
        let node = &self.exchanges[exchange];
        Uncertainty {
            kind: UncertaintyKind::NotModelled,
            cause: UncertaintyCause::PluginExchange {
                exchange: node.name.to_owned(),
                type_name: node.type_name.to_owned(),
            },
            location: node.location().cloned(),
        }
    }

    /// The bindings of `exchange` that select such a message, in order.
    pub fn matching(&self, exchange: ExchangeId, keys: &[&str], headers: &Table) -> Vec<BindingId> {
        let node = &self.exchanges[exchange];
        if node.outgoing.is_empty()
            || matches!(node.kind, ExchangeKind::Fanout | ExchangeKind::OneOf)
        {
            return node.outgoing.clone();
        }
        match self.index(exchange) {
            Index::Headers(conditions) => conditions.holding(headers),
            Index::Keys(trie) => {
                let mut found: Vec<_> = keys
                    .iter()
                    .flat_map(|key| trie.overlapping(&pattern::literal(key)).pattern_ids)
                    .collect();
                found.sort_unstable();
                found.dedup();
                found
            }
        }
    }

    /// The index of an exchange's bindings. That of the default exchange holds the queues instead.
    pub(super) fn index(&self, exchange: ExchangeId) -> &Index<'t> {
        let node = &self.exchanges[exchange];
        node.index.get_or_init(|| {
            let bindings = node.outgoing.iter().copied();
            if exchange == DEFAULT_EXCHANGE {
                let names = self.queues.iter().map(|queue| pattern::literal(queue.name));
                Index::Keys(Trie::new(names.enumerate()))
            } else if node.kind == ExchangeKind::Headers {
                let arguments = bindings.map(|id| (id, &self.bindings[id].declared.arguments));
                Index::Headers(Conditions::new(arguments))
            } else {
                Index::Keys(Trie::new(bindings.map(|id| (id, self.pattern(id)))))
            }
        })
    }

    /// The keys that a binding selects. For a plugin's exchange this is a guess, which is good only
    /// for choosing examples.
    pub fn pattern(&self, id: BindingId) -> Pattern<'t> {
        let binding = &self.bindings[id];
        match self.exchanges[binding.from].kind {
            ExchangeKind::Direct => pattern::literal(&binding.declared.routing_key),
            ExchangeKind::Topic | ExchangeKind::Plugin => {
                pattern::topic(&binding.declared.routing_key)
            }
            ExchangeKind::Fanout | ExchangeKind::Headers | ExchangeKind::OneOf => vec![Word::Any],
        }
    }
}
