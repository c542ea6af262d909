//! The conditions of bindings on a headers exchange.

use crate::topology::Table;
use serde_json::Value;
use std::collections::HashMap;

/// A header's name, and the value that it must have. Null asks only that it be there.
pub type Term<'t> = (&'t str, &'t Value);

pub struct Condition<'t> {
    /// Whether one term is enough.
    pub any: bool,
    pub terms: Vec<Term<'t>>,
    /// The `x-` arguments that the broker does not compare.
    pub skipped: Vec<&'t str>,
}

impl<'t> Condition<'t> {
    pub fn of(arguments: &'t Table) -> Condition<'t> {
        let mode = arguments
            .get("x-match")
            .and_then(Value::as_str)
            .unwrap_or("all");
        let mut condition = Condition {
            any: mode.starts_with("any"),
            terms: Vec::new(),
            skipped: Vec::new(),
        };
        for (name, value) in arguments.iter().filter(|(name, _)| *name != "x-match") {
            if name.starts_with("x-") && !mode.ends_with("-with-x") {
                condition.skipped.push(name);
            } else {
                condition.terms.push((name, value));
            }
        }
        condition
    }

    pub fn holds(&self, headers: &Table) -> bool {
        let mut met = self.terms.iter().map(|term| is_met(term, headers));
        if self.any {
            met.any(|met| met)
        } else {
            met.all(|met| met)
        }
    }
}

pub fn is_met((name, wanted): &Term, headers: &Table) -> bool {
    headers
        .get(*name)
        .is_some_and(|value| wanted.is_null() || value == *wanted)
}

/// Numbered conditions, filed under a term without which they cannot hold.
#[derive(Default)]
pub struct Conditions<'t> {
    all: Vec<(usize, Condition<'t>)>,
    by_term: HashMap<Term<'t>, Vec<usize>>,
    unconditional: Vec<usize>,
}

impl<'t> Conditions<'t> {
    pub fn new(bindings: impl Iterator<Item = (usize, &'t Table)>) -> Conditions<'t> {
        let all: Vec<_> = bindings
            .map(|(id, arguments)| (id, Condition::of(arguments)))
            .collect();
        let mut uses = HashMap::<Term, usize>::new();
        for term in all.iter().flat_map(|(_, condition)| &condition.terms) {
            *uses.entry(*term).or_default() += 1;
        }
        let mut index = Conditions::default();
        for (position, (_, condition)) in all.iter().enumerate() {
            let mut file = |term: &Term<'t>| index.by_term.entry(*term).or_default().push(position);
            match condition.terms.iter().min_by_key(|term| uses[*term]) {
                _ if condition.any => condition.terms.iter().for_each(file),
                Some(rarest) => file(rarest),
                None => index.unconditional.push(position),
            }
        }
        Conditions { all, ..index }
    }

    /// The conditions that hold, in order.
    pub fn holding(&self, headers: &Table) -> Vec<usize> {
        let mut candidates = self.unconditional.clone();
        for (name, value) in headers {
            for term in [(name.as_str(), value), (name.as_str(), &Value::Null)] {
                candidates.extend(self.by_term.get(&term).into_iter().flatten());
            }
        }
        candidates.sort_unstable();
        candidates.dedup();
        let candidates = candidates.into_iter().map(|position| &self.all[position]);
        candidates
            .filter(|(_, condition)| condition.holds(headers))
            .map(|(id, _)| *id)
            .collect()
    }
}
