//! What a change means for the messages that applications were recorded sending.

mod examples;
mod starved;

use super::{
    accept_id::omission_id,
    cause::Cause,
    change::Change,
    comparison::Comparison,
    left_out::{LeftOut, Omission},
    sides::{Side, Sides},
};
use crate::{
    analysis::recorded::{self, RecordedRoute, Router, Unknown},
    model::Model,
    topology::{DeclaredBy, ObjectKey, Table, Topology, recorded::RecordedPublish},
};
use std::collections::{HashMap, HashSet};

/// The distinct messages that one side's applications send, and where they go on that side.
struct Traffic<'t> {
    messages: Vec<Sent<'t>>,
    positions: HashMap<PublishKey<'t>, usize>,
}

struct Sent<'t> {
    publish: &'t RecordedPublish,
    route: RecordedRoute,
}

/// What tells one recorded message from another, as far as routing is concerned.
#[derive(PartialEq, Eq, Hash)]
struct PublishKey<'t> {
    exchange: &'t str,
    key: &'t str,
    headers: &'t Table,
    headers_not_kept: &'t [String],
}

/// `unrecorded` is a side that has no recordings, and for which the other's are taken.
pub fn add_to(comparison: &mut Comparison, models: Sides<&Model>, unrecorded: Option<Side>) {
    let topologies = models.map(|model| model.topology);
    if topologies
        .iter()
        .all(|topology| topology.recorded.recordings.is_empty())
    {
        return;
    }
    let traffic = Sides::from_fn(|side| {
        let recorded_on = if unrecorded == Some(side) {
            side.other()
        } else {
            side
        };
        Traffic::of(models[side], &topologies[recorded_on].recorded.publishes)
    });
    hold_what_is_partial(comparison, topologies);
    let is_same_traffic_and_routing = unrecorded.is_some() && comparison.changes.is_empty();
    if !is_same_traffic_and_routing {
        comparison.left_out.extend(unknown_routes(models, &traffic));
    }
    examples::add_to(&mut comparison.changes, models, &traffic);
    // A message that a partial recording lacks may feed any queue.
    if topologies.new.recorded.partial().next().is_none() {
        comparison.changes.extend(starved::find(models, &traffic));
    }
}

/// What an application declares on one side may only be missing from the other's partial recording.
fn hold_what_is_partial(comparison: &mut Comparison, topologies: Sides<&Topology>) {
    for side in Side::BOTH {
        let partial: Vec<_> = topologies[side].recorded.partial().collect();
        if partial.is_empty() {
            continue;
        }
        comparison
            .left_out
            .extend(partial.iter().map(|recording| Omission {
                id: None,
                what: LeftOut::PartialRecording(recording.location.clone()),
            }));
        let mut in_doubt: HashSet<ObjectKey> = (topologies[side.other()].objects())
            .filter(|object| object.declared_by() == DeclaredBy::Client)
            .map(|object| object.key())
            .collect();
        for object in topologies[side].objects() {
            in_doubt.remove(&object.key());
        }
        let is_in_doubt = |cause: &Cause| cause.object().is_some_and(|key| in_doubt.contains(&key));
        let rests_on_it = |change: &Change| {
            !change.causes.is_empty() && change.causes.iter().all(|cause| is_in_doubt(&cause.what))
        };
        comparison.changes.retain(|change| !rests_on_it(change));
    }
}

/// One omission for each reason why a recorded message cannot be followed.
fn unknown_routes(models: Sides<&Model>, traffic: &Sides<Traffic>) -> Vec<Omission> {
    let mut listed = Vec::new();
    let mut omissions = Vec::new();
    for side in [Side::New, Side::Old] {
        for sent in &traffic[side].messages {
            let is_on_both_sides = traffic[side.other()].find(sent.publish).is_some();
            for unknown in &sent.route.unknowns {
                // A value that was not kept can change unseen. What the model cannot predict gets
                // the same message on both sides, and is left out anyway if it has changed.
                let may_differ = !is_on_both_sides
                    || (side == Side::New && !matches!(unknown, Unknown::Model(_)));
                let cause = recorded::Cause::of(models[side], unknown);
                if !may_differ || listed.contains(&cause) {
                    continue;
                }
                listed.push(cause.clone());
                let message = recorded::message(sent.publish);
                let topologies = models.map(|model| model.topology);
                let about = serde_json::json!([message.exchange, message.key, message.headers]);
                omissions.push(Omission {
                    id: Some(omission_id(topologies, "recorded route", &about)),
                    what: LeftOut::RecordedRoute {
                        message: Box::new(message),
                        cause,
                        location: sent.publish.location.clone(),
                    },
                });
            }
        }
    }
    omissions
}

impl<'t> Traffic<'t> {
    fn of(model: &Model, publishes: &'t [RecordedPublish]) -> Traffic<'t> {
        let router = Router::new(model);
        let mut messages = Vec::new();
        let mut positions = HashMap::new();
        for publish in publishes {
            positions.entry(PublishKey::of(publish)).or_insert_with(|| {
                let route = router.route(publish);
                messages.push(Sent { publish, route });
                messages.len() - 1
            });
        }
        Traffic {
            messages,
            positions,
        }
    }

    /// The same message as `publish`, if this side sends it.
    fn find(&self, publish: &'t RecordedPublish) -> Option<&Sent<'t>> {
        let position = self.positions.get(&PublishKey::of(publish))?;
        Some(&self.messages[*position])
    }
}

impl<'t> PublishKey<'t> {
    fn of(publish: &'t RecordedPublish) -> PublishKey<'t> {
        PublishKey {
            exchange: &publish.exchange,
            key: &publish.key,
            headers: &publish.headers,
            headers_not_kept: &publish.headers_not_kept,
        }
    }
}
