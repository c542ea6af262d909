//! `drill`: named faults, injected on purpose.

use super::{
    conclusion,
    connection::Lending,
    options::{Format, Options},
    output,
};
use crate::{
    engine::drill::catalog::Drill,
    exit::{Exit, Status},
    workflow::drill,
};
use anyhow::Result;
use serde_json::json;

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
    let drills = drill::chosen(&args.names);
    if args.list {
        list(&drills, options.format())?;
        return Ok(Status::Pass.into());
    }
    let access = options.access()?;
    let sandbox_vhost = args.lending.sandbox_vhost.as_deref();
    let show = conclusion::show_as(options);
    drill::run(&drills, access, sandbox_vhost, &options.artifacts, show).await
}

fn list(drills: &[Drill], format: Format) -> Result<()> {
    let descriptions = drills.iter().map(|drill| drill.description());
    if format == Format::Json {
        let entries: Vec<_> = descriptions
            .map(|drill| json!({"name": drill.name, "fault": drill.fault, "shows": drill.shows}))
            .collect();
        return output::json(&json!({"drills": entries}));
    }
    let mut rows = vec![["drill", "fault", "must show"].map(String::from)];
    for drill in descriptions {
        rows.push([drill.name, drill.fault, drill.shows].map(String::from));
    }
    output::table(&rows, format)
}
