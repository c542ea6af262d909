//! What a comparison could not cover, so that it may have missed a change.

use super::{
    accept_id::left_out_id,
    differences::Differences,
    fingerprint::{self, is_equal_on_both_sides, uncertainty_at},
    reach::{JointGraph, Node, possible_alternates},
    refusals,
    sides::{Side, Sides},
};
use crate::{
    analysis::{lint::Finding, recorded},
    contract::Message,
    model::{
        ExchangeKind, Model, Uncertainty,
        access::UnknownAccess,
        headers::Condition,
        links::{LinkDoubt, LinkName},
    },
    rabbitmq::headers::is_set_by_dead_lettering,
    source::Location,
    topology::BindingKey,
};
use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashSet},
};

/// A digest of what surrounds one node can cost as much as one of the whole vhost. Past this many
/// omissions, all their ids rest on the latter.
const MAX_DIGESTS: usize = 100;

/// One thing that was left out.
#[derive(Debug)]
pub struct Omission {
    /// By which it can be accepted. `None` for a refusal or a partial recording, which has to be mended.
    pub id: Option<String>,
    pub what: LeftOut,
}

#[derive(Debug)]
pub enum LeftOut {
    /// The model cannot predict some exchange or queue, and a change concerns it.
    Unpredictable(Uncertainty),
    /// A binding tests a header that dead-lettering sets. The search does not tell messages apart
    /// by those, so it has not tried every journey against this binding.
    DeathHeaderBinding {
        binding: BindingKey,
        location: Location,
    },
    /// The search sets no `x-delay` header. That header matters where this delayed-message exchange
    /// has an alternate, which gets a copy of each delayed message, or is ordinary on one side.
    Delay {
        exchange: String,
        location: Location,
    },
    /// The import would refuse this in the new topology and not in the old, so the broker would
    /// not have the topology that was compared.
    ImportRefused(Box<Finding>),
    Search(SearchGap),
    /// This recording may lack declarations and messages.
    PartialRecording(Location),
    /// The route of a recorded message depends on something that is not known.
    RecordedRoute {
        message: Box<Message>,
        cause: recorded::Cause,
        location: Location,
    },
    Permission(PermissionGap),
    Link(Box<LinkGap>),
}

/// Why it is not known whether a user has lost a right.
#[derive(Debug)]
pub enum PermissionGap {
    Unknown(UnknownAccess),
    /// The patterns of a topic permission differ, and are too intricate to be compared for all keys.
    Keys {
        user: String,
        exchange: String,
    },
    /// A user or a permission has gone that could not be read.
    UnreadRemoved,
}

/// Why it is not known what a change does beyond a link.
#[derive(Debug)]
pub enum LinkGap {
    /// The link is new or has changed, and no message can be followed across it.
    Changed {
        link: LinkName,
        is_new: bool,
        /// `None` for queue federation.
        doubt: Option<LinkDoubt>,
        location: Location,
    },
    /// The message takes another way to or across the link, and cannot be followed to its end.
    NotFollowed {
        link: LinkName,
        message: Box<Message>,
        uncertainty: Uncertainty,
    },
    OutOfBudget,
}

impl LinkGap {
    pub fn link(&self) -> Option<&LinkName> {
        match self {
            LinkGap::Changed { link, .. } | LinkGap::NotFollowed { link, .. } => Some(link),
            LinkGap::OutOfBudget => None,
        }
    }
}

/// Where the search fell short. Each variant names the exchange that was published to.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SearchGap {
    /// The plainest key that takes some path is too long for AMQP, and a shorter one may exist.
    KeyTooLong {
        exchange: String,
    },
    /// A message could not be made to take its path, as when one queue gets several copies of it.
    NotFollowed {
        exchange: String,
    },
    OutOfBudget {
        exchange: String,
    },
}

/// Something that is left out, and has no id yet.
struct Blindspot<'t> {
    /// Where it lies. `None` if anything in the vhost may be affected.
    node: Option<Node<'t>>,
    what: LeftOut,
}

impl Omission {
    pub(super) fn refusal(finding: Finding) -> Omission {
        Omission {
            id: None,
            what: LeftOut::ImportRefused(Box::new(finding)),
        }
    }
}

/// All that is left out of one vhost, after a search that had these `gaps`.
pub fn find(differences: &Differences, gaps: BTreeSet<SearchGap>) -> Vec<Omission> {
    let models = differences.models;
    let mut blindspots = unpredictable(models);
    blindspots.extend(delays(models));
    blindspots.extend(death_header_bindings(models));

    // What no change concerns gets the same messages on both sides, and does the same with them.
    let concerned = LazyCell::new(|| concerned_nodes(differences));
    blindspots.retain(|blindspot| blindspot.node.is_none_or(|node| concerned.contains(&node)));
    blindspots.extend(gaps.into_iter().map(|gap| Blindspot::of_gap(models, gap)));

    let graph = LazyCell::new(|| JointGraph::of(models));
    let of_everything = LazyCell::new(|| fingerprint::of_everything(models));
    let are_few = blindspots.len() <= MAX_DIGESTS;
    let vhosts = models.map(|model| model.topology.vhost.as_deref());
    let mut omissions = Vec::new();
    for Blindspot { node, what } in blindspots {
        let surroundings = match node {
            Some(node) if are_few => fingerprint::around(models, &graph, node),
            _ => String::clone(&of_everything),
        };
        let id = Some(left_out_id(vhosts, &what, node, &surroundings));
        omissions.push(Omission { id, what });
    }
    let refused = refusals::new_in_vhost(models);
    omissions.extend(refused.into_iter().map(Omission::refusal));
    omissions
}

/// The exchanges and queues whose messages can meet a change, before or after they pass there.
pub fn concerned_nodes<'t>(differences: &Differences<'_, 't>) -> HashSet<Node<'t>> {
    let models = differences.models;
    // `differences` cannot tell whether these have changed.
    let opaque = unpredictable(models).into_iter().chain(delays(models));
    let changed: Vec<_> = opaque
        .filter_map(|blindspot| blindspot.node)
        .filter(|&node| !is_equal_on_both_sides(models, node))
        .collect();
    JointGraph::of(models).concerned_by(differences, &changed)
}

/// What both sides have is listed once, with its place on the new side.
fn unpredictable<'t>(models: Sides<&Model<'t>>) -> Vec<Blindspot<'t>> {
    let mut listed = HashSet::new();
    let mut blindspots = Vec::new();
    for model in [models.new, models.old] {
        for node in Node::all_in(model) {
            if let Some(uncertainty) = uncertainty_at(model, node)
                && listed.insert(node)
            {
                blindspots.push(Blindspot {
                    node: Some(node),
                    what: LeftOut::Unpredictable(uncertainty),
                });
            }
        }
    }
    blindspots
}

fn delays<'t>(models: Sides<&Model<'t>>) -> Vec<Blindspot<'t>> {
    let mut listed = HashSet::new();
    let mut blindspots = Vec::new();
    for side in [Side::New, Side::Old] {
        let model = models[side];
        let other_model = models[side.other()];
        for (id, exchange) in model.exchanges.iter().enumerate() {
            if !exchange.is_delayed {
                continue;
            }
            let is_ordinary_on_other_side = other_model
                .exchange(exchange.name)
                .is_some_and(|other| !other_model.exchanges[other].is_delayed);
            if (is_ordinary_on_other_side || !possible_alternates(model, id).is_empty())
                && let Some(location) = exchange.location()
                && listed.insert(exchange.name)
            {
                blindspots.push(Blindspot {
                    node: Some(Node::Exchange(exchange.name)),
                    what: LeftOut::Delay {
                        exchange: exchange.name.to_owned(),
                        location: location.clone(),
                    },
                });
            }
        }
    }
    blindspots
}

/// For each exchange, the first binding that tests a header which dead-lettering sets.
fn death_header_bindings<'t>(models: Sides<&Model<'t>>) -> Vec<Blindspot<'t>> {
    let mut listed = HashSet::new();
    let mut blindspots = Vec::new();
    for model in [models.new, models.old] {
        for binding in &model.bindings {
            let source = &model.exchanges[binding.from];
            if source.kind != ExchangeKind::Headers {
                continue;
            }
            let terms = Condition::of(&binding.declared.arguments).terms;
            let tests_a_death = terms.iter().any(|(name, _)| is_set_by_dead_lettering(name));
            if tests_a_death && listed.insert(source.name) {
                blindspots.push(Blindspot {
                    node: Some(Node::Exchange(source.name)),
                    what: LeftOut::DeathHeaderBinding {
                        binding: binding.declared.key(),
                        location: binding.declared.location.clone(),
                    },
                });
            }
        }
    }
    blindspots
}

impl<'t> Blindspot<'t> {
    fn of_gap(models: Sides<&Model<'t>>, gap: SearchGap) -> Blindspot<'t> {
        let node = match &gap {
            SearchGap::KeyTooLong { exchange } | SearchGap::NotFollowed { exchange } => {
                models.iter().find_map(|model| {
                    let id = model.exchange(exchange)?;
                    Some(Node::Exchange(model.exchanges[id].name))
                })
            }
            // The search has not come to the exchanges after this one either.
            SearchGap::OutOfBudget { .. } => None,
        };
        Blindspot {
            node,
            what: LeftOut::Search(gap),
        }
    }
}
