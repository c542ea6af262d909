//! What there can be to say about Terraform sources.

use crate::topology::Consequence;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TerraformRemark {}

impl TerraformRemark {
    pub fn consequence(&self) -> Consequence {
        match *self {}
    }

    pub fn fingerprint(&self) -> Vec<String> {
        match *self {}
    }
}
