//! Where copies come to rest when links work.

use super::*;

#[test]
fn every_recorded_link_case_has_its_recorded_result() {
    let rows = data_rows("links.jsonl");
    assert_eq!(rows.len(), 27);
    in_parallel(&rows, |row| {
        let publish = &row["publish"];
        let queues: Vec<_> = items(&row["observed"]["queues"])
            .iter()
            .map(|pair| json!({"vhost": pair[0], "queue": pair[1]}))
            .collect();
        let case = json!({
            "name": row["name"], "links": true, "vhost": publish["vhost"],
            "exchange": publish["exchange"], "key": publish["routing_key"],
            "mandatory": false, "outcome": "confirmed", "queues": queues,
        });
        let workspace = Vhosts(row["definitions"].clone()).with_cases(&[case]);
        check(&workspace, 0, &["pass"]);
    });
}

#[test]
fn a_broken_shovel_key_fails_and_the_bundle_verifies() {
    let with_key = |key: &str| {
        let settings = json!({"src-queue": "out", "dest-exchange": "in", "dest-exchange-key": key});
        let cases = [linked("eu.new", json!([in_b("inbox")])), bystander()];
        Vhosts::two().shovel("s", settings).with_cases(&cases)
    };
    let sound = with_key("eu.copy");
    check(&sound, 0, &["pass", "pass"]);
    sound
        .run(&format!("verify {}", sound.run_folder()))
        .exits(0);

    let evidence: Value = serde_json::from_str(&sound.run_file("links.links-routes.json")).unwrap();
    let link = &evidence["links"][0];
    assert_eq!(link["ran"], true);
    let sandbox = evidence["sandboxes"][1]["sandbox"].as_str().unwrap();
    assert_eq!(link["uris"][1]["rewritten"], format!("amqp:///{sandbox}"));

    check(&with_key("europe.copy"), 26, &["fail", "pass"]);
}

#[test]
fn cases_with_and_without_links_share_a_contract() {
    let mut plain = linked("eu.plain", json!(["out"]));
    plain["links"] = json!(false);
    let cases = [
        plain,
        linked("eu.new", json!([in_b("inbox")])),
        linked("eu.stays", json!(["out"])),
    ];
    let workspace = Vhosts::two()
        .shovel("s", json!({"src-queue": "out", "dest-exchange": "in"}))
        .with_cases(&cases);
    check(&workspace, 26, &["pass", "pass", "fail"]);
}

#[test]
fn many_probes_cross_a_chain_that_ends_in_a_quorum_queue() {
    let vhosts = Vhosts::two()
        .with("vhosts", json!({"name": "c"}))
        .exchange("c", "in", "topic")
        .queue("c", "last", json!({"x-queue-type": "quorum"}))
        .bind("c", "in", "#", "last")
        .shovel(
            "s",
            json!({"src-queue": "out", "dest-exchange": "in", "src-prefetch-count": 5}),
        )
        .parameter("c", "federation-upstream", "b", json!({"uri": "amqp:///b"}))
        .policy("c", "^in$", json!({"federation-upstream-pattern": "^b"}));
    let expected = json!([in_b("inbox"), {"vhost": "c", "queue": "last"}]);
    let cases: Vec<_> = (0..300)
        .map(|number| linked(&format!("eu.{number}"), expected.clone()))
        .collect();
    check(&vhosts.with_cases(&cases), 0, &["pass"; 300]);
}

#[test]
fn two_shovels_with_the_same_binding_are_told_apart() {
    let from_x = |uri: &str, queue: &str| json!({"src-exchange": "x", "src-exchange-key": "us.*", "dest-uri": uri, "dest-queue": queue});
    let workspace = Vhosts::two()
        .shovel("far", from_x("amqp:///b", "inbox"))
        .shovel("near", from_x("amqp:///a", "declared-by-the-shovel"))
        .with_cases(&[linked(
            "us.new",
            json!(["declared-by-the-shovel", in_b("inbox")]),
        )]);
    check(&workspace, 0, &["pass"]);
}

#[test]
fn a_shovel_leaves_its_copy_in_a_stream() {
    let workspace = Vhosts::two()
        .queue("a", "log", json!({"x-queue-type": "stream"}))
        .bind("a", "x", "us.*", "log")
        .shovel("s", json!({"src-queue": "log", "dest-queue": "inbox"}))
        .with_cases(&[linked("us.new", json!(["log", in_b("inbox")]))]);
    check(&workspace, 0, &["pass"]);
}

#[test]
fn a_policy_for_every_queue_does_not_blind_the_run() {
    let mut case = linked("eu.new", json!([]));
    case["outcome"] = json!("confirmed");
    let workspace = Vhosts::new(&["a", "b"])
        .exchange("a", "x", "topic")
        .shovel(
            "s",
            json!({"src-exchange": "x", "src-exchange-key": "#", "dest-queue": "inbox"}),
        )
        .policy("b", ".*", json!({"max-length": 0}))
        .with_cases(&[case]);
    check(&workspace, 0, &["pass"]);
}

#[test]
fn the_runs_own_consumers_draw_nothing_over_queue_federation() {
    // The policy federates the exchange `x` too, so the upstream is really created.
    let vhosts = Vhosts::two()
        .exchange("b", "x", "topic")
        .queue("b", "out", json!({}))
        .parameter("b", "federation-upstream", "a", json!({"uri": "amqp:///a"}))
        .policy("b", "^(x|out)$", json!({"federation-upstream": "a"}));
    let cases: Vec<_> = (0..50)
        .map(|number| linked(&format!("eu.{number}"), json!(["out"])))
        .collect();
    check(&vhosts.with_cases(&cases), 0, &["pass"; 50]).prints("consumer");

    let shovelled = vhosts.shovel(
        "s",
        json!({"src-uri": "amqp:///b", "src-queue": "out", "dest-queue": "inbox"}),
    );
    let workspace = shovelled.with_cases(&[linked("eu.new", json!(["out"])), bystander()]);
    check(&workspace, 22, &["hold", "pass"]);
    assert!(observed_holds(&workspace).contains("depends on consumers"));
}

#[test]
fn the_federation_objects_of_a_live_export_are_not_cloned() {
    let queue = "federation: x -> rabbit@dr:b:x";
    let exchange = format!("{queue} B");
    let to_link = json!({
        "vhost": "a", "source": "x", "destination": exchange, "destination_type": "exchange",
        "routing_key": "#", "arguments": {},
    });
    let workspace = Vhosts::two()
        .exchange("a", &exchange, "x-federation-upstream")
        .bound_queue("a", &exchange, "", queue)
        .with("bindings", to_link)
        .exchange("b", "x", "topic")
        .bind("b", "x", "eu.*", "inbox")
        .parameter("b", "federation-upstream", "a", json!({"uri": "amqp:///a"}))
        .policy("b", "^x$", json!({"federation-upstream": "a"}))
        .with_cases(&[linked("eu.new", json!(["out", in_b("inbox")]))]);
    check(&workspace, 0, &["pass"]);
}

#[test]
fn a_policy_that_names_a_missing_upstream_fails_the_case_that_needs_it() {
    let workspace = Vhosts::two()
        .exchange("b", "x", "topic")
        .bind("b", "x", "eu.*", "inbox")
        .parameter(
            "b",
            "federation-upstream",
            "east",
            json!({"uri": "amqp:///a"}),
        )
        .policy("b", "^x$", json!({"federation-upstream": "west"}))
        .with_cases(&[linked("eu.new", json!(["out", in_b("inbox")]))]);
    check(&workspace, 26, &["fail"]);
}

#[test]
fn the_example_crosses_to_another_broker() {
    let workspace = Workspace::on_kept_node().with_files("examples/links");
    workspace.run("check").exits(0);
    let broken = workspace
        .read("shop.json")
        .replace("\"order.new\"", "\"orders.new\"");
    workspace.write("shop.json", broken);
    workspace.run("check").exits(26).prints("picking");
}
