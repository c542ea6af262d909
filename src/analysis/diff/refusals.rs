//! What RabbitMQ would refuse to import in the new definitions, and not in the old.

use super::sides::Sides;
use crate::{
    analysis::lint::{
        About, Finding, Problem, import::ImportProblem, import_refusals, refusals::file_refusals,
    },
    model::Model,
    rabbitmq::Series,
    topology::Definitions,
};
use std::{
    collections::HashSet,
    mem::{Discriminant, discriminant},
};

/// Equal for the same refusal on both sides, wherever it stands and whatever stands around it.
#[derive(PartialEq, Eq, Hash)]
pub struct RefusalKey<'a> {
    about: &'a About,
    reason: Reason<'a>,
}

#[derive(PartialEq, Eq, Hash)]
enum Reason<'a> {
    Problem(&'a Problem),
    /// The kind alone, of a problem that holds a line number or a guess at a name.
    Kind(Discriminant<ImportProblem>),
    /// The source or the destination of a binding, by its name.
    Missing(&'a str),
}

/// The objects that a clone of the new vhost would lack.
pub fn new_in_vhost(models: Sides<&Model>) -> Vec<Finding> {
    let refusals = import_refusals(models.new);
    if refusals.is_empty() {
        return refusals;
    }
    let old_refusals = import_refusals(models.old);
    let known: HashSet<_> = old_refusals.iter().map(RefusalKey::of).collect();
    refusals
        .iter()
        .filter(|refusal| !known.contains(&RefusalKey::of(refusal)))
        .cloned()
        .collect()
}

/// Why the new file would not import as it is written. With `only_vhost`, other vhosts do not count.
pub fn new_in_file(
    definitions: Sides<&Definitions>,
    series: Series,
    only_vhost: Option<&str>,
) -> Vec<Finding> {
    let has_one_vhost = definitions.map(|definitions| {
        let vhosts = definitions.vhosts.iter();
        vhosts.filter(|topology| !topology.is_empty()).count() <= 1
    });
    let mut refusals = file_refusals(definitions.new, series);
    if let Some(wanted) = only_vhost
        && !has_one_vhost.new
    {
        refusals.retain(|refusal| refusal.vhost.as_deref().is_none_or(|name| name == wanted));
    }
    if refusals.is_empty() {
        return refusals;
    }
    // A lone vhost is compared with one of any name.
    let names_count = !has_one_vhost.old && !has_one_vhost.new;
    let vhost_of = |refusal: &Finding| {
        if names_count {
            refusal.vhost.clone()
        } else {
            None
        }
    };
    let old_refusals = file_refusals(definitions.old, series);
    let known: HashSet<_> = old_refusals
        .iter()
        .map(|refusal| (vhost_of(refusal), RefusalKey::of(refusal)))
        .collect();
    refusals
        .iter()
        .filter(|refusal| !known.contains(&(vhost_of(refusal), RefusalKey::of(refusal))))
        .cloned()
        .collect()
}

impl<'a> RefusalKey<'a> {
    pub fn of(finding: &'a Finding) -> RefusalKey<'a> {
        let reason = match &finding.problem {
            Problem::Import(ImportProblem::BindingTargetMissing { name, .. }) => {
                Reason::Missing(name)
            }
            Problem::Import(
                problem @ (ImportProblem::DeclaredDifferently { .. }
                | ImportProblem::Replaced { .. }),
            ) => Reason::Kind(discriminant(problem)),
            problem => Reason::Problem(problem),
        };
        RefusalKey {
            about: &finding.about,
            reason,
        }
    }
}
