//! One message's way through exchanges to a set of queues.

use super::{
    DEFAULT_EXCHANGE, ExchangeKind, Model, Target, Uncertainty, UncertaintyKind,
    headers::Conditions,
    pattern,
    pattern::{Pattern, Word},
    trie::Trie,
};
use crate::topology::Table;
use std::collections::HashSet;

pub enum Index<'t> {
    Keys(Trie<'t>),
    Headers(Conditions<'t>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub from: usize,
    pub via: Via,
    pub to: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Via {
    Binding(usize),
    Alternate,
    /// The default exchange, to the queue that the key names.
    Name,
}

/// Something that could be removed from a topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RoutePart {
    Binding(usize),
    /// Of this exchange.
    Alternate(usize),
    /// Of this queue.
    DeadLetter(usize),
}

#[derive(Default)]
pub struct Route {
    /// In the order visited.
    pub exchanges: Vec<usize>,
    /// Those of one exchange stand together.
    pub edges: Vec<Edge>,
    /// Each once, in order.
    pub queues: Vec<usize>,
    pub uncertainty: Option<Uncertainty>,
}

impl Edge {
    pub fn part(&self) -> Option<RoutePart> {
        match self.via {
            Via::Binding(binding) => Some(RoutePart::Binding(binding)),
            Via::Alternate => Some(RoutePart::Alternate(self.from)),
            Via::Name => None,
        }
    }
}

impl<'t> Model<'t> {
    /// Routes as if the topology lacked `without`.
    pub fn route(
        &self,
        start: usize,
        keys: &[&str],
        headers: &Table,
        without: Option<RoutePart>,
    ) -> Route {
        let mut route = Route {
            exchanges: vec![start],
            ..Route::default()
        };
        if start == DEFAULT_EXCHANGE {
            let named = keys.iter().filter_map(|key| self.queue(key));
            route.edges.extend(named.map(|queue| Edge {
                from: DEFAULT_EXCHANGE,
                via: Via::Name,
                to: Target::Queue(queue),
            }));
        }
        let mut seen = HashSet::new();
        let mut done = usize::from(start == DEFAULT_EXCHANGE);
        while let Some(&from) = route.exchanges.get(done) {
            done += 1;
            let first = route.edges.len();
            if let Err(uncertainty) = self.leave(from, keys, headers, without, &mut route.edges) {
                super::uncertainty::keep_gravest(&mut route.uncertainty, uncertainty);
            }
            for edge in &route.edges[first..] {
                match edge.to {
                    Target::Exchange(next) if next != start && seen.insert(next) => {
                        route.exchanges.push(next)
                    }
                    _ => {}
                }
            }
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

    fn leave(
        &self,
        from: usize,
        keys: &[&str],
        headers: &Table,
        without: Option<RoutePart>,
        edges: &mut Vec<Edge>,
    ) -> Result<(), Uncertainty> {
        if let Some(uncertainty) = self.exchange_uncertainty(from) {
            return Err(uncertainty);
        }
        let mut matched = self.matching(from, keys, headers);
        matched.retain(|&binding| without != Some(RoutePart::Binding(binding)));
        edges.extend(matched.iter().map(|&binding| self.edge(binding)));
        if matched.is_empty() && without != Some(RoutePart::Alternate(from)) {
            let next = self
                .alternate(from)?
                .and_then(|alternate| self.exchange(alternate.exchange));
            edges.extend(next.map(|next| Edge {
                from,
                via: Via::Alternate,
                to: Target::Exchange(next),
            }));
        }
        Ok(())
    }

    pub fn edge(&self, binding: usize) -> Edge {
        let link = &self.bindings[binding];
        Edge {
            from: link.from,
            via: Via::Binding(binding),
            to: link.to,
        }
    }

    /// Why no route through this exchange can be predicted.
    pub fn exchange_uncertainty(&self, exchange: usize) -> Option<Uncertainty> {
        let node = &self.exchanges[exchange];
        let (name, kind) = (node.name, node.type_name);
        let differ = |pair: &[usize]| self.bindings[pair[0]].to != self.bindings[pair[1]].to;
        let (kind, cause) = match node.kind {
            ExchangeKind::Plugin => (
                UncertaintyKind::NotModelled,
                super::UncertaintyCause::PluginExchange {
                    exchange: name.into(),
                    type_name: kind.into(),
                },
            ),
            ExchangeKind::OneOf if node.outgoing.windows(2).any(differ) => (
                UncertaintyKind::Chance,
                super::UncertaintyCause::ExchangePicksOne {
                    exchange: name.into(),
                    type_name: kind.into(),
                },
            ),
            _ => return None,
        };
        Some(Uncertainty {
            kind,
            cause,
            location: node.location().cloned(),
        })
    }

    /// The bindings of `exchange` that select such a message, in order.
    pub fn matching(&self, exchange: usize, keys: &[&str], headers: &Table) -> Vec<usize> {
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
                    .flat_map(|key| trie.overlapping(&pattern::literal(key)).0)
                    .collect();
                found.sort_unstable();
                found.dedup();
                found
            }
        }
    }

    /// Of bindings, or of queues for the default exchange.
    pub fn index(&self, exchange: usize) -> &Index<'t> {
        let node = &self.exchanges[exchange];
        let bindings = node.outgoing.iter().copied();
        node.index.get_or_init(|| match node.kind {
            _ if exchange == DEFAULT_EXCHANGE => Index::Keys(Trie::new(
                self.queues
                    .iter()
                    .map(|queue| pattern::literal(queue.name))
                    .enumerate(),
            )),
            ExchangeKind::Headers => Index::Headers(Conditions::new(
                bindings.map(|id| (id, &self.bindings[id].declared.arguments)),
            )),
            _ => Index::Keys(Trie::new(bindings.map(|id| (id, self.pattern(id))))),
        })
    }

    /// The keys that a binding selects. For a plugin's exchange this is a guess, good only for choosing examples.
    pub fn pattern(&self, binding: usize) -> Pattern<'t> {
        let link = &self.bindings[binding];
        match self.exchanges[link.from].kind {
            ExchangeKind::Direct => pattern::literal(&link.declared.routing_key),
            ExchangeKind::Topic | ExchangeKind::Plugin => {
                pattern::topic(&link.declared.routing_key)
            }
            ExchangeKind::Fanout | ExchangeKind::Headers | ExchangeKind::OneOf => vec![Word::Any],
        }
    }
}
