//! What a draft's comments, and the warnings of `init`, say to the person who reviews it.

use crate::{
    analysis::draft::{
        DraftedCase, Ending, LinkNote, LinkTrouble, Obstacle, Origin, OriginKind, Purpose,
    },
    rabbitmq::MAX_NAME,
    report::{lint::recorded::why_unknown, phrases},
    source::Location,
    topology::formats::asyncapi::{Direction, Gap, GapCause, MADE_UP_WORD, MAX_KEYS},
};

/// The comments above a case that is not commented out.
pub(super) fn of_case(drafted: &DraftedCase) -> Vec<String> {
    let mut notes = Vec::new();
    if drafted.is_known_and_unroutable() {
        notes.push(format!(
            "REVIEW: this {} reaches no queue.",
            known_message(drafted)
        ));
    } else if drafted.is_lost {
        notes.push("REVIEW: the message is lost, and no publisher is told.".to_owned());
    } else if drafted.purpose == Purpose::Known && matches!(drafted.ending, Ending::CaughtBy(_)) {
        notes.push(format!(
            "REVIEW: this {} matches no binding, and only an alternate exchange takes it.",
            known_message(drafted)
        ));
    }
    if let Some(note) = &drafted.link_note {
        notes.push(link_note(note));
    }
    if drafted.needs_delay_plugin {
        let note =
            "A live check holds this case unless the broker has the plugin for x-delayed-message.";
        notes.push(note.to_owned());
    }
    notes
}

/// The warning for a known message that reaches no queue, or whose route is not known.
pub fn warning(drafted: &DraftedCase) -> Option<String> {
    let place = &drafted.origin.as_ref()?.location;
    let subject = format!(
        "{place}: the {} {}",
        known_message(drafted),
        drafted.case.message
    );
    match &drafted.obstacle {
        Some(why) if drafted.purpose == Purpose::Known => {
            Some(format!("{subject} gets no case, since {}", obstacle(why)))
        }
        _ if drafted.is_known_and_unroutable() => Some(format!(
            "{subject} reaches no queue; its case is marked REVIEW"
        )),
        _ => None,
    }
}

fn known_message(drafted: &DraftedCase) -> &'static str {
    match drafted.origin.as_ref().map(|origin| &origin.kind) {
        Some(OriginKind::Documented { .. }) => "documented message",
        Some(OriginKind::Recorded) | None => "recorded message",
    }
}

pub(super) fn origin(origin: &Origin) -> String {
    let OriginKind::Documented {
        direction,
        made_up,
        is_exchange_guessed,
    } = &origin.kind
    else {
        return format!("Recorded in {}.", origin.location.file);
    };
    let what = match direction {
        Some(Direction::Sends) => "Sent by the application, as documented",
        Some(Direction::Receives) => "Received by the application, as documented",
        None => "Documented",
    };
    let mut text = format!("{what} at {}.", origin.location);
    if !made_up.is_empty() {
        text += &format!(
            " The word `{MADE_UP_WORD}` stands for {}.",
            made_up.join(" and ")
        );
    }
    if *is_exchange_guessed {
        text += " The document names no exchange, so this one is a guess.";
    }
    text
}

pub(super) fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Uncertain(uncertainty) => phrases::uncertainty_with_place(uncertainty),
        Obstacle::TwoCopies { queue } => {
            format!("{queue} gets two copies, which no case can expect")
        }
        Obstacle::NotRecorded(cause) => {
            let unknown = why_unknown(cause);
            format!("{}; {}", unknown.why, unknown.fix)
        }
        Obstacle::Rerouted(link) => format!(
            "{} changes where this message goes, and cannot be followed; \
             `routeproof explain` says why",
            phrases::link(link)
        ),
    }
}

fn link_note(note: &LinkNote) -> String {
    let link = phrases::link(&note.link);
    let not_run = "This case does not run it.";
    match &note.trouble {
        LinkTrouble::Loses(obstacle) => {
            format!(
                "REVIEW: {link} loses the message: {}.",
                phrases::obstacle(obstacle)
            )
        }
        LinkTrouble::IsBlocked(obstacle) => format!(
            "REVIEW: {link} cannot deliver the message: {}. {not_run}",
            phrases::obstacle(obstacle)
        ),
        LinkTrouble::CannotStart(fault) => {
            format!(
                "REVIEW: {link} cannot start: {}. {not_run}",
                phrases::link_fault(fault)
            )
        }
        LinkTrouble::IsUnpredictable(uncertainty) => format!(
            "The message meets {link}, beyond which its way is not known: {}. {not_run}",
            phrases::uncertainty(uncertainty)
        ),
        LinkTrouble::IsNotFollowed => format!("The message meets {link}. {not_run}"),
    }
}

pub fn gap(gap: &Gap) -> String {
    let what = match &gap.cause {
        GapCause::Reference => {
            "has no case, since this $ref leads to another file or to nothing; bundle the document \
             into one file"
                .to_owned()
        }
        GapCause::NoKey => "has no case, since the document gives no routing key for it".to_owned(),
        GapCause::NoValue(name) => {
            format!("has no case, since {{{name}}} has no enum, default or example")
        }
        GapCause::TooManyKeys => format!("has cases for only the first {MAX_KEYS} of its keys"),
        GapCause::KeyTooLong => {
            format!("has no case, since AMQP allows a name only {MAX_NAME} bytes")
        }
        GapCause::OtherVhost(vhost) => {
            format!("has no case, since it is in the vhost {vhost}, for which none are drafted")
        }
        GapCause::NoVhost => {
            "has no case, since no vhost has its exchange or queue; choose one with --vhost"
                .to_owned()
        }
    };
    format!("{}: `{}` {what}", gap.location, gap.channel)
}

pub fn partial_recording(location: &Location) -> String {
    format!(
        "{} is a partial recording, so it may lack messages and declarations; record it again",
        location.file
    )
}
