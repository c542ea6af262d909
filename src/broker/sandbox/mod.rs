//! A vhost that is routeproof's to fill and to empty. Nothing else can be imported into or deleted.

mod cleanup;

pub use cleanup::Cleanup;

use super::{
    Address, Broker, Kind,
    additions::{Additions, has_operator_policy},
    amqp::{Channel, Connection, NoSuchVhost, QueueBinding},
    api::{Api, Refusal, segment},
    import::{Created, Import},
    links::{LinkSandbox, is_link_object},
    live::{self, Live, NodeStates},
    vhost,
    witness::{Witness, other_cluster},
};
use crate::{
    error,
    rabbitmq::QueueType,
    topology::{Object, ObjectKey, Policy, Queue, Topology},
};
use anyhow::Result;
use cleanup::Extent;
use futures_util::future::try_join_all;
use serde_json::Value;
use tracing::debug;

/// How many objects the error about a lent vhost that is not empty names.
const MAX_OBJECTS_SHOWN: usize = 3;

/// How many classic queues of a sandbox are deleted at once. More gain nothing.
const MAX_CONCURRENT_DELETES: usize = 8;

pub struct Sandbox {
    pub address: Address,
    api: Api,
    origin: Origin,
    connection: Connection,
    channel: Channel,
    /// It also shows `broker sweep` that the sandbox is in use.
    witness: Witness,
    /// What must be deleted from a lent vhost.
    created: Created,
}

/// A sandbox after the import.
pub struct Filled {
    pub live: Live,
    /// The part of it that was not imported.
    pub additions: Additions,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// This run created the vhost.
    Created,
    /// This run created the vhost on a private node.
    CreatedForLinks,
    /// The vhost is the user's, and was empty.
    Lent,
}

impl Sandbox {
    /// A new vhost for `topology`, or the lent one if it is empty.
    pub async fn create(
        broker: &Broker,
        lent_vhost: Option<&str>,
        topology: &Topology,
        cleanup: &Cleanup,
    ) -> Result<Sandbox> {
        match lent_vhost {
            Some(vhost) => Sandbox::in_lent_vhost(broker, vhost, topology, cleanup).await,
            None => Sandbox::in_new_vhost(broker, topology, Origin::Created, cleanup).await,
        }
    }

    /// A new vhost in which links may run. A broker that the user names never gets one.
    pub async fn create_for_links(
        broker: &Broker,
        topology: &Topology,
        cleanup: &Cleanup,
    ) -> Result<Sandbox> {
        if broker.kind == Kind::Named {
            return Err(error::setup("links are created only on a private node"));
        }
        Sandbox::in_new_vhost(broker, topology, Origin::CreatedForLinks, cleanup).await
    }

    /// `None` unless the sandbox was created for links.
    pub fn for_links(&self) -> Option<LinkSandbox> {
        let vhost = self.address.vhost().to_owned();
        (self.origin == Origin::CreatedForLinks).then(|| LinkSandbox::new(self.api.clone(), vhost))
    }

    async fn in_lent_vhost(
        broker: &Broker,
        vhost: &str,
        topology: &Topology,
        cleanup: &Cleanup,
    ) -> Result<Sandbox> {
        debug!(vhost, "using a lent vhost as the sandbox");
        let api = broker.api()?;
        let sandbox = Sandbox::enter(broker.address.in_vhost(vhost)?, api, Origin::Lent).await?;
        if let Err(error) = sandbox.require_empty(topology).await {
            sandbox.leave().await;
            return Err(error);
        }
        let objects = Extent::Objects {
            address: Box::new(sandbox.address.clone()),
            created: sandbox.created.clone(),
        };
        cleanup.add(api, vhost, objects);
        Ok(sandbox)
    }

    async fn in_new_vhost(
        broker: &Broker,
        topology: &Topology,
        origin: Origin,
        cleanup: &Cleanup,
    ) -> Result<Sandbox> {
        let api = broker.api()?;
        let name = vhost::new_sandbox_name();
        let address = broker.address.in_vhost(&name)?;
        debug!(vhost = name, "creating a sandbox");
        // The removal is noted first, since a signal can come while the request is under way. A
        // throwaway node takes its vhosts with it.
        if broker.kind != Kind::Throwaway {
            let object_count = topology.size();
            cleanup.add(api, &name, Extent::WholeVhost { object_count });
        }
        let settings = vhost::sandbox_settings(topology);
        match vhost::create(api, &address, &settings).await {
            Err(error) if Refusal::status(&error) == Some(401) => {
                cleanup.forget(&name);
                return Err(error.context(
                    "a sandbox needs the administrator tag, \
                     or an empty vhost lent with --sandbox-vhost",
                ));
            }
            created => created?,
        }
        match Sandbox::enter(address.clone(), api, origin).await {
            Err(error) if error.is::<NoSuchVhost>() => Err(other_cluster(&address, api)),
            entered => entered,
        }
    }

    /// Connects to the vhost, and makes sure that `api` is of the same cluster.
    async fn enter(address: Address, api: &Api, origin: Origin) -> Result<Sandbox> {
        let connection = Connection::open(&address).await?;
        let channel = connection.channel().await?;
        let witness = Witness::declare(&channel).await?;
        let sandbox = Sandbox {
            address,
            api: api.clone(),
            origin,
            connection,
            channel,
            witness,
            created: Created::default(),
        };
        let error = match sandbox.witness.is_seen(api, &sandbox.address).await {
            Ok(true) => return Ok(sandbox),
            Ok(false) => other_cluster(&sandbox.address, api),
            Err(error) => error,
        };
        sandbox.leave().await;
        Err(error)
    }

    /// Connects again after a restart of the node.
    pub async fn reenter(&mut self) -> Result<()> {
        let entered = Sandbox::enter(self.address.clone(), &self.api, self.origin).await?;
        *self = Sandbox {
            created: self.created.clone(),
            ..entered
        };
        Ok(())
    }

    /// The broker may set operator policies in every vhost, so one counts only if the import of
    /// `topology` would replace it.
    async fn require_empty(&self, topology: &Topology) -> Result<()> {
        let parameters = self.parameter_names().await?;
        let found = self.read().await?.topology;
        let is_in_the_way = |object: &Object| match object {
            Object::OperatorPolicy(policy) => has_operator_policy(topology, &policy.name),
            _ => true,
        };
        let objects = found.objects().filter(is_in_the_way);
        let names = objects.map(|object| object.key().to_string());
        let held: Vec<_> = names.chain(parameters).collect();
        if held.is_empty() {
            return Ok(());
        }
        let shown = if held.len() > MAX_OBJECTS_SHOWN {
            format!("{} and more", held[..MAX_OBJECTS_SHOWN].join(", "))
        } else {
            held.join(", ")
        };
        Err(error::setup(format!(
            "the lent vhost `{}` is not empty, and was left as it is: it holds {shown}",
            self.address.vhost()
        )))
    }

    /// The vhost's runtime parameters, apart from its limits and operator policies. A federation
    /// upstream or a shovel would act on the clone.
    async fn parameter_names(&self) -> Result<Vec<String>> {
        let path = "parameters?columns=vhost,component,name";
        let parameters: Vec<Value> = match self.api.get(path).await {
            // A user who may not list them may set no policy either.
            Err(error) if matches!(Refusal::status(&error), Some(401 | 403)) => Vec::new(),
            listed => listed?,
        };
        let mut names = Vec::new();
        for parameter in &parameters {
            let component = parameter["component"].as_str().unwrap_or("?");
            let name = parameter["name"].as_str().unwrap_or("?");
            if parameter["vhost"] == self.address.vhost()
                && !matches!(component, "vhost-limits" | "operator_policy")
            {
                names.push(format!("{component} {name}"));
            }
        }
        Ok(names)
    }

    /// Imports `topology`, and reads it back. It fails if the broker refuses an object, whether
    /// openly or silently.
    pub async fn fill(&self, topology: &Topology) -> Result<Filled> {
        let preset = self.operator_policies().await?;
        let import = Import {
            api: &self.api,
            connection: &self.connection,
            created: &self.created,
            vhost: self.address.vhost(),
            witness: &self.witness,
            topology,
        };
        let live = match self.origin {
            Origin::Created | Origin::CreatedForLinks => import.in_bulk().await?,
            Origin::Lent => import.one_by_one().await?,
        };
        let additions = Additions::find(&preset, topology, &live.topology);
        for shard in &additions.shards {
            self.created.add(ObjectKey::Queue(shard.clone()));
        }
        // The node that takes our publishes applies changes in order, so once it has made one more
        // it has every binding.
        let last_change = Witness::declare(&self.channel).await?;
        last_change.remove(&self.channel).await?;
        Ok(Filled { live, additions })
    }

    async fn operator_policies(&self) -> Result<Vec<Policy>> {
        let path = format!("operator-policies/{}", segment(self.address.vhost()));
        self.api.get(&path).await
    }

    /// What links make for themselves is left out, since it comes and goes with them.
    pub async fn read(&self) -> Result<Live> {
        let vhost = self.address.vhost();
        let mut live = self.witness.read_vhost(&self.api, vhost).await?;
        if self.origin == Origin::CreatedForLinks {
            live.leave_out(is_link_object);
            let Topology {
                exchanges,
                bindings,
                ..
            } = &mut live.topology;
            exchanges.retain(|exchange| !is_link_object(&exchange.name));
            bindings.retain(|binding| !is_link_object(&binding.destination));
        }
        Ok(live)
    }

    /// The sandbox's state on each running node of the cluster.
    pub async fn nodes(&self) -> Result<NodeStates> {
        let name = self.address.vhost();
        let found = match self.origin {
            // Asking for one vhost is much cheaper on a broker that has many, but only an
            // administrator may.
            Origin::Created | Origin::CreatedForLinks => vhost::read(&self.api, name).await?,
            Origin::Lent => {
                let listed = live::vhosts(&self.api).await?;
                listed.into_iter().find(|vhost| vhost.name == name)
            }
        };
        match found {
            Some(vhost) => Ok(vhost.cluster_state),
            None => Err(error::interference(
                "the sandbox vhost was deleted during the run",
            )),
        }
    }

    pub async fn bind(&self, binding: QueueBinding<'_>) -> Result<()> {
        self.channel.bind(binding).await
    }

    pub async fn unbind(&self, binding: QueueBinding<'_>) -> Result<()> {
        self.channel.unbind(binding).await
    }

    /// Closes our connection. [`Cleanup::run`] does the rest.
    pub async fn leave(&self) {
        // If this fails, the broker deletes the queue with the connection.
        let _ = self.witness.remove(&self.channel).await;
        self.connection.close().await;
    }

    /// The same, but where `cleanup` is to delete the whole vhost, this first deletes the classic
    /// queues of `topology` side by side. RabbitMQ would delete them one after another, which takes
    /// three times as long.
    ///
    /// Other queues must be left to RabbitMQ. Deleting quorum queues side by side can corrupt a
    /// node's `names.dets`, after which no quorum queue of any vhost starts on that node.
    pub async fn leave_after_deleting(&self, topology: &Topology, cleanup: &Cleanup) {
        let is_answering = self.witness.remove(&self.channel).await.is_ok();
        if is_answering && cleanup.will_delete_vhost(self.address.vhost()) {
            // If this fails, the rest go with the vhost.
            let _ = self.delete_classic_queues(topology).await;
        }
        self.connection.close().await;
    }

    async fn delete_classic_queues(&self, topology: &Topology) -> Result<()> {
        let is_classic =
            |queue: &&Queue| topology.known_queue_type(queue) == Some(QueueType::Classic);
        let queues = Vec::from_iter(topology.queues.iter().filter(is_classic));
        let channel_count = self.connection.channels(MAX_CONCURRENT_DELETES);
        let share = queues.len().div_ceil(channel_count).max(1);
        let delete_in_turn = async |queues: &[&Queue]| {
            let channel = self.connection.channel().await?;
            for queue in queues {
                channel.delete_queue(&queue.name).await?;
            }
            anyhow::Ok(())
        };
        try_join_all(queues.chunks(share).map(delete_in_turn)).await?;
        Ok(())
    }
}
