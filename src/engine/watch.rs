//! Takes messages from a sandbox's queues, and proves that there are no more.
//!
//! The proof is a barrier: a marker is sent straight to a queue and consumed. Whatever the queue took before the marker
//! has then been seen. A queue that may shed messages as they arrive is read with `basic.get` instead, since a waiting
//! consumer would change what it does.

use super::{publish::PROBE_PREFIX, replica::Replica, shedding::may_shed};
use crate::{
    broker::amqp::{Channel, Connection, Delivery, PREFETCH},
    error,
    evidence::{Journal, OnDisk},
    history::{AttemptId, Receipt, Record, now, sha256},
    rabbitmq::QueueType,
};
use anyhow::Result;
use futures_util::{
    StreamExt,
    future::try_join_all,
    stream::{LocalBoxStream, SelectAll},
};
use std::{
    collections::{BTreeSet, HashSet},
    time::{Duration, Instant},
};

const LANES: usize = 8;

pub struct Watched {
    pub name: String,
    pub is_stream: bool,
    pub sheds: bool,
    /// A stream, or a quorum queue with a single active consumer, closes the connection on `basic.get`.
    takes_get: bool,
    /// Counts our consumers on it, so that the end of a cancelled one is told from a failure.
    generation: usize,
    unacked: u16,
}

/// A message that has been delivered to us.
pub struct Copy {
    pub queue: usize,
    pub tag: u64,
    pub receipt: Receipt,
}

/// A queue, the generation of its consumer, and what that consumer got.
type Event = (usize, usize, Result<Delivery, String>);

/// All that is said to one queue goes down one channel, and so arrives in order.
struct Lane {
    channel: Channel,
    unacked: BTreeSet<u64>,
    delivered: u64,
    highest: u64,
}

pub struct Watch<'a> {
    journal: &'a Journal,
    link: Connection,
    timeout: Duration,
    lanes: Vec<Lane>,
    pub queues: Vec<Watched>,
    consumers: SelectAll<LocalBoxStream<'static, Event>>,
    marker: OnDisk<AttemptId>,
    round: usize,
    /// The queue and label of each marker that has come back and has not been asked for yet.
    markers: HashSet<(usize, String)>,
    marker_copies: usize,
    /// When something of ours last came. Somebody else's flood does not put a deadline off.
    progress: Instant,
    /// Delivered, and not yet recorded.
    pub arrived: Vec<Copy>,
    /// What new receipts are stamped with.
    pub hop: usize,
}

impl<'a> Watch<'a> {
    /// Has a connection of its own, which a blocked or cut publisher does not affect.
    pub async fn open(replica: &Replica<'a>) -> Result<Watch<'a>> {
        let (topology, address) = (&replica.baseline.topology, &replica.sandbox.address);
        let shedding = may_shed(topology);
        let queues = topology.queues.iter().map(|queue| {
            let kind = QueueType::named(topology.queue_type(queue));
            let is_single = queue
                .arguments
                .get("x-single-active-consumer")
                .is_some_and(|value| *value != false);
            let is_stream = kind == Some(QueueType::Stream);
            let takes_get = kind == Some(QueueType::Classic) || !is_stream && !is_single;
            let sheds = !is_stream && shedding.contains(queue.name.as_str());
            Watched {
                name: queue.name.clone(),
                is_stream,
                sheds,
                takes_get,
                generation: 0,
                unacked: 0,
            }
        });
        let link = Connection::open(address).await?;
        let channels =
            try_join_all((0..link.channels(LANES.min(queues.len()))).map(|_| link.channel()))
                .await?;
        let lane = |channel| Lane {
            channel,
            unacked: BTreeSet::new(),
            delivered: 0,
            highest: 0,
        };
        Ok(Watch {
            journal: replica.session.journal,
            link,
            timeout: address.timeout,
            lanes: channels.into_iter().map(lane).collect(),
            queues: queues.collect(),
            consumers: SelectAll::new(),
            marker: replica.session.journal.marker()?,
            round: 0,
            markers: HashSet::new(),
            marker_copies: 0,
            progress: Instant::now(),
            arrived: Vec::new(),
            hop: 0,
        })
    }

    pub fn those(&self, wanted: impl Fn(&Watched) -> bool) -> Vec<usize> {
        (0..self.queues.len())
            .filter(|queue| wanted(&self.queues[*queue]))
            .collect()
    }

    fn lane(&self, queue: usize) -> usize {
        queue % self.lanes.len()
    }

    /// Runs `ask` for each of `queues`: the lanes side by side, and one question at a time on each.
    async fn each<T>(
        &self,
        queues: &[usize],
        ask: impl AsyncFn(&Channel, usize) -> Result<T>,
    ) -> Result<Vec<T>> {
        let on_lane = async |lane: usize| {
            let mut answers = Vec::new();
            for &queue in queues.iter().filter(|queue| self.lane(**queue) == lane) {
                answers.push(ask(&self.lanes[lane].channel, queue).await?);
            }
            anyhow::Ok(answers)
        };
        Ok(try_join_all((0..self.lanes.len()).map(on_lane))
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    /// Fails if a queue is gone, or has more consumers than `ours` says.
    pub async fn require_no_intruder(&self, ours: impl Fn(&Watched) -> u32) -> Result<()> {
        let check = async |channel: &Channel, queue: usize| {
            let (watched, name) = (&self.queues[queue], &self.queues[queue].name);
            match channel.depth(name).await? {
                Some(depth) if depth.consumers <= ours(watched) => Ok(()),
                Some(_) => Err(error::interference(format!(
                    "queue {name} has a consumer that is not ours"
                ))),
                None => Err(error::interference(format!("queue {name} is gone"))),
            }
        };
        self.each(&self.those(|queue| !queue.is_stream), check)
            .await
            .map(drop)
    }

    pub async fn attach(&mut self, queues: &[usize]) -> Result<()> {
        let consume = async |channel: &Channel, queue: usize| {
            let Watched {
                name,
                is_stream,
                generation,
                ..
            } = &self.queues[queue];
            let (generation, consumer) = (
                *generation,
                channel.consume(name, &self.tag(queue), *is_stream).await?,
            );
            Ok(consumer
                .map(move |delivery| (queue, generation, delivery))
                .boxed_local())
        };
        let consumers = self.each(queues, consume).await?;
        self.consumers.extend(consumers);
        Ok(())
    }

    pub async fn detach(&mut self, queue: usize) -> Result<()> {
        self.lanes[self.lane(queue)]
            .channel
            .cancel(&self.tag(queue))
            .await?;
        self.queues[queue].generation += 1;
        Ok(())
    }

    fn tag(&self, queue: usize) -> String {
        format!("routeproof-{queue}-{}", self.queues[queue].generation)
    }

    /// Sends a marker to each of `queues`, and gives those that refused it.
    pub async fn mark(&self, queues: &[usize], label: &str) -> Result<Vec<usize>> {
        let send = async |channel: &Channel, queue: usize| {
            let confirm = channel
                .mark(&self.queues[queue].name, &self.marker, label)
                .await?;
            Ok(async move { anyhow::Ok((!confirm.await?).then_some(queue)) })
        };
        Ok(try_join_all(self.each(queues, send).await?)
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    /// Whether that marker has come back from `queue`.
    pub fn saw(&mut self, queue: usize, label: &str) -> bool {
        self.markers.remove(&(queue, label.to_owned()))
    }

    /// Receives all that `queues`, which must be attached, have taken so far.
    pub async fn barrier(&mut self, queues: &[usize]) -> Result<()> {
        self.round += 1;
        let label = format!("barrier-{}", self.round);
        if let Some(&queue) = self.mark(queues, &label).await?.first() {
            return Err(self.unobserved(queue, "it refused our marker"));
        }
        self.progress = Instant::now();
        for &queue in queues {
            let awaited = (queue, label.clone());
            while !self.markers.remove(&awaited) {
                if !self
                    .receive(self.timeout.saturating_sub(self.progress.elapsed()))
                    .await?
                    || self.progress.elapsed() > self.timeout
                {
                    return Err(self.unobserved(
                        queue,
                        &format!("our marker did not come back in {:?}", self.timeout),
                    ));
                }
            }
        }
        Ok(())
    }

    /// Takes the next delivery of any consumer, and says whether one came within `patience`.
    pub async fn receive(&mut self, patience: Duration) -> Result<bool> {
        match tokio::time::timeout(patience, self.consumers.next()).await {
            Ok(Some((queue, _, Ok(delivery)))) => self.take(queue, delivery).await.map(|()| true),
            Ok(Some((queue, generation, Err(why))))
                if generation == self.queues[queue].generation =>
            {
                Err(self.unobserved(queue, &why))
            }
            Ok(Some(_)) => Ok(true),
            Ok(None) | Err(_) => Ok(false),
        }
    }

    /// Empties queues that have no consumer of ours.
    pub async fn sweep(&mut self, queues: &[usize]) -> Result<()> {
        for &queue in queues {
            if !self.queues[queue].takes_get {
                self.attach(&[queue]).await?;
                self.barrier(&[queue]).await?;
                self.detach(queue).await?;
                continue;
            }
            // More than our own markers and probes can only be somebody's flood, which need not be followed to its end.
            let most = self.journal.history().attempts.len() + self.queues.len() + 10;
            for _ in 0..most {
                let Some(delivery) = self.lanes[self.lane(queue)]
                    .channel
                    .get(&self.queues[queue].name)
                    .await?
                else {
                    break;
                };
                self.take(queue, delivery).await?;
            }
        }
        Ok(())
    }

    /// Of the queues that may shed, the names of those that turn out to keep a marker.
    pub async fn scout(&mut self, wait: Duration) -> Result<HashSet<String>> {
        let suspects = self.those(|queue| queue.sheds && queue.takes_get);
        if !suspects.is_empty() {
            self.mark(&suspects, "scout").await?;
            tokio::time::sleep(wait).await;
            self.sweep(&suspects).await?;
        }
        let keeping: Vec<_> = suspects
            .into_iter()
            .filter(|queue| self.saw(*queue, "scout"))
            .collect();
        Ok(keeping
            .into_iter()
            .map(|queue| self.queues[queue].name.clone())
            .collect())
    }

    async fn take(&mut self, queue: usize, delivery: Delivery) -> Result<()> {
        let Delivery {
            tag,
            key,
            message_id,
            attempt,
            body,
            deaths,
            ..
        } = delivery;
        let lane = self.lane(queue);
        let lane = &mut self.lanes[lane];
        lane.unacked.insert(tag);
        (lane.delivered, lane.highest) = (lane.delivered + 1, lane.highest.max(tag));
        let (is_marker, is_probe) = (
            attempt == Some(*self.marker),
            body.starts_with(PROBE_PREFIX.as_bytes()),
        );
        if is_marker {
            self.marker_copies += 1;
            // A marker that another queue has dead-lettered into this one proves nothing about this one.
            self.markers.extend(
                message_id
                    .filter(|_| deaths.is_empty())
                    .map(|label| (queue, label)),
            );
        } else {
            let receipt = Receipt {
                ts: now(),
                queue: self.queues[queue].name.clone(),
                publish_attempt_id: attempt,
                body_sha256: sha256(body),
                routing_key: is_probe.then_some(key),
                hop: self.hop,
                deaths: if is_probe { deaths } else { Vec::new() },
                lab: None,
            };
            self.arrived.push(Copy {
                queue,
                tag,
                receipt,
            });
        }
        self.queues[queue].unacked += 1;
        if self.queues[queue].unacked >= PREFETCH {
            // Past the publish, settling would acknowledge copies that journeys are holding.
            if self.hop > 0 {
                return Err(self.unobserved(queue, "it delivered more than a consumer may hold"));
            }
            self.settle().await?;
        }
        if is_marker || is_probe {
            self.progress = Instant::now();
        }
        Ok(())
    }

    /// Puts the receipts of what has arrived on disk. The copies stay unacknowledged.
    pub fn record(&mut self) -> Result<Vec<Copy>> {
        self.arrived
            .iter()
            .for_each(|copy| self.journal.record(Record::Receipt(copy.receipt.clone())));
        let copies = std::mem::take(&mut self.marker_copies);
        if copies > 0 {
            self.journal.record(Record::MarkerReceipt {
                publish_attempt_id: *self.marker,
                copies,
            });
        }
        self.journal
            .sync()
            .map(|()| std::mem::take(&mut self.arrived))
    }

    pub async fn reject(&mut self, copy: &Copy, requeue: bool) -> Result<()> {
        let lane = self.lane(copy.queue);
        self.lanes[lane].unacked.remove(&copy.tag);
        self.queues[copy.queue].unacked = self.queues[copy.queue].unacked.saturating_sub(1);
        self.lanes[lane].channel.reject(copy.tag, requeue).await
    }

    /// Records, and only then acknowledges, everything that has been delivered.
    pub async fn settle(&mut self) -> Result<()> {
        self.record()?;
        self.queues.iter_mut().for_each(|queue| queue.unacked = 0);
        for lane in &mut self.lanes {
            let tags = std::mem::take(&mut lane.unacked);
            match tags.last() {
                // While a lower tag is still on its way to us, one ack for all would take that message unrecorded.
                Some(&last) if lane.delivered == lane.highest => {
                    lane.channel.ack(last, true).await?
                }
                _ => {
                    drop(try_join_all(tags.iter().map(|tag| lane.channel.ack(*tag, false))).await?)
                }
            }
        }
        Ok(())
    }

    /// Auto-delete queues go with our consumers, so this comes after the topology has been read again.
    pub async fn close(mut self) -> Result<()> {
        let recorded = self.record();
        self.link.close().await;
        recorded.map(drop)
    }

    fn unobserved(&self, queue: usize, why: &str) -> anyhow::Error {
        error::no_answer(format!(
            "could not observe queue {}: {why}",
            self.queues[queue].name
        ))
    }
}
