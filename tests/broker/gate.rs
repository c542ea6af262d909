//! `check` on plain cases.

use crate::support::*;
use serde_json::{Value, json};

#[test]
fn the_shop_passes_and_each_change_to_it_fails() {
    let dir = Dir::shop();
    dir.run("check")
        .exits(0)
        .says("5 passed, 0 failed")
        .hides("\u{1b}");
    assert!(
        dir.sandboxes().len() == 2
            && dir
                .sandboxes()
                .iter()
                .all(|vhost| !SHARED.server.has_vhost(vhost))
    );
    let changes = [
        (
            "renamed-binding",
            "billing is missing: its nearest binding is order.*.placed",
        ),
        ("header-type", "ship.express is missing"),
        ("retry-key", "then expire billing.wait"),
        ("misspelled-dlx", "retyr"),
        ("shadowed-policy", "policy cap"),
    ];
    in_parallel(&changes, |(name, why)| {
        dir.run(&format!("check --definitions {name}.json"))
            .exits(26)
            .says(why)
            .says(&format!("{name}.json:"))
            .says("routes.toml:");
    });
}

#[test]
fn every_recorded_publish_gives_its_recorded_result() {
    let (rows, (major, minor)) = (recorded("cases.jsonl"), series());
    assert_eq!(rows.len(), 190);
    in_parallel(&rows, |row| {
        let mut versions = row["observed"].as_object().unwrap().iter();
        let (_, observed) = versions
            .find(|(version, _)| version.starts_with(&format!("{major}.{minor}.")))
            .unwrap();
        let outcome = match observed["outcome"].as_str().unwrap() {
            "ack" => "confirmed",
            "nack" => "nacked",
            "channel_error" => "channel-error",
            returned => returned,
        };
        let publish = &row["publish"];
        let headers = publish["headers"].as_object().cloned().unwrap_or_default();
        let (void, headers): (serde_json::Map<_, _>, serde_json::Map<_, _>) =
            headers.into_iter().partition(|(_, value)| value.is_null());
        let case = json!({
            "name": row["name"], "exchange": publish["exchange"], "key": publish["routing_key"], "mandatory": publish["mandatory"],
            "headers": headers, "void_headers": void.keys().collect::<Vec<_>>(), "outcome": outcome, "queues": observed["queues"],
        });
        let dir = Dir::on(&SHARED.server);
        dir.contract(&row["definitions"], &[case]);
        let found = dir.run("check --format json").exits(0).json();
        assert_eq!(
            json!([found["cases"][0]["outcome"], found["cases"][0]["queues"]]),
            json!([outcome, observed["queues"]])
        );
    });
}

#[test]
fn twenty_thousand_mixed_probes_are_each_attributed_rightly() {
    let (dir, mut random) = (Dir::on(&SHARED.server), fastrand::Rng::with_seed(7));
    let kinds = [
        ("ok", "confirmed", json!(["ok"])),
        ("none", "returned", json!([])),
        ("full", "nacked", json!([])),
    ];
    let case = |number: usize| {
        let (key, outcome, queues) = &kinds[random.usize(..3)];
        json!({"name": number.to_string(), "exchange": "x", "key": key, "outcome": outcome, "queues": queues})
    };
    let cases: Vec<_> = (0..20_000).map(case).collect();
    dir.contract(
        &direct(&[
            ("ok", json!({})),
            (
                "full",
                json!({"x-max-length": 0, "x-overflow": "reject-publish"}),
            ),
        ]),
        &cases,
    );
    let found = dir.run("check --format json --timeout 60").exits(0).json();
    let results = |cases: &[Value]| {
        cases
            .iter()
            .map(|case| json!([case["outcome"], case["queues"]]))
            .collect::<Vec<_>>()
    };
    assert!(results(found["cases"].as_array().unwrap()) == results(&cases));
}

#[test]
fn every_kind_of_queue_is_observed_and_no_limit_hides_a_probe() {
    let queues = [
        ("brief", json!({"x-message-ttl": 1, "x-expires": 1})),
        (
            "short",
            json!({"x-max-length": 1, "x-max-length-bytes": 1, "x-overflow": "reject-publish"}),
        ),
        (
            "quorum",
            json!({"x-queue-type": "quorum", "x-single-active-consumer": true}),
        ),
        (
            "stream",
            json!({"x-queue-type": "stream", "x-max-age": "1s"}),
        ),
        ("capped", json!({})),
        ("fleeting", json!({})),
    ];
    let mut definitions = direct(&queues);
    definitions["queues"][5]["auto_delete"] = true.into();
    let cap = json!({"pattern": "^capped$", "apply-to": "queues", "priority": 0, "definition": {"max-length": 1}});
    definitions["parameters"] =
        json!([{"component": "operator_policy", "name": "cap", "value": cap}]);
    let case = |number: usize| json!({"name": number.to_string(), "exchange": "x", "key": queues[number % 6].0, "queues": [queues[number % 6].0]});
    let dir = Dir::on(&SHARED.server);
    dir.contract(&definitions, &(0..18).map(case).collect::<Vec<_>>());
    dir.run("check")
        .exits(0)
        .says("x-message-ttl 1 -> 86400000")
        .says("operator policy cap: max-length 1 ->")
        .says("no negative control");

    let unseen = |(queue, _): &(&str, Value)| json!({"name": queue, "exchange": "x", "key": queue, "queues": []});
    dir.contract(&definitions, &queues.each_ref().map(unseen));
    dir.run("check")
        .exits(26)
        .says("0 passed, 6 failed")
        .says("stream is unexpected");
}

#[test]
fn more_messages_than_a_consumer_may_hold_are_collected() {
    let queues = [
        ("quorum", json!({"x-queue-type": "quorum"})),
        ("stream", json!({"x-queue-type": "stream"})),
    ];
    let mut definitions = direct(&queues);
    definitions["bindings"][1]["routing_key"] = "quorum".into();
    let case = |number: usize| json!({"name": number.to_string(), "exchange": "x", "key": "quorum", "queues": ["quorum", "stream"]});
    let dir = Dir::on(&SHARED.server);
    dir.contract(&definitions, &(0..4500).map(case).collect::<Vec<_>>());
    dir.run("check --timeout 60").exits(0).says("4500 passed");
}

#[test]
fn the_vhosts_default_queue_type_is_cloned() {
    let (dir, mut definitions) = (Dir::on(&SHARED.server), direct(&[("q", json!({}))]));
    definitions["vhosts"] = json!([{"name": "v", "metadata": {"default_queue_type": "quorum"}}]);
    dir.contract(&definitions, &[reaches("q")]);
    dir.run("check").exits(0);
    assert!(
        dir.read(&format!("{}/topology.routes.before.json", dir.run_folder()))
            .contains(r#""x-queue-type": "quorum""#)
    );
}

#[test]
fn shovels_upstreams_and_users_reach_neither_the_broker_nor_the_evidence() {
    let uri = format!("amqp://thief:hunter2@127.0.0.1:{}", free_port());
    let mut definitions = direct(&[("q", json!({}))]);
    definitions["users"] =
        json!([{"name": "boss", "password_hash": "hunter2", "password": "${SECRET}"}]);
    definitions["parameters"] = json!([
        {"component": "shovel", "name": "s", "value": {"src-uri": uri, "src-queue": "q", "dest-uri": uri}},
        {"component": "federation-upstream", "name": "u", "value": {"uri": uri}},
    ]);
    let (dir, tap) = (
        Dir::on(&SHARED.server),
        Tap::new(&SHARED.server.api_url, |_| Flow::Pass),
    );
    dir.contract(&definitions, &[reaches("q")]);
    dir.write(
        "routes.toml",
        dir.read("routes.toml") + "\n[vars]\nSECRET = \"hunter2\"\n",
    );
    dir.run(&format!("check --api-url {}", tap.url))
        .exits(0)
        .says("shovel s: not cloned")
        .hides("hunter2");
    assert!(tap.sent().contains("POST /api/definitions/"));
    for text in [tap.sent(), dir.evidence()] {
        assert!(
            !text.contains("hunter2")
                && !text.contains("boss")
                && !text.contains(&SHARED.server.password())
        );
    }
}

#[test]
fn what_the_broker_refuses_or_silently_skips_is_named() {
    let mirrored =
        json!({"name": "ha", "pattern": ".*", "apply-to": "all", "definition": {"ha-mode": "all"}});
    let mut refused = vec![
        (
            "bindings",
            binding("x", "gone", "k"),
            26,
            "binding x -> gone",
        ),
        (
            "queues",
            json!({"name": "amq.mine"}),
            26,
            "queue amq.mine: names that start with amq. are reserved",
        ),
        (
            "queues",
            json!({"name": "t", "durable": false, "arguments": {"x-queue-type": "quorum"}}),
            26,
            "non-durable",
        ),
        (
            "queues",
            json!({"name": "q", "arguments": {"x-max-priority": 2}}),
            26,
            "queue q",
        ),
        (
            "exchanges",
            json!({"name": "y", "type": "topik"}),
            26,
            "exchange y",
        ),
        (
            "exchanges",
            json!({"name": "y", "type": "x-delayed-message"}),
            25,
            "rabbitmq_delayed_message_exchange",
        ),
    ];
    refused.extend((series().0 >= 4).then_some(("policies", mirrored, 26, r#"rabbitmq = "3.13""#)));
    in_parallel(&refused, |(section, object, code, why)| {
        let (dir, mut definitions) = (Dir::on(&SHARED.server), direct(&[("q", json!({}))]));
        definitions["policies"] = json!([]);
        definitions[section]
            .as_array_mut()
            .unwrap()
            .push(object.clone());
        dir.contract(&definitions, &[reaches("q")]);
        dir.run("check")
            .exits(*code)
            .says(why)
            .says("definitions.json:");
        assert!(!SHARED.server.has_vhost(&dir.sandboxes()[0]));
        if *code == 26 {
            dir.run("check --offline")
                .exits(26)
                .says("predicted")
                .says("definitions.json:");
        }
    });
}

#[test]
fn a_name_that_no_client_can_use_fails_before_anything_is_created() {
    for name in ["", "a\nb"] {
        let dir = Dir::on(&SHARED.server);
        dir.contract(
            &direct(&[("q", json!({})), (name, json!({}))]),
            &[reaches("q")],
        );
        dir.run("check")
            .exits(26)
            .says("no client can use")
            .says("definitions.json:");
        assert!(dir.sandboxes().is_empty());
    }
}

#[test]
fn a_server_named_queue_in_an_export_is_left_out() {
    let (dir, mut definitions) = (Dir::on(&SHARED.server), direct(&[("q", json!({}))]));
    definitions["queues"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "amq.gen-1", "durable": false}));
    dir.contract(&definitions, &[reaches("q")]);
    dir.run("check")
        .exits(0)
        .says("queue amq.gen-1: not cloned");
    dir.run("check --offline").exits(0);
}

#[test]
fn a_result_that_rests_on_a_tie_is_held() {
    let (dir, mut definitions) = (Dir::on(&SHARED.server), direct(&[("q", json!({}))]));
    let policy = |name: &str| json!({"name": name, "pattern": "^x$", "apply-to": "exchanges", "definition": {"alternate-exchange": name}});
    definitions["policies"] = json!([policy("amq.fanout"), policy("amq.topic")]);
    definitions["bindings"]
        .as_array_mut()
        .unwrap()
        .push(binding("amq.fanout", "q", ""));
    dir.contract(
        &definitions,
        &[
            reaches("q"),
            json!({"name": "lucky", "exchange": "x", "key": "other", "queues": ["q"]}),
        ],
    );
    dir.run("check")
        .exits(22)
        .says("HOLD  lucky")
        .says("tie")
        .says("1 passed, 0 failed, 1 held");
    dir.run(&format!("verify {} --require-pass", dir.run_folder()))
        .exits(22);
}

#[test]
fn a_broken_contract_is_refused_whole_before_anything_is_sent() {
    let (dir, tap) = (
        Dir::shop(),
        Tap::new(&SHARED.server.api_url, |_| Flow::Pass),
    );
    dir.write(
        "routes.toml",
        dir.read("routes.toml")
            .replace("headers =", "heders =")
            .replace("\"returned\"", "\"lost\""),
    );
    dir.run(&format!("check --api-url {}", tap.url))
        .exits(2)
        .says("routes.toml:19")
        .says("routes.toml:26");
    assert!(tap.sent().is_empty() && !dir.path("artifacts").exists());
}

#[test]
fn shards_split_a_contract_and_coverage_gates_it() {
    let dir = Dir::shop();
    let names = |shard: usize| {
        let found = dir
            .run(&format!("check --shard {shard}/2 --format json"))
            .exits(0)
            .json();
        found["cases"]
            .as_array()
            .unwrap()
            .iter()
            .map(|case| case["line"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!([names(1), names(2)], [vec![3, 15, 28], vec![9, 22]]);
    dir.run("check --shard 6/6").exits(2);
    dir.run("check --min-coverage 80")
        .exits(0)
        .says("order.*.refunded");
    dir.run("check --min-coverage 90")
        .exits(26)
        .says("below the minimum");
}

#[test]
fn a_drafted_contract_passes_on_the_broker_and_on_the_model() {
    let dir = Dir::shop();
    dir.run("init base.json --output draft.toml").exits(0);
    dir.run("check draft.toml --min-coverage 100").exits(0);
    assert_eq!(
        dir.run("check draft.toml --offline --format json")
            .exits(0)
            .json()["evidence"],
        Value::Null
    );
    dir.run("check --offline --definitions retry-key.json")
        .exits(26)
        .says("predicted")
        .hides("reached");
}
