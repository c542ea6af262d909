//! The connections through which probes are published: one for each user and protocol.

use crate::{
    broker::{
        Address, Broker,
        amqp::{Connection, NoAccessToVhost, Publisher},
        mqtt,
        users::{SandboxUsers, TestUsers, production_vhost},
    },
    contract::Message,
    engine::IndexedCase,
    evidence::OnDisk,
    history::{Answer, Intent},
    topology::Topology,
};
use anyhow::Result;
use futures_util::future::join_all;
use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
};

/// How many clients publish side by side, and how many stay connected in between.
pub const MAX_CLIENTS: usize = 32;

/// Each MQTT publish that is in flight has a connection to itself.
const MAX_MQTT_CONNECTIONS: usize = 2;

/// Who publishes a message, and how. The default is the run's own AMQP connection.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientKey {
    user: Option<String>,
    uses_mqtt: bool,
}

/// The clients of one sandbox, apart from the run's own connection.
pub struct Clients<'a> {
    users: &'a TestUsers,
    sandbox: &'a Address,
    /// The name of the vhost that the sandbox is a clone of.
    vhost: &'a str,
    mqtt_port: Option<u16>,
    idle: RefCell<HashMap<ClientKey, Client>>,
}

pub enum Client {
    Amqp {
        connection: Box<Connection>,
        channels: IdleChannels,
    },
    Mqtt {
        target: Box<mqtt::Target>,
        idle: RefCell<Vec<mqtt::Publisher>>,
    },
    /// It could not connect, and this is the answer for each of its messages.
    Unconnected(Answer),
}

/// The channels of one connection that have nothing in flight.
#[derive(Default)]
pub struct IdleChannels(RefCell<Vec<Publisher>>);

impl ClientKey {
    pub fn of(message: &Message) -> ClientKey {
        ClientKey {
            user: message.user.clone(),
            uses_mqtt: message.mqtt.is_some(),
        }
    }
}

impl<'a> Clients<'a> {
    /// Creates the users that `cases` name, with the permissions that `topology` gives them.
    pub async fn prepare(
        users: &'a TestUsers,
        broker: &Broker,
        topology: &'a Topology,
        sandbox: &'a Address,
        cases: &[IndexedCase<'_>],
    ) -> Result<Clients<'a>> {
        let names: BTreeSet<_> = cases
            .iter()
            .filter_map(|indexed| indexed.case.message.user.as_deref())
            .collect();
        if !names.is_empty() {
            let wanted = SandboxUsers {
                topology,
                sandbox,
                users: names.into_iter().collect(),
            };
            users.create(broker, &[wanted]).await?;
        }
        Ok(Clients {
            users,
            sandbox,
            vhost: production_vhost(topology),
            mqtt_port: broker.mqtt_port,
            idle: RefCell::default(),
        })
    }

    /// Connects, unless [`Clients::put_back`] has kept such a client.
    pub async fn take(&self, key: &ClientKey) -> Client {
        let idle = self.idle.borrow_mut().remove(key);
        match idle {
            Some(client) => client,
            None => self.connect(key).await.unwrap_or_else(Client::Unconnected),
        }
    }

    pub async fn put_back(&self, key: ClientKey, client: Client) {
        if self.idle.borrow().len() < MAX_CLIENTS {
            self.idle.borrow_mut().insert(key, client);
        } else {
            client.close().await;
        }
    }

    pub async fn close(&self) {
        join_all(self.idle.take().into_values().map(Client::close)).await;
    }

    async fn connect(&self, key: &ClientKey) -> Result<Client, Answer> {
        let not_sent = |why: &str| Answer::NotSent(why.into());
        let address = match &key.user {
            Some(user) => {
                let login = self.users.login(user);
                let login = login.ok_or_else(|| not_sent("its user was not created"))?;
                login.at(self.sandbox)
            }
            None => self.sandbox.clone(),
        };
        if key.uses_mqtt {
            let port = self.mqtt_port;
            let target = mqtt::Target {
                address,
                port: port.ok_or_else(|| not_sent("the node has no MQTT plugin"))?,
                may_be_refused: key.user.is_some(),
            };
            return Ok(Client::Mqtt {
                target: Box::new(target),
                idle: RefCell::default(),
            });
        }
        match Connection::open(&address).await {
            Ok(connection) => Ok(Client::Amqp {
                connection: Box::new(connection),
                channels: IdleChannels::default(),
            }),
            Err(error) => match error.downcast::<NoAccessToVhost>() {
                Ok(refusal) => Err(Answer::Disconnected(refusal.reply_text)),
                Err(error) => Err(not_sent(&error.to_string())),
            },
        }
    }

    /// Publishes with the names that users have on the node, and answers with the real ones.
    pub async fn publish(
        &self,
        client: &Client,
        intent: &OnDisk<Intent>,
        message: &Message,
    ) -> Answer {
        let renamed = self.with_user_id_on_node(message);
        let sent = renamed.as_ref().unwrap_or(message);
        let mut answer = client.publish(intent, sent).await;
        if let Answer::ChannelClosed { text, .. } | Answer::Disconnected(text) = &mut answer {
            *text = text.replace(self.sandbox.vhost(), self.vhost);
            let named = message.user.iter().chain(&message.properties.user_id);
            for user in named {
                if let Some(login) = self.users.login(user) {
                    *text = text.replace(login.name(), user);
                }
            }
        }
        answer
    }

    /// `None` unless the message has the `user_id` of a user that has another name on the node.
    pub fn with_user_id_on_node(&self, message: &Message) -> Option<Message> {
        let user_id = message.properties.user_id.as_deref()?;
        let login = self.users.login(user_id)?;
        if login.name() == user_id {
            return None;
        }
        let mut renamed = message.clone();
        renamed.properties.user_id = Some(login.name().to_owned());
        Some(renamed)
    }
}

impl Client {
    /// How many of `wanted` messages it can have in flight.
    pub fn in_flight(&self, wanted: usize) -> usize {
        match self {
            Client::Amqp { connection, .. } => connection.channels(wanted),
            Client::Mqtt { .. } => wanted.min(MAX_MQTT_CONNECTIONS),
            Client::Unconnected(_) => 1,
        }
    }

    async fn publish(&self, intent: &OnDisk<Intent>, message: &Message) -> Answer {
        match self {
            Client::Amqp {
                connection,
                channels,
            } => channels.publish(connection, intent, message).await,
            Client::Mqtt { target, idle } => publish_over_mqtt(target, idle, intent, message).await,
            Client::Unconnected(answer) => answer.clone(),
        }
    }

    async fn close(self) {
        if let Client::Amqp { connection, .. } = self {
            connection.close().await;
        }
    }
}

async fn publish_over_mqtt(
    target: &mqtt::Target,
    idle: &RefCell<Vec<mqtt::Publisher>>,
    intent: &OnDisk<Intent>,
    message: &Message,
) -> Answer {
    let connected = idle.borrow_mut().pop();
    let publisher = match connected {
        Some(publisher) => publisher,
        None => match target.connect().await {
            Ok(publisher) => publisher,
            Err(answer) => return answer,
        },
    };
    let topic = message.mqtt.as_deref().unwrap_or_default();
    let (answer, reusable) = publisher.publish(target, topic, intent, message).await;
    idle.borrow_mut().extend(reusable);
    answer
}

impl IdleChannels {
    /// A refusal closes only the channel that this publish has to itself.
    pub async fn publish(
        &self,
        connection: &Connection,
        intent: &OnDisk<Intent>,
        message: &Message,
    ) -> Answer {
        let idle = self.0.borrow_mut().pop();
        let publisher = match idle {
            Some(publisher) => publisher,
            None => match connection.publisher().await {
                Ok(publisher) => publisher,
                Err(error) => return Answer::NotSent(error.to_string()),
            },
        };
        let (answer, reusable) = publisher.publish(intent, message).await;
        self.0.borrow_mut().extend(reusable);
        answer
    }
}
