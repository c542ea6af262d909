//! The reasons for a failed case: one for each queue that is wrong, and those for a wrong outcome.

use super::{
    Failure, MissingCause, Refusal, StepTaken, UnexpectedCause, blame::Blame, missing, unexpected,
};
use crate::model::{
    Model, Uncertainty,
    journey::{Hop, Journey},
};
use crate::topology::QueueName;

/// How many queues get a reason, of the missing, of the unexpected and of those that nack.
const MAX_REASONS: usize = 20;

#[derive(Clone, Debug)]
pub struct Reason {
    pub kind: ReasonKind,
    pub blame: Blame,
}

#[derive(Clone, Debug)]
pub enum ReasonKind {
    /// The model cannot follow the message. This is then the only reason.
    Unpredictable(Uncertainty),
    Missing {
        queue: String,
        cause: MissingCause,
    },
    Unexpected {
        queue: String,
        cause: UnexpectedCause,
    },
    /// The broker closes the channel on the publish.
    Refused(Refusal),
    /// The broker nacks the publish, since this queue has a length limit of 0.
    Nacked {
        queue: String,
    },
}

impl Reason {
    /// The missing or unexpected queue that this is the reason for.
    pub fn explained_queue(&self) -> Option<&str> {
        match &self.kind {
            ReasonKind::Missing { queue, .. } | ReasonKind::Unexpected { queue, .. } => Some(queue),
            ReasonKind::Unpredictable(_) | ReasonKind::Refused(_) | ReasonKind::Nacked { .. } => {
                None
            }
        }
    }

    pub(super) fn missing(queue: &str, cause: MissingCause, blame: Blame) -> Reason {
        let queue = queue.to_owned();
        Reason {
            kind: ReasonKind::Missing { queue, cause },
            blame,
        }
    }

    pub(super) fn unexpected(queue: &str, cause: UnexpectedCause, blame: Blame) -> Reason {
        let queue = queue.to_owned();
        Reason {
            kind: ReasonKind::Unexpected { queue, cause },
            blame,
        }
    }
}

/// `journey` ends with the hop that failed, or earlier if the model cannot follow it that far.
pub fn reasons(model: &Model, failure: Failure, journey: &Journey) -> Vec<Reason> {
    if let Some(uncertainty) = journey.uncertainty_when_alone() {
        return vec![Reason {
            kind: ReasonKind::Unpredictable(uncertainty.clone()),
            blame: Blame::uncertainty(model, uncertainty),
        }];
    }
    let Some(hop) = journey.hops.last() else {
        return Vec::new();
    };
    let stop = why_nothing_is_routed(model, failure, journey);

    let mut reasons = Vec::new();
    let missing = failure.missing.iter().chain(
        unmet_one_of(model, failure, hop)
            .iter()
            .map(|queue| &queue.name),
    );
    for queue in missing.take(MAX_REASONS) {
        reasons.push(match &stop {
            Some((cause, blame)) => Reason::missing(queue, cause.clone(), blame.clone()),
            None => missing::why_missing(model, hop, queue),
        });
    }
    for queue in failure.unexpected.iter().take(MAX_REASONS) {
        reasons.push(unexpected::why_reached(model, hop, queue));
    }
    let is_already_explained = !reasons.is_empty() && stop.is_some();
    if failure.hop == 0
        && failure.missing.is_empty()
        && journey.outcome != failure.case.outcome
        && !is_already_explained
    {
        reasons.extend(why_not_confirmed(model, failure, hop));
    }
    reasons
}

/// The queues of the failed hop's `one_of`, if the model gives none of them a copy.
fn unmet_one_of<'a>(model: &Model, failure: Failure<'a>, hop: &Hop) -> &'a [QueueName] {
    let case = failure.case;
    let rules = match case.then.get(..failure.hop).and_then(<[_]>::last) {
        Some(step) => &step.rules,
        None => &case.rules,
    };
    let reached = model.predicted_hop(hop).queues();
    if reached.iter().any(|queue| rules.one_of.contains(queue)) {
        return &[];
    }
    &rules.one_of
}

/// Why the last hop reaches no exchange at all, if that is so. It explains every missing queue.
fn why_nothing_is_routed(
    model: &Model,
    failure: Failure,
    journey: &Journey,
) -> Option<(MissingCause, Blame)> {
    let last_step = failure.case.then.iter().zip(&journey.hops[1..]).next_back();
    match last_step {
        Some((step, hop)) if hop.legs.is_empty() => {
            let step = StepTaken::of(model, step, hop);
            let cause = MissingCause::StepSendsNothing {
                queue: step.queue,
                effect: step.effect,
            };
            Some((cause, step.blame))
        }
        Some(_) => None,
        None => {
            let refusal = Refusal::of(model, &failure.case.message)?;
            let blame = refusal.blame(model);
            Some((MissingCause::PublishRefused(refusal), blame))
        }
    }
}

/// Why the publisher sees a channel error or a nack, if it does.
fn why_not_confirmed(model: &Model, failure: Failure, publish: &Hop) -> Vec<Reason> {
    if let Some(refusal) = Refusal::of(model, &failure.case.message) {
        return vec![Reason {
            blame: refusal.blame(model),
            kind: ReasonKind::Refused(refusal),
        }];
    }
    // The publisher hears only of the queues that the first leg reaches.
    let Some(leg) = publish.legs.first() else {
        return Vec::new();
    };
    leg.route
        .queues
        .iter()
        .filter(|&&queue| model.on_arrival(queue).is_ok_and(|arrival| arrival.nacks))
        .take(MAX_REASONS)
        .map(|&queue| Reason {
            kind: ReasonKind::Nacked {
                queue: model.queues[queue].name.to_owned(),
            },
            blame: Blame::queue(model, queue),
        })
        .collect()
}
