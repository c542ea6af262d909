//! The ways in which one queue treats a message differently on the two sides.

use super::{Models, Origin, remedy::Remedy};
use crate::{
    analysis::diff::{
        change::Effect,
        sides::{Side, Sides},
    },
    model::{
        QueueId,
        settings::{Departure, Settings},
    },
    rabbitmq::{Action, Behaviour, upgrade::Row},
    source::Location,
    topology::{ObjectKey, Policy},
};
use serde_json::Value;

const LIMIT: &str = "x-delivery-limit";
pub const LOCATOR: &str = "queue-leader-locator";

/// What a queue does on one side, in the respect in which the sides differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// It has no delivery limit.
    Redelivers,
    /// A message leaves after this many deliveries, to the exchange if there is one.
    GivesUp {
        deliveries: i64,
        exchange: Option<String>,
    },
    /// The policy that applies.
    Policy(Option<String>),
    /// After how many milliseconds without use it is deleted.
    Expires(Option<i64>),
    /// Whether a full queue drops its oldest message.
    DropsHead(bool),
    /// Whether it has a length limit at which it refuses a publish.
    RefusesWhenFull(bool),
}

/// One queue in each of the [`Models`].
#[derive(Clone, Copy)]
pub(super) struct ComparedQueue<'m, 't> {
    pub models: Models<'m, 't>,
    pub name: &'t str,
    ids: Sides<QueueId>,
    unmoved: QueueId,
}

/// One way in which one queue differs.
pub(super) struct Found<'t> {
    pub origin: Origin,
    pub treatments: Sides<Treatment>,
    /// The policy that starts or stops applying.
    pub policy: Option<&'t Policy>,
    /// The step that shows it, unless the ordinary search finds that.
    pub action: Option<Action>,
    pub effect: Effect,
    pub remedy: Option<Remedy>,
}

impl<'m, 't> ComparedQueue<'m, 't> {
    pub fn of(models: Models<'m, 't>, new: QueueId) -> Option<Self> {
        let name = models.sides.new.queues[new].name;
        let old = models.sides.old.queue(name)?;
        Some(ComparedQueue {
            models,
            name,
            ids: Sides { old, new },
            unmoved: models.unmoved.queue(name)?,
        })
    }

    /// A policy that starts to apply is the cause of all else that the queue does differently.
    pub fn differences(self) -> Vec<Found<'t>> {
        if let Some(found) = self.policy_change() {
            return vec![found];
        }
        let all = [
            self.delivery_change(),
            self.expires_change(),
            self.overflow_change().or_else(|| self.refusal_change()),
        ];
        all.into_iter().flatten().collect()
    }

    fn key(self) -> ObjectKey {
        ObjectKey::Queue(self.name.to_owned())
    }

    pub fn location(self, side: Side) -> &'t Location {
        &self.models.sides[side].queues[self.ids[side]]
            .declared
            .location
    }

    /// The settings of both sides, if they differ in `aspect` under some policy that may win.
    fn differing<A: PartialEq>(
        self,
        aspect: impl Fn(&Settings<'t>) -> A,
    ) -> Option<Sides<&'m Settings<'t>>> {
        let resolved = Sides::from_fn(|side| self.models.sides[side].settings(self.ids[side]));
        let firsts = resolved.map(|resolved| resolved.first());
        let olds = resolved.old.options().chain(std::iter::repeat(firsts.old));
        let news = resolved.new.options().chain(std::iter::repeat(firsts.new));
        let count = resolved.iter().map(|side| side.options().count()).max()?;
        let mut pairs = olds
            .zip(news)
            .take(count)
            .map(|(old, new)| Sides { old, new });
        pairs.find(|pair| aspect(pair.old) != aspect(pair.new))
    }

    /// Whether the new definition of the queue differs in `aspect` between the two series.
    fn is_of_series<A: PartialEq>(self, aspect: impl Fn(&Settings<'t>) -> A) -> bool {
        let on_old = self.models.unmoved.settings(self.unmoved).options();
        let on_new = self.models.sides.new.settings(self.ids.new).options();
        !on_old.map(&aspect).eq(on_new.map(&aspect))
    }

    fn policy_change(self) -> Option<Found<'t>> {
        let on_old = &self.models.unmoved.settings(self.unmoved).selection.winners;
        let on_new = &self
            .models
            .sides
            .new
            .settings(self.ids.new)
            .selection
            .winners;
        let wins_on_both = |policy: &Policy| {
            let wins = |winners: &[&Policy]| winners.iter().any(|other| other.name == policy.name);
            wins(on_old) && wins(on_new)
        };
        let mut winners = on_old.iter().chain(on_new).copied();
        let policy = winners
            .find(|policy| policy.definition.contains_key(LOCATOR) && !wins_on_both(policy))?;
        self.differing(|settings| {
            let overflow = settings.length.map(|length| (length, settings.overflow));
            (
                settings.dead_letter,
                settings.ttl,
                settings.expires,
                settings.max_bytes,
                overflow,
            )
        })?;
        let treatments = Sides::from_fn(|side| {
            let winners = &self.models.sides[side]
                .settings(self.ids[side])
                .selection
                .winners;
            let own = winners.iter().find(|winner| winner.name == policy.name);
            Treatment::Policy(own.or(winners.first()).map(|winner| winner.name.clone()))
        });
        Some(Found {
            origin: Origin::Row(Row::LeaderLocatorPolicy),
            treatments,
            policy: Some(policy),
            action: Some(Action::Overflow),
            effect: Effect::Loss,
            remedy: None,
        })
    }

    fn delivery_change(self) -> Option<Found<'t>> {
        let settings = self.differing(|settings| settings.delivery_limit)?;
        let limits = settings.map(|settings| settings.delivery_limit);
        let origin = if self.is_of_series(|settings| settings.delivery_limit) {
            Origin::Row(self.delivery_row())
        } else if limits.map(|limit| limit.is_some()).differ() {
            Origin::Edit
        } else {
            // Another number for a limit changes no fate, and is among the risks if it is lower.
            return None;
        };
        let treatments = Sides::from_fn(|side| match limits[side] {
            None => Treatment::Redelivers,
            Some(limit) => Treatment::GivesUp {
                deliveries: limit.saturating_add(1),
                exchange: (settings[side].dead_letter)
                    .filter(|route| self.models.sides[side].exchange(route.exchange).is_some())
                    .map(|route| route.exchange.to_owned()),
            },
        });
        let new_series = self.models.sides.new.series;
        let remedy = match limits.old {
            Some(limit) => Remedy::Set(self.key(), LIMIT, limit.into()),
            None if new_series.has(Behaviour::NegativeDeliveryLimitIsUnlimited) => {
                Remedy::Set(self.key(), LIMIT, (-1).into())
            }
            None => Remedy::Unset(self.key(), LIMIT.to_owned()),
        };
        Some(Found {
            origin,
            treatments,
            policy: None,
            action: Some(Action::Exhaust),
            effect: effect_of_bounds(limits),
            remedy: (origin != Origin::Edit).then_some(remedy),
        })
    }

    fn delivery_row(self) -> Row {
        let model = self.models.sides.new;
        let resolved = model.settings(self.ids.new);
        let mut policies = resolved
            .selection
            .winners
            .iter()
            .chain(&resolved.operator.winners);
        let has_policy = policies.any(|policy| policy.definition.contains_key("delivery-limit"));
        match model.queues[self.ids.new].declared.arguments.get(LIMIT) {
            None if has_policy => Row::NegativeLimit,
            None => Row::DefaultDeliveryLimit,
            Some(Value::Number(number)) => match number.as_f64() {
                Some(limit) if limit >= 0.0 => Row::LimitAsFloat,
                _ if has_policy => Row::NegativeLimitBesidePolicy,
                _ => Row::NegativeLimit,
            },
            Some(_) => Row::LimitAsString,
        }
    }

    /// An edit of `expires` is a risk, and no finding.
    fn expires_change(self) -> Option<Found<'t>> {
        let times = self
            .differing(|settings| settings.expires)?
            .map(|settings| settings.expires);
        if !self.is_of_series(|settings| settings.expires) {
            return None;
        }
        let policy_wins = Row::ExpiresBesidePolicy
            .before()
            .contains(self.models.sides.new.series);
        Some(Found {
            origin: Origin::Row(Row::ExpiresBesidePolicy),
            treatments: times.map(Treatment::Expires),
            policy: None,
            action: None,
            effect: effect_of_bounds(times),
            remedy: times.old.map(|time| {
                if policy_wins {
                    Remedy::OwnPolicy(self.key(), "expires", time.into())
                } else {
                    Remedy::Set(self.key(), "x-expires", time.into())
                }
            }),
        })
    }

    /// Apart from a policy that starts to apply, only an edit can cause this.
    fn overflow_change(self) -> Option<Found<'t>> {
        let drops =
            |settings: &Settings<'t>| settings.departure(Action::Overflow) != Departure::Stays;
        let drops = self.differing(drops)?.map(drops);
        Some(Found {
            origin: Origin::Edit,
            treatments: drops.map(Treatment::DropsHead),
            policy: None,
            action: Some(Action::Overflow),
            effect: if drops.new {
                Effect::SilentLoss
            } else {
                Effect::Gain
            },
            remedy: None,
        })
    }

    /// No message leaves a queue that refuses publishes, so no step can show this.
    fn refusal_change(self) -> Option<Found<'t>> {
        let refuses = |settings: &Settings<'t>| settings.length.is_some() && !settings.drops_head();
        let refuses = self.differing(refuses)?.map(refuses);
        Some(Found {
            origin: Origin::Edit,
            treatments: refuses.map(Treatment::RefusesWhenFull),
            policy: None,
            action: None,
            effect: if refuses.new {
                Effect::Loss
            } else {
                Effect::Gain
            },
            remedy: None,
        })
    }
}

/// A bound that is new or lower takes messages sooner.
fn effect_of_bounds(bounds: Sides<Option<i64>>) -> Effect {
    if bounds.new.unwrap_or(i64::MAX) < bounds.old.unwrap_or(i64::MAX) {
        Effect::SilentLoss
    } else {
        Effect::Gain
    }
}

impl Treatment {
    /// Whether one sentence describes both.
    fn is_like(&self, other: &Treatment) -> bool {
        match (self, other) {
            (
                Treatment::GivesUp {
                    deliveries,
                    exchange,
                },
                Treatment::GivesUp {
                    deliveries: as_many,
                    exchange: other,
                },
            ) => deliveries == as_many && exchange.is_some() == other.is_some(),
            (Treatment::Policy(_), Treatment::Policy(_))
            | (Treatment::Expires(_), Treatment::Expires(_)) => true,
            _ => self == other,
        }
    }
}

impl Found<'_> {
    pub fn is_like(&self, other: &Found) -> bool {
        let is_alike = |side: Side| self.treatments[side].is_like(&other.treatments[side]);
        self.origin == other.origin
            && self.effect == other.effect
            && self.policy.map(|policy| &policy.name) == other.policy.map(|policy| &policy.name)
            && Side::BOTH.into_iter().all(is_alike)
    }
}
