//! Keeps the queues that last only as long as a recorded application out of drafted cases.

use super::{DraftedCase, Ending};
use crate::{
    analysis::recorded::temporary_queues,
    contract::QueueRules,
    topology::{QueueName, Topology},
};
use std::collections::HashSet;

/// A case that reaches such a queue names the others with `reaches`. One that needs it is dropped.
pub fn leave_out(topology: &Topology, cases: &mut Vec<DraftedCase>) {
    let temporary = temporary_queues(topology);
    if !temporary.is_empty() {
        cases.retain_mut(|drafted| can_do_without(drafted, &temporary));
    }
}

fn can_do_without(drafted: &mut DraftedCase, temporary: &HashSet<&str>) -> bool {
    let is_temporary =
        |queue: &QueueName| queue.local().is_some_and(|name| temporary.contains(name));
    let remove_from = |queues: &mut Vec<QueueName>, rules: &mut QueueRules| {
        rules.allows_others = queues.iter().any(is_temporary);
        queues.retain(|queue| !is_temporary(queue));
        let expects_nothing = rules.allows_others && queues.is_empty();
        !expects_nothing && !rules.one_of.iter().any(is_temporary)
    };
    if let Ending::Reaches(queues) | Ending::CaughtBy(queues) = &mut drafted.ending {
        queues.retain(|queue| !is_temporary(queue));
    }
    let case = &mut drafted.case;
    let mut steps = case.then.iter_mut();
    remove_from(&mut case.queues, &mut case.rules)
        && steps.all(|step| {
            !is_temporary(&step.queue) && remove_from(&mut step.queues, &mut step.rules)
        })
}
