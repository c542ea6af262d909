//! The links that a stage should have, and what is known of each.

use super::Position;
use crate::{
    broker::links::{LinkId, LinkParameter},
    topology::QueueName,
};
use serde::Serialize;

/// A position in [`LinkPlan::links`].
pub type LinkIndex = usize;

#[derive(Default)]
pub struct LinkPlan {
    pub links: Vec<Link>,
    /// The shovels and upstreams to create.
    pub parameters: Vec<Parameter>,
    pub upstream_sets: Vec<Parameter>,
    pub federated_queues: Vec<FederatedQueue>,
}

pub struct Parameter {
    pub vhost: Position,
    pub value: LinkParameter,
    /// Whether the broker has been asked to create it, and not yet to remove it.
    pub is_set: bool,
}

/// A shovel, or the link from an upstream to one federated exchange.
pub struct Link {
    /// Such as `shovel s of vhost a (definitions.json:12)`.
    pub title: String,
    /// The vhost from which it takes messages.
    pub source: Position,
    pub intake: Intake,
    /// `None` for a link that must not be created.
    pub course: Option<Course>,
    /// Why it does not run. It completes a sentence that starts with the title.
    pub trouble: Option<String>,
    /// A queue of ours that gets a copy of whatever the link would take from its exchange.
    pub copy_queue: Option<String>,
    /// Whether a message may have come to it unseen, so that any case may have crossed it.
    pub is_unwatched: bool,
}

/// Where a link gets its messages.
#[derive(Clone, PartialEq)]
pub enum Intake {
    /// A shovel moves them out of this queue.
    Queue(String),
    /// A shovel reads this stream, in which they also stay.
    Stream(String),
    /// A shovel binds a queue of its own.
    Exchange { name: String, key: String },
    /// Federation binds to `upstream_exchange` whatever is bound to `exchange` in `downstream`.
    Federation {
        upstream_exchange: String,
        downstream: Position,
        exchange: String,
    },
    /// Its settings do not say, or say it in a way that is not known here.
    Unknown,
}

/// How a link runs in the clone.
pub struct Course {
    pub id: LinkId,
    /// A position in [`LinkPlan::parameters`].
    pub parameter: usize,
    pub destination: Position,
    /// The queue that it consumes. The broker names that of a shovel from an exchange as it starts.
    pub queue: Option<String>,
    /// The name of the connection over which it publishes. It changes when the link restarts.
    pub connection: Option<String>,
    pub uris: Vec<RewrittenUri>,
}

#[derive(Clone, Serialize)]
pub struct RewrittenUri {
    /// Without passwords and query parameters.
    pub written: Vec<String>,
    pub rewritten: String,
}

/// A queue that takes messages from `upstream_queue` while it has a consumer.
pub struct FederatedQueue {
    pub title: String,
    pub queue: QueueName,
    pub upstream_queue: QueueName,
}

impl Link {
    pub fn new(
        title: String,
        source: Position,
        intake: Intake,
        course: Result<Course, String>,
    ) -> Link {
        Link {
            title,
            source,
            intake,
            trouble: course
                .as_ref()
                .err()
                .map(|why| format!("was not run: {why}")),
            course: course.ok(),
            copy_queue: None,
            is_unwatched: false,
        }
    }

    /// Its course, unless it is in trouble.
    pub fn running(&self) -> Option<&Course> {
        match self.trouble {
            None => self.course.as_ref(),
            Some(_) => None,
        }
    }

    /// The queues in its source vhost in which a message shows that it has come to this link.
    pub fn queues(&self) -> Vec<&str> {
        let mut queues = Vec::from_iter(self.copy_queue.as_deref());
        if let Intake::Queue(name) | Intake::Stream(name) = &self.intake {
            queues.push(name);
        } else if let Some(course) = &self.course {
            queues.extend(course.queue.as_deref());
        }
        queues
    }
}

impl LinkPlan {
    /// Gives the position of the new parameter.
    pub fn add_parameter(&mut self, vhost: Position, value: LinkParameter) -> usize {
        self.parameters.push(Parameter::new(vhost, value));
        self.parameters.len() - 1
    }

    pub fn running(&self) -> Vec<LinkIndex> {
        (0..self.links.len())
            .filter(|&link| self.links[link].running().is_some())
            .collect()
    }

    /// Two links on one queue share its messages by chance, and one marker would cover only one.
    pub fn rule_out_shared_queues(&mut self) {
        let consumed = |link: &Link| match (&link.intake, &link.course) {
            (Intake::Queue(name), _) => Some((link.source, name.clone())),
            (Intake::Federation { .. }, Some(course)) => Some((link.source, course.queue.clone()?)),
            _ => None,
        };
        let queues: Vec<_> = self.links.iter().map(consumed).collect();
        for link in self.running() {
            let is_rival = |&other: &LinkIndex| other != link && queues[other] == queues[link];
            if queues[link].is_some()
                && let Some(rival) = (0..queues.len()).find(is_rival)
            {
                self.links[link].trouble = Some(format!(
                    "shares its messages by chance with {}",
                    self.links[rival].title
                ));
            }
        }
    }
}

impl Parameter {
    pub fn new(vhost: Position, value: LinkParameter) -> Parameter {
        Parameter {
            vhost,
            value,
            is_set: false,
        }
    }
}
