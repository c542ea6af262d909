//! Why a queue got a copy or got none, where links lie on the way.

use super::{MissingCause, Reason, ReasonKind, UnexpectedCause, blame::Blame, missing, unexpected};
use crate::{
    model::{
        QueueId, Target,
        graph::add_reachable,
        links::{
            Crossing, CrossingResult, Link, LinkFault, LinkId, LinkName, NetworkHop, NetworkModel,
            Obstacle, Scope, UnlinkedCause,
        },
    },
    source::Location,
    topology::{QueueName, VhostId, VhostName},
};
use std::collections::HashSet;

/// A link, as an explanation names it.
#[derive(Clone, Debug)]
pub struct LinkMet {
    pub name: LinkName,
    pub location: Location,
    /// `None` for the vhost in which the message is published, and if it is not known.
    pub destination: Option<VhostName>,
    pub fault: Option<LinkFault>,
    pub max_hops: usize,
}

impl LinkMet {
    pub fn of(scope: Scope, link: &Link) -> LinkMet {
        let destination = link.to.vhost.as_ref().ok();
        LinkMet {
            name: link.name.clone(),
            location: link.location.clone(),
            destination: destination.and_then(|&vhost| scope.vhost_name(vhost)),
            fault: link.fault.clone(),
            max_hops: link.max_hops,
        }
    }
}

/// One hop of a case, and the models that it was followed with.
#[derive(Clone, Copy)]
pub(super) struct Followed<'f, 't, 'a> {
    pub scope: Scope<'f, 't>,
    pub hop: &'f NetworkHop<'a>,
}

impl Followed<'_, '_, '_> {
    pub fn why_missing(self, name: &QueueName) -> Reason {
        let Some(vhost) = self.scope.vhost_of(name) else {
            return Reason::missing(name.clone(), MissingCause::NoSuchVhost, Blame::default());
        };
        let Some(queue) = self.scope.model(vhost).queue(&name.name) else {
            let (cause, blame) = missing::no_such_queue(self.scope.model(vhost), &name.name);
            return Reason::missing(name.clone(), cause, blame.in_vhost(self.scope, vhost));
        };
        let by_links = self.scope.network();
        let by_links = by_links.and_then(|network| self.missing_for_a_link(network, vhost, queue));
        let (cause, blame) = by_links.unwrap_or_else(|| match self.passage_for(vhost, queue) {
            Some(passage) => self.missing_in(passage, queue),
            None => self.why_no_link_leads_to(vhost),
        });
        Reason::missing(name.clone(), cause, blame)
    }

    /// `None` if no link is at fault, or if one is only for what it publishes.
    fn missing_for_a_link(
        self,
        network: &NetworkModel,
        vhost: VhostId,
        queue: QueueId,
    ) -> Option<(MissingCause, Blame)> {
        let hop = self.hop;
        if hop
            .copies
            .iter()
            .any(|copy| copy.vhost == vhost && copy.queue == queue)
        {
            return None;
        }
        let takes_from_it = |crossing: &&Crossing| {
            hop.passages[crossing.passage].vhost == vhost && crossing.queue == queue
        };
        if let Some(crossing) = hop.crossings.iter().find(takes_from_it) {
            return Some(self.blaming(
                &network.plan.links[crossing.link],
                MissingCause::TakenByLink,
            ));
        }

        let leading = links_leading_to(network, vhost, queue);
        let has_arrived = |passage: usize| hop.passages[passage].vhost == vhost;
        let mut crossings = hop
            .crossings
            .iter()
            .filter(|crossing| leading.contains(&crossing.link));
        if crossings
            .clone()
            .any(|crossing| crossing.next.is_some_and(has_arrived) && is_routed(crossing))
        {
            return None;
        }
        if let Some(crossing) =
            crossings.find(|crossing| !matches!(crossing.result, CrossingResult::Delivered))
        {
            let result = Box::new(crossing.result.clone());
            let link = &network.plan.links[crossing.link];
            return Some(self.blaming(link, |link| MissingCause::LinkStops { link, result }));
        }
        // A queue with bindings of its own in the first vhost is more likely meant to be reached by those.
        if has_arrived(0) && !network.model(vhost).queues[queue].incoming.is_empty() {
            return None;
        }
        let is_crossed = |id: &LinkId| hop.crossings.iter().any(|crossing| crossing.link == *id);
        let mut uncrossed = leading.iter().filter(|id| !is_crossed(id));
        uncrossed.find_map(|&id| self.why_not_crossed(network, &network.plan.links[id]))
    }

    /// `None` if the message does not come to the link's vhost.
    fn why_not_crossed(self, network: &NetworkModel, link: &Link) -> Option<(MissingCause, Blame)> {
        if link.fault.is_some() {
            let result = Box::new(CrossingResult::NotRunning);
            return Some(self.blaming(link, |link| MissingCause::LinkStops { link, result }));
        }
        link.intakes.iter().find_map(|intake| {
            let model = network.model(intake.vhost);
            let queue = model.queue(&intake.queue)?;
            let passage = &self.hop.passages[self.passage_for(intake.vhost, queue)?];
            let (cause, _) = missing::why_missing(model, &passage.hop, queue);
            Some(self.blaming(link, |link| MissingCause::LinkNotReached {
                link,
                source: (!intake.is_private).then(|| intake.queue.clone()),
                cause: cause.into(),
            }))
        })
    }

    fn why_no_link_leads_to(self, vhost: VhostId) -> (MissingCause, Blame) {
        let plan = self.scope.network().map(|network| network.plan);
        let all = plan.into_iter().flat_map(|plan| &plan.unlinked);
        let in_vhost = all.filter(|unlinked| unlinked.vhost == vhost);
        let Some(unlinked) =
            in_vhost.min_by_key(|unlinked| unlinked.cause == UnlinkedCause::UpstreamUnused)
        else {
            return (MissingCause::NoLinkLeadsThere, Blame::default());
        };
        let blame = Blame {
            object: Some(unlinked.declared.clone()),
            location: Some(unlinked.location.clone()),
            vhost: self.scope.vhost_name(vhost),
        };
        (MissingCause::Unlinked(unlinked.clone().into()), blame)
    }

    /// The passage through `vhost` that says most about `queue`: one that reaches it, or the latest.
    fn passage_for(self, vhost: VhostId, queue: QueueId) -> Option<usize> {
        let passages = &self.hop.passages;
        let in_vhost = (0..passages.len()).filter(|&position| passages[position].vhost == vhost);
        in_vhost.max_by_key(|&position| {
            let mut legs = passages[position].hop.legs.iter();
            legs.any(|leg| leg.route.queues.contains(&queue))
        })
    }

    fn missing_in(self, position: usize, queue: QueueId) -> (MissingCause, Blame) {
        let passage = &self.hop.passages[position];
        let model = self.scope.model(passage.vhost);
        let (cause, blame) = missing::why_missing(model, &passage.hop, queue);
        let blame = blame.in_vhost(self.scope, passage.vhost);
        let Some(link) = self.link_before(position) else {
            return (cause, blame);
        };
        let exchange = passage.hop.legs.first().map(|leg| leg.envelope.exchange);
        let key = passage
            .hop
            .legs
            .first()
            .map(|leg| leg.envelope.routing_key());
        let is_link_to_blame = blame.object.is_none() || link.key.is_some();
        let (cause, of_link) = self.blaming(link, |link| MissingCause::BeyondLink {
            link,
            exchange: exchange.unwrap_or_default().to_owned(),
            key: key.unwrap_or_default().to_owned(),
            cause: cause.into(),
        });
        (cause, if is_link_to_blame { of_link } else { blame })
    }

    pub fn why_reached(self, name: &QueueName) -> Reason {
        let vhost = self.scope.vhost_of(name);
        let copy = self.copies_in(name).next();
        let Some(position) =
            copy.or((vhost == self.hop.passages.first().map(|first| first.vhost)).then_some(0))
        else {
            let blame = Blame::queue_name(&name.name);
            return Reason::unexpected(name.clone(), UnexpectedCause::NotPredicted, blame);
        };
        let Some(passage) = self.hop.passages.get(position) else {
            return Reason::unexpected(
                name.clone(),
                UnexpectedCause::NotPredicted,
                Blame::default(),
            );
        };
        let model = self.scope.model(passage.vhost);
        let is_left_there = |crossing: &&Crossing| {
            crossing.passage == position && model.queues[crossing.queue].name == name.name
        };
        let (cause, blame) = if let Some(network) = self.scope.network()
            && let Some(crossing) = self.hop.crossings.iter().find(is_left_there)
        {
            let result = Box::new(crossing.result.clone());
            let link = &network.plan.links[crossing.link];
            self.blaming(link, |link| UnexpectedCause::LeftByLink { link, result })
        } else {
            self.reached_in(position, &name.name)
        };
        Reason::unexpected(name.clone(), cause, blame)
    }

    fn reached_in(self, position: usize, queue: &str) -> (UnexpectedCause, Blame) {
        let passage = &self.hop.passages[position];
        let model = self.scope.model(passage.vhost);
        let (cause, blame) = unexpected::why_reached(model, &passage.hop, queue);
        let Some(link) = self.link_before(position) else {
            return (cause, blame.in_vhost(self.scope, passage.vhost));
        };
        self.blaming(link, |link| UnexpectedCause::BeyondLink {
            link,
            cause: cause.into(),
        })
    }

    /// The reason if the model gives `queue` copies, and not as many as `expected`.
    pub fn why_other_count(self, queue: &QueueName, expected: usize) -> Option<Reason> {
        let links = &self.scope.network()?.plan.links;
        let ways: Vec<_> = self
            .copies_in(queue)
            .map(|passage| self.hop.links_before(passage))
            .collect();
        if ways.is_empty() || ways.len() == expected {
            return None;
        }
        let last_link = ways.iter().rev().find_map(|way| way.last());
        let met = |id: &LinkId| LinkMet::of(self.scope, &links[*id]);
        Some(Reason {
            blame: last_link.map_or_else(Blame::default, |&id| self.blame(&links[id])),
            kind: ReasonKind::Copies {
                queue: queue.clone(),
                ways: ways
                    .iter()
                    .map(|way| way.iter().map(met).collect())
                    .collect(),
            },
        })
    }

    /// For each copy that rests in the queue, the position of its passage.
    fn copies_in(self, name: &QueueName) -> std::vec::IntoIter<usize> {
        let vhost = self.scope.vhost_of(name);
        let mut passages = Vec::new();
        for copy in &self.hop.copies {
            let queue = &self.scope.model(copy.vhost).queues[copy.queue];
            if Some(copy.vhost) == vhost && queue.name == name.name {
                passages.push(copy.passage);
            }
        }
        passages.into_iter()
    }

    fn blaming<C>(self, link: &Link, cause: impl FnOnce(Box<LinkMet>) -> C) -> (C, Blame) {
        (
            cause(LinkMet::of(self.scope, link).into()),
            self.blame(link),
        )
    }

    fn blame(self, link: &Link) -> Blame {
        Blame {
            object: Some(link.name.key()),
            location: Some(link.location.clone()),
            vhost: self.scope.vhost_name(link.declared_in),
        }
    }
}

impl<'t> Followed<'_, 't, '_> {
    /// The link that published the message of this passage.
    fn link_before(self, passage: usize) -> Option<&'t Link> {
        let crossing = self.hop.crossings_before(passage).next()?;
        let has_published = !matches!(crossing.result, CrossingResult::Exhausted);
        has_published.then_some(&self.scope.network()?.plan.links[crossing.link])
    }
}

/// Whether the link has published the message, and only the bindings beyond decide where it goes.
fn is_routed(crossing: &Crossing) -> bool {
    matches!(
        crossing.result,
        CrossingResult::Delivered | CrossingResult::Lost(Obstacle::Unroutable { .. })
    )
}

/// The links from which some message can come to `queue`. If there are none, those into its vhost.
fn links_leading_to(network: &NetworkModel, vhost: VhostId, queue: QueueId) -> Vec<LinkId> {
    let links = &network.plan.links;
    let next = |(vhost, target): (VhostId, Target)| match target {
        Target::Exchange(exchange) => {
            let successors = network.model(vhost).successors(exchange);
            successors.map(|target| (vhost, target)).collect()
        }
        Target::Queue(queue) => {
            let consumers = network.links_from(vhost, queue).iter();
            consumers
                .flat_map(|&id| entries_of(network, &links[id]))
                .collect()
        }
    };
    let leads_there = |id: &LinkId| {
        let mut reached = HashSet::new();
        add_reachable(&mut reached, entries_of(network, &links[*id]), next);
        reached.contains(&(vhost, Target::Queue(queue)))
    };
    let leading: Vec<_> = (0..links.len()).filter(leads_there).collect();
    if !leading.is_empty() {
        return leading;
    }
    let enters_vhost = |id: &LinkId| links[*id].to.vhost == Ok(vhost);
    (0..links.len()).filter(enters_vhost).collect()
}

/// Where the messages of `link` can enter its destination.
fn entries_of(network: &NetworkModel, link: &Link) -> Vec<(VhostId, Target)> {
    let Ok(vhost) = link.to.vhost else {
        return Vec::new();
    };
    let model = network.model(vhost);
    let targets = match (link.destination_queue(), &link.exchange) {
        (Some(queue), _) => Vec::from_iter(model.queue(queue).map(Target::Queue)),
        (None, Some(exchange)) => Vec::from_iter(model.exchange(exchange).map(Target::Exchange)),
        (None, None) => (0..model.exchanges.len()).map(Target::Exchange).collect(),
    };
    targets.into_iter().map(|target| (vhost, target)).collect()
}
