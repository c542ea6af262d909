//! Publishes cases through a pool of channels, with one message in flight on each.

mod clients;
mod groups;
mod probe;

pub use clients::Clients;
pub use groups::{Destination, Group, groups};
pub use probe::{UNREACHED_MS, alterations, expires_by_itself, is_probe, probe};

use super::IndexedCase;
use crate::{
    broker::amqp::Connection,
    contract::Message,
    evidence::{Journal, OnDisk},
    history::{Answer, Attempt, AttemptId, Intent},
};
use anyhow::Result;
use clients::{ClientKey, IdleChannels, MAX_CLIENTS};
use futures_util::{StreamExt, future::join_all, stream};
use indicatif::ProgressBar;
use std::{
    borrow::Cow,
    cell::{Cell, RefCell},
    collections::BTreeMap,
    time::Duration,
};

const MAX_IN_FLIGHT: usize = 64;
const MAX_BYTES_IN_FLIGHT: usize = 32 << 20;
const INTENTS_PER_FSYNC: usize = 4000;

pub struct Pool<'a> {
    journal: &'a Journal,
    connection: &'a Connection,
    channels: IdleChannels,
    /// `None` where no case has a `user` or `mqtt`, as in a drill.
    clients: Option<Clients<'a>>,
    /// What an `expire` step lowers a message's own expiration to.
    ttl: Duration,
    /// Set by the first publish that gets no answer. The rest are not sent, since they would only
    /// wait out their deadlines too.
    has_failed: Cell<bool>,
    has_sent_zero_expiration: Cell<bool>,
}

/// A probe that is ready to be sent.
struct Waiting<'c> {
    intent: OnDisk<Intent>,
    message: Cow<'c, Message>,
}

impl<'a> Pool<'a> {
    /// A pool that publishes everything over `connection`.
    pub fn new(journal: &'a Journal, connection: &'a Connection) -> Pool<'a> {
        Pool {
            journal,
            connection,
            channels: IdleChannels::default(),
            clients: None,
            ttl: Duration::ZERO,
            has_failed: Cell::new(false),
            has_sent_zero_expiration: Cell::new(false),
        }
    }

    /// A pool for any case of a stage that lowers TTLs to `ttl`.
    pub fn for_stage(
        journal: &'a Journal,
        connection: &'a Connection,
        clients: Clients<'a>,
        ttl: Duration,
    ) -> Pool<'a> {
        Pool {
            clients: Some(clients),
            ttl,
            ..Pool::new(journal, connection)
        }
    }

    /// Gives the attempt ids, in the order of `cases`, as far as publishing got.
    pub async fn publish(
        &self,
        cases: &[IndexedCase<'_>],
        progress: &ProgressBar,
    ) -> Result<Vec<AttemptId>> {
        let mut ids = Vec::with_capacity(cases.len());
        for batch in cases.chunks(INTENTS_PER_FSYNC) {
            if self.has_failed.get() {
                break;
            }
            let probes = batch
                .iter()
                .map(|indexed| probe(indexed.index, &indexed.case.message));
            let intents = self.journal.intend_all(probes.collect())?;
            ids.extend(intents.iter().map(|intent| intent.publish_attempt_id));
            self.publish_batch(intents, batch, progress).await;
        }
        self.journal.sync()?;
        Ok(ids)
    }

    /// The clients work side by side, and share the messages that may be in flight.
    async fn publish_batch(
        &self,
        intents: Vec<OnDisk<Intent>>,
        batch: &[IndexedCase<'_>],
        progress: &ProgressBar,
    ) {
        let largest = intents.iter().filter_map(|intent| intent.padded_to).max();
        let in_flight = (MAX_BYTES_IN_FLIGHT / largest.unwrap_or(1)).clamp(1, MAX_IN_FLIGHT);
        let mut by_client: BTreeMap<ClientKey, Vec<Waiting>> = BTreeMap::new();
        for (intent, indexed) in intents.into_iter().zip(batch) {
            let message = probe::message_to_send(indexed.case, self.ttl);
            if message.properties.expiration == Some(0) {
                self.has_sent_zero_expiration.set(true);
            }
            let waiting = by_client.entry(ClientKey::of(&message)).or_default();
            waiting.push(Waiting { intent, message });
        }
        let side_by_side = by_client.len().clamp(1, MAX_CLIENTS).min(in_flight);
        let share = in_flight / side_by_side;
        stream::iter(by_client)
            .for_each_concurrent(side_by_side, |(key, waiting)| {
                self.publish_as(key, waiting, share, progress)
            })
            .await;
    }

    async fn publish_as(
        &self,
        key: ClientKey,
        waiting: Vec<Waiting<'_>>,
        in_flight: usize,
        progress: &ProgressBar,
    ) {
        match &self.clients {
            Some(clients) if key != ClientKey::default() => {
                let client = clients.take(&key).await;
                let send = async |probe: &Waiting<'_>| {
                    clients
                        .publish(&client, &probe.intent, &probe.message)
                        .await
                };
                self.send_all(waiting, client.in_flight(in_flight), send, progress)
                    .await;
                clients.put_back(key, client).await;
            }
            _ => {
                let send =
                    async |probe: &Waiting<'_>| self.send(&probe.intent, &probe.message).await;
                self.send_all(waiting, self.connection.channels(in_flight), send, progress)
                    .await;
            }
        }
    }

    /// Runs `in_flight` workers. Each takes the next waiting probe until none is left.
    async fn send_all(
        &self,
        waiting: Vec<Waiting<'_>>,
        in_flight: usize,
        send: impl AsyncFn(&Waiting<'_>) -> Answer,
        progress: &ProgressBar,
    ) {
        let worker_count = in_flight.min(waiting.len());
        let waiting = RefCell::new(waiting.into_iter());
        let take_next = || waiting.borrow_mut().next();
        let worker = async || {
            while let Some(probe) = take_next() {
                let answer = self.unless_failed(send(&probe)).await;
                let attempt = Attempt::new(probe.intent.into_inner(), answer);
                self.journal.finish(attempt);
                progress.inc(1);
            }
        };
        join_all((0..worker_count).map(|_| worker())).await;
    }

    /// Makes one attempt over the pool's own connection. The caller writes its ledger row.
    pub async fn attempt(&self, intent: OnDisk<Intent>, message: &Message) -> Attempt {
        let answer = self.unless_failed(self.send(&intent, message)).await;
        Attempt::new(intent.into_inner(), answer)
    }

    async fn send(&self, intent: &OnDisk<Intent>, message: &Message) -> Answer {
        let clients = self.clients.as_ref();
        let renamed = clients.and_then(|clients| clients.with_user_id_on_node(message));
        let message = renamed.as_ref().unwrap_or(message);
        self.channels
            .publish(self.connection, intent, message)
            .await
    }

    /// Every probe goes through here.
    async fn unless_failed(&self, send: impl Future<Output = Answer>) -> Answer {
        if self.has_failed.get() {
            return Answer::NotSent("an earlier publish had no answer".into());
        }
        let answer = send.await;
        if matches!(answer, Answer::Unknown(_) | Answer::NotSent(_)) {
            self.has_failed.set(true);
        }
        answer
    }

    /// Such a probe expires when it comes to the head of its queue, which may be as late as when
    /// the queue is read.
    pub fn has_sent_zero_expiration(&self) -> bool {
        self.has_sent_zero_expiration.get()
    }

    /// Closes the connections that the pool has opened.
    pub async fn close(&self) {
        if let Some(clients) = &self.clients {
            clients.close().await;
        }
    }
}
