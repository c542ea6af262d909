//! Compares one case with what was found.

use crate::{
    exit::Status,
    history::{Attempt, Explanation, Fact, Receipt, StoredCase as Case, StoredStep as Step},
    rabbitmq::{Action, Fate, Outcome},
    text::shown,
};
use std::borrow::Cow;

pub struct CaseVerdict<'a> {
    pub index: usize,
    pub case: Cow<'a, Case>,
    pub drill: Option<&'a str>,
    pub attempt: Option<&'a Attempt>,
    pub outcome: Outcome,
    /// The publish, and then each step, as far as they were observed.
    pub hops: Vec<Hop<'a>>,
    pub facts: Vec<&'a Fact>,
    /// The hop from which the result cannot be trusted, and why.
    pub caveat: Option<(usize, String)>,
    pub explanation: Option<Cow<'a, Explanation>>,
    pub status: Status,
    /// The hop at which the case failed or was held.
    pub at: usize,
    pub reasons: Vec<String>,
    /// A lone `publish` of the lab states no expectation, and is judged by its decision.
    pub(super) settled: bool,
}

pub struct Hop<'a> {
    pub fate: Fate,
    /// In queue order.
    pub receipts: Vec<Cow<'a, Receipt>>,
}

impl Hop<'_> {
    pub fn new(fate: Fate) -> Self {
        Hop {
            fate,
            receipts: Vec::new(),
        }
    }

    /// Sorted, with a name for each copy.
    pub fn queues(&self) -> Vec<&str> {
        self.receipts
            .iter()
            .map(|receipt| receipt.queue.as_str())
            .collect()
    }
}

type Finding = (Status, Vec<String>);

impl<'a> CaseVerdict<'a> {
    pub fn new(index: usize, case: Cow<'a, Case>) -> Self {
        CaseVerdict {
            index,
            case,
            drill: None,
            attempt: None,
            outcome: Outcome::Unknown,
            hops: Vec::new(),
            facts: Vec::new(),
            caveat: None,
            explanation: None,
            status: Status::Hold,
            at: 0,
            reasons: Vec::new(),
            settled: false,
        }
    }

    pub(super) fn answer(&mut self, attempt: Option<&'a Attempt>) {
        (self.attempt, self.outcome) =
            (attempt, attempt.map_or(Outcome::Unknown, Attempt::outcome));
    }

    /// A receipt for a hop past the last counts against the last, so that no copy goes unseen.
    pub(super) fn place(&mut self, mut receipts: Vec<&'a Receipt>) {
        receipts.sort_by_key(|receipt| &receipt.queue);
        let Some(last) = self.hops.len().checked_sub(1) else {
            return;
        };
        for receipt in receipts {
            self.hops[receipt.hop.min(last)]
                .receipts
                .push(Cow::Borrowed(receipt));
        }
    }

    /// The step that leads to `hop`.
    pub fn step(&self, hop: usize) -> Option<&Step> {
        self.case.then.get(hop.checked_sub(1)?)
    }

    pub fn expected(&self, hop: usize) -> &[String] {
        self.step(hop)
            .map_or(&self.case.queues, |step| &step.queues)
    }

    /// The queues that `hop` should have reached and did not, and those that it should not have and did.
    pub fn difference(&self, hop: usize) -> (Vec<String>, Vec<String>) {
        let Some(reached) = self.hops.get(hop).map(Hop::queues) else {
            return Default::default();
        };
        let expected = self.expected(hop);
        let missing = expected
            .iter()
            .filter(|queue| reached.binary_search(&queue.as_str()).is_err());
        let mut unexpected: Vec<_> = reached.iter().map(|queue| (*queue).to_owned()).collect();
        unexpected.retain(|queue| expected.binary_search(queue).is_err());
        unexpected.dedup();
        (missing.cloned().collect(), unexpected)
    }

    pub(super) fn judge(&mut self) {
        if self.settled {
            return;
        }
        let first = (0..=self.case.then.len()).find_map(|hop| Some((hop, self.judge_hop(hop)?)));
        let unmet = self
            .facts
            .iter()
            .filter(|fact| fact.expected != fact.observed);
        let unmet: Vec<_> = unmet
            .map(|f| {
                format!(
                    "{}: expected {}, observed {}",
                    f.what, f.expected, f.observed
                )
            })
            .collect();
        (self.at, (self.status, self.reasons)) = match first {
            Some(found) => found,
            None if unmet.is_empty() => (0, (Status::Pass, Vec::new())),
            None => (0, (Status::Fail, unmet)),
        };
    }

    fn judge_hop(&self, index: usize) -> Option<Finding> {
        let hold = |why: &str| Some((Status::Hold, vec![why.to_owned()]));
        if let Some((_, why)) = self.caveat.as_ref().filter(|(hop, _)| *hop <= index) {
            return hold(why);
        }
        if self.outcome == Outcome::Unknown {
            match self.attempt {
                None => return hold("the run stopped before this case had an answer"),
                Some(attempt) if !attempt.sent => return hold("the message was not sent"),
                Some(_) if self.case.outcome != Outcome::Unknown => {
                    return hold("the broker's answer is unknown");
                }
                Some(_) => {}
            }
        }
        let Some(hop) = self.hops.get(index) else {
            return hold("the queues could not be observed");
        };
        let mut reasons = Vec::new();
        match self.step(index) {
            Some(step) if step.stays && hop.fate == Fate::Stayed => return None,
            Some(step) if step.stays && hop.fate == Fate::Moved => {
                reasons.push(format!("the copy left {}", step.queue))
            }
            Some(step) => {
                if let Some(finding) = self.judge_departure(step, hop) {
                    return Some(finding);
                }
                let keys = hop
                    .receipts
                    .iter()
                    .map(|r| (&r.queue, r.routing_key.as_deref().unwrap_or_default()));
                reasons.extend(keys.filter_map(|(queue, key)| {
                    let wanted = step.key.as_deref().filter(|wanted| *wanted != key)?;
                    Some(format!(
                        "the copy in {queue} carries the key {}, not {}",
                        shown(key),
                        shown(wanted)
                    ))
                }));
            }
            None if self.outcome != self.case.outcome => {
                reasons.push(format!(
                    "the outcome is {}, not {}",
                    self.outcome.name(),
                    self.case.outcome.name()
                ));
            }
            None => {}
        }
        let (missing, unexpected) = self.difference(index);
        reasons.extend(missing.iter().map(|queue| format!("{queue} is missing")));
        reasons.extend(
            unexpected
                .iter()
                .map(|queue| format!("{queue} is unexpected")),
        );
        let reached = hop.queues();
        // A contract lists a queue once. Only an example of `diff` can expect two copies in one.
        let expected = self.expected(index);
        let wanted = |queue: &str| {
            expected.partition_point(|q| **q <= *queue) - expected.partition_point(|q| **q < *queue)
        };
        let miscounted = reached
            .chunk_by(|a, b| a == b)
            .filter(|copies| copies.len() != wanted(copies[0]).max(1));
        reasons
            .extend(miscounted.map(|copies| format!("{} got {} copies", copies[0], copies.len())));
        (!reasons.is_empty()).then_some((Status::Fail, reasons))
    }

    /// Whether the copy left its queue, and for the step's reason.
    fn judge_departure(&self, step: &Step, hop: &Hop) -> Option<Finding> {
        let queue = &step.queue;
        let has_cause = |receipt: &Cow<Receipt>| {
            receipt
                .deaths
                .iter()
                .any(|death| death.queue == *queue && death.reason == step.action.reason())
        };
        let (status, why) = match (hop.fate, step.action) {
            // A prediction has no attempt, and no x-death header to read.
            (Fate::Moved, _) if self.attempt.is_none() || hop.receipts.iter().all(has_cause) => {
                return None;
            }
            (Fate::Moved, action) => (
                Status::Hold,
                format!(
                    "a copy arrived that x-death does not show as {} in {queue}",
                    action.reason()
                ),
            ),
            (Fate::Unclear, _) => (
                Status::Hold,
                format!("the copy may have expired in {queue} before this step took effect"),
            ),
            (Fate::NoCopy, _) => (Status::Fail, format!("{queue} holds no copy at this step")),
            (Fate::Stayed, action) => {
                let lack = match action {
                    Action::Reject => "is a stream, which takes no reject",
                    Action::Expire => "has no TTL",
                    Action::Overflow => "has no length limit that drops its oldest message",
                    Action::Exhaust => "has no delivery limit",
                };
                (
                    Status::Fail,
                    format!("{queue} {lack}: the message would stay there for ever"),
                )
            }
        };
        Some((status, vec![why]))
    }
}
