//! The differences that fail nothing, since the definitions cannot tell whether they will matter.

use crate::{
    analysis::{
        diff::sides::Sides,
        lint::{About, Finding},
    },
    model::{ExchangeKind, Model, QueueId},
    rabbitmq::{
        QueueType, Series, exchange_types,
        settings::{HASH_WEIGHT, is_mirroring_key},
        upgrade::Row,
    },
    topology::ObjectKey,
};
use std::collections::{BTreeMap, HashSet};

/// For each row that the topology can meet, where it can.
pub struct Advice {
    series: Sides<Series>,
    pub rows: BTreeMap<Row, Vec<Met>>,
    /// The move does not cause these refusals, but they would stop an import into the new cluster.
    pub refused_by_both: Vec<Finding>,
}

/// One object that can meet a row.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Met {
    pub vhost: Option<String>,
    pub about: About,
}

impl Advice {
    pub(super) fn new(series: Sides<Series>) -> Advice {
        Advice {
            series,
            rows: BTreeMap::new(),
            refused_by_both: Vec::new(),
        }
    }

    /// `newly_taken` is what only the old series refuses.
    pub(super) fn add_vhost(
        &mut self,
        vhost: Option<&str>,
        models: Sides<&Model>,
        newly_taken: &[(Row, About)],
    ) {
        let Sides { old, new } = self.series;
        let mut found = Vec::new();
        for model in models.iter() {
            found.extend(of_exchanges(model));
            for (id, queue) in model.queues.iter().enumerate() {
                let key = ObjectKey::Queue(queue.name.to_owned());
                found.extend(of_queue(model, id).map(|row| (row, key.clone())));
            }
        }
        found.retain(|(row, _)| row.lies_between(old, new));
        if old < new && new.limits_hash_weight_in_later_patches() {
            found.extend(heavy_bindings(models.new));
        }
        let found = found
            .into_iter()
            .map(|(row, key)| (row, About::Object(key)));
        let mut seen = HashSet::new();
        for (row, about) in found.chain(newly_taken.iter().cloned()) {
            if seen.insert((row, about.clone())) {
                let vhost = vhost.map(str::to_owned);
                self.rows.entry(row).or_default().push(Met { vhost, about });
            }
        }
    }
}

fn of_queue(model: &Model, id: QueueId) -> impl Iterator<Item = Row> + use<> {
    let queue = &model.queues[id];
    let declared = queue.declared;
    let resolved = model.settings(id);
    let settings = resolved.first();
    let is_classic = queue.kind == Some(QueueType::Classic);
    let is_quorum = settings.is_quorum;
    let dead_letters = settings.dead_letter.is_some();
    let has_ttl = settings.ttl.is_some();
    let drops_head = is_quorum && settings.length.is_some() && settings.drops_head();
    let policies = resolved
        .selection
        .winners
        .iter()
        .chain(&resolved.operator.winners);
    let mut policy_keys = policies.flat_map(|policy| policy.definition.keys());
    let has_argument = |start: &str| declared.arguments.keys().any(|key| key.starts_with(start));
    let takes_node_default = declared.durable
        && !declared.auto_delete
        && !has_argument("x-queue-type")
        && model.topology.default_queue_type.is_none();
    let conditions = [
        (Row::WhatCountsAsDelivery, settings.delivery_limit.is_some()),
        (Row::MessageSize, true),
        (Row::DeathCount, dead_letters),
        (Row::DeathCycle, dead_letters && has_ttl),
        (Row::QuorumPriorities, is_quorum),
        (Row::DropHeadByPriority, drops_head),
        (
            Row::ExpiryBehindPriority,
            is_quorum && (has_ttl || dead_letters),
        ),
        (
            Row::DropHeadOrder,
            drops_head && dead_letters && settings.max_bytes.is_some(),
        ),
        (Row::ReplyToGoneRequester, !settings.is_stream),
        (Row::NodeDefaultQueueType, takes_node_default),
        (Row::Mirrors, policy_keys.any(|key| is_mirroring_key(key))),
        (Row::ConsumerTimeout, is_classic),
        (
            Row::DelayedRetry,
            is_quorum && has_argument("x-delayed-retry-"),
        ),
        (
            Row::PurgeOfDeadLetters,
            settings.at_least_once && dead_letters,
        ),
        (Row::Amqp10Durability, is_classic && declared.durable),
        (Row::QueueMode, has_argument("x-queue-mode")),
    ];
    let met = conditions.into_iter().filter(|(_, can_meet)| *can_meet);
    met.map(|(row, _)| row)
}

fn of_exchanges(model: &Model) -> Vec<(Row, ObjectKey)> {
    let mut found = Vec::new();
    for exchange in model.exchanges.iter().filter_map(|node| node.declared) {
        if !exchange.durable {
            found.push((
                Row::TransientExchange,
                ObjectKey::Exchange(exchange.name.clone()),
            ));
        }
    }
    for binding in &model.bindings {
        let is_topic = model.exchanges[binding.from].kind == ExchangeKind::Topic;
        if is_topic && binding.declared.routing_key.is_empty() {
            found.push((
                Row::EmptyTopicKey,
                ObjectKey::Binding(binding.declared.key()),
            ));
        }
    }
    found
}

fn heavy_bindings(model: &Model) -> Vec<(Row, ObjectKey)> {
    let mut found = Vec::new();
    for binding in &model.bindings {
        if exchange_types::binds_by_weight(model.exchanges[binding.from].type_name)
            && let Ok(weight @ 1..) = binding.declared.routing_key.parse::<i64>()
            && !HASH_WEIGHT.accepts(&weight.into())
        {
            found.push((Row::HashWeight, ObjectKey::Binding(binding.declared.key())));
        }
    }
    found
}
