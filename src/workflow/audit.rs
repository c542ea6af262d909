//! The use case of `audit`: lint a running broker, and watch its counters for lost messages.
//!
//! It sends nothing but GET requests to the management API.

use super::{
    inputs::{TopologyReader, is_address},
    lint::{Levels, Linted, apply_levels, lint_each},
};
use crate::topology::{Choices, merge};
use crate::{
    analysis::lint::{Finding, audit},
    broker::{api::Api, live, statistics},
    error,
    model::Model,
    progress::spinner,
    rabbitmq::Series,
    topology::{Definitions, Topology, VhostId},
};
use anyhow::Result;
use std::time::Duration;

/// Audits the management API at `address`. The series is the broker's, unless the user chose one.
pub async fn run(
    address: &str,
    reader: &TopologyReader,
    chosen_series: Option<Series>,
    window: Duration,
    levels: Levels,
) -> Result<Linted> {
    if !is_address(address) {
        return Err(error::bad_input(
            "audit needs the http(s):// address of a management API; `lint` reads a file",
        ));
    }
    let api = reader.api(address)?;
    let version = live::read_versions(&api).await?.rabbitmq;
    let series = chosen_series
        .or(Series::of_version(&version))
        .unwrap_or(Series::DEFAULT);
    let wanted = reader.vhost.as_deref();
    let read = live::definitions(&api, wanted).await?;
    let definitions = merge(read.source.clone(), vec![read], Choices::default())?;
    let chosen = choose_vhosts(&definitions, wanted)?;
    let topologies: Vec<_> = chosen.iter().map(|&id| &definitions.vhosts[id]).collect();

    let mut findings = lint_each(&definitions, &chosen, series)?;
    if statistics::are_collected(&api).await? {
        let broker_series = Series::of_version(&version).unwrap_or(series);
        findings.extend(watch_counters(&api, &topologies, series, broker_series, window).await?);
    } else {
        findings.extend(
            topologies
                .iter()
                .copied()
                .flat_map(audit::without_statistics),
        );
    }
    Ok(apply_levels(findings, levels, &topologies, series))
}

/// The `wanted` vhost, or all. Unlike in `lint`, empty vhosts count: one that has lost all its
/// queues and bindings drops the most messages.
fn choose_vhosts(definitions: &Definitions, wanted: Option<&str>) -> Result<Vec<VhostId>> {
    match wanted {
        Some(_) => definitions.choose_all(wanted),
        None => Ok((0..definitions.vhosts.len()).collect()),
    }
}

async fn watch_counters(
    api: &Api,
    topologies: &[&Topology],
    series: Series,
    broker_series: Series,
    window: Duration,
) -> Result<Vec<Finding>> {
    let vhosts: Vec<_> = topologies
        .iter()
        .filter_map(|topology| topology.vhost.as_deref())
        .collect();
    let _spinner = spinner("watching the counters");
    let windows = statistics::watch(api, &vhosts, window).await?;

    let mut findings = Vec::new();
    for (topology, ends) in topologies.iter().zip(&windows) {
        let model = Model::new(topology, series);
        findings.extend(audit::audit(
            &model,
            &ends.before,
            &ends.after,
            broker_series,
        ));
    }
    Ok(findings)
}
