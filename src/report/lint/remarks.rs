//! Sentences about how a source was read. Each format has a file of its own for its remarks.

use super::{
    kubernetes, terraform,
    wording::{Subject, Wording},
};
use crate::topology::RemarkKind;

pub fn wording(subject: Subject, remark: &RemarkKind) -> Wording {
    match remark {
        RemarkKind::Kubernetes(remark) => kubernetes::wording(subject, remark),
        RemarkKind::Terraform(remark) => terraform::wording(subject, remark),
        RemarkKind::NotDefinitions => Wording::new(
            "this JSON has queues or exchanges, but not in the form of RabbitMQ's definitions, so \
             it was taken for an application's own settings and left out",
            "if the application declares these, record it with `routeproof record`",
        ),
    }
}
