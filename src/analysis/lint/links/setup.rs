//! Whether the links that the sources ask for exist and start, and which of them cannot be followed.

use super::{LinkProblem, finding, has_placeholder, vhost_name};
use crate::{
    analysis::lint::{About, Code, Finding, Problem, policies::PolicyProblem},
    model::{
        ExchangeKind,
        links::{
            Link, LinkDoubt, LinkFault, LinkKind, NetworkModel, Source, Unlinked, UnlinkedCause,
        },
        pattern::Word,
    },
    rabbitmq::names,
    text,
    topology::{Unresolved, VhostId},
};
use std::collections::HashSet;

pub fn check(network: &NetworkModel, chosen: &[VhostId], findings: &mut Vec<Finding>) {
    check_unlinked(network, chosen, findings);
    // An upstream has a link for each exchange, and its address or its user is the same for all.
    let mut faults = HashSet::new();
    let mut doubts = HashSet::new();
    for link in &network.plan.links {
        if !chosen.contains(&link.declared_in) {
            continue;
        }
        let declaration = (link.declared_in, link.name.key());
        let mut problems = Vec::new();
        if has_placeholder(link) {
            problems.push(LinkProblem::Placeholder {
                link: link.name.clone(),
            });
        } else if let Some(fault) = &link.fault {
            if faults.insert((declaration, fault)) && !may_have_its_source(network, link, fault) {
                problems.push(LinkProblem::CannotStart {
                    link: link.name.clone(),
                    fault: fault.clone(),
                });
            }
        } else {
            for doubt in doubts_about(link) {
                if doubts.insert((declaration.clone(), doubt.clone())) {
                    problems.push(unchecked(network, link, doubt));
                }
            }
            match link.name.kind {
                LinkKind::Shovel => {
                    problems.extend(declared_queues(network, link));
                    problems.extend(empty_source_key(network, link));
                }
                LinkKind::ExchangeFederation => problems.extend(differing_types(network, link)),
                LinkKind::QueueFederation => problems.push(LinkProblem::QueueFederation {
                    link: link.name.clone(),
                }),
            }
        }
        let problems = problems.into_iter();
        findings.extend(problems.map(|problem| finding(network, link, problem)));
    }
    for &vhost in chosen {
        let topology = network.plan.network.vhosts[vhost].topology;
        if topology.links.are_unread {
            let problem = Problem::Link(LinkProblem::Unread);
            findings.push(Finding {
                vhost: topology.vhost.clone(),
                ..Finding::new(About::Source, topology.location(), problem)
            });
        }
    }
}

fn check_unlinked(network: &NetworkModel, chosen: &[VhostId], findings: &mut Vec<Finding>) {
    let mut found = Vec::new();
    let shadowed = shadowed_policies(findings);
    for unlinked in &network.plan.unlinked {
        let vhost = vhost_name(network, unlinked.vhost);
        if !chosen.contains(&unlinked.vhost) {
            continue;
        }
        let problem = Problem::Link(LinkProblem::Unlinked(unlinked.cause.clone()));
        let about = About::Object(unlinked.declared.clone());
        let finding = Finding {
            vhost,
            ..Finding::new(about, unlinked.location.clone(), problem)
        };
        // A policy that federates other objects is outranked here like any policy, and that is said.
        let is_said = matches!(unlinked.cause, UnlinkedCause::Outranked { .. })
            && shadowed.contains(&(&finding.vhost, finding.subject.as_str()))
            && yields_a_link(network, unlinked, &finding.subject);
        if !is_said {
            found.push(finding);
        }
    }
    findings.append(&mut found);
}

/// The vhost and the name of each policy that has a finding `policy-shadowed`.
fn shadowed_policies(findings: &[Finding]) -> HashSet<(&Option<String>, &str)> {
    let mut shadowed = HashSet::new();
    for finding in findings {
        if finding.code == Code::PolicyShadowed
            && let Problem::Policy(PolicyProblem::Shadowed { policy, .. }) = &finding.problem
        {
            shadowed.insert((&finding.vhost, policy.as_str()));
        }
    }
    shadowed
}

fn yields_a_link(network: &NetworkModel, unlinked: &Unlinked, policy: &str) -> bool {
    network.plan.links.iter().any(|link| {
        link.declared_in == unlinked.vhost
            && link.policy.as_ref().is_some_and(|own| own.name == policy)
    })
}

/// No export has the broker's exchanges for logs and events, and some have no internal exchange.
fn may_have_its_source(network: &NetworkModel, link: &Link, fault: &LinkFault) -> bool {
    // An AMQP 1.0 address that has the form of a URI is not read.
    if *fault == LinkFault::NoSource {
        return matches!(link.doubt, Some(LinkDoubt::Protocol(_)));
    }
    let (LinkFault::NoSuchSourceExchange(name), Ok(vhost)) = (fault, &link.from.vhost) else {
        return false;
    };
    let topology = network.plan.network.vhosts[*vhost].topology;
    let mut bindings = topology.bindings.iter();
    names::is_broker_event_exchange(name)
        || (topology.omits_internal_exchanges && bindings.any(|own| own.destination == *name))
}

/// A link keeps only its first doubt, and each of its ends may have one.
fn doubts_about(link: &Link) -> Vec<LinkDoubt> {
    let mut doubts = Vec::from_iter(link.doubt.clone());
    if matches!(link.doubt, Some(LinkDoubt::Protocol(_))) {
        return doubts;
    }
    if let Err(why) = &link.from.vhost {
        doubts.push(LinkDoubt::Source(why.clone()));
    }
    if let Err(why) = &link.to.vhost
        && link.from.vhost != link.to.vhost
    {
        doubts.push(LinkDoubt::Destination(why.clone()));
    }
    doubts
}

/// Sources that declare the link's own vhost are taken to list the others too.
fn unchecked(network: &NetworkModel, link: &Link, doubt: LinkDoubt) -> LinkProblem {
    let vhosts = &network.plan.network.vhosts;
    if let LinkDoubt::Source(Unresolved::NoSuchVhost(name))
    | LinkDoubt::Destination(Unresolved::NoSuchVhost(name)) = &doubt
        && vhosts[link.declared_in].topology.declared_at.is_some()
        && vhosts.iter().all(|vhost| !vhost.topology.is_unread)
    {
        return LinkProblem::VhostMissing {
            link: link.name.clone(),
            vhost: name.clone(),
        };
    }
    LinkProblem::Unchecked {
        link: link.name.clone(),
        doubt,
    }
}

/// A misspelt `src-queue` or `dest-queue` makes a new queue, and the shovel runs.
fn declared_queues(network: &NetworkModel, link: &Link) -> Vec<LinkProblem> {
    let source = match &link.source {
        Source::Queue(name) => Some(name.as_str()),
        Source::Exchange { .. } => None,
    };
    let mut problems = Vec::new();
    for (end, name) in [(&link.from, source), (&link.to, link.destination_queue())] {
        let (Ok(vhost), Some(name)) = (&end.vhost, name) else {
            continue;
        };
        let in_sources = &network.plan.network.vhosts[*vhost].topology.queues;
        let names = || in_sources.iter().map(|queue| queue.name.as_str());
        if network.model(*vhost).queue(name).is_some() && names().all(|own| own != name) {
            problems.push(LinkProblem::DeclaresQueue {
                link: link.name.clone(),
                queue: name.to_owned(),
                similar: text::nearest(name, names()).map(str::to_owned),
            });
        }
    }
    problems
}

fn empty_source_key(network: &NetworkModel, link: &Link) -> Option<LinkProblem> {
    let Source::Exchange { name, key } = &link.source else {
        return None;
    };
    let model = network.model(*link.from.vhost.as_ref().ok()?);
    let is_topic = model.exchanges[model.exchange(name)?].kind == ExchangeKind::Topic;
    (is_topic && key.as_deref() == Some("")).then(|| LinkProblem::EmptySourceKey {
        exchange: name.clone(),
    })
}

/// Whether the upstream exchange keeps back messages that a downstream binding would take.
fn differing_types(network: &NetworkModel, link: &Link) -> Option<LinkProblem> {
    let Source::Exchange { name, .. } = &link.source else {
        return None;
    };
    let upstream_model = network.model(*link.from.vhost.as_ref().ok()?);
    let upstream = &upstream_model.exchanges[upstream_model.exchange(name)?];
    let model = network.model(link.declared_in);
    let downstream = &model.exchanges[model.exchange(link.exchange.as_ref()?)?];
    let has_wildcard = |&binding| {
        let pattern = model.pattern(binding);
        pattern.iter().any(|word| !matches!(word, Word::Literal(_)))
    };
    let mut bindings = downstream.outgoing.iter();
    let keeps_back = match (upstream.kind, downstream.kind) {
        (ExchangeKind::Direct, ExchangeKind::Topic) => bindings.any(has_wildcard),
        (
            ExchangeKind::Direct | ExchangeKind::Topic,
            ExchangeKind::Fanout | ExchangeKind::Headers,
        ) => {
            let takes_all = |&id: &usize| {
                upstream.kind == ExchangeKind::Topic
                    && model.bindings[id].declared.routing_key == "#"
            };
            !downstream.outgoing.is_empty() && !bindings.any(takes_all)
        }
        _ => false,
    };
    keeps_back.then(|| LinkProblem::TypesDiffer {
        link: link.name.clone(),
        upstream_type: upstream.type_name.to_owned(),
        downstream_type: downstream.type_name.to_owned(),
    })
}
