//! Follows drafted cases over the shovels and federation links that they meet, and adds cases for
//! the ways beyond those links.

use super::{DraftedCase, Ending, Obstacle, Purpose, choices, loses_a_copy};
use crate::{
    contract::{Case, Message},
    model::{
        Model, Uncertainty,
        links::{
            self, CrossingResult, LinkExample, LinkFault, LinkId, LinkName, NetworkJourney,
            NetworkModel, NetworkPart, steps_of,
        },
        route::Edge,
    },
    rabbitmq::{Action, Fate},
    topology::{QueueName, VhostId},
};
use std::collections::HashSet;

/// What a reviewer should know about a link that a case meets.
#[derive(Clone, Debug)]
pub struct LinkNote {
    pub link: LinkName,
    pub trouble: LinkTrouble,
}

#[derive(Clone, Debug)]
pub enum LinkTrouble {
    /// The link takes the message, and it is lost at the far end.
    Loses(links::Obstacle),
    /// With this and the following, the case is written without `links = true`.
    IsBlocked(links::Obstacle),
    CannotStart(LinkFault),
    IsUnpredictable(Uncertainty),
    /// It takes the copy that a step needs, or the copies differ by more than `one_of` can say.
    IsNotFollowed,
}

/// What some case has shown of a link.
#[derive(PartialEq, Eq, Hash)]
enum Shown {
    Crossing(LinkId),
    Loss(LinkId),
    /// A part of the way that the link's own publish takes.
    Beyond(LinkId, NetworkPart),
}

pub struct LinkDrafter<'n, 't> {
    network: &'n NetworkModel<'t>,
    examples: Vec<LinkExample>,
    shown: HashSet<Shown>,
}

impl<'n, 't> LinkDrafter<'n, 't> {
    pub fn new(network: &'n NetworkModel<'t>, mut examples: Vec<LinkExample>) -> Self {
        examples.sort_by_key(|example| (example.is_unusual, example.steps.len()));
        LinkDrafter {
            network,
            examples,
            shown: HashSet::new(),
        }
    }

    /// Takes note of what a contract's own case shows.
    pub fn add_existing(&mut self, vhost: VhostId, case: &Case) {
        if case.links {
            let journeys = self.journeys(vhost, &case.message, &steps_of(case));
            self.shown.extend(journeys.iter().flat_map(shown_by));
        }
    }

    /// `model` is that of `vhost` without its links, for which `drafted` was made.
    pub fn follow(&mut self, vhost: VhostId, model: &Model, drafted: &mut DraftedCase) {
        if !matches!(drafted.obstacle, None | Some(Obstacle::TwoCopies { .. })) {
            return;
        }
        let message = drafted.case.message.clone();
        let steps = steps_of(&drafted.case);
        let journeys = self.journeys(vhost, &message, &steps);
        match self.linked_case(&message, &steps, &journeys) {
            None => {}
            Some(Ok(case)) => {
                self.shown.extend(journeys.iter().flat_map(shown_by));
                let mut purpose = drafted.purpose;
                if purpose == Purpose::NegativeControl && case.queues != drafted.case.queues {
                    purpose = Purpose::Route;
                }
                let origin = drafted.origin.take();
                *drafted = DraftedCase {
                    origin,
                    needs_delay_plugin: drafted.needs_delay_plugin,
                    ..self.drafted(case, &journeys, purpose)
                };
            }
            Some(Err(note)) => {
                if self.is_rerouted(vhost, model, &drafted.case) {
                    drafted.obstacle = Some(Obstacle::Rerouted(note.link.clone()));
                }
                drafted.link_note = Some(*note);
            }
        }
    }

    /// Cases that are published in `vhost`, for what no case has shown yet.
    pub fn further_cases(&mut self, vhost: VhostId) -> Vec<DraftedCase> {
        let mut cases = Vec::new();
        for example in self
            .examples
            .iter()
            .filter(|example| example.vhost == vhost)
        {
            if example.is_unusual && self.shown.contains(&Shown::Crossing(example.link)) {
                continue;
            }
            let journeys = self.journeys(vhost, &example.message, &example.steps);
            let mut shown = journeys.iter().flat_map(shown_by);
            if shown.any(|part| !self.shown.contains(&part))
                && let Some(Ok(case)) =
                    self.linked_case(&example.message, &example.steps, &journeys)
            {
                self.shown.extend(journeys.iter().flat_map(shown_by));
                cases.push(self.drafted(case, &journeys, Purpose::Link));
            }
        }
        cases
    }

    /// One for each choice of a hash or random exchange.
    fn journeys<'a>(
        &self,
        vhost: VhostId,
        message: &'a Message,
        steps: &[(Action, QueueName)],
    ) -> Vec<NetworkJourney<'a>>
    where
        't: 'a,
    {
        let choices = self.network.choices(vhost, message, steps, None);
        choices.unwrap_or_else(|| vec![self.network.travel(vhost, message, steps)])
    }

    /// `None` if no link is met, and an error if no case with `links = true` could pass.
    fn linked_case(
        &self,
        message: &Message,
        steps: &[(Action, QueueName)],
        journeys: &[NetworkJourney],
    ) -> Option<Result<Case, Box<LinkNote>>> {
        let crossings = || journeys.iter().flat_map(NetworkJourney::crossings);
        let first = crossings().next()?.link;
        let refuse = |link, trouble| Some(Err(Box::new(self.note(link, trouble))));
        for crossing in crossings() {
            let fault = &self.network.plan.links[crossing.link].fault;
            let trouble = match (&crossing.result, fault) {
                (CrossingResult::Blocked(obstacle), _) => LinkTrouble::IsBlocked(obstacle.clone()),
                (CrossingResult::NotRunning, Some(fault)) => {
                    LinkTrouble::CannotStart(fault.clone())
                }
                (CrossingResult::Unknown(why), _) => LinkTrouble::IsUnpredictable(why.clone()),
                _ => continue,
            };
            return refuse(crossing.link, trouble);
        }
        let hops = || journeys.iter().flat_map(|journey| &journey.hops);
        if let Some(uncertainty) = hops().find_map(|hop| hop.uncertainty.clone()) {
            return refuse(first, LinkTrouble::IsUnpredictable(uncertainty));
        }
        if hops().any(|hop| matches!(hop.fate, Fate::NoCopy | Fate::Stayed)) {
            return refuse(first, LinkTrouble::IsNotFollowed);
        }
        let cases: Vec<_> = journeys
            .iter()
            .map(|journey| self.network.case_for(message, steps, journey))
            .collect();
        match choices::merge(&cases) {
            Some(case) => Some(Ok(case)),
            None => refuse(first, LinkTrouble::IsNotFollowed),
        }
    }

    fn drafted(&self, case: Case, journeys: &[NetworkJourney], purpose: Purpose) -> DraftedCase {
        let mut crossings = journeys.iter().flat_map(NetworkJourney::crossings);
        let link_note = crossings.find_map(|crossing| match &crossing.result {
            CrossingResult::Lost(obstacle) => {
                Some(self.note(crossing.link, LinkTrouble::Loses(obstacle.clone())))
            }
            _ => None,
        });
        DraftedCase {
            ending: Ending::of(&case),
            is_lost: link_note.is_none() && loses_a_copy(&case),
            case,
            purpose,
            origin: None,
            obstacle: None,
            link_note,
            needs_delay_plugin: false,
        }
    }

    fn note(&self, link: LinkId, trouble: LinkTrouble) -> LinkNote {
        let link = self.network.plan.links[link].name.clone();
        LinkNote { link, trouble }
    }

    /// Whether the bindings that links declare change where the message goes in its own vhost, as by
    /// silencing an alternate exchange.
    fn is_rerouted(&self, vhost: VhostId, model: &Model, case: &Case) -> bool {
        let locally = |through: &Model| {
            let mut local = as_local(through, case);
            let lists = local.then.iter_mut().map(|step| &mut step.queues);
            for queues in lists.chain([&mut local.queues]) {
                queues.retain(|queue| model.queue(&queue.name).is_some());
            }
            local
        };
        locally(self.network.model(vhost)) != locally(model)
    }
}

/// What `model` makes of the message of `case`, as far as its steps stay in that vhost.
pub fn as_local(model: &Model, case: &Case) -> Case {
    let steps: Vec<_> = case
        .then
        .iter()
        .map_while(|step| Some((step.action, step.queue.local()?)))
        .collect();
    let journey = model.travel(&case.message, steps.iter().copied(), None);
    model.case_for(&case.message, &steps, &journey)
}

fn shown_by(journey: &NetworkJourney) -> Vec<Shown> {
    let mut shown = Vec::new();
    for hop in &journey.hops {
        for crossing in &hop.crossings {
            shown.push(Shown::Crossing(crossing.link));
            if matches!(crossing.result, CrossingResult::Lost(_)) {
                shown.push(Shown::Loss(crossing.link));
            }
            let Some(passage) = crossing.next.map(|position| &hop.passages[position]) else {
                continue;
            };
            let edges = passage.hop.legs.iter().flat_map(|leg| &leg.route.edges);
            for part in edges.filter_map(Edge::part) {
                shown.push(Shown::Beyond(
                    crossing.link,
                    NetworkPart::Local(passage.vhost, part),
                ));
            }
        }
    }
    shown
}
