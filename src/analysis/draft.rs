//! Cases that record what a topology does today.

use crate::{
    contract::{Case, Message},
    model::{
        DEFAULT_EXCHANGE, Model, Target,
        journey::Journey,
        route::{RoutePart, Via},
        search::{Search, Shape, Start},
    },
    rabbitmq::{Action, Fate, MAX_NAME, Outcome},
    text::{shown, some_of},
};
use std::collections::HashSet;

/// How many messages are tried for one that only a given binding can deliver.
const TRIES: usize = 6;

/// How many waiting queues a journey is followed through.
const MAX_WAITS: usize = 5;

/// Nobody would review a longer journey.
const MAX_STEPS: usize = 20;

pub struct Draft {
    pub cases: Vec<Drafted>,
    /// False if the search ran out of budget, so that some bindings may have no case.
    pub is_complete: bool,
}

pub struct Drafted {
    pub case: Case,
    pub purpose: Purpose,
    /// Why no contract can hold the broker to this case.
    pub unpredictable: Option<String>,
    /// The message, or its last step's copy, ends in no queue although the publisher got a confirm.
    pub is_lost: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Route,
    NegativeControl,
    Journey,
}

struct Drafter<'m, 't> {
    model: &'m Model<'t>,
    search: &'m Search,
    cases: Vec<Drafted>,
    noticed: HashSet<RoutePart>,
    taken: HashSet<RoutePart>,
    tried: HashSet<String>,
    names: HashSet<String>,
}

impl Model<'_> {
    pub fn draft(&self) -> Draft {
        let search = &Search::new(&[self]);
        let (noticed, taken, tried, names) = Default::default();
        let mut drafter = Drafter {
            model: self,
            search,
            cases: Vec::new(),
            noticed,
            taken,
            tried,
            names,
        };
        let entries = self.publisher_exchanges();
        entries
            .iter()
            .for_each(|&entry| drafter.negative_control(entry));
        drafter.journeys();
        let others = (1..self.exchanges.len()).filter(|&id| !self.exchanges[id].internal);
        entries
            .into_iter()
            .chain(others)
            .for_each(|entry| drafter.routes(entry));
        for queue in self.queues.iter().filter(|queue| queue.incoming.is_empty()) {
            drafter.add(&Message::new("", queue.name), &[], Purpose::Route, |_| true);
        }
        if drafter
            .cases
            .iter()
            .all(|drafted| drafted.purpose != Purpose::NegativeControl)
        {
            drafter.negative_control(DEFAULT_EXCHANGE);
        }
        drafter.cases.sort_by_key(|drafted| drafted.purpose);
        Draft {
            cases: drafter.cases,
            is_complete: search.is_complete(),
        }
    }
}

impl<'t> Drafter<'_, 't> {
    fn negative_control(&mut self, exchange: usize) {
        let (model, everything) = (self.model, Shape::everything());
        let matches_nothing = |message: &Message| {
            model
                .matching(exchange, &[&message.key], &message.headers)
                .is_empty()
        };
        if let Some(message) = self
            .search
            .examples(model.exchanges[exchange].name, &everything)
            .find(matches_nothing)
        {
            self.add(&message, &[], Purpose::NegativeControl, |_| true);
        }
    }

    fn journeys(&mut self) {
        let (model, search) = (self.model, self.search);
        model.visit_arrivals(
            search,
            |_| true,
            |arrival, first| {
                if arrival.left.len() >= MAX_STEPS {
                    return;
                }
                let mut parts: Vec<_> = arrival
                    .edges
                    .iter()
                    .filter_map(|edge| edge.part())
                    .collect();
                let mut left = arrival.left.clone();
                if left.is_empty() {
                    self.cover(&parts, || model.examples(search, arrival), &[]);
                }
                if let Some((_, settings)) = model.dead_letters(arrival.queue).first() {
                    let route = RoutePart::DeadLetter(arrival.queue);
                    left.push((arrival.queue, settings.usual_action()));
                    if !self.taken.contains(&route) {
                        let steps = self.onward(&first, model.contract_steps(&left));
                        self.add(&first, &steps, Purpose::Journey, |_| true);
                        self.taken.insert(route);
                    }
                }
                if !arrival.left.is_empty() {
                    parts.retain(|part| !self.taken.contains(part));
                    self.cover(
                        &parts,
                        || model.examples(search, arrival),
                        &model.contract_steps(&arrival.left),
                    );
                }
            },
        );
    }

    fn routes(&mut self, entry: usize) {
        let (model, search) = (self.model, self.search);
        let is_taken = |binding: &usize| self.taken.contains(&RoutePart::Binding(*binding));
        let leads_on = |target| matches!(target, Target::Exchange(_));
        if model.exchanges[entry].outgoing.iter().all(is_taken)
            && !model.successors(entry).any(leads_on)
        {
            return;
        }
        for path in model.marked_paths(
            search,
            Start::publish(entry),
            &Shape::everything(),
            |_, _| Some(false),
        ) {
            let parts = path
                .edges
                .last()
                .and_then(|edge| edge.part())
                .filter(|part| !self.taken.contains(part));
            let escapes = |m: &Message| {
                path.avoided()
                    .all(|id| model.matching(id, &[&m.key], &m.headers).is_empty())
            };
            let examples = || {
                search
                    .examples(model.exchanges[entry].name, &path.shape)
                    .filter(escapes)
            };
            self.cover(parts.as_slice(), examples, &[]);
        }
    }

    /// Adds a case that notices one more of `parts`, or failing that one that at least takes them.
    fn cover<I: Iterator<Item = Message>>(
        &mut self,
        parts: &[RoutePart],
        examples: impl Fn() -> I,
        steps: &[(Action, &'t str)],
    ) {
        let purpose = if steps.is_empty() {
            Purpose::Route
        } else {
            Purpose::Journey
        };
        let open: Vec<_> = parts
            .iter()
            .filter(|part| !self.noticed.contains(part))
            .collect();
        if open.is_empty() {
            return;
        }
        for message in examples().take(TRIES) {
            if self.add(&message, steps, purpose, |noticed| {
                open.iter().any(|part| noticed.contains(part))
            }) {
                return;
            }
        }
        if let Some(message) = examples()
            .next()
            .filter(|_| parts.iter().any(|part| !self.taken.contains(part)))
        {
            // An unpredictable case may stop short of these parts, and another would be no better.
            if self.add(&message, steps, purpose, |_| true) {
                self.taken.extend(parts);
            }
        }
    }

    /// Lets the copy expire onward for as long as it comes to a single queue that is there to make it wait.
    fn onward(
        &self,
        message: &Message,
        mut steps: Vec<(Action, &'t str)>,
    ) -> Vec<(Action, &'t str)> {
        for _ in 0..MAX_WAITS {
            let journey = self.model.travel(message, steps.iter().copied(), None);
            let Some(&[(queue, _)]) = journey.hops.last().map(|hop| &hop.copies[..]) else {
                break;
            };
            let name = self.model.queues[queue].name;
            let waits = matches!(
                self.model.old_departure(queue, Action::Expire),
                Ok(Some(Some(_)))
            );
            if !waits
                || journey.uncertainty_when_alone().is_some()
                || steps.iter().any(|(_, left)| *left == name)
            {
                break;
            }
            steps.push((Action::Expire, name));
        }
        steps
    }

    /// Adds the case if it is new and `is_useful`, given what it notices.
    fn add(
        &mut self,
        message: &Message,
        steps: &[(Action, &str)],
        purpose: Purpose,
        is_useful: impl Fn(&HashSet<RoutePart>) -> bool,
    ) -> bool {
        let identity = format!("{message:?}{steps:?}");
        if message.key.len() > MAX_NAME || self.tried.contains(&identity) || self.search.is_spent()
        {
            return false;
        }
        let model = self.model;
        let journey = model.travel(message, steps.iter().copied(), None);
        self.search
            .spend(journey.hops.iter().map(|hop| hop.work()).sum());
        let mut case = model.case_for(message, steps, &journey);
        let mut noticed = HashSet::new();
        model.notice(&case, &journey, &mut noticed);
        if !is_useful(&noticed)
            || journey
                .hops
                .iter()
                .any(|hop| matches!(hop.fate, Fate::NoCopy | Fate::Stayed))
        {
            return false;
        }
        self.tried.insert(identity);
        self.noticed.extend(noticed);
        for leg in journey.hops.iter().flat_map(|hop| &hop.legs) {
            self.taken
                .extend(leg.route.edges.iter().filter_map(|edge| edge.part()));
            self.taken
                .extend(leg.source.map(|(queue, _)| RoutePart::DeadLetter(queue)));
            let picking = leg
                .route
                .exchanges
                .iter()
                .filter(|&&id| model.exchange_uncertainty(id).is_some());
            self.taken.extend(
                picking
                    .flat_map(|&id| &model.exchanges[id].outgoing)
                    .map(|&id| RoutePart::Binding(id)),
            );
        }
        let lists =
            || std::iter::once(&case.queues).chain(case.then.iter().map(|step| &step.queues));
        let doubled = lists().find_map(|queues| queues.windows(2).find(|pair| pair[0] == pair[1]));
        let doubled =
            doubled.map(|pair| format!("{} gets two copies, which no case can expect", pair[0]));
        let uncertainty = journey.hops.iter().find_map(|hop| hop.uncertainty.as_ref());
        let unpredictable = uncertainty
            .map(|uncertainty| model.old_placed(uncertainty))
            .or(doubled);
        let is_lost = uncertainty.is_none()
            && case.outcome == Outcome::Confirmed
            && lists().any(Vec::is_empty);
        let title = title(&case, &journey, purpose);
        let mut names = (1..).map(|n| {
            if n == 1 {
                title.clone()
            } else {
                format!("{title} ({n})")
            }
        });
        case.name = names
            .find(|name| self.names.insert(name.clone()))
            .unwrap_or_default();
        self.cases.push(Drafted {
            case,
            purpose,
            unpredictable,
            is_lost,
        });
        true
    }
}

fn title(case: &Case, journey: &Journey, purpose: Purpose) -> String {
    let Message {
        exchange,
        key,
        headers,
        ..
    } = &case.message;
    let headers = headers
        .iter()
        .map(|(name, value)| format!("{name}={}", value.to_string().replace('"', "'")));
    let headers: Vec<_> = headers.collect();
    let with = if headers.is_empty() {
        String::new()
    } else {
        format!(" with {}", headers.join(", "))
    };
    let exchange = if exchange.is_empty() {
        "the default exchange"
    } else {
        exchange
    };
    let mut edges = journey
        .hops
        .iter()
        .flat_map(|hop| &hop.legs)
        .flat_map(|leg| &leg.route.edges);
    let mut title = match purpose {
        Purpose::NegativeControl => format!("an unmatched message on {exchange}"),
        _ => format!(
            "{}{with} on {exchange}",
            if key.is_empty() {
                "an empty key"
            } else {
                shown(key)
            }
        ),
    };
    for step in &case.then {
        let verb = match step.action {
            Action::Reject => "rejected",
            _ => "expired",
        };
        title += &format!(", {verb} in {}", step.queue);
    }
    let queues = case.then.last().map_or(&case.queues, |step| &step.queues);
    let end = match case.outcome {
        _ if journey.uncertainty_when_alone().is_some() => "is unpredictable".into(),
        Outcome::Confirmed if queues.is_empty() => "is lost".into(),
        Outcome::Confirmed
            if purpose == Purpose::NegativeControl
                && edges.any(|edge| edge.via == Via::Alternate) =>
        {
            format!("is caught by {}", some_of(queues))
        }
        Outcome::Confirmed => format!("reaches {}", some_of(queues)),
        outcome => format!("is {}", outcome.name()),
    };
    format!(
        "{title}{} {end}",
        if case.then.is_empty() { "" } else { "," }
    )
}
