//! The output of `env`, which records what the lab runs on.

use super::{options::Options, output};
use crate::{
    exit::{Exit, Status},
    lab::{brokers, environment, ledgers},
    progress::say,
};
use anyhow::Result;

pub async fn run(options: &Options) -> Result<Exit> {
    let access = options.access()?;
    let broker = brokers::for_description(&access, &|broker| options.in_lab_vhost(broker))?;
    let journal = ledgers::open(&options.artifacts)?;
    let environment = environment::record(&journal, broker.as_ref()).await?;
    say(&environment.note);
    output::json(&environment.manifest)?;
    Ok(Status::Pass.into())
}
