//! Finds a message that comes to a queue on both sides, and takes a step with it there.

use crate::{
    analysis::diff::{change::Example, sides::Sides},
    contract::Message,
    model::{BindingId, ExchangeKind, Model},
    rabbitmq::{Action, Fate, MAX_NAME},
};
use std::collections::BTreeSet;

/// How many bindings of a queue are tried, before the default exchange is.
const BINDINGS_TRIED: usize = 4;

/// How many copies the examples of a vhost may make by bindings. One publish can reach every queue,
/// so without a limit the examples would grow with the square of their number.
const MAX_COPIES: usize = 200_000;

#[derive(Default)]
pub struct Examples {
    copies: usize,
}

impl Examples {
    /// A message that comes by a binding is preferred, since its key decides where it is
    /// dead-lettered. `None` if a side cannot be predicted.
    pub fn of(&mut self, models: Sides<&Model>, queue: &str, action: Action) -> Option<Example> {
        let model = models.old;
        let incoming = &model.queues[model.queue(queue)?].incoming;
        for &binding in incoming.iter().take(BINDINGS_TRIED) {
            if self.copies < MAX_COPIES
                && let Some(example) =
                    self.follow(models, &message_for(model, binding), queue, action)
            {
                return Some(example);
            }
        }
        self.follow(models, &Message::new("", queue), queue, action)
    }

    fn follow(
        &mut self,
        models: Sides<&Model>,
        message: &Message,
        queue: &str,
        action: Action,
    ) -> Option<Example> {
        let steps = [(action, queue)];
        let journeys = models.map(|model| model.travel(message, steps, None));
        let hops = || journeys.iter().flat_map(|journey| &journey.hops);
        self.copies += hops().map(|hop| hop.copies.len()).sum::<usize>();
        if message.key.len() > MAX_NAME
            || hops().any(|hop| hop.uncertainty_when_alone().is_some() || hop.fate == Fate::NoCopy)
        {
            return None;
        }
        Some(Example {
            cases: Sides::from_fn(|side| models[side].case_for(message, &steps, &journeys[side])),
            fates: Sides::from_fn(|side| {
                journeys[side]
                    .hops
                    .last()
                    .map_or(Fate::Moved, |hop| hop.fate)
            }),
            not_followed_through: BTreeSet::new(),
            recorded_at: None,
        })
    }
}

/// A plain message that the binding is likely to match.
fn message_for(model: &Model, binding: BindingId) -> Message {
    let edge = &model.bindings[binding];
    let declared = edge.declared;
    let mut message = Message::new(&declared.source, &declared.routing_key);
    match model.exchanges[edge.from].kind {
        ExchangeKind::Topic => {
            let words = declared.routing_key.split('.');
            let filled = words.map(|word| {
                if matches!(word, "*" | "#") {
                    "any"
                } else {
                    word
                }
            });
            message.key = Vec::from_iter(filled).join(".");
        }
        ExchangeKind::Headers => {
            message.headers = declared.arguments.clone();
            message.headers.retain(|name, _| !name.starts_with("x-"));
        }
        _ => {}
    }
    message
}
