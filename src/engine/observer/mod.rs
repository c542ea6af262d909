//! Takes messages from a sandbox's queues, and proves that there are no more.
//!
//! The proof is a barrier: a marker message is sent straight to a queue and consumed. Whatever the
//! queue took before the marker has then been seen. A queue that may have a limit of zero is read
//! with `basic.get` instead, since a waiting consumer would change what it does.

mod channels;
mod queue;

pub use queue::{ObservedQueue, QueueIndex};

use super::{clone::TopologyClone, links::StageLinks, publish::is_probe};
use crate::{
    broker::amqp::{Channel, Connection, Delivery, PREFETCH},
    error,
    evidence::{Journal, OnDisk},
    history::{AttemptId, Receipt, Record, now, sha256},
    topology::QueueName,
};
use anyhow::Result;
use channels::Channels;
use futures_util::{
    StreamExt,
    future::{join_all, try_join_all},
    stream::{LocalBoxStream, SelectAll},
};
use std::{
    collections::HashSet,
    time::{Duration, Instant},
};
use tracing::debug;

/// How long nothing must arrive before dead-lettering that no barrier orders is taken to be over.
pub const DEAD_LETTER_WAIT: Duration = Duration::from_millis(250);

/// The label of the marker that tests whether a queue really has a limit of zero.
const ZERO_LIMIT_TEST: &str = "zero-limit-test";

/// The copy of a message that one queue has delivered to us.
pub struct ReceivedCopy {
    pub queue: QueueIndex,
    pub receipt: Receipt,
    /// Whether the queue has delivered this very copy before.
    pub is_redelivered: bool,
    tag: u64,
}

/// A delivery to one of our consumers, or the reason why that consumer has ended.
struct ConsumerEvent {
    queue: QueueIndex,
    generation: usize,
    delivery: Result<Delivery, String>,
}

#[derive(PartialEq, Eq, Hash)]
struct ReturnedMarker {
    queue: QueueIndex,
    label: String,
}

pub struct Observer<'a> {
    pub queues: Vec<ObservedQueue>,
    /// The copies that have been delivered, and not yet recorded.
    pub unrecorded: Vec<ReceivedCopy>,
    /// The hop that new receipts get: 0 after the publish, and n after the nth step.
    pub hop: usize,
    /// The links that run between the observed vhosts, if any do.
    pub links: Option<StageLinks<'a>>,
    journal: &'a Journal,
    /// One for each vhost.
    connections: Vec<Connection>,
    channels: Channels,
    consumers: SelectAll<LocalBoxStream<'static, ConsumerEvent>>,
    timeout: Duration,
    /// The attempt id that all our markers carry. Their labels tell them apart.
    marker_id: OnDisk<AttemptId>,
    barrier_count: usize,
    /// The markers that have come back, and have not been asked for yet.
    returned_markers: HashSet<ReturnedMarker>,
    unrecorded_markers: usize,
    /// When a marker or a probe last came. Somebody else's flood does not put a deadline off.
    last_progress: Instant,
}

impl<'a> Observer<'a> {
    /// The observer has a connection of its own, which a blocked or cut publisher does not affect.
    pub async fn open(clone: &TopologyClone<'a>) -> Result<Observer<'a>> {
        Observer::open_with(clone, None).await
    }

    /// The queues from which `links` take are left to them.
    pub async fn open_with(
        clone: &TopologyClone<'a>,
        links: Option<StageLinks<'a>>,
    ) -> Result<Observer<'a>> {
        let journal = clone.session.journal;
        let source_queues: HashSet<_> = links.iter().flat_map(StageLinks::source_queues).collect();
        let open_vhost = async |vhost: &TopologyClone<'_>| {
            let mut queues = ObservedQueue::all_of(&vhost.baseline.topology, vhost.name.as_ref());
            queues.retain(|queue| !source_queues.contains(&queue.known_as));
            let connection = vhost.connect().await?;
            let channels = Channels::open(&connection, queues.len()).await?;
            anyhow::Ok((queues, connection, channels))
        };
        let opened = try_join_all(clone.vhosts().map(open_vhost)).await?;
        let mut observer = Observer {
            queues: Vec::new(),
            unrecorded: Vec::new(),
            hop: 0,
            links,
            journal,
            connections: Vec::new(),
            channels: Channels::default(),
            consumers: SelectAll::new(),
            timeout: clone.sandbox.address.timeout,
            marker_id: journal.marker()?,
            barrier_count: 0,
            returned_markers: HashSet::new(),
            unrecorded_markers: 0,
            last_progress: Instant::now(),
        };
        for (queues, connection, channels) in opened {
            observer.queues.extend(queues);
            observer.connections.push(connection);
            observer.channels.append(channels);
        }
        Ok(observer)
    }

    /// Makes sure that any links are ready for the first probe.
    pub async fn settle_links(&mut self) -> Result<()> {
        match &mut self.links {
            Some(links) => links.settle().await,
            None => Ok(()),
        }
    }

    /// Waits until any links have forwarded all that they have. A barrier after it sees the rest.
    pub async fn drain_links(&mut self) -> Result<()> {
        let Some(links) = &mut self.links else {
            return Ok(());
        };
        let has_zero_limit = self.queues.iter().any(|queue| queue.may_have_zero_limit);
        links
            .drain(self.hop, has_zero_limit.then_some(DEAD_LETTER_WAIT))
            .await
    }

    /// The queues that keep what they get, and so can be read with a consumer and a barrier.
    pub fn ordinary_queues(&self) -> Vec<QueueIndex> {
        self.queues_where(|queue| !queue.may_have_zero_limit)
    }

    /// The other queues, on which no consumer of ours may wait.
    pub fn zero_limit_queues(&self) -> Vec<QueueIndex> {
        self.queues_where(|queue| queue.may_have_zero_limit)
    }

    fn queues_where(&self, is_wanted: impl Fn(&ObservedQueue) -> bool) -> Vec<QueueIndex> {
        (0..self.queues.len())
            .filter(|queue| is_wanted(&self.queues[*queue]))
            .collect()
    }

    /// Fails if a queue is gone, or has more consumers than `own_consumers` says that we have.
    pub async fn require_no_foreign_consumer(
        &self,
        own_consumers: impl Fn(&ObservedQueue) -> u32,
    ) -> Result<()> {
        let check = async |channel: &Channel, index: QueueIndex| {
            let queue = &self.queues[index];
            let name = &queue.known_as;
            match channel.depth(&queue.name).await? {
                Some(depth) if depth.consumers <= own_consumers(queue) => Ok(()),
                Some(_) => Err(error::interference(format!(
                    "queue {name} has a consumer that is not ours"
                ))),
                None => Err(error::interference(format!("queue {name} is gone"))),
            }
        };
        let queues = self.queues_where(|queue| !queue.is_stream);
        self.channels.ask_each(&queues, check).await?;
        Ok(())
    }

    pub async fn start_consumers(&mut self, queues: &[QueueIndex]) -> Result<()> {
        let consume = async |channel: &Channel, index: QueueIndex| {
            let queue = &self.queues[index];
            let tag = self.consumer_tag(index);
            let consumer = if queue.is_stream {
                channel.consume_stream(&queue.name, &tag).await?
            } else {
                channel.consume(&queue.name, &tag).await?
            };
            let generation = queue.generation;
            let events = consumer.map(move |delivery| ConsumerEvent {
                queue: index,
                generation,
                delivery,
            });
            Ok(events.boxed_local())
        };
        let consumers = self.channels.ask_each(queues, consume).await?;
        self.consumers.extend(consumers);
        Ok(())
    }

    pub async fn cancel_consumer(&mut self, queue: QueueIndex) -> Result<()> {
        let tag = self.consumer_tag(queue);
        self.channels.of(queue).cancel(&tag).await?;
        self.queues[queue].generation += 1;
        Ok(())
    }

    fn consumer_tag(&self, queue: QueueIndex) -> String {
        format!("routeproof-{queue}-{}", self.queues[queue].generation)
    }

    /// Sends a marker to each of `queues`, and gives the queues that refused it.
    pub async fn send_markers(
        &self,
        queues: &[QueueIndex],
        label: &str,
    ) -> Result<Vec<QueueIndex>> {
        let send = async |channel: &Channel, queue: QueueIndex| {
            let name = &self.queues[queue].name;
            let confirm = channel.send_marker(name, &self.marker_id, label).await?;
            Ok(async move {
                let is_taken = confirm.await?;
                anyhow::Ok(if is_taken { None } else { Some(queue) })
            })
        };
        let confirms = self.channels.ask_each(queues, send).await?;
        let refusals = try_join_all(confirms).await?;
        Ok(refusals.into_iter().flatten().collect())
    }

    /// Whether the marker with this label has come back from `queue`. It says so only once.
    pub fn take_marker(&mut self, queue: QueueIndex, label: &str) -> bool {
        let label = label.to_owned();
        self.returned_markers
            .remove(&ReturnedMarker { queue, label })
    }

    /// Receives all that `queues` have taken so far. Each must have a consumer of ours.
    pub async fn barrier(&mut self, queues: &[QueueIndex]) -> Result<()> {
        self.barrier_count += 1;
        let label = format!("barrier-{}", self.barrier_count);
        debug!(label, queues = queues.len(), "sending a barrier");
        if let Some(&queue) = self.send_markers(queues, &label).await?.first() {
            return Err(self.cannot_observe(queue, "it refused our marker"));
        }
        self.last_progress = Instant::now();
        for &queue in queues {
            self.await_marker(queue, label.clone()).await?;
        }
        debug!(label, "passed the barrier");
        Ok(())
    }

    async fn await_marker(&mut self, queue: QueueIndex, label: String) -> Result<()> {
        let awaited = ReturnedMarker { queue, label };
        while !self.returned_markers.remove(&awaited) {
            let time_left = self.timeout.saturating_sub(self.last_progress.elapsed());
            let has_received = self.receive(time_left).await?;
            if !has_received || self.last_progress.elapsed() > self.timeout {
                let why = format!("our marker did not come back in {:?}", self.timeout);
                return Err(self.cannot_observe(queue, &why));
            }
        }
        Ok(())
    }

    /// Takes the next event of any consumer, and says whether one came within `timeout`.
    pub async fn receive(&mut self, timeout: Duration) -> Result<bool> {
        let Ok(Some(event)) = tokio::time::timeout(timeout, self.consumers.next()).await else {
            return Ok(false);
        };
        let is_current = event.generation == self.queues[event.queue].generation;
        match event.delivery {
            Ok(delivery) => self.take_delivery(event.queue, delivery).await?,
            Err(why) if is_current => return Err(self.cannot_observe(event.queue, &why)),
            // We cancelled this consumer ourselves.
            Err(_) => {}
        }
        Ok(true)
    }

    /// Empties queues that have no consumer of ours.
    pub async fn drain(&mut self, queues: &[QueueIndex]) -> Result<()> {
        for &queue in queues {
            if self.queues[queue].supports_get {
                self.drain_with_get(queue).await?;
            } else {
                self.start_consumers(&[queue]).await?;
                self.barrier(&[queue]).await?;
                self.cancel_consumer(queue).await?;
            }
        }
        Ok(())
    }

    async fn drain_with_get(&mut self, queue: QueueIndex) -> Result<()> {
        // More than our own probes and markers can only be somebody else's flood, which need not
        // be followed to its end.
        let most_of_ours = self.journal.history().attempts.len() + self.queues.len() + 10;
        for _ in 0..most_of_ours {
            let name = &self.queues[queue].name;
            let Some(delivery) = self.channels.of(queue).get(name).await? else {
                break;
            };
            self.take_delivery(queue, delivery).await?;
        }
        Ok(())
    }

    /// Tests the queues that may have a limit of zero, and names those that turn out to have none:
    /// they still hold a marker after `wait`.
    pub async fn find_queues_without_zero_limit(
        &mut self,
        wait: Duration,
    ) -> Result<HashSet<QueueName>> {
        let candidates = self.queues_where(|queue| queue.may_have_zero_limit && queue.supports_get);
        let mut names = HashSet::new();
        if candidates.is_empty() {
            return Ok(names);
        }
        self.send_markers(&candidates, ZERO_LIMIT_TEST).await?;
        tokio::time::sleep(wait).await;
        self.drain(&candidates).await?;
        for queue in candidates {
            if self.take_marker(queue, ZERO_LIMIT_TEST) {
                names.insert(self.queues[queue].known_as.clone());
            }
        }
        Ok(names)
    }

    /// Takes over what [`Observer::find_queues_without_zero_limit`] found in an earlier stage.
    pub fn treat_as_ordinary(&mut self, names: &HashSet<QueueName>) {
        for queue in &mut self.queues {
            if names.contains(&queue.known_as) {
                queue.may_have_zero_limit = false;
            }
        }
    }

    async fn take_delivery(&mut self, queue: QueueIndex, delivery: Delivery) -> Result<()> {
        self.channels.note_delivery(queue, delivery.tag);
        let is_marker = delivery.attempt == Some(*self.marker_id);
        let links_marker = self.links.as_ref().map(StageLinks::marker_id);
        let has_crossed_as_marker = links_marker.is_some() && delivery.attempt == links_marker;
        let is_ours = is_marker || has_crossed_as_marker || is_probe(&delivery);
        if is_marker {
            self.note_marker(queue, delivery);
        } else if !has_crossed_as_marker {
            self.note_copy(queue, delivery);
        }
        self.queues[queue].unacked += 1;
        if self.queues[queue].unacked >= PREFETCH {
            // Once steps have begun, an ack would let go of copies that journeys are holding.
            if self.hop > 0 {
                let why = "it delivered more than a consumer may hold";
                return Err(self.cannot_observe(queue, why));
            }
            self.record_and_ack().await?;
        }
        if is_ours {
            self.last_progress = Instant::now();
        }
        Ok(())
    }

    fn note_marker(&mut self, queue: QueueIndex, delivery: Delivery) {
        self.unrecorded_markers += 1;
        // A marker that another queue has dead-lettered into this one proves nothing about it.
        if delivery.deaths.is_empty()
            && let Some(label) = delivery.message_id
        {
            self.returned_markers
                .insert(ReturnedMarker { queue, label });
        }
    }

    fn note_copy(&mut self, queue: QueueIndex, delivery: Delivery) {
        let mut receipt = Receipt {
            ts: now(),
            queue: self.queues[queue].known_as.clone(),
            publish_attempt_id: delivery.attempt,
            body_sha256: sha256(&delivery.body),
            hop: self.hop,
            ..Receipt::default()
        };
        // The key and the headers of somebody else's message stay out of the evidence.
        if is_probe(&delivery) {
            receipt.routing_key = Some(delivery.key);
            receipt.deaths = delivery.deaths;
        }
        self.unrecorded.push(ReceivedCopy {
            queue,
            receipt,
            is_redelivered: delivery.redelivered,
            tag: delivery.tag,
        });
    }

    /// Puts the receipts of what has arrived on disk, and gives the copies, still unacknowledged.
    pub fn record(&mut self) -> Result<Vec<ReceivedCopy>> {
        for copy in &self.unrecorded {
            self.journal.record(Record::Receipt(copy.receipt.clone()));
        }
        let copies = std::mem::take(&mut self.unrecorded_markers);
        if copies > 0 {
            self.journal.record(Record::MarkerReceipt {
                publish_attempt_id: *self.marker_id,
                copies,
            });
        }
        self.journal.sync()?;
        Ok(std::mem::take(&mut self.unrecorded))
    }

    /// Records, and only then acknowledges, everything that has been delivered.
    pub async fn record_and_ack(&mut self) -> Result<()> {
        self.record()?;
        for queue in &mut self.queues {
            queue.unacked = 0;
        }
        self.channels.ack_all().await
    }

    pub async fn reject_without_requeue(&mut self, copy: &ReceivedCopy) -> Result<()> {
        self.forget(copy);
        let channel = self.channels.of(copy.queue);
        channel.reject_without_requeue(copy.tag).await
    }

    pub async fn requeue(&mut self, copy: &ReceivedCopy) -> Result<()> {
        self.forget(copy);
        self.channels.of(copy.queue).requeue(copy.tag).await
    }

    fn forget(&mut self, copy: &ReceivedCopy) {
        self.channels.forget_delivery(copy.queue, copy.tag);
        let queue = &mut self.queues[copy.queue];
        queue.unacked = queue.unacked.saturating_sub(1);
    }

    /// Auto-delete queues go with our consumers, so call this after the topology has been read
    /// again.
    pub async fn close(mut self) -> Result<()> {
        let recorded = self.record();
        let stop_links = async {
            if let Some(links) = &self.links {
                links.stop().await;
            }
        };
        tokio::join!(
            stop_links,
            join_all(self.connections.iter().map(Connection::close))
        );
        recorded.map(drop)
    }

    fn cannot_observe(&self, queue: QueueIndex, why: &str) -> anyhow::Error {
        let name = &self.queues[queue].known_as;
        error::no_answer(format!("could not observe queue {name}: {why}"))
    }
}
