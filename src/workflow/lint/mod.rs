//! The use case of `lint`: find the problems of a topology, and decide which of them fail it.

mod baseline;
mod levels;

pub use levels::{Allowance, Denial, Levels, parse_code};

use super::inputs::{TopologyReader, series_to_predict};
use crate::{
    analysis::lint::{
        Finding, Severity, lint_vhosts, recordings::lint_partial, remarks::lint_remarks,
        syntax::lint_text,
    },
    contract::Contract,
    error,
    exit::Status,
    model::policy::Policies,
    progress::say,
    rabbitmq::Series,
    report::lint::{Baselined, Listed, Listing},
    topology::{Definitions, Topology, VhostId},
};
use anyhow::Result;
use baseline::Baseline;
use std::path::PathBuf;

/// Each pair of a name and a policy that may match it costs a match, and may become a finding.
const MAX_POLICY_PAIRS: usize = 2_000_000;

pub struct Request {
    /// The TOPOLOGY arguments. With none it is `routes.toml`.
    pub topology: Vec<String>,
    pub series: Option<Series>,
    pub levels: Levels,
    /// It takes the place of a contract's.
    pub baseline: Option<PathBuf>,
    /// The findings are written to this file, which then serves as the baseline.
    pub write_baseline: Option<PathBuf>,
}

/// The result of `lint` or `audit`.
pub struct Linted {
    pub listing: Listing,
    pub status: Status,
}

/// Lints every vhost of the topology, or the one that the user chose.
pub async fn run(request: Request, reader: &TopologyReader) -> Result<Linted> {
    let opened = reader.open(&request.topology).await?;
    let series = series_to_predict(opened.series(request.series));
    let mut baseline = read_baseline(&request, opened.contract.as_ref())?;
    let mut levels = request.levels;
    if let Some(contract) = &opened.contract {
        levels.add_settings(&contract.lint)?;
    }

    let mut findings = lint_text(&opened.definitions, series);
    findings.extend(lint_remarks(&opened.definitions, opened.vhost.as_deref()));
    findings.extend(lint_partial(&opened.definitions));
    let chosen = choose_vhosts(&opened.definitions, opened.vhost.as_deref())?;
    findings.extend(lint_each(&opened.definitions, &chosen, series)?);
    let topologies: Vec<_> = chosen
        .iter()
        .map(|&id| &opened.definitions.vhosts[id])
        .collect();
    levels.prefer_exact_names(&topologies, &findings);
    if !topologies.iter().any(|topology| topology.is_in_use()) {
        say("warning: the topology declares no exchange, queue, binding or policy");
    }

    // A file that names no vhost is linted whole, whichever vhost was chosen.
    let names_vhosts = topologies.iter().any(|topology| topology.vhost.is_some());
    let vhost = if names_vhosts { opened.vhost } else { None };
    if let Some(path) = &request.write_baseline {
        let written = Baseline::of(findings.iter().filter(|finding| !levels.allows(finding)));
        written.write(path, vhost.as_deref())?;
        say(&format!("wrote the baseline {}", path.display()));
        if (opened.contract.as_ref()).is_none_or(|contract| contract.lint.baseline.is_none()) {
            say("to use it, pass --baseline, or set `baseline` in the contract's [lint] table");
        }
        baseline = Some(written);
    }
    Ok(decide(
        findings,
        &levels,
        baseline,
        vhost.as_deref(),
        series,
    ))
}

/// The `wanted` vhost, or else all that are in use. One that has only permissions counts too, since
/// the broker may refuse those.
fn choose_vhosts(definitions: &Definitions, wanted: Option<&str>) -> Result<Vec<VhostId>> {
    let mut chosen = definitions.choose_all(wanted)?;
    if wanted.is_none() {
        for (id, topology) in definitions.vhosts.iter().enumerate() {
            if !topology.permissions.is_empty() || !topology.topic_permissions.is_empty() {
                chosen.push(id);
            }
        }
        chosen.sort_unstable();
        chosen.dedup();
    }
    Ok(chosen)
}

/// The findings of the `chosen` vhosts.
pub(super) fn lint_each(
    definitions: &Definitions,
    chosen: &[VhostId],
    series: Series,
) -> Result<Vec<Finding>> {
    for &id in chosen {
        require_few_policy_pairs(&definitions.vhosts[id])?;
    }
    Ok(lint_vhosts(definitions, chosen, series))
}

/// Decides on findings for which there is no baseline.
pub(super) fn apply_levels(
    findings: Vec<Finding>,
    mut levels: Levels,
    topologies: &[&Topology],
    series: Series,
) -> Linted {
    levels.prefer_exact_names(topologies, &findings);
    decide(findings, &levels, None, None, series)
}

fn read_baseline(request: &Request, contract: Option<&Contract>) -> Result<Option<Baseline>> {
    if request.write_baseline.is_some() {
        return Ok(None);
    }
    if let Some(path) = &request.baseline {
        return Baseline::read(path).map(Some);
    }
    let Some(contract) = contract else {
        return Ok(None);
    };
    let Some(setting) = &contract.lint.baseline else {
        return Ok(None);
    };
    Baseline::read(&contract.resolve(&setting.text))
        .map(Some)
        .map_err(|why| error::bad_input(format!("{}: {why}", setting.location)))
}

fn require_few_policy_pairs(topology: &Topology) -> Result<()> {
    let objects = topology.exchanges.len() + topology.queues.len();
    if objects.saturating_mul(topology.all_policies().count()) <= MAX_POLICY_PAIRS {
        return Ok(());
    }
    let regular = Policies::new(&topology.policies);
    let operator = Policies::new(&topology.operator_policies);
    let exchanges = topology.exchanges.iter().map(|exchange| &exchange.name);
    let queues = topology.queues.iter().map(|queue| &queue.name);
    let mut pairs = 0;
    for name in exchanges.chain(queues) {
        pairs += regular.count_candidates(name) + operator.count_candidates(name);
        if pairs > MAX_POLICY_PAIRS {
            return Err(error::bad_input(format!(
                "{}: a vhost has more than {MAX_POLICY_PAIRS} pairs of a name and a policy that \
                 may match it, which is the limit. Give each pattern some text that only its own \
                 names hold",
                topology.source
            )));
        }
    }
    Ok(())
}

/// Drops the findings that are allowed or in the baseline, and gives the rest their severities and
/// their order. `vhost` is the only one that was linted.
fn decide(
    findings: Vec<Finding>,
    levels: &Levels,
    mut baseline: Option<Baseline>,
    vhost: Option<&str>,
    series: Series,
) -> Linted {
    let mut listing = Listing {
        listed: Vec::new(),
        allowed: 0,
        unused_allowances: levels.unused_allowances(&findings),
        baselined: Baselined::default(),
        series,
    };
    for finding in findings {
        // An allowed finding uses up its entry too, since that entry is not stale.
        let is_in_baseline = baseline
            .as_mut()
            .is_some_and(|baseline| baseline.take(&finding));
        if levels.allows(&finding) {
            listing.allowed += 1;
        } else if is_in_baseline {
            listing.baselined.findings += 1;
            listing.baselined.unknown += usize::from(finding.code.is_unknown());
        } else {
            let severity = levels.severity(&finding);
            listing.listed.push(Listed { finding, severity });
        }
    }
    if let Some(baseline) = baseline {
        listing.baselined.stale = baseline.stale(vhost);
    }
    listing
        .listed
        .sort_by_cached_key(|listed| (listed.severity, listed.finding.location.clone()));
    let gravest = listing.listed.iter().map(status).max();
    Linted {
        status: gravest.unwrap_or(Status::Pass),
        listing,
    }
}

/// An error fails the command. Something that could not be told keeps it from passing.
fn status(listed: &Listed) -> Status {
    if listed.severity == Severity::Error {
        Status::Fail
    } else if listed.finding.code.is_unknown() {
        Status::Hold
    } else {
        Status::Pass
    }
}
