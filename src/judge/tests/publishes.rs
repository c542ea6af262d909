//! The ways in which a case without steps passes, fails or is held.

use super::*;
use crate::history::{Caveat, Fact};

fn copies(queue: &str, copies: usize) -> Reason {
    let queue = queue.into();
    Reason::WrongNumberOfCopies { queue, copies }
}

fn fact(observed: &str) -> Record {
    Record::Fact(Fact {
        case: 0,
        what: "attempts".into(),
        expected: "1".into(),
        observed: observed.into(),
    })
}

#[test]
fn only_the_exact_queues_pass() {
    assert_passes(&found_in(&["a"]));
    assert_fails(&found_in(&[]), &[missing("a")]);
    assert_fails(&found_in(&["b", "a"]), &[unexpected("b")]);
    assert_fails(&found_in(&["b"]), &[missing("a"), unexpected("b")]);
}

#[test]
fn the_order_of_receipts_does_not_matter() {
    let case = expecting(&["a", "b", "c"]);
    assert_passes(&history_of(&case, Answer::Confirmed, &["c", "a", "b"]));
}

#[test]
fn a_case_that_expects_no_queue_fails_on_any() {
    let case = expecting(&[]);
    assert_passes(&history_of(&case, Answer::Confirmed, &[]));
    let history = history_of(&case, Answer::Confirmed, &["a"]);
    assert_fails(&history, &[unexpected("a")]);
}

#[test]
fn a_duplicate_fails() {
    assert_fails(&found_in(&["a", "a"]), &[copies("a", 2)]);
    let reasons = [unexpected("b"), copies("b", 2)];
    assert_fails(&found_in(&["b", "a", "b"]), &reasons);
}

#[test]
fn a_queue_that_is_listed_twice_needs_two_copies() {
    let case = expecting(&["a", "b", "b", "c"]);
    let found = |queues| history_of(&case, Answer::Confirmed, queues);
    assert_passes(&found(&["a", "b", "b", "c"]));
    assert_fails(&found(&["a", "b", "c"]), &[copies("b", 1)]);
    assert_fails(&found(&["a", "b", "b", "b", "c"]), &[copies("b", 3)]);
}

#[test]
fn the_right_queues_do_not_excuse_the_wrong_answer() {
    let wrong = Reason::WrongOutcome {
        expected: Outcome::Confirmed,
        observed: Outcome::Nacked,
    };
    let history = history_of(&expecting(&["a"]), Answer::Nacked, &["a"]);
    assert_fails(&history, &[wrong]);
}

#[test]
fn a_publish_without_an_answer_is_held() {
    let answered = |answer| history_of(&expecting(&["a"]), answer, &["a"]);
    let cut = answered(Answer::Unknown("cut".into()));
    assert_held(&cut, Reason::AnswerUnknown);
    assert_held(&answered(Answer::NotSent("down".into())), Reason::NotSent);

    let mut stopped = found_in(&["a"]);
    stopped.attempts.clear();
    assert_held(&stopped, Reason::RunStopped);
}

#[test]
fn a_case_that_expects_no_answer_must_still_be_sent_and_reach_its_queues() {
    let mut case = expecting(&["a"]);
    case.outcome = Outcome::Unknown;
    let cut = || Answer::Unknown("cut".into());
    assert_passes(&history_of(&case, cut(), &["a"]));
    assert_fails(&history_of(&case, cut(), &[]), &[missing("a")]);
    let unsent = history_of(&case, Answer::NotSent("down".into()), &["a"]);
    assert_held(&unsent, Reason::NotSent);
}

#[test]
fn a_case_is_held_until_it_is_observed() {
    let mut history = found_in(&["a"]);
    history.records.pop();
    assert_held(&history, Reason::QueuesNotObserved);
    history.records.push(Record::Observed { cases: vec![1] });
    assert_held(&history, Reason::QueuesNotObserved);
    history.records.push(Record::Observed { cases: vec![1, 0] });
    assert_passes(&history);
}

#[test]
fn a_history_that_lacks_any_record_does_not_pass() {
    for lost in 0..found_in(&["a"]).records.len() {
        let mut history = found_in(&["a"]);
        history.records.remove(lost);
        let status = judge(&history).status;
        assert_ne!(status, Status::Pass, "without record {lost}");
    }
}

#[test]
fn a_copy_from_a_hop_that_the_case_lacks_still_counts() {
    let mut history = found_in(&["a"]);
    let mut late = receipt(&history.attempts[0].intent, "b");
    late.hop = 3;
    history.records.push(Record::Receipt(late));
    assert_fails(&history, &[unexpected("b")]);
}

#[test]
fn a_copy_of_another_case_does_not_count() {
    let mut history = found_in(&[]);
    add_case(&mut history, &expecting(&["a"]), Answer::Confirmed, &["a"]);
    assert_fails(&history, &[missing("a")]);
    assert_eq!(judge(&history).cases[1].status, Status::Pass);
}

#[test]
fn a_caveat_holds_a_case_that_would_pass_or_fail() {
    for found in [&["a"][..], &[]] {
        let mut history = found_in(found);
        history.records.push(Record::Caveat(Caveat {
            case: 0,
            hop: 0,
            reason: "a tie".into(),
        }));
        let text = "a tie".into();
        assert_held(&history, Reason::Caveat { text });
    }
}

#[test]
fn every_fact_must_be_as_expected() {
    let mut history = found_in(&["a"]);
    history.records.push(fact("1"));
    assert_passes(&history);
    history.records.push(fact("2"));
    let wrong = Reason::WrongFact {
        what: "attempts".into(),
        expected: "1".into(),
        observed: "2".into(),
    };
    assert_fails(&history, &[wrong]);
}

#[test]
fn a_right_fact_does_not_excuse_a_missing_queue() {
    let mut history = found_in(&[]);
    history.records.push(fact("1"));
    assert_fails(&history, &[missing("a")]);
}
