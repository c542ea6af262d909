//! Words for why the result of a case proves nothing.

use crate::{
    analysis::caveat::CaveatCause,
    report::phrases::{self, early_deletion, uncertainty_with_place, with_place},
    text::{count, queue_list, shown},
};

pub fn cause(cause: &CaveatCause) -> String {
    match cause {
        CaveatCause::Chance(uncertainty)
        | CaveatCause::Race(uncertainty)
        | CaveatCause::Link(uncertainty) => uncertainty_with_place(uncertainty),
        CaveatCause::Choice(left) => {
            let text = uncertainty_with_place(&left.uncertainty);
            match &left.counterexample {
                Some(queues) => format!(
                    "{text}; with one choice the message reaches {}, and the case fails. \
                     `one_of` allows any one of several queues",
                    queue_list(queues)
                ),
                None => text,
            }
        }
        CaveatCause::ChanceMayFollow { unmodelled, chance } => format!(
            "{}, and beyond it {}",
            uncertainty_with_place(unmodelled),
            uncertainty_with_place(chance)
        ),
        CaveatCause::DeletedBeforeTtl {
            queue,
            deletion,
            location,
        } => {
            let fate = match deletion {
                Some(deletion) => early_deletion(*deletion),
                None => {
                    "may be deleted before its TTL has passed, depending on which policy applies"
                        .into()
                }
            };
            let text = with_place(format!("{} {fate}", shown(queue)), Some(location));
            format!("{text}; the clone raises `expires`, and cannot show that loss")
        }
        CaveatCause::TtlCrashesQueue { queue, location } => {
            let text = format!(
                "a policy gives {} a message-ttl of centuries, which crashes a classic queue",
                shown(queue)
            );
            with_place(text, Some(location))
        }
        CaveatCause::NoRoom {
            queue,
            max_bytes,
            location,
        } => {
            let text = format!(
                "{} has a max-length-bytes of {}, so it loses or refuses every longer message",
                shown(queue),
                count(*max_bytes as usize, "byte")
            );
            with_place(text, Some(location))
        }
        CaveatCause::LinkChangesRouting {
            link,
            location,
            outcome,
            queues,
        } => {
            let link = match link {
                Some(link) => with_place(phrases::link(link), location.as_ref()),
                None => "what a link declares".into(),
            };
            let outcome = outcome.map(|outcome| format!("be {} and to ", outcome.name()));
            format!(
                "{link} changes this route: while it runs, the message is predicted to {}reach {} \
                 in this vhost. Add `links = true` to test that",
                outcome.unwrap_or_default(),
                queue_list(queues)
            )
        }
        CaveatCause::Delayed {
            exchange,
            milliseconds,
        } => format!(
            "{exchange} holds the message back for {milliseconds} ms, and a run does not wait for \
             that; without x-delay it takes the same bindings at once"
        ),
    }
}
