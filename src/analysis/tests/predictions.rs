//! The model is held to what real brokers did.

use crate::{
    analysis::{explain::explain_publish, lint::import_refusals},
    contract::Message,
    model::{Model, test_topologies::*},
    rabbitmq::{Action, Fate, Outcome, Series},
};
use serde_json::{Value, json};

fn recorded_message(publish: &Value) -> Message {
    let exchange = publish["exchange"].as_str().unwrap();
    let key = publish["routing_key"].as_str().unwrap();
    Message {
        headers: publish["headers"].as_object().cloned().unwrap_or_default(),
        mandatory: publish["mandatory"] == true,
        ..Message::new(exchange, key)
    }
}

/// The outcome as the recordings spell it.
fn recorded_name(outcome: Option<Outcome>) -> &'static str {
    match outcome {
        Some(Outcome::Confirmed) => "ack",
        Some(Outcome::Nacked) => "nack",
        Some(Outcome::ChannelError) => "channel_error",
        Some(other) => other.name(),
        None => "unpredictable",
    }
}

/// Reads a step such as `{"reject": "work"}`.
fn recorded_step(step: &Value) -> Option<(Action, &str)> {
    Action::ALL
        .into_iter()
        .find_map(|action| Some((action, step[action.name()].as_str()?)))
}

#[test]
fn every_recorded_publish_is_predicted_for_each_series() {
    let rows = rows("cases.jsonl");
    assert_eq!(rows.len(), 190);
    for row in rows {
        let name = &row["name"];
        let topology = topology(&row["definitions"]);
        let message = recorded_message(&row["publish"]);
        for (version, observed) in row["observed"].as_object().unwrap() {
            let model = Model::new(&topology, Series::of_version(version).unwrap());
            let explained = explain_publish(&model, &message);
            let predicted = json!({
                "outcome": recorded_name(explained.outcome),
                "queues": explained.queues,
            });
            assert_eq!(predicted, *observed, "{name} {version}");
            assert!(import_refusals(&model).is_empty(), "{name} {version}");
        }
    }
}

#[test]
fn every_recorded_journey_is_predicted() {
    for row in rows("defects.jsonl") {
        let name = &row["name"];
        let observed = &row["observed"];
        let observed_steps = observed["then"].as_array().unwrap();
        let observed_hops = std::iter::once(observed).chain(observed_steps);
        let observed_queues: Value = observed_hops.map(|hop| hop["queues"].clone()).collect();

        let steps: Vec<_> = observed_steps.iter().filter_map(recorded_step).collect();
        let case = case(
            observed["exchange"].as_str().unwrap(),
            observed["key"].as_str().unwrap(),
            &steps,
        );
        let topology = topology(&row["definitions"]);
        let prediction = Model::new(&topology, Series::DEFAULT).predict(&case);
        let predicted_queues: Value = prediction
            .hops
            .iter()
            .map(|hop| serde_json::json!(hop.queues()))
            .collect();

        assert_eq!(prediction.outcome.name(), observed["outcome"], "{name}");
        assert_eq!(predicted_queues, observed_queues, "{name}");
    }
}

#[test]
fn a_step_needs_a_copy_and_a_setting_that_moves_it() {
    let topology = read(data("shop/base.json"));
    let steps = [
        (Action::Expire, "billing"),
        (Action::Reject, "refunds"),
        (Action::Exhaust, "billing"),
    ];
    let case = case("orders", "order.us.created", &steps);
    // A quorum queue has a delivery limit by default from 4.0 on.
    for (series, on_exhaust) in [(Series::V3_13, Fate::Stayed), (Series::V4_1, Fate::Moved)] {
        let prediction = Model::new(&topology, series).predict(&case);
        let fates: Vec<_> = prediction.hops.iter().map(|hop| hop.fate).collect();
        assert_eq!(fates, [Fate::Moved, Fate::Stayed, Fate::NoCopy, on_exhaust]);
    }
}
