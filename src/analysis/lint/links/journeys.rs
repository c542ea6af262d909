//! Follows every kind of message that comes to a link, and finds loops, doubled copies and losses.

use super::{LinkProblem, finding, losses::Losses, vhost_name};
use crate::{
    analysis::lint::{About, Code, EDGES_PER_UNIT_OF_WORK, Example, Finding, Problem},
    model::{
        ExchangeKind, Model, QueueId, UncertaintyCause,
        journey::Hop,
        links::{
            CrossingResult, LinkDoubt, LinkExample, LinkId, LinkKind, NetworkHop, NetworkModel,
            RestingCopy,
        },
        search::Search,
    },
    topology::VhostId,
};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// What has been reported, so that each problem has one example.
#[derive(PartialEq, Eq, Hash)]
enum Reported {
    Loop(BTreeSet<LinkId>),
    Doubles(VhostId, QueueId),
    LostOnDeparture(LinkId, QueueId),
    Unchecked(LinkId),
}

struct JourneyCheck<'a, 't> {
    network: &'a NetworkModel<'t>,
    chosen: &'a [VhostId],
    /// The vhost and the name of each queue that is known to lose dead letters already.
    losing: HashSet<(Option<String>, String)>,
    /// The same for each queue that is found to lose those that a shovel has brought.
    losing_replays: HashSet<(Option<String>, String)>,
    reported: HashSet<Reported>,
    findings: Vec<Finding>,
}

pub fn check(network: &NetworkModel, chosen: &[VhostId], findings: &mut Vec<Finding>) {
    let queue_of = |finding: &Finding| (finding.vhost.clone(), finding.subject.clone());
    let losing = findings
        .iter()
        .filter(|own| own.code == Code::DeadLetterLost);
    let mut check = JourneyCheck {
        network,
        chosen,
        losing: losing.map(queue_of).collect(),
        losing_replays: HashSet::new(),
        reported: HashSet::new(),
        findings: Vec::new(),
    };
    let mut losses = Losses::new(network);
    let search = Search::new(&network.models());
    // The search keeps a part of its budget for the journeys.
    let for_examples = search.share(2);
    for example in network.link_examples(&for_examples) {
        let journey = network.travel(example.vhost, &example.message, &example.steps);
        let passages = journey.hops.iter().flat_map(|hop| &hop.passages);
        let work = passages.map(|passage| 1 + passage.hop.work() / EDGES_PER_UNIT_OF_WORK);
        if !search.spend(work.sum()) {
            break;
        }
        if let Some(hop) = journey.hops.get(example.steps.len()) {
            losses.note(&example, &journey, hop);
            check.crossings(&example, hop);
            check.doubles(&example, hop);
            for copy in &hop.copies {
                check.departure(&example, hop, copy);
            }
        }
    }

    // The note says what a shovel would do to the queue. The warning says that one does.
    findings.retain(|finding| {
        finding.code != Code::ReplayLost || !check.losing_replays.contains(&queue_of(finding))
    });
    let is_complete = search.is_complete() && for_examples.is_complete();
    findings.extend(losses.findings(chosen, is_complete));
    findings.append(&mut check.findings);
    if !is_complete {
        let topology = network.plan.network.vhosts[0].topology;
        let problem = Problem::Link(LinkProblem::SearchIncomplete);
        findings.push(Finding::new(About::Source, topology.location(), problem));
    }
}

/// `example` as a finding about a link of `declared_in` shows it.
pub fn shown(network: &NetworkModel, declared_in: VhostId, example: &LinkExample) -> Example {
    let steps = example.steps.iter();
    Example {
        vhost: network.plan.network.name_from(declared_in, example.vhost),
        message: example.message.clone(),
        steps: steps
            .map(|(action, queue)| (*action, queue.to_string()))
            .collect(),
    }
}

/// Whether the way of `hop` depends on headers, of which an example has as few as it can.
pub fn reads_headers(model: &Model, hop: &Hop) -> bool {
    let mut exchanges = hop.legs.iter().flat_map(|leg| &leg.route.exchanges);
    exchanges.any(|&exchange| model.exchanges[exchange].kind == ExchangeKind::Headers)
}

impl JourneyCheck<'_, '_> {
    fn is_chosen(&self, link: LinkId) -> bool {
        let declared_in = self.network.plan.links[link].declared_in;
        self.chosen.contains(&declared_in)
    }

    fn report(&mut self, link: LinkId, example: &LinkExample, problem: LinkProblem) {
        let link = &self.network.plan.links[link];
        let example = shown(self.network, link.declared_in, example);
        self.findings
            .push(finding(self.network, link, problem).with_example(Some(example)));
    }

    fn crossings(&mut self, example: &LinkExample, hop: &NetworkHop) {
        let links = &self.network.plan.links;
        for crossing in &hop.crossings {
            match &crossing.result {
                CrossingResult::Loops => {
                    let before = hop.links_before(crossing.passage);
                    let start = before.iter().rposition(|&link| link == crossing.link);
                    self.report_loop(example, &before[start.unwrap_or_default()..]);
                }
                // A doubt about the link as a whole has been reported with its setup.
                CrossingResult::Unknown(uncertainty) if links[crossing.link].doubt.is_none() => {
                    if let UncertaintyCause::Link { doubt, .. } = &uncertainty.cause
                        && self.is_chosen(crossing.link)
                        && self.reported.insert(Reported::Unchecked(crossing.link))
                    {
                        let problem = LinkProblem::Unchecked {
                            link: links[crossing.link].name.clone(),
                            doubt: LinkDoubt::clone(doubt),
                        };
                        self.report(crossing.link, example, problem);
                    }
                }
                _ => {}
            }
        }
    }

    /// The finding is about the link with the first name, wherever the message joins the loop.
    fn report_loop(&mut self, example: &LinkExample, round: &[LinkId]) {
        let name = |link: LinkId| &self.network.plan.links[link].name;
        let positions = (0..round.len()).filter(|&position| self.is_chosen(round[position]));
        let Some(first) = positions.min_by_key(|&position| name(round[position])) else {
            return;
        };
        let in_order = round[first..].iter().chain(&round[..first]);
        let links = in_order.map(|&link| name(link).clone()).collect();
        if self
            .reported
            .insert(Reported::Loop(round.iter().copied().collect()))
        {
            self.report(round[first], example, LinkProblem::Loop { links });
        }
    }

    fn doubles(&mut self, example: &LinkExample, hop: &NetworkHop) {
        // In a loop every queue on the way gets copies without end.
        let mut results = hop.crossings.iter().map(|crossing| &crossing.result);
        if results.any(|result| matches!(result, CrossingResult::Loops)) {
            return;
        }
        let mut by_queue = BTreeMap::<_, Vec<_>>::new();
        for copy in &hop.copies {
            by_queue
                .entry((copy.vhost, copy.queue))
                .or_default()
                .push(copy);
        }
        for ((vhost, queue), copies) in by_queue {
            if copies.len() < 2 {
                continue;
            }
            let crossed = copies
                .iter()
                .flat_map(|copy| hop.links_before(copy.passage));
            let crossed: Vec<_> = crossed.collect();
            if let Some(&id) = crossed.iter().rfind(|&&link| self.is_chosen(link))
                && self.reported.insert(Reported::Doubles(vhost, queue))
            {
                let link = &self.network.plan.links[id];
                let problem = LinkProblem::Doubles {
                    link: link.name.clone(),
                    queue: self.network.queue_name(link.declared_in, vhost, queue),
                    copies: copies.len(),
                };
                self.report(id, example, problem);
            }
        }
    }

    /// A shovel that publishes to a queue by name gives the message a key that the queue's
    /// dead-letter exchange has never seen.
    fn departure(&mut self, example: &LinkExample, hop: &NetworkHop, copy: &RestingCopy) {
        let network = self.network;
        let Some(id) = hop.links_before(copy.passage).pop() else {
            return;
        };
        let link = &network.plan.links[id];
        let model = network.model(copy.vhost);
        let Some(&(_, settings)) = model.dead_letters(copy.queue).first() else {
            return;
        };
        let queue = (
            vhost_name(network, copy.vhost),
            model.queues[copy.queue].name.to_owned(),
        );
        let entry = Reported::LostOnDeparture(id, copy.queue);
        if link.name.kind != LinkKind::Shovel
            || !self.is_chosen(id)
            || self.losing.contains(&queue)
            || self.reported.contains(&entry)
        {
            return;
        }
        let action = settings.usual_action();
        let departure = model.depart(copy.queue, &copy.envelope, action, None);
        let Some(first) = departure.legs.first() else {
            return;
        };
        let is_lost = departure.legs.iter().all(|leg| leg.route.queues.is_empty());
        if !is_lost || departure.uncertainty.is_some() || reads_headers(model, &departure) {
            return;
        }
        let problem = LinkProblem::LostOnDeparture {
            link: link.name.clone(),
            queue: network.queue_name(link.declared_in, copy.vhost, copy.queue),
            action,
            exchange: first.envelope.exchange.to_owned(),
            key: first.envelope.routing_key().to_owned(),
        };
        let mut example = example.clone();
        let name = network.queue_name(example.vhost, copy.vhost, copy.queue);
        example.steps.push((action, name));
        self.report(id, &example, problem);
        self.reported.insert(entry);
        self.losing_replays.insert(queue);
    }
}
