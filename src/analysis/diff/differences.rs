//! The bindings, alternate exchanges, exchanges and queues that differ between two topologies.

use super::sides::{Side, Sides};
use crate::{
    model::{
        BindingId, ExchangeKind, Model,
        route::{Edge, Via},
        settings::OnArrival,
    },
    rabbitmq::Action,
    topology::{Destination, Table},
};
use std::collections::HashSet;

/// The ways out of a queue that are searched. An overflow or a delivery limit sends a message the
/// same way as these do.
pub const SEARCHED_ACTIONS: [Action; 2] = [Action::Expire, Action::Reject];

/// One thing that differs. The causes of a change are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Difference<'t> {
    /// One side lacks this exchange, or does not let anyone publish to it.
    Exchange(&'t str),
    /// One side lacks this queue, or it treats messages differently.
    Queue(&'t str),
    /// This side has the binding, and the other does not.
    Binding(Side, BindingId),
    /// This exchange has another alternate.
    Alternate(&'t str),
}

pub struct Differences<'m, 't> {
    pub models: Sides<&'m Model<'t>>,
    /// The exchanges of which some binding differs.
    pub with_changed_bindings: HashSet<&'t str>,
    /// The exchanges whose alternate differs.
    pub with_changed_alternate: HashSet<&'t str>,
    /// The exchanges that can be published to on one side only.
    pub publishable_on_one_side: HashSet<&'t str>,
    /// The queues that one side lacks, or that treat a message differently.
    pub changed_queues: HashSet<&'t str>,
    /// The unpredictable exchanges that route nothing in these models.
    pub dead_ends: HashSet<&'t str>,
    /// For each binding of a side, whether the other side lacks it.
    is_binding_changed: Sides<Vec<bool>>,
}

/// The parts of a binding that decide what it routes, and where to.
#[derive(PartialEq, Eq, Hash)]
struct BindingEffect<'t> {
    source_kind: ExchangeKind,
    /// `None` if the source ignores keys.
    routing_key: Option<&'t str>,
    /// `None` if the source ignores arguments.
    arguments: Option<&'t Table>,
    destination_type: Destination,
    destination: &'t str,
}

impl<'m, 't> Differences<'m, 't> {
    pub fn between(models: Sides<&'m Model<'t>>) -> Differences<'m, 't> {
        let mut differences = Differences {
            models,
            with_changed_bindings: HashSet::new(),
            with_changed_alternate: HashSet::new(),
            publishable_on_one_side: HashSet::new(),
            changed_queues: HashSet::new(),
            dead_ends: HashSet::new(),
            is_binding_changed: models.map(|model| vec![false; model.bindings.len()]),
        };
        for name in differences.exchange_names() {
            differences.compare_bindings_of(name);
            differences.compare_exchange(name);
        }
        for queue in models.iter().flat_map(|model| &model.queues) {
            differences.compare_queue(queue.name);
        }
        differences
    }

    pub fn is_empty(&self) -> bool {
        self.with_changed_bindings.is_empty()
            && self.with_changed_alternate.is_empty()
            && self.publishable_on_one_side.is_empty()
            && self.changed_queues.is_empty()
    }

    /// The exchanges of both sides, each once.
    pub fn exchange_names(&self) -> Vec<&'t str> {
        let Sides { old, new } = self.models;
        let added = new
            .exchanges
            .iter()
            .filter(|exchange| old.exchange(exchange.name).is_none());
        let all = old.exchanges.iter().chain(added);
        all.map(|exchange| exchange.name).collect()
    }

    /// Whether the other side has no binding with the effect of this one.
    pub fn is_binding_changed(&self, side: Side, binding: BindingId) -> bool {
        self.is_binding_changed[side][binding]
    }

    /// The difference that a message meets when it takes `edge` on this side, if there is one.
    pub fn at_edge(&self, side: Side, edge: &Edge) -> Option<Difference<'t>> {
        let model = self.models[side];
        let source = model.exchanges[edge.from].name;
        match edge.via {
            Via::Binding(binding) if self.is_binding_changed(side, binding) => {
                Some(Difference::Binding(side, binding))
            }
            Via::Alternate if self.with_changed_alternate.contains(source) => {
                Some(Difference::Alternate(source))
            }
            _ => {
                let queue = model.queues[edge.to.queue()?].name;
                self.receives_differently(queue)
                    .then_some(Difference::Queue(queue))
            }
        }
    }

    /// Whether a message might take `edge` on this side and not on the other, or be received
    /// differently at its end.
    pub fn may_differ_at(&self, side: Side, edge: &Edge) -> bool {
        // An alternate that is the same on both sides gets other messages once a binding changes.
        let source = self.models[side].exchanges[edge.from].name;
        let is_behind_changed_bindings =
            edge.via == Via::Alternate && self.with_changed_bindings.contains(source);
        is_behind_changed_bindings || self.at_edge(side, edge).is_some()
    }

    /// Whether one side lacks the queue, or does something else with a message as it arrives.
    fn receives_differently(&self, queue: &str) -> bool {
        let on_arrival = |model: &Model<'t>| -> Option<Option<OnArrival<'t>>> {
            Some(model.on_arrival(model.queue(queue)?).ok())
        };
        self.changed_queues.contains(queue) && self.models.map(on_arrival).differ()
    }

    fn compare_bindings_of(&mut self, exchange: &'t str) {
        let models = self.models;
        let outgoing = models.map(|model| match model.exchange(exchange) {
            Some(id) => model.exchanges[id].outgoing.as_slice(),
            None => &[],
        });
        let edited = without_equal_ends(models, outgoing);
        for side in Side::BOTH {
            let on_other_side: HashSet<_> = edited[side.other()]
                .iter()
                .map(|&binding| BindingEffect::of(models[side.other()], binding))
                .collect();
            for &binding in edited[side] {
                if !on_other_side.contains(&BindingEffect::of(models[side], binding)) {
                    self.is_binding_changed[side][binding] = true;
                    self.with_changed_bindings.insert(exchange);
                }
            }
        }
    }

    fn compare_exchange(&mut self, name: &'t str) {
        let existing_alternate = self.models.map(|model| {
            let alternate = model.alternate(model.exchange(name)?).ok()??;
            model.exchange(alternate.exchange)?;
            Some(alternate.exchange)
        });
        if existing_alternate.differ() {
            self.with_changed_alternate.insert(name);
        }
        let is_publishable = self
            .models
            .map(|model| model.publishable_exchange(name).is_some());
        if is_publishable.differ() {
            self.publishable_on_one_side.insert(name);
        }
    }

    fn compare_queue(&mut self, name: &'t str) {
        let behaviour = self.models.map(|model| {
            let queue = model.queue(name)?;
            let departures = SEARCHED_ACTIONS.map(|action| model.departure(queue, action).ok());
            Some((model.on_arrival(queue).ok(), departures))
        });
        if behaviour.differ() {
            self.changed_queues.insert(name);
        }
    }
}

/// Drops the bindings with which both lists start and end, since most edits leave those alone.
/// A binding that is then taken for changed, though it is not, only costs the search some time.
fn without_equal_ends<'a>(
    models: Sides<&Model>,
    lists: Sides<&'a [BindingId]>,
) -> Sides<&'a [BindingId]> {
    let are_equal = |(old, new): &(&BindingId, &BindingId)| {
        BindingEffect::of(models.old, **old) == BindingEffect::of(models.new, **new)
    };
    let from_start = lists.old.iter().zip(lists.new);
    let equal_at_start = from_start.take_while(are_equal).count();
    let rest = lists.map(|list| &list[equal_at_start..]);

    let from_end = rest.old.iter().rev().zip(rest.new.iter().rev());
    let equal_at_end = from_end.take_while(are_equal).count();
    rest.map(|list| &list[..list.len() - equal_at_end])
}

impl<'t> BindingEffect<'t> {
    fn of(model: &Model<'t>, binding: BindingId) -> BindingEffect<'t> {
        let edge = &model.bindings[binding];
        let source_kind = model.exchanges[edge.from].kind;
        let ignores_key = matches!(source_kind, ExchangeKind::Fanout | ExchangeKind::Headers);
        BindingEffect {
            source_kind,
            routing_key: (!ignores_key).then_some(edge.declared.routing_key.as_str()),
            arguments: (source_kind == ExchangeKind::Headers).then_some(&edge.declared.arguments),
            destination_type: edge.declared.destination_type,
            destination: &edge.declared.destination,
        }
    }
}
