//! Why a message reached a queue that a case does not expect.

use super::{BindingCondition, LinkMet, blame::Blame};
use crate::model::{
    ExchangeId, Model, Target,
    journey::Hop,
    links::CrossingResult,
    route::{Edge, Route, Via},
};

#[derive(Clone, Debug)]
pub enum UnexpectedCause {
    /// The broker delivered a copy that the model does not.
    NotPredicted,
    /// The default exchange delivers to the queue that the key names.
    NamedByKey,
    /// A binding from `exchange` matches.
    Bound {
        exchange: String,
        condition: BindingCondition,
        /// `None` if the message was sent straight to `exchange`.
        upstream: Option<Upstream>,
    },
    /// The queue is the source of a link, and the copy is still there.
    LeftByLink {
        link: Box<LinkMet>,
        result: Box<CrossingResult>,
    },
    /// A link publishes the message in the queue's vhost.
    BeyondLink {
        link: Box<LinkMet>,
        cause: Box<UnexpectedCause>,
    },
}

/// The exchange that passed the message on to another, and how.
#[derive(Clone, Debug)]
pub enum Upstream {
    /// No binding of this exchange matches, so its alternate gets the message.
    AlternateOf(String),
    BoundTo(String),
}

pub fn why_reached(model: &Model, hop: &Hop, name: &str) -> (UnexpectedCause, Blame) {
    let arrival = model.queue(name).and_then(|queue| {
        hop.legs.iter().find_map(|leg| {
            let edge = first_edge_into(&leg.route, Target::Queue(queue))?;
            Some((&leg.route, edge))
        })
    });
    let Some((route, edge)) = arrival else {
        return (UnexpectedCause::NotPredicted, Blame::queue_name(name));
    };
    let Via::Binding(binding) = edge.via else {
        return (UnexpectedCause::NamedByKey, Blame::queue_name(name));
    };
    let cause = UnexpectedCause::Bound {
        exchange: model.exchanges[edge.from].name.to_owned(),
        condition: BindingCondition::of(model, binding),
        upstream: upstream(model, route, edge.from),
    };
    (cause, Blame::binding(model, binding))
}

fn upstream(model: &Model, route: &Route, exchange: ExchangeId) -> Option<Upstream> {
    if route.exchanges.first() == Some(&exchange) {
        return None;
    }
    let edge = first_edge_into(route, Target::Exchange(exchange))?;
    let name = model.exchanges[edge.from].name.to_owned();
    Some(match edge.via {
        Via::Alternate => Upstream::AlternateOf(name),
        Via::Binding(_) | Via::Name => Upstream::BoundTo(name),
    })
}

fn first_edge_into(route: &Route, target: Target) -> Option<&Edge> {
    route.edges.iter().find(|edge| edge.to == target)
}
