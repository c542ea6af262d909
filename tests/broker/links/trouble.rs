//! Links that do not start, stop or loop. Each holds the cases that cross it, and no other.

use super::*;

/// Requires that the run itself held a case with `key` for `reason`, and passed one beside it.
#[track_caller]
fn holds_for(vhosts: &Vhosts, key: &str, reason: &str) {
    let mut crossing = linked(key, json!([]));
    crossing["outcome"] = json!("confirmed");
    let workspace = vhosts.with_cases(&[crossing, bystander()]);
    check(&workspace, 22, &["hold", "pass"]);
    let holds = observed_holds(&workspace);
    // The broker says no more than this of a shovel that publishes again before it has seen a refusal.
    let is_refusal = reason.contains("ACCESS_REFUSED") || reason.contains("no exchange");
    let is_unexplained = is_refusal && holds.contains("stopped: \"needed a restart\"");
    assert!(
        holds.contains(reason) || is_unexplained,
        "no `{reason}` in: {holds}"
    );
}

#[test]
fn a_missing_destination_exchange_is_reported_in_the_brokers_words() {
    let sources = [
        json!({"src-queue": "out"}),
        json!({"src-queue": "out", "ack-mode": "no-ack"}),
        json!({"src-exchange": "x", "src-exchange-key": "eu.*"}),
    ];
    for mut settings in sources {
        settings["dest-exchange"] = json!("typo");
        let vhosts = Vhosts::two().shovel("s", settings);
        holds_for(&vhosts, "eu.new", "no exchange 'typo' in vhost 'b'");
    }
}

#[test]
fn a_shovel_that_only_a_probe_stops_holds_its_cases() {
    // Both keep the exchange `x`, which `b` lacks. A marker goes through the default exchange.
    for settings in [
        json!({"src-queue": "out"}),
        json!({"src-exchange": "x", "src-exchange-key": "eu.*"}),
    ] {
        holds_for(
            &Vhosts::two().shovel("s", settings),
            "eu.new",
            "shovel s of vhost a",
        );
    }
}

#[test]
fn a_shovel_that_is_not_created_as_written_holds_its_cases() {
    for (key, value, reason) in [
        ("ack-mode", json!("sometimes"), "is refused by RabbitMQ"),
        ("dest-key", json!("k"), "setting dest-key is not known"),
        ("dest-protocol", json!("amqp10"), "only amqp091 is run"),
        ("src-delete-after", json!("queue-length"), "deletes itself"),
        ("dest-uri", json!("amqp:///nowhere"), "which no source has"),
        (
            "dest-uri",
            json!(["amqp:///a", "amqp:///b"]),
            "picks one by chance",
        ),
    ] {
        let settings = json!({"src-queue": "out", "dest-queue": "inbox", key: value});
        holds_for(&Vhosts::two().shovel("s", settings), "eu.new", reason);
    }
}

#[test]
fn a_link_that_does_not_start_is_reported_although_no_case_crosses_it() {
    let workspace = Vhosts::two()
        .shovel("s", json!({"src-exchange": "typo", "dest-queue": "inbox"}))
        .with_cases(&[bystander()]);
    check(&workspace, 0, &["pass"]).prints("did not start");
}

#[test]
fn a_loop_is_stopped() {
    let back = json!({"src-uri": "amqp:///b", "dest-uri": "amqp:///a", "src-queue": "inbox", "dest-exchange": "x"});
    let only_probes = Vhosts::two()
        .shovel("there", json!({"src-queue": "out", "dest-exchange": "in"}))
        .shovel("back", back);
    holds_for(&only_probes, "eu.new", "in a loop");

    let to_itself = json!({"dest-uri": "amqp:///a", "src-queue": "out", "dest-queue": "out"});
    holds_for(&Vhosts::two().shovel("s", to_itself), "eu.new", "in a loop");
}

#[test]
fn a_destination_that_refuses_for_ever_is_no_loss() {
    let full = json!({"x-max-length": 0, "x-overflow": "reject-publish"});
    let vhosts = Vhosts::two()
        .queue("b", "full", full)
        .bind("b", "in", "eu.*", "full")
        .shovel("s", json!({"src-queue": "out", "dest-exchange": "in"}));
    holds_for(&vhosts, "eu.new", "keeps refusing");
}

#[test]
fn two_shovels_on_one_queue_share_by_chance_unless_they_are_alike() {
    let to = |queue: &str| json!({"src-queue": "out", "dest-queue": queue});
    let one = Vhosts::two().shovel("one", to("inbox"));
    holds_for(
        &one.clone().shovel("other", to("elsewhere")),
        "eu.new",
        "by chance",
    );

    let cases = [linked("eu.new", json!([in_b("inbox")]))];
    check(
        &one.shovel("other", to("inbox")).with_cases(&cases),
        0,
        &["pass"],
    );
}

#[test]
fn a_link_keeps_its_user_and_that_users_rights() {
    let user = unique_name("mover");
    let uri = format!("amqp://{user}:secret@/b");
    let settings = json!({"dest-uri": uri, "src-queue": "out", "dest-exchange": "in"});
    let vhosts = Vhosts::two().shovel("s", settings);
    let only_eu =
        json!({"user": user, "vhost": "b", "exchange": "in", "write": r"^eu\.new$", "read": ""});
    let permitted = vhosts
        .clone()
        .user(&user, "^in$")
        .with("topic_permissions", only_eu);
    let cases = [linked("eu.new", json!([in_b("inbox")]))];
    check(&permitted.with_cases(&cases), 0, &["pass"]);
    assert_eq!(shared_broker().status_of(&format!("users/{user}")), 404);
    // Where no source lists permissions, they are not known to stand in the way.
    check(&vhosts.with_cases(&cases), 0, &["pass"]);

    holds_for(&permitted, "eu.old", "ACCESS_REFUSED");
    holds_for(
        &vhosts.clone().user(&user, "^other$"),
        "eu.new",
        "ACCESS_REFUSED",
    );
    holds_for(
        &vhosts.user("somebody-else", ".*"),
        "eu.new",
        "no source lists a user",
    );
}

#[test]
fn a_federation_link_whose_user_may_not_read_holds_what_it_would_copy() {
    let user = unique_name("reader");
    let nothing = json!({"user": user, "vhost": "a", "configure": "", "write": "", "read": ""});
    let upstream = json!({"uri": format!("amqp://{user}:secret@/a")});
    let vhosts = Vhosts::two()
        .with(
            "users",
            json!({"name": user, "password_hash": "", "tags": []}),
        )
        .with("permissions", nothing)
        .exchange("b", "x", "topic")
        .bind("b", "x", "us.*", "inbox")
        .parameter("b", "federation-upstream", "a", upstream)
        .policy("b", "^x$", json!({"federation-upstream": "a"}));
    holds_for(&vhosts, "us.new", "ACCESS_REFUSED");
}
