//! Gathers what each link fails to deliver, and weighs how sure it is that real messages are hit.

use super::{
    Extent, LinkProblem, finding, has_placeholder,
    journeys::{reads_headers, shown},
};
use crate::{
    analysis::lint::{Finding, dead_letters::Undelivered},
    contract::Message,
    model::{
        ExchangeKind, Model,
        access::DenialCause,
        links::{
            Crossing, CrossingResult, Link, LinkDoubt, LinkExample, LinkKind, NetworkHop,
            NetworkJourney, NetworkModel, Obstacle, Source,
        },
        pattern::Word,
        refusal::{Admission, PublishRefusal},
        route::Via,
    },
    rabbitmq::links::AckMode,
    topology::VhostId,
};

pub struct Losses<'a, 't> {
    network: &'a NetworkModel<'t>,
    /// One for each link of the plan.
    tallies: Vec<Tally>,
}

/// What has become of the messages that came to one link.
#[derive(Default)]
struct Tally {
    /// The firmest ground for any message that it has delivered.
    delivered: Option<Ground>,
    /// The loss that has the firmest ground.
    loss: Option<Loss>,
}

struct Loss {
    obstacle: Obstacle,
    fate: Undelivered,
    ground: Ground,
    example: Option<LinkExample>,
}

/// Why a message is taken to be one that comes to the link. The firmest is last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ground {
    /// Nothing shows how the link's queue is fed, so the message is a guess.
    Guess,
    /// Bindings let it through, among many others.
    Wildcard,
    /// A binding spells out its key, or every message would fare alike.
    Exact,
}

impl<'a, 't> Losses<'a, 't> {
    pub fn new(network: &'a NetworkModel<'t>) -> Self {
        let links = network.plan.links.iter();
        Losses {
            network,
            tallies: links.map(|_| Tally::default()).collect(),
        }
    }

    /// Notes the crossings of `hop`, which is the last of the `journey` of `example`.
    pub fn note(&mut self, example: &LinkExample, journey: &NetworkJourney, hop: &NetworkHop) {
        let ground = self.ground_of_key(example, journey);
        for crossing in &hop.crossings {
            let (obstacle, fate) = match &crossing.result {
                CrossingResult::Lost(obstacle) => (obstacle, Undelivered::Lost),
                CrossingResult::Blocked(obstacle) => (obstacle, Undelivered::Stuck),
                CrossingResult::Delivered => {
                    let tally = &mut self.tallies[crossing.link];
                    tally.delivered = tally.delivered.max(Some(ground));
                    continue;
                }
                _ => continue,
            };
            let ground = self.ground_of_loss(hop, crossing, obstacle, ground);
            let tally = &mut self.tallies[crossing.link];
            if tally.loss.as_ref().is_none_or(|loss| loss.ground < ground) {
                tally.loss = Some(Loss {
                    obstacle: obstacle.clone(),
                    fate,
                    ground,
                    example: Some(example.clone()),
                });
            }
        }
    }

    fn ground_of_key(&self, example: &LinkExample, journey: &NetworkJourney) -> Ground {
        if example.is_unusual || example.message.exchange.is_empty() {
            return Ground::Guess;
        }
        let model = self.network.model(example.vhost);
        let publish = journey.hops.first().and_then(|hop| hop.passages.first());
        let legs = publish.into_iter().flat_map(|passage| &passage.hop.legs);
        let spells_it_out = |via| match via {
            Via::Binding(binding) => {
                let pattern = model.pattern(binding);
                pattern.iter().all(|word| matches!(word, Word::Literal(_)))
            }
            Via::Alternate | Via::Name => false,
        };
        let mut edges = legs.flat_map(|leg| &leg.route.edges);
        if edges.any(|edge| spells_it_out(edge.via)) {
            Ground::Exact
        } else {
            Ground::Wildcard
        }
    }

    fn ground_of_loss(
        &self,
        hop: &NetworkHop,
        crossing: &Crossing,
        obstacle: &Obstacle,
        of_key: Ground,
    ) -> Ground {
        let link = &self.network.plan.links[crossing.link];
        let beyond = crossing.next.map(|next| &hop.passages[next]);
        if beyond.is_some_and(|own| reads_headers(self.network.model(own.vhost), &own.hop)) {
            return of_key.min(Ground::Wildcard);
        }
        let depends_on_key = match obstacle {
            Obstacle::Refused(PublishRefusal::Denied(denial)) => {
                matches!(denial.cause, DenialCause::Topic { .. })
            }
            Obstacle::Refused(_) => false,
            Obstacle::Unroutable { .. } | Obstacle::Nacked { .. } => true,
        };
        if link.exchange.is_some() && (link.key.is_some() || !depends_on_key) {
            Ground::Exact
        } else {
            of_key
        }
    }

    /// `is_complete` says whether every kind of message has been noted.
    pub fn findings(self, chosen: &[VhostId], is_complete: bool) -> Vec<Finding> {
        let network = self.network;
        let mut findings = Vec::new();
        for (link, tally) in network.plan.links.iter().zip(self.tallies) {
            let (true, Ok(destination)) = (chosen.contains(&link.declared_in), &link.to.vhost)
            else {
                continue;
            };
            let model = network.model(*destination);
            let loss = match tally.loss {
                None if tally.delivered.is_none() => loss_of_any_message(model, link),
                loss => loss,
            };
            let Some(loss) = loss else {
                continue;
            };
            let delivers_some = tally.delivered.is_some() || !is_complete;
            let is_needless_guess =
                loss.ground == Ground::Guess && tally.delivered > Some(Ground::Guess);
            if is_needless_guess
                || has_placeholder(link)
                || (delivers_some && is_a_filter(network, link))
            {
                continue;
            }
            let problem = LinkProblem::Undelivered {
                link: link.name.clone(),
                similar: match &loss.obstacle {
                    Obstacle::Refused(PublishRefusal::NoSuchExchange(name)) => {
                        model.similar_exchange(name).map(str::to_owned)
                    }
                    _ => None,
                },
                extent: extent(model, link, &loss, delivers_some),
                obstacle: loss.obstacle,
                fate: loss.fate,
            };
            let example = loss.example;
            let example = example.map(|example| shown(network, link.declared_in, &example));
            findings.push(finding(network, link, problem).with_example(example));
        }
        findings
    }
}

/// Federation copies, so what the downstream side has no use for is no loss, unless its bindings
/// keep the message from an alternate upstream.
fn is_a_filter(network: &NetworkModel, link: &Link) -> bool {
    let (Ok(vhost), Source::Exchange { name, .. }) = (&link.from.vhost, &link.source) else {
        return false;
    };
    let model = network.model(*vhost);
    let has_alternate = |exchange| model.alternate_targets(exchange).next().is_some();
    link.name.kind == LinkKind::ExchangeFederation
        && !model.exchange(name).is_some_and(has_alternate)
}

fn extent(destination: &Model, link: &Link, loss: &Loss, delivers_some: bool) -> Extent {
    if let Obstacle::Unroutable { exchange, .. } = &loss.obstacle
        && !exchange.is_empty()
        && let Some(exchange) = destination.exchange(exchange)
        && destination.successors(exchange).next().is_none()
    {
        return Extent::NothingBound;
    }
    match loss.ground {
        _ if link.name.kind != LinkKind::Shovel => Extent::SomeMessages,
        Ground::Exact => Extent::Certain,
        Ground::Wildcard if !delivers_some => Extent::Certain,
        Ground::Wildcard | Ground::Guess => Extent::SomeMessages,
    }
}

/// For a shovel to which no message could be followed, as from a host that is not mapped: what
/// stops all that it publishes to `destination`.
fn loss_of_any_message(destination: &Model, link: &Link) -> Option<Loss> {
    let is_other_protocol = matches!(link.doubt, Some(LinkDoubt::Protocol(_)));
    if link.name.kind != LinkKind::Shovel || link.fault.is_some() || is_other_protocol {
        return None;
    }
    let exchange = link.exchange.as_ref()?;
    let key = link.key.as_deref();
    let message = Message::new(exchange, key.unwrap_or_default());
    let loss = |obstacle, fate| Loss {
        obstacle,
        fate,
        ground: Ground::Exact,
        example: None,
    };
    if let Admission::Refused(refusal) = destination.admission(&message) {
        let keeps = link.ack_mode == AckMode::OnConfirm && matches!(link.source, Source::Queue(_));
        let fate = if keeps {
            Undelivered::Stuck
        } else {
            Undelivered::Lost
        };
        return Some(loss(Obstacle::Refused(refusal), fate));
    }
    let start = destination.exchange(exchange)?;
    let route = destination.route(start, &[key?], &message.headers, None);
    let mut kinds = route
        .exchanges
        .iter()
        .map(|&id| destination.exchanges[id].kind);
    let is_lost = route.queues.is_empty()
        && route.uncertainty.is_none()
        && kinds.all(|kind| kind != ExchangeKind::Headers);
    let obstacle = Obstacle::Unroutable {
        exchange: message.exchange.clone(),
        key: message.key.clone(),
    };
    is_lost.then(|| loss(obstacle, Undelivered::Lost))
}
