//! `matrix`: runs the lab's five scenarios, each after a reset of its own.

use super::{
    brokers::{self, InLabVhost},
    drain::drain,
    fixture::{self, Scenario},
    interference::{self, Interference},
    ledgers::{record_setup_error, run_recorded},
    publish::{Published, publish},
    session::Session,
};
use crate::{
    broker::{Access, Broker},
    contract::Case,
    error::{self, ErrorKind},
    evidence::Journal,
    exit::{Exit, Status},
    history::{Attempt, Record, ScenarioSummary},
};
use anyhow::Result;
use serde::Serialize;

pub struct Matrix {
    /// `None` if the management API could not be read.
    pub rabbitmq_version: Option<String>,
    pub scenarios: Vec<ScenarioResult>,
}

/// What came of one scenario, and the JSON that is printed for it.
#[derive(Serialize)]
pub struct ScenarioResult {
    #[serde(flatten)]
    pub summary: ScenarioSummary,
    /// The summary has only the number of this.
    #[serde(skip)]
    pub expected_exit: Exit,
    pub attempt: Attempt,
    pub received_count: usize,
    pub interference: Vec<Interference>,
}

impl Matrix {
    pub fn number_met(&self) -> usize {
        self.scenarios
            .iter()
            .filter(|scenario| scenario.summary.lab_expectation_met)
            .count()
    }

    pub fn are_all_met(&self) -> bool {
        self.number_met() == self.scenarios.len()
    }

    /// Every RabbitMQ meets the scenarios, so one that is unmet shows that the lab was disturbed.
    pub fn exit(&self) -> Exit {
        if self.are_all_met() {
            Status::Pass.into()
        } else {
            ErrorKind::Interference.into()
        }
    }
}

/// Runs on an existing broker, or else on a throwaway node.
pub async fn run(
    journal: &Journal,
    access: &Access,
    in_lab_vhost: InLabVhost<'_>,
) -> Result<Matrix> {
    let work = async {
        // A throwaway node runs until this is dropped.
        let (broker, _node) = access.any(&[]).await?;
        run_on(journal, access, &in_lab_vhost(broker)?).await
    };
    let result = run_recorded(journal, work).await;
    result.map_err(|error| match ErrorKind::of(&error) {
        ErrorKind::Setup => record_setup_error(journal, "matrix", &error),
        _ => error,
    })
}

async fn run_on(journal: &Journal, access: &Access, broker: &Broker) -> Result<Matrix> {
    brokers::refuse_default_vhost(broker)?;
    let mut session = Session::open_creating_vhost(journal, broker).await?;
    let mut rabbitmq_version = None;
    if session.is_topology_checked()
        && let Ok(info) = broker.info().await
    {
        access.require_series(&info)?;
        rabbitmq_version = Some(info.rabbitmq_version.clone());
        journal.record(Record::Broker(info));
    }
    let scenarios = run_scenarios(&mut session).await;
    session.close().await?;
    Ok(Matrix {
        rabbitmq_version,
        scenarios: scenarios?,
    })
}

async fn run_scenarios(session: &mut Session<'_>) -> Result<Vec<ScenarioResult>> {
    let mut results = Vec::new();
    for scenario in fixture::scenarios() {
        match run_scenario(session, &scenario).await {
            Ok(result) => results.push(result),
            Err(error) => {
                // Without this record, an archive would pass on the scenarios that were finished.
                let problem = format!("the matrix stopped in scenario {}", scenario.case.name);
                session.journal.problem(Status::Hold.into(), problem);
                return Err(error);
            }
        }
    }
    Ok(results)
}

async fn run_scenario(session: &mut Session<'_>, scenario: &Scenario) -> Result<ScenarioResult> {
    let case = &scenario.case;
    let name = &case.name;
    reset_undisturbed(session, name).await?;
    let index = session.journal.plan(case, None);
    let published = publish_with_answer(session, case, index).await?;
    // The original lab counts the queue twice, and scripts look for both records.
    session.inspect_queue(&format!("inspect:{name}")).await?;
    let before_drain = session.inspect_queue(&format!("predrain:{name}")).await?;
    let drained = drain(session).await?;

    let mut found = published.interference;
    found.extend(before_drain.interference);
    found.extend(drained.interference);
    found.sort_by_cached_key(ToString::to_string);
    found.dedup();
    let observed = Observed {
        attempt: published.attempt,
        queued: before_drain.snapshot.message_count,
        received: drained.received.len(),
        interference: found,
    };
    let result = compare(scenario, observed);
    record_result(session.journal, index, &result);
    Ok(result)
}

async fn reset_undisturbed(session: &mut Session<'_>, scenario_name: &str) -> Result<()> {
    let reset = session.reset(&format!("reset:{scenario_name}")).await?;
    let found = &reset.new_queue.interference;
    if !found.is_empty() {
        return Err(error::interference(format!(
            "after the reset, {}",
            interference::sentences(found).join("; ")
        )));
    }
    Ok(())
}

/// Fails if the broker gives no answer, since the scenario can then be neither met nor unmet.
async fn publish_with_answer(
    session: &mut Session<'_>,
    case: &Case,
    index: usize,
) -> Result<Published> {
    let intent = fixture::intent(&case.message, Some(index));
    let published = publish(session, intent, &case.message).await?;
    if Exit::from(&published.attempt) == Exit::Unknown {
        return Err(error::no_answer(format!(
            "scenario {}: {}",
            case.name,
            published.attempt.summary()
        )));
    }
    Ok(published)
}

/// What a scenario did on the broker.
struct Observed {
    attempt: Attempt,
    /// How many messages the queue counted before the drain.
    queued: u32,
    /// How many messages the drain found.
    received: usize,
    interference: Vec<Interference>,
}

fn compare(scenario: &Scenario, observed: Observed) -> ScenarioResult {
    let case = &scenario.case;
    let exit = Exit::from(&observed.attempt);
    let expected_messages = case.queues.len();
    let is_met = exit == scenario.expected_exit
        && observed.queued as usize == expected_messages
        && observed.received == expected_messages
        && observed.interference.is_empty();
    ScenarioResult {
        summary: ScenarioSummary {
            scenario: case.name.clone(),
            exchange: case.message.exchange.clone(),
            routing_key: case.message.key.clone(),
            mandatory: case.message.mandatory,
            publish_exit: exit.code(),
            expected_publish_exit: scenario.expected_exit.code(),
            predrain_message_count: observed.queued,
            expected_received_count: expected_messages as u32,
            lab_expectation_met: is_met,
        },
        expected_exit: scenario.expected_exit,
        attempt: observed.attempt,
        received_count: observed.received,
        interference: observed.interference,
    }
}

fn record_result(journal: &Journal, index: usize, result: &ScenarioResult) {
    let summary = &result.summary;
    journal.record(Record::Observed { cases: vec![index] });
    journal.record(Record::ScenarioSummary(summary.clone()));
    if !summary.lab_expectation_met {
        let mut parts = vec![format!("scenario {} was not met", summary.scenario)];
        parts.extend(interference::sentences(&result.interference));
        journal.problem(ErrorKind::Interference.into(), parts.join("; "));
    }
}
