//! The messages that applications are known to send, from recordings and from documentation.

use crate::{
    analysis::recorded::{self, Cause, RecordedRoute, Router, Unknown, temporary_queues},
    contract::Message,
    model::Model,
    source::Location,
    topology::formats::asyncapi::Direction,
};
use serde_json::Value;
use std::collections::HashSet;

pub struct KnownMessage {
    pub message: Message,
    pub origin: Origin,
    /// What its route depends on, and its recording did not keep.
    pub doubt: Option<Cause>,
}

/// How a message is known.
#[derive(Clone, Debug)]
pub struct Origin {
    pub location: Location,
    pub kind: OriginKind,
}

#[derive(Clone, Debug)]
pub enum OriginKind {
    Recorded,
    Documented {
        direction: Option<Direction>,
        /// The parameters and wildcards of its key for which a word was made up.
        made_up: Vec<String>,
        /// Whether the document names no exchange, so that one was chosen from the topology.
        is_exchange_guessed: bool,
    },
}

/// What the recordings saw in the vhost of `model`, but for messages to temporary queues alone.
pub fn recorded_messages(model: &Model) -> Vec<KnownMessage> {
    let publishes = &model.topology.recorded.publishes;
    if publishes.is_empty() {
        return Vec::new();
    }
    let router = Router::new(model);
    let temporary = temporary_queues(model.topology);
    let tested_for_presence = headers_tested_for_presence(model);
    let mut known = Vec::new();
    for publish in publishes {
        let route = router.route(publish);
        if is_for_temporary_queues(model, &route, &temporary) {
            continue;
        }
        let mut message = recorded::message(publish);
        for name in &publish.headers_not_kept {
            if tested_for_presence.contains(name.as_str()) {
                message.headers.insert(name.clone(), Value::Null);
            }
        }
        let mut unknowns = route.unknowns.iter();
        let not_kept = unknowns.find(|unknown| !matches!(unknown, Unknown::Model(_)));
        known.push(KnownMessage {
            message,
            origin: Origin {
                location: publish.location.clone(),
                kind: OriginKind::Recorded,
            },
            doubt: not_kept.map(|unknown| Cause::of(model, unknown)),
        });
    }
    known
}

fn is_for_temporary_queues(
    model: &Model,
    route: &RecordedRoute,
    temporary: &HashSet<&str>,
) -> bool {
    let queues = &route.possible.queues;
    let is_temporary = |&queue: &usize| temporary.contains(model.queues[queue].name);
    (route.reaches_temporary_queue || !queues.is_empty()) && queues.iter().all(is_temporary)
}

/// A binding's argument without a value asks only that the header be there.
fn headers_tested_for_presence<'t>(model: &Model<'t>) -> HashSet<&'t str> {
    let bindings = model.topology.bindings.iter();
    let arguments = bindings.flat_map(|binding| &binding.arguments);
    arguments
        .filter(|(_, value)| value.is_null())
        .map(|(name, _)| name.as_str())
        .collect()
}
