//! The ways in which a run as a whole passes, fails or is held.

use super::*;
use crate::{
    exit::Exit,
    history::{BrokerInfo, Command, Coverage, Explanation, Located, Problem, Run, Stage},
    judge::{RunProblem, Verdict, receipts_by_attempt},
};

fn problem(exit: Exit) -> Record {
    let message = "why".into();
    Record::Problem(Problem { exit, message })
}

/// Three cases: one that passes, one that is held, and one that fails.
fn one_of_each_status() -> History {
    let case = expecting(&["a"]);
    let mut history = found_in(&["a"]);
    add_case(&mut history, &case, Answer::Unknown("cut".into()), &[]);
    add_case(&mut history, &case, Answer::Confirmed, &[]);
    history
}

#[test]
fn a_run_without_cases_is_held() {
    let mut history = History::default();
    let verdict = judge(&history);
    assert_eq!(verdict.exit, Exit::Unknown);
    assert!(matches!(verdict.problems[..], [RunProblem::NothingTested]));

    history.records.push(problem(Exit::Setup));
    let verdict = judge(&history);
    assert!(matches!(verdict.problems[..], [RunProblem::Recorded(_)]));
}

#[test]
fn the_gravest_case_decides_the_run() {
    let history = one_of_each_status();
    let verdict = judge(&history);
    assert_eq!(verdict.exit, Exit::Violated);
    for (index, status) in (0..).zip([Status::Pass, Status::Hold, Status::Fail]) {
        let indices: Vec<_> = verdict.cases_with(status).map(|case| case.index).collect();
        assert_eq!(indices, [index]);
    }
}

#[test]
fn a_recorded_problem_decides_a_run_whose_cases_pass() {
    for (exit, is_command_error) in [
        (Exit::Violated, false),
        (Exit::Unknown, false),
        (Exit::Setup, true),
        (Exit::Signal(2), true),
    ] {
        let mut history = found_in(&["a"]);
        history.records.push(problem(exit));
        let verdict = judge(&history);
        assert_eq!(verdict.exit, exit);
        assert_ne!(verdict.status, Status::Pass);
        assert_eq!(verdict.cases[0].status, Status::Pass);
        assert_eq!(verdict.problems[0].is_command_error(), is_command_error);
    }
}

#[test]
fn interference_holds_every_case() {
    let mut history = one_of_each_status();
    history.records.push(problem(Exit::Interference));
    let verdict = judge(&history);
    assert_eq!(verdict.exit, Exit::Interference);
    assert_eq!(verdict.cases_with(Status::Hold).count(), 3);
    assert_eq!(verdict.cases[0].reasons, [Reason::RunDisturbed]);
    assert_eq!(verdict.cases[1].reasons, [Reason::AnswerUnknown]);
    assert_eq!(verdict.cases[2].reasons, [Reason::RunDisturbed]);
}

#[test]
fn a_message_without_both_our_id_and_our_body_is_interference() {
    let mut history = found_in(&["a"]);
    let ours = receipt(&history.attempts[0].intent, "a");
    let other_body = Receipt {
        body_sha256: "other".into(),
        ..ours.clone()
    };
    let no_id = Receipt {
        publish_attempt_id: None,
        ..ours
    };
    let other_id = receipt(&intent(None), "a");
    let foreign = [other_body, no_id, other_id];
    history.records.extend(foreign.map(Record::Receipt));

    let verdict = judge(&history);
    assert_eq!(verdict.exit, Exit::Interference);
    assert_eq!(verdict.cases[0].status, Status::Hold);
    let [RunProblem::ForeignMessages { queue, count }] = verdict.problems[..] else {
        panic!("the problems are {:?}", verdict.problems);
    };
    assert_eq!((queue.local(), count), (Some("a"), 3));
    let id = history.attempts[0].id();
    assert_eq!(receipts_by_attempt(&history)[&id].len(), 1);
}

#[test]
fn coverage_fails_only_below_its_minimum() {
    for (minimum_percent, exit) in [
        (None, Exit::Accept),
        (Some(74.9), Exit::Accept),
        (Some(75.0), Exit::Accept),
        (Some(75.1), Exit::Violated),
    ] {
        let mut history = found_in(&["a"]);
        history.records.push(Record::Coverage(Coverage {
            total: 4,
            unnoticed: vec![Located::new("a binding", None)],
            minimum_percent,
        }));
        assert_eq!(judge(&history).exit, exit, "{minimum_percent:?}");
    }
}

#[test]
fn a_failure_in_a_proof_is_held_as_a_fault_of_the_model() {
    let run_by = |command, found| {
        let mut history = found_in(found);
        history.records.push(Record::Run(Run::new(command)));
        history
    };
    assert_passes(&run_by(Command::DiffProve, &["a"]));
    assert_fails(&run_by(Command::Check, &[]), &[missing("a")]);
    let reasons = [missing("a"), Reason::ModelDisagrees];
    assert_judged(&run_by(Command::DiffProve, &[]), Status::Hold, &reasons);
}

#[test]
fn an_explanation_is_kept_and_changes_nothing() {
    let mut history = found_in(&[]);
    history.records.push(Record::Explanation(Explanation {
        case: 0,
        reasons: vec![Located::new("no binding", None)],
        route: Vec::new(),
        explained_queues: vec!["a".into()],
        causes: Vec::new(),
    }));
    assert_fails(&history, &[missing("a")]);
    assert!(judge(&history).cases[0].explanation.is_some());
}

#[test]
fn a_drill_has_the_gravest_status_of_its_cases() {
    let mut history = one_of_each_status();
    assert!(judge(&history).drills().is_empty());
    for record in &mut history.records {
        if let Record::Case(planned) = record {
            planned.drill = Some(["first", "first", "second"][planned.index].into());
        }
    }
    let verdict = judge(&history);
    let drills: Vec<_> = verdict
        .drills()
        .iter()
        .map(|drill| (drill.name, drill.status, drill.cases.len()))
        .collect();
    let expected = [("first", Status::Hold, 2), ("second", Status::Fail, 1)];
    assert_eq!(drills, expected);
}

#[test]
fn a_decided_case_keeps_its_status_unless_the_run_was_disturbed() {
    let attempt = Attempt::new(intent(None), Answer::Confirmed);
    let copy = receipt(&attempt.intent, "a");
    let decide = |history, receipts: &[_], status| {
        let mut verdict = Verdict::of_planned_cases(history);
        let case = (&expecting(&["a"])).into();
        verdict.add_decided(case, &attempt, receipts, status, "why".into());
        verdict.conclude()
    };
    let calm = found_in(&["a"]);
    let failed = decide(&calm, &[&copy], Status::Fail);
    assert_eq!(failed.exit, Exit::Violated);
    assert_eq!(failed.cases[0].status, Status::Pass);
    assert_eq!(failed.cases[1].hops[0].queues(), ["a"]);
    let passed = decide(&calm, &[], Status::Pass);
    assert_eq!(passed.exit, Exit::Accept);
    assert!(passed.cases[1].hops.is_empty());

    let mut disturbed = History::default();
    disturbed.records.push(problem(Exit::Interference));
    let held = decide(&disturbed, &[], Status::Pass);
    assert_eq!(held.cases[0].status, Status::Hold);
}

#[test]
fn a_note_or_a_broker_that_is_recorded_twice_is_listed_once() {
    let mut records = Vec::new();
    for name in ["one", "two", "one"] {
        records.push(Record::Note { text: name.into() });
        records.push(Record::Broker(BrokerInfo {
            address: name.into(),
            ..BrokerInfo::default()
        }));
        records.push(Record::Stage(Stage {
            name: name.into(),
            vhost: name.into(),
            alterations: Vec::new(),
        }));
    }
    let verdict = Verdict::about(&records);
    assert_eq!(verdict.notes, ["one", "two"]);
    assert_eq!(verdict.brokers.len(), 2);
    assert_eq!(verdict.stages.len(), 3);
    assert_eq!(verdict.status, Status::Hold);
}
