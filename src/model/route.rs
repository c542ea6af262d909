//! One message's way through exchanges to a set of queues.

use super::{
    DEFAULT, Doubt, DoubtKind, Kind, Model, Target,
    headers::Conditions,
    pattern::{self, Pattern, Trie, Word},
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
pub enum Part {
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
    pub doubt: Option<Doubt>,
}

impl Edge {
    pub fn part(&self) -> Option<Part> {
        match self.via {
            Via::Binding(binding) => Some(Part::Binding(binding)),
            Via::Alternate => Some(Part::Alternate(self.from)),
            Via::Name => None,
        }
    }
}

/// Keeps the graver doubt, or else the first.
pub fn note(kept: &mut Option<Doubt>, doubt: Doubt) {
    if kept.as_ref().is_none_or(|kept| kept.kind < doubt.kind) {
        *kept = Some(doubt);
    }
}

impl<'t> Model<'t> {
    /// Routes as if the topology lacked `without`.
    pub(super) fn route(&self, start: usize, keys: &[&str], headers: &Table, without: Option<Part>) -> Route {
        let mut route = Route { exchanges: vec![start], ..Route::default() };
        if start == DEFAULT {
            let named = keys.iter().filter_map(|key| self.queue(key));
            route.edges.extend(named.map(|queue| Edge { from: DEFAULT, via: Via::Name, to: Target::Queue(queue) }));
        }
        let mut seen = HashSet::new();
        let mut done = usize::from(start == DEFAULT);
        while let Some(&from) = route.exchanges.get(done) {
            done += 1;
            let first = route.edges.len();
            if let Err(doubt) = self.leave(from, keys, headers, without, &mut route.edges) {
                note(&mut route.doubt, doubt);
            }
            for edge in &route.edges[first..] {
                match edge.to {
                    Target::Exchange(next) if next != start && seen.insert(next) => route.exchanges.push(next),
                    _ => {}
                }
            }
        }
        route.queues = route.edges.iter().filter_map(|edge| edge.to.queue()).collect();
        route.queues.sort_unstable();
        route.queues.dedup();
        route
    }

    fn leave(
        &self,
        from: usize,
        keys: &[&str],
        headers: &Table,
        without: Option<Part>,
        edges: &mut Vec<Edge>,
    ) -> Result<(), Doubt> {
        if let Some(doubt) = self.exchange_doubt(from) {
            return Err(doubt);
        }
        let mut matched = self.matching(from, keys, headers);
        matched.retain(|&binding| without != Some(Part::Binding(binding)));
        edges.extend(matched.iter().map(|&binding| self.edge(binding)));
        if matched.is_empty() && without != Some(Part::Alternate(from)) {
            let next = self.alternate(from)?.and_then(|alternate| self.exchange(alternate.exchange));
            edges.extend(next.map(|next| Edge { from, via: Via::Alternate, to: Target::Exchange(next) }));
        }
        Ok(())
    }

    pub(super) fn edge(&self, binding: usize) -> Edge {
        let link = &self.bindings[binding];
        Edge { from: link.from, via: Via::Binding(binding), to: link.to }
    }

    /// Why no route through this exchange can be predicted.
    pub(super) fn exchange_doubt(&self, exchange: usize) -> Option<Doubt> {
        let node = &self.exchanges[exchange];
        let (name, kind) = (node.name, node.type_name);
        let differ = |pair: &[usize]| self.bindings[pair[0]].to != self.bindings[pair[1]].to;
        let (kind, reason) = match node.kind {
            Kind::Plugin => {
                (DoubtKind::Ignorance, format!("{name} has the type {kind}, which routeproof cannot model"))
            }
            Kind::OneOf if node.outgoing.windows(2).any(differ) => {
                (DoubtKind::Chance, format!("{name} is an {kind} exchange, which picks one of several destinations"))
            }
            _ => return None,
        };
        Some(Doubt { kind, reason, line: node.line() })
    }

    /// The bindings of `exchange` that select such a message, in order.
    pub(super) fn matching(&self, exchange: usize, keys: &[&str], headers: &Table) -> Vec<usize> {
        let node = &self.exchanges[exchange];
        if node.outgoing.is_empty() || matches!(node.kind, Kind::Fanout | Kind::OneOf) {
            return node.outgoing.clone();
        }
        match self.index(exchange) {
            Index::Headers(conditions) => conditions.holding(headers),
            Index::Keys(trie) => {
                let mut found: Vec<_> =
                    keys.iter().flat_map(|key| trie.overlapping(&pattern::literal(key)).0).collect();
                found.sort_unstable();
                found.dedup();
                found
            }
        }
    }

    /// Of bindings, or of queues for the default exchange.
    pub(super) fn index(&self, exchange: usize) -> &Index<'t> {
        let node = &self.exchanges[exchange];
        let bindings = node.outgoing.iter().copied();
        node.index.get_or_init(|| match node.kind {
            _ if exchange == DEFAULT => {
                Index::Keys(Trie::new(self.queues.iter().map(|queue| pattern::literal(queue.name)).enumerate()))
            }
            Kind::Headers => {
                Index::Headers(Conditions::new(bindings.map(|id| (id, &self.bindings[id].declared.arguments))))
            }
            _ => Index::Keys(Trie::new(bindings.map(|id| (id, self.pattern(id))))),
        })
    }

    /// The keys that a binding selects. For a plugin's exchange this is a guess, good only for choosing examples.
    pub(super) fn pattern(&self, binding: usize) -> Pattern<'t> {
        let link = &self.bindings[binding];
        match self.exchanges[link.from].kind {
            Kind::Direct => pattern::literal(&link.declared.routing_key),
            Kind::Topic | Kind::Plugin => pattern::topic(&link.declared.routing_key),
            Kind::Fanout | Kind::Headers | Kind::OneOf => vec![Word::Any],
        }
    }
}
