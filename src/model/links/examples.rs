//! Finds messages that come to each link, and that tell apart the ways beyond it.

use super::{Link, LinkId, NetworkModel};
use crate::{
    contract::Message,
    model::{
        DEFAULT_EXCHANGE, QueueId, pattern,
        route::Edge,
        search::{Search, Shape, Start},
        traffic::Arrival,
    },
    rabbitmq::Action,
    topology::{QueueName, VhostId},
};
use std::collections::{BTreeSet, HashSet};

/// Bindings further away than this many links do not shape the examples.
const MAX_LINKS_FOLLOWED: usize = 4;

/// How many of the plainest messages of one shape are kept. They differ in how many words fill
/// each `#`.
const MAX_EXAMPLES_OF_A_SHAPE: usize = 9;

/// A message that comes to `link` when it is published in `vhost` and `steps` are taken.
#[derive(Clone, Debug)]
pub struct LinkExample {
    pub link: LinkId,
    pub vhost: VhostId,
    pub message: Message,
    pub steps: Vec<(Action, QueueName)>,
    /// Whether nothing suggests that anybody publishes in this way.
    pub is_unusual: bool,
}

/// Messages of one shape in the queue of a link.
struct Waiting<'t> {
    shape: Shape<'t>,
    /// The exchange that they were last sent to.
    exchange: &'t str,
    /// The key that has replaced the publisher's.
    key: Option<&'t str>,
}

impl<'t> NetworkModel<'t> {
    /// For each link: the plainest messages that come to it, and those for each binding beyond it.
    pub fn link_examples(&self, search: &Search) -> Vec<LinkExample> {
        let intakes = self.plan.links.iter().flat_map(|link| &link.intakes);
        let vhosts: BTreeSet<_> = intakes.map(|intake| intake.vhost).collect();
        let mut examples = Vec::new();
        for vhost in vhosts {
            let mut seen = HashSet::new();
            for arrival in self.arrivals_at_links(search, vhost) {
                for &link in self.links_from(vhost, arrival.queue) {
                    for example in self.examples_of(search, vhost, &arrival, link) {
                        if seen.insert((link, example.message.to_string(), example.steps.clone())) {
                            examples.push(example);
                        }
                    }
                }
            }
        }
        examples
    }

    fn arrivals_at_links(&self, search: &Search, vhost: VhostId) -> Vec<Arrival<'t>> {
        let model = self.model(vhost);
        let has_link = |queue: QueueId| !self.links_from(vhost, queue).is_empty();
        let mut arrivals = Vec::new();
        model.visit_arrivals(
            search,
            |queue| has_link(queue) || !model.dead_letters(queue).is_empty(),
            |arrival, _| {
                // A link leaves no copy for a consumer to reject.
                let has_left_a_link = arrival.left.iter().any(|(queue, _)| has_link(*queue));
                if has_link(arrival.queue) && !has_left_a_link {
                    arrivals.push(arrival.clone());
                }
            },
        );
        let reached: HashSet<_> = arrivals.iter().map(|arrival| arrival.queue).collect();
        for queue in 0..model.queues.len() {
            if has_link(queue) && !reached.contains(&queue) {
                arrivals.extend(self.arrivals_from_nearby(search, vhost, queue));
            }
        }
        arrivals
    }

    /// For a queue that no usual publish reaches: publishes to the exchanges that it is bound to, or
    /// else to its name.
    fn arrivals_from_nearby(
        &self,
        search: &Search,
        vhost: VhostId,
        queue: QueueId,
    ) -> Vec<Arrival<'t>> {
        let model = self.model(vhost);
        let bindings = &model.queues[queue].incoming;
        let sources = bindings.iter().map(|&binding| model.bindings[binding].from);
        let mut entries: BTreeSet<_> = sources
            .filter(|&id| !model.exchanges[id].internal)
            .collect();
        if entries.is_empty() && !self.is_private(vhost, queue) {
            entries.insert(DEFAULT_EXCHANGE);
        }
        let mut arrivals = Vec::new();
        for entry in entries {
            let mut published = Arrival::published(entry);
            published.is_unusual = !bindings.is_empty();
            if entry == DEFAULT_EXCHANGE {
                published.shape.key = pattern::literal(model.queues[queue].name);
            }
            let leads_there = |edge: &Edge| edge.to.queue() == Some(queue);
            let paths = model.paths(search, Start::publish(entry), &published.shape, leads_there);
            arrivals.extend(paths.into_iter().filter_map(|path| published.along(path)));
        }
        arrivals
    }

    fn examples_of(
        &self,
        search: &Search,
        vhost: VhostId,
        arrival: &Arrival<'t>,
        link: LinkId,
    ) -> Vec<LinkExample> {
        let model = self.model(vhost);
        let last_exchange = arrival
            .edges
            .first()
            .map_or(arrival.entry, |edge| edge.from);
        let waiting = Waiting {
            shape: arrival.shape.clone(),
            exchange: model.exchanges[last_exchange].name,
            key: arrival.key,
        };
        let mut shapes = vec![arrival.shape.clone()];
        self.add_shapes_beyond(search, &waiting, &[link], &mut shapes);

        let steps = model.contract_steps(&arrival.left).into_iter();
        let steps: Vec<_> = steps
            .map(|(action, queue)| (action, queue.into()))
            .collect();
        let mut seen = HashSet::new();
        let mut examples = Vec::new();
        for shape in shapes {
            if !seen.insert(shape.clone()) {
                continue;
            }
            let narrowed = Arrival {
                shape,
                ..arrival.clone()
            };
            for message in model
                .examples(search, &narrowed)
                .take(MAX_EXAMPLES_OF_A_SHAPE)
            {
                examples.push(LinkExample {
                    link,
                    vhost,
                    message,
                    steps: steps.clone(),
                    is_unusual: arrival.is_unusual,
                });
            }
        }
        examples
    }

    /// Adds the parts of `waiting` that take each path beyond the last of the `crossed` links.
    fn add_shapes_beyond(
        &self,
        search: &Search,
        waiting: &Waiting<'t>,
        crossed: &[LinkId],
        shapes: &mut Vec<Shape<'t>>,
    ) {
        let Some(&last) = crossed.last() else {
            return;
        };
        let link: &'t Link = &self.plan.links[last];
        let Ok(vhost) = link.to.vhost else {
            return;
        };
        let model = self.model(vhost);
        let name = link.exchange.as_deref().unwrap_or(waiting.exchange);
        let Some(exchange) = model.publishable_exchange(name) else {
            return;
        };
        let start = Start {
            key: link.key.as_deref().or(waiting.key),
            ..Start::publish(exchange)
        };
        for path in model.paths(search, start, &waiting.shape, |_| true) {
            shapes.push(path.shape.clone());
            let Some(queue) = path.end.queue() else {
                continue;
            };
            let further = Waiting {
                shape: path.shape,
                exchange: name,
                key: start.key,
            };
            for &next in self.links_from(vhost, queue) {
                if crossed.len() < MAX_LINKS_FOLLOWED && !crossed.contains(&next) {
                    self.add_shapes_beyond(search, &further, &[crossed, &[next]].concat(), shapes);
                }
            }
        }
    }
}
