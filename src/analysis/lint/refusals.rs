//! Why RabbitMQ would refuse a whole file as it is written.

use super::{Code, Finding, import, in_vhost_of, syntax};
use crate::{model::Model, rabbitmq::Series, topology::Definitions};

/// Every reason, in any vhost, for which an import of `definitions` ends in an error.
pub fn file_refusals(definitions: &Definitions, series: Series) -> Vec<Finding> {
    let mut refusals = syntax::lint_text(definitions, series);
    for topology in &definitions.vhosts {
        let model = Model::new(topology, series);
        let mut findings = Vec::new();
        import::check(&model, &mut findings);
        syntax::check_fields(&model, &mut findings);
        refusals.extend(in_vhost_of(topology, findings));
    }
    refusals.retain(|finding| {
        matches!(
            finding.code,
            Code::ImportRefused | Code::BindingTargetMissing
        )
    });
    refusals
}
