//! Finds, for each planned case, the records that are about it.

use super::{
    case::{CaseVerdict, Hop},
    receipts::ReceiptsByAttempt,
};
use crate::{
    history::{Attempt, AttemptId, History, Planned, Record},
    rabbitmq::Fate,
};
use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

/// The planned cases in the order of their indices, with what was found but not yet judged.
pub fn planned_cases<'a>(
    history: &'a History,
    mut receipts: ReceiptsByAttempt<'a>,
) -> Vec<CaseVerdict<'a>> {
    let mut gatherer = Gatherer::new(&history.attempts);
    for record in &history.records {
        gatherer.read(record);
    }
    let mut cases: Vec<_> = gatherer.cases.into_values().collect();
    for case in &mut cases {
        if let Some(attempt) = case.attempt
            && let Some(found) = receipts.remove(&attempt.id())
        {
            case.add_receipts(found);
        }
    }
    cases
}

/// Reads records in their order. One about a case that is not planned by then is ignored.
struct Gatherer<'a> {
    attempts: HashMap<AttemptId, &'a Attempt>,
    /// By index.
    cases: BTreeMap<usize, CaseVerdict<'a>>,
    /// A step's fate waits here until a record says that its case was observed.
    fates: HashMap<StepKey, Fate>,
}

#[derive(PartialEq, Eq, Hash)]
struct StepKey {
    case: usize,
    hop: usize,
}

impl<'a> Gatherer<'a> {
    fn new(attempts: &'a [Attempt]) -> Gatherer<'a> {
        Gatherer {
            attempts: attempts
                .iter()
                .map(|attempt| (attempt.id(), attempt))
                .collect(),
            cases: BTreeMap::new(),
            fates: HashMap::new(),
        }
    }

    fn read(&mut self, record: &'a Record) {
        match record {
            Record::Case(planned) => self.plan(planned),
            Record::Intent(intent) => {
                if let Some(case) = intent.case.and_then(|index| self.cases.get_mut(&index)) {
                    case.set_attempt(self.attempts.get(&intent.publish_attempt_id).copied());
                }
            }
            Record::Caveat(caveat) => {
                // Nothing is known after the first hop that has a caveat, so that one counts.
                if let Some(case) = self.cases.get_mut(&caveat.case)
                    && case
                        .caveat
                        .as_ref()
                        .is_none_or(|kept| caveat.hop < kept.hop)
                {
                    case.caveat = Some(Cow::Borrowed(caveat));
                }
            }
            Record::Fact(fact) => {
                if let Some(case) = self.cases.get_mut(&fact.case) {
                    case.facts.push(fact);
                }
            }
            Record::CaseNote { case, text } => {
                if let Some(case) = self.cases.get_mut(case) {
                    case.notes.push(Cow::Borrowed(text));
                }
            }
            Record::Explanation(explanation) => {
                if let Some(case) = self.cases.get_mut(&explanation.case) {
                    case.explanation = Some(Cow::Borrowed(explanation));
                }
            }
            &Record::Step { case, hop, fate } => {
                self.fates.insert(StepKey { case, hop }, fate);
            }
            Record::Observed { cases } => {
                for &index in cases {
                    self.mark_observed(index);
                }
            }
            _ => {}
        }
    }

    fn plan(&mut self, planned: &'a Planned) {
        let mut case = CaseVerdict::new(planned.index, Cow::Borrowed(&planned.case));
        case.drill = planned.drill.as_deref();
        self.cases.insert(planned.index, case);
    }

    /// Gives a case a hop for its publish, and one for each step up to the first without a fate.
    fn mark_observed(&mut self, index: usize) {
        let Some(case) = self.cases.get_mut(&index) else {
            return;
        };
        case.hops = vec![Hop::new(Fate::Moved)];
        for hop in 1..=case.case.then.len() {
            match self.fates.get(&StepKey { case: index, hop }) {
                Some(&fate) => case.hops.push(Hop::new(fate)),
                None => break,
            }
        }
    }
}
