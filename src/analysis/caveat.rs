//! Which results of a live run are a matter of chance, so that seeing them once proves nothing.

use crate::{
    contract::Case,
    history::Caveat,
    model::{Model, Uncertainty, UncertaintyKind},
    rabbitmq::Action,
};
use std::cell::LazyCell;

impl Model<'_> {
    /// Every exchange and queue through which a route, a reject or an expiry cannot be predicted.
    pub fn uncertainties(&self) -> impl Iterator<Item = Uncertainty> {
        let exchanges = (0..self.exchanges.len())
            .filter_map(|id| self.exchange_uncertainty(id).or(self.alternate(id).err()));
        let departure = move |id| {
            [Action::Reject, Action::Expire]
                .into_iter()
                .find_map(|a| self.old_departure(id, a).err())
        };
        exchanges.chain(
            (0..self.queues.len())
                .filter_map(move |id| self.on_arrival(id).err().or_else(|| departure(id))),
        )
    }

    /// `cases` are those that run together, each with its index.
    pub fn caveats(&self, cases: &[(usize, &Case)]) -> Vec<Caveat> {
        let anywhere = LazyCell::new(|| {
            self.uncertainties()
                .find(|uncertainty| uncertainty.kind == UncertaintyKind::Chance)
        });
        let (mut caveats, mut crowded) = (Vec::new(), Vec::new());
        for &(index, case) in cases {
            let journey = self.travel(&case.message, case.actions(), None);
            for (hop, uncertainty) in journey
                .hops
                .iter()
                .enumerate()
                .filter_map(|(at, hop)| Some((at, hop.uncertainty.as_ref()?)))
            {
                let caveat = |reason| Caveat {
                    case: index,
                    hop,
                    reason,
                };
                match uncertainty.kind {
                    UncertaintyKind::Chance => caveats.push(caveat(self.old_placed(uncertainty))),
                    // The model lost sight of the message, so any chance in the topology may lie on its way.
                    UncertaintyKind::NotModelled => caveats.extend(anywhere.iter().map(|chance| {
                        caveat(format!(
                            "{}, and beyond it {}",
                            self.old_placed(uncertainty),
                            self.old_placed(chance)
                        ))
                    })),
                    UncertaintyKind::DependsOnOtherMessages => {
                        crowded.push((uncertainty.old_line(), caveat(self.old_placed(uncertainty))))
                    }
                }
            }
        }
        // The first message gets in and the rest do not, and which is first is a race.
        crowded.sort_by_key(|(queue, _)| *queue);
        let crowds = crowded
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|crowd| crowd.len() > 1);
        caveats.extend(crowds.flatten().map(|(_, caveat)| caveat.clone()));
        caveats.sort_by_key(|caveat| (caveat.case, caveat.hop));
        caveats.dedup_by_key(|caveat| caveat.case);
        caveats
    }
}
