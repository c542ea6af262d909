//! `diff`: the arguments and the printing of a comparison between two topologies.

use super::{
    annotate, conclusion,
    connection::Lending,
    options::{Format, Options},
    output,
};
use crate::{
    analysis::diff::Sides,
    contract, error,
    exit::Exit,
    judge::judge,
    report::diff::{ProofView, annotations, json, markdown, terminal},
    workflow::diff::{self, DiffResult, Proof, ProofRequest, Request, Sources},
};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A definitions file, a contract, - for stdin, or the address of a management API. With
    /// --base, the file to compare with its past [default: routes.toml]
    #[arg(required_unless_present = "base")]
    old: Option<String>,
    /// The same, after the change
    #[arg(required_unless_present = "base")]
    new: Option<String>,
    /// Compares one topology with what it was at this git revision
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// A list of reviewed ids, which then do not fail the command
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
    /// Writes every id that is found to such a list
    #[arg(long, value_name = "FILE")]
    write_accept: Option<PathBuf>,
    /// Which changes fail the command [default: change]
    #[arg(long, value_enum)]
    fail_on: Option<FailOn>,
    /// Also fails on risks: a new limit that discards, a shorter life, lost durability
    #[arg(long)]
    strict: bool,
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
        sources: sources(&args)?,
        reader: options.topology_reader(),
        series: options.rabbitmq,
        accept: args.accept.as_deref(),
        write_accept: args.write_accept.as_deref(),
        fail_on: args.fail_on.map(|fail_on| match fail_on {
            FailOn::Change => contract::FailOn::Change,
            FailOn::Loss => contract::FailOn::Loss,
        }),
        strict: args.strict,
        proof: args.prove.then_some(ProofRequest {
            access: &access,
            sandbox_vhost: args.lending.sandbox_vhost.as_deref(),
            artifacts: &options.artifacts,
        }),
    };
    let result = diff::run(&request).await?;
    match &result.proof {
        Some(proof) => print_with_proof(&result, proof, options)?,
        None => print(&result, None, options)?,
    }
    Ok(result.exit())
}

fn sources(args: &Args) -> Result<Sources<'_>> {
    match (&args.base, args.old.as_deref(), args.new.as_deref()) {
        (Some(revision), topology, None) => Ok(Sources::Base { revision, topology }),
        (None, Some(old), Some(new)) => Ok(Sources::Pair(Sides { old, new })),
        _ => Err(error::bad_input(
            "give either OLD and NEW, or --base REV and at most one topology",
        )),
    }
}

fn print_with_proof(result: &DiffResult, proof: &Proof, options: &Options) -> Result<()> {
    let history = proof.journal.history();
    let view = ProofView {
        verdict: judge(&history),
        sealed: &proof.sealed,
    };
    conclusion::say_errors(&view.verdict);
    print(result, Some(&view), options)?;
    conclusion::point_to(&proof.sealed, options.format())
}

fn print(result: &DiffResult, proof: Option<&ProofView>, options: &Options) -> Result<()> {
    let diff = &result.diff;
    let annotated = || annotations(diff, result.gate, proof);
    annotate::for_github(annotated);
    match options.format() {
        Format::Human => output::print(&terminal::render(diff, proof)),
        Format::Markdown => output::print(&markdown::render(diff, proof)),
        Format::Json if options.wants_sarif() => annotate::print_sarif(annotated()),
        Format::Json => output::json(&json::report(diff, proof)),
    }
}
