//! The verdict of a run as a whole.

use super::{
    case::{CaseVerdict, Hop},
    compare::judge_case,
    gather,
    known_queues::KnownQueues,
    problem::RunProblem,
    reason::Reason,
    receipts::receipts_by_attempt,
};
use crate::{
    exit::{Exit, Status},
    history::{
        Attempt, BrokerInfo, Command, Coverage, History, ImportRefusals, Located, Receipt, Record,
        Run, Selection, Stage, StoredCase,
    },
    rabbitmq::{Fate, Series},
};
use std::{borrow::Cow, collections::HashSet};

/// The index of a case that was never planned, and that no record names.
const UNPLANNED: usize = usize::MAX;

/// Every report is a view of this. It is a hold until [`Verdict::conclude`] has run.
pub struct Verdict<'a> {
    pub run: Run,
    /// Set if the cases were run on the model, with no broker.
    pub predicted_for: Option<Series>,
    pub status: Status,
    pub exit: Exit,
    pub cases: Vec<CaseVerdict<'a>>,
    pub problems: Vec<RunProblem<'a>>,
    /// Each distinct note once.
    pub notes: Vec<&'a str>,
    /// Each distinct broker once.
    pub brokers: Vec<&'a BrokerInfo>,
    pub stages: Vec<&'a Stage>,
    pub coverage: Option<&'a Coverage>,
    /// `None` if every case of the contract was tested.
    pub selection: Option<&'a Selection>,
    import_refusals: Option<&'a ImportRefusals>,
    queues: KnownQueues<'a>,
}

/// One drill of a run.
pub struct DrillVerdict<'v, 'a> {
    pub name: &'a str,
    /// The gravest status among its cases.
    pub status: Status,
    pub cases: &'v [CaseVerdict<'a>],
}

impl<'a> Verdict<'a> {
    /// What `records` say of the run as a whole. It has no cases yet, and is not concluded.
    pub fn about(records: &'a [Record]) -> Verdict<'a> {
        let mut verdict = Verdict {
            run: Run::default(),
            predicted_for: None,
            status: Status::Hold,
            exit: Status::Hold.into(),
            cases: Vec::new(),
            problems: Vec::new(),
            notes: Vec::new(),
            brokers: Vec::new(),
            stages: Vec::new(),
            coverage: None,
            selection: None,
            import_refusals: None,
            queues: KnownQueues::default(),
        };
        let mut seen_notes = HashSet::new();
        for record in records {
            match record {
                Record::Run(run) => verdict.run = run.clone(),
                Record::Broker(broker) if !verdict.brokers.contains(&broker) => {
                    verdict.brokers.push(broker);
                }
                Record::Selection(selection) => verdict.selection = Some(selection),
                Record::ImportRefused(refusals) => verdict.import_refusals = Some(refusals),
                Record::Queues { vhost, names } => verdict.queues.add(vhost.as_deref(), names),
                Record::Stage(stage) => verdict.stages.push(stage),
                Record::Coverage(coverage) => verdict.coverage = Some(coverage),
                Record::Problem(problem) => verdict.problems.push(RunProblem::Recorded(problem)),
                Record::Note { text } if seen_notes.insert(text) => verdict.notes.push(text),
                _ => {}
            }
        }
        verdict
    }

    /// The run and its planned cases, each with what was found. It is not concluded, and foreign
    /// messages are left to the caller.
    pub fn of_planned_cases(history: &'a History) -> Verdict<'a> {
        Verdict {
            cases: gather::planned_cases(history, receipts_by_attempt(history)),
            ..Verdict::about(&history.records)
        }
    }

    /// Adds an attempt that no planned case covers, with a status that the caller has decided and
    /// the reason for it.
    pub fn add_decided(
        &mut self,
        case: StoredCase,
        attempt: &'a Attempt,
        receipts: &[&'a Receipt],
        status: Status,
        reason: String,
    ) {
        let mut case = CaseVerdict::new(UNPLANNED, Cow::Owned(case));
        case.set_attempt(Some(attempt));
        if !receipts.is_empty() {
            case.hops.push(Hop::new(Fate::Moved));
            case.add_receipts(receipts.to_vec());
        }
        case.status = status;
        case.reasons = vec![Reason::Given { text: reason }];
        case.is_decided = true;
        self.cases.push(case);
    }

    /// Judges each case, and then the run.
    pub fn conclude(mut self) -> Verdict<'a> {
        for case in &mut self.cases {
            if !case.is_decided {
                judge_case(case, &self.queues);
            }
        }
        if self.was_disturbed() {
            self.hold_every_case();
        }
        if self.run.command == Command::DiffProve {
            self.blame_failures_on_the_model();
        }
        self.check_coverage();
        self.check_import();
        if self.cases.is_empty() && self.problems.is_empty() && !self.is_empty_shard() {
            self.problems.push(RunProblem::NothingTested);
        }
        let problem_exits = self.problems.iter().map(RunProblem::exit);
        let case_exits = self.cases.iter().map(|case| Exit::from(case.status));
        self.exit = Exit::worst(problem_exits.chain(case_exits));
        self.status = self.exit.status();
        self
    }

    /// What the judge would make of `found` if it expected `case`, and these were its `hops`.
    pub fn judge_as(
        &self,
        found: &CaseVerdict<'a>,
        case: StoredCase,
        hops: Vec<Hop<'a>>,
    ) -> CaseVerdict<'a> {
        let mut caveat = found.caveat.clone();
        if let Some(caveat) = &mut caveat {
            // With fewer steps, the hop that is a matter of chance may have come earlier.
            let removed = found.case.then.len().saturating_sub(case.then.len());
            caveat.to_mut().hop = caveat.hop.saturating_sub(removed);
        }
        let mut judged = CaseVerdict {
            attempt: found.attempt,
            outcome: found.outcome,
            hops,
            caveat,
            ..CaseVerdict::new(found.index, Cow::Owned(case))
        };
        judge_case(&mut judged, &self.queues);
        judged
    }

    /// Why RabbitMQ would refuse the definitions as they are written.
    pub fn import_refused(&self) -> &'a [Located] {
        self.import_refusals
            .map_or(&[], |refusals| &refusals.import_refused)
    }

    /// Whether this job was left without a case, by a contract that has fewer cases than shards.
    pub fn is_empty_shard(&self) -> bool {
        self.selection
            .is_some_and(|selection| selection.shard.is_some() && selection.tested == 0)
    }

    pub fn cases_with(&self, status: Status) -> impl Iterator<Item = &CaseVerdict<'a>> {
        self.cases.iter().filter(move |case| case.status == status)
    }

    /// The drills in the order in which they ran. Other commands have none.
    pub fn drills(&self) -> Vec<DrillVerdict<'_, 'a>> {
        self.cases
            .chunk_by(|a, b| a.drill == b.drill)
            .filter_map(|cases| {
                Some(DrillVerdict {
                    name: cases.first()?.drill?,
                    status: cases.iter().map(|case| case.status).max()?,
                    cases,
                })
            })
            .collect()
    }

    fn was_disturbed(&self) -> bool {
        self.problems
            .iter()
            .any(|problem| problem.exit() == Exit::Interference)
    }

    /// Whoever disturbed the run may have added or taken any message, so a failure means as little
    /// as a pass. A case that is held already keeps its own reason.
    fn hold_every_case(&mut self) {
        for case in &mut self.cases {
            if case.status != Status::Hold {
                case.status = Status::Hold;
                case.reasons = vec![Reason::RunDisturbed];
            }
        }
    }

    /// The cases of a proof expect what the model predicted, so their failure says nothing about
    /// the user's topology.
    fn blame_failures_on_the_model(&mut self) {
        for case in &mut self.cases {
            if case.status == Status::Fail {
                case.status = Status::Hold;
                case.reasons.push(Reason::ModelDisagrees);
            }
        }
    }

    fn check_import(&mut self) {
        let is_strict = self.import_refusals.is_some_and(|refusals| refusals.strict);
        if is_strict && !self.import_refused().is_empty() {
            self.problems.push(RunProblem::ImportRefused);
        }
    }

    fn check_coverage(&mut self) {
        if let Some(coverage) = self.coverage
            && let Some(minimum_percent) = coverage.minimum_percent
            && coverage.percent() < minimum_percent
        {
            self.problems.push(RunProblem::CoverageTooLow {
                percent: coverage.percent(),
                minimum_percent,
            });
        }
    }
}
