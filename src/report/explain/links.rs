//! Words for what links do with a message.

use crate::{
    analysis::{
        caveat::{LinkNote, LinkNoteKind},
        explain::LinkMet,
    },
    model::{UncertaintyCause, links::CrossingResult},
    report::phrases::{self, with_place},
    text::{count, shown},
};

/// `shovel replay (definitions.json:40)`
pub(super) fn placed(link: &LinkMet) -> String {
    with_place(phrases::link(&link.name), Some(&link.location))
}

/// Finishes the sentence "the link ...".
pub(super) fn result(link: &LinkMet, result: &CrossingResult) -> String {
    let to = match &link.destination {
        Some(vhost) => format!(" to {vhost}"),
        None => String::new(),
    };
    match result {
        CrossingResult::Delivered => format!("takes it{to}"),
        CrossingResult::Lost(obstacle) => {
            format!("takes it{to} and loses it: {}", phrases::obstacle(obstacle))
        }
        CrossingResult::Blocked(obstacle) => format!(
            "cannot pass it on{to}, so it stays and blocks the link: {}",
            phrases::obstacle(obstacle)
        ),
        CrossingResult::Exhausted => {
            format!("tries to take it{to}, and is nacked until the delivery limit is reached")
        }
        CrossingResult::NotRunning => {
            let fault = link.fault.as_ref().map(phrases::link_fault);
            format!("cannot start: {}", fault.unwrap_or_default())
        }
        CrossingResult::HopLimit => format!(
            "does not take it: its max-hops allows {}",
            count(link.max_hops, "link")
        ),
        CrossingResult::AlreadyVisited => {
            "does not take it back to a vhost that it has left".into()
        }
        CrossingResult::WaitsForConsumer => {
            format!("moves it{to} only while the queue there has a consumer and is empty")
        }
        CrossingResult::Loops => "gets it back, so that it loops for ever".into(),
        CrossingResult::Unknown(uncertainty) => match &uncertainty.cause {
            UncertaintyCause::Link { link: name, doubt } if **name == link.name => {
                phrases::link_doubt(doubt)
            }
            _ => format!("takes it{to}"),
        },
    }
}

/// The name of a result in JSON.
pub(super) fn result_name(result: &CrossingResult) -> &'static str {
    match result {
        CrossingResult::Delivered => "delivered",
        CrossingResult::Lost(_) => "lost",
        CrossingResult::Blocked(_) => "blocked",
        CrossingResult::Exhausted => "exhausted",
        CrossingResult::NotRunning => "not-running",
        CrossingResult::HopLimit | CrossingResult::AlreadyVisited => "not-taken",
        CrossingResult::WaitsForConsumer => "needs-consumer",
        CrossingResult::Loops => "loops",
        CrossingResult::Unknown(_) => "unpredictable",
    }
}

/// What is said beside the verdict of a case.
pub fn note(note: &LinkNote) -> String {
    let link = with_place(phrases::link(&note.link), Some(&note.location));
    match &note.kind {
        LinkNoteKind::NotRun => {
            format!("the message meets {link}, which is not followed; `links = true` follows it")
        }
        LinkNoteKind::NotRunAndUnresolved => format!(
            "the message meets {link} if that link's source is this vhost; [hosts] and \
             `links = true` settle that"
        ),
        LinkNoteKind::DependsOnConsumers => format!(
            "the message meets {link}, which depends on consumers: it moves the message only \
             while the downstream queue has one"
        ),
        LinkNoteKind::UncheckedUser(user) => format!(
            "{link} logs in as {}, whose rights are not checked, as the sources list no permissions",
            shown(user)
        ),
    }
}
