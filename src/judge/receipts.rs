//! Tells the messages that a run sent from those that it did not.

use crate::history::{AttemptId, History, Receipt, Record};
use crate::topology::QueueName;
use std::collections::{BTreeMap, HashMap};

pub type ReceiptsByAttempt<'a> = HashMap<AttemptId, Vec<&'a Receipt>>;

/// Every receipt of a history. One belongs to an attempt only if it has both the id and the body
/// of that attempt's intent.
#[derive(Default)]
pub struct Receipts<'a> {
    pub by_attempt: ReceiptsByAttempt<'a>,
    /// For each queue, the number of its receipts that belong to no attempt.
    pub foreign_by_queue: BTreeMap<&'a QueueName, usize>,
}

impl<'a> Receipts<'a> {
    pub fn of(history: &'a History) -> Receipts<'a> {
        let sent_digests: HashMap<_, _> = history
            .intents()
            .map(|intent| (intent.publish_attempt_id, &intent.payload_sha256))
            .collect();
        let mut receipts = Receipts::default();
        for receipt in history.records.iter().filter_map(Record::receipt) {
            match receipt.publish_attempt_id {
                Some(id) if sent_digests.get(&id) == Some(&&receipt.body_sha256) => {
                    receipts.by_attempt.entry(id).or_default().push(receipt);
                }
                _ => *receipts.foreign_by_queue.entry(&receipt.queue).or_default() += 1,
            }
        }
        receipts
    }
}

/// The receipts of each attempt: those that have its id and its body.
pub fn receipts_by_attempt(history: &History) -> ReceiptsByAttempt<'_> {
    Receipts::of(history).by_attempt
}
