//! Policies that match an exchange or a queue, and may not apply to it.
//!
//! The subject of each finding is the exchange or queue, and its location is the policy's.

use super::{Code, Finding, Problem};
use crate::topology::Priority;
use crate::{
    model::{ExchangeId, Model, QueueId, Target, policy::Selection},
    rabbitmq::{PolicyPattern, policy_targets::PolicyTarget},
    topology::Policy,
};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PolicyProblem {
    /// Policies that differ match at the same priority.
    Tie {
        policies: Vec<String>,
        priority: Priority,
    },
    /// The object goes without keys of `policy`, since `winner` has a higher priority.
    Shadowed {
        policy: String,
        winner: String,
        lost_keys: Vec<String>,
    },
    /// The queue goes without keys of `policy`, since its type lacks another key of that policy.
    Disqualified {
        policy: String,
        unsupported_key: String,
        lost_keys: Vec<String>,
    },
    /// The model cannot tell whether the pattern of `policy` matches.
    UnreadablePattern { policy: String },
}

impl PolicyProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::Tie { .. } => Code::PolicyTie,
            Self::Shadowed { .. } => Code::PolicyShadowed,
            Self::Disqualified { .. } => Code::PolicyDisqualified,
            Self::UnreadablePattern { .. } => Code::NotChecked,
        }
    }
}

pub(super) fn check_exchange(model: &Model, exchange: ExchangeId, findings: &mut Vec<Finding>) {
    let mut check = SelectionCheck {
        model,
        node: Target::Exchange(exchange),
        selection: &model.alternates(exchange).selection,
        findings,
    };
    check.run();
}

pub(super) fn check_queue(model: &Model, queue: QueueId, findings: &mut Vec<Finding>) {
    let resolved = model.settings(queue);
    for selection in [&resolved.selection, &resolved.operator] {
        let mut check = SelectionCheck {
            model,
            node: Target::Queue(queue),
            selection,
            findings,
        };
        check.run();
    }
}

/// The checks of the policies, or the operator policies, that compete for one exchange or queue.
struct SelectionCheck<'a, 't> {
    model: &'a Model<'t>,
    node: Target,
    selection: &'a Selection<'t>,
    findings: &'a mut Vec<Finding>,
}

impl SelectionCheck<'_, '_> {
    fn run(&mut self) {
        self.tie();
        self.shadowed();
        self.disqualified();
        self.unreadable_pattern();
    }

    fn report_at(&mut self, policy: &Policy, problem: PolicyProblem) {
        let finding = Finding::of_node(self.model, self.node, Problem::Policy(problem));
        self.findings.push(finding.at(&policy.location));
    }

    fn tie(&mut self) {
        let winners = &self.selection.winners;
        let Some((first, others)) = winners.split_first() else {
            return;
        };
        let differs = |other| self.relevant_settings(other) != self.relevant_settings(first);
        if others.iter().copied().any(differs) {
            let problem = PolicyProblem::Tie {
                policies: winners.iter().map(|policy| policy.name.clone()).collect(),
                priority: first.priority.clone(),
            };
            self.report_at(first, problem);
        }
    }

    fn shadowed(&mut self) {
        let Some(winner) = self.selection.winners.first() else {
            return;
        };
        for policy in &self.selection.shadowed {
            let lost_keys = self.lost_keys(policy);
            if !lost_keys.is_empty() {
                let problem = PolicyProblem::Shadowed {
                    policy: policy.name.clone(),
                    winner: winner.name.clone(),
                    lost_keys,
                };
                self.report_at(policy, problem);
            }
        }
    }

    fn disqualified(&mut self) {
        for &(policy, unsupported_key) in &self.selection.disqualified {
            let lost_keys = self.lost_keys(policy);
            if !lost_keys.is_empty() {
                let problem = PolicyProblem::Disqualified {
                    policy: policy.name.clone(),
                    unsupported_key: unsupported_key.to_owned(),
                    lost_keys,
                };
                self.report_at(policy, problem);
            }
        }
    }

    /// A malformed pattern is left out, since it is reported as a refusal of the import.
    fn unreadable_pattern(&mut self) {
        let mut unreadable = self.selection.unreadable.iter();
        let well_formed =
            unreadable.find(|policy| !PolicyPattern::new(&policy.pattern).is_malformed());
        if let Some(policy) = well_formed {
            let problem = PolicyProblem::UnreadablePattern {
                policy: policy.name.clone(),
            };
            self.report_at(policy, problem);
        }
    }

    /// The part of the policy's definition that means something to this sort of object.
    fn relevant_settings<'p>(&self, policy: &'p Policy) -> Vec<(&'p String, &'p Value)> {
        policy
            .definition
            .iter()
            .filter(|(key, _)| self.target().is_affected_by(key))
            .collect()
    }

    /// The keys of a policy that does not apply, which the object could use and gets nowhere else.
    fn lost_keys(&self, policy: &Policy) -> Vec<String> {
        let target = self.target();
        policy
            .definition
            .keys()
            .filter(|key| target.is_affected_by(key))
            .filter(|key| !target.is_disqualified_by(key, self.model.series))
            .filter(|key| !self.is_set_by_winner(key) && !self.is_set_by_argument(key))
            .cloned()
            .collect()
    }

    fn is_set_by_winner(&self, key: &str) -> bool {
        let mut winners = self.selection.winners.iter();
        winners.any(|winner| winner.definition.contains_key(key))
    }

    fn is_set_by_argument(&self, key: &str) -> bool {
        match self.node {
            Target::Queue(queue) => {
                let arguments = &self.model.queues[queue].declared.arguments;
                arguments.contains_key(&format!("x-{key}"))
            }
            Target::Exchange(exchange) => {
                let declared = self.model.exchanges[exchange].declared;
                key == "alternate-exchange"
                    && declared.is_some_and(|exchange| exchange.arguments.contains_key(key))
            }
        }
    }

    fn target(&self) -> PolicyTarget {
        match self.node {
            Target::Exchange(_) => PolicyTarget::Exchange,
            Target::Queue(queue) => PolicyTarget::Queue(self.model.queues[queue].kind),
        }
    }
}
