//! The message headers that RabbitMQ reads or writes, and the arguments of a headers binding.

use serde_json::Value;

/// Further routing keys, which consumers see.
pub const CC: &str = "CC";
/// Further routing keys, which the broker removes before it matches headers.
pub const BCC: &str = "BCC";
/// Each must be an array, or the broker closes the channel.
pub const EXTRA_KEY_HEADERS: [&str; 2] = [CC, BCC];

/// The argument of a headers binding that says how the other arguments are compared.
pub const X_MATCH: &str = "x-match";
/// Its values. Without `-with-x`, arguments that start with `x-` are not compared.
pub const X_MATCH_MODES: &[&str] = &["all", "any", "all-with-x", "any-with-x"];

/// Whether the broker writes this header when it dead-letters a message.
pub fn is_set_by_dead_lettering(name: &str) -> bool {
    name == "x-death" || name.starts_with("x-first-death-") || name.starts_with("x-last-death-")
}

/// For how many milliseconds a delayed-message exchange holds a message back.
pub const X_DELAY: &str = "x-delay";

/// What a delayed-message exchange makes of the `x-delay` header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delay {
    /// It routes the message at once.
    None,
    Milliseconds(u32),
    /// The header is text that is no whole number, on which the plugin crashes.
    Unreadable,
}

impl Delay {
    /// A delay that is not positive, or is past Erlang's longest timer, counts as none.
    pub fn of(header: Option<&Value>) -> Delay {
        let milliseconds = match header {
            Some(Value::Number(number)) => number.as_f64().unwrap_or(0.0) as i128,
            Some(Value::String(text)) => match text.parse() {
                Ok(number) => number,
                Err(_) => return Delay::Unreadable,
            },
            _ => 0,
        };
        match u32::try_from(milliseconds) {
            Ok(0) | Err(_) => Delay::None,
            Ok(milliseconds) => Delay::Milliseconds(milliseconds),
        }
    }
}
