//! Makes one attempt to publish the lab's message, and writes its row whatever comes of it.

use super::{
    fixture,
    interference::{self, Interference},
    session::{QueueState, Session},
};
use crate::{
    contract::Message,
    engine::publish::Pool,
    error::ErrorKind,
    evidence::Journal,
    history::{Answer, ApiOutcome, Attempt, Decision, Intent},
    rabbitmq::Outcome,
};
use anyhow::Result;

/// The original lab's words for what a confirm proves about routing: only that no return came.
const ROUTING_EVIDENCE_OF_A_CONFIRM: &str = "no_basic_return_exposed_by_client";

pub struct Published {
    /// The row in the ledger.
    pub attempt: Attempt,
    /// What was found before the publish or after it.
    pub interference: Vec<Interference>,
}

/// Publishes between two counts of the queue.
pub async fn publish(
    session: &mut Session<'_>,
    intent: Intent,
    message: &Message,
) -> Result<Published> {
    let id = intent.publish_attempt_id;
    let before = match session.inspect_queue(&format!("before:{id}")).await {
        Ok(before) => before,
        Err(error) => return record_not_sent(session.journal, intent, &error),
    };
    let mut attempt = send_unless_consumed(session, intent, message, &before).await?;
    let after = inspect_after(session, &attempt).await;

    let mut found = before.interference;
    if let Some(after) = &after {
        add_new(&mut found, &after.interference);
    }
    // In a disturbed fixture, a confirm without a return does not show which queue has the message.
    if attempt.decision == Decision::Accept && !found.is_empty() {
        attempt.decision = Decision::Hold;
    }

    let mut fields = fixture::row_fields();
    if attempt.outcome() == Outcome::Confirmed {
        fields.routing_evidence = Some(ROUTING_EVIDENCE_OF_A_CONFIRM.into());
    }
    fields.queue_before = Some(before.snapshot);
    fields.queue_after = after.map(|after| after.snapshot);
    fields.topology_checked = session.is_topology_checked();
    fields.interference = interference::sentences(&found);
    attempt.lab = Some(fields);
    write_row(session.journal, attempt, found)
}

/// Writes the row of an attempt that `error` stopped before anything was sent.
pub fn record_not_sent(
    journal: &Journal,
    intent: Intent,
    error: &anyhow::Error,
) -> Result<Published> {
    let intent = journal.intend(intent)?.into_inner();
    let mut attempt = Attempt::new(intent, Answer::NotSent(format!("{error:#}")));
    attempt.lab = Some(fixture::row_fields());
    if ErrorKind::of(error) == ErrorKind::Setup {
        attempt.api_outcome = ApiOutcome::FixtureNotReady;
    }
    write_row(journal, attempt, Vec::new())
}

/// Nothing is sent to a queue with a consumer, which would take the message.
async fn send_unless_consumed(
    session: &Session<'_>,
    intent: Intent,
    message: &Message,
    before: &QueueState,
) -> Result<Attempt> {
    let intent = session.journal.intend(intent)?;
    let consumers = before.snapshot.consumer_count;
    if consumers > 0 {
        let answer = Answer::NotSent(Interference::Consumers(consumers).to_string());
        let mut attempt = Attempt::new(intent.into_inner(), answer);
        attempt.api_outcome = ApiOutcome::FixtureInterferenceConsumersPresent;
        return Ok(attempt);
    }
    let pool = Pool::new(session.journal, &session.connection);
    Ok(pool.attempt(intent, message).await)
}

/// `None` if the attempt had no answer, or the queue cannot be counted. That is no error: the
/// broker's answer stands even if the connection has dropped since.
async fn inspect_after(session: &mut Session<'_>, attempt: &Attempt) -> Option<QueueState> {
    if attempt.outcome() == Outcome::Unknown {
        return None;
    }
    session.recheck_topology().await;
    let phase = format!("after:{}", attempt.id());
    session.inspect_queue(&phase).await.ok()
}

fn add_new(known: &mut Vec<Interference>, later: &[Interference]) {
    for found in later {
        if !known.contains(found) {
            known.push(found.clone());
        }
    }
}

fn write_row(
    journal: &Journal,
    attempt: Attempt,
    interference: Vec<Interference>,
) -> Result<Published> {
    journal.finish(attempt.clone());
    journal.sync()?;
    Ok(Published {
        attempt,
        interference,
    })
}
