use super::*;
use crate::{
    contract::{Case, Message, Step},
    history::{Answer, Caveat, Death, Intent, MessageId, Planned},
    rabbitmq::{Action, Outcome},
};

/// A history of one case that expects queue `a`, and whose copies were found in `found`.
fn history(answer: Answer, found: &[&str]) -> History {
    let case = Case::built_in("case", Message::new("x", "k"), Outcome::Confirmed, &["a"]);
    let intent = Intent::new(MessageId("m".into()), "body".into(), &case.message, Some(0));
    let mut records = vec![
        Record::Case(Planned {
            index: 0,
            drill: None,
            case: (&case).into(),
        }),
        Record::Intent(intent.clone()),
    ];
    records.extend(
        found
            .iter()
            .map(|queue| Record::Receipt(receipt(&intent, queue))),
    );
    records.push(Record::Observed { cases: vec![0] });
    History {
        attempts: vec![Attempt::new(intent, answer)],
        records,
    }
}

fn receipt(intent: &Intent, queue: &str) -> Receipt {
    let (publish_attempt_id, body_sha256) = (
        Some(intent.publish_attempt_id),
        intent.payload_sha256.clone(),
    );
    Receipt {
        queue: queue.into(),
        publish_attempt_id,
        body_sha256,
        ..Receipt::default()
    }
}

fn result(history: &History) -> (Exit, String) {
    let verdict = judge(history);
    (
        verdict.exit,
        verdict
            .cases
            .iter()
            .flat_map(|case| case.reasons.clone())
            .collect::<Vec<_>>()
            .join("; "),
    )
}

#[test]
fn only_the_exact_queues_pass() {
    let found = |queues| result(&history(Answer::Confirmed, queues));
    assert_eq!(found(&["a"]), (Exit::Accept, String::new()));
    assert_eq!(found(&[]), (Exit::Violated, "a is missing".into()));
    assert_eq!(
        found(&["b", "a"]),
        (Exit::Violated, "b is unexpected".into())
    );
    assert_eq!(
        found(&["a", "a"]),
        (Exit::Violated, "a got 2 copies".into())
    );
}

#[test]
fn two_expected_copies_need_two() {
    for (found, exit) in [(&["a", "a"][..], Exit::Accept), (&["a"], Exit::Violated)] {
        let mut history = history(Answer::Confirmed, found);
        let Record::Case(planned) = &mut history.records[0] else {
            unreachable!()
        };
        planned.case.queues.push("a".into());
        assert_eq!(judge(&history).exit, exit);
    }
}

#[test]
fn the_right_queues_do_not_excuse_the_wrong_answer() {
    assert_eq!(result(&history(Answer::Nacked, &["a"])).0, Exit::Violated);
    assert_eq!(
        result(&history(Answer::Unknown("cut".into()), &["a"])).0,
        Exit::Unknown
    );
}

#[test]
fn a_history_that_lacks_any_record_does_not_pass() {
    for lost in 0..history(Answer::Confirmed, &["a"]).records.len() {
        let mut history = history(Answer::Confirmed, &["a"]);
        history.records.remove(lost);
        assert_ne!(judge(&history).exit, Exit::Accept, "without record {lost}");
    }
    assert_eq!(judge(&History::default()).exit, Exit::Unknown);
}

#[test]
fn the_right_id_with_another_body_is_interference() {
    let mut history = history(Answer::Confirmed, &["a"]);
    let forged = Receipt {
        body_sha256: "other".into(),
        ..receipt(&history.attempts[0].intent, "a")
    };
    history.records.push(Record::Receipt(forged));
    assert_eq!(
        (judge(&history).exit, judge(&history).cases[0].status),
        (Exit::Interference, Status::Hold)
    );
}

#[test]
fn a_caveat_holds_a_case_and_never_passes_one() {
    for found in [&["a"][..], &[]] {
        let mut history = history(Answer::Confirmed, found);
        history.records.push(Record::Caveat(Caveat {
            case: 0,
            hop: 0,
            reason: "a tie".into(),
        }));
        assert_eq!(result(&history), (Exit::Unknown, "a tie".into()));
    }
}

#[test]
fn a_step_passes_only_if_x_death_shows_its_cause() {
    for (reason, exit) in [("rejected", Exit::Accept), ("expired", Exit::Unknown)] {
        let mut history = history(Answer::Confirmed, &["a"]);
        let Record::Case(planned) = &mut history.records[0] else {
            unreachable!()
        };
        planned
            .case
            .then
            .push((&Step::new(Action::Reject, "a", vec!["b".into()])).into());
        let deaths = vec![Death {
            queue: "a".into(),
            reason: reason.into(),
            count: 1,
        }];
        history.records.push(Record::Receipt(Receipt {
            hop: 1,
            deaths,
            ..receipt(&history.attempts[0].intent, "b")
        }));
        history.records.insert(
            1,
            Record::Step {
                case: 0,
                hop: 1,
                fate: Fate::Moved,
            },
        );
        assert_eq!(judge(&history).exit, exit);
    }
}

#[test]
fn a_disagreement_in_a_proof_is_our_own_fault() {
    let mut history = history(Answer::Confirmed, &[]);
    history.records.push(Record::Run(Run {
        command: PROOF.into(),
        ..Run::default()
    }));
    let (exit, reasons) = result(&history);
    assert!(exit == Exit::Unknown && reasons.contains("a fault in routeproof"));
}
