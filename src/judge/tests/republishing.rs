//! When an attempt may be sent again.

use super::*;
use crate::{
    error::ErrorKind,
    judge::{
        may_republish,
        republish::{Obstacle, first_obstacle},
    },
};

fn refused() -> Answer {
    Answer::ChannelClosed {
        code: 404,
        text: "NOT_FOUND".into(),
    }
}

fn not_sent() -> Answer {
    Answer::NotSent("down".into())
}

/// Attempts with these answers, each a republish of the one before it.
fn chain(answers: impl IntoIterator<Item = Answer>) -> History {
    let mut history = History::default();
    for answer in answers {
        let mut intent = intent(None);
        intent.republish_of = history.attempts.last().map(Attempt::id);
        history.attempts.push(Attempt::new(intent, answer));
    }
    history
}

/// What stands in the way of sending the first attempt again.
fn obstacle(history: &History) -> Option<Obstacle> {
    let first = &history.attempts[0];
    let obstacle = first_obstacle(history, first.id()).map(|(_, obstacle)| obstacle);
    assert_eq!(may_republish(history, first).is_ok(), obstacle.is_none());
    obstacle
}

#[test]
fn only_a_known_failure_may_be_sent_again() {
    let after = |answer| obstacle(&chain([answer]));
    assert_eq!(after(refused()), None);
    assert_eq!(after(Answer::Confirmed), Some(Obstacle::Accepted));
    assert_eq!(after(Answer::Nacked), Some(Obstacle::MayHaveArrived));
    let cut = Answer::Unknown("cut".into());
    assert_eq!(after(cut), Some(Obstacle::MayHaveArrived));
    assert_eq!(after(not_sent()), Some(Obstacle::NeverSent));
}

#[test]
fn a_republish_of_a_republish_counts_too() {
    let after = |last| obstacle(&chain([refused(), refused(), last]));
    assert_eq!(after(refused()), None);
    assert_eq!(after(not_sent()), None);
    assert_eq!(after(Answer::Confirmed), Some(Obstacle::RepublishAccepted));
    assert_eq!(after(Answer::Nacked), Some(Obstacle::MayHaveArrived));
}

#[test]
fn the_attempts_of_another_message_do_not_count() {
    let mut history = chain([refused()]);
    let other = chain([Answer::Nacked, Answer::Confirmed]);
    history.attempts.extend(other.attempts);
    assert_eq!(obstacle(&history), None);
}

#[test]
fn an_attempt_that_was_found_is_not_sent_again() {
    let mut history = chain([Answer::Nacked]);
    history.records.push(Record::Resolved {
        publish_attempt_id: history.attempts[0].id(),
    });
    assert_eq!(obstacle(&history), Some(Obstacle::Found));
}

#[test]
fn naming_an_accepted_attempt_is_bad_input_and_any_other_refusal_is_a_hold() {
    for (answer, kind) in [
        (Answer::Confirmed, ErrorKind::BadInput),
        (Answer::Nacked, ErrorKind::NoAnswer),
    ] {
        let history = chain([answer]);
        let error = may_republish(&history, &history.attempts[0]).unwrap_err();
        assert_eq!(ErrorKind::of(&error), kind);
    }
}
