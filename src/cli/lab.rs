//! The lab's single steps. Each prints one JSON object on stdout, and lines for people on stderr.

use super::{
    options::{Options, short_string},
    output,
};
use crate::{
    broker::Broker,
    evidence::Journal,
    exit::Exit,
    history::AttemptId,
    lab::{
        brokers, fixture,
        interference::Interference,
        ledgers, report,
        steps::{self, PlannedAttempt, PublishRequest, RepublishRequest},
    },
    progress::say,
};
use anyhow::Result;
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
    #[arg(long, value_name = "NAME", value_parser = short_string)]
    #[arg(default_value = fixture::EXCHANGE)]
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
    let broker = broker(options)?;
    let journal = ledgers::open(&options.artifacts)?;
    let reset = steps::reset(&journal, &broker, phase).await?;
    output::json(&report::reset_json(&reset))?;
    say(&report::reset_line(&reset, broker.address.vhost()));
    show_and_record(&journal, &reset.new_queue.interference)
}

pub async fn publish(args: Publish, options: &Options) -> Result<Exit> {
    let broker = broker(options)?;
    let journal = ledgers::open(&options.artifacts)?;
    let request = PublishRequest {
        exchange: args.exchange,
        routing_key: args.routing_key,
        mandatory: args.mandatory,
    };
    publish_and_show(&journal, &broker, steps::plan_publish(&request)).await
}

pub async fn republish(args: Republish, options: &Options) -> Result<Exit> {
    let journal = ledgers::open(&options.artifacts)?;
    let request = RepublishRequest {
        earlier_attempt: AttemptId(args.attempt_id),
        exchange: args.exchange,
        routing_key: args.routing_key,
        allow_duplicate: args.allow_duplicate,
    };
    let planned = steps::plan_republish(&journal, &request)?;
    publish_and_show(&journal, &broker(options)?, planned).await
}

async fn publish_and_show(
    journal: &Journal,
    broker: &Broker,
    planned: PlannedAttempt,
) -> Result<Exit> {
    let published = steps::publish(journal, broker, planned).await?;
    output::json(&published.attempt)?;
    say(&report::attempt_line(&published.attempt));
    show_and_record(journal, &published.interference)?;
    // The attempt's own exit already takes the interference into account.
    Ok(Exit::from(&published.attempt))
}

pub async fn inspect(phase: &str, options: &Options) -> Result<Exit> {
    let broker = broker(options)?;
    let journal = ledgers::open(&options.artifacts)?;
    let inspection = steps::inspect(&journal, &broker, phase).await?;
    output::json(&report::inspection_json(&inspection))?;
    for line in report::inspection_lines(&inspection) {
        say(&line);
    }
    show_and_record(&journal, &inspection.queue.interference)
}

pub async fn drain(options: &Options) -> Result<Exit> {
    let broker = broker(options)?;
    let journal = ledgers::open(&options.artifacts)?;
    let drained = steps::drain(&journal, &broker).await?;
    output::json(&drained)?;
    for line in report::drain_lines(&drained) {
        say(&line);
    }
    show_and_record(&journal, &drained.interference)
}

fn broker(options: &Options) -> Result<Broker> {
    brokers::for_step(&options.access()?, &|broker| options.in_lab_vhost(broker))
}

/// This comes last in each step, so that a full disk cannot keep the result from being printed.
fn show_and_record(journal: &Journal, interference: &[Interference]) -> Result<Exit> {
    for found in interference {
        say(&report::interference_line(found));
    }
    ledgers::record_interference(journal, interference)
}
