//! Length and delivery limits that come, go or act differently.
//!
//! A message that reaches a limit takes the route of a reject, so these change no route. They are
//! listed because they change how often that route is taken.

use super::sides::{Placed, Side, Sides};
use crate::{
    model::{Model, QueueId, settings::Departure},
    rabbitmq::Action,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LimitChange {
    /// The queue has a length limit on both sides, with these values of `overflow`.
    Overflow {
        queue: String,
        modes: Sides<String>,
    },
    /// The full queue refused a publish, and drops its oldest message instead.
    StopsNacking {
        queue: String,
    },
    StartsToDiscard {
        queue: String,
        limit: Limit,
    },
    StartsToDeadLetter {
        queue: String,
        limit: Limit,
    },
    /// Messages left the queue by this limit on the old side, and do not on the new.
    StopsDropping {
        queue: String,
        limit: Limit,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Length,
    Delivery,
}

pub fn find(models: Sides<&Model>) -> Vec<Placed<LimitChange>> {
    let mut placed = Vec::new();
    for (new, queue) in models.new.queues.iter().enumerate() {
        let Some(old) = models.old.queue(queue.name) else {
            continue;
        };
        let queues = Sides { old, new };
        let changes = [
            overflow_change(models, queues),
            nack_change(models, queues),
            departure_change(models, queues, Limit::Length),
            departure_change(models, queues, Limit::Delivery),
        ];
        for change in changes.into_iter().flatten() {
            placed.push(Placed::new(Side::New, change, &queue.declared.location));
        }
    }
    placed
}

fn overflow_change(models: Sides<&Model>, queues: Sides<QueueId>) -> Option<LimitChange> {
    let settings = Sides::from_fn(|side| models[side].settings(queues[side]).first());
    let both_have_a_limit = settings.iter().all(|settings| settings.length.is_some());
    let modes = settings.map(|settings| settings.overflow);
    (both_have_a_limit && modes.differ()).then(|| LimitChange::Overflow {
        queue: models.new.queues[queues.new].name.to_owned(),
        modes: modes.map(str::to_owned),
    })
}

/// The mode alone does not tell, since a quorum queue drops its head under `reject-publish-dlx`.
fn nack_change(models: Sides<&Model>, queues: Sides<QueueId>) -> Option<LimitChange> {
    let settings = Sides::from_fn(|side| models[side].settings(queues[side]).first());
    let both_have_a_limit = settings.iter().all(|settings| settings.length.is_some());
    let stops = both_have_a_limit && !settings.old.drops_head() && settings.new.drops_head();
    stops.then(|| LimitChange::StopsNacking {
        queue: models.new.queues[queues.new].name.to_owned(),
    })
}

fn departure_change(
    models: Sides<&Model>,
    queues: Sides<QueueId>,
    limit: Limit,
) -> Option<LimitChange> {
    let action = match limit {
        Limit::Length => Action::Overflow,
        Limit::Delivery => Action::Exhaust,
    };
    let old = models.old.departure(queues.old, action).ok()?;
    let new = models.new.departure(queues.new, action).ok()?;
    if (old == Departure::Stays) == (new == Departure::Stays) {
        return None;
    }
    let queue = models.new.queues[queues.new].name.to_owned();
    Some(match new {
        Departure::Discarded => LimitChange::StartsToDiscard { queue, limit },
        Departure::DeadLettered(_) => LimitChange::StartsToDeadLetter { queue, limit },
        Departure::Stays => LimitChange::StopsDropping { queue, limit },
    })
}
