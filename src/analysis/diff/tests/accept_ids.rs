//! Pins the ids that released versions write to accept lists. Never update one of them.

use crate::{
    analysis::diff::comparison::compare, model::test_topologies::topology, rabbitmq::Series,
};
use serde_json::{Value, json};

/// One queue that is bound to one exchange, with `sections` in place of those of the same name.
fn definitions_with(sections: &Value) -> Value {
    let mut definitions = json!({
        "exchanges": [{"name": "in", "type": "direct"}],
        "queues": [{"name": "q"}],
        "bindings": [{"source": "in", "destination": "q", "routing_key": "k"}],
    });
    for (name, section) in sections.as_object().unwrap() {
        definitions[name] = section.clone();
    }
    definitions
}

/// The ids of the changes between the definitions with `old` and with `new`, sorted.
fn ids_between(old: &Value, new: &Value) -> Vec<String> {
    let old = topology(&definitions_with(old));
    let new = topology(&definitions_with(new));
    let changes = compare(&old, &new, Series::DEFAULT).changes;
    let mut ids: Vec<_> = changes.into_iter().map(|change| change.id).collect();
    ids.sort();
    ids
}

fn ids_after(edit: &Value) -> Vec<String> {
    ids_between(&json!({}), edit)
}

#[test]
fn a_removed_binding() {
    let edit = json!({"bindings": []});
    assert_eq!(ids_after(&edit), ["555a91906a37"]);
}

#[test]
fn a_binding_with_arguments_and_an_empty_key() {
    let edit = json!({
        "bindings": [
            {
                "source": "amq.match",
                "destination": "q",
                "routing_key": "",
                "arguments": {"b": "é", "a": 1.0},
            },
        ],
    });
    assert_eq!(ids_after(&edit), ["555a91906a37", "f6da0008218e"]);
}

#[test]
fn an_exchange_of_another_type() {
    let edit = json!({"exchanges": [{"name": "in", "type": "fanout"}]});
    assert_eq!(ids_after(&edit), ["72e1b1a87596"]);
}

#[test]
fn an_internal_exchange() {
    let edit = json!({"exchanges": [{"name": "in", "type": "direct", "internal": true}]});
    assert_eq!(ids_after(&edit), ["ca07dbc3a83e"]);
}

#[test]
fn an_alternate_from_an_argument() {
    let edit = json!({
        "exchanges": [
            {
                "name": "in",
                "type": "direct",
                "arguments": {"alternate-exchange": "amq.fanout"},
            },
        ],
        "bindings": [{"source": "amq.fanout", "destination": "q", "routing_key": ""}],
    });
    assert_eq!(ids_after(&edit), ["7a8fe99acb45", "7dd92d59c3b6"]);
}

#[test]
fn an_alternate_from_a_policy() {
    let edit = json!({
        "policies": [
            {
                "name": "p",
                "pattern": "^in$",
                "definition": {"alternate-exchange": "amq.fanout"},
            },
        ],
        "bindings": [{"source": "amq.fanout", "destination": "q", "routing_key": ""}],
    });
    assert_eq!(ids_after(&edit), ["7dd92d59c3b6", "ed6079d510a8"]);
}

#[test]
fn a_stream() {
    let edit = json!({"queues": [{"name": "q", "arguments": {"x-queue-type": "stream"}}]});
    assert_eq!(ids_after(&edit), ["d8221c15371f"]);
}

#[test]
fn a_ttl() {
    let edit = json!({"queues": [{"name": "q", "arguments": {"x-message-ttl": 5}}]});
    assert_eq!(ids_after(&edit), ["0e7440179c1e"]);
}

#[test]
fn a_queue_that_keeps_nothing() {
    let edit = json!({"queues": [{"name": "q", "arguments": {"x-max-length": 0}}]});
    assert_eq!(ids_after(&edit), ["e4f9f1fa375a"]);
}

#[test]
fn a_queue_that_nacks() {
    let edit = json!({
        "queues": [
            {
                "name": "q",
                "arguments": {"x-max-length": 0, "x-overflow": "reject-publish"},
            },
        ],
    });
    assert_eq!(ids_after(&edit), ["8e782e4b96fe"]);
}

#[test]
fn dead_letters_by_name() {
    let edit = json!({
        "queues": [
            {
                "name": "q",
                "arguments": {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "q"},
            },
        ],
    });
    assert_eq!(ids_after(&edit), ["c40b1d20d31b"]);
}

#[test]
fn dead_letters_by_a_policy() {
    let edit = json!({
        "policies": [
            {
                "name": "p",
                "pattern": "^q$",
                "definition": {"dead-letter-exchange": "in"},
            },
        ],
    });
    assert_eq!(ids_after(&edit), ["76409a7b18ae"]);
}

#[test]
fn a_disqualified_policy() {
    let edit = json!({
        "queues": [{"name": "q", "arguments": {"x-message-ttl": 5}}],
        "policies": [
            {
                "name": "p",
                "pattern": "^q$",
                "definition": {"dead-letter-exchange": "in", "delivery-limit": 3},
            },
        ],
    });
    assert_eq!(ids_after(&edit), ["1b0a606fd303"]);
}

#[test]
fn an_outranked_policy() {
    let edit = json!({
        "policies": [
            {
                "name": "p",
                "pattern": "^q$",
                "definition": {"dead-letter-exchange": "in"},
            },
            {
                "name": "top",
                "pattern": "^q$",
                "definition": {"message-ttl": 5},
                "priority": 1,
            },
        ],
    });
    assert_eq!(ids_after(&edit), ["51a35c82b171"]);
}

#[test]
fn policies_that_tie() {
    let edit = json!({
        "queues": [
            {
                "name": "q",
                "arguments": {"x-max-length": 0, "x-overflow": "reject-publish"},
            },
        ],
        "policies": [
            {
                "name": "a",
                "pattern": "^q$",
                "definition": {"dead-letter-exchange": "in"},
            },
            {"name": "b", "pattern": "^q$", "definition": {"expires": 9}},
        ],
    });
    assert_eq!(ids_after(&edit), ["21146c03da89"]);
}

#[test]
fn an_alternate_that_does_not_exist() {
    let old = json!({
        "exchanges": [
            {
                "name": "in",
                "type": "direct",
                "arguments": {"alternate-exchange": "amq.fanout"},
            },
        ],
        "bindings": [{"source": "amq.fanout", "destination": "q", "routing_key": ""}],
    });
    let new = json!({
        "exchanges": [
            {
                "name": "in",
                "type": "direct",
                "arguments": {"alternate-exchange": "gone"},
            },
        ],
        "bindings": [{"source": "amq.fanout", "destination": "q", "routing_key": ""}],
    });
    assert_eq!(ids_between(&old, &new), ["29442002c611"]);
}

#[test]
fn a_vhost_with_another_name() {
    let old = json!({"exchanges": [], "bindings": [], "queues": [{"name": "q", "vhost": "test"}]});
    let new = json!({"exchanges": [], "bindings": [], "queues": [{"name": "r", "vhost": "prod"}]});
    assert_eq!(ids_between(&old, &new), ["48f21c367978", "fa85f4371a46"]);
}
