//! Reasons about all messages at once.
//!
//! A [`Shape`] is the set of messages that some bindings all select. Its plainest members fill each wildcard with a
//! word that no binding mentions, and carry no header that is not asked for. Whatever else a message of that shape
//! has can only make more bindings match. So if any member escapes a set of bindings, one of the plainest does, and
//! there are only a few of those.

use super::{
    DEFAULT_EXCHANGE, ExchangeKind, Model, Target,
    headers::{Condition, Term},
    pattern,
    pattern::{Pattern, Word},
    route::{Edge, Index, Via},
};
use crate::{contract::Message, rabbitmq::MAX_NAME, topology::Table};
use serde_json::Value;
use std::{
    cell::Cell,
    collections::{BTreeMap, HashSet, VecDeque},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape<'t> {
    pub key: Pattern<'t>,
    pub headers: BTreeMap<&'t str, &'t Value>,
}

/// Where a message sets out on one leg.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Start<'t> {
    pub exchange: usize,
    /// The dead-letter key that has replaced the publisher's.
    pub key: Option<&'t str>,
    pub has_died: bool,
}

/// A way from a start, which messages of `shape` take unless a binding keeps them from an alternate on it.
#[derive(Clone, Debug)]
pub struct Path<'t> {
    pub shape: Shape<'t>,
    pub edges: Vec<Edge>,
    pub end: Target,
    /// Whatever the caller has noted about the way so far.
    pub marked: bool,
}

/// What examples are made of, and how much work is left.
#[derive(Clone)]
pub struct Search {
    /// A word that is in no binding key and no queue name.
    fresh: String,
    /// No pattern can tell a longer run of fresh words from one of this length.
    longest_run: usize,
    /// What matching one word can cost. Each `#` multiplies the places at which a pattern may be.
    word_cost: usize,
    budget: Cell<usize>,
    is_cut: Cell<bool>,
}

impl<'t> Shape<'t> {
    pub fn everything() -> Shape<'t> {
        Shape {
            key: vec![Word::Any],
            headers: BTreeMap::new(),
        }
    }

    fn with(&self, terms: &[Term<'t>], has_died: bool) -> Option<Shape<'t>> {
        let mut shape = self.clone();
        for &(name, value) in terms.iter().filter(|(name, _)| {
            !(has_died && crate::rabbitmq::headers::is_set_by_dead_lettering(name))
        }) {
            let known = shape.headers.entry(name).or_insert(value);
            if known.is_null() {
                *known = value;
            } else if *known != value && !value.is_null() {
                return None;
            }
        }
        Some(shape)
    }

    pub fn table(&self) -> Table {
        self.headers
            .iter()
            .map(|(name, value)| ((*name).to_owned(), (*value).clone()))
            .collect()
    }
}

impl Start<'_> {
    pub fn publish(exchange: usize) -> Self {
        Start {
            exchange,
            key: None,
            has_died: false,
        }
    }
}

impl Path<'_> {
    /// The exchanges at which no binding may match.
    pub fn avoided(&self) -> impl Iterator<Item = usize> {
        self.edges
            .iter()
            .filter(|edge| edge.via == Via::Alternate)
            .map(|edge| edge.from)
    }
}

impl Search {
    pub fn new(models: &[&Model]) -> Search {
        let keys = || {
            models
                .iter()
                .flat_map(|model| &model.bindings)
                .map(|link| link.declared.routing_key.as_str())
        };
        let names = || {
            keys().chain(
                models
                    .iter()
                    .flat_map(|model| &model.queues)
                    .map(|queue| queue.name),
            )
        };
        let taken: HashSet<_> = names()
            .flat_map(pattern::words)
            .filter(|word| word.starts_with("any"))
            .collect();
        let mut candidates = (1..).map(|n| {
            if n == 1 {
                "any".to_owned()
            } else {
                format!("any{n}")
            }
        });
        Search {
            fresh: candidates
                .find(|word| !taken.contains(word.as_str()))
                .unwrap_or_default(),
            longest_run: 1 + keys()
                .map(|key| key.matches('*').count())
                .max()
                .unwrap_or(0),
            word_cost: 1 + keys()
                .map(|key| key.matches('#').count().pow(2) / 8)
                .max()
                .unwrap_or(0),
            is_cut: Cell::new(false),
            budget: Cell::new(3_000_000 + 200 * names().count()),
        }
    }

    /// Whether the search may go on. Once this is false, whatever was not found may still exist.
    pub fn spend(&self, work: usize) -> bool {
        self.budget.set(self.budget.get().saturating_sub(work));
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.budget.get() == 0
    }

    /// Whether nothing has been skipped for want of budget.
    pub fn is_complete(&self) -> bool {
        !self.is_spent() && !self.is_cut.get()
    }

    /// The plainest messages of `shape`, most natural first. A key can come out too long for AMQP.
    pub fn examples<'a>(
        &'a self,
        exchange: &'a str,
        shape: &'a Shape,
    ) -> impl Iterator<Item = Message> + 'a {
        let hashes = shape.key.iter().filter(|word| **word == Word::Any).count();
        let radix = self.longest_run + 1;
        let count = radix.saturating_pow(u32::try_from(hashes).unwrap_or(u32::MAX));
        (0..count)
            .take_while(|_| self.spend(1 + shape.key.len() * self.word_cost / 2))
            .map(move |mut number| {
                let mut words = Vec::new();
                for word in &shape.key {
                    let (text, times) = match word {
                        Word::Literal(text) => (*text, 1),
                        Word::One => (self.fresh.as_str(), 1),
                        Word::Any => {
                            let digit = number % radix;
                            number /= radix;
                            (
                                self.fresh.as_str(),
                                if digit < 2 { 1 - digit } else { digit },
                            )
                        }
                    };
                    words.extend(std::iter::repeat_n(text, times));
                }
                let mut key = words.join(".");
                if key.len() > MAX_NAME {
                    key = words
                        .iter()
                        .map(|word| if *word == self.fresh { "_" } else { word })
                        .collect::<Vec<_>>()
                        .join(".");
                }
                Message {
                    headers: shape.table(),
                    ..Message::new(exchange, &key)
                }
            })
    }
}

impl<'t> Model<'t> {
    /// Every way from `start` for messages of `shape`, to queues and to exchanges, shortest first.
    /// `follow` is given a path's mark and its next edge, and gives the new mark, or `None` to leave that edge out.
    pub fn marked_paths(
        &self,
        search: &Search,
        start: Start<'t>,
        shape: &Shape<'t>,
        follow: impl Fn(bool, &Edge) -> Option<bool>,
    ) -> Vec<Path<'t>> {
        let root = Path {
            shape: shape.clone(),
            edges: Vec::new(),
            end: Target::Exchange(start.exchange),
            marked: false,
        };
        // Half of the budget is kept for trying the ways that were found.
        let reserve = search.budget.get() / 2;
        let (mut found, mut seen) = (vec![root], HashSet::new());
        let mut pending = VecDeque::from([(0, start.exchange)]);
        while let Some((position, from)) = pending.pop_front().filter(|_| !search.is_spent()) {
            let path = found[position].clone();
            for edge in self.ways_out(search, from, start, &path) {
                let returns =
                    |next| next == from || path.edges.iter().any(|edge| edge.from == next);
                if matches!(edge.to, Target::Exchange(next) if returns(next)) {
                    continue;
                }
                let Some(marked) = follow(path.marked, &edge) else {
                    continue;
                };
                for shape in self.narrow(search, &path.shape, &edge, start) {
                    if !search.spend(2 + path.edges.len() / 8) || search.budget.get() < reserve {
                        search.is_cut.set(true);
                        return found;
                    }
                    let next = Path {
                        shape,
                        edges: [&path.edges[..], &[edge]].concat(),
                        end: edge.to,
                        marked,
                    };
                    if let Target::Exchange(exchange) = edge.to {
                        if !seen.insert((
                            exchange,
                            next.shape.clone(),
                            next.avoided().collect::<Vec<_>>(),
                            marked,
                        )) {
                            continue;
                        }
                        pending.push_back((found.len(), exchange));
                    }
                    found.push(next);
                }
            }
        }
        found
    }

    fn ways_out(
        &self,
        search: &Search,
        from: usize,
        start: Start<'t>,
        path: &Path<'t>,
    ) -> Vec<Edge> {
        if from == DEFAULT_EXCHANGE && path.edges.is_empty() {
            let queues = self
                .candidates(search, from, start, &path.shape)
                .into_iter();
            return queues
                .map(|queue| Edge {
                    from,
                    via: Via::Name,
                    to: Target::Queue(queue),
                })
                .collect();
        }
        let bindings = if from == DEFAULT_EXCHANGE {
            Vec::new()
        } else {
            self.candidates(search, from, start, &path.shape)
        };
        let mut edges: Vec<_> = bindings
            .into_iter()
            .map(|binding| self.edge(binding))
            .collect();
        if edges.is_empty()
            || !matches!(
                self.exchanges[from].kind,
                ExchangeKind::Fanout | ExchangeKind::OneOf
            )
        {
            let alternates = self.alternates(from).options().flatten();
            let targets = alternates
                .filter_map(|alternate| self.exchange(alternate.exchange))
                .map(Target::Exchange);
            edges.extend(targets.map(|to| Edge {
                from,
                via: Via::Alternate,
                to,
            }));
        }
        edges
    }

    /// The bindings of an exchange, or the queues of the default one, that the key does not rule out.
    pub fn candidates(
        &self,
        search: &Search,
        exchange: usize,
        start: Start,
        shape: &Shape,
    ) -> Vec<usize> {
        let node = &self.exchanges[exchange];
        let key = start
            .key
            .map_or_else(|| shape.key.clone(), pattern::literal);
        let by_key = matches!(
            node.kind,
            ExchangeKind::Direct | ExchangeKind::Topic | ExchangeKind::Plugin
        ) && key != [Word::Any];
        let (found, work) = match by_key.then(|| self.index(exchange)) {
            Some(Index::Keys(trie)) => trie.overlapping(&key),
            _ if exchange == DEFAULT_EXCHANGE => ((0..self.queues.len()).collect(), 0),
            _ => (node.outgoing.clone(), 0),
        };
        search.spend(1 + (work + found.len()) / 8);
        found
    }

    /// The parts of `shape` that take `edge`, which is one of the [`Model::candidates`].
    pub fn narrow(
        &self,
        search: &Search,
        shape: &Shape<'t>,
        edge: &Edge,
        start: Start,
    ) -> Vec<Shape<'t>> {
        let wanted = match edge.via {
            Via::Binding(binding) if self.exchanges[edge.from].kind == ExchangeKind::Headers => {
                let Condition { any, terms, .. } =
                    Condition::of(&self.bindings[binding].declared.arguments);
                return match any {
                    true => terms
                        .chunks(1)
                        .filter_map(|term| shape.with(term, start.has_died))
                        .collect(),
                    false => shape.with(&terms, start.has_died).into_iter().collect(),
                };
            }
            Via::Binding(binding) if start.key.is_none() => self.pattern(binding),
            Via::Name if start.key.is_none() => pattern::literal(self.name(edge.to)),
            _ => return vec![shape.clone()],
        };
        let keys = pattern::intersect(&shape.key, &wanted, || search.spend(1));
        keys.into_iter()
            .map(|key| Shape {
                key,
                headers: shape.headers.clone(),
            })
            .collect()
    }

    /// Every path from `start` for messages of `shape`, to queues and to exchanges, shortest first. It takes only the edges that `follow` allows.
    pub fn paths(
        &self,
        search: &Search,
        start: Start<'t>,
        shape: &Shape<'t>,
        follow: impl Fn(&Edge) -> bool,
    ) -> Vec<Path<'t>> {
        self.marked_paths(search, start, shape, |_, edge| {
            follow(edge).then_some(false)
        })
    }
}
