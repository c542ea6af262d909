//! The one node that most tests share. Each test works in vhosts of its own.

use super::{BINARY, Broker, Workspace};
use serde_json::Value;
use std::{
    env,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

/// Started with `routeproof broker up` by the first test that needs it.
pub static SHARED_NODE: LazyLock<SharedNode> = LazyLock::new(SharedNode::start);

pub struct SharedNode {
    broker: Broker,
    /// Such as `4.1.3`.
    pub version: String,
    /// The contents of the node's `node.json`.
    pub settings: Value,
    _workspace: Workspace,
    _watchdog: Child,
}

impl SharedNode {
    fn start() -> SharedNode {
        let workspace = Workspace::new();
        let watchdog = spawn_watchdog(&workspace);
        let up = format!("broker up --format json {}", series_flag());
        let status = workspace.run(&up).exits(0).json();
        let settings = workspace.read_json(status["credentials_file"].as_str().unwrap());
        SharedNode {
            broker: Broker::new(
                settings["url"].as_str().unwrap(),
                settings["api_url"].as_str().unwrap(),
            ),
            version: status["rabbitmq"].as_str().unwrap().to_owned(),
            settings,
            _workspace: workspace,
            _watchdog: watchdog,
        }
    }
}

/// Starts a process that stops the node and removes its folder when the tests end.
///
/// A static is never dropped, and the tests may be killed. However they end, the watchdog's stdin
/// closes. It has its own process group, so that Ctrl-C does not reach it.
fn spawn_watchdog(workspace: &Workspace) -> Child {
    let script = r#"read -r _; ROUTEPROOF_HOME="$2/home" "$1" broker down; rm -rf "$2""#;
    Command::new("sh")
        .args(["-c", script, "watchdog", BINARY])
        .arg(workspace.path(""))
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

/// The shared node, as its administrator.
pub fn shared_broker() -> &'static Broker {
    &SHARED_NODE.broker
}

/// The option that makes a command start a node of the series under test. Empty for the default.
pub fn series_flag() -> String {
    match env::var("ROUTEPROOF_TEST_SERIES") {
        Ok(series) => format!("--rabbitmq {series}"),
        Err(_) => String::new(),
    }
}

/// The series of the shared node, such as `4.1`.
pub fn series() -> String {
    let numbers: Vec<_> = SHARED_NODE.version.split('.').take(2).collect();
    numbers.join(".")
}

pub fn is_rabbitmq_4_or_later() -> bool {
    !SHARED_NODE.version.starts_with("3.")
}
