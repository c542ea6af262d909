//! The vhosts of the throwaway node on which an application is recorded.

use crate::{
    broker::{
        Address, Broker, Kind,
        amqp::Connection,
        api::{Api, segment},
        import::{Created, Import},
        vhost,
        witness::Witness,
    },
    topology::Topology,
};
use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use std::collections::HashSet;
use tokio::sync::Mutex;

pub struct Vhosts {
    address: Address,
    api: Api,
    created: Mutex<HashSet<String>>,
}

impl Vhosts {
    /// Every client gets the node's one login. So that login is allowed to publish with the
    /// `user_id` of any other.
    pub async fn of(broker: &Broker) -> Result<Vhosts> {
        ensure!(
            broker.kind == Kind::Throwaway,
            "only a throwaway node is recorded on"
        );
        let api = broker.api()?.clone();
        let (user, password) = broker.address.credentials();
        let settings = json!({"password": password, "tags": "administrator,impersonator"});
        let path = format!("users/{}", segment(&user));
        api.change(Method::PUT, &path, &settings, 0).await?;
        Ok(Vhosts {
            address: broker.address.clone(),
            api,
            created: Mutex::default(),
        })
    }

    /// Creates the vhost `name` with `topology` in it. It fails if the broker refuses an object.
    pub async fn import(&self, name: &str, topology: &Topology) -> Result<()> {
        self.create(name, topology.default_queue_type.as_deref())
            .await?;
        let connection = Connection::open(&self.address.in_vhost(name)?).await?;
        let channel = connection.channel().await?;
        let witness = Witness::declare(&channel).await?;
        let import = Import {
            api: &self.api,
            connection: &connection,
            created: &Created::default(),
            vhost: name,
            witness: &witness,
            topology,
        };
        import.in_bulk().await?;
        witness.remove(&channel).await?;
        connection.close().await;
        Ok(())
    }

    /// Fails if the node has stopped.
    pub async fn require_running(&self) -> Result<()> {
        self.api.get::<Value>("whoami").await.map(drop)
    }

    /// Creates the vhost unless it exists.
    pub(super) async fn ensure(&self, name: &str) -> Result<()> {
        self.create(name, None).await
    }

    pub(super) fn address(&self) -> &Address {
        &self.address
    }

    /// The lock is held meanwhile, so that a second client waits until the vhost is ready.
    async fn create(&self, name: &str, default_queue_type: Option<&str>) -> Result<()> {
        let mut created = self.created.lock().await;
        if created.contains(name) {
            return Ok(());
        }
        let settings = json!({"default_queue_type": default_queue_type.unwrap_or("classic")});
        vhost::create(&self.api, &self.address.in_vhost(name)?, &settings)
            .await
            .with_context(|| format!("cannot create the vhost `{name}`"))?;
        created.insert(name.to_owned());
        Ok(())
    }
}
