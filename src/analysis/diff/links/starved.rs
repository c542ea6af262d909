//! Finds the queues and bindings that got recorded messages across a link, and get none on the new side.

use super::Networks;
use crate::{
    analysis::{
        diff::{
            cause::Cause,
            change::{Change, ChangeKind, Effect},
            sides::{Placed, Side, Sides},
            vhosts::ComparedVhost,
        },
        recorded,
    },
    model::{links::NetworkModel, route::Via},
    topology::{Binding, VhostId, recorded::RecordedPublish},
};
use std::collections::{BTreeMap, BTreeSet};

/// The ways by which recorded messages come to each queue, which is known by its vhost and name.
type Arrivals<'a> = BTreeMap<(VhostId, &'a str), Vec<Arrival<'a>>>;

struct Arrival<'a> {
    publish: &'a RecordedPublish,
    /// The last one. `None` for the default exchange.
    binding: Option<&'a Binding>,
    has_crossed_a_link: bool,
}

pub fn add_to(vhosts: &mut [ComparedVhost], networks: &Networks) {
    let mut new_vhosts = networks.models.new.plan.network.vhosts.iter();
    if new_vhosts.any(|vhost| vhost.topology.recorded.partial().next().is_some()) {
        return;
    }
    let arrivals = networks.models.map(arrivals);
    for (&(old_vhost, queue), before) in &arrivals.old {
        let ids = networks.on_both_sides(Side::Old, old_vhost);
        let (Some(ids), Some(position)) = (ids, networks.positions.old[old_vhost]) else {
            continue;
        };
        let new_model = networks.models.new.model(ids.new);
        let vhost = &mut vhosts[position];
        let Some(new_queue) = new_model.queue(queue) else {
            continue;
        };
        let incoming = new_model.queues[new_queue].incoming.iter();
        let bindings: Vec<_> = incoming
            .map(|&id| new_model.bindings[id].declared)
            .collect();
        let after = arrivals
            .new
            .get(&(ids.new, queue))
            .map_or(&[][..], Vec::as_slice);
        if !is_reported(vhost, queue)
            && let Some(change) = starvation(
                queue,
                Sides {
                    old: before,
                    new: after,
                },
                &bindings,
            )
        {
            let change = change.with_id(vhost.topologies());
            vhost.comparison.changes.push(change);
        }
    }
}

fn arrivals<'a>(network: &'a NetworkModel<'a>) -> Arrivals<'a> {
    let mut arrivals = Arrivals::new();
    for (start, vhost) in network.plan.network.vhosts.iter().enumerate() {
        for publish in &vhost.topology.recorded.publishes {
            let message = recorded::message(publish);
            let journey = network.travel(start, &message, &[]);
            for passage in journey.hops.iter().flat_map(|hop| &hop.passages) {
                let model = network.model(passage.vhost);
                for edge in passage.hop.legs.iter().flat_map(|leg| &leg.route.edges) {
                    let Some(queue) = edge.to.queue() else {
                        continue;
                    };
                    if network.is_private(passage.vhost, queue) {
                        continue;
                    }
                    let key = (passage.vhost, model.queues[queue].name);
                    arrivals.entry(key).or_default().push(Arrival {
                        publish,
                        binding: match edge.via {
                            Via::Binding(binding) => Some(model.bindings[binding].declared),
                            Via::Name | Via::Alternate => None,
                        },
                        has_crossed_a_link: passage.after.is_some(),
                    });
                }
            }
        }
    }
    arrivals
}

fn is_reported(vhost: &ComparedVhost, name: &str) -> bool {
    let mut changes = vhost.comparison.changes.iter();
    changes.any(|change| matches!(&change.kind, ChangeKind::Starved { queue, .. } if queue == name))
}

/// `bindings` are those of the queue on the new side.
fn starvation(queue: &str, arrivals: Sides<&[Arrival]>, bindings: &[&Binding]) -> Option<Change> {
    let is_same =
        |one: Option<&Binding>, other: &Binding| one.is_some_and(|one| one.key() == other.key());
    let linked = || arrivals.old.iter().filter(|old| old.has_crossed_a_link);
    let starved_bindings: Vec<_> = (bindings.iter())
        .filter(|binding| linked().any(|old| is_same(old.binding, binding)))
        .filter(|binding| !arrivals.new.iter().any(|new| is_same(new.binding, binding)))
        .collect();
    let gets_others = !arrivals.new.is_empty();
    let lost = linked().find(|old| {
        !gets_others
            || starved_bindings
                .iter()
                .any(|binding| is_same(old.binding, binding))
    })?;
    let message = Cause::Recorded(Box::new(recorded::message(lost.publish)));
    let mut causes = vec![Placed::new(Side::Old, message, &lost.publish.location)];
    for binding in starved_bindings {
        causes.push(Placed::new(
            Side::New,
            Cause::Binding(binding.key()),
            &binding.location,
        ));
    }
    let kind = ChangeKind::Starved {
        queue: queue.to_owned(),
        gets_others,
    };
    Some(Change {
        causes,
        lost: BTreeSet::from([queue.to_owned()]),
        ..Change::new(kind, Effect::Loss)
    })
}
