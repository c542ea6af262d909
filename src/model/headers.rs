//! The conditions of bindings on a headers exchange.

use super::BindingId;
use crate::{rabbitmq::headers::X_MATCH, topology::Table};
use serde_json::Value;
use std::collections::HashMap;

/// A header's name, and the value that it must have. Null asks only that it be there.
pub type Term<'t> = (&'t str, &'t Value);

/// What one binding asks of a message's headers.
pub struct Condition<'t> {
    /// Whether one term is enough. Otherwise all must be met.
    pub any: bool,
    pub terms: Vec<Term<'t>>,
    /// The `x-` arguments that the broker does not compare.
    pub skipped: Vec<&'t str>,
}

impl<'t> Condition<'t> {
    pub fn of(arguments: &'t Table) -> Condition<'t> {
        let mode = arguments
            .get(X_MATCH)
            .and_then(Value::as_str)
            .unwrap_or("all");
        let mut condition = Condition {
            any: mode.starts_with("any"),
            terms: Vec::new(),
            skipped: Vec::new(),
        };
        for (name, value) in arguments.iter().filter(|(name, _)| *name != X_MATCH) {
            if name.starts_with("x-") && !mode.ends_with("-with-x") {
                condition.skipped.push(name);
            } else {
                condition.terms.push((name, value));
            }
        }
        condition
    }

    pub fn holds(&self, headers: &Table) -> bool {
        let mut terms = self.terms.iter();
        if self.any {
            terms.any(|term| is_met(term, headers))
        } else {
            terms.all(|term| is_met(term, headers))
        }
    }
}

pub fn is_met((name, wanted): &Term, headers: &Table) -> bool {
    headers
        .get(*name)
        .is_some_and(|value| wanted.is_null() || value == *wanted)
}

/// The conditions of one exchange, indexed so that a message is tried against few of them.
#[derive(Default)]
pub struct Conditions<'t> {
    all: Vec<(BindingId, Condition<'t>)>,
    /// Positions in `all`. A condition that needs all its terms is listed under its rarest, and one
    /// that needs any under each.
    by_term: HashMap<Term<'t>, Vec<usize>>,
    /// The positions of those that hold for every message.
    unconditional: Vec<usize>,
}

impl<'t> Conditions<'t> {
    /// Takes each binding with its arguments.
    pub fn new(bindings: impl Iterator<Item = (BindingId, &'t Table)>) -> Conditions<'t> {
        let all: Vec<_> = bindings
            .map(|(id, arguments)| (id, Condition::of(arguments)))
            .collect();
        let mut uses = HashMap::<Term, usize>::new();
        for term in all.iter().flat_map(|(_, condition)| &condition.terms) {
            *uses.entry(*term).or_default() += 1;
        }
        let mut index = Conditions::default();
        for (position, (_, condition)) in all.iter().enumerate() {
            if condition.any {
                for term in &condition.terms {
                    index.by_term.entry(*term).or_default().push(position);
                }
            } else if let Some(rarest) = condition.terms.iter().min_by_key(|term| uses[*term]) {
                index.by_term.entry(*rarest).or_default().push(position);
            } else {
                index.unconditional.push(position);
            }
        }
        Conditions { all, ..index }
    }

    /// The bindings whose condition holds, in order.
    pub fn holding(&self, headers: &Table) -> Vec<BindingId> {
        let mut candidates = self.unconditional.clone();
        for (name, value) in headers {
            for term in [(name.as_str(), value), (name.as_str(), &Value::Null)] {
                candidates.extend(self.by_term.get(&term).into_iter().flatten());
            }
        }
        candidates.sort_unstable();
        candidates.dedup();
        candidates
            .into_iter()
            .map(|position| &self.all[position])
            .filter(|(_, condition)| condition.holds(headers))
            .map(|(binding, _)| *binding)
            .collect()
    }
}
