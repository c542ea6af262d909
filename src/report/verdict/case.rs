//! What the views say about one case.

use super::{
    line::{Line, location},
    sentences::reason_text,
};
use crate::{
    history::Explanation,
    judge::{CaseVerdict, Hop, Reason, Verdict},
    rabbitmq::{Fate, Outcome},
    source::Location,
    text::queue_list,
};

/// The name of the case, after that of its drill if it has one.
pub fn title(case: &CaseVerdict) -> String {
    match case.drill {
        Some(drill) => format!("{drill}: {}", case.case.name),
        None => case.case.name.clone(),
    }
}

/// `Owner billing` if `case` starts the cases of an owner, in a list in which it follows `previous`.
pub fn owner_heading(previous: Option<&CaseVerdict>, case: &CaseVerdict) -> Option<String> {
    let previous_owner = previous.and_then(|previous| previous.case.owner.as_deref());
    match case.case.owner.as_deref() {
        owner if owner == previous_owner => None,
        Some(owner) => Some(format!("Owner {owner}")),
        None => Some("No owner".into()),
    }
}

/// The title of the case, at its place in the contract.
pub fn heading(verdict: &Verdict, case: &CaseVerdict) -> Line {
    Line {
        text: title(case),
        location: contract_location(verdict, case),
    }
}

/// The line of the case, or of the step at which it went wrong. It is 0 outside a contract.
pub fn contract_line(case: &CaseVerdict) -> usize {
    match case.step(case.deciding_hop) {
        Some(step) => step.line,
        None => case.case.line,
    }
}

/// The included file that has the case, or else the run's own contract.
pub fn contract_file<'v>(verdict: &'v Verdict, case: &'v CaseVerdict) -> Option<&'v str> {
    case.case
        .file
        .as_deref()
        .or(verdict.run.contract.as_deref())
}

/// Where `hop` must go: `billing; one of a, b; any others; never audit.*`.
pub fn expectation(case: &CaseVerdict, hop: usize) -> String {
    let listed = case.expected(hop);
    let rules = case.rules(hop);
    let mut parts = Vec::new();
    if !listed.is_empty() || (!rules.allows_others && rules.one_of.is_empty()) {
        parts.push(queue_list(listed));
    }
    if !rules.one_of.is_empty() {
        parts.push(format!("one of {}", queue_list(&rules.one_of)));
    }
    if !rules.never.is_empty() {
        parts.push(format!("never {}", queue_list(&rules.never)));
    }
    if rules.allows_others {
        parts.push("others may get it".into());
    }
    parts.join("; ")
}

pub fn contract_location(verdict: &Verdict, case: &CaseVerdict) -> Option<Location> {
    location(contract_file(verdict, case), contract_line(case))
}

/// Whether the model was asked what the publisher would see, and could not say.
pub fn is_unpredictable(verdict: &Verdict, case: &CaseVerdict) -> bool {
    verdict.predicted_for.is_some() && case.outcome == Outcome::Unknown
}

/// What the publisher saw, or is predicted to see.
pub fn answer(verdict: &Verdict, case: &CaseVerdict) -> String {
    match case.attempt {
        Some(attempt) => attempt.summary(),
        None if is_unpredictable(verdict, case) => "unpredictable".into(),
        None if verdict.predicted_for.is_some() => format!("predicted: {}", case.outcome.name()),
        None => "not published".into(),
    }
}

/// What was expected, what happened, and why, for a case that did not pass.
pub fn details(verdict: &Verdict, case: &CaseVerdict) -> Vec<Line> {
    let mut texts = vec![format!("{}   {}", case.case.message, answer(verdict, case))];
    for step in case.case.then.iter().take(case.deciding_hop) {
        texts.push(format!("then {step}"));
    }
    texts.push(format!(
        "expected  {}",
        expectation(case, case.deciding_hop)
    ));

    // A copy that stayed, or was never there, has no queues to compare with those expected.
    if let Some(hop) = case.hops.get(case.deciding_hop)
        && !matches!(hop.fate, Fate::Stayed | Fate::NoCopy)
    {
        let label = match verdict.predicted_for {
            Some(_) => "predicted",
            None => "reached",
        };
        texts.push(format!("{label:<9} {}", queue_list(&hop.queues())));
        if let Some(header) = x_death(hop) {
            texts.push(format!("x-death   {header}"));
        }
    }
    let plain = texts.into_iter().map(Line::plain);
    plain.chain(reasons(verdict, case)).collect()
}

/// The judge's reasons, and then the model's. Where the model says why a queue is missing or
/// unexpected, its sentence takes the place of the judge's.
pub fn reasons(verdict: &Verdict, case: &CaseVerdict) -> Vec<Line> {
    let explanation = case.explanation.as_deref();
    let mut lines = Vec::new();
    for reason in &case.reasons {
        if !explanation.is_some_and(|explanation| explains(explanation, reason)) {
            lines.push(Line::plain(reason_text(reason)));
        }
    }
    if let Some(explanation) = explanation {
        for why in &explanation.reasons {
            lines.push(Line::about_definitions(verdict, why));
        }
    }
    lines
}

fn explains(explanation: &Explanation, reason: &Reason) -> bool {
    match reason {
        Reason::MissingQueue { queue } | Reason::UnexpectedQueue { queue } => {
            explanation.explained_queues.contains(queue)
        }
        _ => false,
    }
}

/// The `x-death` header of the hop's first copy: `wait expired x1, work rejected x1`.
pub fn x_death(hop: &Hop) -> Option<String> {
    let deaths = &hop.receipts.first()?.deaths;
    if deaths.is_empty() {
        return None;
    }
    let entries: Vec<_> = deaths
        .iter()
        .map(|death| format!("{} {} x{}", death.queue, death.reason, death.count))
        .collect();
    Some(entries.join(", "))
}
