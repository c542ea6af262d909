//! Arguments, printing and exit codes. Each command has a file of its own.

mod explain;
mod init;
mod input;
mod lint;
mod options;
mod output;
mod schema;

use crate::exit::Exit;
use anyhow::Result;
use clap::{Parser, Subcommand};
use options::Options;

/// Proves where RabbitMQ messages go before a release.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Drafts a contract from what a topology does today
    Init(init::Args),
    /// Predicts where one message goes, and says why
    Explain(explain::Args),
    /// Finds ways in which a topology loses messages
    Lint(lint::Args),
    /// Prints the contract's JSON Schema, for editors
    Schema,
}

pub fn main() -> Exit {
    let cli = Cli::parse();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let result = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let result = runtime.block_on(run(cli));
        // A name lookup that is still under way must not delay the exit.
        runtime.shutdown_background();
        result
    });
    result.unwrap_or_else(|error| {
        output::error(&error);
        Exit::of(&error)
    })
}

async fn run(Cli { command, options }: Cli) -> Result<Exit> {
    match command {
        Command::Init(args) => init::run(args, &options).await,
        Command::Explain(args) => explain::run(args, &options).await,
        Command::Lint(args) => lint::run(args, &options).await,
        Command::Schema => schema::run(),
    }
}
