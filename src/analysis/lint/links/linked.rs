//! What links do in one vhost, so that no other check takes their work for a mistake.

use super::LinkProblem;
use crate::{
    analysis::lint::{
        About, Code, Finding, Problem, check_routes, import::ImportProblem, roles::Roles,
    },
    model::{Model, QueueId, Target, links::NetworkModel},
    topology::{DeclaredBy, Destination, ObjectKey, VhostId},
};
use std::collections::HashSet;

/// The findings that a queue or a binding of a link can put right.
const MENDED_BY_LINKS: [Code; 6] = [
    Code::DeadLetterLost,
    Code::ReplayLost,
    Code::AlternateExchangeMissing,
    Code::AlternateExchangeLeaks,
    Code::ExchangeUnbound,
    Code::QueueUnbound,
];

/// Its ids are those of the model that has what the links declare.
#[derive(Default)]
pub struct Linked {
    /// The exchanges and queues to which links publish.
    pub fed: HashSet<Target>,
    /// The queues that links consume, or may consume.
    pub emptied: HashSet<QueueId>,
    /// Those of them that links declare for themselves. No finding shows their names.
    pub private: HashSet<QueueId>,
}

impl Linked {
    /// `None` if no link has an end in `vhost`.
    pub fn of(network: &NetworkModel, vhost: VhostId) -> Option<Linked> {
        let links = network.plan.links.iter();
        let arriving: Vec<_> = links.filter(|link| link.to.vhost == Ok(vhost)).collect();
        if arriving.is_empty() && !network.plan.touches(vhost) {
            return None;
        }
        let model = network.model(vhost);
        let mut linked = Linked::default();
        for link in arriving {
            let fed = &mut linked.fed;
            match (link.destination_queue(), &link.exchange) {
                (Some(queue), _) => fed.extend(model.queue(queue).map(Target::Queue)),
                (None, Some(name)) => fed.extend(model.exchange(name).map(Target::Exchange)),
                // Each message keeps the exchange and the key that it had.
                (None, None) => fed.extend((0..model.exchanges.len()).map(Target::Exchange)),
            }
        }
        for queue in 0..model.queues.len() {
            if !network.links_from(vhost, queue).is_empty() {
                linked.emptied.insert(queue);
            }
            if network.is_private(vhost, queue) {
                linked.private.insert(queue);
            }
        }
        Some(linked)
    }

    /// Takes back those `findings` about a vhost alone that do not hold once its links run, as they
    /// do in `model`. Nothing that a link declares gets a finding of its own.
    pub fn excuse(&self, model: &Model, roles: &Roles, findings: &mut Vec<Finding>) {
        let subject = |finding: &Finding| (finding.code, finding.about.clone());
        let doubtful = findings.extract_if(.., |finding| MENDED_BY_LINKS.contains(&finding.code));
        let doubtful: HashSet<_> = doubtful.map(|finding| subject(&finding)).collect();
        if !doubtful.is_empty() {
            let again = check_routes(model, roles).into_iter();
            findings.extend(again.filter(|finding| doubtful.contains(&subject(finding))));
        }
        findings.retain(|finding| !self.explains(model, finding));
        for finding in findings {
            if let Some(object) = declared_by_a_link(model, finding) {
                let problem = Problem::Link(LinkProblem::BindingNeedsLink { object });
                *finding = Finding::new(finding.about.clone(), finding.location.clone(), problem);
            }
        }
    }

    /// A link that feeds a queue needs no binding, and one that consumes it keeps it from expiring.
    fn explains(&self, model: &Model, finding: &Finding) -> bool {
        let About::Object(ObjectKey::Queue(name)) = &finding.about else {
            return false;
        };
        model.queue(name).is_some_and(|queue| match finding.code {
            Code::QueueUnbound => self.fed.contains(&Target::Queue(queue)),
            Code::QueueExpires | Code::ExpiresBeforeTtl | Code::DelayEndpointUnbound => {
                self.emptied.contains(&queue)
            }
            _ => false,
        })
    }
}

/// The exchange or queue that a binding lacks in the sources, if `model` has it.
fn declared_by_a_link(model: &Model, finding: &Finding) -> Option<ObjectKey> {
    let Problem::Import(ImportProblem::BindingTargetMissing { kind, name, .. }) = &finding.problem
    else {
        return None;
    };
    match kind {
        Destination::Exchange => model
            .exchange(name)
            .map(|_| ObjectKey::Exchange(name.clone())),
        // A link declares as a client does. The model also has a queue that the import passes over
        // for an argument.
        Destination::Queue => {
            let declared = model.queues[model.queue(name)?].declared;
            (declared.declared_by == DeclaredBy::Client).then(|| ObjectKey::Queue(name.clone()))
        }
    }
}
