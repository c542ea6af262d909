//! The values that RabbitMQ takes for a setting.

use serde_json::Value;

/// A `message-ttl` from here on, which is about 292 years, is taken to crash a classic queue as soon
/// as a message has to wait in it, since an Erlang timer holds little more. RabbitMQ refuses such a
/// TTL as a queue's argument, but takes it in a policy.
pub const TTL_THAT_CRASHES_MS: i64 = 9_200_000_000_000;

/// What the value of an argument or a policy key must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    Text,
    Flag,
    /// A stream's `max-age`, such as `7D`.
    Age,
    WholeNumber,
    AtLeast(i64),
    /// Both ends are included.
    Between(i64, i64),
    OneOf(&'static [&'static str]),
    /// A list of strings that is not empty.
    Names,
    /// What the broker takes is not known here, so no value is reported as refused.
    Unchecked,
}

impl Rule {
    pub fn accepts(self, value: &Value) -> bool {
        let is_within = |low, high| {
            value
                .as_i64()
                .is_some_and(|number| (low..=high).contains(&number))
        };
        match self {
            Rule::Text => value.is_string(),
            Rule::Flag => value.is_boolean(),
            Rule::Age => value.as_str().and_then(MaxAge::parse).is_some(),
            Rule::WholeNumber => value.is_i64(),
            Rule::AtLeast(low) => is_within(low, i64::MAX),
            Rule::Between(low, high) => is_within(low, high),
            Rule::OneOf(words) => words.iter().any(|word| value == word),
            Rule::Names => value
                .as_array()
                .is_some_and(|names| !names.is_empty() && names.iter().all(Value::is_string)),
            Rule::Unchecked => true,
        }
    }
}

/// How long a stream keeps its messages.
#[derive(Clone, Copy, Debug)]
pub struct MaxAge {
    pub amount: u64,
    /// One of `Y`, `M`, `D`, `h`, `m` and `s`.
    unit: char,
}

impl MaxAge {
    pub fn parse(text: &str) -> Option<MaxAge> {
        let unit = text.chars().next_back()?;
        let digits = text.strip_suffix(['Y', 'M', 'D', 'h', 'm', 's'])?;
        if digits.starts_with('+') {
            return None;
        }
        let amount = digits.parse().ok().filter(|amount| *amount > 0)?;
        Some(MaxAge { amount, unit })
    }

    /// RabbitMQ counts 30 days for a month, and 365 for a year.
    pub fn seconds(self) -> u64 {
        const DAY: u64 = 86_400;
        let seconds_per_unit = match self.unit {
            'Y' => 365 * DAY,
            'M' => 30 * DAY,
            'D' => DAY,
            'h' => 3_600,
            'm' => 60,
            _ => 1,
        };
        self.amount.saturating_mul(seconds_per_unit)
    }

    pub fn is_in_hours_or_less(self) -> bool {
        matches!(self.unit, 'h' | 'm' | 's')
    }
}
