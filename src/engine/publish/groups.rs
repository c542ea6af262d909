//! Sorts cases by what their messages ask of a clone, and sets aside those that cannot be published.

use super::probe::expires_by_itself;
use crate::{
    broker::{Broker, Kind, amqp::MARKER_BYTES, users::unknown_rights},
    contract::Case,
    engine::IndexedCase,
    evidence::Journal,
    exit::Exit,
    history::{Caveat, Record},
    rabbitmq::{Action, mqtt, permissions::CLIENT_ID},
    text::{count, shown},
    topology::{InNetwork, Topology},
};
use serde_json::Value;
use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
};

/// Cases that can share their stages.
pub struct Group<'a> {
    /// Starts the names of those stages. It is empty for the cases that need nothing special.
    pub prefix: String,
    pub cases: Vec<IndexedCase<'a>>,
    /// Whether their clones turn a `max-length-bytes` into a limit of zero.
    pub is_oversized: bool,
}

/// Where the cases are published.
pub struct Destination<'a> {
    pub broker: &'a Broker,
    pub topology: &'a Topology,
    pub in_network: Option<InNetwork<'a>>,
}

/// What a case asks of a clone, beside what its steps do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Needs {
    /// How many of the values of `max-length-bytes` its body exceeds.
    limits_exceeded: usize,
    /// A size that a lowered `max-length-bytes` must have room for, if that is more than a marker's.
    room: u64,
    /// MQTT gives an expiration in whole seconds, which would slow other journeys down.
    expires_in_seconds: bool,
}

/// The groups to test. A case that is in none has been held, and the journal says why.
pub fn groups<'a>(
    journal: &Journal,
    destination: &Destination<'_>,
    cases: &[IndexedCase<'a>],
) -> Vec<Group<'a>> {
    let limits = LazyCell::new(|| destination.byte_limits());
    let mut by_needs: BTreeMap<Needs, Vec<IndexedCase<'a>>> = BTreeMap::new();
    // The import is tested even without a case.
    if cases.is_empty() {
        by_needs.insert(Needs::default(), Vec::new());
    }
    let mut refused = 0;
    for &indexed in cases {
        let case = indexed.case;
        if let Some(reason) = destination.why_refused(case) {
            refused += 1;
            hold(journal, indexed, reason);
        } else if let Some(reason) = destination.why_held(case) {
            hold(journal, indexed, reason);
        } else {
            let needs = Needs::of(case, |size| limits.range(..size).count());
            by_needs.entry(needs).or_default().push(indexed);
        }
    }
    if refused > 0 {
        let message = format!(
            "{} cannot be tested on a broker that you name: routeproof creates users and \
             connects over MQTT only on a private node. Leave out --url and ROUTEPROOF_URL, \
             or predict with --offline",
            count(refused, "case")
        );
        journal.problem(Exit::Setup, message);
    }
    let numbered = by_needs.into_iter().enumerate();
    numbered
        .map(|(position, (needs, cases))| Group {
            prefix: needs.prefix(position),
            cases,
            is_oversized: needs.limits_exceeded > 0,
        })
        .collect()
}

fn hold(journal: &Journal, indexed: IndexedCase<'_>, reason: String) {
    journal.record(Record::Caveat(Caveat {
        case: indexed.index,
        hop: 0,
        reason,
    }));
}

impl Needs {
    fn of(case: &Case, limits_below: impl Fn(u64) -> usize) -> Needs {
        let mut needs = Needs {
            expires_in_seconds: case.message.mqtt.is_some() && expires_by_itself(case),
            ..Needs::default()
        };
        if let Some(size) = case.message.properties.size {
            needs.limits_exceeded = limits_below(size);
            let meets_a_limit = has_step(case, Action::Overflow) || has_step(case, Action::Exhaust);
            if meets_a_limit && size > MARKER_BYTES as u64 {
                needs.room = size;
            }
        }
        needs
    }

    fn prefix(self, position: usize) -> String {
        if self == Needs::default() {
            return String::new();
        }
        format!("properties{}-", position + 1)
    }
}

impl Destination<'_> {
    /// Why `case` may not be published on this broker.
    fn why_refused(&self, case: &Case) -> Option<String> {
        if self.broker.kind != Kind::Named {
            return None;
        }
        let message = &case.message;
        let reason = if message.user.is_some() {
            "its user would have to be created, which is done only on a private node"
        } else if message.mqtt.is_some() {
            "MQTT is published only to a private node, whose listener and exchange are known"
        } else if case.links && message.properties.user_id.is_some() {
            "its user_id needs a user, which is created only on a private node"
        } else {
            return None;
        };
        Some(reason.into())
    }

    /// Why no clone could show what becomes of `case`.
    fn why_held(&self, case: &Case) -> Option<String> {
        let properties = &case.message.properties;
        if let Some(user) = &case.message.user
            && let Some(reason) = self.why_rights_are_unknown(case, user)
        {
            return Some(format!(
                "the rights of user {} are not known: {reason}",
                shown(user)
            ));
        }
        if properties.expiration == Some(0) && !case.then.is_empty() {
            return Some(
                "a message with an expiration of 0 expires as it arrives unless a consumer is \
                 waiting, and steps need a waiting consumer; test it without `then`"
                    .into(),
            );
        }
        let mut texts = case.message.headers.values().filter_map(Value::as_str);
        if case.message.mqtt.is_some() && texts.any(|text| text.len() > mqtt::MAX_TEXT_BYTES) {
            return Some(format!(
                "no MQTT client can send a user property of more than {} bytes",
                mqtt::MAX_TEXT_BYTES
            ));
        }
        if properties.size == Some(0)
            && has_step(case, Action::Overflow)
            && !self.byte_limits().is_empty()
        {
            return Some(
                "an empty body takes no room under max-length-bytes, so an `overflow` step cannot \
                 push it out; give the case a size of at least 1"
                    .into(),
            );
        }
        None
    }

    fn why_rights_are_unknown(&self, case: &Case, user: &str) -> Option<String> {
        if let Some(unknown) = unknown_rights(self.topology, user) {
            return Some(unknown.to_string());
        }
        let mut permissions = self.topology.topic_permissions.iter();
        let permission = permissions
            .rfind(|permission| permission.user == user && permission.exchange == mqtt::EXCHANGE)?;
        if case.message.mqtt.is_none() || !permission.write.contains(CLIENT_ID) {
            return None;
        }
        Some(format!(
            "its topic permission ({}) depends on the MQTT client id, which a case does not state",
            permission.location
        ))
    }

    /// The values of `max-length-bytes` that a message could meet, apart from zero.
    fn byte_limits(&self) -> BTreeSet<u64> {
        let mut topologies = vec![self.topology];
        if let Some(InNetwork { network, .. }) = self.in_network
            && network.has_links()
        {
            topologies.extend(network.vhosts.iter().map(|vhost| vhost.topology));
        }
        let mut values = Vec::new();
        for topology in topologies {
            for queue in &topology.queues {
                values.extend(queue.arguments.get("x-max-length-bytes"));
            }
            for policy in topology.all_policies() {
                values.extend(policy.definition.get("max-length-bytes"));
            }
        }
        let limits = values.into_iter().filter_map(Value::as_u64);
        limits.filter(|limit| *limit > 0).collect()
    }
}

fn has_step(case: &Case, action: Action) -> bool {
    case.then.iter().any(|step| step.action == action)
}
