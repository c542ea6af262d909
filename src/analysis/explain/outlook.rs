//! What can happen next to a copy that rests in a queue.

use crate::{
    analysis::departure::DepartureRule,
    model::{
        QueueId, Uncertainty,
        envelope::Envelope,
        links::{LinkName, NetworkHop, Scope},
    },
    rabbitmq::{Action, Fate},
    topology::{QueueName, VhostId},
};

/// Where the copy ends up if any one of `actions` is taken on it.
#[derive(Clone, Debug)]
pub struct Outlook {
    pub actions: Vec<Action>,
    /// A queue has one dead-letter route, so the rule is the same for each of the actions that
    /// have this end.
    pub rule: DepartureRule,
    pub next_stop: NextStop,
    /// The links that it meets on the way there.
    pub links: Vec<LinkName>,
}

#[derive(Clone, Debug)]
pub enum NextStop {
    Unpredictable(Uncertainty),
    /// The queue does not dead-letter it.
    Discarded,
    /// The queue dead-letters it, and no queue takes it.
    Unrouted,
    /// Sorted, with a name for each copy.
    Reaches(Vec<QueueName>),
}

/// One outlook for each different end. An action that would not move the copy has none.
pub fn outlooks(scope: Scope, vhost: VhostId, queue: QueueId, envelope: &Envelope) -> Vec<Outlook> {
    let mut outlooks: Vec<Outlook> = Vec::new();
    for action in Action::ALL {
        let hop = scope.depart(vhost, queue, envelope, action);
        if hop.fate == Fate::Stayed {
            continue;
        }
        let next_stop = NextStop::of(scope, &hop);
        match outlooks
            .iter_mut()
            .find(|known| known.next_stop == next_stop)
        {
            Some(known) => known.actions.push(action),
            None => outlooks.push(Outlook {
                actions: vec![action],
                rule: DepartureRule::for_message(
                    scope.model(vhost),
                    queue,
                    action,
                    envelope.own_limits(),
                ),
                next_stop,
                links: links_met(scope, &hop),
            }),
        }
    }
    outlooks
}

fn links_met(scope: Scope, hop: &NetworkHop) -> Vec<LinkName> {
    let Some(network) = scope.network() else {
        return Vec::new();
    };
    let links = hop
        .crossings
        .iter()
        .map(|crossing| &network.plan.links[crossing.link]);
    let mut names: Vec<_> = links.map(|link| link.name.clone()).collect();
    names.dedup();
    names
}

impl NextStop {
    fn of(scope: Scope, hop: &NetworkHop) -> NextStop {
        if let Some(uncertainty) = hop.uncertainty_when_alone() {
            NextStop::Unpredictable(uncertainty.clone())
        } else if !hop.copies.is_empty() {
            NextStop::Reaches(scope.predicted_hop(hop).queues())
        } else if hop.routes_nothing() {
            NextStop::Discarded
        } else {
            NextStop::Unrouted
        }
    }
}

/// Two uncertainties are the same if they have the same cause.
impl PartialEq for NextStop {
    fn eq(&self, other: &NextStop) -> bool {
        match (self, other) {
            (NextStop::Unpredictable(a), NextStop::Unpredictable(b)) => a.cause == b.cause,
            (NextStop::Reaches(a), NextStop::Reaches(b)) => a == b,
            (NextStop::Discarded, NextStop::Discarded)
            | (NextStop::Unrouted, NextStop::Unrouted) => true,
            _ => false,
        }
    }
}
