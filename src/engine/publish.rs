//! Publishes cases through a pool of channels, with one message in flight on each.

use crate::{
    broker::amqp::{Connection, Publisher},
    contract::{Case, Message},
    evidence::{Journal, OnDisk},
    history::{Answer, Attempt, AttemptId, Intent, MessageId},
};
use anyhow::Result;
use futures_util::future::join_all;
use indicatif::ProgressBar;
use std::cell::{Cell, RefCell};

pub const PROBE_PREFIX: &str = r#"{"routeproof":"#;
const CHANNELS: usize = 64;
const INTENTS_PER_FSYNC: usize = 4000;

pub struct Pool<'a> {
    journal: &'a Journal,
    link: &'a Connection,
    idle: RefCell<Vec<Publisher>>,
    /// After one unknown answer the rest would only wait out their deadlines too.
    has_failed: Cell<bool>,
}

/// A probe's body is unique to its case, and smaller than a marker's.
pub fn probe(index: usize, message: &Message) -> Intent {
    Intent::new(
        MessageId(format!("case-{index}")),
        format!("{PROBE_PREFIX}{index}}}"),
        message,
        Some(index),
    )
}

impl<'a> Pool<'a> {
    pub fn new(journal: &'a Journal, link: &'a Connection) -> Pool<'a> {
        Pool {
            journal,
            link,
            idle: RefCell::default(),
            has_failed: Cell::new(false),
        }
    }

    /// Returns the attempt ids, in the order of `cases`, as far as publishing got.
    pub async fn publish(
        &self,
        cases: &[(usize, &Case)],
        progress: &ProgressBar,
    ) -> Result<Vec<AttemptId>> {
        let mut ids = Vec::with_capacity(cases.len());
        for batch in cases.chunks(INTENTS_PER_FSYNC) {
            if self.has_failed.get() {
                break;
            }
            let intents = self.journal.intend_all(
                batch
                    .iter()
                    .map(|(index, case)| probe(*index, &case.message))
                    .collect(),
            )?;
            ids.extend(intents.iter().map(|intent| intent.publish_attempt_id));
            let waiting = RefCell::new(intents.into_iter().zip(batch));
            let next = || waiting.borrow_mut().next();
            let worker = async || {
                while let Some((intent, (_, case))) = next() {
                    self.journal
                        .finish(self.attempt(intent, &case.message).await);
                    progress.inc(1);
                }
            };
            join_all((0..self.link.channels(CHANNELS).min(batch.len())).map(|_| worker())).await;
        }
        self.journal.sync().map(|()| ids)
    }

    /// Every publish of the lab, the gate and the drills goes through here. The caller writes the row.
    pub async fn attempt(&self, intent: OnDisk<Intent>, message: &Message) -> Attempt {
        let answer = match self.take().await {
            Ok(publisher) => {
                let (answer, publisher) = publisher.publish(&intent, message).await;
                self.idle.borrow_mut().extend(publisher);
                answer
            }
            Err(error) => Answer::NotSent(error.to_string()),
        };
        if matches!(answer, Answer::Unknown(_) | Answer::NotSent(_)) {
            self.has_failed.set(true);
        }
        Attempt::new(intent.into_inner(), answer)
    }

    async fn take(&self) -> Result<Publisher> {
        anyhow::ensure!(!self.has_failed.get(), "an earlier publish had no answer");
        let idle = self.idle.borrow_mut().pop();
        match idle {
            Some(publisher) => Ok(publisher),
            None => self.link.publisher().await,
        }
    }
}
