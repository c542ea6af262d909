//! `examples/two-services` does what its README says.

use crate::{
    record::{record, with_client_libraries},
    support::*,
};

fn example() -> Workspace {
    with_client_libraries(Workspace::new().with_files("examples/two-services"))
}

#[test]
fn the_committed_recordings_are_true_and_fit_together() {
    let workspace = example();
    for service in ["orders", "billing"] {
        let arguments =
            format!("--check --output recordings/{service}.json -- python {service}.py");
        record(&workspace, &arguments).exits(0).prints("up to date");
    }
    workspace.run("lint recordings/ --deny warnings").exits(0);
}

#[test]
fn a_renamed_key_fails_every_gate() {
    let workspace = example();
    workspace
        .shell(
            "git init -q && git add recordings
             git -c user.name=test -c user.email=test@example.com commit -qm before",
        )
        .exits(0);
    let renamed = workspace.read("orders.py").replace(".created", ".placed");
    workspace.write("orders.py", renamed);
    let committed = workspace.read("recordings/orders.json");

    let arguments = "--output recordings/orders.json -- python orders.py";
    record(&workspace, &format!("--check {arguments}"))
        .exits(26)
        .prints("- publish orders <- order.eu.created")
        .prints("recordings/orders.json:14")
        .prints("+ publish orders <- order.eu.placed");
    assert_eq!(workspace.read("recordings/orders.json"), committed);

    record(&workspace, arguments).exits(0);
    workspace
        .run("lint recordings/")
        .exits(26)
        .prints("publish-unroutable")
        .prints("queue-starved");
    let diff = workspace.run("diff --base HEAD recordings/ --format json");
    assert_eq!(
        diff.exits(26).json()["starved"],
        serde_json::json!(["billing"])
    );
}
