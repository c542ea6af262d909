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

#[test]
fn permissions_and_links_are_read_where_the_login_may_and_what_links_declare_is_left_out() {
    let broker = shared_broker();
    let definitions = one_queue_topology();
    let vhost = broker.create_vhost(definitions.clone());
    let downstream = broker.create_vhost(definitions.clone());
    let uri = format!("{}/{vhost}", broker.url);
    let shovel = json!({
        "src-uri": uri, "src-exchange": "x", "src-exchange-key": "k",
        "dest-uri": uri, "dest-queue": "q",
    });
    broker.put(
        &format!("parameters/shovel/{vhost}/copier"),
        json!({"value": shovel}),
    );
    broker.put(
        &format!("parameters/federation-upstream/{downstream}/up"),
        json!({"value": {"uri": uri}}),
    );
    broker.put(
        &format!("policies/{downstream}/federate"),
        json!({"pattern": "^x$", "definition": {"federation-upstream": "up"}}),
    );
    eventually("both links have declared their queues", || {
        let queues = broker.get(&format!("queues/{vhost}?disable_stats=true"));
        items(&queues).len() == 3
    });
    let reader = broker.create_user("management", &vhost, "^$");
    let (login, _) = reader.api_url.split_once('@').unwrap();
    let user = login
        .trim_start_matches("http://")
        .split(':')
        .next()
        .unwrap();

    let mut refused = case("refused", "q", &[]);
    refused["user"] = json!(user);
    refused["outcome"] = json!("channel-error");
    let workspace = crate::permissions::on_kept_node(&definitions, &[refused]);
    let relay = Relay::recording(&broker.api_url);
    let run = |command: &str, url: &str| workspace.run(&format!("{command} {url} --vhost {vhost}"));

    // An administrator reads all. The export leaves out a link with a login, and names it.
    let export = run("export", &relay.url)
        .exits(0)
        .prints("copier")
        .never_prints("federation: ")
        .never_prints(&broker.password());
    assert_eq!(items(&export.json()["queues"]).len(), 1);
    run("check --definitions", &relay.url).exits(0);
    assert!(!workspace.all_evidence().contains(&broker.password()));
    relay.assert_only_get_requests();

    let policymaker = broker.create_user("policymaker", &vhost, "^$");
    run("export", &policymaker.api_url)
        .exits(0)
        .prints("copier");

    // For any other login the rights are not known, and the rest is as it was.
    run("export", &reader.api_url)
        .exits(0)
        .never_prints("copier");
    run("check --definitions", &reader.api_url).exits(22);
    run("diff definitions.json", &reader.api_url).exits(0);
    broker.delete(&format!("vhosts/{downstream}"));
    broker.delete(&format!("vhosts/{vhost}"));
}
