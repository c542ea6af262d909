//! The models of all vhosts, joined by their links.

use super::{LinkId, LinkPlan};
use crate::{
    model::{Model, QueueId},
    topology::{QueueName, VhostId},
};
use std::{
    collections::{HashMap, HashSet},
    sync::OnceLock,
};

pub struct NetworkModel<'t> {
    pub plan: &'t LinkPlan<'t>,
    /// Each is built when it is first needed.
    vhosts: Vec<OnceLock<LinkedVhost<'t>>>,
}

struct LinkedVhost<'t> {
    model: Model<'t>,
    /// The links that consume a queue.
    consumers: HashMap<QueueId, Vec<LinkId>>,
    private_queues: HashSet<QueueId>,
}

impl<'t> NetworkModel<'t> {
    pub fn new(plan: &'t LinkPlan<'t>) -> NetworkModel<'t> {
        NetworkModel {
            plan,
            vhosts: plan.topologies.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    /// The model of `vhost` with the queues, exchanges and bindings that links declare there.
    pub fn model(&self, vhost: VhostId) -> &Model<'t> {
        &self.vhost(vhost).model
    }

    /// One for each vhost, in their order.
    pub fn models(&self) -> Vec<&Model<'t>> {
        (0..self.vhosts.len()).map(|id| self.model(id)).collect()
    }

    /// The links that consume `queue`, or may do so.
    pub fn links_from(&self, vhost: VhostId, queue: QueueId) -> &[LinkId] {
        let links = self.vhost(vhost).consumers.get(&queue);
        links.map_or(&[], Vec::as_slice)
    }

    /// Whether a link declares `queue` for itself. The model has made up its name.
    pub fn is_private(&self, vhost: VhostId, queue: QueueId) -> bool {
        self.vhost(vhost).private_queues.contains(&queue)
    }

    /// How a case that is published in `from` names `queue` of `vhost`.
    pub fn queue_name(&self, from: VhostId, vhost: VhostId, queue: QueueId) -> QueueName {
        let name = self.model(vhost).queues[queue].name;
        QueueName::new(self.plan.network.name_from(from, vhost), name)
    }

    /// The vhost of a queue that a case names, which is published in `from`.
    pub fn vhost_of(&self, from: VhostId, queue: &QueueName) -> Option<VhostId> {
        match &queue.vhost {
            Some(name) => self.plan.network.find(name),
            None => Some(from),
        }
    }

    fn vhost(&self, id: VhostId) -> &LinkedVhost<'t> {
        self.vhosts[id].get_or_init(|| LinkedVhost::new(self.plan, id))
    }
}

impl<'t> LinkedVhost<'t> {
    fn new(plan: &'t LinkPlan<'t>, vhost: VhostId) -> LinkedVhost<'t> {
        let mut intakes = Vec::new();
        for (id, link) in plan.links.iter().enumerate() {
            let here = link.intakes.iter().filter(|intake| intake.vhost == vhost);
            intakes.extend(here.map(|intake| (id, intake)));
        }
        let mut linked = LinkedVhost {
            model: Model::new(&plan.topologies[vhost], plan.series),
            consumers: HashMap::new(),
            private_queues: HashSet::new(),
        };
        for (id, intake) in intakes {
            let Some(queue) = linked.model.queue(&intake.queue) else {
                continue;
            };
            linked.consumers.entry(queue).or_default().push(id);
            if intake.is_private {
                linked.private_queues.insert(queue);
            }
        }
        linked
    }
}
