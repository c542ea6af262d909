//! The analyses on random topologies that are full of what the model cannot predict.

use crate::{
    analysis::{
        draft::draft,
        explain::{Failure, explain_failure, explain_publish},
        lint,
    },
    contract::Message,
    model::{Model, test_topologies::*},
    rabbitmq::{Outcome, Series},
};
use serde_json::{Value, json};
use std::collections::HashSet;

/// The exchange `x0` is a plugin's, and `x1` picks at random. The queue `a` may be of an unknown
/// type. Three policies have the same priority, and some have patterns that cannot be evaluated.
fn unpredictable_definitions(random: &mut fastrand::Rng) -> Value {
    let mut definitions = random_definitions(random);
    definitions["exchanges"][0]["type"] = pick(random, &["x-delayed-message", "x-other"]).into();
    definitions["exchanges"][1]["type"] = "x-random".into();
    definitions["queues"][0]["arguments"]["x-queue-type"] =
        pick(random, &["quorum", "stream", "?"]).into();
    let policies = ["p1", "p2", "p3"].map(|name| random_policy(random, name));
    definitions["policies"] = json!(policies);
    definitions
}

fn random_policy(random: &mut fastrand::Rng, name: &str) -> Value {
    let definitions = [
        json!({"dead-letter-exchange": "x2"}),
        json!({"alternate-exchange": "x3"}),
        json!({"message-ttl": 0}),
        json!({"max-length": "many"}),
    ];
    let definition = pick(random, &definitions);
    let pattern = pick(random, &["", "^q", "(", r"\h"]);
    json!({"name": name, "pattern": pattern, "definition": definition})
}

/// What must be said of a publish, where the definitions alone settle that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Evident {
    InternalExchange,
    PluginExchange,
    RandomChoice,
    UnknownQueueType,
}

impl Evident {
    /// This reads the JSON, and asks nothing of the model.
    fn of(definitions: &Value, message: &Message) -> Option<Evident> {
        let list = |name: &str| definitions[name].as_array().unwrap().iter();
        let is_internal = list("exchanges")
            .any(|exchange| exchange["name"] == message.exchange && exchange["internal"] == true);
        let destinations: HashSet<_> = list("bindings")
            .filter(|binding| binding["source"] == message.exchange)
            .map(|binding| &binding["destination"])
            .collect();
        let type_of_a = &definitions["queues"][0]["arguments"]["x-queue-type"];
        match message.exchange.as_str() {
            _ if is_internal => Some(Evident::InternalExchange),
            "x0" => Some(Evident::PluginExchange),
            "x1" if destinations.len() > 1 => Some(Evident::RandomChoice),
            "" if message.key == "a" && type_of_a == "?" => Some(Evident::UnknownQueueType),
            _ => None,
        }
    }

    fn outcome(self) -> Option<Outcome> {
        match self {
            Evident::InternalExchange => Some(Outcome::ChannelError),
            Evident::PluginExchange | Evident::RandomChoice | Evident::UnknownQueueType => None,
        }
    }
}

#[test]
fn ties_and_exchanges_that_pick_never_give_a_false_prediction_or_a_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let queues = ["a", "b", "q", "r", "none"].map(Into::into);
    let mut kinds_checked = HashSet::new();
    for _ in 0..150 {
        // Cases are drafted for one topology and explained on another, so that they go wrong.
        let old = topology(&unpredictable_definitions(&mut random));
        let definitions = unpredictable_definitions(&mut random);
        let new = topology(&definitions);
        let model = Model::new(&new, Series::DEFAULT);
        lint::lint(&old, Series::DEFAULT);

        for drafted in draft(&Model::new(&old, Series::DEFAULT)).cases {
            let case = &drafted.case;
            let explained = explain_publish(&model, &case.message);
            if let Some(evident) = Evident::of(&definitions, &case.message) {
                let context = format!("{evident:?}: {} in {definitions}", case.message);
                assert_eq!(explained.outcome, evident.outcome(), "{context}");
                assert!(explained.queues.is_empty(), "{context}");
                kinds_checked.insert(evident);
            }

            let failure = Failure {
                case,
                hop: case.then.len(),
                missing: &queues,
                unexpected: &queues,
            };
            assert!(!explain_failure(&model, failure).reasons.is_empty());
        }
    }
    assert_eq!(kinds_checked.len(), 4, "{kinds_checked:?}");
}
