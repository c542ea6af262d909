//! Bindings that do not select the messages that they appear to.

use super::{Code, Example, Finding, Problem};
use crate::{
    contract::Message,
    model::{ExchangeId, ExchangeKind, Model, Target, headers::Condition, pattern},
    topology::{Binding, Object},
};
use std::collections::HashSet;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BindingProblem {
    /// It has `*` or `#`, and its source is a direct exchange.
    WildcardOnDirect,
    /// It has `*` or `#` as part of a longer word, where a topic exchange takes it literally.
    WildcardInsideWord,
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
            Self::WildcardInsideWord | Self::AnyOfNoHeaders | Self::HeadersSkipped { .. } => {
                Code::SettingIgnored
            }
        }
    }
}

/// Checks the bindings of which `exchange` is the source. `fallback_targets` is where alternate
/// exchanges and dead-letter routes lead.
pub(super) fn check(
    model: &Model,
    fallback_targets: &HashSet<Target>,
    exchange: ExchangeId,
    findings: &mut Vec<Finding>,
) {
    let source = &model.exchanges[exchange];
    let source_is_fallback = fallback_targets.contains(&Target::Exchange(exchange));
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
        if pattern::words(&self.binding.routing_key).any(hides_a_wildcard) {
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

fn is_wildcard(word: &str) -> bool {
    word == "*" || word == "#"
}
