//! The lab's single steps. Each prints one JSON object on stdout, and a line for people on stderr.

use super::{
    options::{Options, short_string},
    output,
};
use crate::{
    broker::Broker,
    contract::Message,
    engine::until_signalled,
    error,
    evidence::Journal,
    exit::Exit,
    history::{AttemptId, Intent, Record},
    judge::may_republish,
    lab::{
        Lab, fixture as lab,
        judge::on_hold,
        {self as engine},
    },
    progress::say,
    text::count,
};
use anyhow::Result;
use serde_json::json;
use uuid::Uuid;

#[derive(clap::Args)]
pub struct Publish {
    /// The fixture's one binding has the key work.ok
    #[arg(long, value_name = "KEY", value_parser = short_string)]
    routing_key: String,
    /// Asks the broker to return the message if no queue takes it
    #[arg(long)]
    mandatory: bool,
    /// The exchange to publish to
    #[arg(long, value_name = "NAME", default_value = lab::EXCHANGE, value_parser = short_string)]
    exchange: String,
}

#[derive(clap::Args)]
pub struct Republish {
    /// The publish_attempt_id of a row in the ledger
    attempt_id: Uuid,
    /// A corrected key [default: the earlier attempt's]
    #[arg(long, value_name = "KEY", value_parser = short_string)]
    routing_key: Option<String>,
    /// A corrected exchange [default: the earlier attempt's]
    #[arg(long, value_name = "NAME", value_parser = short_string)]
    exchange: Option<String>,
    /// Sends it even though the earlier attempt may have arrived, and records that choice
    #[arg(long)]
    allow_duplicate: bool,
}

pub async fn reset(phase: &str, options: &Options) -> Result<Exit> {
    let (broker, journal) = (existing(options)?, Journal::lab(&options.artifacts)?);
    let work = async {
        let mut lab = Lab::prepare(&journal, &broker).await?;
        let done = lab.reset(phase).await;
        lab.close().await.and(done)
    };
    let (discarded, snapshot) = recorded(&journal, work)
        .await
        .map_err(|error| setup_error(&journal, phase, error))?;
    let mut printed = json!(snapshot);
    printed["discarded_messages"] = discarded.into();
    output::json(&printed)?;
    say(&format!(
        "the lab is reset in vhost {}; {} discarded",
        broker.address.vhost(),
        count(discarded as usize, "message")
    ));
    disturbed(&journal, &snapshot.interference)
}

pub async fn publish(args: Publish, options: &Options) -> Result<Exit> {
    let (broker, journal) = (existing(options)?, Journal::lab(&options.artifacts)?);
    let message = lab::message(&args.exchange, &args.routing_key, args.mandatory);
    send(&journal, &broker, lab::intent(&message, None), &message).await
}

pub async fn republish(args: Republish, options: &Options) -> Result<Exit> {
    let journal = Journal::lab(&options.artifacts)?;
    let (intent, message) = {
        let (history, id) = (journal.history(), AttemptId(args.attempt_id));
        let unknown = || {
            error::bad_input(format!(
                "the ledger in {} has no attempt {id}",
                options.artifacts.display()
            ))
        };
        let earlier = history
            .attempts
            .iter()
            .find(|attempt| attempt.id() == id)
            .ok_or_else(unknown)?;
        if !args.allow_duplicate {
            may_republish(&history, earlier)?;
        }
        let Intent {
            exchange,
            routing_key,
            ..
        } = &earlier.intent;
        // Without `mandatory` a repair could not be told from another loss.
        let message = lab::message(
            args.exchange.as_ref().unwrap_or(exchange),
            args.routing_key.as_ref().unwrap_or(routing_key),
            true,
        );
        (
            Intent {
                allow_duplicate: args.allow_duplicate,
                ..earlier.intent.again(&message, None)
            },
            message,
        )
    };
    send(&journal, &existing(options)?, intent, &message).await
}

async fn send(
    journal: &Journal,
    broker: &Broker,
    intent: Intent,
    message: &Message,
) -> Result<Exit> {
    let work = async {
        match Lab::open(journal, broker).await {
            Ok(mut lab) => {
                let attempt = lab.publish(intent, message).await;
                lab.close().await.and(attempt)
            }
            Err(error) => engine::not_sent(journal, intent, &error),
        }
    };
    let attempt = recorded(journal, work).await?;
    output::json(&attempt)?;
    say(&format!(
        "{}: {} <- {}: {}",
        attempt.decision.name(),
        message.exchange,
        message.key,
        attempt.summary()
    ));
    disturbed(journal, attempt.interference()).map(|_| attempt.exit())
}

pub async fn inspect(phase: &str, options: &Options) -> Result<Exit> {
    let (broker, journal) = (existing(options)?, Journal::lab(&options.artifacts)?);
    let work = async {
        let lab = Lab::open(&journal, &broker).await?;
        let snapshot = lab.snapshot(phase).await;
        lab.close().await.and(snapshot)
    };
    let snapshot = recorded(&journal, work).await?;
    let held: Vec<_> = on_hold(&journal.history())
        .into_iter()
        .map(|attempt| (attempt.id(), attempt.summary()))
        .collect();
    let mut printed = json!(snapshot);
    printed["on_hold"] = json!(held.iter().map(|(id, _)| id).collect::<Vec<_>>());
    output::json(&printed)?;
    say(&format!(
        "{} holds {}",
        lab::QUEUE,
        count(snapshot.message_count as usize, "message")
    ));
    held.iter()
        .for_each(|(id, summary)| say(&format!("on hold: attempt {id}: {summary}")));
    disturbed(&journal, &snapshot.interference)
}

pub async fn drain(options: &Options) -> Result<Exit> {
    let (broker, journal) = (existing(options)?, Journal::lab(&options.artifacts)?);
    let work = async {
        let lab = Lab::open(&journal, &broker).await?;
        let drained = lab.drain().await;
        lab.close().await.and(drained)
    };
    let drained = recorded(&journal, work).await?;
    output::json(&drained)?;
    say(&format!(
        "found {} in {}",
        count(drained.received.len(), "message"),
        lab::QUEUE
    ));
    drained
        .resolved
        .iter()
        .for_each(|id| say(&format!("resolved: attempt {id} had arrived")));
    drained
        .before
        .interference
        .iter()
        .for_each(|fault| say(&format!("warning: {fault}")));
    disturbed(&journal, &drained.interference)
}

fn existing(options: &Options) -> Result<Broker> {
    let advice =
        "no broker: start a private one with `routeproof broker up`, or name yours with --url";
    disposable(
        options.in_lab_vhost(
            options
                .access()?
                .existing()?
                .ok_or_else(|| error::setup(advice))?,
        )?,
    )
}

pub fn disposable(broker: Broker) -> Result<Broker> {
    if broker.address.vhost() == "/" {
        return Err(error::setup(
            "the lab deletes what it uses, so it needs a vhost of its own, not /",
        ));
    }
    Ok(broker)
}

/// Runs `work` until it ends or is signalled, and leaves no attempt open and no interference unrecorded.
pub async fn recorded<T>(journal: &Journal, work: impl Future<Output = Result<T>>) -> Result<T> {
    let done = until_signalled(work).await;
    if let Some(error) = done
        .as_ref()
        .err()
        .filter(|error| Exit::of(error) == Exit::Interference)
    {
        journal.problem(Exit::Interference, format!("{error:#}"));
    }
    let closed = journal.close_unresolved("routeproof was stopped before it had an answer");
    done.and_then(|done| closed.map(|_| done))
}

/// A fixture that cannot be built is a setup error, whatever stood in the way.
pub fn setup_error(journal: &Journal, phase: &str, error: anyhow::Error) -> anyhow::Error {
    if !matches!(Exit::of(&error), Exit::Setup | Exit::Unknown) {
        return error;
    }
    let exception = format!("{error:#}");
    journal.record(Record::SetupError {
        phase: phase.into(),
        status: "setup_error".into(),
        exception: exception.clone(),
    });
    journal
        .sync()
        .err()
        .unwrap_or_else(|| error::setup(exception))
}

fn disturbed(journal: &Journal, interference: &[String]) -> Result<Exit> {
    for fault in interference {
        say(&format!("interference: {fault}"));
        journal.problem(Exit::Interference, fault);
    }
    journal.sync().map(|()| {
        if interference.is_empty() {
            Exit::Accept
        } else {
            Exit::Interference
        }
    })
}
