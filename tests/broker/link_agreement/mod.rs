//! Compares the model with the broker, on generated users, properties, shovels and federation.
//!
//! It works as `agreement` does, and `ROUTEPROOF_TEST_SEEDS=FIRST..END` runs more networks too.

mod generator;

use crate::{
    agreement::{assert_broker_agrees, generator::Generator, predicted_cases, seeds},
    support::*,
};
use generator::NetworkGenerator;
use serde_json::Value;

const MESSAGES_PER_NETWORK: usize = 120;

/// Whether the case expects a copy in another vhost.
fn crosses_a_link(case: &Value) -> bool {
    items(&case["queues"]).iter().any(Value::is_object)
}

#[test]
fn the_broker_does_what_the_model_predicts_for_users_and_links() {
    let seeds = seeds("0..3");
    let mut passed = 0;
    let mut crossing = 0;
    let mut refused = 0;
    for &seed in &seeds {
        let mut generator = NetworkGenerator(Generator::new(seed));
        let definitions = generator.network();
        let messages = (0..MESSAGES_PER_NETWORK)
            .map(|number| generator.case(number))
            .collect();
        let cases = predicted_cases(&mut generator.0, &definitions, messages);
        passed += assert_broker_agrees(&Workspace::on_kept_node(), seed, &definitions, &cases);
        crossing += cases.iter().filter(|case| crosses_a_link(case)).count();
        refused += cases
            .iter()
            .filter(|case| case["outcome"] == "channel-error")
            .count();
    }

    // The test would prove little if most cases had been dropped, or if none met a link or a refusal.
    println!(
        "RabbitMQ {} agreed with the model on {passed} probes, of which {crossing} reach another \
         vhost and {refused} are refused",
        SHARED_NODE.version
    );
    assert!(passed > seeds.len() * MESSAGES_PER_NETWORK / 2);
    assert!(crossing > seeds.len() && refused > seeds.len());
}
