//! Drills that cut the connection at an exact frame.

use super::{
    Exercise,
    catalog::{Drill, case},
};
use crate::{
    broker::{
        amqp::Connection,
        proxy::{ACK, PUBLISH, Proxy},
    },
    history::Record,
    rabbitmq::Outcome,
};
use anyhow::Result;

pub async fn cut(exercise: &mut Exercise<'_>) -> Result<()> {
    let (cut_at, frames, planned) = match exercise.drill {
        Drill::CutBeforePublish => (
            PUBLISH,
            "basic.publish withheld",
            case("the publish never arrives", "work", Outcome::Unknown, &[]),
        ),
        Drill::LostConfirm => (
            ACK,
            "basic.publish passed, basic.ack withheld",
            case("the confirm is lost", "work", Outcome::Unknown, &["work"]),
        ),
        _ => (
            ACK,
            "basic.publish passed, basic.return passed, basic.ack withheld",
            case(
                "the confirm after a return is lost",
                "typo",
                Outcome::Unknown,
                &[],
            ),
        ),
    };
    let proxy = Proxy::start(&exercise.replica.sandbox.address, cut_at).await?;
    let attempt = exercise
        .publish(&Connection::open(&proxy.address).await?, &planned, None)
        .await?;
    exercise.fact("frames at the proxy", frames, proxy.seen());
    exercise.fact("decision", "hold", attempt.decision.name());
    if exercise.drill == Drill::LostConfirm {
        let (link, retry) = (
            exercise.connect().await?,
            case("a blind retry", "work", Outcome::Confirmed, &["work"]),
        );
        exercise
            .publish(&link, &retry, Some(&attempt.intent))
            .await?;
        link.close().await;
    }
    Ok(())
}

/// After the queues have been collected.
pub fn count_copies(exercise: &Exercise) {
    let copies = {
        let history = exercise.replica.session.journal.history();
        let digest = history
            .attempts
            .last()
            .map(|retry| &retry.intent.payload_sha256);
        history
            .records
            .iter()
            .filter_map(Record::receipt)
            .filter(|receipt| Some(&receipt.body_sha256) == digest)
            .count()
    };
    exercise.fact("copies of the one logical message", 2, copies);
}
