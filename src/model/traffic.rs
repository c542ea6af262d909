//! Every kind of message that arrives in a queue: from publishers, and then by dead-lettering.

use super::{
    DEFAULT_EXCHANGE, ExchangeId, Model, QueueId,
    ladder::Ladder,
    pattern::{self, Pattern},
    route::Edge,
    search::{Path, Search, Shape, Start},
    settings::Settings,
};
use crate::{
    contract::Message,
    rabbitmq::{Action, MAX_NAME},
};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

/// Messages of one shape that have come to a queue in one way.
#[derive(Clone)]
pub struct Arrival<'t> {
    /// Means nothing until they have reached a queue.
    pub queue: QueueId,
    /// The exchange that they were published to.
    pub entry: ExchangeId,
    pub shape: Shape<'t>,
    /// The dead-letter key that has replaced the publisher's.
    pub key: Option<&'t str>,
    /// The queues that they left on the way, and how.
    pub left: Vec<(QueueId, Action)>,
    /// Of the last leg.
    pub edges: Vec<Edge>,
    /// Whether they were published to an exchange that seems to serve only dead letters.
    pub is_unusual: bool,
    /// The exchanges that they left by an alternate, each with the dead-letter key at that time. No
    /// binding of these may match.
    pub avoided: BTreeSet<(ExchangeId, Option<&'t str>)>,
}

impl<'t> Arrival<'t> {
    /// All messages, as they are published to `entry`.
    pub fn published(entry: ExchangeId) -> Arrival<'t> {
        Arrival {
            queue: 0,
            entry,
            shape: Shape::everything(),
            key: None,
            left: Vec::new(),
            edges: Vec::new(),
            is_unusual: false,
            avoided: BTreeSet::new(),
        }
    }

    /// Those of the messages that take `path`, if it ends at a queue.
    pub fn along(&self, path: Path<'t>) -> Option<Arrival<'t>> {
        path.end.queue()?;
        Some(self.after(path))
    }

    /// Those of the messages that take `path`. If it ends at an exchange, `queue` stays as it was.
    pub fn after(&self, path: Path<'t>) -> Arrival<'t> {
        let mut avoided = self.avoided.clone();
        avoided.extend(path.avoided().map(|exchange| (exchange, self.key)));
        Arrival {
            queue: path.end.queue().unwrap_or(self.queue),
            shape: path.shape,
            edges: path.edges,
            left: self.left.clone(),
            avoided,
            ..*self
        }
    }

    /// The same messages as they leave their queue, which has these settings, in the usual way.
    pub fn leaving(&self, settings: &Settings<'t>) -> Arrival<'t> {
        let mut next = self.clone();
        next.left.push((self.queue, settings.usual_action()));
        next.key = settings
            .dead_letter
            .and_then(|route| route.key)
            .or(self.key);
        next
    }

    /// The queues that they have left since they were last rejected, latest first. The broker drops a
    /// message that returns to one of these.
    pub fn barred(&self) -> Vec<QueueId> {
        let since_reject = self
            .left
            .iter()
            .rev()
            .take_while(|(_, action)| *action != Action::Reject);
        since_reject.map(|(queue, _)| *queue).collect()
    }

    /// The queue that a retry would be meant for: the last to reject them, or else the first that they
    /// were in.
    pub fn origin(&self) -> Option<QueueId> {
        let last_reject = self
            .left
            .iter()
            .rfind(|(_, action)| *action == Action::Reject);
        last_reject.or(self.left.first()).map(|(queue, _)| *queue)
    }
}

/// All that decides where dead letters go from an exchange. Each such state is followed once.
#[derive(PartialEq, Eq, Hash)]
struct DeadLetterState<'t> {
    exchange: ExchangeId,
    key: Pattern<'t>,
    headers: BTreeMap<&'t str, &'t Value>,
    avoided: BTreeSet<(ExchangeId, Option<&'t str>)>,
    origin: Option<QueueId>,
    barred: Vec<QueueId>,
}

/// One run of [`Model::visit_arrivals`].
struct TrafficWalk<'m, 't, W, V> {
    model: &'m Model<'t>,
    search: &'m Search,
    /// Messages are not followed out of more queues than this.
    max_departures: usize,
    is_wanted: W,
    visit: V,
    publisher_exchanges: HashSet<ExchangeId>,
    /// The ladder that a queue is a level of.
    ladder_of: HashMap<QueueId, &'m Ladder>,
    followed: HashSet<DeadLetterState<'t>>,
    reached_queues: HashSet<QueueId>,
}

impl<'t> Model<'t> {
    /// Calls `visit` with each arrival at a queue that `is_wanted`, and an example of it. Every queue
    /// that dead-letters must be wanted. Through a delay ladder, only [`Model::delayed_messages`] go.
    pub fn visit_arrivals(
        &self,
        search: &Search,
        is_wanted: impl Fn(QueueId) -> bool,
        visit: impl FnMut(&Arrival<'t>, Message),
    ) {
        self.visit_arrivals_within(usize::MAX, search, is_wanted, visit);
    }

    /// The same for messages that have left at most `max_departures` queues. Where a chain of queues is
    /// longer, new messages are published to the rest of it.
    pub fn visit_arrivals_within(
        &self,
        max_departures: usize,
        search: &Search,
        is_wanted: impl Fn(QueueId) -> bool,
        visit: impl FnMut(&Arrival<'t>, Message),
    ) {
        let entries = self.publisher_exchanges();
        let ladders = self.ladders();
        let mut ladder_of = HashMap::new();
        for ladder in &ladders {
            ladder_of.extend(ladder.queues().map(|queue| (queue, ladder)));
        }
        let mut walk = TrafficWalk {
            model: self,
            search,
            max_departures,
            is_wanted,
            visit,
            publisher_exchanges: entries.iter().copied().collect(),
            ladder_of,
            followed: HashSet::with_capacity(self.bindings_of_dead_lettering_queues()),
            reached_queues: HashSet::new(),
        };
        for entry in self.without_equivalents(entries) {
            if ladders.iter().all(|ladder| ladder.entry() != entry) {
                walk.publish(&Arrival::published(entry), None);
            }
        }
        for published in ladders
            .iter()
            .flat_map(|ladder| self.delayed_messages(ladder))
        {
            walk.publish(&published, None);
        }
        // Queues with consumers go first, since their rejects may be what feeds the queues with a TTL.
        let mut dead_lettering: Vec<_> = (0..self.queues.len())
            .filter(|&queue| !self.dead_letters(queue).is_empty())
            .collect();
        dead_lettering.sort_by_key(|&queue| self.may_have_ttl(queue));
        for queue in dead_lettering {
            if !walk.reached_queues.contains(&queue) && !walk.ladder_of.contains_key(&queue) {
                walk.publish_towards(queue);
            }
        }
    }

    /// About how many kinds of dead letters there are. A set of them that has to grow to a million
    /// spends more time on growing than on being used.
    pub fn bindings_of_dead_lettering_queues(&self) -> usize {
        (0..self.queues.len())
            .filter(|&queue| !self.dead_letters(queue).is_empty())
            .map(|queue| self.queues[queue].incoming.len())
            .sum()
    }

    /// What stands for all that is published to `ladder`: the shortest delay for each binding of its
    /// delivery exchange, and for the first of these the delays that try every level.
    pub fn delayed_messages(&self, ladder: &Ladder) -> Vec<Arrival<'t>> {
        let bindings = &self.exchanges[ladder.delivery].outgoing;
        let mut keys = Vec::new();
        for &binding in bindings {
            keys.extend(self.delayed_keys(ladder, 1, Some(binding)));
        }
        for delay in ladder.delays_through_every_level() {
            keys.extend(self.delayed_keys(ladder, delay, bindings.first().copied()));
        }
        let published = |key| {
            let mut published = Arrival::published(ladder.entry());
            published.shape.key = key;
            published
        };
        keys.into_iter().map(published).collect()
    }

    /// The plainest messages that arrive in this way.
    pub fn examples<'a>(
        &'a self,
        search: &'a Search,
        arrival: &'a Arrival,
    ) -> impl Iterator<Item = Message> + 'a {
        let examples = search.examples(self.exchanges[arrival.entry].name, &arrival.shape);
        examples.filter(|message| {
            message.key.len() <= MAX_NAME && self.reaches_its_alternates(arrival, message)
        })
    }

    /// Whether no binding keeps `message` from the alternates on the way to `arrival`.
    pub fn reaches_its_alternates(&self, arrival: &Arrival, message: &Message) -> bool {
        arrival.avoided.iter().all(|&(exchange, dead_letter_key)| {
            let key = dead_letter_key.unwrap_or(&message.key);
            self.matching(exchange, &[key], &message.headers).is_empty()
        })
    }

    /// The steps that a contract would write for a message that `left` these queues. A queue that
    /// drops a message as it arrives needs none.
    pub fn contract_steps(&self, left: &[(QueueId, Action)]) -> Vec<(Action, &'t str)> {
        left.iter()
            .filter(|(queue, _)| self.settings(*queue).first().on_arrival().drops.is_none())
            .map(|&(queue, action)| (action, self.queues[queue].name))
            .collect()
    }

    fn may_have_ttl(&self, queue: QueueId) -> bool {
        self.settings(queue)
            .options()
            .any(|settings| settings.ttl.is_some())
    }
}

impl<'t, W, V> TrafficWalk<'_, 't, W, V>
where
    W: Fn(QueueId) -> bool,
    V: FnMut(&Arrival<'t>, Message),
{
    /// Something must feed a queue that dead-letters. If nothing has so far, this tries the exchanges
    /// that it is bound to, and then the default exchange.
    fn publish_towards(&mut self, queue: QueueId) {
        let model = self.model;
        let bindings = &model.queues[queue].incoming;
        let sources: BTreeSet<_> = bindings
            .iter()
            .map(|&binding| model.bindings[binding].from)
            .collect();
        for source in sources
            .into_iter()
            .filter(|&source| !model.exchanges[source].internal)
        {
            let published = Arrival {
                is_unusual: model.may_have_ttl(queue),
                ..Arrival::published(source)
            };
            self.publish(&published, Some(queue));
        }
        if !self.reached_queues.contains(&queue) {
            let mut by_name = Arrival {
                is_unusual: !bindings.is_empty(),
                ..Arrival::published(DEFAULT_EXCHANGE)
            };
            by_name.shape.key = pattern::literal(model.queues[queue].name);
            self.publish(&by_name, Some(queue));
        }
    }

    /// Follows messages from their publish to every wanted queue, or to `only_queue`, and on from there.
    fn publish(&mut self, published: &Arrival<'t>, only_queue: Option<QueueId>) {
        let may_enter =
            |queue| (self.is_wanted)(queue) && only_queue.is_none_or(|only| only == queue);
        let follow = |edge: &Edge| edge.to.queue().is_none_or(may_enter);
        let paths = self.model.paths(
            self.search,
            Start::publish(published.entry),
            &published.shape,
            follow,
        );
        let mut pending: VecDeque<_> = paths
            .into_iter()
            .filter_map(|path| published.along(path))
            .collect();
        while let Some(arrival) = pending.pop_front()
            && self.search.spend(1 + arrival.left.len())
        {
            if self.has_many_ways_through_a_ladder(&arrival) {
                continue;
            }
            let Some(example) = self.model.examples(self.search, &arrival).next() else {
                continue;
            };
            self.reached_queues.insert(arrival.queue);
            (self.visit)(&arrival, example);
            if arrival.left.len() >= self.max_departures {
                continue;
            }
            for (route, settings) in self.model.dead_letters(arrival.queue) {
                if let Some(exchange) = self.model.exchange(route.exchange) {
                    pending.extend(self.dead_letter(&arrival.leaving(settings), exchange));
                }
            }
        }
    }

    fn has_many_ways_through_a_ladder(&self, arrival: &Arrival) -> bool {
        let ladder = self.ladder_of.get(&arrival.queue);
        arrival.key.is_none()
            && ladder.is_some_and(|ladder| !ladder.takes_one_way(&arrival.shape.key))
    }

    /// The new arrivals of messages that are `leaving` a queue for its dead-letter exchange.
    fn dead_letter(&mut self, leaving: &Arrival<'t>, exchange: ExchangeId) -> Vec<Arrival<'t>> {
        let barred = leaving.barred();
        let state = DeadLetterState {
            exchange,
            key: leaving
                .key
                .map_or_else(|| leaving.shape.key.clone(), pattern::literal),
            headers: leaving.shape.headers.clone(),
            avoided: leaving.avoided.clone(),
            origin: leaving.origin(),
            barred: barred.clone(),
        };
        if !self.followed.insert(state) {
            return Vec::new();
        }
        // What returns to a publishers' exchange could have been published there, and so is visited
        // anyway. It differs only if it has expired and can expire again, which may close a cycle.
        let is_visited_anyway = |queue| {
            let leaves_by_itself = |settings: &Settings| settings.usual_action() != Action::Reject;
            self.publisher_exchanges.contains(&exchange)
                && (barred.is_empty()
                    || !self.model.settings(queue).options().any(leaves_by_itself))
        };
        let may_enter = |queue| {
            (self.is_wanted)(queue) && !is_visited_anyway(queue) && !barred.contains(&queue)
        };
        let start = Start {
            exchange,
            key: leaving.key,
            has_died: true,
        };
        self.model
            .paths(self.search, start, &leaving.shape, |edge| {
                edge.to.queue().is_none_or(may_enter)
            })
            .into_iter()
            .take_while(|_| self.search.spend(leaving.left.len() / 4))
            .filter_map(|path| leaving.along(path))
            .collect()
    }
}
