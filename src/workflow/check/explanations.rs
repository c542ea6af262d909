//! Asks the model why cases failed. Its answers have no part in the verdict.

use super::models::Models;
use crate::{
    analysis::{
        explain::{ExplainedFailure, Failure, Reason, ReasonKind, explain_failure},
        picture::{FailedHop, Graph, NetworkView, NodeKey, Place},
    },
    contract::Case,
    exit::Status,
    history::{Cause, Explanation, Located, sha256},
    judge::{CaseVerdict, Verdict},
    model::links::Scope,
    rabbitmq::Fate,
    report::picture::svg,
    source::Location,
    topology::{ObjectKey, QueueName, VhostName},
    workflow::annotations,
};
use std::collections::{HashMap, HashSet};

/// Finding the nearest binding means looking at many, and nobody reads more reasons than this.
pub const MAX_EXPLAINED: usize = 1000;

/// How many causes get a picture. A case can have dozens.
const MAX_PICTURES: usize = 1000;

/// How many hexadecimal digits the id of a cause has.
const ID_LENGTH: usize = 16;

/// An object that the reasons of one case blame, and the queues that those reasons are about.
struct Blamed<'r> {
    object: &'r ObjectKey,
    location: Option<&'r Location>,
    /// `None` for the vhost in which the case is published.
    vhost: Option<&'r VhostName>,
    missing: Vec<QueueName>,
    unexpected: Vec<QueueName>,
}

/// Explains the hop at which `failed`, which is one of `contract_cases`, went wrong.
pub fn explain(scope: Scope, contract_cases: &[Case], failed: &CaseVerdict) -> Explanation {
    let explained = ask_the_model(scope, contract_cases, failed);
    let causes = blamed_by(&explained.reasons)
        .iter()
        .map(|blamed| blamed.stored(&contract_cases[failed.index]))
        .collect();
    annotations::explanation(failed.index, &explained, causes)
}

/// Explains the first failed cases of `verdict`, and draws each cause with the first case that has it.
pub fn explain_with_pictures(models: &Models, verdict: &Verdict) -> Vec<Explanation> {
    let contract_cases = &models.check.contract.cases;
    let network = models.network();
    let mut graphs = HashMap::new();
    let mut drawn = HashSet::new();
    let mut explanations = Vec::new();
    for failed in verdict.cases_with(Status::Fail).take(MAX_EXPLAINED) {
        let vhost = models.check.vhost_of_case(failed.index);
        let case = &contract_cases[failed.index];
        let explained = models.in_scope_of(&network, failed.index, |scope| {
            ask_the_model(scope, contract_cases, failed)
        });
        let mut causes = Vec::new();
        for blamed in blamed_by(&explained.reasons) {
            let mut cause = blamed.stored(case);
            if drawn.len() < MAX_PICTURES && drawn.insert(cause.id.clone()) {
                let graph = graphs
                    .entry((vhost, case.links))
                    .or_insert_with(|| models.in_scope_of(&network, failed.index, graph_of));
                cause.svg = blamed.draw(graph, failed);
            }
            causes.push(cause);
        }
        explanations.push(annotations::explanation(failed.index, &explained, causes));
    }
    explanations
}

fn graph_of(scope: Scope) -> Graph {
    match scope {
        Scope::Vhost(model) => Graph::of(model),
        Scope::Network { network, start } => Graph::of_network(NetworkView {
            network,
            vhosts: &Vec::from_iter(0..network.plan.network.vhosts.len()),
            home: Some(start),
        }),
    }
}

fn ask_the_model(scope: Scope, contract_cases: &[Case], failed: &CaseVerdict) -> ExplainedFailure {
    let hop = failed.deciding_hop;
    let mut difference = failed.difference(hop);
    // A copy that did not move has reached no new queue.
    if failed.hops.get(hop).map(|hop| hop.fate) != Some(Fate::Moved) {
        difference.unexpected.clear();
    }
    let failure = Failure {
        case: &contract_cases[failed.index],
        hop,
        missing: &difference.missing,
        unexpected: &difference.unexpected,
    };
    let explained = explain_failure(scope, failure);
    for reason in &explained.reasons {
        if let Some(object) = &reason.blame.object {
            let case = failed.index;
            tracing::debug!(case, hop, ?object, "the model blames an object");
        }
    }
    explained
}

/// Each object once. One at which the model loses track of the message is not known to be a cause.
fn blamed_by(reasons: &[Reason]) -> Vec<Blamed<'_>> {
    let mut all: Vec<Blamed> = Vec::new();
    for reason in reasons {
        let Some(object) = &reason.blame.object else {
            continue;
        };
        if matches!(reason.kind, ReasonKind::Unpredictable(_)) {
            continue;
        }
        let vhost = reason.blame.vhost.as_ref();
        let known = all
            .iter()
            .position(|blamed| blamed.object == object && blamed.vhost == vhost);
        let position = known.unwrap_or_else(|| {
            all.push(Blamed {
                object,
                vhost,
                location: reason.blame.location.as_ref(),
                missing: Vec::new(),
                unexpected: Vec::new(),
            });
            all.len() - 1
        });
        match &reason.kind {
            ReasonKind::Missing { queue, .. } => all[position].missing.push(queue.clone()),
            ReasonKind::Unexpected { queue, .. } => all[position].unexpected.push(queue.clone()),
            _ => {}
        }
    }
    all
}

impl Blamed<'_> {
    fn stored(&self, case: &Case) -> Cause {
        // The debug form has every field of the key, which the displayed one has not.
        let mut key = format!("{:?}", self.object);
        let mut shown = self.object.to_string();
        if let Some(vhost) = self.vhost {
            key += &vhost.to_string();
            shown += &format!(" in {vhost}");
        } else if let Some(vhost) = &case.vhost {
            key += &format!("vhost {vhost}");
        }
        let mut id = sha256(key);
        id.truncate(ID_LENGTH);
        Cause {
            id,
            object: Located::new(shown, self.location),
            missing: self.missing.clone(),
            unexpected: self.unexpected.clone(),
            svg: None,
        }
    }

    /// `None` if there is nothing to draw.
    fn draw(&self, graph: &Graph, failed: &CaseVerdict) -> Option<String> {
        let start = match failed.step(failed.deciding_hop) {
            Some(step) => NodeKey::named(&step.queue),
            None => NodeKey::exchange(&failed.case.message.exchange),
        };
        let picture = graph.around_failure(&FailedHop {
            blamed: self.object,
            place: self.vhost.cloned().map(Place::Vhost),
            start,
            missing: &self.missing,
            unexpected: &self.unexpected,
        });
        if picture.is_empty() {
            return None;
        }
        Some(svg(&picture))
    }
}
