//! Follows messages across the links of both sides, and reports where their copies come to rest
//! differently, beyond what the comparison of their own vhost shows.

use super::{Networks, causes, causes::CauseFinder, declared, opaque::is_opaque, probes};
use crate::{
    analysis::diff::{
        accept_id::{cause_key, omission_id},
        change::{BeyondLink, Change, ChangeKind, Effect, Example},
        left_out::{LeftOut, LinkGap, Omission},
        sides::{Side, Sides},
        vhosts::ComparedVhost,
    },
    model::{
        Model,
        links::{Link, NetworkHop, NetworkJourney},
    },
    rabbitmq::Fate,
    topology::{QueueName, VhostId, VhostName},
};
use probes::Probe;
use serde_json::json;
use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashMap, HashSet},
};

struct Follower<'n, 'a> {
    networks: &'n Networks<'a>,
    cause_finder: CauseFinder<'n, 'a>,
    /// The vhosts in which messages were published, as they are without links.
    unlinked_models: HashMap<Sides<VhostId>, Sides<Model<'a>>>,
    /// One for each link and each vhost in which its messages are published.
    groups: Vec<Group<'a>>,
    /// Each with the position of its compared vhost.
    gaps: Vec<(usize, LinkGap)>,
}

/// A finding while its examples are being collected.
struct Group<'a> {
    position: usize,
    link: &'a Link,
    finding: BeyondLink,
    change: Change,
}

#[derive(Clone, Copy)]
struct SideLink<'a> {
    side: Side,
    link: &'a Link,
}

pub fn add_to(vhosts: &mut [ComparedVhost], networks: &Networks) {
    let probes = probes::find(vhosts, networks);
    let mut follower = Follower {
        networks,
        cause_finder: CauseFinder::new(networks),
        unlinked_models: HashMap::new(),
        groups: Vec::new(),
        gaps: Vec::new(),
    };
    for probe in &probes.all {
        follower.follow(probe);
    }
    if probes.may_miss_a_change {
        follower.gaps.push((0, LinkGap::OutOfBudget));
    }
    for group in follower.groups {
        let vhost = &mut vhosts[group.position];
        let change = group.into_change().with_id(vhost.topologies());
        vhost.comparison.changes.push(change);
    }
    let digests = LazyCell::new(|| probes::digests(networks));
    for (position, gap) in follower.gaps {
        let Some(vhost) = vhosts.get_mut(position) else {
            continue;
        };
        let about = json!([gap.link().map(|link| &link.name), digests.old, digests.new]);
        let id = Some(omission_id(vhost.topologies(), "beyond links", &about));
        let what = LeftOut::Link(Box::new(gap));
        vhost.comparison.left_out.push(Omission { id, what });
    }
}

impl<'a> Follower<'_, 'a> {
    fn follow(&mut self, probe: &Probe) {
        let networks = self.networks.models;
        let journeys = Sides::from_fn(|side| {
            networks[side].travel(probe.start[side], &probe.message, &probe.steps)
        });
        let (Some(old), Some(new)) = (journeys.old.hops.last(), journeys.new.hops.last()) else {
            return;
        };
        let hops = Sides { old, new };
        let mut all_hops = journeys.iter().flat_map(|journey| &journey.hops);
        if hops.iter().all(|hop| hop.crossings.is_empty())
            || all_hops.any(|hop| hop.fate == Fate::NoCopy)
        {
            return;
        }
        let Some(position) = self.position_of(probe, hops) else {
            return;
        };
        if hops
            .iter()
            .any(|hop| hop.uncertainty_when_alone().is_some())
        {
            self.note_if_it_may_differ(position, probe, hops);
            return;
        }
        let example = self.example(probe, &journeys, hops);
        if !example.differs() {
            return;
        }
        let further = self.further_queues(probe, &example);
        if further.iter().any(|queues| !queues.is_empty())
            && let Some(blamed) = self.link_to_blame(probe, hops, &further)
        {
            let group = self.group_for(position, blamed.link, probe.start);
            self.add(group, blamed, example, further, hops);
        }
    }

    /// The first compared vhost that the message passes, or that declares a link which it crosses.
    fn position_of(&self, probe: &Probe, hops: Sides<&NetworkHop>) -> Option<usize> {
        Side::BOTH.into_iter().find_map(|side| {
            let passed = hops[side].passages.iter().map(|passage| passage.vhost);
            let declaring = self.links_crossed(side, hops[side]).into_iter();
            let mut vhosts = ([probe.start[side]].into_iter())
                .chain(passed)
                .chain(declaring.map(|link| link.declared_in));
            vhosts.find_map(|vhost| self.networks.positions[side][vhost])
        })
    }

    fn links_crossed(&self, side: Side, hop: &NetworkHop) -> Vec<&'a Link> {
        let links = &self.networks.models[side].plan.links;
        hop.crossings
            .iter()
            .map(|crossing| &links[crossing.link])
            .collect()
    }

    /// A message that cannot be followed to its end fares alike, if it goes the same way so far.
    fn note_if_it_may_differ(&mut self, position: usize, probe: &Probe, hops: Sides<&NetworkHop>) {
        let networks = self.networks;
        let crossed = Sides::from_fn(|side| self.links_crossed(side, hops[side]));
        let is_named_already = |side: Side| {
            crossed[side].iter().any(|link| {
                let other = declared::namesake(networks, side, link);
                let opacity = [is_opaque(link), other.is_some_and(is_opaque)];
                opacity.contains(&true)
                    && (opacity.contains(&false) || declared::has_changed(networks, side, link))
            })
        };
        if Side::BOTH.into_iter().any(is_named_already) {
            return;
        }
        let way = Sides::from_fn(|side| way_so_far(networks, side, probe, hops[side]));
        let Some(link) = crossed.new.last().or(crossed.old.last()) else {
            return;
        };
        // What the source queue of such a link gains or loses is a change of its own vhost.
        let ends_in_a_source_queue = crossed
            .iter()
            .flatten()
            .all(|link| is_opaque(link) && link.intakes.iter().all(|intake| !intake.is_private));
        let is_listed = self
            .gaps
            .iter()
            .any(|(_, gap)| gap.link() == Some(&link.name));
        let uncertainty = hops
            .new
            .uncertainty_when_alone()
            .or(hops.old.uncertainty_when_alone());
        if way.differ()
            && !ends_in_a_source_queue
            && !is_listed
            && let Some(uncertainty) = uncertainty
        {
            let gap = LinkGap::NotFollowed {
                link: link.name.clone(),
                message: Box::new(probe.message.clone()),
                uncertainty: uncertainty.clone(),
            };
            self.gaps.push((position, gap));
        }
    }

    fn example(
        &self,
        probe: &Probe,
        journeys: &Sides<NetworkJourney>,
        hops: Sides<&NetworkHop>,
    ) -> Example {
        let networks = self.networks.models;
        Example {
            cases: Sides::from_fn(|side| {
                networks[side].case_for(&probe.message, &probe.steps, &journeys[side])
            }),
            fates: hops.map(|hop| hop.fate),
            not_followed_through: BTreeSet::new(),
            recorded_at: probe.recorded_at.clone(),
        }
    }

    /// The queues that get more copies on each side, and would not if there were no links.
    fn further_queues(&mut self, probe: &Probe, example: &Example) -> Sides<BTreeSet<QueueName>> {
        let networks = self.networks.models;
        let models = self.unlinked_models.entry(probe.start).or_insert_with(|| {
            Sides::from_fn(|side| {
                let plan = networks[side].plan;
                Model::new(plan.network.vhosts[probe.start[side]].topology, plan.series)
            })
        });
        let steps = (probe.steps.iter()).map(|(action, queue)| (*action, queue.name.as_str()));
        let without_links = models.as_ref().map(|model| {
            let journey = model.travel(&probe.message, steps.clone(), None);
            let last_hop = journey.hops.last().map(|hop| model.predicted_hop(hop));
            last_hop.map(|hop| hop.queues()).unwrap_or_default()
        });
        let copies_in = |side: Side, queue: &QueueName| {
            without_links[side]
                .iter()
                .filter(|own| *own == queue)
                .count()
        };
        Sides::from_fn(|side| {
            let extra = example.extra_queue_names(side).into_iter();
            extra
                .filter(|queue| copies_in(side, queue) <= copies_in(side.other(), queue))
                .cloned()
                .collect()
        })
    }

    /// Of the links that lead to the `further` queues, one that has changed, or else the last.
    fn link_to_blame(
        &self,
        probe: &Probe,
        hops: Sides<&NetworkHop>,
        further: &Sides<BTreeSet<QueueName>>,
    ) -> Option<SideLink<'a>> {
        let mut suspects = Vec::new();
        for side in Side::BOTH {
            let network = self.networks.models[side];
            for copy in &hops[side].copies {
                let name = network.queue_name(probe.start[side], copy.vhost, copy.queue);
                if further[side].contains(&name) {
                    let before = hops[side].links_before(copy.passage).into_iter();
                    suspects.extend(before.map(|id| SideLink {
                        side,
                        link: &network.plan.links[id],
                    }));
                }
            }
        }
        if suspects.is_empty() {
            for side in Side::BOTH {
                let crossed = self.links_crossed(side, hops[side]).into_iter();
                suspects.extend(crossed.map(|link| SideLink { side, link }));
            }
        }
        let mut candidates = suspects.iter();
        let changed = candidates
            .find(|suspect| declared::has_changed(self.networks, suspect.side, suspect.link));
        changed.or(suspects.last()).copied()
    }

    /// The index of the group, which is started if there is none.
    fn group_for(&mut self, position: usize, link: &'a Link, start: Sides<VhostId>) -> usize {
        let is_its_group = |group: &Group| {
            group.finding.start == start && declared::is_same_link(group.link, link)
        };
        self.groups
            .iter()
            .position(is_its_group)
            .unwrap_or_else(|| {
                self.groups
                    .push(Group::new(self.networks, position, link, start));
                self.groups.len() - 1
            })
    }

    /// Keeps the example if it shows a queue that the group at `index` does not have yet.
    fn add(
        &mut self,
        index: usize,
        blamed: SideLink,
        example: Example,
        further: Sides<BTreeSet<QueueName>>,
        hops: Sides<&NetworkHop>,
    ) {
        let group = &mut self.groups[index];
        let queues = &mut group.finding.queues;
        if Side::BOTH
            .into_iter()
            .all(|side| further[side].is_subset(&queues[side]))
        {
            return;
        }
        queues.old.extend(further.old);
        queues.new.extend(further.new);
        group.change.examples.push(example);
        let causes = &mut group.change.causes;
        for side in Side::BOTH {
            causes.extend(self.cause_finder.causes(side, hops[side]));
        }
        if causes.is_empty() {
            causes.push(causes::of_link(self.networks, blamed.side, blamed.link));
        }
    }
}

/// The links that take the message, with the key that it then has, and the copies beyond them.
fn way_so_far(networks: &Networks, side: Side, probe: &Probe, hop: &NetworkHop) -> Vec<String> {
    let network = networks.models[side];
    let mut way = Vec::new();
    for crossing in &hop.crossings {
        let link = &network.plan.links[crossing.link];
        let description = declared::description(networks, side, link);
        way.push(json!([description, crossing.envelope.routing_key()]).to_string());
    }
    for copy in &hop.copies {
        if hop.passages[copy.passage].after.is_some() {
            let queue = network.queue_name(probe.start[side], copy.vhost, copy.queue);
            way.push(json!(queue).to_string());
        }
    }
    way.sort();
    way
}

impl<'a> Group<'a> {
    fn new(networks: &Networks, position: usize, link: &'a Link, start: Sides<VhostId>) -> Self {
        let vhost = &networks.models.new.plan.network.vhosts[start.new];
        let is_elsewhere = networks.positions.new[start.new] != Some(position);
        Group {
            position,
            link,
            finding: BeyondLink {
                link: link.name.clone(),
                start,
                published_in: is_elsewhere.then(|| VhostName {
                    host: vhost.host.map(str::to_owned),
                    vhost: vhost.name().to_owned(),
                }),
                queues: Sides::default(),
            },
            change: Change::new(ChangeKind::Routing, Effect::Gain),
        }
    }

    fn into_change(self) -> Change {
        let mut change = self.change;
        let mut listed = HashSet::new();
        change
            .causes
            .retain(|cause| listed.insert(cause_key(cause)));
        change.causes.sort_by_key(|cause| cause.side);
        change
            .examples
            .sort_by_cached_key(|example| (example.recorded_at.is_none(), example.effect()));
        let local = self.finding.queues.as_ref().map(|queues| {
            let names = queues.iter().filter_map(QueueName::local);
            names.map(str::to_owned).collect()
        });
        let mut effects = change.examples.iter().map(Example::effect);
        let effect = if self.finding.queues.old.is_empty() {
            Effect::Gain
        } else if effects.any(Effect::is_silent) {
            Effect::SilentLoss
        } else {
            Effect::Loss
        };
        Change {
            kind: ChangeKind::BeyondLink(Box::new(self.finding)),
            effect,
            lost: local.old,
            gained: local.new,
            ..change
        }
    }
}
