//! What leads where on either side, and so which exchanges and queues a change can concern.

use super::{
    differences::Differences,
    sides::{Side, Sides},
};
use crate::{
    model::{ExchangeId, Model, QueueId, Target, graph::add_reachable, policy::Selection},
    topology::Policy,
};
use std::collections::{HashMap, HashSet};

/// An exchange or a queue by its name, which is the same on both sides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Node<'t> {
    Exchange(&'t str),
    Queue(&'t str),
}

/// Every binding, alternate and dead-letter route that either side may have, whatever the message.
#[derive(Default)]
pub struct JointGraph<'t> {
    successors: HashMap<Node<'t>, Vec<Node<'t>>>,
    predecessors: HashMap<Node<'t>, Vec<Node<'t>>>,
}

impl<'t> Node<'t> {
    pub fn of(model: &Model<'t>, target: Target) -> Node<'t> {
        match target {
            Target::Exchange(_) => Node::Exchange(model.name(target)),
            Target::Queue(_) => Node::Queue(model.name(target)),
        }
    }

    /// Every exchange and queue of `model`.
    pub fn all_in(model: &Model<'t>) -> impl Iterator<Item = Node<'t>> {
        let exchanges = model.exchanges.iter().map(|node| Node::Exchange(node.name));
        exchanges.chain(model.queues.iter().map(|node| Node::Queue(node.name)))
    }

    pub fn target_in(self, model: &Model) -> Option<Target> {
        match self {
            Node::Exchange(name) => model.exchange(name).map(Target::Exchange),
            Node::Queue(name) => model.queue(name).map(Target::Queue),
        }
    }
}

impl<'t> JointGraph<'t> {
    pub fn of(models: Sides<&Model<'t>>) -> JointGraph<'t> {
        let mut graph = JointGraph::default();
        for model in models.iter() {
            for binding in &model.bindings {
                let source = Node::Exchange(model.exchanges[binding.from].name);
                graph.add(source, Node::of(model, binding.to));
            }
            for (id, exchange) in model.exchanges.iter().enumerate() {
                for alternate in possible_alternates(model, id) {
                    graph.add(Node::Exchange(exchange.name), alternate);
                }
            }
            for (id, queue) in model.queues.iter().enumerate() {
                graph.add(Node::Exchange(""), Node::Queue(queue.name));
                for target in possible_dead_letter_targets(model, id) {
                    graph.add(Node::Queue(queue.name), target);
                }
            }
        }
        graph
    }

    /// `nodes`, and all that their messages can go on to.
    pub fn downstream(&self, nodes: impl IntoIterator<Item = Node<'t>>) -> HashSet<Node<'t>> {
        reachable(&self.successors, nodes)
    }

    /// `nodes`, and all that their messages can have passed.
    pub fn upstream(&self, nodes: impl IntoIterator<Item = Node<'t>>) -> HashSet<Node<'t>> {
        reachable(&self.predecessors, nodes)
    }

    /// The nodes whose messages can meet a difference, before or after they pass that node.
    /// `also_changed` are nodes that differ in ways that `differences` cannot see.
    pub fn concerned_by(
        &self,
        differences: &Differences<'_, 't>,
        also_changed: &[Node<'t>],
    ) -> HashSet<Node<'t>> {
        let mut changed = also_changed.to_vec();
        let queues = differences.changed_queues.iter();
        changed.extend(queues.map(|name| Node::Queue(name)));

        let mut get_other_messages = changed.clone();
        get_other_messages.extend(fed_differently(differences));
        let mut concerned = self.downstream(get_other_messages);

        let mut route_differently = changed;
        route_differently.extend(rerouting_exchanges(differences).map(Node::Exchange));
        concerned.extend(self.upstream(route_differently));
        concerned
    }

    fn add(&mut self, from: Node<'t>, to: Node<'t>) {
        self.successors.entry(from).or_default().push(to);
        self.predecessors.entry(to).or_default().push(from);
    }
}

fn reachable<'t>(
    edges: &HashMap<Node<'t>, Vec<Node<'t>>>,
    from: impl IntoIterator<Item = Node<'t>>,
) -> HashSet<Node<'t>> {
    let mut reached = HashSet::new();
    add_reachable(&mut reached, from, |node| {
        edges.get(&node).cloned().unwrap_or_default()
    });
    reached
}

/// The exchanges of which a binding or the alternate differs.
fn rerouting_exchanges<'t>(differences: &Differences<'_, 't>) -> impl Iterator<Item = &'t str> {
    let by_bindings = differences.with_changed_bindings.iter();
    by_bindings
        .chain(&differences.with_changed_alternate)
        .copied()
}

/// The nodes right behind a binding, an alternate or a publish that differs.
fn fed_differently<'t>(differences: &Differences<'_, 't>) -> Vec<Node<'t>> {
    let opened_or_closed = differences.publishable_on_one_side.iter();
    let mut nodes: Vec<_> = opened_or_closed.map(|name| Node::Exchange(name)).collect();
    for side in Side::BOTH {
        let model = differences.models[side];
        for (id, binding) in model.bindings.iter().enumerate() {
            if differences.is_binding_changed(side, id) {
                nodes.push(Node::of(model, binding.to));
            }
        }
        // An alternate gets other messages as soon as any binding of its exchange changes.
        for exchange in rerouting_exchanges(differences).filter_map(|name| model.exchange(name)) {
            nodes.extend(possible_alternates(model, exchange));
        }
    }
    nodes
}

/// The alternate under each policy that might win, whether or not that exchange exists.
pub fn possible_alternates<'t>(model: &Model<'t>, exchange: ExchangeId) -> Vec<Node<'t>> {
    let resolved = model.alternates(exchange);
    let known = resolved.options().flatten();
    known
        .map(|alternate| alternate.exchange)
        .chain(named_by_unreadable(
            &resolved.selection,
            "alternate-exchange",
        ))
        .map(Node::Exchange)
        .collect()
}

/// The dead-letter exchange under each policy that might win, or the queue that its key names.
fn possible_dead_letter_targets<'t>(model: &Model<'t>, queue: QueueId) -> Vec<Node<'t>> {
    let selection = &model.settings(queue).selection;
    let mut targets: Vec<_> = named_by_unreadable(selection, "dead-letter-exchange")
        .map(Node::Exchange)
        .collect();
    // A policy whose pattern is unreadable may bring another key.
    let is_key_known = selection.unreadable.is_empty();
    for (route, _) in model.dead_letters(queue) {
        targets.push(match (route.exchange, route.key) {
            ("", Some(key)) if is_key_known => Node::Queue(key),
            (exchange, _) => Node::Exchange(exchange),
        });
    }
    targets
}

fn named_by_unreadable<'t>(
    selection: &Selection<'t>,
    key: &'static str,
) -> impl Iterator<Item = &'t str> {
    let policies = selection.unreadable.iter().copied();
    policies.filter_map(move |policy: &'t Policy| policy.definition.get(key)?.as_str())
}
