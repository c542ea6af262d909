//! Drills whose fault lies in the topology.

use super::{
    Exercise,
    catalog::{Drill, EXCHANGE, case},
};
use crate::{
    contract::Step,
    engine::{gate::DEAD_LETTER_WAIT, journey, publish::Pool, stage::Stage, watch::Watch},
    history::Record,
    judge::may_republish,
    rabbitmq::{Action, Outcome},
};
use anyhow::Result;

const RETRY_CAP: usize = 3;

pub async fn nack(exercise: &mut Exercise<'_>) -> Result<()> {
    let link = exercise.connect().await?;
    exercise
        .publish(
            &link,
            &case("the queue fills up", "full", Outcome::Confirmed, &["full"]),
            None,
        )
        .await?;
    let refused = match exercise.drill {
        Drill::Nack => case("the full queue refuses", "full", Outcome::Nacked, &[]),
        _ => case(
            "one of two queues refuses",
            "both",
            Outcome::Nacked,
            &["healthy"],
        ),
    };
    let attempt = exercise.publish(&link, &refused, None).await?;
    exercise.fact("decision", "hold", attempt.decision.name());
    // A nack does not wait for the other queue, so it is no barrier.
    tokio::time::sleep(DEAD_LETTER_WAIT).await;
    link.close().await;
    Ok(())
}

pub async fn removed_binding(exercise: &mut Exercise<'_>) -> Result<()> {
    let (link, binding) = (exercise.connect().await?, [EXCHANGE, "work", "work"]);
    let first = exercise
        .publish(
            &link,
            &case("with the binding", "work", Outcome::Confirmed, &["work"]),
            None,
        )
        .await?;
    exercise.fact("decision", "accept", first.decision.name());

    exercise.replica.sandbox.set_binding(binding, false).await?;
    let failed = exercise
        .publish(
            &link,
            &case("without it", "work", Outcome::Returned, &[]),
            None,
        )
        .await?;
    exercise.fact("decision", "repair", failed.decision.name());

    exercise.replica.sandbox.set_binding(binding, true).await?;
    let journal = exercise.replica.session.journal;
    let is_allowed = may_republish(&journal.history(), &failed).is_ok();
    exercise.fact("republish is allowed", true, is_allowed);
    let repaired = case(
        "republished after the repair",
        "work",
        Outcome::Confirmed,
        &["work"],
    );
    let last = exercise
        .publish(&link, &repaired, Some(&failed.intent))
        .await?;
    exercise.fact("decision", "accept", last.decision.name());
    let kept = journal
        .history()
        .attempts
        .iter()
        .filter(|row| [first.id(), failed.id(), last.id()].contains(&row.id()))
        .count();
    exercise.fact("attempts in the ledger", 3, kept);
    link.close().await;
    Ok(())
}

/// Plays a consumer that rejects a message until `x-death` says that it has been rejected often enough, then parks it.
pub async fn retry_cap(exercise: &mut Exercise<'_>) -> Result<()> {
    let step = |action, from: &str, to: &str| Step::new(action, from, vec![to.into()]);
    let lap = [
        step(Action::Reject, "work", "wait"),
        step(Action::Expire, "wait", "work"),
    ];
    let mut poison = case(
        "a poison message goes round",
        "work",
        Outcome::Confirmed,
        &["work"],
    );
    poison.then = std::iter::repeat_n(lap, RETRY_CAP).flatten().collect();
    let stage = Stage::untuned(vec![(exercise.plan(&poison), &poison)]);
    let (journal, link) = (exercise.replica.session.journal, exercise.connect().await?);
    let mut watch = Watch::open(&exercise.replica).await?;
    journey::walk(
        &exercise.replica,
        &mut watch,
        &Pool::new(journal, &link),
        &stage,
    )
    .await?;
    watch.close().await?;

    let Some(sent) = journal
        .history()
        .attempts
        .last()
        .map(|attempt| attempt.intent.clone())
    else {
        return Ok(());
    };
    let counts: Vec<_> = {
        let history = journal.history();
        let receipts = history.records.iter().filter_map(Record::receipt);
        let back = receipts
            .filter(|r| r.publish_attempt_id == Some(sent.publish_attempt_id) && r.queue == "work");
        back.filter_map(|receipt| {
            Some(
                receipt
                    .deaths
                    .iter()
                    .find(|death| death.queue == "work")?
                    .count,
            )
        })
        .collect()
    };
    exercise.fact(
        "x-death count at each return",
        format!("{:?}", Vec::from_iter(1..=RETRY_CAP)),
        format!("{counts:?}"),
    );
    if counts
        .last()
        .is_some_and(|count| *count >= RETRY_CAP as i64)
    {
        let parked = case(
            "at the cap it is parked, once",
            "parked",
            Outcome::Confirmed,
            &["parked"],
        );
        exercise.publish(&link, &parked, Some(&sent)).await?;
    }
    link.close().await;
    Ok(())
}
