//! Which policy applies to an exchange or a queue.
//!
//! One policy applies, the candidate with the highest priority, and others are never merged in.
//! Where it is not known which that is, every possibility is kept.

use super::{Uncertainty, UncertaintyCause, UncertaintyKind};
use crate::{
    rabbitmq::{Series, policy_pattern::PatternIndex, policy_targets::PolicyTarget},
    topology::Policy,
};
use std::{cmp::Reverse, collections::HashSet};

/// The policies of a vhost, or its operator policies.
pub struct Policies<'t> {
    /// Highest priority first.
    all: Vec<&'t Policy>,
    /// Their patterns, in the same order.
    patterns: PatternIndex<'t>,
}

/// What became of the policies whose pattern and `apply-to` fit an object.
#[derive(Default)]
pub struct Selection<'t> {
    /// More than one is a tie.
    pub winners: Vec<&'t Policy>,
    /// These match, and have a lower priority than the winners.
    pub shadowed: Vec<&'t Policy>,
    /// Each would have won or tied, but has this key, which the queue's type lacks.
    pub disqualified: Vec<(&'t Policy, &'t str)>,
    /// Each would win or tie if its pattern matches, which the model cannot tell.
    pub unreadable: Vec<&'t Policy>,
}

/// A setting under each pair of policy and operator policy that might win.
pub struct Resolved<'t, T> {
    pub selection: Selection<'t>,
    pub operator: Selection<'t>,
    /// Never empty. Those that rest on an unreadable pattern come last.
    possibilities: Vec<Possibility<T>>,
}

struct Possibility<T> {
    value: T,
    rests_on_unreadable_pattern: bool,
}

impl<'t> Policies<'t> {
    /// A later policy replaces an earlier one of the same name, as it does in an import.
    pub fn new(policies: &'t [Policy]) -> Policies<'t> {
        let mut names = HashSet::new();
        let mut all: Vec<_> = policies
            .iter()
            .rev()
            .filter(|policy| names.insert(&policy.name))
            .collect();
        all.sort_by_key(|&policy| (Reverse(&policy.priority), &policy.name));
        let patterns = PatternIndex::new(all.iter().map(|&policy| policy.pattern.as_str()));
        Policies { all, patterns }
    }

    /// How many patterns [`Policies::select`] has to try on `name`.
    pub fn count_candidates(&self, name: &str) -> usize {
        self.patterns.candidates(name).len()
    }

    pub fn select(&self, name: &str, target: PolicyTarget, series: Series) -> Selection<'t> {
        let mut selection = Selection::default();
        for position in self.patterns.candidates(name) {
            let policy = self.all[position];
            if !target.is_selected_by(&policy.apply_to) {
                continue;
            }
            let is_outranked = selection
                .winners
                .first()
                .is_some_and(|winner| winner.priority > policy.priority);
            let unsupported_key = policy
                .definition
                .keys()
                .find(|key| target.is_disqualified_by(key, series));
            match (self.patterns.matches(position, name), unsupported_key) {
                (Some(true), None) if is_outranked => selection.shadowed.push(policy),
                _ if is_outranked => {}
                (Some(true), None) => selection.winners.push(policy),
                (Some(true), Some(key)) => selection.disqualified.push((policy, key)),
                (None, None) => selection.unreadable.push(policy),
                (Some(false), _) | (None, Some(_)) => {}
            }
        }
        selection
    }
}

impl<'t> Selection<'t> {
    /// Whether a policy with an unreadable pattern has the priority of another that may win.
    fn may_tie_unseen(&self) -> bool {
        self.unreadable.iter().any(|policy| {
            let rivals = self.winners.iter().chain(&self.unreadable);
            rivals
                .filter(|rival| rival.priority == policy.priority)
                .count()
                > 1
        })
    }

    /// Each policy that might apply, and `None` if perhaps none does.
    fn possibilities(&self) -> impl Iterator<Item = Possibility<Option<&'t Policy>>> {
        let none = self.winners.is_empty().then_some(None);
        let readable = none
            .into_iter()
            .chain(self.winners.iter().copied().map(Some));
        let readable = readable.map(|value| Possibility {
            value,
            rests_on_unreadable_pattern: false,
        });
        let unreadable = self.unreadable.iter().map(|policy| Possibility {
            value: Some(*policy),
            rests_on_unreadable_pattern: true,
        });
        readable.chain(unreadable)
    }
}

impl<'t, T> Resolved<'t, T> {
    /// `value_under` gives the setting under a policy and an operator policy.
    pub fn new(
        selection: Selection<'t>,
        operator: Selection<'t>,
        value_under: impl Fn(Option<&'t Policy>, Option<&'t Policy>) -> T,
    ) -> Resolved<'t, T> {
        let mut possibilities = Vec::new();
        for policy in selection.possibilities() {
            for operator_policy in operator.possibilities() {
                possibilities.push(Possibility {
                    value: value_under(policy.value, operator_policy.value),
                    rests_on_unreadable_pattern: policy.rests_on_unreadable_pattern
                        || operator_policy.rests_on_unreadable_pattern,
                });
            }
        }
        possibilities.sort_by_key(|possibility| possibility.rests_on_unreadable_pattern);
        Resolved {
            selection,
            operator,
            possibilities,
        }
    }

    /// The values that do not rest on an unreadable pattern. More than one is a tie.
    pub fn options(&self) -> impl Iterator<Item = &T> {
        let readable = self
            .possibilities
            .iter()
            .filter(|possibility| !possibility.rests_on_unreadable_pattern);
        readable.map(|possibility| &possibility.value)
    }

    /// The first of the [`Resolved::options`], which is the only one unless policies tie.
    pub fn first(&self) -> &T {
        &self.possibilities[0].value
    }

    /// The `aspect` of the setting, if it is the same whichever policy wins. `object` is the name of
    /// the exchange or queue.
    pub fn agreed<A: PartialEq>(
        &self,
        object: &str,
        aspect: impl Fn(&T) -> A,
    ) -> Result<A, Uncertainty> {
        let first = aspect(self.first());
        match self.possibilities[1..]
            .iter()
            .find(|other| aspect(&other.value) != first)
        {
            None => Ok(first),
            Some(other) if other.rests_on_unreadable_pattern => {
                Err(self.unreadable_pattern(object))
            }
            Some(_) => Err(self.tie(object)),
        }
    }

    fn unreadable_pattern(&self, object: &str) -> Uncertainty {
        let policy = self
            .selection
            .unreadable
            .first()
            .or(self.operator.unreadable.first());
        let may_tie = self.selection.may_tie_unseen() || self.operator.may_tie_unseen();
        Uncertainty {
            kind: if may_tie {
                UncertaintyKind::Chance
            } else {
                UncertaintyKind::NotModelled
            },
            cause: UncertaintyCause::UnreadablePattern {
                policy: policy.map(|policy| policy.name.clone()).unwrap_or_default(),
                object: object.to_owned(),
            },
            location: policy.map(|policy| policy.location.clone()),
        }
    }

    fn tie(&self, object: &str) -> Uncertainty {
        let tied: Vec<_> = [&self.selection, &self.operator]
            .into_iter()
            .filter(|selection| selection.winners.len() > 1)
            .flat_map(|selection| &selection.winners)
            .collect();
        Uncertainty {
            kind: UncertaintyKind::Chance,
            cause: UncertaintyCause::PolicyTie {
                policies: tied.iter().map(|policy| policy.name.clone()).collect(),
                object: object.to_owned(),
            },
            location: tied.first().map(|policy| policy.location.clone()),
        }
    }
}
