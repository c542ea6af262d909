//! A vhost that is routeproof's to fill and to empty. Nothing else can be imported into or deleted.

use super::{
    Address, Broker, Kind,
    amqp::{Channel, Connection, NoSuchVhost},
    api::{Api, Refusal},
    import, live,
    live::Live,
    vhost,
    vhost::MARK,
    witness::{Witness, other_cluster},
};
use crate::{error, topology::Topology};
use anyhow::Result;
use serde_json::{Value, json};
use std::{cell::RefCell, collections::BTreeMap};
use uuid::Uuid;

pub struct Sandbox {
    pub address: Address,
    pub(super) api: Api,
    pub(super) is_lent: bool,
    link: Connection,
    channel: Channel,
    /// Shows others that the sandbox is in use.
    witness: Witness,
}

/// What has been created on brokers that outlast the run. It is kept apart from the work, which a signal abandons.
#[derive(Default)]
pub struct Cleanup(RefCell<Vec<Claim>>);

#[derive(Clone)]
struct Claim {
    api: Api,
    vhost: String,
    objects: usize,
    /// In a lent vhost these objects are deleted, and the vhost stays.
    lent: Option<Topology>,
}

impl Sandbox {
    /// A new vhost for `topology`, or the `lent` one if it is empty.
    pub async fn create(
        broker: &Broker,
        lent: Option<&str>,
        topology: &Topology,
        cleanup: &Cleanup,
    ) -> Result<Sandbox> {
        let api = broker.api()?;
        let vhost = lent.map_or_else(
            || format!("{MARK}-{}", Uuid::new_v4().simple()),
            str::to_owned,
        );
        let address = broker.address.in_vhost(&vhost)?;
        let mut claim = Claim {
            api: api.clone(),
            vhost,
            objects: topology.size(),
            lent: None,
        };
        if lent.is_some() {
            let sandbox = Sandbox::enter(address, api, true).await?;
            if let Err(error) = sandbox.require_empty().await {
                sandbox.leave().await;
                return Err(error);
            }
            claim.lent = Some(topology.clone());
            cleanup.0.borrow_mut().push(claim);
            return Ok(sandbox);
        }
        let kind = topology.default_queue_type.as_deref().unwrap_or("classic");
        let settings = json!({"tags": MARK, "description": "Disposable; see routeproof broker sweep", "default_queue_type": kind});
        let is_claimed = broker.kind != Kind::Throwaway;
        cleanup.0.borrow_mut().extend(is_claimed.then_some(claim));
        if let Err(error) = vhost::create(api, &address, &settings).await {
            if Refusal::status(&error) == Some(401) {
                cleanup.0.borrow_mut().pop_if(|_| is_claimed);
                let advice = "a sandbox needs the administrator tag, or an empty vhost lent with --sandbox-vhost";
                return Err(error.context(advice));
            }
            return Err(error);
        }
        let entered = Sandbox::enter(address.clone(), api, false).await;
        entered.map_err(|error| {
            if error.is::<NoSuchVhost>() {
                other_cluster(&address, api)
            } else {
                error
            }
        })
    }

    async fn enter(address: Address, api: &Api, is_lent: bool) -> Result<Sandbox> {
        let link = Connection::open(&address).await?;
        let channel = link.channel().await?;
        let witness = Witness::declare(&channel).await?;
        let sandbox = Sandbox {
            address,
            api: api.clone(),
            is_lent,
            link,
            channel,
            witness,
        };
        let seen = sandbox.witness.is_seen(api, &sandbox.address).await;
        if !matches!(seen, Ok(true)) {
            sandbox.leave().await;
            return Err(seen
                .err()
                .unwrap_or_else(|| other_cluster(&sandbox.address, api)));
        }
        Ok(sandbox)
    }

    /// Connects again after a restart of the node.
    pub async fn reenter(&mut self) -> Result<()> {
        *self = Sandbox::enter(self.address.clone(), &self.api, self.is_lent).await?;
        Ok(())
    }

    async fn require_empty(&self) -> Result<()> {
        let vhost = self.address.vhost();
        // A federation upstream or a shovel would act on the clone. Who may not list them may set no policy either.
        let parameters: Vec<Value> = match self
            .api
            .get("parameters?columns=vhost,component,name")
            .await
        {
            Err(error) if matches!(Refusal::status(&error), Some(401 | 403)) => Vec::new(),
            listed => listed?,
        };
        let parameters = parameters.iter().filter(|parameter| {
            parameter["vhost"] == vhost && parameter["component"] != "vhost-limits"
        });
        let name = |parameter: &Value| {
            ["component", "name"]
                .map(|key| parameter[key].as_str().unwrap_or("?"))
                .join(" ")
        };
        let mut held = self
            .read()
            .await?
            .topology
            .objects()
            .map(|object| object.to_string())
            .collect::<Vec<_>>();
        held.extend(parameters.map(name));
        if held.is_empty() {
            return Ok(());
        }
        let shown =
            held[..held.len().min(3)].join(", ") + if held.len() > 3 { " and more" } else { "" };
        Err(error::setup(format!(
            "the lent vhost `{vhost}` is not empty, and was left as it is: it holds {shown}"
        )))
    }

    /// Imports `topology`, and reads it back. A refusal, open or silent, is a violation.
    pub async fn fill(&self, topology: &Topology) -> Result<Live> {
        let live = import::import(self, topology).await?;
        // The node that takes our publishes applies changes in order, so once it has made this one it has every binding.
        Witness::declare(&self.channel)
            .await?
            .remove(&self.channel)
            .await?;
        Ok(live)
    }

    pub async fn read(&self) -> Result<Live> {
        let mut live = live::read(&self.api, self.address.vhost()).await?;
        live.leave_out(|queue| queue == self.witness.name);
        Ok(live)
    }

    /// The sandbox's state on each running node of the cluster.
    pub async fn nodes(&self) -> Result<BTreeMap<String, String>> {
        let vhost = self.address.vhost();
        // Only an administrator may ask for one vhost, which is much cheaper on a broker that has many.
        let own = match self.is_lent {
            true => live::vhosts(&self.api)
                .await?
                .into_iter()
                .find(|listed| listed.name == vhost),
            false => match self
                .api
                .get(&format!("{}?disable_stats=true", vhost::path(vhost)))
                .await
            {
                Err(error) if Refusal::status(&error) == Some(404) => None,
                found => Some(found?),
            },
        };
        Ok(own
            .ok_or_else(|| error::interference("the sandbox vhost was deleted during the run"))?
            .cluster_state)
    }

    /// Adds or removes the binding of an exchange to a queue with a key.
    pub async fn set_binding(&self, binding: [&str; 3], bound: bool) -> Result<()> {
        self.channel.set_binding(binding, bound).await
    }

    /// Closes our connection. [`Cleanup::run`] does the rest.
    pub async fn leave(&self) {
        let _ = self.witness.remove(&self.channel).await;
        self.link.close().await;
    }
}

impl Cleanup {
    /// Deletes what was created, and says what could not be.
    pub async fn run(&self) -> Vec<String> {
        let mut failures = Vec::new();
        // A claim is dropped only once it is settled, in case a signal abandons this very call.
        while let Some(Claim {
            api,
            vhost,
            objects,
            lent,
        }) = self.last()
        {
            let (removed, remedy) = match lent {
                Some(topology) => (
                    import::remove(&api, &vhost, &topology).await,
                    "empty it by hand",
                ),
                None => (
                    api.delete(&vhost::path(&vhost), objects).await,
                    "`routeproof broker sweep` removes it",
                ),
            };
            failures.extend(
                removed.err().map(|error| {
                    format!("the sandbox {vhost} may be left behind; {remedy}: {error}")
                }),
            );
            self.0.borrow_mut().pop();
        }
        failures
    }

    fn last(&self) -> Option<Claim> {
        self.0.borrow().last().cloned()
    }
}
