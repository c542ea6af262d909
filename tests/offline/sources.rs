//! Several sources, folders and globs, merged into one broker.

use crate::support::*;
use serde_json::{Value, json};
use std::os::unix::fs::symlink;

const CASE: &str =
    "[[case]]\nname = 'billed'\nexchange = 'orders'\nkey = 'k'\nqueues = ['billing']\n";

fn orders() -> Value {
    let exchange =
        json!({"name": "orders", "type": "topic", "durable": true, "auto_delete": false});
    json!({"exchanges": [exchange]})
}

fn billing(arguments: Value) -> Value {
    json!({
        "queues": [{"name": "billing", "durable": true, "arguments": arguments}],
        "bindings": [binding("orders", "billing", "k")],
    })
}

fn in_vhost(mut definitions: Value, vhost: &str) -> Value {
    for section in definitions.as_object_mut().unwrap().values_mut() {
        for object in section.as_array_mut().unwrap() {
            object["vhost"] = vhost.into();
        }
    }
    definitions["vhosts"] = json!([{"name": vhost}]);
    definitions
}

/// `infra/` has the exchange in one file, and the queue with its binding in another.
fn two_files() -> Folder {
    let folder = Folder::empty();
    folder.write("infra/orders.json", format!("{:#}", orders()));
    folder.write(
        "infra/teams/billing.json",
        format!("{:#}", billing(json!({}))),
    );
    folder
}

#[test]
fn files_a_folder_and_a_contracts_globs_give_the_same_topology() {
    let folder = two_files();
    folder.write(
        "routes.toml",
        format!("definitions = ['infra/*.json', 'infra/**/b*.json']\n{CASE}"),
    );
    let expected = folder
        .run("export infra/orders.json infra/teams/billing.json")
        .exits(0)
        .json();
    assert_eq!(items(&expected["bindings"]).len(), 1);
    for sources in [
        "infra",
        "./infra/",
        ".",
        "routes.toml",
        "",
        "infra infra/orders.json",
    ] {
        assert_eq!(
            folder.run(&format!("export {sources}")).exits(0).json(),
            expected,
            "{sources}"
        );
    }
    folder.run("check --offline").exits(0);
    folder
        .run("check --offline --definitions infra/teams --definitions infra/orders.json")
        .exits(0);
    folder
        .run("check --offline --definitions infra/orders.json")
        .exits(26);
    folder.run("lint infra").exits(0);
    folder
        .run("lint infra/teams")
        .exits(26)
        .prints("infra/teams/billing.json:");
}

#[test]
fn a_failed_case_points_at_the_file_that_has_the_cause() {
    let folder = two_files();
    folder.write(
        "routes.toml",
        format!("definitions = 'infra'\n{}", CASE.replace("'k'", "'x'")),
    );
    folder
        .run("check --offline")
        .exits(26)
        .prints("infra/teams/billing.json:3");
}

#[test]
fn a_folder_is_read_without_what_is_no_source() {
    let folder = two_files();
    let expected = folder.run("export infra").json();
    let other = billing(json!({"x-max-length": 1}));
    for path in [
        ".old/a.json",
        "node_modules/a.json",
        "a.json.bak",
        "run/topology.json",
    ] {
        folder.write(&format!("infra/{path}"), &other);
    }
    folder.write("infra/run/snapshots.jsonl", "");
    folder.write("infra/package.json", json!({"name": "app", "scripts": {}}));
    folder.write("infra/users.json", json!({"users": [{"name": "ada"}]}));
    folder.write("infra/broken.json", "{\"a\": ");
    folder.write("infra/empty.json", "");
    folder.write(
        "infra/app.json",
        json!({"queues": [{"name": "billing", "autoDelete": true}]}),
    );
    symlink(folder.path("infra"), folder.path("infra/loop")).unwrap();
    assert_eq!(folder.run("export infra").exits(0).json(), expected);
}

#[test]
fn no_source_is_silently_left_out() {
    let folder = two_files();
    folder.write("docs/a.json", "{}");
    folder
        .run("lint docs")
        .exits(2)
        .prints("no RabbitMQ topology in the folder docs");
    folder.run("lint infra docs").exits(2);
    folder
        .run("lint infra - -")
        .exits(2)
        .prints("only one input");
    folder.write(
        "routes.toml",
        format!("definitions = ['infra', 'gone/*.json']\n{CASE}"),
    );
    folder
        .run("lint")
        .exits(2)
        .prints("routes.toml:1: `gone/*.json` matches no file");
    folder.write(
        "infra/cut.json",
        "{\"queues\": [{\"name\": \"a\", \"durable\": tr",
    );
    folder.run("lint infra").exits(2).prints("infra/cut.json:1");
}

#[test]
fn a_template_is_refused_only_where_the_topology_depends_on_it() {
    let mut definitions = orders();
    definitions["users"] = json!([{"name": "app", "password": "{{ .Values.password }}"}]);
    definitions["policies"] =
        json!([{"name": "p", "pattern": "a{{2}", "definition": {"max-length": 9}}]);
    run_with_stdin("lint -", &definitions).exits(0);
    definitions["exchanges"][0]["name"] = "{{ .Values.name }}".into();
    run_with_stdin("lint -", &definitions)
        .exits(2)
        .prints("has not been rendered");
}

#[test]
fn routing_that_another_controller_declares_is_refused() {
    let folder = two_files();
    let resource = |group: &str| format!("apiVersion: {group}/v1\nkind: Queue\nspec:\n  name: a\n");
    folder.write("infra/queue.yaml", resource("sqs.example.org"));
    folder.run("lint infra").exits(0);
    folder.write("infra/queue.yaml", resource("rabbitmq.example.org"));
    folder
        .run("lint infra")
        .exits(2)
        .prints("infra/queue.yaml:1");
}

#[test]
fn an_exact_name_is_never_a_glob() {
    let folder = two_files();
    folder.write("[eu].json", orders());
    folder.write("e.json", billing(json!({"x-max-length": 1})));
    folder.write(
        "routes.toml",
        format!("definitions = ['[eu].json', 'infra/teams']\n{CASE}"),
    );
    folder.run("check --offline").exits(0);
}

#[test]
fn declarations_that_the_broker_takes_as_equal_are_one_object() {
    let folder = two_files();
    folder.write(
        "infra/again.json",
        billing(json!({"x-queue-type": "classic", "owner": "ada"})),
    );
    let exported = folder.run("export infra").exits(0).json();
    assert_eq!(items(&exported["queues"]).len(), 1);
    assert_eq!(items(&exported["bindings"]).len(), 1);
    folder.run("lint infra").exits(0);
}

#[test]
fn different_declarations_fail_the_check_with_both_places() {
    let folder = two_files();
    folder.write("infra/again.json", billing(json!({"x-message-ttl": 60000})));
    folder.write("routes.toml", format!("definitions = 'infra'\n{CASE}"));
    for command in ["check --offline", "lint"] {
        folder
            .run(command)
            .exits(26)
            .prints("declaration-conflict")
            .prints("infra/again.json:1")
            .prints("infra/teams/billing.json:");
    }
}

#[test]
fn a_file_that_names_no_vhost_joins_the_only_one_or_the_chosen_one() {
    let folder = Folder::empty();
    folder.write("shop.json", in_vhost(orders(), "shop"));
    folder.write("other.json", in_vhost(orders(), "other"));
    folder.write("loose.json", billing(json!({})));
    let vhost_of_queue = |sources: &str| {
        folder.run(&format!("export {sources}")).exits(0).json()["queues"][0]["vhost"].clone()
    };
    assert_eq!(vhost_of_queue("loose.json"), "/");
    assert_eq!(vhost_of_queue("loose.json shop.json"), "shop");
    assert_eq!(vhost_of_queue(". --vhost other"), "other");
    folder
        .run("export .")
        .exits(2)
        .prints("loose.json names no vhost");
}

#[test]
fn one_contract_has_cases_for_many_vhosts() {
    let folder = Folder::empty();
    folder.write("a.json", in_vhost(orders(), "a"));
    folder.write("b.json", in_vhost(orders(), "b"));
    folder.write("billing.json", in_vhost(billing(json!({})), "a"));
    let in_b = "[[case]]\nname = 'in b'\nvhost = 'b'\nexchange = 'orders'\nkey = 'k'\n";
    let contract = |rest: &str| format!("definitions = '.'\n{CASE}vhost = 'a'\n{rest}");
    folder.write(
        "routes.toml",
        contract(&format!("{in_b}outcome = 'returned'\n")),
    );
    let report = folder.run("check --offline --format json").exits(0).json();
    assert_eq!(report["cases"][1]["vhost"], "b");

    // The queue of vhost a neither serves a case of vhost b, nor can be guarded by it.
    folder.write(
        "routes.toml",
        contract(&format!("{in_b}queues = ['billing']\n")),
    );
    folder.run("check --offline").exits(26);
    folder.write(
        "routes.toml",
        contract(&format!(
            "{in_b}outcome = 'returned'\nnever = ['billing']\n"
        )),
    );
    folder
        .run("check --offline")
        .exits(26)
        .prints("guards nothing");

    folder.write(
        "routes.toml",
        contract(&format!("{}queues = []\n", in_b.replace("'b'", "'c'"))),
    );
    folder
        .run("check --offline")
        .exits(2)
        .prints("routes.toml:8: . has no vhost `c`");
}

#[test]
fn the_new_keys_of_a_case_are_checked_before_anything_is_sent() {
    let folder = two_files();
    for (keys, problem) in [
        (
            "exchange = ''\nqueues = [{ vhost = 'dr', queue = 'q' }]",
            "add `links = true`",
        ),
        (
            "exchange = ''\nlinks = true\nqueues = [{ queue = 'q' }]",
            "a queue in another vhost is written",
        ),
        ("exchange = ''\nqueues = ['q', 'q']", "listed twice"),
        (
            "exchange = ''\nqueues = []\nproperties = { priority = 256 }",
            "from 0 to 255",
        ),
        (
            "exchange = ''\nqueues = []\nproperties = { expiry = 1 }",
            "unknown key `expiry`",
        ),
        (
            "exchange = ''\nqueues = []\nmqtt = 'a/b'",
            "takes the place of `exchange`",
        ),
        ("queues = []\nmqtt = 'a/#'", "no `+` or `#`"),
        (
            "queues = []\nmqtt = 'a'\nheaders = { n = 1 }",
            "user property is a string",
        ),
    ] {
        folder.write(
            "routes.toml",
            format!("definitions = 'infra'\n[[case]]\nname = 'a'\n{keys}\n"),
        );
        folder.run("check --offline").exits(2).prints(problem);
    }
}
