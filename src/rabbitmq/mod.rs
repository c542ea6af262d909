//! Facts about RabbitMQ, as tables by series and queue type.
//!
//! Each fact stands here once. The model, the lint rules and the engine ask these tables, and
//! hold no list of settings and no comparison of versions of their own.

pub mod exchange_types;
pub mod headers;
pub mod housekeeping;
pub mod links;
mod message;
pub mod mqtt;
pub mod names;
pub mod permissions;
pub mod plugins;
pub mod policy_pattern;
pub mod policy_targets;
mod queue_types;
mod series;
pub mod settings;
pub mod upgrade;
pub mod values;

pub use message::{
    Action, Fate, HIGHEST_NORMAL_PRIORITY, MAX_EXPIRATION_MS, Outcome, max_message_size,
};
pub use names::{MAX_NAME, PREDECLARED};
pub use policy_pattern::PolicyPattern;
pub use queue_types::QueueType;
pub use series::{Behaviour, Series, SeriesRange};
