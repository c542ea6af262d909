//! A node as a user would set it up, for tests that need a configuration, a cluster or `rabbitmqctl`.

use super::{Dir, ROOT, SHARED, Server, eventually};
use std::{
    fs::File,
    net::TcpListener,
    os::unix::process::CommandExt,
    process::{Child, Stdio},
};

pub struct OwnNode {
    /// Has RabbitMQ's tools on its `PATH`, set up for this node.
    pub dir: Dir,
    pub server: Server,
    pub name: String,
    epmd_port: u16,
    supervisor: Child,
}

/// From a range that neither the kernel nor routeproof picks from.
pub fn free_port() -> u16 {
    std::iter::repeat_with(|| fastrand::u16(10_000..20_000))
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

impl OwnNode {
    /// `configuration` is added to `rabbitmq.conf`. With a `seed`, the node joins its cluster, and ends with it.
    pub fn start(configuration: &str, seed: Option<&OwnNode>) -> OwnNode {
        let [amqp, http, distribution] = [(); 3].map(|()| free_port());
        let (name, epmd_port) = (
            format!("test-{amqp}@localhost"),
            seed.map_or_else(free_port, |seed| seed.epmd_port),
        );
        let folders =
            ["scripts", "erlang"].map(|key| SHARED.settings[key].as_str().unwrap_or("/usr/bin"));
        let mut dir = Dir::new().with(
            "PATH",
            &format!("{}:{}", folders.join(":"), std::env::var("PATH").unwrap()),
        );
        let files = [
            ("HOME", ""),
            ("RABBITMQ_CONFIG_FILE", "rabbitmq.conf"),
            ("RABBITMQ_CONF_ENV_FILE", "none"),
            ("RABBITMQ_ENABLED_PLUGINS_FILE", "plugins"),
            ("RABBITMQ_MNESIA_BASE", "data"),
            ("RABBITMQ_LOG_BASE", "log"),
        ];
        for (variable, file) in files {
            let path = dir.path(file);
            dir = dir.with(variable, path.to_str().unwrap());
        }
        let loopback = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}";
        let dir = (dir
            .with("RABBITMQ_NODENAME", &name)
            .with("RABBITMQ_DIST_PORT", &distribution.to_string()))
        .with("ERL_EPMD_PORT", &epmd_port.to_string())
        .with("ERL_EPMD_ADDRESS", "127.0.0.1")
        .with("LC_ALL", "C.UTF-8")
        .with("RABBITMQ_LOGS", "-")
        .with("RABBITMQ_ALLOW_INPUT", "1")
        .with("RABBITMQ_CTL_ERL_ARGS", loopback)
        .with(
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS",
            &format!("-noinput +sbwt none +sbwtdcpu none +sbwtdio none {loopback}"),
        );
        let joins = seed.map(|seed| {
            let nodes = "cluster_formation.classic_config.nodes";
            format!(
                "cluster_formation.peer_discovery_backend = classic_config\n{nodes}.1 = {}\n{nodes}.2 = {name}",
                seed.name
            )
        });
        let listeners = format!(
            "listeners.tcp.1 = 127.0.0.1:{amqp}\nmanagement.tcp.ip = 127.0.0.1\nmanagement.tcp.port = {http}"
        );
        let login = "default_user = admin\ndefault_pass = test-only-password";
        dir.write(
            "rabbitmq.conf",
            format!(
                "{listeners}\n{login}\n{configuration}\n{}\n",
                joins.unwrap_or_default()
            ),
        );
        dir.write(
            "plugins",
            "[rabbitmq_management, rabbitmq_auth_mechanism_ssl].",
        );
        dir.shell("umask 077; printf test-only-cookie > .erlang.cookie")
            .exits(0);
        // The members of a cluster find each other through the seed's epmd.
        let own_epmd = if seed.is_some() {
            "epmd() { exec sleep 86400; }; "
        } else {
            ""
        };
        let script = format!("{own_epmd}. \"$0\"");
        let (log, mut command) = (
            File::create(dir.path("node.log")).unwrap(),
            dir.program("sh"),
        );
        command
            .args([
                "-c",
                &script,
                &format!("{ROOT}/src/broker/node/supervise.sh"),
                "rabbitmq-server",
                "tied",
            ])
            .process_group(0);
        let mut supervisor = command
            .stdin(Stdio::piped())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        eventually("the node's start", || {
            assert!(
                supervisor.try_wait().unwrap().is_none(),
                "{}",
                dir.read("node.log")
            );
            dir.read("node.log").contains("Server startup complete")
        });
        let url = |scheme, port| format!("{scheme}://admin:test-only-password@127.0.0.1:{port}");
        OwnNode {
            server: Server::new(&url("amqp", amqp), &url("http", http)),
            dir,
            name,
            epmd_port,
            supervisor,
        }
    }
}

impl Drop for OwnNode {
    /// Closes the supervisor's stdin, at which it kills the node.
    fn drop(&mut self) {
        let _ = self.supervisor.wait();
    }
}
