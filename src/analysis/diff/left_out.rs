//! What a comparison could not cover, so that it may have missed a change.

use super::{differences::Differences, sides::Sides};
use crate::analysis::caveat::uncertainties;
use crate::{
    analysis::lint::{Finding, import_refusals},
    model::{ExchangeKind, Model, Uncertainty, headers::Condition},
    rabbitmq::headers::is_set_by_dead_lettering,
    source::Location,
    topology::{Binding, BindingKey},
};
use std::collections::HashSet;

#[derive(Debug)]
pub enum LeftOut {
    /// The model cannot predict some exchange or queue of either side.
    Unpredictable(Uncertainty),
    /// A binding tests a header that dead-lettering sets. The search does not tell messages apart
    /// by those, so it has not tried every journey against this binding.
    DeathHeaderBinding {
        binding: BindingKey,
        location: Location,
    },
    /// The import would refuse this in the new topology and not in the old, so the broker would
    /// not have the topology that was compared.
    ImportRefused(Box<Finding>),
    Search(SearchGap),
}

/// Where the search fell short. Each variant names the exchange that was published to.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SearchGap {
    /// The plainest key that takes some path is too long for AMQP, and a shorter one may exist.
    KeyTooLong {
        exchange: String,
    },
    /// A message could not be made to take its path, as when one queue gets several copies of it.
    NotFollowed {
        exchange: String,
    },
    OutOfBudget {
        exchange: String,
    },
}

/// What is known to be left out from the topologies alone.
pub fn before_the_search(differences: &Differences) -> Vec<LeftOut> {
    let models = differences.models;
    let mut left_out = unpredictable(models);
    if !differences.is_empty()
        && let Some(binding) = death_header_binding(models.old).or(death_header_binding(models.new))
    {
        left_out.push(LeftOut::DeathHeaderBinding {
            binding: binding.key(),
            location: binding.location.clone(),
        });
    }
    left_out.extend(new_import_refusals(models));
    left_out
}

/// What both sides have is listed once, with its place on the new side.
fn unpredictable(models: Sides<&Model>) -> Vec<LeftOut> {
    let mut seen = HashSet::new();
    let all = uncertainties(models.new).chain(uncertainties(models.old));
    all.filter(|uncertainty| seen.insert(uncertainty.cause.clone()))
        .map(LeftOut::Unpredictable)
        .collect()
}

/// The first binding that tests a header which dead-lettering sets.
fn death_header_binding<'t>(model: &Model<'t>) -> Option<&'t Binding> {
    model
        .bindings
        .iter()
        .filter(|edge| model.exchanges[edge.from].kind == ExchangeKind::Headers)
        .map(|edge| edge.declared)
        .find(|binding| {
            let terms = Condition::of(&binding.arguments).terms;
            terms.iter().any(|(name, _)| is_set_by_dead_lettering(name))
        })
}

fn new_import_refusals(models: Sides<&Model>) -> Vec<LeftOut> {
    let new_refusals = import_refusals(models.new);
    if new_refusals.is_empty() {
        return Vec::new();
    }
    let old_refusals = import_refusals(models.old);
    let known: HashSet<_> = old_refusals.iter().map(Finding::identity).collect();
    new_refusals
        .iter()
        .filter(|refusal| !known.contains(&refusal.identity()))
        .map(|refusal| LeftOut::ImportRefused(Box::new(refusal.clone())))
        .collect()
}
