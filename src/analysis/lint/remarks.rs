//! Makes findings of what the readers of Kubernetes YAML and Terraform had to say.

use super::{About, Code, Finding, Problem};
use crate::topology::{Consequence, Definitions, Remark, RemarkKind};
use std::hash::{Hash, Hasher};

/// Only its fingerprint is compared, so that a remark is equal to itself in a second copy of the
/// sources, where the places that it names have moved.
#[derive(Clone, Debug, Eq)]
pub struct RemarkProblem(pub RemarkKind);

impl RemarkProblem {
    pub(super) fn code(&self) -> Code {
        match self.0.consequence() {
            Consequence::Refused => Code::DeclarationRefused,
            Consequence::Conflict => Code::DeclarationConflict,
            Consequence::Ignored => Code::SettingIgnored,
            Consequence::KeyRepeated => Code::KeyRepeated,
            Consequence::Assumed => Code::SourceAssumed,
        }
    }
}

impl PartialEq for RemarkProblem {
    fn eq(&self, other: &Self) -> bool {
        self.0.fingerprint() == other.0.fingerprint()
    }
}

impl Hash for RemarkProblem {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.fingerprint().hash(state);
    }
}

/// The remarks about `vhost`, or about all vhosts, and those about no vhost.
pub fn lint_remarks(definitions: &Definitions, vhost: Option<&str>) -> Vec<Finding> {
    in_vhost(definitions, vhost).map(finding).collect()
}

/// The resources that would not be deployed as they are written.
pub(super) fn refusals(definitions: &Definitions) -> Vec<Finding> {
    let is_refusal = |remark: &&Remark| {
        matches!(
            remark.kind.consequence(),
            Consequence::Refused | Consequence::Conflict
        )
    };
    let remarks = definitions.remarks.iter();
    remarks.filter(is_refusal).map(finding).collect()
}

/// The remarks by which messages may go elsewhere in `vhost` than the sources suggest.
pub(super) fn misreadings(definitions: &Definitions, vhost: Option<&str>) -> Vec<Finding> {
    in_vhost(definitions, vhost)
        .filter(|remark| remark.kind.consequence() != Consequence::Assumed)
        .map(finding)
        .collect()
}

fn in_vhost<'d>(
    definitions: &'d Definitions,
    wanted: Option<&str>,
) -> impl Iterator<Item = &'d Remark> {
    let remarks = definitions.remarks.iter();
    remarks.filter(move |remark| match (remark.vhost.as_deref(), wanted) {
        (Some(own), Some(wanted)) => own == wanted,
        _ => true,
    })
}

fn finding(remark: &Remark) -> Finding {
    let about = remark.object.clone().map_or(About::Source, About::Object);
    let problem = Problem::Remark(RemarkProblem(remark.kind.clone()));
    Finding {
        vhost: remark.vhost.clone(),
        ..Finding::new(about, remark.location.clone(), problem)
    }
}
