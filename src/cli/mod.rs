//! Arguments in; printing and an exit code out.
//!
//! Each command, or small family of commands, has a file of its own. The decisions are made in
//! `workflow/` and `lab/`.

mod annotate;
mod applicable;
mod audit;
mod broker;
mod check;
mod conclusion;
mod connection;
mod diff;
mod drill;
mod env;
mod evidence;
mod explain;
mod export;
mod graph;
mod help;
mod init;
mod lab;
mod lint;
mod matrix;
mod options;
mod output;
mod record;

use crate::{
    error::{self, ErrorKind},
    exit::Exit,
    logging,
    progress::say,
    text::without_logins,
    unix,
};
use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use options::Options;

/// Proves where RabbitMQ messages go before a release
#[derive(Parser)]
#[command(version, max_term_width = 110)]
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
    /// Tests a contract on a real broker, by the exact queues that each message reaches
    Check(check::Args),
    /// Predicts where one message goes, and says why
    Explain(explain::Args),
    /// Draws a topology, or the neighbourhood of a name, as Mermaid, DOT or SVG
    Graph(graph::Args),
    /// Finds ways in which a topology loses messages
    Lint(lint::Args),
    /// Shows which messages a change sends somewhere else
    Diff(diff::Args),
    /// Runs a command against a throwaway node, and writes down what it declares and sends
    Record(record::Args),
    /// Prints what the sources declare, as definitions JSON
    Export(export::Args),
    /// Lints a running broker, and watches its counters for lost messages
    Audit(audit::Args),
    /// Shows in five scenarios that a confirm is not a delivery
    Matrix,
    /// Injects faults, and checks what is made of them
    Drill(drill::Args),
    /// Records the lab's settings and the broker's versions
    Env,
    /// Rebuilds the lab's exchange, queue and binding (also: setup)
    Reset,
    /// The same as reset, recorded under this name
    #[command(hide = true)]
    Setup,
    /// Publishes the lab's message once, and classifies the answer
    Publish(lab::Publish),
    /// Makes a new attempt after one that is known to have failed
    Republish(lab::Republish),
    /// Counts the lab's queue, and lists the attempts on hold
    Inspect {
        /// A label for the snapshot
        #[arg(long, default_value = "inspect")]
        phase: String,
    },
    /// Takes the lab's messages, and matches them to the ledger
    Drain,
    /// Seals a copy of the lab's ledgers into a run folder
    Archive(evidence::Archive),
    /// Rechecks a run folder's files, verdict and signatures, with no broker
    Verify(evidence::Verify),
    /// Vouches for a run folder with an SSH key
    Sign(evidence::Sign),
    /// Keeps a private RabbitMQ node: install, up, down, status, sweep
    #[command(subcommand)]
    Broker(broker::Command),
    /// Prints the contract's JSON Schema, for editors
    Schema,
    /// Prints a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Prints the man page
    Man,
}

pub fn main() -> Exit {
    let parsed = applicable::hide_unused_options(help::grouped(Cli::command()))
        .try_get_matches()
        .and_then(|matches| Cli::from_arg_matches(&matches));
    let cli = match parsed {
        Ok(cli) => cli,
        // clap quotes an argument that it cannot place, which may be an address with a password.
        Err(error) if error.use_stderr() && has_argument_with_login() => {
            say(without_logins(&error.to_string()).trim_end());
            return ErrorKind::BadInput.into();
        }
        Err(error) => error.exit(),
    };
    run_to_completion(cli).unwrap_or_else(|error| {
        output::error(&error);
        Exit::of(&error)
    })
}

fn has_argument_with_login() -> bool {
    std::env::args_os().any(|argument| argument.to_string_lossy().contains('@'))
}

fn run_to_completion(cli: Cli) -> Result<Exit> {
    logging::start()?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    let result = runtime.block_on(run(cli));
    // A name lookup that is still under way must not delay the exit.
    runtime.shutdown_background();
    result
}

async fn run(Cli { command, options }: Cli) -> Result<Exit> {
    unix::survive_file_size_limit()?;
    options.require_well_formed_vars()?;
    let offers_sarif = matches!(
        command,
        Command::Lint(_) | Command::Audit(_) | Command::Check(_) | Command::Diff(_)
    );
    if options.wants_sarif() && !offers_sarif {
        return Err(error::bad_input(
            "--format sarif is for lint, audit, check and diff",
        ));
    }
    match command {
        Command::Init(args) => init::run(args, &options).await,
        Command::Check(args) => check::run(args, options).await,
        Command::Explain(args) => explain::run(args, &options).await,
        Command::Graph(args) => graph::run(args, &options).await,
        Command::Lint(args) => lint::run(args, &options).await,
        Command::Diff(args) => diff::run(args, &options).await,
        Command::Record(args) => record::run(args, &options).await,
        Command::Export(args) => export::run(args, &options).await,
        Command::Audit(args) => audit::run(args, &options).await,
        Command::Matrix => matrix::run(&options).await,
        Command::Drill(args) => drill::run(args, &options).await,
        Command::Env => env::run(&options).await,
        Command::Reset => lab::reset("reset", &options).await,
        Command::Setup => lab::reset("setup", &options).await,
        Command::Publish(args) => lab::publish(args, &options).await,
        Command::Republish(args) => lab::republish(args, &options).await,
        Command::Inspect { phase } => lab::inspect(&phase, &options).await,
        Command::Drain => lab::drain(&options).await,
        Command::Archive(args) => evidence::archive(args, &options),
        Command::Verify(args) => evidence::verify(args, &options),
        Command::Sign(args) => evidence::sign(args, &options),
        Command::Broker(command) => broker::run(command, &options).await,
        Command::Schema => help::schema(),
        Command::Completions { shell } => help::completions(shell, Cli::command()),
        Command::Man => help::man(Cli::command()),
    }
}
