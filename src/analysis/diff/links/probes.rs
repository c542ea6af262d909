//! Chooses the messages that are followed across links on both sides.

use super::{Networks, declared};
use crate::{
    analysis::{
        diff::{
            accept_id::digest,
            fingerprint::of_everything,
            sides::{Side, Sides},
            vhosts::ComparedVhost,
        },
        recorded,
    },
    contract::Message,
    model::{links::steps_of, search::Search},
    rabbitmq::{Action, MAX_NAME},
    source::Location,
    topology::{QueueName, VhostId},
};
use serde_json::{Value, json};
use std::collections::HashSet;

pub struct Probe {
    /// The vhost in which it is published.
    pub start: Sides<VhostId>,
    pub message: Message,
    pub steps: Vec<(Action, QueueName)>,
    pub recorded_at: Option<Location>,
}

pub struct Probes {
    /// Each once, and those that make the most natural examples first.
    pub all: Vec<Probe>,
    /// Whether the search ran out of budget, and the sides differ.
    pub may_miss_a_change: bool,
}

pub fn find(vhosts: &[ComparedVhost], networks: &Networks) -> Probes {
    let models = [networks.models.old.models(), networks.models.new.models()].concat();
    let unspent = Search::new(&models);
    let searches = Sides::from_fn(|_| unspent.clone());

    let mut all = recorded_messages(networks);
    all.extend(to_each_link(networks, &searches));
    all.extend(examples_of_changes(vhosts));
    let mut seen = HashSet::new();
    all.retain(|probe| {
        probe.message.key.len() <= MAX_NAME
            && seen.insert((probe.start, probe.message.to_string(), probe.steps.clone()))
    });
    let is_complete = searches.iter().all(Search::is_complete);
    Probes {
        all,
        may_miss_a_change: !is_complete && digests(networks).differ(),
    }
}

fn recorded_messages(networks: &Networks) -> Vec<Probe> {
    let mut probes = Vec::new();
    for side in [Side::New, Side::Old] {
        for (id, vhost) in networks.models[side].plan.network.vhosts.iter().enumerate() {
            let Some(start) = networks.on_both_sides(side, id) else {
                continue;
            };
            let publishes = vhost.topology.recorded.publishes.iter();
            probes.extend(publishes.map(|publish| Probe {
                start,
                message: recorded::message(publish),
                steps: Vec::new(),
                recorded_at: Some(publish.location.clone()),
            }));
        }
    }
    probes
}

/// The plainest messages that come to each link of either side, and take each way beyond it.
fn to_each_link(networks: &Networks, searches: &Sides<Search>) -> Vec<Probe> {
    let mut usual = Vec::new();
    let mut unusual = Vec::new();
    for side in Side::BOTH {
        for example in networks.models[side].link_examples(&searches[side]) {
            let Some(start) = networks.on_both_sides(side, example.vhost) else {
                continue;
            };
            let probes = if example.is_unusual {
                &mut unusual
            } else {
                &mut usual
            };
            probes.push(Probe {
                start,
                message: example.message,
                steps: example.steps,
                recorded_at: None,
            });
        }
    }
    usual.append(&mut unusual);
    usual
}

/// A message that fares differently in its own vhost may go on to a link.
fn examples_of_changes(vhosts: &[ComparedVhost]) -> Vec<Probe> {
    let mut probes = Vec::new();
    for vhost in vhosts {
        let (Some(old), Some(new)) = (vhost.ids.old, vhost.ids.new) else {
            continue;
        };
        let changes = vhost.comparison.changes.iter();
        let routing = changes.filter(|change| change.is_of_routing());
        for example in routing.flat_map(|change| &change.examples) {
            probes.push(Probe {
                start: Sides { old, new },
                message: example.message().clone(),
                steps: steps_of(&example.cases.old),
                recorded_at: None,
            });
        }
    }
    probes
}

/// For each side, a digest of how all its vhosts and links route.
pub fn digests(networks: &Networks) -> Sides<String> {
    Sides::from_fn(|side| {
        let network = networks.models[side];
        let vhosts: Value = (network.models().into_iter())
            .map(|model| of_everything(Sides::from_fn(|_| model)))
            .collect();
        let mut links: Vec<_> = (network.plan.links.iter())
            .map(|link| declared::description(networks, side, link).to_string())
            .collect();
        links.sort();
        digest(&json!([vhosts, links]))
    })
}
