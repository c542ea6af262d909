//! Drafts for the topologies of frameworks pass on a real broker.

#[path = "../common/ladder.rs"]
mod ladder;

use crate::support::*;
use ladder::delay_ladder;
use serde_json::json;

#[test]
fn the_draft_for_celerys_delay_ladder_passes_and_fails_once_a_level_is_broken() {
    let workspace = Workspace::on(shared_broker());
    let mut definitions = delay_ladder(28);
    workspace.write("definitions.json", &definitions);
    workspace.run("init definitions.json").exits(0);
    workspace.run("check").exits(0);

    // The last level sends its expired messages past the delivery exchange, to nowhere.
    assert_eq!(definitions["queues"][1]["name"], "delay.0");
    definitions["queues"][1]["arguments"]["x-dead-letter-exchange"] = json!("amq.topic");
    workspace.write("definitions.json", &definitions);
    workspace
        .run("check --case 0.0.*")
        .exits(26)
        .prints("delay.0");
}
