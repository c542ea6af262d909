//! What there can be to say about Kubernetes sources.

use crate::topology::Consequence;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum KubernetesRemark {}

impl KubernetesRemark {
    pub fn consequence(&self) -> Consequence {
        match *self {}
    }

    pub fn fingerprint(&self) -> Vec<String> {
        match *self {}
    }
}
