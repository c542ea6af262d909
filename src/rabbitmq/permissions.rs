//! How RabbitMQ reads a user's permissions.
//!
//! Each is a regular expression, which is matched as a policy's pattern is.

use super::{Behaviour, Series};

/// The name by which a permission covers the default exchange.
const DEFAULT_EXCHANGE: &str = "amq.default";

/// A user with this tag may set `user_id` to any name.
pub const IMPERSONATOR: &str = "impersonator";

/// In a topic permission it stands for the id of an MQTT client. Over AMQP it stays as it is.
pub const CLIENT_ID: &str = "{client_id}";

/// Where [`Behaviour::TopicVariablesAreEscaped`] starts, for those who know a broker's whole version.
pub const FIRST_VERSION_THAT_ESCAPES: [u32; 3] = [4, 2, 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Right {
    Configure,
    Write,
    Read,
}

impl Right {
    pub fn name(self) -> &'static str {
        match self {
            Right::Configure => "configure",
            Right::Write => "write",
            Right::Read => "read",
        }
    }
}

/// The name against which a permission is matched for this exchange.
pub fn exchange_name(exchange: &str) -> &str {
    if exchange.is_empty() {
        DEFAULT_EXCHANGE
    } else {
        exchange
    }
}

/// The pattern that is matched. An empty one does not match everything, but only the empty name.
pub fn effective_pattern(written: &str) -> &str {
    if written.is_empty() { "^$" } else { written }
}

/// The pattern of a topic permission, with `{username}` and `{vhost}` filled in.
pub fn expanded_topic_pattern(written: &str, user: &str, vhost: &str, series: Series) -> String {
    let filling = |text: &str| {
        if series.has(Behaviour::TopicVariablesAreEscaped) {
            escaped(text)
        } else {
            text.to_owned()
        }
    };
    effective_pattern(written)
        .replace("{username}", &filling(user))
        .replace("{vhost}", &filling(vhost))
}

/// A pattern that matches only `text`, as the broker writes it.
pub fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if r"\^$.|?*+()[]{}".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
