//! Follows one message across links: its publish, and the rejects and expiries after it.
//!
//! Each hop of such a journey is a tree. Its passages are ordinary hops, each within one vhost.
//! Its crossings each take a copy from one passage, and may start another.

use super::{Crossing, LinkId, NetworkModel};
use crate::{
    contract::{Case, Message, Step},
    model::{
        QueueId, Uncertainty, UncertaintyKind,
        choices::each_choice,
        envelope::Envelope,
        journey::{Hop, PredictedCopy, PredictedHop},
        picker::Picker,
        route::{Assumptions, RoutePart},
    },
    rabbitmq::{Action, Fate, Outcome},
    topology::{QueueName, VhostId},
};
use std::rc::Rc;

pub struct NetworkJourney<'a> {
    /// The vhost in which the message is published.
    pub start: VhostId,
    pub outcome: Outcome,
    /// The publish and then each step. It ends early with a hop that is uncertain.
    pub hops: Vec<NetworkHop<'a>>,
}

pub struct NetworkHop<'a> {
    pub fate: Fate,
    /// The first is the publish or the step itself. There is none for a step that finds no copy.
    pub passages: Vec<Passage<'a>>,
    pub crossings: Vec<Crossing<'a>>,
    /// The new copies, where they come to rest.
    pub copies: Vec<RestingCopy<'a>>,
    /// The gravest, if there are several.
    pub uncertainty: Option<Uncertainty>,
}

/// The way of a message through one vhost.
pub struct Passage<'a> {
    pub vhost: VhostId,
    pub hop: Hop<'a>,
    /// The position of the crossing that started it.
    pub after: Option<usize>,
}

#[derive(Clone)]
pub struct RestingCopy<'a> {
    pub vhost: VhostId,
    pub queue: QueueId,
    pub envelope: Rc<Envelope<'a>>,
    /// The position of the passage that brought it there.
    pub passage: usize,
}

/// Something that routes messages, and could be removed from a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NetworkPart {
    Local(VhostId, RoutePart),
    Link(LinkId),
}

/// What is taken as given while a message is followed across links.
#[derive(Clone, Copy, Default)]
pub(super) struct NetworkAssumptions<'p> {
    pub without: Option<NetworkPart>,
    picker: Option<&'p Picker>,
}

/// What each step of `case` does, and in which queue.
pub fn steps_of(case: &Case) -> Vec<(Action, QueueName)> {
    let steps = case.then.iter();
    steps
        .map(|step| (step.action, step.queue.clone()))
        .collect()
}

impl<'p> NetworkAssumptions<'p> {
    pub fn within(self, vhost: VhostId) -> Assumptions<'p> {
        Assumptions {
            without: match self.without {
                Some(NetworkPart::Local(own, part)) if own == vhost => Some(part),
                _ => None,
            },
            picker: self.picker,
        }
    }
}

impl<'a> NetworkJourney<'a> {
    /// The uncertainty that ended the journey, if one did.
    pub fn uncertainty_when_alone(&self) -> Option<&Uncertainty> {
        self.hops.last()?.uncertainty_when_alone()
    }

    pub fn crossings(&self) -> impl Iterator<Item = &Crossing<'a>> {
        self.hops.iter().flat_map(|hop| &hop.crossings)
    }
}

impl<'a> NetworkHop<'a> {
    pub(super) fn new(fate: Fate) -> Self {
        NetworkHop {
            fate,
            passages: Vec::new(),
            crossings: Vec::new(),
            copies: Vec::new(),
            uncertainty: None,
        }
    }

    /// The uncertainty that remains even if no other message is about.
    pub fn uncertainty_when_alone(&self) -> Option<&Uncertainty> {
        self.uncertainty
            .as_ref()
            .filter(|uncertainty| uncertainty.kind != UncertaintyKind::DependsOnOtherMessages)
    }

    /// Whether no exchange is given a message, as after a refused publish or a step that discards.
    pub fn routes_nothing(&self) -> bool {
        self.passages
            .first()
            .is_none_or(|first| first.hop.legs.is_empty())
    }

    /// The crossings that led to the passage at this position, the latest first.
    pub fn crossings_before(&self, passage: usize) -> impl Iterator<Item = &Crossing<'a>> {
        let before = |passage: usize| Some(&self.crossings[self.passages[passage].after?]);
        std::iter::successors(before(passage), move |crossing| before(crossing.passage))
    }

    /// The links that led to the passage at this position, in the order in which they were crossed.
    pub fn links_before(&self, passage: usize) -> Vec<LinkId> {
        let crossings = self.crossings_before(passage);
        let mut links: Vec<_> = crossings.map(|crossing| crossing.link).collect();
        links.reverse();
        links
    }
}

impl<'t> NetworkModel<'t> {
    /// Publishes `message` in `vhost` and takes `steps`, while all links run.
    pub fn travel<'a>(
        &self,
        vhost: VhostId,
        message: &'a Message,
        steps: &[(Action, QueueName)],
    ) -> NetworkJourney<'a>
    where
        't: 'a,
    {
        self.travel_assuming(vhost, message, steps, NetworkAssumptions::default())
    }

    /// As [`crate::model::Model::choices`].
    pub fn choices<'a>(
        &self,
        vhost: VhostId,
        message: &'a Message,
        steps: &[(Action, QueueName)],
        without: Option<NetworkPart>,
    ) -> Option<Vec<NetworkJourney<'a>>>
    where
        't: 'a,
    {
        each_choice(|picker| {
            let picker = Some(picker);
            self.travel_assuming(
                vhost,
                message,
                steps,
                NetworkAssumptions { without, picker },
            )
        })
    }

    /// The hop that follows when `action` is taken on a copy in `queue` of `vhost`.
    pub fn depart<'a>(
        &self,
        vhost: VhostId,
        queue: QueueId,
        envelope: &Envelope<'a>,
        action: Action,
    ) -> NetworkHop<'a>
    where
        't: 'a,
    {
        let departure = self.model(vhost).depart(queue, envelope, action, None);
        self.carry_on(vhost, departure, NetworkAssumptions::default())
    }

    fn travel_assuming<'a>(
        &self,
        start: VhostId,
        message: &'a Message,
        steps: &[(Action, QueueName)],
        assumed: NetworkAssumptions,
    ) -> NetworkJourney<'a>
    where
        't: 'a,
    {
        let (outcome, publish) = self.model(start).publish(message, assumed.within(start));
        let mut hops = vec![self.carry_on(start, publish, assumed)];
        let mut queued: Vec<RestingCopy> = Vec::new();
        for (action, name) in steps {
            let Some(last) = hops
                .last()
                .filter(|hop| hop.uncertainty_when_alone().is_none())
            else {
                break;
            };
            queued.extend(last.copies.iter().cloned());
            let vhost = self.vhost_of(start, name);
            let is_wanted = |copy: &RestingCopy| {
                Some(copy.vhost) == vhost
                    && self.model(copy.vhost).queues[copy.queue].name == name.name
            };
            let Some(position) = queued.iter().position(is_wanted) else {
                hops.push(NetworkHop::new(Fate::NoCopy));
                continue;
            };
            let copy = queued[position].clone();
            let departure = self.model(copy.vhost).depart_assuming(
                copy.queue,
                &copy.envelope,
                *action,
                assumed.within(copy.vhost),
            );
            if departure.fate == Fate::Moved {
                queued.remove(position);
            }
            hops.push(self.carry_on(copy.vhost, departure, assumed));
        }
        NetworkJourney {
            start,
            outcome,
            hops,
        }
    }

    /// The hop by the names that a case would use which is published in `start`.
    pub fn predicted_hop(&self, start: VhostId, hop: &NetworkHop) -> PredictedHop {
        let predicted = |copy: &RestingCopy| PredictedCopy {
            queue: self.queue_name(start, copy.vhost, copy.queue),
            routing_key: copy.envelope.routing_key().to_owned(),
        };
        let mut copies: Vec<_> = hop.copies.iter().map(predicted).collect();
        copies.sort();
        PredictedHop {
            fate: hop.fate,
            copies,
        }
    }

    /// A nameless case with `links = true` that expects what `journey` found. It names no vhost.
    pub fn case_for(
        &self,
        message: &Message,
        steps: &[(Action, QueueName)],
        journey: &NetworkJourney,
    ) -> Case {
        let hops = journey.hops.iter();
        let mut queues_of_each_hop =
            hops.map(|hop| self.predicted_hop(journey.start, hop).queues());
        let mut next_queues = || queues_of_each_hop.next().unwrap_or_default();
        Case {
            links: true,
            queues: next_queues(),
            then: steps
                .iter()
                .map(|(action, queue)| Step::new(*action, queue.clone(), next_queues()))
                .collect(),
            ..Case::built_in("", message.clone(), journey.outcome, &[])
        }
    }
}
