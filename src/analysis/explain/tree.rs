//! Lays out a message's route as a tree of exchanges and queues, with what happens at each.

use super::{
    BindingCondition, Entry, EntryKind, LinkMet, NoRoom, Node, Refusal, StepTaken, UnknownName,
    Visit, Way, near_miss, outlook, properties,
};
use crate::{
    contract::Message,
    model::{
        DEFAULT_EXCHANGE, ExchangeId, Model, QueueId, Target, Uncertainty,
        envelope::Envelope,
        journey::{Hop, Leg},
        links::{LinkName, NetworkHop, Scope},
        policy::Selection,
        refusal::Admission,
        route::{Edge, HeldBack, Via},
        settings::ImmediateDrop,
    },
    rabbitmq::{Action, settings::PolicyKind},
    source::Location,
    topology::VhostId,
};
use std::{collections::HashSet, rc::Rc};

const MAX_DEPTH: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// For a single message. It also says what could happen to each copy next.
    Full,
    /// For a failed case, of which a run may have thousands.
    Brief,
}

pub struct Tree<'m, 't> {
    scope: Scope<'m, 't>,
    /// The vhost whose part of the route is being laid out.
    vhost: VhostId,
    message: &'m Message,
    detail: Detail,
    entries: Vec<Entry>,
}

/// The leg that is being laid out.
struct Walk<'h, 'a> {
    whole: &'h NetworkHop<'a>,
    /// The position of the passage in `whole`.
    passage: usize,
    /// The position of the leg in the passage.
    position: usize,
    /// The exchanges and queues of this leg that are in the tree already.
    seen: HashSet<Target>,
}

impl Detail {
    fn max_entries(self) -> usize {
        match self {
            Detail::Full => usize::MAX,
            Detail::Brief => 60,
        }
    }

    /// How many bindings of an exchange are compared with a message that matches none.
    fn max_bindings_compared(self) -> usize {
        match self {
            Detail::Full => usize::MAX,
            Detail::Brief => 100,
        }
    }

    fn max_near_misses(self) -> usize {
        match self {
            Detail::Full => 3,
            Detail::Brief => 1,
        }
    }
}

impl<'h, 'a> Walk<'h, 'a> {
    fn leg(&self) -> &'h Leg<'a> {
        &self.hop().legs[self.position]
    }

    fn hop(&self) -> &'h Hop<'a> {
        &self.whole.passages[self.passage].hop
    }

    /// A walk of the leg at `position`.
    fn of(whole: &'h NetworkHop<'a>, passage: usize, position: usize) -> Self {
        Walk {
            whole,
            passage,
            position,
            seen: HashSet::new(),
        }
    }
}

impl<'m, 't> Tree<'m, 't> {
    pub fn new(scope: Scope<'m, 't>, message: &'m Message, detail: Detail) -> Self {
        Tree {
            scope,
            vhost: scope.start(),
            message,
            detail,
            entries: Vec::new(),
        }
    }

    pub fn into_entries(self) -> Vec<Entry> {
        self.entries
    }

    pub fn add_publish(&mut self, hop: &NetworkHop) {
        let model = self.model();
        if let Some(refusal) = Refusal::of(model, self.message) {
            let location = refusal.blame(model).location;
            self.add(0, EntryKind::Refused(refusal), location.as_ref());
        } else if let Admission::Unknown(unknown) = model.admission(self.message) {
            self.add_uncertainty(unknown.into(), 0);
        }
        self.add_passage(hop, 0, 0);
    }

    /// `hop` is the one that `step` starts.
    pub fn add_step(&mut self, step: StepTaken, hop: &NetworkHop) {
        let kind = EntryKind::Step {
            action: step.action,
            queue: step.queue,
            effect: step.effect,
        };
        self.add(0, kind, step.blame.location.as_ref());
        self.add_passage(hop, 0, 1);
    }

    fn model(&self) -> &'m Model<'t> {
        self.scope.model(self.vhost)
    }

    /// Adds the first leg. Each later leg, and each later passage, stands below the queue that sends it.
    fn add_passage(&mut self, hop: &NetworkHop, position: usize, depth: usize) {
        if let Some(passage) = hop.passages.get(position)
            && !passage.hop.legs.is_empty()
        {
            let outer = std::mem::replace(&mut self.vhost, passage.vhost);
            self.add_leg(Walk::of(hop, position, 0), depth);
            self.vhost = outer;
        }
    }

    /// The first entry past the limit becomes a note that says so, and later ones are ignored.
    fn add(&mut self, depth: usize, kind: EntryKind, location: Option<&Location>) {
        if self.entries.len() < self.detail.max_entries() {
            self.entries.push(Entry {
                depth,
                kind,
                location: location.cloned(),
            });
        } else if !self.is_cut_off() {
            self.entries.push(Entry {
                depth: 0,
                kind: EntryKind::RestLeftOut,
                location: None,
            });
        }
    }

    fn is_cut_off(&self) -> bool {
        self.entries.len() > self.detail.max_entries()
    }

    fn add_uncertainty(&mut self, uncertainty: Uncertainty, depth: usize) {
        let location = uncertainty.location.clone();
        self.add(
            depth,
            EntryKind::Unpredictable(uncertainty),
            location.as_ref(),
        );
    }

    fn add_leg(&mut self, mut walk: Walk, depth: usize) {
        let leg = walk.leg();
        let Some(&start) = leg.route.exchanges.first() else {
            let unknown = UnknownName::of_exchange(self.model(), leg.envelope.exchange);
            self.add(depth, EntryKind::NoSuchDeadLetterExchange(unknown), None);
            return;
        };
        self.add_node(&mut walk, Target::Exchange(start), Way::Sent, None, depth);
    }

    fn add_edge(&mut self, walk: &mut Walk, edge: &Edge, depth: usize) {
        let model = self.model();
        match edge.via {
            Via::Binding(binding) => {
                let way = Way::Binding(BindingCondition::of(model, binding));
                let location = &model.bindings[binding].declared.location;
                self.add_node(walk, edge.to, way, Some(location), depth);
            }
            Via::Alternate => {
                let alternate = model.alternate(edge.from).ok().flatten();
                let way = Way::Alternate {
                    policy: alternate.and_then(|alternate| alternate.origin.policy_name()),
                };
                let location = alternate.map(|alternate| alternate.origin.location);
                self.add_node(walk, edge.to, way, location, depth);
            }
            Via::Name => self.add_node(walk, edge.to, Way::Name, None, depth),
        }
    }

    /// Adds an exchange or a queue, and all below it. The entry points to where the way is
    /// declared, or else to where the node is.
    fn add_node(
        &mut self,
        walk: &mut Walk,
        target: Target,
        way: Way,
        way_location: Option<&Location>,
        depth: usize,
    ) {
        let visit = if !walk.seen.insert(target) {
            Visit::Repeated
        } else if depth >= MAX_DEPTH {
            Visit::TooDeep
        } else {
            Visit::First
        };
        let node = match target {
            Target::Queue(queue) if self.scope.is_private(self.vhost, queue) => Node::LinkQueue,
            _ => node_of(self.model(), target),
        };
        let location = way_location.or(location_of(self.model(), target));
        self.add(depth, EntryKind::Reached { way, node, visit }, location);
        if visit != Visit::First || self.is_cut_off() {
            return;
        }
        match target {
            Target::Exchange(exchange) => self.add_below_exchange(walk, exchange, depth + 1),
            Target::Queue(queue) => self.add_below_queue(walk, queue, depth + 1),
        }
    }

    fn add_below_exchange(&mut self, walk: &mut Walk, exchange: ExchangeId, depth: usize) {
        let Leg {
            envelope, route, ..
        } = walk.leg();
        let own = &self.message.properties;
        if let Some(effect) = properties::in_exchange(self.model(), exchange, envelope, own) {
            self.add(depth, EntryKind::Property(effect), None);
        }
        let held_back = route
            .held_back
            .iter()
            .find(|held| held.exchange == exchange);
        if held_back.is_none()
            && !route.picked_by.contains(&exchange)
            && let Some(uncertainty) = self.uncertainty_at(exchange, envelope)
        {
            self.add_uncertainty(uncertainty, depth);
            return;
        }
        let edges: Vec<_> = route
            .edges
            .iter()
            .skip_while(|edge| edge.from != exchange)
            .take_while(|edge| edge.from == exchange)
            .take(self.detail.max_entries())
            .collect();

        // The default exchange routes by name only where a message is sent straight to it.
        let routes_by_name = exchange == DEFAULT_EXCHANGE && route.exchanges[0] == exchange;
        if let Some(&held_back) = held_back {
            self.add_delay(walk, held_back, depth);
            if !edges.is_empty() {
                self.add(depth, EntryKind::AlternateGetsExtraCopy, None);
            }
        } else if routes_by_name && edges.is_empty() {
            let unknown = UnknownName::of_queue(self.model(), envelope.routing_key());
            self.add(depth, EntryKind::NoSuchQueue(unknown), None);
        } else if edges.iter().all(|edge| edge.via == Via::Alternate) {
            self.add_near_misses(exchange, envelope, depth);
            if edges.is_empty() {
                self.add_why_no_alternate_is_taken(exchange, depth);
            }
        }
        for edge in edges {
            self.add_edge(walk, edge, depth);
        }
    }

    fn uncertainty_at(&self, exchange: ExchangeId, envelope: &Envelope) -> Option<Uncertainty> {
        let of_delay = self.model().held_back(exchange, &envelope.headers).err();
        of_delay.or_else(|| self.model().exchange_uncertainty(exchange))
    }

    /// Adds that the exchange holds the message back, and below that the leg that it then takes.
    fn add_delay(&mut self, walk: &Walk, held_back: HeldBack, depth: usize) {
        let milliseconds = held_back.milliseconds;
        self.add(depth, EntryKind::Delayed { milliseconds }, None);
        let follows = |next: &Leg| {
            next.parent == Some(walk.position) && next.delayed_in == Some(held_back.exchange)
        };
        if let Some(next) = walk.hop().legs.iter().position(follows) {
            self.add_leg(Walk::of(walk.whole, walk.passage, next), depth + 1);
        }
    }

    /// For an exchange on which no binding matches.
    fn add_near_misses(&mut self, exchange: ExchangeId, envelope: &Envelope, depth: usize) {
        let model = self.model();
        let bindings = &model.exchanges[exchange].outgoing;
        if bindings.is_empty() {
            self.add(depth, EntryKind::NoBindings, None);
            return;
        }
        self.add(depth, EntryKind::NoBindingMatches, None);
        let compared = &bindings[..bindings.len().min(self.detail.max_bindings_compared())];
        for miss in near_miss::nearest(model, compared, envelope, self.detail.max_near_misses()) {
            let location = miss.location.clone();
            let kind = match self.link_that_owns(&miss.binding.destination) {
                Some(link) => EntryKind::NearMissOfLink(miss.into(), link),
                None => EntryKind::NearMiss(miss.into()),
            };
            self.add(depth + 1, kind, Some(&location));
        }
    }

    /// The link that declares the queue of this name for itself.
    fn link_that_owns(&self, name: &str) -> Option<LinkName> {
        let network = self.scope.network()?;
        let queue = self.model().queue(name)?;
        let &link = network.links_from(self.vhost, queue).first()?;
        let is_its_own = network.is_private(self.vhost, queue);
        is_its_own.then(|| network.plan.links[link].name.clone())
    }

    fn add_why_no_alternate_is_taken(&mut self, exchange: ExchangeId, depth: usize) {
        match self.model().alternate(exchange) {
            Err(uncertainty) => self.add_uncertainty(uncertainty, depth),
            Ok(Some(alternate)) => {
                let kind = EntryKind::NoSuchAlternate {
                    exchange: alternate.exchange.to_owned(),
                };
                self.add(depth, kind, Some(alternate.origin.location));
            }
            Ok(None) => {}
        }
    }

    fn add_below_queue(&mut self, walk: &Walk, queue: QueueId, depth: usize) {
        let model = self.model();
        let envelope = &walk.leg().envelope;
        if walk.leg().closes_a_cycle(queue) {
            self.add(depth, EntryKind::DeadLetterCycle, None);
            return;
        }
        let settings = model.settings(queue);
        self.add_policies(PolicyKind::Regular, &settings.selection, depth);
        self.add_policies(PolicyKind::Operator, &settings.operator, depth);

        let on_arrival = match model.on_arrival_of(queue, envelope) {
            Ok(on_arrival) => on_arrival,
            Err(uncertainty) => {
                self.add_uncertainty(uncertainty, depth);
                return;
            }
        };
        if on_arrival.nacks {
            let why = NoRoom::of(model, queue, envelope, Action::Overflow);
            self.add(depth, EntryKind::Nacks(why), None);
        }
        if let Some(dropped) = on_arrival.drops {
            self.add_immediate_drop(walk, queue, dropped, depth);
        }
        self.add_crossings(walk, queue, depth);
        if self.detail == Detail::Full {
            self.add_what_may_follow(walk, queue, depth);
        }
    }

    fn add_crossings(&mut self, walk: &Walk, queue: QueueId, depth: usize) {
        let Some(network) = self.scope.network() else {
            return;
        };
        for crossing in &walk.whole.crossings {
            if crossing.queue != queue || !Rc::ptr_eq(&crossing.envelope, &walk.leg().envelope) {
                continue;
            }
            let link = &network.plan.links[crossing.link];
            let met = LinkMet::of(self.scope, link);
            let kind = EntryKind::Link(met.into(), crossing.result.clone().into());
            self.add(depth, kind, Some(&link.location));
            if let Some(next) = crossing.next {
                self.add_passage(walk.whole, next, depth + 1);
            }
        }
    }

    /// Adds nothing unless the copy rests in `queue`.
    fn add_what_may_follow(&mut self, walk: &Walk, queue: QueueId, depth: usize) {
        let envelope = &walk.leg().envelope;
        let mut copies = walk.whole.copies.iter();
        if !copies.any(|copy| copy.queue == queue && Rc::ptr_eq(&copy.envelope, envelope)) {
            return;
        }
        for effect in properties::in_queue(self.model(), queue, envelope, &self.message.properties)
        {
            self.add(depth, EntryKind::Property(effect), None);
        }
        for outlook in outlook::outlooks(self.scope, self.vhost, queue, envelope) {
            let location = outlook.rule.location.clone();
            self.add(depth, EntryKind::Outlook(outlook.into()), location.as_ref());
        }
    }

    fn add_policies(&mut self, kind: PolicyKind, selection: &Selection, depth: usize) {
        for winner in &selection.winners {
            let policy = winner.name.clone();
            let outranked = selection
                .shadowed
                .iter()
                .map(|loser| loser.name.clone())
                .collect();
            let entry = if selection.winners.len() > 1 {
                EntryKind::PolicyTies {
                    kind,
                    policy,
                    outranked,
                }
            } else {
                EntryKind::PolicyApplies {
                    kind,
                    policy,
                    outranked,
                }
            };
            self.add(depth, entry, Some(&winner.location));
        }
        for (policy, key) in &selection.disqualified {
            let entry = EntryKind::PolicyDisqualified {
                kind,
                policy: policy.name.clone(),
                key: (*key).to_owned(),
            };
            self.add(depth, entry, Some(&policy.location));
        }
    }

    /// Adds that the message leaves `queue` as it arrives, and below that the leg that it takes.
    fn add_immediate_drop(
        &mut self,
        walk: &Walk,
        queue: QueueId,
        dropped: ImmediateDrop,
        depth: usize,
    ) {
        let kind = EntryKind::LeavesOnArrival {
            why: NoRoom::of(self.model(), queue, &walk.leg().envelope, dropped.action),
            action: dropped.action,
            route: dropped.dead_letter.map(Into::into),
        };
        let location = dropped.dead_letter.map(|route| route.origin.location);
        self.add(depth, kind, location);

        let follows = |next: &Leg| {
            next.parent == Some(walk.position) && next.source == Some((queue, dropped.action))
        };
        if let Some(next) = walk.hop().legs.iter().position(follows) {
            self.add_leg(Walk::of(walk.whole, walk.passage, next), depth + 1);
        }
    }
}

fn node_of(model: &Model, target: Target) -> Node {
    let name = model.name(target).to_owned();
    match target {
        Target::Exchange(DEFAULT_EXCHANGE) => Node::DefaultExchange,
        Target::Exchange(exchange) => Node::Exchange {
            name,
            type_name: model.exchanges[exchange].type_name.to_owned(),
        },
        Target::Queue(queue) => Node::Queue {
            name,
            type_name: model
                .topology
                .queue_type(model.queues[queue].declared)
                .to_owned(),
        },
    }
}

fn location_of<'t>(model: &Model<'t>, target: Target) -> Option<&'t Location> {
    match target {
        Target::Exchange(exchange) => model.exchanges[exchange].location(),
        Target::Queue(queue) => Some(&model.queues[queue].declared.location),
    }
}
