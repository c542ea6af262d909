//! Drafts for messages that meet a shovel.

use super::{sources::broker, *};

/// A shovel from `source` in the vhost `eu` to the exchange `orders` at `destination`.
fn with_shovel(mut source: Value, destination: &str) -> Value {
    source["src-uri"] = "amqp:///eu".into();
    source["dest-uri"] = destination.into();
    source["dest-exchange"] = "orders".into();
    let mut definitions = broker(&["dr", "eu"]);
    definitions["parameters"] =
        json!([{"vhost": "eu", "component": "shovel", "name": "copy", "value": source}]);
    definitions
}

fn linked_cases(folder: &Folder, name: &str) -> Vec<Value> {
    let mut cases = items(&draft_in(folder, name)["case"]).to_vec();
    cases.retain(|case| case["links"] == true);
    cases
}

#[test]
fn a_case_that_meets_a_link_names_where_its_copies_come_to_rest() {
    let folder = drafted(&with_shovel(json!({"src-queue": "billing"}), "amqp:///dr"));
    let cases = linked_cases(&folder, "routes.toml");
    assert_eq!(cases[0]["vhost"], "eu");
    assert_eq!(
        cases[0]["queues"],
        json!([{"vhost": "dr", "queue": "billing"}])
    );
    folder.run("check --offline").exits(0);
    folder.run("init --append").exits(0).prints("Added no case");

    let broken = json!({"src-queue": "billing", "dest-exchange-key": "renamed"});
    folder.write("definitions.json", with_shovel(broken, "amqp:///dr"));
    folder.run("check --offline").exits(26);
    folder
        .run("init definitions.json -o -")
        .exits(0)
        .prints("# REVIEW: shovel copy loses the message");
}

#[test]
fn append_adds_a_case_for_a_new_link() {
    let folder = drafted(&broker(&["dr", "eu"]));
    assert_eq!(linked_cases(&folder, "routes.toml"), [0; 0]);
    let source = json!({"src-exchange": "orders", "src-exchange-key": "order.paid"});
    folder.write("definitions.json", with_shovel(source, "amqp:///dr"));
    folder.run("init --append").exits(0).prints("Added 1 case");
    assert_eq!(
        linked_cases(&folder, "routes.toml")[0]["queues"],
        json!(["billing", {"vhost": "dr", "queue": "billing"}])
    );
    folder.run("check --offline").exits(0);
    folder.run("init --append").exits(0).prints("Added no case");
}

#[test]
fn a_link_to_another_host_is_followed_only_where_a_contract_maps_it() {
    let folder = drafted(&with_shovel(
        json!({"src-queue": "billing"}),
        "amqp://app:hunter2@far.example/us",
    ));
    let text = folder.read("routes.toml");
    assert_eq!(linked_cases(&folder, "routes.toml"), [0; 0]);
    assert!(
        text.contains("The message meets shovel copy") && !text.contains("hunter2"),
        "{text}"
    );
    folder.run("check --offline").exits(0);

    folder.write("far.json", broker(&["us"]));
    folder.write(
        "hosts.toml",
        "definitions = 'definitions.json'\n[hosts]\n'far.example' = 'far.json'",
    );
    folder.write("gate/.keep", "");
    folder.run("init hosts.toml -o gate/routes.toml").exits(0);
    assert_eq!(
        draft_in(&folder, "gate/routes.toml")["hosts"],
        json!({"far.example": "../far.json"})
    );
    assert_eq!(
        linked_cases(&folder, "gate/routes.toml")[0]["queues"][0]["vhost"],
        "us"
    );
    folder.run("check --offline gate/routes.toml").exits(0);
}

#[test]
fn a_case_whose_own_routing_an_unknown_link_changes_is_a_comment() {
    let source = json!({"src-exchange": "orders", "src-exchange-key": "#"});
    let folder = drafted(&with_shovel(source, "amqp://far.example/us"));
    assert!(
        folder
            .read("routes.toml")
            .contains("shovel copy changes where this message goes")
    );
    folder.run("check --offline").exits(0);
}
