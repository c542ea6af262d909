//! Topologies that are read from a running broker's management API.

use crate::support::*;
use serde_json::json;

#[test]
fn every_command_reads_a_live_topology_with_get_and_the_least_rights() {
    let workspace = Workspace::shop();
    let vhost = shared_broker().create_vhost(workspace.read_json("base.json"));
    let application = shared_broker().client(&vhost);
    application.declare_exclusive_queue();

    let reader = shared_broker().create_user("management", &vhost, "^$");
    let relay = Relay::recording(&reader.api_url);
    let url_with_login = &relay.url;
    let (login, host) = url_with_login
        .trim_start_matches("http://")
        .split_once('@')
        .unwrap();
    let (user, password) = login.split_once(':').unwrap();
    let url = format!("http://{host}");

    workspace
        .run(&format!("lint {url}"))
        .exits(25)
        .prints("ROUTEPROOF_API_USER");
    workspace
        .run(&format!("init {url_with_login} --output draft.toml"))
        .exits(0)
        .never_prints(password);
    assert!(!workspace.read("draft.toml").contains(password));

    // The login can come from variables.
    let workspace = workspace
        .with_env("ROUTEPROOF_API_USER", user)
        .with_env("ROUTEPROOF_API_PASSWORD", password);
    workspace
        .run(&format!("check --definitions {url}"))
        .exits(0)
        .prints("left out 1 exclusive or server-named queue");
    workspace.run(&format!("lint {url}")).exits(0);
    workspace
        .run(&format!(
            "explain {url} --exchange orders --key order.eu.created"
        ))
        .exits(0)
        .prints("audit.eu");
    workspace.run(&format!("diff base.json {url}")).exits(0);

    // A password in an address reaches neither the output nor the evidence.
    workspace
        .run(&format!("diff renamed-binding.json {url_with_login}"))
        .exits(26)
        .prints("billing")
        .never_prints(password);
    let contract = workspace
        .read("routes.toml")
        .replace("base.json", url_with_login);
    workspace.write("routes.toml", contract);
    workspace.run("check").exits(0).never_prints(password);
    assert!(!workspace.all_evidence().contains(password));

    relay.assert_only_get_requests();
}

#[test]
fn what_the_import_stores_unchecked_is_read_from_the_api() {
    let operator_policy = json!({"pattern": "^q$", "priority": 0, "definition": {"max-length": 9}});
    let vhost = shared_broker().create_vhost(json!({
        "exchanges": [{"name": "x", "type": "fanout", "durable": true, "internal": null}],
        "queues": [{"name": "q"}],
        "bindings": [{"source": "amq.fanout", "destination": "q", "destination_type": "queue", "routing_key": null}],
        "policies": [{"name": "p", "pattern": "^q$", "priority": 1.5, "definition": {"queue-version": 2}}],
        "parameters": [{"component": "operator_policy", "name": "o", "value": operator_policy}],
    }));
    let reader = shared_broker().create_user("management", &vhost, "^$");
    Workspace::new()
        .run(&format!("lint {} --notes", reader.api_url))
        .exits(0)
        .prints("exchange x");
}
