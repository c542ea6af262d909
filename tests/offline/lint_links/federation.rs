//! Federation policies that yield no link, and links that miss messages.

use super::{broker, lint};
use crate::lint_rules::{Linted, Vhost};
use serde_json::json;

const MISSING: &str = "warning[link-missing]";

fn events() -> Vhost {
    Vhost::new().exchange("events", "topic")
}

impl Vhost {
    /// Declares the upstream `east`, and a policy that federates what `pattern` matches from `named`.
    fn federating(self, pattern: &str, named: &str) -> Vhost {
        self.parameter(
            "federation-upstream",
            "east",
            json!({"uri": "amqp:///east"}),
        )
        .policy("federate", pattern, json!({"federation-upstream": named}))
        .with("policies", "apply-to", json!("all"))
    }
}

#[track_caller]
fn lint_pair(upstream: &Vhost, downstream: &Vhost) -> Linted {
    lint(&broker(&[("east", upstream), ("/", downstream)]), 0)
}

#[test]
fn a_policy_that_yields_no_link_is_reported() {
    let downstream = || events().subscriber("events", "q", "#");
    let lint_with = |downstream: Vhost| lint_pair(&events(), &downstream);
    lint_with(downstream().federating("^events$", "east"))
        .gets(&[])
        .lacks("exchange-unbound")
        .lacks("upstream-unused");
    lint_with(downstream().federating("^events$", "eats"))
        .gets(&[MISSING])
        .says(
            MISSING,
            "upstream eats, which does not exist (did you mean east?)",
        )
        .says("note[upstream-unused]", "east");
    lint_with(downstream().federating("^event$", "east")).says(MISSING, "matches no exchange");
    let internal = downstream().with("exchanges", "internal", json!(true));
    lint_with(internal.federating("^events$", "east")).says(MISSING, "which is internal");
}

#[test]
fn a_downstream_filter_is_no_loss_unless_it_silences_an_alternate() {
    let downstream = events()
        .exchange("eu", "topic")
        .bind_exchange("events", "eu", "#")
        .subscriber("eu", "q", "eu.*")
        .federating("^events$", "east");
    lint_pair(&events(), &downstream).gets(&[]);
    let with_alternate = events()
        .with(
            "exchanges",
            "arguments",
            json!({"alternate-exchange": "rest"}),
        )
        .exchange("rest", "fanout")
        .subscriber("rest", "leftovers", "");
    lint_pair(&with_alternate, &downstream).gets(&["warning[link-message-lost]"]);
}

#[test]
fn a_direct_upstream_misses_the_wildcards_of_a_topic_exchange() {
    let upstream = Vhost::new().exchange("events", "direct");
    let binding = |key| {
        events()
            .subscriber("events", "q", key)
            .federating("^events$", "east")
    };
    lint_pair(&upstream, &binding("eu.new")).gets(&[]);
    lint_pair(&upstream, &binding("eu.*")).says("warning[federation-types-differ]", "direct");
}

#[test]
fn queue_federation_is_said_to_depend_on_consumers() {
    let jobs = Vhost::new().queue("jobs", json!({}));
    lint_pair(&jobs, &jobs).lacks("queue-federation");
    lint_pair(&jobs, &jobs.clone().federating("^jobs$", "east"))
        .gets(&[])
        .says("note[queue-federation]", "depends on consumers");
}
