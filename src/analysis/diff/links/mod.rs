//! What a change does beyond shovels and federation links.
//!
//! `effects` follows example messages across the links of both sides. `opaque` compares, by their
//! settings, the links that no message can be followed across. `starved` follows recorded messages.

mod causes;
mod declared;
mod effects;
mod opaque;
mod probes;
mod starved;

use super::{
    comparable::NotCompared,
    sides::{Side, Sides},
    vhosts::ComparedVhost,
};
use crate::{
    model::links::{LinkPlan, NetworkModel},
    rabbitmq::Series,
    topology::{Definitions, Network, VhostId},
};

/// The vhosts and links of both sides.
struct Networks<'a> {
    models: Sides<&'a NetworkModel<'a>>,
    /// For each vhost of a side, the one on the other side that it is compared with.
    counterparts: Sides<Vec<Option<VhostId>>>,
    /// For each vhost of a side, its position among those whose comparison was asked for.
    positions: Sides<Vec<Option<usize>>>,
}

/// Adds each finding to one of `vhosts`. Gives the links beyond which nothing was compared.
/// `unrecorded` is a side that says nothing of what applications send.
pub fn add_to(
    vhosts: &mut [ComparedVhost],
    definitions: &Sides<Definitions>,
    series: Sides<Series>,
    unrecorded: Option<Side>,
) -> Option<NotCompared> {
    if !definitions.iter().any(|side| Network::of(side).has_links()) {
        return None;
    }
    let plans = Sides::from_fn(|side| LinkPlan::new(&definitions[side], series[side]));
    let models = plans.as_ref().map(NetworkModel::new);
    let networks = Networks::new(models.as_ref(), vhosts);
    let unchanged = opaque::add_to(vhosts, &networks);
    effects::add_to(vhosts, &networks);
    if unrecorded.is_none() {
        starved::add_to(vhosts, &networks);
    }
    (!unchanged.is_empty()).then_some(NotCompared::BeyondLinks(unchanged))
}

impl<'a> Networks<'a> {
    fn new(models: Sides<&'a NetworkModel<'a>>, compared: &[ComparedVhost]) -> Networks<'a> {
        let vhosts = models.map(|model| &model.plan.network.vhosts);
        let mut counterparts = Sides::from_fn(|side| {
            let namesakes = vhosts[side].iter().map(|vhost| {
                let mut others = vhosts[side.other()].iter();
                others.position(|other| other.host == vhost.host && other.name() == vhost.name())
            });
            namesakes.collect::<Vec<_>>()
        });
        let mut positions = vhosts.map(|vhosts| vec![None; vhosts.len()]);
        for (position, vhost) in compared.iter().enumerate() {
            for side in Side::BOTH {
                if let Some(id) = vhost.ids[side] {
                    counterparts[side][id] = vhost.ids[side.other()];
                    positions[side][id] = Some(position);
                }
            }
        }
        Networks {
            models,
            counterparts,
            positions,
        }
    }

    /// `vhost` of `side`, and its counterpart. `None` if the other side lacks it.
    fn on_both_sides(&self, side: Side, vhost: VhostId) -> Option<Sides<VhostId>> {
        let counterpart = self.counterparts[side][vhost]?;
        Some(Sides::from_fn(|own| {
            if own == side { vhost } else { counterpart }
        }))
    }
}
