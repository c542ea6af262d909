//! What arguments, a policy and an operator policy add up to.

use super::{
    Doubt, DoubtKind, Model, QueueNode,
    policy::{Object, Resolved, Selection},
};
use crate::{
    plan::Action,
    series::Series,
    text::shown,
    topology::{Policy, QueueType},
};
use serde_json::Value;

const DEFAULT_DELIVERY_LIMIT: i64 = 20;

/// Where a setting is written. It takes no part in comparisons: only the setting's value does.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'t> {
    pub policy: Option<&'t Policy>,
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Alternate<'t> {
    pub exchange: &'t str,
    pub origin: Origin<'t>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeadLetter<'t> {
    pub exchange: &'t str,
    pub key: Option<&'t str>,
    pub origin: Origin<'t>,
}

#[derive(Clone, Debug, Default)]
pub struct Settings<'t> {
    pub is_stream: bool,
    pub is_quorum: bool,
    pub dead_letter: Option<DeadLetter<'t>>,
    pub ttl: Option<i64>,
    /// The lower of the limits on messages and on bytes.
    pub length: Option<i64>,
    pub overflow: &'t str,
    pub delivery_limit: Option<i64>,
    /// Asked for, which is not to say in force.
    pub at_least_once: bool,
}

/// What a queue does with a message at the moment it arrives.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Welcome<'t> {
    pub nacks: bool,
    /// It leaves at once, for this reason and by this route.
    pub sheds: Option<(Action, Option<DeadLetter<'t>>)>,
    /// It is kept only because a quorum queue overshoots its limit.
    pub overshoots: bool,
}

impl PartialEq for Origin<'_> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Origin<'_> {
    /// ` (policy retry)`, or nothing for an argument.
    pub fn clause(&self) -> String {
        self.policy.map(|policy| format!(" ({policy})")).unwrap_or_default()
    }
}

impl<'t> Settings<'t> {
    fn new(queue: &QueueNode<'t>, policy: Option<&'t Policy>, operator: Option<&'t Policy>, series: Series) -> Self {
        if queue.kind == Some(QueueType::Stream) {
            return Settings { is_stream: true, overflow: "drop-head", ..Settings::default() };
        }
        let arguments = &queue.declared.arguments;
        let of = |policy: Option<&'t Policy>, key: &str| policy.and_then(|policy| policy.definition.get(key));
        // Each key is named as an argument, which is a policy's name for it with `x-` in front.
        let sources = |key: &str| [arguments.get(key), of(operator, &key[2..]), of(policy, &key[2..])];
        let numbers = |key| sources(key).into_iter().flatten().filter_map(Value::as_i64);
        let text = |key| sources(key).into_iter().flatten().find_map(Value::as_str);
        let is_quorum = queue.kind == Some(QueueType::Quorum);
        let policy_first = |key| {
            let [argument, operator, policy] = sources(key);
            operator.or(policy).or(argument).and_then(Value::as_str)
        };
        let overflow = if is_quorum { policy_first("x-overflow") } else { text("x-overflow") };
        let delivery_limit = match numbers("x-delivery-limit").min() {
            _ if !is_quorum => None,
            lowest if series < Series(4, 0) => lowest.map(|limit| limit.max(0)),
            None => Some(DEFAULT_DELIVERY_LIMIT),
            Some(_) => numbers("x-delivery-limit").filter(|limit| *limit >= 0).min(),
        };
        let by = policy.filter(|_| !arguments.contains_key("x-dead-letter-exchange"));
        let origin = Origin { policy: by, line: by.map_or(queue.declared.line, |policy| policy.line) };
        let key = text("x-dead-letter-routing-key");
        Settings {
            is_stream: false,
            is_quorum,
            dead_letter: text("x-dead-letter-exchange").map(|exchange| DeadLetter { exchange, key, origin }),
            ttl: numbers("x-message-ttl").min(),
            length: numbers("x-max-length").chain(numbers("x-max-length-bytes")).min(),
            overflow: overflow.unwrap_or("drop-head"),
            delivery_limit,
            at_least_once: is_quorum && text("x-dead-letter-strategy") == Some("at-least-once"),
        }
    }

    pub fn drops_head(&self) -> bool {
        self.overflow == "drop-head" || self.is_quorum && self.overflow == "reject-publish-dlx"
    }

    /// `None` if `action` cannot make a message leave, and `Some(None)` if it is then discarded.
    pub fn departure(&self, action: Action) -> Option<Option<DeadLetter<'t>>> {
        let leaves = match action {
            Action::Reject => !self.is_stream,
            Action::Expire => self.ttl.is_some(),
            Action::Overflow => self.length.is_some() && self.drops_head(),
            Action::Exhaust => self.delivery_limit.is_some(),
        };
        leaves.then_some(self.dead_letter)
    }

    pub fn welcome(&self) -> Welcome<'t> {
        let is_full = self.length == Some(0);
        let refuses = is_full && !self.drops_head();
        let nacks = refuses && !self.is_quorum;
        let sheds = match self.ttl {
            _ if nacks => (self.overflow == "reject-publish-dlx").then_some(Action::Overflow),
            Some(0) => Some(Action::Expire),
            _ => (is_full && !refuses).then_some(Action::Overflow),
        };
        Welcome { nacks, sheds: sheds.map(|action| (action, self.dead_letter)), overshoots: refuses && self.is_quorum }
    }
}

impl Welcome<'_> {
    pub fn keeps(&self) -> bool {
        !self.nacks && self.sheds.is_none()
    }
}

impl<'t> Model<'t> {
    pub(super) fn settings(&self, queue: usize) -> &Resolved<'t, Settings<'t>> {
        let node = &self.queues[queue];
        node.settings.get_or_init(|| {
            let [selection, operator] = [&self.policies, &self.operator_policies]
                .map(|policies| policies.select(node.name, Object::Queue(node.kind), self.series));
            Resolved::new(selection, operator, |policy, operator| Settings::new(node, policy, operator, self.series))
        })
    }

    pub(super) fn alternates(&self, exchange: usize) -> &Resolved<'t, Option<Alternate<'t>>> {
        let node = &self.exchanges[exchange];
        node.alternate.get_or_init(|| {
            let argument = node.declared.and_then(|declared| declared.arguments.get("alternate-exchange")?.as_str());
            let selection = self.policies.select(node.name, Object::Exchange, self.series);
            Resolved::new(selection, Selection::default(), |policy, _| match argument {
                Some(exchange) => Some(Alternate { exchange, origin: Origin { policy: None, line: node.line() } }),
                None => Some(Alternate {
                    exchange: policy?.definition.get("alternate-exchange")?.as_str()?,
                    origin: Origin { policy, line: policy?.line },
                }),
            })
        })
    }

    pub(super) fn alternate(&self, exchange: usize) -> Result<Option<Alternate<'t>>, Doubt> {
        self.alternates(exchange).agreed(shown(self.exchanges[exchange].name), |alternate| *alternate)
    }

    pub(super) fn welcome(&self, queue: usize) -> Result<Welcome<'t>, Doubt> {
        let QueueNode { name, declared, kind, .. } = self.queues[queue];
        if kind.is_none() {
            let reason =
                format!("routeproof does not know the queue type {} of {name}", self.topology.queue_type(declared));
            return Err(Doubt { kind: DoubtKind::Ignorance, reason, line: declared.line });
        }
        self.settings(queue).agreed(name, Settings::welcome)
    }

    pub(super) fn departure(&self, queue: usize, action: Action) -> Result<Option<Option<DeadLetter<'t>>>, Doubt> {
        self.settings(queue).agreed(self.queues[queue].name, |settings| settings.departure(action))
    }

    /// The queue's dead-letter route under each policy that ties, each route once.
    pub(super) fn dead_letters(&self, queue: usize) -> Vec<(DeadLetter<'t>, &Settings<'t>)> {
        let mut routes: Vec<(DeadLetter, &Settings)> = Vec::new();
        for settings in self.settings(queue).options() {
            let new = settings.dead_letter.filter(|route| routes.iter().all(|(known, _)| known != route));
            routes.extend(new.map(|route| (route, settings)));
        }
        routes
    }
}
