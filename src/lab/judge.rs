//! Judges the lab: its fixture, its drains, and whether an attempt may be sent again.

use super::fixture as lab;
use crate::{
    contract::Case,
    exit::Status,
    history::{Attempt, AttemptId, Decision, History, Receipt, Record},
    judge::{Verdict, resolved},
    rabbitmq::Outcome,
    topology::{Destination, Topology},
};
use serde_json::Value;
use std::collections::{HashMap, HashSet};

/// The command that seals the lab's ledgers.
pub const ARCHIVE: &str = "archive";

/// Every way in which `found` is not the lab's fixture.
pub fn interference(found: &Topology) -> Vec<String> {
    let mut faults: Vec<_> = found
        .policies
        .iter()
        .map(|policy| format!("{policy} is set"))
        .collect();
    faults.extend(
        found
            .operator_policies
            .iter()
            .map(|policy| format!("operator {policy} is set")),
    );
    match found
        .exchanges
        .iter()
        .find(|exchange| exchange.name == lab::EXCHANGE)
    {
        None => faults.push(format!("exchange {} is missing", lab::EXCHANGE)),
        Some(x)
            if x.kind != "direct"
                || !x.durable
                || x.auto_delete
                || x.internal
                || !x.arguments.is_empty() =>
        {
            faults.push(format!(
                "{x} has a changed declaration: {}",
                serde_json::json!(x)
            ));
        }
        Some(_) => {}
    }
    for queue in found.queues.iter().filter(|queue| queue.name == lab::QUEUE) {
        let is_plain =
            |(key, value): (&String, &Value)| key == "x-queue-type" && value == "classic";
        if !queue.durable || queue.auto_delete || !queue.arguments.iter().all(is_plain) {
            faults.push(format!(
                "{queue} has a changed declaration: {}",
                serde_json::json!(queue)
            ));
        }
    }
    let (own, extra): (Vec<_>, Vec<_>) = found.bindings.iter().partition(|b| {
        (&*b.source, &*b.destination, &*b.routing_key) == (lab::EXCHANGE, lab::QUEUE, lab::KEY)
            && b.destination_type == Destination::Queue
            && b.arguments.is_empty()
    });
    if own.is_empty() {
        faults.push(format!(
            "binding {} -> {} ({}) is missing",
            lab::EXCHANGE,
            lab::QUEUE,
            lab::KEY
        ));
    }
    faults.extend(extra.iter().map(|binding| format!("{binding} is extra")));
    faults
}

#[derive(Default)]
pub struct Reconciliation {
    pub interference: Vec<String>,
    /// Attempts on hold that have now been found.
    pub resolved: Vec<AttemptId>,
}

/// Matches a drain's receipts to the attempts since the last reset. `before` is the history up to that drain.
pub fn reconcile(attempts: &[Attempt], before: &[Record], drained: &[Receipt]) -> Reconciliation {
    let since_reset = before
        .rsplit(|record| matches!(record, Record::Reset { .. }))
        .next()
        .unwrap_or_default();
    let current: HashSet<_> = since_reset
        .iter()
        .filter_map(Record::intent)
        .map(|i| i.publish_attempt_id)
        .collect();
    let attempts: Vec<_> = attempts
        .iter()
        .filter(|attempt| current.contains(&attempt.id()))
        .collect();
    let earlier: HashSet<_> = since_reset
        .iter()
        .filter_map(|record| record.receipt()?.publish_attempt_id)
        .collect();
    let (mut seen, mut result) = (HashSet::new(), Reconciliation::default());
    for receipt in drained {
        let Some(details) = receipt
            .lab
            .as_ref()
            .filter(|details| details.identity_match)
        else {
            let digest = &receipt.body_sha256;
            result.interference.push(format!(
                "a foreign message (sha256 {digest}) is in the queue, and was left there"
            ));
            continue;
        };
        let Some(attempt) = attempts
            .iter()
            .find(|attempt| Some(attempt.id()) == receipt.publish_attempt_id)
        else {
            result.interference.push(
                "a stale copy was in the queue: no attempt since the last reset sent it".into(),
            );
            continue;
        };
        let id = attempt.id();
        // A drain that was killed between its receipt and its ack leaves the same copy to be redelivered.
        if !seen.insert(id) || earlier.contains(&id) && !details.redelivered {
            result
                .interference
                .push(format!("attempt {id} has a doubled copy"));
        } else if attempt.decision == Decision::Repair || !attempt.sent {
            result.interference.push(format!(
                "attempt {id} was in the queue, although it was {}",
                attempt.summary()
            ));
        } else if attempt.decision == Decision::Hold {
            result.resolved.push(id);
        }
    }
    let gone = attempts
        .iter()
        .filter(|a| was_queued(a) && !seen.contains(&a.id()) && !earlier.contains(&a.id()));
    result
        .interference
        .extend(gone.map(|attempt| format!("attempt {} was accepted, and is gone", attempt.id())));
    result
}

fn was_queued(attempt: &Attempt) -> bool {
    let depth_rose = || {
        let fields = attempt.lab.as_ref()?;
        Some(
            fields.queue_after.as_ref()?.message_count
                > fields.queue_before.as_ref()?.message_count,
        )
    };
    attempt.decision == Decision::Accept
        || attempt.outcome() == Outcome::Confirmed && depth_rose() == Some(true)
}

/// Attempts on hold that no receipt has resolved. Those of `matrix` are settled by their scenarios.
pub fn on_hold(history: &History) -> Vec<&Attempt> {
    let resolved = resolved(history);
    let held = history
        .attempts
        .iter()
        .filter(|a| a.decision == Decision::Hold && a.intent.case.is_none());
    held.filter(|attempt| !resolved.contains(&attempt.id()))
        .collect()
}

/// Judges an archive of the lab's ledgers, or else a run.
///
/// The lab's own problem records cover its foreign messages, which stay in the queue for every drain to find.
pub fn judge_any(history: &History) -> Verdict<'_> {
    let is_archive = |record: &Record| matches!(record, Record::Run(run) if run.command == ARCHIVE);
    if !history.records.iter().any(is_archive) {
        return crate::judge::judge(history);
    }
    let mut verdict = Verdict::of_planned_cases(history);
    single_steps(history, &mut verdict);
    verdict.conclude()
}

/// Adds a case for each attempt that `publish` or `republish` made.
fn single_steps<'a>(history: &'a History, verdict: &mut Verdict<'a>) {
    let receipts = crate::judge::receipts_by_attempt(history);
    let mut cases = Vec::new();
    // Going backwards, so that it is known whether a later attempt made good a failed one. The lab has one logical
    // message, so after a known failure any later delivery does.
    let mut delivered_by = None;
    let mut republished = HashMap::new();
    for attempt in history
        .attempts
        .iter()
        .rev()
        .filter(|attempt| attempt.intent.case.is_none())
    {
        let (id, intent) = (attempt.id(), &attempt.intent);
        let found = receipts.get(&id);
        let (status, reason) = match (attempt.decision, delivered_by, republished.get(&id)) {
            (Decision::Accept, ..) if found.is_none() => {
                (Status::Pass, "accepted; no drain has looked for it".into())
            }
            (Decision::Accept, ..) => (Status::Pass, "accepted, and found in the queue".into()),
            (Decision::Hold, ..) if found.is_some() => {
                (Status::Pass, "resolved: found in the queue".into())
            }
            (Decision::Hold, _, Some(later)) if !attempt.sent => {
                (Status::Pass, format!("made good by attempt {later}"))
            }
            (Decision::Hold, ..) => (
                Status::Hold,
                "on hold: nothing shows that it arrived".into(),
            ),
            (Decision::Repair, Some(later), _) => (
                Status::Pass,
                format!("failed, and was repaired by attempt {later}"),
            ),
            (Decision::Repair, None, _) => (Status::Fail, "failed, and was not repaired".into()),
        };
        if attempt.decision == Decision::Accept || found.is_some() {
            delivered_by = Some(id);
            republished.extend(intent.republish_of.map(|earlier| (earlier, id)));
        }
        let message = lab::message(&intent.exchange, &intent.routing_key, intent.mandatory);
        let planned = Case::built_in(
            &format!("attempt {id}"),
            message,
            Outcome::Confirmed,
            &[lab::QUEUE],
        );
        cases.push((planned, attempt, status, reason));
    }
    for (planned, attempt, status, reason) in cases.into_iter().rev() {
        let found = receipts.get(&attempt.id()).map_or(&[][..], Vec::as_slice);
        verdict.add_decided((&planned).into(), attempt, found, status, reason);
    }
}
