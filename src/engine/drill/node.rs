//! Drills that harm a node.
//!
//! They take a [`Node`], which only a throwaway has, so they cannot act on any other broker.

use super::{DrillRun, catalog::case};
use crate::{
    broker::{
        Broker,
        amqp::{BLOCKED_BECAUSE, Channel, Connection},
        api::Refusal,
        node::Node,
    },
    contract::Case,
    error,
    history::{Attempt, Decision},
    rabbitmq::Outcome,
    text::queue_list,
};
use anyhow::Result;
use std::time::{Duration, Instant};

/// A blocked broker will not answer however long we wait, so the wait is kept short.
const BLOCKED_DEADLINE: Duration = Duration::from_secs(2);

/// A node writes down which quorum queues it has about 0.5 s after one is declared. Killed before
/// that, it starts the queue afresh and loses confirmed messages. The drill is about queues that
/// have been there for a while.
const QUORUM_REGISTRATION: Duration = Duration::from_secs(3);

const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// A confirmed message, and whether it must outlast a crash of the node.
struct RestartCase {
    queue: &'static str,
    persistent: bool,
    survives: bool,
}

#[rustfmt::skip]
const RESTART_CASES: [RestartCase; 6] = [
    RestartCase { queue: "durable",   persistent: true,  survives: true },
    RestartCase { queue: "durable",   persistent: false, survives: false },
    RestartCase { queue: "transient", persistent: true,  survives: false },
    RestartCase { queue: "transient", persistent: false, survives: false },
    RestartCase { queue: "quorum",    persistent: true,  survives: true },
    RestartCase { queue: "quorum",    persistent: false, survives: true },
];

pub async fn blocked(run: &mut DrillRun<'_>, broker: &Broker, node: &Node) -> Result<()> {
    let api = broker.api()?;
    let timeout = run.clone.sandbox.address.timeout;
    // An alarm blocks only connections that publish, so this one can go on counting.
    let counting = run.clone.connect().await?;
    let channel = counting.channel().await?;

    node.raise_memory_alarm().await?;
    wait_for("the memory alarm to be raised", timeout, async || {
        let health = api.get::<serde_json::Value>("health/checks/alarms").await;
        Ok(health.is_err_and(|error| Refusal::status(&error) == Some(503)))
    })
    .await?;

    let mut address = run.clone.sandbox.address.clone();
    address.timeout = timeout.min(BLOCKED_DEADLINE);
    let publishing = Connection::open(&address).await?;
    let name = "published under an alarm";
    let unanswered = case(name, "work", Outcome::Unknown, &["work"]);
    let attempt = run.publish(&publishing, &unanswered).await?;
    let reason = reason_for_block(&attempt).unwrap_or("none");
    run.record_fact("the broker's reason", "low on memory", reason);
    run.record_decision(Decision::Hold, &attempt);
    let messages = count_messages(&channel, "work").await?;
    run.record_fact("messages in the queue during the alarm", 0, messages);

    node.clear_memory_alarm().await?;
    let has_arrived = async || Ok(count_messages(&channel, "work").await? > 0);
    let awaited = "the message to arrive after the alarm";
    wait_for(awaited, timeout, has_arrived).await?;
    tokio::join!(publishing.close(), counting.close());
    Ok(())
}

/// The reason is taken from the ledger row, since the drill must show that a user finds it there.
fn reason_for_block(attempt: &Attempt) -> Option<&str> {
    let (_, reason) = attempt.exception.as_deref()?.split_once(BLOCKED_BECAUSE)?;
    Some(reason)
}

pub async fn restart(run: &mut DrillRun<'_>, node: &mut Node) -> Result<()> {
    let before_crash = run.clone.connect().await?;
    for restart_case in &RESTART_CASES {
        run.publish(&before_crash, &restart_case.to_case()).await?;
    }
    tokio::time::sleep(QUORUM_REGISTRATION).await;
    node.crash_and_restart().await?;

    let clone = &mut run.clone;
    clone.sandbox.reenter().await?;
    let after_crash = clone.connect().await?;
    let channel = after_crash.channel().await?;
    // The transient queue is meant to be gone, which must not count as interference.
    clone.baseline = clone.sandbox.read().await?;
    // Until the quorum queue has a leader again, it counts nothing.
    let has_recovered = async || Ok(count_messages(&channel, "quorum").await? > 0);
    let timeout = clone.sandbox.address.timeout;
    wait_for("the quorum queue to recover", timeout, has_recovered).await?;

    let queues = &clone.baseline.topology.queues;
    let names: Vec<_> = queues.iter().map(|queue| &queue.name).collect();
    let observed = queue_list(&names);
    run.record_fact("queues after the restart", "durable, quorum", observed);
    Ok(())
}

impl RestartCase {
    fn to_case(&self) -> Case {
        let queue = self.queue;
        let mode = if self.persistent {
            "persistent"
        } else {
            "transient"
        };
        let fate = if self.survives { "survives" } else { "is lost" };
        let found_in: &[&str] = if self.survives { &[queue] } else { &[] };
        let name = format!("a {mode} message in the {queue} queue {fate}");
        let mut case = case(&name, queue, Outcome::Confirmed, found_in);
        case.message.persistent = self.persistent;
        case
    }
}

/// A queue that does not exist counts as empty.
async fn count_messages(channel: &Channel, queue: &str) -> Result<u32> {
    let depth = channel.depth(queue).await?;
    Ok(depth.map_or(0, |depth| depth.messages))
}

async fn wait_for(
    what: &str,
    timeout: Duration,
    has_happened: impl AsyncFn() -> Result<bool>,
) -> Result<()> {
    let started = Instant::now();
    while !has_happened().await? {
        if started.elapsed() > timeout {
            let why = format!("waited {timeout:?} in vain for {what}");
            return Err(error::no_answer(why));
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(())
}
