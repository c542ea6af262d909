//! Failed cases, grouped by the objects that the model blames for them.

use super::{line::Line, run::cases_to_detail};
use crate::topology::QueueName;
use crate::{
    exit::Status,
    history::Cause,
    judge::{CaseVerdict, Reason, Verdict},
    text::{count, some_of},
};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet},
};

/// How many cases of a finding are shown in full.
const MAX_EXAMPLES: usize = 3;
/// How many of a cause's queues get a count of their own.
const MAX_EFFECTS: usize = 3;

/// A cause and the cases that it fails. Causes that fail exactly the same cases are one finding.
pub struct Finding<'v, 'a> {
    /// There is at least one.
    pub causes: Vec<SummedCause<'v>>,
    /// In the order of the run. There is at least one.
    pub cases: Vec<&'v CaseVerdict<'a>>,
}

/// One object, and what it does to all the cases that blame it.
pub struct SummedCause<'v> {
    /// As the first of those cases has it.
    pub first: &'v Cause,
    /// For each queue, how many cases miss it.
    missing: BTreeMap<&'v QueueName, usize>,
    /// For each queue, how many cases reach it and should not.
    unexpected: BTreeMap<&'v QueueName, usize>,
}

/// The cases that did not pass, arranged so that a cause is told once.
pub struct Outline<'v, 'a> {
    pub shared: Vec<SharedFinding<'v, 'a>>,
    /// The cases that no shared finding accounts for or shows: the failed and then the held, each
    /// sorted by owner.
    pub single: Vec<&'v CaseVerdict<'a>>,
}

/// A finding with more than one case.
pub struct SharedFinding<'v, 'a> {
    pub finding: Finding<'v, 'a>,
    pub examples: Vec<&'v CaseVerdict<'a>>,
}

/// Those with the most cases come first.
pub fn findings<'v, 'a>(verdict: &'v Verdict<'a>) -> Vec<Finding<'v, 'a>> {
    let mut findings: Vec<Finding> = Vec::new();
    let mut positions: HashMap<Vec<usize>, usize> = HashMap::new();
    for finding in one_for_each_cause(verdict) {
        let indices = finding.cases.iter().map(|case| case.index).collect();
        let position = *positions.entry(indices).or_insert(findings.len());
        match findings.get_mut(position) {
            Some(with_same_cases) => with_same_cases.causes.extend(finding.causes),
            None => findings.push(finding),
        }
    }
    findings.sort_by_key(|finding| Reverse(finding.cases.len()));
    findings
}

fn one_for_each_cause<'v, 'a>(verdict: &'v Verdict<'a>) -> Vec<Finding<'v, 'a>> {
    let mut findings: Vec<Finding> = Vec::new();
    let mut positions = HashMap::new();
    for case in verdict.cases_with(Status::Fail) {
        for cause in causes_of(case) {
            let position = *positions.entry(&cause.id).or_insert(findings.len());
            if position == findings.len() {
                findings.push(Finding {
                    causes: vec![SummedCause::starting_with(cause)],
                    cases: Vec::new(),
                });
            }
            findings[position].cases.push(case);
            findings[position].causes[0].add(cause);
        }
    }
    findings
}

fn causes_of<'v>(case: &'v CaseVerdict) -> &'v [Cause] {
    match &case.explanation {
        Some(explanation) => &explanation.causes,
        None => &[],
    }
}

/// Says how many failed cases the model was not asked about, if it was asked about others.
pub fn unexplained_note(verdict: &Verdict) -> Option<String> {
    let failed = || verdict.cases_with(Status::Fail);
    let explained = failed().filter(|case| case.explanation.is_some()).count();
    let rest = failed().count() - explained;
    if explained == 0 || rest == 0 {
        return None;
    }
    Some(format!(
        "The model explained the first {explained} failed cases. No cause counts the other {rest}."
    ))
}

impl<'v, 'a> Outline<'v, 'a> {
    pub fn of(verdict: &'v Verdict<'a>) -> Outline<'v, 'a> {
        let mut shared_ids = HashSet::new();
        let mut shown = HashSet::new();
        let mut shared = Vec::new();
        for finding in findings(verdict) {
            if finding.cases.len() > 1 {
                shared_ids.extend(finding.causes.iter().map(|cause| cause.first.id.as_str()));
                let examples = finding.examples_beside(&shown);
                shown.extend(examples.iter().map(|case| case.index));
                shared.push(SharedFinding { finding, examples });
            }
        }

        let mut single = cases_to_detail(verdict);
        single.retain(|case| !shown.contains(&case.index) && !is_accounted_for(case, &shared_ids));
        single.sort_by_key(|case| (Reverse(case.status), case.case.owner.as_deref()));
        Outline { shared, single }
    }
}

/// Whether all that is wrong with `case` follows from the causes that have these ids.
fn is_accounted_for(case: &CaseVerdict, shared_ids: &HashSet<&str>) -> bool {
    let causes = causes_of(case);
    let is_shared = |cause: &Cause| shared_ids.contains(cause.id.as_str());
    let follows = |reason: &Reason| match reason {
        Reason::MissingQueue { queue } => causes.iter().any(|cause| cause.missing.contains(queue)),
        Reason::UnexpectedQueue { queue } => {
            causes.iter().any(|cause| cause.unexpected.contains(queue))
        }
        // These go together with a missing or an unexpected queue, or are what the model explains.
        Reason::WrongOutcome { .. } | Reason::NoCopy { .. } | Reason::CopyStayed { .. } => true,
        _ => false,
    };
    case.status == Status::Fail
        && !causes.is_empty()
        && causes.iter().all(is_shared)
        && case.reasons.iter().all(follows)
}

impl<'v, 'a> Finding<'v, 'a> {
    /// A line for each cause.
    pub fn headings(&self, verdict: &Verdict) -> Vec<Line> {
        let causes = self.causes.iter();
        causes.map(|cause| self.heading(verdict, cause)).collect()
    }

    /// `binding orders -> audit (#): 31 cases also reach audit`, at the line of the binding.
    pub fn heading(&self, verdict: &Verdict, cause: &SummedCause) -> Line {
        let mut effects = effect_phrases(&cause.missing, "misses", "miss");
        effects.extend(effect_phrases(
            &cause.unexpected,
            "also reaches",
            "also reach",
        ));
        if effects.is_empty() {
            effects.push(cases_that(self.cases.len(), "fails", "fail"));
        }
        let mut line = Line::about_definitions(verdict, &cause.first.object);
        line.text += &format!(": {}", effects.join("; "));
        line
    }

    /// That the cause is a prediction, and whose cases it fails.
    pub fn remarks(&self) -> Vec<Line> {
        let cases = count(self.cases.len(), "failed case");
        let mut remarks = vec![format!("Predicted by the model, as the cause of {cases}.")];

        let mut cases_by_owner = BTreeMap::<&str, usize>::new();
        for case in &self.cases {
            if let Some(owner) = &case.case.owner {
                *cases_by_owner.entry(owner).or_default() += 1;
            }
        }
        if !cases_by_owner.is_empty() {
            let owners: Vec<_> = cases_by_owner
                .iter()
                .map(|(owner, cases)| format!("{owner} ({cases})"))
                .collect();
            remarks.push(format!("Owners: {}", some_of(&owners)));
        }
        remarks.into_iter().map(Line::plain).collect()
    }

    /// A few cases, of different owners if possible. Those with an index in `shown` are passed
    /// over, unless there is no other.
    fn examples_beside(&self, shown: &HashSet<usize>) -> Vec<&'v CaseVerdict<'a>> {
        let mut owners = HashSet::new();
        let (mut examples, with_same_owners): (Vec<&CaseVerdict>, Vec<_>) = self
            .cases
            .iter()
            .copied()
            .filter(|case| !shown.contains(&case.index))
            .partition(|case| owners.insert(case.case.owner.as_deref()));
        examples.extend(with_same_owners);
        examples.truncate(MAX_EXAMPLES);
        if examples.is_empty() {
            examples.push(self.cases[0]);
        }
        examples
    }
}

impl SharedFinding<'_, '_> {
    /// `and 28 more cases`, unless every case is an example.
    pub fn rest(&self) -> Option<String> {
        match self.finding.cases.len() - self.examples.len() {
            0 => None,
            rest => Some(format!("and {}", count(rest, "more case"))),
        }
    }
}

impl<'v> SummedCause<'v> {
    fn starting_with(first: &'v Cause) -> SummedCause<'v> {
        SummedCause {
            first,
            missing: BTreeMap::new(),
            unexpected: BTreeMap::new(),
        }
    }

    fn add(&mut self, cause: &'v Cause) {
        for queue in &cause.missing {
            *self.missing.entry(queue).or_default() += 1;
        }
        for queue in &cause.unexpected {
            *self.unexpected.entry(queue).or_default() += 1;
        }
    }
}

/// `31 cases miss billing` for the queues with the most cases, and a count of the other queues.
fn effect_phrases(
    cases: &BTreeMap<&QueueName, usize>,
    singular: &str,
    plural: &str,
) -> Vec<String> {
    let mut most_first: Vec<_> = cases.iter().collect();
    most_first.sort_by_key(|(_, cases)| Reverse(**cases));
    let mut phrases: Vec<_> = most_first
        .iter()
        .take(MAX_EFFECTS)
        .map(|(queue, cases)| format!("{} {queue}", cases_that(**cases, singular, plural)))
        .collect();
    if cases.len() > MAX_EFFECTS {
        let queues = count(cases.len() - MAX_EFFECTS, "more queue");
        phrases.push(format!("cases {plural} {queues}"));
    }
    phrases
}

/// `1 case fails`, `2 cases fail`
fn cases_that(number: usize, singular: &str, plural: &str) -> String {
    let verb = if number == 1 { singular } else { plural };
    format!("{} {verb}", count(number, "case"))
}
