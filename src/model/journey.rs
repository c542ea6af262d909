//! Follows one message: its publish, and the rejects and expiries after it.
//!
//! A journey is a list of hops: one for the publish, and one for each step. A hop is a list of
//! legs, each one pass through exchanges. It has several legs only where a queue with a limit of 0
//! dead-letters the message as it arrives, or a delayed-message exchange holds it back.

use super::{
    ExchangeId, Model, QueueId, Uncertainty, UncertaintyCause, UncertaintyKind,
    envelope::{Envelope, OwnLimits},
    refusal::Admission,
    route::{Assumptions, Route, RoutePart},
    settings::Departure,
    uncertainty::keep_gravest,
};
use crate::topology::QueueName;
use crate::{
    contract::{Case, Message, Step},
    rabbitmq::{Action, Fate, Outcome},
};
use std::{collections::VecDeque, rc::Rc};

/// Queues with a limit of 0 can multiply a message without end.
const MAX_LEGS: usize = 20_000;
/// Each copy remembers the queues that it has passed, so a chain costs the square of its length.
const MAX_QUEUES_PASSED: usize = 2_000;

pub struct Journey<'a> {
    pub outcome: Outcome,
    /// The publish and then each step. It ends early with a hop that is uncertain.
    pub hops: Vec<Hop<'a>>,
}

pub struct Hop<'a> {
    pub fate: Fate,
    pub legs: Vec<Leg<'a>>,
    /// The new copies, each with the queue that keeps it.
    pub copies: Vec<(QueueId, Rc<Envelope<'a>>)>,
    /// The gravest, if there are several.
    pub uncertainty: Option<Uncertainty>,
    /// Each quorum queue that takes a copy only because it overshoots its length limit.
    pub overshooting: Vec<QueueId>,
    /// Of the copy on which a step acts.
    pub own_limits: OwnLimits,
}

pub struct Leg<'a> {
    /// The queue that dead-lettered the message, and why. `None` for a publish, and after a delay.
    pub source: Option<(QueueId, Action)>,
    /// The delayed-message exchange that held the message back, and at which this leg starts.
    pub delayed_in: Option<ExchangeId>,
    /// The position of the leg that brought it to that queue or exchange within this hop.
    pub parent: Option<usize>,
    pub envelope: Rc<Envelope<'a>>,
    pub route: Route,
}

/// A leg that has not been routed yet.
struct PendingLeg<'a> {
    source: Option<(QueueId, Action)>,
    delayed_in: Option<ExchangeId>,
    parent: Option<usize>,
    envelope: Envelope<'a>,
}

/// A journey by names, as far as it is certain.
#[derive(Clone, Debug)]
pub struct Prediction {
    /// Means nothing if there is no hop.
    pub outcome: Outcome,
    /// The publish and then each step, up to and without the first that is uncertain.
    pub hops: Vec<PredictedHop>,
    /// Why the hop after the last of `hops` cannot be predicted.
    pub uncertainty: Option<Uncertainty>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PredictedHop {
    pub fate: Fate,
    /// Sorted.
    pub copies: Vec<PredictedCopy>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PredictedCopy {
    pub queue: QueueName,
    pub routing_key: String,
}

impl Hop<'_> {
    fn new(fate: Fate) -> Self {
        Hop {
            fate,
            legs: Vec::new(),
            copies: Vec::new(),
            uncertainty: None,
            overshooting: Vec::new(),
            own_limits: OwnLimits::default(),
        }
    }

    /// The first exchange that picked one of its destinations. Only [`Model::choices`] gives such hops.
    pub fn picked_by(&self) -> Option<ExchangeId> {
        self.legs
            .iter()
            .find_map(|leg| leg.route.picked_by.first().copied())
    }

    /// The uncertainty that remains even if no other message is about.
    pub fn uncertainty_when_alone(&self) -> Option<&Uncertainty> {
        self.uncertainty
            .as_ref()
            .filter(|uncertainty| uncertainty.kind != UncertaintyKind::DependsOnOtherMessages)
    }

    /// What it cost to work out, in the units of a search's budget.
    pub fn work(&self) -> usize {
        self.legs.iter().map(|leg| 1 + leg.route.edges.len()).sum()
    }
}

impl Leg<'_> {
    /// Whether the broker drops the copy for `queue` as a dead-letter cycle. It does not look for
    /// one after a delay.
    pub fn closes_a_cycle(&self, queue: QueueId) -> bool {
        self.delayed_in.is_none() && self.envelope.barred.contains(&queue)
    }
}

impl Journey<'_> {
    /// The uncertainty that ended the journey, if one did.
    pub fn uncertainty_when_alone(&self) -> Option<&Uncertainty> {
        self.hops.last()?.uncertainty_when_alone()
    }
}

impl PredictedHop {
    /// Sorted, with a name for each copy.
    pub fn queues(&self) -> Vec<QueueName> {
        self.copies.iter().map(|copy| copy.queue.clone()).collect()
    }
}

impl<'t> Model<'t> {
    #[cfg(test)]
    pub fn predict(&self, case: &Case) -> Prediction {
        self.prediction(&self.travel(&case.message, case.actions(), None))
    }

    #[cfg(test)]
    pub fn prediction(&self, journey: &Journey) -> Prediction {
        let certain = journey
            .hops
            .iter()
            .take_while(|hop| hop.uncertainty.is_none());
        Prediction {
            outcome: journey.outcome,
            hops: certain.map(|hop| self.predicted_hop(hop)).collect(),
            uncertainty: journey.hops.iter().find_map(|hop| hop.uncertainty.clone()),
        }
    }

    /// The hop by names, so that it can be shown, or compared with one of another model.
    pub fn predicted_hop(&self, hop: &Hop) -> PredictedHop {
        let mut copies: Vec<_> = hop
            .copies
            .iter()
            .map(|(queue, envelope)| PredictedCopy {
                queue: self.queues[*queue].name.into(),
                routing_key: envelope.routing_key().to_owned(),
            })
            .collect();
        copies.sort();
        PredictedHop {
            fate: hop.fate,
            copies,
        }
    }

    /// A nameless case that expects what `journey` found. Steps that it did not get to expect no queue.
    pub fn case_for(&self, message: &Message, steps: &[(Action, &str)], journey: &Journey) -> Case {
        let mut queues_of_each_hop = journey
            .hops
            .iter()
            .map(|hop| self.predicted_hop(hop).queues());
        let mut next_queues = || queues_of_each_hop.next().unwrap_or_default();
        Case {
            queues: next_queues(),
            then: steps
                .iter()
                .map(|&(action, queue)| Step::new(action, queue, next_queues()))
                .collect(),
            ..Case::built_in("", message.clone(), journey.outcome, &[])
        }
    }

    /// Publishes `message` and takes `steps`, as if the topology lacked `without`. Where a queue holds
    /// several copies, a step takes the one that arrived first.
    pub fn travel<'a, 's>(
        &self,
        message: &'a Message,
        steps: impl IntoIterator<Item = (Action, &'s str)>,
        without: Option<RoutePart>,
    ) -> Journey<'a>
    where
        't: 'a,
    {
        self.travel_assuming(message, steps, Assumptions::lacking(without))
    }

    pub(super) fn travel_assuming<'a, 's>(
        &self,
        message: &'a Message,
        steps: impl IntoIterator<Item = (Action, &'s str)>,
        assumed: Assumptions,
    ) -> Journey<'a>
    where
        't: 'a,
    {
        let (outcome, publish) = self.publish(message, assumed);
        let mut journey = Journey {
            outcome,
            hops: vec![publish],
        };
        let mut queued = Vec::new();
        for (action, queue_name) in steps {
            let Some(last) = journey
                .hops
                .last()
                .filter(|hop| hop.uncertainty_when_alone().is_none())
            else {
                break;
            };
            queued.extend(last.copies.iter().cloned());
            let wanted = self.queue(queue_name);
            let Some(position) = queued.iter().position(|(queue, _)| Some(*queue) == wanted) else {
                journey.hops.push(Hop::new(Fate::NoCopy));
                continue;
            };
            let (queue, envelope) = &queued[position];
            let hop = self.depart_assuming(*queue, envelope, action, assumed);
            if hop.fate == Fate::Moved {
                queued.remove(position);
            }
            journey.hops.push(hop);
        }
        journey
    }

    /// The hop that follows when `action` is taken on a copy in `queue`.
    pub fn depart<'a>(
        &self,
        queue: QueueId,
        envelope: &Envelope<'a>,
        action: Action,
        without: Option<RoutePart>,
    ) -> Hop<'a>
    where
        't: 'a,
    {
        self.depart_assuming(queue, envelope, action, Assumptions::lacking(without))
    }

    pub(super) fn depart_assuming<'a>(
        &self,
        queue: QueueId,
        envelope: &Envelope<'a>,
        action: Action,
        assumed: Assumptions,
    ) -> Hop<'a>
    where
        't: 'a,
    {
        let own_limits = envelope.own_limits();
        let hop = match self.departure_of(queue, action, own_limits) {
            Err(uncertainty) => Hop {
                uncertainty: Some(uncertainty),
                ..Hop::new(Fate::Unclear)
            },
            Ok(Departure::Stays) => Hop::new(Fate::Stayed),
            Ok(Departure::DeadLettered(route)) if !assumed.lack(RoutePart::DeadLetter(queue)) => {
                let envelope =
                    envelope.dead_lettered(queue, self.queues[queue].name, action, route);
                self.deliver(
                    PendingLeg {
                        source: Some((queue, action)),
                        delayed_in: None,
                        parent: None,
                        envelope,
                    },
                    assumed,
                )
            }
            Ok(Departure::DeadLettered(_) | Departure::Discarded) => Hop::new(Fate::Moved),
        };
        Hop { own_limits, ..hop }
    }

    /// What the publisher sees, and where the message goes. If it is not known whether the user may
    /// publish, the hop is uncertain, and shows where the message goes if so.
    pub(super) fn publish<'a>(
        &self,
        message: &'a Message,
        assumed: Assumptions,
    ) -> (Outcome, Hop<'a>)
    where
        't: 'a,
    {
        let envelope = Envelope::of(message);
        let admission = self.admission_of(message, &envelope);
        if let Admission::Refused(_) = admission {
            return (Outcome::ChannelError, Hop::new(Fate::Moved));
        }
        let mut hop = self.send(envelope, assumed);
        if let Admission::Unknown(unknown) = admission {
            keep_gravest(&mut hop.uncertainty, unknown.into());
        }
        // The publisher hears only of the queues that the first leg reaches.
        let is_unrouted = hop
            .legs
            .first()
            .is_none_or(|leg| leg.route.queues.is_empty());
        let outcome = if self.nacking_queue(&hop).is_some() {
            Outcome::Nacked
        } else if is_unrouted && message.mandatory {
            Outcome::Returned
        } else {
            Outcome::Confirmed
        };
        (outcome, hop)
    }

    /// Routes a publish that the broker has taken.
    pub(super) fn send<'a>(&self, envelope: Envelope<'a>, assumed: Assumptions) -> Hop<'a>
    where
        't: 'a,
    {
        let first = PendingLeg {
            source: None,
            delayed_in: None,
            parent: None,
            envelope,
        };
        self.deliver(first, assumed)
    }

    /// The first queue for which the broker nacks `publish`.
    pub fn nacking_queue(&self, publish: &Hop) -> Option<QueueId> {
        let leg = publish.legs.first()?;
        leg.route.queues.iter().copied().find(|&queue| {
            self.on_arrival_of(queue, &leg.envelope)
                .is_ok_and(|on_arrival| on_arrival.nacks)
        })
    }

    /// Routes `first`, and every leg that follows from it at once, until all copies are at rest.
    fn deliver<'a>(&self, first: PendingLeg<'a>, assumed: Assumptions) -> Hop<'a>
    where
        't: 'a,
    {
        let mut hop = Hop::new(Fate::Moved);
        let mut pending = VecDeque::from([first]);
        while let Some(next) = pending.pop_front() {
            if hop.legs.len() + pending.len() > MAX_LEGS
                || hop.copies.len() > MAX_LEGS + self.queues.len()
                || next.envelope.barred.len() > MAX_QUEUES_PASSED
            {
                let too_many = Uncertainty {
                    kind: UncertaintyKind::NotModelled,
                    cause: UncertaintyCause::TooManyLegs,
                    location: None,
                };
                keep_gravest(&mut hop.uncertainty, too_many);
                break;
            }
            let leg = self.routed(next, assumed);
            if let Some(uncertainty) = &leg.route.uncertainty {
                keep_gravest(&mut hop.uncertainty, uncertainty.clone());
            }
            for &queue in &leg.route.queues {
                if !leg.closes_a_cycle(queue) {
                    pending.extend(self.arrive(&mut hop, queue, &leg.envelope, assumed));
                }
            }
            for held_back in &leg.route.held_back {
                pending.push_back(PendingLeg {
                    source: None,
                    delayed_in: Some(held_back.exchange),
                    parent: Some(hop.legs.len()),
                    envelope: leg.envelope.after_delay(held_back.milliseconds),
                });
            }
            hop.legs.push(leg);
        }
        hop
    }

    fn routed<'a>(&self, leg: PendingLeg<'a>, assumed: Assumptions) -> Leg<'a> {
        let envelope = Rc::new(leg.envelope);
        let route = match leg.delayed_in.or_else(|| self.exchange(envelope.exchange)) {
            Some(start) => self.route_assuming(start, &envelope.keys, &envelope.headers, assumed),
            None => Route::default(),
        };
        Leg {
            source: leg.source,
            delayed_in: leg.delayed_in,
            parent: leg.parent,
            envelope,
            route,
        }
    }

    /// Adds a copy to `hop` if `queue` keeps it. If the queue dead-letters it at once, gives that leg.
    fn arrive<'a>(
        &self,
        hop: &mut Hop<'a>,
        queue: QueueId,
        envelope: &Rc<Envelope<'a>>,
        assumed: Assumptions,
    ) -> Option<PendingLeg<'a>>
    where
        't: 'a,
    {
        let node = &self.queues[queue];
        let on_arrival = match self.on_arrival_of(queue, envelope) {
            Ok(on_arrival) => on_arrival,
            Err(uncertainty) => {
                keep_gravest(&mut hop.uncertainty, uncertainty);
                return None;
            }
        };
        if on_arrival.overshoots {
            hop.overshooting.push(queue);
            // A queue that is full only once this message is in it takes it like any other.
            if self.is_always_overshot(queue) {
                keep_gravest(&mut hop.uncertainty, self.overshoot(queue));
            }
        }
        if on_arrival.keeps() {
            hop.copies.push((queue, envelope.clone()));
        }
        let dropped = on_arrival.drops?;
        let route = dropped.dead_letter?;
        if assumed.lack(RoutePart::DeadLetter(queue)) {
            return None;
        }
        Some(PendingLeg {
            source: Some((queue, dropped.action)),
            delayed_in: None,
            parent: Some(hop.legs.len()),
            envelope: envelope.dead_lettered(queue, node.name, dropped.action, route),
        })
    }

    fn is_always_overshot(&self, queue: QueueId) -> bool {
        self.on_arrival(queue).is_ok_and(|does| does.overshoots)
    }

    /// The uncertainty of a copy in one of [`Hop::overshooting`].
    pub fn overshoot(&self, queue: QueueId) -> Uncertainty {
        let node = &self.queues[queue];
        let name = node.name.to_owned();
        Uncertainty {
            kind: UncertaintyKind::DependsOnOtherMessages,
            cause: if self.is_always_overshot(queue) {
                UncertaintyCause::QuorumOvershoot { queue: name }
            } else {
                UncertaintyCause::OversizedInQuorum { queue: name }
            },
            location: Some(node.declared.location.clone()),
        }
    }
}
