//! Names for drafted cases.

use crate::{
    analysis::draft::{DraftedCase, Ending, Purpose},
    contract::Message,
    rabbitmq::Action,
    report::phrases::exchange_name,
    text::some_of,
};
use std::collections::HashSet;

/// A name for each case. A contract's names must differ, so a repeated one gets a number.
pub fn unique_titles(cases: &[DraftedCase]) -> Vec<String> {
    let mut used = HashSet::new();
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
        Purpose::Route | Purpose::Journey => key_and_headers(&case.message),
    };
    let mut title = format!("{subject} on {}", exchange_name(&case.message.exchange));
    for step in &case.then {
        // A drafted step is a reject or an expiry.
        let verb = if step.action == Action::Reject {
            "rejected"
        } else {
            "expired"
        };
        title += &format!(", {verb} in {}", step.queue);
    }
    if !case.then.is_empty() {
        title.push(',');
    }
    format!("{title} {}", ending(&drafted.ending))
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
    }
}
