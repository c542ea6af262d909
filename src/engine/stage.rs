//! Sorts cases into stages, and tunes each stage's clone of the topology.
//!
//! Only values change, never keys: removing a key would change which policy wins. So the broker still decides whether
//! a TTL or a limit applies to a queue.

use crate::{
    broker::amqp::MARKER_BYTES,
    contract::Case,
    history::Alteration,
    rabbitmq::{Action, Behaviour, Series},
    topology::{DeviationKind, Table, Topology},
};
use serde_json::Value;
use std::{collections::HashSet, time::Duration};

const DAY_MS: i64 = 86_400_000;
pub const SHORT_TTL_MS: i64 = 50;

pub struct Stage<'a> {
    pub name: &'static str,
    /// Each with its index in the run.
    pub cases: Vec<(usize, &'a Case)>,
    pub topology: Topology,
    pub alterations: Vec<Alteration>,
    /// What TTLs were lowered to.
    pub ttl: Duration,
    /// A copy that waits for an overflow or a delivery limit could meet that TTL first.
    pub ttl_competes: bool,
}

impl<'a> Stage<'a> {
    /// For journeys through a topology whose TTLs are [`SHORT_TTL_MS`] already.
    pub fn untuned(cases: Vec<(usize, &'a Case)>) -> Stage<'a> {
        tuned("journeys", cases, Topology::default(), Series::DEFAULT)
    }

    pub fn has_steps(&self) -> bool {
        self.cases.iter().any(|(_, case)| !case.then.is_empty())
    }

    /// Such a queue dead-letters through a process of its own, in its own time.
    pub fn dead_letters_at_least_once(&self) -> bool {
        let arguments = self.topology.queues.iter().map(|queue| &queue.arguments);
        let mut settings = arguments.chain(
            self.topology
                .all_policies()
                .map(|policy| &policy.definition),
        );
        settings.any(|settings| settings.values().any(|value| value == "at-least-once"))
    }

    /// How many journeys can be under way together without disturbing each other.
    pub fn width(&self) -> usize {
        let overflows = self
            .cases
            .iter()
            .any(|(_, case)| takes(case, Action::Overflow));
        // A consumer that falls 200 messages behind is paused, and a copy would then wait in the queue and expire.
        if overflows || self.ttl_competes {
            1
        } else {
            50
        }
    }
}

fn takes(case: &Case, action: Action) -> bool {
    case.then.iter().any(|step| step.action == action)
}

/// The first stage holds the cases without steps. It runs even if there are none, since it tests the import.
pub fn stages<'a>(
    topology: &Topology,
    cases: &[(usize, &'a Case)],
    series: Series,
) -> impl Iterator<Item = Stage<'a>> {
    let stage_of = |case: &Case| match (
        takes(case, Action::Expire),
        takes(case, Action::Overflow) || takes(case, Action::Exhaust),
    ) {
        _ if case.then.is_empty() => "routes",
        (_, false) => "journeys",
        (false, true) => "limits",
        (true, true) => "mixed",
    };
    ["routes", "journeys", "limits", "mixed"]
        .into_iter()
        .filter_map(move |name| {
            let cases: Vec<_> = cases
                .iter()
                .copied()
                .filter(|(_, case)| stage_of(case) == name)
                .collect();
            (name == "routes" || !cases.is_empty())
                .then(|| tuned(name, cases, topology.clone(), series))
        })
}

fn tuned<'a>(
    name: &'static str,
    cases: Vec<(usize, &'a Case)>,
    mut topology: Topology,
    series: Series,
) -> Stage<'a> {
    let steps = cases.iter().flat_map(|(_, case)| &case.then);
    let steps: HashSet<_> = steps
        .map(|step| (step.action, step.queue.as_str()))
        .collect();
    let actions: HashSet<_> = steps.iter().map(|(action, _)| *action).collect();
    let shared_ttl = topology
        .all_policies()
        .any(|policy| policy.definition.contains_key("message-ttl"));
    let ttl_competes = steps.iter().any(|(action, queue)| {
        let expires = steps.contains(&(Action::Expire, queue))
            || shared_ttl && actions.contains(&Action::Expire);
        matches!(action, Action::Overflow | Action::Exhaust) && expires
    });
    let mut tuner = Tuner {
        ttl_ms: if ttl_competes { 1000 } else { SHORT_TTL_MS },
        series,
        alterations: filled_in(&topology),
    };
    for queue in &mut topology.queues {
        let (subject, name) = (queue.to_string(), queue.name.as_str());
        let meets = |action| steps.contains(&(action, name));
        tuner.tune(&subject, queue.line, &mut queue.arguments, "x-", meets);
        // An overflow needs a moment without a consumer, which would delete this queue.
        if queue.auto_delete && meets(Action::Overflow) {
            queue.auto_delete = false;
            queue
                .arguments
                .entry("x-queue-type")
                .or_insert("classic".into());
            tuner.alterations.push(Alteration {
                subject,
                line: queue.line,
                change: "auto_delete true -> false".into(),
            });
        }
    }
    for (kind, policies) in [
        ("", &mut topology.policies),
        ("operator ", &mut topology.operator_policies),
    ] {
        for policy in policies {
            tuner.tune(
                &format!("{kind}{policy}"),
                policy.line,
                &mut policy.definition,
                "",
                |a| actions.contains(&a),
            );
        }
    }
    // If a binding names one of these, the import fails on that, as it would anywhere.
    for queue in topology
        .queues
        .extract_if(.., |queue| queue.is_server_named())
    {
        tuner.alterations.push(Alteration {
            subject: queue.to_string(),
            line: queue.line,
            change: "not cloned".into(),
        });
    }
    // The broker declares these itself.
    topology
        .exchanges
        .retain(|exchange| !exchange.is_predeclared());
    topology.bindings.retain(|binding| {
        // Only the broker publishes to these two, and they exist in one vhost alone.
        let is_brokers = matches!(
            binding.source.as_str(),
            "amq.rabbitmq.log" | "amq.rabbitmq.event"
        );
        let left_out = || Alteration {
            subject: binding.to_string(),
            line: binding.line,
            change: "not cloned".into(),
        };
        tuner.alterations.extend(is_brokers.then(left_out));
        !is_brokers && !binding.source.is_empty()
    });
    let ttl = Duration::from_millis(tuner.ttl_ms.unsigned_abs());
    Stage {
        name,
        cases,
        topology,
        alterations: tuner.alterations,
        ttl,
        ttl_competes,
    }
}

fn filled_in(topology: &Topology) -> Vec<Alteration> {
    let changes = topology.deviations.iter().filter_map(|deviation| {
        let change = match &deviation.kind {
            DeviationKind::Missing(field) | DeviationKind::Null(field) => {
                format!("{field} has no value, and got its default; `lint` says if an import would refuse that")
            }
            DeviationKind::Parameter => "not cloned".into(),
            DeviationKind::Ignored(_) => return None,
        };
        Some(Alteration { subject: deviation.object.to_string(), line: deviation.line, change })
    });
    changes.collect()
}

struct Tuner {
    ttl_ms: i64,
    series: Series,
    alterations: Vec<Alteration>,
}

impl Tuner {
    /// `meets` says whether a step of that kind can act on a queue that has these settings.
    fn tune(
        &mut self,
        subject: &str,
        line: usize,
        settings: &mut Table,
        prefix: &str,
        meets: impl Fn(Action) -> bool,
    ) {
        let requeues = meets(Action::Expire) || meets(Action::Overflow) || meets(Action::Exhaust);
        for (key, value) in settings {
            let tuned: Value = match (key.strip_prefix(prefix).unwrap_or_default(), value.as_i64())
            {
                // Every step but a reject requeues the copy, which must not use up the limit, nor take long to.
                // Before 4.0 a negative limit acts as 0.
                ("delivery-limit", Some(n))
                    if requeues
                        && (n >= 0
                            || !self.series.has(Behaviour::NegativeDeliveryLimitIsUnlimited)) =>
                {
                    3.into()
                }
                ("message-ttl", Some(1..)) if meets(Action::Expire) => self.ttl_ms.into(),
                ("max-length", Some(1..)) if meets(Action::Overflow) => 1.into(),
                ("max-length-bytes", Some(1..)) if meets(Action::Overflow) => MARKER_BYTES.into(),
                ("message-ttl" | "expires", Some(n @ 1..)) => n.max(DAY_MS).into(),
                ("max-length" | "max-length-bytes", Some(n @ 1..)) => n.max(1_000_000_000).into(),
                ("max-age", _) if value.as_str().is_some_and(is_short_age) => "1Y".into(),
                _ => continue,
            };
            if tuned != *value {
                self.alterations.push(Alteration {
                    subject: subject.into(),
                    line,
                    change: format!("{key} {value} -> {tuned}"),
                });
                *value = tuned;
            }
        }
    }
}

/// Whether a stream's `max-age` is counted in seconds, minutes or hours.
fn is_short_age(age: &str) -> bool {
    age.strip_suffix(['s', 'm', 'h'])
        .and_then(|number| number.parse::<u16>().ok())
        .is_some_and(|number| number > 0)
}
