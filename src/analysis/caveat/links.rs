//! What links mean for a case, beyond where its copies come to rest.
//!
//! A case without `links = true` is tested with no link running. That says nothing of where a link
//! would take the message, and is wrong where the link's own queue changes the route.

use super::{Caveat, CaveatCause};
use crate::{
    analysis::prediction::possible_journeys,
    contract::Case,
    model::{
        Model, Uncertainty, UncertaintyCause, UncertaintyKind,
        journey::{Hop, Journey},
        links::{LinkId, LinkKind, LinkName, NetworkModel, Scope},
    },
    rabbitmq::{Fate, Outcome},
    source::Location,
    topology::{QueueName, VhostId},
};

/// Something to say beside the verdict of a case, about a link that its message meets.
#[derive(Clone, Debug)]
pub struct LinkNote {
    pub link: LinkName,
    pub location: Location,
    pub kind: LinkNoteKind,
}

#[derive(Clone, Debug)]
pub enum LinkNoteKind {
    /// The case lacks `links = true`.
    NotRun,
    /// The same, and it is not known whether the link's source is this vhost.
    NotRunAndUnresolved,
    /// It federates a queue.
    DependsOnConsumers,
    /// The sources list no permissions, so this user was taken to have those that the link needs.
    UncheckedUser(String),
}

#[derive(Default)]
pub struct LinkRemarks {
    pub notes: Vec<LinkNote>,
    pub caveat: Option<Caveat>,
}

/// A hop in which links declare what they need and take nothing.
#[derive(PartialEq)]
struct Routing {
    outcome: Outcome,
    fate: Fate,
    /// Sorted, and without the links' own queues.
    queues: Vec<QueueName>,
}

/// For the case with this `index`, which is published in `vhost`. `plain` is the model of that vhost
/// without links.
pub fn link_remarks(
    network: &NetworkModel,
    vhost: VhostId,
    plain: &Model,
    index: usize,
    case: &Case,
) -> LinkRemarks {
    let mut remarks = if case.links {
        while_links_run(network, vhost, case)
    } else {
        without_links(network, vhost, plain, case)
    };
    if let Some(caveat) = &mut remarks.caveat {
        caveat.case = index;
    }
    remarks
}

fn while_links_run(network: &NetworkModel, start: VhostId, case: &Case) -> LinkRemarks {
    let plan = network.plan;
    let mut remarks = LinkRemarks::default();
    let journeys = possible_journeys(Scope::Network { network, start }, case);
    let crossings = journeys.iter().flat_map(|journey| journey.crossings());
    let mut met: Vec<_> = crossings.map(|crossing| crossing.link).collect();
    met.sort_unstable();
    met.dedup();
    for id in met {
        let link = &plan.links[id];
        if link.name.kind == LinkKind::QueueFederation {
            remarks.note(network, id, LinkNoteKind::DependsOnConsumers);
            continue;
        }
        for user in plan.unchecked_users(link) {
            remarks.note(network, id, LinkNoteKind::UncheckedUser(user.to_owned()));
        }
    }
    // A link that is declared in any vhost can take from this one.
    let mut vhosts = plan.network.vhosts.iter();
    if let Some(unread) = vhosts.find(|vhost| vhost.topology.links.are_unread) {
        let uncertainty = Uncertainty {
            kind: UncertaintyKind::NotModelled,
            cause: UncertaintyCause::LinksUnread {
                vhost: unread.name().to_owned(),
            },
            location: None,
        };
        remarks.hold(0, CaveatCause::Link(uncertainty));
    }
    remarks
}

fn without_links(
    network: &NetworkModel,
    vhost: VhostId,
    plain: &Model,
    case: &Case,
) -> LinkRemarks {
    let mut remarks = LinkRemarks::default();
    if !network.plan.touches(vhost) {
        return remarks;
    }
    let linked = journeys(network.model(vhost), case);
    let mut met = Vec::new();
    for hop in linked.iter().flat_map(|journey| &journey.hops) {
        met.extend(links_met(network, vhost, hop));
    }
    met.sort_unstable();
    met.dedup();
    for id in met {
        let link = &network.plan.links[id];
        let kind = match link.name.kind {
            LinkKind::QueueFederation => LinkNoteKind::DependsOnConsumers,
            _ if link.from.vhost.is_err() => LinkNoteKind::NotRunAndUnresolved,
            _ => LinkNoteKind::NotRun,
        };
        remarks.note(network, id, kind);
    }

    let tested = journeys(plain, case);
    for position in 0..=case.then.len() {
        let mut as_tested = Vec::new();
        for journey in &tested {
            as_tested.extend(Routing::of(plain, journey, position, |_| true));
        }
        for journey in &linked {
            let is_stated = |queue| !network.is_private(vhost, queue);
            let Some(real) = Routing::of(network.model(vhost), journey, position, is_stated) else {
                continue;
            };
            if as_tested.len() == tested.len() && !as_tested.contains(&real) {
                let met = links_met(network, vhost, &journey.hops[position]);
                let link = met.first().map(|&id| &network.plan.links[id]);
                let cause = CaveatCause::LinkChangesRouting {
                    link: link.map(|link| link.name.clone()),
                    location: link.map(|link| link.location.clone()),
                    outcome: (position == 0).then_some(real.outcome),
                    queues: real.queues,
                };
                remarks.hold(position, cause);
                return remarks;
            }
        }
    }
    remarks
}

fn journeys<'a, 't: 'a>(model: &Model<'t>, case: &'a Case) -> Vec<Journey<'a>> {
    let choices = model.choices(&case.message, case.actions(), None);
    choices.unwrap_or_else(|| vec![model.travel(&case.message, case.actions(), None)])
}

/// The links that would run, and to whose queue the message comes. Those with a queue of their own
/// are first, since only such a queue changes a route.
fn links_met(network: &NetworkModel, vhost: VhostId, hop: &Hop) -> Vec<LinkId> {
    let reached = hop.legs.iter().flat_map(|leg| &leg.route.queues);
    let mut queues: Vec<_> = reached.copied().collect();
    queues.sort_by_key(|&queue| !network.is_private(vhost, queue));
    let mut links = Vec::new();
    for queue in queues {
        links.extend_from_slice(network.links_from(vhost, queue));
    }
    links.retain(|&id| network.plan.links[id].fault.is_none());
    links
}

impl Routing {
    /// `None` if the hop at `position` cannot be predicted.
    fn of(
        model: &Model,
        journey: &Journey,
        position: usize,
        is_stated: impl Fn(usize) -> bool,
    ) -> Option<Routing> {
        let hop = journey.hops.get(position)?;
        if hop.uncertainty_when_alone().is_some() {
            return None;
        }
        let stated = hop.copies.iter().filter(|(queue, _)| is_stated(*queue));
        let mut queues: Vec<QueueName> = stated
            .map(|(queue, _)| model.queues[*queue].name.into())
            .collect();
        queues.sort();
        Some(Routing {
            outcome: journey.outcome,
            fate: hop.fate,
            queues,
        })
    }
}

impl LinkRemarks {
    fn note(&mut self, network: &NetworkModel, id: LinkId, kind: LinkNoteKind) {
        let link = &network.plan.links[id];
        self.notes.push(LinkNote {
            link: link.name.clone(),
            location: link.location.clone(),
            kind,
        });
    }

    fn hold(&mut self, hop: usize, cause: CaveatCause) {
        self.caveat = Some(Caveat {
            case: 0,
            hop,
            cause,
        });
    }
}
