//! `record`, with real clients. Each run boots a node, so each test covers many behaviours.

mod clients;
mod command;

use crate::support::*;
use serde_json::Value;

/// A folder with the clients of `tests/data/clients`. `python` there has pika and Celery.
pub fn with_clients() -> Workspace {
    with_client_libraries(Workspace::new().with_files("tests/data/clients"))
}

pub fn with_client_libraries(workspace: Workspace) -> Workspace {
    let tools = tools::clients();
    let path = std::env::var("PATH").unwrap();
    workspace
        .with_env("PATH", &format!("{}/bin:{path}", tools.display()))
        .with_env("NODE_PATH", &format!("{}/node_modules", tools.display()))
}

/// Runs `routeproof record`, with `arguments` as a shell reads them.
pub fn record(workspace: &Workspace, arguments: &str) -> Finished {
    let series = series_flag();
    workspace.shell(&format!("\"$ROUTEPROOF\" record {series} {arguments}"))
}

/// Each publish of a recording, as `EXCHANGE <- KEY`.
fn sent(recording: &Value) -> Vec<String> {
    let describe = |publish: &Value| {
        let text = |field: &str| publish[field].as_str().unwrap();
        format!("{} <- {}", text("exchange"), text("key"))
    };
    let publishes = items(&recording["routeproof"]["publishes"]);
    publishes.iter().map(describe).collect()
}
