//! Searches for few messages that together guard every part of a topology.
//!
//! A part is a binding, an alternate exchange or a dead-letter route. A case *takes* a part if its
//! message passes through it, and *guards* it if the case would go differently without it.

use super::{DraftedCase, Purpose};
use crate::{
    analysis::coverage::add_guarded_parts,
    contract::Message,
    model::{
        DEFAULT_EXCHANGE, ExchangeId, Model, QueueId, Target,
        journey::Journey,
        route::{Edge, RoutePart},
        search::{Search, Shape, Start},
        settings::Departure,
        traffic::Arrival,
    },
    rabbitmq::{Action, Fate, MAX_NAME},
    topology::Table,
};
use std::collections::HashSet;

/// How many messages are tried in search of one that only a given part can deliver.
const MAX_MESSAGES_TRIED: usize = 6;

/// Through how many queues with a TTL a journey is followed.
const MAX_EXPIRIES: usize = 5;

/// Nobody would review a longer journey.
const MAX_STEPS: usize = 20;

/// What is done to the copy in the queue of this name.
type Step<'t> = (Action, &'t str);

struct Drafter<'m, 't> {
    model: &'m Model<'t>,
    search: &'m Search,
    cases: Vec<DraftedCase>,
    /// One for each of `cases`.
    keys: HashSet<CaseKey<'t>>,
    guarded: HashSet<RoutePart>,
    /// The parts that some case takes, and those for which a further case would be of no use.
    taken: HashSet<RoutePart>,
}

/// What tells one drafted case from another.
#[derive(PartialEq, Eq, Hash)]
struct CaseKey<'t> {
    exchange: String,
    key: String,
    headers: Table,
    steps: Vec<Step<'t>>,
}

/// What a new case must do to be worth adding.
#[derive(Clone, Copy)]
enum Requirement<'p> {
    None,
    GuardsOneOf(&'p [RoutePart]),
}

/// Journeys come before plain routes, since a journey's publish guards bindings too.
pub fn find_cases(model: &Model, search: &Search) -> Vec<DraftedCase> {
    let mut drafter = Drafter {
        model,
        search,
        cases: Vec::new(),
        keys: HashSet::new(),
        guarded: HashSet::new(),
        taken: HashSet::new(),
    };
    let publisher_exchanges = model.publisher_exchanges();
    for &exchange in &publisher_exchanges {
        drafter.add_negative_control(exchange);
    }
    model.visit_arrivals(
        search,
        |_| true,
        |arrival, example| drafter.add_cases_for_arrival(arrival, &example),
    );

    // What publishers' exchanges do not lead to is reached from any exchange that takes a publish.
    let open_exchanges = (0..model.exchanges.len())
        .filter(|&exchange| exchange != DEFAULT_EXCHANGE && !model.exchanges[exchange].internal);
    for exchange in publisher_exchanges.into_iter().chain(open_exchanges) {
        drafter.add_routes_from(exchange);
    }
    for queue in model
        .queues
        .iter()
        .filter(|queue| queue.incoming.is_empty())
    {
        let by_name = Message::new("", queue.name);
        drafter.try_add(&by_name, &[], Purpose::Route, Requirement::None);
    }

    let is_negative_control = |case: &DraftedCase| case.purpose == Purpose::NegativeControl;
    if !drafter.cases.iter().any(is_negative_control) {
        drafter.add_negative_control(DEFAULT_EXCHANGE);
    }
    drafter.cases
}

impl<'t> Drafter<'_, 't> {
    fn add_negative_control(&mut self, exchange: ExchangeId) {
        let model = self.model;
        let everything = Shape::everything();
        let unmatched = self
            .search
            .examples(model.exchanges[exchange].name, &everything)
            .find(|message| matches_no_binding(model, exchange, message));
        if let Some(message) = unmatched {
            self.try_add(&message, &[], Purpose::NegativeControl, Requirement::None);
        }
    }

    /// Covers the last leg of the way to a queue, and the queue's own dead-letter route.
    fn add_cases_for_arrival(&mut self, arrival: &Arrival<'t>, example: &Message) {
        if arrival.left.len() >= MAX_STEPS {
            return;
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
            parts.retain(|part| !self.taken.contains(part));
            self.cover(&parts, examples, &model.contract_steps(&arrival.left));
        }
    }

    /// Takes `example` out of the queue of `arrival`, unless a case does that already.
    fn add_dead_letter_journey(&mut self, arrival: &Arrival<'t>, example: &Message) {
        let model = self.model;
        let route = RoutePart::DeadLetter(arrival.queue);
        if self.taken.contains(&route) {
            return;
        }
        let Some(&(_, settings)) = model.dead_letters(arrival.queue).first() else {
            return;
        };
        let mut departures = arrival.left.clone();
        departures.push((arrival.queue, settings.usual_action()));
        let mut steps = model.contract_steps(&departures);
        self.extend_by_expiries(example, &mut steps);
        self.try_add(example, &steps, Purpose::Journey, Requirement::None);
        self.taken.insert(route);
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
            if self.taken.contains(&part) {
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
        let is_taken = |&binding| self.taken.contains(&RoutePart::Binding(binding));
        let is_exchange = |target| matches!(target, Target::Exchange(_));
        self.model.exchanges[exchange].outgoing.iter().all(is_taken)
            && !self.model.successors(exchange).any(is_exchange)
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
            .filter(|part| !self.guarded.contains(part))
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
            if self.try_add(
                &message,
                steps,
                purpose,
                Requirement::GuardsOneOf(&unguarded),
            ) {
                return;
            }
        }
        if let Some(message) = examples().next()
            && parts.iter().any(|part| !self.taken.contains(part))
            && self.try_add(&message, steps, purpose, Requirement::None)
        {
            // An unpredictable case may stop short of these parts. Another would be no better.
            self.taken.extend(parts);
        }
    }

    /// Adds the case if it is new, each of its steps moves a copy, and it meets `requirement`.
    /// Says whether it did.
    fn try_add(
        &mut self,
        message: &Message,
        steps: &[Step<'t>],
        purpose: Purpose,
        requirement: Requirement,
    ) -> bool {
        let key = CaseKey {
            exchange: message.exchange.clone(),
            key: message.key.clone(),
            headers: message.headers.clone(),
            steps: steps.to_vec(),
        };
        if message.key.len() > MAX_NAME || self.keys.contains(&key) || self.search.is_spent() {
            return false;
        }
        let model = self.model;
        let journey = model.travel(message, steps.iter().copied(), None);
        self.search
            .spend(journey.hops.iter().map(|hop| hop.work()).sum());
        if has_an_idle_step(&journey) {
            return false;
        }

        let case = model.case_for(message, steps, &journey);
        let mut guarded = HashSet::new();
        add_guarded_parts(model, &case, &journey, &mut guarded);
        if let Requirement::GuardsOneOf(parts) = requirement
            && !parts.iter().any(|part| guarded.contains(part))
        {
            return false;
        }

        self.keys.insert(key);
        self.guarded.extend(guarded);
        self.mark_as_taken(&journey);
        self.cases.push(DraftedCase::new(case, &journey, purpose));
        true
    }

    fn mark_as_taken(&mut self, journey: &Journey) {
        let model = self.model;
        for leg in journey.hops.iter().flat_map(|hop| &hop.legs) {
            self.taken
                .extend(leg.route.edges.iter().filter_map(Edge::part));
            if let Some((queue, _)) = leg.source {
                self.taken.insert(RoutePart::DeadLetter(queue));
            }
            // One case that stops at an unpredictable exchange stands for all its bindings.
            for &exchange in &leg.route.exchanges {
                if model.exchange_uncertainty(exchange).is_some() {
                    let bindings = model.exchanges[exchange].outgoing.iter().copied();
                    self.taken.extend(bindings.map(RoutePart::Binding));
                }
            }
        }
    }
}

fn matches_no_binding(model: &Model, exchange: ExchangeId, message: &Message) -> bool {
    model
        .matching(exchange, &[&message.key], &message.headers)
        .is_empty()
}

/// Whether some step finds no copy, or leaves it where it is.
fn has_an_idle_step(journey: &Journey) -> bool {
    journey
        .hops
        .iter()
        .any(|hop| matches!(hop.fate, Fate::NoCopy | Fate::Stayed))
}

/// The queue in which the journey ends, if it is predictable and its last hop leaves one copy.
fn only_queue_at_the_end(journey: &Journey) -> Option<QueueId> {
    match journey.hops.last()?.copies[..] {
        [(queue, _)] if journey.uncertainty_when_alone().is_none() => Some(queue),
        _ => None,
    }
}
