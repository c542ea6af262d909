//! The sentences for the judge's reasons and problems, and those that a check puts in its records.

use crate::{
    analysis::lint::{Finding, declarations},
    exit::Exit,
    history::Selection,
    judge::{Reason, RunProblem},
    model::Uncertainty,
    rabbitmq::Action,
    report::{lint, phrases},
    text::{count, shown, some_of},
    topology::{Remark, Topology, recorded::Recording},
};

/// The cases of `diff --prove` expect the changes, so they pass where messages are lost as predicted.
pub const MEANING_OF_A_PROOF: &str = "This is a proof of a diff. Its pass means that each example did \
    on a real broker what was predicted, even where that is a loss. It does not approve the \
    changes, which the report lists at its end.";

pub(super) fn reason_text(reason: &Reason) -> String {
    match reason {
        Reason::WrongOutcome { expected, observed } => {
            format!(
                "the outcome is {}, not {}",
                observed.name(),
                expected.name()
            )
        }
        Reason::MissingQueue { queue } => format!("{queue} is missing"),
        Reason::UnexpectedQueue { queue } => format!("{queue} is unexpected"),
        Reason::WrongNumberOfCopies { queue, copies } => format!("{queue} got {copies} copies"),
        Reason::WrongRoutingKey {
            queue,
            expected,
            observed,
        } => format!(
            "the copy in {queue} carries the key {}, not {}",
            shown(observed),
            shown(expected)
        ),
        Reason::NotOneOf { queues, copies: 0 } => {
            format!("none of {} got a copy, and one must", some_of(queues))
        }
        Reason::NotOneOf { queues, copies } => format!(
            "{} got {copies} copies between them, and only one may",
            some_of(queues)
        ),
        Reason::NeverGuardsNothing { entry } => format!(
            "`never` names {}, which matches no queue and so guards nothing",
            shown(&entry.to_string())
        ),
        Reason::NoCopy { queue } => format!("{queue} holds no copy at this step"),
        Reason::CopyStayed { queue, action } => format!("{queue} {}", why_nothing_moves(*action)),
        Reason::CopyLeft { queue } => format!("the copy left {queue}"),
        Reason::WrongFact {
            what,
            expected,
            observed,
        } => format!("{what}: expected {expected}, observed {observed}"),
        Reason::RunStopped => "the run stopped before this case had an answer".into(),
        Reason::NotSent => "the message was not sent".into(),
        Reason::AnswerUnknown => "the broker's answer is unknown".into(),
        Reason::QueuesNotObserved => "the queues could not be observed".into(),
        Reason::CauseNotInXDeath { queue, action } => format!(
            "a copy arrived that x-death does not show as {} in {queue}",
            action.reason()
        ),
        Reason::MayHaveExpired { queue } => {
            format!("the copy may have expired in {queue} before this step took effect")
        }
        Reason::RunDisturbed => "the run was disturbed, so this result means nothing".into(),
        Reason::ModelDisagrees => {
            "the broker disagrees with the model: this is a fault in routeproof".into()
        }
        Reason::Caveat { text } | Reason::Given { text } => text.clone(),
    }
}

/// Finishes the sentence "the queue ...".
fn why_nothing_moves(action: Action) -> &'static str {
    match action {
        Action::Reject => "is a stream, which takes no reject: the message stays there",
        Action::Expire => {
            "has no TTL: the message stays there unless the case has `expiration` among its \
             `properties`"
        }
        Action::Overflow => {
            "has no length limit that drops its oldest message: the message stays there"
        }
        Action::Exhaust => "has no delivery limit: the message stays there",
    }
}

/// A recorded problem can have several lines.
pub fn problem_text(problem: &RunProblem) -> String {
    match problem {
        RunProblem::Recorded(recorded) => recorded.message.clone(),
        RunProblem::ForeignMessages {
            queue,
            count: messages,
        } => format!(
            "queue {queue} held {} that this run did not send",
            count(*messages, "message")
        ),
        RunProblem::CoverageTooLow {
            percent,
            minimum_percent,
        } => format!("coverage is {percent:.1}%, below the minimum of {minimum_percent}%"),
        RunProblem::ImportRefused => {
            "RabbitMQ would refuse the file as it is written, and the check is strict".into()
        }
        RunProblem::NothingTested => "nothing was tested".into(),
    }
}

pub(super) fn problem_lines(problem: &RunProblem) -> Vec<String> {
    problem_text(problem).lines().map(str::to_owned).collect()
}

/// The word that stands before a problem, as `PASS`, `FAIL` or `HOLD` stands before a case.
pub(super) fn problem_label(problem: &RunProblem) -> &'static str {
    match problem.exit() {
        Exit::Violated => "FAIL",
        Exit::Interference => "DISTURBED",
        Exit::Unknown => "HOLD",
        Exit::Signal(_) => "STOPPED",
        _ => "SETUP",
    }
}

/// The caveat of a case that `check --offline` cannot predict.
pub fn unpredictable(cause: &Uncertainty) -> String {
    format!("unpredictable: {}", phrases::uncertainty_with_place(cause))
}

/// The problem of `check --offline` with a topology that a broker would not import.
pub fn predicted_refusal(finding: &Finding) -> String {
    format!(
        "{}: predicted: {}",
        finding.location,
        lint::message(finding)
    )
}

/// A sentence for each object that two sources of `topology` declare differently.
pub fn conflicts(topology: &Topology) -> Vec<String> {
    let sentence = |finding: &Finding| {
        let message = lint::message(finding);
        format!("{}: declaration-conflict: {message}", finding.location)
    };
    let findings = declarations::conflicts(topology);
    findings.iter().map(sentence).collect()
}

pub fn replaced_resource(remark: &Remark) -> String {
    format!(
        "{}: declaration-conflict: another resource has the identity of this one, so only one of \
         them is deployed; `routeproof lint` names both",
        remark.location
    )
}

pub fn partial_recording(recording: &Recording) -> String {
    format!(
        "{}: this recording is partial, so it may lack declarations; record it again",
        recording.location
    )
}

/// `2 of 64 cases (owner billing, shard 1/4)`
pub fn selection(selection: &Selection) -> String {
    let mut choices: Vec<_> = selection
        .case_globs
        .iter()
        .map(|glob| format!("case {glob}"))
        .collect();
    choices.extend(
        selection
            .owners
            .iter()
            .map(|owner| format!("owner {owner}")),
    );
    choices.extend(selection.shard.iter().map(|shard| format!("shard {shard}")));
    format!(
        "{} of {} ({})",
        selection.tested,
        count(selection.in_contract, "case"),
        choices.join(", ")
    )
}

/// The note of a check that tested only some of its contract.
pub fn selection_note(chosen: &Selection) -> String {
    format!(
        "This run tested {}. Coverage is that of the whole contract.",
        selection(chosen)
    )
}
