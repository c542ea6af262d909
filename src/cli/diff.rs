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
    rabbitmq::Series,
    report::diff::{ProofRun, ProofView, annotations, json, markdown, terminal},
    workflow::diff::{self, DiffResult, ProofRequest, Request, Sources},
};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// OLD and NEW, each a file, a folder, a contract, - for stdin, or the address of a management
    /// API. A Terraform plan alone is compared before and after. With --base, any files, folders
    /// and globs [default: routes.toml]
    #[arg(value_name = "TOPOLOGY", required_unless_present_any = ["base", "from", "to"])]
    topology: Vec<String>,
    /// Compares the sources with what they were at this git revision
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The RabbitMQ series that OLD runs on, to see what a move to another does. NEW defaults to OLD
    #[arg(long, value_name = "SERIES", requires = "to", value_parser = Series::known)]
    from: Option<Series>,
    /// The RabbitMQ series that NEW is to run on
    #[arg(long, value_name = "SERIES", requires = "from", value_parser = Series::known)]
    to: Option<Series>,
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
    let across = args.from.zip(args.to).map(|(old, new)| Sides { old, new });
    if across.is_some() && options.rabbitmq.is_some() {
        return Err(error::bad_input(
            "--from and --to name the series of each side; leave out --rabbitmq",
        ));
    }
    let access = || options.access();
    let request = Request {
        sources: sources(&args)?,
        reader: options.topology_reader(),
        series: options.rabbitmq,
        across,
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
    let proof = result.proving.proof.as_ref();
    let history = proof.map(|proof| proof.journal.history());
    let view = ProofView {
        run: proof
            .zip(history.as_ref())
            .map(|(proof, history)| ProofRun {
                verdict: judge(history),
                sealed: &proof.sealed,
            }),
        not_tried: &result.proving.not_tried,
    };
    if let Some(run) = &view.run {
        conclusion::say_errors(&run.verdict);
    }
    print(&result, &view, options)?;
    if let Some(run) = &view.run {
        conclusion::point_to(run.sealed, options.format())?;
    }
    Ok(result.exit())
}

fn sources(args: &Args) -> Result<Sources<'_>> {
    match (&args.base, &args.topology[..]) {
        (Some(revision), topology) => Ok(Sources::Base { revision, topology }),
        (None, [old, new]) => Ok(Sources::Pair(Sides { old, new })),
        (None, [] | [_]) if args.from.is_some() => Ok(Sources::Same(&args.topology)),
        (None, [plan]) => Ok(Sources::Plan(plan)),
        _ => Err(error::bad_input(
            "give either OLD and NEW, a Terraform plan, or --base REV. \
             A side with several sources is a folder or a contract",
        )),
    }
}

fn print(result: &DiffResult, proof: &ProofView, options: &Options) -> Result<()> {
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
