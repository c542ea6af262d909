//! Names for drafted cases.

use crate::{
    analysis::draft::{DraftedCase, Ending, Purpose},
    contract::{Case, Message, Step},
    rabbitmq::Action,
    report::phrases::exchange_name,
    text::some_of,
};
use std::collections::HashSet;

/// A longer journey is named by its first and last steps.
const MAX_STEPS_NAMED: usize = 6;

/// A name for each case. Names must differ, from those of `existing` too, so a repeated one gets a number.
pub fn unique_titles(cases: &[DraftedCase], existing: &[Case]) -> Vec<String> {
    let mut used: HashSet<_> = existing.iter().map(|case| case.name.clone()).collect();
    let unique_title = |drafted| {
        let title = title(drafted);
        let mut name = title.clone();
        let mut number = 1;
        while !used.insert(name.clone()) {
            number += 1;
            name = format!("{title} ({number})");
        }
        name
    };
    cases.iter().map(unique_title).collect()
}

/// `order.us.created on orders, rejected in billing, reaches billing.wait`
fn title(drafted: &DraftedCase) -> String {
    let case = &drafted.case;
    let subject = match drafted.purpose {
        Purpose::NegativeControl => "an unmatched message".into(),
        _ => key_and_headers(&case.message),
    };
    let mut title = format!("{subject} on {}", exchange_name(&case.message.exchange));
    if let Some(vhost) = &case.vhost {
        title += &format!(" in vhost {vhost}");
    }
    if !case.then.is_empty() {
        title += &format!(", {},", steps(&case.then));
    }
    format!("{title} {}", ending(&drafted.ending))
}

fn steps(all: &[Step]) -> String {
    match all {
        [first, between @ .., last] if all.len() > MAX_STEPS_NAMED => {
            let between = between.len();
            format!("{}, {between} more steps, {}", step(first), step(last))
        }
        _ => all.iter().map(step).collect::<Vec<_>>().join(", "),
    }
}

/// A drafted step is a reject or an expiry.
fn step(step: &Step) -> String {
    let verb = if step.action == Action::Reject {
        "rejected"
    } else {
        "expired"
    };
    format!("{verb} in {}", step.queue)
}

fn key_and_headers(message: &Message) -> String {
    let key = if message.key.is_empty() {
        "an empty key"
    } else {
        &message.key
    };
    if message.headers.is_empty() {
        return key.into();
    }
    // Single quotes need no escape in the TOML string that holds the name.
    let headers: Vec<_> = message
        .headers
        .iter()
        .map(|(name, value)| format!("{name}={}", value.to_string().replace('"', "'")))
        .collect();
    format!("{key} with {}", headers.join(", "))
}

fn ending(ending: &Ending) -> String {
    match ending {
        Ending::Unpredictable => "is unpredictable".into(),
        Ending::NotConfirmed(outcome) => format!("is {}", outcome.name()),
        Ending::Lost => "is lost".into(),
        Ending::CaughtBy(queues) => format!("is caught by {}", some_of(queues)),
        Ending::Reaches(queues) => format!("reaches {}", some_of(queues)),
        Ending::ReachesOneOf { always, picked } if always.is_empty() => {
            format!("reaches one of {}", some_of(picked))
        }
        Ending::ReachesOneOf { always, picked } => {
            format!("reaches {} and one of {}", some_of(always), some_of(picked))
        }
    }
}
