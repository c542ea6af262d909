//! A problem, together with the object that has it and the place in which to mend it.

use super::{Code, Problem, Severity};
use crate::{
    contract::Message,
    model::{Model, Target},
    rabbitmq::Action,
    source::Location,
    text::shown,
    topology::{Object, ObjectKey, VhostName},
};

#[derive(Clone, Debug)]
pub struct Finding {
    pub about: About,
    pub problem: Problem,
    /// It follows from `problem`.
    pub code: Code,
    /// What `--allow CODE:SUBJECT` calls `about`: a name, or `source->destination` for a binding.
    pub subject: String,
    pub location: Location,
    /// `None` where the source names no vhost, and for a finding about the whole file.
    pub vhost: Option<String>,
    pub example: Option<Example>,
}

/// What has the problem.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum About {
    Object(ObjectKey),
    /// The text of the file as a whole.
    Json,
    /// A place in a source that declares no one object.
    Source,
    /// All dead-letter routes of a vhost.
    DeadLetters,
}

/// A message, and what must then happen to it, that shows a finding.
#[derive(Clone, Debug)]
pub struct Example {
    /// Where it is published, if that is not the vhost of the finding.
    pub vhost: Option<VhostName>,
    pub message: Message,
    /// Each action, with the queue in which it is taken.
    pub steps: Vec<(Action, String)>,
}

impl Finding {
    pub(super) fn new(about: About, location: Location, problem: Problem) -> Finding {
        Finding {
            code: problem.code(),
            subject: subject(&about, &problem),
            about,
            problem,
            location,
            vhost: None,
            example: None,
        }
    }

    /// A finding that stands where `object` is declared.
    pub(super) fn of_object(object: Object, problem: Problem) -> Finding {
        let about = About::Object(object.key());
        Finding::new(about, object.location().clone(), problem)
    }

    /// The same for an exchange or a queue of the model. An exchange that the broker declares
    /// stands on no line.
    pub(super) fn of_node(model: &Model, node: Target, problem: Problem) -> Finding {
        match node {
            Target::Queue(queue) => {
                Finding::of_object(Object::Queue(model.queues[queue].declared), problem)
            }
            Target::Exchange(exchange) => {
                let exchange = &model.exchanges[exchange];
                let about = About::Object(ObjectKey::Exchange(exchange.name.to_owned()));
                let location = match exchange.location() {
                    Some(location) => location.clone(),
                    None => model.topology.location(),
                };
                Finding::new(about, location, problem)
            }
        }
    }

    /// The severity that it has unless `--deny` raises it.
    pub fn severity(&self) -> Severity {
        match &self.problem {
            Problem::Recording(problem) => problem.severity(),
            Problem::Link(problem) => problem.severity(),
            _ => self.code.severity(),
        }
    }

    /// Moves the finding to where the faulty setting is written, such as a policy.
    pub(super) fn at(self, location: &Location) -> Finding {
        Finding {
            location: location.clone(),
            ..self
        }
    }

    pub(super) fn with_example(self, example: Option<Example>) -> Finding {
        Finding { example, ..self }
    }
}

impl Example {
    /// An example that needs no step after the publish.
    pub(super) fn publish(message: Message) -> Example {
        Example {
            vhost: None,
            message,
            steps: Vec::new(),
        }
    }
}

/// Users keep subjects in their `--allow` lists, so their form must not change.
fn subject(about: &About, problem: &Problem) -> String {
    // An empty name is written as `""` in the findings of `syntax.rs`, and as nothing elsewhere.
    let written = |name: &str| match problem {
        Problem::Syntax(_) => shown(name).to_owned(),
        _ => name.to_owned(),
    };
    match about {
        About::Json => "json".to_owned(),
        About::Source => "source".to_owned(),
        About::DeadLetters => "dead-letters".to_owned(),
        About::Object(ObjectKey::Vhost(name)) => name.clone(),
        About::Object(
            ObjectKey::Exchange(name)
            | ObjectKey::Queue(name)
            | ObjectKey::Policy(_, name)
            | ObjectKey::Parameter { name, .. }
            | ObjectKey::User(name)
            | ObjectKey::Permission { user: name }
            | ObjectKey::TopicPermission { user: name, .. },
        ) => written(name),
        About::Object(ObjectKey::Binding(binding)) => {
            written(&binding.source) + "->" + &written(&binding.destination)
        }
    }
}
