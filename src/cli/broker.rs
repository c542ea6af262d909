//! `broker`: a private node that stays up between runs, and the sweeping of a shared broker.

use super::{
    options::{Format, Options},
    output,
};
use crate::{
    broker::{
        Installation,
        node::{self, Down, Settings, Up},
        users, vhost,
    },
    engine::until_signalled,
    error::{self, ErrorKind},
    exit::{Exit, Status},
    text::count,
};
use anyhow::Result;
use serde_json::json;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Installs RabbitMQ for private nodes ahead of time, if it is not there
    Install,
    /// Starts a private node on loopback, which later commands use
    Up,
    /// Stops it, and deletes its data
    Down,
    /// Says whether it runs, and where; exits 25 if it does not
    Status,
    /// Deletes the sandboxes, and on a private node the users, that killed runs have left
    Sweep {
        /// Only lists them
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SweepMode {
    List,
    Delete,
}

pub async fn run(command: Command, options: &Options) -> Result<Exit> {
    let format = options.format();
    match command {
        Command::Install => {
            let installation = until_signalled(Installation::find(options.rabbitmq)).await?;
            let folder = installation.scripts.display().to_string();
            let line = format!("RabbitMQ {} is installed in {folder}", installation.version);
            let json = json!({"rabbitmq": installation.version, "folder": folder});
            output::lines(&[line], &json, format)?;
        }
        Command::Up => match until_signalled(node::up(options.rabbitmq)).await? {
            Up::Started(settings) => show_node(&settings, "is up", format)?,
            Up::AlreadyRunning(settings) => show_node(&settings, "was up already", format)?,
        },
        Command::Down => match node::down().await? {
            Down::Stopped => show_no_node("the node is stopped, and its data deleted", format)?,
            Down::WasNotRunning => show_no_node("no node was up", format)?,
        },
        Command::Status => match node::kept()? {
            Some(settings) => show_node(&settings, "is up", format)?,
            None => {
                show_no_node("no node is up; `routeproof broker up` starts one", format)?;
                return Ok(ErrorKind::Setup.into());
            }
        },
        Command::Sweep { dry_run: true } => sweep(SweepMode::List, options).await?,
        Command::Sweep { dry_run: false } => sweep(SweepMode::Delete, options).await?,
    }
    Ok(Status::Pass.into())
}

async fn sweep(mode: SweepMode, options: &Options) -> Result<()> {
    let Some(broker) = options.access()?.existing()? else {
        return Err(error::setup("name the broker with --url"));
    };
    let api = broker.api()?;
    let abandoned = vhost::find_abandoned(api).await?;
    if mode == SweepMode::Delete {
        for sandbox in &abandoned {
            sandbox.delete(api).await?;
        }
    }

    let users = match mode {
        SweepMode::List => users::find_leftovers(&broker).await?,
        SweepMode::Delete => users::remove_leftovers(&broker).await?,
    };

    let names: Vec<_> = abandoned
        .iter()
        .map(|sandbox| sandbox.name().to_owned())
        .collect();
    let json = json!({"sandboxes": names, "users": users, "deleted": mode == SweepMode::Delete});
    let mut total = count(names.len(), "abandoned vhost");
    if !users.is_empty() {
        total = format!("{total} and {}", count(users.len(), "user"));
    }
    let mut lines = names;
    lines.extend(users.iter().map(|user| format!("user {user}")));
    lines.push(match mode {
        SweepMode::List => format!("found {total}"),
        SweepMode::Delete => format!("deleted {total}"),
    });
    output::lines(&lines, &json, options.format())
}

fn show_node(settings: &Settings, state: &str, format: Format) -> Result<()> {
    let url = format!("amqp://127.0.0.1:{}", settings.amqp_port);
    let api_url = format!("http://127.0.0.1:{}", settings.api_port);
    let credentials_file = settings.file().display().to_string();
    let lines = [
        format!("RabbitMQ {} {state}", settings.version),
        format!("AMQP         {url}"),
        format!("management   {api_url}"),
        format!("credentials  {credentials_file}"),
    ];
    let json = json!({
        "running": true,
        "rabbitmq": settings.version,
        "url": url,
        "api_url": api_url,
        "credentials_file": credentials_file,
        "pid": settings.pid,
    });
    output::lines(&lines, &json, format)
}

fn show_no_node(line: &str, format: Format) -> Result<()> {
    output::lines(&[line.into()], &json!({"running": false}), format)
}
