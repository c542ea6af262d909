//! Takes the lab's own messages out of its queue, and leaves anybody else's.

use super::{
    fixture,
    interference::{self, Interference},
    reconcile::reconcile,
    session::{QueueState, Session},
};
use crate::{
    broker::amqp::Delivery,
    error,
    history::{AttemptId, LabReceipt, QueueSnapshot, Receipt, Record, now, sha256},
};
use anyhow::Result;
use serde::Serialize;

/// How many more messages are taken than were counted. This allows for some that came in
/// meanwhile, without following a flood to its end.
const MAX_LATE_MESSAGES: u32 = 100;

/// The result of a drain, and the JSON that the command prints.
#[derive(Serialize)]
pub struct Drained {
    /// Every message that was found, including the foreign ones that were put back.
    pub received: Vec<Receipt>,
    pub before: QueueSnapshot,
    pub after: QueueSnapshot,
    /// Where the messages in the queue disagree with the ledger.
    pub interference: Vec<Interference>,
    /// The attempts that were on hold, and whose messages were found.
    pub resolved: Vec<AttemptId>,
}

pub async fn drain(session: &Session<'_>) -> Result<Drained> {
    let journal = session.journal;
    let before = session.inspect_queue("drain-before").await?;
    refuse_unsafe_queue(&before)?;
    session
        .refuse_vhost_in_other_use(before.snapshot.message_count)
        .await?;

    let records_before = journal.history().records.len();
    let limit = before
        .snapshot
        .message_count
        .saturating_add(MAX_LATE_MESSAGES);
    let received = take_messages(session, limit).await?;
    let reconciled = {
        let history = journal.history();
        let earlier_records = &history.records[..records_before];
        reconcile(&history.attempts, earlier_records, &received)
    };
    for &publish_attempt_id in &reconciled.resolved {
        journal.record(Record::Resolved { publish_attempt_id });
    }

    let after = session.inspect_queue("drain-after").await?;
    Ok(Drained {
        received,
        before: before.snapshot,
        after: after.snapshot,
        interference: reconciled.interference,
        resolved: reconciled.resolved,
    })
}

/// A queue with a consumer is somebody else's to empty. A queue of another type is left alone too:
/// putting a foreign message back counts against a quorum queue's delivery limit, and could
/// destroy it.
fn refuse_unsafe_queue(queue: &QueueState) -> Result<()> {
    let queue_type = queue.snapshot.queue_type.as_deref();
    let is_of_other_type = queue_type.is_some_and(|name| name != fixture::QUEUE_TYPE);
    if queue.snapshot.consumer_count > 0 || is_of_other_type {
        return Err(error::interference(format!(
            "{}; nothing was taken",
            interference::sentences(&queue.interference).join("; ")
        )));
    }
    Ok(())
}

/// Records a receipt for each of up to `limit` messages. The lab's own are acknowledged once the
/// receipt is on disk. Foreign ones are put back at the end, so that none is fetched twice.
async fn take_messages(session: &Session<'_>, limit: u32) -> Result<Vec<Receipt>> {
    let mut receipts = Vec::new();
    let mut foreign_tags = Vec::new();
    for _ in 0..limit {
        let Some(delivery) = session.channel.get(fixture::QUEUE).await? else {
            break;
        };
        if fixture::is_the_labs(&delivery) {
            let receipt = own_receipt(&delivery);
            session.journal.record(Record::Receipt(receipt.clone()));
            receipts.push(receipt);
            session.journal.sync()?;
            session.channel.ack_one(delivery.tag).await?;
        } else {
            let receipt = foreign_receipt(&delivery);
            session.journal.record(Record::Receipt(receipt.clone()));
            receipts.push(receipt);
            foreign_tags.push(delivery.tag);
        }
    }
    for tag in foreign_tags {
        session.channel.requeue(tag).await?;
    }
    Ok(receipts)
}

fn own_receipt(delivery: &Delivery) -> Receipt {
    let details = LabReceipt {
        batch: fixture::BATCH.into(),
        phase: "drain-received-before-ack".into(),
        delivery_tag: delivery.tag,
        redelivered: delivery.redelivered,
        message_id: Some(fixture::MESSAGE_ID.into()),
        body_utf8: Some(fixture::BODY.into()),
        identity_match: true,
    };
    Receipt {
        routing_key: Some(delivery.key.clone()),
        ..receipt(delivery, details)
    }
}

/// The body, id and routing key of a foreign message may be secret, so they are not kept.
fn foreign_receipt(delivery: &Delivery) -> Receipt {
    let details = LabReceipt {
        batch: fixture::BATCH.into(),
        phase: "drain-foreign-left".into(),
        delivery_tag: delivery.tag,
        redelivered: delivery.redelivered,
        message_id: None,
        body_utf8: None,
        identity_match: false,
    };
    receipt(delivery, details)
}

fn receipt(delivery: &Delivery, details: LabReceipt) -> Receipt {
    Receipt {
        ts: now(),
        queue: fixture::QUEUE.into(),
        publish_attempt_id: delivery.attempt,
        body_sha256: sha256(&delivery.body),
        lab: Some(Box::new(details)),
        ..Receipt::default()
    }
}
