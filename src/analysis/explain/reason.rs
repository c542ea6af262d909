//! The reasons for a failed case: one for each queue that is wrong, and those for a wrong outcome.

use super::{
    Failure, LinkMet, MissingCause, NoRoom, Refusal, StepTaken, UnexpectedCause, across::Followed,
    blame::Blame,
};
use crate::{
    contract::QueueRules,
    model::{
        Model, Uncertainty,
        links::{NetworkHop, NetworkJourney, Scope},
    },
    rabbitmq::Action,
    topology::QueueName,
};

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
        queue: QueueName,
        cause: MissingCause,
    },
    Unexpected {
        queue: QueueName,
        cause: UnexpectedCause,
    },
    /// The broker closes the channel on the publish.
    Refused(Refusal),
    /// The broker nacks the publish, since this queue has no room.
    Nacked { queue: String, why: NoRoom },
    /// The queue gets another number of copies than the case expects. For each, the links that it crosses.
    Copies {
        queue: QueueName,
        ways: Vec<Vec<LinkMet>>,
    },
}

impl Reason {
    /// The missing or unexpected queue that this is the reason for.
    pub fn explained_queue(&self) -> Option<&QueueName> {
        match &self.kind {
            ReasonKind::Missing { queue, .. } | ReasonKind::Unexpected { queue, .. } => Some(queue),
            ReasonKind::Unpredictable(_)
            | ReasonKind::Refused(_)
            | ReasonKind::Nacked { .. }
            | ReasonKind::Copies { .. } => None,
        }
    }

    pub(super) fn missing(queue: QueueName, cause: MissingCause, blame: Blame) -> Reason {
        Reason {
            kind: ReasonKind::Missing { queue, cause },
            blame,
        }
    }

    pub(super) fn unexpected(queue: QueueName, cause: UnexpectedCause, blame: Blame) -> Reason {
        Reason {
            kind: ReasonKind::Unexpected { queue, cause },
            blame,
        }
    }
}

/// `journey` ends with the hop that failed, or earlier if the model cannot follow it that far.
pub fn reasons(scope: Scope, failure: Failure, journey: &NetworkJourney) -> Vec<Reason> {
    let model = scope.model(scope.start());
    if let Some(uncertainty) = journey.uncertainty_when_alone() {
        return vec![Reason {
            kind: ReasonKind::Unpredictable(uncertainty.clone()),
            blame: Blame::uncertainty(model, uncertainty),
        }];
    }
    let Some(hop) = journey.hops.last() else {
        return Vec::new();
    };
    let followed = Followed { scope, hop };
    let stop = why_nothing_is_routed(scope, failure, journey);
    let (listed, rules) = expectation(failure);

    let mut reasons = Vec::new();
    let mut missing = Vec::from_iter(failure.missing);
    missing.dedup();
    missing.extend(unmet_one_of(scope, rules, hop));
    for queue in missing.into_iter().take(MAX_REASONS) {
        reasons.push(match &stop {
            Some((cause, blame)) => Reason::missing(queue.clone(), cause.clone(), blame.clone()),
            None => followed.why_missing(queue),
        });
    }
    for queue in failure.unexpected.iter().take(MAX_REASONS) {
        reasons.push(followed.why_reached(queue));
    }
    for copies in listed.chunk_by(|a, b| a == b) {
        reasons.extend(followed.why_other_count(&copies[0], copies.len()));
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

/// The queues that the failed hop lists, and its rules for the rest.
fn expectation(failure: Failure<'_>) -> (&[QueueName], &QueueRules) {
    let case = failure.case;
    match case.then.get(..failure.hop).and_then(<[_]>::last) {
        Some(step) => (&step.queues, &step.rules),
        None => (&case.queues, &case.rules),
    }
}

/// The queues of `one_of`, if the model gives none of them a copy.
fn unmet_one_of<'a>(scope: Scope, rules: &'a QueueRules, hop: &NetworkHop) -> &'a [QueueName] {
    let reached = scope.predicted_hop(hop).queues();
    if reached.iter().any(|queue| rules.one_of.contains(queue)) {
        return &[];
    }
    &rules.one_of
}

/// Why the last hop reaches no exchange at all, if that is so. It explains every missing queue.
fn why_nothing_is_routed(
    scope: Scope,
    failure: Failure,
    journey: &NetworkJourney,
) -> Option<(MissingCause, Blame)> {
    let last_step = failure.case.then.iter().zip(&journey.hops[1..]).next_back();
    match last_step {
        Some((step, hop)) if hop.routes_nothing() => {
            let step = StepTaken::of(scope, step, hop);
            let cause = MissingCause::StepSendsNothing {
                queue: step.queue,
                effect: step.effect,
            };
            Some((cause, step.blame))
        }
        Some(_) => None,
        None => {
            let model = scope.model(scope.start());
            let refusal = Refusal::of(model, &failure.case.message)?;
            let blame = refusal.blame(model);
            Some((MissingCause::PublishRefused(refusal), blame))
        }
    }
}

/// Why the publisher sees a channel error or a nack, if it does.
fn why_not_confirmed(model: &Model, failure: Failure, publish: &NetworkHop) -> Vec<Reason> {
    if let Some(refusal) = Refusal::of(model, &failure.case.message) {
        return vec![Reason {
            blame: refusal.blame(model),
            kind: ReasonKind::Refused(refusal),
        }];
    }
    // The publisher hears only of the queues that the first leg reaches.
    let Some(leg) = publish
        .passages
        .first()
        .and_then(|first| first.hop.legs.first())
    else {
        return Vec::new();
    };
    let nacks = |queue: &&usize| {
        let on_arrival = model.on_arrival_of(**queue, &leg.envelope);
        on_arrival.is_ok_and(|on_arrival| on_arrival.nacks)
    };
    leg.route
        .queues
        .iter()
        .filter(nacks)
        .take(MAX_REASONS)
        .map(|&queue| Reason {
            kind: ReasonKind::Nacked {
                queue: model.queues[queue].name.to_owned(),
                why: NoRoom::of(model, queue, &leg.envelope, Action::Overflow),
            },
            blame: Blame::queue(model, queue),
        })
        .collect()
}
