//! The sentences for remarks about Kubernetes sources.

use super::wording::{Subject, Wording};
use crate::topology::formats::kubernetes::KubernetesRemark;

pub fn wording(_subject: Subject, remark: &KubernetesRemark) -> Wording {
    match *remark {}
}
