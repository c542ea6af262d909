//! Holds the cases whose messages met a link that did not run, and notes queue federation.

use super::{
    StageLinks,
    link::{Intake, Link},
    watch::VhostQueue,
};
use crate::{
    evidence::Journal,
    history::{AttemptId, Caveat, Record},
    topology::QueueName,
};
use std::collections::{BTreeMap, HashMap, HashSet};

/// Holds `cases` from their publish on.
pub fn hold_all(journal: &Journal, cases: &[usize], reason: &str) {
    for &case in cases {
        let reason = reason.to_owned();
        journal.record(Record::Caveat(Caveat {
            case,
            hop: 0,
            reason,
        }));
    }
}

impl StageLinks<'_> {
    pub(super) fn hold_cases_that_met_trouble(&self, hop: usize) {
        let mut reasons = HashMap::new();
        for link in self.plan.links.iter().filter(|link| link.trouble.is_some()) {
            for name in link.queues() {
                let queue = VhostQueue {
                    vhost: link.source,
                    name: name.to_owned(),
                };
                for &attempt in self.traffic.arrivals.get(&queue).into_iter().flatten() {
                    reasons.entry(attempt).or_insert_with(|| reason_of(link));
                }
            }
        }
        if reasons.is_empty() {
            return;
        }
        let case_of_attempt = self.case_of_attempt();
        let by_case: BTreeMap<_, _> = reasons
            .into_iter()
            .filter_map(|(attempt, reason)| Some((*case_of_attempt.get(&attempt)?, reason)))
            .collect();
        for (case, reason) in by_case {
            let caveat = Caveat { case, hop, reason };
            self.session.journal.record(Record::Caveat(caveat));
        }
    }

    /// Records what follows from where the copies were found. Every receipt must be recorded.
    pub fn conclude(&self) {
        for link in &self.plan.links {
            let Some(trouble) = &link.trouble else {
                continue;
            };
            if link.is_unwatched {
                let reason = format!(
                    "{} {trouble}. It is not known which messages it would have taken",
                    link.title
                );
                hold_all(self.session.journal, &self.cases, &reason);
            } else if let Intake::Stream(name) = &link.intake {
                self.hold_cases_in(&self.scope.queue_name(link.source, name), &reason_of(link));
            }
        }
        self.note_queue_federation();
    }

    fn note_queue_federation(&self) {
        let shovelled = self.source_queues();
        for federated in &self.plan.federated_queues {
            let upstream_queue = &federated.upstream_queue;
            let title = &federated.title;
            if shovelled.contains(&federated.queue) {
                let reason = format!(
                    "the message reaches {upstream_queue}, from which {title} takes it while a \
                     shovel consumes there. Queue federation depends on consumers, and is not run"
                );
                self.hold_cases_in(upstream_queue, &reason);
                continue;
            }
            for case in self.first_hops_in(upstream_queue).into_keys() {
                let text = format!(
                    "queue federation depends on consumers: the copy in {upstream_queue} was \
                     observed with none, and moves to {} while that queue has one",
                    federated.queue
                );
                self.session.journal.record(Record::CaseNote { case, text });
            }
        }
    }

    fn hold_cases_in(&self, queue: &QueueName, reason: &str) {
        for (case, hop) in self.first_hops_in(queue) {
            let reason = reason.to_owned();
            let caveat = Caveat { case, hop, reason };
            self.session.journal.record(Record::Caveat(caveat));
        }
    }

    /// For each case of the stage that has a receipt from `queue`, the first hop that has one.
    fn first_hops_in(&self, queue: &QueueName) -> BTreeMap<usize, usize> {
        let case_of_attempt = self.case_of_attempt();
        let history = self.session.journal.history();
        let mut hops = BTreeMap::new();
        for receipt in history.records.iter().filter_map(Record::receipt) {
            if receipt.queue == *queue
                && let Some(attempt) = &receipt.publish_attempt_id
                && let Some(&case) = case_of_attempt.get(attempt)
            {
                hops.entry(case).or_insert(receipt.hop);
            }
        }
        hops
    }

    fn case_of_attempt(&self) -> HashMap<AttemptId, usize> {
        let in_stage: HashSet<_> = self.cases.iter().collect();
        let history = self.session.journal.history();
        history
            .intents()
            .filter_map(|intent| Some((intent.publish_attempt_id, intent.case?)))
            .filter(|(_, case)| in_stage.contains(case))
            .collect()
    }
}

fn reason_of(link: &Link) -> String {
    let trouble = link.trouble.as_deref().unwrap_or_default();
    format!("the message reaches {}, which {trouble}", link.title)
}
