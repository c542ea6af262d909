//! Compares what was found for one case with what was expected of it.

use super::{
    case::{CaseVerdict, Hop},
    known_queues::KnownQueues,
    reason::Reason,
};
use crate::topology::QueueName;
use crate::{
    exit::Status,
    history::{Receipt, StoredRules, StoredStep},
    rabbitmq::{Fate, Outcome},
};

/// Why a case does not pass.
enum Objection {
    Hold(Reason),
    Fail(Vec<Reason>),
}

/// Sets the status of `case`. The first hop that does not pass decides, since the later ones
/// depend on it. A drill's facts count only if every hop passes.
pub fn judge_case(case: &mut CaseVerdict, queues: &KnownQueues) {
    for hop in 0..=case.case.then.len() {
        if let Err(objection) = check_hop(case, hop, queues) {
            case.deciding_hop = hop;
            return objection.apply_to(case);
        }
    }
    match check_facts(case) {
        Ok(()) => case.status = Status::Pass,
        Err(objection) => objection.apply_to(case),
    }
}

impl Objection {
    fn apply_to(self, case: &mut CaseVerdict) {
        match self {
            Objection::Hold(reason) => {
                case.status = Status::Hold;
                case.reasons = vec![reason];
            }
            Objection::Fail(reasons) => {
                case.status = Status::Fail;
                case.reasons = reasons;
            }
        }
    }
}

fn fail_if_any(reasons: Vec<Reason>) -> Result<(), Objection> {
    if reasons.is_empty() {
        Ok(())
    } else {
        Err(Objection::Fail(reasons))
    }
}

fn check_hop(case: &CaseVerdict, index: usize, queues: &KnownQueues) -> Result<(), Objection> {
    let hop = trusted_hop(case, index).map_err(Objection::Hold)?;
    let mut reasons = Vec::new();
    match case.step(index) {
        None => check_outcome(case, &mut reasons),
        Some(step) if step.stays && hop.fate == Fate::Stayed => return Ok(()),
        Some(step) if step.stays && hop.fate == Fate::Moved => reasons.push(Reason::CopyLeft {
            queue: step.queue.clone(),
        }),
        Some(step) => {
            check_departure(case, step, hop)?;
            check_routing_keys(step, hop, &mut reasons);
        }
    }
    check_queues(case, index, &mut reasons);
    check_copies(case.expected(index), case.rules(index), hop, &mut reasons);
    check_one_of(case.rules(index), hop, &mut reasons);
    check_never_guards(case, index, queues, &mut reasons);
    fail_if_any(reasons)
}

/// What was found at a hop, or the reason why nothing can be concluded about it.
fn trusted_hop<'c, 'a>(case: &'c CaseVerdict<'a>, index: usize) -> Result<&'c Hop<'a>, Reason> {
    if let Some(caveat) = &case.caveat
        && caveat.hop <= index
    {
        return Err(Reason::Caveat {
            text: caveat.reason.clone(),
        });
    }
    if case.outcome == Outcome::Unknown {
        let attempt = case.attempt.ok_or(Reason::RunStopped)?;
        if !attempt.sent {
            return Err(Reason::NotSent);
        }
        // A drill that cuts the connection expects to get no answer.
        if case.case.outcome != Outcome::Unknown {
            return Err(Reason::AnswerUnknown);
        }
    }
    case.hops.get(index).ok_or(Reason::QueuesNotObserved)
}

fn check_outcome(case: &CaseVerdict, reasons: &mut Vec<Reason>) {
    if case.outcome != case.case.outcome {
        reasons.push(Reason::WrongOutcome {
            expected: case.case.outcome,
            observed: case.outcome,
        });
    }
}

/// Requires that the copy left the step's queue, and that the step is what made it leave.
fn check_departure(case: &CaseVerdict, step: &StoredStep, hop: &Hop) -> Result<(), Objection> {
    // A prediction has no attempt, and no `x-death` header to read.
    let is_cause_known =
        case.attempt.is_none() || hop.receipts.iter().all(|copy| shows_cause(copy, step));
    if hop.fate == Fate::Moved && is_cause_known {
        return Ok(());
    }
    let queue = step.queue.clone();
    let action = step.action;
    Err(match hop.fate {
        Fate::Moved => Objection::Hold(Reason::CauseNotInXDeath { queue, action }),
        Fate::Unclear => Objection::Hold(Reason::MayHaveExpired { queue }),
        Fate::NoCopy => Objection::Fail(vec![Reason::NoCopy { queue }]),
        Fate::Stayed => Objection::Fail(vec![Reason::CopyStayed { queue, action }]),
    })
}

/// Whether the `x-death` header of `copy` has an entry for the queue and the action of `step`.
fn shows_cause(copy: &Receipt, step: &StoredStep) -> bool {
    copy.deaths
        .iter()
        .any(|death| death.queue == step.queue.name && death.reason == step.action.reason())
}

fn check_routing_keys(step: &StoredStep, hop: &Hop, reasons: &mut Vec<Reason>) {
    let Some(expected) = &step.key else {
        return;
    };
    for receipt in &hop.receipts {
        let observed = receipt.routing_key.as_deref().unwrap_or_default();
        if observed != expected {
            reasons.push(Reason::WrongRoutingKey {
                queue: receipt.queue.clone(),
                expected: expected.clone(),
                observed: observed.to_owned(),
            });
        }
    }
}

fn check_queues(case: &CaseVerdict, index: usize, reasons: &mut Vec<Reason>) {
    let difference = case.difference(index);
    for queue in difference.missing {
        reasons.push(Reason::MissingQueue { queue });
    }
    for queue in difference.unexpected {
        reasons.push(Reason::UnexpectedQueue { queue });
    }
}

/// Requires a copy for each time that a queue is listed. Links can bring two copies to one
/// queue, and so can the example of a `diff`.
fn check_copies(expected: &[QueueName], rules: &StoredRules, hop: &Hop, reasons: &mut Vec<Reason>) {
    for copies in hop.receipts.chunk_by(|a, b| a.queue == b.queue) {
        let queue = &copies[0].queue;
        let listed = times_listed(queue, expected);
        if listed == 0 && rules.allows_others {
            continue;
        }
        // A single copy in a queue that is not listed has its reason already.
        if copies.len() != listed.max(1) {
            reasons.push(Reason::WrongNumberOfCopies {
                queue: queue.clone(),
                copies: copies.len(),
            });
        }
    }
}

fn check_one_of(rules: &StoredRules, hop: &Hop, reasons: &mut Vec<Reason>) {
    let copies = hop
        .receipts
        .iter()
        .filter(|receipt| rules.one_of.contains(&receipt.queue))
        .count();
    if !rules.one_of.is_empty() && copies != 1 {
        reasons.push(Reason::NotOneOf {
            queues: rules.one_of.clone(),
            copies,
        });
    }
}

/// After a queue is renamed, a `never` with its old name would pass for ever.
fn check_never_guards(
    case: &CaseVerdict,
    hop: usize,
    queues: &KnownQueues,
    reasons: &mut Vec<Reason>,
) {
    for entry in &case.rules(hop).never {
        if !queues.has_match_for(case.case.vhost.as_deref(), entry) {
            reasons.push(Reason::NeverGuardsNothing {
                entry: entry.clone(),
            });
        }
    }
}

fn times_listed(queue: &QueueName, sorted: &[QueueName]) -> usize {
    let start = sorted.partition_point(|listed| listed < queue);
    let end = sorted.partition_point(|listed| listed <= queue);
    end - start
}

fn check_facts(case: &CaseVerdict) -> Result<(), Objection> {
    let wrong = case.facts.iter().filter(|fact| !fact.is_as_expected());
    let reasons = wrong.map(|fact| Reason::WrongFact {
        what: fact.what.clone(),
        expected: fact.expected.clone(),
        observed: fact.observed.clone(),
    });
    fail_if_any(reasons.collect())
}
