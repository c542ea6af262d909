//! `drill`: named faults, injected on purpose.

use super::{
    conclusion,
    connection::Lending,
    options::{Format, Options},
    output,
};
use crate::{
    engine,
    engine::{Session, drill::catalog::Drill},
    evidence::Journal,
    exit::Exit,
    history::{Record, Run, now},
    judge::judge,
};
use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Args {
    /// The drills to run [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<Drill>,
    /// Describes the drills, and runs none
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    lending: Lending,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let is_chosen = |drill: &Drill| args.names.is_empty() || args.names.contains(drill);
    let drills: Vec<_> = Drill::value_variants()
        .iter()
        .copied()
        .filter(is_chosen)
        .collect();
    if args.list {
        return list(&drills, options.format).map(|()| Exit::Accept);
    }
    let access = options.access()?;
    let lent = args.lending.vhost(&access)?;
    let journal = Journal::run(&options.artifacts)?;
    journal.record(Record::Run(Run {
        ts: now(),
        command: "drill".into(),
        ..Run::default()
    }));
    let session = Session::new(&journal, access, lent);
    session
        .run_and_clean_up(engine::drill::run(&session, &drills))
        .await?;
    let history = journal.history();
    let verdict = judge(&history);
    conclusion::show(
        &verdict,
        Some(&crate::workflow::sealing::seal(&journal, &verdict, None)?),
        options.format,
    )
}

fn list(drills: &[Drill], format: Format) -> Result<()> {
    let described = drills.iter().map(|drill| drill.describe());
    if format == Format::Json {
        let drill =
            |[name, fault, shows]: [&str; 3]| json!({"name": name, "fault": fault, "shows": shows});
        return output::json(&json!({"drills": described.map(drill).collect::<Value>()}));
    }
    let rows = [["drill", "fault", "must show"]]
        .into_iter()
        .chain(described)
        .map(|row| row.map(String::from));
    output::table(&rows.collect::<Vec<_>>(), format)
}
