//! What a queue's or an exchange's arguments, its policy and its operator policy add up to.

use super::{
    ExchangeId, ExchangeNode, Model, QueueId, QueueNode, Uncertainty, UncertaintyCause,
    UncertaintyKind,
    envelope::{Envelope, OwnLimits},
    policy::{Resolved, Selection},
};
use crate::{
    rabbitmq::{
        Action, Behaviour, QueueType, Series, SeriesRange,
        policy_targets::PolicyTarget,
        settings::{
            self, AT_LEAST_ONCE, DEFAULT_DELIVERY_LIMIT, DROP_HEAD, Precedence, REJECT_PUBLISH_DLX,
        },
    },
    source::Location,
    topology::Policy,
};
use serde_json::Value;

/// Where a setting is written.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'t> {
    /// `None` for an argument.
    pub policy: Option<&'t Policy>,
    pub location: &'t Location,
}

/// An exchange's alternate exchange, which need not exist.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Alternate<'t> {
    pub exchange: &'t str,
    pub origin: Origin<'t>,
}

/// A queue's dead-letter route. Its exchange need not exist.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeadLetter<'t> {
    pub exchange: &'t str,
    /// The key that replaces the message's own.
    pub key: Option<&'t str>,
    pub origin: Origin<'t>,
}

/// The settings that are in force on one queue.
#[derive(Clone, Debug, Default)]
pub struct Settings<'t> {
    pub is_stream: bool,
    pub is_quorum: bool,
    pub dead_letter: Option<DeadLetter<'t>>,
    /// In milliseconds.
    pub ttl: Option<i64>,
    /// How long the queue may go unused before it is deleted with its messages, in milliseconds.
    pub expires: Option<i64>,
    /// The lower of the limits on messages and on bytes.
    pub length: Option<i64>,
    /// The limit on bytes alone.
    pub max_bytes: Option<i64>,
    pub overflow: &'t str,
    pub delivery_limit: Option<i64>,
    /// Whether the dead-letter strategy `at-least-once` is asked for. It is in force only together
    /// with the overflow `reject-publish`.
    pub at_least_once: bool,
}

/// What an [`Action`] does to a message in some queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Departure<'t> {
    /// The queue has no setting by which this action moves a message.
    Stays,
    /// The message is lost: the queue has no dead-letter exchange, or is deleted before its TTL
    /// has passed.
    Discarded,
    DeadLettered(DeadLetter<'t>),
}

/// What a queue does with a message at the moment it arrives. Only a limit of 0 does anything.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct OnArrival<'t> {
    pub nacks: bool,
    pub drops: Option<ImmediateDrop<'t>>,
    /// The message is kept only because a quorum queue takes a few past its limit.
    pub overshoots: bool,
}

/// A message leaves a queue as it arrives, since the TTL or the length limit is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImmediateDrop<'t> {
    pub action: Action,
    pub dead_letter: Option<DeadLetter<'t>>,
}

/// Settings are compared by their values alone, so all origins are equal.
impl PartialEq for Origin<'_> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<'t> Origin<'t> {
    fn of_policy(policy: &'t Policy) -> Origin<'t> {
        Origin {
            policy: Some(policy),
            location: &policy.location,
        }
    }

    pub fn policy_name(&self) -> Option<String> {
        self.policy.map(|policy| policy.name.clone())
    }
}

/// The three places in which a queue's setting can stand. A setting is named as its argument.
struct Sources<'q, 't> {
    queue: &'q QueueNode<'t>,
    policy: Option<&'t Policy>,
    operator_policy: Option<&'t Policy>,
}

impl<'t> Sources<'_, 't> {
    /// The values that are given, starting with the one that takes precedence.
    fn values(&self, argument: &str) -> impl Iterator<Item = &'t Value> {
        let key = argument.trim_start_matches("x-");
        let of_argument = self.queue.declared.arguments.get(argument);
        let of_operator = self
            .operator_policy
            .and_then(|policy| policy.definition.get(key));
        let of_policy = self.policy.and_then(|policy| policy.definition.get(key));
        let in_order = match settings::precedence(key, self.queue.kind) {
            Precedence::Argument => [of_argument, of_operator, of_policy],
            Precedence::Policy => [of_operator, of_policy, of_argument],
        };
        in_order.into_iter().flatten()
    }

    fn numbers(&self, argument: &str) -> impl Iterator<Item = i64> {
        self.values(argument).filter_map(Value::as_i64)
    }

    fn text(&self, argument: &str) -> Option<&'t str> {
        self.values(argument).find_map(Value::as_str)
    }

    fn dead_letter(&self) -> Option<DeadLetter<'t>> {
        let exchange = self.text("x-dead-letter-exchange")?;
        let queue = self.queue.declared;
        let origin = match self.policy {
            Some(policy) if !queue.arguments.contains_key("x-dead-letter-exchange") => {
                Origin::of_policy(policy)
            }
            _ => Origin {
                policy: None,
                location: &queue.location,
            },
        };
        Some(DeadLetter {
            exchange,
            key: self.text("x-dead-letter-routing-key"),
            origin,
        })
    }

    /// Of a quorum queue.
    fn delivery_limit(&self, series: Series) -> Option<i64> {
        const ARGUMENT: &str = "x-delivery-limit";
        let default = series
            .has(Behaviour::DefaultDeliveryLimit)
            .then_some(DEFAULT_DELIVERY_LIMIT);
        if self.values(ARGUMENT).next().is_none() {
            return default;
        }
        let is_negative_unlimited = series.has(Behaviour::NegativeDeliveryLimitIsUnlimited);
        // In Erlang any number is lower than a string, so a string counts only if no number does.
        let amount = |value: &Value| value.as_f64().unwrap_or(f64::INFINITY);
        let lowest = self
            .values(ARGUMENT)
            .filter(|value| amount(value) >= 0.0 || !is_negative_unlimited)
            .min_by(|a, b| amount(a).total_cmp(&amount(b)))?;
        match lowest.as_i64() {
            Some(limit) => Some(limit.max(0)),
            None if SeriesRange::DELIVERY_LIMIT_MUST_BE_AN_INTEGER.contains(series) => default,
            None => lowest.as_f64().map(|limit| limit.max(0.0) as i64),
        }
    }

    fn expires(&self, series: Series) -> Option<i64> {
        let of_policies = [self.policy, self.operator_policy]
            .into_iter()
            .filter_map(|policy| policy?.definition.get("expires")?.as_i64())
            .min();
        let is_quorum = self.queue.kind == Some(QueueType::Quorum);
        if is_quorum
            && of_policies.is_some()
            && SeriesRange::QUORUM_EXPIRES_BY_POLICY.contains(series)
        {
            return of_policies;
        }
        self.numbers("x-expires").min()
    }

    fn settings(&self, series: Series) -> Settings<'t> {
        if self.queue.kind == Some(QueueType::Stream) {
            return Settings {
                is_stream: true,
                overflow: DROP_HEAD,
                ..Settings::default()
            };
        }
        let is_quorum = self.queue.kind == Some(QueueType::Quorum);
        Settings {
            is_stream: false,
            is_quorum,
            dead_letter: self.dead_letter(),
            expires: self.expires(series),
            ttl: self.numbers("x-message-ttl").min(),
            length: self
                .numbers("x-max-length")
                .chain(self.numbers("x-max-length-bytes"))
                .min(),
            max_bytes: self.numbers("x-max-length-bytes").min(),
            overflow: self.text("x-overflow").unwrap_or(DROP_HEAD),
            delivery_limit: if is_quorum {
                self.delivery_limit(series)
            } else {
                None
            },
            at_least_once: is_quorum && self.text("x-dead-letter-strategy") == Some(AT_LEAST_ONCE),
        }
    }
}

impl<'t> Settings<'t> {
    /// Whether the queue drops its oldest message when it is full, and does not refuse the newest.
    pub fn drops_head(&self) -> bool {
        self.overflow == DROP_HEAD || (self.is_quorum && self.overflow == REJECT_PUBLISH_DLX)
    }

    /// Whether the queue, left unused, is deleted before any message in it can reach its TTL. A
    /// deleted queue dead-letters nothing, and neither a publish nor a dead letter counts as use.
    pub fn expires_before_ttl(&self) -> bool {
        self.expires
            .zip(self.ttl)
            .is_some_and(|(expires, ttl)| expires <= ttl)
    }

    /// The settings as they are for one message. Its `expiration` is a TTL of its own, and the queue
    /// is always full for a body that is above the limit on bytes.
    pub fn for_message(&self, own: OwnLimits) -> Settings<'t> {
        let mut settings = self.clone();
        if self.is_stream {
            return settings;
        }
        if let Some(expiration) = own.expiration {
            let expiration = i64::try_from(expiration).unwrap_or(i64::MAX);
            settings.ttl = Some(self.ttl.map_or(expiration, |ttl| ttl.min(expiration)));
        }
        let sizes = own.size.zip(self.max_bytes);
        if sizes.is_some_and(|(size, limit)| i128::from(size) > i128::from(limit)) {
            settings.length = Some(0);
        }
        settings
    }

    pub fn departure(&self, action: Action) -> Departure<'t> {
        let leaves = match action {
            Action::Reject => !self.is_stream,
            Action::Expire => self.ttl.is_some(),
            Action::Overflow => self.length.is_some() && self.drops_head(),
            Action::Exhaust => self.delivery_limit.is_some(),
        };
        if !leaves {
            return Departure::Stays;
        }
        if action == Action::Expire && self.expires_before_ttl() {
            return Departure::Discarded;
        }
        self.dead_letter
            .map_or(Departure::Discarded, Departure::DeadLettered)
    }

    pub fn on_arrival(&self) -> OnArrival<'t> {
        let is_always_full = self.length == Some(0);
        let refuses = is_always_full && !self.drops_head();
        let nacks = refuses && !self.is_quorum;
        let dropped_by = if nacks {
            (self.overflow == REJECT_PUBLISH_DLX).then_some(Action::Overflow)
        } else if self.ttl == Some(0) {
            Some(Action::Expire)
        } else {
            (is_always_full && !refuses).then_some(Action::Overflow)
        };
        OnArrival {
            nacks,
            drops: dropped_by.map(|action| ImmediateDrop {
                action,
                dead_letter: self.dead_letter,
            }),
            overshoots: refuses && self.is_quorum,
        }
    }

    /// The way out of the queue that its settings suggest: a TTL is there to be waited out.
    pub fn usual_action(&self) -> Action {
        match self.on_arrival().drops {
            Some(dropped) => dropped.action,
            None if self.ttl.is_some() => Action::Expire,
            None => Action::Reject,
        }
    }
}

impl<'t> Departure<'t> {
    pub fn dead_letter(self) -> Option<DeadLetter<'t>> {
        match self {
            Departure::DeadLettered(route) => Some(route),
            Departure::Stays | Departure::Discarded => None,
        }
    }
}

impl<'t> OnArrival<'t> {
    pub fn keeps(&self) -> bool {
        !self.nacks && self.drops.is_none()
    }
}

impl<'t> ExchangeNode<'t> {
    /// An argument beats the policy, even if it names no exchange that exists.
    fn alternate_under(&self, policy: Option<&'t Policy>) -> Option<Alternate<'t>> {
        const KEY: &str = "alternate-exchange";
        if let Some(declared) = self.declared
            && let Some(exchange) = declared.arguments.get(KEY).and_then(Value::as_str)
        {
            return Some(Alternate {
                exchange,
                origin: Origin {
                    policy: None,
                    location: &declared.location,
                },
            });
        }
        let policy = policy?;
        Some(Alternate {
            exchange: policy.definition.get(KEY)?.as_str()?,
            origin: Origin::of_policy(policy),
        })
    }
}

impl<'t> Model<'t> {
    /// The queue's settings under each policy that might win.
    pub fn settings(&self, queue: QueueId) -> &Resolved<'t, Settings<'t>> {
        let queue = &self.queues[queue];
        queue.settings.get_or_init(|| {
            let target = PolicyTarget::Queue(queue.kind);
            Resolved::new(
                self.policies.select(queue.name, target, self.series),
                self.operator_policies
                    .select(queue.name, target, self.series),
                |policy, operator_policy| {
                    Sources {
                        queue,
                        policy,
                        operator_policy,
                    }
                    .settings(self.series)
                },
            )
        })
    }

    /// The exchange's alternate under each policy that might win.
    pub fn alternates(&self, exchange: ExchangeId) -> &Resolved<'t, Option<Alternate<'t>>> {
        let node = &self.exchanges[exchange];
        node.alternate.get_or_init(|| {
            let selection = self
                .policies
                .select(node.name, PolicyTarget::Exchange, self.series);
            Resolved::new(selection, Selection::default(), |policy, _| {
                node.alternate_under(policy)
            })
        })
    }

    /// The exchange's alternate, if it is the same whichever policy wins.
    pub fn alternate(&self, exchange: ExchangeId) -> Result<Option<Alternate<'t>>, Uncertainty> {
        self.alternates(exchange)
            .agreed(self.exchanges[exchange].name, |alternate| *alternate)
    }

    pub fn on_arrival(&self, queue: QueueId) -> Result<OnArrival<'t>, Uncertainty> {
        let node = &self.queues[queue];
        if node.kind.is_none() {
            return Err(Uncertainty {
                kind: UncertaintyKind::NotModelled,
                cause: UncertaintyCause::UnknownQueueType {
                    queue: node.name.to_owned(),
                    type_name: self.topology.queue_type(node.declared).to_owned(),
                },
                location: Some(node.declared.location.clone()),
            });
        }
        self.settings(queue).agreed(node.name, Settings::on_arrival)
    }

    /// As [`Model::on_arrival`], for a message whose own properties count too.
    pub fn on_arrival_of(
        &self,
        queue: QueueId,
        envelope: &Envelope,
    ) -> Result<OnArrival<'t>, Uncertainty> {
        let node = &self.queues[queue];
        if node.kind.is_none() || (envelope.expiration.is_none() && envelope.size.is_none()) {
            return self.on_arrival(queue);
        }
        self.settings(queue).agreed(node.name, |settings| {
            settings.for_message(envelope.own_limits()).on_arrival()
        })
    }

    /// As [`Model::departure`], for a message whose own properties count too.
    pub fn departure_of(
        &self,
        queue: QueueId,
        action: Action,
        own: OwnLimits,
    ) -> Result<Departure<'t>, Uncertainty> {
        self.settings(queue)
            .agreed(self.queues[queue].name, |settings| {
                settings.for_message(own).departure(action)
            })
    }

    pub fn departure(&self, queue: QueueId, action: Action) -> Result<Departure<'t>, Uncertainty> {
        self.settings(queue)
            .agreed(self.queues[queue].name, |settings| {
                settings.departure(action)
            })
    }

    /// The queue's dead-letter route under each policy that ties, each route once, with the
    /// settings that it belongs to.
    pub fn dead_letters(&self, queue: QueueId) -> Vec<(DeadLetter<'t>, &Settings<'t>)> {
        let mut routes: Vec<(DeadLetter, &Settings)> = Vec::new();
        for settings in self.settings(queue).options() {
            if let Some(route) = settings.dead_letter
                && routes.iter().all(|(known, _)| *known != route)
            {
                routes.push((route, settings));
            }
        }
        routes
    }
}
