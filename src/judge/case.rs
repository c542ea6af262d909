//! One case, with what was found for it and what the judge made of that.

use super::reason::Reason;
use crate::{
    exit::Status,
    history::{Attempt, Caveat, Explanation, Fact, Receipt, StoredCase, StoredRules, StoredStep},
    rabbitmq::{Fate, Outcome},
    topology::{QueueGlob, QueueName},
};
use std::borrow::Cow;

/// A case is held until it is judged. Its parts are borrowed from a history, or owned if the model
/// predicted them.
pub struct CaseVerdict<'a> {
    /// The number by which records name the case. In a check, it is its position in the contract.
    pub index: usize,
    pub case: Cow<'a, StoredCase>,
    /// The drill that the case is a part of.
    pub drill: Option<&'a str>,
    /// `None` if the ledger has no row for it, as for a prediction.
    pub attempt: Option<&'a Attempt>,
    /// What the publisher saw, or is predicted to see.
    pub outcome: Outcome,
    /// The publish, and then each step, as far as they were observed.
    pub hops: Vec<Hop<'a>>,
    pub facts: Vec<&'a Fact>,
    /// What is said beside the verdict, such as that the message meets a link which did not run.
    pub notes: Vec<Cow<'a, str>>,
    pub caveat: Option<Cow<'a, Caveat>>,
    pub explanation: Option<Cow<'a, Explanation>>,
    pub status: Status,
    /// The hop at which the case failed or was held, and otherwise 0.
    pub deciding_hop: usize,
    pub reasons: Vec<Reason>,
    /// The caller gave the status, so the case is not compared with its expectations.
    pub(super) is_decided: bool,
}

/// One move of a message. Hop 0 of a case is its publish, and hop n is its nth step.
#[derive(Clone)]
pub struct Hop<'a> {
    /// Always `Moved` for a publish.
    pub fate: Fate,
    /// The copies that arrived, sorted by queue.
    pub receipts: Vec<Cow<'a, Receipt>>,
}

/// How the queues that a hop reached differ from those expected. Both lists are sorted.
#[derive(Default)]
pub struct Difference {
    pub missing: Vec<QueueName>,
    /// They got a copy, although the set is exact or a `never` forbids them.
    pub unexpected: Vec<QueueName>,
}

impl Hop<'_> {
    pub fn new(fate: Fate) -> Self {
        Hop {
            fate,
            receipts: Vec::new(),
        }
    }

    /// Sorted, with a name for each copy.
    pub fn queues(&self) -> Vec<&QueueName> {
        self.receipts.iter().map(|receipt| &receipt.queue).collect()
    }

    pub fn reached(&self, queue: &QueueName) -> bool {
        self.receipts
            .binary_search_by(|receipt| receipt.queue.cmp(queue))
            .is_ok()
    }
}

impl<'a> CaseVerdict<'a> {
    /// A case for which nothing has been found yet.
    pub fn new(index: usize, case: Cow<'a, StoredCase>) -> Self {
        CaseVerdict {
            index,
            case,
            drill: None,
            attempt: None,
            outcome: Outcome::Unknown,
            hops: Vec::new(),
            facts: Vec::new(),
            notes: Vec::new(),
            caveat: None,
            explanation: None,
            status: Status::Hold,
            deciding_hop: 0,
            reasons: Vec::new(),
            is_decided: false,
        }
    }

    /// The step that leads to `hop`. The publish has none.
    pub fn step(&self, hop: usize) -> Option<&StoredStep> {
        self.case.then.get(hop.checked_sub(1)?)
    }

    /// The queues that `hop` must reach, sorted.
    pub fn expected(&self, hop: usize) -> &[QueueName] {
        match self.step(hop) {
            Some(step) => &step.queues,
            None => &self.case.queues,
        }
    }

    /// What `hop` asks of the queues that it does not list.
    pub fn rules(&self, hop: usize) -> &StoredRules {
        match self.step(hop) {
            Some(step) => &step.rules,
            None => &self.case.rules,
        }
    }

    /// It is empty for a hop that was not observed.
    pub fn difference(&self, hop: usize) -> Difference {
        let mut difference = Difference::default();
        let Some(observed) = self.hops.get(hop) else {
            return difference;
        };
        let expected = self.expected(hop);
        for queue in expected {
            if !observed.reached(queue) {
                difference.missing.push(queue.clone());
            }
        }
        let rules = self.rules(hop);
        let never: Vec<_> = rules.never.iter().map(QueueGlob::new).collect();
        for receipt in &observed.receipts {
            let queue = &receipt.queue;
            let is_allowed = rules.allows_others
                || rules.one_of.contains(queue)
                || expected.binary_search(queue).is_ok();
            if !is_allowed || never.iter().any(|glob| glob.matches(queue)) {
                difference.unexpected.push(receipt.queue.clone());
            }
        }
        difference.unexpected.dedup();
        difference
    }

    pub(super) fn set_attempt(&mut self, attempt: Option<&'a Attempt>) {
        self.attempt = attempt;
        self.outcome = attempt.map_or(Outcome::Unknown, Attempt::outcome);
    }

    /// Gives each receipt to its hop. One for a hop past the last observed counts against the last,
    /// so that no copy goes unseen.
    pub(super) fn add_receipts(&mut self, mut receipts: Vec<&'a Receipt>) {
        let Some(last_hop) = self.hops.len().checked_sub(1) else {
            return;
        };
        receipts.sort_by_key(|receipt| &receipt.queue);
        for receipt in receipts {
            let hop = &mut self.hops[receipt.hop.min(last_hop)];
            hop.receipts.push(Cow::Borrowed(receipt));
        }
    }
}
