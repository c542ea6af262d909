//! Decides which journeys are under way together.
//!
//! Every step of a batch ends with a marker through every queue, so batches are as large as they can
//! be without one journey disturbing another.

use crate::{
    broker::amqp::PREFETCH,
    contract::Case,
    engine::{IndexedCase, stage::Stage},
    rabbitmq::Action,
    topology::QueueName,
};
use std::collections::HashMap;

/// A consumer that falls 200 messages behind is paused. A copy would then wait in its queue and
/// expire there if the TTL has been lowered, so this stays well below that.
const MAX_BURST: usize = 50;

/// Even if every hop of a batch comes to one queue, its consumer can hold them and the markers.
const MAX_HOPS: usize = PREFETCH as usize * 3 / 4;

pub fn of<'s, 'a>(stage: &'s Stage<'a>) -> Vec<&'s [IndexedCase<'a>]> {
    let has = |action| {
        stage
            .cases
            .iter()
            .any(|indexed| indexed.case.actions().any(|(own, _)| own == action))
    };
    if has(Action::Overflow) || stage.ttl_may_come_first {
        return stage.cases.chunks(1).collect();
    }
    // An `exhaust` step and a link can each bring a queue many deliveries for one hop.
    if has(Action::Exhaust) || stage.cases.iter().any(|indexed| indexed.case.links) {
        return stage.cases.chunks(MAX_BURST).collect();
    }
    let max_per_queue = if has(Action::Expire) {
        MAX_BURST
    } else {
        MAX_HOPS
    };
    let mut batches = Vec::new();
    let mut rest = &stage.cases[..];
    while !rest.is_empty() {
        let (batch, later) = rest.split_at(fitting(rest, max_per_queue));
        batches.push(batch);
        rest = later;
    }
    batches
}

/// How many of the first `cases` fit one batch. That is at least one.
///
/// It goes by what the cases expect. If many more copies come to a queue, the first of those are
/// seen, and fail their cases.
fn fitting(cases: &[IndexedCase], max_per_queue: usize) -> usize {
    let mut hops = 0;
    let mut by_queue: HashMap<&QueueName, usize> = HashMap::new();
    let mut in_fullest_queue = 0;
    let mut in_any_queue = 0;
    for (position, IndexedCase { case, .. }) in cases.iter().enumerate() {
        hops += 1 + case.then.len();
        match expected_queues(case) {
            None => in_any_queue += 1,
            Some(queues) => {
                for queue in queues {
                    let journeys = by_queue.entry(queue).or_default();
                    *journeys += 1;
                    in_fullest_queue = in_fullest_queue.max(*journeys);
                }
            }
        }
        if hops > MAX_HOPS || in_fullest_queue + in_any_queue > max_per_queue {
            return position.max(1);
        }
    }
    cases.len()
}

/// Each queue once. `None` if the case allows any.
fn expected_queues(case: &Case) -> Option<Vec<&QueueName>> {
    let of_steps = case.then.iter().map(|step| (&step.queues, &step.rules));
    let mut expected = Vec::new();
    for (queues, rules) in of_steps.chain([(&case.queues, &case.rules)]) {
        if rules.allows_others {
            return None;
        }
        expected.extend(queues.iter().chain(&rules.one_of));
    }
    expected.sort_unstable();
    expected.dedup();
    Some(expected)
}
