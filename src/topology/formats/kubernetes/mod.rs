//! Reads Kubernetes YAML: Topology Operator resources, and definitions inside other documents.

mod remark;

pub use remark::KubernetesRemark;

use crate::{
    error,
    topology::{Definitions, Given, Vars},
};
use anyhow::Result;

/// The documents that have been read so far. A resource can refer to one in another file.
#[derive(Default)]
pub struct Manifests {}

impl Manifests {
    /// Takes a file of YAML, or of Kubernetes resources as JSON.
    pub fn add(&mut self, file: &str, _bytes: Vec<u8>, given: Given) -> Result<()> {
        match given {
            Given::ByName => Err(error::bad_input(format!("{file}: YAML is not read yet"))),
            Given::InFolder => Ok(()),
        }
    }

    /// One part for each cluster reference, and one for each embedded definitions file.
    pub fn finish(self, _vars: &Vars) -> Result<Vec<Definitions>> {
        Ok(Vec::new())
    }
}
