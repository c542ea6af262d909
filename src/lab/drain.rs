//! Takes the lab's own messages out of its queue, and leaves anybody else's.

use super::{
    Lab, fixture as lab,
    judge::{Reconciliation, reconcile},
};
use crate::{
    broker::amqp::Delivery,
    error,
    history::{AttemptId, LabReceipt, QueueSnapshot, Receipt, Record, now, sha256},
};
use anyhow::Result;
use serde::Serialize;

#[derive(Serialize)]
pub struct Drained {
    pub received: Vec<Receipt>,
    pub before: QueueSnapshot,
    pub after: QueueSnapshot,
    pub interference: Vec<String>,
    /// Attempts that were on hold, and have now been found.
    pub resolved: Vec<AttemptId>,
}

impl Lab<'_> {
    pub async fn drain(&self) -> Result<Drained> {
        let before = self.snapshot("drain-before").await?;
        // Putting a foreign message back counts against a quorum queue's delivery limit, and could destroy it.
        if before.consumer_count > 0
            || before
                .queue_type
                .as_ref()
                .is_some_and(|kind| kind != "classic")
        {
            return Err(error::interference(format!(
                "{}; nothing was taken",
                before.interference.join("; ")
            )));
        }
        let earlier = self.journal.history().records.len();
        let (mut received, mut foreign) = (Vec::new(), Vec::new());
        // The margin is for a message that came in meanwhile. A flood is not followed to its end.
        for _ in 0..before.message_count.saturating_add(100) {
            let Some(delivery) = self.channel.get(lab::QUEUE).await? else {
                break;
            };
            let is_ours = delivery.message_id.as_deref() == Some(lab::MESSAGE_ID)
                && delivery.body == lab::BODY.as_bytes();
            let receipt = receipt(&delivery, is_ours);
            self.journal.record(Record::Receipt(receipt.clone()));
            received.push(receipt);
            if is_ours {
                self.journal.sync()?;
                self.channel.ack(delivery.tag, false).await?;
            } else {
                foreign.push(delivery.tag);
            }
        }
        for tag in foreign {
            self.channel.reject(tag, true).await?;
        }
        let Reconciliation {
            interference,
            resolved,
        } = {
            let history = self.journal.history();
            reconcile(&history.attempts, &history.records[..earlier], &received)
        };
        resolved.iter().for_each(|id| {
            self.journal.record(Record::Resolved {
                publish_attempt_id: *id,
            })
        });
        Ok(Drained {
            received,
            before,
            after: self.snapshot("drain-after").await?,
            interference,
            resolved,
        })
    }
}

fn receipt(delivery: &Delivery, is_ours: bool) -> Receipt {
    let details = LabReceipt {
        batch: lab::BATCH.into(),
        phase: if is_ours {
            "drain-received-before-ack"
        } else {
            "drain-foreign-left"
        }
        .into(),
        delivery_tag: delivery.tag,
        redelivered: delivery.redelivered,
        message_id: is_ours.then(|| lab::MESSAGE_ID.into()),
        body_utf8: is_ours.then(|| lab::BODY.into()),
        identity_match: is_ours,
    };
    Receipt {
        ts: now(),
        queue: lab::QUEUE.into(),
        publish_attempt_id: delivery.attempt,
        body_sha256: sha256(&delivery.body),
        routing_key: is_ours.then(|| delivery.key.clone()),
        lab: Some(Box::new(details)),
        ..Receipt::default()
    }
}
