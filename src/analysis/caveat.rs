//! Which results of a live run prove nothing: they are a matter of chance, or the clone cannot show
//! what the real topology would do.

use super::{
    departure::{EarlyDeletion, where_expires_is_set},
    prediction::{LeftToChoice, first_left_to_choice, possible_journeys},
};
use crate::{
    contract::Case,
    model::{ExchangeId, Model, QueueId, Uncertainty, UncertaintyKind, journey::Hop},
    rabbitmq::{Action, values::TTL_THAT_CRASHES_MS},
    source::Location,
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
}

/// The earliest caveat of each case that has one, in the order of the cases. `cases` are those that
/// run together, each with its index.
pub fn caveats(model: &Model, cases: &[(usize, &Case)]) -> Vec<Caveat> {
    let mut finder = Finder {
        model,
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
    model: &'m Model<'t>,
    chance_anywhere: OnceCell<Option<Uncertainty>>,
    caveats: Vec<Caveat>,
    /// For each queue that overshoots, a caveat for each copy that may go to it.
    competitors: BTreeMap<QueueId, Vec<Caveat>>,
}

impl Finder<'_, '_> {
    fn look_at(&mut self, index: usize, case: &Case) {
        let model = self.model;
        let caveat = |hop, cause| Caveat {
            case: index,
            hop,
            cause,
        };
        let journeys = possible_journeys(model, case);
        if let Some(left) = first_left_to_choice(model, case, &journeys) {
            self.caveats
                .push(caveat(left.hop, CaveatCause::Choice(left)));
        }
        // Only one of the journeys happens, so a copy that several have competes once.
        let mut competing = BTreeSet::new();
        for journey in &journeys {
            let mut copies_in = BTreeMap::<QueueId, usize>::new();
            for (position, hop) in journey.hops.iter().enumerate() {
                if let Some(cause) = self.cause_in(hop) {
                    self.caveats.push(caveat(position, cause));
                }
                for &queue in &hop.overshooting {
                    let copies = copies_in.entry(queue).or_default();
                    *copies += 1;
                    if competing.insert((queue, position, *copies)) {
                        let race = caveat(position, CaveatCause::Race(model.overshoot(queue)));
                        self.competitors.entry(queue).or_default().push(race);
                    }
                }
            }
        }
        // This needs no journey, so it holds also where the model has lost sight of the message.
        for (position, (action, queue)) in case.actions().enumerate() {
            if action == Action::Expire
                && let Some(cause) = deleted_before_ttl(model, queue)
            {
                self.caveats.push(caveat(position + 1, cause));
            }
        }
    }

    fn cause_in(&self, hop: &Hop) -> Option<CaveatCause> {
        let model = self.model;
        let mut reached = hop.legs.iter().flat_map(|leg| &leg.route.queues);
        self.chance_in(hop)
            .or_else(|| delay_in(model, hop))
            .or_else(|| reached.find_map(|&queue| may_not_keep(model, queue)))
    }

    fn chance_in(&self, hop: &Hop) -> Option<CaveatCause> {
        let uncertainty = hop.uncertainty_when_alone()?.clone();
        if uncertainty.kind == UncertaintyKind::Chance {
            return Some(CaveatCause::Chance(uncertainty));
        }
        let chance = self.chance_anywhere.get_or_init(|| {
            uncertainties(self.model).find(|other| other.kind == UncertaintyKind::Chance)
        });
        Some(CaveatCause::ChanceMayFollow {
            unmodelled: uncertainty,
            chance: chance.clone()?.into(),
        })
    }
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

fn deleted_before_ttl(model: &Model, name: &str) -> Option<CaveatCause> {
    let queue = model.queue(name)?;
    let deletion = match model.settings(queue).agreed(name, EarlyDeletion::of) {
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
pub fn may_not_keep(model: &Model, queue: QueueId) -> Option<CaveatCause> {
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

/// The caveat of a copy in `queue`, if its limit on bytes may be below the size of a probe. A case
/// does not say how large its message is, so no prediction can be made either.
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
