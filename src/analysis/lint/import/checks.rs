//! Goes through the objects of a topology as an import would. For an object that no import brings,
//! `declarations.rs` tells what each fault means.

use super::{
    policies::last_of_each_name,
    problem::{Ignored, ImportProblem, OtherDeclaration, Refusal},
    trace,
};
use crate::{
    analysis::lint::{
        Finding, Problem,
        declarations::{self, DeclarationProblem},
    },
    model::{ExchangeId, ExchangeKind, Model, SkipReason, Target, pattern},
    rabbitmq::{
        Behaviour, MAX_NAME, QueueType,
        exchange_types::{self, Availability, MAX_HASH_WORDS},
        headers::{X_MATCH, X_MATCH_MODES},
        names,
        settings::{self, HASH_PROPERTY, LOCAL_RANDOM, PolicyKind},
        values::Rule,
    },
    text,
    topology::{Binding, DeclaredBy, Destination, Exchange, Object, Queue, Table, Topology},
};
use serde_json::Value;

const ALTERNATE_EXCHANGE: &str = "alternate-exchange";

pub fn check(model: &Model, findings: &mut Vec<Finding>) {
    trace::log_expected_objects(model);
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

pub fn check_binding<'t>(model: &Model<'t>, binding: &'t Binding, findings: &mut Vec<Finding>) {
    let mut check = ObjectCheck {
        model,
        object: Object::Binding(binding),
        findings,
    };
    check.binding(binding);
}

fn is_same_exchange(one: &Exchange, other: &Exchange) -> bool {
    one.kind == other.kind
        && one.durable == other.durable
        && one.auto_delete == other.auto_delete
        && one.internal == other.internal
        && one.arguments == other.arguments
}

fn is_same_queue(topology: &Topology, one: &Queue, other: &Queue) -> bool {
    one.durable == other.durable
        && one.auto_delete == other.auto_delete
        && (one.arguments == other.arguments
            || topology.typed(one).arguments == topology.typed(other).arguments)
}

pub(super) fn skipping_argument(model: &Model, queue: &Queue) -> Option<&'static str> {
    let queue_type = model.topology.known_queue_type(queue)?;
    settings::skipping_argument(&queue.arguments, queue_type, model.series)
}

/// An AMQP table has no null, at any depth.
fn holds_null(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.iter().any(holds_null),
        Value::Object(table) => table.values().any(holds_null),
        _ => false,
    }
}

/// The checks of one object. All that they report is about that object.
pub(super) struct ObjectCheck<'a, 't> {
    pub(super) model: &'a Model<'t>,
    object: Object<'t>,
    findings: &'a mut Vec<Finding>,
}

impl ObjectCheck<'_, '_> {
    pub(super) fn report(&mut self, problem: ImportProblem) {
        let problem = match self.object.declared_by() {
            DeclaredBy::Import => Some(Problem::Import(problem)),
            _ => declarations::in_place_of(self.model, self.object, problem),
        };
        if let Some(problem) = problem {
            self.findings.push(Finding::of_object(self.object, problem));
        }
    }

    fn report_declaration(&mut self, problem: DeclarationProblem) {
        let problem = Problem::Declaration(problem);
        self.findings.push(Finding::of_object(self.object, problem));
    }

    /// Whether one file imports both this object and `other`. The merge of the sources compares
    /// all other pairs.
    pub(super) fn is_imported_with(&self, other: Object) -> bool {
        self.object.declared_by() == DeclaredBy::Import
            && other.declared_by() == DeclaredBy::Import
            && self.object.location().file == other.location().file
    }

    pub(super) fn refuse(&mut self, reason: Refusal) {
        let series = self.model.series;
        self.report(ImportProblem::Refused { series, reason });
    }

    fn ignore(&mut self, ignored: Ignored) {
        self.report(ImportProblem::Ignored(ignored));
    }

    pub(super) fn value(&mut self, key: &str, value: &Value, rule: Rule) {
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
        if exchange.declared_by == DeclaredBy::Elsewhere {
            self.report_declaration(DeclarationProblem::Elsewhere);
            return;
        }
        if exchange.is_predeclared() {
            if let Some(problem) = declarations::of_predeclared(exchange, model.series) {
                self.report_declaration(problem);
            }
            return;
        }
        if names::is_reserved(&exchange.name) {
            self.report(ImportProblem::Skipped(SkipReason::ReservedName));
            return;
        }
        if let Some(id) = model.exchange(&exchange.name)
            && let Some(first) = model.exchanges[id].declared
            && self.is_imported_with(Object::Exchange(first))
            && !is_same_exchange(first, exchange)
        {
            let first = OtherDeclaration(first.location.clone());
            self.report(ImportProblem::DeclaredDifferently(first));
        }
        if !names::is_usable_exchange_name(&exchange.name) {
            self.report(ImportProblem::UnusableName);
        }
        match exchange_types::availability(&exchange.kind, model.series) {
            Availability::BuiltIn => {}
            // No plugin adds this type to a series that lacks it.
            Availability::NeedsPlugin if exchange.kind == LOCAL_RANDOM => {
                self.refuse(Refusal::UnknownExchangeType {
                    type_name: exchange.kind.clone(),
                })
            }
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
        if exchange_types::binds_by_weight(&exchange.kind) {
            self.hash_arguments(&exchange.arguments);
        }
    }

    fn hash_arguments(&mut self, arguments: &Table) {
        let Some(property) = arguments.get("hash-property") else {
            return;
        };
        if arguments.contains_key("hash-header") {
            self.refuse(Refusal::KeysExcludeEachOther {
                key: "hash-header".into(),
                other: "hash-property",
            });
        } else {
            self.value("hash-property", property, HASH_PROPERTY);
        }
    }

    fn exchange_argument(&mut self, key: &str, value: &Value) {
        if holds_null(value) {
            let key = key.to_owned();
            self.refuse(Refusal::NullArgument { key });
        } else if key == ALTERNATE_EXCHANGE {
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
        match model.why_skipped(queue) {
            Some(SkipReason::ReservedName) => {
                self.report(ImportProblem::Skipped(SkipReason::ReservedName));
                return;
            }
            // The arguments of such a queue are checked before it is passed over.
            Some(reason) => self.report(ImportProblem::Skipped(reason)),
            None => {
                if let Some(key) = skipping_argument(model, queue) {
                    self.report(ImportProblem::SkippedForArgument { key });
                }
            }
        }
        if !names::is_usable_queue_name(&queue.name) {
            self.report(ImportProblem::UnusableName);
        }
        if let Some(first) = model.queue(&queue.name).map(|id| model.queues[id].declared)
            && self.is_imported_with(Object::Queue(first))
            && !is_same_queue(model.topology, first, queue)
        {
            let first = OtherDeclaration(first.location.clone());
            self.report(ImportProblem::DeclaredDifferently(first));
        }
        let type_name = model.topology.queue_type(queue);
        let is_stated = queue
            .arguments
            .get("x-queue-type")
            .is_some_and(|stated| stated == type_name);
        match QueueType::named(type_name) {
            Some(_) if is_stated && QueueType::is_module_name(type_name) => {
                let type_name = type_name.to_owned();
                self.refuse(Refusal::UnknownQueueType { type_name });
            }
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
                _ if holds_null(value) => self.refuse(Refusal::NullArgument { key: key.clone() }),
                Some(known) if known.queue_types.contains(&queue_type) => {
                    self.value(key, value, known.rule);
                }
                Some(_) => self.refuse(Refusal::ArgumentOfOtherQueueType {
                    type_name: self.model.topology.queue_type(queue).to_owned(),
                    key: key.clone(),
                }),
                None => self.unknown_queue_argument(key),
            }
        }
        if queue.arguments.contains_key("x-dead-letter-routing-key")
            && !queue.arguments.contains_key("x-dead-letter-exchange")
        {
            self.refuse(Refusal::DeadLetterKeyWithoutExchange);
        }
    }

    fn unknown_queue_argument(&mut self, key: &str) {
        let series = self.model.series;
        let known = settings::queue_argument_names()
            .filter(|name| settings::queue_argument(name, series).is_some());
        if let Some(meant) = text::nearest(key, known) {
            let key = key.to_owned();
            self.ignore(Ignored::MisspeltArgument { key, meant });
        }
    }

    fn binding(&mut self, binding: &Binding) {
        if binding.source.is_empty() {
            self.ignore(Ignored::BindingOfDefaultExchange);
        }
        let source = self.model.exchange(&binding.source);
        if source.is_none() {
            self.missing_target(Destination::Exchange, &binding.source);
        } else if !self.has_destination(binding) {
            self.missing_target(binding.destination_type, &binding.destination);
        }
        if let Some((key, _)) = binding
            .arguments
            .iter()
            .find(|(_, value)| holds_null(value))
        {
            self.refuse(Refusal::NullBindingArgument { key: key.clone() });
        }
        if binding.routing_key.len() > MAX_NAME {
            self.ignore(Ignored::BindingKeyTooLong);
        }
        if let Some(source) = source {
            self.binding_fits_source(binding, source);
        }
    }

    fn has_destination(&self, binding: &Binding) -> bool {
        match self.model.target(binding) {
            Some(Target::Queue(queue)) => {
                skipping_argument(self.model, self.model.queues[queue].declared).is_none()
            }
            Some(Target::Exchange(_)) => true,
            None => false,
        }
    }

    fn missing_target(&mut self, kind: Destination, name: &str) {
        if kind == Destination::Exchange && self.model.topology.omits_internal_exchanges {
            let name = name.to_owned();
            self.report(ImportProblem::InternalExchangeNotExported { name });
            return;
        }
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
        if exchange_types::binds_by_weight(source.type_name)
            && self.model.series.has(Behaviour::LimitOnHashWeight)
            && let Ok(weight @ 1..) = key.parse::<i64>()
        {
            self.value("routing_key", &weight.into(), settings::HASH_WEIGHT);
        }
        if source.kind == ExchangeKind::Topic
            && self.model.series.has(Behaviour::LimitOnHashWords)
            && pattern::words(key).filter(|word| *word == "#").count() > MAX_HASH_WORDS
        {
            self.refuse(Refusal::TooManyHashWords);
        }
        if source.type_name == LOCAL_RANDOM {
            self.local_random_binding(binding);
        }
    }

    fn local_random_binding(&mut self, binding: &Binding) {
        if !binding.routing_key.is_empty() {
            self.refuse(Refusal::KeyOnLocalRandom);
        }
        let is_of_other_type = match self.model.target(binding) {
            Some(Target::Queue(queue)) => self.model.queues[queue].kind != Some(QueueType::Classic),
            Some(Target::Exchange(_)) => true,
            None => false,
        };
        if is_of_other_type {
            self.refuse(Refusal::LocalRandomNeedsClassicQueue);
        }
    }
}
