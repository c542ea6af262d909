//! `diff` of sources that hold recordings.

use crate::{
    diff_base::{git, repository},
    support::*,
};
use serde_json::{Value, json};

const DIFF: &str = "diff --base main .";

/// The queue `billing`, bound to the exchange `orders` by each of `keys`.
fn infra(keys: &[&str]) -> Value {
    let bindings: Vec<_> = keys
        .iter()
        .map(|key| binding("orders", "billing", key))
        .collect();
    json!({
        "exchanges": [{"name": "orders", "type": "topic"}],
        "queues": [{"name": "billing", "durable": true}],
        "bindings": bindings,
    })
}

/// A recording of an application that sends each of `keys` to `orders`.
fn sending(keys: &[&str]) -> Value {
    let publish = |key| json!({"vhost": "/", "exchange": "orders", "key": key, "headers": {}});
    let publishes: Vec<_> = keys.iter().map(publish).collect();
    json!({"vhosts": [{"name": "/"}], "routeproof": {"format_version": 1, "complete": true, "publishes": publishes}})
}

fn committed(infra: &Value, recording: &Value) -> Folder {
    repository(&[
        ("infra.json", &infra.to_string()),
        ("orders.json", &recording.to_string()),
    ])
}

fn report(folder: &Folder, code: i32) -> Value {
    folder
        .run(&format!("{DIFF} --format json"))
        .exits(code)
        .json()
}

#[test]
fn a_renamed_key_starves_a_queue_in_every_view_until_it_is_accepted() {
    let folder = committed(&infra(&["order.created"]), &sending(&["order.created"]));
    assert_eq!(report(&folder, 0)["starved"], json!([]));

    folder.write("orders.json", sending(&["order.placed"]));
    assert_eq!(report(&folder, 26)["starved"], json!(["billing"]));
    for format in ["human", "markdown", "sarif"] {
        folder
            .run(&format!("{DIFF} --fail-on loss --format {format}"))
            .exits(26)
            .prints("billing got recorded messages, and now gets none")
            .prints("order.placed");
    }
    folder.run(&format!("{DIFF} --write-accept list")).exits(26);
    folder.run(&format!("{DIFF} --accept list")).exits(0);

    let proved = folder.run(&format!("{DIFF} --prove")).exits(26);
    proved
        .prints("Not proved, and so only predicted")
        .never_prints("Proved");
}

#[test]
fn one_binding_can_starve_while_its_queue_is_fed() {
    let both = ["order.created", "order.paid"];
    let folder = committed(&infra(&both), &sending(&both));
    folder.write("orders.json", sending(&["order.placed", "order.paid"]));
    assert_eq!(report(&folder, 26)["starved"], json!(["billing"]));

    folder.write("infra.json", infra(&["order.placed", "order.paid"]));
    assert_eq!(report(&folder, 26)["starved"], json!([]));
}

#[test]
fn a_key_may_change_within_a_wildcard_but_not_leave_it() {
    let folder = committed(
        &infra(&["order.*"]),
        &sending(&["order.created", "order.paid"]),
    );
    folder.write("orders.json", sending(&["order.placed", "order.paid"]));
    report(&folder, 0);
    folder.write("orders.json", sending(&["order.paid"]));
    report(&folder, 0);
    folder.write("orders.json", sending(&["orders.created", "order.paid"]));
    assert_eq!(report(&folder, 26)["findings"][0]["kind"], "key-renamed");
}

#[test]
fn a_change_that_touches_a_recorded_message_comes_first_and_keeps_its_id() {
    let with_mail = |mut definitions: Value, key: &str| {
        push(
            &mut definitions["queues"],
            json!({"name": "mail", "durable": true}),
        );
        push(
            &mut definitions["bindings"],
            binding("amq.direct", "mail", key),
        );
        definitions
    };
    let old = with_mail(infra(&["order.*.created"]), "a");
    let folder = committed(&old, &sending(&["order.eu.created"]));
    folder.write("infra.json", with_mail(infra(&["order.*.placed"]), "b"));
    let recorded = report(&folder, 26);
    assert_eq!(recorded["starved"], json!(["billing"]));
    assert_eq!(recorded["changes"][0]["message"]["key"], "order.eu.created");
    assert_eq!(recorded["findings"][0]["recorded"], true);

    folder.write("orders.json", sending(&[]));
    git(&folder, "commit --message Silence orders.json");
    let plain = report(&folder, 26);
    let ids = |report: &Value| -> Vec<String> {
        let mut ids: Vec<_> = items(&report["changes"])
            .iter()
            .map(|change| change["id"].to_string())
            .collect();
        ids.sort();
        ids.dedup();
        ids
    };
    assert_eq!(ids(&recorded), ids(&plain));
}

#[test]
fn a_partial_recording_is_a_hold() {
    let folder = committed(&infra(&["order.created"]), &sending(&["order.created"]));
    let mut partial = sending(&[]);
    partial["routeproof"]["complete"] = json!(false);
    folder.write("orders.json", partial);
    assert_eq!(report(&folder, 22)["starved"], json!([]));
}

#[test]
fn a_header_that_was_not_kept_is_a_hold_where_a_route_reads_it() {
    let mut by_header = infra(&[""]);
    by_header["exchanges"][0]["type"] = json!("headers");
    by_header["bindings"][0]["arguments"] = json!({"region": "eu"});
    let with_region = |region: Value| {
        let mut recording = sending(&["k"]);
        recording["routeproof"]["publishes"][0]["headers"] =
            json!({"region": region, "trace": null});
        recording
    };
    let folder = committed(&by_header, &with_region(json!("eu")));
    folder.run(DIFF).exits(0);
    folder.write("orders.json", with_region(json!("us")));
    folder.run(DIFF).exits(26);
    folder.write("orders.json", with_region(Value::Null));
    folder.run(DIFF).exits(22).prints("--keep-header region");
}

#[test]
fn a_temporary_queue_causes_no_finding() {
    let listening = |name: &str, is_exclusive: bool| {
        let mut recording = sending(&["order.created"]);
        let mut bound = binding("orders", name, "#");
        bound["vhost"] = json!("/");
        recording["queues"] = json!([{"vhost": "/", "name": name, "durable": !is_exclusive, "exclusive": is_exclusive}]);
        recording["bindings"] = json!([bound]);
        recording
    };
    let folder = committed(&infra(&["order.created"]), &listening("watcher", true));
    folder.write("orders.json", listening("amq.gen-1", true));
    assert_eq!(report(&folder, 0)["deployment"], json!([]));
    folder.write("orders.json", listening("watcher-2", false));
    report(&folder, 26);
}
