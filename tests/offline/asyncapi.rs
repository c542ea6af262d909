//! `init --asyncapi`, which takes the keys for its cases from a document.

use crate::support::*;
use serde_json::{Value, json};
use std::fs;

struct Drafted {
    folder: Folder,
    finished: Finished,
    /// The cases for documented messages.
    cases: Vec<Value>,
}

/// Drafts for the topology of `examples/`, and checks that the draft passes.
fn draft(document: impl ToString) -> Drafted {
    let folder = Folder::empty();
    fs::copy(
        project_path("examples/definitions.json"),
        folder.path("definitions.json"),
    )
    .unwrap();
    folder.write("api.yaml", document);
    let finished = folder
        .run("init definitions.json --asyncapi api.yaml")
        .exits(0);
    folder.run("check --offline --min-coverage 100").exits(0);
    let text = folder.read("routes.toml");
    let mut sections = text.split("\n# --- ");
    let known = sections.find(|section| section.starts_with("Messages that are"));
    let known: Value = toml::from_str(&format!("#{}", known.unwrap_or(""))).unwrap();
    Drafted {
        folder,
        finished,
        cases: known["case"].as_array().cloned().unwrap_or_default(),
    }
}

impl Drafted {
    /// Each as `exchange <- key`.
    fn messages(&self) -> Vec<String> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let cases = self.cases.iter();
        cases
            .map(|case| format!("{} <- {}", text(&case["exchange"]), text(&case["key"])))
            .collect()
    }
}

fn version_2(channels: Value) -> Value {
    json!({"asyncapi": "2.6.0", "channels": channels})
}

fn on_orders() -> Value {
    json!({"amqp": {"exchange": {"name": "orders"}}})
}

#[test]
fn each_value_of_a_parameter_gets_a_case_and_one_that_reaches_no_queue_is_marked() {
    let drafted = draft(fs::read_to_string(project_path("examples/asyncapi/orders.yaml")).unwrap());
    assert_eq!(
        drafted.messages(),
        [
            "orders <- order.eu.created",
            "orders <- order.us.created",
            "orders <- order.us.paid"
        ]
    );
    assert_eq!(drafted.cases[0]["queues"], json!(["audit.eu", "billing"]));
    let text = drafted.folder.read("routes.toml");
    let marked: Vec<_> = text
        .split("# REVIEW: this documented message reaches no queue.\n")
        .collect();
    assert_eq!(marked.len(), 2, "{text}");
    assert!(marked[1].starts_with("[[case]]\nname = \"order.us.paid on orders"));
    assert!(
        text.contains("order.eu.created on orders, rejected in billing"),
        "{text}"
    );
    drafted
        .finished
        .prints("api.yaml:18: the documented message orders <- order.us.paid reaches no queue");
}

#[test]
fn version_2_has_its_own_places_for_keys_values_and_directions() {
    let mut document = version_2(json!({
        "order.{region}.created": {
            "parameters": {"region": {"$ref": "#/components/parameters/a~1b"}},
            "bindings": on_orders(),
            "subscribe": {},
        },
        "work": {"bindings": {"amqp": {"is": "queue", "queue": {"name": "billing"}}}, "publish": {}},
        "unrouted": {"bindings": {"amqp": {"exchange": {"name": "x", "type": "default"}}}},
    }));
    document["components"] =
        json!({"parameters": {"a/b": {"schema": {"default": "no", "examples": ["se"]}}}});
    let drafted = draft(&document);
    let mut messages = drafted.messages();
    messages.sort();
    assert_eq!(
        messages,
        [
            " <- billing",
            " <- unrouted",
            "orders <- order.no.created",
            "orders <- order.se.created"
        ]
    );
    let text = drafted.folder.read("routes.toml");
    let before = |name: &str| {
        text.split_once(name)
            .unwrap()
            .0
            .rsplit("\n\n")
            .next()
            .unwrap()
    };
    assert!(before("name = \"order.no.created").starts_with("# Sent by"));
    assert!(before("name = \"billing on").starts_with("# Received by"));
}

#[test]
fn traits_give_further_keys_and_only_headers_that_route_are_kept() {
    let headers =
        json!({"properties": {"tier": {"const": 1}, "authorization": {"example": "hunter2"}}});
    let mut document = version_2(json!({"order.us.paid": {
        "bindings": on_orders(),
        "subscribe": {"traits": [{"$ref": "#/components/operationTraits/audited"}], "message": {"headers": headers}},
    }}));
    document["components"] =
        json!({"operationTraits": {"audited": {"bindings": {"amqp": {"cc": ["order.eu.copy"]}}}}});
    let drafted = draft(&document);
    assert_eq!(
        drafted.cases[0]["headers"],
        json!({"CC": ["order.eu.copy"], "tier": 1})
    );
    assert_eq!(
        drafted.cases[0]["queues"],
        json!(["audit.eu", "ship.express"])
    );
    assert!(!drafted.folder.read("routes.toml").contains("hunter2"));
}

#[test]
fn the_keys_of_faststream_and_springwolf_are_found() {
    let faststream = version_2(json!({"HandleOrder": {
        "bindings": on_orders(),
        "subscribe": {"bindings": {"amqp": {"cc": "order.*.created"}}},
    }}));
    let drafted = draft(faststream);
    assert_eq!(drafted.messages(), ["orders <- order.any.created"]);
    assert_eq!(drafted.cases[0].get("headers"), None);

    let drafted = draft(
        json!({"asyncapi": "3.1.0", "info": {"x-generator": "springwolf"}, "channels": {
            "a": {"address": "orders_order.us.created", "bindings": on_orders()},
            "b": {"address": "orders", "bindings": on_orders()},
        }}),
    );
    assert_eq!(drafted.messages(), ["orders <- order.us.created"]);
    drafted
        .finished
        .prints("`b` has no case, since the document gives no routing key");
}

#[test]
fn a_channel_without_an_exchange_gets_one_from_the_topology() {
    let drafted = draft(version_2(
        json!({"billing": {}, "order.us.created": {}, "order.us.placed": {}}),
    ));
    assert_eq!(
        drafted.messages(),
        [
            " <- billing",
            "orders <- order.us.created",
            "orders <- order.us.placed"
        ]
    );
    let text = drafted.folder.read("routes.toml");
    assert!(text.contains("so this one is a guess"));
    assert_eq!(
        text.matches("only an alternate exchange takes it").count(),
        1
    );
}

#[test]
fn other_protocols_are_skipped_and_what_gives_no_key_is_named() {
    let drafted = draft(json!({
        "asyncapi": "3.0.0",
        "servers": {"mq": {"protocol": "amqp"}, "web": {"protocol": "ws"}},
        "channels": {
            "feed": {"address": "feed", "servers": [{"$ref": "#/servers/web"}]},
            "log": {"address": "log", "bindings": {"kafka": {}}},
            "reply": {"address": "{queue}", "bindings": {"amqp": {"is": "queue"}}},
            "unknown": {"address": null, "bindings": on_orders()},
            "far": {"$ref": "other.yaml#/channels/far"},
            "loop": {"$ref": "#/channels/loop"},
        },
    }));
    assert_eq!(drafted.messages(), [""; 0]);
    assert_eq!(
        drafted
            .folder
            .read("routes.toml")
            .matches("` has no case")
            .count(),
        4
    );
    drafted
        .finished
        .prints("{queue} has no enum, default or example")
        .prints("`far` has no case, since this $ref leads to another file")
        .never_prints("feed");
}

#[test]
fn the_keys_of_one_channel_have_a_limit() {
    let values = json!({"schema": {"enum": Vec::from_iter(0..50)}});
    let parameters = json!({"a": values, "b": values, "c": values, "d": values, "e": values});
    let drafted = draft(version_2(json!({
        "order.eu.{a}.{b}.{c}.{d}.{e}": {"parameters": parameters, "bindings": on_orders()},
    })));
    assert_eq!(drafted.cases.len(), 256);
    drafted.finished.prints("only the first 256 of its keys");
}

#[test]
fn append_adds_each_documented_message_once() {
    let folder = draft(version_2(json!({"order.eu.created": {}}))).folder;
    folder.write(
        "api.yaml",
        version_2(json!({"order.eu.created": {}, "order.se.created": {}})),
    );
    folder
        .run("init --append --asyncapi api.yaml")
        .exits(0)
        .prints("Added 1 case");
    assert!(
        folder
            .read("routes.toml")
            .contains("key = \"order.se.created\"")
    );
    folder
        .run("init --append --asyncapi api.yaml")
        .exits(0)
        .prints("Added no case");
}

#[test]
fn a_document_that_gives_nothing_is_refused() {
    for (document, why) in [
        ("openapi: 3.0.0", "no AsyncAPI document"),
        ("asyncapi: 1.2.0", "only versions 2 and 3"),
        (
            "asyncapi: 2.6.0\nservers: {a: {protocol: kafka}}\nchannels: {b: {}}",
            "no channel for AMQP",
        ),
        ("asyncapi: 2.6.0\nchannels: [", "not valid YAML"),
    ] {
        run_with_stdin("init shop/base.json --asyncapi - -o -", document)
            .exits(2)
            .prints(why);
    }
    run("init - --asyncapi - -o -")
        .exits(2)
        .prints("only one input");
}
