//! `check`: tests a contract on a real broker, or on the model.

use super::{conclusion, connection::Lending, input, options::Options};
use crate::{
    broker::plugins_for,
    contract::{Case, Contract},
    engine::{Session, gate},
    error,
    evidence::{Journal, bundle::Inputs},
    exit::Exit,
    history::{Planned, Record, Run, now},
    judge::{Verdict, judge},
    model::Model,
    rabbitmq::Series,
    report::verdict::junit,
    topology::Topology,
    workflow::predictions,
};
use anyhow::{Context, Result};
use std::{
    cell::Cell,
    fs,
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

#[derive(clap::Args)]
pub struct Args {
    /// The cases to test
    #[arg(default_value = "routes.toml")]
    contract: PathBuf,
    /// Overrides the contract's: a definitions file, - for stdin, or the address of a management API
    #[arg(long, value_name = "TOPOLOGY")]
    definitions: Option<String>,
    /// Predicts with the model, and uses no broker
    #[arg(long, conflicts_with = "sandbox_vhost")]
    offline: bool,
    /// Also writes JUnit XML here
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Fails if the cases would notice the removal of fewer routes than this
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_coverage: Option<f64>,
    /// Tests every Nth case, starting with the Ith
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    #[command(flatten)]
    lending: Lending,
}

pub async fn run(args: Args, mut options: Options) -> Result<Exit> {
    let is_other_file = |path: &&PathBuf| {
        path.is_file() && fs::read(path).is_ok_and(|old| !old.is_empty() && !old.starts_with(b"<"))
    };
    if let Some(path) = args.junit.as_ref().filter(is_other_file) {
        return Err(error::bad_input(format!(
            "--junit would overwrite {}, which is not XML",
            path.display()
        )));
    }
    let contract = input::contract(&args.contract)?;
    options.vhost = options.vhost.take().or(contract.vhost.clone());
    options.rabbitmq = options.rabbitmq.or(contract.rabbitmq);
    let source = args.source(&contract)?;
    let topology = input::definitions(&source, &options, &contract.vars)
        .await?
        .select_one(options.vhost.as_deref())?;
    let (number, shards) = args.shard.unwrap_or((1, 1));
    let cases: Vec<_> = contract
        .cases
        .iter()
        .enumerate()
        .skip(number - 1)
        .step_by(shards)
        .collect();
    if cases.is_empty() {
        return Err(error::bad_input(format!(
            "shard {number}/{shards} has no case; use fewer shards"
        )));
    }
    let mut opening = vec![Record::Run(Run {
        ts: now(),
        command: "check".into(),
        contract: Some(args.contract.display().to_string()),
        definitions: Some(topology.source.clone()),
        vhost: topology.vhost.clone(),
    })];
    if shards > 1 {
        let (tested, all) = (cases.len(), contract.cases.len());
        let text = format!(
            "Shard {number}/{shards} tested {tested} of {all} cases. Coverage is that of the whole contract."
        );
        opening.push(Record::Note { text });
    }
    if args.offline {
        let series = options.model_series();
        let model = Model::new(&topology, series);
        // Both halves route every case, and on a large topology mostly wait for memory.
        let (refusals, predicted) = std::thread::scope(|scope| {
            scope.spawn(|| {
                opening.extend(crate::workflow::annotations::coverage(
                    &model,
                    &contract.cases,
                    args.min_coverage,
                ))
            });
            (
                predictions::import_refusals(&model),
                predictions::predict(&model, &cases),
            )
        });
        opening.extend(refusals);
        let verdict = predictions::conclude(&model, &contract.cases, series, &opening, predicted);
        let shown = conclusion::show(&verdict, None, options.format);
        return args.write_junit(&verdict).and(shown);
    }

    let access = options.access()?;
    let lent = args.lending.vhost(&access)?;
    let journal = Journal::run(&options.artifacts)?;
    opening
        .into_iter()
        .for_each(|record| journal.record(record));
    let series = live(
        &Session::new(&journal, access, lent),
        &contract,
        &topology,
        &cases,
    )
    .await?;
    let model = Model::new(&topology, series);
    let records =
        crate::workflow::annotations::coverage(&model, &contract.cases, args.min_coverage);
    records
        .into_iter()
        .for_each(|record| journal.record(record));
    predictions::annotate(&model, &journal, &contract.cases, &cases);

    let history = journal.history();
    let verdict = judge(&history);
    let sealed = crate::workflow::sealing::seal(
        &journal,
        &verdict,
        Inputs::of(&[&args.contract, Path::new(&source)]),
    )?;
    let shown = conclusion::show(&verdict, Some(&sealed), options.format);
    args.write_junit(&verdict).and(shown)
}

/// Gives the series that the cases were tested on.
async fn live(
    session: &Session<'_>,
    contract: &Contract,
    topology: &Topology,
    cases: &[(usize, &Case)],
) -> Result<Series> {
    let redacted = contract.redacted(&topology.public(contract.vars.clone()));
    session.journal.attach("contract.toml", |file| {
        Ok(file.write_all(redacted.as_bytes())?)
    })?;
    for &(index, case) in cases {
        session.journal.record(Record::Case(Planned {
            index,
            drill: None,
            case: case.into(),
        }));
    }
    let series = Cell::new(session.access.series.unwrap_or(Series::DEFAULT));
    let work = async {
        let (broker, _node) = session.access.any(&plugins_for(topology)).await?;
        series.set(session.record_broker(&broker).await?);
        gate::run(session, (&broker, series.get()), "", topology, cases).await
    };
    session.run_and_clean_up(work).await.map(|()| series.get())
}

impl Args {
    fn source(&self, contract: &Contract) -> Result<String> {
        match (&self.definitions, &contract.definitions) {
            (Some(source), _) => Ok(source.clone()),
            (None, Some(source)) if source == "-" || input::is_address(source) => {
                Ok(source.clone())
            }
            (None, Some(path)) => Ok(self
                .contract
                .parent()
                .unwrap_or(Path::new(""))
                .join(path)
                .display()
                .to_string()),
            (None, None) => Err(error::bad_input(format!(
                "{} names no topology; add `definitions = \"FILE\"` or pass --definitions",
                self.contract.display()
            ))),
        }
    }

    fn write_junit(&self, verdict: &Verdict) -> Result<()> {
        let Some(path) = &self.junit else {
            return Ok(());
        };
        let write = || -> Result<()> {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut file = BufWriter::new(File::create(path)?);
            junit::write(verdict, &mut file)?;
            Ok(file.flush()?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("expected a number from 0 to 100")
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(number, of)| Some((number.parse().ok()?, of.parse().ok()?)));
    numbers
        .filter(|(number, of)| (1..=*of).contains(number))
        .ok_or("expected I/N with I from 1 to N, such as 2/4")
}
