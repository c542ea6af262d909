//! Drills that harm a node. They take a [`Node`], which only a throwaway has, so they cannot act on any other broker.

use super::{Exercise, catalog::case};
use crate::{
    broker::{Broker, amqp::Connection, api::Refusal, node::Node},
    error,
    rabbitmq::Outcome,
    text::queue_list,
};
use anyhow::Result;
use std::time::{Duration, Instant};

/// The broker will not answer however long we wait.
const BLOCKED_DEADLINE: Duration = Duration::from_secs(2);

/// A node writes down which quorum queues it has about 0.5 s after one is declared. Killed before that, it starts the
/// queue afresh and loses confirmed messages. The drill is about queues that have been there for a while.
const QUORUM_REGISTRATION: Duration = Duration::from_secs(3);

pub async fn blocked(exercise: &mut Exercise<'_>, broker: &Broker, node: &Node) -> Result<()> {
    let (api, mut address) = (broker.api()?, exercise.replica.sandbox.address.clone());
    let (patience, observer) = (address.timeout, exercise.connect().await?);
    let channel = observer.channel().await?;
    let depth = async || {
        anyhow::Ok(
            channel
                .depth("work")
                .await?
                .map_or(0, |depth| depth.messages),
        )
    };
    node.set_memory_alarm(true).await?;
    until("the memory alarm to be raised", patience, async || {
        let health = api.get::<serde_json::Value>("health/checks/alarms").await;
        Ok(health.is_err_and(|error| Refusal::status(&error) == Some(503)))
    })
    .await?;

    address.timeout = patience.min(BLOCKED_DEADLINE);
    let link = Connection::open(&address).await?;
    let attempt = exercise
        .publish(
            &link,
            &case(
                "published under an alarm",
                "work",
                Outcome::Unknown,
                &["work"],
            ),
            None,
        )
        .await?;
    let reason = attempt
        .exception
        .as_deref()
        .and_then(|why| why.split_once("blocked the connection: "));
    exercise.fact(
        "the broker's reason",
        "low on memory",
        reason.map_or("none", |(_, reason)| reason),
    );
    exercise.fact("decision", "hold", attempt.decision.name());
    exercise.fact("messages in the queue during the alarm", 0, depth().await?);

    node.set_memory_alarm(false).await?;
    until(
        "the message to arrive after the alarm",
        patience,
        async || Ok(depth().await? > 0),
    )
    .await?;
    tokio::join!(link.close(), observer.close());
    Ok(())
}

pub async fn restart(exercise: &mut Exercise<'_>, node: &mut Node) -> Result<()> {
    let link = exercise.connect().await?;
    for (queue, survivors) in [
        ("durable", [true, false]),
        ("transient", [false, false]),
        ("quorum", [true, true]),
    ] {
        for (persistent, survives) in [true, false].into_iter().zip(survivors) {
            let kind = if persistent {
                "persistent"
            } else {
                "transient"
            };
            let name = format!(
                "a {kind} message in the {queue} queue {}",
                if survives { "survives" } else { "is lost" }
            );
            let mut planned = case(
                &name,
                queue,
                Outcome::Confirmed,
                &[queue][..usize::from(survives)],
            );
            planned.message.persistent = persistent;
            exercise.publish(&link, &planned, None).await?;
        }
    }
    tokio::time::sleep(QUORUM_REGISTRATION).await;
    node.crash_and_restart().await?;
    let replica = &mut exercise.replica;
    replica.sandbox.reenter().await?;
    let link = Connection::open(&replica.sandbox.address).await?;
    let (channel, patience) = (link.channel().await?, replica.sandbox.address.timeout);
    replica.baseline = replica.sandbox.read().await?;
    // Until the quorum queue has a leader again, it counts nothing.
    until("the quorum queue to recover", patience, async || {
        Ok(channel
            .depth("quorum")
            .await?
            .is_some_and(|d| d.messages > 0))
    })
    .await?;
    let queues: Vec<_> = replica
        .baseline
        .topology
        .queues
        .iter()
        .map(|queue| queue.name.clone())
        .collect();
    exercise.fact(
        "queues after the restart",
        "durable, quorum",
        queue_list(&queues),
    );
    Ok(())
}

async fn until(
    what: &str,
    patience: Duration,
    has_happened: impl AsyncFn() -> Result<bool>,
) -> Result<()> {
    let started = Instant::now();
    while !has_happened().await? {
        if started.elapsed() > patience {
            return Err(error::no_answer(format!(
                "waited {patience:?} in vain for {what}"
            )));
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    Ok(())
}
