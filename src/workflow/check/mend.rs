//! Works out the changes that would make one failed case expect what was found.
//!
//! The judge has the last word. After each change the case is judged again, and a change is kept only
//! if its hop then passes. So a hop that is held is never changed, and neither is one that breaks a
//! `reaches`, a `never` or a `one_of`.

use crate::{
    contract::edit::Change,
    exit::Status,
    history::{StoredCase, StoredRules},
    judge::{CaseVerdict, Difference, Hop, Reason, Verdict},
    rabbitmq::Fate,
};

pub struct Mended {
    /// In the order of their hops.
    pub changes: Vec<Change>,
    /// What the case's status would be with them.
    pub status: Status,
}

/// A case as it would be written, with what was found at each of its hops.
#[derive(Clone)]
struct Candidate<'a> {
    case: StoredCase,
    hops: Vec<Hop<'a>>,
    changes: Vec<Change>,
}

pub fn mend<'a>(verdict: &Verdict<'a>, failed: &CaseVerdict<'a>) -> Mended {
    let judge = |candidate: &Candidate<'a>| {
        verdict.judge_as(failed, candidate.case.clone(), candidate.hops.clone())
    };
    let mut candidate = Candidate {
        case: failed.case.clone().into_owned(),
        hops: failed.hops.clone(),
        changes: Vec::new(),
    };
    let mut judged = judge(&candidate);
    while let Some(next) = candidate.with_deciding_hop_mended(&judged) {
        let next_judged = judge(&next);
        let has_fewer_steps = next.case.then.len() < candidate.case.then.len();
        let has_got_further =
            next_judged.status == Status::Pass || next_judged.deciding_hop > judged.deciding_hop;
        if !has_fewer_steps && !has_got_further {
            break;
        }
        candidate = next;
        judged = next_judged;
    }
    Mended {
        changes: candidate.changes,
        status: judged.status,
    }
}

impl<'a> Candidate<'a> {
    /// `None` if there is nothing to mend, or nothing that may be.
    fn with_deciding_hop_mended(&self, judged: &CaseVerdict) -> Option<Candidate<'a>> {
        let hop = judged.deciding_hop;
        let mut next = self.clone();
        match (judged.status, self.hops.get(hop).map(|found| found.fate)) {
            (Status::Fail, Some(Fate::Moved)) => next.expect_what_was_found(judged),
            (Status::Fail, Some(Fate::Stayed | Fate::NoCopy)) => next.remove_step(hop)?,
            // A live journey ends at a step that moves nothing, so the steps after it were never taken.
            (Status::Hold, None)
                if judged.reasons == [Reason::QueuesNotObserved] && self.lacks_copy_for(hop) =>
            {
                next.remove_step(hop)?
            }
            _ => return None,
        }
        Some(next)
    }

    /// The number that `hop` had in the case as it was written.
    fn written_hop(&self, hop: usize) -> usize {
        let is_removal = |change: &&Change| matches!(change, Change::StepRemoved { .. });
        hop + self.changes.iter().filter(is_removal).count()
    }

    /// Whether `hop` comes straight after those that were observed, and they left no copy in its queue.
    fn lacks_copy_for(&self, hop: usize) -> bool {
        let Some((step, earlier)) = self.case.then.get(..hop).and_then(<[_]>::split_last) else {
            return false;
        };
        let receipts = self.hops.iter().flat_map(|found| &found.receipts);
        let arrived = receipts
            .filter(|receipt| receipt.queue == step.queue)
            .count();
        let left = earlier
            .iter()
            .filter(|earlier| earlier.queue == step.queue)
            .count();
        hop == self.hops.len() && arrived <= left
    }

    /// `None` for a step that has rules, which would go with it.
    fn remove_step(&mut self, hop: usize) -> Option<()> {
        let position = hop.checked_sub(1)?;
        if self.case.then.get(position)?.rules != StoredRules::default() {
            return None;
        }
        self.changes.push(Change::StepRemoved {
            hop: self.written_hop(hop),
        });
        self.case.then.remove(position);
        if hop < self.hops.len() {
            self.hops.remove(hop);
        }
        Some(())
    }

    fn expect_what_was_found(&mut self, judged: &CaseVerdict) {
        let hop = judged.deciding_hop;
        if hop == 0 && self.case.outcome != judged.outcome {
            self.changes.push(Change::Outcome {
                from: self.case.outcome,
                to: judged.outcome,
            });
            self.case.outcome = judged.outcome;
        }
        if !judged.rules(hop).allows_others {
            self.expect_queues(judged);
        }
        self.expect_key(hop);
    }

    fn expect_queues(&mut self, judged: &CaseVerdict) {
        let hop = judged.deciding_hop;
        let mut difference = judged.difference(hop);
        if self.case.links {
            count_copies(judged, &mut difference);
        }
        if difference.missing.is_empty() && difference.unexpected.is_empty() {
            return;
        }
        let queues = match hop.checked_sub(1) {
            Some(step) => &mut self.case.then[step].queues,
            None => &mut self.case.queues,
        };
        for missing in &difference.missing {
            if let Some(position) = queues.iter().position(|queue| queue == missing) {
                queues.remove(position);
            }
        }
        queues.extend(difference.unexpected.iter().cloned());
        queues.sort();
        self.changes.push(Change::Queues {
            hop: self.written_hop(hop),
            added: difference.unexpected,
            removed: difference.missing,
        });
    }

    /// Only a step that asserts a key gets a new one.
    fn expect_key(&mut self, hop: usize) {
        let written_hop = self.written_hop(hop);
        let Some(step) = hop
            .checked_sub(1)
            .and_then(|step| self.case.then.get_mut(step))
        else {
            return;
        };
        let first_copy = self.hops.get(hop).and_then(|found| found.receipts.first());
        let found = first_copy.and_then(|copy| copy.routing_key.clone());
        if let Some(from) = step.key.clone()
            && step.key != found
        {
            step.key.clone_from(&found);
            self.changes.push(Change::Key {
                hop: written_hop,
                from,
                to: found,
            });
        }
    }
}

/// Makes `difference` name a queue once for each copy that it lacks, or has too many.
fn count_copies(judged: &CaseVerdict, difference: &mut Difference) {
    let hop = judged.deciding_hop;
    let mut surplus = judged.hops.get(hop).map(Hop::queues).unwrap_or_default();
    surplus.retain(|queue| !judged.rules(hop).one_of.contains(queue));
    difference.missing.clear();
    for expected in judged.expected(hop) {
        match surplus.iter().position(|queue| *queue == expected) {
            Some(position) => {
                surplus.remove(position);
            }
            None => difference.missing.push(expected.clone()),
        }
    }
    difference.unexpected = surplus.into_iter().cloned().collect();
}
