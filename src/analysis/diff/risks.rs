//! Edits that leave every route as it is, and make it likelier that a message is lost.

use super::{
    accept_id::risk_id,
    sides::{Side, Sides},
};
use crate::{
    model::{Model, QueueId, QueueNode, policy::Selection, settings::Departure},
    rabbitmq::{Action, QueueType, values::MaxAge},
    source::Location,
    topology::{Exchange, ObjectKey},
};
use serde_json::Value;

#[derive(Debug)]
pub struct Risk {
    pub id: String,
    /// A queue or an exchange that both sides have.
    pub object: ObjectKey,
    pub kind: RiskKind,
    /// Of the argument or the policy on the new side.
    pub location: Location,
}

#[derive(Debug)]
pub enum RiskKind {
    /// A limit discards messages that were kept or refused before, or discards them sooner.
    Discards(Tightening),
    /// Messages, or the queue with its messages, last less long.
    ShorterLife(Tightening),
    AutoDelete,
    Transient,
    /// A quorum queue or a stream has become a classic queue, which lives on one node.
    Unreplicated,
}

#[derive(Debug)]
pub struct Tightening {
    /// As a policy names it, such as `max-length`.
    pub setting: &'static str,
    /// `None` if the setting was absent, or did not have this effect.
    pub old: Option<Value>,
    pub new: Value,
}

/// The value of a setting that is in force on a queue.
#[derive(Clone)]
struct Bound<'t> {
    /// For comparing it with other values of the same setting.
    size: u64,
    value: Value,
    location: &'t Location,
}

/// One queue of one side.
#[derive(Clone, Copy)]
struct SideQueue<'m, 't> {
    model: &'m Model<'t>,
    id: QueueId,
}

/// A risk before it is known whose it is.
struct Found<'t> {
    kind: RiskKind,
    location: &'t Location,
}

pub fn find(models: Sides<&Model>) -> Vec<Risk> {
    let vhosts = models.map(|model| model.topology.vhost.as_deref());
    let mut risks = Vec::new();
    let mut add = |object: ObjectKey, found: Found| {
        risks.push(Risk {
            id: risk_id(vhosts, &object, &found.kind),
            object,
            kind: found.kind,
            location: found.location.clone(),
        });
    };
    for (new, queue) in models.new.queues.iter().enumerate() {
        let Some(old) = models.old.queue(queue.name) else {
            continue;
        };
        let ids = Sides { old, new };
        let queues = Sides::from_fn(|side: Side| SideQueue {
            model: models[side],
            id: ids[side],
        });
        for found in of_queue(queues) {
            add(ObjectKey::Queue(queue.name.to_owned()), found);
        }
    }
    for new in models.new.exchanges.iter().filter_map(|node| node.declared) {
        let id = models.old.exchange(&new.name);
        if let Some(old) = id.and_then(|id| models.old.exchanges[id].declared) {
            for found in of_exchange(Sides { old, new }) {
                add(ObjectKey::Exchange(new.name.clone()), found);
            }
        }
    }
    risks
}

fn of_queue<'t>(queues: Sides<SideQueue<'_, 't>>) -> Vec<Found<'t>> {
    let mut found = Vec::new();
    for setting in ["max-length", "max-length-bytes"] {
        let bounds = queues.map(|queue| queue.length_that_discards(setting));
        found.extend(tightened(setting, bounds, RiskKind::Discards));
    }
    let bounds = queues.map(SideQueue::delivery_limit_that_discards);
    found.extend(tightened("delivery-limit", bounds, RiskKind::Discards));
    for setting in ["message-ttl", "expires", "max-age"] {
        let bounds = queues.map(|queue| queue.bound(setting));
        found.extend(tightened(setting, bounds, RiskKind::ShorterLife));
    }

    let Sides { old, new } = queues.map(SideQueue::node);
    let location = &new.declared.location;
    let mut add = |kind| found.push(Found { kind, location });
    if new.declared.auto_delete && !old.declared.auto_delete {
        add(RiskKind::AutoDelete);
    }
    if old.declared.durable && !new.declared.durable {
        add(RiskKind::Transient);
    }
    let was_replicated = matches!(old.kind, Some(QueueType::Quorum | QueueType::Stream));
    if was_replicated && new.kind == Some(QueueType::Classic) {
        add(RiskKind::Unreplicated);
    }
    found
}

fn of_exchange(exchanges: Sides<&Exchange>) -> Vec<Found<'_>> {
    let Sides { old, new } = exchanges;
    let location = &new.location;
    let mut found = Vec::new();
    let mut add = |kind| found.push(Found { kind, location });
    if new.auto_delete && !old.auto_delete {
        add(RiskKind::AutoDelete);
    }
    if old.durable && !new.durable {
        add(RiskKind::Transient);
    }
    found
}

/// A risk of this `kind`, if the new side has a bound and the old has a higher one or none.
fn tightened<'t>(
    setting: &'static str,
    bounds: Sides<Option<Bound<'t>>>,
    kind: fn(Tightening) -> RiskKind,
) -> Option<Found<'t>> {
    let new = bounds.new?;
    if bounds.old.as_ref().is_some_and(|old| old.size <= new.size) {
        return None;
    }
    Some(Found {
        kind: kind(Tightening {
            setting,
            old: bounds.old.map(|old| old.value),
            new: new.value,
        }),
        location: new.location,
    })
}

impl<'m, 't> SideQueue<'m, 't> {
    fn node(self) -> &'m QueueNode<'t> {
        &self.model.queues[self.id]
    }

    /// A stream always discards its oldest messages when it is full.
    fn length_that_discards(self, setting: &str) -> Option<Bound<'t>> {
        let bound = self.bound(setting)?;
        let mut options = self.model.settings(self.id).options();
        let discards = options.any(|settings| {
            settings.is_stream || self.discards(settings.departure(Action::Overflow))
        });
        discards.then_some(bound)
    }

    fn delivery_limit_that_discards(self) -> Option<Bound<'t>> {
        let options = self.model.settings(self.id).options();
        let limit = options
            .filter(|settings| self.discards(settings.departure(Action::Exhaust)))
            .filter_map(|settings| settings.delivery_limit)
            .min()?;
        // A quorum queue can have a limit that is written nowhere.
        let written = self.bound("delivery-limit");
        Some(Bound {
            size: limit.unsigned_abs(),
            value: limit.into(),
            location: written.map_or(&self.node().declared.location, |bound| bound.location),
        })
    }

    /// A dead-letter exchange that does not exist is as good as none.
    fn discards(self, departure: Departure) -> bool {
        match departure.dead_letter() {
            Some(route) => self.model.exchange(route.exchange).is_none(),
            None => departure != Departure::Stays,
        }
    }

    /// The lowest value holds, but on a stream a policy beats the argument. Where it is not known
    /// which policy applies, this is the lowest that might hold.
    fn bound(self, setting: &str) -> Option<Bound<'t>> {
        let node = self.node();
        let resolved = self.model.settings(self.id);
        let may_apply = |selection: &'m Selection<'t>| {
            let policies = selection.winners.iter().chain(&selection.unreadable);
            policies.copied()
        };
        let by_policy = may_apply(&resolved.selection)
            .chain(may_apply(&resolved.operator))
            .filter_map(|policy| Bound::read(policy.definition.get(setting)?, &policy.location))
            .min_by_key(|bound| bound.size);
        if node.kind == Some(QueueType::Stream) && by_policy.is_some() {
            return by_policy;
        }
        let declared = node.declared;
        let by_argument = declared
            .arguments
            .iter()
            .find(|(name, _)| name.strip_prefix("x-") == Some(setting))
            .and_then(|(_, value)| Bound::read(value, &declared.location));
        let both = by_argument.into_iter().chain(by_policy);
        both.min_by_key(|bound| bound.size)
    }
}

impl<'t> Bound<'t> {
    /// Takes a number, or an age such as `7D`.
    fn read(value: &Value, location: &'t Location) -> Option<Bound<'t>> {
        let size = match value {
            Value::String(text) => MaxAge::parse(text)?.seconds(),
            _ => value.as_u64()?,
        };
        Some(Bound {
            size,
            value: value.clone(),
            location,
        })
    }
}
