//! `broker`: a private node that stays up between runs, and the sweeping of a shared broker.

use super::{
    options::{Format, Options},
    output,
};
use crate::{
    broker::{node, node::Settings, vhost},
    engine::until_signalled,
    error,
    exit::Exit,
    text::count,
};
use anyhow::Result;
use serde_json::json;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Starts a private node on loopback, which later commands use
    Up,
    /// Stops it, and deletes its data
    Down,
    /// Says whether it runs, and where; exits 25 if it does not
    Status,
    /// Deletes the sandboxes that killed runs have left on a broker, and nothing else
    Sweep {
        /// Only lists them
        #[arg(long)]
        dry_run: bool,
    },
}

pub async fn run(command: Command, options: &Options) -> Result<Exit> {
    let format = options.format;
    match command {
        Command::Up => {
            let (settings, is_new) = until_signalled(node::up(options.rabbitmq)).await?;
            describe(
                &settings,
                if is_new { "is up" } else { "was up already" },
                format,
            )?;
        }
        Command::Down => {
            let line = if node::down().await? {
                "the node is stopped, and its data deleted"
            } else {
                "no node was up"
            };
            output::lines(&[line.into()], &json!({"running": false}), format)?;
        }
        Command::Status => match node::kept()? {
            Some(settings) => describe(&settings, "is up", format)?,
            None => {
                output::lines(
                    &["no node is up; `routeproof broker up` starts one".into()],
                    &json!({"running": false}),
                    format,
                )?;
                return Ok(Exit::Setup);
            }
        },
        Command::Sweep { dry_run } => {
            let broker = options
                .access()?
                .existing()?
                .ok_or_else(|| error::setup("name the broker with --url"))?;
            let abandoned = vhost::sweep(broker.api()?, !dry_run).await?;
            let closing = format!(
                "{} {}",
                if dry_run { "found" } else { "deleted" },
                count(abandoned.len(), "abandoned vhost")
            );
            let printed = json!({"sandboxes": abandoned, "deleted": !dry_run});
            output::lines(&[abandoned, vec![closing]].concat(), &printed, format)?;
        }
    }
    Ok(Exit::Accept)
}

fn describe(settings: &Settings, state: &str, format: Format) -> Result<()> {
    let (url, api_url) = (
        format!("amqp://127.0.0.1:{}", settings.amqp_port),
        format!("http://127.0.0.1:{}", settings.api_port),
    );
    let lines = [
        format!("RabbitMQ {} {state}", settings.version),
        format!("AMQP         {url}"),
        format!("management   {api_url}"),
        format!("credentials  {}", settings.file().display()),
    ];
    let printed = json!({
        "running": true,
        "rabbitmq": settings.version,
        "url": url,
        "api_url": api_url,
        "credentials_file": settings.file().display().to_string(),
        "pid": settings.pid,
    });
    output::lines(&lines, &printed, format)
}
