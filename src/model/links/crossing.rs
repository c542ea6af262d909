//! What a link does with a copy that comes to its queue.

use super::{
    Link, LinkDoubt, LinkId, LinkKind, Login, NetworkHop, NetworkModel, NetworkPart, Passage,
    RestingCopy, Source, UserId, journey::NetworkAssumptions, plan::lists_permissions,
};
use crate::{
    model::{
        QueueId, Uncertainty, UncertaintyCause, UncertaintyKind,
        access::Access,
        envelope::Envelope,
        journey::Hop,
        refusal::{Admission, PublishRefusal},
        uncertainty::keep_gravest,
    },
    rabbitmq::{Action, Fate, QueueType, headers::CC, links::AckMode},
    topology::VhostId,
};
use std::rc::Rc;

/// Links that copy can multiply a message without end.
const MAX_CROSSINGS: usize = 5_000;

/// One link meets one copy.
pub struct Crossing<'a> {
    pub link: LinkId,
    /// The position of the passage that brought the copy to `queue`, which the link consumes.
    pub passage: usize,
    pub queue: QueueId,
    /// The copy as the link takes it.
    pub envelope: Rc<Envelope<'a>>,
    pub result: CrossingResult,
    /// The position of the passage that follows from it.
    pub next: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum CrossingResult {
    /// The link publishes it, and it reaches a queue.
    Delivered,
    Lost(Obstacle),
    /// It stays in the source queue, and the link tries it again and again.
    Blocked(Obstacle),
    /// It is nacked until it reaches the delivery limit of the source queue, which dead-letters it.
    Exhausted,
    /// The link has a fault, so the copy stays where it is.
    NotRunning,
    /// It has crossed as many federation links as `max-hops` allows.
    HopLimit,
    /// Federation does not bring it back to a vhost that it has left.
    AlreadyVisited,
    /// Queue federation moves it only while the downstream queue has an idle consumer.
    WaitsForConsumer,
    /// It has crossed this link before, just as it is.
    Loops,
    Unknown(Uncertainty),
}

/// Why a link's publish comes to no queue.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    /// A link never publishes as mandatory, so the broker confirms this too.
    Unroutable {
        exchange: String,
        key: String,
    },
    Refused(PublishRefusal),
    Nacked {
        queue: String,
    },
}

/// The result of a crossing, with the passage that follows from it.
struct Crossed<'a> {
    result: CrossingResult,
    next: Option<(VhostId, Hop<'a>)>,
}

impl From<CrossingResult> for Crossed<'_> {
    fn from(result: CrossingResult) -> Self {
        Crossed { result, next: None }
    }
}

impl CrossingResult {
    fn leaves_the_copy_in_its_queue(&self) -> bool {
        matches!(
            self,
            CrossingResult::Blocked(_)
                | CrossingResult::NotRunning
                | CrossingResult::WaitsForConsumer
        )
    }
}

impl<'t> NetworkModel<'t> {
    /// Lets the links carry on the copies of `first`, a hop in `vhost`, until all are at rest.
    pub(super) fn carry_on<'a>(
        &self,
        vhost: VhostId,
        first: Hop<'a>,
        assumed: NetworkAssumptions,
    ) -> NetworkHop<'a>
    where
        't: 'a,
    {
        let mut hop = NetworkHop::new(first.fate);
        hop.passages.push(Passage {
            vhost,
            hop: first,
            after: None,
        });
        let mut position = 0;
        while let Some(passage) = hop.passages.get(position) {
            let vhost = passage.vhost;
            let copies = passage.hop.copies.clone();
            let uncertainties = [passage.hop.uncertainty.clone(), self.race_in(passage)];
            for uncertainty in uncertainties.into_iter().flatten() {
                keep_gravest(&mut hop.uncertainty, uncertainty);
            }
            if hop.crossings.len() > MAX_CROSSINGS {
                let too_many = Uncertainty {
                    kind: UncertaintyKind::NotModelled,
                    cause: UncertaintyCause::TooManyCrossings,
                    location: None,
                };
                keep_gravest(&mut hop.uncertainty, too_many);
                break;
            }
            for (queue, envelope) in copies {
                let copy = RestingCopy {
                    vhost,
                    queue,
                    envelope,
                    passage: position,
                };
                self.offer_to_links(&mut hop, copy, assumed);
            }
            position += 1;
        }
        hop
    }

    /// A queue with a limit of 0 keeps nothing, but it hands a message to a consumer that is ready.
    fn race_in(&self, passage: &Passage) -> Option<Uncertainty> {
        let model = self.model(passage.vhost);
        for leg in &passage.hop.legs {
            for &queue in &leg.route.queues {
                let consumers = self.links_from(passage.vhost, queue).iter();
                let mut consumers = consumers.map(|&id| &self.plan.links[id]);
                if let Some(link) = consumers.find(|link| link.is_consuming())
                    && let Ok(on_arrival) = model.on_arrival_of(queue, &leg.envelope)
                    && on_arrival.drops.is_some()
                    && !on_arrival.nacks
                {
                    let queue = model.queues[queue].name.to_owned();
                    return Some(link.uncertainty(LinkDoubt::LeavesOnArrival { queue }));
                }
            }
        }
        None
    }

    /// Adds a crossing for each link that consumes the queue of `copy`, and the copy if it stays.
    fn offer_to_links<'a>(
        &self,
        hop: &mut NetworkHop<'a>,
        copy: RestingCopy<'a>,
        assumed: NetworkAssumptions,
    ) where
        't: 'a,
    {
        let node = &self.model(copy.vhost).queues[copy.queue];
        // Every consumer of a stream gets each message, and the stream keeps it.
        let is_stream = node.kind == Some(QueueType::Stream);
        let mut links = self.links_from(copy.vhost, copy.queue).to_vec();
        links.retain(|&id| assumed.without != Some(NetworkPart::Link(id)));
        let mut taker: Option<&Link> = None;
        let mut stays = true;
        for id in links {
            let link = &self.plan.links[id];
            let crossed = match taker {
                Some(other) if link.is_consuming() && !is_stream => {
                    if link.does_the_same_as(other) {
                        continue;
                    }
                    let doubt = LinkDoubt::SharedQueue {
                        queue: node.name.to_owned(),
                        other: other.name.clone(),
                    };
                    CrossingResult::Unknown(link.uncertainty(doubt)).into()
                }
                _ => self.cross(hop, id, &copy, assumed),
            };
            if link.is_consuming() {
                taker = Some(link);
            }
            stays &= is_stream || crossed.result.leaves_the_copy_in_its_queue();
            self.add_crossing(hop, id, &copy, crossed);
        }
        if stays && !self.is_private(copy.vhost, copy.queue) {
            hop.copies.push(copy);
        }
    }

    fn add_crossing<'a>(
        &self,
        hop: &mut NetworkHop<'a>,
        link: LinkId,
        copy: &RestingCopy<'a>,
        crossed: Crossed<'a>,
    ) {
        match &crossed.result {
            CrossingResult::Unknown(uncertainty) => {
                keep_gravest(&mut hop.uncertainty, uncertainty.clone());
            }
            CrossingResult::Loops => {
                let loops = self.plan.links[link].uncertainty(LinkDoubt::Loops);
                keep_gravest(&mut hop.uncertainty, loops);
            }
            _ => {}
        }
        let mut next = None;
        if let Some((vhost, beyond)) = crossed.next {
            next = Some(hop.passages.len());
            hop.passages.push(Passage {
                vhost,
                hop: beyond,
                after: Some(hop.crossings.len()),
            });
        }
        hop.crossings.push(Crossing {
            link,
            passage: copy.passage,
            queue: copy.queue,
            envelope: copy.envelope.clone(),
            result: crossed.result,
            next,
        });
    }

    fn cross<'a>(
        &self,
        hop: &NetworkHop<'a>,
        id: LinkId,
        copy: &RestingCopy<'a>,
        assumed: NetworkAssumptions,
    ) -> Crossed<'a>
    where
        't: 'a,
    {
        let link: &'t Link = &self.plan.links[id];
        let received_from = &copy.envelope.received_from;
        if link.fault.is_some() {
            return CrossingResult::NotRunning.into();
        }
        match link.name.kind {
            LinkKind::QueueFederation => return CrossingResult::WaitsForConsumer.into(),
            LinkKind::ExchangeFederation if received_from.contains(&link.declared_in) => {
                return CrossingResult::AlreadyVisited.into();
            }
            LinkKind::ExchangeFederation if received_from.len() >= link.max_hops => {
                return CrossingResult::HopLimit.into();
            }
            LinkKind::ExchangeFederation | LinkKind::Shovel => {}
        }
        let destination = match (&link.doubt, &link.to.vhost) {
            (None, Ok(destination)) => *destination,
            (Some(doubt), _) => return unknown(link, doubt.clone()),
            (None, Err(why)) => return unknown(link, LinkDoubt::Destination(why.clone())),
        };
        let mut earlier = hop.crossings_before(copy.passage);
        if earlier.any(|crossing| crossing.link == id && crossing.envelope == copy.envelope) {
            return CrossingResult::Loops.into();
        }
        let envelope = link.republish(copy);
        match self.admission(link, destination, &envelope) {
            Admission::Taken => {}
            Admission::Unknown(access) => return unknown(link, LinkDoubt::Access(access)),
            // The link restarts, and its own queue goes with its connection.
            Admission::Refused(refusal) if link.restart_loses_messages() => {
                return CrossingResult::Lost(Obstacle::Refused(refusal)).into();
            }
            Admission::Refused(refusal) => {
                return CrossingResult::Blocked(Obstacle::Refused(refusal)).into();
            }
        }
        let model = self.model(destination);
        let beyond = model.send(envelope, assumed.within(destination));
        if let Some(queue) = model.nacking_queue(&beyond) {
            let queue = model.queues[queue].name.to_owned();
            return self.after_nack(link, copy, (destination, beyond), queue, assumed);
        }
        Crossed {
            result: result_of_routing(&beyond),
            next: Some((destination, beyond)),
        }
    }

    fn admission(&self, link: &Link, destination: VhostId, envelope: &Envelope) -> Admission {
        let model = self.model(destination);
        let is_malformed = envelope.cc.is_some_and(|cc| !cc.is_array());
        let refusal = model.refusal_to_anybody(envelope, is_malformed.then_some(CC));
        let access = match (&link.to.login, envelope.user_id) {
            (Login::User(user), _) if lists_permissions(model.topology) => {
                model.may_send(user, envelope)
            }
            (Login::User(user), Some(user_id)) => model.rights(user).may_set_user_id(user_id),
            _ => Access::Allowed,
        };
        Admission::of(refusal, access)
    }

    /// `queue` has nacked the publish, whose way is `beyond`. With `on-confirm`, the link gives the
    /// message back to its source queue and gets it again at once.
    fn after_nack<'a>(
        &self,
        link: &Link,
        copy: &RestingCopy<'a>,
        beyond: (VhostId, Hop<'a>),
        queue: String,
        assumed: NetworkAssumptions,
    ) -> Crossed<'a>
    where
        't: 'a,
    {
        let has_copies = !beyond.1.copies.is_empty();
        let obstacle = Obstacle::Nacked { queue };
        if link.ack_mode != AckMode::OnConfirm {
            return Crossed {
                result: if has_copies {
                    CrossingResult::Delivered
                } else {
                    CrossingResult::Lost(obstacle)
                },
                next: Some(beyond),
            };
        }
        if has_copies {
            return unknown(link, LinkDoubt::Repeats);
        }
        let source = self.model(copy.vhost);
        let assumed = assumed.within(copy.vhost);
        let departure =
            source.depart_assuming(copy.queue, &copy.envelope, Action::Exhaust, assumed);
        if departure.fate == Fate::Stayed {
            return Crossed {
                result: CrossingResult::Blocked(obstacle),
                next: Some(beyond),
            };
        }
        Crossed {
            result: CrossingResult::Exhausted,
            next: Some((copy.vhost, departure)),
        }
    }
}

fn unknown<'a>(link: &Link, doubt: LinkDoubt) -> Crossed<'a> {
    CrossingResult::Unknown(link.uncertainty(doubt)).into()
}

/// What comes of a link's publish that the broker confirms.
fn result_of_routing(beyond: &Hop) -> CrossingResult {
    if let Some(uncertainty) = beyond.uncertainty_when_alone() {
        return CrossingResult::Unknown(uncertainty.clone());
    }
    match beyond.legs.first() {
        Some(first) if beyond.legs.iter().all(|leg| leg.route.queues.is_empty()) => {
            CrossingResult::Lost(Obstacle::Unroutable {
                exchange: first.envelope.exchange.to_owned(),
                key: first.envelope.routing_key().to_owned(),
            })
        }
        _ => CrossingResult::Delivered,
    }
}

impl Link {
    /// Whether it takes messages without waiting for anybody.
    pub fn is_consuming(&self) -> bool {
        self.fault.is_none() && self.name.kind != LinkKind::QueueFederation
    }

    /// Whether it makes no difference which of the two takes a message.
    fn does_the_same_as(&self, other: &Link) -> bool {
        self.doubt.is_none()
            && self.to == other.to
            && self.exchange == other.exchange
            && self.key == other.key
            && self.ack_mode == other.ack_mode
            && self.max_hops == other.max_hops
            && self.expiration == other.expiration
            && self.user_id == other.user_id
    }

    fn restart_loses_messages(&self) -> bool {
        let has_exclusive_queue = matches!(self.source, Source::Exchange { key: Some(_), .. });
        self.ack_mode != AckMode::OnConfirm || has_exclusive_queue
    }

    /// The copy as this link publishes it.
    fn republish<'a>(&'a self, copy: &RestingCopy<'a>) -> Envelope<'a> {
        let taken = &copy.envelope;
        let mut envelope = taken.republished(
            self.exchange.as_deref().unwrap_or(taken.exchange),
            self.key.as_deref().unwrap_or(taken.routing_key()),
        );
        envelope.expiration = self.expiration.or(taken.expiration);
        envelope.user_id = match &self.user_id {
            UserId::Kept => taken.user_id,
            UserId::Cleared => None,
            UserId::Set(user_id) => Some(user_id),
        };
        if self.name.kind == LinkKind::ExchangeFederation {
            envelope.received_from.push(copy.vhost);
        }
        envelope
    }
}
