//! Goes through the objects of a topology as an import would.

use super::problem::{Ignored, ImportProblem, OtherDeclaration, Refusal};
use crate::{
    analysis::lint::{Finding, Problem},
    model::{ExchangeId, ExchangeKind, Model, SkipReason, pattern},
    rabbitmq::{
        Behaviour, MAX_NAME, PolicyPattern, QueueType,
        exchange_types::{self, Availability, MAX_HASH_WORDS},
        headers::{X_MATCH, X_MATCH_MODES},
        names,
        policy_targets::APPLY_TO_VALUES,
        settings::{self, PolicyKeyUse, PolicyKind},
        values::Rule,
    },
    text,
    topology::{Binding, Destination, Exchange, Object, Policy, Queue},
};
use serde_json::Value;
use std::collections::HashMap;

const ALTERNATE_EXCHANGE: &str = "alternate-exchange";

pub fn check(model: &Model, findings: &mut Vec<Finding>) {
    let topology = model.topology;
    let last_policies = last_of_each_name(&topology.policies);
    let last_operator_policies = last_of_each_name(&topology.operator_policies);
    for object in topology.objects() {
        let mut check = ObjectCheck {
            model,
            object,
            findings,
        };
        match object {
            Object::Exchange(exchange) => check.exchange(exchange),
            Object::Policy(policy) => check.policy(policy, PolicyKind::Regular, &last_policies),
            Object::OperatorPolicy(policy) => {
                check.policy(policy, PolicyKind::Operator, &last_operator_policies);
            }
            Object::Queue(queue) => check.queue(queue),
            Object::Binding(binding) => check.binding(binding),
        }
    }
}

type PoliciesByName<'t> = HashMap<&'t str, &'t Policy>;

fn last_of_each_name(policies: &[Policy]) -> PoliciesByName<'_> {
    policies
        .iter()
        .map(|policy| (policy.name.as_str(), policy))
        .collect()
}

/// The checks of one object. All that they report is about that object.
struct ObjectCheck<'a, 't> {
    model: &'a Model<'t>,
    object: Object<'t>,
    findings: &'a mut Vec<Finding>,
}

impl ObjectCheck<'_, '_> {
    fn report(&mut self, problem: ImportProblem) {
        self.findings
            .push(Finding::of_object(self.object, Problem::Import(problem)));
    }

    fn refuse(&mut self, reason: Refusal) {
        let series = self.model.series;
        self.report(ImportProblem::Refused { series, reason });
    }

    fn ignore(&mut self, ignored: Ignored) {
        self.report(ImportProblem::Ignored(ignored));
    }

    fn value(&mut self, key: &str, value: &Value, rule: Rule) {
        if !rule.accepts(value) {
            self.refuse(Refusal::BadValue {
                key: key.to_owned(),
                value: value.clone(),
                rule,
            });
        }
    }

    fn exchange(&mut self, exchange: &Exchange) {
        let model = self.model;
        if exchange.is_predeclared() {
            return;
        }
        if names::is_reserved(&exchange.name) {
            self.report(ImportProblem::Skipped(SkipReason::ReservedName));
            return;
        }
        if let Some(id) = model.exchange(&exchange.name)
            && let Some(first) = model.exchanges[id].declared
            && (first.kind != exchange.kind || first.arguments != exchange.arguments)
        {
            let first = OtherDeclaration(first.location.clone());
            self.report(ImportProblem::DeclaredDifferently(first));
        }
        match exchange_types::availability(&exchange.kind, model.series) {
            Availability::BuiltIn => {}
            Availability::NeedsPlugin => self.report(ImportProblem::TypeNeedsPlugin {
                type_name: exchange.kind.clone(),
            }),
            Availability::NoSuchType => self.refuse(Refusal::UnknownExchangeType {
                type_name: exchange.kind.clone(),
            }),
        }
        for (key, value) in &exchange.arguments {
            self.exchange_argument(key, value);
        }
    }

    fn exchange_argument(&mut self, key: &str, value: &Value) {
        if key == ALTERNATE_EXCHANGE {
            if !value.is_string() {
                let value = value.clone();
                self.ignore(Ignored::AlternateIsNoName { value });
            }
        } else if let Some(meant) = text::nearest(key, [ALTERNATE_EXCHANGE]) {
            let key = key.to_owned();
            self.ignore(Ignored::MisspeltArgument { key, meant });
        } else if settings::queue_argument(key, self.model.series).is_some() {
            let key = key.to_owned();
            self.ignore(Ignored::QueueArgumentOnExchange { key });
        }
    }

    fn queue(&mut self, queue: &Queue) {
        let model = self.model;
        if queue.is_server_named() {
            self.report(ImportProblem::ServerNamedQueue);
            return;
        }
        if let Some(reason) = model.why_skipped(queue) {
            self.report(ImportProblem::Skipped(reason));
            return;
        }
        if let Some(first) = model.queue(&queue.name).map(|id| model.queues[id].declared)
            && first.arguments != queue.arguments
        {
            let first = OtherDeclaration(first.location.clone());
            self.report(ImportProblem::DeclaredDifferently(first));
        }
        let type_name = model.topology.queue_type(queue);
        match QueueType::named(type_name) {
            Some(queue_type) => self.queue_arguments(queue, queue_type),
            None if QueueType::is_from_plugin(type_name) => {
                let type_name = type_name.to_owned();
                self.report(ImportProblem::TypeNeedsPlugin { type_name });
            }
            None => {
                let type_name = type_name.to_owned();
                self.refuse(Refusal::UnknownQueueType { type_name });
            }
        }
    }

    fn queue_arguments(&mut self, queue: &Queue, queue_type: QueueType) {
        for (key, value) in &queue.arguments {
            match settings::queue_argument(key, self.model.series) {
                Some(known) if known.queue_types.contains(&queue_type) => {
                    self.value(key, value, known.rule);
                }
                Some(_) => self.refuse(Refusal::ArgumentOfOtherQueueType {
                    type_name: self.model.topology.queue_type(queue).to_owned(),
                    key: key.clone(),
                }),
                None => self.unknown_queue_argument(key, value),
            }
        }
        if queue.arguments.contains_key("x-dead-letter-routing-key")
            && !queue.arguments.contains_key("x-dead-letter-exchange")
        {
            self.refuse(Refusal::DeadLetterKeyWithoutExchange);
        }
    }

    fn unknown_queue_argument(&mut self, key: &str, value: &Value) {
        if value.is_null() {
            let key = key.to_owned();
            self.refuse(Refusal::NullQueueArgument { key });
        } else if let Some(meant) = text::nearest(key, settings::queue_argument_names()) {
            let key = key.to_owned();
            self.ignore(Ignored::MisspeltArgument { key, meant });
        }
    }

    fn binding(&mut self, binding: &Binding) {
        if binding.source.is_empty() {
            self.ignore(Ignored::BindingOfDefaultExchange);
            return;
        }
        let source = self.model.exchange(&binding.source);
        if source.is_none() {
            self.missing_target(Destination::Exchange, &binding.source);
        } else if self.model.target(binding).is_none() {
            self.missing_target(binding.destination_type, &binding.destination);
        }
        if let Some((key, _)) = binding.arguments.iter().find(|(_, value)| value.is_null()) {
            self.refuse(Refusal::NullBindingArgument { key: key.clone() });
        }
        if binding.routing_key.len() > MAX_NAME {
            self.ignore(Ignored::BindingKeyTooLong);
        }
        if let Some(source) = source {
            self.binding_fits_source(binding, source);
        }
    }

    fn missing_target(&mut self, kind: Destination, name: &str) {
        let similar = match kind {
            Destination::Exchange => self.model.similar_exchange(name),
            Destination::Queue => self.model.similar_queue(name),
        };
        self.report(ImportProblem::BindingTargetMissing {
            kind,
            name: name.to_owned(),
            similar: similar.map(str::to_owned),
        });
    }

    /// Some types of exchange have rules of their own for a binding's key or arguments.
    fn binding_fits_source(&mut self, binding: &Binding, source: ExchangeId) {
        let source = &self.model.exchanges[source];
        let key = &binding.routing_key;
        if source.kind == ExchangeKind::Headers
            && let Some(mode) = binding.arguments.get(X_MATCH)
        {
            self.value(X_MATCH, mode, Rule::OneOf(X_MATCH_MODES));
        }
        if exchange_types::binds_by_weight(source.type_name)
            && !key.parse::<u64>().is_ok_and(|weight| weight > 0)
        {
            self.refuse(Refusal::KeyIsNoWeight);
        }
        if source.kind == ExchangeKind::Topic
            && self.model.series.has(Behaviour::LimitOnHashWords)
            && pattern::words(key).filter(|word| *word == "#").count() > MAX_HASH_WORDS
        {
            self.refuse(Refusal::TooManyHashWords);
        }
    }

    fn policy(&mut self, policy: &Policy, kind: PolicyKind, last_policies: &PoliciesByName) {
        if let Some(last) = last_policies.get(policy.name.as_str())
            && (last.pattern != policy.pattern || last.definition != policy.definition)
        {
            let last = OtherDeclaration(last.location.clone());
            self.report(ImportProblem::Replaced(last));
        }
        let apply_to = Value::from(policy.apply_to.as_str());
        self.value("apply-to", &apply_to, Rule::OneOf(APPLY_TO_VALUES));
        if policy.definition.is_empty() {
            self.refuse(Refusal::EmptyPolicy);
        }
        if PolicyPattern::new(&policy.pattern).is_malformed() {
            let pattern = policy.pattern.clone();
            self.refuse(Refusal::MalformedPattern { pattern });
        }
        self.policy_keys(policy, kind);
    }

    fn policy_keys(&mut self, policy: &Policy, kind: PolicyKind) {
        let series = self.model.series;
        let lacks_mirroring = !series.has(Behaviour::ClassicQueueMirroring);
        let mut mirroring = Vec::new();
        let mut unknown = Vec::new();
        for (key, value) in &policy.definition {
            match settings::policy_key(key, kind, series) {
                PolicyKeyUse::Taken(rule) => self.value(key, value, rule),
                PolicyKeyUse::NeedsPlugin => {
                    self.report(ImportProblem::KeyNeedsPlugin { key: key.clone() });
                }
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
}
