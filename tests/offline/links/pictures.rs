//! `graph` draws links, and the vhosts that they join.

use super::*;

fn graph(settings: Value, arguments: &str) -> Finished {
    let vhosts = Vhosts::two().shovel("move", settings);
    vhosts
        .folder(&[])
        .run(&format!("graph d.json --as dot {arguments}"))
        .exits(0)
}

#[test]
fn several_vhosts_are_drawn_with_their_links() {
    graph(json!({"src-queue": "out", "dest-exchange": "in"}), "")
        .prints(r"out\nclassic queue\nvhost a")
        .prints(r"inbox\nclassic queue\nvhost b")
        .prints(r#"label="shovel\nmove""#);
}

#[test]
fn one_vhost_is_drawn_with_the_far_ends_of_its_links_and_without_their_own_queues() {
    graph(
        json!({"src-exchange": "x", "src-exchange-key": "#", "dest-exchange": "in"}),
        "--vhost a",
    )
    .prints(r"in\ntopic exchange\nvhost b")
    .never_prints("inbox")
    .never_prints("amq.gen");
}

#[test]
fn a_missing_destination_is_broken_and_an_unmapped_one_uncertain() {
    graph(json!({"src-queue": "out", "dest-exchange": "typo"}), "").prints("broken shovel");
    let unmapped =
        json!({"src-queue": "out", "dest-uri": "amqp://u:s3cret@eu.example", "dest-queue": "q"});
    graph(unmapped, "")
        .prints("uncertain shovel")
        .prints("at eu.example")
        .never_prints("s3cret");
}
