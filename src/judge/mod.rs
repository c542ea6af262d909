//! Turns a history into a verdict. No I/O, and no use of the model: a mistake in the model cannot pass a release.

mod case;
mod republish;
#[cfg(test)]
mod tests;

pub use case::{CaseVerdict, Hop};
pub use republish::{may_republish, resolved};

use crate::{
    exit::{Exit, Status},
    history::{
        Attempt, AttemptId, BrokerInfo, Coverage, History, Problem, Receipt, Record, Run, Stage,
    },
    rabbitmq::{Fate, Series},
    text::count,
};
use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap, HashSet},
};

/// The command whose expectations are the model's own predictions.
pub const PROOF: &str = "diff --prove";

/// Every report is a view of this.
pub struct Verdict<'a> {
    pub run: Run,
    /// Set if the cases were run on the model, with no broker.
    pub predicted_for: Option<Series>,
    pub status: Status,
    pub exit: Exit,
    pub cases: Vec<CaseVerdict<'a>>,
    pub problems: Vec<Problem>,
    pub notes: Vec<&'a str>,
    pub brokers: Vec<&'a BrokerInfo>,
    pub stages: Vec<&'a Stage>,
    pub coverage: Option<&'a Coverage>,
}

pub fn judge(history: &History) -> Verdict<'_> {
    let mut verdict = Verdict::of_planned_cases(history);
    let (_, foreign) = match_receipts(history);
    verdict
        .problems
        .extend(foreign.into_iter().map(|(queue, number)| Problem {
            exit: Exit::Interference,
            message: format!(
                "queue {queue} held {} that this run did not send",
                count(number, "message")
            ),
        }));
    verdict.conclude()
}

/// The receipts of each attempt: those that have its id and its body.
pub fn receipts_by_attempt(history: &History) -> HashMap<AttemptId, Vec<&Receipt>> {
    match_receipts(history).0
}

/// Receipts by attempt, and by queue the number that match no intent's id and digest.
fn match_receipts(history: &History) -> (HashMap<AttemptId, Vec<&Receipt>>, BTreeMap<&str, usize>) {
    let digests: HashMap<_, _> = history
        .intents()
        .map(|intent| (intent.publish_attempt_id, &intent.payload_sha256))
        .collect();
    let (mut matched, mut foreign) = (HashMap::<_, Vec<_>>::new(), BTreeMap::new());
    for receipt in history.records.iter().filter_map(Record::receipt) {
        match receipt
            .publish_attempt_id
            .filter(|id| digests.get(id) == Some(&&receipt.body_sha256))
        {
            Some(id) => matched.entry(id).or_default().push(receipt),
            None => *foreign.entry(receipt.queue.as_str()).or_default() += 1,
        }
    }
    (matched, foreign)
}

/// Each planned case with the records that are about it.
fn gather<'a>(
    history: &'a History,
    attempts: &HashMap<AttemptId, &'a Attempt>,
) -> BTreeMap<usize, CaseVerdict<'a>> {
    let mut cases = BTreeMap::new();
    let mut fates = HashMap::new();
    for record in &history.records {
        let mut with =
            |index: usize, change: &dyn Fn(&mut CaseVerdict<'a>)| cases.get_mut(&index).map(change);
        match record {
            Record::Case(planned) => {
                let case = CaseVerdict::new(planned.index, Cow::Borrowed(&planned.case));
                cases.insert(
                    planned.index,
                    CaseVerdict {
                        drill: planned.drill.as_deref(),
                        ..case
                    },
                );
                None
            }
            Record::Intent(intent) => intent.case.and_then(|index| {
                with(index, &|case| {
                    case.answer(attempts.get(&intent.publish_attempt_id).copied())
                })
            }),
            Record::Caveat(caveat) => with(caveat.case, &|case| {
                case.caveat = Some((caveat.hop, caveat.reason.clone()))
            }),
            Record::Fact(fact) => with(fact.case, &|case| case.facts.push(fact)),
            Record::Explanation(why) => with(why.case, &|case| {
                case.explanation = Some(Cow::Borrowed(why))
            }),
            Record::Step { case, hop, fate } => fates.insert((*case, *hop), *fate).map(drop),
            Record::Observed { cases: observed } => observed.iter().fold(None, |_, &index| {
                let fate = |hop| {
                    if hop == 0 {
                        Some(Fate::Moved)
                    } else {
                        fates.get(&(index, hop)).copied()
                    }
                };
                with(index, &|case| {
                    case.hops = (0..=case.case.then.len())
                        .map_while(fate)
                        .map(Hop::new)
                        .collect()
                })
            }),
            _ => None,
        };
    }
    cases
}

impl<'a> Verdict<'a> {
    /// The run and its planned cases, each with what was found. [`Verdict::conclude`] is still to come.
    pub fn of_planned_cases(history: &'a History) -> Verdict<'a> {
        let mut verdict = Verdict::about(&history.records);
        let attempts: HashMap<_, _> = history
            .attempts
            .iter()
            .map(|attempt| (attempt.id(), attempt))
            .collect();
        let mut receipts = receipts_by_attempt(history);
        let mut cases = gather(history, &attempts);
        for case in cases.values_mut() {
            let found = case
                .attempt
                .and_then(|attempt| receipts.remove(&attempt.id()))
                .unwrap_or_default();
            case.place(found);
        }
        verdict.cases = cases.into_values().collect();
        verdict
    }

    /// Adds an attempt that no planned case covers, with a status that the caller has decided and the reason for it.
    pub fn add_decided(
        &mut self,
        case: crate::history::StoredCase,
        attempt: &'a Attempt,
        receipts: &[&'a Receipt],
        status: Status,
        reason: String,
    ) {
        let mut case = CaseVerdict::new(usize::MAX, Cow::Owned(case));
        case.answer(Some(attempt));
        if !receipts.is_empty() {
            case.hops.push(Hop::new(Fate::Moved));
        }
        case.place(receipts.to_vec());
        self.cases.push(CaseVerdict {
            status,
            reasons: vec![reason],
            settled: true,
            ..case
        });
    }

    /// What `records` say of the run as a whole. The cases and [`Verdict::conclude`] are still to come.
    pub fn about(records: &'a [Record]) -> Verdict<'a> {
        let mut verdict = Verdict {
            run: Run::default(),
            predicted_for: None,
            status: Status::Hold,
            exit: Exit::Unknown,
            cases: Vec::new(),
            problems: Vec::new(),
            notes: Vec::new(),
            brokers: Vec::new(),
            stages: Vec::new(),
            coverage: None,
        };
        let mut noted = HashSet::new();
        for record in records {
            match record {
                Record::Run(run) => verdict.run = run.clone(),
                Record::Broker(broker) if !verdict.brokers.contains(&broker) => {
                    verdict.brokers.push(broker)
                }
                Record::Stage(stage) => verdict.stages.push(stage),
                Record::Coverage(coverage) => verdict.coverage = Some(coverage),
                Record::Problem(problem) => verdict.problems.push(problem.clone()),
                Record::Note { text } if noted.insert(text) => verdict.notes.push(text),
                _ => {}
            }
        }
        verdict
    }

    /// Judges each case, and then the run.
    pub fn conclude(mut self) -> Verdict<'a> {
        let disturbed = self
            .problems
            .iter()
            .any(|problem| problem.exit == Exit::Interference);
        for case in &mut self.cases {
            case.judge();
            if disturbed && case.status != Status::Hold {
                case.status = Status::Hold;
                case.reasons = vec!["the run was disturbed, so this result means nothing".into()];
            }
            if case.status == Status::Fail && self.run.command == PROOF {
                case.status = Status::Hold;
                case.reasons.push(
                    "the broker disagrees with the model: this is a fault in routeproof".into(),
                );
            }
        }
        if let Some(coverage) = self.coverage
            && let Some(minimum) = coverage
                .minimum_percent
                .filter(|minimum| coverage.percent() < *minimum)
        {
            let message = format!(
                "coverage is {:.1}%, below the minimum of {minimum}%",
                coverage.percent()
            );
            self.problems.push(Problem {
                exit: Exit::Violated,
                message,
            });
        }
        if self.cases.is_empty() && self.problems.is_empty() {
            self.problems.push(Problem {
                exit: Exit::Unknown,
                message: "nothing was tested".into(),
            });
        }
        let problems = self.problems.iter().map(|problem| problem.exit);
        self.exit = Exit::worst(problems.chain(self.cases.iter().map(|case| case.status.into())));
        self.status = self.exit.status();
        self
    }

    pub fn count(&self, status: Status) -> usize {
        self.cases
            .iter()
            .filter(|case| case.status == status)
            .count()
    }

    /// Each drill with the gravest status among its cases.
    pub fn drills(&self) -> Vec<(&'a str, Status, &[CaseVerdict<'a>])> {
        let groups = self.cases.chunk_by(|a, b| a.drill == b.drill);
        groups
            .filter_map(|cases| {
                Some((
                    cases[0].drill?,
                    cases.iter().map(|case| case.status).max()?,
                    cases,
                ))
            })
            .collect()
    }
}
