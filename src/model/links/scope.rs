//! How far a message is followed: within its vhost, or across links.

use super::{NetworkHop, NetworkJourney, NetworkModel, Passage, RestingCopy};
use crate::{
    contract::Message,
    model::{
        Model, QueueId,
        envelope::Envelope,
        journey::{Hop, Journey, PredictedHop},
    },
    rabbitmq::Action,
    topology::{QueueName, VhostId, VhostName},
};

/// The id that the only vhost of [`Scope::Vhost`] has in its journeys.
const ONLY_VHOST: VhostId = 0;

/// The analyses of a case ask this, and so serve cases with and without `links = true` alike.
#[derive(Clone, Copy)]
pub enum Scope<'m, 't> {
    /// No link runs. Each hop is one passage.
    Vhost(&'m Model<'t>),
    /// Links run, and the message is published in `start`.
    Network {
        network: &'m NetworkModel<'t>,
        start: VhostId,
    },
}

impl<'m, 't> From<&'m Model<'t>> for Scope<'m, 't> {
    fn from(model: &'m Model<'t>) -> Self {
        Scope::Vhost(model)
    }
}

impl<'m, 't> Scope<'m, 't> {
    pub fn network(self) -> Option<&'m NetworkModel<'t>> {
        match self {
            Scope::Vhost(_) => None,
            Scope::Network { network, .. } => Some(network),
        }
    }

    /// The vhost in which the message is published.
    pub fn start(self) -> VhostId {
        match self {
            Scope::Vhost(_) => ONLY_VHOST,
            Scope::Network { start, .. } => start,
        }
    }

    pub fn model(self, vhost: VhostId) -> &'m Model<'t> {
        match self {
            Scope::Vhost(model) => model,
            Scope::Network { network, .. } => network.model(vhost),
        }
    }

    /// The models of all vhosts within the scope.
    pub fn models(self) -> Vec<&'m Model<'t>> {
        match self {
            Scope::Vhost(model) => vec![model],
            Scope::Network { network, .. } => network.models(),
        }
    }

    /// As [`NetworkModel::is_private`].
    pub fn is_private(self, vhost: VhostId, queue: QueueId) -> bool {
        self.network()
            .is_some_and(|network| network.is_private(vhost, queue))
    }

    /// `None` for a vhost that lies outside the scope, or does not exist.
    pub fn vhost_of(self, queue: &QueueName) -> Option<VhostId> {
        match self {
            Scope::Vhost(_) => queue.local().map(|_| ONLY_VHOST),
            Scope::Network { network, start } => network.vhost_of(start, queue),
        }
    }

    /// `None` for the vhost in which the message is published.
    pub fn vhost_name(self, vhost: VhostId) -> Option<VhostName> {
        let network = &self.network()?.plan.network;
        network.name_from(self.start(), vhost)
    }

    pub fn travel<'a>(
        self,
        message: &'a Message,
        steps: &[(Action, QueueName)],
    ) -> NetworkJourney<'a>
    where
        't: 'a,
    {
        match self {
            Scope::Vhost(model) => model.travel(message, by_name(steps), None).into(),
            Scope::Network { network, start } => network.travel(start, message, steps),
        }
    }

    /// The journey under each choice of hash and random exchanges. If there are too many, it is the
    /// one journey that ends as uncertain where an exchange first picks. Never empty.
    pub fn journeys<'a>(
        self,
        message: &'a Message,
        steps: &[(Action, QueueName)],
    ) -> Vec<NetworkJourney<'a>>
    where
        't: 'a,
    {
        let choices = match self {
            Scope::Vhost(model) => {
                let journeys = model.choices(message, by_name(steps), None);
                journeys.map(|all| all.into_iter().map(NetworkJourney::from).collect())
            }
            Scope::Network { network, start } => network.choices(start, message, steps, None),
        };
        choices.unwrap_or_else(|| vec![self.travel(message, steps)])
    }

    pub fn depart<'a>(
        self,
        vhost: VhostId,
        queue: QueueId,
        envelope: &Envelope<'a>,
        action: Action,
    ) -> NetworkHop<'a>
    where
        't: 'a,
    {
        match self {
            Scope::Vhost(model) => model.depart(queue, envelope, action, None).into(),
            Scope::Network { network, .. } => network.depart(vhost, queue, envelope, action),
        }
    }

    pub fn predicted_hop(self, hop: &NetworkHop) -> PredictedHop {
        match (self, hop.passages.first()) {
            (Scope::Network { network, start }, _) => network.predicted_hop(start, hop),
            (Scope::Vhost(model), Some(passage)) => model.predicted_hop(&passage.hop),
            (Scope::Vhost(_), None) => PredictedHop {
                fate: hop.fate,
                copies: Vec::new(),
            },
        }
    }
}

fn by_name(steps: &[(Action, QueueName)]) -> impl Iterator<Item = (Action, &str)> + Clone {
    steps
        .iter()
        .map(|(action, queue)| (*action, queue.name.as_str()))
}

impl<'a> From<Journey<'a>> for NetworkJourney<'a> {
    fn from(journey: Journey<'a>) -> Self {
        NetworkJourney {
            start: ONLY_VHOST,
            outcome: journey.outcome,
            hops: journey.hops.into_iter().map(NetworkHop::from).collect(),
        }
    }
}

impl<'a> From<Hop<'a>> for NetworkHop<'a> {
    fn from(hop: Hop<'a>) -> Self {
        let copies = hop.copies.iter().map(|(queue, envelope)| RestingCopy {
            vhost: ONLY_VHOST,
            queue: *queue,
            envelope: envelope.clone(),
            passage: 0,
        });
        NetworkHop {
            fate: hop.fate,
            crossings: Vec::new(),
            copies: copies.collect(),
            uncertainty: hop.uncertainty.clone(),
            passages: vec![Passage {
                vhost: ONLY_VHOST,
                hop,
                after: None,
            }],
        }
    }
}
