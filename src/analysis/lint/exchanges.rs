//! Findings about exchanges, their bindings and their alternates.

use super::{Code, Example, Linter};
use crate::{
    contract::Message,
    model::{
        DEFAULT_EXCHANGE, ExchangeKind, Target,
        headers::Condition,
        pattern,
        search::{Search, Shape, Start},
    },
    rabbitmq::policy_targets::PolicyTarget as Object,
    text::{shown, some_of},
    topology::Binding,
};
use std::collections::HashSet;

pub fn subject(binding: &Binding) -> String {
    format!("{}->{}", binding.source, binding.destination)
}

impl Linter<'_, '_> {
    pub(super) fn exchanges(&mut self, search: &Search) {
        let model = self.model;
        let fallback_targets: HashSet<_> = model.fallback_targets().into_iter().collect();
        for (id, node) in model.exchanges.iter().enumerate() {
            if id == DEFAULT_EXCHANGE || node.declared.is_none() && node.outgoing.is_empty() {
                continue;
            }
            let alternates = model.alternates(id);
            let has_argument = node
                .declared
                .is_some_and(|x| x.arguments.contains_key("alternate-exchange"));
            self.policies(node.name, Object::Exchange, &alternates.selection, |key| {
                has_argument && key == "alternate-exchange"
            });
            self.alternate(search, id);
            for &binding in &node.outgoing {
                self.binding(binding, fallback_targets.contains(&Target::Exchange(id)));
            }
            if node.outgoing.is_empty() && alternates.options().all(Option::is_none) {
                let message = format!(
                    "exchange {} has no bindings, so what is published to it goes nowhere",
                    node.name
                );
                let fix = "bind a queue to it, unless applications bind their own";
                self.report(
                    Code::ExchangeUnbound,
                    node.name,
                    node.old_line(),
                    message,
                    fix,
                );
            }
        }
    }

    fn alternate(&mut self, search: &Search, exchange: usize) {
        let model = self.model;
        let name = model.exchanges[exchange].name;
        let unmatched = |message: &Message| {
            model
                .matching(exchange, &[&message.key], &message.headers)
                .is_empty()
        };
        let example = |message| {
            Some(Example {
                message,
                steps: Vec::new(),
            })
        };
        let everything = Shape::everything();
        let mut seen = HashSet::new();
        for alternate in model
            .alternates(exchange)
            .options()
            .flatten()
            .filter(|found| seen.insert(found.exchange))
        {
            let (other, line) = (shown(alternate.exchange), alternate.origin.old_line());
            if model
                .exchange(alternate.exchange)
                .is_none_or(|id| id == DEFAULT_EXCHANGE)
            {
                let what = if alternate.exchange.is_empty() {
                    "delivers nothing"
                } else {
                    "does not exist"
                };
                let (by, hint) = (
                    alternate.origin.old_clause(),
                    model.old_exchange_hint(alternate.exchange),
                );
                let message =
                    format!("exchange {name} has the alternate {other}{by}, which {what}{hint}");
                let fix = "declare a fanout exchange of that name and bind a queue to it, or correct the name";
                self.report(Code::AlternateExchangeMissing, name, line, message, fix)
                    .example = search
                    .examples(name, &everything)
                    .find(unmatched)
                    .and_then(example);
            } else if alternate.exchange != name {
                // A binding to a dead end is a way to be lost too, so each way to an exchange is tried.
                let paths = model.marked_paths(
                    search,
                    Start::publish(exchange),
                    &everything,
                    |passed, edge| {
                        let passed = passed
                            || edge.part()
                                == Some(crate::model::route::RoutePart::Alternate(exchange));
                        (passed && edge.to.queue().is_none()).then_some(true)
                    },
                );
                let mut messages = paths
                    .iter()
                    .flat_map(|path| search.examples(name, &path.shape))
                    .filter(unmatched);
                let lost = messages.find(|message| {
                    let route = model.route(exchange, &[&message.key], &message.headers, None);
                    route.queues.is_empty() && route.uncertainty.is_none()
                });
                if let Some(lost) = lost {
                    let message = format!(
                        "some messages that {name} cannot route reach no queue by its alternate {other}"
                    );
                    let fix = format!("make {other} a fanout exchange with a queue bound to it");
                    self.report(Code::AlternateExchangeLeaks, name, line, message, fix)
                        .example = example(lost);
                }
            }
        }
    }

    fn binding(&mut self, id: usize, serves_dead_letters: bool) {
        let model = self.model;
        let binding = model.bindings[id].declared;
        let mut report = |code, message: String, fix: &str, key: Option<String>| {
            let example = key.map(|key| Example {
                message: Message::new(&binding.source, &key),
                steps: Vec::new(),
            });
            self.report(
                code,
                &subject(binding),
                binding.line,
                format!("{binding} {message}"),
                fix,
            )
            .example = example;
        };
        let words = || pattern::words(&binding.routing_key);
        match model.exchanges[model.bindings[id].from].kind {
            ExchangeKind::Direct if words().any(|word| word == "*" || word == "#") => {
                let key = words().map(|word| {
                    if word == "*" || word == "#" {
                        "any"
                    } else {
                        word
                    }
                });
                let message =
                    "matches only that very key, since a direct exchange has no wildcards".into();
                let fix = "make it a topic exchange, or bind each key";
                report(
                    Code::WildcardOnDirect,
                    message,
                    fix,
                    Some(key.collect::<Vec<_>>().join(".")),
                );
            }
            ExchangeKind::Topic
                if words().any(|word| word.len() > 1 && word.contains(['*', '#'])) =>
            {
                let message = "has * or # inside a word, where it is an ordinary character".into();
                report(
                    Code::SettingIgnored,
                    message,
                    "make the wildcard a whole word between dots",
                    None,
                );
            }
            ExchangeKind::Headers => {
                let Condition {
                    any,
                    terms,
                    skipped,
                } = Condition::of(&binding.arguments);
                let skips = format!(
                    "headers that start with x- are not compared ({})",
                    some_of(&skipped)
                );
                let with_x = "set x-match to all-with-x or any-with-x";
                match (terms.is_empty(), any, skipped.is_empty()) {
                    (true, false, false) => {
                        let message = format!("matches every message, since {skips}");
                        report(
                            Code::HeadersMatchEverything,
                            message,
                            with_x,
                            Some(String::new()),
                        );
                    }
                    (true, false, true) if !serves_dead_letters => {
                        let message =
                            "matches every message, since it names no header and keys do not count"
                                .into();
                        let fix = "put the headers to match in its arguments";
                        report(
                            Code::HeadersMatchEverything,
                            message,
                            fix,
                            Some(String::new()),
                        );
                    }
                    (true, true, true) => {
                        let message = "matches no message, since it names no header".into();
                        report(
                            Code::SettingIgnored,
                            message,
                            "put the headers to match in its arguments",
                            None,
                        );
                    }
                    (_, _, false) => report(
                        Code::SettingIgnored,
                        format!("is not what it seems: {skips}"),
                        with_x,
                        None,
                    ),
                    _ => {}
                }
            }
            _ => {}
        }
    }
}
