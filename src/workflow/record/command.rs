//! Runs the command that is recorded, and follows the processes that it starts.
//!
//! The command shares our terminal, standard streams and process group, so it behaves as it would
//! without us.

use crate::{
    error,
    report::record::Incomplete,
    unix::{self, Process, Signals},
};
use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use std::{ffi::OsString, process::ExitStatus, time::Duration};
use tokio::process::{Child, Command};

/// The proxy takes any login, so this one is no secret.
const LOGIN: &str = "guest";
const HOST: &str = "127.0.0.1";

const URL_VARIABLES: [&str; 3] = ["AMQP_URL", "RABBITMQ_URL", "CELERY_BROKER_URL"];
/// Celery prefers these to `CELERY_BROKER_URL`, so they would lead it to another broker.
const OVERRIDING_VARIABLES: [&str; 2] = ["CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL"];

const REAPING_INTERVAL: Duration = Duration::from_millis(500);

/// Where the command finds the broker.
pub struct Endpoint<'a> {
    pub port: u16,
    pub vhost: &'a str,
    /// From `--env`.
    pub further_variables: &'a [String],
}

pub struct Running {
    child: Child,
    signals: Signals,
    /// Our other children, such as the node.
    unrelated: Vec<u32>,
}

impl Running {
    pub fn start(arguments: &[OsString], endpoint: &Endpoint) -> Result<Running> {
        let (program, arguments) = arguments.split_first().context("there is no command")?;
        let mut command = Command::new(program);
        command.args(arguments).envs(endpoint.variables());
        for name in OVERRIDING_VARIABLES {
            if !endpoint.further_variables.iter().any(|kept| kept == name) {
                command.env_remove(name);
            }
        }
        let unrelated = unix::descendants(&[])
            .iter()
            .map(|process| process.id)
            .collect();
        let signals = Signals::listen()?;
        let child = command.spawn().map_err(|cause| {
            error::bad_input(format!("cannot run {}: {cause}", program.display()))
        })?;
        Ok(Running {
            child,
            signals,
            unrelated,
        })
    }

    /// Waits for the command, and passes signals on to it. Gives the reason if it did not finish
    /// its work.
    pub async fn wait(&mut self) -> Result<Option<Incomplete>> {
        let mut stopped_by = None;
        let mut reaping = tokio::time::interval(REAPING_INTERVAL);
        let status = loop {
            tokio::select! {
                biased;
                signal = self.signals.next() => {
                    if !self.signals.has_reached_the_group().await?
                        && let Some(id) = self.child.id()
                    {
                        unix::send_signal(id, signal);
                    }
                    // Ctrl-C is how a person ends a service, or only one line in a debugger. So
                    // the command's own status tells whether all went well.
                    if signal != unix::INTERRUPT {
                        stopped_by = Some(Incomplete::Stopped { signal });
                    }
                }
                status = self.child.wait() => break status?,
                // Orphans become our children. A script may be waiting for one to vanish.
                _ = reaping.tick() => drop(self.left_behind()),
            }
        };
        Ok(failure(status).or(stopped_by))
    }

    /// The processes that have outlived their parents, and all that those have started.
    pub fn left_behind(&self) -> Vec<Process> {
        let mut others = self.unrelated.clone();
        others.extend(self.signals.helper());
        others.extend(self.child.id());
        unix::descendants(&others)
    }

    pub async fn next_signal(&mut self) -> u8 {
        self.signals.next().await
    }
}

fn failure(status: ExitStatus) -> Option<Incomplete> {
    match (status.code(), unix::ending_signal(status)) {
        (Some(0), _) => None,
        (_, Some(signal)) => Some(Incomplete::Stopped { signal }),
        (code, None) => Some(Incomplete::CommandFailed {
            code: code.unwrap_or(1),
        }),
    }
}

impl Endpoint<'_> {
    fn variables(&self) -> Vec<(&str, String)> {
        let port = self.port;
        let vhost = utf8_percent_encode(self.vhost, NON_ALPHANUMERIC);
        let url = format!("amqp://{LOGIN}:{LOGIN}@{HOST}:{port}/{vhost}");
        let mut variables = vec![
            ("SPRING_RABBITMQ_HOST", HOST.to_owned()),
            ("SPRING_RABBITMQ_PORT", port.to_string()),
            // Spring ignores the host and the port if an application's settings have addresses.
            ("SPRING_RABBITMQ_ADDRESSES", format!("{HOST}:{port}")),
            ("SPRING_RABBITMQ_USERNAME", LOGIN.to_owned()),
            ("SPRING_RABBITMQ_PASSWORD", LOGIN.to_owned()),
            ("SPRING_RABBITMQ_VIRTUALHOST", self.vhost.to_owned()),
            ("SPRING_RABBITMQ_VIRTUAL_HOST", self.vhost.to_owned()),
            ("SPRING_RABBITMQ_SSL_ENABLED", "false".to_owned()),
        ];
        let further = self.further_variables.iter().map(String::as_str);
        for name in further.chain(URL_VARIABLES) {
            variables.push((name, url.clone()));
        }
        variables
    }
}
