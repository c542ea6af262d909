//! Why the sources could not be deployed as they are written.

use super::{Code, Finding, import, in_vhost_of, permissions, remarks, syntax, temporary};
use crate::{model::Model, rabbitmq::Series, topology::Definitions};

/// Every reason, in any vhost, for which importing or declaring `definitions` ends in an error.
pub fn file_refusals(definitions: &Definitions, series: Series) -> Vec<Finding> {
    let topologies = definitions.vhosts.iter();
    let models: Vec<_> = topologies
        .map(|topology| Model::new(topology, series))
        .collect();
    refusals_in(definitions, &models, series)
}

/// The same, for a caller that has the `models` of all vhosts.
pub fn refusals_in(definitions: &Definitions, models: &[Model], series: Series) -> Vec<Finding> {
    let mut refusals = only_refusals(syntax::lint_text(definitions, series));
    refusals.extend(remarks::refusals(definitions));
    refusals.extend(models.iter().flat_map(vhost_refusals));
    refusals
}

/// The reasons that lie in the vhost of `model`.
pub fn vhost_refusals(model: &Model) -> Vec<Finding> {
    let mut findings = Vec::new();
    import::check(model, &mut findings);
    syntax::check_fields(model, &mut findings);
    permissions::check_declarations(model.topology, &mut findings);
    temporary::drop_findings(model.topology, &mut findings);
    in_vhost_of(model.topology, only_refusals(findings))
}

fn only_refusals(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.retain(|finding| {
        matches!(
            finding.code,
            Code::ImportRefused | Code::DeclarationRefused | Code::BindingTargetMissing
        )
    });
    findings
}
