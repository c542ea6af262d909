//! Cases with a `user`, which are published with that user's permissions on a private node.

use crate::support::*;
use serde_json::{Value, json};
use std::{fs::File, path::Path};

fn node_folder() -> &'static Path {
    Path::new(SHARED_NODE.settings["folder"].as_str().unwrap())
}

/// With a contract of these cases, and with the shared node as the node of `broker up`.
pub fn on_kept_node(definitions: &Value, cases: &[Value]) -> Workspace {
    let home = node_folder().ancestors().nth(2).unwrap();
    let workspace = Workspace::new().with_env("ROUTEPROOF_HOME", home.to_str().unwrap());
    workspace.write_contract(definitions, cases);
    workspace
}

/// The vhost `shop`, in which the topic exchange `x` sends everything to `q`, and `user` may write
/// to the names that match `write`.
fn shop(user: &str, write: &str) -> Value {
    let mut binding = binding("x", "q", "#");
    binding["vhost"] = json!("shop");
    json!({
        "vhosts": [{"name": "shop"}],
        "users": [{"name": user, "password_hash": "hash-from-the-file", "tags": []}],
        "permissions": [
            {"user": user, "vhost": "shop", "configure": "", "write": write, "read": ""},
        ],
        "topic_permissions": [],
        "exchanges": [
            {"name": "x", "vhost": "shop", "type": "topic", "durable": true, "auto_delete": false},
        ],
        "queues": [{"name": "q", "vhost": "shop", "durable": true, "auto_delete": false}],
        "bindings": [binding],
    })
}

fn topic_permission(user: &str, write: &str) -> Value {
    json!({"user": user, "vhost": "shop", "exchange": "x", "write": write, "read": ""})
}

fn allowed(user: &str, key: &str) -> Value {
    let mut case = case(format!("{user} sends {key}"), key, &["q"]);
    case["user"] = json!(user);
    case
}

fn refused(user: &str, key: &str) -> Value {
    let mut case = allowed(user, key);
    case["name"] = json!(format!("{user} may not send {key}"));
    case["queues"] = json!([]);
    case["outcome"] = json!("channel-error");
    case
}

fn user_exists(name: &str) -> bool {
    shared_broker().status_of(&format!("users/{name}")) == 200
}

/// The case that expects what was `observed` for a recorded publish.
fn recorded_case(publish: &Value, observed: &Value) -> Value {
    let outcome = match observed["outcome"].as_str().unwrap() {
        "ack" => "confirmed",
        "channel_error" => "channel-error",
        _ => "returned",
    };
    json!({
        "name": "recorded",
        "user": publish["user"],
        "exchange": publish["exchange"],
        "key": publish["routing_key"],
        "headers": publish["headers"],
        "properties": publish.get("properties").unwrap_or(&json!({})),
        "outcome": outcome,
        "queues": observed["queues"],
    })
}

#[test]
fn every_recorded_permission_case_passes_and_fails_when_falsified() {
    let rows = data_rows("permissions.jsonl");
    assert_eq!(rows.len(), 32);
    in_parallel(&rows, |row| {
        let mut on_versions = row["observed_on"].as_object().into_iter().flatten();
        let on_this_series = on_versions.find(|(version, _)| version.starts_with(&series()));
        let observed = on_this_series.map_or(&row["observed"], |(_, observed)| observed);
        let recorded = recorded_case(&row["publish"], observed);
        let mut falsified = recorded.clone();
        falsified["name"] = json!("falsified");
        falsified["queues"] = json!([]);
        falsified["outcome"] = match recorded["outcome"].as_str() {
            Some("channel-error") => json!("returned"),
            _ => json!("channel-error"),
        };

        let workspace = on_kept_node(&row["definitions"], &[recorded, falsified]);
        let report = workspace.run("check --format json").exits(26).json();
        let name = &row["name"];
        assert_eq!(report["cases"][0]["verdict"], "pass", "{name}: {report}");
        assert_eq!(report["cases"][1]["verdict"], "fail", "{name}: {report}");
        for attempt in workspace.run_records("ledger.jsonl") {
            if observed["outcome"] == "channel_error" {
                assert_eq!(attempt["reply_code"], observed["code"], "{name}");
                assert_eq!(attempt["reply_text"], observed["text"], "{name}");
            }
        }
    });
}

#[test]
fn a_right_that_is_taken_away_fails_the_case_with_the_brokers_text() {
    let mut to_queue = allowed("app", "q");
    to_queue["exchange"] = json!("");
    let cases = [to_queue];
    on_kept_node(&shop("app", r"^(x|amq\.default)$"), &cases)
        .run("check")
        .exits(0);
    on_kept_node(&shop("app", "^x$"), &cases)
        .run("check")
        .exits(26)
        .prints("write access to exchange 'amq.default' in vhost 'shop' refused for user 'app'");
}

#[test]
fn a_user_without_access_to_the_vhost_is_refused() {
    let mut definitions = shop("app", ".*");
    push(&mut definitions["users"], json!({"name": "outsider"}));
    on_kept_node(
        &definitions,
        &[refused("outsider", "k"), allowed("app", "k")],
    )
    .run("check")
    .exits(0);
    on_kept_node(&definitions, &[allowed("outsider", "k")])
        .run("check")
        .exits(26)
        .prints("NOT_ALLOWED - access to vhost 'shop' refused for user 'outsider'");
}

#[test]
fn refused_publishes_do_not_disturb_those_between_them() {
    let mut definitions = shop("app", ".*");
    definitions["topic_permissions"] = json!([topic_permission("app", "^yes")]);
    let mut cases = Vec::new();
    for number in 0..300 {
        cases.push(refused("app", &format!("no.{number}")));
        cases.push(allowed("app", &format!("yes.{number}")));
    }
    on_kept_node(&definitions, &cases).run("check").exits(0);
}

#[test]
fn rights_that_the_sources_do_not_give_never_pass() {
    let mut without_permissions = shop("app", ".*");
    without_permissions["permissions"] = json!([]);
    let mut with_unread_user = shop("app", ".*");
    push(
        &mut with_unread_user["users"],
        json!({"name": "{{ secret }}"}),
    );
    for (definitions, why) in [
        (shop("other", ".*"), "no source lists a user of that name"),
        (without_permissions, "the sources list no permissions"),
        (with_unread_user, "could not be read"),
    ] {
        let workspace = on_kept_node(&definitions, &[allowed("app", "k"), refused("app", "k")]);
        let report = workspace.run("check --format json").exits(22).json();
        for case in items(&report["cases"]) {
            assert_eq!(case["verdict"], "hold");
            assert!(case["reasons"].to_string().contains(why), "{case}");
        }
    }
}

#[test]
fn a_pattern_that_the_broker_refuses_fails_with_its_place() {
    on_kept_node(&shop("app", "("), &[refused("app", "k")])
        .run("check")
        .exits(26)
        .prints("definitions.json:")
        .prints("the broker refused the permission");
}

#[test]
fn a_named_broker_gets_no_user_and_no_sandbox_for_such_a_case() {
    let relay = Relay::recording(&shared_broker().api_url);
    let named = Broker::new(&shared_broker().url, &relay.url);
    let workspace = Workspace::on(&named);
    workspace.write_contract(&shop("app", ".*"), &[allowed("app", "k")]);
    workspace
        .run("check")
        .exits(25)
        .prints("only on a private node");
    relay.assert_only_get_requests();

    // The other cases are still tested.
    let cases = [allowed("app", "k"), case("plain", "k", &["q"])];
    workspace.write_contract(&shop("app", ".*"), &cases);
    let report = workspace.run("check --format json").exits(25).json();
    assert_eq!(report["cases"][0]["verdict"], "hold");
    assert_eq!(report["cases"][1]["verdict"], "pass");
    assert!(!relay.sent().contains("PUT /api/users"));
}

#[test]
fn a_name_that_the_node_has_already_is_left_alone_and_keeps_its_meaning() {
    let somebody = unique_name("somebody");
    let path = format!("users/{somebody}");
    shared_broker().put(&path, json!({"password": "theirs", "tags": "monitoring"}));
    for user in ["routeproof", &somebody] {
        let before = shared_broker().get(&format!("users/{user}"));
        let mut definitions = shop(user, "^x$");
        definitions["topic_permissions"] = json!([topic_permission(user, "^{vhost}.{username}$")]);
        let mut signed = allowed(user, &format!("shop.{user}"));
        signed["properties"] = json!({"user_id": user});
        let workspace = on_kept_node(&definitions, &[signed, refused(user, "shop.other")]);
        workspace.run("check").exits(0);

        let refusal = format!("in vhost 'shop' refused for user '{user}'");
        assert!(workspace.run_file("ledger.jsonl").contains(&refusal));
        assert_eq!(shared_broker().get(&format!("users/{user}")), before);
    }
}

#[test]
fn a_variable_is_escaped_alike_whoever_fills_it_in() {
    // The broker fills in the user's name, and routeproof the vhost's.
    let mut definitions = shop("a.b", ".*");
    let pattern = "^(user-{username}|vhost-{vhost})$";
    definitions["topic_permissions"] = json!([topic_permission("a.b", pattern)]);
    let renamed = definitions.to_string().replace(r#""shop""#, r#""a.b""#);
    let cases = ["vhost-a.b", "user-aXb", "vhost-aXb"].map(|key| allowed("a.b", key));
    let workspace = on_kept_node(&serde_json::from_str(&renamed).unwrap(), &cases);
    let report = workspace.run("check --format json").json();
    let outcome = |case: usize| &report["cases"][case]["outcome"];
    assert_eq!(outcome(0), "confirmed");
    assert_eq!(outcome(1), outcome(2));
}

#[test]
fn only_an_impersonator_may_set_the_user_id_of_another() {
    let mut forged = allowed("app", "k");
    forged["properties"] = json!({"user_id": "somebody-else"});
    let cases = [forged];
    let mut definitions = shop("app", ".*");
    on_kept_node(&definitions, &cases)
        .run("check")
        .exits(26)
        .prints("user_id property set to 'somebody-else' but authenticated user was 'app'");
    definitions["users"][0]["tags"] = json!(["impersonator"]);
    on_kept_node(&definitions, &cases).run("check").exits(0);
}

#[test]
fn users_are_removed_and_no_password_is_shown_or_stored() {
    let user = unique_name("app");
    let workspace = on_kept_node(&shop(&user, ".*"), &[allowed(&user, "k")])
        .with_env("ROUTEPROOF_LOG", "debug");
    workspace
        .run("check")
        .exits(0)
        .prints("creating a user")
        .never_prints("password")
        .never_prints("hash-from-the-file");
    assert!(!user_exists(&user));
    let evidence = workspace.all_evidence();
    assert!(!evidence.contains("hash-from-the-file") && !evidence.contains("password"));
}

#[test]
fn a_run_creates_no_user_while_another_holds_the_lock() {
    let user = unique_name("app");
    let workspace = on_kept_node(&shop(&user, ".*"), &[allowed(&user, "k")]);
    let mut options = File::options();
    let lock = options.append(true).create(true);
    let lock = lock.open(node_folder().join("users.lock")).unwrap();
    lock.lock().unwrap();
    let waiting = workspace
        .command("bash")
        .args(["-c", "\"$0\" check 2>log", BINARY])
        .spawn();
    let log = workspace.path("log");
    eventually("the run waits", || {
        std::fs::read_to_string(&log).is_ok_and(|log| log.contains("waiting for another run"))
    });
    assert!(!user_exists(&user));
    drop(lock);
    Finished::wait_for(waiting.unwrap()).exits(0);
}

/// Kills a run while it has `user` on the workspace's kept node, and gives the sandbox that it leaves.
pub fn kill_a_run_with_a_user(workspace: &Workspace, node: &Broker, user: &str) -> String {
    let mut definitions = shop(user, ".*");
    definitions["queues"][0]["arguments"] = json!({"x-message-ttl": 1000});
    // Journeys keep the run busy for much longer than it takes to see the user.
    let journeys = (0..2000).map(|number| {
        let mut journey = allowed(user, &number.to_string());
        journey["then"] = json!([{"expire": "q", "queues": []}]);
        journey
    });
    workspace.write_contract(&definitions, &journeys.collect::<Vec<_>>());
    let run = workspace.spawn("check");
    let mut permissions = Value::Null;
    eventually("the user gets its permission", || {
        permissions = node.get("permissions");
        items(&permissions)
            .iter()
            .any(|entry| entry["user"] == user)
    });
    kill(run);
    let entry = items(&permissions)
        .iter()
        .find(|entry| entry["user"] == user);
    entry.unwrap()["vhost"].as_str().unwrap().to_owned()
}
