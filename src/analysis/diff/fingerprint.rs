//! Digests of how a part of the topologies routes, for the ids of what is left out.
//!
//! Somebody who accepts that a part was not compared has reviewed that part as it was. So its
//! digest changes with anything that decides which messages come there, or where they go next. It
//! does not change with the order or the layout of a file.

use super::{
    accept_id::digest,
    reach::{JointGraph, Node, possible_alternates},
    sides::Sides,
};
use crate::analysis::caveat::{uncertainty_of_exchange, uncertainty_of_queue};
use crate::model::{
    ExchangeId, ExchangeKind, Model, QueueId, Target, Uncertainty, policy::Selection,
};
use crate::rabbitmq::Action;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// Why the model cannot tell what `node` does with a message, if that is so.
pub fn uncertainty_at(model: &Model, node: Node) -> Option<Uncertainty> {
    match node.target_in(model)? {
        Target::Exchange(exchange) => uncertainty_of_exchange(model, exchange),
        Target::Queue(queue) => uncertainty_of_queue(model, queue),
    }
}

/// Whether both sides declare `node`, its bindings and its policies alike.
pub fn is_equal_on_both_sides(models: Sides<&Model>, node: Node) -> bool {
    !models.map(|model| describe(model, node, |_| true)).differ()
}

/// A digest of `node`, the ways that lead to it, and all that lies behind it, on both sides.
pub fn around<'t>(models: Sides<&Model<'t>>, graph: &JointGraph<'t>, node: Node<'t>) -> String {
    let upstream = graph.upstream([node]);
    let downstream = graph.downstream([node]);
    let nodes: BTreeSet<_> = upstream.union(&downstream).copied().collect();
    let mut described = Vec::new();
    for node in nodes {
        for model in models.iter() {
            // Every binding of an exchange has a say in what its alternate gets.
            let all_bindings_count = downstream.contains(&node)
                || alternates_of(model, node)
                    .iter()
                    .any(|alternate| upstream.contains(alternate));
            let counts =
                |destination: Node<'t>| all_bindings_count || upstream.contains(&destination);
            described.push(describe(model, node, counts));
        }
    }
    digest(&Value::Array(described))
}

/// A digest of every exchange and queue, on both sides.
pub fn of_everything(models: Sides<&Model>) -> String {
    let described = models.map(|model| {
        let nodes: BTreeSet<_> = Node::all_in(model).collect();
        let nodes = nodes.into_iter();
        digest(&nodes.map(|node| describe(model, node, |_| true)).collect())
    });
    digest(&json!([described.old, described.new]))
}

fn alternates_of<'t>(model: &Model<'t>, node: Node) -> Vec<Node<'t>> {
    match node.target_in(model) {
        Some(Target::Exchange(exchange)) => possible_alternates(model, exchange),
        _ => Vec::new(),
    }
}

/// What decides how `node` routes, with those bindings whose destination `counts`.
fn describe<'t>(model: &Model<'t>, node: Node, counts: impl Fn(Node<'t>) -> bool) -> Value {
    match node.target_in(model) {
        Some(Target::Exchange(exchange)) => describe_exchange(model, exchange, counts),
        Some(Target::Queue(queue)) => describe_queue(model, queue),
        None => Value::Null,
    }
}

fn describe_exchange<'t>(
    model: &Model<'t>,
    exchange: ExchangeId,
    counts: impl Fn(Node<'t>) -> bool,
) -> Value {
    let node = &model.exchanges[exchange];
    let bindings: BTreeSet<_> = node
        .outgoing
        .iter()
        .map(|&binding| &model.bindings[binding])
        .filter(|binding| counts(Node::of(model, binding.to)))
        .map(|binding| json!(binding.declared).to_string())
        .collect();
    let selection = &model.alternates(exchange).selection;
    let from_policies = match model.alternate(exchange) {
        Ok(alternate) if node.kind != ExchangeKind::Plugin => {
            json!(alternate.map(|alternate| alternate.exchange))
        }
        // A plugin may read any key of a policy.
        _ => policies_that_may_apply(selection),
    };
    let arguments = node.declared.map(|declared| &declared.arguments);
    json!([
        "exchange",
        node.name,
        node.type_name,
        node.internal,
        arguments,
        from_policies,
        bindings
    ])
}

fn describe_queue(model: &Model, queue: QueueId) -> Value {
    let node = &model.queues[queue];
    let resolved = model.settings(queue);
    if uncertainty_at(model, Node::Queue(node.name)).is_some() {
        let typed = model.topology.typed(node.declared);
        return json!([
            "unpredictable queue",
            node.name,
            typed.arguments,
            policies_that_may_apply(&resolved.selection),
            policies_that_may_apply(&resolved.operator)
        ]);
    }
    let settings = resolved.first();
    let on_arrival = settings.on_arrival();
    let dead_letters = [Action::Reject, Action::Expire].map(|action| {
        let route = settings.departure(action).dead_letter();
        route.map(|route| json!([route.exchange, route.key]))
    });
    json!([
        "queue",
        node.name,
        settings.is_stream,
        settings.ttl.is_some(),
        on_arrival.nacks,
        on_arrival.drops.is_some(),
        dead_letters
    ])
}

fn policies_that_may_apply(selection: &Selection) -> Value {
    json!([selection.winners, selection.unreadable])
}
