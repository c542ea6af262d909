//! `diff`: the arguments and the printing of a comparison between two topologies.

use super::{
    conclusion,
    connection::Lending,
    options::{Format, Options},
    output,
};
use crate::{
    analysis::diff::{Diff, Sides},
    exit::Exit,
    judge::judge,
    report::diff::{ProofView, json, markdown, terminal},
    workflow::diff::{self, Proof, ProofRequest, Request},
};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A definitions file, - for stdin, or the address of a management API
    old: String,
    /// The same, after the change
    new: String,
    /// A list of reviewed changes, which then do not fail the command
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
    /// Writes every change that is found to such a list
    #[arg(long, value_name = "FILE")]
    write_accept: Option<PathBuf>,
    /// Which changes fail the command
    #[arg(long, value_enum, default_value = "change")]
    fail_on: FailOn,
    /// Publishes each example against both topologies on a real broker, and seals the evidence
    #[arg(long)]
    prove: bool,
    #[command(flatten)]
    lending: Lending,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    /// Any change
    Change,
    /// Only one in which a queue loses messages, or a publish starts to fail
    Loss,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let access = || options.access();
    let request = Request {
        sources: Sides {
            old: &args.old,
            new: &args.new,
        },
        reader: options.topology_reader(),
        series: options.rabbitmq,
        accept: args.accept.as_deref(),
        write_accept: args.write_accept.as_deref(),
        fail_on: match args.fail_on {
            FailOn::Change => diff::FailOn::Change,
            FailOn::Loss => diff::FailOn::Loss,
        },
        proof: args.prove.then_some(ProofRequest {
            access: &access,
            sandbox_vhost: args.lending.sandbox_vhost.as_deref(),
            artifacts: &options.artifacts,
        }),
    };
    let result = diff::run(&request).await?;
    match &result.proof {
        Some(proof) => print_with_proof(&result.diff, proof, options.format())?,
        None => print(&result.diff, None, options.format())?,
    }
    Ok(result.exit())
}

fn print_with_proof(diff: &Diff, proof: &Proof, format: Format) -> Result<()> {
    let history = proof.journal.history();
    let view = ProofView {
        verdict: judge(&history),
        sealed: &proof.sealed,
    };
    conclusion::say_errors(&view.verdict);
    print(diff, Some(&view), format)?;
    conclusion::point_to(&proof.sealed, format)
}

fn print(diff: &Diff, proof: Option<&ProofView>, format: Format) -> Result<()> {
    match format {
        Format::Human => output::print(&terminal::render(diff, proof)),
        Format::Markdown => output::print(&markdown::render(diff, proof)),
        Format::Json => output::json(&json::report(diff, proof)),
    }
}
