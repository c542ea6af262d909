//! The priority of a policy.

use serde::{Deserialize, Serialize};
use serde_json::Number;
use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
};

/// RabbitMQ takes a fraction as well as a whole number, and compares them by value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Priority(pub Number);

impl Priority {
    fn value(&self) -> f64 {
        // Adding zero turns -0.0 into 0.0.
        self.0.as_f64().unwrap_or_default() + 0.0
    }
}

impl Default for Priority {
    fn default() -> Priority {
        Priority(0.into())
    }
}

impl Ord for Priority {
    fn cmp(&self, other: &Priority) -> Ordering {
        // Large whole numbers can differ by less than a float can tell.
        let exactly = || {
            self.0
                .as_i128()
                .zip(other.0.as_i128())
                .map_or(Ordering::Equal, |(a, b)| a.cmp(&b))
        };
        self.value().total_cmp(&other.value()).then_with(exactly)
    }
}

impl PartialOrd for Priority {
    fn partial_cmp(&self, other: &Priority) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Priority {
    fn eq(&self, other: &Priority) -> bool {
        self.cmp(other) == Ordering::Equal
    }
}

impl Eq for Priority {}

impl Hash for Priority {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value().to_bits().hash(state);
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
