//! The parts from which the sentences of every topic are made.

use crate::{
    analysis::lint::{About, Finding},
    rabbitmq::Series,
};
use std::fmt;

/// The two sentences of a finding. Neither has a full stop, and neither is escaped yet.
pub struct Wording {
    /// What is wrong, and why.
    pub message: String,
    /// What to do about it, as an instruction.
    pub fix: String,
}

/// What a finding is about. It is displayed with its kind, as in `queue billing`.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub about: &'a About,
    /// The name alone, as in `billing`.
    pub name: &'a str,
}

impl Wording {
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Wording {
        Wording {
            message: message.into(),
            fix: fix.into(),
        }
    }

    /// Makes a message that is only a reason into `RabbitMQ 4.1 refuses queue billing: REASON`.
    pub fn into_refusal(self, series: Series, subject: Subject) -> Wording {
        let message = format!("RabbitMQ {series} refuses {subject}: {}", self.message);
        Wording { message, ..self }
    }
}

impl Subject<'_> {
    pub fn of(finding: &Finding) -> Subject<'_> {
        Subject {
            about: &finding.about,
            name: &finding.subject,
        }
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.about {
            About::Object(key) => key.fmt(f),
            About::Json | About::Source => f.write_str("the file"),
            About::DeadLetters => f.write_str("dead letters"),
        }
    }
}
