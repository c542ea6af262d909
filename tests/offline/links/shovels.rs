//! Shovels: what they move, lose and block, and what cannot be known of them.

use super::*;

fn into_exchange(settings: Value) -> Vhosts {
    let mut all = json!({"src-queue": "out", "dest-exchange": "in"});
    all.as_object_mut()
        .unwrap()
        .extend(settings.as_object().unwrap().clone());
    Vhosts::two().shovel("move", all)
}

#[test]
fn explain_follows_a_shovel_and_keeps_its_list_of_queues() {
    let explain = |format: &str| {
        into_exchange(json!({})).explain(&format!("--vhost a --exchange x --key eu.new {format}"))
    };
    explain("")
        .exits(0)
        .prints("shovel move takes it to vhost b   d.json:")
        .prints("it comes to rest in inbox (vhost b)");
    let report = explain("--format json").json();
    assert_eq!(report["queues"], json!(["out"]));
    assert_eq!(report["beyond"], json!([{"vhost": "b", "queue": "inbox"}]));
    assert_eq!(report["links"][0]["result"], "delivered");
}

#[test]
fn a_wrong_key_loses_the_message_and_the_failure_names_the_shovel() {
    into_exchange(json!({})).check(&[LINKED, IN_INBOX]).exits(0);
    let broken = into_exchange(json!({"dest-exchange-key": "us.new"}));
    broken
        .check(&[LINKED, IN_INBOX])
        .exits(26)
        .prints("inbox (vhost b) is missing: shovel move (d.json:")
        .prints("publishes to in with the key us.new, and its nearest binding is eu.*");
    broken
        .explain("--vhost a --exchange x --key eu.new")
        .prints("loses it: in routes the key us.new to no queue");
}

#[test]
fn a_missing_exchange_blocks_or_loses_by_the_ack_mode() {
    let missing = |ack_mode| into_exchange(json!({"dest-exchange": "typo", "ack-mode": ack_mode}));
    missing("on-confirm")
        .check(&[LINKED, "queues = ['out']"])
        .exits(0);
    missing("on-confirm")
        .check(&[LINKED, IN_INBOX])
        .exits(26)
        .prints("blocks the link: there is no exchange typo");
    for ack_mode in ["on-publish", "no-ack"] {
        missing(ack_mode).check(&[LINKED, "queues = []"]).exits(0);
    }
    let copying = json!({"src-exchange": "x", "src-exchange-key": "#", "dest-exchange": "typo"});
    Vhosts::two()
        .shovel("copy", copying)
        .explain("--vhost a --exchange x --key eu.new")
        .prints("loses it: there is no exchange typo");
}

#[test]
fn a_nack_blocks_a_classic_source_and_exhausts_a_quorum_source_from_4_0() {
    let folder = |queue_type: &str| {
        Vhosts::new(&["a", "b"])
            .queue("a", "out", json!({"x-queue-type": queue_type}))
            .queue(
                "b",
                "full",
                json!({"x-max-length": 0, "x-overflow": "reject-publish"}),
            )
            .shovel("move", json!({"src-queue": "out", "dest-queue": "full"}))
            .folder(&["vhost = 'a'\nlinks = true\nexchange = ''\nkey = 'out'\nqueues = ['out']"])
    };
    folder("classic").run("check --offline").exits(0);
    folder("quorum")
        .run("check --offline --rabbitmq 3.13")
        .exits(0);
    folder("quorum")
        .run("check --offline --rabbitmq 4.1")
        .exits(26);
}

#[test]
fn cc_routes_again_and_bcc_does_not() {
    let vhosts = Vhosts::two()
        .queue("b", "other", json!({}))
        .shovel("move", json!({"src-queue": "out", "dest-queue": "inbox"}));
    let both = "queues = [{ vhost = 'b', queue = 'inbox' }, { vhost = 'b', queue = 'other' }]";
    vhosts
        .check(&[LINKED, "headers = { CC = ['other'] }\n", both])
        .exits(0);
    vhosts
        .check(&[LINKED, "headers = { BCC = ['other'] }\n", IN_INBOX])
        .exits(0);
}

#[test]
fn the_shovels_user_needs_the_right_to_write_and_its_own_user_id() {
    let as_mover = into_exchange(json!({"dest-uri": "amqp://mover:s3cret@/b"}));
    let allowed = as_mover.clone().user("b", "mover", "^in$");
    allowed.check(&[LINKED, IN_INBOX]).exits(0);
    allowed
        .check(&[LINKED, "properties = { user_id = 'app' }\n", IN_INBOX])
        .exits(26)
        .prints("user mover may not publish with the user_id app");
    (as_mover.clone().user("b", "mover", "^other$"))
        .check(&[LINKED, IN_INBOX])
        .exits(26)
        .prints("user mover has no write access to exchange in")
        .never_prints("s3cret");
    (as_mover.clone().user("a", "mover", ".*"))
        .check(&[LINKED, IN_INBOX])
        .exits(26)
        .prints("cannot start: user mover has no permission in vhost b");
    (as_mover.clone().user("b", "somebody", ".*"))
        .check(&[LINKED, IN_INBOX])
        .exits(22)
        .prints("no source lists user mover");
    as_mover
        .check(&[LINKED, IN_INBOX])
        .exits(0)
        .prints("logs in as mover, whose rights are not checked");
}

#[test]
fn a_shovel_that_cannot_start_leaves_the_message_where_it_is() {
    let predeclared = json!({"src-queue": "out", "dest-queue": "gone", "dest-predeclared": true});
    Vhosts::two()
        .shovel("move", predeclared)
        .check(&[LINKED, "queues = []"])
        .exits(26)
        .prints("out is unexpected: shovel move cannot start: its predeclared queue gone");
    Vhosts::two()
        .shovel(
            "copy",
            json!({"src-exchange": "typo", "dest-queue": "inbox"}),
        )
        .check(&[LINKED, "reaches = [{ vhost = 'b', queue = 'inbox' }]"])
        .exits(26)
        .prints("its src-exchange typo does not exist");
}

#[test]
fn what_cannot_be_known_of_a_shovel_holds_only_the_cases_that_cross_it() {
    let shared = json!({"src-queue": "out", "dest-queue": "elsewhere"});
    for (vhosts, reason) in [
        (
            into_exchange(json!({"dest-uri": "amqp://eu.example/b"})),
            "the host eu.example, which [hosts] does not map",
        ),
        (
            into_exchange(json!({"src-uri": "amqp://localhost/a"})),
            "may take the message",
        ),
        (
            into_exchange(json!({"dest-uri": "amqp:///gone"})),
            "the vhost gone",
        ),
        (
            into_exchange(json!({"dest-uri": ["amqp:///a", "amqp:///b"]})),
            "one of several vhosts",
        ),
        (
            into_exchange(json!({"src-delete-after": 5})),
            "deletes itself",
        ),
        (
            into_exchange(json!({"dest-protocol": "amqp10"})),
            "the protocol amqp10",
        ),
        (
            into_exchange(json!({"dest-uri": "amqp:///a", "dest-exchange": "x"})),
            "loops for ever",
        ),
        (
            into_exchange(json!({})).shovel("other", shared),
            "shares queue out with shovel move",
        ),
    ] {
        vhosts.check(&[LINKED, IN_INBOX]).exits(22).prints(reason);
        let past_it = "vhost = 'a'\nlinks = true\nexchange = 'x'\nkey = 'us'\noutcome = 'returned'";
        vhosts.check(&[past_it]).exits(0);
    }
}

#[test]
fn hosts_lead_a_shovel_to_another_broker() {
    let near = Vhosts::new(&["a"])
        .exchange("a", "x", "topic", json!({}))
        .bound_queue("a", "x", "eu.*", "out")
        .shovel(
            "move",
            json!({"src-queue": "out", "dest-uri": "amqp://eu.example/b", "dest-queue": "inbox"}),
        );
    let folder = near.folder(&[&[LINKED, IN_INBOX].concat()]);
    folder.write(
        "far.json",
        Vhosts::new(&["b"]).queue("b", "inbox", json!({})).0,
    );
    folder.run("check --offline").exits(22);
    let mapped = folder.read("routes.toml") + "[hosts]\n'eu.example' = 'far.json'\n";
    folder.write("routes.toml", mapped);
    folder.run("check --offline").exits(0);
}

#[test]
fn steps_cross_links_and_a_replayed_dead_letter_is_lost_on_its_next_reject() {
    let replay = json!({"src-queue": "dead", "dest-uri": "amqp:///a", "dest-queue": "work"});
    let vhosts = Vhosts::new(&["a"])
        .exchange("a", "x", "direct", json!({}))
        .exchange("a", "dlx", "direct", json!({}))
        .queue("a", "work", json!({"x-dead-letter-exchange": "dlx"}))
        .bind("a", "x", "eu.new", "work")
        .bound_queue("a", "dlx", "eu.new", "dead")
        .shovel("replay", replay);
    let steps = |second: &str| {
        format!(
            "queues = ['work']\nthen = [{{ reject = 'work', queues = ['work'] }}, {{ reject = 'work', queues = [{second}] }}]"
        )
    };
    vhosts.check(&[LINKED, &steps("")]).exits(0);
    vhosts.check(&[LINKED, &steps("'work'")]).exits(26);
}

#[test]
fn a_step_takes_a_copy_in_another_vhost() {
    let vhosts = Vhosts::two()
        .queue(
            "b",
            "wait",
            json!({"x-dead-letter-exchange": "in", "x-dead-letter-routing-key": "eu.late"}),
        )
        .shovel("move", json!({"src-queue": "out", "dest-queue": "wait"}));
    let journey = "queues = [{ vhost = 'b', queue = 'wait' }]\n\
        then = [{ expire = { vhost = 'b', queue = 'wait' }, queues = [{ vhost = 'b', queue = 'inbox' }] }]";
    vhosts
        .check(&[LINKED, "properties = { expiration = 500 }\n", journey])
        .exits(0);
    vhosts.check(&[LINKED, journey]).exits(26);
}

#[test]
fn a_doubled_copy_names_both_ways() {
    let copy = json!({"src-exchange": "x", "src-exchange-key": "#", "dest-queue": "inbox"});
    into_exchange(json!({}))
        .shovel("copy", copy)
        .check(&[LINKED, IN_INBOX])
        .exits(26)
        .prints("inbox (vhost b) gets one copy over shovel move (d.json:")
        .prints("and one over shovel copy");
}

#[test]
fn a_case_without_links_is_told_of_one_and_held_only_if_its_route_changes() {
    into_exchange(json!({}))
        .check(&[UNLINKED, "queues = ['out']"])
        .exits(0)
        .prints("the message meets shovel move (d.json:");
    let with_alternate = Vhosts::new(&["a", "b"])
        .exchange("a", "x", "topic", json!({"alternate-exchange": "spare"}))
        .exchange("a", "spare", "fanout", json!({}))
        .bound_queue("a", "spare", "", "unrouted");
    let copying = |key: &str| {
        let settings = json!({"src-exchange": "x", "src-exchange-key": key, "dest-queue": "inbox"});
        let vhosts = with_alternate.clone().shovel("copy", settings);
        vhosts.check(&[UNLINKED, "queues = ['unrouted']"])
    };
    copying("eu.*").exits(22).prints("changes this route");
    copying("us.*").exits(0).never_prints("meets");
}
