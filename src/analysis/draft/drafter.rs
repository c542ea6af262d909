//! Searches for few messages that together guard every part of a topology.

use super::{
    DraftedCase, Purpose,
    cases::{CaseKey, Cases, Requirement, Step, ends_at_a_choice},
    known::KnownMessage,
};
use crate::{
    contract::Message,
    model::{
        DEFAULT_EXCHANGE, ExchangeId, Model, QueueId, Target,
        envelope::Envelope,
        journey::Journey,
        ladder::Ladder,
        route::{Edge, RoutePart},
        search::{Search, Shape, Start},
        settings::Departure,
        traffic::Arrival,
    },
    rabbitmq::Action,
};
use std::collections::HashMap;

/// How many messages are tried in search of one that only a given part can deliver.
const MAX_MESSAGES_TRIED: usize = 6;

/// Through how many queues with a TTL a journey is followed.
const MAX_EXPIRIES: usize = 5;

/// Nobody would review a longer journey.
const MAX_STEPS: usize = 20;

/// A publish that reaches more queues starts no journey if another can. Each of those queues may need a
/// journey, and each journey would list them all.
const MAX_QUEUES_AT_START: usize = 20;

struct Drafter<'m, 't> {
    model: &'m Model<'t>,
    search: &'m Search,
    ladders: &'m [Ladder],
    cases: Cases<'m, 't>,
    /// What [`Drafter::is_a_poor_start`] has found so far.
    poor_starts: HashMap<CaseKey<'t>, bool>,
}

/// Messages are made up only for what the `known` ones leave unguarded. Journeys come before plain
/// routes, since a journey's publish guards bindings too.
pub fn find_cases(model: &Model, search: &Search, known: &[KnownMessage]) -> Vec<DraftedCase> {
    let ladders = model.ladders();
    let mut drafter = Drafter {
        model,
        search,
        ladders: &ladders,
        cases: Cases::new(model, search),
        poor_starts: HashMap::new(),
    };
    for message in known {
        drafter.add_known(message);
    }
    let publisher_exchanges = model.publisher_exchanges();
    for &exchange in &publisher_exchanges {
        drafter.add_negative_control(exchange);
    }
    model.visit_arrivals_within(
        MAX_STEPS - 1,
        search,
        |_| true,
        |arrival, example| drafter.add_cases_for_arrival(arrival, &example),
    );

    // What publishers' exchanges do not lead to is reached from any exchange that takes a publish.
    let open_exchanges = (0..model.exchanges.len())
        .filter(|&exchange| exchange != DEFAULT_EXCHANGE && !model.exchanges[exchange].internal);
    let entries = publisher_exchanges.into_iter().chain(open_exchanges);
    for exchange in model.without_equivalents(entries.collect()) {
        drafter.add_routes_from(exchange);
    }
    for queue in 0..model.queues.len() {
        drafter.add_case_if_unbound(queue);
    }

    let is_negative_control = |case: &DraftedCase| case.purpose == Purpose::NegativeControl;
    if !drafter.cases.drafted.iter().any(is_negative_control) {
        drafter.add_negative_control(DEFAULT_EXCHANGE);
    }
    drafter.cases.drafted
}

impl<'m, 't> Drafter<'m, 't> {
    /// Adds the message's own case, and a journey out of each queue that it is the first to reach.
    fn add_known(&mut self, known: &KnownMessage) {
        let model = self.model;
        if !self.cases.add_known(known, &[], Purpose::Known) || known.doubt.is_some() {
            return;
        }
        let reached = self
            .cases
            .drafted
            .last()
            .map(|drafted| &drafted.case.queues);
        let reached = reached.into_iter().flatten();
        let reached: Vec<_> = reached
            .filter_map(|queue| model.queue(&queue.name))
            .collect();
        for queue in reached {
            if !self.cases.taken.contains(&RoutePart::DeadLetter(queue))
                && let Some(&(_, settings)) = model.dead_letters(queue).first()
                && !self.is_a_poor_start(&known.message)
            {
                let mut steps = model.contract_steps(&[(queue, settings.usual_action())]);
                self.extend_by_expiries(&known.message, &mut steps);
                self.cases.add_known(known, &steps, Purpose::Journey);
            }
        }
    }

    /// Reaches a queue without bindings by its name. A queue that passes messages on at once needs no
    /// case if one passes through it already.
    fn add_case_if_unbound(&mut self, queue: QueueId) {
        let node = &self.model.queues[queue];
        let on_arrival = self.model.on_arrival(queue);
        let is_passed_through = on_arrival.is_ok_and(|does| does.drops.is_some() && !does.nacks)
            && self.cases.taken.contains(&RoutePart::DeadLetter(queue));
        if node.incoming.is_empty() && !is_passed_through {
            let by_name = Message::new("", node.name);
            self.cases
                .try_add(&by_name, &[], Purpose::Route, Requirement::None);
        }
    }

    fn add_negative_control(&mut self, exchange: ExchangeId) {
        let model = self.model;
        let everything = Shape::everything();
        let unmatched = self
            .search
            .examples(model.exchanges[exchange].name, &everything)
            .find(|message| matches_no_binding(model, exchange, message));
        if let Some(message) = unmatched {
            self.cases
                .try_add(&message, &[], Purpose::NegativeControl, Requirement::None);
        }
    }

    /// Covers the last leg of the way to a queue, and the queue's own dead-letter route.
    fn add_cases_for_arrival(&mut self, arrival: &Arrival<'t>, example: &Message) {
        if let Some(ladder) = self.ladder_with_entry(arrival.entry)
            && arrival.left.is_empty()
        {
            self.add_delayed_journey(ladder, example);
        }
        let model = self.model;
        let search = self.search;
        let examples = || model.examples(search, arrival);
        let mut parts: Vec<_> = arrival.edges.iter().filter_map(Edge::part).collect();

        let is_straight_from_publisher = arrival.left.is_empty();
        if is_straight_from_publisher {
            self.cover(&parts, examples, &[]);
            self.add_dead_letter_journey(arrival, example);
        } else {
            // The longer journey comes first, since it may make the shorter one needless.
            self.add_dead_letter_journey(arrival, example);
            parts.retain(|part| !self.cases.taken.contains(part));
            self.cover(&parts, examples, &model.contract_steps(&arrival.left));
        }
    }

    fn ladder_with_entry(&self, exchange: ExchangeId) -> Option<&'m Ladder> {
        self.ladders
            .iter()
            .find(|ladder| ladder.entry() == exchange)
    }

    /// Lets `example` expire at each level at which its key makes it wait.
    fn add_delayed_journey(&mut self, ladder: &Ladder, example: &Message) {
        let queues = ladder.queues_for(&example.key).into_iter();
        let steps: Vec<_> = queues
            .map(|queue| (Action::Expire, self.model.queues[queue].name))
            .collect();
        self.cases
            .try_add(example, &steps, Purpose::Journey, Requirement::None);
    }

    /// Takes `example` out of the queue of `arrival`, unless a case does that already.
    fn add_dead_letter_journey(&mut self, arrival: &Arrival<'t>, example: &Message) {
        let model = self.model;
        let route = RoutePart::DeadLetter(arrival.queue);
        if self.cases.taken.contains(&route) {
            return;
        }
        let Some(&(_, settings)) = model.dead_letters(arrival.queue).first() else {
            return;
        };
        let departure = (arrival.queue, settings.usual_action());
        let by_name = Message {
            headers: example.headers.clone(),
            ..Message::new("", model.queues[arrival.queue].name)
        };
        let starts_by_name = arrival.left.is_empty()
            && self.is_a_poor_start(example)
            && leave_alike(model, departure, example, &by_name);
        let message = if starts_by_name { &by_name } else { example };

        let mut departures = arrival.left.clone();
        departures.push(departure);
        let mut steps = model.contract_steps(&departures);
        self.extend_by_expiries(message, &mut steps);
        self.cases
            .try_add(message, &steps, Purpose::Journey, Requirement::None);
        self.cases.taken.insert(route);
    }

    /// Whether `message` reaches very many queues, or a queue that a hash or random exchange picks.
    fn is_a_poor_start(&mut self, message: &Message) -> bool {
        let model = self.model;
        let known = self.poor_starts.entry(CaseKey::new(message, &[]));
        *known.or_insert_with(|| {
            let journey = model.travel(message, [], None);
            let copies: usize = journey.hops.iter().map(|hop| hop.copies.len()).sum();
            copies > MAX_QUEUES_AT_START || ends_at_a_choice(&journey)
        })
    }

    /// Lets the copy expire onward for as long as it comes to a single queue that is there to make
    /// it wait.
    fn extend_by_expiries(&self, message: &Message, steps: &mut Vec<Step<'t>>) {
        for _ in 0..MAX_EXPIRIES {
            let journey = self.model.travel(message, steps.iter().copied(), None);
            let Some(queue) = only_queue_at_the_end(&journey) else {
                return;
            };
            let name = self.model.queues[queue].name;
            let on_expiry = self.model.departure(queue, Action::Expire);
            let was_left_before = steps.iter().any(|(_, left)| *left == name);
            if !matches!(on_expiry, Ok(Departure::DeadLettered(_))) || was_left_before {
                return;
            }
            steps.push((Action::Expire, name));
        }
    }

    /// Covers the last edge of each path from `exchange`, unless a case takes it already.
    fn add_routes_from(&mut self, exchange: ExchangeId) {
        if self.has_nothing_left_to_take(exchange) {
            return;
        }
        let model = self.model;
        let search = self.search;
        let start = Start::publish(exchange);
        for path in model.paths(search, start, &Shape::everything(), |_| true) {
            let Some(part) = path.edges.last().and_then(Edge::part) else {
                continue;
            };
            if self.cases.taken.contains(&part) {
                continue;
            }
            let reaches_its_alternates = |message: &Message| {
                path.avoided()
                    .all(|avoided| matches_no_binding(model, avoided, message))
            };
            let examples = || {
                search
                    .examples(model.exchanges[exchange].name, &path.shape)
                    .filter(reaches_its_alternates)
            };
            self.cover(&[part], examples, &[]);
        }
    }

    fn has_nothing_left_to_take(&self, exchange: ExchangeId) -> bool {
        let is_taken = |&binding| self.cases.taken.contains(&RoutePart::Binding(binding));
        let is_exchange = |target| matches!(target, Target::Exchange(_));
        // What lies behind a ladder is reached from its delivery exchange, with simpler keys.
        let mut levels = self.ladders.iter().flat_map(|ladder| &ladder.levels);
        self.model.exchanges[exchange].outgoing.iter().all(is_taken)
            && (!self.model.successors(exchange).any(is_exchange)
                || levels.any(|level| level.exchange == exchange))
    }

    /// Adds a case that guards one more of `parts`, or failing that, one that at least takes them.
    fn cover<Examples: Iterator<Item = Message>>(
        &mut self,
        parts: &[RoutePart],
        examples: impl Fn() -> Examples,
        steps: &[Step<'t>],
    ) {
        let unguarded: Vec<_> = parts
            .iter()
            .copied()
            .filter(|part| !self.cases.guarded.contains(part))
            .collect();
        if unguarded.is_empty() {
            return;
        }
        let purpose = if steps.is_empty() {
            Purpose::Route
        } else {
            Purpose::Journey
        };
        for message in examples().take(MAX_MESSAGES_TRIED) {
            if self.cases.try_add(
                &message,
                steps,
                purpose,
                Requirement::GuardsOneOf(&unguarded),
            ) {
                return;
            }
        }
        if let Some(message) = examples().next()
            && parts.iter().any(|part| !self.cases.taken.contains(part))
            && self
                .cases
                .try_add(&message, steps, purpose, Requirement::None)
        {
            // An unpredictable case may stop short of these parts. Another would be no better.
            self.cases.taken.extend(parts);
        }
    }
}

/// Whether two messages that are in the same queue reach the same queues when they leave it.
fn leave_alike(model: &Model, departure: (QueueId, Action), a: &Message, b: &Message) -> bool {
    let (queue, action) = departure;
    let next_queues = |message| {
        let hop = model.depart(queue, &Envelope::published(message)?, action, None);
        Some(model.predicted_hop(&hop).queues())
    };
    next_queues(a) == next_queues(b)
}

fn matches_no_binding(model: &Model, exchange: ExchangeId, message: &Message) -> bool {
    model
        .matching(exchange, &[&message.key], &message.headers)
        .is_empty()
}

/// The queue in which the journey ends, if it is predictable and its last hop leaves one copy.
fn only_queue_at_the_end(journey: &Journey) -> Option<QueueId> {
    match journey.hops.last()?.copies[..] {
        [(queue, _)] if journey.uncertainty_when_alone().is_none() => Some(queue),
        _ => None,
    }
}
