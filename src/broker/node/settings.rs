//! What makes a private node private: its folder, ports, credentials and environment.

use crate::{
    broker::install::{Installation, search_path},
    rabbitmq::plugins::MQTT,
    unix,
};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::{
    env, fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::Command,
};
use uuid::Uuid;

const FILE: &str = "node.json";
const USER: &str = "routeproof";

/// It is saved in the node's folder, so that later commands find the node.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub folder: PathBuf,
    pub version: String,
    /// The folder of `rabbitmq-server` and `rabbitmqctl`.
    pub scripts: PathBuf,
    /// The folder of `erl`, if it is not on `PATH`.
    pub erlang: Option<PathBuf>,
    pub plugins: Vec<String>,
    pub amqp_port: u16,
    pub api_port: u16,
    /// `None` without the MQTT plugin.
    #[serde(default)]
    pub mqtt_port: Option<u16>,
    distribution_port: u16,
    epmd_port: u16,
    /// The Erlang node name.
    name: String,
    /// Both addresses hold the password.
    pub(in crate::broker) url: String,
    pub(in crate::broker) api_url: String,
    /// The leader of the node's process group.
    pub pid: u32,
}

impl Settings {
    /// Picks ports and credentials, and writes the node's configuration into `folder`.
    pub fn create(
        folder: &Path,
        installation: &Installation,
        plugins: &[&str],
    ) -> Result<Settings> {
        let plugins: Vec<_> = ["rabbitmq_management"]
            .iter()
            .chain(plugins)
            .filter(|plugin| installation.has_plugin(plugin))
            .map(|plugin| (*plugin).to_owned())
            .collect();
        let has_mqtt = plugins.iter().any(|plugin| plugin == MQTT);
        let [amqp_port, api_port, mqtt_port, distribution_port, epmd_port] = free_ports()?;
        let password = Uuid::new_v4().simple().to_string();
        let settings = Settings {
            folder: folder.to_owned(),
            version: installation.version.clone(),
            scripts: installation.scripts.clone(),
            erlang: installation.erlang.clone(),
            plugins,
            amqp_port,
            api_port,
            mqtt_port: has_mqtt.then_some(mqtt_port),
            distribution_port,
            epmd_port,
            name: format!("routeproof-{amqp_port}@localhost"),
            url: format!("amqp://{USER}:{password}@127.0.0.1:{amqp_port}"),
            api_url: format!("http://{USER}:{password}@127.0.0.1:{api_port}"),
            pid: 0,
        };
        settings.write_configuration(&password)?;
        Ok(settings)
    }

    /// Those of `wanted` that the node does not run, although a new node would.
    pub fn lacking<'p>(&self, wanted: &[&'p str]) -> Vec<&'p str> {
        let mut lacking = wanted.to_vec();
        lacking.retain(|plugin| !self.plugins.iter().any(|own| own == plugin));
        if !lacking.is_empty()
            && let Some(installation) = Installation::at(&self.scripts.join("rabbitmq-server"))
        {
            lacking.retain(|plugin| installation.has_plugin(plugin));
        }
        lacking
    }

    /// The administrator may set any `user_id`, as a case's publisher may if it names no `user`.
    /// A refused publish is not logged, since the evidence has it and a contract may expect many.
    fn write_configuration(&self, password: &str) -> Result<()> {
        let mqtt_listener = match self.mqtt_port {
            Some(port) => format!(r#"{{"127.0.0.1", {port}}}"#),
            None => String::new(),
        };
        // RabbitMQ puts the folder's path between single quotes for `df`, and would wait for ever
        // on a path that has one. With no tries left it does not watch the free disk space.
        let disk_monitor = if self.folder.to_string_lossy().contains('\'') {
            "{disk_monitor_failure_retries, 0},"
        } else {
            ""
        };
        let configuration = format!(
            r#"[{{rabbit, [{disk_monitor}
   {{tcp_listeners, [{{"127.0.0.1", {amqp_port}}}]}},
   {{default_vhost, <<"{vhost}">>}},
   {{default_user, <<"{USER}">>}},
   {{log, [{{categories, [{{channel, [{{level, critical}}]}}]}}]}},
   {{default_user_tags, [administrator, impersonator]}},
   {{default_pass, <<"{password}">>}}]}},
 {{rabbitmq_mqtt, [
   {{tcp_listeners, [{mqtt_listener}]}},
   {{allow_anonymous, false}},
   {{retained_message_store, rabbit_mqtt_retained_msg_store_noop}}]}},
 {{rabbitmq_management, [{{tcp_config, [{{ip, "127.0.0.1"}}, {{port, {api_port}}}]}}]}}].
"#,
            amqp_port = self.amqp_port,
            api_port = self.api_port,
            vhost = super::DEFAULT_VHOST,
        );
        self.write("rabbitmq.config", &configuration)?;
        let plugins = format!("[{}].\n", self.plugins.join(", "));
        self.write("enabled_plugins", &plugins)?;
        self.write(".erlang.cookie", &Uuid::new_v4().simple().to_string())
    }

    pub fn load(folder: &Path) -> Option<Settings> {
        serde_json::from_slice(&fs::read(folder.join(FILE)).ok()?).ok()
    }

    pub fn save(&self) -> Result<()> {
        self.write(FILE, &serde_json::to_string_pretty(self)?)
    }

    /// The file that holds the password.
    pub fn file(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    fn write(&self, name: &str, contents: &str) -> Result<()> {
        let path = self.folder.join(name);
        unix::write_private(&path, contents)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Gives `command` this node's environment, and nothing of the user's or a system broker's.
    pub fn isolate(&self, command: &mut Command) -> Result<()> {
        let path = env::join_paths(
            self.erlang
                .iter()
                .cloned()
                .chain(search_path())
                .chain(["/usr/bin".into(), "/bin".into()]),
        )?;
        command
            .env_clear()
            .current_dir(&self.folder)
            .env("PATH", path)
            .env("HOME", &self.folder);
        let files = [
            ("RABBITMQ_CONFIG_FILE", "rabbitmq.config"),
            ("RABBITMQ_CONFIG_FILES", "conf.d"),
            ("RABBITMQ_ADVANCED_CONFIG_FILE", "advanced.config"),
            ("RABBITMQ_CONF_ENV_FILE", "rabbitmq-env.conf"),
            ("RABBITMQ_ENABLED_PLUGINS_FILE", "enabled_plugins"),
            ("RABBITMQ_MNESIA_BASE", "data"),
            ("RABBITMQ_LOG_BASE", "log"),
        ];
        command.envs(files.map(|(variable, name)| (variable, self.folder.join(name))));
        let loopback = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}";
        // Erlang starts its distribution itself. Left to RabbitMQ, that would begin with a test of
        // the port, which listens on every interface for a moment.
        let distribution = format!(
            "-sname {name} -kernel inet_dist_listen_min {port} inet_dist_listen_max {port}",
            name = self.name,
            port = self.distribution_port,
        );
        // Schedulers that spin while idle would starve routeproof on a small machine.
        let no_spinning = "+sbwt none +sbwtdcpu none +sbwtdio none";
        command.envs([
            ("LC_ALL", "C.UTF-8"),
            ("RABBITMQ_NODENAME", &self.name),
            ("RABBITMQ_DIST_PORT", &self.distribution_port.to_string()),
            ("ERL_EPMD_PORT", &self.epmd_port.to_string()),
            ("ERL_EPMD_ADDRESS", "127.0.0.1"),
            ("ERL_CRASH_DUMP_SECONDS", "0"),
            ("RABBITMQ_LOGS", "-"),
            // With this the start script becomes the Erlang VM, and so stays in the supervisor's
            // process group.
            ("RABBITMQ_ALLOW_INPUT", "1"),
            (
                "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS",
                &format!("-noinput {no_spinning} {loopback} {distribution}"),
            ),
            ("RABBITMQ_CTL_ERL_ARGS", loopback),
        ]);
        Ok(())
    }
}

/// Five free ports. They are below the range that the kernel gives to outgoing connections, so that
/// no such connection takes one while the node boots.
fn free_ports() -> Result<[u16; 5]> {
    let free = (0..1000)
        .filter_map(|_| TcpListener::bind(("127.0.0.1", fastrand::u16(20_000..32_000))).ok());
    let listeners: Vec<_> = free.take(5).collect();
    let ports: Vec<_> = listeners
        .iter()
        .filter_map(|listener| Some(listener.local_addr().ok()?.port()))
        .collect();
    ports
        .try_into()
        .ok()
        .context("cannot find free loopback ports")
}
