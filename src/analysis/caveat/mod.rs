//! Which results of a live run prove nothing: they are a matter of chance, or the clone cannot show
//! what the real topology would do.

mod links;

pub use links::{LinkNote, LinkNoteKind, link_remarks};

use super::{
    departure::{EarlyDeletion, where_expires_is_set},
    prediction::{LeftToChoice, first_left_to_choice, possible_journeys},
};
use crate::{
    contract::Case,
    model::{
        ExchangeId, Model, QueueId, Uncertainty, UncertaintyCause, UncertaintyKind,
        envelope::{Envelope, OwnLimits},
        journey::Hop,
        links::{CrossingResult, LinkName, NetworkHop, NetworkJourney, Scope},
    },
    rabbitmq::{Action, Outcome, values::TTL_THAT_CRASHES_MS},
    source::Location,
    topology::{QueueName, VhostId},
};
use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

/// No probe's body is longer than this. A lower limit on bytes can drop a probe as it arrives.
const PROBE_BYTES: i64 = 32;

/// From `hop` on, the result of the case with the index `case` proves nothing.
#[derive(Clone, Debug)]
pub struct Caveat {
    pub case: usize,
    pub hop: usize,
    pub cause: CaveatCause,
}

#[derive(Clone, Debug)]
pub enum CaveatCause {
    /// The broker itself is arbitrary on this hop.
    Chance(Uncertainty),
    /// An exchange picks, and not every choice satisfies the case.
    Choice(LeftToChoice),
    /// The model cannot follow the message past `unmodelled`, so `chance`, which is anywhere in the
    /// topology, may lie on its way.
    ChanceMayFollow {
        unmodelled: Uncertainty,
        chance: Box<Uncertainty>,
    },
    /// Several messages of the run go to a queue that takes only the first few. Which those are is
    /// a race.
    Race(Uncertainty),
    /// The step waits for a TTL that the real queue does not outlast. The clone raises `expires`, and
    /// so dead-letters the copy. `deletion` is `None` if it depends on which policy applies.
    DeletedBeforeTtl {
        queue: String,
        deletion: Option<EarlyDeletion>,
        location: Location,
    },
    /// The real queue has no room for even one small message. The clone raises its limit.
    NoRoom {
        queue: String,
        max_bytes: i64,
        location: Location,
    },
    /// A policy gives the queue a TTL that crashes it when a message has to wait.
    TtlCrashesQueue { queue: String, location: Location },
    /// A delayed-message exchange routes the message after the run has read the queues.
    Delayed { exchange: String, milliseconds: u32 },
    /// The message comes to a link that a run cannot show as it really is, or that never lets it rest.
    Link(Uncertainty),
    /// No link runs for the case, and with what links declare the hop would reach `queues`. `outcome`
    /// is given for the publish. `link` is `None` if the message only needs an object that one declares.
    LinkChangesRouting {
        link: Option<LinkName>,
        location: Option<Location>,
        outcome: Option<Outcome>,
        queues: Vec<QueueName>,
    },
}

/// The earliest caveat of each case that has one, in the order of the cases. `cases` are those that
/// run together, each with its index.
pub fn caveats<'m, 't: 'm>(
    scope: impl Into<Scope<'m, 't>>,
    cases: &[(usize, &Case)],
) -> Vec<Caveat> {
    let mut finder = Finder {
        scope: scope.into(),
        chance_anywhere: OnceCell::new(),
        caveats: Vec::new(),
        competitors: BTreeMap::new(),
    };
    for &(index, case) in cases {
        finder.look_at(index, case);
    }
    let mut caveats = finder.caveats;
    let races = finder.competitors.into_values().filter(|all| all.len() > 1);
    caveats.extend(races.flatten());
    caveats.sort_by_key(|caveat| (caveat.case, caveat.hop));
    caveats.dedup_by_key(|caveat| caveat.case);
    caveats
}

struct Finder<'m, 't> {
    scope: Scope<'m, 't>,
    chance_anywhere: OnceCell<Option<Uncertainty>>,
    caveats: Vec<Caveat>,
    /// For each queue that overshoots, a caveat for each copy that may go to it.
    competitors: BTreeMap<(VhostId, QueueId), Vec<Caveat>>,
}

impl Finder<'_, '_> {
    fn look_at(&mut self, index: usize, case: &Case) {
        let scope = self.scope;
        let caveat = |hop, cause| Caveat {
            case: index,
            hop,
            cause,
        };
        let journeys = possible_journeys(scope, case);
        if let Some(left) = first_left_to_choice(scope, case, &journeys) {
            self.caveats
                .push(caveat(left.hop, CaveatCause::Choice(left)));
        }
        for journey in &journeys {
            for (position, hop) in journey.hops.iter().enumerate() {
                if let Some(cause) = self.cause_in(hop) {
                    self.caveats.push(caveat(position, cause));
                }
            }
        }
        self.add_competitors(index, &journeys);
        // This needs no journey, so it holds also where the model has lost sight of the message.
        for (position, step) in (1..).zip(&case.then) {
            let passage = journeys[0]
                .hops
                .get(position)
                .and_then(|hop| hop.passages.first());
            let own = passage
                .map(|passage| passage.hop.own_limits)
                .unwrap_or_default();
            if step.action == Action::Expire
                && let Some(vhost) = scope.vhost_of(&step.queue)
                && let Some(cause) = deleted_before_ttl(scope.model(vhost), &step.queue.name, own)
            {
                self.caveats.push(caveat(position, cause));
            }
        }
    }

    /// Only one of the journeys happens, so a copy that several have competes once.
    fn add_competitors(&mut self, index: usize, journeys: &[NetworkJourney]) {
        let mut competing = BTreeSet::new();
        for journey in journeys {
            let mut copies_in = BTreeMap::<_, usize>::new();
            for (position, hop) in journey.hops.iter().enumerate() {
                for passage in &hop.passages {
                    for &queue in &passage.hop.overshooting {
                        let place = (passage.vhost, queue);
                        let copies = copies_in.entry(place).or_default();
                        *copies += 1;
                        if competing.insert((place, position, *copies)) {
                            let overshoot = self.scope.model(passage.vhost).overshoot(queue);
                            self.competitors.entry(place).or_default().push(Caveat {
                                case: index,
                                hop: position,
                                cause: CaveatCause::Race(overshoot),
                            });
                        }
                    }
                }
            }
        }
    }

    fn cause_in(&self, hop: &NetworkHop) -> Option<CaveatCause> {
        let in_passages = || {
            hop.passages.iter().find_map(|passage| {
                let model = self.scope.model(passage.vhost);
                delay_in(model, &passage.hop).or_else(|| loss_on_arrival(model, &passage.hop))
            })
        };
        link_doubt_in(hop)
            .or_else(|| self.chance_in(hop))
            .or_else(in_passages)
    }

    fn chance_in(&self, hop: &NetworkHop) -> Option<CaveatCause> {
        let uncertainty = hop.uncertainty_when_alone()?.clone();
        if uncertainty.kind == UncertaintyKind::Chance {
            return Some(CaveatCause::Chance(uncertainty));
        }
        let chance = self.chance_anywhere.get_or_init(|| any_chance(self.scope));
        Some(CaveatCause::ChanceMayFollow {
            unmodelled: uncertainty,
            chance: chance.clone()?.into(),
        })
    }
}

/// Something in the scope that would hold a case whose message came to it.
fn any_chance(scope: Scope) -> Option<Uncertainty> {
    for model in scope.models() {
        let chance = uncertainties(model).find(|other| other.kind == UncertaintyKind::Chance);
        if chance.is_some() {
            return chance;
        }
    }
    let links = scope.network()?.plan.links.iter();
    let mut reachable = links.filter(|link| !link.intakes.is_empty());
    reachable.find_map(|link| Some(link.uncertainty(link.doubt.clone()?)))
}

fn link_doubt_in(hop: &NetworkHop) -> Option<CaveatCause> {
    let of_crossings = hop
        .crossings
        .iter()
        .filter_map(|crossing| match &crossing.result {
            CrossingResult::Unknown(uncertainty) => Some(uncertainty),
            _ => None,
        });
    let doubt = hop
        .uncertainty
        .iter()
        .chain(of_crossings)
        .find(|uncertainty| {
            matches!(
                uncertainty.cause,
                UncertaintyCause::Link { .. } | UncertaintyCause::TooManyCrossings
            )
        })?;
    Some(CaveatCause::Link(doubt.clone()))
}

fn loss_on_arrival(model: &Model, hop: &Hop) -> Option<CaveatCause> {
    hop.legs.iter().find_map(|leg| {
        let mut reached = leg.route.queues.iter();
        reached.find_map(|&queue| may_not_keep(model, queue, &leg.envelope))
    })
}

fn delay_in(model: &Model, hop: &Hop) -> Option<CaveatCause> {
    let held_back = hop
        .legs
        .iter()
        .find_map(|leg| leg.route.held_back.first())?;
    Some(CaveatCause::Delayed {
        exchange: model.exchanges[held_back.exchange].name.to_owned(),
        milliseconds: held_back.milliseconds,
    })
}

fn deleted_before_ttl(model: &Model, name: &str, own: OwnLimits) -> Option<CaveatCause> {
    let queue = model.queue(name)?;
    let settings = model.settings(queue);
    let deletion = match settings.agreed(name, |settings| {
        EarlyDeletion::of(&settings.for_message(own))
    }) {
        Ok(None) => return None,
        Ok(deletion) => deletion,
        Err(_) => None,
    };
    Some(CaveatCause::DeletedBeforeTtl {
        queue: name.to_owned(),
        deletion,
        location: where_expires_is_set(model, queue).clone(),
    })
}

/// The caveat of a copy in `queue`, if the real queue may lose it as it arrives.
pub fn may_not_keep(model: &Model, queue: QueueId, copy: &Envelope) -> Option<CaveatCause> {
    if copy.size.is_some() {
        return crashing_ttl(model, queue);
    }
    no_room(model, queue).or_else(|| crashing_ttl(model, queue))
}

fn crashing_ttl(model: &Model, queue: QueueId) -> Option<CaveatCause> {
    let crashes = model.settings(queue).options().any(|settings| {
        let is_classic = !settings.is_quorum && !settings.is_stream;
        is_classic && settings.ttl >= Some(TTL_THAT_CRASHES_MS)
    });
    let declared = model.queues[queue].declared;
    crashes.then(|| CaveatCause::TtlCrashesQueue {
        queue: declared.name.clone(),
        location: declared.location.clone(),
    })
}

/// The caveat of a copy in `queue`, if its limit on bytes may be below the size of a probe. For a
/// case that does not state its `size`, no prediction can be made either.
fn no_room(model: &Model, queue: QueueId) -> Option<CaveatCause> {
    let mut limits = model
        .settings(queue)
        .options()
        .filter_map(|settings| settings.max_bytes);
    let max_bytes = limits.find(|limit| (1..PROBE_BYTES).contains(limit))?;
    let declared = model.queues[queue].declared;
    Some(CaveatCause::NoRoom {
        queue: declared.name.clone(),
        max_bytes,
        location: declared.location.clone(),
    })
}

/// One for each exchange and queue through which a route, a reject or an expiry is unpredictable.
pub fn uncertainties(model: &Model) -> impl Iterator<Item = Uncertainty> {
    let of_exchanges =
        (0..model.exchanges.len()).filter_map(|id| uncertainty_of_exchange(model, id));
    let of_queues = (0..model.queues.len()).filter_map(|id| uncertainty_of_queue(model, id));
    of_exchanges.chain(of_queues)
}

pub fn uncertainty_of_exchange(model: &Model, exchange: ExchangeId) -> Option<Uncertainty> {
    model
        .exchange_uncertainty(exchange)
        .or_else(|| model.alternate(exchange).err())
}

pub fn uncertainty_of_queue(model: &Model, queue: QueueId) -> Option<Uncertainty> {
    model
        .on_arrival(queue)
        .err()
        .or_else(|| model.departure(queue, Action::Reject).err())
        .or_else(|| model.departure(queue, Action::Expire).err())
}
