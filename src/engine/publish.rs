//! Publishes cases through a pool of channels, with one message in flight on each.

use super::IndexedCase;
use crate::{
    broker::amqp::{Connection, Publisher},
    contract::Message,
    evidence::{Journal, OnDisk},
    history::{Answer, Attempt, AttemptId, Intent, MessageId},
};
use anyhow::Result;
use futures_util::future::join_all;
use indicatif::ProgressBar;
use std::cell::{Cell, RefCell};

/// How the body of every probe starts. A probe is the message that is published for a case.
pub const PROBE_PREFIX: &str = r#"{"routeproof":"#;
const MAX_CHANNELS: usize = 64;
const INTENTS_PER_FSYNC: usize = 4000;

pub struct Pool<'a> {
    journal: &'a Journal,
    connection: &'a Connection,
    idle: RefCell<Vec<Publisher>>,
    /// Set by the first publish that gets no answer. The rest are not sent, since they would only
    /// wait out their deadlines too.
    has_failed: Cell<bool>,
}

/// The intent to publish a case's probe. Its body is unique to the case, and smaller than a
/// marker's.
pub fn probe(index: usize, message: &Message) -> Intent {
    let id = MessageId(format!("case-{index}"));
    let body = format!("{PROBE_PREFIX}{index}}}");
    Intent::new(id, body, message, Some(index))
}

impl<'a> Pool<'a> {
    pub fn new(journal: &'a Journal, connection: &'a Connection) -> Pool<'a> {
        Pool {
            journal,
            connection,
            idle: RefCell::default(),
            has_failed: Cell::new(false),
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

    /// Runs a worker for each channel. Each takes the next waiting probe until none is left.
    async fn publish_batch(
        &self,
        intents: Vec<OnDisk<Intent>>,
        batch: &[IndexedCase<'_>],
        progress: &ProgressBar,
    ) {
        let waiting = RefCell::new(intents.into_iter().zip(batch));
        let take_next = || waiting.borrow_mut().next();
        let worker = async || {
            while let Some((intent, indexed)) = take_next() {
                let attempt = self.attempt(intent, &indexed.case.message).await;
                self.journal.finish(attempt);
                progress.inc(1);
            }
        };
        let worker_count = self.connection.channels(MAX_CHANNELS).min(batch.len());
        join_all((0..worker_count).map(|_| worker())).await;
    }

    /// Makes one attempt. Every probe goes through here, and the caller writes its ledger row.
    pub async fn attempt(&self, intent: OnDisk<Intent>, message: &Message) -> Attempt {
        let answer = match self.take_publisher().await {
            Ok(publisher) => {
                let (answer, reusable) = publisher.publish(&intent, message).await;
                if let Some(publisher) = reusable {
                    self.idle.borrow_mut().push(publisher);
                }
                answer
            }
            Err(error) => Answer::NotSent(error.to_string()),
        };
        if matches!(answer, Answer::Unknown(_) | Answer::NotSent(_)) {
            self.has_failed.set(true);
        }
        Attempt::new(intent.into_inner(), answer)
    }

    async fn take_publisher(&self) -> Result<Publisher> {
        anyhow::ensure!(!self.has_failed.get(), "an earlier publish had no answer");
        let idle = self.idle.borrow_mut().pop();
        match idle {
            Some(publisher) => Ok(publisher),
            None => self.connection.publisher().await,
        }
    }
}
