//! The ways in which a step of a case passes, fails or is held.

use super::*;
use crate::topology::QueueName;
use crate::{
    contract::Step,
    history::{Caveat, Death},
    judge::{CaseVerdict, Hop, Verdict},
    rabbitmq::{Action, Fate},
};
use std::borrow::Cow;

fn reject_to(queues: &[&str]) -> Step {
    let queues = queues.iter().map(|queue| (*queue).into()).collect();
    Step::new(Action::Reject, "a", queues)
}

/// A case that reached `a`, and whose first steps had these `fates`.
fn journey(steps: &[Step], fates: &[Fate]) -> History {
    let mut case = expecting(&["a"]);
    case.then = steps.to_vec();
    let mut history = history_of(&case, Answer::Confirmed, &["a"]);
    for (hop, &fate) in (1..).zip(fates) {
        let step = Record::Step { case: 0, hop, fate };
        history.records.insert(1, step);
    }
    history
}

fn death(queue: &str, reason: &str) -> Death {
    Death {
        queue: queue.into(),
        reason: reason.into(),
        count: 1,
    }
}

/// Adds a copy with the key `k` that the first step brought to `queue`.
fn add_copy(history: &mut History, queue: &str, deaths: Vec<Death>) {
    history.records.push(Record::Receipt(Receipt {
        hop: 1,
        deaths,
        routing_key: Some("k".into()),
        ..receipt(&history.attempts[0].intent, queue)
    }));
}

/// A case whose one step rejected the copy in `a`, which then reached `found`.
fn rejected(step: Step, found: &[&str]) -> History {
    let mut history = journey(&[step], &[Fate::Moved]);
    for queue in found {
        add_copy(&mut history, queue, vec![death("a", "rejected")]);
    }
    history
}

fn cause_not_shown() -> Reason {
    Reason::CauseNotInXDeath {
        queue: "a".into(),
        action: Action::Reject,
    }
}

#[test]
fn a_step_needs_its_exact_queues() {
    assert_passes(&rejected(reject_to(&["b"]), &["b"]));
    assert_passes(&rejected(reject_to(&[]), &[]));
    assert_fails(&rejected(reject_to(&[]), &["b"]), &[unexpected("b")]);
    let history = rejected(reject_to(&["b"]), &["c"]);
    assert_fails(&history, &[missing("b"), unexpected("c")]);
    assert_eq!(judge(&history).cases[0].deciding_hop, 1);
}

#[test]
fn x_death_must_show_the_queue_and_the_action_in_one_entry() {
    let with_deaths = |deaths| {
        let mut history = rejected(reject_to(&["b"]), &[]);
        add_copy(&mut history, "b", deaths);
        history
    };
    let both = vec![death("z", "expired"), death("a", "rejected")];
    assert_passes(&with_deaths(both));
    for deaths in [
        vec![],
        vec![death("a", "expired")],
        vec![death("z", "rejected")],
        vec![death("a", "expired"), death("z", "rejected")],
    ] {
        assert_held(&with_deaths(deaths), cause_not_shown());
    }
}

#[test]
fn every_copy_must_show_the_cause() {
    let mut history = rejected(reject_to(&["b", "c"]), &["b"]);
    add_copy(&mut history, "c", Vec::new());
    assert_held(&history, cause_not_shown());
}

#[test]
fn a_step_that_names_a_key_needs_that_key() {
    let with_key = |key: &str| Step {
        key: Some(key.into()),
        ..reject_to(&["b"])
    };
    assert_passes(&rejected(with_key("k"), &["b"]));
    let wrong = Reason::WrongRoutingKey {
        queue: "b".into(),
        expected: "other".into(),
        observed: "k".into(),
    };
    assert_fails(&rejected(with_key("other"), &["b"]), &[wrong]);
}

#[test]
fn a_copy_that_did_not_move_does_not_pass_as_a_lost_one() {
    let with_fate = |fate| journey(&[reject_to(&[])], &[fate]);
    let queue = || QueueName::from("a");
    let stayed = Reason::CopyStayed {
        queue: queue(),
        action: Action::Reject,
    };
    assert_fails(&with_fate(Fate::Stayed), &[stayed]);
    let no_copy = Reason::NoCopy { queue: queue() };
    assert_fails(&with_fate(Fate::NoCopy), &[no_copy]);
    let unclear = Reason::MayHaveExpired { queue: queue() };
    assert_held(&with_fate(Fate::Unclear), unclear);
}

#[test]
fn a_copy_that_must_stay_passes_only_if_it_stayed() {
    let mut step = reject_to(&[]);
    step.stays = true;
    let with_fate = |fate| journey(std::slice::from_ref(&step), &[fate]);
    let queue = || QueueName::from("a");
    assert_passes(&with_fate(Fate::Stayed));
    let left = Reason::CopyLeft { queue: queue() };
    assert_fails(&with_fate(Fate::Moved), &[left]);
    let no_copy = Reason::NoCopy { queue: queue() };
    assert_fails(&with_fate(Fate::NoCopy), &[no_copy]);
    let unclear = Reason::MayHaveExpired { queue: queue() };
    assert_held(&with_fate(Fate::Unclear), unclear);
}

#[test]
fn a_step_without_a_record_is_held_whatever_follows_it() {
    let steps = [reject_to(&[]), reject_to(&[])];
    assert_passes(&journey(&steps, &[Fate::Moved, Fate::Moved]));
    assert_held(&journey(&steps, &[Fate::Moved]), Reason::QueuesNotObserved);

    let mut history = journey(&steps, &[]);
    let second = Record::Step {
        case: 0,
        hop: 2,
        fate: Fate::Moved,
    };
    history.records.insert(1, second);
    assert_held(&history, Reason::QueuesNotObserved);
    assert_eq!(judge(&history).cases[0].deciding_hop, 1);
}

#[test]
fn a_caveat_on_a_step_does_not_hide_an_earlier_failure() {
    let mut history = rejected(reject_to(&["b"]), &["b"]);
    history.records.push(Record::Caveat(Caveat {
        case: 0,
        hop: 1,
        reason: "a tie".into(),
    }));
    let text = "a tie".into();
    assert_held(&history, Reason::Caveat { text });
    assert_eq!(judge(&history).cases[0].deciding_hop, 1);

    let stray = receipt(&history.attempts[0].intent, "z");
    history.records.push(Record::Receipt(stray));
    assert_fails(&history, &[unexpected("z")]);
}

#[test]
fn a_predicted_step_needs_no_x_death() {
    let mut case = expecting(&[]);
    case.then.push(reject_to(&["b"]));
    let mut predicted = CaseVerdict::new(0, Cow::Owned((&case).into()));
    predicted.outcome = Outcome::Confirmed;
    predicted.hops = vec![Hop::new(Fate::Moved), Hop::new(Fate::Moved)];
    let copy = receipt(&intent(None), "b");
    predicted.hops[1].receipts.push(Cow::Owned(copy));
    let mut verdict = Verdict::about(&[]);
    verdict.cases.push(predicted);
    assert_eq!(verdict.conclude().status, Status::Pass);
}

#[test]
fn of_several_caveats_that_of_the_earliest_hop_counts() {
    for hops in [[0, 1], [1, 0]] {
        let mut history = rejected(reject_to(&["b"]), &["b"]);
        for hop in hops {
            let reason = format!("hop {hop}");
            history.records.push(Record::Caveat(Caveat {
                case: 0,
                hop,
                reason,
            }));
        }
        let text = "hop 0".into();
        assert_held(&history, Reason::Caveat { text });
    }
}

#[test]
fn a_step_is_held_to_its_own_rules() {
    let mut step = reject_to(&["b"]);
    step.rules.allows_others = true;
    assert_passes(&rejected(step.clone(), &["b", "c"]));
    assert_fails(&rejected(step, &["c"]), &[missing("b")]);
}

#[test]
fn a_case_that_is_judged_with_fewer_steps_keeps_its_caveat_in_reach() {
    let steps = [reject_to(&[]), reject_to(&[])];
    let mut history = journey(&steps, &[Fate::Stayed, Fate::Moved]);
    history.records.push(Record::Caveat(Caveat {
        case: 0,
        hop: 2,
        reason: "a tie".into(),
    }));
    let verdict = judge(&history);
    let found = &verdict.cases[0];

    let mut shorter = found.case.clone().into_owned();
    shorter.then.remove(0);
    let hops = vec![found.hops[0].clone(), found.hops[2].clone()];
    let judged = verdict.judge_as(found, shorter, hops);
    assert_eq!(judged.status, Status::Hold);
    assert_eq!(judged.deciding_hop, 1);
}

#[test]
fn a_case_that_is_judged_again_still_needs_x_death_to_show_the_cause() {
    let mut history = journey(&[reject_to(&["b"])], &[Fate::Moved]);
    add_copy(&mut history, "b", Vec::new());
    let verdict = judge(&history);
    let found = &verdict.cases[0];
    let judged = verdict.judge_as(found, found.case.clone().into_owned(), found.hops.clone());
    assert_eq!(judged.reasons, [cause_not_shown()]);
}
