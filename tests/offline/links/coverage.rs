//! Links count for coverage in a contract that follows any.

use super::*;

fn two_shovels() -> Vhosts {
    Vhosts::two()
        .bound_queue("a", "x", "us.*", "west")
        .shovel("move", json!({"src-queue": "out", "dest-exchange": "in"}))
        .shovel("spare", json!({"src-queue": "west", "dest-queue": "inbox"}))
}

const WEST: &str = "vhost = 'a'\nexchange = 'x'\nkey = 'us.new'\n";

#[test]
fn a_contract_without_links_keeps_its_percentage_and_is_told_what_is_left_out() {
    let cases = [
        [UNLINKED, "queues = ['out']"].concat(),
        [WEST, "queues = ['west']"].concat(),
    ];
    two_shovels()
        .folder(&[&cases[0], &cases[1]])
        .run("check --offline --min-coverage 100")
        .exits(0)
        .prints("Coverage leaves out 2 links");
}

#[test]
fn a_link_is_guarded_only_by_a_case_that_would_notice_its_removal() {
    let check = |west: &str| {
        let cases = [[LINKED, IN_INBOX].concat(), [WEST, west].concat()];
        let folder = two_shovels().folder(&[&cases[0], &cases[1]]);
        folder.run("check --offline --min-coverage 100")
    };
    check("queues = ['west']")
        .exits(26)
        .prints("shovel spare")
        .never_prints("shovel move");
    check("links = true\nnever = ['out']")
        .exits(26)
        .prints("shovel spare");
    check(&format!("links = true\n{IN_INBOX}")).exits(0);
}
