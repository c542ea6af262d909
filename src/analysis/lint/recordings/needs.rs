//! Exchanges and queues that a recorded application expects, and that no source declares.

use super::{RecordingProblem, Unroutable, Use};
use crate::{
    analysis::lint::{
        About, Finding, Problem,
        dead_letters::{DeadLetterProblem, RouteProblem},
        exchanges::ExchangeProblem,
        import::ImportProblem,
    },
    model::Model,
    rabbitmq::names,
    source::Location,
    topology::{DeclaredBy, Destination, ObjectKey, Topology},
};
use std::collections::HashSet;

/// One use of an object.
struct Expected<'t> {
    object: ObjectKey,
    how: Use,
    location: &'t Location,
}

pub fn check(model: &Model, findings: &mut Vec<Finding>) {
    let mut reported = HashSet::new();
    for expected in unmet(model) {
        if !reported.insert((expected.object.clone(), expected.location.file.clone())) {
            continue;
        }
        let similar = match &expected.object {
            ObjectKey::Exchange(name) => model.similar_exchange(name),
            ObjectKey::Queue(name) => model.similar_queue(name),
            _ => None,
        };
        let problem = RecordingProblem::NeedUnmet {
            how: expected.how,
            similar: similar.map(str::to_owned),
        };
        findings.push(Finding::new(
            About::Object(expected.object),
            expected.location.clone(),
            Problem::Recording(problem),
        ));
    }
}

/// Where recordings are the only sources, what an application expects is probably deployed by a
/// source that was not given. Its absence is then one warning, and no error of each route into it.
pub fn excuse_expected(model: &Model, findings: &mut Vec<Finding>) {
    if !has_only_recordings(model.topology) {
        return;
    }
    let unmet = unmet(model).into_iter();
    let expected: HashSet<_> = unmet.map(|expected| expected.object).collect();
    findings.retain(|finding| missing_object(finding).is_none_or(|key| !expected.contains(&key)));
}

fn has_only_recordings(topology: &Topology) -> bool {
    let mut objects = topology.objects();
    !topology.recorded.recordings.is_empty()
        && objects.all(|object| object.declared_by() == DeclaredBy::Client)
}

fn unmet<'t>(model: &Model<'t>) -> Vec<Expected<'t>> {
    let topology = model.topology;
    let mut all = Vec::new();
    for need in &topology.needs {
        all.push(Expected {
            object: need.object.clone(),
            how: Use::PassiveDeclare,
            location: &need.location,
        });
    }
    for consumed in &topology.recorded.consumed {
        all.push(Expected {
            object: ObjectKey::Queue(consumed.queue.clone()),
            how: Use::Consume,
            location: &consumed.location,
        });
    }
    if has_only_recordings(topology) {
        for binding in &topology.bindings {
            let source = ObjectKey::Exchange(binding.source.clone());
            for object in [source, key(binding.destination_type, &binding.destination)] {
                all.push(Expected {
                    object,
                    how: Use::Bind,
                    location: &binding.location,
                });
            }
        }
    }
    // A queue whose declaration is refused has a finding of its own.
    let declared: HashSet<_> = topology.queues.iter().map(|queue| &queue.name).collect();
    all.retain(|expected| match &expected.object {
        ObjectKey::Exchange(name) => {
            model.exchange(name).is_none() && !names::is_broker_event_exchange(name)
        }
        ObjectKey::Queue(name) => !declared.contains(name),
        _ => false,
    });
    all
}

fn key(kind: Destination, name: &str) -> ObjectKey {
    match kind {
        Destination::Exchange => ObjectKey::Exchange(name.to_owned()),
        Destination::Queue => ObjectKey::Queue(name.to_owned()),
    }
}

/// The exchange or queue whose absence `finding` is about.
fn missing_object(finding: &Finding) -> Option<ObjectKey> {
    let exchange = |name: &str| Some(key(Destination::Exchange, name));
    let queue = |name: &str| Some(key(Destination::Queue, name));
    match &finding.problem {
        Problem::Import(ImportProblem::BindingTargetMissing { kind, name, .. }) => {
            Some(key(*kind, name))
        }
        Problem::Exchange(ExchangeProblem::AlternateMissing { alternate, .. }) => {
            exchange(alternate)
        }
        Problem::DeadLetter(DeadLetterProblem::Route { route, problem }) => match problem {
            RouteProblem::ExchangeMissing { .. } => exchange(&route.exchange),
            RouteProblem::KeyUnroutable { key, .. } if route.exchange.is_empty() => queue(key),
            _ => None,
        },
        Problem::Recording(RecordingProblem::Unroutable { sent, why, .. }) => match why {
            Unroutable::ExchangeMissing { .. } => exchange(&sent.exchange),
            Unroutable::QueueMissing { .. } => queue(&sent.key),
            _ => None,
        },
        _ => None,
    }
}
