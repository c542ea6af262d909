//! The message headers that RabbitMQ reads or writes, and the arguments of a headers binding.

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
