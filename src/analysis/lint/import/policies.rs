//! Goes through a policy or an operator policy as an import would.

use super::{
    checks::ObjectCheck,
    problem::{ImportProblem, OtherDeclaration, Refusal},
};
use crate::{
    rabbitmq::{
        Behaviour, PolicyPattern,
        policy_targets::{APPLY_TO_NOTHING, APPLY_TO_VALUES},
        settings::{self, PolicyKeyUse, PolicyKind},
        values::Rule,
    },
    topology::{Object, Policy, Table},
};
use serde_json::Value;
use std::collections::HashMap;

pub(super) type PoliciesByName<'t> = HashMap<&'t str, &'t Policy>;

pub(super) fn last_of_each_name(policies: &[Policy]) -> PoliciesByName<'_> {
    policies
        .iter()
        .map(|policy| (policy.name.as_str(), policy))
        .collect()
}

fn is_same_policy(one: &Policy, other: &Policy) -> bool {
    one.pattern == other.pattern
        && one.apply_to == other.apply_to
        && one.priority == other.priority
        && one.definition == other.definition
}

impl ObjectCheck<'_, '_> {
    pub(super) fn policy(
        &mut self,
        policy: &Policy,
        kind: PolicyKind,
        last_policies: &PoliciesByName,
    ) {
        if let Some(last) = last_policies.get(policy.name.as_str())
            && self.is_imported_with(Object::Policy(last))
            && !is_same_policy(last, policy)
        {
            let last = OtherDeclaration(last.location.clone());
            self.report(ImportProblem::Replaced(last));
        }
        if kind == PolicyKind::Regular || policy.apply_to != APPLY_TO_NOTHING {
            let apply_to = Value::from(policy.apply_to.as_str());
            self.value("apply-to", &apply_to, Rule::OneOf(APPLY_TO_VALUES));
        }
        if policy.definition.is_empty() {
            self.refuse(Refusal::EmptyPolicy);
        }
        if PolicyPattern::new(&policy.pattern).is_malformed() {
            let pattern = policy.pattern.clone();
            self.refuse(Refusal::MalformedPattern { pattern });
        }
        self.policy_keys(policy, kind);
        self.upstream_keys_fit(&policy.definition);
        if self.model.series.has(Behaviour::ClassicQueueMirroring) {
            self.mirroring_keys_fit(&policy.definition);
        }
    }

    fn policy_keys(&mut self, policy: &Policy, kind: PolicyKind) {
        let series = self.model.series;
        let lacks_mirroring = !series.has(Behaviour::ClassicQueueMirroring);
        let mut mirroring = Vec::new();
        let mut unknown = Vec::new();
        for (key, value) in &policy.definition {
            match settings::policy_key(key, kind, series) {
                PolicyKeyUse::Taken(rule) => self.value(key, value, rule),
                PolicyKeyUse::NeedsPlugin(rule) => {
                    self.value(key, value, rule);
                    self.report(ImportProblem::KeyNeedsPlugin { key: key.clone() });
                }
                PolicyKeyUse::Denied => self.refuse(Refusal::DeprecatedKey { key: key.clone() }),
                PolicyKeyUse::Refused if lacks_mirroring && settings::is_mirroring_key(key) => {
                    mirroring.push(key.clone());
                }
                PolicyKeyUse::Refused => unknown.push(key.clone()),
            }
        }
        if !mirroring.is_empty() {
            self.refuse(Refusal::MirroringRemoved { keys: mirroring });
        }
        if !unknown.is_empty() {
            self.refuse(Refusal::UnknownPolicyKeys {
                kind,
                keys: unknown,
            });
        }
    }

    fn upstream_keys_fit(&mut self, definition: &Table) {
        let mut present = settings::UPSTREAM_KEYS
            .into_iter()
            .filter(|key| definition.contains_key(*key));
        if let Some(key) = present.next()
            && let Some(other) = present.next()
        {
            let key = key.to_owned();
            self.refuse(Refusal::KeysExcludeEachOther { key, other });
        }
    }

    /// Every mirroring key needs `ha-mode`, and the mode decides what `ha-params` must be.
    fn mirroring_keys_fit(&mut self, definition: &Table) {
        let Some(mode) = definition.get("ha-mode") else {
            if let Some(key) = definition
                .keys()
                .find(|key| settings::is_mirroring_key(key))
            {
                self.refuse(Refusal::KeyNeedsOther {
                    key: key.clone(),
                    other: "ha-mode",
                });
            }
            return;
        };
        let rule = mode.as_str().and_then(settings::mirroring_parameters);
        match (rule, definition.get("ha-params")) {
            (Some(rule), Some(parameters)) => self.value("ha-params", parameters, rule),
            (Some(_), None) => self.refuse(Refusal::KeyNeedsOther {
                key: format!("ha-mode {mode}"),
                other: "ha-params",
            }),
            (None, Some(_)) => self.refuse(Refusal::KeysExcludeEachOther {
                key: format!("ha-mode {mode}"),
                other: "ha-params",
            }),
            (None, None) => {}
        }
    }
}
