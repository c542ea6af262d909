//! Queues that lose messages, and settings of queues that have no effect.

use super::{Code, Finding, Problem, roles::Roles};
use crate::{
    model::{Model, QueueId, Target, settings::Settings},
    rabbitmq::settings::{Precedence, REJECT_PUBLISH, REJECT_PUBLISH_DLX, precedence},
    topology::Policy,
};
use serde_json::Value;

/// The settings of which either the argument or the policy holds. Of numbers, the lowest holds, so
/// it is no mistake to give both.
const EXCLUSIVE_SETTINGS: [&str; 3] = [
    "dead-letter-exchange",
    "dead-letter-routing-key",
    "overflow",
];

/// A shorter TTL on a dead-letter queue leaves nobody the time to look. More likely it is a wait
/// queue that lacks its way back.
const SHORTEST_RETENTION_MS: i64 = 60 * 60 * 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum QueueProblem {
    /// It has no bindings, and no dead-letter route names it.
    Unbound,
    /// It has limits, and no dead-letter exchange for the messages that exceed them.
    Discards {
        limits: Vec<Limit>,
    },
    /// The same, for a queue in which dead letters or unroutable messages come to rest.
    Retention {
        limits: Vec<Limit>,
    },
    /// It is a quorum queue with the overflow `reject-publish-dlx`, which acts as `drop-head`.
    QuorumRejectPublishDlx,
    /// It asks for at-least-once dead-lettering without the overflow `reject-publish`.
    AtLeastOnceNotInForce,
    /// Its policy gives it a dead-letter key, and it has no dead-letter exchange.
    DeadLetterKeyUnused {
        policy: String,
    },
    ArgumentOverridesPolicy(Conflict),
    PolicyOverridesArgument(Conflict),
}

/// An argument and a policy give different values for one setting.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Conflict {
    /// As the policy names it, without `x-`.
    pub key: &'static str,
    pub policy: String,
    pub argument_value: Value,
    pub policy_value: Value,
}

/// A setting by which a queue gets rid of messages that no consumer has acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    Ttl { milliseconds: i64 },
    Length,
    Deliveries(i64),
}

impl QueueProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::Unbound => Code::QueueUnbound,
            Self::Discards { .. } => Code::DiscardWithoutDlx,
            Self::Retention { .. } => Code::DeadLetterRetention,
            Self::QuorumRejectPublishDlx
            | Self::AtLeastOnceNotInForce
            | Self::DeadLetterKeyUnused { .. }
            | Self::ArgumentOverridesPolicy(_)
            | Self::PolicyOverridesArgument(_) => Code::SettingIgnored,
        }
    }
}

pub(super) fn check(model: &Model, roles: &Roles, queue: QueueId, findings: &mut Vec<Finding>) {
    let mut check = QueueCheck {
        model,
        roles,
        queue,
        findings,
    };
    check.unbound();
    check.discards();
    check.ignored_settings();
}

/// The checks of one queue.
struct QueueCheck<'a, 't> {
    model: &'a Model<'t>,
    roles: &'a Roles,
    queue: QueueId,
    findings: &'a mut Vec<Finding>,
}

impl QueueCheck<'_, '_> {
    fn finding(&self, problem: QueueProblem) -> Finding {
        let node = Target::Queue(self.queue);
        Finding::of_node(self.model, node, Problem::Queue(problem))
    }

    fn report(&mut self, problem: QueueProblem) {
        self.findings.push(self.finding(problem));
    }

    fn report_at(&mut self, policy: &Policy, problem: QueueProblem) {
        self.findings
            .push(self.finding(problem).at(&policy.location));
    }

    fn unbound(&mut self) {
        let has_bindings = !self.model.queues[self.queue].incoming.is_empty();
        if !has_bindings
            && !self
                .roles
                .fallback_targets
                .contains(&Target::Queue(self.queue))
        {
            self.report(QueueProblem::Unbound);
        }
    }

    /// Where policies tie, the queue must discard whichever of them wins.
    fn discards(&mut self) {
        let resolved = self.model.settings(self.queue);
        let discards =
            |settings: &Settings| settings.dead_letter.is_none() && !limits(settings).is_empty();
        if !resolved.options().all(discards) {
            return;
        }
        let settings = resolved.first();
        let limits = limits(settings);
        let is_retention = self.roles.final_queues.contains(&self.queue)
            && settings.ttl.is_none_or(|ttl| ttl >= SHORTEST_RETENTION_MS)
            && settings.on_arrival().keeps();
        if is_retention {
            self.report(QueueProblem::Retention { limits });
        } else {
            self.report(QueueProblem::Discards { limits });
        }
    }

    fn ignored_settings(&mut self) {
        let resolved = self.model.settings(self.queue);
        let policies_tie = resolved.options().count() > 1;
        if policies_tie {
            return;
        }
        let settings = resolved.first();
        if settings.is_quorum && settings.overflow == REJECT_PUBLISH_DLX {
            self.report(QueueProblem::QuorumRejectPublishDlx);
        }
        if settings.at_least_once && settings.overflow != REJECT_PUBLISH {
            self.report(QueueProblem::AtLeastOnceNotInForce);
        }
        if let Some(policy) = resolved.selection.winners.first() {
            self.unused_dead_letter_key(policy, settings);
            self.conflicts(policy);
        }
    }

    fn unused_dead_letter_key(&mut self, policy: &Policy, settings: &Settings) {
        if settings.dead_letter.is_none()
            && policy.definition.contains_key("dead-letter-routing-key")
        {
            let problem = QueueProblem::DeadLetterKeyUnused {
                policy: policy.name.clone(),
            };
            self.report_at(policy, problem);
        }
    }

    fn conflicts(&mut self, policy: &Policy) {
        let node = &self.model.queues[self.queue];
        for key in EXCLUSIVE_SETTINGS {
            if let Some(policy_value) = policy.definition.get(key)
                && let Some(argument_value) = node.declared.arguments.get(&format!("x-{key}"))
                && argument_value != policy_value
            {
                let conflict = Conflict {
                    key,
                    policy: policy.name.clone(),
                    argument_value: argument_value.clone(),
                    policy_value: policy_value.clone(),
                };
                let problem = match precedence(key, node.kind) {
                    Precedence::Argument => QueueProblem::ArgumentOverridesPolicy(conflict),
                    Precedence::Policy => QueueProblem::PolicyOverridesArgument(conflict),
                };
                self.report_at(policy, problem);
            }
        }
    }
}

fn limits(settings: &Settings) -> Vec<Limit> {
    let mut limits = Vec::new();
    if let Some(milliseconds) = settings.ttl {
        limits.push(Limit::Ttl { milliseconds });
    }
    if settings.length.is_some() && settings.drops_head() {
        limits.push(Limit::Length);
    }
    if let Some(deliveries) = settings.delivery_limit {
        limits.push(Limit::Deliveries(deliveries));
    }
    limits
}
