//! The lab's five scenarios, each after a reset of its own.

use super::{Lab, fixture as lab};
use crate::{
    contract::Case,
    error,
    exit::Exit,
    history::{Attempt, Record, ScenarioSummary},
};
use anyhow::Result;
use serde::Serialize;

#[derive(Serialize)]
pub struct Scenario {
    #[serde(flatten)]
    pub summary: ScenarioSummary,
    pub attempt: Attempt,
    pub received_count: usize,
    pub interference: Vec<String>,
}

pub async fn matrix(lab: &mut Lab<'_>) -> Result<Vec<Scenario>> {
    let mut scenarios = Vec::new();
    for (case, expected_exit) in lab::scenarios() {
        let unfinished = format!("the matrix stopped in scenario {}", case.name);
        let done = scenario(lab, case, expected_exit).await;
        scenarios.push(done.inspect_err(|_| lab.journal.problem(Exit::Unknown, unfinished))?);
    }
    Ok(scenarios)
}

async fn scenario(lab: &mut Lab<'_>, case: Case, expected_exit: Exit) -> Result<Scenario> {
    let (journal, name, message) = (lab.journal, &case.name, &case.message);
    let (_, fresh) = lab.reset(&format!("reset:{name}")).await?;
    if !fresh.interference.is_empty() {
        return Err(error::interference(format!(
            "after the reset, {}",
            fresh.interference.join("; ")
        )));
    }
    let index = journal.plan(&case, None);
    let attempt = lab
        .publish(lab::intent(message, Some(index)), message)
        .await?;
    if attempt.exit() == Exit::Unknown {
        return Err(error::no_answer(format!(
            "scenario {name}: {}",
            attempt.summary()
        )));
    }
    lab.snapshot(&format!("inspect:{name}")).await?;
    let predrain = lab.snapshot(&format!("predrain:{name}")).await?;
    let drained = lab.drain().await?;
    let mut interference = [
        attempt.interference(),
        &predrain.interference,
        &drained.interference,
    ]
    .concat();
    interference.sort();
    interference.dedup();
    let (expected, received_count) = (case.queues.len(), drained.received.len());
    let is_met = attempt.exit() == expected_exit
        && [predrain.message_count as usize, received_count] == [expected; 2];
    let summary = ScenarioSummary {
        scenario: name.clone(),
        exchange: message.exchange.clone(),
        routing_key: message.key.clone(),
        mandatory: message.mandatory,
        publish_exit: attempt.exit().code(),
        expected_publish_exit: expected_exit.code(),
        predrain_message_count: predrain.message_count,
        expected_received_count: expected as u32,
        lab_expectation_met: is_met && interference.is_empty(),
    };
    journal.record(Record::Observed { cases: vec![index] });
    journal.record(Record::ScenarioSummary(summary.clone()));
    if !summary.lab_expectation_met {
        let causes = [format!("scenario {name} was not met")]
            .into_iter()
            .chain(interference.iter().cloned());
        journal.problem(Exit::Interference, causes.collect::<Vec<_>>().join("; "));
    }
    Ok(Scenario {
        summary,
        attempt,
        received_count,
        interference,
    })
}
