//! Alters a stage's clone of the topology so that its steps can be taken, and lists each change.
//!
//! A TTL or a limit that a step needs is lowered, and any other is raised out of the way. Only
//! values change, never keys, because removing a key would change which policy wins. So the broker
//! still decides whether a TTL or a limit applies to a queue.
//!
//! No alteration may turn a loss into a pass. `docs/alterations.md` says for each why it does not,
//! and `analysis/caveat.rs` holds the cases for which it would.

use crate::{
    broker::amqp::MARKER_BYTES,
    contract::Case,
    engine::{
        IndexedCase,
        publish::{self, expires_by_itself},
    },
    history::{Alteration, stored_file, stored_line},
    rabbitmq::{
        Action, Behaviour, Series, names,
        settings::PolicyKind,
        values::{MaxAge, TTL_THAT_CRASHES_MS},
    },
    source::Location,
    topology::{Deviation, DeviationKind, ObjectKey, Policy, Queue, Table, Topology},
};
use serde_json::Value;
use std::collections::HashSet;

/// A time and a length that no run reaches.
const UNREACHED_MS: i64 = publish::UNREACHED_MS as i64;
const UNREACHED_LENGTH: i64 = 1_000_000_000;

/// High enough that the requeue of another step does not use it up, and low enough that an
/// `exhaust` step is quick.
const TEST_DELIVERY_LIMIT: i64 = 3;

const NOT_CLONED: &str = "not cloned";

/// The steps that the cases of one stage take, and what their messages ask of the clone.
pub struct Steps<'a> {
    /// Each action, with the name of the queue in which it is taken.
    in_queues: HashSet<(Action, &'a str)>,
    actions: HashSet<Action>,
    /// Whether a message's own expiration is lowered, and cannot be as short as a queue's TTL.
    has_slow_expiration: bool,
    sizes: Sizes,
}

/// The sizes that the cases state for their bodies. One that states none counts as 0.
struct Sizes {
    smallest: i64,
    largest: i64,
    total: i64,
}

impl Sizes {
    fn of(cases: &[IndexedCase<'_>]) -> Sizes {
        let sizes = cases.iter().map(|indexed| {
            let size = indexed.case.message.properties.size;
            size.and_then(|size| i64::try_from(size).ok()).unwrap_or(0)
        });
        Sizes {
            smallest: sizes.clone().min().unwrap_or(0),
            largest: sizes.clone().max().unwrap_or(0),
            total: sizes.sum(),
        }
    }
}

/// MQTT gives an expiration in whole seconds. And a message that waits for a limit must not expire
/// first, in whichever queue it is.
fn has_slow_expiration(case: &Case) -> bool {
    let mut actions = case.actions();
    let waits_for_limit = actions.any(|(action, _)| waits_for_limit(action));
    expires_by_itself(case) && (waits_for_limit || case.message.mqtt.is_some())
}

fn waits_for_limit(action: Action) -> bool {
    matches!(action, Action::Overflow | Action::Exhaust)
}

impl<'a> Steps<'a> {
    pub fn of(cases: &[IndexedCase<'a>]) -> Steps<'a> {
        let in_queues: HashSet<_> = cases
            .iter()
            .flat_map(|indexed| indexed.case.actions())
            .collect();
        let actions = in_queues.iter().map(|(action, _)| *action).collect();
        Steps {
            in_queues,
            actions,
            has_slow_expiration: cases
                .iter()
                .any(|indexed| has_slow_expiration(indexed.case)),
            sizes: Sizes::of(cases),
        }
    }

    /// Whether a copy that waits for a limit may also meet a lowered TTL, or the TTL has to be long
    /// for another reason.
    pub fn ttl_may_come_first(&self, topology: &Topology) -> bool {
        if self.has_slow_expiration {
            return true;
        }
        let has_ttl_policy = topology
            .all_policies()
            .any(|policy| policy.definition.contains_key("message-ttl"));
        let lowers_policy_ttl = has_ttl_policy && self.actions.contains(&Action::Expire);
        self.in_queues.iter().any(|&(action, queue)| {
            waits_for_limit(action) && (lowers_policy_ttl || self.has(Action::Expire, queue))
        })
    }

    fn has(&self, action: Action, queue: &str) -> bool {
        self.in_queues.contains(&(action, queue))
    }
}

/// Alters `topology`, and gives the list of how the clone differs from what the user wrote.
pub fn for_steps(
    topology: &mut Topology,
    steps: &Steps,
    ttl_ms: u64,
    series: Series,
) -> Vec<Alteration> {
    let mut editor = Editor {
        steps,
        ttl_ms,
        series,
        alterations: topology.deviations.iter().filter_map(on_reading).collect(),
    };
    for queue in &mut topology.queues {
        editor.alter_queue(queue);
    }
    for policy in &mut topology.policies {
        editor.alter_policy(PolicyKind::Regular, policy);
    }
    for policy in &mut topology.operator_policies {
        editor.alter_policy(PolicyKind::Operator, policy);
    }
    editor.remove_what_the_broker_owns(topology);
    editor.alterations
}

/// The change that was made when the topology was read, if this deviation needed one.
fn on_reading(deviation: &Deviation) -> Option<Alteration> {
    let change = match &deviation.kind {
        DeviationKind::Missing(field) | DeviationKind::Null(field) => format!(
            "{field} has no value, and got its default; \
             `lint` says if an import would refuse that"
        ),
        DeviationKind::Parameter => NOT_CLONED.into(),
        _ => return None,
    };
    Some(alteration(&deviation.object, &deviation.location, change))
}

fn alteration(object: &ObjectKey, location: &Location, change: String) -> Alteration {
    Alteration {
        subject: object.to_string(),
        file: stored_file(Some(location)),
        line: stored_line(Some(location)),
        change,
    }
}

struct Editor<'a> {
    steps: &'a Steps<'a>,
    /// What a TTL is lowered to.
    ttl_ms: u64,
    series: Series,
    alterations: Vec<Alteration>,
}

impl Editor<'_> {
    fn alter_queue(&mut self, queue: &mut Queue) {
        let has_step = |action| self.steps.has(action, &queue.name);
        let mut changes = self.alter_settings(&mut queue.arguments, "x-", has_step);
        // An overflow needs a moment without a consumer, which would delete this queue.
        if queue.auto_delete && has_step(Action::Overflow) {
            queue.auto_delete = false;
            // Without auto-delete the queue would get the vhost's default type.
            queue
                .arguments
                .entry("x-queue-type")
                .or_insert("classic".into());
            changes.push("auto_delete true -> false".into());
        }
        for change in changes {
            let key = ObjectKey::Queue(queue.name.clone());
            self.note(&key, &queue.location, change);
        }
    }

    /// A policy may apply to any queue, so the steps in every queue count.
    fn alter_policy(&mut self, kind: PolicyKind, policy: &mut Policy) {
        let has_step = |action| self.steps.actions.contains(&action);
        for change in self.alter_settings(&mut policy.definition, "", has_step) {
            let key = ObjectKey::Policy(kind, policy.name.clone());
            self.note(&key, &policy.location, change);
        }
    }

    /// `prefix` stands before the name of each setting. `has_step` says whether an action is taken
    /// in a queue that may have these settings.
    fn alter_settings(
        &self,
        settings: &mut Table,
        prefix: &str,
        has_step: impl Fn(Action) -> bool,
    ) -> Vec<String> {
        let mut changes = Vec::new();
        for (key, value) in settings {
            if let Some(name) = key.strip_prefix(prefix)
                && let Some(altered) = self.value_for_test(name, value, &has_step)
                && altered != *value
            {
                changes.push(format!("{key} {value} -> {altered}"));
                *value = altered;
            }
        }
        changes
    }

    /// `None` leaves the setting as it is. A TTL or a length of zero is always left, since it
    /// decides what becomes of the publish itself.
    fn value_for_test(
        &self,
        name: &str,
        value: &Value,
        has_step: impl Fn(Action) -> bool,
    ) -> Option<Value> {
        // Every step but a reject requeues the copy.
        let requeues =
            || has_step(Action::Expire) || has_step(Action::Overflow) || has_step(Action::Exhaust);
        let sizes = &self.steps.sizes;
        let altered = match (name, value.as_i64()) {
            ("delivery-limit", Some(limit)) if requeues() && self.is_delivery_limit(limit) => {
                TEST_DELIVERY_LIMIT.into()
            }
            // It stays a float, which not every series takes for a limit.
            ("delivery-limit", None)
                if requeues() && value.as_f64().is_some_and(|limit| limit >= 0.0) =>
            {
                (TEST_DELIVERY_LIMIT as f64).into()
            }
            // Lowering this would hide that the real queue crashes.
            ("message-ttl", Some(TTL_THAT_CRASHES_MS..)) => return None,
            ("message-ttl", Some(1..)) if has_step(Action::Expire) => self.ttl_ms.into(),
            ("max-length", Some(1..)) if has_step(Action::Overflow) => 1.into(),
            // No probe of the stage fits. A limit of zero does the same to each, and tells the
            // observer to keep its consumers and markers out of the way.
            ("max-length-bytes", Some(limit @ 1..)) if limit < sizes.smallest => 0.into(),
            ("max-length-bytes", Some(1..)) if has_step(Action::Overflow) => {
                sizes.largest.max(MARKER_BYTES as i64).into()
            }
            ("message-ttl" | "expires", Some(time @ 1..)) => time.max(UNREACHED_MS).into(),
            ("max-length", Some(length @ 1..)) => length.max(UNREACHED_LENGTH).into(),
            ("max-length-bytes", Some(length @ 1..)) => {
                length.max(UNREACHED_LENGTH + sizes.total).into()
            }
            ("max-age", _) if is_short_age(value) => "1Y".into(),
            _ => return None,
        };
        Some(altered)
    }

    /// In some series a negative limit means that there is none. In the others it acts as 0.
    fn is_delivery_limit(&self, limit: i64) -> bool {
        limit >= 0 || !self.series.has(Behaviour::NegativeDeliveryLimitIsUnlimited)
    }

    fn remove_what_the_broker_owns(&mut self, topology: &mut Topology) {
        // If a binding names such a queue, the import fails on that binding, as it would anywhere.
        let server_named = topology
            .queues
            .extract_if(.., |queue| queue.is_server_named());
        for queue in server_named {
            let key = ObjectKey::Queue(queue.name);
            self.note(&key, &queue.location, NOT_CLONED.into());
        }
        // Only the broker publishes to these exchanges, and they exist in one vhost alone.
        let event_bindings = topology.bindings.extract_if(.., |binding| {
            names::is_broker_event_exchange(&binding.source)
        });
        for binding in event_bindings {
            let key = ObjectKey::Binding(binding.key());
            self.note(&key, &binding.location, NOT_CLONED.into());
        }
        // The sandbox has these exchanges, and the bindings of the default exchange, by itself.
        topology
            .exchanges
            .retain(|exchange| !exchange.is_predeclared());
        topology
            .bindings
            .retain(|binding| !binding.source.is_empty());
    }

    fn note(&mut self, object: &ObjectKey, location: &Location, change: String) {
        self.alterations.push(alteration(object, location, change));
    }
}

/// Whether a stream's `max-age` could pass during a run. Even in seconds, a larger amount than
/// this is over 18 hours.
fn is_short_age(value: &Value) -> bool {
    // The broker refuses an amount with a sign, so such a value must stay as it is.
    let unsigned = value.as_str().filter(|text| !text.starts_with('+'));
    let age = unsigned.and_then(MaxAge::parse);
    age.is_some_and(|age| age.is_in_hours_or_less() && age.amount <= u64::from(u16::MAX))
}
