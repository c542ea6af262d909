//! The lab's single steps: `reset`, `publish`, `republish`, `inspect` and `drain`.
//!
//! Each opens a session, does its work, and closes the session whether or not the work succeeded.

use super::{
    drain::{self, Drained},
    fixture, judge,
    ledgers::{record_setup_error, run_recorded},
    publish::{self, Published},
    session::{QueueState, Reset, Session},
};
use crate::{
    broker::Broker,
    contract::Message,
    error::{self, ErrorKind},
    evidence::Journal,
    history::{Attempt, AttemptId, Intent},
    judge::may_republish,
};
use anyhow::Result;

/// Rebuilds the fixture. `phase` is the label of the records.
pub async fn reset(journal: &Journal, broker: &Broker, phase: &str) -> Result<Reset> {
    let work = async {
        let mut session = Session::open_creating_vhost(journal, broker).await?;
        let reset = session.reset(phase).await;
        session.close().await?;
        reset
    };
    let result = run_recorded(journal, work).await;
    // A fixture that cannot be built is a setup error, even if the cause is a silent broker.
    result.map_err(|error| match ErrorKind::of(&error) {
        ErrorKind::Setup | ErrorKind::NoAnswer => record_setup_error(journal, phase, &error),
        _ => error,
    })
}

/// An attempt that is still to be made.
pub struct PlannedAttempt {
    intent: Intent,
    message: Message,
}

/// What the user asks of `publish`.
pub struct PublishRequest {
    pub exchange: String,
    pub routing_key: String,
    pub mandatory: bool,
}

/// What the user asks of `republish`.
pub struct RepublishRequest {
    pub earlier_attempt: AttemptId,
    /// `None` keeps the earlier attempt's.
    pub exchange: Option<String>,
    /// `None` keeps the earlier attempt's.
    pub routing_key: Option<String>,
    /// Whether to send although the earlier attempt may have arrived.
    pub allow_duplicate: bool,
}

pub fn plan_publish(request: &PublishRequest) -> PlannedAttempt {
    let message = Message {
        mandatory: request.mandatory,
        ..fixture::optional_message(&request.exchange, &request.routing_key)
    };
    PlannedAttempt {
        intent: fixture::intent(&message, None),
        message,
    }
}

/// Refuses an attempt that may have arrived, unless the request allows a duplicate.
pub fn plan_republish(journal: &Journal, request: &RepublishRequest) -> Result<PlannedAttempt> {
    let history = journal.history();
    let id = request.earlier_attempt;
    let Some(earlier) = history.attempts.iter().find(|attempt| attempt.id() == id) else {
        return Err(error::bad_input(format!(
            "the ledger in {} has no attempt {id}",
            journal.folder().display()
        )));
    };
    if !request.allow_duplicate {
        may_republish(&history, earlier)?;
    }
    let original = &earlier.intent;
    // Without `mandatory`, a repair could not be told from another loss.
    let message = fixture::mandatory_message(
        request.exchange.as_ref().unwrap_or(&original.exchange),
        request
            .routing_key
            .as_ref()
            .unwrap_or(&original.routing_key),
    );
    let intent = Intent {
        allow_duplicate: request.allow_duplicate,
        ..original.again(&message, None)
    };
    Ok(PlannedAttempt { intent, message })
}

/// Makes the attempt. It gets a row in the ledger even if the broker cannot be reached.
pub async fn publish(
    journal: &Journal,
    broker: &Broker,
    planned: PlannedAttempt,
) -> Result<Published> {
    let PlannedAttempt { intent, message } = planned;
    let work = async {
        let mut session = match Session::open(journal, broker).await {
            Ok(session) => session,
            Err(error) => return publish::record_not_sent(journal, intent, &error),
        };
        let published = publish::publish(&mut session, intent, &message).await;
        session.close().await?;
        published
    };
    run_recorded(journal, work).await
}

pub struct Inspection {
    pub queue: QueueState,
    pub on_hold: Vec<Attempt>,
}

/// Counts the queue, and lists the attempts on hold. `phase` is the label of the record.
pub async fn inspect(journal: &Journal, broker: &Broker, phase: &str) -> Result<Inspection> {
    let work = async {
        let session = Session::open(journal, broker).await?;
        let queue = session.inspect_queue(phase).await;
        session.close().await?;
        queue
    };
    let queue = run_recorded(journal, work).await?;
    let history = journal.history();
    let on_hold = judge::attempts_on_hold(&history);
    Ok(Inspection {
        queue,
        on_hold: on_hold.into_iter().cloned().collect(),
    })
}

/// Takes the lab's messages, and matches them to the ledger.
pub async fn drain(journal: &Journal, broker: &Broker) -> Result<Drained> {
    let work = async {
        let session = Session::open(journal, broker).await?;
        let drained = drain::drain(&session).await;
        session.close().await?;
        drained
    };
    run_recorded(journal, work).await
}
