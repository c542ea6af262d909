//! The matrix, expected beside observed.

use crate::history::ScenarioSummary;

/// A header, and a row for each scenario.
pub fn matrix_rows<'a>(scenarios: impl Iterator<Item = &'a ScenarioSummary>) -> Vec<[String; 6]> {
    let answer = |code: u8, queued: u32| {
        let name = match code {
            0 => "confirmed",
            20 => "returned",
            21 => "nacked",
            23 => "disturbed",
            24 => "channel error",
            _ => "unknown",
        };
        format!("{name} ({code}), {queued} queued")
    };
    let row = |scenario: &ScenarioSummary| {
        [
            scenario.scenario.clone(),
            format!("{} <- {}", scenario.exchange, scenario.routing_key),
            if scenario.mandatory { "yes" } else { "no" }.into(),
            answer(
                scenario.expected_publish_exit,
                scenario.expected_received_count,
            ),
            answer(scenario.publish_exit, scenario.predrain_message_count),
            if scenario.lab_expectation_met {
                "met"
            } else {
                "UNMET"
            }
            .into(),
        ]
    };
    let header = [
        "scenario",
        "publish",
        "mandatory",
        "expected",
        "observed",
        "result",
    ]
    .map(String::from);
    [header].into_iter().chain(scenarios.map(row)).collect()
}
