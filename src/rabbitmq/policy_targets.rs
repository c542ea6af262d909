//! The objects that a policy can apply to, and the values of `apply-to` that select them.

use super::{QueueType, Series, settings};

pub const APPLY_TO_VALUES: &[&str] = &[
    "all",
    "exchanges",
    "queues",
    "classic_queues",
    "quorum_queues",
    "streams",
];

/// The `apply-to` that the management API shows for an operator policy that was imported without
/// one. It selects nothing.
pub const APPLY_TO_NOTHING: &str = "undefined";

/// The sort of object for which a policy is being chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PolicyTarget {
    Exchange,
    /// The type is `None` for one that RabbitMQ itself does not have.
    Queue(Option<QueueType>),
}

impl PolicyTarget {
    /// Whether a policy with this `apply-to` is a candidate for such an object.
    pub fn is_selected_by(self, apply_to: &str) -> bool {
        match apply_to {
            "all" => true,
            "exchanges" => self == PolicyTarget::Exchange,
            "queues" => self != PolicyTarget::Exchange,
            "classic_queues" => self == PolicyTarget::Queue(Some(QueueType::Classic)),
            "quorum_queues" => self == PolicyTarget::Queue(Some(QueueType::Quorum)),
            "streams" => self == PolicyTarget::Queue(Some(QueueType::Stream)),
            _ => false,
        }
    }

    /// Whether a policy that has this key is passed over, whole. No key does that for an exchange.
    pub fn is_disqualified_by(self, policy_key: &str, series: Series) -> bool {
        match self {
            PolicyTarget::Queue(Some(queue_type)) => {
                settings::is_unsupported_key(policy_key, queue_type, series)
            }
            PolicyTarget::Queue(None) | PolicyTarget::Exchange => false,
        }
    }

    /// Whether this policy key means anything to such an object.
    pub fn is_affected_by(self, policy_key: &str) -> bool {
        match self {
            PolicyTarget::Exchange => settings::affects_exchanges(policy_key),
            PolicyTarget::Queue(_) => settings::affects_queues(policy_key),
        }
    }
}
