//! The lab: one exchange, one queue and one binding in a vhost of their own.

mod drain;
pub mod fixture;
pub mod judge;
mod matrix;
pub mod report;

pub use matrix::matrix;

use crate::{
    broker::{
        Broker, Kind,
        amqp::{Channel, Connection, Depth, NoSuchVhost},
        api::Api,
        live, vhost,
        witness::{Witness, other_cluster},
    },
    contract::Message,
    engine::publish::Pool,
    error,
    evidence::Journal,
    exit::Exit,
    history::{
        Answer, ApiOutcome, Attempt, Decision, Intent, LabFields, QueueSnapshot, Record, now,
    },
    progress::say,
    rabbitmq::Outcome,
    text::count,
};
use anyhow::Result;
use fixture as lab;

pub struct Lab<'a> {
    journal: &'a Journal,
    broker: &'a Broker,
    link: Connection,
    channel: Channel,
    /// What the management API last showed. `None` if it cannot be read.
    survey: Option<Survey>,
}

struct Survey {
    interference: Vec<String>,
    queue_type: Option<String>,
    /// One that has nothing to do with the lab, and so would outlast a reset.
    foreign_binding: Option<String>,
}

impl Survey {
    async fn take(api: &Api, broker: &Broker) -> Result<Survey> {
        let found = live::read(api, broker.address.vhost()).await?.topology;
        let queue = found.queues.iter().find(|queue| queue.name == lab::QUEUE);
        let is_labs = |name: &String| name == lab::EXCHANGE || name == lab::QUEUE;
        let foreign = found
            .bindings
            .iter()
            .find(|binding| !is_labs(&binding.source) && !is_labs(&binding.destination));
        Ok(Survey {
            interference: judge::interference(&found),
            queue_type: queue.map(|queue| found.queue_type(queue).to_owned()),
            foreign_binding: foreign.map(ToString::to_string),
        })
    }
}

impl<'a> Lab<'a> {
    /// For the commands that need the fixture to exist. Without a connection, its state is unknown.
    pub async fn open(journal: &'a Journal, broker: &'a Broker) -> Result<Lab<'a>> {
        let link = Connection::open(&broker.address).await.map_err(|error| {
            let advice = if error.is::<NoSuchVhost>() {
                "; run `routeproof reset`"
            } else {
                ""
            };
            error::no_answer(format!("{error:#}{advice}"))
        })?;
        Lab::enter(journal, broker, link).await
    }

    /// For the commands that build the fixture, and the vhost too if this user may.
    pub async fn prepare(journal: &'a Journal, broker: &'a Broker) -> Result<Lab<'a>> {
        let link = match (Connection::open(&broker.address).await, &broker.api) {
            (Err(error), Some(api)) if error.is::<NoSuchVhost>() => {
                let created =
                    vhost::create_disposable(api, &broker.address, "routeproof-lab, disposable")
                        .await;
                created.map_err(|why| {
                    why.context(format!(
                        "{error}, and it could not be created; see broker-lab.sh"
                    ))
                })?
            }
            (link, _) => link?,
        };
        Lab::enter(journal, broker, link).await
    }

    async fn enter(journal: &'a Journal, broker: &'a Broker, link: Connection) -> Result<Lab<'a>> {
        let Some(api) = &broker.api else {
            let mut lab = Lab {
                journal,
                broker,
                channel: link.channel().await?,
                link,
                survey: None,
            };
            lab.go_unchecked("no management API is known; name it with --api-url");
            return Ok(lab);
        };
        let is_same_cluster = async {
            if broker.kind != Kind::Named {
                return Ok(true);
            }
            let channel = link.channel().await?;
            let witness = Witness::declare(&channel).await?;
            let is_seen = witness.is_seen(api, &broker.address).await;
            // Nothing need wait for this: the close of the connection does not return while the queue exists.
            tokio::spawn(async move { witness.remove(&channel).await });
            is_seen
        };
        let (channel, is_same_cluster, survey) =
            tokio::join!(link.channel(), is_same_cluster, Survey::take(api, broker));
        let mut lab = Lab {
            journal,
            broker,
            channel: channel?,
            link,
            survey: None,
        };
        match (is_same_cluster, survey) {
            (Ok(false), _) => return Err(other_cluster(&broker.address, api)),
            (Ok(true), Ok(survey)) => lab.survey = Some(survey),
            (Err(error), _) | (_, Err(error)) => lab.go_unchecked(&format!("{error:#}")),
        }
        Ok(lab)
    }

    pub fn reads_api(&self) -> bool {
        self.survey.is_some()
    }

    fn go_unchecked(&mut self, why: &str) {
        self.survey = None;
        say(&format!("warning: the topology was not checked: {why}"));
        self.journal
            .note(format!("The lab's topology was not checked: {why}"));
    }

    async fn survey(&mut self) {
        let Some(api) = self.broker.api.as_ref().filter(|_| self.survey.is_some()) else {
            return;
        };
        match Survey::take(api, self.broker).await {
            Ok(survey) => self.survey = Some(survey),
            Err(error) => self.go_unchecked(&format!("{error:#}")),
        }
    }

    /// Counts the queue, and records that with the latest survey.
    pub async fn snapshot(&self, phase: &str) -> Result<QueueSnapshot> {
        let missing = || {
            error::setup(format!(
                "queue {} is missing; run `routeproof reset`",
                lab::QUEUE
            ))
        };
        let Depth {
            messages,
            consumers,
        } = self.channel.depth(lab::QUEUE).await?.ok_or_else(missing)?;
        let mut interference = self
            .survey
            .as_ref()
            .map(|survey| survey.interference.clone())
            .unwrap_or_default();
        interference.extend((consumers > 0).then(|| has_consumers(consumers)));
        let snapshot = QueueSnapshot {
            ts: now(),
            batch: lab::BATCH.into(),
            phase: phase.into(),
            exchange: lab::EXCHANGE.into(),
            queue: lab::QUEUE.into(),
            queue_type: self
                .survey
                .as_ref()
                .and_then(|survey| survey.queue_type.clone()),
            binding_key: lab::KEY.into(),
            message_count: messages,
            consumer_count: consumers,
            topology_checked: self.survey.is_some(),
            interference,
        };
        self.journal.record(Record::Queue(snapshot.clone()));
        Ok(snapshot)
    }

    /// Rebuilds the fixture, and gives the number of messages that went with the old queue.
    pub async fn reset(&mut self, phase: &str) -> Result<(u32, QueueSnapshot)> {
        let depth = self.channel.depth(lab::QUEUE).await?;
        match depth {
            None => {
                if let Some(binding) = self
                    .survey
                    .as_ref()
                    .and_then(|survey| survey.foreign_binding.as_ref())
                {
                    let why = format!(
                        "this vhost is in use for something else ({binding}); nothing was created"
                    );
                    return Err(error::interference(why));
                }
                self.channel = self.link.channel().await?;
            }
            Some(Depth { consumers: 0, .. }) => {}
            Some(Depth { consumers, .. }) => {
                return Err(error::interference(format!(
                    "{}; nothing was deleted",
                    has_consumers(consumers)
                )));
            }
        }
        let discarded_messages = depth.map_or(0, |depth| depth.messages);
        self.journal.record(Record::Reset { discarded_messages });
        self.journal.sync()?;
        self.channel
            .rebuild(lab::EXCHANGE, lab::QUEUE, lab::KEY)
            .await?;
        self.survey().await;
        let mut snapshot = self.snapshot(phase).await?;
        snapshot
            .interference
            .extend((snapshot.message_count > 0).then(|| "a message arrived at once".into()));
        Ok((discarded_messages, snapshot))
    }

    /// Makes one attempt, and writes its row, whatever comes of it.
    pub async fn publish(&mut self, intent: Intent, message: &Message) -> Result<Attempt> {
        let id = intent.publish_attempt_id;
        let before = match self.snapshot(&format!("before:{id}")).await {
            Ok(before) => before,
            Err(error) => return not_sent(self.journal, intent, &error),
        };
        let mut fields = LabFields {
            interference: before.interference.clone(),
            ..*lab::row_fields()
        };
        let intent = self.journal.intend(intent)?;
        let mut attempt = match before.consumer_count {
            0 => {
                Pool::new(self.journal, &self.link)
                    .attempt(intent, message)
                    .await
            }
            consumers => Attempt {
                api_outcome: ApiOutcome::FixtureInterferenceConsumersPresent,
                ..Attempt::new(
                    intent.into_inner(),
                    Answer::NotSent(has_consumers(consumers)),
                )
            },
        };
        if attempt.outcome() != Outcome::Unknown {
            self.survey().await;
            // The answer stands, even if the connection has dropped since.
            fields.queue_after = self.snapshot(&format!("after:{id}")).await.ok();
            let later = fields
                .queue_after
                .iter()
                .flat_map(|after| &after.interference);
            fields.interference.extend(
                later
                    .filter(|fault| !before.interference.contains(fault))
                    .cloned(),
            );
        }
        if attempt.outcome() == Outcome::Confirmed {
            fields.routing_evidence = Some("no_basic_return_exposed_by_client".into());
        }
        if attempt.decision == Decision::Accept && !fields.interference.is_empty() {
            attempt.decision = Decision::Hold;
        }
        (fields.topology_checked, fields.queue_before) = (self.survey.is_some(), Some(before));
        attempt.lab = Some(Box::new(fields));
        self.journal.finish(attempt.clone());
        self.journal.sync().map(|()| attempt)
    }

    pub async fn close(self) -> Result<()> {
        let synced = self.journal.sync();
        self.link.close().await;
        synced
    }
}

/// Writes the row of an attempt that `error` stopped before anything was sent.
pub fn not_sent(journal: &Journal, intent: Intent, error: &anyhow::Error) -> Result<Attempt> {
    let mut attempt = Attempt::new(
        journal.intend(intent)?.into_inner(),
        Answer::NotSent(format!("{error:#}")),
    );
    attempt.lab = Some(lab::row_fields());
    if Exit::of(error) == Exit::Setup {
        attempt.api_outcome = ApiOutcome::FixtureNotReady;
    }
    journal.finish(attempt.clone());
    journal.sync().map(|()| attempt)
}

fn has_consumers(consumers: u32) -> String {
    format!(
        "queue {} has {}",
        lab::QUEUE,
        count(consumers as usize, "consumer")
    )
}
