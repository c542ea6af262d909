//! Drills whose fault lies in the topology.

use super::{
    DrillRun,
    catalog::{EXCHANGE, case},
};
use crate::{
    broker::amqp::QueueBinding,
    contract::{Case, Step},
    engine::{
        IndexedCase, journey,
        observer::{DEAD_LETTER_WAIT, Observer},
        publish::Pool,
        stage::Stage,
    },
    evidence::{Journal, LEDGER},
    history::{Attempt, AttemptId, Decision, History, Record},
    judge::may_republish,
    rabbitmq::{Action, Outcome},
};
use anyhow::{Context, Result};
use std::fs;

/// How often the poison message is rejected before it is parked.
const RETRY_CAP: i64 = 3;

pub async fn nack(run: &mut DrillRun<'_>) -> Result<()> {
    let refused = case("the full queue refuses", "full", Outcome::Nacked, &[]);
    fill_queue_and_publish(run, &refused).await
}

pub async fn partial_nack(run: &mut DrillRun<'_>) -> Result<()> {
    let name = "one of two queues refuses";
    let refused = case(name, "both", Outcome::Nacked, &["healthy"]);
    fill_queue_and_publish(run, &refused).await
}

async fn fill_queue_and_publish(run: &mut DrillRun<'_>, refused: &Case) -> Result<()> {
    let connection = run.clone.connect().await?;
    let filling = case("the queue fills up", "full", Outcome::Confirmed, &["full"]);
    run.publish(&connection, &filling).await?;
    let attempt = run.publish(&connection, refused).await?;
    run.record_decision(Decision::Hold, &attempt);
    // A nack does not wait for the other queue, so that queue may not have its copy yet.
    tokio::time::sleep(DEAD_LETTER_WAIT).await;
    connection.close().await;
    Ok(())
}

pub async fn removed_binding(run: &mut DrillRun<'_>) -> Result<()> {
    let binding = QueueBinding {
        exchange: EXCHANGE,
        queue: "work",
        key: "work",
    };
    let connection = run.clone.connect().await?;
    let routed = case("with the binding", "work", Outcome::Confirmed, &["work"]);
    let first = run.publish(&connection, &routed).await?;
    run.record_decision(Decision::Accept, &first);

    run.clone.sandbox.unbind(binding).await?;
    let unroutable = case("without it", "work", Outcome::Returned, &[]);
    let returned = run.publish(&connection, &unroutable).await?;
    run.record_decision(Decision::Repair, &returned);

    run.clone.sandbox.bind(binding).await?;
    let is_allowed = may_republish(&run.journal().history(), &returned).is_ok();
    run.record_fact("republish is allowed", true, is_allowed);
    let name = "republished after the repair";
    let repaired = case(name, "work", Outcome::Confirmed, &["work"]);
    let last = run
        .republish(&connection, &repaired, &returned.intent)
        .await?;
    run.record_decision(Decision::Accept, &last);

    let ids = [first.id(), returned.id(), last.id()];
    let rows = count_rows_on_disk(run.journal(), &ids)?;
    run.record_fact("attempts in the ledger", ids.len(), rows);
    connection.close().await;
    Ok(())
}

/// How many rows of the ledger file are about one of `ids`. The file is read, and not the history
/// in memory, which would have the rows even if they had never been written.
fn count_rows_on_disk(journal: &Journal, ids: &[AttemptId]) -> Result<usize> {
    let path = journal.folder().join(LEDGER);
    let ledger = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let rows = ledger
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Attempt>(line).ok());
    Ok(rows.filter(|row| ids.contains(&row.id())).count())
}

/// Plays a consumer that rejects a message until `x-death` says that it has been rejected often
/// enough, and then parks it.
pub async fn retry_cap(run: &mut DrillRun<'_>) -> Result<()> {
    let journal = run.journal();
    let poison = poison_case();
    let stage = Stage::in_existing_clone(vec![IndexedCase {
        index: run.add_case(&poison),
        case: &poison,
    }]);
    let connection = run.clone.connect().await?;
    let mut observer = Observer::open(&run.clone).await?;
    let pool = Pool::new(journal, &connection);
    journey::run(&run.clone, &mut observer, &pool, &stage).await?;
    observer.close().await?;

    let Some(sent) = journal.history().attempts.last().cloned() else {
        return Ok(());
    };
    let counts = death_counts(&journal.history(), sent.id(), "work");
    let expected: Vec<_> = (1..=RETRY_CAP).collect();
    run.record_fact(
        "x-death count at each return",
        format!("{expected:?}"),
        format!("{counts:?}"),
    );
    if counts.last().is_some_and(|count| *count >= RETRY_CAP) {
        let name = "at the cap it is parked, once";
        let parked = case(name, "parked", Outcome::Confirmed, &["parked"]);
        run.republish(&connection, &parked, &sent.intent).await?;
    }
    connection.close().await;
    Ok(())
}

/// A message that goes from `work` to `wait` and back, as often as the cap allows.
fn poison_case() -> Case {
    let name = "a poison message goes round";
    let mut poison = case(name, "work", Outcome::Confirmed, &["work"]);
    for _ in 0..RETRY_CAP {
        poison.then.extend([
            Step::new(Action::Reject, "work", vec!["wait".into()]),
            Step::new(Action::Expire, "wait", vec!["work".into()]),
        ]);
    }
    poison
}

/// The count that `x-death` had for `queue`, each time that the message came back to that queue.
fn death_counts(history: &History, attempt: AttemptId, queue: &str) -> Vec<i64> {
    history
        .records
        .iter()
        .filter_map(Record::receipt)
        .filter(|receipt| receipt.publish_attempt_id == Some(attempt) && receipt.queue == queue)
        .filter_map(|receipt| receipt.deaths.iter().find(|death| death.queue == queue))
        .map(|death| death.count)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{contract::Message, engine::publish::probe, history::Answer};

    #[test]
    fn only_whole_rows_in_the_ledger_file_are_counted() {
        let artifacts = tempfile::tempdir().unwrap();
        let journal = Journal::run(artifacts.path()).unwrap();
        let add_row = |index| {
            let intent = probe(index, &Message::new(EXCHANGE, "work"));
            let id = intent.publish_attempt_id;
            journal.finish(Attempt::new(intent, Answer::Confirmed));
            id
        };
        let _of_another_drill = add_row(0);
        let ids = [add_row(1), add_row(2)];
        assert_eq!(count_rows_on_disk(&journal, &ids).unwrap(), 0);

        journal.sync().unwrap();
        assert_eq!(count_rows_on_disk(&journal, &ids).unwrap(), 2);

        let path = journal.folder().join(LEDGER);
        let whole = fs::read(&path).unwrap();
        fs::write(&path, &whole[..whole.len() - 10]).unwrap();
        assert_eq!(count_rows_on_disk(&journal, &ids).unwrap(), 1);
    }
}
