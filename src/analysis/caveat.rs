//! Which results of a live run are a matter of chance, so that seeing them once proves nothing.

use crate::{
    contract::Case,
    model::{ExchangeId, Model, QueueId, Uncertainty, UncertaintyCause, UncertaintyKind},
    rabbitmq::Action,
};
use std::{cell::LazyCell, collections::HashMap};

/// From `hop` on, the result of the case with the index `case` is a matter of chance.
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
    /// The model cannot follow the message past `unmodelled`, so `chance`, which is anywhere in the
    /// topology, may lie on its way.
    ChanceMayFollow {
        unmodelled: Uncertainty,
        chance: Box<Uncertainty>,
    },
    /// Several messages of the run go to a queue that takes only the first few. Which those are is
    /// a race.
    Race(Uncertainty),
}

/// The earliest caveat of each case that has one, in the order of the cases. `cases` are those that
/// run together, each with its index.
pub fn caveats(model: &Model, cases: &[(usize, &Case)]) -> Vec<Caveat> {
    let chance_anywhere = LazyCell::new(|| {
        uncertainties(model).find(|uncertainty| uncertainty.kind == UncertaintyKind::Chance)
    });
    let mut caveats = Vec::new();
    // The cause names the queue, so each list holds the messages that compete for one queue.
    let mut competitors = HashMap::<UncertaintyCause, Vec<Caveat>>::new();

    for &(index, case) in cases {
        let journey = model.travel(&case.message, case.actions(), None);
        for (position, hop) in journey.hops.into_iter().enumerate() {
            let Some(uncertainty) = hop.uncertainty else {
                continue;
            };
            let caveat = |cause| Caveat {
                case: index,
                hop: position,
                cause,
            };
            match uncertainty.kind {
                UncertaintyKind::Chance => caveats.push(caveat(CaveatCause::Chance(uncertainty))),
                UncertaintyKind::NotModelled => {
                    if let Some(chance) = &*chance_anywhere {
                        caveats.push(caveat(CaveatCause::ChanceMayFollow {
                            unmodelled: uncertainty,
                            chance: chance.clone().into(),
                        }));
                    }
                }
                UncertaintyKind::DependsOnOtherMessages => {
                    let for_queue = competitors.entry(uncertainty.cause.clone()).or_default();
                    for_queue.push(caveat(CaveatCause::Race(uncertainty)));
                }
            }
        }
    }

    let races = competitors.into_values().filter(|all| all.len() > 1);
    caveats.extend(races.flatten());
    caveats.sort_by_key(|caveat| (caveat.case, caveat.hop));
    caveats.dedup_by_key(|caveat| caveat.case);
    caveats
}

/// One for each exchange and queue through which a route, a reject or an expiry is unpredictable.
pub fn uncertainties(model: &Model) -> impl Iterator<Item = Uncertainty> {
    let of_exchanges = (0..model.exchanges.len()).filter_map(|id| of_exchange(model, id));
    let of_queues = (0..model.queues.len()).filter_map(|id| of_queue(model, id));
    of_exchanges.chain(of_queues)
}

fn of_exchange(model: &Model, exchange: ExchangeId) -> Option<Uncertainty> {
    model
        .exchange_uncertainty(exchange)
        .or_else(|| model.alternate(exchange).err())
}

fn of_queue(model: &Model, queue: QueueId) -> Option<Uncertainty> {
    model
        .on_arrival(queue)
        .err()
        .or_else(|| model.departure(queue, Action::Reject).err())
        .or_else(|| model.departure(queue, Action::Expire).err())
}
