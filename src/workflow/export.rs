//! The use case of `export`: what the sources declare, as one file that a broker can import.

use super::inputs::{TopologyReader, series_to_predict};
use crate::{
    analysis::lint::import_refusals,
    model::Model,
    progress::say,
    rabbitmq::Series,
    report::{self, verdict::sentences},
    text::{count, some_of},
    topology::{BrokerExport, Consequence, Definitions, LeftOut, Topology},
};
use anyhow::Result;

/// `lint` lists them all.
const MAX_WARNINGS: usize = 20;

pub async fn run(
    topology: &[String],
    series: Option<Series>,
    reader: &TopologyReader,
) -> Result<BrokerExport> {
    let opened = reader.open(topology).await?;
    let series = series_to_predict(opened.series(series));
    let definitions = &opened.definitions;
    // A vhost that holds nothing is declared all the same.
    let chosen = match opened.vhost.as_deref() {
        Some(name) => definitions.choose_all(Some(name))?,
        None => (0..definitions.vhosts.len()).collect(),
    };
    definitions.require_filled(&chosen)?;
    let vhosts: Vec<_> = chosen.iter().map(|&id| &definitions.vhosts[id]).collect();

    warn_of_mistakes(definitions, &vhosts, series);
    let (export, left_out) = BrokerExport::of(&vhosts, opened.vhost.as_deref());
    name_what_is_left_out(definitions, &left_out);
    Ok(export)
}

fn warn_of_mistakes(definitions: &Definitions, vhosts: &[&Topology], series: Series) {
    let mut warnings = Vec::new();
    for topology in vhosts {
        warnings.extend(sentences::conflicts(topology));
        warnings.extend(
            topology
                .recorded
                .partial()
                .map(sentences::partial_recording),
        );
        for refusal in import_refusals(&Model::new(topology, series)) {
            warnings.push(format!(
                "{}: {}",
                refusal.location,
                report::lint::message(&refusal)
            ));
        }
    }
    for remark in &definitions.remarks {
        if matches!(
            remark.kind.consequence(),
            Consequence::Refused | Consequence::Conflict
        ) {
            warnings.push(format!(
                "{}: this would not be deployed as it is written; `routeproof lint` says why",
                remark.location
            ));
        }
    }
    for warning in warnings.iter().take(MAX_WARNINGS) {
        say(&format!("warning: {warning}"));
    }
    if warnings.len() > MAX_WARNINGS {
        let rest = count(warnings.len() - MAX_WARNINGS, "more warning");
        say(&format!("warning: {rest}; `routeproof lint` lists all"));
    }
}

fn name_what_is_left_out(definitions: &Definitions, left_out: &LeftOut) {
    let mut users: Vec<_> = definitions
        .users
        .listed
        .iter()
        .map(|user| user.name.clone())
        .collect();
    users.extend(left_out.users_with_permissions.iter().cloned());
    users.sort();
    users.dedup();
    if !users.is_empty() {
        say(&format!(
            "left out, since an import without their passwords would lock them out: \
             the users {}, and their permissions",
            users.join(", ")
        ));
    }
    if !definitions.users.unread.is_empty() {
        say(&format!(
            "left out, since they cannot be read: the users or permissions at {}",
            some_of(&definitions.users.unread)
        ));
    }
    for link in &left_out.links {
        say(&format!(
            "left out, since its URI has a login or is not known: {link}"
        ));
    }
    if !left_out.others.is_empty() {
        say(&format!(
            "left out, since routeproof does not know its settings: {}",
            some_of(&left_out.others)
        ));
    }
}
