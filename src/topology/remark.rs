//! What a reader has to say about a source that is not definitions JSON. `lint` reports it.

use super::{
    ObjectKey,
    formats::{kubernetes::KubernetesRemark, terraform::TerraformRemark},
};
use crate::source::Location;

#[derive(Clone, Debug)]
pub struct Remark {
    pub location: Location,
    /// `None` if it is about no one object.
    pub object: Option<ObjectKey>,
    pub vhost: Option<String>,
    pub kind: RemarkKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RemarkKind {
    Kubernetes(KubernetesRemark),
    Terraform(TerraformRemark),
    /// JSON that has `queues` or `exchanges`, and is some application's own settings.
    NotDefinitions,
}

/// What a remark means for the broker. It decides the code under which `lint` reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consequence {
    /// The Operator, Kubernetes or the provider refuses the resource, or makes nothing of it.
    Refused,
    /// Two resources have one identity, so one replaces the other.
    Conflict,
    /// A field or a value has no effect, or another than it appears to have.
    Ignored,
    /// A key stands twice in one map.
    KeyRepeated,
    /// The source does not tell, and this is what routeproof took or left out.
    Assumed,
}

impl RemarkKind {
    pub fn consequence(&self) -> Consequence {
        match self {
            RemarkKind::Kubernetes(remark) => remark.consequence(),
            RemarkKind::Terraform(remark) => remark.consequence(),
            RemarkKind::NotDefinitions => Consequence::Assumed,
        }
    }

    /// What tells this remark from others about the same object, in a baseline. It never changes.
    pub fn fingerprint(&self) -> Vec<String> {
        match self {
            RemarkKind::Kubernetes(remark) => remark.fingerprint(),
            RemarkKind::Terraform(remark) => remark.fingerprint(),
            RemarkKind::NotDefinitions => vec!["not-definitions".to_owned()],
        }
    }
}
