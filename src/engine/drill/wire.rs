//! Drills that cut the connection at an exact frame.

use super::{DrillRun, catalog::case};
use crate::{
    broker::{
        amqp::Connection,
        proxy::{Method, Proxy},
    },
    contract::Case,
    history::{Attempt, Decision, Record},
    rabbitmq::Outcome,
};
use anyhow::Result;

pub async fn cut_before_publish(run: &mut DrillRun<'_>) -> Result<()> {
    let lost = case("the publish never arrives", "work", Outcome::Unknown, &[]);
    publish_and_cut(run, &lost, Method::Publish, "basic.publish withheld").await?;
    Ok(())
}

pub async fn lost_confirm(run: &mut DrillRun<'_>) -> Result<()> {
    let unconfirmed = case("the confirm is lost", "work", Outcome::Unknown, &["work"]);
    let frames = "basic.publish passed, basic.ack withheld";
    let first = publish_and_cut(run, &unconfirmed, Method::Ack, frames).await?;

    let connection = run.clone.connect().await?;
    let retry = case("a blind retry", "work", Outcome::Confirmed, &["work"]);
    run.republish(&connection, &retry, &first.intent).await?;
    connection.close().await;
    Ok(())
}

pub async fn lost_return(run: &mut DrillRun<'_>) -> Result<()> {
    let name = "the confirm after a return is lost";
    let unroutable = case(name, "typo", Outcome::Unknown, &[]);
    let frames = "basic.publish passed, basic.return passed, basic.ack withheld";
    publish_and_cut(run, &unroutable, Method::Ack, frames).await?;
    Ok(())
}

/// Publishes `case` through a proxy that cuts the connection at the first frame of `cut_at`.
async fn publish_and_cut(
    run: &mut DrillRun<'_>,
    case: &Case,
    cut_at: Method,
    expected_frames: &str,
) -> Result<Attempt> {
    let proxy = Proxy::start(&run.clone.sandbox.address, cut_at).await?;
    let attempt = {
        let connection = Connection::open(&proxy.address).await?;
        run.publish(&connection, case).await?
    };
    run.record_fact("frames at the proxy", expected_frames, proxy.seen());
    run.record_decision(Decision::Hold, &attempt);
    Ok(attempt)
}

/// Ends [`lost_confirm`] once the queues have been read: the retry has doubled the message.
pub fn count_copies(run: &DrillRun) {
    let copies = {
        let history = run.journal().history();
        let retry = history.attempts.last();
        let digest = retry.map(|retry| &retry.intent.payload_sha256);
        history
            .records
            .iter()
            .filter_map(Record::receipt)
            .filter(|receipt| Some(&receipt.body_sha256) == digest)
            .count()
    };
    run.record_fact("copies of the one logical message", 2, copies);
}
