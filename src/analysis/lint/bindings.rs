//! Bindings that do not select the messages that they appear to.

use super::{Code, Example, Finding, Problem, roles::Roles};
use crate::{
    contract::Message,
    model::{ExchangeId, ExchangeKind, Model, Target, headers::Condition, pattern},
    topology::{Binding, Object},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BindingProblem {
    /// It has `*` or `#`, and its source is a direct exchange.
    WildcardOnDirect,
    /// It has `*` or `#` as part of a longer word, where a topic exchange takes it literally.
    WildcardInsideWord,
    /// It is written as an MQTT filter. A topic exchange would need the key `meant`.
    MqttFilter { meant: String },
    /// Its key is empty, and its source is a topic exchange.
    EmptyKeyOnTopic,
    /// It must match all of its headers, and names none.
    AllOfNoHeaders,
    /// It must match any of its headers, and names none.
    AnyOfNoHeaders,
    /// It must match all of its headers, and the broker compares none, since they start with `x-`.
    AllHeadersSkipped { skipped: Vec<String> },
    /// The broker leaves these headers out of the comparison, since they start with `x-`.
    HeadersSkipped { skipped: Vec<String> },
}

impl BindingProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::WildcardOnDirect => Code::WildcardOnDirect,
            Self::AllOfNoHeaders | Self::AllHeadersSkipped { .. } => Code::HeadersMatchEverything,
            Self::EmptyKeyOnTopic => Code::EmptyKeyOnTopic,
            Self::WildcardInsideWord
            | Self::MqttFilter { .. }
            | Self::AnyOfNoHeaders
            | Self::HeadersSkipped { .. } => Code::SettingIgnored,
        }
    }
}

/// Checks the bindings of which `exchange` is the source.
pub(super) fn check(
    model: &Model,
    roles: &Roles,
    exchange: ExchangeId,
    findings: &mut Vec<Finding>,
) {
    let source = &model.exchanges[exchange];
    let source_is_fallback = roles.fallback_targets.contains(&Target::Exchange(exchange));
    for &id in &source.outgoing {
        let mut check = BindingCheck {
            binding: model.bindings[id].declared,
            source_is_fallback,
            findings,
        };
        match source.kind {
            ExchangeKind::Direct => check.direct(),
            ExchangeKind::Topic => check.topic(),
            ExchangeKind::Headers => check.headers(),
            ExchangeKind::Fanout | ExchangeKind::OneOf | ExchangeKind::Plugin => {}
        }
    }
}

/// The checks of one binding.
struct BindingCheck<'a> {
    binding: &'a Binding,
    /// Whether its source takes dead letters or another exchange's unroutable messages.
    source_is_fallback: bool,
    findings: &'a mut Vec<Finding>,
}

impl BindingCheck<'_> {
    fn finding(&self, problem: BindingProblem) -> Finding {
        Finding::of_object(Object::Binding(self.binding), Problem::Binding(problem))
    }

    fn report(&mut self, problem: BindingProblem) {
        self.findings.push(self.finding(problem));
    }

    fn report_with_example(&mut self, problem: BindingProblem, key: &str) {
        let example = Example::publish(Message::new(&self.binding.source, key));
        self.findings
            .push(self.finding(problem).with_example(Some(example)));
    }

    fn direct(&mut self) {
        let key = &self.binding.routing_key;
        if pattern::words(key).any(is_wildcard) {
            let example_words: Vec<_> = pattern::words(key)
                .map(|word| if is_wildcard(word) { "any" } else { word })
                .collect();
            self.report_with_example(BindingProblem::WildcardOnDirect, &example_words.join("."));
        }
    }

    fn topic(&mut self) {
        let hides_a_wildcard = |word: &str| !is_wildcard(word) && word.contains(['*', '#']);
        let key = &self.binding.routing_key;
        if key.is_empty() {
            self.report(BindingProblem::EmptyKeyOnTopic);
        } else if let Some(meant) = mqtt_filter_as_key(key) {
            self.report(BindingProblem::MqttFilter { meant });
        } else if pattern::words(key).any(hides_a_wildcard) {
            self.report(BindingProblem::WildcardInsideWord);
        }
    }

    fn headers(&mut self) {
        let condition = Condition::of(&self.binding.arguments);
        let compares_nothing = condition.terms.is_empty();
        if !condition.skipped.is_empty() {
            let skipped = condition.skipped.into_iter().map(str::to_owned).collect();
            if compares_nothing && !condition.any {
                self.report_with_example(BindingProblem::AllHeadersSkipped { skipped }, "");
            } else {
                self.report(BindingProblem::HeadersSkipped { skipped });
            }
        } else if compares_nothing && condition.any {
            self.report(BindingProblem::AnyOfNoHeaders);
        } else if compares_nothing && !self.source_is_fallback {
            // On an alternate or a dead-letter exchange, matching everything is the purpose.
            self.report_with_example(BindingProblem::AllOfNoHeaders, "");
        }
    }
}

/// The binding key that does what `filter` would do in MQTT, if it has one of MQTT's wildcards.
fn mqtt_filter_as_key(filter: &str) -> Option<String> {
    let levels = || filter.split(['/', '.']);
    if !levels().any(|level| level == "+") && !filter.ends_with("/#") {
        return None;
    }
    let words: Vec<_> = levels()
        .map(|level| if level == "+" { "*" } else { level })
        .collect();
    Some(words.join("."))
}

fn is_wildcard(word: &str) -> bool {
    word == "*" || word == "#"
}
