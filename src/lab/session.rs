//! One connection to the lab's vhost, over which the queue is counted and the fixture rebuilt.

use super::{
    fixture,
    interference::{self, Interference},
};
use crate::{
    broker::{
        Broker, Kind,
        amqp::{Channel, Connection, NoSuchVhost},
        api::Api,
        live, vhost,
        witness::{Witness, other_cluster},
    },
    error,
    evidence::Journal,
    history::{QueueSnapshot, Record, now},
    progress::say,
    topology::ObjectKey,
};
use anyhow::{Context, Result};

pub struct Session<'a> {
    pub journal: &'a Journal,
    pub connection: Connection,
    pub channel: Channel,
    broker: &'a Broker,
    /// The latest check of the topology. `None` once the management API could not be read.
    topology: Option<TopologyCheck>,
}

/// What the management API showed of the lab's vhost.
struct TopologyCheck {
    interference: Vec<Interference>,
    /// `None` if the queue does not exist.
    queue_type: Option<String>,
    foreign_object: Option<ObjectKey>,
}

impl TopologyCheck {
    async fn run(api: &Api, broker: &Broker) -> Result<TopologyCheck> {
        let topology = live::read(api, broker.address.vhost()).await?.topology;
        let queue = interference::lab_queue(&topology);
        Ok(TopologyCheck {
            interference: interference::in_topology(&topology),
            queue_type: queue.map(|queue| topology.queue_type(queue).to_owned()),
            foreign_object: interference::foreign_object(&topology),
        })
    }
}

/// The queue and its surroundings at one moment.
pub struct QueueState {
    /// The record of it, which has the interference as sentences.
    pub snapshot: QueueSnapshot,
    pub interference: Vec<Interference>,
}

pub struct Reset {
    /// How many messages went with the old queue.
    pub discarded_messages: u32,
    pub new_queue: QueueState,
}

impl<'a> Session<'a> {
    /// Connects for a command that needs the fixture to exist. If that fails, the state of the
    /// fixture is unknown.
    pub async fn open(journal: &'a Journal, broker: &'a Broker) -> Result<Session<'a>> {
        match Connection::open(&broker.address).await {
            Ok(connection) => Session::start(journal, broker, connection).await,
            Err(cause) if cause.is::<NoSuchVhost>() => Err(error::no_answer(format!(
                "{cause:#}; run `routeproof reset`"
            ))),
            Err(cause) => Err(error::no_answer(format!("{cause:#}"))),
        }
    }

    /// Connects for a command that builds the fixture. It creates the vhost if this user may.
    pub async fn open_creating_vhost(
        journal: &'a Journal,
        broker: &'a Broker,
    ) -> Result<Session<'a>> {
        let connection = match Connection::open(&broker.address).await {
            Ok(connection) => connection,
            Err(refusal) => match &broker.api {
                Some(api) if refusal.is::<NoSuchVhost>() => {
                    vhost::create_disposable(api, &broker.address, "routeproof-lab, disposable")
                        .await
                        .with_context(|| {
                            format!("{refusal}, and it could not be created; see broker-lab.sh")
                        })?
                }
                _ => return Err(refusal),
            },
        };
        Session::start(journal, broker, connection).await
    }

    async fn start(
        journal: &'a Journal,
        broker: &'a Broker,
        connection: Connection,
    ) -> Result<Session<'a>> {
        let (channel, topology) = tokio::join!(
            connection.channel(),
            first_topology_check(broker, &connection)
        );
        let mut session = Session {
            journal,
            channel: channel?,
            connection,
            broker,
            topology: None,
        };
        match topology? {
            FirstCheck::Done(topology) => session.topology = Some(topology),
            FirstCheck::NotPossible { reason } => session.stop_checking_topology(&reason),
        }
        Ok(session)
    }

    pub fn is_topology_checked(&self) -> bool {
        self.topology.is_some()
    }

    /// The lab works without the management API, and says what it did not check.
    fn stop_checking_topology(&mut self, reason: &str) {
        self.topology = None;
        say(&format!("warning: the topology was not checked: {reason}"));
        self.journal
            .note(format!("The lab's topology was not checked: {reason}"));
    }

    /// Reads the topology again, unless that has failed before.
    pub async fn recheck_topology(&mut self) {
        if self.is_topology_checked()
            && let Some(api) = &self.broker.api
        {
            match TopologyCheck::run(api, self.broker).await {
                Ok(topology) => self.topology = Some(topology),
                Err(error) => self.stop_checking_topology(&format!("{error:#}")),
            }
        }
    }

    /// Counts the queue, and records that with the latest check of the topology. `phase` is the
    /// label of the record.
    pub async fn inspect_queue(&self, phase: &str) -> Result<QueueState> {
        let Some(depth) = self.channel.depth(fixture::QUEUE).await? else {
            return Err(error::setup(format!(
                "queue {} is missing; run `routeproof reset`",
                fixture::QUEUE
            )));
        };
        let topology = self.topology.as_ref();
        let mut found = topology.map_or_else(Vec::new, |check| check.interference.clone());
        if depth.consumers > 0 {
            found.push(Interference::Consumers(depth.consumers));
        }
        let snapshot = QueueSnapshot {
            ts: now(),
            batch: fixture::BATCH.into(),
            phase: phase.into(),
            exchange: fixture::EXCHANGE.into(),
            queue: fixture::QUEUE.into(),
            queue_type: topology.and_then(|check| check.queue_type.clone()),
            binding_key: fixture::BINDING_KEY.into(),
            message_count: depth.messages,
            consumer_count: depth.consumers,
            topology_checked: self.is_topology_checked(),
            interference: interference::sentences(&found),
        };
        self.journal.record(Record::Queue(snapshot.clone()));
        Ok(QueueState {
            snapshot,
            interference: found,
        })
    }

    /// Deletes the fixture and declares it again.
    pub async fn reset(&mut self, phase: &str) -> Result<Reset> {
        let discarded_messages = match self.channel.depth(fixture::QUEUE).await? {
            Some(depth) if depth.consumers > 0 => {
                let consumers = Interference::Consumers(depth.consumers);
                return Err(error::interference(format!(
                    "{consumers}; nothing was deleted"
                )));
            }
            Some(depth) => depth.messages,
            None => {
                // The broker closes a channel that asks for a missing queue.
                self.channel = self.connection.channel().await?;
                0
            }
        };
        self.refuse_vhost_in_other_use(discarded_messages).await?;
        if discarded_messages > 0 && !self.is_topology_checked() {
            self.refuse_foreign_first_message().await?;
        }
        self.journal.record(Record::Reset { discarded_messages });
        self.journal.sync()?;
        self.channel
            .rebuild(fixture::EXCHANGE, fixture::QUEUE, fixture::BINDING_KEY)
            .await?;
        self.recheck_topology().await;

        let mut new_queue = self.inspect_queue(phase).await?;
        if new_queue.snapshot.message_count > 0 {
            new_queue.interference.push(Interference::MessageAfterReset);
            new_queue.snapshot.interference = interference::sentences(&new_queue.interference);
        }
        Ok(Reset {
            discarded_messages,
            new_queue,
        })
    }

    /// Fails if the vhost shows signs of an application, whose queue may have the name of the
    /// lab's. `queued_messages` is how many that queue holds.
    pub async fn refuse_vhost_in_other_use(&self, queued_messages: u32) -> Result<()> {
        let refusal = |sign: String| {
            error::interference(format!(
                "this vhost is in use for something else ({sign}); \
                 nothing was created, taken or deleted"
            ))
        };
        if let Some(topology) = &self.topology
            && let Some(object) = &topology.foreign_object
        {
            return Err(refusal(format!("it has {object}")));
        }
        // This sign shows without the management API too.
        if queued_messages > 0 && !self.connection.has_exchange(fixture::EXCHANGE).await? {
            return Err(refusal(format!(
                "queue {} holds messages, and there is no exchange {}",
                fixture::QUEUE,
                fixture::EXCHANGE
            )));
        }
        Ok(())
    }

    /// Without the topology, only its messages show whose queue this is. The first is looked at,
    /// and put back.
    async fn refuse_foreign_first_message(&self) -> Result<()> {
        let Some(first) = self.channel.get(fixture::QUEUE).await? else {
            return Ok(());
        };
        self.channel.requeue(first.tag).await?;
        if fixture::is_the_labs(&first) {
            return Ok(());
        }
        Err(error::interference(format!(
            "queue {} holds a foreign message, and the topology was not checked, so this vhost \
             may be in use for something else; nothing was deleted",
            fixture::QUEUE
        )))
    }

    /// Puts what was recorded on disk, and closes the connection even if that fails.
    pub async fn close(self) -> Result<()> {
        let synced = self.journal.sync();
        self.connection.close().await;
        synced
    }
}

enum FirstCheck {
    Done(TopologyCheck),
    NotPossible { reason: String },
}

/// An API that cannot be read is no error. One that belongs to another cluster is.
async fn first_topology_check(broker: &Broker, connection: &Connection) -> Result<FirstCheck> {
    let Some(api) = &broker.api else {
        return Ok(FirstCheck::NotPossible {
            reason: "no management API is known; name it with --api-url".into(),
        });
    };
    let (is_same_cluster, topology) = tokio::join!(
        is_same_cluster(api, broker, connection),
        TopologyCheck::run(api, broker)
    );
    match (is_same_cluster, topology) {
        (Ok(false), _) => Err(other_cluster(&broker.address, api)),
        (Ok(true), Ok(topology)) => Ok(FirstCheck::Done(topology)),
        (Err(error), _) | (_, Err(error)) => Ok(FirstCheck::NotPossible {
            reason: format!("{error:#}"),
        }),
    }
}

/// Whether `api` sees a queue that is declared over `connection`. A private node needs no such
/// test, since routeproof chose both of its addresses.
async fn is_same_cluster(api: &Api, broker: &Broker, connection: &Connection) -> Result<bool> {
    if broker.kind != Kind::Named {
        return Ok(true);
    }
    let channel = connection.channel().await?;
    let witness = Witness::declare(&channel).await?;
    let is_seen = witness.is_seen(api, &broker.address).await;
    // Nothing needs to wait for the removal. The queue is exclusive, so the close of the connection
    // does not return while it exists.
    tokio::spawn(async move { witness.remove(&channel).await });
    is_seen
}
