//! Policies that match an exchange or a queue and may not apply to it, or that match too much.
//!
//! The location of each finding is the policy's. Its subject is the exchange or queue, unless it is
//! about the pattern.

use super::{Code, Finding, Problem, exchanges};
use crate::{
    model::{ExchangeId, Model, QueueId, Target, policy::Selection},
    rabbitmq::{PolicyPattern, policy_targets::PolicyTarget, settings::PolicyKind},
    topology::{Object, Policy, Priority},
};
use serde_json::Value;
use std::collections::BTreeMap;

/// A policy or an operator policy, as a sentence names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PolicyName {
    pub kind: PolicyKind,
    pub name: String,
}

impl PolicyName {
    pub(super) fn new(kind: PolicyKind, policy: &Policy) -> PolicyName {
        PolicyName {
            kind,
            name: policy.name.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PolicyProblem {
    /// Policies that differ match at the same priority.
    Tie {
        kind: PolicyKind,
        policies: Vec<String>,
        priority: Priority,
    },
    /// The object goes without keys of `policy`, since `winner` has a higher priority.
    Shadowed {
        kind: PolicyKind,
        policy: String,
        winner: String,
        lost_keys: Vec<String>,
    },
    /// The queue goes without keys of `policy`, since its type lacks another key of that policy.
    Disqualified {
        kind: PolicyKind,
        policy: String,
        unsupported_key: String,
        lost_keys: Vec<String>,
    },
    /// The model cannot tell whether the pattern of `policy` matches.
    UnreadablePattern { kind: PolicyKind, policy: String },
    /// The pattern is the name of `named`, and the policy applies to `others` too.
    Unanchored { named: String, others: Vec<String> },
}

impl PolicyProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::Tie { .. } => Code::PolicyTie,
            Self::Shadowed { .. } => Code::PolicyShadowed,
            Self::Disqualified { .. } => Code::PolicyDisqualified,
            Self::UnreadablePattern { .. } => Code::NotChecked,
            Self::Unanchored { .. } => Code::PolicyUnanchored,
        }
    }
}

pub(super) fn check_exchange(model: &Model, exchange: ExchangeId, findings: &mut Vec<Finding>) {
    let mut check = SelectionCheck {
        model,
        node: Target::Exchange(exchange),
        kind: PolicyKind::Regular,
        selection: &model.alternates(exchange).selection,
        findings,
    };
    check.run();
}

pub(super) fn check_queue(model: &Model, queue: QueueId, findings: &mut Vec<Finding>) {
    let resolved = model.settings(queue);
    for (kind, selection) in [
        (PolicyKind::Regular, &resolved.selection),
        (PolicyKind::Operator, &resolved.operator),
    ] {
        let mut check = SelectionCheck {
            model,
            node: Target::Queue(queue),
            kind,
            selection,
            findings,
        };
        check.run();
    }
}

/// A pattern matches anywhere in a name, so one that is a queue's name also fits longer names.
pub(super) fn check_patterns(model: &Model, findings: &mut Vec<Finding>) {
    let is_exchange = |name: &str| model.exchange(name).is_some();
    let is_queue = |name: &str| model.queue(name).is_some();
    let exchanges = exchanges::in_use(model)
        .map(|id| (model.exchanges[id].name, &model.alternates(id).selection));
    let queues = || (0..model.queues.len()).map(|id| (model.queues[id].name, model.settings(id)));
    let regular = queues().map(|(name, resolved)| (name, &resolved.selection));
    let operator = queues().map(|(name, resolved)| (name, &resolved.operator));
    findings.extend(unanchored(exchanges, is_exchange, Object::Policy));
    findings.extend(unanchored(regular, is_queue, Object::Policy));
    findings.extend(unanchored(operator, is_queue, Object::OperatorPolicy));
}

/// `selections` has the name of each exchange, or of each queue, with the policies that match it.
fn unanchored<'a, 't: 'a>(
    selections: impl Iterator<Item = (&'t str, &'a Selection<'t>)>,
    exists: impl Fn(&str) -> bool,
    as_object: fn(&'t Policy) -> Object<'t>,
) -> Vec<Finding> {
    let mut governed = BTreeMap::new();
    for (name, selection) in selections {
        for &policy in &selection.winners {
            let (_, names) = governed.entry(&policy.name).or_insert((policy, Vec::new()));
            names.push(name);
        }
    }
    let mut findings = Vec::new();
    for (policy, names) in governed.into_values() {
        let named = policy
            .pattern
            .trim_start_matches('^')
            .trim_end_matches('$')
            .replace('\\', "");
        let others: Vec<_> = names
            .into_iter()
            .filter(|name| *name != named)
            .map(str::to_owned)
            .collect();
        if !named.is_empty() && exists(&named) && !others.is_empty() {
            let problem = Problem::Policy(PolicyProblem::Unanchored { named, others });
            findings.push(Finding::of_object(as_object(policy), problem));
        }
    }
    findings
}

/// The checks of the policies, or the operator policies, that compete for one exchange or queue.
struct SelectionCheck<'a, 't> {
    model: &'a Model<'t>,
    node: Target,
    kind: PolicyKind,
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
                kind: self.kind,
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
                    kind: self.kind,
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
                    kind: self.kind,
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
                kind: self.kind,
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
