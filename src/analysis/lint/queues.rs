//! Findings about queues, and about the policies that compete for a queue or an exchange.

use super::{Code, Linter, import::is_malformed};
use crate::{
    model::{Target, policy::Selection, settings::Settings},
    rabbitmq::policy_targets::PolicyTarget as Object,
    text::some_of,
    topology::Policy,
};
use std::collections::HashSet;

impl Linter<'_, '_> {
    pub(super) fn queues(&mut self) {
        let model = self.model;
        let fallback_targets: HashSet<_> = model.fallback_targets().into_iter().collect();
        for (id, node) in model.queues.iter().enumerate() {
            let (name, queue, resolved) = (node.name, node.declared, model.settings(id));
            for selection in [&resolved.selection, &resolved.operator] {
                let is_argument = |key: &str| queue.arguments.contains_key(&format!("x-{key}"));
                self.policies(name, Object::Queue(node.kind), selection, is_argument);
            }
            if !queue.durable {
                let message = format!(
                    "{queue} is not durable, so a restart loses it, its bindings and its messages"
                );
                self.report(
                    Code::TransientQueue,
                    name,
                    queue.line,
                    message,
                    "set durable to true",
                );
            }
            if node.incoming.is_empty() && !fallback_targets.contains(&Target::Queue(id)) {
                let message =
                    format!("{queue} has no bindings, so only the default exchange reaches it");
                self.report(
                    Code::QueueUnbound,
                    name,
                    queue.line,
                    message,
                    "bind it, unless it is published to by name",
                );
            }
            let discards = |settings: &Settings| {
                settings.dead_letter.is_none() && !self.discards(settings).is_empty()
            };
            if resolved.options().all(discards) {
                let causes = self.discards(resolved.first()).join(" or ");
                let message = format!(
                    "{queue} has no dead-letter exchange, so it discards a message {causes}"
                );
                let fix = "give it a dead-letter exchange that leads to a queue";
                self.report(Code::DiscardWithoutDlx, name, queue.line, message, fix);
            }
            if let (1, Some(settings)) = (resolved.options().count(), resolved.options().next()) {
                self.ignored(id, settings);
            }
        }
    }

    fn discards(&self, settings: &Settings) -> Vec<String> {
        let ttl = settings.ttl.map(|ttl| format!("after {ttl} ms"));
        let length =
            (settings.length.is_some() && settings.drops_head()).then(|| "when it is full".into());
        let deliveries = settings
            .delivery_limit
            .map(|limit| format!("past its delivery limit of {limit}"));
        [ttl, length, deliveries].into_iter().flatten().collect()
    }

    fn ignored(&mut self, id: usize, settings: &Settings) {
        let queue = self.model.queues[id].declared;
        let policy = self.model.settings(id).selection.winners.first();
        let mut report = |line, what: String, fix: &str| {
            self.report(
                Code::SettingIgnored,
                &queue.name,
                line,
                format!("{queue} {what}"),
                fix,
            );
        };
        if settings.is_quorum && settings.overflow == "reject-publish-dlx" {
            let what = "drops its oldest message when full, since quorum queues have no reject-publish-dlx";
            report(queue.line, what.into(), "use reject-publish");
        }
        if settings.at_least_once && settings.overflow != "reject-publish" {
            let what =
                "dead-letters at most once, since at-least-once needs the overflow reject-publish";
            report(queue.line, what.into(), "set overflow to reject-publish");
        }
        let Some(policy) = policy else { return };
        if settings.dead_letter.is_none()
            && policy.definition.contains_key("dead-letter-routing-key")
        {
            let what =
                format!("gets a dead-letter key from {policy}, but has no dead-letter exchange");
            report(policy.line, what, "add dead-letter-exchange to the policy");
        }
        for key in [
            "dead-letter-exchange",
            "dead-letter-routing-key",
            "overflow",
        ] {
            let (argument, given) = (
                queue.arguments.get(&format!("x-{key}")),
                policy.definition.get(key),
            );
            let Some((argument, given)) = argument
                .zip(given)
                .filter(|(argument, given)| argument != given)
            else {
                continue;
            };
            let what = match settings.is_quorum && key == "overflow" {
                true => {
                    format!("ignores its argument x-{key} {argument}, since {policy} sets {given}")
                }
                false => format!(
                    "ignores {key} {given} of {policy}, since its own argument is {argument}"
                ),
            };
            report(policy.line, what, "keep the setting in one place");
        }
    }

    /// `is_argument` says whether the object has a setting of its own in place of this key of a policy.
    pub(super) fn policies(
        &mut self,
        name: &str,
        object: Object,
        selection: &Selection,
        is_argument: impl Fn(&str) -> bool,
    ) {
        let series = self.model.series;
        let noun = if object == Object::Exchange {
            "exchange"
        } else {
            "queue"
        };
        let concerns = |key: &str| match key {
            "alternate-exchange" | "shards-per-node" | "routing-key" => object == Object::Exchange,
            _ => object != Object::Exchange || key.starts_with("federation-"),
        };
        let settings = |policy: &Policy| {
            policy
                .definition
                .clone()
                .into_iter()
                .filter(|(key, _)| concerns(key))
                .collect::<Vec<_>>()
        };
        if let [first, others @ ..] = &selection.winners[..]
            && others
                .iter()
                .any(|other| settings(other) != settings(first))
        {
            let names = some_of(
                &selection
                    .winners
                    .iter()
                    .map(|policy| &policy.name)
                    .collect::<Vec<_>>(),
            );
            let message = format!(
                "policies {names} match {noun} {name} at priority {}, and RabbitMQ applies one of them arbitrarily",
                first.priority
            );
            let fix = "give them different priorities, or anchor their patterns with ^ and $";
            self.report(Code::PolicyTie, name, first.line, message, fix);
        }
        let forgone = |policy: &Policy| {
            let is_set = |key: &str| {
                selection
                    .winners
                    .iter()
                    .any(|winner| winner.definition.contains_key(key))
            };
            let counts = |key: &&String| concerns(key) && !object.is_disqualified_by(key, series);
            let keys = policy
                .definition
                .keys()
                .filter(counts)
                .filter(|key| !is_set(key) && !is_argument(key));
            keys.cloned().collect::<Vec<_>>().join(", ")
        };
        for (policy, winner) in selection
            .shadowed
            .iter()
            .zip(selection.winners.iter().take(1).cycle())
        {
            let keys = forgone(policy);
            if !keys.is_empty() {
                let message = format!(
                    "{noun} {name} does not get {keys} from {policy}, since {winner} outranks it"
                );
                let fix = format!(
                    "only one policy applies: repeat those keys in {winner}, or narrow its pattern"
                );
                self.report(Code::PolicyShadowed, name, policy.line, message, fix);
            }
        }
        for (policy, key) in &selection.disqualified {
            let keys = forgone(policy);
            if !keys.is_empty() {
                let message = format!(
                    "queue {name} does not get {keys} from {policy}: its type has no {key}, which voids the whole policy"
                );
                let fix = "write one policy for each queue type, with apply-to";
                self.report(Code::PolicyDisqualified, name, policy.line, message, fix);
            }
        }
        if let Some(policy) = selection
            .unreadable
            .iter()
            .find(|policy| !is_malformed(&policy.pattern))
        {
            let message = format!(
                "routeproof cannot tell whether the pattern of {policy} matches {noun} {name}"
            );
            self.report(
                Code::NotChecked,
                name,
                policy.line,
                message,
                "simplify the pattern, or test it with check",
            );
        }
    }
}
