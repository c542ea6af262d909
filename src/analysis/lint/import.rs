//! What RabbitMQ's import refuses, and what it accepts and then ignores.

use super::{Code, Linter, exchanges::subject};
use crate::{
    model::{ExchangeKind, SkipReason},
    rabbitmq::{
        MAX_NAME, QueueType, Series,
        settings::{self, PolicyKeyUse, PolicyKind},
        values::Rule,
    },
    text,
    text::shown,
    topology::{Binding, Destination, DeviationKind, Exchange, Policy, Queue},
};
use std::{collections::HashMap, fmt::Display};

/// An object that findings are about.
struct Subject<'a> {
    name: &'a str,
    title: &'a dyn Display,
    line: usize,
}

impl Linter<'_, '_> {
    /// Its errors and lost objects are exactly the reasons why a clone of the topology would be refused.
    pub(super) fn objects(&mut self) {
        let topology = self.model.topology;
        topology
            .exchanges
            .iter()
            .filter(|x| !x.is_predeclared())
            .for_each(|exchange| self.declared_exchange(exchange));
        for (policies, is_operator) in [
            (&topology.policies, false),
            (&topology.operator_policies, true),
        ] {
            let last: HashMap<_, _> = policies
                .iter()
                .map(|policy| (&policy.name, policy))
                .collect();
            policies
                .iter()
                .for_each(|policy| self.declared_policy(policy, is_operator, last[&policy.name]));
        }
        topology
            .queues
            .iter()
            .for_each(|queue| self.declared_queue(queue));
        topology
            .bindings
            .iter()
            .for_each(|binding| self.declared_binding(binding));
    }

    pub(super) fn deviations(&mut self) {
        for deviation in &self.model.topology.deviations {
            let title = deviation.object.to_string();
            let rest = title.split_once(' ').map_or("", |(_, rest)| rest);
            let name = rest
                .split(" (")
                .next()
                .unwrap_or(rest)
                .replace(" -> ", "->");
            let subject = Subject {
                name: &name,
                title: &title,
                line: deviation.line,
            };
            let is_old = self.model.series < Series::V4_2;
            let is_topic = || {
                let source = self
                    .model
                    .exchange(rest.split(" -> ").next().unwrap_or_default());
                source.is_some_and(|id| self.model.exchanges[id].kind == ExchangeKind::Topic)
            };
            match deviation.kind {
                DeviationKind::Missing(
                    field @ ("durable" | "destination_type" | "routing_key"),
                ) if field == "destination_type"
                    || is_old && (field == "durable" || is_topic()) =>
                {
                    self.refuse(
                        &subject,
                        format!("it has no {field}"),
                        format!("add {field}"),
                    );
                }
                DeviationKind::Missing("routing_key") => {
                    let what = "has no routing_key, and so gets an undefined key in place of the empty one";
                    self.ignore(&subject, what, r#"add "routing_key": """#);
                }
                DeviationKind::Null(field) => {
                    self.refuse(&subject, format!("{field} is null"), "give it a value")
                }
                DeviationKind::Ignored("type") => {
                    self.ignore(
                        &subject,
                        "has a type, which the import ignores",
                        "set the argument x-queue-type",
                    );
                }
                DeviationKind::Ignored(field) => {
                    self.ignore(
                        &subject,
                        format!("has {field} where the import ignores it"),
                        "move it into metadata",
                    );
                }
                _ => {}
            }
        }
    }

    fn refuse(&mut self, subject: &Subject, why: impl Display, fix: impl Into<String>) {
        let message = format!(
            "RabbitMQ {} refuses {}: {why}",
            self.model.series, subject.title
        );
        self.report(
            Code::ImportRefused,
            subject.name,
            subject.line,
            message,
            fix,
        );
    }

    fn ignore(&mut self, subject: &Subject, what: impl Display, fix: impl Into<String>) {
        self.report(
            Code::SettingIgnored,
            subject.name,
            subject.line,
            format!("{} {what}", subject.title),
            fix,
        );
    }

    /// The import succeeds without this object, which is a warning here and a failure in `check`.
    fn lose(&mut self, subject: &Subject, what: impl Display, fix: impl Into<String>) {
        self.lost.push(self.findings.len());
        self.ignore(subject, what, fix);
    }

    fn needs_plugin(&mut self, subject: &Subject, what: &str) {
        let message = format!(
            "{} uses {what}, so a broker without that plugin refuses the import",
            subject.title
        );
        self.report(
            Code::PluginNeeded,
            subject.name,
            subject.line,
            message,
            "enable the plugin before the import",
        );
    }

    fn value(&mut self, subject: &Subject, key: &str, value: &serde_json::Value, rule: Rule) {
        if !rule.accepts(value) {
            let wanted: String = match rule {
                Rule::Text => "a string".into(),
                Rule::Flag => "true or false".into(),
                Rule::Age => "a whole number above 0 and one of Y, M, D, h, m, s".into(),
                Rule::WholeNumber => "a whole number".into(),
                Rule::AtLeast(low) => format!("a whole number from {low}"),
                Rule::Between(low, high) => format!("a whole number from {low} to {high}"),
                Rule::OneOf(words) => format!("one of {}", words.join(", ")),
                Rule::Unchecked => "anything".into(),
            };
            self.refuse(
                subject,
                format!("{key} must be {wanted}, and is {value}"),
                format!("make it {wanted}"),
            );
        }
    }

    fn declared_exchange(&mut self, exchange: &Exchange) {
        let subject = &Subject {
            name: &exchange.name,
            title: exchange,
            line: exchange.line,
        };
        if exchange.name.starts_with("amq.") {
            return self.lose(
                subject,
                "is skipped by the import: names that start with amq. are reserved",
                "rename it",
            );
        }
        let first = self
            .model
            .exchange(&exchange.name)
            .and_then(|id| self.model.exchanges[id].declared);
        if let Some(first) = first.filter(|first| {
            (&first.kind, &first.arguments) != (&exchange.kind, &exchange.arguments)
        }) {
            self.lose(
                subject,
                format!("is declared differently on line {}", first.line),
                "keep one declaration",
            );
        }
        match exchange.kind.as_str() {
            "direct" | "fanout" | "topic" | "headers" => {}
            "x-local-random" if self.model.series >= Series::V4_0 => {}
            "x-modulus-hash" if self.model.series >= Series::V4_3 => {}
            kind if kind.starts_with("x-") => {
                self.needs_plugin(subject, &format!("the type {kind}"))
            }
            kind => self.refuse(
                subject,
                format!("there is no type {}", shown(kind)),
                "use direct, fanout, topic or headers",
            ),
        }
        for (key, value) in &exchange.arguments {
            if key == "alternate-exchange" && !value.is_string() {
                self.ignore(
                    subject,
                    format!("has the alternate exchange {value}, which is no name"),
                    "make it a string",
                );
            } else if key != "alternate-exchange"
                && text::nearest(key, ["alternate-exchange"]).is_some()
            {
                self.ignore(
                    subject,
                    format!("has the argument {key}, which does nothing"),
                    "name it alternate-exchange",
                );
            } else if settings::queue_argument(key, self.model.series).is_some() {
                self.ignore(
                    subject,
                    format!("has the argument {key}, which only queues heed"),
                    "move it to a queue",
                );
            }
        }
    }

    fn declared_queue(&mut self, queue: &Queue) {
        let (model, subject) = (
            self.model,
            &Subject {
                name: &queue.name,
                title: queue,
                line: queue.line,
            },
        );
        if let Some(why) = model.why_skipped(queue) {
            let why = match why {
                SkipReason::ReservedName => "names that start with amq. are reserved",
                SkipReason::MustBeDurable => {
                    "a quorum queue or stream must be durable and not auto-delete"
                }
                SkipReason::TransientDenied => "transient queues are denied from 4.3",
            };
            let report = if queue.is_server_named() {
                Self::ignore
            } else {
                Self::lose
            };
            return report(
                self,
                subject,
                format!("is skipped by the import: {why}"),
                "change it, or remove it",
            );
        }
        let first = model.queue(&queue.name).map(|id| model.queues[id].declared);
        if let Some(first) = first.filter(|first| first.arguments != queue.arguments) {
            self.lose(
                subject,
                format!("is declared differently on line {}", first.line),
                "keep one declaration",
            );
        }
        let type_name = model.topology.queue_type(queue);
        let Some(kind) = QueueType::named(type_name) else {
            return match type_name {
                "rabbit_mqtt_qos0_queue" | "jms" | "delayed" => {
                    self.needs_plugin(subject, &format!("the type {type_name}"))
                }
                _ => self.refuse(
                    subject,
                    format!("there is no type {}", shown(type_name)),
                    "use classic, quorum or stream",
                ),
            };
        };
        for (key, value) in &queue.arguments {
            match settings::queue_argument(key, model.series).map(|row| (row.rule, row.queue_types))
            {
                Some((rule, kinds)) if kinds.contains(&kind) => {
                    self.value(subject, key, value, rule)
                }
                Some(_) => self.refuse(
                    subject,
                    format!("a {type_name} queue takes no {key}"),
                    "remove the argument",
                ),
                None if value.is_null() => {
                    self.refuse(subject, format!("{key} is null"), "remove the argument")
                }
                None => {
                    if let Some(meant) = text::nearest(key, settings::queue_argument_names()) {
                        self.ignore(
                            subject,
                            format!("has the argument {key}, which does nothing"),
                            format!("name it {meant}"),
                        );
                    }
                }
            }
        }
        let has = |key: &str| queue.arguments.contains_key(key);
        if has("x-dead-letter-routing-key") && !has("x-dead-letter-exchange") {
            let why = "it has x-dead-letter-routing-key without x-dead-letter-exchange";
            self.refuse(subject, why, "add the exchange as an argument too");
        }
    }

    fn declared_binding(&mut self, binding: &Binding) {
        let model = self.model;
        let subject = &Subject {
            name: &subject(binding),
            title: binding,
            line: binding.line,
        };
        if binding.source.is_empty() {
            let what = "does nothing: the default exchange delivers by queue name alone";
            return self.ignore(subject, what, "remove the binding");
        }
        let source = model.exchange(&binding.source);
        let missing = match (source, model.target(binding), binding.destination_type) {
            (None, ..) => Some((
                "exchange",
                &binding.source,
                model.old_exchange_hint(&binding.source),
            )),
            (_, Some(_), _) => None,
            (.., Destination::Queue) => Some((
                "queue",
                &binding.destination,
                model.old_queue_hint(&binding.destination),
            )),
            _ => Some((
                "exchange",
                &binding.destination,
                model.old_exchange_hint(&binding.destination),
            )),
        };
        if let Some((noun, name, hint)) = missing {
            let message = format!(
                "RabbitMQ refuses {binding}: there is no {noun} {}{hint}",
                shown(name)
            );
            let fix = format!("declare the {noun}, or remove the binding");
            self.report(
                Code::BindingTargetMissing,
                subject.name,
                binding.line,
                message,
                fix,
            );
        }
        if let Some((key, _)) = binding.arguments.iter().find(|(_, value)| value.is_null()) {
            self.refuse(subject, format!("{key} is null"), "give it a value");
        }
        let key = &binding.routing_key;
        if key.len() > MAX_NAME {
            self.ignore(
                subject,
                format!("has a key longer than the {MAX_NAME} bytes of any message's"),
                "shorten it",
            );
        }
        match source.map(|id| model.exchanges[id].type_name) {
            Some("headers") => {
                if let Some(mode) = binding.arguments.get("x-match") {
                    self.value(
                        subject,
                        "x-match",
                        mode,
                        Rule::OneOf(&["all", "any", "all-with-x", "any-with-x"]),
                    );
                }
            }
            Some("x-consistent-hash") if !key.parse::<u64>().is_ok_and(|weight| weight > 0) => {
                self.refuse(
                    subject,
                    "its key must be a weight, which is a whole number above 0",
                    "use the key 1",
                );
            }
            Some("topic")
                if model.series >= Series::V4_3
                    && key.split('.').filter(|word| *word == "#").count() > 2 =>
            {
                self.refuse(
                    subject,
                    "it has more than two # words",
                    "split it into simpler bindings",
                );
            }
            _ => {}
        }
    }

    /// `last` is the last policy of this name, which may be this one.
    fn declared_policy(&mut self, policy: &Policy, is_operator: bool, last: &Policy) {
        let (series, subject) = (
            self.model.series,
            &Subject {
                name: &policy.name,
                title: policy,
                line: policy.line,
            },
        );
        if (&last.pattern, &last.definition) != (&policy.pattern, &policy.definition) {
            self.lose(
                subject,
                format!("is replaced by the one of that name on line {}", last.line),
                "rename one",
            );
        }
        let targets = &[
            "all",
            "exchanges",
            "queues",
            "classic_queues",
            "quorum_queues",
            "streams",
        ];
        self.value(
            subject,
            "apply-to",
            &policy.apply_to.as_str().into(),
            Rule::OneOf(targets),
        );
        if policy.definition.is_empty() {
            self.refuse(subject, "its definition is empty", "remove the policy");
        }
        if is_malformed(&policy.pattern) {
            let why = format!("{} is not a regular expression", policy.pattern);
            self.refuse(subject, why, "correct it; .* matches every name");
        }
        let (mut unknown, mut mirroring) = (Vec::new(), Vec::new());
        for (key, value) in &policy.definition {
            match settings::policy_key(
                key,
                if is_operator {
                    PolicyKind::Operator
                } else {
                    PolicyKind::Regular
                },
                series,
            ) {
                PolicyKeyUse::NeedsPlugin => self.needs_plugin(subject, key),
                PolicyKeyUse::Taken(rule) => self.value(subject, key, value, rule),
                PolicyKeyUse::Refused if key.starts_with("ha-") && series >= Series::V4_0 => {
                    mirroring.push(key.as_str())
                }
                PolicyKeyUse::Refused => unknown.push(key.as_str()),
            }
        }
        if !mirroring.is_empty() {
            let why = format!(
                "classic queue mirroring ({}) was removed in 4.0",
                mirroring.join(", ")
            );
            self.refuse(subject, why, "remove those keys, or pass --rabbitmq 3.13");
        }
        if !unknown.is_empty() {
            let why = format!(
                "{} takes no {}",
                if is_operator {
                    "an operator policy"
                } else {
                    "a policy"
                },
                unknown.join(", ")
            );
            self.refuse(
                subject,
                why,
                "remove or correct those keys; a policy's keys have no x- in front",
            );
        }
    }
}

/// Whether PCRE surely refuses `pattern`. It has syntax that this regex engine lacks, so not every error shows that.
pub fn is_malformed(pattern: &str) -> bool {
    crate::rabbitmq::PolicyPattern::new(pattern).is_malformed()
}
