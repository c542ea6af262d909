//! The reason for a failed case blames the right object, at the right line.

use crate::{
    analysis::explain::{Failure, Reason, explain_failure},
    contract::Case,
    model::{Model, test_topologies::*},
    rabbitmq::{Series, settings::PolicyKind},
    topology::{BindingKey, ObjectKey, Topology},
};
use serde_json::json;

fn first_reason(topology: &Topology, failure: Failure) -> Reason {
    let model = Model::new(topology, Series::DEFAULT);
    explain_failure(&model, failure).reasons.remove(0)
}

fn why_missing(topology: &Topology, case: &Case, hop: usize, queue: &str) -> Reason {
    let missing = &[queue.into()];
    first_reason(
        topology,
        Failure {
            case,
            hop,
            missing,
            unexpected: &[],
        },
    )
}

/// The reason why `hop` of the shop's case number `case` lacks `queue`.
fn in_the_shop(file: &str, case: usize, hop: usize, queue: &str) -> Reason {
    let topology = read(data(&format!("shop/{file}.json")));
    let reason = why_missing(&topology, &shop_cases()[case], hop, queue);
    assert_eq!(reason.explained_queue(), Some(&queue.into()));
    reason
}

fn line(reason: &Reason) -> Option<usize> {
    reason.blame.location.as_ref()?.line
}

fn blamed_binding(reason: &Reason) -> &BindingKey {
    match &reason.blame.object {
        Some(ObjectKey::Binding(binding)) => binding,
        other => panic!("{other:?} is not a binding"),
    }
}

fn policy(kind: PolicyKind, name: &str) -> Option<ObjectKey> {
    Some(ObjectKey::Policy(kind, name.into()))
}

#[test]
fn a_missing_queue_blames_the_binding_that_was_changed() {
    let reason = in_the_shop("renamed-binding", 0, 0, "billing");
    assert_eq!(blamed_binding(&reason).routing_key, "order.*.placed");
    assert_eq!(line(&reason), Some(130));

    let reason = in_the_shop("header-type", 2, 0, "ship.express");
    assert_eq!(blamed_binding(&reason).arguments["tier"], "1");
    assert_eq!(line(&reason), Some(162));

    let reason = in_the_shop("retry-key", 4, 2, "billing");
    assert_eq!(blamed_binding(&reason).routing_key, "billing.v2");
    assert_eq!(line(&reason), Some(200));
}

#[test]
fn a_lost_dead_letter_blames_the_policy_that_was_changed() {
    let reason = in_the_shop("misspelled-dlx", 4, 1, "billing.wait");
    assert_eq!(
        reason.blame.object,
        policy(PolicyKind::Regular, "billing-retry")
    );
    assert_eq!(line(&reason), Some(220));

    let reason = in_the_shop("shadowed-policy", 4, 1, "billing.wait");
    assert_eq!(reason.blame.object, policy(PolicyKind::Regular, "cap"));
    assert_eq!(line(&reason), Some(230));
}

#[test]
fn cases_that_one_binding_misroutes_blame_the_same_key() {
    let topology = topology(&json!({
        "exchanges": [{"name": "in", "type": "topic"}],
        "queues": [{"name": "spy"}],
        "bindings": [
            {"source": "in", "destination": "spy", "routing_key": "other"},
            {"source": "in", "destination": "spy", "routing_key": "job.*"},
        ],
    }));
    for key in ["job.a", "job.b"] {
        let failure = Failure {
            case: &case("in", key, &[]),
            hop: 0,
            missing: &[],
            unexpected: &["spy".into()],
        };
        let reason = first_reason(&topology, failure);
        assert_eq!(reason.explained_queue(), Some(&"spy".into()));
        assert_eq!(*blamed_binding(&reason), topology.bindings[1].key());
    }
}

#[test]
fn what_does_not_exist_is_blamed_by_name_and_has_no_place() {
    let topology = topology(&json!({"queues": [{"name": "work"}]}));

    let reason = why_missing(&topology, &case("nowhere", "", &[]), 0, "work");
    assert_eq!(
        reason.blame.object,
        Some(ObjectKey::Exchange("nowhere".into()))
    );
    assert_eq!(reason.blame.location, None);

    let reason = why_missing(&topology, &case("", "work", &[]), 0, "wrok");
    assert_eq!(reason.blame.object, Some(ObjectKey::Queue("wrok".into())));
    assert_eq!(reason.blame.location, None);
}

#[test]
fn a_tie_of_operator_policies_blames_one_and_not_a_policy_of_the_same_name() {
    let limit =
        |name, length| json!({"name": name, "pattern": "", "definition": {"max-length": length}});
    let mut topology = topology(&json!({
        "queues": [{"name": "work"}],
        "policies": [limit("a", 0), limit("b", 5), limit("a", 9)],
    }));
    topology.operator_policies = topology.policies.drain(..2).collect();

    let reason = why_missing(&topology, &case("", "work", &[]), 0, "work");
    assert_eq!(reason.blame.object, policy(PolicyKind::Operator, "a"));
    assert_eq!(reason.explained_queue(), None);
}
