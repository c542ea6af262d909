//! A node that one test has to itself, set up as a user would set it up.
//!
//! It serves tests that need a special configuration, a cluster or `rabbitmqctl`.

use super::{Broker, SHARED_NODE, Workspace, eventually, project_path};
use std::{
    env,
    fs::File,
    net::TcpListener,
    os::unix::process::CommandExt,
    process::{Child, Stdio},
};

const PASSWORD: &str = "test-only-password";

pub struct OwnNode {
    /// The node's folder. Its commands find RabbitMQ's tools on `PATH`, set up for this node.
    pub workspace: Workspace,
    pub broker: Broker,
    name: String,
    epmd_port: u16,
    supervisor: Child,
}

/// A port that nothing listens on, from a range that neither the kernel nor routeproof picks from.
pub fn free_port() -> u16 {
    loop {
        let port = fastrand::u16(10_000..20_000);
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

impl OwnNode {
    /// The name and password of the node's administrator, as they stand in an address.
    pub fn login() -> String {
        format!("admin:{PASSWORD}")
    }

    /// Starts a lone node. `configuration` is added to its `rabbitmq.conf`.
    pub fn start(configuration: &str) -> OwnNode {
        OwnNode::launch(configuration, None)
    }

    /// Starts another node in this one's cluster. It uses this node's epmd, so it must end first.
    pub fn start_peer(&self) -> OwnNode {
        OwnNode::launch("", Some(self))
    }

    fn launch(configuration: &str, seed: Option<&OwnNode>) -> OwnNode {
        let amqp_port = free_port();
        let api_port = free_port();
        let epmd_port = seed.map_or_else(free_port, |seed| seed.epmd_port);
        let name = format!("test-{amqp_port}@localhost");

        let mut settings = format!(
            "listeners.tcp.1 = 127.0.0.1:{amqp_port}\n\
             management.tcp.ip = 127.0.0.1\n\
             management.tcp.port = {api_port}\n\
             default_user = admin\n\
             default_pass = {PASSWORD}\n\
             {configuration}\n"
        );
        let mut script = r#". "$0""#.to_owned();
        if let Some(seed) = seed {
            settings += &format!(
                "cluster_formation.peer_discovery_backend = classic_config\n\
                 cluster_formation.classic_config.nodes.1 = {}\n\
                 cluster_formation.classic_config.nodes.2 = {name}\n",
                seed.name
            );
            // The members of a cluster find each other through the seed's epmd. This shell
            // function keeps the supervisor from starting a second one, and lets it ask the seed's.
            let epmd = r#"epmd() { [ $# = 0 ] && exec sleep 86400; command epmd "$@"; }"#;
            script = format!("{epmd}; {script}");
        }

        let workspace = node_workspace(&name, epmd_port);
        workspace.write("rabbitmq.conf", settings);
        let supervisor = boot(&workspace, &script);
        let url = |scheme, port| format!("{scheme}://{}@127.0.0.1:{port}", OwnNode::login());
        let broker = Broker::new(&url("amqp", amqp_port), &url("http", api_port));
        OwnNode {
            workspace,
            broker,
            name,
            epmd_port,
            supervisor,
        }
    }
}

impl Drop for OwnNode {
    /// `wait` closes the supervisor's stdin, at which it kills the node.
    fn drop(&mut self) {
        let _ = self.supervisor.wait();
    }
}

/// A folder whose variables keep all of a node's files inside it, and its ports on loopback.
fn node_workspace(node_name: &str, epmd_port: u16) -> Workspace {
    // The RabbitMQ and the Erlang that the shared node runs on.
    let installed = |key: &str| SHARED_NODE.settings[key].as_str().unwrap_or("/usr/bin");
    let path = format!(
        "{}:{}:{}",
        installed("scripts"),
        installed("erlang"),
        env::var("PATH").unwrap()
    );
    let loopback_only = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}";
    // As on routeproof's own nodes, so that RabbitMQ does not test the port on every interface.
    let port = free_port();
    let distribution = format!(
        "-sname {node_name} -kernel inet_dist_listen_min {port} inet_dist_listen_max {port}"
    );
    let no_busy_waiting = "+sbwt none +sbwtdcpu none +sbwtdio none";
    let mut workspace = Workspace::new()
        .with_env("PATH", &path)
        .with_env("LC_ALL", "C.UTF-8")
        .with_env("ERL_EPMD_PORT", &epmd_port.to_string())
        .with_env("ERL_EPMD_ADDRESS", "127.0.0.1")
        .with_env("RABBITMQ_NODENAME", node_name)
        .with_env("RABBITMQ_DIST_PORT", &port.to_string())
        .with_env("RABBITMQ_LOGS", "-")
        .with_env("RABBITMQ_ALLOW_INPUT", "1")
        .with_env("RABBITMQ_CTL_ERL_ARGS", loopback_only)
        .with_env(
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS",
            &format!("-noinput {no_busy_waiting} {loopback_only} {distribution}"),
        );
    for (variable, file) in [
        ("HOME", ""),
        ("RABBITMQ_CONFIG_FILE", "rabbitmq.conf"),
        ("RABBITMQ_CONF_ENV_FILE", "none"),
        ("RABBITMQ_ENABLED_PLUGINS_FILE", "plugins"),
        ("RABBITMQ_MNESIA_BASE", "data"),
        ("RABBITMQ_LOG_BASE", "log"),
    ] {
        let path = workspace.path(file);
        workspace = workspace.with_env(variable, path.to_str().unwrap());
    }
    workspace.write(
        "plugins",
        "[rabbitmq_management, rabbitmq_auth_mechanism_ssl].",
    );
    workspace
        .shell("umask 077; printf test-only-cookie > .erlang.cookie")
        .exits(0);
    workspace
}

/// Starts the node under routeproof's own supervisor, which `script` gets as `$0`, and waits
/// until it is up.
fn boot(workspace: &Workspace, script: &str) -> Child {
    let log = File::create(workspace.path("node.log")).unwrap();
    let mut supervisor = workspace
        .command("sh")
        .args(["-c", script])
        .arg(project_path("src/broker/node/supervise.sh"))
        .args(["rabbitmq-server", "tied"])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(log.try_clone().unwrap())
        .stderr(log)
        .spawn()
        .unwrap();
    eventually("the node's start", || {
        let has_ended = supervisor.try_wait().unwrap().is_some();
        let log = workspace.read("node.log");
        assert!(!has_ended, "{log}");
        log.contains("Server startup complete")
    });
    supervisor
}
