//! What happens when routeproof cannot use the broker that the user names.

use crate::support::*;
use serde_json::json;
use std::net::TcpListener;

/// `url` with another port.
fn with_port(url: &str, port: u16) -> String {
    let (start, _) = url.rsplit_once(':').unwrap();
    format!("{start}:{port}")
}

#[test]
fn each_way_of_not_getting_in_has_its_own_message() {
    let Broker { url, api_url } = shared_broker();
    let password = shared_broker().password();
    let wrong_password = |url: &str| url.replace(&password, "hunter2");
    let closed_port = free_port();
    let silent_listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent_port = silent_listener.local_addr().unwrap().port();
    let other_vhost = shared_broker().create_vhost(json!({}));
    let unprivileged = shared_broker().create_user("management", &other_vhost, ".*");

    let obstacles = [
        (
            Broker::new(&wrong_password(url), api_url),
            ["the broker at", "wrong user name or password"],
        ),
        (
            Broker::new(url, &wrong_password(api_url)),
            ["the management API at", "wrong user name or password"],
        ),
        (
            Broker::new(&unprivileged.url, &unprivileged.api_url),
            ["lacks the right", "--sandbox-vhost"],
        ),
        (
            Broker::new(&with_port(url, closed_port), api_url),
            ["connection refused", "nothing listens"],
        ),
        (
            Broker::new(url, &with_port(api_url, closed_port)),
            ["connection refused", "no management API"],
        ),
        (
            Broker::new(&with_port(url, silent_port), api_url),
            ["no answer", "silent"],
        ),
        (
            Broker::new(url, &with_port(api_url, silent_port)),
            ["no answer", "management API"],
        ),
    ];
    in_parallel(&obstacles, |(broker, phrases)| {
        let workspace = Workspace::shop_on(broker);
        let mut check = workspace.run("check --timeout 5").exits(25);
        for phrase in phrases {
            check = check.prints(phrase);
        }
        for secret in ["hunter2", &password] {
            check = check.never_prints(secret);
            assert!(!workspace.all_evidence().contains(secret));
        }
    });
    Workspace::on(&unprivileged)
        .run("reset")
        .exits(25)
        .prints("no permission on the vhost");
}

#[test]
fn a_malformed_address_does_not_show_its_password() {
    Workspace::shop()
        .run("check --url amqp://me:hun/ter2@127.0.0.1")
        .exits(2)
        .never_prints("ter2");
}

#[test]
fn a_broker_of_another_series_is_refused() {
    Workspace::shop()
        .run("check --rabbitmq 9.9")
        .exits(25)
        .prints("9.9 was asked for");
}

#[test]
fn an_api_of_another_cluster_is_refused_and_left_as_it_was() {
    let other = OwnNode::start("");
    let workspace = Workspace::shop_on(&Broker::new(&shared_broker().url, &other.broker.api_url));
    for command in ["check", "reset", "reset --vhost on-neither"] {
        workspace
            .run(command)
            .exits(25)
            .prints("not of the same cluster");
    }
    assert_eq!(items(&other.broker.get("vhosts")).len(), 1);
}

#[test]
fn the_log_tells_of_a_run_and_shows_no_password_at_any_level() {
    let check = Workspace::shop()
        .with_env("ROUTEPROOF_LOG", "trace")
        .run("check")
        .exits(0)
        .prints("DEBUG routeproof::broker::api")
        .never_prints(&shared_broker().password())
        .never_prints("lapin")
        .never_prints("Basic ");
    assert!(!check.stdout.contains("DEBUG"));

    Workspace::shop()
        .with_env("ROUTEPROOF_LOG", "everything")
        .run("check")
        .exits(2)
        .prints("ROUTEPROOF_LOG must be one of");
}
