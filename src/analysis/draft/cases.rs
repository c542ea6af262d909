//! The cases that have been drafted so far, and what they cover.
//!
//! A part is a binding, an alternate exchange or a dead-letter route. A case *takes* a part if its
//! message passes through it, and *guards* it if the case would go differently without it.

use super::{DraftedCase, Ending, Obstacle, Purpose, choices::case_for_all, known::KnownMessage};
use crate::{
    analysis::coverage::add_guarded_parts,
    contract::{Case, Message},
    model::{
        Model, UncertaintyCause,
        journey::Journey,
        route::{Edge, RoutePart},
        search::Search,
    },
    rabbitmq::{Action, Fate, MAX_NAME},
    topology::Table,
};
use std::collections::HashSet;

/// What is done to the copy in the queue of this name.
pub type Step<'t> = (Action, &'t str);

pub struct Cases<'m, 't> {
    model: &'m Model<'t>,
    search: &'m Search,
    pub drafted: Vec<DraftedCase>,
    /// One for each of `drafted`.
    keys: HashSet<CaseKey<'t>>,
    pub guarded: HashSet<RoutePart>,
    /// The parts that some case takes, and those for which a further case would be of no use.
    pub taken: HashSet<RoutePart>,
}

/// What tells one drafted case from another.
#[derive(PartialEq, Eq, Hash)]
pub struct CaseKey<'t> {
    exchange: String,
    key: String,
    headers: Table,
    steps: Vec<Step<'t>>,
}

/// What a new case must do to be worth adding.
#[derive(Clone, Copy)]
pub enum Requirement<'p> {
    None,
    GuardsOneOf(&'p [RoutePart]),
}

/// A case, and every way that its message can go.
struct Candidate<'a> {
    case: Case,
    journeys: Vec<Journey<'a>>,
}

impl<'t> CaseKey<'t> {
    pub fn new(message: &Message, steps: &[Step<'t>]) -> CaseKey<'t> {
        CaseKey {
            exchange: message.exchange.clone(),
            key: message.key.clone(),
            headers: message.headers.clone(),
            steps: steps.to_vec(),
        }
    }
}

impl<'m, 't> Cases<'m, 't> {
    pub fn new(model: &'m Model<'t>, search: &'m Search) -> Cases<'m, 't> {
        Cases {
            model,
            search,
            drafted: Vec::new(),
            keys: HashSet::new(),
            guarded: HashSet::new(),
            taken: HashSet::new(),
        }
    }

    /// Adds the case if it is new, each of its steps moves a copy, and it meets `requirement`.
    /// Says whether it did.
    pub fn try_add(
        &mut self,
        message: &Message,
        steps: &[Step<'t>],
        purpose: Purpose,
        requirement: Requirement,
    ) -> bool {
        let key = CaseKey::new(message, steps);
        if message.key.len() > MAX_NAME
            || self.keys.contains(&key)
            || self.search.is_spent()
            || steps.iter().any(|step| self.would_be_held(step))
        {
            return false;
        }
        let Candidate { case, journeys } = self.candidate(message, steps);
        if journeys.iter().any(has_an_idle_step) {
            return false;
        }

        let mut guarded = HashSet::new();
        add_guarded_parts(self.model, &case, &journeys, &mut guarded);
        if let Requirement::GuardsOneOf(parts) = requirement
            && !parts.iter().any(|part| guarded.contains(part))
        {
            return false;
        }

        self.keys.insert(key);
        self.guarded.extend(guarded);
        for journey in &journeys {
            self.mark_as_taken(journey);
        }
        let drafted = DraftedCase::new(self.model, case, &journeys, purpose);
        self.drafted.push(drafted);
        true
    }

    /// Adds the case for a known message, or for a journey that starts with it. Says whether it did.
    pub fn add_known(
        &mut self,
        known: &KnownMessage,
        steps: &[Step<'t>],
        purpose: Purpose,
    ) -> bool {
        let is_added = match &known.doubt {
            None => self.try_add(&known.message, steps, purpose, Requirement::None),
            Some(cause) => {
                // It will be a comment, and so guards nothing.
                let Candidate { case, journeys } = self.candidate(&known.message, steps);
                self.drafted.push(DraftedCase {
                    obstacle: Some(Obstacle::NotRecorded(cause.clone())),
                    ending: Ending::Unpredictable,
                    ..DraftedCase::new(self.model, case, &journeys, purpose)
                });
                true
            }
        };
        if is_added && let Some(drafted) = self.drafted.last_mut() {
            drafted.origin = Some(known.origin.clone());
        }
        is_added
    }

    /// A live run holds an expiry in a queue that is deleted before its messages can expire.
    fn would_be_held(&self, &(action, queue): &Step) -> bool {
        let Some(queue) = self.model.queue(queue) else {
            return false;
        };
        let mut options = self.model.settings(queue).options();
        action == Action::Expire && options.any(|settings| settings.expires_before_ttl())
    }

    /// If no case holds for every choice of a hash or random exchange, the one journey is uncertain.
    fn candidate<'a>(&self, message: &'a Message, steps: &[Step<'t>]) -> Candidate<'a>
    where
        't: 'a,
    {
        let model = self.model;
        let journey = model.travel(message, steps.iter().copied(), None);
        self.pay_for(&journey);
        if ends_at_a_choice(&journey)
            && let Some(journeys) = model.choices(message, steps.iter().copied(), None)
        {
            for journey in &journeys {
                self.pay_for(journey);
            }
            let is_sound = |journey: &Journey| {
                journey.uncertainty_when_alone().is_none() && !has_an_idle_step(journey)
            };
            if journeys.iter().all(is_sound)
                && let Some(case) = case_for_all(model, message, steps, &journeys)
            {
                return Candidate { case, journeys };
            }
        }
        Candidate {
            case: model.case_for(message, steps, &journey),
            journeys: vec![journey],
        }
    }

    fn pay_for(&self, journey: &Journey) {
        let work = journey.hops.iter().map(|hop| hop.work());
        self.search.spend(work.sum());
    }

    fn mark_as_taken(&mut self, journey: &Journey) {
        let model = self.model;
        for leg in journey.hops.iter().flat_map(|hop| &hop.legs) {
            self.taken
                .extend(leg.route.edges.iter().filter_map(Edge::part));
            if let Some((queue, _)) = leg.source {
                self.taken.insert(RoutePart::DeadLetter(queue));
            }
            if leg.route.uncertainty.is_none() {
                continue;
            }
            // One case that stops at an unpredictable exchange stands for all its bindings. But an
            // exchange that picks may be predictable for a publish straight to it.
            for (position, &exchange) in leg.route.exchanges.iter().enumerate() {
                let Some(uncertainty) = model.exchange_uncertainty(exchange) else {
                    continue;
                };
                if position == 0 || !is_a_choice(&uncertainty.cause) {
                    let bindings = model.exchanges[exchange].outgoing.iter().copied();
                    self.taken.extend(bindings.map(RoutePart::Binding));
                }
            }
        }
    }
}

/// Whether a hash or random exchange is why the journey cannot be predicted.
pub fn ends_at_a_choice(journey: &Journey) -> bool {
    let uncertainty = journey.uncertainty_when_alone();
    uncertainty.is_some_and(|uncertainty| is_a_choice(&uncertainty.cause))
}

fn is_a_choice(cause: &UncertaintyCause) -> bool {
    matches!(cause, UncertaintyCause::ExchangePicksOne { .. })
}

/// Whether some step finds no copy, or leaves it where it is.
fn has_an_idle_step(journey: &Journey) -> bool {
    journey
        .hops
        .iter()
        .any(|hop| matches!(hop.fate, Fate::NoCopy | Fate::Stayed))
}
