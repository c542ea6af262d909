//! Why a topology cannot be read from Terraform, and what to do about it.

use super::value::{Cause, Reason};
use crate::{error, source::Location, text};
use std::{collections::HashMap, rc::Rc};

const MAX_SHOWN: usize = 20;

/// The way out of anything that the files alone do not tell.
pub const USE_A_PLAN: &str = "Terraform can work out what routeproof cannot: run `terraform plan \
     -out=plan && terraform show -json plan > plan.json`, and pass plan.json";

/// What keeps one resource or module from being read.
pub enum Obstacle {
    /// The value of this field cannot be had.
    Field {
        name: String,
        reason: Rc<Reason>,
    },
    /// It is not known which instances there are, or what any of them is.
    Whole(Rc<Reason>),
    /// A field without which there is no object.
    Missing(&'static str),
    UnknownType,
    /// An argument that may bear on routing in a provider that routeproof does not know.
    UnknownArgument(String),
}

/// The obstacles of one source. Those that have one cause in one place are told once.
#[derive(Default)]
pub struct Problems {
    all: Vec<Problem>,
    by_cause: HashMap<String, usize>,
}

struct Problem {
    message: String,
    location: Location,
    concerns_others: bool,
}

impl Obstacle {
    fn reason(&self) -> Option<&Reason> {
        match self {
            Obstacle::Field { reason, .. } | Obstacle::Whole(reason) => Some(reason),
            _ => None,
        }
    }

    pub fn is_past_a_limit(&self) -> bool {
        self.reason()
            .is_some_and(|reason| matches!(reason.cause, Cause::Limit(_)))
    }

    fn describe(&self, address: &str) -> String {
        match self {
            Obstacle::Field { name, .. } => format!("the `{name}` of {address} cannot be read"),
            Obstacle::Whole(_) => format!("{address} cannot be read"),
            Obstacle::Missing(name) => {
                format!("{address} has no `{name}`, so Terraform refuses it")
            }
            Obstacle::UnknownType => format!(
                "{address} has a type that routeproof does not know; it reads the providers \
                 cyrilgdn/rabbitmq and rfd59/rabbitmq"
            ),
            Obstacle::UnknownArgument(name) => format!(
                "{address} sets `{name}`, and routeproof does not know what its provider makes of \
                 that"
            ),
        }
    }
}

impl Problems {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn add(&mut self, location: &Location, address: &str, obstacle: Obstacle) {
        let mut message = format!("{location}: {}", obstacle.describe(address));
        let Some(reason) = obstacle.reason() else {
            return self.add_message(location, message);
        };
        let place = reason.place.get().unwrap_or(location);
        message += &format!(": {}", reason.cause);
        if place != location {
            message += &format!(" ({place})");
        }
        if let Some(advice) = advice(&reason.cause) {
            message += &format!(". {advice}");
        }
        let cause = match reason.cause {
            Cause::Limit(limit) => limit.to_string(),
            _ => format!("{place} {}", reason.cause),
        };
        self.add_once(cause, location, message);
    }

    /// `message` starts with its place.
    pub fn add_message(&mut self, location: &Location, message: String) {
        self.add_once(message.clone(), location, message);
    }

    fn add_once(&mut self, cause: String, location: &Location, message: String) {
        let position = *self.by_cause.entry(cause).or_insert(self.all.len());
        match self.all.get_mut(position) {
            Some(known) => known.concerns_others |= known.location != *location,
            None => self.all.push(Problem {
                message,
                location: location.clone(),
                concerns_others: false,
            }),
        }
    }

    /// `advice` is the last line.
    pub fn into_error(self, advice: Option<&str>) -> anyhow::Error {
        let mut lines = Vec::new();
        for problem in self.all.iter().take(MAX_SHOWN) {
            let mut line = text::printable(&problem.message).into_owned();
            if problem.concerns_others {
                line += ". The same holds for further resources";
            }
            lines.push(line);
        }
        if self.all.len() > MAX_SHOWN {
            lines.push(format!("and {} more", self.all.len() - MAX_SHOWN));
        }
        lines.extend(advice.map(str::to_owned));
        error::bad_input(lines.join("\n"))
    }
}

fn advice(cause: &Cause) -> Option<String> {
    match cause {
        Cause::NoValue(name) => Some(format!(
            "Pass --var {name}=VALUE, or set it in terraform.tfvars or as TF_VAR_{name}"
        )),
        Cause::AfterApply => Some(
            "Apply what gives it with `terraform apply -target=...`, and plan again".to_owned(),
        ),
        Cause::Workspace => Some("Pass --var terraform.workspace=NAME".to_owned()),
        Cause::RemoteModule(_) => Some(
            "If it declares nothing on the broker, give its call a `providers` argument without \
             rabbitmq"
                .to_owned(),
        ),
        Cause::Sensitive => Some("If it is no secret, wrap it in nonsensitive()".to_owned()),
        _ => None,
    }
}
